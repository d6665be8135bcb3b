//! The header of NumPy's `.npy` format, versions 1 to 3, as `numpy.lib.format` documents it.
//!
//! Only headers are handled here: the data is streamed, whatever its type.

use std::io::Read;
use std::path::Path;

use super::{Layout, Type};
use crate::Result;
use crate::error::input;

pub(crate) const MAGIC: &[u8] = b"\x93NUMPY";

/// Far above any header of a plain array; NumPy itself refuses more than 10,000 bytes.
const MAX_HEADER: u32 = 1 << 16;

/// What a header says about the data after it.
#[derive(Debug, PartialEq)]
pub(crate) struct Header {
    pub(crate) layout: Layout,
    pub(crate) big_endian: bool,
    pub(crate) fortran_order: bool,
}

/// Whether a path names a NumPy file and not raw bytes.
pub(crate) fn is_named(path: &Path) -> bool {
    path.extension()
        .is_some_and(|e| e.eq_ignore_ascii_case("npy"))
}

/// Reads a header, leaving `file` at the first byte of data.
pub(crate) fn read_header(file: &mut impl Read) -> Result<Header> {
    let mut read = |bytes: &mut [u8]| {
        let result = file.read_exact(bytes);
        result.map_err(|_| input!("the file ends inside its .npy header"))
    };
    let mut start = [0; 8];
    read(&mut start)?;
    let mut length = [0; 4];
    match start.strip_prefix(MAGIC) {
        Some([1, _]) => read(&mut length[..2])?,
        Some([2 | 3, _]) => read(&mut length)?,
        Some(version) => return Err(input!("unknown .npy version {}", version[0])),
        None if start.starts_with(b"PK") => return Err(is_an_archive()),
        None => {
            return Err(input!(
                "this is not a NumPy file; if it holds raw bytes, give it another extension"
            ));
        }
    }
    let length = u32::from_le_bytes(length);
    if length > MAX_HEADER {
        return Err(input!(
            "the .npy header claims {length} bytes; the limit is {MAX_HEADER}"
        ));
    }
    let mut text = vec![0; length as usize];
    read(&mut text)?;
    parse(&String::from_utf8_lossy(&text))
}

/// Parses `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`, in any order and spacing.
fn parse(text: &str) -> Result<Header> {
    let text: String = text
        .split_whitespace()
        .collect::<String>()
        .replace('"', "'");
    let damaged = |key: &str| input!("the .npy header has no valid `{key}`");
    let between = |key: &str, open: &str, close: &[char]| {
        let value = text.split_once(&format!("'{key}':{open}"));
        let value = value.and_then(|(_, rest)| rest.split_once(close));
        value.map(|(value, _)| value).ok_or_else(|| damaged(key))
    };
    if text.contains("'descr':[") {
        return Err(input!(
            "the array has a structured dtype; save its `.view(numpy.uint8)`"
        ));
    }
    let descr = between("descr", "'", &['\''])?;
    let code = descr.trim_start_matches(['<', '>', '|', '=']);
    let element = match code {
        // This is what `numpy.save` makes of the bfloat16 that ml_dtypes and JAX add.
        "V2" => Type::Bf16,
        _ => Type::from_numpy_code(code).ok_or_else(|| foreign_dtype(descr, code))?,
    };
    let fortran_order = match between("fortran_order", "", &[',', '}'])? {
        "True" => true,
        "False" => false,
        _ => return Err(damaged("fortran_order")),
    };
    let shape = between("shape", "(", &[')'])?
        .split_terminator(',')
        // Python 2 wrote long integers with a suffix.
        .map(|extent| {
            extent
                .trim_end_matches('L')
                .parse()
                .map_err(|_| damaged("shape"))
        })
        .collect::<Result<_>>()?;
    Ok(Header {
        layout: Layout::new(element, shape)?,
        big_endian: descr.starts_with('>'),
        fortran_order,
    })
}

fn foreign_dtype(descr: &str, code: &str) -> crate::Error {
    match code.chars().next() {
        Some('c') => input!("the array is complex ({descr}); save its `.view(a.real.dtype)`"),
        Some('O') => input!("the array holds pickled Python objects, not numbers"),
        _ => input!("the dtype {descr} is no integer, bool or float of up to 64 bits"),
    }
}

/// The version 1 header for a little-endian, row-major array.
pub(crate) fn header(layout: &Layout) -> Vec<u8> {
    let order = if layout.element.size() == 1 { '|' } else { '<' };
    let code = layout.element.numpy_code();
    let extents: Vec<_> = layout.shape().iter().map(u64::to_string).collect();
    let shape = extents.join(", ") + if extents.len() == 1 { "," } else { "" };
    let text =
        format!("{{'descr': '{order}{code}', 'fortran_order': False, 'shape': ({shape}), }}");
    // The data starts at a multiple of 64, after ten bytes of preamble and a final newline.
    let length = (text.len() + 11).next_multiple_of(64) - 10;
    let text = format!("{text:width$}\n", width = length - 1);
    [
        MAGIC,
        &[1, 0],
        &(length as u16).to_le_bytes(),
        text.as_bytes(),
    ]
    .concat()
}

pub(super) fn is_an_archive() -> crate::Error {
    input!("this is a zip archive; save one array with `numpy.save`")
}
