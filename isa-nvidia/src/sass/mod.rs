//! SASS machine code: the tables, and the loops that decode, encode, print, parse and sample from
//! them.
//!
//! `table` has the rows and `row` what they are made of. `syntax` is the text of one instruction.

mod arch;
mod control;
mod glance;
mod instruction;
mod packing;
mod row;
mod sample;
mod syntax;
pub(crate) mod table;
#[cfg(test)]
mod tests;
pub(crate) mod value;

pub use arch::Arch;
pub use control::Control;
pub(crate) use glance::{aligns_the_stack, calls, calls_a_pointer, has_mnemonic, may_name_a_place};
pub use instruction::{Instruction, decode};
pub(crate) use packing::INSTRUCTION_BYTES;
pub(crate) use row::field::{Field, bits};
pub use sample::sample;
pub(crate) use sample::{forms, tries};
pub(crate) use syntax::is_mnemonic;
pub use syntax::{SyntaxError, assemble};
