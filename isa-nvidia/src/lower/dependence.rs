//! What the control codes must cover.
//!
//! NVIDIA publishes no latencies. Each spacing here is the least that its compilers leave, as
//! `cargo xtask hazards --distances` finds it, and the queues are the orders that they count on.

use std::ops::RangeInclusive;

use warpsim_sim::alu::AluOp;
use warpsim_sim::ir::{
    Builder, Dependence, Flag, FlagDst, Lateness, MicroOp, Reg, Rules, Spacing, Through,
};

use super::operands::predicate;
use crate::sass::Arch;

/// The marks. All but the last are for results of a fixed latency.
const ARITHMETIC: u16 = 1;
/// A wide `IMAD`, which gives its low word early and takes its addend late.
const WIDE: u16 = 2;
const UNIFORM: u16 = 4;
const DOUBLE: u16 = 8;
const MATRIX: u16 = 16;
const OTHER: u16 = 32;
const COUNTED: u16 = 64;

const VECTORS: RangeInclusive<Reg> = Reg::Vector(0)..=Reg::Vector(254);
const UNIFORMS: RangeInclusive<Reg> = Reg::Scalar(0)..=Reg::Scalar(254);
const PREDICATES: RangeInclusive<Reg> = predicate(0, false)..=predicate(6, false);
const UNIFORM_PREDICATES: RangeInclusive<Reg> = predicate(0, true)..=predicate(6, true);

const fn spacing(from: u16, to: u16, registers: RangeInclusive<Reg>, cycles: u8) -> Spacing {
    let through = Through::Registers(registers);
    Spacing {
        from,
        to,
        through,
        cycles,
    }
}

const fn guarding(from: u16, to: u16, cycles: u8) -> Spacing {
    let through = Through::Early;
    Spacing {
        from,
        to,
        through,
        cycles,
    }
}

const fn with(spacings: &'static [Spacing], least_stall: u8) -> Rules {
    Rules {
        spacings,
        least_stall,
        registers: &[VECTORS, UNIFORMS, PREDICATES, UNIFORM_PREDICATES],
        name,
        wait: |barrier, most| match most {
            0 => format!("wait on barrier {barrier}"),
            _ => format!(
                "wait on barrier {barrier}, or put `DEPBAR.LE SB{barrier}, {most:#x}` first"
            ),
        },
        delay: |cycles| format!("add {cycles} to a stall count between them"),
    }
}

/// A stall of 0 issues two instructions together.
static MAXWELL: Rules = with(
    &[
        spacing(ARITHMETIC, ARITHMETIC, VECTORS, 6),
        spacing(ARITHMETIC, COUNTED, VECTORS, 2),
        guarding(ARITHMETIC, !0, 11),
    ],
    0,
);

static VOLTA: Rules = with(
    &[
        spacing(
            ARITHMETIC | DOUBLE,
            ARITHMETIC | DOUBLE | MATRIX,
            VECTORS,
            4,
        ),
        spacing(ARITHMETIC | WIDE | DOUBLE, !0, VECTORS, 2),
        spacing(DOUBLE, DOUBLE, VECTORS, 8),
        spacing(MATRIX, ARITHMETIC, VECTORS, 8),
        spacing(ARITHMETIC, ARITHMETIC, PREDICATES, 4),
        guarding(ARITHMETIC | DOUBLE, !0, 12),
        spacing(UNIFORM, !0, UNIFORMS, 2),
        spacing(UNIFORM, !0, UNIFORM_PREDICATES, 4),
        guarding(UNIFORM, UNIFORM | COUNTED, 11),
    ],
    1,
);

pub(crate) fn rules(arch: Arch) -> &'static Rules {
    if arch.is_maxwell() { &MAXWELL } else { &VOLTA }
}

fn name(reg: Reg) -> String {
    match reg {
        Reg::Vector(number) => format!("R{number}"),
        Reg::Scalar(number) if PREDICATES.contains(&reg) => format!("P{}", number % 8),
        Reg::Scalar(number) if UNIFORM_PREDICATES.contains(&reg) => format!("UP{}", number % 8),
        Reg::Scalar(number) => format!("UR{number}"),
        _ => unreachable!("no other register is tracked"),
    }
}

