//! The functions around a finding: inlined ones from the line tables, and calls as the run noted them.

use std::fmt;
use std::path::Path;

use serde::Serialize;

use crate::SourceLine;
use crate::module::names;

/// Of a longer backtrace, text shows this many lines from each end.
const ENDS: usize = 8;

/// A function that a thread is in.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Frame {
    /// Its symbol or name. That of an inlined one may not be recorded.
    pub function: Option<String>,
    /// Whether it is inlined in the next.
    #[serde(rename = "inlined")]
    pub is_inlined: bool,
    /// The address of the instruction, or of the call, in its listing.
    pub address: u64,
    /// Known if the module has line information.
    pub source: Option<SourceLine>,
}

/// A function's name without its templates' arguments, or the namespace that nvcc gives a static one.
fn short(symbol: &str) -> String {
    let name = names::plain(symbol);
    let inner = name
        .split_once("::")
        .filter(|it| it.0.starts_with("_INTERNAL_"));
    let name = inner.map_or(&*name, |it| it.1);
    let (path, operator) = name.split_at(name.rfind("::operator").unwrap_or(name.len()));
    let mut depth = 0;
    let is_outside = |&letter: &char| {
        let before = depth;
        depth += i32::from(letter == '<') - i32::from(letter == '>');
        before == 0 && depth == 0
    };
    String::from_iter(path.chars().filter(is_outside)) + operator
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = self.function.as_deref().map_or("?".into(), short);
        let inlined = if self.is_inlined { " (inlined)" } else { "" };
        let Some(SourceLine { file, line }) = &self.source else {
            return write!(f, "{name}{inlined} at {:#06x}", self.address);
        };
        // The toolkit's headers have long paths.
        let file = Path::new(file).file_name().unwrap_or_default().display();
        write!(f, "{name}{inlined} at {file}:{line}")
    }
}

/// Writes nothing for one frame, which the rest of the finding has told.
pub(super) fn write(f: &mut fmt::Formatter<'_>, frames: &[Frame]) -> fmt::Result {
    if frames.len() < 2 {
        return Ok(());
    }
    let line = |same: &[String]| match same {
        [only] => only.clone(),
        _ => format!("{}, {} times", same[0], same.len()),
    };
    let texts = Vec::from_iter(frames.iter().map(Frame::to_string));
    let mut lines = Vec::from_iter(texts.chunk_by(PartialEq::eq).map(line));
    if lines.len() > 2 * ENDS + 1 {
        let middle = ENDS..lines.len() - ENDS;
        lines.splice(middle.clone(), [format!("and {} more", middle.len())]);
    }
    write!(f, "\n  backtrace    {}", lines.join("\n               "))
}
