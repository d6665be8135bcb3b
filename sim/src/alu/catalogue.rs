//! The list of lane operations, and of the variants of each that get handlers of their own.
//!
//! A variant fixes some of an operation's parameters, and the compiler folds them into vector code.
//! The first variant that fits is used. A `plain` one fits only where no flag is read or written; a
//! `flags` one fits anywhere. An operation that fits none still runs, a lane at a time. Each variant
//! is compiled once for each SIMD level and warp width, so add them where profiles ask. A `hot` one is
//! `plain`, and `hot_flags` is `flags`, compiled three more times for the usual kinds of operands.

use std::fmt::{self, Debug, Formatter};
use std::marker::PhantomData;

use super::Count::{Clamp, Wrap};
use super::Direction::{Arithmetic, Left, Right};
use super::*;
use crate::num::Precision::{F32, F64};
use crate::num::SmallFloat::{Bf16, E4m3, E5m2, F16};
use crate::num::{FloatType, Overflow, Round, SmallFloat};

const A: u8 = Logic::A;
const B: u8 = Logic::B;
const C: u8 = Logic::C;

/// An operation with some parameters fixed.
pub(crate) trait Variant {
    type Op: LaneOp;
    /// Whether it reads and writes flags.
    const FLAGS: bool;
    const IS_HOT: bool;
    /// The operation, if it is of this kind.
    fn inside(op: AluOp) -> Option<Self::Op>;
    /// The operation with the fixed parameters as constants. They would not fold if they had to
    /// pass through the `Option` above.
    fn fixed(op: Self::Op) -> Self::Op;
}

/// Receives the variant chosen for an operation, as a type.
pub(crate) trait VariantVisitor {
    type Output;
    fn visit<V: Variant>(self) -> Self::Output;
}

/// Whether a kind of variant has flags, and whether it is hot.
#[rustfmt::skip]
macro_rules! traits {
    (plain) => { (false, false) };
    (flags) => { (true, false) };
    (hot) => { (false, true) };
    (hot_flags) => { (true, true) };
}

macro_rules! catalogue {
    ($op:ident; $($name:ident: [$($kind:ident {$($field:ident: $value:expr),*}),* $(,)?];)*) => {
        /// Any lane operation.
        #[derive(Clone, Copy, PartialEq, Eq)]
        pub enum AluOp {
            $($name($name),)*
        }

        $(impl From<$name> for AluOp {
            fn from(op: $name) -> AluOp {
                AluOp::$name(op)
            }
        })*

        impl Debug for AluOp {
            fn fmt(&self, f: &mut Formatter) -> fmt::Result {
                match self {
                    $(AluOp::$name(op) => op.fmt(f),)*
                }
            }
        }

        impl AluOp {
            pub fn shape(self) -> Shape {
                match self {
                    $(AluOp::$name(op) => op.shape(),)*
                }
            }

            /// Evaluates one lane. Words and flags past the operation's shape are ignored.
            #[inline(never)]
            pub fn eval(self, words: [u32; 6], flags: [bool; 2]) -> Out {
                let x = In { words, flags, host_fma: false, may_defer: false };
                match self {
                    $(AluOp::$name(op) => op.eval(x),)*
                }
            }

            /// Visits the first variant that fits, given whether `flags` are read or written.
            #[allow(clippy::needless_update, reason = "some variants fix every parameter")]
            #[allow(unused_variables, reason = "some operations have no variants")]
            pub(crate) fn variant<V: VariantVisitor>(self, flags: bool, visitor: V) -> Option<V::Output> {
                match self {
                    $(AluOp::$name(given) => {$({
                        /// Its parameter names it in profiles.
                        struct Fixed<T>(PhantomData<T>);
                        impl Variant for Fixed<$name> {
                            type Op = $name;
                            const FLAGS: bool = traits!($kind).0;
                            const IS_HOT: bool = traits!($kind).1;
                            #[inline(always)]
                            fn inside(op: AluOp) -> Option<$name> {
                                if let AluOp::$name(op) = op { Some(op) } else { None }
                            }
                            #[inline(always)]
                            #[allow(unused_variables, reason = "some operations have no parameters")]
                            fn fixed($op: $name) -> $name {
                                $name { $($field: $value,)* ..$op }
                            }
                        }
                        if (Fixed::<$name>::FLAGS || !flags) && Fixed::<$name>::fixed(given) == given {
                            return Some(visitor.visit::<Fixed<$name>>());
                        }
                    })*})*
                }
                None
            }
        }
    };
}

