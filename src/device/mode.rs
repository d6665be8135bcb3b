//! How a device times, checks and records its launches. A test runner changes it between tests.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, PoisonError};

use crate::error::input;
use crate::timing::Timer;
use crate::trace::Session;
use crate::words::count;
use crate::{Checks, Device, Finding, FindingKind, Gpu, Limits, Options, Outcome, Pattern, Result};

pub(super) struct Mode {
    pub timer: Option<Timer>,
    pub only: Option<Pattern>,
    pub recording: Option<Session>,
    pub checks: Checks,
    /// What has been spent of the budget.
    instructions: AtomicU64,
    cycles: AtomicU64,
}

impl Mode {
    pub fn new(gpu: &'static Gpu, options: Options) -> Result<Self> {
        let checks = options.checks;
        if options.timing.is_some() && (checks.thorough || checks.seed.is_some()) {
            return Err(input!(
                "a timed run has its own order, so it takes neither --check nor --seed"
            ));
        }
        if options.timing.is_none() && checks.limits.cycles.or(checks.budget.cycles).is_some() {
            return Err(input!("a limit on cycles needs timing"));
        }
        let timer = options.timing.map(|timing| Timer::new(gpu, timing));
        Ok(Self {
            timer: timer.transpose()?,
            only: options.only,
            recording: options.recorder.map(Session::new),
            checks,
            instructions: AtomicU64::new(0),
            cycles: AtomicU64::new(0),
        })
    }

    /// Those of the next launch: its own, or what is left of the budget.
    pub fn limits(&self) -> Limits {
        let Checks { limits, budget, .. } = self.checks;
        let least = |own: Option<u64>, all: Option<u64>, spent: &AtomicU64| {
            let left = all.map(|all| all.saturating_sub(spent.load(Relaxed)));
            own.into_iter().chain(left).min()
        };
        Limits {
            instructions: least(limits.instructions, budget.instructions, &self.instructions),
            cycles: least(limits.cycles, budget.cycles, &self.cycles),
            ..limits
        }
    }

    /// A launch can be too short to notice its limit. If it passes the budget, it fails once it has ended.
    pub fn spend(&self, mut outcome: Outcome) -> Outcome {
        let (launch, budget) = (&outcome.statistics, self.checks.budget);
        for (spent, more, most, unit) in [
            (
                &self.instructions,
                launch.instructions,
                budget.instructions,
                "warp instruction",
            ),
            (
                &self.cycles,
                launch.cycles.unwrap_or(0),
                budget.cycles,
                "cycle",
            ),
        ] {
            let total = spent.fetch_add(more, Relaxed) + more;
            if let Some(most) = most.filter(|&most| total > most && launch.completed) {
                let message = format!(
                    "`{}` passed the budget of {}",
                    launch.name,
                    count(most, unit)
                );
                outcome.finding = Some(Finding::new(FindingKind::Timeout, message));
            }
        }
        outcome
    }
}

impl Device {
    pub(super) fn mode(&self) -> Arc<Mode> {
        Arc::clone(&self.mode.lock().unwrap_or_else(PoisonError::into_inner))
    }

    pub(crate) fn is_checking(&self) -> bool {
        self.mode().checks.thorough
    }

    /// Later launches follow `options`, with cold caches and a whole budget. Threads and SIMD stay.
    pub(crate) fn change_mode(&self, options: Options) -> Result<()> {
        let mode = Mode::new(self.gpu, options)?.into();
        *self.mode.lock().unwrap_or_else(PoisonError::into_inner) = mode;
        Ok(())
    }

    /// Tells a trace the type of the elements at an address, which the debugger then shows them in.
    pub(super) fn declare_at(&mut self, address: u64, element: crate::Type) {
        let mode = self.mode.get_mut().unwrap_or_else(PoisonError::into_inner);
        let mode = Arc::get_mut(mode).expect("only a launch shares it");
        if let Some(recording) = &mut mode.recording {
            recording.declare(address, element);
        }
    }
}
