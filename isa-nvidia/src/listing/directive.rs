//! The directives of `nvdisasm`'s listings.

use object::elf::*;

use super::draft::{Datum, Draft};
use super::expression::number;
use super::{Checked, fault};
use crate::cubin::kernels::ENTRY;
use crate::cubin::write::{SHT_CUDA_COMPAT_INFO, SHT_CUDA_INFO, Section};
use crate::{Target, Variant};

pub(super) const SHT_CUDA_CALLGRAPH: u32 = SHT_LOPROC + 1;

pub(super) const SECTION_KINDS: &[(&str, u32)] = &[
    ("progbits", SHT_PROGBITS),
    ("nobits", SHT_NOBITS),
    ("SHT_NOTE", SHT_NOTE),
    ("SHT_CUDA_INFO", SHT_CUDA_INFO),
    ("SHT_CUDA_CALLGRAPH", SHT_CUDA_CALLGRAPH),
    ("SHT_CUDA_PROTOTYPE", SHT_LOPROC + 2),
    ("SHT_CUDA_RELOCINFO", SHT_LOPROC + 0xb),
    ("SHT_CUDA_COMPAT_INFO", SHT_CUDA_COMPAT_INFO),
];

pub(super) const SECTION_FLAGS: [(char, u32); 3] =
    [('a', SHF_ALLOC), ('w', SHF_WRITE), ('x', SHF_EXECINSTR)];

pub(super) const SYMBOL_KINDS: &[(&str, u32)] = &[
    ("function", STT_FUNC as u32),
    ("object", STT_OBJECT as u32),
    ("STT_CUDA_TEXTURE", 10),
    ("STT_CUDA_SURFACE", 11),
    ("STT_CUDA_SAMPLER", 12),
    ("STT_CUDA_OBJECT", 13),
];

/// What `.other` adds up.
pub(super) const SYMBOL_MARKS: &[(&str, u32)] = &[
    ("STV_DEFAULT", 0),
    ("STV_INTERNAL", 1),
    ("STV_HIDDEN", 2),
    ("STV_PROTECTED", 3),
    ("STO_CUDA_MANAGED", 4),
    ("STO_CUDA_OBSCURE", 8),
    ("STO_CUDA_ENTRY", ENTRY as u32),
    ("STO_CUDA_GLOBAL", 0x20),
    ("STO_CUDA_SHARED", 0x40),
    ("STO_CUDA_LOCAL", 0x60),
    ("STO_CUDA_CONSTANT", 0x80),
    ("STO_CUDA_RESERVED_SHARED", 0xa0),
];

/// Where a code section's flags count its barriers, in ABI version 7.
pub(super) const BARRIERS_SHIFT: u32 = 20;

const MOST_ALIGNMENT: u64 = 1 << 16;

fn unquoted(text: &str) -> &str {
    text.trim().trim_start_matches('@').trim_matches('"')
}

/// The value of a name in `table`, or a number.
fn code<'a>(table: &[(&str, u32)], text: &'a str) -> Checked<'a, u32> {
    let name = unquoted(text);
    let known = table.iter().find(|entry| entry.0 == name).map(|it| it.1);
    let value = known.or_else(|| number(name)?.try_into().ok());
    value.ok_or_else(|| fault(name, format!("`{name}` has no meaning here")))
}

fn count(text: &str) -> Checked<'_, u64> {
    number(text).ok_or_else(|| fault(text, "expected a number"))
}

/// The number in a list of flags that has `key=NUMBER`.
fn setting(flags: &str, key: &str) -> Option<u8> {
    let mut flags = unquoted(flags).split_whitespace();
    flags.find_map(|flag| flag.strip_prefix(key)?.strip_prefix('=')?.parse().ok())
}

