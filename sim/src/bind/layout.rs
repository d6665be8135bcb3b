//! Gives each register and constant a place in a warp, in order of first use.

use std::collections::HashMap;

use super::op::{FlagAt, RowAt, WordAt, row, word};
use crate::ir::{Flag, FlagDst, Reg, Special, Src, Value};

/// What registers and memories start as. It is no likely value, and no NaN.
pub const POISON: u32 = 0xdead_beef;

/// A word that a launch fills from a constant bank.
#[derive(Clone, Copy, Debug)]
pub(crate) struct BankWord {
    pub at: WordAt,
    pub bank: u8,
    pub offset: u32,
    pub clear: u32,
    pub flip: u32,
}

#[derive(Debug)]
pub(crate) struct Layout {
    lanes: usize,
    pub rows: usize,
    /// What each word starts as.
    pub words: Vec<u32>,
    pub bank_words: Vec<BankWord>,
    /// For each kind of register, its place by number.
    places: [Vec<Option<u16>>; 4],
    /// Likewise its shade, in checked code.
    shades: [Vec<Option<u16>>; 4],
    constants: HashMap<Src, WordAt>,
}

impl Layout {
    pub(super) fn new(lanes: usize) -> Layout {
        Layout {
            lanes,
            rows: row::FIXED,
            words: vec![0; word::FIXED],
            bank_words: Vec::new(),
            places: Default::default(),
            shades: Default::default(),
            constants: HashMap::from([(Src::ZERO, WordAt(word::ZERO as u16))]),
        }
    }

    /// Whether every place handed out fitted in its 16 bits. Nothing may run if not.
    pub(super) fn fits(&self) -> bool {
        self.words.len().max(self.rows * self.lanes / 2) <= u16::MAX.into()
    }

    pub(super) fn row(&self, number: usize) -> RowAt {
        RowAt((number * self.lanes / 2) as u16)
    }

    pub(super) fn new_row(&mut self) -> RowAt {
        self.rows += 1;
        self.row(self.rows - 1)
    }

    pub(super) fn new_word(&mut self, start: u32) -> WordAt {
        self.words.push(start);
        WordAt((self.words.len() - 1) as u16)
    }

    /// The row of a vector register, or the word of a scalar one, if the code uses it.
    pub fn find(&self, reg: Reg) -> Option<u16> {
        match (reg, reg.slot()) {
            (Reg::Active(half), _) => Some(word::ACTIVE as u16 + half.min(1)),
            (_, (kind, number)) => *self.places[kind].get(number)?,
        }
    }

    /// The same for a register that the code is about to use.
    pub(super) fn place(&mut self, reg: Reg) -> u16 {
        if let Some(place) = self.find(reg) {
            return place;
        }
        let (kind, number) = reg.slot();
        let place = if reg.is_vector() {
            self.new_row().0
        } else {
            self.new_word(POISON).0
        };
        let places = &mut self.places[kind];
        places.resize(places.len().max(number + 1), None);
        places[number] = Some(place);
        place
    }

    /// The first of the words that tell which of a register's bits are undefined, all of which start
    /// as ones. The mask of active lanes has none.
    pub(super) fn shade(&mut self, reg: Reg) -> Option<u16> {
        let (kind, number) = reg.slot();
        if self.find_shade(reg).is_none() && !matches!(reg, Reg::Active(_)) {
            let (first, shades) = (self.words.len(), &mut self.shades[kind]);
            shades.resize(shades.len().max(number + 1), None);
            shades[number] = Some(first as u16);
            let bits = if reg.is_vector() { self.lanes } else { 32 };
            self.words.resize(first + 1 + bits / 32, !0);
        }
        self.find_shade(reg)
    }

    pub fn find_shade(&self, reg: Reg) -> Option<u16> {
        let (kind, number) = reg.slot();
        (*self.shades[kind].get(number)?).filter(|_| !matches!(reg, Reg::Active(_)))
    }

    /// The place of a destination that must be of the given kind.
    pub(super) fn destination(&mut self, dst: Option<Reg>, vector: bool) -> u16 {
        match dst {
            Some(reg) => {
                assert_eq!(
                    reg.is_vector(),
                    vector,
                    "{reg} is the wrong kind of register here"
                );
                self.place(reg)
            }
            None if vector => self.row(row::SINK).0,
            None => word::SINK as u16,
        }
    }

    /// The word that holds an immediate or a bank's word, with its modifiers applied.
    pub(super) fn constant(&mut self, src: Src) -> WordAt {
        let src = src.as_imm().map_or(src, Src::imm);
        if let Some(&at) = self.constants.get(&src) {
            return at;
        }
        let at = self.new_word(src.as_imm().unwrap_or(0));
        if let Value::Const { bank, offset } = src.value {
            self.bank_words.push(BankWord {
                at,
                bank,
                offset,
                clear: src.clear,
                flip: src.flip,
            });
        }
        self.constants.insert(src, at);
        at
    }

    /// The row or the word of a special value.
    pub fn special(&self, special: Special) -> u16 {
        let part = |n: u8, last: u8| usize::from(n.min(last));
        let word = match special {
            Special::Lane => return self.row(row::LANE).0,
            Special::Thread(axis) => return self.row(row::THREAD + part(axis, 2)).0,
            Special::Block(axis) => word::BLOCK + part(axis, 2),
            Special::Rank => word::RANK,
            Special::Warp => word::WARP,
            Special::Multiprocessor => word::MULTIPROCESSOR,
            Special::Clock(half) => word::CLOCK + part(half, 1),
            Special::Time(half) => word::TIME + part(half, 1),
            Special::Live(half) => word::LIVE + part(half, 1),
            Special::BarrierVotes => word::VOTES,
            Special::BarrierVoters => word::VOTERS,
        };
        word as u16
    }

    fn flag_at(&mut self, reg: Reg, modifier: bool) -> FlagAt {
        let high = if self.lanes == 64 { reg.plus(1) } else { reg };
        let words = [reg, high].map(|reg| WordAt(self.destination(Some(reg), false)));
        FlagAt {
            words,
            modifier: -i8::from(modifier),
        }
    }

    pub(super) fn flag(&mut self, flag: Flag) -> FlagAt {
        match flag {
            Flag::Const(value) => FlagAt {
                modifier: -i8::from(value),
                ..FlagAt::FALSE
            },
            Flag::Reg { reg, invert } => self.flag_at(reg, invert),
        }
    }

    pub(super) fn flag_dst(&mut self, dst: FlagDst) -> FlagAt {
        match dst {
            FlagDst::Discard => FlagAt::SINK,
            FlagDst::Merge(reg) => self.flag_at(reg, true),
            FlagDst::Replace(reg) => self.flag_at(reg, false),
        }
    }
}
