//! The fields of descriptors that are kept in registers, from the PTX manual and AMD's ISA manuals.

use warpsim_traces::replay::symbols::Layout;

fn number(bits: u64) -> String {
    bits.to_string()
}

fn hexadecimal(bits: u64) -> String {
    format!("{bits:#x}")
}

fn sixteens(bits: u64) -> String {
    hexadecimal(16 * bits)
}

/// The name that a code has in a list, which `/` parts.
fn among(names: &str, code: u64) -> String {
    let name = names
        .split('/')
        .nth(code as usize)
        .filter(|it| !it.is_empty());
    name.map_or_else(|| format!("{code}, which is reserved"), str::to_owned)
}

/// That of `wgmma` has its swizzle in the top two bits, which reads the same.
#[rustfmt::skip]
pub(super) const NVIDIA: &[Layout] = &[Layout {
    name: "matrix",
    words: 2,
    fields: &[
        ("start", 0..14, sixteens),
        ("leading offset", 16..30, sixteens),
        ("stride offset", 32..46, sixteens),
        ("version", 46..49, number),
        ("base offset", 49..52, number),
        ("leading is absolute", 52..53, number),
        ("swizzle", 61..64, |it| among("none/128B, in pieces of 32/128B//64B//32B", it)),
    ],
}];

#[rustfmt::skip]
pub(super) const AMD: &[Layout] = &[Layout {
    name: "buffer",
    words: 4,
    fields: &[
        ("base", 0..48, hexadecimal),
        ("stride", 48..62, number),
        ("cache swizzle", 62..63, number),
        ("swizzle", 63..64, number),
        ("records", 64..96, number),
        ("selects", 96..108, |it| (0..4).map(|at| &"01??RGBA"[(it >> (3 * at) & 7) as usize..][..1]).collect()),
        ("number format", 108..111, |it| among("unorm/snorm/uscaled/sscaled/uint/sint//float", it)),
        ("data format", 111..115, |it| among("invalid/8/16/8_8/32/16_16/10_11_11/11_11_10/10_10_10_2/2_10_10_10/8_8_8_8/32_32/16_16_16_16/32_32_32/32_32_32_32", it)),
        ("index stride", 117..119, |it| number(8 << it)),
        ("adds the lane", 119..120, number),
        ("type", 126..128, number),
    ],
}];

/// The first register of the descriptor in an AMD buffer instruction.
pub(super) fn buffer_register(text: &str) -> Option<String> {
    let (opcode, operands) = text.split_once(' ')?;
    let (_, last) = operands
        .rsplit_once("s[")
        .filter(|_| opcode.contains("buffer_"))?;
    Some(format!("s{}", last.split(':').next()?))
}
