//! The one queue of all streams' tasks, and who runs them.
//!
//! A thread that waits for a task runs it, and all that it comes after, oldest first. So a launch
//! and its synchronisation cost no switch of threads. What nobody waits for is started in the
//! background after a moment, so that a program may poll, or talk to a running kernel.

use std::collections::{BTreeMap, BTreeSet};
use std::thread;
use std::time::{Duration, Instant};

use super::work::Step;
use crate::host::{Handle, Host, Locked};

/// How long a task is left for a waiter.
const TICK: Duration = Duration::from_millis(1);
/// When no task has ended for this long, the running ones may be waiting for the others.
const STALL: Duration = Duration::from_millis(20);
/// After this long, a launch that the program's only thread waits for may be found to be deadlocked.
const FORSAKEN: Duration = Duration::from_millis(200);
/// The background thread stays awake for this long, which spares launches the call that wakes it.
const LINGER: Duration = Duration::from_millis(100);
const FOREVER: Duration = Duration::MAX;

/// A task's place in the order of submission. One that is not in the queue has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

pub struct Task {
    pub context: Handle,
    /// Whether the context's default stream waits for it.
    pub blocking: bool,
    pub after: Vec<Ticket>,
    /// Taken by the thread that runs it.
    pub step: Option<Step>,
}

#[derive(Default)]
pub struct Queue {
    tasks: BTreeMap<Ticket, Task>,
    newest: Ticket,
    running: usize,
    ended: u64,
    waiters: usize,
    /// How many of the program's threads can do nothing until some task ends.
    blocked: usize,
    background: Background,
    /// Whether a thread is polling, and so will not run the tasks itself.
    urgent: bool,
    exiting: bool,
}

#[derive(Default, PartialEq)]
enum Background {
    #[default]
    NotStarted,
    Awake,
    Asleep,
}

impl Queue {
    pub fn len(&self) -> usize {
        self.tasks.len()
    }

    /// The ticket that the next task will get.
    pub fn next(&self) -> Ticket {
        Ticket(self.newest.0 + 1)
    }

    pub fn has(&self, ticket: Ticket) -> bool {
        self.tasks.contains_key(&ticket)
    }

    /// The tasks of a context's blocking streams, from `first` on.
    pub fn blocking(&self, context: Handle, first: Ticket) -> impl Iterator<Item = Ticket> {
        let later = self.tasks.range(first..);
        later
            .filter(move |(_, task)| task.context == context && task.blocking)
            .map(|(&ticket, _)| ticket)
    }

    fn first_ready(&self) -> Option<Ticket> {
        let is_ready =
            |task: &Task| task.step.is_some() && !task.after.iter().any(|&other| self.has(other));
        let ready = self.tasks.iter().find(|(_, task)| is_ready(task));
        ready.map(|(&ticket, _)| ticket)
    }
}

impl Locked {
    /// Queues a task. One that cannot block runs at once if it has nothing to wait for.
    pub(in crate::host) fn push(&mut self, task: Task) -> Ticket {
        let at_once = task.after.is_empty() && task.step.as_ref().is_some_and(Step::is_prompt);
        let ticket = self.queue.next();
        self.queue.newest = ticket;
        self.queue.tasks.insert(ticket, task);
        if at_once {
            self.run(ticket);
        } else if self.queue.background != Background::Awake {
            self.wake_background();
        }
        ticket
    }

    /// Returns when these tasks have ended.
    pub(in crate::host) fn finish(&mut self, tickets: &[Ticket]) {
        self.queue.blocked += 1;
        self.run_with_earlier(tickets);
        self.queue.blocked -= 1;
    }

    fn run_with_earlier(&mut self, tickets: &[Ticket]) {
        if let [only] = *tickets
            && self
                .queue
                .tasks
                .get(&only)
                .is_none_or(|task| task.after.is_empty())
        {
            return self.run(only);
        }
        let (mut needed, mut unseen) = (BTreeSet::new(), tickets.to_vec());
        while let Some(ticket) = unseen.pop() {
            if let Some(task) = self.queue.tasks.get(&ticket)
                && needed.insert(ticket)
            {
                unseen.extend(&task.after);
            }
        }
        needed.into_iter().for_each(|ticket| self.run(ticket));
    }

    /// The same for all that is queued in a context, or in all.
    pub(in crate::host) fn finish_all(&mut self, context: Option<Handle>) {
        let tasks = self.queue.tasks.iter();
        let wanted = tasks.filter(|(_, task)| context.is_none_or(|only| only == task.context));
        let tickets: Vec<_> = wanted.map(|(&ticket, _)| ticket).collect();
        self.finish(&tickets);
    }

