//! Kernels whose blocks take turns. A ticket is one turn.

use std::collections::VecDeque;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, MutexGuard};

use std::time::{Duration, Instant};

use super::Tally;
use super::crew::Crew;
use super::helpers::on_threads;
use crate::check::{Digest, Stillness};
use crate::machine::{Cluster, Context, Job, Progress};
use crate::{Launch, Threads};

/// A turn is worth this many ordered reads and fences, so that any loop which waits for another
/// block ends it, and ordinary work does not.
const READS_PER_TURN: u64 = 1 << 16;
/// A read that finds nothing new counts as this many.
const POLL: u64 = READS_PER_TURN / 16;
/// A block that gives way keeps its state in memory, and some only seem to wait, such as those that
/// check a flag as they work. So a block's first turn grows by one turn for this many that are paused.
const PAUSED_PER_TURN: u64 = 4;
/// Without a bound, a barrier over the whole grid would cost the square of its blocks.
const MOST_EXTRA_TURNS: u64 = 64;
/// In this many turns, each warp of a waiting block has read what it waits for.
const IDLE_ROUNDS: u64 = 16;

/// What passes from turn to turn, on a cache line of its own.
#[derive(Default)]
#[repr(align(64))]
pub(crate) struct Baton {
    /// The ticket that has the turn.
    ticket: AtomicU64,
    /// How many blocks have given way and not exited.
    paused: AtomicU64,
    /// The first block that is not resident yet, and how many have been taken over and never will be.
    later: AtomicU64,
    taken_over: AtomicU64,
}

impl Clone for Baton {
    fn clone(&self) -> Baton {
        let copy = |count: &AtomicU64| AtomicU64::new(count.load(Relaxed));
        Baton {
            ticket: copy(&self.ticket),
            paused: copy(&self.paused),
            later: copy(&self.later),
            taken_over: copy(&self.taken_over),
        }
    }
}

impl Baton {
    /// Makes the blocks from `first` resident, and gives the end of them.
    pub fn fill(&self, launch: &Launch, first: u64) -> u64 {
        let most = (launch.resident_blocks / launch.blocks_per_cluster()).max(1);
        let end = launch.clusters().min(first + u64::from(most));
        self.later.store(end, Relaxed);
        end
    }

    /// The first block that is not resident yet.
    pub fn later(&self) -> u64 {
        self.later.load(Relaxed)
    }

    /// Counts a block that gives way, at the end of its `first` turn or another.
    pub fn note_pause(&self, first: bool) {
        self.paused.fetch_add(first.into(), Relaxed);
    }

    /// The same for one that exits. It gives the block that takes its place.
    pub fn note_exit(&self, job: &Job, first: bool) -> Option<u64> {
        self.paused.fetch_sub((!first).into(), Relaxed);
        self.take_later(job)
    }

    /// Takes the next block that is not resident. Only the thread with the turn may.
    fn take_later(&self, job: &Job) -> Option<u64> {
        let next = self.later.load(Relaxed);
        (next < job.launch.clusters()).then(|| self.later.store(next + 1, Relaxed))?;
        Some(next)
    }
}

/// One thread's view of the turn that it is working towards.
#[derive(Clone)]
pub(crate) struct Turn {
    pub first: bool,
    held: bool,
    spent: u64,
    waited: Duration,
}

impl Turn {
    /// A block's `first` turn or a later one, which is `held` if there is no other thread to wait for.
    pub fn new(first: bool, held: bool) -> Turn {
        Turn {
            first,
            held,
            spent: 0,
            waited: Duration::ZERO,
        }
    }

    /// Waits until `ticket` has the turn. False means that it never will.
    #[inline]
    pub fn wait(&mut self, job: &Job, ticket: u64) -> bool {
        let arrived = || job.baton.ticket.load(Acquire) == ticket;
        if !self.held && !arrived() {
            let start = Instant::now();
            self.held = spin_until(job, ticket, arrived);
            self.waited += start.elapsed();
            return self.held;
        }
        self.held = true;
        true
    }

    pub fn is_held(&self) -> bool {
        self.held
    }

    pub fn charge(&mut self, polled: bool) {
        self.spent = self.spent.saturating_add(if polled { POLL } else { 1 });
    }

    /// Takes a block that then never starts. That spends the turn, which must be held, so that
    /// resident blocks share out the work, and other threads can do theirs meanwhile.
    pub fn take_over(&mut self, job: &Job) -> Option<u64> {
        let taken = job.baton.take_later(job)?;
        job.baton.taken_over.fetch_add(1, Relaxed);
        self.spent = u64::MAX;
        Some(taken)
    }

    pub fn is_over(&self, job: &Job) -> bool {
        // A turn that has been spent on is held, so the baton stands still.
        let extra = || {
            if self.first {
                MOST_EXTRA_TURNS.min(job.baton.paused.load(Relaxed) / PAUSED_PER_TURN)
            } else {
                0
            }
        };
        self.spent >= READS_PER_TURN && self.spent >= READS_PER_TURN * (1 + extra())
    }
}

