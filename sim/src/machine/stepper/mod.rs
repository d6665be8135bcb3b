//! The canonical schedule, or a timed run's, on one thread, stopping between any two instructions.
//!
//! It is made of the same pieces as a plain run. Whole slices run the plain code, and parts of
//! slices a copy with a gate before each instruction, whose registers are in the same places.

mod inspect;
mod script;
mod touch;

use std::collections::VecDeque;
use std::ops::Range;

pub use inspect::{BarrierState, Pending, WarpState};
pub use script::Script;
pub(crate) use script::{Cue, Cues};
pub use touch::Touch;

use super::block::Ran;
use super::warp::SLICE;
use super::{Cluster, Context, Job, Pause, Progress};
use crate::Finding;
use crate::bind::{Code, Ordering};
use crate::observer::Probes;
use crate::schedule::{Baton, Turn};
use script::Following;
use touch::Touches;

pub(crate) const PROBES: Probes = Probes {
    values: false,
    gated: |_, _| true,
};

/// A warp of a launch. Blocks are numbered through the grid, with x the fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct WarpId {
    pub block: u64,
    pub warp: u32,
}

/// All the state of a launch but its global memory. A new one has yet to start.
#[derive(Clone, Default)]
pub struct Machine {
    now: u64,
    /// The one that has the turn, or at the end, the last that had it. Each is with its number.
    cluster: Option<(u64, Box<Cluster>)>,
    /// The queue: first clusters that have not started, then those that have joined since.
    first: Range<u64>,
    waiting: VecDeque<(u64, Option<Box<Cluster>>)>,
    baton: Baton,
    turn: Option<Turn>,
    /// The block's run: when it began, when it gives way, and how long its warps have slept.
    rank: usize,
    began: u64,
    deadline: u64,
    slept: u64,
    /// The slice: whose it is, and the count that ends it.
    running: WarpId,
    limit: u64,
    ended: bool,
    finding: Option<Box<Finding>>,
    following: Option<Following>,
}

impl Machine {
    pub(crate) fn baton(&self) -> Baton {
        self.baton.clone()
    }

    /// How many instructions the launch has executed.
    pub fn now(&self) -> u64 {
        self.now
    }

    /// The warp that executes the next instruction, or at the end, that executed the last.
    pub fn running(&self) -> WarpId {
        self.running
    }

    pub fn has_ended(&self) -> bool {
        self.ended
    }

    /// What ended it, if it did not complete.
    pub fn finding(&self) -> Option<&Finding> {
        self.finding.as_deref()
    }
}

/// Runs a [`Machine`], and looks into it. See [`Kernel::step`](crate::Kernel::step).
pub struct Stepper<'a> {
    machine: &'a mut Machine,
    context: Context<'a>,
    gated: &'a Code,
    touches: Touches,
}

