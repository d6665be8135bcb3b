//! A whole GPU, an epoch at a time.
//!
//! Inside an epoch the multiprocessors cannot affect each other's timing, so host threads share them
//! out. Between epochs one thread serves their requests and starts blocks, in a fixed order.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use rayon::prelude::*;

use super::costs::{self, Cost};
use super::counts::Counts;
use super::dispatch::Dispatcher;
use super::memory::Hierarchy;
use super::sm::Group;
use super::time::{NEVER, Time};
use super::timeline::Pen;
use super::{Drawing, Model, Timed, Timeline, classify, stalled};
use crate::bind::Ordering;
use crate::check::Stillness;
use crate::machine::Job;
use crate::simd::DefaultFloats;
use crate::{Gpu, Outcome, Stop, schedule};

/// With fewer groups at work than this, waking another thread costs more than it saves.
const WORTH_SHARING: usize = 8;

/// What lasts from one timed launch to the next: the clock, and what the shared caches hold.
pub struct Chip {
    pub drawing: Drawing,
    model: Model,
    clock_mhz: u32,
    schedulers: u32,
    memory: Hierarchy,
    now: Time,
}

/// What a launch's multiprocessors have in common.
pub(super) struct Setup<'a> {
    pub job: &'a Job<'a>,
    pub model: &'a Model,
    pub costs: Vec<Cost>,
    /// The counters that some instruction does not wait down to zero.
    pub partial: u8,
    pub clock_mhz: u32,
    /// In each multiprocessor.
    pub schedulers: usize,
    pub residents: u32,
    /// When the first block starts.
    pub start: Time,
}

impl Setup<'_> {
    pub fn sleep_cycles(&self, ticks: u64) -> Time {
        match self.model.issue.sleeps_in_nanoseconds {
            true => ticks * u64::from(self.clock_mhz) / 1000,
            false => ticks,
        }
    }
}

/// As [`Context::time_rate`](crate::machine::Context::time_rate).
pub(super) fn time_rate(model: &Model, clock_mhz: u32) -> (u64, u64) {
    let tick = u64::from(model.issue.timer_nanoseconds.get());
    (1000, u64::from(clock_mhz) * tick)
}

impl Chip {
    pub(crate) fn time_rate(&self) -> (u64, u64) {
        time_rate(&self.model, self.clock_mhz)
    }

    /// A GPU with cold caches. The model has passed its [check](Model::check).
    pub fn new(gpu: &Gpu, model: &Model) -> Chip {
        Chip {
            drawing: Drawing::default(),
            model: model.clone(),
            clock_mhz: gpu.clock_mhz,
            schedulers: gpu.capacity.partitions,
            memory: Hierarchy::new(model, gpu.clock_mhz),
            now: 0,
        }
    }

