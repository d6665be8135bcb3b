//! Trace files, their replay, and a debugger that runs backwards. It knows no vendor and no terminal.
//!
//! A [`file`] holds each launch's request and the memory that it found. Since the same launch gives
//! the same bits, that is enough to [`replay`] it, and going back is a checkpoint and a replay.

/// Builds an [`Error::Input`] from a format string.
macro_rules! input {
    ($($format:tt)*) => { $crate::Error::Input(format!($($format)*)) };
}

pub mod debug;
pub mod diff;
pub mod file;
pub mod number;
pub mod perfetto;
pub mod replay;
pub mod show;

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// A file or a command is wrong. The message names the cause.
    #[error("{0}")]
    Input(String),
    #[error("interrupted")]
    Interrupted,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl From<warpsim_sim::module::Error> for Error {
    fn from(error: warpsim_sim::module::Error) -> Error {
        input!("{error}")
    }
}

impl From<warpsim_sim::memory::MemoryError> for Error {
    fn from(error: warpsim_sim::memory::MemoryError) -> Error {
        input!("{error}")
    }
}
