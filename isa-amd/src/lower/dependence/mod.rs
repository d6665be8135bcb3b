//! What `s_waitcnt` and wait states must cover, from sections 4.4 and 4.5 of the ISA manuals.

mod wait_states;

use std::ops::RangeInclusive;
use std::sync::OnceLock;

use warpsim_sim::ir::{Dependence, Lateness, Link, Reg, Rules, Span};
use warpsim_sim::matrix::Element;

use super::FIRST_ACCUMULATOR;
use super::operands::register;
use crate::Arch;
use crate::encoding::{
    EXEC, Extension, Format, HardwareField, Instruction, M0, Mod, Special, VCC, Value,
};
use crate::table::{Action, Product, Role, Traits};
use wait_states::*;

const VECTORS: RangeInclusive<Reg> = Reg::Vector(0)..=Reg::Vector(511);
const SCALARS: RangeInclusive<Reg> = Reg::Scalar(0)..=Reg::Scalar(VCC as u16 + 1);
/// Where compilers keep a function's return address.
const RETURN_ADDRESS: Value = Value::Scalar(30, 2);
/// The `dst_sel` of a whole register.
const WHOLE: i32 = 6;

pub(super) fn rules(arch: Arch) -> &'static Rules {
    static RULES: [OnceLock<Rules>; Arch::COUNT] = [const { OnceLock::new() }; Arch::COUNT];
    RULES[arch as usize].get_or_init(|| Rules {
        spacings: wait_states::of(arch).leak(),
        least_stall: 1,
        jump: 0,
        registers: &[VECTORS, SCALARS],
        name,
        wait: |counter, most| {
            let name = ["vmcnt", "expcnt", "lgkmcnt"][counter];
            format!("put `s_waitcnt {name}({most})` before it")
        },
        delay: |cycles| match cycles {
            17.. => format!("put `s_nop 15` and `s_nop {}` before it", cycles - 17),
            _ => format!("put `s_nop {}` before it", cycles - 1),
        },
    })
}

fn name(reg: Reg) -> String {
    match reg {
        Reg::Vector(number @ FIRST_ACCUMULATOR..) => format!("a{}", number - FIRST_ACCUMULATOR),
        Reg::Vector(number) => format!("v{number}"),
        Reg::Scalar(number) if u32::from(number) >= VCC => "vcc".into(),
        Reg::Scalar(number) => format!("s{number}"),
        _ => unreachable!("no other register is tracked"),
    }
}

fn value(instruction: &Instruction, role: Role) -> Option<Value> {
    instruction.argument(role).map(|argument| argument.value)
}

fn span(value: Option<Value>) -> Option<Span> {
    match value? {
        Value::Scalar(_, count) | Value::Vector(_, count) | Value::Accumulator(_, count) => {
            Some(Span {
                first: register(value?)?,
                count: count as u8,
            })
        }
        _ => None,
    }
}

fn marks<const N: usize>(each: [(bool, u64); N]) -> u64 {
    each.into_iter()
        .fold(0, |all, (has, mark)| all | if has { mark } else { 0 })
}

pub(super) fn of(instruction: &Instruction) -> Dependence {
    use Format::*;
    match (instruction.format, instruction.row.action) {
        (_, Action::Matrix(product)) => matrix(instruction, product),
        (Ds | Flat | Global | Scratch | Mubuf | Mtbuf, _) => memory(instruction),
        (Vop1 | Vop2 | Vopc | Vop3 | Vop3p | Scaled, _) => arithmetic(instruction),
        _ => scalar(instruction),
    }
}

fn memory(instruction: &Instruction) -> Dependence {
    let (row, is_lds) = (instruction.row, instruction.format == Format::Ds);
    let uses_lds =
        instruction.modifier(Mod::Lds) != 0 || matches!(row.action, Action::LoadToLds(_));
    let data = span(value(instruction, Role::Src0)).filter(|data| data.count > 2);
    let has_scalar_offset = matches!(value(instruction, Role::Offset), Some(Value::Scalar(..)));
    Dependence {
        results: Lateness::Queued(if is_lds { 1 } else { 2 }),
        marks: marks([
            (is_lds, LDS),
            (!is_lds, VMEM),
            (!is_lds && data.is_some() && !has_scalar_offset, WIDE_STORE),
            (uses_lds || is_lds && row.name.contains("_addtid"), NEEDS_M0),
        ]),
        special: data,
        stores_late: uses_lds && row.action != Action::StoreFromLds,
        merges: row.name.contains("_d16"),
        ..Dependence::default()
    }
}

