//! Runs workloads on the simulator.

use std::num::NonZeroUsize;
use std::sync::mpsc;
use std::thread;
use std::time::Instant;

use anyhow::{Context, Result, bail, ensure};
use warpsim::timing::{Profile, Timing};
use warpsim::{Checks, Device, Finding, Launch, Module, Monitor, Optimise, Options, SimdLevel};

use crate::{Argument, Workload};

/// One; as many as a small host has; and more, an odd number that divides no grid evenly.
const THREAD_COUNTS: [usize; 3] = [1, 2, 5];

/// What a launch left behind.
pub struct Run {
    /// In argument order.
    pub buffers: Vec<Vec<u8>>,
    pub instructions: u64,
    pub seconds: f64,
    /// The same with all that follows the launch, such as writing its trace.
    pub elapsed: f64,
    pub finding: Option<Finding>,
    pub noted: Vec<Finding>,
    /// The cycles of a timed run, and where they went.
    pub timed: Option<(u64, Box<Profile>)>,
}

impl Workload {
    /// Runs on a new device, and requires the reference's results.
    pub fn check(&self, module: &Module, threads: usize, simd: SimdLevel) -> Result<Run> {
        self.accept(self.run(module, threads, simd, None)?)
    }

    /// The same on one thread, where optimising must change nothing.
    pub fn check_optimised_and_not(&self, module: &Module, simd: SimdLevel) -> Result<Run> {
        let run = |optimise| self.run(module, 1, simd, Some(optimise));
        let exact = run(Optimise::Never)?;
        exact
            .agrees(&run(Optimise::Always)?)
            .context("optimising changes it")?;
        self.accept(exact)
    }

    /// The same at each thread count and SIMD level.
    pub fn check_everywhere(&self, module: &Module) -> Result<Run> {
        self.accept(self.run_everywhere(module)?)
    }

    /// Runs at each thread count and SIMD level, optimised and not, and requires that all runs end
    /// alike: with the same instruction count, and the same fault or else the same buffers.
    pub fn run_everywhere(&self, module: &Module) -> Result<Run> {
        let first = self.run(module, 1, SimdLevel::Portable, Some(Optimise::Never))?;
        let hosts = SimdLevel::available().flat_map(|simd| THREAD_COUNTS.map(|n| (n, simd)));
        for (threads, simd) in hosts.skip(1) {
            let optimise = if threads == 2 {
                Optimise::Never
            } else {
                Optimise::Always
            };
            first
                .agrees(&self.run(module, threads, simd, Some(optimise))?)
                .with_context(|| {
                    format!(
                        "{} changes from 1 portable thread to {threads} of {simd}, {optimise:?} optimised",
                        self.kernel
                    )
                })?;
        }
        Ok(first)
    }

    fn run(
        &self,
        module: &Module,
        threads: usize,
        simd: SimdLevel,
        optimise: Option<Optimise>,
    ) -> Result<Run> {
        let (threads, simd) = (NonZeroUsize::new(threads), Some(simd));
        self.run_with(
            module,
            Options {
                threads,
                simd,
                optimise,
                ..Options::default()
            },
        )
    }

    /// Runs on one thread with these checks, whatever comes of it.
    pub fn inspect(&self, module: &Module, checks: Checks) -> Result<Run> {
        let threads = NonZeroUsize::new(1);
        self.run_with(
            module,
            Options {
                threads,
                checks,
                ..Options::default()
            },
        )
    }

    /// Requires the reference's results, with no race and no undefined value.
    pub fn check_thoroughly(&self, module: &Module) -> Result<Run> {
        self.accept(self.inspect(
            module,
            Checks {
                thorough: true,
                ..Checks::default()
            },
        )?)
    }

    /// Runs with timing, and requires the reference's results.
    pub fn time(&self, module: &Module, threads: usize, timing: Timing) -> Result<Run> {
        let (threads, timing) = (NonZeroUsize::new(threads), Some(timing));
        self.accept(self.run_with(
            module,
            Options {
                threads,
                timing,
                ..Options::default()
            },
        )?)
    }