/// Waits are mostly short, but a thread that waits long must leave its core to the one it waits for.
fn spin_until(job: &Job, ticket: u64, ready: impl Fn() -> bool) -> bool {
    for spins in 0u64.. {
        if ready() {
            return true;
        }
        match spins {
            ..256 => std::hint::spin_loop(),
            _ if job.must_stop(ticket) => break,
            256..4096 => std::thread::yield_now(),
            _ => std::thread::sleep(Duration::from_micros(50)),
        }
    }
    false
}

enum Resident {
    New(u64),
    Paused(Box<Cluster>),
}

struct Queue {
    /// The first resident blocks, which are ahead of all in `waiting`.
    first: std::ops::Range<u64>,
    waiting: VecDeque<Resident>,
    next_ticket: u64,
    tally: Tally,
    /// How many turns in a row have been spent on nothing but waiting for others.
    idle_turns: u64,
    memory: Stillness,
}

impl Queue {
    /// A block gives way. True if all `resident` ones wait for what none of them will write.
    fn is_stuck(&mut self, job: &Job, block: &Cluster, resident: u64) -> bool {
        if !block.awaits_others() || job.has_outsiders() {
            (self.idle_turns, self.memory) = (0, Stillness::default());
            return false;
        }
        self.idle_turns += 1;
        self.idle_turns.is_multiple_of(IDLE_ROUNDS * resident) && {
            let mut digest = Digest::default();
            digest.add_memory(job.memory);
            self.memory.holds(digest)
        }
    }
}

fn lock(queue: &Mutex<Queue>) -> MutexGuard<'_, Queue> {
    queue.lock().expect("no thread panics with it")
}

pub(super) fn run(job: &Job, threads: Threads) -> Tally {
    let size = job.launch.blocks_per_cluster();
    let resident = job.baton.fill(job.launch, job.first);
    let queue = Mutex::new(Queue {
        first: job.first..resident,
        waiting: VecDeque::new(),
        next_ticket: 0,
        tally: Tally::default(),
        idle_turns: 0,
        memory: Stillness::default(),
    });
    let (baton, crew) = (&job.baton, Crew::default());
    on_threads(job, threads, |context, _| {
        let (mut spare, mut member) = (None, None);
        // A thread that finds the queue empty can leave: each turn adds at most one block to it.
        while let Some(head) = take(&queue, context) {
            let first = matches!(head, Resident::New(_));
            context.turn = Some(Turn::new(first, false));
            let mut block = match head {
                Resident::Paused(block) => block,
                Resident::New(number) => {
                    let mut block = spare.take().unwrap_or_else(|| Cluster::new(job));
                    block.reset(job, number);
                    block
                }
            };
            let mut progress = block.run(context);
            if !context.await_turn() {
                return block.note_whereabouts(job, context.ticket);
            }
            context.check_in();
            let mut queue = lock(&queue);
            queue.tally.collect(context);
            queue.tally.blocks += baton.taken_over.swap(0, Relaxed) * u64::from(size);
            if matches!(progress, Progress::GaveWay)
                && queue.is_stuck(job, &block, resident - job.first)
            {
                progress = block.deadlock(job);
            }
            match progress {
                Progress::Exited => {
                    queue.idle_turns = 0;
                    queue.tally.blocks += u64::from(size);
                    job.monitor.blocks_done.store(queue.tally.blocks, Relaxed);
                    let next = baton.note_exit(job, first).map(Resident::New);
                    queue.waiting.extend(next);
                    spare = Some(block);
                }
                Progress::GaveWay => {
                    baton.note_pause(first);
                    queue.waiting.push_back(Resident::Paused(block));
                }
                Progress::Found(finding) => {
                    queue.tally.finding = Some(finding);
                    job.stopped_at.store(context.ticket, Relaxed);
                    return;
                }
                Progress::Abandoned => return,
            }
            drop(queue);
            baton.ticket.store(context.ticket + 1, Release);
            let waited = context
                .turn
                .take()
                .map_or(Duration::ZERO, |turn| turn.waited);
            if context.has_company() {
                member
                    .get_or_insert_with(|| crew.join())
                    .rest_if_idle(waited);
            }
        }
        spare.into_iter().for_each(Cluster::recycle);
    });
    queue.into_inner().expect("no thread panics with it").tally
}

/// Takes the head of the queue, and gives `context` its ticket.
fn take(queue: &Mutex<Queue>, context: &mut Context) -> Option<Resident> {
    let mut queue = lock(queue);
    let resident = queue
        .first
        .next()
        .map(Resident::New)
        .or_else(|| queue.waiting.pop_front())?;
    context.ticket = queue.next_ticket;
    queue.next_ticket += 1;
    if !context.job.must_stop(context.ticket) {
        return Some(resident);
    }
    if let Resident::Paused(mut block) = resident {
        block.note_whereabouts(context.job, context.ticket);
    }
    None
}
