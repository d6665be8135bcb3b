//! Functions that hardware approximates in a way that nobody has published.
//!
//! The model is the true value, rounded to nearest from a result good to about 2^-45: within what the
//! manuals promise, but a guess at the last bit.

use std::f64::consts::{LN_2, LOG2_E, SQRT_2, TAU};

use super::{In, LaneOp, Out, Shape, by_precision, shape};
use crate::num::{Float, FloatMode, Precision, Round, Rounded, low_word};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Function {
    Reciprocal,
    ReciprocalSqrt,
    Sqrt,
    /// This one and those after it are accurate enough for f32 only.
    Exp2,
    Log2,
    /// Of an angle in turns.
    Sin,
    Cos,
}

/// A function of `a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Approximate {
    pub precision: Precision,
    pub function: Function,
    pub mode: FloatMode,
}

impl LaneOp for Approximate {
    fn shape(self) -> Shape {
        shape(self.precision.words(), self.precision.words())
    }

    #[inline(always)]
    fn eval(self, x: In) -> Out {
        by_precision!(self.eval_as(x))
    }
}

impl Approximate {
    #[inline(always)]
    fn eval_as<F: Float>(self, x: In) -> Out {
        let [a] = x.floats::<F, 1>(self.mode);

        let value = match self.function {
            Function::Reciprocal => F::ONE / a,
            // The compiler takes a choice between a NaN and `sqrt(a)` for the host's own NaN.
            Function::Sqrt if a < F::ZERO => F::DEFAULT_NAN,
            Function::Sqrt => a.abs().sqrt().with_sign_of(a),
            Function::ReciprocalSqrt => F::nearest(1.0 / a.widened().sqrt()),
            Function::Exp2 => F::nearest(exp2(a.widened())),
            Function::Log2 => F::nearest(log2(a.widened())),
            Function::Sin => F::nearest(sin(a.widened())),
            Function::Cos => F::nearest(sin(0.25 - fold(a.widened()).abs())),
        };
        x.finish(self.mode, value, [a])
    }
}

#[inline(always)]
fn exp2(x: f64) -> f64 {
    let x = x.clamp(-300.0, 300.0);
    let whole = x.round_ties_even();
    let y = (x - whole) * LN_2;
    let mut sum = 1.0;
    for n in (1..12).rev() {
        sum = 1.0 + sum * y * (1.0 / f64::from(n));
    }
    sum * f64::power_of_two(low_word(whole) as i16 as i32)
}

#[inline(always)]
fn log2(x: f64) -> f64 {
    let high = x.with_exponent(1023) > SQRT_2;
    let mantissa = x.with_exponent(1023 - i32::from(high));
    // ln m = 2 atanh((m - 1) / (m + 1))
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    let mut sum = 0.0;
    for n in (0..9).rev() {
        sum = sum * (t * t) + 1.0 / f64::from(2 * n + 1);
    }
    let finite = f64::from(x.exponent() - 1023 + i32::from(high)) + 2.0 * LOG2_E * t * sum;
    let special = if x == 0.0 {
        f64::NEG_INFINITY
    } else {
        x.sqrt()
    };
    if (x > 0.0) & (x < f64::INFINITY) {
        finite
    } else {
        special
    }
}

/// The same angle within half a turn of zero.
#[inline(always)]
fn fold(turns: f64) -> f64 {
    turns - turns.round_ties_even()
}

#[inline(always)]
fn sin(turns: f64) -> f64 {
    let near = fold(turns);
    let angle = TAU
        * if near.abs() > 0.25 {
            0.5f64.copysign(near) - near
        } else {
            near
        };
    let mut sum = 1.0;
    for n in (1..10).rev() {
        sum = 1.0 - sum * (angle * angle) * (1.0 / f64::from(2 * n * (2 * n + 1)));
    }
    if turns == 0.0 { turns } else { angle * sum }
}

/// The first 1,201 bits of the fraction 2/π, then zeros.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9836e4e441529,
    0xfc2757d1f534ddc0,
    0xdb6295993c439041,
    0xfe5163abdebbc561,
    0xb7246e3a424dd2e0,
    0x06492eea09d1921c,
    0xfe1deb1cb129a73e,
    0xe88235f52ebb4484,
    0xe99c7026b45f7e41,
    0x3991d639835339f4,
    0x9c845f8bbdf9283b,
    0x1ff897ffde05980f,
    0xef2f118b5a0a6d1f,
    0x6d367ecf27cb09b7,
    0x4f463f669e5fea2d,
    0x7527bac7ebe5f17b,
    0x3d0739f78a5292ea,
    0x6bfb5fb11f8d5d08,
    0x56033046fc7b0000,
];

/// Segment `b` (a word, modulo 32) of the 53-bit segments of 2/π that matter when the f64 angle `a`
/// is reduced. For the largest angles it is scaled by 2^128.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TwoOverPi;

impl LaneOp for TwoOverPi {
    fn shape(self) -> Shape {
        shape(3, 2)
    }

    #[inline(always)]
    fn eval(self, x: In) -> Out {
        let exponent = x.float::<f64>(0).exponent();
        let skip = (x.words[2] & 31) as i32 * 53 + (exponent - 1077).max(0);
        let word = |at: i32| u128::from(TWO_OVER_PI.get(at as usize).copied().unwrap_or(0));
        let segment = (word(skip / 64) << 64 | word(skip / 64 + 1)) << (skip % 64) >> (128 - 53);
        let scale = -53 - skip + if exponent >= 1968 { 128 } else { 0 };
        Out::float(f64::product(segment as f64, 1.0, scale, Round::Zero))
    }
}
