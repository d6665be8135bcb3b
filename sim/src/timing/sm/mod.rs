//! The multiprocessors that one cluster runs on, with all the clusters that are resident there.
//!
//! Without clusters that is one multiprocessor and its blocks.

mod effects;
mod issue;
mod port;
mod scheduler;
mod warp;

use super::Reason;
use super::chip::{Setup, time_rate};
use super::counts::Counts;
use super::memory::{Hierarchy, Request, Trail};
use super::time::{NEVER, Tickets, Time};
use super::timeline::Pen;
use crate::machine::{Cluster, Context, Ending, Pause, Progress, WarpAt};
use crate::simd::lanes_of;
use crate::stepper::Cue;
use port::Port;
use scheduler::Scheduler;
use warp::Warp;

/// A warp that sleeps on a barrier's phase tries again after this many cycles.
const PATIENCE: Time = 2048;

/// A place for one cluster after another.
struct Resident<'a> {
    cluster: Box<Cluster>,
    number: u64,
    /// One for each block, so that its windows last.
    contexts: Vec<Context<'a>>,
    is_taken: bool,
    /// The warps of each block that the cluster has stopped.
    parked: Vec<u64>,
    /// When each of the cluster's signals is due.
    signals: Vec<Time>,
}

pub(super) struct Group<'a> {
    setup: &'a Setup<'a>,
    number: u32,
    residents: Vec<Resident<'a>>,
    /// By resident, rank and number.
    warps: Vec<Warp>,
    schedulers: Vec<Scheduler>,
    ports: Vec<Port>,
    tickets: Tickets,
    /// The warps that may have some.
    ticketed: Vec<usize>,
    requests: Vec<Request>,
    next_signal: Time,
    timed_out: Time,
    /// The clusters to start, each with its time, and the times at which others have exited.
    pub arrivals: Vec<(u64, Time)>,
    pub departures: Vec<Time>,
    /// Nothing happens in it before this.
    pub next: Time,
    pub stop: Option<Progress>,
    pub pen: Option<Box<Pen>>,
}

// SAFETY: a context's pointers are into its own cluster, which moves with it, or into memory that the
// launch's threads share. The helpers that a context can name are not set.
unsafe impl Send for Group<'_> {}