    /// Whether these tasks have ended. If not, they start soon.
    pub(in crate::host) fn poll(&mut self, tickets: &[Ticket]) -> bool {
        let ended = !tickets.iter().any(|&ticket| self.queue.has(ticket));
        if !ended && self.queue.running == 0 && !self.queue.urgent {
            self.queue.urgent = true;
            self.host.attention.notify_one();
        }
        ended
    }

    /// Runs a task that has nothing left to wait for, or waits for the thread that runs it.
    fn run(&mut self, ticket: Ticket) {
        let host = self.host;
        while let Some(task) = self.queue.tasks.get_mut(&ticket) {
            let (context, Some(step)) = (task.context, task.step.take()) else {
                self.await_progress(FOREVER);
                continue;
            };
            let fault = self
                .contexts
                .get(&context)
                .and_then(|context| context.fault);
            let exiting = self.queue.exiting;
            self.queue.running += 1;
            let result = self.unlocked(|| step.perform(host, fault, exiting));
            if let (Err(code), Some(context)) = (result, self.contexts.get_mut(&context)) {
                context.fault.get_or_insert(code);
            }
            let queue = &mut self.queue;
            queue.tasks.remove(&ticket);
            host.monitor.set_unattended(false);
            (queue.running, queue.ended) = (queue.running - 1, queue.ended + 1);
            if queue.waiters > 0 {
                host.progress.notify_all();
            }
            return;
        }
    }

    fn await_progress(&mut self, at_most: Duration) {
        self.queue.waiters += 1;
        self.sleep(&self.host.progress, at_most);
        self.queue.waiters -= 1;
    }

    fn wake_background(&mut self) {
        let host = self.host;
        let awake = match self.queue.background {
            Background::NotStarted => spawn(move || host.lock().watch()),
            _ => {
                host.attention.notify_one();
                true
            }
        };
        if awake {
            self.queue.background = Background::Awake;
        }
    }

    /// Starts a thread for the ready tasks whenever they have been left lying.
    fn watch(mut self) {
        let host = self.host;
        let (mut last_task, mut last_end) = (Instant::now(), Instant::now());
        let mut last_look = Instant::now();
        loop {
            let (seen, ended) = (self.queue.newest, self.queue.ended);
            self.sleep(&host.attention, TICK);
            let queue = &mut self.queue;
            let now = Instant::now();
            if queue.newest != seen {
                last_task = now;
            }
            if queue.ended != ended || queue.running == 0 {
                last_end = now;
            }
            if now - last_end.max(last_look) > FORSAKEN {
                let is_blocked =
                    queue.blocked > 0 && queue.running == 1 && queue.first_ready().is_none();
                host.monitor
                    .set_unattended(is_blocked && program_threads() == Some(1));
                last_look = now;
            }
            let urgent = std::mem::take(&mut queue.urgent);
            let unattended = queue.running == 0 || now - last_end > STALL;
            if unattended
                && queue
                    .first_ready()
                    .is_some_and(|ready| urgent || ready <= seen)
            {
                spawn(move || host.lock().drain());
            } else if queue.tasks.is_empty() && now - last_task > LINGER {
                queue.background = Background::Asleep;
                self.sleep(&host.attention, FOREVER);
            }
        }
    }

    fn drain(mut self) {
        while let Some(ticket) = self.queue.first_ready() {
            self.run(ticket);
        }
    }
}

/// How many threads the process has besides ours. Any of them could write what a kernel polls.
fn program_threads() -> Option<usize> {
    let threads = std::fs::read_dir("/proc/self/task").ok()?.flatten();
    let names = threads.filter_map(|thread| std::fs::read(thread.path().join("comm")).ok());
    let is_ours = |name: &[u8]| name.starts_with(b"warpsim-");
    Some(names.filter(|name| !is_ours(name)).count())
}

fn spawn(work: impl FnOnce() + Send + 'static) -> bool {
    let started = thread::Builder::new()
        .name("warpsim-queue".into())
        .stack_size(8 << 20)
        .spawn(work);
    started
        .inspect_err(|error| tracing::warn!(%error, "queued work waits for a synchronisation"))
        .is_ok()
}

impl Host {
    /// Before the process ends, gives the work that nobody waited for `patience` to finish, so that
    /// its faults are found. Host callbacks are dropped. Returns whether it all ended.
    pub fn wind_up(&'static self, patience: Duration) -> bool {
        let (mut state, start) = (self.lock(), Instant::now());
        state.queue.exiting = true;
        while let Some((&newest, _)) = state.queue.tasks.last_key_value()
            && let Some(left) = patience.checked_sub(start.elapsed())
        {
            state.poll(&[newest]);
            state.await_progress(left);
        }
        state.queue.exiting = false;
        self.show_printed();
        state.queue.tasks.is_empty()
    }
}
