//! What the control codes must cover.
//!
//! NVIDIA publishes no latencies. Each spacing here is the least that its compilers leave, as
//! `cargo xtask hazards --distances` finds it, and the queues are the orders that they count on.

use std::ops::RangeInclusive;

use warpsim_sim::alu::AluOp;
use warpsim_sim::ir::{
    Builder, Control, Dependence, Flag, Lateness, Link, Matrix, MicroOp, Reg, Rules, Spacing, Span,
    Target, Through,
};

use super::maxwell::code::CODE;
use super::operands::predicate;
use crate::sass::Arch;

/// The marks. These are for results of a fixed latency.
const ARITHMETIC: u64 = 1;
/// A wide `IMAD`, which gives its low word early and takes its addend late.
const WIDE: u64 = 2;
const UNIFORM: u64 = 1 << 2;
const DOUBLE: u64 = 1 << 3;
const OTHER: u64 = 1 << 4;
/// These two are for instructions that barriers count: conversions and the like, and the rest.
const FUNCTION: u64 = 1 << 5;
const ACCESS: u64 = 1 << 6;
const COUNTED: u64 = FUNCTION | ACCESS;
/// The latencies that a matrix product can have. Its mark is this one, shifted by that index.
const PRODUCTS: [u8; 5] = [8, 14, 19, 23, 26];
const PRODUCT: u64 = 1 << 7;

const VECTORS: RangeInclusive<Reg> = Reg::Vector(0)..=Reg::Vector(254);
const UNIFORMS: RangeInclusive<Reg> = Reg::Scalar(0)..=Reg::Scalar(254);
const PREDICATES: RangeInclusive<Reg> = predicate(0, false)..=predicate(6, false);
const UNIFORM_PREDICATES: RangeInclusive<Reg> = predicate(0, true)..=predicate(6, true);

const fn spacing(from: u64, to: u64, registers: RangeInclusive<Reg>, cycles: u8) -> Spacing {
    let through = Through::Registers(registers);
    Spacing {
        from,
        to,
        through,
        cycles,
    }
}

const fn guarding(from: u64, to: u64, cycles: u8) -> Spacing {
    let through = Through::Special;
    Spacing {
        from,
        to,
        through,
        cycles,
    }
}

/// A barrier goes up a cycle after its instruction issues.
const RAISING: Spacing = Spacing {
    from: COUNTED,
    to: !0,
    through: Through::Counter,
    cycles: 2,
};

