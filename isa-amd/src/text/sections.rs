//! The sections that a pass fills, and their addresses in the image.

use std::collections::HashMap;
use std::ops::Range;

use super::cursor::{Result, invalid};
use super::expression::Specifier;
use super::symbols::Value;
use crate::object::Relocation;

pub(super) const PAGE: u64 = 0x1000;
/// The most that all code and data with contents may take, gaps included.
pub(super) const MAX_BYTES: u64 = 64 << 20;
const MAX_ZEROS: u64 = 1 << 40;
/// `s_nop 0`, which pads code.
pub(super) const NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

/// The output sections, in the order of their addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Kind {
    ReadOnly,
    Code,
    Data,
    Zeros,
}

impl Kind {
    pub const ALL: [Kind; 4] = [Kind::ReadOnly, Kind::Code, Kind::Data, Kind::Zeros];

    pub fn name(self) -> &'static str {
        [".rodata", ".text", ".data", ".bss"][self as usize]
    }

    /// The kind that a section's name implies, if it is one that is loaded.
    pub fn of(name: &str) -> Option<Kind> {
        let has = |kind: &Kind| {
            name.strip_prefix(kind.name())
                .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        Kind::ALL.into_iter().find(has)
    }
}

/// Appends `count` bytes that repeat `pattern`. Doubling them makes megabytes a few copies.
pub(super) fn extend_repeating(bytes: &mut Vec<u8>, pattern: &[u8], count: usize) {
    let start = bytes.len();
    bytes.reserve(count);
    bytes.extend_from_slice(&pattern[..pattern.len().min(count)]);
    while let done @ 1.. = bytes.len() - start
        && done < count
    {
        bytes.extend_from_within(start..start + done.min(count - done));
    }
}

pub(super) struct Section {
    pub kind: Kind,
    /// Nothing for [`Kind::Zeros`].
    pub bytes: Vec<u8>,
    pub size: u64,
    pub align: u64,
    /// Where a listing shows it.
    pub wish: Option<u64>,
}

#[derive(Default)]
pub(super) struct Sections<'a> {
    pub all: Vec<Section>,
    named: HashMap<&'a str, usize>,
    /// `None` in a section that is not loaded, such as one of debugging information.
    pub current: Option<usize>,
    /// As the pass before found them.
    addresses: Vec<u64>,
    /// The global offset table: the offset in it of each address.
    table: HashMap<Value, i64>,
    pub relocations: Vec<Relocation>,
    filled: u64,
}

impl<'a> Sections<'a> {
    const TABLE: usize = 0;

