//! Element types: their names, and the ways between text, numbers and bits.

use std::fmt;
use std::num::IntErrorKind;
use std::ops::RangeInclusive;
use std::str::FromStr;

use half::{bf16, f16};
use rustc_apfloat::{Float, Round, Status, ieee};

use crate::error::input;
use crate::{Error, Result};

/// The type of a scalar argument or of a buffer's elements, spelt in lower case: `i32`, `bf16`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[expect(missing_docs, reason = "the names say it all")]
pub enum Type {
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F16,
    Bf16,
    F32,
    F64,
    Bool,
}

/// The exact value of an element of any type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Number {
    Integer(i128),
    Real(f64),
}

impl Number {
    pub(crate) fn real(self) -> f64 {
        match self {
            // The conversion from 64 bits is one instruction, that from 128 a long call.
            Self::Integer(value) => {
                i64::try_from(value).map_or_else(|_| value as f64, |v| v as f64)
            }
            Self::Real(value) => value,
        }
    }
}

impl fmt::Display for Number {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Integer(value) => write!(f, "{value}"),
            Self::Real(value) => write!(f, "{value:?}"),
        }
    }
}

impl Type {
    /// Each type, in the enum's order, with its name and NumPy's code for it. NumPy has no bf16.
    const TABLE: [(Self, &str, &str); 13] = [
        (Self::I8, "i8", "i1"),
        (Self::I16, "i16", "i2"),
        (Self::I32, "i32", "i4"),
        (Self::I64, "i64", "i8"),
        (Self::U8, "u8", "u1"),
        (Self::U16, "u16", "u2"),
        (Self::U32, "u32", "u4"),
        (Self::U64, "u64", "u8"),
        (Self::F16, "f16", "f2"),
        (Self::Bf16, "bf16", "u2"),
        (Self::F32, "f32", "f4"),
        (Self::F64, "f64", "f8"),
        (Self::Bool, "bool", "b1"),
    ];

