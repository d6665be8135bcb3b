//! A cluster that gets nowhere: whether it only [spins](crate::check::Repeats), and where its warps are.

use std::sync::atomic::Ordering::Relaxed;

use super::{Cluster, Context, Job, Progress};
use crate::check::{Digest, Reason, Stillness, polled};
use crate::simd::lanes_of;
use crate::{Awaited, Cause, Clue, Finding, Stop, Waiter};

/// With asynchronous work, the quiet must last for this long, so that every sleep times out in it.
const PATIENCE: u64 = 4 * super::cluster::OLD;

#[derive(Clone, Default)]
pub(super) struct Quiet {
    memory: Stillness,
    /// The cluster's clock and its count of ordered reads, when memory was last looked at.
    clock: u64,
    reads: Option<u64>,
    fruitless: u32,
    /// Whether only another cluster, or the host, can end its loops.
    awaits_others: bool,
}

impl Cluster {
    fn is_quiet(&self) -> bool {
        let mut running = self.blocks.iter().filter(|block| block.ready != 0);
        self.commons.signals.is_empty() && running.all(|block| block.repeats.is_quiet(block.live))
    }

    /// Whether it does nothing but read what others may write.
    pub fn awaits_others(&self) -> bool {
        self.quiet.awaits_others && self.is_quiet()
    }

    /// One of its blocks has been quiet for a while.
    #[cold]
    pub(super) fn look_for_spin(&mut self, context: &mut Context) -> Result<(), Progress> {
        // Warps that all fall asleep again and again have a more telling deadlock coming.
        let fruitless = self.fruitless;
        if !self.is_quiet() || self.quiet.fruitless != fruitless {
            self.quiet = Quiet {
                fruitless,
                ..Quiet::default()
            };
            return Ok(());
        }
        let clock = self.commons.clock;
        if context.code.is_asynchronous && clock - self.quiet.clock < PATIENCE {
            return Ok(());
        }
        let is_alone = self.quiet.reads == Some(self.commons.ordered_reads);
        (self.quiet.clock, self.quiet.reads) = (clock, Some(self.commons.ordered_reads));
        let mut digest = Digest::default();
        for member in &mut self.commons.members {
            digest.add(member.shared.bytes());
        }
        if is_alone {
            digest.add_memory(context.job.memory);
        }
        let is_still = self.quiet.memory.holds(digest);
        self.quiet.awaits_others = is_still;
        match is_still && is_alone {
            true => Err(self.deadlock(context.job)),
            false => Ok(()),
        }
    }

    #[cold]
    pub fn deadlock(&mut self, job: &Job) -> Progress {
        self.blame(job, Awaited::Change, Cause::Deadlock)
    }

    /// Leaves word of where its warps are, if the launch is being stopped from outside.
    #[cold]
    pub fn note_whereabouts(&mut self, job: &Job, ticket: u64) {
        let Some(reason) = job.interruption().filter(|_| !self.has_exited()) else {
            return;
        };
        let cause = |waiters| Cause::Stopped(reason, waiters);
        if let Progress::Found(finding) = self.blame(job, Awaited::Nothing, cause) {
            job.allowance.note_whereabouts(ticket, finding);
        }
    }

    /// A finding that lists every live lane. Those that can run wait for `running`.
    fn blame(
        &mut self,
        job: &Job,
        running: Awaited,
        cause: impl FnOnce(Vec<Waiter>) -> Cause,
    ) -> Progress {
        let (per_block, mut waiters) = (self.commons.warps_per_block, Vec::new());
        for rank in 0..self.blocks.len() {
            for warp in lanes_of(self.blocks[rank].live) {
                let is_ready = self.blocks[rank].ready >> warp & 1 != 0;
                let own = match is_ready {
                    true => Some(running.clone()),
                    false => self.awaited(rank * per_block + warp),
                };
                waiters.extend(self.blocks[rank].waiters(job, warp, own));
            }
        }
        for waiter in &mut waiters {
            waiter.clue = self.clue(job, waiter);
        }
        let spinner = waiters.iter().find(|waiter| waiter.waits_for == running);
        let first = spinner.unwrap_or(&waiters[0]).clone();
        let (cause, lane) = (cause(waiters), first.lanes.trailing_zeros() % 64);
        self.blocks[first.rank as usize].finding(job, cause, first.instruction, first.warp, lane)
    }

    fn clue(&self, job: &Job, waiter: &Waiter) -> Option<Clue> {
        match waiter.waits_for {
            Awaited::Phase { address, .. } => {
                let (instruction, warp) = self.commons.last_signal(address)?;
                Some(Clue::Heard {
                    rank: (warp / self.commons.warps_per_block) as u32,
                    warp: (warp % self.commons.warps_per_block) as u32,
                    instruction: job.code.address_of(instruction),
                })
            }
            Awaited::Change => {
                let warp = &self.blocks[waiter.rank as usize].warps[waiter.warp as usize];
                let lane = waiter.lanes.trailing_zeros() as usize % job.lanes();
                polled(&job.code.program, warp.next?, |src| {
                    warp.value(job, src, lane)
                })
            }
            _ => None,
        }
    }

    /// In a timed launch: adds its shared memory to `digest`, if each warp that can run has only come
    /// back to its old states since the last such look.
    pub fn has_only_repeated(&mut self, digest: &mut Digest) -> bool {
        let mut all = self.commons.signals.is_empty();
        for block in &mut self.blocks {
            all &= block.repeats.take_repeated(block.ready, block.live);
        }
        for member in self.commons.members.iter_mut().filter(|_| all) {
            digest.add(member.shared.bytes());
        }
        all
    }
}

impl Job<'_> {
    /// Why and where a launch was cancelled. One that was between blocks lists no lanes.
    pub fn last_word(&self, stop: &Option<Stop>) -> Vec<(Finding, u64)> {
        let (Some(Stop::Cancelled), Some(reason)) = (stop, self.interruption()) else {
            return Vec::new();
        };
        let nowhere = || Finding {
            cause: Cause::Stopped(reason, Vec::new()),
            instruction: self.code.program.entry,
            block: [0; 3],
            warp: 0,
            thread: [0; 3],
            calls: Vec::new(),
        };
        let found = self.allowance.take_whereabouts();
        vec![(found.map_or_else(nowhere, |found| *found), 1)]
    }

    /// Whether anything but this launch may write the memory that it reads.
    pub fn has_outsiders(&self) -> bool {
        self.memory.is_unified() && !self.monitor.is_unattended.load(Relaxed)
    }

    /// Why the launch is being stopped, unless that is for a finding.
    #[inline]
    pub fn interruption(&self) -> Option<Reason> {
        let is_cancelled = self.monitor.cancel.load(Relaxed);
        let passed = self.allowance.passed.get().copied();
        passed.or(is_cancelled.then_some(Reason::Cancelled))
    }
}
