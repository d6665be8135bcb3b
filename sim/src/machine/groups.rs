//! The lanes of a warp that are not running, and what they wait for.
//!
//! The group parked last runs first, so that nested branches finish from the inside out. Groups
//! change only where the code lets them, because the warp's scalar registers are shared.

use std::num::NonZeroU32;

use super::reconvergence::Reconvergence;
use crate::check::{Calls, Tracker};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Meeting {
    /// At the convergence barrier in this row.
    Converge(u16),
    Rendezvous,
    /// A rendezvous whose lanes go on apart from those with other masks.
    Partition,
    /// A partition whose lanes go on as one group, wherever each of them is.
    Collective,
}

/// Lanes reaching a block's barrier.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
// The counts are apart so that they are read as they are written, one at a time.
#[repr(C)]
pub(crate) struct Arrival {
    pub lanes: u32,
    pub threads: Option<NonZeroU32>,
    pub id: u8,
    pub wait: bool,
    /// How many of the lanes voted true.
    pub votes: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wait {
    Nothing,
    /// For the live lanes of this mask to wait for the same.
    Lanes(Meeting, u64),
    Barrier(Arrival),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Group {
    pub lanes: u64,
    /// The instruction to go on at.
    pub next: u32,
    pub wait: Wait,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Groups {
    pub parked: Vec<Group>,
    /// A program in lockstep parks nothing, and keeps its lanes here.
    pub stack: Reconvergence,
    /// Where the lanes in a collective go when it ends.
    pub dispersal: Vec<(u64, u32)>,
    /// Whether the warp has polled, slept or used up a slice since a group last yielded.
    pub spinning: bool,
    /// How many groups have yielded since each last had a turn.
    yields: usize,
    /// Clock ticks spent asleep.
    pub slept: u64,
    /// Digests of the warp's last ordered reads.
    pub reads: [u64; 4],
    pub tracker: Tracker,
    pub calls: Calls,
    /// In lockstep, the lanes that were elsewhere at a barrier of the whole block.
    pub absent: u64,
}

impl Groups {
    /// Readies them for a new warp. One that exited has nothing parked.
    pub fn reset(&mut self) {
        self.parked.clear();
        self.stack.clear();
        self.dispersal.clear();
        self.tracker.reset();
        self.calls.clear();
        (self.yields, self.absent) = (0, 0);
        (self.spinning, self.slept, self.reads) = (false, 0, [0; 4]);
    }

    /// Whether the running group is all of the warp.
    #[inline(always)]
    pub fn is_whole(&self) -> bool {
        self.parked.is_empty()
    }

    pub fn parked_lanes(&self) -> u64 {
        self.lanes_where(|_| true)
    }

    pub fn lanes_where(&self, test: impl Fn(Wait) -> bool) -> u64 {
        self.parked
            .iter()
            .filter(|group| test(group.wait))
            .fold(0, |lanes, group| lanes | group.lanes)
    }

    #[inline(always)]
    pub fn park(&mut self, lanes: u64, next: u32, wait: Wait) {
        self.parked.push(Group { lanes, next, wait });
    }

    /// Brings the running `lanes` to a meeting, and gives the lanes and the instruction to run next,
    /// where that is quick to tell. Otherwise they are parked.
    #[inline(always)]
    pub fn meet(
        &mut self,
        lanes: u64,
        next: u32,
        meeting: Meeting,
        expects: u64,
    ) -> Option<(u64, u32)> {
        let wait = Wait::Lanes(meeting, expects);
        let (mut same, mut ready, mut elsewhere) = (None, None, 0);
        for (at, group) in self.parked.iter().enumerate() {
            if same.is_none() && (group.next, group.wait) == (next, wait) {
                same = Some(at);
                continue;
            }
            elsewhere |= group.lanes;
            ready = if matches!(group.wait, Wait::Nothing) {
                Some(at)
            } else {
                ready
            };
        }
        if expects & elsewhere == 0 {
            return Some((lanes | same.map_or(0, |at| self.take(at).0), next));
        }
        match same {
            Some(at) => self.parked[at].lanes |= lanes,
            None => self.park(lanes, next, wait),
        }
        ready.map(|at| self.take(at))
    }

    #[inline(always)]
    fn take(&mut self, at: usize) -> (u64, u32) {
        let Group { lanes, next, .. } = self.parked[at];
        // The list is short, and a call to move the rest would cost more than this.
        for at in at + 1..self.parked.len() {
            self.parked.swap(at - 1, at);
        }
        self.parked.pop();
        (lanes, next)
    }

    /// Parks ready lanes behind all others, and tells whether another ready group has yet to have
    /// its turn. If not, all of them are spinning, perhaps for lanes that wait to converge.
    pub fn park_last(&mut self, lanes: u64, next: u32) -> bool {
        self.parked.insert(
            0,
            Group {
                lanes,
                next,
                wait: Wait::Nothing,
            },
        );
        self.finish_meetings();
        let ready = |group: &&Group| group.wait == Wait::Nothing;
        self.yields += 1;
        if self.yields >= self.parked.iter().filter(ready).count() {
            self.yields = 0;
        }
        self.yields != 0
    }

    /// Takes the lanes to run next, and their instruction. No group may be running.
    #[inline]
    pub fn take_ready(&mut self) -> Option<(u64, u32)> {
        self.finish_meetings();
        let at = self
            .parked
            .iter()
            .rposition(|group| group.wait == Wait::Nothing)?;
        Some(self.take(at))
    }

    fn finish_meetings(&mut self) {
        let live = self.parked_lanes();
        let (mut at, mut released) = (0, 0);
        while let Some(&Group { wait, .. }) = self.parked.get(at) {
            if let Wait::Lanes(meeting, expects) = wait
                && expects & live & !self.lanes_where(|other| other == wait) == 0
            {
                let apart = matches!(meeting, Meeting::Partition | Meeting::Collective);
                let merging = if apart { &mut 0 } else { &mut released };
                self.release(meeting == Meeting::Collective, merging, |other| {
                    other == wait
                });
            }
            at += 1;
        }
    }

    /// Readies the groups whose wait passes `test`. They merge, `anywhere` or else at the same
    /// instruction, with each other and with those already `released`, to which they are added.
    fn release(&mut self, anywhere: bool, released: &mut u64, test: impl Fn(Wait) -> bool) {
        let mut at = 0;
        while let Some(&group) = self.parked.get(at) {
            if test(group.wait) {
                let joins = |other: &&mut Group| {
                    other.lanes & *released != 0 && (anywhere || other.next == group.next)
                };
                let joined = self.parked[..at]
                    .iter_mut()
                    .find(joins)
                    .map(|other| other.lanes |= group.lanes);
                *released |= group.lanes;
                if joined.is_some() {
                    self.parked.remove(at);
                    continue;
                }
                self.parked[at].wait = Wait::Nothing;
            }
            at += 1;
        }
    }

    /// Readies the latest lanes to wait at a convergence barrier, and gives it and them.
    pub fn release_early(&mut self) -> Option<(u16, u64)> {
        let (barrier, wait) = self
            .parked
            .iter()
            .rev()
            .find_map(|group| match group.wait {
                Wait::Lanes(Meeting::Converge(barrier), _) => Some((barrier, group.wait)),
                _ => None,
            })?;
        let mut lanes = 0;
        self.release(false, &mut lanes, |other| other == wait);
        Some((barrier, lanes))
    }

    pub fn stop_expecting(&mut self, barrier: u16, lanes: u64) {
        for group in &mut self.parked {
            if let Wait::Lanes(Meeting::Converge(at), expects) = &mut group.wait
                && *at == barrier
            {
                *expects &= !lanes;
            }
        }
    }

    /// Parks the lanes of a collective where each goes on. Any that were in none go on at `next`.
    pub fn disperse(&mut self, mut lanes: u64, next: u32) {
        let first = self.parked.len();
        for (own, resume) in self
            .dispersal
            .extract_if(.., |&mut (own, _)| own & lanes != 0)
            .collect::<Vec<_>>()
        {
            match self.parked[first..]
                .iter_mut()
                .find(|group| group.next == resume)
            {
                Some(group) => group.lanes |= own & lanes,
                None => self.park(own & lanes, resume, Wait::Nothing),
            }
            self.dispersal
                .extend((own & !lanes != 0).then_some((own & !lanes, resume)));
            lanes &= !own;
        }
        if lanes != 0 {
            self.park(lanes, next, Wait::Nothing);
        }
    }

    /// The warp's arrival at a barrier, if all its groups wait at the same one.
    pub fn arrival(&self) -> Option<Arrival> {
        let mut arrivals = self.parked.iter().map(|group| match group.wait {
            Wait::Barrier(arrival) => Some(arrival),
            _ => None,
        });
        let first = arrivals.next()??;
        arrivals.try_fold(first, |all, one| {
            let one = one.filter(|one| one.id == all.id)?;
            Some(Arrival {
                lanes: all.lanes + one.lanes,
                votes: all.votes + one.votes,
                ..all
            })
        })
    }

    /// Lanes that wait at another instruction than the first to wait did.
    pub fn strays(&self) -> u64 {
        let apart = self
            .parked
            .iter()
            .filter(|group| group.next != self.parked[0].next);
        apart.fold(0, |lanes, group| lanes | group.lanes)
    }

    /// Readies the lanes that were parked at a block's barrier, and takes the first to run.
    #[inline]
    pub fn pass_barrier(&mut self) -> Option<(u64, u32)> {
        self.release(false, &mut 0, |_| true);
        self.take_ready()
    }
}