    /// The same at each thread count. All must have one profile, with no unit past its peak.
    pub fn time_everywhere(&self, module: &Module) -> Result<()> {
        let time = |threads| {
            self.time(module, threads, Timing::default())?
                .timed
                .context("it has no cycles")
        };
        let first = time(1)?;
        for threads in &THREAD_COUNTS[1..] {
            ensure!(
                time(*threads)? == first,
                "the profile changes with {threads} threads"
            );
        }
        let shares = &first.1.utilisation;
        ensure!(
            shares.values().all(|&share| share <= 1.0),
            "a unit passes its peak: {shares:?}"
        );
        Ok(())
    }

    pub fn run_with(&self, module: &Module, options: Options) -> Result<Run> {
        let mut device = Device::new(module.gpu()?, options)?;
        let loaded = device.load(module)?;
        let mut launch = Launch::new(self.grid, self.block);
        launch.shared = self.shared;
        let mut buffers = Vec::new();
        for argument in &self.arguments {
            launch = match argument {
                Argument::Value(bytes) => launch.argument(&bytes[..]),
                Argument::Buffer { before, .. } => {
                    let name = format!("buffer{}", buffers.len());
                    let buffer = device.allocate(&name, before.len() as u64)?;
                    device.write(buffer, 0, before)?;
                    buffers.push(buffer);
                    launch.pointer(buffer)
                }
            };
        }
        let kernel = module.kernel(&*self.kernel)?;
        let (outcome, elapsed) = self.watch(|monitor| {
            let start = Instant::now();
            let outcome = device.launch_with(loaded, &kernel, &launch, monitor);
            outcome.map(|outcome| (outcome, start.elapsed().as_secs_f64()))
        })?;
        let ended = outcome.statistics.completed || outcome.finding.is_some();
        ensure!(
            ended,
            "{} was still running after {:?}",
            self.kernel,
            self.patience
        );
        let buffers = buffers
            .into_iter()
            .map(|buffer| Ok(device.bytes(buffer)?.to_vec()));
        Ok(Run {
            buffers: buffers.collect::<Result<_>>()?,
            instructions: outcome.statistics.instructions,
            seconds: outcome.statistics.seconds,
            elapsed,
            finding: outcome.finding,
            noted: outcome.noted,
            timed: outcome.statistics.cycles.zip(outcome.statistics.profile),
        })
    }

    /// Stops a launch that hangs, so that it fails by name and the rest of a suite still runs.
    fn watch<T>(&self, launch: impl FnOnce(&Monitor) -> T) -> T {
        let monitor = &Monitor::default();
        thread::scope(|scope| {
            let (_running, ended) = mpsc::channel::<()>();
            scope.spawn(move || {
                if ended.recv_timeout(self.patience) == Err(mpsc::RecvTimeoutError::Timeout) {
                    monitor.stop();
                }
            });
            launch(monitor)
        })
    }

    fn accept(&self, run: Run) -> Result<Run> {
        if let Some(finding) = run.noted.first().or(run.finding.as_ref()) {
            bail!("{finding}");
        }
        self.compare(&run.buffers)?;
        Ok(run)
    }
}

impl Run {
    fn agrees(&self, other: &Self) -> Result<()> {
        let (ours, theirs) = (&self.finding, &other.finding);
        ensure!(ours == theirs, "the finding {ours:#?} became {theirs:#?}");
        // Blocks later than the one at fault may have run, so buffers are undefined after a fault.
        ensure!(
            ours.is_some() || self.buffers == other.buffers,
            "the buffers differ"
        );
        let (ours, theirs) = (self.instructions, other.instructions);
        ensure!(ours == theirs, "{ours} instructions became {theirs}");
        Ok(())
    }
}
