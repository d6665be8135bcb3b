//! Happens-before among warps.
//!
//! A warp's run is cut into *epochs* wherever it synchronises. Each has a time, in the order of the
//! whole launch. Of its own cluster a warp knows each warp's latest epoch that comes before it. That
//! includes itself, since its lanes are ordered only up to where they last met. Of other clusters it
//! knows one time, a *horizon*: what they had released by then comes before it. That can hide a race,
//! but never invents one, and costs the same for any grid.

mod horizon;

use std::collections::HashMap;

pub(super) use horizon::Standing;
use horizon::Visible;

use super::shadow::Stamp;
use crate::ir::Coherence;
use crate::simd::lanes_of;

pub(super) type Time = u32;

/// After its warps, a clock has its horizon, and the one that it had at its last fence.
const HORIZONS: usize = 2;
/// The addresses of each memory share so many [`Point`]s.
const SLOTS: usize = 64;

/// An access to more slots than this counts as one to them all.
const FEW_SLOTS: u32 = 4;

pub(super) fn slot_of(address: u64) -> u64 {
    1 << ((address / 8).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 58)
}

/// Something that warps of one cluster release to and acquire from.
#[derive(Clone, Copy)]
pub(super) enum Point {
    /// What the cluster's fences have covered, and its proxy fences.
    Fenced,
    Proxied,
    /// The cluster's barrier, in even and in odd rounds.
    Cluster(bool),
    /// For shared or global memory: a slot; all that have been released to many at once; and all releases.
    Slot(bool, usize),
    Scattered(bool),
    Any(bool),
    /// These belong to the running warp's block or team.
    Barrier(u8),
    Team,
    /// The warps that have exited, of the block with this rank.
    Exits(usize),
}

#[derive(Clone, Copy, Default)]
struct Warp {
    /// That of its epoch, or 0 until it makes an access in it; and the last that it had.
    time: Time,
    last: Time,
    /// The round of the cluster's barrier that it last arrived in.
    round: bool,
    /// What it is asleep on. It acquires that when it next does anything.
    awaits: Option<Point>,
}

/// What has been released to a phase barrier, and how much of that its ended phases hold.
struct Phase {
    is_odd: bool,
    released: Vec<Time>,
    ended: Vec<Time>,
}

#[derive(Default)]
pub(super) struct ClusterOrder {
    number: u32,
    /// The time before it started.
    start: Time,
    warps: Vec<Warp>,
    clocks: Vec<Time>,
    /// A clock for each point, and whether it has been released to.
    points: Vec<Time>,
    is_set: Vec<bool>,
    phases: HashMap<u32, Phase>,
}

pub(super) struct Order {
    coherence: Coherence,
    /// In a block, and in a cluster.
    block_warps: usize,
    warps: usize,
    now: Time,
    /// The first time of each unbroken run of a cluster, and its number; and that of the present run.
    runs: Vec<(Time, u32)>,
    pub since: Time,
    /// By the warp's number in the launch.
    visible: Vec<Visible>,
    /// The latest release to each slot of global memory.
    horizons: [Time; SLOTS],
    /// The running cluster, and the running warp's number in it.
    pub cluster: ClusterOrder,
    pub warp: usize,
}

#[inline]
fn join(into: &mut [Time], from: &[Time]) {
    (into.iter_mut().zip(from)).for_each(|(own, &other)| *own = other.max(*own));
}

impl Order {
    pub fn new(coherence: Coherence, block_warps: usize, blocks: usize) -> Order {
        Order {
            coherence,
            block_warps,
            warps: block_warps * blocks,
            now: 0,
            runs: Vec::new(),
            since: 1,
            visible: Vec::new(),
            horizons: [0; SLOTS],
            cluster: ClusterOrder::default(),
            warp: 0,
        }
    }

    /// Whether a stamp has room for the running warp and its next epoch.
    #[inline]
    pub fn has_room(&self) -> bool {
        self.warps <= Stamp::WARPS && self.now < Stamp::LAST_TIME
    }