fn scalar(instruction: &Instruction) -> Dependence {
    let (action, written) = (instruction.row.action, value(instruction, Role::Dst));
    let is_mode =
        || HardwareField::new(instruction.number().unwrap_or(0)).register == HardwareField::MODE;
    let is_load = instruction.format == Format::Smem;
    Dependence {
        results: if is_load {
            Lateness::Unordered
        } else {
            Lateness::Prompt
        },
        marks: marks([
            (written == Some(Value::Scalar(M0, 1)), WRITES_M0),
            (
                matches!(action, Action::MoveRelative { .. } | Action::Message),
                NEEDS_M0,
            ),
            (action == Action::SetRegister && is_mode(), SETS_MODE),
            (action == Action::GetRegister && is_mode(), GETS_MODE),
            (action == Action::SetSkipping, SETS_SKIPPING),
        ]),
        link: match action {
            Action::Call | Action::Jump if written == Some(RETURN_ADDRESS) => Link::Call,
            Action::Jump if value(instruction, Role::Src0) == Some(RETURN_ADDRESS) => Link::Return,
            _ => Link::None,
        },
        ..Dependence::default()
    }
}

fn matrix(instruction: &Instruction, product: Product) -> Dependence {
    let (is_new, element) = (instruction.arch >= Arch::Gfx942, product.elements[0]);
    let passes = (product.size / 2).min(16);
    let has_bytes = instruction.row.traits.contains(Traits::TYPED_FACTORS)
        && [Mod::MatrixBroadcast, Mod::MatrixLanes]
            .iter()
            .any(|&id| instruction.modifier(id) < 2);
    let marks = match element {
        Element::F64 => Unit::Double.mark(passes.max(4)),
        Element::F32 if is_new => Unit::Single.mark(passes),
        _ if is_new && product.blocks == 1 && !has_bytes => Unit::Narrow.mark(passes / 2),
        _ => Unit::Narrow.mark(passes),
    };
    let addend = if product.sparse {
        Role::Dst
    } else {
        Role::Src2
    };
    Dependence {
        marks,
        special: span(value(instruction, addend)),
        ..Dependence::default()
    }
}

fn arithmetic(instruction: &Instruction) -> Dependence {
    let (row, is_dpp) = (instruction.row, instruction.extension == Extension::Dpp);
    let sources = Role::SOURCES.map(|role| value(instruction, role));
    let reads = |special| sources.contains(&Some(Value::Special(special)));
    let is_dot = row.name.starts_with("v_dot");
    let vcc = Some(Value::Scalar(VCC, 2));
    let (kind, special) = match row.action {
        Action::ReadLane => (SELECTS_LANE | READS_LANE, sources[1]),
        Action::WriteLane => (SELECTS_LANE, sources[1]),
        Action::SwapRows(_) => (SWAPS_ROWS, None),
        _ if is_dpp => (DPP, sources[0]),
        _ if is_dot => (DOT, sources[2].or(value(instruction, Role::Dst))),
        _ if row.name.starts_with("v_div_fmas") => (FUSES_DIVISION, vcc),
        _ if reads(Special::VccZero) => (READS_VCCZ, vcc),
        _ if row.name.starts_with("v_accvgpr_read") => (READS_ACCUMULATOR, None),
        _ if row.name.starts_with("v_accvgpr_write") => (WRITES_ACCUMULATOR, None),
        _ => (0, value(instruction, Role::MaskIn)),
    };
    let stems = ["exp_", "log_", "rcp_", "rsq_", "sqrt_", "sin_", "cos_"];
    let is_transcendental = stems.iter().any(|stem| row.name[2..].starts_with(stem));
    let shifts = match instruction.extension {
        Extension::Sdwa => {
            instruction.format != Format::Vopc && instruction.modifier(Mod::DstSel) != WHOLE
        }
        _ => {
            instruction.format == Format::Vop3
                && instruction.modifier(Mod::OpSel) >> row.sources() != 0
        }
    };
    let scalars = || {
        sources.into_iter().filter_map(|it| match it? {
            Value::Scalar(code, _) => Some(code),
            _ => None,
        })
    };
    Dependence {
        marks: VALU
            | kind
            | marks([
                (is_transcendental, TRANSCENDENTAL),
                (!is_transcendental, ORDINARY),
                (!is_dot, NOT_DOT),
                (shifts, SHIFTS_RESULT),
                (row.traits.contains(Traits::WRITES_EXEC), WRITES_EXEC),
                (scalars().next().is_some(), READS_SCALAR),
                (scalars().any(|code| code >= EXEC), READS_EXEC),
                (reads(Special::ExecZero), READS_EXECZ),
                (reads(Special::LdsDirect), NEEDS_M0),
            ]),
        special: span(special),
        ..Dependence::default()
    }
}
