//! One of a multiprocessor's schedulers, with its pipes and its register banks.

use crate::simd::lanes_of;
use crate::timing::costs::Cost;
use crate::timing::model::{MOST_QUEUED, PIPES, Preference, REGISTER_BANKS};
use crate::timing::time::{NEVER, Time};

/// Operands are read over this many cycles, so a bank can fall that far behind unnoticed.
const READ_WINDOW: Time = 3;
const SLOTS: usize = 64;

#[derive(Clone, Copy)]
struct Slot {
    /// When its next instruction could issue, and into which pipe.
    ready: Time,
    /// From the low end: its number, its place by age, and how far its priority is from the top. The
    /// least goes first.
    rank: [u8; 3],
    pipe: u8,
    warp: u32,
}

#[derive(Clone, Copy, Default)]
struct Pipe {
    busy: Time,
    count: usize,
}

/// What every issue reads comes first.
#[repr(C, align(64))]
pub(super) struct Scheduler {
    /// What it issues next unless something wakes, and when. That is never, past the `horizon`.
    pub next: (Time, usize),
    slots: Vec<Slot>,
    /// The slots that are ready before the horizon. In most kernels they are few.
    near: u64,
    horizon: Time,
    /// When it can issue again, and when it last did, from which slot.
    free: Time,
    pub issued: Time,
    last: usize,
    /// Whether it would rather stay with that slot.
    is_greedy: bool,
    has_priorities: bool,
    banks: [Time; REGISTER_BANKS],
    /// When each pipe can take an instruction.
    pub open: [Time; PIPES],
    pipes: [Pipe; PIPES],
    /// When each pipe's latest instructions left its queue, in a ring.
    starts: [[Time; MOST_QUEUED]; PIPES],
}

impl Scheduler {
    pub fn new() -> Scheduler {
        Scheduler {
            next: (NEVER, 0),
            slots: Vec::new(),
            near: 0,
            horizon: 0,
            free: 0,
            issued: 0,
            last: 0,
            is_greedy: false,
            has_priorities: false,
            banks: [0; REGISTER_BANKS],
            open: [0; PIPES],
            pipes: Default::default(),
            starts: Default::default(),
        }
    }

    /// Gives a warp a slot.
    pub fn add(&mut self, warp: usize) -> usize {
        let at = self.slots.len();
        assert!(at < SLOTS, "no GPU gives a scheduler so many warps");
        self.slots.push(Slot {
            ready: NEVER,
            rank: [at as u8, at as u8, 3],
            pipe: 0,
            warp: warp as u32,
        });
        at
    }

    #[inline(always)]
    pub fn warp(&self, slot: usize) -> usize {
        self.slots[slot].warp as usize
    }

    /// Makes a slot's warp the youngest.
    pub fn start(&mut self, slot: usize, prefers: Preference) {
        let old = self.slots[slot].rank[1];
        for Slot {
            rank: [_, place, _],
            ..
        } in &mut self.slots
        {
            match prefers {
                Preference::Youngest => *place += u8::from(*place < old),
                Preference::Oldest => *place -= u8::from(*place > old),
            }
        }
        let place = if prefers == Preference::Oldest {
            self.slots.len() - 1
        } else {
            0
        };
        self.slots[slot].rank = [slot as u8, place as u8, 3];
    }

    /// Says when a slot can issue, and into which pipe.
    #[inline(always)]
    pub fn offer(&mut self, at: usize, ready: Time, pipe: u8) {
        let slot = &mut self.slots[at];
        (slot.ready, slot.pipe) = (ready, pipe);
        self.near = self.near & !(1 << at) | u64::from(ready < self.horizon) << at;
    }

    pub fn look_ahead(&mut self, horizon: Time) {
        self.horizon = horizon;
        self.near = self
            .slots
            .iter()
            .rfold(0, |near, slot| near << 1 | u64::from(slot.ready < horizon));
    }

    /// The warps that are ready before the horizon.
    pub fn near(&self) -> impl Iterator<Item = usize> {
        lanes_of(self.near).map(|slot| self.warp(slot))
    }

    /// It issues nothing before this, on either side of the horizon.
    pub fn soonest(&self) -> Time {
        self.slots
            .iter()
            .fold(NEVER, |soonest, slot| soonest.min(self.earliest(slot)))
    }

    #[inline(always)]
    fn earliest(&self, slot: &Slot) -> Time {
        slot.ready
            .max(self.open[usize::from(slot.pipe) % PIPES])
            .max(self.free)
    }

    /// Picks the warp that can issue first: by priority, then the last one again, then by age.
    #[inline]
    pub fn choose(&mut self) {
        let again = self.slots.get(self.last).filter(|_| self.is_greedy);
        let again = again.map(|slot| (self.earliest(slot), slot.rank[2]));
        if !self.has_priorities && again.is_some_and(|(time, _)| time == self.free) {
            self.next = (self.free, self.last);
            return;
        }
        let key = |at: usize| {
            let slot @ Slot {
                rank: [number, place, lack],
                ..
            } = &self.slots[at];
            self.earliest(slot) << 24 | u64::from(u32::from_le_bytes([*number, *place, *lack, 0]))
        };
        let best = lanes_of(self.near).map(key).min().unwrap_or(NEVER << 24);
        let is_again = again == Some((best >> 24, (best >> 16) as u8));
        self.next = (
            best >> 24,
            if is_again {
                self.last
            } else {
                best as usize % SLOTS
            },
        );
    }

    /// Issues from a slot at `now`, and gives when the pipe starts on the instruction.
    #[inline(always)]
    pub fn issue(&mut self, slot: usize, cost: &Cost, now: Time) -> Time {
        let reads = cost.reads[usize::from(slot == self.last)];
        self.free = now + Time::from(cost.gap != 0);
        for (bank, reads) in self.banks.iter_mut().zip(reads) {
            *bank = now.max(*bank) + Time::from(reads);
            self.free = self.free.max(bank.saturating_sub(READ_WINDOW - 1));
        }
        if let Some(priority) = cost.priority {
            (self.slots[slot].rank[2], self.has_priorities) = (3 - priority.min(3), true);
        }
        (self.issued, self.last, self.is_greedy) = (now, slot, !cost.yields);
        let at = usize::from(cost.pipe) % PIPES;
        let start = now.max(self.pipes[at].busy);
        self.pipes[at].count += 1;
        self.occupy(cost, start, cost.interval.into());
        start
    }

    /// Has the last instruction in a pipe start at `start`, and keep it for `cycles`.
    #[inline(always)]
    pub fn occupy(&mut self, cost: &Cost, start: Time, cycles: Time) {
        let at = usize::from(cost.pipe) % PIPES;
        let (pipe, starts) = (&mut self.pipes[at], &mut self.starts[at]);
        (pipe.busy, self.open[at]) = (start + cycles, start + cycles);
        if cost.queue != 0 {
            starts[pipe.count % MOST_QUEUED] = start;
            self.open[at] = starts[(pipe.count + 1).wrapping_sub(cost.queue.into()) % MOST_QUEUED];
        }
    }

    /// When the register banks let it issue again.
    pub fn free(&self) -> Time {
        self.free
    }
}
