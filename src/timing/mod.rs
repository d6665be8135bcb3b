//! Timed launches, and what is made of them: profiles, a page, and a comparison with a baseline.
//!
//! Set [`Options::timing`](crate::Options::timing), and each launch's [`Statistics`](crate::Statistics)
//! has its cycles and a [`Profile`].

mod baseline;
mod charts;
mod html;
mod measure;
pub(crate) mod models;
mod profile;
mod summary;

use std::collections::HashMap;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use warpsim_sim::timing::{Chip, Timed};

pub use baseline::{Baseline, Comparison};
pub(crate) use measure::Measurement;
pub use models::text_of as model_text;
pub use profile::{InstructionProfile, Profile, Profiles, Span, Stalls, TimedLaunch};

use crate::error::input;
use crate::{Gpu, Result};
use models::Figures;

/// Only so many launches of one kernel have a profile of each instruction.
const DETAILED_LAUNCHES: u32 = 16;
/// A sample's pace is that of its later waves, so it needs some.
const FEWEST_WAVES: u32 = 3;

/// How to time launches.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Timing {
    /// Times only the blocks that fill the GPU this many times, runs the rest plain, and extrapolates.
    pub waves: Option<u32>,
    /// Whether each kernel's first profile has a timeline.
    pub timeline: bool,
}

/// A device's means of timing.
pub(crate) struct Timer {
    pub timing: Timing,
    gpu: &'static Gpu,
    figures: Figures,
    /// A launch takes it while it runs. Another at the same time starts a cold one.
    chip: Mutex<Option<Chip>>,
    cycles: AtomicU64,
    /// How many times each kernel has been timed, by symbol.
    launches: Mutex<HashMap<String, u32>>,
}

impl Timer {
    pub fn new(gpu: &'static Gpu, timing: Timing) -> Result<Timer> {
        if timing.waves.is_some_and(|waves| waves < FEWEST_WAVES) {
            return Err(input!(
                "a sample needs at least {FEWEST_WAVES} waves of blocks"
            ));
        }
        Ok(Timer {
            timing,
            gpu,
            figures: models::of(gpu)?,
            chip: Mutex::default(),
            cycles: AtomicU64::new(0),
            launches: Mutex::default(),
        })
    }

    /// Has `launch` run on the chip, with so many waves timed.
    pub fn time<T>(&self, launch: impl FnOnce(&mut Chip, Option<u32>) -> (T, Timed)) -> (T, Timed) {
        let kept = || self.chip.lock().expect("no thread panics with it");
        let taken = kept().take();
        let mut chip = taken.unwrap_or_else(|| Chip::new(self.gpu, &self.figures.model));
        let (outcome, timed) = launch(&mut chip, self.timing.waves);
        self.cycles
            .fetch_add(timed.cycles + timed.extrapolated_cycles, Relaxed);
        *kept() = Some(chip);
        (outcome, timed)
    }

    /// How long its launches have taken, one after another.
    pub fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.cycles.load(Relaxed) * 1000 / u64::from(self.gpu.clock_mhz))
    }

    /// Counts a launch of a kernel, and gives how many came before.
    fn count(&self, symbol: &str) -> u32 {
        let mut launches = self.launches.lock().expect("no thread panics with it");
        let count = launches.entry(symbol.to_owned()).or_default();
        std::mem::replace(count, count.saturating_add(1))
    }
}
