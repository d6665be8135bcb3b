//! What handlers can reach besides registers.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::commons::Commons;
use super::groups::Groups;
use super::stack::{Stack, union};
use super::{Arrival, HeldBack, Job, Window};
use crate::Cause;
use crate::bind::Code;
use crate::check::Meter;
use crate::matrix::Workspace;
use crate::matrix::tile::Shared;
use crate::memory::Extent;
use crate::observer::{Event, Observer};
use crate::schedule::{Helpers, Turn};

/// Why a slice ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Pause {
    /// It gave way.
    Ready,
    /// With [`Context::arrival`].
    Barrier,
    Exited,
    /// Its lanes wait for each other in different places.
    Stuck,
    /// Until its cluster wakes it.
    Asleep,
    /// By a fault, or because the launch is being stopped.
    Stopped,
}

/// One host thread's part in a launch.
pub(crate) struct Context<'a> {
    pub job: &'a Job<'a>,
    pub code: &'a Code,
    /// The running warp's instruction count, less the index of its instruction. It changes only at
    /// jumps.
    count_base: u64,
    /// The count at which its slice ends.
    pub(super) count_limit: u64,
    /// A stepper's: the count at which gates close. One that does takes it.
    pub(super) gate: Option<u64>,
    pub pause: Pause,
    /// The instruction that it goes on at after the pause.
    pub resume: u32,
    pub arrival: Arrival,
    /// The cause, instruction and lane of a fault.
    pub fault: Option<(Cause, u32, u32)>,
    /// The running warp's.
    pub(super) groups: *mut Groups,
    pub(super) stack: *mut Stack,
    /// The local addresses that it holds, which windows count on, and where they start.
    pub(super) local_held: Range<u32>,
    pub local: *mut u8,
    /// The running cluster's, and where in it the running block and warp are.
    pub(super) commons: *mut Commons,
    pub(super) rank: usize,
    pub warp: u32,
    /// The shared memory that windows count on.
    shared: *mut u8,
    /// The running block gives way to its cluster when `instructions` reaches this.
    pub(super) deadline: u64,
    /// The ticks that its warps have slept since then.
    pub(super) slept: u64,
    pub(super) windows: Vec<Window>,
    /// The global memory that it last looked up.
    pub(super) extent: Option<Extent>,
    /// How many of the launch's frees its windows know of.
    frees: u64,
    /// The threads to wake when `instructions` reaches `help_at`.
    helpers: Option<&'a Helpers>,
    help_at: u64,
    /// Present where there are other threads.
    pub held_back: Option<HeldBack>,
    /// The place of this thread's work in the canonical schedule.
    pub ticket: u64,
    pub turn: Option<Turn>,
    /// A digest of what the current ordered access touches.
    pub touched: u64,
    /// What this thread has executed since the scheduler last took them.
    pub(super) instructions: u64,
    /// Those that it has taken.
    taken: u64,
    meter: Meter,
    pub inferred: Vec<bool>,
    /// Made by the first matrix instruction.
    pub workspace: Option<Box<Workspace>>,
    /// Lent while a warp of observed code runs.
    pub observer: Option<*mut dyn Observer>,
    /// So many ticks of [`Special::Time`](crate::ir::Special::Time) pass in so many of the clock.
    pub time_rate: (u64, u64),
}