/// The queues.
const SHARED: Lateness = Lateness::Queued(1);
const GLOBAL: Lateness = Lateness::Queued(2);
const FUNCTIONS: Lateness = Lateness::Queued(4);
const DOUBLES: Lateness = Lateness::Queued(8);
const SPECIAL: Lateness = Lateness::Queued(16);
/// For the instructions whose queue is not known.
const ANY: Lateness = Lateness::Queued(0x7f);

/// Describes the instruction that has just been lowered.
pub(super) fn describe(builder: &mut Builder, arch: Arch, mnemonic: &str, is_uniform: bool) {
    let is_wide = mnemonic == "IMAD" && builder.ops().iter().any(|op| {
        matches!(op, MicroOp::Alu(alu) if matches!(alu.op, AluOp::MulAddWide(_) | AluOp::MulHigh(_)) || alu.dst[1].is_some())
    });
    let is_predicate = |dst: &FlagDst| dst.reg().is_some_and(|reg| PREDICATES.contains(&reg));
    let sets_predicate = mnemonic == "ATOM"
        && builder.ops().iter().any(|op| match op {
            MicroOp::Alu(alu) => alu.flags_out.iter().any(is_predicate),
            MicroOp::FlagLogic { dst, .. } => is_predicate(dst),
            _ => false,
        });
    let instruction = builder.instruction();
    let schedule = instruction.schedule;
    let is_counted = schedule.raises_until_written | schedule.raises_until_read != 0;
    let (marks, queue) = match mnemonic {
        "LDS" | "STS" | "LDSM" | "STSM" | "ATOMS" | "SHFL" | "MOVM" => (COUNTED, SHARED),
        "LDG" | "STG" | "LD" | "ST" | "LDL" | "STL" | "ATOM" | "ATOMG" | "RED" | "REDG"
        | "LDGSTS" => (COUNTED, GLOBAL),
        "MUFU" | "F2F" | "F2I" | "I2F" | "FRND" | "POPC" | "FLO" | "BREV" => (COUNTED, FUNCTIONS),
        "I2I" if arch.is_maxwell() => (COUNTED, FUNCTIONS),
        "S2R" | "S2UR" | "LDC" | "MATCH" => (COUNTED, SPECIAL),
        // Their code must also run on the chips of its family that have few such units.
        "DADD" | "DMUL" | "DFMA" | "DSETP" if !(90..=103).contains(&arch.number()) => {
            (COUNTED, DOUBLES)
        }
        _ if is_counted => (COUNTED, ANY),
        _ if is_uniform => (UNIFORM, Lateness::Prompt),
        "IMAD" if is_wide => (WIDE, Lateness::Prompt),
        "DADD" | "DMUL" | "DFMA" | "DSETP" => (DOUBLE, Lateness::Prompt),
        "HMMA" | "IMMA" | "BMMA" | "DMMA" | "QMMA" | "OMMA" => (MATRIX, Lateness::Prompt),
        "IMAD" | "VIADDMNMX" | "FMNMX3" | "F2FP" | "FADD" | "FMUL" | "FFMA" | "FSEL" | "FSET"
        | "FSETP" | "FMNMX" | "HADD2" | "HMUL2" | "HFMA2" | "HSETP2" | "IADD" | "IADD3"
        | "ISCADD" | "ISETP" | "IABS" | "IMNMX" | "VIMNMX" | "VIADD" | "LEA" | "LOP" | "LOP3"
        | "PLOP3" | "PSETP" | "SHF" | "SHL" | "SHR" | "SEL" | "MOV" | "PRMT" | "BFE" | "BFI"
        | "XMAD" | "MOV32I" | "IADD32I" | "LOP32I" | "FMUL32I" | "FADD32I" => {
            (ARITHMETIC, Lateness::Prompt)
        }
        _ => (OTHER, Lateness::Prompt),
    };
    instruction.dependence = Dependence {
        results: match mnemonic {
            // Its predicate comes as soon as the address has been read, well before the old value.
            "ATOM" if sets_predicate => Lateness::Prompt,
            _ => queue,
        },
        // All memory instructions hand over their operands through one queue.
        sources: if queue == GLOBAL { SHARED } else { queue },
        marks,
        early: match instruction.guard {
            Flag::Reg { reg, .. } => Some(reg),
            Flag::Const(_) => None,
        },
        drains: matches!(mnemonic, "BAR" | "MEMBAR"),
        ..instruction.dependence
    };
}
