//! The wait states that software must insert, from section 4.5 of the ISA manuals and the tables of
//! their chapters on matrix instructions. Where LLVM inserts fewer than a manual asks, its count is here.

use std::ops::RangeInclusive;

use warpsim_sim::ir::Through::{self, *};
use warpsim_sim::ir::{Reg, Spacing};

use super::super::FIRST_ACCUMULATOR;
use super::{SCALARS, VECTORS};
use crate::Arch::{self, Gfx90a, Gfx908, Gfx942, Gfx950};

/// Vector arithmetic other than matrix products, and two ways to divide it.
pub const VALU: u64 = 1;
pub const TRANSCENDENTAL: u64 = 1 << 1;
pub const ORDINARY: u64 = 1 << 2;
pub const DOT: u64 = 1 << 3;
pub const NOT_DOT: u64 = 1 << 4;
pub const VMEM: u64 = 1 << 5;
pub const LDS: u64 = 1 << 6;
/// The special source of these is the permuted one, the lane, VCC and the data.
pub const DPP: u64 = 1 << 7;
pub const SELECTS_LANE: u64 = 1 << 8;
pub const FUSES_DIVISION: u64 = 1 << 9;
pub const WIDE_STORE: u64 = 1 << 10;
pub const READS_LANE: u64 = 1 << 11;
pub const SWAPS_ROWS: u64 = 1 << 12;
/// Its result goes to a part of a register.
pub const SHIFTS_RESULT: u64 = 1 << 13;
pub const WRITES_EXEC: u64 = 1 << 14;
/// These are about sources, and not masks or carries.
pub const READS_EXEC: u64 = 1 << 15;
pub const READS_SCALAR: u64 = 1 << 16;
pub const READS_EXECZ: u64 = 1 << 17;
pub const READS_VCCZ: u64 = 1 << 18;
pub const WRITES_M0: u64 = 1 << 19;
pub const NEEDS_M0: u64 = 1 << 20;
pub const SETS_MODE: u64 = 1 << 21;
pub const SETS_SKIPPING: u64 = 1 << 22;
pub const GETS_MODE: u64 = 1 << 23;
pub const READS_ACCUMULATOR: u64 = 1 << 24;
pub const WRITES_ACCUMULATOR: u64 = 1 << 25;

/// The units that do matrix products. The special source of a product is its addend.
#[derive(Clone, Copy)]
pub enum Unit {
    /// Before gfx942 it does f32 too.
    Narrow,
    Single,
    Double,
}

const PASSES: [u8; 4] = [2, 4, 8, 16];

impl Unit {
    /// The mark of its products that take so many passes.
    pub const fn mark(self, passes: u8) -> u64 {
        1 << (31 + 4 * self as u32 + passes.ilog2())
    }

    const fn all(self) -> u64 {
        0xf * self.mark(2)
    }
}

const NARROW: u64 = Unit::Narrow.all();
const SINGLE: u64 = Unit::Single.all();
const DOUBLE: u64 = Unit::Double.all();
const MATRIX: u64 = NARROW | SINGLE | DOUBLE;
const MEMORY: u64 = VMEM | LDS;

const PLAIN_VECTORS: RangeInclusive<Reg> = Reg::Vector(0)..=Reg::Vector(FIRST_ACCUMULATOR - 1);
const ACCUMULATORS: RangeInclusive<Reg> = Reg::Vector(FIRST_ACCUMULATOR)..=*VECTORS.end();

struct Table(Vec<Spacing>);

impl Table {
    /// So many wait states must lie between the two.
    fn add(&mut self, from: u64, to: u64, through: Through, between: u8) {
        let cycles = between + 1;
        self.0.push(Spacing {
            from,
            to,
            through,
            cycles,
        });
    }

    /// For a product's result to be used as anything but an addend.
    fn result(&mut self, from: u64, arithmetic: u8, memory: u8) {
        self.add(from, MATRIX, Others(VECTORS), arithmetic);
        self.add(from, VALU, Registers(VECTORS), arithmetic);
        self.add(from, VALU, Rewritten(VECTORS), arithmetic);
        self.add(from, MEMORY, Registers(VECTORS), memory);
    }
}

