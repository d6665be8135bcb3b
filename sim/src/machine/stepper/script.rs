//! The order of a timed run, for a stepper to follow.
//!
//! The timed driver notes each thing that it does to a cluster. Doing the same again gives the same
//! values, clocks included, with no model of time.

use std::sync::{Arc, Mutex};

use super::{Machine, Stepper, WarpId};
use crate::Finding;
use crate::machine::warp::SLICE;
use crate::machine::{Cluster, Ending, WarpAt};

/// What the timed driver does to the cluster in one of its places.
#[derive(Clone)]
pub(crate) enum Cue {
    /// On the multiprocessors from `first` on.
    Start {
        cluster: u64,
        first: u32,
    },
    /// So many instructions, of which only the last may jump.
    Run {
        rank: u8,
        warp: u8,
        count: u32,
        clock: u64,
    },
    Settle(Box<(WarpAt, Ending)>),
    Wake,
    Complete(usize),
    Unstick,
    TimeOut,
}

/// Cues as they are given, each with its place.
pub(crate) type Cues = Mutex<Vec<(u32, Cue)>>;

/// See [`Kernel::rehearse`](crate::Kernel::rehearse).
pub struct Script {
    cues: Vec<(u32, Cue)>,
    /// The index of the cue that starts each of the clusters that were timed.
    starts: Vec<usize>,
    time_rate: (u64, u64),
    finding: Option<Box<Finding>>,
}

impl Script {
    pub(crate) fn new(cues: Cues, time_rate: (u64, u64), finding: Option<Box<Finding>>) -> Script {
        let (cues, mut starts) = (
            cues.into_inner().expect("no thread panics with it"),
            Vec::new(),
        );
        for (at, (_, cue)) in cues.iter().enumerate() {
            if let &Cue::Start { cluster, .. } = cue {
                starts.resize(starts.len().max(cluster as usize + 1), usize::MAX);
                starts[cluster as usize] = at;
            }
        }
        Script {
            cues,
            starts,
            time_rate,
            finding,
        }
    }
}

/// A machine's place in its script. Meanwhile [`Machine::waiting`] is indexed by place.
#[derive(Clone)]
pub(super) struct Following {
    script: Arc<Script>,
    next: usize,
    /// The place of the running cluster.
    place: usize,
    /// The running warp's count when its cue began.
    from: u64,
}

impl Following {
    pub fn has_started(&self, cluster: u64) -> bool {
        let start = self.script.starts.get(cluster as usize);
        start.is_some_and(|&at| at < self.next)
    }

    pub fn time_rate(&self) -> (u64, u64) {
        self.script.time_rate
    }
}

impl Machine {
    /// One that has yet to start, and will keep to a script. Clusters past its end run as usual.
    pub fn following(script: Script) -> Machine {
        Machine {
            following: Some(Following {
                script: Arc::new(script),
                next: 0,
                place: 0,
                from: 0,
            }),
            ..Machine::default()
        }
    }

    /// Makes the cluster in a place the running one.
    fn move_to(&mut self, place: usize) {
        let following = self.following.as_mut().expect("it has a script");
        let left = std::mem::replace(&mut following.place, place);
        if self.waiting.len() <= place {
            self.waiting.resize(place + 1, (u64::MAX, None));
        }
        if let Some((number, cluster)) = self.cluster.take() {
            self.waiting[left] = (number, Some(cluster));
        }
        let (number, cluster) = std::mem::replace(&mut self.waiting[place], (u64::MAX, None));
        self.cluster = cluster.map(|cluster| (number, cluster));
    }
}

impl Stepper<'_> {
    /// Runs up to `most` of the instructions that are left of the cue.
    pub(super) fn follow_cue(&mut self, most: u64) {
        let (machine, context) = (&mut *self.machine, &mut self.context);
        let from = machine.following.as_ref().expect("it has a script").from;
        let block = &mut machine.cluster.as_mut().expect("one runs").1.blocks[machine.rank];
        let warp = &mut block.warps[machine.running.warp as usize];
        let gate = machine.limit.min(warp.executed.saturating_add(most));
        (context.code, context.gate) = (self.gated, Some(gate));
        warp.advance(context, machine.running.warp, 0);
        let has_ended = context.gate.is_some() || warp.executed == machine.limit;
        if has_ended {
            warp.groups.spinning |= from / SLICE != warp.executed / SLICE;
            // The script knows how the launch ends.
            context.fault = None;
            self.find_cue();
        }
        self.save();
    }

    /// Goes on to just before the next instruction.
    pub(super) fn find_cue(&mut self) {
        let following = self.machine.following.as_ref().expect("it has a script");
        let (script, job) = (following.script.clone(), self.context.job);
        for (at, (place, cue)) in script.cues.iter().enumerate().skip(following.next) {
            let (machine, context) = (&mut *self.machine, &mut self.context);
            machine.move_to(*place as usize);
            let following = machine.following.as_mut().expect("it has a script");
            following.next = at + 1;
            let (number, cluster) = machine
                .cluster
                .get_or_insert_with(|| (0, Cluster::new(job)));
            match *cue {
                Cue::Start {
                    cluster: own,
                    first,
                } => {
                    *number = own;
                    cluster.reset(job, own);
                    cluster.place(first);
                }
                Cue::Run {
                    rank,
                    warp: own,
                    count,
                    clock,
                } => {
                    machine.rank = rank.into();
                    context.enter(&mut cluster.commons, machine.rank, u64::MAX);
                    let block = &mut cluster.blocks[machine.rank];
                    machine.running = WarpId {
                        block: job.launch.block_number(block.place),
                        warp: own.into(),
                    };
                    let warp = &mut block.warps[usize::from(own)];
                    (following.from, machine.limit) =
                        (warp.executed, warp.executed + u64::from(count));
                    let is_new = warp.next.is_none();
                    warp.start(context, &block.words, own.into());
                    warp.groups.slept = clock.wrapping_sub(warp.executed);
                    if is_new {
                        // This sets the warp up.
                        (context.code, context.gate) = (self.gated, Some(0));
                        warp.advance(context, own.into(), 0);
                    }
                    if count > 0 {
                        return self.save();
                    }
                }
                Cue::Settle(ref what) => cluster.settle(what.0, what.1, job.lanes() as u32),
                Cue::Wake => cluster.wake(),
                Cue::Complete(signal) => drop(cluster.complete(job, signal)),
                Cue::Unstick => drop(cluster.unstick(job)),
                Cue::TimeOut => drop(cluster.time_out()),
            }
        }
        let timed = script.starts.len() as u64;
        if script.finding.is_some() || timed == job.launch.clusters() {
            self.machine.finding = script.finding.clone();
            return self.halt();
        }
        (self.machine.following, self.context.time_rate) = (None, (1, 1));
        self.machine.waiting.clear();
        self.begin(timed);
    }
}