    /// The size of one element in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 | Self::Bool => 1,
            Self::I16 | Self::U16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    pub(crate) fn numpy_code(self) -> &'static str {
        Self::TABLE[self as usize].2
    }

    pub(crate) fn from_numpy_code(code: &str) -> Option<Self> {
        let row = Self::TABLE.iter().find(|row| row.2 == code)?;
        Some(row.0)
    }

    /// The values of an integer type; `None` for a float.
    pub(crate) fn range(self) -> Option<RangeInclusive<i128>> {
        let values = 1i128 << (8 * self.size());
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some(-values / 2..=values / 2 - 1),
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(0..=values - 1),
            Self::Bool => Some(0..=1),
            Self::F16 | Self::Bf16 | Self::F32 | Self::F64 => None,
        }
    }

    /// The little-endian bytes of `text` as this type. A float is rounded once, to nearest even.
    ///
    /// ```
    /// use warpsim::Type;
    /// assert_eq!(Type::F16.parse("1.5")?, [0x00, 0x3e]);
    /// assert!(Type::U8.parse("256").is_err());
    /// # Ok::<(), warpsim::Error>(())
    /// ```
    pub fn parse(self, text: &str) -> Result<Vec<u8>> {
        Ok(self.parse_bits(text)?.to_le_bytes()[..self.size()].to_vec())
    }

    pub(crate) fn parse_bits(self, text: &str) -> Result<u64> {
        match (self, text) {
            (Self::F16, _) => self.parse_float::<ieee::Half>(text),
            (Self::Bf16, _) => self.parse_float::<ieee::BFloat>(text),
            (Self::F32, _) => self.parse_float::<ieee::Single>(text),
            (Self::F64, _) => self.parse_float::<ieee::Double>(text),
            (Self::Bool, "false") => Ok(0),
            (Self::Bool, "true") => Ok(1),
            _ => self.encode(Number::Integer(parse_integer(text)?)),
        }
    }

    fn parse_float<F: Float>(self, text: &str) -> Result<u64> {
        let plain = text.strip_prefix('+').unwrap_or(text).to_ascii_lowercase();
        let plain = plain.replace("infinity", "inf");
        if plain.contains("0x") && !plain.contains('p') {
            let bits = 8 * self.size();
            return Err(input!(
                "`{text}` could be a value or a bit pattern: write the value in decimal, \
                 or give the bits as type u{bits}"
            ));
        }
        let parsed = F::from_str_r(&plain, Round::NearestTiesToEven)
            .ok()
            // The library takes some broken decimals, such as `1e`, for numbers.
            .filter(|_| plain.contains("0x") || text.parse::<f64>().is_ok())
            .ok_or_else(|| input!("`{text}` is not a number"))?;
        if parsed.status.contains(Status::OVERFLOW) {
            return Err(self.out_of_range(text));
        }
        Ok(parsed.value.to_bits() as u64)
    }

    /// The bits of `number`, which an integer type must hold exactly and a float without overflow.
    pub(crate) fn encode(self, number: Number) -> Result<u64> {
        let Some(range) = self.range() else {
            let real = number.real();
            let bits = match self {
                Self::F16 => f16::from_f32(round_to_odd(real)).to_bits().into(),
                Self::Bf16 => bf16::from_f32(round_to_odd(real)).to_bits().into(),
                Self::F32 => (real as f32).to_bits().into(),
                _ => real.to_bits(),
            };
            let finite = self.decode(bits).real().is_finite();
            return if finite {
                Ok(bits)
            } else {
                Err(self.out_of_range(number))
            };
        };
        match number {
            Number::Integer(value) if range.contains(&value) => {
                Ok(value as u64 & (u64::MAX >> (64 - 8 * self.size())))
            }
            Number::Integer(_) => Err(self.out_of_range(number)),
            Number::Real(_) => Err(input!("{self} holds integers, not {number}")),
        }
    }

    fn out_of_range(self, value: impl fmt::Display) -> Error {
        match self.range().map(RangeInclusive::into_inner) {
            Some((low, high)) => input!("{value} is outside the range of {self}, {low} to {high}"),
            None => input!("{value} is outside the range of {self}"),
        }
    }

    #[inline(always)]
    pub(crate) fn decode(self, bits: u64) -> Number {
        let spare = 64 - 8 * self.size();
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                Number::Integer(((bits << spare) as i64 >> spare).into())
            }
            Self::U8 | Self::U16 | Self::U32 | Self::U64 | Self::Bool => {
                Number::Integer(bits.into())
            }
            Self::F16 => Number::Real(f16::from_bits(bits as u16).into()),
            Self::Bf16 => Number::Real(bf16::from_bits(bits as u16).into()),
            Self::F32 => Number::Real(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Real(f64::from_bits(bits)),
        }
    }

    /// An element as decimal text, with no more digits than its type has.
    pub(crate) fn show(self, bits: u64) -> String {
        match self.decode(bits) {
            Number::Real(value) if self != Self::F64 => format!("{:?}", value as f32),
            number => number.to_string(),
        }
    }

    /// How many steps of this type lie between two elements; `None` if either is a NaN.
    pub(crate) fn distance(self, a: u64, b: u64) -> Option<u64> {
        let sign = 1 << (8 * self.size() - 1);
        let rank = |bits: u64| match self.decode(bits) {
            Number::Integer(value) => Some(value),
            Number::Real(value) if value.is_nan() => None,
            Number::Real(_) if bits & sign != 0 => Some(-i128::from(bits ^ sign)),
            Number::Real(_) => Some(bits.into()),
        };
        Some(rank(a)?.abs_diff(rank(b)?) as u64)
    }
}

