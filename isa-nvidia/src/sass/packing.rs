//! How words lie in a code section.
//!
//! From Volta on a word is 16 bytes. Before it, each 32 bytes are a *bundle*: a control word, and
//! then the three instructions of 8 bytes that it schedules. Here such an instruction is the low half
//! of a word, and its 21 control bits are where later generations have the same ones.

use super::Arch;
use super::row::field::{Field, bits};

pub(crate) const INSTRUCTION_BYTES: usize = 16;
const SHORT_BYTES: usize = 8;
const BUNDLE_BYTES: u64 = 32;
const SCHEDULING: Field = bits(105, 126);
/// `NOP`, with no stall and no barrier.
const PADDING: u128 = SCHEDULING.set(0x50b0_0000_0007_0f00, 0x7e0);

impl Arch {
    /// What a relative code address counts from, after the instruction's own.
    pub(crate) const fn instruction_bytes(self) -> usize {
        if self.is_maxwell() {
            SHORT_BYTES
        } else {
            INSTRUCTION_BYTES
        }
    }

    /// A code section's length is a multiple of this.
    pub(crate) const fn code_granule(self) -> usize {
        if self.is_maxwell() {
            BUNDLE_BYTES as usize
        } else {
            INSTRUCTION_BYTES
        }
    }

    /// Where a section's `index`th instruction is.
    pub const fn offset_of(self, index: usize) -> u64 {
        match self.is_maxwell() {
            true => (SHORT_BYTES * (index + index / 3 + 1)) as u64,
            false => (INSTRUCTION_BYTES * index) as u64,
        }
    }

    /// The instruction that a jump to `address` runs: a bundle's address stands for its first.
    pub const fn landing(self, address: u64) -> u64 {
        match self.is_maxwell() && address.is_multiple_of(BUNDLE_BYTES) {
            true => address + SHORT_BYTES as u64,
            false => address,
        }
    }

    /// The address that compilers give for the instruction at `offset`, and so that of its label.
    pub(crate) const fn label_of(self, offset: u64) -> u64 {
        match self.is_maxwell() && offset % BUNDLE_BYTES == SHORT_BYTES as u64 {
            true => offset - SHORT_BYTES as u64,
            false => offset,
        }
    }

    /// The high half of the `index`th word of a section, from the control word of its bundle.
    pub(crate) fn scheduling(control_word: u64, index: usize) -> u64 {
        (SCHEDULING.set(0, control_word >> (21 * (index % 3))) >> 64) as u64
    }

    /// The words of a code section, each with its offset.
    pub fn words(self, code: &[u8]) -> impl Iterator<Item = (u64, u128)> {
        let whole = &code[..code.len() - code.len() % self.code_granule()];
        let halves = whole.as_chunks::<SHORT_BYTES>().0;
        let half = move |at: usize| u64::from_le_bytes(halves[at]);
        (0..).map_while(move |index| {
            let offset = self.offset_of(index);
            let at = Some(offset as usize / SHORT_BYTES).filter(|&at| at < halves.len())?;
            let high = match self.is_maxwell() {
                true => Self::scheduling(half(at & !3), index),
                false => half(at + 1),
            };
            Some((offset, u128::from(high) << 64 | u128::from(half(at))))
        })
    }

    /// The inverse of [`Arch::words`]. The last bundle is filled up with `NOP`.
    pub fn pack(self, words: &[u128]) -> Vec<u8> {
        if !self.is_maxwell() {
            return words.iter().flat_map(|word| word.to_le_bytes()).collect();
        }
        let bundles = words.chunks(3).flat_map(|some| {
            let words = [0, 1, 2].map(|at| some.get(at).copied().unwrap_or(PADDING));
            let [a, b, c] = words.map(|word| SCHEDULING.get(word));
            [
                a | b << 21 | c << 42,
                words[0] as u64,
                words[1] as u64,
                words[2] as u64,
            ]
        });
        bundles.flat_map(u64::to_le_bytes).collect()
    }
}
