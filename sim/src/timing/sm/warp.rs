//! A warp as its scheduler sees it: what it issues next, and what that waits for.

use std::collections::VecDeque;
use std::ops::Range;

use crate::ir::COUNTERS;
use crate::machine::{Ending, WarpAt};
use crate::memory::racy::prefetch;
use crate::simd::lanes_of;
use crate::timing::Reason;
use crate::timing::costs::Cost;
use crate::timing::memory::Trail;
use crate::timing::time::{Tickets, Time, is_known};

/// A counter holds at most this many, and so no wait can tell any earlier ones apart.
const MOST_COUNTED: usize = 64;

/// A time to wait for, and what to call the wait.
pub(super) type Due = (Time, Reason);

fn later(first: Due, second: Due) -> Due {
    if second.0 > first.0 { second } else { first }
}

/// What has raised a counter, oldest first. Work lowers it in that order.
#[derive(Default)]
struct Counter(VecDeque<Due>);

/// What every issue reads comes first.
#[repr(C, align(64))]
pub(super) struct Warp {
    /// The instructions that it has run ahead through and not issued. Where there are none, the
    /// range is at a gated instruction.
    pub ahead: Range<u32>,
    /// The first of them that left an event on its trail.
    pub eventful: u32,
    pub code_line: u32,
    /// The cycle after its last issue, and the end of that instruction's stall count.
    pub since: Time,
    pub stalled: Time,
    /// Whatever else holds it, apart from counters.
    pub held: Due,
    /// When the counters let its next instruction go.
    pub counted: Due,
    pub resident: usize,
    pub at: WarpAt,
    pub scheduler: usize,
    pub slot: usize,
    /// Whether it waits for other warps, or has exited.
    pub is_parked: bool,
    /// Whether it has just woken from a test of a barrier, which hardware would now finish.
    pub has_woken: bool,
    /// Whether any of its times may be a ticket, and which counters may have one.
    pub has_tickets: bool,
    ticketed: u8,
    pub ending: Option<Ending>,
    /// The counters that some instruction does not wait down to zero. Only these need a history.
    partial: u8,
    pub trail: Trail,
    /// When each other counter is back at zero.
    cleared: [Due; COUNTERS],
    /// When the work in each of its [queues](crate::ir::Queue) completes, and its stores do.
    pub queues: [Time; 4],
    pub stores: Time,
    /// The same for its latest groups of matrix products.
    pub groups: VecDeque<Time>,
    counters: [Counter; COUNTERS],
}

impl Warp {
    pub fn new(
        resident: usize,
        at: WarpAt,
        (scheduler, slot): (usize, usize),
        trail: Trail,
        partial: u8,
    ) -> Warp {
        Warp {
            partial,
            cleared: Default::default(),
            resident,
            at,
            scheduler,
            slot,
            ahead: 0..0,
            ending: None,
            trail,
            is_parked: true,
            since: 0,
            stalled: 0,
            held: Due::default(),
            counted: Due::default(),
            code_line: u32::MAX,
            counters: Default::default(),
            queues: [0; 4],
            stores: 0,
            groups: VecDeque::new(),
            has_tickets: false,
            has_woken: false,
            ticketed: 0,
            eventful: 0,
        }
    }

    /// Makes it a warp of a block that starts at `now`.
    pub fn start(&mut self, now: Time) {
        for counter in lanes_of(self.partial.into()) {
            self.counters[counter % COUNTERS].0.clear();
        }
        self.cleared = Default::default();
        self.groups.clear();
        (self.is_parked, self.since, self.stalled, self.code_line) = (false, now, now, u32::MAX);
        (self.held, self.queues, self.stores) = (Due::default(), [0; 4], 0);
    }

    #[inline]
    pub fn hold(&mut self, (until, reason): Due, tickets: &mut Tickets) {
        if until > self.held.0 {
            self.held = (tickets.join(until, self.held.0), reason);
        }
    }

    #[inline]
    pub fn raise(&mut self, counters: u8, due: Due, now: Time, tickets: &mut Tickets) {
        self.ticketed |= if is_known(due.0) { 0 } else { counters };
        for counter in lanes_of((counters & !self.partial).into()) {
            let cleared = &mut self.cleared[counter % COUNTERS];
            *cleared = match cleared.0 <= now {
                true => due,
                false => (tickets.join(due.0, cleared.0), later(*cleared, due).1),
            };
        }
        for counter in lanes_of((counters & self.partial).into()) {
            let Counter(raised) = &mut self.counters[counter % COUNTERS];
            while raised.pop_front_if(|oldest| oldest.0 <= now).is_some() {}
            if raised.len() == MOST_COUNTED
                && let Some(oldest) = raised.pop_front()
            {
                raised[0].0 = tickets.join(raised[0].0, oldest.0);
            }
            raised.push_back(due);
        }
    }

    /// When an instruction's waits are over. That is a ticket if any of them is.
    #[inline]
    pub fn awaited(&self, cost: &Cost) -> Due {
        let mut due = Due::default();
        for counter in lanes_of((cost.awaited & !self.partial).into()) {
            due = later(due, self.cleared[counter % COUNTERS]);
        }
        for counter in lanes_of((cost.awaited & self.partial).into()) {
            let Counter(raised) = &self.counters[counter % COUNTERS];
            let needed = raised
                .len()
                .saturating_sub(cost.most[counter % COUNTERS].into());
            due = raised.iter().take(needed).copied().fold(due, later);
        }
        due
    }

    /// Notes the next instruction on its trail.
    #[inline]
    pub fn find_event(&mut self) {
        let next = self.trail.events.get(self.trail.played);
        self.eventful = next.map_or(u32::MAX, |event| event.instruction);
    }

    /// Has the host fetch the warp itself.
    #[inline]
    pub fn prefetch(&self) {
        let start = std::ptr::from_ref(self).cast::<u8>();
        let size = match self.partial {
            0 => std::mem::offset_of!(Warp, counters),
            _ => size_of::<Warp>(),
        };
        (0..size)
            .step_by(64)
            .for_each(|at| prefetch(start.wrapping_add(at)));
    }

    /// The same for what it points to.
    #[inline]
    pub fn prefetch_lists(&self) {
        self.trail.prefetch();
        for counter in lanes_of(self.partial.into()) {
            let (oldest, _) = self.counters[counter % COUNTERS].0.as_slices();
            prefetch(oldest.as_ptr().cast());
        }
    }

    pub fn redeem(&mut self, tickets: &Tickets) {
        for counter in lanes_of(std::mem::take(&mut self.ticketed).into()) {
            tickets.redeem(&mut self.cleared[counter % COUNTERS].0);
            if self.partial >> counter & 1 != 0 {
                let Counter(raised) = &mut self.counters[counter % COUNTERS];
                raised.iter_mut().for_each(|due| tickets.redeem(&mut due.0));
            }
        }
        let others = self
            .queues
            .iter_mut()
            .chain([&mut self.stores, &mut self.held.0]);
        others.for_each(|time| tickets.redeem(time));
        self.has_tickets = false;
    }
}