    /// Makes the running cluster a new one.
    pub fn start(&mut self, number: u64) {
        let points = self.index(Point::Exits(self.warps / self.block_warps));
        let (width, cluster) = (self.warps + HORIZONS, &mut self.cluster);
        (cluster.number, cluster.start) = (number as u32, self.now);
        cluster.warps.clear();
        cluster.warps.resize(self.warps, Warp::default());
        cluster.clocks.resize(self.warps * width, 0);
        for clock in cluster.clocks.chunks_exact_mut(width) {
            clock.fill(self.now);
            clock[self.warps..].fill(0);
        }
        cluster.points.resize(points * width, 0);
        cluster.is_set.clear();
        cluster.is_set.resize(points, false);
        cluster.phases.clear();
    }

    /// The running cluster starts or goes on.
    pub fn resume(&mut self) {
        self.since = self.now + 1;
        self.cluster.warps.iter_mut().for_each(|warp| warp.time = 0);
    }

    fn index(&self, point: Point) -> usize {
        const OWNED: usize = 8 + 2 * SLOTS;
        let (blocks, rank) = (self.warps / self.block_warps, self.warp / self.block_warps);
        match point {
            Point::Fenced => 0,
            Point::Proxied => 1,
            Point::Cluster(round) => 2 + usize::from(round),
            Point::Scattered(is_global) => 4 + usize::from(is_global),
            Point::Any(is_global) => 6 + usize::from(is_global),
            Point::Slot(is_global, slot) => 8 + SLOTS * usize::from(is_global) + slot,
            Point::Barrier(id) => OWNED + 32 * rank + usize::from(id),
            Point::Team => OWNED + 32 * rank + 16 + self.warp % self.block_warps / 4,
            Point::Exits(rank) => OWNED + 32 * blocks + rank,
        }
    }

    #[inline(always)]
    fn row(&self, index: usize) -> std::ops::Range<usize> {
        let width = self.warps + HORIZONS;
        index * width..(index + 1) * width
    }

    /// The running warp's clock, without its horizons.
    #[inline(always)]
    pub fn known(&self) -> &[Time] {
        &self.clock()[..self.warps]
    }

    #[inline(always)]
    fn clock(&self) -> &[Time] {
        &self.cluster.clocks[self.row(self.warp)]
    }

    #[inline(always)]
    fn clock_mut(&mut self) -> &mut [Time] {
        let row = self.row(self.warp);
        &mut self.cluster.clocks[row]
    }

    /// What has been released to a point.
    fn released(&self, point: Point) -> Option<&[Time]> {
        let index = self.index(point);
        self.cluster.is_set[index].then(|| &self.cluster.points[self.row(index)])
    }

    /// The time of an access that the running warp makes now.
    #[inline(always)]
    pub fn time(&mut self) -> Time {
        match self.cluster.warps[self.warp].time {
            0 => self.begin_epoch(),
            time => time,
        }
    }

    fn begin_epoch(&mut self) -> Time {
        self.wake();
        self.now += 1;
        let (now, warp) = (self.now, self.warp);
        if now == self.since {
            self.runs.push((now, self.cluster.number));
        }
        (self.cluster.warps[warp].time, self.cluster.warps[warp].last) = (now, now);
        if !self.coherence.lanes_drift {
            self.clock_mut()[warp] = now;
        }
        now
    }

    #[inline]
    pub fn end_epoch(&mut self) {
        self.cluster.warps[self.warp].time = 0;
    }

    /// Orders what the running warp's lanes have done before what they do next.
    #[inline]
    pub fn join_lanes(&mut self) {
        let (warp, last) = (self.warp, self.cluster.warps[self.warp].last);
        let own = &mut self.clock_mut()[warp];
        *own = last.max(*own);
        self.end_epoch();
    }

    /// A warp that waits does nothing more until the wait is over.
    pub fn await_later(&mut self, point: Point) {
        self.wake();
        self.cluster.warps[self.warp].awaits = Some(point);
        self.end_epoch();
    }

