//! What warps did when, for pictures of a timed launch.

use super::Reason;
use super::time::{Tickets, Time};

/// Shorter stalls count as running.
const SHOWN_STALL: Time = 24;

/// Whose work goes in a [`Timeline`]. By default, the start of the first multiprocessor's.
#[derive(Clone, Copy, Debug)]
pub struct Drawing {
    /// So many, from the first.
    pub multiprocessors: u32,
    /// Only this block, and only this warp of a block.
    pub block: Option<u64>,
    pub warp: Option<u32>,
    /// Whether each instruction has an interval, with the stall before it however short.
    pub every_issue: bool,
    /// How many intervals there may be. Multiprocessors get equal shares, unless one block is drawn.
    pub most: usize,
}

impl Default for Drawing {
    fn default() -> Drawing {
        Drawing {
            multiprocessors: 1,
            block: None,
            warp: None,
            every_issue: false,
            most: 1 << 13,
        }
    }
}

/// A stretch of one warp's life, or of work that it has started.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub multiprocessor: u32,
    /// The warp's place there, which later blocks take over.
    pub slot: u32,
    pub block: u64,
    pub warp: u32,
    /// In cycles since the first block started.
    pub start: u64,
    pub end: u64,
    /// What took most of it; [`Reason::Selected`] for a run of short stalls.
    pub reason: Reason,
    /// The index of the instruction that issued in its last cycle, of the first of a run, or of the
    /// one that started the work.
    pub instruction: u32,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Timeline {
    /// Each warp's are in order.
    pub warps: Vec<Interval>,
    /// Asynchronous copies and products, from their issue until they are done.
    pub work: Vec<Interval>,
    /// Whether it stops early, at [`Drawing::most`].
    pub is_cut: bool,
}

/// Draws one group of multiprocessors, in the chip's times.
pub(super) struct Pen {
    drawing: Drawing,
    timeline: Timeline,
    /// The latest interval of each warp of the group.
    latest: Vec<usize>,
    /// Work from this index on may end at a ticket.
    unsettled: usize,
}

impl Pen {
    /// For one of so many `groups`, each with `size` multiprocessors, if it is drawn.
    pub fn new(mut drawing: Drawing, group: u32, groups: u32, size: u32) -> Option<Box<Pen>> {
        let drawn = groups.min(drawing.multiprocessors.div_ceil(size));
        (group < drawn).then(|| {
            drawing.most /= drawing.block.map_or(drawn as usize, |_| 1);
            Box::new(Pen {
                drawing,
                timeline: Timeline::default(),
                latest: Vec::new(),
                unsettled: 0,
            })
        })
    }

    fn takes(&mut self, interval: &Interval) -> bool {
        let (drawing, timeline) = (&self.drawing, &mut self.timeline);
        let is_picked = interval.multiprocessor < drawing.multiprocessors
            && drawing.block.is_none_or(|it| it == interval.block)
            && drawing.warp.is_none_or(|it| it == interval.warp);
        timeline.is_cut |= is_picked && timeline.warps.len() + timeline.work.len() >= drawing.most;
        is_picked && !timeline.is_cut
    }

    pub fn is_full(&self) -> bool {
        self.timeline.is_cut
    }

    /// Adds an issue of the group's warp `number`, whose longest wait had this length.
    pub fn issue(&mut self, number: usize, mut interval: Interval, stall: Time) {
        if !self.takes(&interval) {
            return;
        }
        if number >= self.latest.len() {
            self.latest.resize(number + 1, usize::MAX);
        }
        let is_short = stall < SHOWN_STALL && !self.drawing.every_issue;
        if is_short {
            interval.reason = Reason::Selected;
        }
        let intervals = &mut self.timeline.warps;
        match intervals.get_mut(self.latest[number]) {
            Some(last)
                if is_short
                    && (last.reason, last.block) == (Reason::Selected, interval.block)
                    && last.end >= interval.start =>
            {
                last.end = interval.end
            }
            _ => {
                self.latest[number] = intervals.len();
                intervals.push(interval);
            }
        }
    }

    pub fn work(&mut self, interval: Interval) {
        if self.takes(&interval) {
            self.timeline.work.push(interval);
        }
    }

    pub fn redeem(&mut self, tickets: &Tickets) {
        let work = &mut self.timeline.work;
        for interval in &mut work[self.unsettled..] {
            tickets.redeem(&mut interval.end);
        }
        self.unsettled = work.len();
    }

    /// Adds it all to the timeline of a launch whose blocks ran from `start` to `end`.
    pub fn finish(self, whole: &mut Timeline, start: Time, end: Time) {
        let shift = |interval: Interval| Interval {
            start: interval.start - start,
            end: interval.end.min(end).max(interval.start + 1) - start,
            ..interval
        };
        whole
            .warps
            .extend(self.timeline.warps.into_iter().map(shift));
        whole.work.extend(self.timeline.work.into_iter().map(shift));
        whole.is_cut |= self.timeline.is_cut;
    }
}
