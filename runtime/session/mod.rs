//! What `warpsim exec` and the program's processes share: a folder, with the settings in one file
//! and a journal in another. Each process appends whole lines as things happen, so a crash loses
//! nothing.

mod interrupt;
pub(super) mod process;

use std::fs;
use std::num::NonZeroUsize;
use std::os::fd::AsFd;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize};

/// Names the folder.
pub const VARIABLE: &str = "WARPSIM_SESSION";
pub const SETTINGS: &str = "settings.json";
pub const JOURNAL: &str = "journal";

#[derive(Default, Serialize, Deserialize)]
pub struct Settings {
    pub gpu: Option<String>,
    pub threads: Option<NonZeroUsize>,
    pub simd: Option<String>,
    pub memory: Option<u64>,
    pub timing: Option<warpsim::timing::Timing>,
    pub checks: warpsim::Checks,
    pub only: Option<warpsim::Pattern>,
    pub trace: Option<(std::path::PathBuf, warpsim::trace::Keep)>,
    /// Whether every launch goes in the journal.
    pub launches: bool,
    /// Whether Ctrl-C stops kernels even in a program that catches it. `warpsimReload` heeds it.
    pub interruptible: bool,
    /// The command's [`stderr_identity`].
    pub stderr: Option<(u64, u64)>,
}

/// A line of the journal.
#[derive(Serialize, Deserialize)]
pub enum Entry<L, F> {
    Launch(L),
    Finding(F),
    Message(Message),
}

/// Something to say on the command's standard error.
#[derive(Serialize, Deserialize)]
pub struct Message {
    pub weight: Weight,
    pub text: String,
    /// Whether the process had the same standard error, and has said it there.
    pub said: bool,
}

/// What a message means for the exit status.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Weight {
    Note,
    /// Explains a failure of the program.
    Refusal,
    /// The program cannot use the GPU at all, so its success means nothing either.
    Hopeless,
    /// An instruction that cannot run.
    Unsupported,
    Fault,
}

/// Tells which file standard error is. Test runners give each test another.
pub fn stderr_identity() -> Option<(u64, u64)> {
    let file = fs::File::from(std::io::stderr().as_fd().try_clone_to_owned().ok()?);
    file.metadata().ok().map(|file| (file.dev(), file.ino()))
}
