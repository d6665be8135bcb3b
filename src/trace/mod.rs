//! Recording launches, and opening the recordings for replay and for the [debugger](debug).

mod descriptors;
pub mod export;
mod ran;
mod record;
mod symbols;
mod target;

use std::path::Path;

pub(crate) use ran::Ran;
pub(crate) use record::Session;
pub use record::{Keep, Recorder};
pub use warpsim_traces::{debug, diff, file, number, replay, show};

use crate::{Error, Result};

/// Reads a trace and checks it.
pub fn open(path: &Path, settings: replay::Settings) -> Result<replay::Player> {
    let bytes = std::fs::read(path).map_err(|cause| Error::reading(path, cause))?;
    from_bytes(bytes, settings).map_err(|error| error.at(path.display()))
}

/// The same from the bytes of such a file.
pub fn from_bytes(bytes: Vec<u8>, settings: replay::Settings) -> Result<replay::Player> {
    let trace = file::Trace::from_bytes(bytes)?;
    Ok(replay::Player::new(trace, target::open, settings))
}

impl From<warpsim_traces::Error> for Error {
    fn from(error: warpsim_traces::Error) -> Self {
        match error {
            warpsim_traces::Error::Input(message) => Self::Input(message),
            warpsim_traces::Error::Interrupted => Self::Interrupted,
        }
    }
}
