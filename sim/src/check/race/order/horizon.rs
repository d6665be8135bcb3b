//! Order among clusters: fences, what each has published, and what the running warp has heard.

use super::{Order, Point, Stamp, Time, join};
use crate::simd::lanes_of;

/// How far a warp's work is visible to other clusters.
#[derive(Clone, Copy, Default)]
pub(super) struct Visible {
    released: Time,
    fenced: Time,
}

/// How an access stands to what the running warp does now.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::check::race) enum Standing {
    Before,
    /// It would come before, but for a fence.
    Unfenced,
    Apart,
}

impl Order {
    pub fn fence(&mut self) {
        self.release(Point::Fenced);
        let warps = self.warps;
        let clock = self.clock_mut();
        clock[warps + 1] = clock[warps];
    }

    /// Lets other clusters acquire what the running warp knows, at a mask of slots or from its last store.
    pub fn publish(&mut self, slots: u64) {
        let first = self.cluster.number as usize * self.warps;
        let mut all = std::mem::take(&mut self.visible);
        all.resize(all.len().max(first + self.warps), Visible::default());
        let (visible, fenced) = (
            &mut all[first..][..self.warps],
            self.released(Point::Fenced),
        );
        for (warp, (visible, &known)) in visible.iter_mut().zip(self.clock()).enumerate() {
            let own = Time::from(warp == self.warp) * self.cluster.warps[warp].last;
            visible.released = visible.released.max(known).max(own);
            visible.fenced = fenced.map_or(0, |fenced| fenced[warp]);
        }
        self.visible = all;
        lanes_of(slots).for_each(|slot| self.horizons[slot] = self.now);
    }

    /// Acquires what other clusters have published at a mask of slots.
    pub fn hear(&mut self, slots: u64) {
        let latest = lanes_of(slots).map(|slot| self.horizons[slot]).max();
        self.widen(latest.unwrap_or(0));
    }

    fn widen(&mut self, horizon: Time) {
        let warps = self.warps;
        let own = &mut self.clock_mut()[warps];
        *own = horizon.max(*own);
    }

    /// Acquires from a plain store. What its warp knew of others then is taken to be what it knows now.
    pub fn acquire_store(&mut self, store: Stamp, is_shared: bool) {
        if !is_shared && !self.is_member(store) {
            return self.widen(store.time());
        }
        if store.time() > self.clock()[store.warp()] {
            let mut known = self.cluster.clocks[self.row(store.warp())].to_vec();
            known[store.warp()] = store.time();
            join(self.clock_mut(), &known);
        }
    }

    pub fn cluster_of(&self, stamp: Stamp) -> u32 {
        if stamp.time() >= self.since {
            return self.cluster.number;
        }
        self.runs[self.runs.partition_point(|run| run.0 <= stamp.time()) - 1].1
    }

    pub fn is_member(&self, stamp: Stamp) -> bool {
        stamp.time() > self.cluster.start && self.cluster_of(stamp) == self.cluster.number
    }

    /// Leaves out program order within a lane. Only a plain store `needs_fence` to reach another cluster.
    pub fn standing(&self, stamp: Stamp, is_shared: bool, needs_fence: bool) -> Standing {
        let (time, clock) = (stamp.time(), self.clock());
        if time == 0 || is_shared || self.is_member(stamp) {
            return match time <= clock[stamp.warp()] {
                true => Standing::Before,
                false => Standing::Apart,
            };
        }
        let warp = self.cluster_of(stamp) as usize * self.warps + stamp.warp();
        let visible = self.visible.get(warp).copied().unwrap_or_default();
        let is_fenced =
            time <= visible.fenced || !self.coherence.marks_stores && time <= clock[self.warps + 1];
        match time <= visible.released.min(clock[self.warps]) {
            true if is_fenced || !needs_fence => Standing::Before,
            true => Standing::Unfenced,
            false => Standing::Apart,
        }
    }
}
