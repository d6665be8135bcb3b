//! What the tables hold, lowered, for the page that says what is simulated.

use warpsim_sim::ir::{Builder, MicroOp, Program};

use crate::lower;
use crate::sass::{self, Arch};

/// In some rows, only one random instruction in a thousand has operands that can run.
const MOST_TRIES: usize = 20_000;

/// Random instructions of each row for `arch`, with the mnemonic of each: one of any kind, and up to
/// `per_row` that run.
pub fn lowered_samples(
    arch: Arch,
    per_row: usize,
    mut random: impl FnMut() -> u64,
) -> (Vec<&'static str>, Program) {
    let (mut mnemonics, mut builder) = (Vec::new(), Builder::new(32));
    let runs = |&word: &u128| {
        let mut builder = Builder::new(32);
        lower::instruction(&mut builder, arch, word, 0);
        !matches!(builder.finish(0).ops[..], [MicroOp::Unsupported(_)])
    };
    let mut words = sass::sample(arch, 1, &mut random);
    for form in sass::forms(arch).filter(|form| form.lower.is_some()) {
        let tries = sass::tries(arch, form, &mut random, true).take(MOST_TRIES);
        words.extend(tries.flatten().filter(runs).take(per_row));
    }
    for word in words {
        if let Some(instruction) = sass::decode(arch, word, 0) {
            let address = arch.offset_of(mnemonics.len());
            lower::instruction(&mut builder, arch, word, address);
            mnemonics.push(instruction.mnemonic());
        }
    }
    (mnemonics, builder.finish(0))
}
