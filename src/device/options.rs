//! How the host does a device's work.

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::{env, thread};

pub use warpsim_sim::{Optimise, SimdLevel};

use crate::error::input;
use crate::timing::Timing;
use crate::trace::Recorder;
use crate::{Checks, Error, Pattern, Result, words};

/// More than any host has cores, and few enough for the system to start.
const MAX_THREADS: usize = 1024;

/// How a device runs its launches.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// By default, one for each core. No result depends on it, nor on the SIMD level.
    pub threads: Option<NonZeroUsize>,
    /// By default, the level that `WARPSIM_SIMD` names, or else the host's best.
    pub simd: Option<SimdLevel>,
    /// By default, what `WARPSIM_OPTIMISE` says, or else when a kernel has run for long enough.
    pub optimise: Option<Optimise>,
    /// Whether to count cycles, and how.
    pub timing: Option<Timing>,
    /// What to look for, and when to give up.
    pub checks: Checks,
    /// The kernels to time, check and record. By default, all.
    pub only: Option<Pattern>,
    /// What records the launches, if anything.
    pub recorder: Option<Arc<Recorder>>,
}

/// Options with the defaults filled in.
pub(crate) struct Host {
    pub(super) threads: usize,
    pub(crate) simd: SimdLevel,
    pub(super) optimise: Optimise,
}

/// The SIMD level with this name, whether or not the host has it.
pub fn simd_level(name: &str) -> Result<SimdLevel> {
    let found = SimdLevel::ALL
        .into_iter()
        .find(|level| level.name().eq_ignore_ascii_case(name));
    found.ok_or_else(|| {
        Error::Input(words::unknown(
            "SIMD level",
            name,
            SimdLevel::ALL.map(SimdLevel::name),
        ))
    })
}

impl Options {
    pub(crate) fn host(&self) -> Result<Host> {
        let threads = self
            .threads
            .or_else(|| thread::available_parallelism().ok())
            .map_or(1, NonZeroUsize::get);
        if self.threads.is_some() && threads > MAX_THREADS {
            return Err(input!(
                "{threads} threads are too many; the limit is {MAX_THREADS}"
            ));
        }
        let simd = self.simd()?;
        Ok(Host {
            threads,
            simd,
            optimise: self.optimise()?,
        })
    }

    fn optimise(&self) -> Result<Optimise> {
        let name = env::var("WARPSIM_OPTIMISE").unwrap_or_default();
        Ok(match (self.optimise, &*name.to_lowercase()) {
            (Some(optimise), _) => optimise,
            (None, "" | "auto") => Optimise::Auto,
            (None, "always") => Optimise::Always,
            (None, "never") => Optimise::Never,
            _ => {
                return Err(input!(
                    "WARPSIM_OPTIMISE is `{name}`, not auto, always or never"
                ));
            }
        })
    }

    pub(crate) fn simd(&self) -> Result<SimdLevel> {
        Ok(match (self.simd, env::var("WARPSIM_SIMD")) {
            (Some(level), _) => available(level)?,
            (None, Ok(name)) if !name.is_empty() => simd_level(&name)
                .and_then(available)
                .map_err(|error| error.at("WARPSIM_SIMD"))?,
            (None, _) => SimdLevel::best(),
        })
    }
}

fn available(level: SimdLevel) -> Result<SimdLevel> {
    match level.is_available() {
        true => Ok(level),
        false => Err(input!(
            "this CPU lacks {}; its best level is {}",
            level.name(),
            SimdLevel::best().name()
        )),
    }
}
