//! Number formats, and values across the lanes of a warp as text.

use std::fmt::Write;

use crate::Result;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Class {
    /// Shown in hexadecimal.
    Bits,
    Unsigned,
    Signed,
    /// With so many bits of exponent and of fraction.
    Float(u32, u32, Special),
}

/// Which codes of a float are no numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Special {
    /// Those with the highest exponent, as in IEEE 754.
    Ieee,
    /// The largest magnitude is a NaN.
    Largest,
    /// The sign alone is, and the bias is one more.
    NegativeZero,
    None,
}

/// C's names for types.
const C_NAMES: [(&str, &str); 18] = [
    ("float", "f32"),
    ("double", "f64"),
    ("half", "f16"),
    ("__half", "f16"),
    ("_Float16", "f16"),
    ("__nv_bfloat16", "bf16"),
    ("char", "i8"),
    ("signed char", "i8"),
    ("unsigned char", "u8"),
    ("short", "i16"),
    ("unsigned short", "u16"),
    ("int", "i32"),
    ("unsigned", "u32"),
    ("unsigned int", "u32"),
    ("long", "i64"),
    ("unsigned long", "u64"),
    ("long long", "i64"),
    ("unsigned long long", "u64"),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Type {
    pub name: &'static str,
    pub bytes: u32,
    class: Class,
}

const fn of(name: &'static str, bytes: u32, class: Class) -> Type {
    Type { name, bytes, class }
}

impl Type {
    pub const B32: Type = of("b32", 4, Class::Bits);
    pub const B64: Type = of("b64", 8, Class::Bits);
    pub const U8: Type = of("u8", 1, Class::Unsigned);
    pub const I64: Type = of("i64", 8, Class::Signed);
    pub const F16: Type = of("f16", 2, Class::Float(5, 10, Special::Ieee));
    pub const BF16: Type = of("bf16", 2, Class::Float(8, 7, Special::Ieee));
    pub const F32: Type = of("f32", 4, Class::Float(8, 23, Special::Ieee));
    pub const F64: Type = of("f64", 8, Class::Float(11, 52, Special::Ieee));
    const ALL: [Type; 23] = [
        of("b8", 1, Class::Bits),
        of("b16", 2, Class::Bits),
        Type::B32,
        Type::B64,
        Type::U8,
        of("u16", 2, Class::Unsigned),
        of("u32", 4, Class::Unsigned),
        of("u64", 8, Class::Unsigned),
        of("i8", 1, Class::Signed),
        of("i16", 2, Class::Signed),
        of("i32", 4, Class::Signed),
        Type::I64,
        of("e4m3", 1, Class::Float(4, 3, Special::Largest)),
        of("e5m2", 1, Class::Float(5, 2, Special::Ieee)),
        of("e4m3fnuz", 1, Class::Float(4, 3, Special::NegativeZero)),
        of("e5m2fnuz", 1, Class::Float(5, 2, Special::NegativeZero)),
        of("e3m2", 1, Class::Float(3, 2, Special::None)),
        of("e2m3", 1, Class::Float(2, 3, Special::None)),
        of("e2m1", 1, Class::Float(2, 1, Special::None)),
        Type::F16,
        Type::BF16,
        Type::F32,
        Type::F64,
    ];

    /// By its own name, or by C's.
    pub fn named(name: &str) -> Result<Type> {
        let name = C_NAMES
            .iter()
            .find(|it| it.0 == name)
            .map_or(name, |it| it.1);
        let found = Type::ALL
            .into_iter()
            .find(|it| it.name.eq_ignore_ascii_case(name));
        found.ok_or_else(|| {
            let names = Type::ALL.map(|it| it.name).join(", ");
            input!("unknown type `{name}`; the choices are {names}")
        })
    }

    /// Plain bits of this size, or else a word of them.
    pub fn bits(bytes: u32) -> Type {
        Type::ALL
            .into_iter()
            .find(|it| it.bytes == bytes)
            .unwrap_or(Type::B32)
    }

    /// The type that a format asks for: a type's name, or gdb's letters for a size and a spelling.
    pub fn formatted(self, format: &str) -> Result<Type> {
        if let Ok(named) = Type::named(format) {
            return Ok(named);
        }
        let (mut bytes, mut letter) = (self.bytes, &self.name[..1]);
        for each in format.chars() {
            match each {
                'b' | 'h' | 'w' | 'g' => bytes = 1 << "bhwg".find(each).unwrap_or(2),
                'x' => letter = "x",
                'd' => letter = "i",
                'u' => letter = "u",
                'f' => letter = "f",
                _ => return Type::named(format),
            }
        }
        match letter {
            "f" | "i" | "u" => Type::named(&format!("{letter}{}", 8 * bytes)),
            _ if bytes == self.bytes && letter != "x" => Ok(self),
            _ => Ok(Type::bits(bytes)),
        }
    }

    pub fn is_float(self) -> bool {
        matches!(self.class, Class::Float(..))
    }

    /// The low bits, as an integer of this type.
    pub fn integer(self, bits: u64) -> i64 {
        let spare = 64 - 8 * self.bytes;
        match self.class {
            Class::Signed => (bits << spare) as i64 >> spare,
            _ => (bits << spare >> spare) as i64,
        }
    }

    /// The value of the low bits.
    pub fn real(self, bits: u64) -> f64 {
        let (exponent_bits, fraction_bits, special) = match (self.class, self.bytes) {
            (Class::Float(..), 8) => return f64::from_bits(bits),
            (Class::Float(..), 4) => return f32::from_bits(bits as u32).into(),
            (Class::Float(exponent, fraction, special), _) => (exponent, fraction, special),
            (Class::Signed, _) => return self.integer(bits) as f64,
            _ => return self.integer(bits) as u64 as f64,
        };
        let (sign, top) = (exponent_bits + fraction_bits, (1 << exponent_bits) - 1);
        let one = 1 << fraction_bits;
        let (exponent, fraction) = ((bits / one) & top, bits % one);
        let magnitude = match special {
            Special::Ieee if exponent == top && fraction == 0 => f64::INFINITY,
            Special::Ieee if exponent == top => f64::NAN,
            Special::Largest if exponent == top && fraction == one - 1 => f64::NAN,
            Special::NegativeZero if bits % (2 << sign) == 1 << sign => f64::NAN,
            _ => {
                let bias = top as i32 / 2 + i32::from(special == Special::NegativeZero);
                let significand = fraction + if exponent == 0 { 0 } else { one };
                significand as f64 / one as f64 * 2f64.powi(exponent.max(1) as i32 - bias)
            }
        };
        if bits >> sign & 1 == 0 {
            magnitude
        } else {
            -magnitude
        }
    }

    /// The bits that hold a float's exponent.
    pub(crate) fn exponent_mask(self) -> u64 {
        match self.class {
            Class::Float(exponent, fraction, _) => ((1 << exponent) - 1) << fraction,
            _ => 0,
        }
    }

    /// Each of the values in a word, from the lowest.
    pub(crate) fn show_word(self, word: u32) -> String {
        let parts = (0..32).step_by(8 * self.bytes as usize);
        match &Vec::from_iter(parts.map(|shift| self.show((word >> shift).into())))[..] {
            [only] => only.clone(),
            parts => format!("{{{}}}", parts.join(", ")),
        }
    }

    pub fn show(self, bits: u64) -> String {
        let (integer, digits) = (self.integer(bits), 2 * self.bytes as usize);
        match self.class {
            Class::Bits => format!("0x{integer:0digits$x}"),
            Class::Unsigned => (integer as u64).to_string(),
            Class::Signed => integer.to_string(),
            Class::Float(..) if self.bytes == 8 => format!("{:?}", self.real(bits)),
            Class::Float(..) => format!("{:?}", self.real(bits) as f32),
        }
    }
}

/// The numbers of the bits that are set.
pub fn members(mask: u64) -> impl Iterator<Item = u32> {
    (0..64).filter(move |at| mask >> at & 1 != 0)
}

/// `0-15,20`.
pub fn ranges(mask: u64) -> String {
    let numbers = Vec::from_iter(members(mask));
    let runs = numbers.chunk_by(|a, b| a + 1 == *b).map(|run| match run {
        [first, .., last] => format!("{first}-{last}"),
        _ => run[0].to_string(),
    });
    match mask {
        0 => "none".into(),
        _ => Vec::from_iter(runs).join(","),
    }
}

/// One value if the lanes agree, and otherwise each run of equal lanes: `[0-15] 1 [16] 2`.
pub fn fold(values: impl IntoIterator<Item = (u32, String)>) -> String {
    let values = Vec::from_iter(values);
    let runs = Vec::from_iter(values.chunk_by(|a, b| a.1 == b.1));
    if let [only] = runs[..] {
        return only[0].1.clone();
    }
    let mut text = String::new();
    for run in runs {
        let lanes = ranges(run.iter().map(|(lane, _)| 1 << lane).sum());
        let _ = write!(text, " [{lanes}] {}", run[0].1);
    }
    text.trim_start().into()
}

/// A decimal or hexadecimal number.
pub fn parse(text: &str) -> Result<u64> {
    let plain = text.trim().replace('_', "").to_ascii_lowercase();
    let parsed = match plain.strip_prefix("0x") {
        Some(digits) => u64::from_str_radix(digits, 16),
        None => plain.parse(),
    };
    parsed.map_err(|_| input!("`{text}` is not a whole number"))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The extremes that IEEE 754 and the OCP specifications list, and AMD for its own.
    #[test]
    fn small_floats() {
        let cases = [
            ("f16", 0x7bff, "65504.0"),
            ("f16", 0x0001, "5.9604645e-8"),
            ("f16", 0xfc00, "-inf"),
            ("bf16", 0x3fc0, "1.5"),
            ("e4m3", 0x7e, "448.0"),
            ("e4m3", 0x7f, "NaN"),
            ("e4m3", 0x01, "0.001953125"),
            ("e5m2", 0x7b, "57344.0"),
            ("e4m3fnuz", 0x7f, "240.0"),
            ("e5m2fnuz", 0x80, "NaN"),
            ("e3m2", 0x1f, "28.0"),
            ("e2m3", 0x1f, "7.5"),
            ("e2m1", 0x0f, "-6.0"),
        ];
        for (name, bits, text) in cases {
            assert_eq!(Type::named(name).unwrap().show(bits), text);
        }
    }
}
