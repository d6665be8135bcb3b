//! A block: its warps take slices in rotation, all on one host thread.

use super::barrier::Barrier;
use super::groups::Group;
use super::warp::{Warp, run_ops, thread_at};
use super::{Arrival, Context, Job, Lines, Pause, Wait};
use crate::bind::Code;
use crate::bind::op::word;
use crate::check::{Dice, Repeats};
use crate::observer::Event;
use crate::optimise::Level;
use crate::simd::{lanes_mask, lanes_of};
use crate::{Awaited, Cause, Finding, Waiter};

pub(crate) enum Progress {
    Exited,
    /// It has used up its turn.
    GaveWay,
    Found(Box<Finding>),
    /// The launch is being stopped.
    Abandoned,
}

/// How a run of a block ends.
pub(super) enum Ran {
    /// No warp can go on, or it is another block's turn.
    Paused,
    /// Its warps have shown nothing new for a while.
    Quiet,
    /// So does the run of its cluster.
    Out(Progress),
}

/// One is reused for block after block.
#[derive(Clone, Default)]
pub(super) struct Block {
    pub place: [u32; 3],
    rank: u32,
    pub warps: Vec<Warp>,
    /// What each warp's scalar file starts as.
    pub words: Lines,
    pub barriers: [Barrier; 16],
    /// Sets of barriers and of warps.
    barriers_in_use: u64,
    pub live: u64,
    pub ready: u64,
    pub asleep: u64,
    /// The warp to try first.
    cursor: u32,
    pub repeats: Repeats,
    dice: Dice,
    /// The first of the [levels](crate::optimise::Level) whose hoisted values it still lacks.
    lacks: Option<Level>,
}

impl Block {
    /// Makes it a block of another launch.
    pub fn refit(&mut self, job: &Job) {
        let layout = &job.code.layout;
        self.words.resize(layout.words.len() * 4, 0);
        for (at, &word) in layout.words.iter().enumerate() {
            self.words.set(at, word);
        }
        for from in &layout.bank_words {
            let word = job.bank_word(from.bank, from.offset);
            self.words
                .set(from.at.0.into(), word & !from.clear ^ from.flip);
        }
        self.words.set_mask(word::ACTIVE, !0);
        self.lacks = Some(Level::Launch);
        let warps = job.launch.threads_per_block().div_ceil(job.lanes() as u32);
        assert!((1..=64).contains(&warps), "a block has from 1 to 64 warps");
        self.warps.resize_with(warps as usize, Warp::default);
        for (number, warp) in (0..).zip(&mut self.warps) {
            warp.refit(job, number);
        }
    }

    /// Makes it a block of the cluster with this number, about to start.
    pub fn reset(&mut self, job: &Job, cluster: u64, rank: u32) {
        (self.place, self.rank) = (job.launch.block_at(cluster, rank), rank);
        let number = cluster * u64::from(job.launch.blocks_per_cluster()) + u64::from(rank);
        self.words.set(word::RANK, rank);
        for (axis, &at) in self.place.iter().enumerate() {
            self.words.set(word::BLOCK + axis, at);
        }
        self.words.set(
            word::MULTIPROCESSOR,
            (number % u64::from(job.launch.multiprocessors.max(1))) as u32,
        );
        self.warps.iter_mut().for_each(Warp::reset);
        for id in lanes_of(std::mem::take(&mut self.barriers_in_use)) {
            self.barriers[id] = Barrier::default();
        }
        self.live = lanes_mask(self.warps.len());
        (self.ready, self.asleep, self.cursor) = (self.live, 0, 0);
        self.lacks.get_or_insert(Level::Block);
        self.repeats.reset();
        self.dice = Dice::new(job.launch.seed, number);
    }

    /// Computes the values that have been hoisted out of its warps.
    #[inline(always)]
    fn set_up(&mut self, context: &mut Context) {
        match self.lacks.take() {
            None => return,
            Some(Level::Block) => {}
            Some(_) => self.set_up_launch(context),
        }
        self.compute(context, Level::Block, 0);
    }

