//! The types of a matrix's elements, and their values.

use super::vector::{Plain, Vector};

/// Elements are packed from the low bits of a word up.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    F64,
    F32,
    /// An f32 whose last 13 bits are ignored.
    Tf32,
    F16,
    Bf16,
    E4M3,
    E5M2,
    /// As [`SmallFloat::E4m3Uz`](crate::num::SmallFloat::E4m3Uz), and the next likewise.
    E4M3Uz,
    E5M2Uz,
    /// In the low six bits of a byte, as is the next.
    E3M2,
    E2M3,
    /// In bits 2 to 5 of a byte.
    E2M1InByte,
    E2M1,
    S32,
    S8,
    U8,
    S4,
    U4,
    Bit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ScaleType {
    /// A power of two, or NaN.
    E8M0,
    /// Its sign is ignored.
    E4M3,
}

/// The exponent of a zero. No sum of exponents with it is ever the largest.
pub(super) const NO_EXPONENT: i32 = -2000;

/// A float of at most 32 bits.
#[derive(Clone, Copy)]
pub(super) struct Format {
    /// Where its sign is.
    sign: u32,
    exponent_bits: u32,
    fraction_bits: u32,
    /// The lowest magnitude that is no number, as a code.
    special: u32,
    /// Whether the bias is one more than usual, and the sign alone is a NaN.
    unsigned_zero: bool,
}

impl Element {
    /// The room that one takes.
    pub const fn bits(self) -> usize {
        use Element::*;
        match self {
            F64 => 64,
            F32 | Tf32 | S32 => 32,
            F16 | Bf16 => 16,
            E4M3 | E5M2 | E4M3Uz | E5M2Uz | E3M2 | E2M3 | E2M1InByte | S8 | U8 => 8,
            E2M1 | S4 | U4 => 4,
            Bit => 1,
        }
    }

    #[inline(always)]
    pub(super) const fn format(self) -> Format {
        let (sign, exponent_bits, fraction_bits, special) = match self {
            Element::F32 => (31, 8, 23, 0xff << 23),
            Element::Tf32 => (31, 8, 10, 0xff << 10),
            Element::F16 => (15, 5, 10, 0x1f << 10),
            Element::Bf16 => (15, 8, 7, 0xff << 7),
            Element::E4M3 => (7, 4, 3, 0x7f),
            Element::E5M2 => (7, 5, 2, 0x1f << 2),
            Element::E4M3Uz => (7, 4, 3, 1 << 7),
            Element::E5M2Uz => (7, 5, 2, 1 << 7),
            Element::E3M2 => (5, 3, 2, 1 << 5),
            Element::E2M3 => (5, 2, 3, 1 << 5),
            Element::E2M1InByte => (5, 2, 1, 1 << 3),
            Element::E2M1 => (3, 2, 1, 1 << 3),
            _ => panic!("not a narrow float"),
        };
        Format {
            sign,
            exponent_bits,
            fraction_bits,
            special,
            unsigned_zero: matches!(self, Element::E4M3Uz | Element::E5M2Uz),
        }
    }
}

impl Format {
    /// The values of the elements that start at bit `at` of `words`, and their exponents as stored.
    /// That of an infinity or a NaN is 128.
    #[inline(always)]
    pub fn decode<V: Vector>(self, words: V, at: u32) -> (V, V) {
        let bias = (1 << (self.exponent_bits - 1)) - i32::from(!self.unsigned_zero);
        let spare = 23 - self.fraction_bits;
        let top = words.shl(31 - self.sign - at);
        // The fields, in the places that an f32 has them.
        let fields = V::splat(i32::MAX >> (8 - self.exponent_bits) & !0 << spare);
        let magnitude = top.shr(8 - self.exponent_bits).and(fields);
        let exponent = magnitude.shr(23).max(V::splat(1)).sub(V::splat(bias));
        let exponent = magnitude.if_above(V::splat(0), exponent, V::splat(NO_EXPONENT));
        if self.exponent_bits == 8 {
            return (top.and(V::splat(!0 << spare)), exponent);
        }
        let (normal, least) = (
            magnitude.add(V::splat((127 - bias) << 23)),
            V::splat((128 - bias) << 23),
        );
        let finite = magnitude.if_above(
            V::splat((1 << 23) - 1),
            normal,
            magnitude.or(least).float_sub(least),
        );
        if self.unsigned_zero {
            let (zero, sign) = (V::splat(0), top.and(V::splat(i32::MIN)));
            let nan = magnitude.if_above(zero, zero, sign.shr(31));
            return (
                finite.or(sign).or(nan),
                zero.if_above(nan, V::splat(128), exponent),
            );
        }
        let largest = V::splat((self.special << spare) as i32 - 1);
        let value =
            magnitude.if_above(largest, magnitude.or(V::splat_float(f32::INFINITY)), finite);
        (
            value.or(top.and(V::splat(i32::MIN))),
            magnitude.if_above(largest, V::splat(128), exponent),
        )
    }

    /// [`Format::decode`] for the one element at the start of `word`.
    #[inline(always)]
    pub fn decode_one(self, word: u32) -> (f32, i32) {
        let (Plain([value]), Plain([exponent])) = self.decode(Plain([word as i32]), 0);
        (f32::from_bits(value as u32), exponent)
    }
}

impl ScaleType {
    /// As [`Format::decode_one`], for the low byte of `word`.
    #[inline(always)]
    pub(super) fn decode(self, word: u32) -> (f32, i32) {
        match (self, word & 0xff) {
            (ScaleType::E4M3, code) => Element::E4M3.format().decode_one(code & 0x7f),
            (ScaleType::E8M0, 0xff) => (f32::NAN, 128),
            (ScaleType::E8M0, code) => {
                (f32::from_bits((code << 23).max(1 << 22)), code as i32 - 127)
            }
        }
    }
}
