//! The usual case: stamps the cells of an access, and sets aside those that are not plainly in order.

use std::ops::Range;

use super::order::Time;
use super::roles::Roles;
use super::shadow::{PAGE, Page, Shadow, Stamp};
use crate::check::touch::{Run, Touch};
use crate::memory::racy;
use crate::simd::lanes_of;

/// From so many cells on, it pays to look at a run as a whole.
const MANY_CELLS: usize = 8;

/// A cell that needs a closer look, with what it held before.
#[derive(Clone, Copy)]
pub(super) struct Doubt {
    pub address: u64,
    pub bytes: usize,
    pub new: Stamp,
    pub write: Stamp,
    pub reads: [Stamp; 2],
}

pub(super) struct Sweep<'a> {
    pub roles: &'a Roles,
    /// The running warp's, of the cluster's warps.
    pub clock: &'a [Time],
    /// Global stamps from this time on are the running cluster's.
    pub since: Time,
    /// That of lane 0, and the logarithm of each lane's bytes.
    pub stamp: Stamp,
    pub lane_shift: u32,
    pub doubts: &'a mut Vec<Doubt>,
}

impl Sweep<'_> {
    /// Whether `old` is known at a glance to come before `new`. Shared memory has two reads to a
    /// cell, and what earlier clusters left there is before any clock.
    #[inline(always)]
    fn follows<const N: usize>(&self, old: Stamp, new: Stamp) -> bool {
        let is_known = || (old.time() <= self.clock[old.warp()]) | old.is_by_thread_of(new);
        match N {
            2 => is_known(),
            _ => (old.time() == 0) | ((old.time() >= self.since) & is_known()),
        }
    }

    #[inline(never)]
    pub fn runs<const N: usize, const WRITES: bool>(
        mut self,
        shadow: &mut impl Shadow<N>,
        runs: impl Iterator<Item = Run>,
    ) {
        for run in runs {
            let many = u64::from(run.is_repeated) * Stamp::MANY_LANES;
            let first = self.stamp.plus_lanes(run.lane.into()).with(many);
            let (mut at, end) = (run.start, run.start.saturating_add(run.bytes));
            let page = shadow.page(at);
            let cells = if WRITES {
                page.writes.len()
            } else {
                page.reads.len()
            };
            // The usual run is one cell.
            if (run.bytes == 1 << page.shift)
                & (at & (run.bytes.wrapping_sub(1)) == 0)
                & (cells != 0)
            {
                self.visit::<N, WRITES>(page, page.cell(at), at, first);
                continue;
            }
            while at < end {
                let (page, stop) = (
                    shadow.page(at),
                    end.min((at | (PAGE - 1)).saturating_add(1)),
                );
                let fit = (at | stop).trailing_zeros();
                let is_new = if WRITES {
                    page.writes.is_empty()
                } else {
                    page.reads.is_empty()
                };
                if (fit < page.shift) | is_new {
                    page.prepare(fit, WRITES, self.roles);
                }
                let (mut cell, bytes) = (page.cell(at), 1 << page.shift);
                let cells = cell..cell + ((stop - at) >> page.shift) as usize;
                let (offset, shifts) = (at - run.start, [page.shift, self.lane_shift]);
                let stamps = (0..)
                    .map(|nth: u64| first.plus_lanes((offset + (nth << shifts[0])) >> shifts[1]));
                if !WRITES && cells.len() >= MANY_CELLS && self.read_all(page, cells, stamps) {
                    at = stop;
                    continue;
                }
                loop {
                    let new = first.plus_lanes((at - run.start) >> self.lane_shift);
                    self.visit::<N, WRITES>(page, cell, at, new);
                    (cell, at) = (cell + 1, at + bytes);
                    if at >= stop {
                        break;
                    }
                }
            }
        }
    }

    #[inline(always)]
    fn visit<const N: usize, const WRITES: bool>(
        &mut self,
        page: &mut Page<N>,
        cell: usize,
        at: u64,
        new: Stamp,
    ) {
        match WRITES {
            true => self.write(page, cell, at, new),
            false => self.read(page, cell, at, new),
        }
    }

    /// Reads many cells without asking whose their stamps are, if all their writes are long past.
    #[inline(always)]
    fn read_all<const N: usize>(
        &self,
        page: &mut Page<N>,
        cells: Range<usize>,
        stamps: impl Iterator<Item = Stamp>,
    ) -> bool {
        // Every warp's accesses up to this time come before.
        let floor = self
            .clock
            .iter()
            .fold(Time::MAX, |least, &time| least.min(time));
        let since = if N == 2 { 0 } else { self.since };
        let is_past =
            |old: Stamp| (old.time() == 0) | (old.time() >= since) & (old.time() <= floor);
        let writes = page.writes.get(cells.clone()).unwrap_or_default();
        if !writes.iter().fold(true, |all, &write| all & is_past(write)) {
            return false;
        }
        for (reads, new) in page.reads[cells].iter_mut().zip(stamps) {
            let old = reads[0];
            let is_own = N == 1 && (old.time() >= since) & old.is_by_thread_of(new);
            keep(reads, is_past(old) | is_own, new);
        }
        true
    }

    #[inline(always)]
    fn read<const N: usize>(&mut self, page: &mut Page<N>, cell: usize, at: u64, new: Stamp) {
        let reads = &mut page.reads[cell];
        keep(reads, self.follows::<N>(reads[0], new), new);
        if let Some(&write) = page.writes.get(cell)
            && !self.follows::<N>(write, new)
        {
            doubt(self.doubts, (at, page.shift), new, write, &[]);
        }
    }

    #[inline(always)]
    fn write<const N: usize>(&mut self, page: &mut Page<N>, cell: usize, at: u64, new: Stamp) {
        let old = page.writes[cell];
        let follows = self.follows::<N>(old, new);
        let is_plain = if new.has(Stamp::ATOMIC) && old.has(Stamp::ATOMIC) {
            page.writes[cell] = std::hint::select_unpredictable(follows, new, old);
            true
        } else {
            page.writes[cell] = new;
            let is_special = new.has(Stamp::ATOMIC) | old.has(Stamp::MANY_WARPS);
            (old.time() == 0) | (follows & !is_special & !old.is_beside(new))
        };
        let reads = page.reads.get(cell).map_or(&[][..], |reads| reads);
        if !(is_plain && reads.iter().all(|&read| self.follows::<N>(read, new))) {
            doubt(self.doubts, (at, page.shift), new, old, reads);
        }
    }
}

