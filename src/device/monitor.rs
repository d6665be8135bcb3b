//! Watching and stopping work from another thread.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{Error, Result};

/// Lets another thread follow launches and stop them.
#[derive(Debug, Default)]
pub struct Monitor {
    pub(super) core: warpsim_sim::Monitor,
    current: Mutex<Option<Progress>>,
}

/// How far a launch has come.
#[derive(Clone, Debug)]
pub struct Progress {
    /// The kernel's plain name.
    pub kernel: String,
    /// Blocks in the grid.
    pub blocks: u64,
    /// Blocks that have finished; it may lag.
    pub blocks_done: u64,
}

impl Monitor {
    /// One that passes what kernels print to `print`, and not to standard output.
    pub fn printing(print: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        let mut monitor = Self::default();
        monitor.core.console = warpsim_sim::Console::new(print);
        monitor
    }

    /// Ends the watched work soon, and any that starts later at once. A signal handler may call it.
    pub fn stop(&self) {
        self.core.cancel.store(true, Relaxed);
    }

    /// Undoes [`Self::stop`].
    pub(crate) fn resume(&self) {
        self.core.cancel.store(false, Relaxed);
    }

    /// The progress of the launch that is running, if one is.
    pub fn progress(&self) -> Option<Progress> {
        let current = self.current().clone()?;
        Some(Progress {
            blocks_done: self.core.blocks_done.load(Relaxed),
            ..current
        })
    }

    /// Fails once [`Self::stop`] has been called.
    pub(crate) fn check(&self) -> Result<()> {
        if self.core.cancel.load(Relaxed) {
            Err(Error::Interrupted)
        } else {
            Ok(())
        }
    }

    /// Says whether the running launch is all that can write memory, until it ends.
    pub(crate) fn set_unattended(&self, is_unattended: bool) {
        self.core.is_unattended.store(is_unattended, Relaxed);
    }

    pub(super) fn begin(&self, kernel: &str, blocks: u64) {
        *self.current() = Some(Progress {
            kernel: kernel.to_owned(),
            blocks,
            blocks_done: 0,
        });
    }

    pub(super) fn end(&self) {
        *self.current() = None;
    }

    fn current(&self) -> MutexGuard<'_, Option<Progress>> {
        self.current.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
