//! What kind of work an instruction is, from its micro-ops.

use crate::alu::AluOp;
use crate::ir::{
    Alu, AsyncOp, Class, Control, CrossLane, Factor, Instruction, Matrix, MicroOp, Program, Scope,
    Space, Src, TensorMemoryOp,
};
use crate::matrix::Arithmetic;
use crate::num::{FloatType, Precision};
use crate::observer::ProductSize;

pub(super) fn class(program: &Program, instruction: &Instruction) -> Class {
    let is_counted = instruction.schedule.raises_until_written != 0;
    let classes = program
        .ops_of(instruction)
        .iter()
        .map(|op| class_of(op, is_counted));
    let derived = || classes.max().unwrap_or(Class::Nothing);
    instruction.hints.class.unwrap_or_else(derived)
}

fn class_of(op: &MicroOp, is_counted: bool) -> Class {
    match op {
        MicroOp::Alu(Alu { scope, .. }) | MicroOp::FlagLogic { scope, .. }
            if *scope == Scope::Warp =>
        {
            Class::Scalar
        }
        MicroOp::Alu(alu) => arithmetic(alu.op),
        MicroOp::Load {
            scope: Scope::Warp, ..
        } => Class::Constant,
        MicroOp::Load { access, .. }
        | MicroOp::Store { access, .. }
        | MicroOp::Atomic { access, .. }
        | MicroOp::WideExchange { access, .. } => match access.address.space {
            Space::Shared => Class::Shared,
            Space::Constant(_) => Class::Constant,
            _ => Class::Global,
        },
        MicroOp::CrossLane(
            CrossLane::Pull { .. } | CrossLane::Push { .. } | CrossLane::Match { .. },
        ) => Class::Shuffle,
        // What takes no counter has a fixed latency, and so stays in the arithmetic pipes.
        MicroOp::CrossLane(_) if is_counted => Class::Shuffle,
        MicroOp::Matrix(Matrix::Arrange { .. } | Matrix::Transpose { .. }) => Class::Shuffle,
        MicroOp::Matrix(_) => Class::Matrix,
        MicroOp::Async(operation) => match operation.op {
            AsyncOp::CopyLanes { .. } => Class::Global,
            AsyncOp::Arrive { .. } | AsyncOp::TestPhase | AsyncOp::Send(_) => Class::Shared,
            AsyncOp::TensorMemory(TensorMemoryOp::Load(_) | TensorMemoryOp::Store(_)) => {
                Class::Shared
            }
            _ => Class::Nothing,
        },
        MicroOp::Control(_) | MicroOp::Host(_) => Class::Branch,
        MicroOp::Fence | MicroOp::Skip { .. } | MicroOp::GiveWay | MicroOp::Unsupported(_) => {
            Class::Nothing
        }
        _ => Class::Integer,
    }
}

fn arithmetic(op: AluOp) -> Class {
    use AluOp::*;
    let by_width = |precision, narrow| {
        if precision == Precision::F64 {
            Class::Double
        } else {
            narrow
        }
    };
    match op {
        FloatAdd(op) => by_width(op.precision, Class::Float),
        FloatMul(op) => by_width(op.precision, Class::Float),
        FloatFma(op) => by_width(op.precision, Class::Float),
        FloatCompare(op) => by_width(op.precision, Class::Integer),
        FloatMinMax(op) => by_width(op.precision, Class::Integer),
        FloatToFloat(op) if op.from == FloatType::F64 || op.to == FloatType::F64 => {
            Class::Transcendental
        }
        HalfFma(_) | HalfArithmetic(_) | HalfMinMax(_) | HalfCompare(_) => Class::Half,
        MulAdd(_) => Class::Multiply,
        MulHigh(_) | MulAddWide(_) => Class::WideMultiply,
        PopCount(_) | FindBit(_) | BitReverse(_) => Class::Bits,
        IntToFloat(_) | FloatToInt(_) | FloatToFloat(_) | RoundToIntegral(_) => Class::Convert,
        Approximate(_) | Interpolate(_) => Class::Transcendental,
        _ => Class::Integer,
    }
}

/// The floating-point operations of one lane, counting a multiply-add as two.
pub(super) fn flops(op: &MicroOp) -> u32 {
    let MicroOp::Alu(alu) = op else { return 0 };
    match alu.op {
        AluOp::FloatAdd(_) | AluOp::FloatMul(_) => 1,
        AluOp::FloatFma(_) | AluOp::HalfArithmetic(_) => 2,
        AluOp::HalfFma(_) => 4,
        _ => 0,
    }
}

/// A product whose size the instruction fixes. One from shared memory is the whole team's.
pub(super) fn product(op: &MicroOp) -> Option<(Arithmetic, ProductSize)> {
    let MicroOp::Matrix(matrix) = op else {
        return None;
    };
    let (arithmetic, results, words, shared_bytes) = match matrix {
        Matrix::Product(product) => {
            let (rows, columns, words) = (
                u32::from(product.rows),
                u32::from(product.columns),
                u32::from(product.words),
            );
            let bytes = |factor, lines: u32| match factor {
                Factor::Shared { .. } => lines * words * 4,
                Factor::Registers(_) => 0,
            };
            let b = bytes(product.b, columns) << u32::from(product.sparsity.is_some());
            let team = if b == 0 { 1 } else { 4 };
            (
                product.arithmetic,
                team * rows * columns,
                words,
                [bytes(product.a, team * rows), b],
            )
        }
        Matrix::Listed(product) => {
            let results = product
                .parts
                .iter()
                .map(|part| part.results.len() as u32)
                .sum();
            let depth = product.parts.first()?.rows.first()?.len() as u32;
            (
                product.arithmetic,
                results,
                depth * product.arithmetic.a.bits() as u32 / 32,
                [0; 2],
            )
        }
        Matrix::Blocks(product) => {
            let lines = product.results.len() as u32;
            (
                product.arithmetic,
                lines * u32::from(product.size),
                product.a.len() as u32 * 64 / lines,
                [0; 2],
            )
        }
        _ => return None,
    };
    let bit_products = u64::from(results) * u64::from(words) * 32;
    let multiply_adds = bit_products / arithmetic.a.bits() as u64;
    Some((
        arithmetic,
        ProductSize {
            bit_products,
            multiply_adds,
            shared_bytes,
        },
    ))
}

/// Whether it matters when the instruction runs, so that no warp may run ahead through it.
pub(super) fn is_gated(program: &Program, instruction: &Instruction) -> bool {
    program.ops_of(instruction).iter().any(|op| match op {
        MicroOp::Alu(alu) => alu.src.iter().any(Src::is_clock),
        MicroOp::Load { access, .. } | MicroOp::Store { access, .. } => access.strong,
        MicroOp::Atomic { dst, access, .. } => dst.is_some() || access.address.space.is_wide(),
        MicroOp::Async(operation) => {
            !matches!(operation.op, AsyncOp::CopyLanes { .. } | AsyncOp::Commit(_))
        }
        MicroOp::WideExchange { .. }
        | MicroOp::Host(_)
        | MicroOp::Control(Control::Sleep { .. }) => true,
        _ => false,
    })
}
