//! Cycle-approximate timing, for any vendor's code.
//!
//! The handlers of a plain run give the results. Each warp runs ahead through straight-line code and
//! leaves a trail of its accesses; schedulers then issue those instructions as their schedules, the
//! pipes and the memories allow. What depends on time, such as a clock, an atomic or a test of a
//! barrier, is *gated*: it runs in the cycle in which it issues.

mod chip;
mod classify;
mod costs;
mod counts;
mod derive;
mod dispatch;
mod memory;
mod model;
mod sm;
mod stalled;
mod time;
mod timeline;

pub use chip::Chip;
pub use counts::{Counts, Issues, Reason, Traffic};
pub use model::Model;
pub use timeline::{Drawing, Interval, Timeline};

use crate::observer::Probes;

pub(crate) const PROBES: Probes = Probes {
    values: false,
    gated: classify::is_gated,
};

/// What timing a launch gives.
#[derive(Clone, Debug, PartialEq)]
pub struct Timed {
    /// From the launch until its last store is done, for the clusters that were timed.
    pub cycles: u64,
    /// What the rest would add. All other figures leave them out.
    pub extrapolated_cycles: u64,
    pub clusters: u64,
    /// How many had a block.
    pub multiprocessors: u32,
    /// Outside matrix products, as if every lane were active.
    pub flops: u64,
    pub counts: Counts,
    pub traffic: Traffic,
    /// What [`Chip::drawing`] asks for.
    pub timeline: Timeline,
}
