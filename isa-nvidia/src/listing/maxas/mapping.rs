//! The names that a text gives to constants and registers.

use std::collections::HashMap;
use std::fmt::Write;

use super::scaled;
use crate::listing::{Checked, fault};
use crate::sass::value::Register;

const BANKS: u8 = 4;
/// A short text could otherwise stand for gigabytes.
const LONGEST_NAME: usize = 256;
const MOST_NAMES: usize = 1 << 16;
const MOST_NUMBERS: usize = 1024;
const LONGEST_INSTRUCTION: usize = 4096;

#[derive(Default)]
pub(super) struct Names<'a> {
    constants: HashMap<&'a str, &'a str>,
    registers: HashMap<String, u8>,
    /// The first register of each vector, by its name without the number.
    stems: HashMap<String, u8>,
}

struct Name {
    whole: String,
    stem: Option<String>,
    bank: Option<u8>,
}

fn is_of_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub(super) fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_of_word)
}

/// Splits `text` before its first word, and after it.
fn next_word(text: &str) -> (&str, &str, &str) {
    let (before, rest) = text.split_at(text.find(is_of_word).unwrap_or(text.len()));
    let (word, after) = rest.split_at(rest.find(|c| !is_of_word(c)).unwrap_or(rest.len()));
    (before, word, after)
}

/// The numbers of `3` or `0-7`, and how many digits the first has.
fn range(text: &str) -> Option<(std::ops::RangeInclusive<u8>, usize)> {
    let (first, last) = text.split_once('-').unwrap_or((text, text));
    let numbers = first.trim().parse().ok()?..=last.trim().parse().ok()?;
    (!numbers.is_empty()).then_some((numbers, first.trim().len()))
}

/// The names that `x`, `x[2]` or `x<00-03|08>y` stands for.
fn expand(text: &str) -> Option<Vec<Name>> {
    let (text, bank) = match text.strip_suffix(']').and_then(|it| it.split_once('[')) {
        Some((text, bank)) => (text, Some(bank.parse().ok().filter(|&it| it < BANKS)?)),
        None => (text, None),
    };
    let Some((prefix, rest)) = text.split_once('<') else {
        let (whole, stem) = (text.to_owned(), None);
        return is_name(text).then(|| vec![Name { whole, stem, bank }]);
    };
    let (ranges, suffix) = rest.split_once('>')?;
    let stem = Some([prefix, suffix].concat()).filter(|stem| is_name(stem))?;
    let mut names = Vec::new();
    for text in ranges.split('|') {
        let (numbers, digits) = range(text)?;
        names.extend(numbers.map(|number| Name {
            whole: format!("{prefix}{number:0digits$}{suffix}"),
            stem: Some(stem.clone()),
            bank,
        }));
    }
    Some(names)
}