catalogue! { op;
    Move: [hot {}];
    Move64: [plain {}];
    Select: [hot_flags {}];
    Select64: [flags {}];
    Logic: [
        hot { table: A & B }, plain { table: A | B }, hot { table: A ^ B },
        plain { table: A & B | C }, plain { table: A & B ^ C }, hot { table: A ^ B ^ C }, plain {},
        flags { table: A & B }, flags {},
    ];
    Logic64: [flags { table: A & B }, flags { table: A | B }, flags { table: A ^ B }, flags { table: A & !B }, flags {}];
    BitExtract: [plain {}, flags { signed: false, wrap: true }];
    BitExtract64: [];
    BitGroups: [];
    BitMask: [plain {}];
    PopCount: [plain {}];
    FindBit: [plain {}];
    BitReverse: [plain {}];
    BytePermute: [plain {}];
    FixedPermute: [
        plain { nibbles: 0x5410 }, plain { nibbles: 0x7632 }, plain { nibbles: 0x1010 }, plain { nibbles: 0x3232 }, plain {},
    ];
    BytePick: [plain {}];
    ShuffleLane: [flags {}];

    Add: [hot {}, hot_flags {}];
    Sub: [plain {}, flags {}];
    Add3: [hot {}, flags {}];
    Add64: [plain {}, flags {}];
    AddSigned: [flags {}];
    AddSaturate: [plain {}];
    MulAdd: [hot {}, flags {}];
    CodedAdd: [plain { shifts: false, invert: false }, plain { shifts: true }];
    MulAdd16: [plain { signed: [false; 2], shift: false, addend: Addend::Whole, merge: false }, plain {}];
    MulAdd24: [plain { signed: false, high: false }, plain { signed: true, high: false }, plain {}];
    MulHigh: [plain { signed: false }, plain { signed: true }];
    MulAddWide: [hot { signed: false }, hot { signed: true }, flags { signed: false }, flags { signed: true }];
    MulAddExact: [flags { signed: true, wide: true, saturate: false }];
    MinMax: [hot {}];
    Median: [plain {}];
    Abs: [plain {}];
    AbsDiffAdd: [plain {}];
    FieldDistance: [plain { bits: 8 }];
    ByteAverage: [plain {}];
    DotProduct: [
        plain { terms: 4, bits: [8, 8], saturate: false }, plain { terms: 2, bits: [16, 8], saturate: false },
        plain { terms: 2, bits: [16, 16], saturate: false }, plain { terms: 8, bits: [4, 4], saturate: false },
    ];
    PackedAdd: [plain { bytes: false }, plain { bytes: true }];
    PackedMinMax: [flags { bytes: false }, plain { bytes: true }];

    Shift: [
        plain { direction: Left, count: Wrap }, plain { direction: Right, count: Wrap },
        plain { direction: Arithmetic, count: Wrap }, plain { direction: Left, count: Clamp },
        plain { direction: Right, count: Clamp }, plain { direction: Arithmetic, count: Clamp },
    ];
    Shift64: [plain { direction: Left }, plain { direction: Right }, plain { direction: Arithmetic }];
    FunnelShift: [plain { direction: Left }, plain { direction: Right }, plain { direction: Arithmetic }];
    ShiftAdd: [hot { invert: false }, flags {}];
    FunnelAdd: [flags {}];
    ShiftAdd64: [plain {}];
    ShiftOr: [plain {}];

    Compare: [
        hot_flags { relation: Relation::EQUAL }, hot_flags { relation: Relation::NOT_EQUAL },
        hot_flags { relation: Relation::LESS }, hot_flags { relation: Relation::GREATER },
        hot_flags { relation: Relation::LESS_EQUAL }, hot_flags { relation: Relation::GREATER_EQUAL },
    ];
    CompareHigh: [flags {}];
    Compare64: [flags {}];
    FloatCompare: [flags { precision: F32, flush: false }, flags { precision: F32 }, flags { precision: F64, flush: false }];
    FloatClass: [flags { precision: F32 }, flags { precision: F64 }];
    FloatMinMax: [plain { precision: F32 }, plain { precision: F64, mode: op.mode.plain() }];
    FloatMedian: [plain {}];

    FloatAdd: [
        hot { precision: F32, mode: op.mode.plain() }, plain { precision: F32, mode: op.mode.flushing() },
        plain { precision: F32 }, plain { precision: F64, mode: op.mode.plain() },
    ];
    FloatMul: [
        hot { precision: F32, mode: op.mode.plain(), scale: 0, zero_wins: false },
        plain { precision: F32, mode: op.mode.flushing(), scale: 0, zero_wins: false },
        plain { precision: F32 },
        plain { precision: F64, mode: op.mode.plain(), scale: 0, zero_wins: false },
    ];
    FloatFma: [
        hot { precision: F32, mode: op.mode.plain(), zero_wins: false },
        plain { precision: F32, mode: op.mode.flushing(), zero_wins: false },
        plain { precision: F32, mode: op.mode.nearest() }, plain { precision: F32 },
        hot { precision: F64, mode: op.mode.plain(), zero_wins: false },
    ];
    FloatMad: [plain { mode: op.mode.flushing(), zero_wins: false }];
    FloatChoose: [];
    HalfFma: [
        plain { brain: false, mode: op.mode.plain(), relu: false }, plain { brain: false, mode: op.mode.nearest() },
        plain { brain: true, mode: op.mode.plain() },
    ];
    HalfArithmetic: [
        plain { brain: false, flush: false, saturate: false }, plain { brain: false },
        plain { brain: true, flush: false, saturate: false },
    ];
    HalfMinMax: [plain { brain: false }, plain { brain: true, flush: false }];
    HalfCompare: [flags { brain: false }, flags { brain: true, flush: false }];
    SignProduct: [plain { pairs: None }, plain { pairs: Some(F16) }, plain { pairs: Some(Bf16) }];
    Ldexp: [plain { precision: F32, mode: op.mode.nearest() }, plain { precision: F64, mode: op.mode.plain() }];
    Frexp: [
        plain { precision: F32, exponent: false }, plain { precision: F32, exponent: true },
        plain { precision: F64, exponent: false }, plain { precision: F64, exponent: true },
    ];
    Fraction: [plain { precision: F32, mode: op.mode.nearest() }, plain { precision: F64, mode: op.mode.plain() }];
    RoundToIntegral: [plain { precision: F32 }, plain { precision: F64 }];

    IntToFloat: [
        plain { from: IntType::I32, to: FloatType::F32, round: Round::Nearest },
        plain { from: IntType::U32, to: FloatType::F32, round: Round::Nearest },
        plain { from: IntType { bits: op.from.bits.min(32), ..op.from }, to: FloatType::F32 },
        plain { from: IntType { bits: op.from.bits.min(32), ..op.from }, to: FloatType::F64 },
        plain { from: IntType { bits: op.from.bits.min(32), ..op.from }, to: FloatType::F16 },
        plain { from: IntType { bits: op.from.bits.min(32), ..op.from }, to: FloatType::Bf16 },
        plain { from: IntType { bits: 64, ..op.from }, to: FloatType::F32 },
        plain { from: IntType { bits: 64, ..op.from }, to: FloatType::F64 },
    ];
    FloatToInt: [
        plain { from: FloatType::F32, to: IntType { bits: 32, ..op.to }, round: Round::Zero },
        plain { from: FloatType::F32, to: IntType { bits: op.to.bits.min(32), ..op.to } },
        plain { from: FloatType::F16, to: IntType { bits: op.to.bits.min(32), ..op.to } },
        plain { from: FloatType::Bf16, to: IntType { bits: op.to.bits.min(32), ..op.to } },
        plain { from: FloatType::F64, to: IntType { bits: op.to.bits.min(32), ..op.to } },
        plain { from: FloatType::F32, to: IntType { bits: 64, ..op.to } },
        plain { from: FloatType::F64, to: IntType { bits: 64, ..op.to } },
    ];
    FloatToFloat: [
        plain { from: FloatType::F32, to: FloatType::F64, mode: op.mode.plain() },
        plain { from: FloatType::F64, to: FloatType::F32, mode: op.mode.plain() },
        plain { from: FloatType::F16, to: FloatType::F32, mode: op.mode.plain() },
        plain { from: FloatType::F32, to: FloatType::F16, mode: op.mode.plain() },
        plain { from: FloatType::F32, to: FloatType::F64 }, plain { from: FloatType::F64, to: FloatType::F32 },
        plain { from: FloatType::F16, to: FloatType::F32 }, plain { from: FloatType::F32, to: FloatType::F16 },
        plain { from: FloatType::F32, to: FloatType::Bf16 }, plain { from: FloatType::Bf16, to: FloatType::F32 },
        plain { from: FloatType::F64, to: FloatType::F16, mode: op.mode.plain() },
        plain { from: FloatType::F64, to: FloatType::Bf16, mode: op.mode.plain() },
    ];
    FloatPack: [
        plain { to: F16, round: Some(Round::Nearest), overflow: Overflow::Rounded, relu: false },
        plain { to: Bf16, round: Some(Round::Nearest), overflow: Overflow::Rounded, relu: false },
        plain { to: E4m3, round: Some(Round::Nearest) }, plain { to: E5m2, round: Some(Round::Nearest) },
        plain { to: F16, round: Some(op.round.unwrap_or(Round::Nearest)) },
        plain { to: Bf16, round: Some(op.round.unwrap_or(Round::Nearest)) },
        plain { to: SmallFloat::Tf32, round: Some(op.round.unwrap_or(Round::Nearest)) },
        plain { to: SmallFloat::E2m1, round: Some(Round::Nearest) },
        plain { round: Some(op.round.unwrap_or(Round::Nearest)) }, plain { round: None },
    ];
    FloatUnpack: [plain { from: E4m3, brain: false }, plain { brain: false }, plain { brain: true }];
    IntPack: [plain {}];
    ScaleDown: [plain { stochastic: false }];
    ScaleUp: [plain {}];
    FloatToNorm: [];

    BufferBase: [plain {}];
    BufferLimit: [plain {}];
    BufferOffset: [flags {}];
    TexelSize: [];
    TexelRead: [];
    TexelWrite: [];
    CubeMap: [];

    DivideCheck: [flags {}];
    DivideScale: [flags { precision: F32 }, flags { precision: F64, mode: op.mode.plain() }];
    DivideFuse: [flags { precision: F32, mode: op.mode.nearest() }, flags { precision: F64, mode: op.mode.plain() }];
    DivideFixup: [plain { precision: F32 }, plain { precision: F64, mode: op.mode.plain() }];
    Approximate: [
        plain { precision: F32, function: Function::Reciprocal }, plain { precision: F64, function: Function::Reciprocal },
        plain { precision: F32, function: Function::ReciprocalSqrt }, plain { precision: F64, function: Function::ReciprocalSqrt },
        plain { precision: F32, function: Function::Sqrt }, plain { precision: F32, function: Function::Exp2 },
        plain { precision: F32, function: Function::Log2 }, plain { precision: F32, function: Function::Sin },
        plain { precision: F32, function: Function::Cos },
    ];
    TwoOverPi: [plain {}];
    ReduceRange: [plain { angle: false }, plain { angle: true }];
    InterpolateReduced: [
        plain { function: OfReduced::Exp2 }, plain { function: OfReduced::Sin }, plain { function: OfReduced::Cos },
    ];
    Interpolate: [
        plain { function: Interpolated::Reciprocal }, plain { function: Interpolated::ReciprocalSqrt },
        plain { function: Interpolated::Sqrt }, plain { function: Interpolated::Exp2 },
        plain { function: Interpolated::Log2 }, plain { function: Interpolated::Sin },
        plain { function: Interpolated::Cos }, plain { function: Interpolated::ReciprocalHigh },
        plain { function: Interpolated::ReciprocalSqrtHigh }, plain { function: Interpolated::Tanh },
    ];
}
