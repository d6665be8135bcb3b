//! What `s_waitcnt` and wait states must cover, from sections 4.4 and 4.5 of the ISA manuals.

use std::ops::RangeInclusive;

use warpsim_sim::ir::{Dependence, Lateness, Reg, Rules, Spacing, Through};

use super::FIRST_ACCUMULATOR;
use super::operands::register;
use crate::Arch;
use crate::encoding::{Extension, Format, Instruction, M0, Special, VCC, Value};
use crate::table::{Action, Role, Traits};

/// The marks.
const VALU: u16 = 1;
const VMEM: u16 = 1 << 1;
const LDS: u16 = 1 << 2;
const MATRIX: u16 = 1 << 3;
const DPP: u16 = 1 << 4;
const SELECTS_LANE: u16 = 1 << 5;
/// `v_div_fmas`, whose early source is VCC.
const FUSES_DIVISION: u16 = 1 << 6;
const WRITES_EXEC: u16 = 1 << 7;
const WRITES_M0: u16 = 1 << 8;
const INDEXES_BY_M0: u16 = 1 << 9;
/// From gfx942 on, VALU instructions are one or the other of these.
const TRANSCENDENTAL: u16 = 1 << 10;
const ORDINARY: u16 = 1 << 11;

const VECTORS: RangeInclusive<Reg> = Reg::Vector(0)..=Reg::Vector(511);
const SCALARS: RangeInclusive<Reg> = Reg::Scalar(0)..=Reg::Scalar(VCC as u16 + 1);

/// So many wait states must lie between the two.
const fn states(from: u16, to: u16, through: Through, between: u8) -> Spacing {
    let cycles = between + 1;
    Spacing {
        from,
        to,
        through,
        cycles,
    }
}

pub(super) static RULES: Rules = Rules {
    spacings: &[
        states(VALU, SELECTS_LANE | FUSES_DIVISION, Through::Early, 4),
        states(VALU, VMEM, Through::Registers(SCALARS), 5),
        states(VALU, DPP, Through::Early, 2),
        states(WRITES_EXEC, DPP, Through::Marks, 5),
        states(WRITES_M0, INDEXES_BY_M0, Through::Marks, 1),
        states(TRANSCENDENTAL, ORDINARY, Through::Registers(VECTORS), 1),
        // What the shortest product needs.
        states(MATRIX, VALU | VMEM | LDS, Through::Registers(VECTORS), 4),
    ],
    least_stall: 1,
    registers: &[VECTORS, SCALARS],
    // Vector caches write through, so a wait is all that a release may need.
    name,
    wait: |counter, most| {
        let name = ["vmcnt", "expcnt", "lgkmcnt"][counter];
        format!("put `s_waitcnt {name}({most})` before it")
    },
    delay: |cycles| format!("put `s_nop {}` before it", cycles - 1),
};

fn name(reg: Reg) -> String {
    match reg {
        Reg::Vector(number @ FIRST_ACCUMULATOR..) => format!("a{}", number - FIRST_ACCUMULATOR),
        Reg::Vector(number) => format!("v{number}"),
        Reg::Scalar(number) if u32::from(number) >= VCC => "vcc".into(),
        Reg::Scalar(number) => format!("s{number}"),
        _ => unreachable!("no other register is tracked"),
    }
}

pub(super) fn of(instruction: &Instruction) -> Dependence {
    use Format::*;
    let (results, marks) = match instruction.format {
        Smem => (Lateness::Unordered, 0),
        Ds => (Lateness::Queued(1), LDS),
        Flat | Global | Scratch | Mubuf | Mtbuf => (Lateness::Queued(2), VMEM),
        Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Scaled => return arithmetic(instruction),
        _ => (Lateness::Prompt, scalar_marks(instruction)),
    };
    Dependence {
        results,
        marks,
        merges: marks & (VMEM | LDS) != 0 && instruction.row.name.contains("_d16"),
        ..Dependence::default()
    }
}

fn scalar_marks(instruction: &Instruction) -> u16 {
    let written = instruction.argument(Role::Dst).map(|dst| dst.value);
    match instruction.row.action {
        Action::MoveRelative { .. } => INDEXES_BY_M0,
        _ if written == Some(Value::Scalar(M0, 1)) => WRITES_M0,
        _ => 0,
    }
}

fn arithmetic(instruction: &Instruction) -> Dependence {
    let row = instruction.row;
    let value = |role| instruction.argument(role).map(|argument| argument.value);
    let (kind, early) = match row.action {
        Action::Matrix(_) => (MATRIX, None),
        Action::ReadLane | Action::WriteLane => {
            (SELECTS_LANE, value(Role::Src1).and_then(register))
        }
        _ if instruction.extension == Extension::Dpp => (DPP, value(Role::Src0).and_then(register)),
        _ if row.name.starts_with("v_div_fmas") => (FUSES_DIVISION, Some(Reg::Scalar(VCC as u16))),
        _ => (0, None),
    };
    let is_transcendental = || {
        let stems = [
            "v_exp_", "v_log_", "v_rcp_", "v_rsq_", "v_sqrt_", "v_sin_", "v_cos_",
        ];
        stems.iter().any(|stem| row.name.starts_with(stem))
    };
    let is_new = instruction.arch >= Arch::Gfx942 && kind != MATRIX;
    let marks = [
        (kind != MATRIX, VALU),
        (row.traits.contains(Traits::WRITES_EXEC), WRITES_EXEC),
        (
            value(Role::Src0) == Some(Value::Special(Special::LdsDirect)),
            INDEXES_BY_M0,
        ),
        (is_new && is_transcendental(), TRANSCENDENTAL),
        (is_new && !is_transcendental(), ORDINARY),
    ];
    Dependence {
        marks: marks
            .iter()
            .filter(|mark| mark.0)
            .fold(kind, |all, mark| all | mark.1),
        early,
        ..Dependence::default()
    }
}
