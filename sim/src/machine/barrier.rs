//! A barrier among the warps of a block. Sets of warps are masks.

use std::num::NonZeroU32;

use super::Arrival;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Barrier {
    pub arrived: u64,
    /// A warp that does not wait can arrive more than once.
    pub arrivals: u32,
    pub waiting: u64,
    /// How many threads complete it, unless that is all that are live.
    pub threads: Option<u32>,
    /// The lanes that have arrived, and above them, those that voted true. Kept as two words, they are
    /// added as a vector, and a wide read of narrow writes stalls the host.
    counts: u64,
}

impl Barrier {
    #[inline]
    pub fn arrive(&mut self, warp: usize, arrival: Arrival) {
        self.arrived |= 1 << warp;
        self.arrivals += 1;
        self.waiting |= u64::from(arrival.wait) << warp;
        self.threads = arrival.threads.map(NonZeroU32::get);
        self.counts = self
            .counts
            .wrapping_add(u64::from(arrival.votes) << 32 | u64::from(arrival.lanes));
    }

    /// How many lanes voted true, and how many voted.
    #[inline]
    pub fn votes(&self) -> (u32, u32) {
        ((self.counts >> 32) as u32, self.counts as u32)
    }

    #[inline]
    pub fn is_complete(&self, live: u64, lanes: u32) -> bool {
        match self.threads {
            Some(threads) => self.arrivals * lanes >= threads,
            None => self.arrived != 0 && live & !self.arrived == 0,
        }
    }
}
