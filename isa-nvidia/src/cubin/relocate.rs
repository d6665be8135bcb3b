//! Applies relocations.

use warpsim_sim::module::Error;

use super::Cubin;
use super::elf::{Relocation, damaged};
use crate::sass::{Arch, Field, bits};

pub(crate) const ADDRESS_32: u32 = 0x01;
pub(crate) const ADDRESS_64: u32 = 0x02;
pub(crate) const ABS32: u32 = 0x37;
pub(crate) const ABS32_LO: u32 = 0x38;
pub(crate) const ABS32_HI: u32 = 0x39;
/// Those three, each with its counterpart in the instructions of Maxwell.
const SHORT: [(u32, u32); 3] = [(ABS32, 0x2a), (ABS32_LO, 0x2b), (ABS32_HI, 0x2c)];
/// Before sm_90, and from it on.
const CALL_TARGETS: [u32; 2] = [0x3a, 0x4b];

/// Each kind of relocation: its name as `cuobjdump -elf` prints it, where it puts an address, and
/// how far it first shifts that to the right.
#[rustfmt::skip]
const KINDS: &[(u32, &str, Field, u32)] = &[
    (ADDRESS_32,      "R_CUDA_32",              bits(0, 32), 0),
    (ADDRESS_64,      "R_CUDA_64",              bits(0, 64), 0),
    (0x03,            "R_CUDA_G32",             bits(0, 32), 0),
    (0x04,            "R_CUDA_G64",             bits(0, 64), 0),
    // A kernel's descriptor, which only a launch from a kernel would read. Its address stands in.
    (0x23,            "R_CUDA_FUNC_DESC_64",    bits(0, 64), 0),
    (0x3e,            "R_CUDA_FUNC_DESC32_LO_32", bits(32, 64), 0),
    (0x3f,            "R_CUDA_FUNC_DESC32_HI_32", bits(32, 64), 32),
    (SHORT[0].1,      "R_CUDA_ABS32_20",        bits(20, 52), 0),
    (SHORT[1].1,      "R_CUDA_ABS32_LO_20",     bits(20, 52), 0),
    (SHORT[2].1,      "R_CUDA_ABS32_HI_20",     bits(20, 52), 32),
    (ABS32,           "R_CUDA_ABS32_32",        bits(32, 64), 0),
    (ABS32_LO,        "R_CUDA_ABS32_LO_32",     bits(32, 64), 0),
    (ABS32_HI,        "R_CUDA_ABS32_HI_32",     bits(32, 64), 32),
    (CALL_TARGETS[0], "R_CUDA_ABS47_34",        bits(34, 81), 2),
    // This applies only to functions that a linker has dropped.
    (0x49,            "R_CUDA_UNUSED_CLEAR64",  Field::NONE, 0),
    (CALL_TARGETS[1], "R_CUDA_ABS55_16_34",     bits(16, 24).and(bits(34, 81)), 2),
    (0x66,            "R_CUDA_UNIFIED",         bits(0, 64), 0),
    (0x70,            "R_CUDA_UNIFIED32_LO_32", bits(32, 64), 0),
    (0x71,            "R_CUDA_UNIFIED32_HI_32", bits(32, 64), 32),
];

pub(crate) fn call_target(arch: Arch) -> u32 {
    CALL_TARGETS[usize::from(arch >= Arch::SM_90)]
}

pub(crate) fn as_in_long_words(kind: u32) -> u32 {
    SHORT.iter().find(|it| it.1 == kind).map_or(kind, |it| it.0)
}

pub(crate) fn as_on(arch: Arch, kind: u32) -> u32 {
    let short = SHORT.iter().find(|it| it.0 == kind && arch.is_maxwell());
    short.map_or(kind, |it| it.1)
}

pub(crate) fn is_call(kind: u32) -> bool {
    CALL_TARGETS.contains(&kind)
}

pub(crate) fn kind_named(name: &str) -> Option<u32> {
    KINDS.iter().find(|it| it.1 == name).map(|it| it.0)
}

pub(crate) fn name_of(kind: u32) -> String {
    let known = KINDS.iter().find(|it| it.0 == kind);
    known.map_or_else(|| format!("{kind:#x}"), |it| it.1.into())
}

/// How many bytes a kind of relocation reaches into, or 0 if it is not known.
pub(crate) fn bytes_of(kind: u32) -> usize {
    placement(kind).map_or(0, |(field, _)| field.bytes())
}

fn placement(kind: u32) -> Option<(Field, u32)> {
    KINDS.iter().find(|it| it.0 == kind).map(|it| (it.2, it.3))
}

fn word_of(bytes: &[u8]) -> u128 {
    (bytes.iter().rev()).fold(0, |word, &byte| word << 8 | u128::from(byte))
}

impl Cubin {
    /// What a relocation of `section` adds to its symbol, which may be in the bytes that it patches.
    pub(crate) fn addend(&self, section: usize, relocation: &Relocation) -> i64 {
        let in_place = || {
            let (field, shift) = placement(relocation.kind)?;
            let rest = self.elf.data(section).get(relocation.offset as usize..)?;
            Some((field.get(word_of(rest.get(..field.bytes())?)) << shift) as i64)
        };
        relocation.addend.or_else(in_place).unwrap_or(0)
    }

    /// The bytes of `section`, relocated. `variable` gives the address of a byte of a data section.
    ///
    /// Variables that are defined elsewhere are at 0.
    pub(crate) fn relocated(
        &self,
        section: usize,
        variable: impl Fn(usize, u64) -> u64,
    ) -> Result<Vec<u8>, Error> {
        let mut bytes = self.elf.data(section).to_vec();
        let name = &self.elf.sections[section].name;
        for &Relocation {
            offset,
            kind,
            symbol,
            addend,
        } in &self.elf.sections[section].relocations
        {
            let (field, shift) = placement(kind).ok_or_else(|| {
                Error::Unsupported(format!(
                    "relocations of kind {kind:#x}, as in {name}, are not supported"
                ))
            })?;
            let place = bytes
                .get_mut(offset as usize..)
                .and_then(|rest| rest.get_mut(..field.bytes()));
            let place =
                place.ok_or_else(|| damaged(format_args!("a relocation lies outside {name}")))?;
            let word = word_of(place);

            let (number, symbol) = (symbol, &self.elf.symbols[symbol]);
            let address = match symbol.section {
                None if symbol.kind == object::elf::STT_FUNC => {
                    crate::abi::external_address(number)
                }
                None => 0,
                Some(code) if self.elf.sections[code].is_code => {
                    self.addresses[code].wrapping_add(symbol.offset)
                }
                Some(data) => variable(data, symbol.offset),
            };
            let address = address
                .wrapping_add(addend.map_or(field.get(word) << shift, |addend| addend as u64));
            place
                .copy_from_slice(&field.set(word, address >> shift).to_le_bytes()[..field.bytes()]);
        }
        Ok(bytes)
    }
}