/// Of unordered reads, a later write is the likeliest to race with the oldest.
#[inline(always)]
fn keep<const N: usize>(reads: &mut [Stamp; N], follows: bool, new: Stamp) {
    match N {
        2 => reads[usize::from(!follows) % N] = new,
        _ => reads[0] = std::hint::select_unpredictable(follows, new, reads[0]),
    }
}

#[cold]
fn doubt(all: &mut Vec<Doubt>, cell: (u64, u32), new: Stamp, write: Stamp, reads: &[Stamp]) {
    all.push(Doubt {
        address: cell.0,
        bytes: 1 << cell.1,
        new,
        write,
        reads: [0, 1].map(|at| reads.get(at).copied().unwrap_or_default()),
    });
}

/// Has the host fetch the cells of scattered lanes. In a loop this short, its cache misses overlap.
#[inline(never)]
pub(super) fn prefetch<const N: usize>(shadow: &mut impl Shadow<N>, touch: &Touch) {
    for lane in lanes_of(touch.starts) {
        let address = touch.address(lane);
        let page = shadow.page(address);
        racy::prefetch(page.reads.as_ptr().wrapping_add(page.cell(address)).cast());
        if !page.writes.is_empty() {
            racy::prefetch(page.writes.as_ptr().wrapping_add(page.cell(address)).cast());
        }
    }
}

/// Visits the address and the write of each cell of a run that has one, and changes no cell's size.
#[inline]
pub(super) fn each_write<const N: usize>(
    shadow: &mut impl Shadow<N>,
    run: Run,
    mut visit: impl FnMut(u64, &mut Stamp),
) {
    let mut at = run.start;
    while at < run.start.saturating_add(run.bytes) {
        let page = shadow.page(at);
        let (cell, last) = (page.cell(at), (1 << page.shift) - 1);
        if let Some(write) = page.writes.get_mut(cell).filter(|it| it.time() != 0) {
            visit(at, write);
        }
        at = (at | last).saturating_add(1);
    }
}