/// Narrows so that a second rounding, to a 16-bit format, equals one direct rounding.
pub(crate) fn round_to_odd(value: f64) -> f32 {
    let near = value as f32;
    if f64::from(near) == value {
        return near;
    }
    let toward_zero = near.to_bits() - u32::from(f64::from(near).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// An integer in decimal or after `0x`, `0o` or `0b`, with a sign and underscores allowed.
pub(crate) fn parse_integer(text: &str) -> Result<i128> {
    let plain = text.replace('_', "").to_ascii_lowercase();
    let (sign, rest) = match plain.strip_prefix('-') {
        Some(rest) => (-1, rest),
        None => (1, plain.strip_prefix('+').unwrap_or(&plain)),
    };
    let (radix, digits) = [("0x", 16), ("0o", 8), ("0b", 2)]
        .into_iter()
        .find_map(|(prefix, radix)| Some((radix, rest.strip_prefix(prefix)?)))
        .unwrap_or((10, rest));
    match u64::from_str_radix(digits, radix) {
        Ok(magnitude) if !digits.starts_with('+') => Ok(sign * i128::from(magnitude)),
        Err(e) if *e.kind() == IntErrorKind::PosOverflow => {
            Err(input!("{text} does not fit in 64 bits"))
        }
        _ => Err(input!("`{text}` is not an integer")),
    }
}

impl FromStr for Type {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let row = Self::TABLE.iter().find(|row| row.1 == name);
        row.map(|row| row.0).ok_or_else(|| {
            // The names are too alike for the nearest to be a useful guess.
            let names = Self::TABLE.map(|row| row.1).join(", ");
            input!("unknown type `{name}`; the types are {names}")
        })
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(Self::TABLE[*self as usize].1)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use rustc_apfloat::FloatConvert;

    use super::*;

    #[test]
    fn names_lead_back_to_their_types() {
        for (element, name, _) in Type::TABLE {
            assert_eq!(element.to_string(), name);
            assert_eq!(name.parse(), Ok(element));
        }
    }

    #[test]
    fn scalars_have_the_right_bits() {
        for (element, text, bits) in [
            (Type::I32, "-5", 0xffff_fffb),
            (Type::I8, "-0x80", 0x80),
            (Type::U64, "0xFFFF_ffff_ffff_ffff", u64::MAX),
            (Type::Bool, "true", 1),
            (Type::F32, "-0", 0x8000_0000),
            (Type::F32, "+Infinity", 0x7f80_0000),
            (Type::F32, "0x1.8p1", 0x4040_0000),
            (Type::F32, ".5", 0x3f00_0000),
            (Type::F64, "nan", 0x7ff8 << 48),
            (Type::F16, "65519", 0x7bff),
            // Each is a hair above a tie, and goes down if it is first rounded to f64.
            (Type::F16, "1.00048828125000000000001", 0x3c01),
            (Type::Bf16, "1.00390625000000000000001", 0x3f81),
            (Type::F32, "1.000000059604644775390625001", 0x3f80_0001),
        ] {
            assert_eq!(element.parse_bits(text), Ok(bits), "{element}:{text}");
        }
    }

    #[test]
    fn bad_scalars_are_refused_with_the_cause() {
        for (element, text, cause) in [
            (Type::U8, "256", "0 to 255"),
            (Type::U32, "-1", "outside the range"),
            (Type::I32, "0x80000000", "outside the range"),
            (Type::U64, "18446744073709551616", "64 bits"),
            (Type::I32, "1.5", "not an integer"),
            (Type::I32, "-+1", "not an integer"),
            (Type::F16, "65520", "outside the range"),
            (Type::F64, "1e99999999999999999999", "outside the range"),
            (Type::F32, "1,5", "not a number"),
            (Type::F32, "1e", "not a number"),
            (Type::F32, ".", "not a number"),
            (Type::F32, "", "not a number"),
            (Type::F32, "0x3f800000", "u32"),
        ] {
            let message = element.parse_bits(text).unwrap_err().to_string();
            assert!(message.contains(cause), "{element}:{text}: {message}");
        }
    }

    #[test]
    fn distance_counts_steps_across_zero() {
        assert_eq!(Type::F32.distance(0x8000_0001, 2), Some(3));
        assert_eq!(Type::F32.distance(0x8000_0000, 0), Some(0));
        assert_eq!(Type::F16.distance(0x7e00, 0), None);
        assert_eq!(Type::I64.distance(1 << 63, (1 << 63) - 1), Some(u64::MAX));
    }

    fn narrowed<F: Float>(value: f64) -> Option<u64>
    where
        ieee::Double: FloatConvert<F>,
    {
        let wide = ieee::Double::from_bits(value.to_bits().into());
        let narrow: F = wide.convert(&mut false).value;
        narrow.is_finite().then(|| narrow.to_bits() as u64)
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), cases: 2000, ..Default::default() })]

        #[test]
        fn narrowing_rounds_once(top in 0x3e40_0000u64..0x4100_0000, nudge in 0..3u64, sign in 0..2u64) {
            // Few bits and a last-place nudge put many cases beside a tie.
            let value = f64::from_bits(sign << 63 | ((top >> 9 << 41) + nudge - 1));
            let ours = |element: Type| element.encode(Number::Real(value)).ok();
            prop_assert_eq!(ours(Type::F16), narrowed::<ieee::Half>(value));
            prop_assert_eq!(ours(Type::Bf16), narrowed::<ieee::BFloat>(value));
        }

        #[test]
        fn floats_parse_as_rust_parses_them(text in "[-+]?[0-9.e+-]{0,9}") {
            let reference = text.parse::<f32>().ok().filter(|value| value.is_finite());
            prop_assert_eq!(Type::F32.parse_bits(&text).ok(), reference.map(|v| v.to_bits().into()));
        }
    }
}