    /// Empty sections, with `.text` as the current one.
    pub fn new(addresses: Vec<u64>) -> Sections<'a> {
        let mut sections = Sections {
            addresses,
            ..Sections::default()
        };
        sections.add(Kind::Data, None);
        sections.all[Self::TABLE].align = 8;
        sections.select(".text", Some(Kind::Code));
        sections
    }

    /// Starts a section with no name.
    pub fn add(&mut self, kind: Kind, wish: Option<u64>) {
        let align = if kind == Kind::Code { 4 } else { 1 };
        self.current = Some(self.all.len());
        self.all.push(Section {
            kind,
            bytes: Vec::new(),
            size: 0,
            align,
            wish,
        });
    }

    /// Goes on with a section, or starts it as `kind`.
    pub fn select(&mut self, name: &'a str, kind: Option<Kind>) {
        self.current = self.named.get(name).copied();
        if let (None, Some(kind)) = (self.current, kind) {
            self.named.insert(name, self.all.len());
            self.add(kind, None);
        }
    }

    pub fn kind(&self) -> Option<Kind> {
        Some(self.all[self.current?].kind)
    }

    pub fn here(&self) -> Value {
        Value {
            number: self.current.map_or(0, |index| self.all[index].size as i64),
            section: self.current,
            late: true,
        }
    }

    pub fn address(&self, value: Value) -> i64 {
        let base = value.section.and_then(|index| self.addresses.get(index));
        value
            .number
            .wrapping_add_unsigned(base.copied().unwrap_or(0))
    }

    /// Adds `count` bytes, which repeat `pattern`.
    pub fn fill(&mut self, pattern: &[u8], count: u64, at: Range<usize>) -> Result<()> {
        let Some(section) = self.current.map(|index| &mut self.all[index]) else {
            return Ok(());
        };
        if section.kind == Kind::Zeros {
            if count > 0 && pattern.iter().any(|&byte| byte != 0) {
                return Err(invalid(at, "this section can hold only zeros"));
            }
            if section.size.saturating_add(count) > MAX_ZEROS {
                return Err(invalid(at, "a section of zeros holds at most 1 TiB"));
            }
        } else {
            if self.filled.saturating_add(count) > MAX_BYTES {
                return Err(invalid(
                    at,
                    format!("code and data take at most {} MiB", MAX_BYTES >> 20),
                ));
            }
            self.filled += count;
            extend_repeating(&mut section.bytes, pattern, count as usize);
        }
        section.size += count;
        Ok(())
    }

    pub fn emit(&mut self, bytes: &[u8], at: Range<usize>) -> Result<()> {
        self.fill(bytes, bytes.len() as u64, at)
    }

    /// Pads to a multiple of `align`, unless that takes over `most` bytes.
    pub fn align(
        &mut self,
        align: u64,
        pattern: Option<&[u8]>,
        most: u64,
        at: Range<usize>,
    ) -> Result<()> {
        let Some(section) = self.current.map(|index| &mut self.all[index]) else {
            return Ok(());
        };
        section.align = section.align.max(align);
        let count = Some(section.size.wrapping_neg() % align)
            .filter(|&count| count <= most)
            .unwrap_or(0);
        let odd = if pattern.is_none() && section.kind == Kind::Code {
            count % 4
        } else {
            count
        };
        self.fill(pattern.unwrap_or(&[0]), odd, at.clone())?;
        self.fill(&NOP, count - odd, at)
    }

    /// The bits that stand for `value` in `bytes` at `offset` from here. The loader fills in an address.
    pub fn resolve(
        &mut self,
        value: Value,
        specifier: Specifier,
        offset: i64,
        bytes: usize,
    ) -> u64 {
        let (target, place) = (
            self.address(value),
            self.address(self.here()).wrapping_add(offset),
        );
        let shift = if specifier.high { 32 } else { 0 };
        match value.section {
            None => target as u64 >> shift,
            Some(_) if specifier.relative => target.wrapping_sub(place) as u64 >> shift,
            Some(_) => {
                self.relocations.push(Relocation {
                    at: place as u64,
                    target: target as u64,
                    shift,
                    bytes,
                });
                0
            }
        }
    }

    /// The place in the global offset table that holds the address `symbol`.
    pub fn table_entry(&mut self, symbol: Value) -> Value {
        let end = self.all[Self::TABLE].size as i64;
        let number = *self.table.entry(symbol).or_insert(end);
        let entry = Value {
            number,
            section: Some(Self::TABLE),
            late: true,
        };
        if number == end {
            let current = self.current.replace(Self::TABLE);
            let bits = self.resolve(
                symbol,
                Specifier {
                    relative: false,
                    high: false,
                },
                0,
                8,
            );
            let table = &mut self.all[Self::TABLE];
            table.bytes.extend(bits.to_le_bytes());
            (table.size, self.current) = (table.size + 8, current);
        }
        entry
    }

    /// The address of each section, as a linker would choose it or a listing shows it.
    pub fn lay_out(&self) -> Vec<u64> {
        let mut order: Vec<_> = self.all.iter().enumerate().collect();
        order.sort_by_key(|(_, section)| (section.kind, section.wish.is_none(), section.wish));
        let (mut addresses, mut end, mut last) = (vec![0; order.len()], 0u64, None);
        for (index, section) in order {
            let free = match section.wish {
                Some(wish) => end.max(wish),
                None if last != Some(section.kind) => (end + 1).next_multiple_of(PAGE),
                None => end,
            };
            // With enough sections of zeros, the loader refuses the image.
            addresses[index] = free.next_multiple_of(section.align).min(1 << 56);
            if section.size > 0 {
                (end, last) = (addresses[index] + section.size, Some(section.kind));
            }
        }
        addresses
    }

    /// Whether the pass before had the addresses that this one gives.
    pub fn are_settled(&self) -> bool {
        self.lay_out() == self.addresses
    }

    /// The sections of one kind that are not empty, each with its address.
    pub fn of_kind(&self, kind: Kind) -> impl Iterator<Item = (u64, &Section)> + Clone {
        let placed = self.addresses.iter().copied().zip(&self.all);
        placed.filter(move |(_, section)| section.kind == kind && section.size > 0)
    }
}

#[cfg(test)]
mod tests {
    use super::extend_repeating;

    #[test]
    fn a_pattern_repeats_from_its_start_and_may_be_cut_short() {
        for (length, count) in (0..9).flat_map(|length| (0..40).map(move |count| (length, count))) {
            let (pattern, mut bytes) = (Vec::from_iter(1..=length), vec![0xff]);
            extend_repeating(&mut bytes, &pattern, count);
            let repeated = pattern.iter().cycle().take(count);
            assert!(bytes.iter().eq([&0xff].into_iter().chain(repeated)));
        }
    }
}