impl<'a> Context<'a> {
    pub fn new(job: &'a Job<'a>) -> Context<'a> {
        Context {
            job,
            code: job.code,
            count_base: 0,
            count_limit: 0,
            gate: None,
            pause: Pause::Exited,
            fault: None,
            resume: 0,
            arrival: Arrival::default(),
            groups: std::ptr::null_mut(),
            stack: std::ptr::null_mut(),
            local_held: 0..0,
            local: std::ptr::null_mut(),
            commons: std::ptr::null_mut(),
            rank: 0,
            warp: 0,
            deadline: u64::MAX,
            slept: 0,
            shared: std::ptr::null_mut(),
            windows: vec![Window::EMPTY; job.code.windows],
            extent: None,
            frees: 0,
            helpers: None,
            help_at: u64::MAX,
            held_back: None,
            ticket: 0,
            turn: None,
            touched: 0,
            instructions: 0,
            taken: 0,
            meter: Meter::default(),
            inferred: vec![false; job.code.inferred.len()],
            workspace: None,
            observer: job.observer.map(|lent| lent.0),
            time_rate: (1, 1),
        }
    }

    #[inline(always)]
    pub fn groups(&mut self) -> &mut Groups {
        // SAFETY: only handlers call this, and a warp lends its groups for as long as they run.
        unsafe { &mut *self.groups }
    }

    #[inline(always)]
    pub fn observer(&mut self) -> Option<&mut (dyn Observer + 'static)> {
        // SAFETY: a driver lends it for as long as a warp runs, and takes it back.
        self.observer.map(|observer| unsafe { &mut *observer })
    }

    #[inline(always)]
    pub fn tell(&mut self, event: Event) {
        if let Some(observer) = self.observer() {
            observer.event(event);
        }
    }

    /// The running block's shared memory, for matrices to be read from.
    #[inline(always)]
    pub fn tiles(&self) -> Shared<'_> {
        let extent = self.job.launch.shared.clone();
        // SAFETY: a block lends its shared memory for as long as its warps run.
        let bytes = unsafe { std::slice::from_raw_parts(self.shared, extent.end as usize) };
        Shared { bytes, extent }
    }

    /// Moves to a block. Windows may lie in the last one's shared memory.
    #[inline]
    pub(super) fn enter(&mut self, commons: &mut Commons, rank: usize, deadline: u64) {
        let shared = commons.members[rank].shared.start().cast();
        (self.commons, self.rank, self.deadline, self.slept) = (commons, rank, deadline, 0);
        if std::mem::replace(&mut self.shared, shared) != shared {
            self.windows.fill(Window::EMPTY);
        }
    }

    /// Moves to a warp's local memory.
    #[inline]
    pub(super) fn use_stack(&mut self, stack: &mut Stack) {
        (self.local, self.stack) = (stack.start(), stack);
        // SAFETY: just lent.
        let held = unsafe { (*self.stack).held() };
        if *held != self.local_held {
            self.hold_local(union(held, &self.local_held));
        }
    }

    /// Has the running warp, and each that runs after it, hold more local addresses.
    #[cold]
    pub(super) fn hold_local(&mut self, held: Range<u32>) {
        // SAFETY: a warp lends its stack for as long as it runs.
        let stack = unsafe { &mut *self.stack };
        if *stack.held() != held {
            stack.hold(held.clone(), self.job.lanes());
        }
        self.local = stack.start();
        if std::mem::replace(&mut self.local_held, held) != self.local_held {
            self.windows.fill(Window::EMPTY);
        }
    }

    #[inline]
    pub(super) fn begin_slice(&mut self, executed: u64, instruction: u32, length: u64) {
        self.count_base = executed.wrapping_sub(instruction.into());
        self.count_limit = executed + length;
    }

    /// How many instructions the running warp has executed when it reaches this one.
    #[inline(always)]
    pub fn executed_before(&self, instruction: u32) -> u64 {
        self.count_base.wrapping_add(instruction.into())
    }

    /// Whether the warp may go on into this instruction. Other than for a stepper, that is when it
    /// has used up just its slice.
    #[inline(always)]
    pub fn passes_gate(&mut self, instruction: u32) -> bool {
        let executed = self.executed_before(instruction);
        match self.gate {
            None => executed == self.count_limit,
            Some(_) => self.gate.take_if(|gate| executed >= *gate).is_none(),
        }
    }

    /// Counts a jump, and tells whether the slice goes on.
    #[inline(always)]
    pub fn jump(&mut self, from: u32, to: u32) -> bool {
        let executed = self.executed_before(from).wrapping_add(1);
        self.count_base = executed.wrapping_sub(to.into());
        executed < self.count_limit
    }

    /// Ends the slice at the next jump, and the group's run at the next yield.
    pub fn give_way(&mut self) {
        self.count_limit = 0;
        self.groups().spinning = true;
    }

    /// Lets time pass for the running warp, and so for its cluster's pending work.
    pub fn nap(&mut self, ticks: u32) {
        self.groups().slept = self.groups().slept.wrapping_add(ticks.into());
        self.slept += u64::from(ticks);
        if self.code.is_asynchronous {
            self.deadline = 0;
        }
        self.give_way();
    }

    /// Has it wake `helpers` once it has executed so many `instructions`.
    pub fn expect_help(&mut self, helpers: &'a Helpers, instructions: u64) {
        (self.helpers, self.help_at) = (Some(helpers), instructions);
        self.check_in();
    }

    /// Readies it to work beside other threads of the launch.
    pub fn join_others(&mut self) {
        self.held_back = HeldBack::for_kernel(self.code.ordering);
        self.forget_windows();
    }

    /// Whether other threads may be working on the launch.
    pub fn has_company(&self) -> bool {
        self.held_back.is_some()
    }

    pub fn forget_windows(&mut self) {
        self.windows.fill(Window::EMPTY);
        self.extent = None;
    }

    /// Tells every thread that its windows may be on freed memory. The block has the turn.
    pub fn note_free(&mut self) {
        self.frees = self.job.frees.fetch_add(1, Relaxed) + 1;
        self.forget_windows();
    }

    /// What it has executed since that was last taken.
    pub fn instructions(&self) -> u64 {
        self.instructions
    }

    pub fn take_instructions(&mut self) -> u64 {
        self.help_at = self.help_at.saturating_sub(self.instructions);
        self.charge();
        self.taken += self.instructions;
        std::mem::take(&mut self.instructions)
    }

    #[inline]
    pub(super) fn charge(&mut self) {
        self.job
            .allowance
            .charge(&mut self.meter, self.taken + self.instructions);
    }

    /// Attends to other threads, between slices. False means that the launch is being stopped.
    #[inline]
    pub fn check_in(&mut self) -> bool {
        if self.instructions >= self.help_at || self.job.running.is_awaited() {
            self.admit_others();
        }
        self.charge();
        !self.job.must_stop(self.ticket)
    }

    #[cold]
    fn admit_others(&mut self) {
        if self.instructions >= self.help_at {
            self.help_at = u64::MAX;
            self.join_others();
            self.helpers.take().inspect(|helpers| helpers.wake());
        }
        // Only the thread with the turn can be in an atomic that counts on being alone.
        if self.job.running.is_awaited() && self.turn.as_ref().is_none_or(Turn::is_held) {
            self.job.running.share();
        }
    }

    #[inline]
    pub(super) fn turn_is_over(&self) -> bool {
        self.turn
            .as_ref()
            .is_some_and(|turn| turn.is_over(self.job))
    }

    /// Waits for the block's turn, and applies the atomics that were waiting for it. False means
    /// that the launch is being stopped.
    #[inline]
    pub fn await_turn(&mut self) -> bool {
        self.turn.as_ref().is_none_or(Turn::is_held) || self.take_turn()
    }

    fn take_turn(&mut self) -> bool {
        let held = self
            .turn
            .as_mut()
            .is_none_or(|turn| turn.wait(self.job, self.ticket));
        if let Some(held_back) = self
            .held_back
            .as_mut()
            .filter(|held_back| held && held_back.needs_turn())
        {
            held_back.flush(self.job.running.is_shared());
        }
        let frees = self.job.frees.load(Relaxed);
        if std::mem::replace(&mut self.frees, frees) != frees {
            self.forget_windows();
        }
        held
    }

    /// Where to hold back an atomic with no result, if that would help.
    #[inline]
    pub fn holding_back(&mut self, window: u32) -> Option<&mut HeldBack> {
        let helps =
            self.window(window).holds_back && !self.turn.as_ref().is_some_and(Turn::is_held);
        self.held_back
            .as_mut()
            .filter(|held_back| helps && !held_back.is_full())
    }

    /// Whether other threads run atomics at the same time as this one.
    #[inline]
    pub fn is_contended(&self) -> bool {
        self.job.running.is_shared() || self.held_back.as_ref().is_some_and(HeldBack::is_contended)
    }

    /// Charges an ordered read, or with no value a fence, to the turn. A read that finds what the
    /// warp lately found there is a poll.
    pub fn observe(&mut self, value: Option<u64>) {
        let digest = value.map(|value| self.touched ^ value.wrapping_mul(0x9e37_79b9_7f4a_7c15));
        self.commons().ordered_reads += 1;
        let reads = &mut self.groups().reads;
        let polled = digest.is_some_and(|digest| reads.contains(&digest));
        if let Some(digest) = digest.filter(|_| !polled) {
            *reads = [digest, reads[0], reads[1], reads[2]];
        }
        if let Some(turn) = &mut self.turn {
            turn.charge(polled);
        }
        if polled {
            self.give_way();
        }
    }
}