    #[inline]
    pub fn wake(&mut self) {
        if let Some(point) = self.cluster.warps[self.warp].awaits.take() {
            self.acquire(point);
            if let Point::Cluster(_) = point {
                (0..self.warps / self.block_warps).for_each(|it| self.acquire(Point::Exits(it)));
            }
        }
    }

    /// The cluster's barrier, in the running warp's last round or in its `next`.
    pub fn round(&mut self, next: bool) -> Point {
        let round = &mut self.cluster.warps[self.warp].round;
        *round ^= next;
        Point::Cluster(*round)
    }

    pub fn release(&mut self, point: Point) {
        self.wake();
        let index = self.index(point);
        let (own, to, cluster) = (self.row(self.warp), self.row(index), &mut self.cluster);
        let (clock, point) = (&cluster.clocks[own], &mut cluster.points[to]);
        match std::mem::replace(&mut cluster.is_set[index], true) {
            true => join(point, clock),
            false => point.copy_from_slice(clock),
        }
        point[self.warp] = point[self.warp].max(cluster.warps[self.warp].last);
        self.end_epoch();
    }

    pub fn acquire(&mut self, point: Point) {
        let index = self.index(point);
        let (own, from, cluster) = (self.row(self.warp), self.row(index), &mut self.cluster);
        if cluster.is_set[index] {
            join(&mut cluster.clocks[own], &cluster.points[from]);
        }
        self.join_lanes();
    }

    pub fn release_slots(&mut self, is_global: bool, slots: u64) {
        self.release(Point::Any(is_global));
        match slots.count_ones() {
            ..=FEW_SLOTS => lanes_of(slots).for_each(|it| self.release(Point::Slot(is_global, it))),
            _ => self.release(Point::Scattered(is_global)),
        }
    }

    pub fn acquire_slots(&mut self, is_global: bool, slots: u64) {
        if slots.count_ones() > FEW_SLOTS {
            return self.acquire(Point::Any(is_global));
        }
        self.acquire(Point::Scattered(is_global));
        lanes_of(slots).for_each(|slot| self.acquire(Point::Slot(is_global, slot)));
    }

    /// Lets some warps of the running block pass a barrier.
    pub fn pass(&mut self, id: u8, warps: u64) {
        let rank = self.warp / self.block_warps;
        let (barrier, exits) = (
            self.index(Point::Barrier(id)),
            self.index(Point::Exits(rank)),
        );
        for point in [barrier, exits] {
            for warp in lanes_of(warps * u64::from(self.cluster.is_set[point])) {
                let (own, from) = (self.row(rank * self.block_warps + warp), self.row(point));
                join(&mut self.cluster.clocks[own], &self.cluster.points[from]);
            }
        }
        self.cluster.is_set[barrier] = false;
    }

    /// The running warp signals a phase barrier, or else passes it, while its phase `is_odd` or not.
    pub fn meet_phase(&mut self, barrier: u32, is_odd: bool, signals: bool) {
        self.wake();
        let (own, cluster) = (self.row(self.warp), &mut self.cluster);
        let phase = cluster.phases.entry(barrier).or_insert_with(|| Phase {
            is_odd,
            released: vec![0; own.len()],
            ended: vec![0; own.len()],
        });
        if std::mem::replace(&mut phase.is_odd, is_odd) != is_odd {
            phase.ended.copy_from_slice(&phase.released);
        }
        if signals {
            join(&mut phase.released, &cluster.clocks[own]);
            let last = cluster.warps[self.warp].last;
            phase.released[self.warp] = phase.released[self.warp].max(last);
            self.end_epoch();
        } else {
            join(&mut cluster.clocks[own], &phase.ended);
            self.join_lanes();
        }
    }

    /// Whether a store to shared memory has been covered by a proxy fence, or is an earlier cluster's.
    pub fn is_proxied(&self, store: Stamp) -> bool {
        let covered = self.released(Point::Proxied);
        store.time() <= covered.map_or(self.cluster.start, |it| it[store.warp()])
    }
}
