//! One launch, which can be moved to any moment. A moment is a count of the launch's instructions.

use std::ops::Range;
use std::rc::Rc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use warpsim_sim::Launch;
use warpsim_sim::ir::{Control, MicroOp};
use warpsim_sim::memory::{Memory, Snapshot, Writes};
use warpsim_sim::module::{Constant, Request};
use warpsim_sim::stepper::{Machine, Stepper, WarpId};
use warpsim_sim::timing::{Chip, Timed};

use super::checkpoints::Checkpoints;
use super::{Code, Divergences, Player, Position, Settings, verify};
use crate::file::{Order, Record};
use crate::{Error, Result};

/// A run looks at the clock, and for an interruption, after so many instructions.
const GLANCE: u64 = 1024;
/// A seek that has run for this long leaves a checkpoint so many instructions before its goal, since
/// the next question is often about just before.
const APPROACH: (Duration, u64) = (Duration::from_millis(1), 1 << 14);

/// A replay that has gone astray may never end.
fn far_longer(record: &Record) -> u64 {
    let times = match record.order {
        Order::Canonical => 2,
        _ => 64,
    };
    let most = record.instructions.saturating_mul(times);
    most.saturating_add(1 << 20)
}

pub struct Timeline {
    /// Its place in the trace.
    pub number: usize,
    pub record: Rc<Record>,
    pub code: Rc<Code>,
    pub launch: Launch,
    /// What timing it gives, if it was recorded with timing and keeps to that order.
    pub timed: Option<Timed>,
    memory: Memory,
    machine: Machine,
    checkpoints: Checkpoints,
    settings: Settings,
    schedule: u32,
    /// Until its end has been checked.
    divergences: Option<Divergences>,
}

impl Timeline {
    /// With a `chip`, it is timed on that, and then keeps to that order.
    pub(super) fn new(
        player: &Player,
        number: usize,
        code: Rc<Code>,
        inputs: Snapshot,
        chip: Option<&mut Chip>,
    ) -> Result<Timeline> {
        let (record, target) = (player.trace.launches[number].clone(), &code.target);
        let mut memory = Memory::new(u64::MAX / 4);
        memory.restore(&inputs)?;
        memory.take_writes();
        let constants = Vec::from_iter(record.constants.iter().cloned().map(
            |(bank, offset, bytes)| Constant {
                bank,
                offset,
                bytes,
            },
        ));
        let request = Request {
            gpu: target.gpu,
            kernel: target.kernel,
            grid: record.grid,
            block: record.block,
            cluster: record.cluster,
            dynamic_shared_bytes: record.shared,
            cooperative: record.cooperative,
            stack_bytes: record.stack,
            arguments: &record.arguments,
            constants: &constants,
        };
        let info = &target.module.kernels()[target.kernel];
        let sizes = info.parameters_for(&record.arguments);
        if sizes
            .iter()
            .map(|it| it.size as usize)
            .ne(record.arguments.iter().map(Vec::len))
        {
            return Err(input!(
                "the trace is damaged: the arguments of launch {number} do not fit its kernel"
            ));
        }
        (target.gpu.check(info, &request))
            .map_err(|refusal| input!("launch {number}: {}", refusal.message))?;
        let mut launch = code.image.prepare(&request, &memory)?;
        (launch.resident_blocks, launch.multiprocessors) =
            (record.resident_blocks, record.multiprocessors);
        launch.seed = record.seed;
        let (mut machine, mut timed) = (Machine::default(), None);
        if let Some((chip, timing)) = chip.zip(record.timing.as_ref()) {
            let (start, mut limited) = (memory.snapshot(&inputs), launch.clone());
            limited.limits.instructions = Some(match record.is_cut_short {
                true => record.instructions,
                false => far_longer(&record),
            });
            let (script, found) = code.kernel.rehearse(&limited, &memory, chip, timing.waves);
            memory.rewind(&start, &inputs)?;
            (machine, timed) = (Machine::following(script), Some(found));
        }
        code.kernel.step(&mut machine, &launch, &memory, |_| ());
        let settings = player.settings.clone();
        Ok(Timeline {
            checkpoints: Checkpoints::new(&machine, &mut memory, &inputs, &settings),
            timed,
            schedule: player.trace.header.schedule,
            divergences: Some(player.divergences.clone()),
            number,
            record,
            code,
            launch,
            memory,
            machine,
            settings,
        })
    }

    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    pub fn now(&self) -> u64 {
        self.machine.now()
    }

    /// The bytes that its checkpoints take.
    pub fn checkpoint_bytes(&self) -> usize {
        self.checkpoints.bytes()
    }

    /// Lowers their budget.
    pub(crate) fn limit_checkpoints(&mut self, bytes: usize) {
        self.checkpoints.limit(bytes);
    }

    /// Where in global memory it may write, if its checkpoints reach to its end.
    pub fn writes(&self) -> Option<Writes> {
        let (all, mut writes) = (&self.checkpoints.all, Writes::default());
        all.iter().for_each(|it| writes.join(&it.writes));
        all.last()?.machine.has_ended().then_some(writes)
    }