#[rustfmt::skip]
pub(super) fn of(arch: Arch) -> Vec<Spacing> {
    let mut t = Table(Vec::new());
    t.add(VALU,          SELECTS_LANE | FUSES_DIVISION, Special,            4);
    t.add(VALU,          READS_VCCZ,                    Special,            5);
    t.add(VALU,          VMEM,                          Registers(SCALARS), 5);
    t.add(VALU,          DPP,                           Special,            2);
    t.add(WRITES_EXEC,   DPP | READS_EXECZ,             Marks,              5);
    t.add(WRITES_M0,     NEEDS_M0,                      Marks,              1);
    t.add(SETS_MODE,     SETS_MODE | GETS_MODE,         Marks,              2);
    t.add(SETS_SKIPPING, GETS_MODE,                     Marks,              2);
    t.add(WIDE_STORE,    VALU,                          SpecialOverwritten, if arch < Gfx942 { 1 } else { 2 });
    if arch >= Gfx942 {
        t.add(TRANSCENDENTAL, ORDINARY,                  Registers(VECTORS), 1);
        t.add(SHIFTS_RESULT,  VALU,                      Registers(VECTORS), 1);
        t.add(VALU,           READS_LANE,                Registers(VECTORS), 1);
        t.add(VALU,           READS_SCALAR,              Others(SCALARS),    2);
        t.add(VALU,           SWAPS_ROWS,                Registers(VECTORS), 2);
        t.add(WRITES_EXEC,    READS_EXEC,                Marks,              2);
        t.add(WRITES_EXEC,    SELECTS_LANE | SWAPS_ROWS, Marks,              4);
    }
    match arch {
        Gfx908 => first_products(&mut t),
        Gfx90a | Gfx942 | Gfx950 => products(&mut t, arch),
        _ => {}
    }
    t.0
}

/// On gfx908 only two moves reach the accumulation registers.
#[rustfmt::skip]
fn first_products(t: &mut Table) {
    t.add(VALU,               MATRIX | WRITES_ACCUMULATOR, Registers(PLAIN_VECTORS), 2);
    t.add(WRITES_EXEC,        MATRIX | WRITES_ACCUMULATOR, Marks,                    4);
    t.add(MATRIX,             MATRIX,                      Overlap,                  2);
    t.add(MATRIX,             MATRIX,                      Others(ACCUMULATORS),     4);
    // Only LLVM tells of this one.
    t.add(READS_ACCUMULATOR,  MEMORY,                      Registers(PLAIN_VECTORS), 2);
    t.add(WRITES_ACCUMULATOR, MATRIX,                      Special,                  1);
    t.add(WRITES_ACCUMULATOR, MATRIX | READS_ACCUMULATOR,  Others(ACCUMULATORS),     3);
    for passes in PASSES {
        let product = Unit::Narrow.mark(passes);
        t.add(product, READS_ACCUMULATOR,  Registers(ACCUMULATORS), passes + 2);
        t.add(product, WRITES_ACCUMULATOR, Rewritten(ACCUMULATORS), passes - 1);
        t.add(product, WRITES_ACCUMULATOR, SpecialOverwritten,      passes.saturating_sub(3));
    }
}

#[rustfmt::skip]
fn products(t: &mut Table, arch: Arch) {
    t.add(NOT_DOT,     MATRIX,           Registers(VECTORS), 2);
    t.add(WRITES_EXEC, MATRIX,           Marks,              4);
    t.add(DOT,         DOT,              Others(VECTORS),    3);
    t.add(DOT,         NOT_DOT | MEMORY, Registers(VECTORS), 3);
    t.add(DOT,         NOT_DOT,          Rewritten(VECTORS), 3);
    let newest = u8::from(arch >= Gfx950);
    for passes in PASSES {
        let [narrow, single] = [Unit::Narrow, Unit::Single].map(|unit| unit.mark(passes));
        let slow = passes + newest * u8::from(passes > 2);
        t.result(narrow, slow + 3, slow + 3);
        t.add(narrow, NARROW,          Overlap,            passes + u8::from(arch >= Gfx942) + newest);
        t.add(narrow, SINGLE | DOUBLE, Overlap,            slow + 1);
        t.add(narrow, VALU,            SpecialOverwritten, passes - 1);
        t.result(single, passes + 2, passes + 2);
        t.add(single, SINGLE | DOUBLE, Overlap,            passes);
    }
    t.add(Unit::Narrow.mark(2), MATRIX, Same, 2 * u8::from(arch >= Gfx942));
    t.add(Unit::Single.mark(2), MATRIX, Same, 2 * newest);
    let [small, large] = [4, 8].map(|passes| Unit::Double.mark(passes));
    t.result(small, 6, 9);
    t.add(small, small,           Same,    4);
    t.add(small, SINGLE | DOUBLE, Overlap, 4);
    t.result(large, 11 + 8 * newest, 18);
    t.add(large, SINGLE | DOUBLE, Overlap, 9 + 8 * newest);
}
