//! A kernel that is ready to run.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use crate::bind::Code;
use crate::check::{self, Checker, Roles};
use crate::ir::Program;
use crate::machine::Job;
use crate::memory::Memory;
use crate::module::Error;
use crate::observer::{Lent, Observer};
use crate::simd::DefaultFloats;
use crate::stepper::{self, Cues, Machine, Script, Stepper};
use crate::timing::{self, Chip, Timed};
use crate::{Launch, Monitor, Optimise, Outcome, SimdLevel, Stop, Threads, schedule};

/// Optimising pays once each instruction has run about this many times.
const WORTHWHILE_RUNS: u64 = 512;

/// A program bound to handlers, ready to launch any number of times.
pub struct Kernel {
    code: Code,
    simd: SimdLevel,
    optimise: Optimise,
    /// With none, there was no room for its hoisted values.
    optimised: OnceLock<Option<Code>>,
    /// The instructions that its launches have executed.
    executed: AtomicU64,
    /// Bound again at its first timed launch.
    timed: OnceLock<Code>,
    checked: OnceLock<(Code, Roles)>,
    /// And at its first step.
    stepped: OnceLock<Code>,
}

/// A replay prints nothing.
fn silent() -> Monitor {
    Monitor {
        console: crate::Console::new(|_| ()),
        ..Monitor::default()
    }
}

impl Kernel {
    /// Binds `program` for one SIMD level.
    ///
    /// # Panics
    /// If the program breaks a rule of the [IR](crate::ir), which is its front end's fault.
    pub fn new(program: Program, simd: SimdLevel) -> Result<Kernel, Error> {
        let _floats = DefaultFloats::enter();
        Ok(Kernel {
            code: Code::bind(program, simd, None)?,
            simd,
            optimise: Optimise::default(),
            optimised: OnceLock::new(),
            executed: AtomicU64::new(0),
            timed: OnceLock::new(),
            checked: OnceLock::new(),
            stepped: OnceLock::new(),
        })
    }

    pub fn optimising(self, optimise: Optimise) -> Kernel {
        Kernel { optimise, ..self }
    }

    fn code_for(&self, launch: &Launch) -> &Code {
        let is_worthwhile = || {
            let warps = launch.threads_per_block().div_ceil(self.program().lanes);
            let past = self.executed.load(Relaxed) / self.code.starts.len() as u64;
            launch
                .blocks()
                .saturating_mul(warps.into())
                .saturating_add(past)
                >= WORTHWHILE_RUNS
        };
        let optimised = match self.optimise {
            Optimise::Never => None,
            Optimise::Auto if self.optimised.get().is_none() && !is_worthwhile() => None,
            _ => (self.optimised)
                .get_or_init(|| {
                    let _floats = DefaultFloats::enter();
                    self.code.optimised(self.simd).ok()
                })
                .as_ref(),
        };
        optimised.unwrap_or(&self.code)
    }

    pub fn program(&self) -> &Program {
        &self.code.program
    }

    /// Runs a launch on up to `threads` host threads, which changes no result. Other threads may
    /// use `memory` meanwhile, for other launches too.
    pub fn run(
        &self,
        launch: &Launch,
        memory: &Memory,
        threads: impl Into<Threads>,
        monitor: &Monitor,
    ) -> Outcome {
        let job = Job::new(self.code_for(launch), launch, memory, monitor);
        let outcome = schedule::run(&job, threads.into());
        self.executed.fetch_add(outcome.instructions, Relaxed);
        outcome
    }

    /// The same on one thread, [noting](Outcome::noted) races and undefined values.
    pub fn check(&self, launch: &Launch, memory: &Memory, monitor: &Monitor) -> Outcome {
        let (code, roles) = self.checked.get_or_init(|| {
            let (_floats, program) = (DefaultFloats::enter(), self.code.program.clone());
            let code = Code::bind(program, self.simd, Some(check::PROBES));
            (
                code.expect("it has been bound before"),
                Roles::of(self.program()),
            )
        });
        let mut checker = Checker::new(&code.program, roles, launch, memory);
        let mut job = Job::new(code, launch, memory, monitor);
        let observer: *mut (dyn Observer + '_) = &raw mut checker;
        // SAFETY: only the lifetime changes, and the job is not run again once the checker is used.
        job.observer = Some(Lent(unsafe {
            std::mem::transmute::<*mut (dyn Observer + '_), *mut dyn Observer>(observer)
        }));
        let mut outcome = schedule::run(&job, 1.into());
        outcome.noted.splice(..0, checker.findings);
        outcome
    }

    /// Lends `work` a stepper that goes on from `machine`, on the canonical schedule. The machine is
    /// new, or has only run this launch, and `memory` is as it left it.
    pub fn step<T>(
        &self,
        machine: &mut Machine,
        launch: &Launch,
        memory: &Memory,
        work: impl FnOnce(&mut Stepper) -> T,
    ) -> T {
        let _floats = DefaultFloats::enter();
        let gated = self.stepped.get_or_init(|| {
            let program = self.code.program.clone();
            Code::bind(program, self.simd, Some(stepper::PROBES)).expect("it has been bound before")
        });
        let silent = silent();
        let mut job = Job::new(&self.code, launch, memory, &silent);
        job.baton = machine.baton();
        work(&mut Stepper::resume(&job, gated, machine))
    }

    fn timed(&self) -> &Code {
        self.timed.get_or_init(|| {
            let (_floats, program) = (DefaultFloats::enter(), self.code.program.clone());
            Code::bind(program, self.simd, Some(timing::PROBES)).expect("it has been bound before")
        })
    }

    /// Runs the timed part of [`Self::time`] on one thread, for a [machine to follow](Machine::following).
    pub fn rehearse(
        &self,
        launch: &Launch,
        memory: &Memory,
        chip: &mut Chip,
        waves: Option<u32>,
    ) -> (Script, Timed) {
        let (cues, silent) = (Cues::default(), silent());
        let mut job = Job::new(self.timed(), launch, memory, &silent);
        job.cues = Some(&cues);
        let (mut outcome, timed) = chip.run(&job, 1, waves);
        drop(job);
        let finding = match outcome.stop {
            Some(Stop::Finding(finding)) => Some(finding),
            _ => outcome.noted.pop().map(|(finding, _)| finding.into()),
        };
        (Script::new(cues, chip.time_rate(), finding), timed)
    }

    /// The same as [`Self::run`] in the order that `chip` would, counting its cycles. Those depend on no thread count.
    /// With `waves`, only the blocks that fill the GPU that many times are timed.
    pub fn time(
        &self,
        launch: &Launch,
        memory: &Memory,
        threads: usize,
        monitor: &Monitor,
        chip: &mut Chip,
        waves: Option<u32>,
    ) -> (Outcome, Timed) {
        let job = Job::new(self.timed(), launch, memory, monitor);
        let (mut outcome, timed) = chip.run(&job, threads, waves);
        drop(job);
        if outcome.stop.is_none() && timed.clusters < launch.clusters() {
            let mut job = Job::new(&self.code, launch, memory, monitor);
            job.first = timed.clusters;
            let rest = schedule::run(&job, threads.into());
            (outcome.instructions, outcome.stop) =
                (outcome.instructions + rest.instructions, rest.stop);
            outcome.inferred.extend(rest.inferred);
            outcome.noted = rest.noted;
        }
        outcome.inferred.sort_unstable();
        outcome.inferred.dedup();
        (outcome, timed)
    }
}