    #[cold]
    fn set_up_launch(&mut self, context: &mut Context) {
        self.compute(context, Level::Launch, 0);
        for warp in 0..self.warps.len() {
            self.words.set_mask(word::LIVE, self.warps[warp].lanes());
            self.compute(context, Level::Thread, warp);
        }
    }

    #[inline(always)]
    fn compute(&mut self, context: &mut Context, level: Level, warp: usize) {
        if let Some(first) = context.code.setups[level as usize] {
            run_ops(context, first, &mut self.warps[warp].rows, &mut self.words);
        }
    }

    pub fn run(&mut self, context: &mut Context) -> Ran {
        self.set_up(context);
        let lanes = context.job.lanes() as u32;
        while let Some(number) = self.next_warp(context) {
            context.tell(Event::Warp {
                rank: self.rank,
                number,
            });
            let pause = self.warps[number as usize].run(context, &self.words, number);
            if let Some(progress) = self.end_slice(context, number, pause, lanes) {
                return Ran::Out(progress);
            }
            if self.is_quiet_after(context.code, number) {
                return Ran::Quiet;
            }
        }
        Ran::Paused
    }

    /// Follows each slice.
    #[inline(always)]
    pub fn is_quiet_after(&mut self, code: &Code, number: u32) -> bool {
        self.warps[number as usize].executed >= self.repeats.from
            && self.has_been_quiet(code, number)
    }

    #[cold]
    fn has_been_quiet(&mut self, code: &Code, number: u32) -> bool {
        let warp = &mut self.warps[number as usize];
        self.repeats
            .note((number, warp.executed), warp.digest(code), self.live)
    }

    /// The warp that has the next slice, unless the block's run is over.
    #[inline(always)]
    pub fn next_warp(&mut self, context: &Context) -> Option<u32> {
        if self.ready == 0 || context.instructions >= context.deadline {
            return None;
        }
        if let Some(first) = self.dice.roll(self.warps.len() as u64) {
            self.cursor = first as u32;
        }
        let number = (self.cursor + self.ready.rotate_right(self.cursor).trailing_zeros()) % 64;
        self.cursor = (number + 1) % 64;
        Some(number)
    }

    /// Settles a slice, and tells if that ends the cluster's run.
    #[inline(always)]
    pub fn end_slice(
        &mut self,
        context: &mut Context,
        number: u32,
        pause: Pause,
        lanes: u32,
    ) -> Option<Progress> {
        self.settle(number, pause, &context.arrival, lanes);
        context.tell(Event::Settled {
            pause,
            arrival: context.arrival,
            ready: self.ready,
        });
        match pause {
            // A loop with a barrier in it may never use up a slice.
            Pause::Ready | Pause::Barrier
                if self.ready >> number & 1 != 0 && !context.check_in() =>
            {
                Some(Progress::Abandoned)
            }
            Pause::Ready | Pause::Barrier if context.turn_is_over() => {
                self.repeats.note_wait();
                Some(Progress::GaveWay)
            }
            Pause::Stopped => Some(self.stopped(context, number)),
            _ => None,
        }
    }

    /// Lets what ended a warp's slice take effect. The `arrival` counts only at a barrier.
    #[inline(always)]
    pub fn settle(&mut self, number: u32, pause: Pause, arrival: &Arrival, lanes: u32) {
        let bit = 1 << number;
        match pause {
            Pause::Ready | Pause::Stopped => {}
            Pause::Exited => {
                (self.live, self.ready) = (self.live & !bit, self.ready & !bit);
                for id in lanes_of(self.barriers_in_use) {
                    self.try_barrier(id, lanes);
                }
            }
            Pause::Barrier => {
                let id = usize::from(arrival.id);
                self.barriers[id].arrive(number as usize, *arrival);
                self.barriers_in_use |= 1 << id;
                if arrival.wait {
                    self.ready &= !bit
                } else {
                    self.warps[number as usize].pass_barrier(None)
                }
                self.try_barrier(id, lanes);
            }
            Pause::Stuck => self.ready &= !bit,
            Pause::Asleep => (self.ready, self.asleep) = (self.ready & !bit, self.asleep | bit),
        }
    }

