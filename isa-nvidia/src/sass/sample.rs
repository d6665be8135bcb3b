//! Random instructions drawn from the tables, so that a new row is tested as soon as it exists.

use super::arch::Arch;
use super::control::Control;
use super::row::form::Form;
use super::row::modifier::Names;
use super::row::operand::Part;
use super::row::shape::{self, Shape};
use super::table;

/// Up to `per_row` valid words for each row that holds for `arch`, made from the bits that
/// `random` returns.
pub fn sample(arch: Arch, per_row: usize, mut random: impl FnMut() -> u64) -> Vec<u128> {
    let mut words = Vec::new();
    for form in forms(arch) {
        let tries = tries(arch, form, &mut random, false).take(per_row * 1000);
        words.extend(tries.flatten().take(per_row));
    }
    words
}

/// Random words for a row, with `None` for each that is not valid. `tame` ones are more as compilers
/// write them: each part of an operand is all zeros or all ones.
pub(crate) fn tries(
    arch: Arch,
    form: &Form,
    mut random: impl FnMut() -> u64,
    tame: bool,
) -> impl Iterator<Item = Option<u128>> {
    let shapes = shapes(arch, form);
    std::iter::repeat_with(move || {
        let shape = shapes[random() as usize % shapes.len()];
        let word = draw(shape, &mut random, tame);
        shape.read(arch, word, 0).map(|_| word)
    })
}

/// The rows that hold for `arch`.
pub(crate) fn forms(arch: Arch) -> impl Iterator<Item = &'static Form> {
    table::rows(arch).filter(move |form| !shapes(arch, form).is_empty())
}

fn shapes(arch: Arch, form: &Form) -> Vec<&'static Shape> {
    let shapes = shape::with_opcode(arch, form.opcode).iter();
    shapes
        .filter(|shape| std::ptr::eq(shape.form, form))
        .collect()
}

fn draw(shape: &Shape, random: &mut impl FnMut() -> u64, tame: bool) -> u128 {
    let mut word = u128::from(random()) << 64 | u128::from(random());
    let mut modifiers = shape.modifiers.clone();
    for (_, operand) in &shape.operands {
        // Zeros, ones and `RZ` have spellings of their own, and uniform bits would seldom find them.
        for field in operand.kind.fields() {
            word = match random() % if tame { 8 } else { 16 } {
                0 | 1 => field.set(word, u64::MAX),
                2 => field.set(word, 0),
                3 => field.set(word, 1 << (random() % 32)),
                4 => operand.idle(word).unwrap_or(word),
                _ if tame => operand.idle(word).unwrap_or(field.set(word, 0)),
                _ => word,
            };
        }
        if let Part::Named(names) = operand.part {
            modifiers.push(names);
        }
    }
    for modifier in modifiers {
        if let Names::List(_) | Names::Sparse(_) = modifier.names {
            let values = Vec::from_iter(modifier.values());
            let (value, _) = values[random() as usize % values.len()];
            word = word & !value.mask | value.value;
        }
    }
    Control::PLAIN.apply(word & !shape.fixed.mask | shape.fixed.value)
}
