//! The steps around a Newton-Raphson division that make it correctly rounded for every input.
//!
//! Scaling, fusing and fixing up follow AMD's CDNA 3 manual, with corrections, each marked, without
//! which its own sequence does not divide.

use super::{In, LaneOp, Out, Shape, by_precision, shape};
use crate::num::{Float, FloatMode, Precision};

/// The power of two by which operands near the ends of the range are moved.
const fn step<F: Float>() -> i32 {
    64 * F::WORDS as i32
}

/// Whether dividing the f32 `a` by `b` could overflow, underflow or meet a special value on the way,
/// into a flag. Code takes a slower, general path then, so erring towards yes changes no result.
/// The bounds are those that Meta's ptxv measured on a GB300.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DivideCheck;

impl LaneOp for DivideCheck {
    fn shape(self) -> Shape {
        shape(2, 0).flags(0, 1)
    }

    #[inline(always)]
    fn eval(self, x: In) -> Out {
        let (a, b) = (
            x.float::<f32>(0).exponent() - 127,
            x.float::<f32>(1).exponent() - 127,
        );
        let within = |value: i32, least: i32, most: i32| (value >= least) & (value <= most);
        Out::flag(!(within(a, -102, 127) & within(b, -125, 124) & within(a - b, -124, 126)))
    }
}

/// Scales `a`, which is the denominator `b` or the numerator `c`, so that no step of the division
/// meets a subnormal. The flag out tells whether the quotient needs scaling back.
/// A NaN in `a` always propagates.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DivideScale {
    pub precision: Precision,
    pub mode: FloatMode,
}

impl LaneOp for DivideScale {
    const DEFERS: bool = true;

    fn shape(self) -> Shape {
        shape(3 * self.precision.words(), self.precision.words()).flags(0, 1)
    }

    #[inline(always)]
    fn eval(self, x: In) -> Out {
        by_precision!(self.eval_as(x))
    }
}

impl DivideScale {
    #[inline(always)]
    fn eval_as<F: Float>(self, x: In) -> Out {
        let [a, denominator, numerator] = x.floats::<F, 3>(self.mode);
        if x.may_defer {
            // Numbers this near to 1 meet none of the cases below.
            let is_far = |x: F| (x.exponent() - F::BIAS).abs() > F::BIAS / 3;
            return Out::float(self.mode.number(a))
                .deferring(is_far(a) | is_far(denominator) | is_far(numerator));
        }
        let apart = numerator.exponent() - denominator.exponent();
        let huge_quotient = apart >= (F::BIAS + 1) / 4 * 3;
        // The manual divides to tell these two, and for f32 asks whether an f64 reciprocal is
        // subnormal, which it never is. Exponents tell enough.
        let tiny_quotient = apart <= 1 - F::BIAS;
        let tiny_reciprocal = denominator.abs() > F::power_of_two(F::BIAS - 1);
        let tiny_numerator = numerator.exponent() <= if F::WORDS == 1 { 23 } else { 53 };
        let (steps, one_sided) = if huge_quotient {
            (i32::from(a == denominator), true)
        } else if denominator.exponent() == 0 {
            (1, false)
        } else if tiny_reciprocal & tiny_quotient {
            // The manual scales up here, which would overflow.
            (-i32::from(a == denominator), true)
        } else if tiny_reciprocal {
            (-1, false)
        } else if tiny_quotient {
            (i32::from(a == numerator), true)
        } else {
            (i32::from(tiny_numerator), false)
        };
        let zero = (numerator == F::ZERO) | (denominator == F::ZERO);
        let scaled = if zero {
            F::DEFAULT_NAN
        } else {
            a * F::power_of_two(steps * step::<F>())
        };
        let result = if a.is_nan() & !zero {
            a.quieted()
        } else {
            scaled
        };
        Out::float(self.mode.number(result)).with_flag(one_sided & !zero)
    }
}

/// `a * b + c` with one rounding, undoing [`DivideScale`] first if the flag is set.
/// Its sources are never flushed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DivideFuse {
    pub precision: Precision,
    pub mode: FloatMode,
}

impl LaneOp for DivideFuse {
    const DEFERS: bool = true;

    fn shape(self) -> Shape {
        shape(3 * self.precision.words(), self.precision.words()).flags(1, 0)
    }

    #[inline(always)]
    fn eval(self, x: In) -> Out {
        by_precision!(self.eval_as(x))
    }
}

impl DivideFuse {
    #[inline(always)]
    fn eval_as<F: Float>(self, x: In) -> Out {
        let (a, b, c) = (x.float::<F>(0), x.float(1), x.float::<F>(2));
        // The manual has one factor, but quotients are scaled from both ends of the range.
        let back = if c.exponent() > F::BIAS {
            step::<F>()
        } else {
            -step::<F>()
        };
        let scale = if x.flags[0] & !x.may_defer { back } else { 0 };
        let out = x.finish(
            self.mode,
            F::fused(a, b, c, scale, self.mode.round, x.host_fma),
            [a, b, c],
        );
        out.deferring(out.deferred | (x.may_defer & x.flags[0]))
    }
}

/// The quotient `a` of the numerator `c` by the denominator `b`, with its sign and special cases
/// put right, for rounding to nearest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct DivideFixup {
    pub precision: Precision,
    pub mode: FloatMode,
}

impl LaneOp for DivideFixup {
    fn shape(self) -> Shape {
        shape(3 * self.precision.words(), self.precision.words())
    }

    #[inline(always)]
    fn eval(self, x: In) -> Out {
        by_precision!(self.eval_as(x))
    }
}

impl DivideFixup {
    #[inline(always)]
    fn eval_as<F: Float>(self, x: In) -> Out {
        let [quotient, denominator, numerator] = x.floats::<F, 3>(self.mode);
        let infinite = (denominator == F::ZERO) | (numerator.abs() == F::INFINITY);
        let zero = (numerator == F::ZERO) | (denominator.abs() == F::INFINITY);
        let underflow = numerator.exponent() - denominator.exponent() < -F::BIAS - F::MANTISSA;
        // The manual tests the denominator for overflow, where it has to be the quotient.
        let size = if infinite {
            F::INFINITY
        } else if zero | underflow {
            F::ZERO
        } else if quotient.is_finite() {
            quotient.abs()
        } else {
            F::INFINITY
        };
        let signed = if numerator.has_sign() != denominator.has_sign() {
            -size
        } else {
            size
        };
        let invalid = numerator.is_nan() | denominator.is_nan() | (infinite & zero);
        x.finish(
            self.mode,
            if invalid { F::DEFAULT_NAN } else { signed },
            [numerator, denominator],
        )
    }
}