impl<'a> Draft<'a> {
    pub fn directive(&mut self, name: &'a str, operands: &'a str) -> Checked<'a> {
        let mut fields = operands.split(',').map(str::trim);
        let missing = || fault(name, format!("`{name}` lacks an operand"));
        let mut next = || {
            fields
                .next()
                .filter(|it| !it.is_empty())
                .ok_or_else(missing)
        };
        match name {
            ".target" => {
                let wrong = || fault(operands, "expected a target such as `sm_90`");
                self.target = Some((Target::named(operands).ok_or_else(wrong)?, operands));
            }
            ".headerflags" => self.header_flags(operands),
            ".elftype" => self.object.relocatable = unquoted(operands) == "ET_REL",
            ".section" => self.open_section(next()?, next().ok(), next().ok())?,
            ".global" | ".globl" | ".weak" => {
                let symbol = self.symbol(next()?);
                let binding = if name == ".weak" {
                    STB_WEAK
                } else {
                    STB_GLOBAL
                };
                self.object.symbols[symbol].binding = binding;
            }
            ".type" => {
                let symbol = self.symbol(next()?);
                self.object.symbols[symbol].kind = code(SYMBOL_KINDS, next()?)? as u8 & 0xf;
            }
            ".size" => {
                let symbol = self.symbol(next()?);
                self.sizes.push((symbol, next()?));
            }
            ".other" => {
                let symbol = self.symbol(next()?);
                for mark in unquoted(next()?).split_whitespace() {
                    self.object.symbols[symbol].other |= code(SYMBOL_MARKS, mark)? as u8;
                }
            }
            // An excerpt may start among these, after the `.section` that they belong to.
            ".sectionflags" | ".sectioninfo" | ".align" if self.present.is_none() => {}
            _ if self.skipping => {}
            ".sectionflags" => {
                let barriers = setting(operands, "SHF_BARRIERS").unwrap_or(0);
                self.section(name)?.flags |= u64::from(barriers & 0x7f) << BARRIERS_SHIFT;
            }
            ".sectioninfo" => {
                self.section(name)?.registers = setting(operands, "SHI_REGISTERS").unwrap_or(0);
            }
            ".sectionentsize" => self.section(name)?.entry_size = count(next()?)?,
            ".align" => self.align(next()?)?,
            ".zero" => self.pad(operands, count(next()?)?)?,
            ".byte" => self.values(operands, 1)?,
            ".short" => self.values(operands, 2)?,
            ".word" => self.values(operands, 4)?,
            ".dword" => self.values(operands, 8)?,
            ".string" => self.append(name, &[unquoted(operands).as_bytes(), &[0]].concat())?,
            _ => return Err(fault(name, format!("`{name}` is not a directive"))),
        }
        Ok(())
    }

    fn header_flags(&mut self, flags: &'a str) {
        let mut words = unquoted(flags).split_whitespace();
        self.object.old_abi |= flags.contains("EF_CUDA_64BIT_ADDRESS");
        let number = words.find_map(|flag| flag.strip_prefix("EF_CUDA_SM")?.parse::<u8>().ok());
        let variant = match flags.contains("EF_CUDA_ACCELERATORS") {
            true => Variant::Specific,
            false => Variant::Plain,
        };
        let target = number.map(|number| {
            (
                Target {
                    number: number.into(),
                    variant,
                },
                flags,
            )
        });
        // Earlier instructions have their places already, and those depend on the target.
        self.target = self.target.or(target.filter(|_| self.functions.is_empty()));
    }

    fn open_section(
        &mut self,
        name: &'a str,
        letters: Option<&str>,
        kind: Option<&'a str>,
    ) -> Checked<'a> {
        self.place_labels()?;
        let kind = kind.map_or(Ok(SHT_PROGBITS), |kind| code(SECTION_KINDS, kind))?;
        let letters = letters.unwrap_or(if name.starts_with(".text") { "ax" } else { "" });
        let flags = SECTION_FLAGS.iter().filter(|flag| letters.contains(flag.0));
        let flags = flags.map(|flag| flag.1).sum();
        if kind != SHT_NOTE {
            self.open(name, Section::new(name, kind, flags, 1))?;
        }
        (self.explicit, self.skipping) = (true, kind == SHT_NOTE);
        Ok(())
    }

    fn align(&mut self, text: &'a str) -> Checked<'a> {
        let alignment = count(text)?;
        if !alignment.is_power_of_two() || alignment > MOST_ALIGNMENT {
            let message = format!("an alignment is a power of two up to {MOST_ALIGNMENT}");
            return Err(fault(text, message));
        }
        let section = self.section(text)?;
        section.alignment = section.alignment.max(alignment);
        let gap = section.size().next_multiple_of(alignment) - section.size();
        // An empty section may need as much again in the file.
        self.reserve(text, alignment.saturating_sub(128))?;
        self.pad(text, gap)
    }

    fn values(&mut self, operands: &'a str, bytes: usize) -> Checked<'a> {
        self.place_labels()?;
        for expression in operands.split(',').map(str::trim) {
            let offset = self.section(expression)?.data.len();
            let plain = number(expression).filter(|&value| u128::from(value) >> (8 * bytes) == 0);
            self.append(expression, &plain.unwrap_or(0).to_le_bytes()[..bytes])?;
            if let (None, Some(section)) = (plain, self.present) {
                self.data.push(Datum {
                    section,
                    offset,
                    bytes,
                    expression,
                });
            }
        }
        Ok(())
    }
}