impl<'a> Stepper<'a> {
    pub(crate) fn resume(job: &'a Job, gated: &'a Code, machine: &'a mut Machine) -> Stepper<'a> {
        let size = |code: &Code| (code.layout.rows, code.layout.words.len(), code.windows);
        assert_eq!(size(job.code), size(gated), "probes take no places");
        let mut context = Context::new(job);
        (context.instructions, context.turn) = (machine.now, machine.turn.clone());
        if let Some((_, cluster)) = &mut machine.cluster {
            context.enter(&mut cluster.commons, machine.rank, machine.deadline);
            context.slept = machine.slept;
        }
        if let Some(following) = &machine.following {
            context.time_rate = following.time_rate();
        }
        let mut stepper = Stepper {
            machine,
            context,
            gated,
            touches: Touches::default(),
        };
        if stepper.machine.cluster.is_none() && !stepper.machine.ended {
            match stepper.machine.following {
                Some(_) => stepper.find_cue(),
                None => stepper.begin(0),
            }
        }
        stepper
    }

    /// Starts the canonical schedule, from this cluster on.
    fn begin(&mut self, first: u64) {
        let job = self.context.job;
        self.machine.first = match job.code.ordering {
            Ordering::Turns => first..job.baton.fill(job.launch, first),
            Ordering::Independent(_) => first..job.launch.clusters(),
        };
        let next = self.next_cluster() && self.next_block();
        self.find_slice(next);
    }

    /// Its state, which is as good as the launch's own to go on from.
    pub fn machine(&self) -> &Machine {
        self.machine
    }

    /// Runs the running warp for up to `most` instructions, and no further than its slice.
    pub fn advance(&mut self, most: u64) {
        // A slice ends at the first jump after its length.
        let longest = SLICE + self.gated.program.instructions.len() as u64;
        self.run((most <= longest).then_some(most), false);
    }

    /// Ends the launch where it is, as a limit or a deadlock among blocks ended its recording.
    pub fn halt(&mut self) {
        self.machine.ended = true;
        self.save();
    }

    /// Runs one instruction, and notes its [touches](Self::touches).
    pub fn observe(&mut self) {
        self.touches.0.clear();
        self.run(Some(1), true);
    }

    /// The memory that the last instruction to be [observed](Self::observe) was about to use.
    pub fn touches(&self) -> &[Touch] {
        &self.touches.0
    }

    fn run(&mut self, most: Option<u64>, observed: bool) {
        if self.machine.ended {
            return;
        }
        self.context.observer = observed.then_some(&raw mut self.touches as *mut _);
        let pause = match self.machine.following {
            Some(_) => {
                self.follow_cue(most.unwrap_or(u64::MAX));
                None
            }
            None => self.run_warp(most),
        };
        self.context.observer = None;
        let Some(pause) = pause else {
            return self.save();
        };
        let (machine, context) = (&mut *self.machine, &mut self.context);
        let (number, lanes) = (machine.running.warp, context.job.lanes() as u32);
        let block = &mut machine.cluster.as_mut().expect("one runs").1.blocks[machine.rank];
        block.warps[number as usize].groups.spinning |= pause == Pause::Ready;
        let goes_on = match block.end_slice(context, number, pause, lanes) {
            Some(progress) => self.end_run(Ran::Out(progress)),
            None if block.is_quiet_after(self.context.code, number) => self.end_run(Ran::Quiet),
            None => true,
        };
        self.find_slice(goes_on);
    }

    /// Gives what ended the slice, unless a gate came first.
    fn run_warp(&mut self, most: Option<u64>) -> Option<Pause> {
        let (machine, context) = (&mut *self.machine, &mut self.context);
        let block = &mut machine.cluster.as_mut().expect("one runs").1.blocks[machine.rank];
        let number = machine.running.warp;
        let warp = &mut block.warps[number as usize];
        context.code = most.map_or(context.job.code, |_| self.gated);
        context.gate = most.map(|most| warp.executed + most);
        warp.start(context, &block.words, number);
        let pause = warp.advance(context, number, machine.limit.saturating_sub(warp.executed));
        machine.limit = context.count_limit;
        (most.is_none() || context.gate.is_some()).then_some(pause)
    }

    /// Goes on to just before the first instruction of the next slice, while the launch `goes_on`.
    fn find_slice(&mut self, mut goes_on: bool) {
        while goes_on {
            let (machine, context) = (&mut *self.machine, &mut self.context);
            let block = &mut machine.cluster.as_mut().expect("one runs").1.blocks[machine.rank];
            let Some(number) = block.next_warp(context) else {
                goes_on = self.end_run(Ran::Paused);
                continue;
            };
            let warp = &block.warps[number as usize];
            machine.limit = warp.executed + SLICE;
            machine.running = WarpId {
                block: context.job.launch.block_number(block.place),
                warp: number,
            };
            if warp.next.is_none() {
                // This sets the warp up.
                return self.run(Some(0), false);
            }
            return self.save();
        }
        self.halt();
    }

    fn cluster(&mut self) -> (&mut Cluster, &mut Context<'a>) {
        let (_, cluster) = self.machine.cluster.as_mut().expect("one runs");
        (cluster, &mut self.context)
    }

    /// Ends a block's run and begins the next. This and the next three tell whether the launch goes on.
    fn end_run(&mut self, ran: Ran) -> bool {
        let (rank, began) = (self.machine.rank, self.machine.began);
        let (cluster, context) = self.cluster();
        match cluster.end_run(context, rank, began, ran) {
            Ok(()) => self.next_block(),
            Err(progress) => self.end_turn(progress) && self.next_block(),
        }
    }

    fn next_block(&mut self) -> bool {
        loop {
            let (cluster, context) = self.cluster();
            match cluster.next_block(context) {
                Ok(rank) => {
                    (self.machine.rank, self.machine.began) = (rank, self.context.instructions);
                    return true;
                }
                Err(progress) => {
                    if !self.end_turn(progress) {
                        return false;
                    }
                }
            }
        }
    }

    fn end_turn(&mut self, progress: Progress) -> bool {
        let (machine, job) = (&mut *self.machine, self.context.job);
        match (progress, self.context.turn.take()) {
            (Progress::Found(finding), _) => {
                machine.finding = Some(finding);
                return false;
            }
            (Progress::GaveWay, Some(turn)) => {
                job.baton.note_pause(turn.first);
                let (number, cluster) = machine.cluster.take().expect("one runs");
                machine.waiting.push_back((number, Some(cluster)));
            }
            (Progress::Exited, Some(turn)) => {
                let next = job.baton.note_exit(job, turn.first);
                machine.waiting.extend(next.map(|number| (number, None)));
            }
            (Progress::Exited, None) => {}
            (Progress::GaveWay | Progress::Abandoned, _) => unreachable!("nothing else runs"),
        }
        self.next_cluster()
    }

    fn next_cluster(&mut self) -> bool {
        let (machine, job) = (&mut *self.machine, self.context.job);
        let new = machine.first.next().map(|number| (number, None));
        let Some((number, paused)) = new.or_else(|| machine.waiting.pop_front()) else {
            return false;
        };
        let takes_turns = job.code.ordering == Ordering::Turns;
        self.context.turn = takes_turns.then(|| Turn::new(paused.is_none(), true));
        let mut cluster = paused.unwrap_or_else(|| {
            let spare = machine.cluster.take().map(|(_, cluster)| cluster);
            let mut cluster = spare.unwrap_or_else(|| Cluster::new(job));
            cluster.reset(job, number);
            cluster
        });
        cluster.fruitless = 0;
        machine.cluster = Some((number, cluster));
        machine.baton = job.baton.clone();
        true
    }

    /// Brings the machine up to date with the context.
    #[inline]
    fn save(&mut self) {
        let (machine, context) = (&mut *self.machine, &self.context);
        machine.now = context.instructions;
        (machine.deadline, machine.slept) = (context.deadline, context.slept);
        if context.turn.is_some() {
            (machine.turn, machine.baton) = (context.turn.clone(), context.job.baton.clone());
        }
    }
}