    pub fn snapshot(&self) -> Snapshot {
        self.memory.snapshot(&self.checkpoints.base)
    }

    pub fn warps(&self) -> u32 {
        self.launch.threads_per_block().div_ceil(self.code.lanes())
    }

    pub(crate) fn check_warp(&self, WarpId { block, warp }: WarpId) -> Result<()> {
        match (self.launch.blocks(), self.warps()) {
            (blocks, _) if block >= blocks => Err(input!(
                "there is no block {block}: the last is {}",
                blocks - 1
            )),
            (_, warps) if warp >= warps => Err(input!(
                "there is no warp {warp}: a block's last is {}",
                warps - 1
            )),
            _ => Ok(()),
        }
    }

    /// Where a warp is, unless its block has left.
    pub fn position(&self, warp: WarpId) -> Option<Position> {
        let (launch, count) = (self.number, self.machine.executed(&self.launch, warp)?);
        Some(Position {
            launch,
            warp,
            count,
        })
    }

    /// Lends the stepper, for questions.
    pub fn look<T>(&mut self, question: impl FnOnce(&mut Stepper) -> T) -> T {
        self.code
            .kernel
            .step(&mut self.machine, &self.launch, &self.memory, question)
    }

    /// Lends it for an experiment, and then undoes whatever that did.
    pub fn try_out<T>(&mut self, experiment: impl FnOnce(&mut Stepper) -> T) -> Result<T> {
        let (mut machine, memory) = (self.machine.clone(), self.snapshot());
        let result = self
            .code
            .kernel
            .step(&mut machine, &self.launch, &self.memory, experiment);
        self.memory.rewind(&memory, &self.checkpoints.base)?;
        Ok(result)
    }

    /// Has `step` move on, by no more than it is told, until it gives something or the moment
    /// `until` or the end has come.
    pub fn run<T>(
        &mut self,
        until: u64,
        mut step: impl FnMut(&mut Stepper, u64) -> Option<T>,
    ) -> Result<Option<T>> {
        let mut found = None;
        while found.is_none() && self.now() < until && !self.machine.has_ended() {
            if self.settings.interrupt.swap(false, Relaxed) {
                return Err(Error::Interrupted);
            }
            if self.now() > far_longer(&self.record) {
                return Err(input!(
                    "launch {} differs from its recording: it runs for far longer",
                    self.number
                ));
            }
            found = self.run_a_while(until, &mut step);
            if self.machine.has_ended() || self.checkpoints.is_due(self.now()) {
                self.checkpoints.add(&self.machine, &mut self.memory);
            }
        }
        if self.machine.has_ended()
            && let Some(divergences) = self.divergences.take()
        {
            let (state, is_timed) = ((&self.machine, &self.memory), self.timed.is_some());
            let (number, name) = (self.number, &self.record.name);
            let text = verify::divergence(&self.record, state, self.schedule, is_timed);
            let text = text.map(|text| format!("launch {number} (`{name}`) {text}"));
            divergences.borrow_mut().extend(text);
        }
        Ok(found)
    }

    /// The same until there is something else to attend to.
    fn run_a_while<T>(
        &mut self,
        until: u64,
        step: &mut impl FnMut(&mut Stepper, u64) -> Option<T>,
    ) -> Option<T> {
        let (checkpoints, interrupt) = (&mut self.checkpoints, &self.settings.interrupt);
        let (record, glance) = (&self.record, GLANCE.min(self.settings.interval));
        let end = match record.is_cut_short {
            true => record.instructions,
            false => u64::MAX,
        };
        let (until, most) = (until.min(end), far_longer(record));
        let work = |stepper: &mut Stepper| {
            let (mut since, mut looked) = (Instant::now(), stepper.machine().now());
            loop {
                let found = step(stepper, until - stepper.machine().now());
                let now = stepper.machine().now();
                if now >= end {
                    stepper.halt();
                }
                let is_done = found.is_some() || now >= until || stepper.machine().has_ended();
                if is_done || now - looked >= glance {
                    let before = std::mem::replace(&mut since, Instant::now());
                    checkpoints.spend(now, since - before);
                    looked = now;
                    if is_done || checkpoints.is_due(now) || interrupt.load(Relaxed) || now > most {
                        return found;
                    }
                }
            }
        };
        (self.code.kernel).step(&mut self.machine, &self.launch, &self.memory, work)
    }

    fn restore(&mut self, checkpoint: usize) -> Result<()> {
        (self.checkpoints).restore(checkpoint, &mut self.machine, &mut self.memory)
    }

    /// Goes to the latest moment at hand that `is_early`, as the start is taken to be.
    fn approach(&mut self, is_early: impl Fn(&Machine, &Launch) -> bool) -> Result<()> {
        let nearest = self.checkpoints.latest(|it| is_early(it, &self.launch));
        let is_nearer = self.checkpoints.all[nearest].machine.now() > self.now();
        match is_nearer || !is_early(&self.machine, &self.launch) {
            true => self.restore(nearest),
            false => Ok(()),
        }
    }

