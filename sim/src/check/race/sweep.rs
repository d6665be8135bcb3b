//! The usual case: stamps the cells of an access, and sets aside those that are not plainly in order.

use super::order::Time;
use super::roles::Roles;
use super::shadow::{PAGE, Page, Shadow, Stamp};
use crate::check::touch::{Run, Touch};
use crate::memory::racy;
use crate::simd::lanes_of;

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
    /// The running warp's.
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

    #[inline(always)]
    fn read<const N: usize>(&mut self, page: &mut Page<N>, cell: usize, at: u64, new: Stamp) {
        let reads = &mut page.reads[cell];
        // Of unordered reads, a later write is the likeliest to race with the oldest.
        let replaces = self.follows::<N>(reads[0], new);
        match N {
            2 => reads[usize::from(!replaces) % N] = new,
            _ => reads[0] = std::hint::select_unpredictable(replaces, new, reads[0]),
        }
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