    /// Why a warp has stopped the launch.
    #[cold]
    pub fn stopped(&self, context: &mut Context, number: u32) -> Progress {
        let Some((cause, instruction, lane)) = context.fault.take() else {
            return Progress::Abandoned;
        };
        let address = context.code.address_of(instruction);
        self.finding(context.job, cause, address, number, lane)
    }

    /// A warp whose sleep has `timed_out` lets its other lanes run at its next yield.
    pub fn wake(&mut self, warp: usize, timed_out: bool) {
        (self.ready, self.asleep) = (self.ready | 1 << warp, self.asleep & !(1 << warp));
        self.warps[warp].groups.spinning |= timed_out;
    }

    #[inline(always)]
    fn try_barrier(&mut self, id: usize, lanes: u32) {
        if self.barriers[id].is_complete(self.live, lanes) {
            let (waiting, votes) = (self.barriers[id].waiting, self.barriers[id].votes());
            self.barriers[id] = Barrier::default();
            self.barriers_in_use &= !(1 << id);
            self.ready |= waiting;
            for warp in lanes_of(waiting) {
                self.warps[warp].pass_barrier(Some(votes));
            }
        }
    }

    pub fn finding(
        &self,
        job: &Job,
        cause: Cause,
        instruction: u64,
        warp: u32,
        lane: u32,
    ) -> Progress {
        let thread = thread_at(job.launch.block, warp * job.lanes() as u32 + lane);
        // Until a warp starts, its calls are those of the last one that had its place.
        let started = Some(&self.warps[warp as usize]).filter(|it| it.next.is_some());
        let calls = started.map(|it| it.groups.calls.of(lane, instruction, &job.code.program));
        Progress::Found(Box::new(Finding {
            cause,
            instruction,
            block: self.place,
            warp,
            thread,
            calls: calls.unwrap_or_default(),
        }))
    }

    /// The lanes of a live warp. If it is asleep or can run, it waits for `sleep`.
    pub fn waiters(&self, job: &Job, warp: usize, sleep: Option<Awaited>) -> Vec<Waiter> {
        let (lanes, groups) = (job.lanes() as u32, &self.warps[warp].groups);
        let waiter = |lanes, next: u32, waits_for| Waiter {
            rank: self.rank,
            warp: warp as u32,
            lanes,
            instruction: job.code.address_of(next - 1),
            waits_for,
            clue: None,
        };
        if let Some(sleep) = sleep {
            if self.warps[warp].next.is_none() {
                return vec![waiter(self.warps[warp].lanes(), job.code.entry + 1, sleep)];
            }
            let (sleepers, mut next) = self.warps[warp].sleepers();
            next += (self.ready >> warp & 1) as u32;
            let others = groups
                .parked
                .iter()
                .map(|group| waiter(group.lanes, group.next.max(1), Awaited::Lanes(sleepers)));
            return [waiter(sleepers, next, sleep)]
                .into_iter()
                .chain(others)
                .collect();
        }
        let id = self
            .barriers
            .iter()
            .position(|barrier| barrier.waiting >> warp & 1 != 0);
        let waiting = self.warps[warp].waiting(id.unwrap_or(0) as u8);
        let awaited = |group: &Group| match group.wait {
            Wait::Barrier(arrival) if id.is_some() => {
                let barrier = self.barriers[usize::from(arrival.id)];
                Awaited::Barrier {
                    id: arrival.id,
                    arrived: barrier.arrivals * lanes,
                    expected: barrier.threads.unwrap_or(self.live.count_ones() * lanes),
                    missing_warps: lanes_of(self.live & !barrier.arrived)
                        .map(|warp| warp as u32)
                        .collect(),
                }
            }
            Wait::Lanes(_, expects) => {
                Awaited::Lanes(expects & groups.lanes_where(|other| other != group.wait))
            }
            _ => Awaited::Lanes(groups.parked_lanes() & !group.lanes),
        };
        waiting
            .iter()
            .map(|group| waiter(group.lanes, group.next, awaited(group)))
            .collect()
    }
}
