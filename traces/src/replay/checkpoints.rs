//! The moments of a launch that it can go back to at once, within a budget of memory.

use std::rc::Rc;
use std::sync::Arc;
use std::time::{Duration, Instant};

use warpsim_sim::memory::{Memory, Page, Snapshot, Writes};
use warpsim_sim::stepper::Machine;

use super::Settings;
use crate::Result;

/// They are about this far apart in the host's time, which is then what going back takes. No answer
/// depends on where they are.
const PERIOD: Duration = Duration::from_millis(8);
/// Making them takes at most one part in so many of the time.
const THRIFT: u32 = 4;
/// So many of the latest before the present stay when others are thinned out.
const NEAR: usize = 3;
/// About what a region takes besides its pages.
const REGION_BYTES: usize = 128;

pub(super) struct Checkpoint {
    pub machine: Machine,
    memory: Rc<Snapshot>,
    /// All that was written since the one before.
    pub writes: Writes,
    /// What it takes besides what it shares with that one.
    bytes: usize,
}

pub(super) struct Checkpoints {
    /// In order. The first is the start.
    pub all: Vec<Checkpoint>,
    /// The memory that was last kept or restored. Writes have been noted since.
    pub base: Rc<Snapshot>,
    /// Those before that, back to a checkpoint that is still there.
    earlier: Writes,
    /// The moment of the last that was made or passed, and the time spent running since.
    mark: u64,
    spent: Duration,
    /// How long the last took to make.
    cost: Duration,
    interval: u64,
    budget: usize,
}

impl Checkpoints {
    /// `like` is what the memory may share pages with.
    pub fn new(machine: &Machine, memory: &mut Memory, like: &Snapshot, of: &Settings) -> Self {
        let base = Rc::new(memory.snapshot(like));
        let start = Checkpoint {
            machine: machine.clone(),
            memory: base.clone(),
            writes: memory.take_writes(),
            bytes: 0,
        };
        Checkpoints {
            all: vec![start],
            base,
            earlier: Writes::default(),
            mark: 0,
            spent: Duration::ZERO,
            cost: Duration::ZERO,
            interval: of.interval,
            budget: of.budget - of.results_budget(),
        }
    }

    /// What they take besides the start.
    pub fn bytes(&self) -> usize {
        self.all.iter().map(|it| it.bytes).sum()
    }

    /// Lowers the budget, from the next one on.
    pub fn limit(&mut self, bytes: usize) {
        self.budget = self.budget.min(bytes);
    }

    /// The last that `is_early`, as the start is taken to be.
    pub fn latest(&self, is_early: impl Fn(&Machine) -> bool) -> usize {
        self.all[1..].partition_point(|it| is_early(&it.machine))
    }

    /// Takes note of some running, which has led to `now`.
    pub fn spend(&mut self, now: u64, time: Duration) {
        let passed = &self.all[self.latest(|machine| machine.now() <= now)];
        self.spent += time;
        if passed.machine.now() > self.mark {
            (self.mark, self.spent) = (passed.machine.now(), Duration::ZERO);
        }
    }

    /// Whether one should be made now. Where there are later ones, only wide gaps are filled.
    pub fn is_due(&self, now: u64) -> bool {
        let is_new = self.all.last().is_some_and(|it| it.machine.now() < now);
        let period = if is_new { PERIOD } else { 2 * PERIOD };
        self.has_run_for(period) || self.budget > 0 && now - self.mark >= self.interval
    }

    pub fn has_run_for(&self, time: Duration) -> bool {
        self.budget > 0 && self.spent > time.max(THRIFT * self.cost)
    }

    pub fn add(&mut self, machine: &Machine, memory: &mut Memory) {
        let (start, now) = (Instant::now(), machine.now());
        let mut at = self.latest(|other| other.now() <= now);
        (self.mark, self.spent) = (now, Duration::ZERO);
        if self.budget == 0 || self.all[at].machine.now() == now {
            return;
        }
        self.base = Rc::new(memory.snapshot(&self.base));
        let mut writes = memory.take_writes();
        writes.join(&std::mem::take(&mut self.earlier));
        let checkpoint = Checkpoint {
            machine: machine.clone(),
            memory: self.base.clone(),
            writes,
            bytes: 0,
        };
        at += 1;
        self.all.insert(at, checkpoint);
        self.measure(at);
        self.measure(at + 1);
        self.cost = start.elapsed();
        while self.bytes() > self.budget {
            self.thin_out(now);
        }
    }

    /// Drops the one that leaves the least gap, sparing those near `now` while there are others.
    fn thin_out(&mut self, now: u64) {
        let latest = self.latest(|machine| machine.now() <= now);
        let time = |at: usize| self.all.get(at).map_or(u64::MAX, |it| it.machine.now());
        let worth = |&at: &usize| match at <= latest && at + NEAR > latest {
            true => (true, time(at)),
            false => (false, time(at + 1) - time(at - 1)),
        };
        let at = (1..self.all.len()).min_by_key(worth);
        let at = at.expect("the start takes nothing");
        let dropped = self.all.remove(at);
        if let Some(next) = self.all.get_mut(at) {
            next.writes.join(&dropped.writes);
        }
        if at == latest {
            self.earlier.join(&dropped.writes);
        }
        self.measure(at);
    }

    fn measure(&mut self, at: usize) {
        let Some([before, own]) = self.all.get_mut(at - 1..=at) else {
            return;
        };
        let place = |page: &Page| page.as_ref().map(Arc::as_ptr);
        own.bytes = own.machine.size() + own.writes.size();
        for (address, contents) in &own.memory.regions {
            let old = before.memory.regions.get(address);
            own.bytes += REGION_BYTES + size_of_val(&contents.pages[..]);
            for (number, page) in contents.pages.iter().enumerate() {
                if old.and_then(|old| place(old.pages.get(number)?)) != place(page) {
                    own.bytes += page.as_deref().map_or(0, <[u8]>::len);
                }
            }
        }
    }

    pub fn restore(&mut self, at: usize, machine: &mut Machine, memory: &mut Memory) -> Result<()> {
        let checkpoint = &self.all[at];
        machine.clone_from(&checkpoint.machine);
        memory.rewind(&checkpoint.memory, &self.base)?;
        memory.take_writes();
        (self.base, self.earlier) = (checkpoint.memory.clone(), Writes::default());
        (self.mark, self.spent) = (machine.now(), Duration::ZERO);
        Ok(())
    }
}
