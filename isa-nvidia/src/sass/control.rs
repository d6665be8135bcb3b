//! The scheduling bits that the compiler puts in every instruction.

use std::fmt;
use std::str::FromStr;

use super::row::field::{Field, bit, bits};

const STALL: Field = bits(105, 109);
const NO_YIELD: Field = bit(109);
const WRITE_BARRIER: Field = bits(110, 113);
const READ_BARRIER: Field = bits(113, 116);
const WAIT_MASK: Field = bits(116, 122);
const NO_BARRIER: u8 = 7;
pub(super) const CONTROL: Field = bits(105, 122);

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub struct Control {
    pub stall: u8,
    pub yields: bool,
    /// The dependence counters held until the results are written, and until the sources are read.
    pub write_barrier: Option<u8>,
    pub read_barrier: Option<u8>,
    pub wait_mask: u8,
}

impl Control {
    /// A stall of one cycle with no yield and no barriers, which every instruction accepts.
    pub const PLAIN: Control = Control {
        stall: 1,
        yields: false,
        write_barrier: None,
        read_barrier: None,
        wait_mask: 0,
    };

    pub fn of(word: u128) -> Self {
        let barrier = |field: Field| Some(field.get(word) as u8).filter(|&at| at != NO_BARRIER);
        Self {
            stall: STALL.get(word) as u8,
            yields: !NO_YIELD.any(word),
            write_barrier: barrier(WRITE_BARRIER),
            read_barrier: barrier(READ_BARRIER),
            wait_mask: WAIT_MASK.get(word) as u8,
        }
    }

    /// Reads `wait:read:write:yield:stall`, where barriers count from 1 and the mask is hexadecimal.
    pub(crate) fn from_maxas(text: &str) -> Result<Self, &'static str> {
        let fields = Vec::from_iter(text.split(':'));
        let [waits, read, write, yields, stall] = fields[..] else {
            return Err("expected control codes, such as `--:-:-:-:1`");
        };
        let number = |text, limit| u8::from_str_radix(text, 16).ok().filter(|&it| it < limit);
        let barrier = |text| match text {
            "-" => Ok(None),
            _ => (number(text, 7).and_then(|it| it.checked_sub(1)).map(Some))
                .ok_or("a barrier is 1 to 6, or `-`"),
        };
        Ok(Self {
            stall: number(stall, 16).ok_or("a stall is one hexadecimal digit")?,
            yields: match yields {
                "Y" | "y" | "-" => yields != "-",
                _ => return Err("the yield flag is `Y` or `-`"),
            },
            write_barrier: barrier(write)?,
            read_barrier: barrier(read)?,
            wait_mask: (number(waits, 1 << 6).or((waits == "--").then_some(0)))
                .ok_or("the barriers to wait for are a mask from 01 to 3f, or `--`")?,
        })
    }

    pub(crate) fn to_maxas(self) -> String {
        let barrier = |index: Option<u8>| index.map_or('-', |index| char::from(b'1' + index));
        let (read, write) = (barrier(self.read_barrier), barrier(self.write_barrier));
        let waits = format!("{:02x}", self.wait_mask).replace("00", "--");
        let yields = if self.yields { 'Y' } else { '-' };
        format!("{waits}:{read}:{write}:{yields}:{:x}", self.stall)
    }

    /// `word` with these scheduling bits.
    pub fn apply(self, word: u128) -> u128 {
        let fields = [
            (STALL, self.stall),
            (NO_YIELD, (!self.yields).into()),
            (WRITE_BARRIER, self.write_barrier.unwrap_or(NO_BARRIER)),
            (READ_BARRIER, self.read_barrier.unwrap_or(NO_BARRIER)),
            (WAIT_MASK, self.wait_mask),
        ];
        (fields.iter()).fold(word, |word, &(field, value)| field.set(word, value.into()))
    }
}

/// In the style of maxas: `wait:read:write:yield:stall`, with barriers counted from 0.
impl fmt::Display for Control {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let barrier = |index: Option<u8>| index.map_or(b'-', |index| b'0' + index);
        let mut text = *b"B------:R-:W-:-:S00";
        for index in (0..6).filter(|index| self.wait_mask >> index & 1 != 0) {
            text[1 + usize::from(index)] = b'0' + index;
        }
        (text[9], text[12]) = (barrier(self.read_barrier), barrier(self.write_barrier));
        text[14] = if self.yields { b'Y' } else { b'-' };
        (text[17], text[18]) = (b'0' + self.stall / 10, b'0' + self.stall % 10);
        f.write_str(str::from_utf8(&text).map_err(|_| fmt::Error)?)
    }
}

/// Takes the form that is displayed, or Triton's: `01:-:2:Y:f`, with a decimal mask and a
/// hexadecimal stall.
impl FromStr for Control {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let mut fields = text.split(':');
        let [waits, read, write, yields, stall] = [(); 5].map(|()| fields.next().unwrap_or(""));
        let index = |text: &str| text.parse::<u8>().ok().filter(|&index| index < 6);
        let barrier = |text: &str, letter| match text.strip_prefix(letter).unwrap_or(text) {
            "-" => Ok(None),
            digit => index(digit).map(Some).ok_or("a barrier is 0 to 5, or `-`"),
        };
        let wait_mask = match waits.strip_prefix('B') {
            Some(list) => (list.matches(|c| c != '-'))
                .try_fold(0, |mask, digit| Some(mask | 1 << index(digit)?)),
            None if waits == "--" => Some(0),
            None => waits.parse().ok().filter(|&mask| mask < 1 << 6),
        };
        let stall = match stall.strip_prefix('S') {
            Some(digits) => digits.parse(),
            None => u8::from_str_radix(stall, 16),
        };
        let stall = (stall.ok().filter(|&stall| stall < 16)).ok_or("a stall is 0 to 15 cycles")?;
        Ok(Self {
            stall,
            yields: match yields {
                // The other stalls have no encoding that does not yield.
                "Y" | "-" => yields == "Y" || !(1..=11).contains(&stall),
                _ => return Err("the yield flag is `Y` or `-`"),
            },
            write_barrier: barrier(write, 'W')?,
            read_barrier: barrier(read, 'R')?,
            wait_mask: wait_mask.ok_or("the barriers to wait for are 0 to 5")?,
        })
    }
}
