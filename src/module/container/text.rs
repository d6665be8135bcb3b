//! Assembly text and listings, which a front end turns into binary modules.

use std::borrow::Cow;
use std::ops::Range;
use std::path::Path;

use warpsim_sim::module::{Source, SourceError};

use crate::error::input;
use crate::{Error, Format, Result};

/// How much of a long line an error shows, on each side of its place.
const CONTEXT: usize = 80;
/// `cuobjdump` gives each instruction two.
const MAX_LINES: usize = 4_000_000;
/// Room for several mangled names of deep templates.
const MAX_LINE: usize = 256 << 10;

/// What text may leave to its user. Binary modules need none of it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TextOptions {
    /// The architecture to take where the text names none, such as `sm_90a` or `gfx942`.
    pub arch: Option<String>,
    /// Symbols and their values, as `-D NAME=VALUE` gives them.
    pub defines: Vec<(String, String)>,
}

/// The characters of a file in UTF-8, or in the UTF-16 that Windows shells redirect to.
pub(crate) fn characters(file: &[u8]) -> Cow<'_, str> {
    let (unit, rest): (fn([u8; 2]) -> u16, _) = match file {
        [0xff, 0xfe, rest @ ..] => (u16::from_le_bytes, rest),
        [0xfe, 0xff, rest @ ..] => (u16::from_be_bytes, rest),
        [0xef, 0xbb, 0xbf, rest @ ..] | rest => return String::from_utf8_lossy(rest),
    };
    let units = Vec::from_iter(rest.as_chunks().0.iter().map(|&pair| unit(pair)));
    String::from_utf16_lossy(&units).into()
}

/// Without the escapes that colour a debugger's output.
fn uncoloured(text: &str) -> String {
    let mut pieces = text.split("\x1b[");
    let first = pieces.next();
    let rest = pieces.map(|piece| {
        let after = piece.trim_start_matches(|c: char| c.is_ascii_digit() || c == ';');
        after.strip_prefix(['m', 'K']).unwrap_or(piece)
    });
    first.into_iter().chain(rest).collect()
}

/// Without colours, and with Unix line ends. A large text is copied only if it must be.
fn plain(mut text: Cow<'_, str>) -> Cow<'_, str> {
    if text.contains('\x1b') {
        text = uncoloured(&text).into();
    }
    for end in ["\r\n", "\r"] {
        if text.contains('\r') {
            text = text.replace(end, "\n").into();
        }
    }
    text
}

fn check_lines(text: &str) -> Result<()> {
    for (line, number) in text.split('\n').zip(1..) {
        if number > MAX_LINES {
            return Err(input!("a text has at most {MAX_LINES} lines"));
        }
        if line.len() > MAX_LINE {
            let most = MAX_LINE >> 10;
            return Err(input!(
                "a line has at most {most} KiB, and line {number} has more"
            ));
        }
    }
    Ok(())
}

/// The modules that a file assembles to, or `None` if it is not of a format that is assembled.
pub(super) fn assemble(
    file: &[u8],
    path: Option<&Path>,
    options: &TextOptions,
) -> Result<Option<Vec<Vec<u8>>>> {
    let assemble = match Format::of(file) {
        Some(Format::Sass) => warpsim_isa_nvidia::assemble,
        Some(Format::AmdAssembly) => warpsim_isa_amd::assemble,
        _ => return Ok(None),
    };
    let name = path.unwrap_or(Path::new("the text")).display();
    let text = plain(characters(file));
    check_lines(&text).map_err(|error| error.at(&name))?;
    let source = Source {
        text: text.trim_end_matches('\0'),
        path,
        arch: options.arch.as_deref(),
        defines: &options.defines,
    };
    let assembled = assemble(&source).map_err(|SourceError { at, error }| match at {
        Some(at) => point_at(error.into(), &name, &text, at),
        None => Error::from(error).at(&name),
    })?;
    for warning in assembled.warnings {
        tracing::warn!(target: "warpsim", "{name}: {warning}");
    }
    Ok(Some(assembled.binaries))
}

/// Gives an error its line and column, and shows that line with the fault underlined.
pub(crate) fn point_at(
    error: Error,
    name: &dyn std::fmt::Display,
    text: &str,
    at: Range<usize>,
) -> Error {
    let (before, after) = text.split_at(text.floor_char_boundary(at.start));
    let line = before.matches('\n').count() + 1;
    let before = before.rsplit('\n').next().unwrap_or_default();
    let after = after.split('\n').next().unwrap_or_default();
    let column = before.chars().count() + 1;

    let before = before.trim_start();
    let before = &before[before.floor_char_boundary(before.len().saturating_sub(CONTEXT))..];
    let after = &after[..after.floor_char_boundary(CONTEXT)];
    let width = after[..after.floor_char_boundary(at.len())].chars().count();
    let excerpt = format!(
        "\n    {}\n    {}{}",
        [before, after.trim_end()].concat().replace('\t', " "),
        " ".repeat(before.chars().count()),
        "^".repeat(width.max(1))
    );
    match error.at(format_args!("{name}:{line}:{column}")) {
        Error::Input(message) => Error::Input(message + &excerpt),
        Error::Unsupported(message) => Error::Unsupported(message + &excerpt),
        other => other,
    }
}