    /// Times the launch, or the clusters that fill the GPU so many `waves`. The outcome's inferred
    /// operations are in no order.
    pub(crate) fn run(
        &mut self,
        job: &Job,
        threads: usize,
        waves: Option<u32>,
    ) -> (Outcome, Timed) {
        let (launch, program) = (job.launch, &job.code.program);
        // Times are kept short for the schedulers' sake. After minutes of them, start afresh.
        if self.now > NEVER / 2 {
            (self.now, self.memory) = (0, Hierarchy::new(&self.model, self.clock_mhz));
        }
        let costs = costs::of(program, &self.model, self.schedulers);
        let setup = Setup {
            job,
            model: &self.model,
            partial: costs.iter().fold(0, |all, cost| all | cost.partial()),
            costs,
            clock_mhz: self.clock_mhz,
            schedulers: self.schedulers as usize,
            residents: (launch.resident_blocks / launch.multiprocessors.max(1)).max(1),
            start: self.now + Time::from(self.model.dispatch.launch),
        };
        let places = u64::from((launch.multiprocessors / launch.blocks_per_cluster()).max(1));
        let sample = waves.map_or(u64::MAX, |waves| {
            u64::from(waves) * places * u64::from(setup.residents)
        });
        let clusters = launch.clusters().min(sample);
        let (count, size) = (places.min(clusters) as u32, launch.blocks_per_cluster());
        let mut groups: Vec<_> = (0..count)
            .map(|number| Group::new(&setup, number, Pen::new(self.drawing, number, count, size)))
            .collect();
        let mut dispatcher = Dispatcher::new(&setup, &mut groups, clusters);

        // Where the order among blocks can change values, only one thread keeps it fixed.
        let shares =
            threads > 1 && job.code.ordering != Ordering::Turns && groups.len() >= WORTH_SHARING;
        let pool = shares.then(|| schedule::pool(threads)).flatten();
        let empty = Counts {
            instructions: vec![Default::default(); program.instructions.len()],
            ..Counts::default()
        };
        let counts: Vec<_> = (0..pool.as_ref().map_or(1, |pool| pool.current_num_threads()))
            .map(|_| Mutex::new(empty.clone()))
            .collect();
        let mut epochs = || {
            run_epochs(
                &setup,
                &mut groups,
                &mut dispatcher,
                &mut self.memory,
                &counts,
            )
        };
        let (end, stop) = match &pool {
            Some(pool) => {
                job.running.share();
                pool.install(epochs)
            }
            None => epochs(),
        };

        let mut total = empty;
        counts
            .iter()
            .for_each(|counts| total += &counts.lock().expect("no thread panics with it"));
        let mut inferred = Vec::new();
        let mut instructions = 0;
        for context in groups.iter_mut().flat_map(Group::contexts) {
            instructions += context.take_instructions();
            inferred.extend(
                job.code
                    .inferred
                    .iter()
                    .zip(&context.inferred)
                    .filter(|(_, ran)| **ran)
                    .map(|(&name, _)| name),
            );
        }
        let flops = |(instruction, issues): (_, &super::Issues)| {
            let each: u32 = program
                .ops_of(instruction)
                .iter()
                .map(classify::flops)
                .sum();
            u64::from(each * program.lanes) * issues.issued()
        };
        let mut timeline = Timeline::default();
        for pen in groups.iter_mut().filter_map(|group| group.pen.take()) {
            pen.finish(&mut timeline, setup.start, end);
        }
        let timed = Timed {
            cycles: end - self.now,
            extrapolated_cycles: dispatcher.extrapolate(launch.clusters() - clusters),
            clusters,
            multiprocessors: groups.len() as u32 * launch.blocks_per_cluster(),
            flops: program
                .instructions
                .iter()
                .zip(&total.instructions)
                .map(flops)
                .sum(),
            counts: total,
            traffic: self.memory.take_traffic(),
            timeline,
        };
        self.now = end + timed.extrapolated_cycles;
        (
            Outcome {
                noted: job.last_word(&stop),
                instructions,
                inferred,
                stop,
            },
            timed,
        )
    }
}

/// Gives the cycle at which all was done, or at which the launch stopped.
fn run_epochs(
    setup: &Setup,
    groups: &mut [Group],
    dispatcher: &mut Dispatcher,
    memory: &mut Hierarchy,
    counts: &[Mutex<Counts>],
) -> (Time, Option<Stop>) {
    let (job, _floats) = (setup.job, DefaultFloats::enter());
    let (mut now, mut served, mut frees) = (setup.start, 0, 0);
    let mut stillness = Stillness::default();
    for epoch in 0.. {
        // Idle cycles are skipped.
        now = groups
            .iter()
            .map(|group| group.next)
            .min()
            .unwrap_or(now)
            .max(now);
        let end = now + memory.epoch();
        let dispatch = Time::from(setup.model.dispatch.launch);
        job.allowance.reach(now - setup.start + dispatch);
        let run = |group: &mut Group| {
            let thread = rayon::current_thread_index().unwrap_or(0) % counts.len();
            group.run(
                end,
                &mut counts[thread].lock().expect("no thread panics with it"),
            );
        };
        let mut due: Vec<_> = groups
            .iter_mut()
            .filter(|group| group.is_due(end))
            .collect();
        if counts.len() > 1 && due.len() >= WORTH_SHARING {
            due.par_iter_mut()
                .for_each_init(DefaultFloats::enter, |_, group| run(group));
        } else {
            due.iter_mut().for_each(|group| run(group));
        }
        let stop = due.iter_mut().find_map(|group| group.stop.take());
        if stop.is_some() || job.must_stop(0) {
            return (end, Some(stalled::stop(job, groups, stop)));
        }
        // No multiprocessor is always served first.
        let first = epoch * 37 % due.len().max(1);
        due.rotate_left(first);
        served = due
            .into_iter()
            .fold(served, |last, group| last.max(group.serve(memory, now)));
        dispatcher.refill(setup, groups, end);
        job.monitor.blocks_done.store(
            dispatcher.exited * u64::from(job.launch.blocks_per_cluster()),
            Relaxed,
        );
        if dispatcher.exited == dispatcher.total {
            break;
        }
        if job.running.is_awaited() {
            job.running.share();
        }
        if std::mem::replace(&mut frees, job.frees()) != frees {
            groups
                .iter_mut()
                .flat_map(Group::contexts)
                .for_each(|context| context.forget_windows());
        }
        if let Some(deadlock) = stalled::look(job, groups, epoch, &mut stillness) {
            return (end, Some(stalled::stop(job, groups, Some(deadlock))));
        }
        now = end;
    }
    (dispatcher.last_exit.max(served), None)
}
