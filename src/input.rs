//! Reads the small text files that a user names.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use crate::error::input;
use crate::{Error, Result};

/// The text of a UTF-8 file of at most `mib` MiB, without its byte-order mark. `what` names its kind.
pub(crate) fn text(path: &Path, what: &str, mib: u64) -> Result<String> {
    let (mut bytes, name) = (Vec::new(), path.display());
    File::open(path)
        .and_then(|file| file.take((mib << 20) + 1).read_to_end(&mut bytes))
        .map_err(|cause| Error::reading(path, cause))?;
    if bytes.len() as u64 > mib << 20 {
        return Err(input!("{name}: {what} has at most {mib} MiB"));
    }
    let mut text = String::from_utf8(bytes).map_err(|cause| {
        let before = &cause.as_bytes()[..cause.utf8_error().valid_up_to()];
        let line = before.split(|&byte| byte == b'\n').count();
        input!("{name}:{line}: this is not UTF-8 text; save the file as UTF-8")
    })?;
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    Ok(text)
}
