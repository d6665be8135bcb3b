//! Ends a launch that goes on for too long.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Mutex, OnceLock, PoisonError};
use std::time::{Duration, Instant};

use crate::Finding;

/// A thread reports after this many instructions, or after the limit if that is fewer.
const REPORT_EVERY: u64 = 1 << 12;

/// What one launch may take. It stops soon after any is passed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Limits {
    /// Warp instructions.
    pub instructions: Option<u64>,
    /// Of a timed launch.
    pub cycles: Option<u64>,
    /// Host time.
    pub time: Option<Duration>,
}

/// Why a launch was stopped from outside.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    Instructions(u64),
    Cycles(u64),
    Time(Duration),
    Cancelled,
}

/// What is left of a launch's limits.
#[derive(Default)]
pub(crate) struct Allowance {
    limits: Option<(Limits, Instant)>,
    spent: AtomicU64,
    pub passed: OnceLock<Reason>,
    /// Where the earliest work stood when it was stopped, with its ticket.
    whereabouts: Mutex<Option<(u64, Box<Finding>)>>,
}

/// One thread's count of instructions, at which it last reported.
#[derive(Default)]
pub(crate) struct Meter(u64);

impl Allowance {
    pub fn new(limits: Limits) -> Allowance {
        Allowance {
            limits: (limits != Limits::default()).then(|| (limits, Instant::now())),
            ..Allowance::default()
        }
    }

    /// Takes note that a thread has executed so many instructions in all.
    #[inline]
    pub fn charge(&self, meter: &mut Meter, total: u64) {
        let Some((limits, start)) = &self.limits else {
            return;
        };
        let (more, most) = (total - meter.0, limits.instructions.unwrap_or(u64::MAX));
        if more < REPORT_EVERY.min(most) {
            return;
        }
        meter.0 = total;
        if self.spent.fetch_add(more, Relaxed) + more > most {
            self.passed.get_or_init(|| Reason::Instructions(most));
        } else if let Some(time) = limits.time.filter(|&time| start.elapsed() > time) {
            self.passed.get_or_init(|| Reason::Time(time));
        }
    }

    /// Takes note that a timed launch has lasted so long, and has more to do.
    pub fn reach(&self, cycles: u64) {
        let most = self.limits.and_then(|(limits, _)| limits.cycles);
        if let Some(most) = most.filter(|&most| cycles > most) {
            self.passed.get_or_init(|| Reason::Cycles(most));
        }
    }

    pub fn note_whereabouts(&self, ticket: u64, finding: Box<Finding>) {
        let mut known = self
            .whereabouts
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        if known.as_ref().is_none_or(|known| ticket < known.0) {
            *known = Some((ticket, finding));
        }
    }

    pub fn take_whereabouts(&self) -> Option<Box<Finding>> {
        let mut known = self
            .whereabouts
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        known.take().map(|known| known.1)
    }
}