    /// The moment of the first checkpoint that `is_late`, or the last moment of all if none is.
    pub(crate) fn first_checkpoint(&self, is_late: impl Fn(&Machine, &Launch) -> bool) -> u64 {
        let before = self.checkpoints.latest(|it| !is_late(it, &self.launch));
        let found = self.checkpoints.all.get(before + 1);
        found.map_or(u64::MAX, |it| it.machine.now())
    }

    /// Goes to a moment, or to the end if that is sooner.
    pub fn seek(&mut self, time: u64) -> Result<()> {
        let step = |stepper: &mut Stepper, most| {
            stepper.advance(most);
            None::<()>
        };
        self.approach(|machine, _| machine.now() <= time)?;
        self.run(time.saturating_sub(APPROACH.1), step)?;
        if self.checkpoints.has_run_for(APPROACH.0) {
            self.checkpoints.add(&self.machine, &mut self.memory);
        }
        self.run(time, step).map(drop)
    }

    /// Goes to where a warp, having executed `count` instructions, is about to execute another. If
    /// it never is, this stops after its last, or at the end, and gives false.
    pub fn seek_warp(&mut self, warp: WarpId, count: u64) -> Result<bool> {
        self.approach(|machine, launch| {
            let executed = machine.executed(launch, warp);
            executed.is_some_and(|it| it <= count) && !machine.has_exited(launch, warp)
        })?;
        self.follow(warp, |_, executed| count - executed)
    }

    /// Runs on until `stride`, which is asked whenever a warp is about to execute, and told its
    /// count, gives 0 for how many it should. It gives false as [`Self::seek_warp`] does.
    pub fn follow(
        &mut self,
        warp: WarpId,
        mut stride: impl FnMut(&Stepper, u64) -> u64,
    ) -> Result<bool> {
        if self.machine.has_exited(&self.launch, warp) {
            return Ok(false);
        }
        // In a timed order, other warps run between an exit and its taking effect.
        let (code, mut may_exit) = (self.code.clone(), true);
        let is_exit = |next: u32| {
            let last = code.ops(next.saturating_sub(1)).last();
            matches!(last, Some(MicroOp::Control(it)) if !matches!(it, Control::Branch { .. }))
        };
        let reached = self.run(u64::MAX, |stepper, most| {
            if stepper.machine().running() != warp {
                stepper.advance(most);
            } else {
                match stride(stepper, stepper.machine().executed(stepper.launch(), warp)?) {
                    0 => return Some(true),
                    count => stepper.advance(count.min(most)),
                }
                may_exit = stepper.next_instruction(warp).is_none_or(is_exit);
            }
            (may_exit && stepper.machine().has_exited(stepper.launch(), warp)).then_some(false)
        });
        Ok(reached? == Some(true))
    }

    /// The last thing that `step` gives before the moment `before`, moving on as in [`Self::run`].
    /// Nothing is sought before a machine that `is_too_early`. The timeline is left anywhere.
    pub(crate) fn search_back<T>(
        &mut self,
        before: u64,
        is_too_early: impl Fn(&Machine, &Launch) -> bool,
        step: impl FnMut(&mut Stepper, u64) -> Option<T>,
    ) -> Result<Option<T>> {
        self.search_writes(before, None, is_too_early, step)
    }

    /// The same, passing over stretches that write to none of these ranges of global memory.
    pub(crate) fn search_writes<T>(
        &mut self,
        mut before: u64,
        addresses: Option<&[Range<u64>]>,
        is_too_early: impl Fn(&Machine, &Launch) -> bool,
        mut step: impl FnMut(&mut Stepper, u64) -> Option<T>,
    ) -> Result<Option<T>> {
        while before > 0 {
            let at = self.checkpoints.latest(|machine| machine.now() < before);
            let (from, next) = (&self.checkpoints.all[at], self.checkpoints.all.get(at + 1));
            let (start, is_last) = (
                from.machine.now(),
                is_too_early(&from.machine, &self.launch),
            );
            let may_hold = addresses.zip(next).is_none_or(|(addresses, next)| {
                addresses.iter().any(|it| next.writes.overlaps(it.clone()))
            });
            let mut last = None;
            if may_hold {
                self.restore(at)?;
                self.run(before, |stepper, most| {
                    last = step(stepper, most).or(last.take());
                    None::<()>
                })?;
            }
            if last.is_some() || is_last {
                return Ok(last);
            }
            before = start;
        }
        Ok(None)
    }

    /// Does something that moves it, and comes back.
    pub(crate) fn excursion<T>(
        &mut self,
        work: impl FnOnce(&mut Timeline) -> Result<T>,
    ) -> Result<T> {
        let now = self.now();
        let result = work(self);
        self.seek(now).and(result)
    }
}