impl<'a> Group<'a> {
    pub fn new(setup: &'a Setup<'a>, number: u32, pen: Option<Box<Pen>>) -> Group<'a> {
        let (launch, size) = (setup.job.launch, setup.job.launch.blocks_per_cluster());
        let shared = u64::from(launch.shared.end) * u64::from(setup.residents);
        Group {
            setup,
            number,
            residents: Vec::new(),
            warps: Vec::new(),
            schedulers: (0..size as usize * setup.schedulers)
                .map(|_| Scheduler::new())
                .collect(),
            ports: (0..size)
                .map(|rank| Port::new(setup.model, number * size + rank, shared))
                .collect(),
            tickets: Tickets::default(),
            ticketed: Vec::new(),
            requests: Vec::new(),
            next_signal: NEVER,
            timed_out: setup.start,
            arrivals: Vec::new(),
            departures: Vec::new(),
            next: NEVER,
            stop: None,
            pen,
        }
    }

    /// Whether an epoch that ends then has anything for it to do.
    pub fn is_due(&self, end: Time) -> bool {
        self.next < end || !self.tickets.is_empty() || !self.arrivals.is_empty()
    }

    /// Runs up to the end of an epoch.
    pub fn run(&mut self, end: Time, counts: &mut Counts) {
        self.stop = self.advance(end, counts).err();
    }

    fn advance(&mut self, end: Time, counts: &mut Counts) -> Result<(), Progress> {
        self.redeem();
        self.schedulers
            .iter_mut()
            .for_each(|scheduler| scheduler.look_ahead(end));
        // The other groups have pushed these out of the host's caches since the last epoch.
        let near = || self.schedulers.iter().flat_map(Scheduler::near);
        near().for_each(|number| self.warps[number].prefetch());
        near().for_each(|number| self.warps[number].prefetch_lists());
        for (cluster, at) in std::mem::take(&mut self.arrivals) {
            self.start(cluster, at)?;
        }
        self.schedulers.iter_mut().for_each(Scheduler::choose);
        loop {
            let times = self.schedulers.iter().map(|scheduler| scheduler.next.0);
            self.next = times.fold(self.next_signal, Time::min);
            if self.next >= end {
                self.next = self
                    .schedulers
                    .iter()
                    .map(Scheduler::soonest)
                    .fold(self.next_signal, Time::min);
                return self.unstick(end);
            } else if self.next == self.next_signal {
                self.deliver()?;
            } else {
                // Taking a whole cycle at once lets the host overlap the schedulers' work.
                for scheduler in 0..self.schedulers.len() {
                    if self.schedulers[scheduler].next.0 == self.next {
                        self.issue(scheduler, counts)?;
                    }
                }
            }
        }
    }

    /// Has the shared memory serve an epoch's requests. Gives when the last of them is done.
    pub fn serve(&mut self, memory: &mut Hierarchy, epoch: Time) -> Time {
        let (first, mut last) = (self.number * self.ports.len() as u32, 0);
        self.requests
            .iter()
            .for_each(|request| memory.expect(request));
        for request in self.requests.drain(..) {
            let served = memory.serve(&request, epoch);
            self.tickets.put_off(request.ticket, served.done);
            let port = &mut self.ports[(request.multiprocessor - first) as usize];
            port.drained = port.drained.max(served.started);
            (self.next, last) = (self.next.min(served.done), last.max(served.done));
        }
        last
    }

    fn redeem(&mut self) {
        if self.tickets.is_empty() {
            return;
        }
        (self.ticketed.iter()).for_each(|&number| self.warps[number].prefetch());
        self.tickets.settle();
        self.ports
            .iter_mut()
            .for_each(|port| port.redeem(&self.tickets));
        while let Some(number) = self.ticketed.pop() {
            self.warps[number].redeem(&self.tickets);
            if !self.warps[number].is_parked {
                self.offer(number);
            }
        }
        self.departures
            .iter_mut()
            .for_each(|due| self.tickets.redeem(due));
        let signals = self
            .residents
            .iter_mut()
            .flat_map(|resident| &mut resident.signals);
        signals.for_each(|due| self.tickets.redeem(due));
        if let Some(pen) = &mut self.pen {
            pen.redeem(&self.tickets);
        }
        self.find_signal();
        self.tickets.clear();
    }

    /// Notes what is done to a resident, if the run is a rehearsal.
    #[inline(always)]
    fn cue(&self, resident: usize, cue: impl FnOnce() -> Cue) {
        if let Some(cues) = self.setup.job.cues {
            let place = self.number * self.setup.residents + resident as u32;
            let mut cues = cues.lock().expect("no thread panics with it");
            cues.push((place, cue()));
        }
    }

    fn warps_per_block(&self) -> usize {
        let job = self.setup.job;
        (job.launch.threads_per_block() as usize).div_ceil(job.lanes())
    }

    fn add_resident(&mut self) -> usize {
        let (setup, job, per_block) = (self.setup, self.setup.job, self.warps_per_block());
        let (resident, size) = (self.residents.len(), self.ports.len());
        let stack_bytes =
            u64::from(job.launch.local_bytes.next_multiple_of(4)) * job.lanes() as u64;
        let first = u64::from(self.number) * u64::from(setup.residents) * (size * per_block) as u64;
        for (rank, number) in
            (0..size).flat_map(|rank| (0..per_block).map(move |number| (rank, number)))
        {
            let scheduler =
                rank * setup.schedulers + (resident * per_block + number) % setup.schedulers;
            let slot = self.schedulers[scheduler].add(self.warps.len());
            let trail = Trail::new(
                &setup.model.shared,
                rank,
                first + self.warps.len() as u64,
                stack_bytes,
            );
            let at = WarpAt {
                rank,
                number: number as u32,
            };
            self.warps.push(Warp::new(
                resident,
                at,
                (scheduler, slot),
                trail,
                setup.partial,
            ));
        }
        let context = |_| {
            let mut context = Context::new(job);
            context.time_rate = time_rate(setup.model, setup.clock_mhz);
            context
        };
        self.residents.push(Resident {
            cluster: Cluster::new(job),
            number: 0,
            contexts: (0..size).map(context).collect(),
            is_taken: false,
            parked: vec![0; size],
            signals: Vec::new(),
        });
        resident
    }

    fn start(&mut self, cluster: u64, at: Time) -> Result<(), Progress> {
        let free = self
            .residents
            .iter()
            .position(|resident| !resident.is_taken);
        let index = free.unwrap_or_else(|| self.add_resident());
        let first = self.number * self.ports.len() as u32;
        self.cue(index, || Cue::Start { cluster, first });
        let (resident, model) = (&mut self.residents[index], self.setup.model);
        resident.cluster.reset(self.setup.job, cluster);
        resident.cluster.place(first);
        resident.parked.fill(0);
        (resident.is_taken, resident.number) = (true, cluster);
        let count = self.ports.len() * self.warps_per_block();
        for number in index * count..(index + 1) * count {
            let warp = &mut self.warps[number];
            warp.start(at + Time::from(warp.at.number) * Time::from(model.dispatch.warp_interval));
            self.schedulers[warp.scheduler].start(warp.slot, model.issue.prefers);
            self.go_on(number)?;
        }
        Ok(())
    }

    /// Stops a warp whose last instruction has issued, and lets that take effect.
    fn settle(&mut self, number: usize, ending: Ending, now: Time) -> Result<(), Progress> {
        let warp = &self.warps[number];
        self.cue(warp.resident, || Cue::Settle((warp.at, ending).into()));
        let (warp, job, model) = (&mut self.warps[number], self.setup.job, self.setup.model);
        let (index, port) = (warp.resident, &mut self.ports[warp.at.rank]);
        let resident = &mut self.residents[index];
        warp.is_parked = true;
        warp.has_woken = ending.pause == Pause::Asleep;
        self.schedulers[warp.scheduler].offer(warp.slot, NEVER, 0);
        resident.parked[warp.at.rank] |= 1 << warp.at.number;
        resident.cluster.settle(warp.at, ending, job.lanes() as u32);
        let mut opens = now;
        if ending.pause == Pause::Barrier {
            port.barriers = port.barriers.max(now) + Time::from(model.issue.barrier_arrival);
            opens = port.barriers + Time::from(model.issue.barrier);
            if ending.passes_by() {
                resident.parked[warp.at.rank] &= !(1 << warp.at.number);
                warp.is_parked = false;
                self.go_on(number)?;
            }
        } else if ending.pause == Pause::Exited && resident.cluster.has_exited() {
            resident.cluster.check_freed(job)?;
            resident.is_taken = false;
            resident.signals.clear();
            let count = self.warps.len() / self.residents.len();
            let warps = self.warps[index * count..][..count]
                .iter()
                .filter(|_| model.dispatch.awaits_stores);
            self.departures
                .push(warps.fold(now + 1, |due, warp| self.tickets.join(due, warp.stores)));
            self.find_signal();
            return Ok(());
        }
        self.resume(index, (opens, Reason::Barrier))?;
        if job.code.is_asynchronous && ending.pause == Pause::Exited {
            self.wake(index, now)?;
        }
        Ok(())
    }

    /// Wakes the sleepers that what has happened concerns.
    fn wake(&mut self, index: usize, at: Time) -> Result<(), Progress> {
        if !self.residents[index].is_taken {
            return Ok(());
        }
        self.cue(index, || Cue::Wake);
        self.residents[index].cluster.wake();
        self.resume(index, (at, Reason::Sleeping))
    }

    /// Lets the warps that their cluster no longer stops go on when `due`.
    fn resume(&mut self, index: usize, due: warp::Due) -> Result<(), Progress> {
        let (size, per_block, count) = (
            self.ports.len(),
            self.warps_per_block(),
            self.setup.schedulers,
        );
        for rank in 0..size {
            let resident = &mut self.residents[index];
            let freed = resident.parked[rank] & resident.cluster.ready(rank);
            resident.parked[rank] &= !freed;
            for number in lanes_of(freed).map(|number| (index * size + rank) * per_block + number) {
                self.warps[number].is_parked = false;
                self.warps[number].hold(due, &mut self.tickets);
                self.go_on(number)?;
            }
            if freed != 0 {
                self.schedulers[rank * count..][..count]
                    .iter_mut()
                    .for_each(Scheduler::choose);
            }
        }
        Ok(())
    }

    fn find_signal(&mut self) {
        let signals = self.residents.iter().flat_map(|resident| &resident.signals);
        self.next_signal = signals.fold(NEVER, |first, &due| first.min(due));
    }

    /// Completes the work that is due first.
    fn deliver(&mut self) -> Result<(), Progress> {
        let now = self.next_signal;
        for index in 0..self.residents.len() {
            let resident = &mut self.residents[index];
            if let Some(at) = resident.signals.iter().position(|&due| due == now) {
                resident.signals.remove(at);
                self.cue(index, || Cue::Complete(at));
                self.residents[index].cluster.complete(self.setup.job, at)?;
                self.wake(index, now + Time::from(self.setup.model.asynchronous.wake))?;
            }
        }
        self.find_signal();
        Ok(())
    }

    /// Lets sleepers try again, and finds the clusters in which nothing can happen.
    fn unstick(&mut self, now: Time) -> Result<(), Progress> {
        let is_late = self.setup.job.code.is_asynchronous && now - self.timed_out >= PATIENCE;
        if is_late {
            self.timed_out = now;
        }
        for index in 0..self.residents.len() {
            let Resident {
                cluster,
                is_taken: true,
                signals,
                parked,
                ..
            } = &mut self.residents[index]
            else {
                continue;
            };
            if signals.is_empty() && (0..parked.len()).all(|rank| cluster.ready(rank) == 0) {
                let unstuck = cluster.unstick(self.setup.job);
                self.cue(index, || Cue::Unstick);
                unstuck?;
            } else if is_late && cluster.time_out() {
                self.cue(index, || Cue::TimeOut);
            } else {
                continue;
            }
            self.resume(index, (now, Reason::Sleeping))?;
            self.next = now;
        }
        Ok(())
    }

    /// The clusters that are running on it.
    pub fn clusters(&mut self) -> impl Iterator<Item = &mut Cluster> {
        let taken = self.residents.iter_mut().filter(|it| it.is_taken);
        taken
            .map(|it| &mut *it.cluster)
            .filter(|it| !it.has_exited())
    }

    /// The contexts of its blocks.
    pub fn contexts(&mut self) -> impl Iterator<Item = &mut Context<'a>> {
        self.residents
            .iter_mut()
            .flat_map(|resident| &mut resident.contexts)
    }
}