impl<'a> Names<'a> {
    pub fn add_constant(&mut self, line: &'a str) -> Checked<'a> {
        let pair = line.split_once(':');
        let (name, text) = pair.ok_or_else(|| fault(line, "expected `name : text`"))?;
        self.constants.insert(name.trim(), text.trim());
        Ok(())
    }

    /// Takes `numbers : names`, `numbers ~ names` or `number = names`. No line knows of the registers
    /// that another uses, so a name has storage of its own only within its line.
    pub fn add_registers(&mut self, line: &'a str) -> Checked<'a> {
        let at = line.find([':', '~', '=']);
        let at = at.ok_or_else(|| fault(line, "expected `numbers : names`, or `~` or `=`"))?;
        let items = |list: &'a str| list.split(',').map(str::trim).filter(|it| !it.is_empty());
        let (mut numbers, mut names) = (Vec::new(), Vec::new());
        for text in items(&line[..at]) {
            let found = range(text).filter(|it| *it.0.end() < Register::ZERO);
            let wrong = || {
                fault(
                    text,
                    "expected a register's number or a range, from 0 to 254",
                )
            };
            numbers.extend(found.ok_or_else(wrong)?.0);
            if numbers.len() > MOST_NUMBERS {
                return Err(fault(
                    text,
                    format!("a line has at most {MOST_NUMBERS} numbers"),
                ));
            }
        }
        for text in items(&line[at + 1..]) {
            if text.len() > LONGEST_NAME || self.registers.len() + names.len() >= MOST_NAMES {
                let limit = format!("{MOST_NAMES} names, each of {LONGEST_NAME} characters");
                return Err(fault(text, format!("registers have at most {limit}")));
            }
            let wrong = || fault(text, "expected a name such as `x`, `x[2]` or `x<0-3>`");
            names.extend(
                expand(text)
                    .ok_or_else(wrong)?
                    .into_iter()
                    .map(|it| (text, it)),
            );
        }
        let mark = line.as_bytes()[at];
        let has_vectors = mark == b':' && numbers.windows(2).all(|two| two[0] + 1 == two[1]);
        if mark == b'~' {
            // Those that ask for a bank choose first.
            names.sort_by_key(|(_, name)| name.bank.is_none());
        }
        for (text, Name { whole, stem, bank }) in names {
            let suits = |number: &u8| mark != b'~' || bank.is_none_or(|it| it == number % BANKS);
            let place = numbers.iter().position(suits);
            let none_left = || {
                fault(
                    text,
                    format!("this line has no register left for `{whole}`"),
                )
            };
            let number = match (place.ok_or_else(none_left)?, mark) {
                (place, b'=') => numbers[place],
                (place, _) => numbers.remove(place),
            };
            if let Some(stem) = stem.filter(|_| has_vectors && number % 2 == 0) {
                self.stems.entry(stem).or_insert(number);
            }
            if self.registers.insert(whole.clone(), number).is_some() {
                return Err(fault(text, format!("`{whole}` is mapped twice")));
            }
        }
        Ok(())
    }

    fn with_constants(&self, written: &'a str) -> Checked<'a, String> {
        let (mut out, mut rest) = (String::new(), written);
        while !rest.is_empty() {
            let (before, word, after) = next_word(rest);
            let index = after.strip_prefix('[').and_then(|it| it.split_once(']'));
            let index = index.filter(|it| it.0.parse::<u32>().is_ok());
            let length = word.len() + index.map_or(0, |it| it.0.len() + 2);
            let name;
            (name, rest) = rest[before.len()..].split_at(length);
            out.extend([before, self.constants.get(name).unwrap_or(&name)]);
            if out.len() > LONGEST_INSTRUCTION {
                let limit = format!("{LONGEST_INSTRUCTION} characters, with its constants");
                return Err(fault(
                    written,
                    format!("an instruction has at most {limit}"),
                ));
            }
        }
        Ok(out)
    }

    /// An instruction with registers for its names, and numbers for its scaled immediates.
    pub fn rewrite(&self, written: &'a str, defines: &[(String, String)]) -> Checked<'a, String> {
        let text = self.with_constants(written)?;
        let (mut out, mut rest) = (String::new(), text.as_str());
        while !rest.is_empty() {
            let (before, word, after) = next_word(rest);
            out.push_str(before);
            rest = after;
            let factor = word
                .strip_suffix(['x', 'X'])
                .and_then(|it| it.parse::<i64>().ok());
            let is_operand = !before.ends_with('.') && !after.starts_with('[');
            let register = self.registers.get(word).or(self.stems.get(word));
            // Writing to a string cannot fail.
            if let Some((factor, inside)) = factor.zip(after.strip_prefix('<')) {
                let unclosed = || fault(written, "this `<` has no `>`");
                let expression;
                (expression, rest) = inside.split_once('>').ok_or_else(unclosed)?;
                let sign = if before.ends_with('-') {
                    out.pop().map_or(1, |_| -1)
                } else {
                    1
                };
                let value = scaled::value(sign * factor, expression, defines);
                _ = write!(out, "{}", value.map_err(|why| fault(written, why))?);
            } else if let Some(number) = register.filter(|_| is_operand) {
                _ = write!(out, "R{number}");
            } else {
                out.push_str(word);
            }
        }
        Ok(out)
    }
}