const fn with(spacings: &'static [Spacing], least_stall: u8) -> Rules {
    Rules {
        spacings,
        least_stall,
        jump: 0,
        registers: &[
            VECTORS,
            CODE..=CODE,
            UNIFORMS,
            PREDICATES,
            UNIFORM_PREDICATES,
        ],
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

const fn product(index: usize) -> Spacing {
    spacing(PRODUCT << index, !0, VECTORS, PRODUCTS[index])
}

/// A stall of 0 issues two instructions together. The guards' figures are from code scheduled by hand.
#[rustfmt::skip]
static MAXWELL: Rules = with(&[
    spacing(ARITHMETIC, ARITHMETIC, VECTORS, 6),
    spacing(ARITHMETIC, !0, VECTORS, 2),
    spacing(ARITHMETIC, !0, CODE..=CODE, 6),
    spacing(ARITHMETIC, !FUNCTION, PREDICATES, 11),
    spacing(ARITHMETIC, FUNCTION, PREDICATES, 8),
    RAISING,
], 0);

#[rustfmt::skip]
static VOLTA: Rules = with(&[
    spacing(ARITHMETIC | DOUBLE, !(WIDE | ACCESS), VECTORS, 4),
    spacing(ARITHMETIC | DOUBLE | WIDE, !0, VECTORS, 2),
    spacing(DOUBLE, DOUBLE, VECTORS, 8),
    product(0), product(1), product(2), product(3), product(4),
    spacing(ARITHMETIC | WIDE, ARITHMETIC | WIDE, PREDICATES, 4),
    guarding(ARITHMETIC | DOUBLE, !0, 12),
    spacing(UNIFORM, !0, UNIFORMS, 2),
    spacing(UNIFORM, !0, UNIFORM_PREDICATES, 4),
    guarding(UNIFORM, UNIFORM | COUNTED, 9),
    RAISING,
], 1);

pub(crate) fn rules(arch: Arch) -> &'static Rules {
    if arch.is_maxwell() { &MAXWELL } else { &VOLTA }
}

fn name(reg: Reg) -> String {
    match reg {
        CODE => "CC".into(),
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
const TEXTURES: Lateness = Lateness::Queued(32);
/// For the instructions whose queue is not known.
const REST: Lateness = Lateness::Queued(64);
const ANY: Lateness = Lateness::Queued(0x7f);

#[rustfmt::skip]
fn is_arithmetic(mnemonic: &str) -> bool {
    matches!(
        mnemonic.trim_end_matches("32I"),
        "FADD" | "FMUL" | "FFMA" | "FSEL" | "FSET" | "FSETP" | "FMNMX" | "FMNMX3" | "FCMP" | "RRO" | "FSWZADD"
        | "FADD2" | "FMUL2" | "FFMA2" | "FHADD" | "FHFMA" | "F2FP" | "F2IP" | "I2FP" | "I2I" | "I2IP"
        | "HADD2" | "HMUL2" | "HFMA2" | "HSET2" | "HSETP2" | "HMNMX2" | "VHMNMX"
        | "IADD" | "IADD3" | "ISCADD" | "IMAD" | "XMAD" | "IDP" | "LEA" | "IABS" | "IMNMX" | "ISET" | "ISETP" | "ICMP"
        | "VIADD" | "VIMNMX" | "VIMNMX3" | "VIADDMNMX" | "VABSDIFF" | "VABSDIFF4"
        | "VADD" | "VMAD" | "VMNMX" | "VSET" | "VSETP" | "VSHL" | "VSHR"
        | "LOP" | "LOP3" | "SHF" | "SHL" | "SHR" | "SGXT" | "BMSK" | "BFE" | "BFI" | "PRMT" | "SEL" | "MOV"
        | "PLOP3" | "PSET" | "PSETP" | "CSET" | "CSETP" | "P2R" | "R2P" | "VOTE"
    )
}

/// The index in [`PRODUCTS`] of a warp's matrix product, by how many words of A and B a lane holds.
fn product_latency(arch: Arch, words: u16) -> usize {
    match (arch.number(), words) {
        (120.., _) => 4,
        (100.., _) => 2,
        (80.., 6..) => 3,
        (75.., 3..) => 1,
        _ => 0,
    }
}

/// An instruction's marks, and the queue that its results come through.
fn classify(
    builder: &mut Builder,
    arch: Arch,
    mnemonic: &str,
    is_uniform: bool,
) -> (u64, Lateness) {
    let schedule = builder.instruction().schedule;
    let is_counted = schedule.raises_until_written | schedule.raises_until_read != 0;
    let is_wide = |op: &MicroOp| matches!(op, MicroOp::Alu(alu) if matches!(alu.op, AluOp::MulAddWide(_) | AluOp::MulHigh(_)) || alu.dst[1].is_some());
    let factors = |op: &MicroOp| match op {
        MicroOp::Matrix(Matrix::Product(product)) => Some(product.registers()[..2].iter().sum()),
        _ => None,
    };
    match mnemonic {
        "LDS" | "STS" | "LDSM" | "STSM" | "ATOMS" | "SHFL" | "MOVM" => (ACCESS, SHARED),
        "LDG" | "STG" | "LD" | "ST" | "LDL" | "STL" | "ATOM" | "ATOMG" | "RED" | "REDG"
        | "LDGSTS" | "LDGMC" => (ACCESS, GLOBAL),
        "TEX" | "TEXS" | "TLD" | "TLDS" | "TLD4" | "TLD4S" | "TXD" | "TXQ" | "SULD" | "SUATOM" => {
            (ACCESS, TEXTURES)
        }
        "MUFU" | "F2F" | "F2I" | "I2F" | "FRND" | "POPC" | "FLO" | "BREV" => (FUNCTION, FUNCTIONS),
        "I2I" | "IMUL" | "IMUL32I" | "IMAD" | "IMAD32I" if arch.is_maxwell() => {
            (FUNCTION, FUNCTIONS)
        }
        "FCHK" if !arch.is_maxwell() => (FUNCTION, FUNCTIONS),
        "S2R" if arch.is_maxwell() => (ACCESS, Lateness::Unordered),
        "S2R" | "S2UR" | "MATCH" => (ACCESS, SPECIAL),
        // Their code must also run on the chips of its family that have few such units.
        "DADD" | "DMUL" | "DFMA" | "DSETP" | "DSET" | "DMNMX"
            if !(90..=103).contains(&arch.number()) =>
        {
            (ACCESS, DOUBLES)
        }
        "LDC" | "LDCU" | "LDTM" | "REDUX" | "B2R" | "QSPC" => (ACCESS, REST),
        _ if is_counted => (ACCESS, REST),
        _ if is_uniform => (UNIFORM, Lateness::Prompt),
        "IMAD" if builder.ops().iter().any(is_wide) => (WIDE, Lateness::Prompt),
        "DADD" | "DMUL" | "DFMA" | "DSETP" => (DOUBLE, Lateness::Prompt),
        "DMMA" => (PRODUCT << 1, Lateness::Prompt),
        "HMMA" | "IMMA" | "BMMA" | "QMMA" | "OMMA" => {
            let words = builder.ops().iter().find_map(factors);
            (
                PRODUCT << product_latency(arch, words.unwrap_or(0)),
                Lateness::Prompt,
            )
        }
        _ if is_arithmetic(mnemonic) => (ARITHMETIC, Lateness::Prompt),
        _ => (OTHER, Lateness::Prompt),
    }
}

/// Describes the instruction that has just been lowered.
pub(super) fn describe(builder: &mut Builder, arch: Arch, mnemonic: &str, is_uniform: bool) {
    let (marks, queue) = classify(builder, arch, mnemonic, is_uniform);
    let target = match builder.ops().last() {
        Some(&MicroOp::Control(Control::Branch { target, .. })) => Some(target),
        _ => None,
    };
    let instruction = builder.instruction();
    // ptxas gives it no stall, and counts on its taking at least this long.
    if mnemonic == "USETMAXREG" {
        instruction.schedule.stall = instruction.schedule.stall.max(4);
    }
    let schedule = instruction.schedule;
    // ptxas leaves long loops by a guarded call over the jump back, which never returns.
    let past_next = Target::Address(instruction.address + 2 * u64::from(instruction.size));
    let link = match mnemonic {
        "CALL" if instruction.guard != Flag::TRUE && target == Some(past_next) => Link::None,
        "CALL" | "CAL" | "JCAL" => Link::Call,
        "RET" => Link::Return,
        _ => Link::None,
    };
    instruction.dependence = Dependence {
        results: queue,
        // Its predicate comes as soon as the address has been read, well before the old value.
        prompt_flags: mnemonic == "ATOM",
        // Code scheduled by hand leaves a conversion's result alone for long, and saves a barrier.
        within: if arch.is_maxwell() && queue == FUNCTIONS && schedule.raises_until_written == 0 {
            128
        } else {
            0
        },
        link,
        // One for half a warp keeps the other half's results.
        merges: mnemonic == "LDTM",
        // All memory instructions hand over their operands through one queue.
        sources: match queue {
            GLOBAL | TEXTURES => SHARED,
            REST => ANY,
            _ => queue,
        },
        marks,
        special: match instruction.guard {
            Flag::Reg { reg, .. } => Some(Span {
                first: reg,
                count: 1,
            }),
            Flag::Const(_) => None,
        },
        drains: matches!(mnemonic, "BAR" | "MEMBAR"),
        ..instruction.dependence
    };
}
