//! Checking and running a launch.

use std::time::Instant;

use serde::Serialize;
use warpsim_sim::Stop;
use warpsim_sim::module::{Constant, Request};

use super::{Loaded, not_loaded};
use crate::error::input;
use crate::finding::Scene;
use crate::timing::{Measurement, Profile};
use crate::trace::Ran;
use crate::words::count;
use crate::{
    Buffer, Device, Error, Finding, FindingKind, Format, Gpu, Kernel, ModuleId, Monitor, Result,
};

/// What an instruction can address.
const BANKS: u8 = 32;
const BANK_SIZE: usize = 64 << 10;
/// CUDA's limit.
const MOST_ARGUMENT_BYTES: usize = 32_764;

/// The shape and arguments of a launch.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Launch {
    /// In blocks, for both vendors.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// In blocks. With none, the kernel has the clusters that it was compiled for, if any.
    pub cluster: Option<[u32; 3]>,
    /// Whether all blocks are resident together, so that they can meet at a grid-wide barrier.
    pub cooperative: bool,
    /// Dynamic shared memory for each block, in bytes.
    pub shared: u32,
    /// Stack for each thread, in bytes, where the compiler could not bound it.
    pub stack: Option<u32>,
    /// The little-endian bytes of each argument. Hidden arguments are filled in.
    pub arguments: Vec<Vec<u8>>,
    /// Changes to NVIDIA's constant banks, made after all else is in place.
    pub constants: Vec<Constant>,
}

/// How a launch ended.
#[derive(Clone, Debug)]
#[must_use = "a launch that faults still has an outcome"]
pub struct Outcome {
    /// What it did, as far as it got.
    pub statistics: Statistics,
    /// The first fault in the canonical schedule, if there was one.
    pub finding: Option<Finding>,
    /// Findings that did not stop it, or where it was when it was [stopped](Monitor::stop).
    pub noted: Vec<Finding>,
}

/// What a launch did.
#[derive(Clone, Debug, Serialize)]
pub struct Statistics {
    /// The kernel's symbol.
    pub kernel: String,
    /// Its plain name.
    pub name: String,
    /// The GPU model.
    pub gpu: &'static str,
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// False after a fault or a stop.
    pub completed: bool,
    /// Instructions executed, counting one for each warp that executes one.
    pub instructions: u64,
    /// The executed operations whose results are a best guess.
    pub inferred: Vec<&'static str>,
    /// Host time spent simulating, lowering included.
    pub seconds: f64,
    /// The most host threads that it could use.
    pub threads: usize,
    /// The SIMD level's name.
    pub simd: &'static str,
    /// If it was timed: from the launch until its last store is done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cycles: Option<u64>,
    /// Where those went.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub profile: Option<Box<Profile>>,
}

impl Launch {
    /// A launch with no arguments yet.
    pub fn new(grid: [u32; 3], block: [u32; 3]) -> Self {
        let (arguments, constants) = (Vec::new(), Vec::new());
        Self {
            grid,
            block,
            cluster: None,
            cooperative: false,
            shared: 0,
            stack: None,
            arguments,
            constants,
        }
    }

    /// Adds an argument, such as `5i32.to_le_bytes()`.
    pub fn argument(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.arguments.push(bytes.into());
        self
    }

    /// Adds a pointer to the start of `buffer` as an argument.
    pub fn pointer(self, buffer: Buffer) -> Self {
        self.argument(buffer.address().to_le_bytes())
    }

    /// Completes one to three sizes with ones.
    pub fn dimensions(sizes: &[u32]) -> Result<[u32; 3]> {
        if !(1..=3).contains(&sizes.len()) || sizes.contains(&0) {
            return Err(input!("give one to three sizes, each at least 1"));
        }
        Ok(std::array::from_fn(|axis| {
            sizes.get(axis).copied().unwrap_or(1)
        }))
    }

    pub(crate) fn request<'a>(&'a self, gpu: &'a Gpu, kernel: &Kernel) -> Request<'a> {
        Request {
            gpu,
            kernel: kernel.index,
            grid: self.grid,
            block: self.block,
            dynamic_shared_bytes: self.shared,
            cluster: self.cluster,
            cooperative: self.cooperative,
            stack_bytes: self.stack,
            arguments: &self.arguments,
            constants: &self.constants,
        }
    }

    fn check_arguments(&self, kernel: &Kernel) -> Result<()> {
        if kernel.info().unlisted_parameters {
            let size: usize = self.arguments.iter().map(Vec::len).sum();
            return (size <= MOST_ARGUMENT_BYTES).then_some(()).ok_or_else(|| {
                input!(
                    "a kernel takes at most {MOST_ARGUMENT_BYTES} bytes of arguments, not {size}"
                )
            });
        }
        let parameters = &kernel.info().parameters;
        if parameters.len() != self.arguments.len() {
            let sizes: Vec<_> = parameters
                .iter()
                .map(|parameter| parameter.size.to_string())
                .collect();
            let sizes = if sizes.is_empty() {
                String::new()
            } else {
                format!(" (of {} bytes)", sizes.join(", "))
            };
            let (takes, given) = (
                count(parameters.len() as u64, "argument"),
                self.arguments.len(),
            );
            return Err(input!(
                "`{}` takes {takes}{sizes}, not {given}",
                kernel.signature()
            ));
        }
        for (index, (parameter, argument)) in parameters.iter().zip(&self.arguments).enumerate() {
            if parameter.size as usize != argument.len() {
                let name = parameter
                    .name
                    .as_ref()
                    .map_or(String::new(), |name| format!(", `{name}`,"));
                let given = count(argument.len() as u64, "byte");
                return Err(input!(
                    "argument {index}{name} has {given}, but `{}` takes {} there",
                    kernel.signature(),
                    parameter.size
                ));
            }
        }
        Ok(())
    }
}

fn check_constant(constant: &Constant, kernel: &Kernel) -> Result<()> {
    let Constant {
        bank,
        offset,
        bytes,
    } = constant;
    if kernel.module.format() == Format::CodeObject {
        return Err(input!("AMD code has no constant banks"));
    }
    if *bank >= BANKS || *offset as usize + bytes.len() > BANK_SIZE {
        return Err(input!(
            "the constant at {offset:#x} of bank {bank} lies outside the {BANKS} banks of 64 KiB"
        ));
    }
    Ok(())
}

impl Device {
    /// Refuses what [`Self::launch`] would for its arguments or the GPU's limits, and runs nothing.
    pub fn check(&self, module: ModuleId, kernel: &Kernel, launch: &Launch) -> Result<()> {
        if !self
            .modules
            .get(module)
            .ok_or_else(not_loaded)?
            .module
            .is(&kernel.module)
        {
            return Err(input!("`{}` belongs to another module", kernel.name()));
        }
        launch.check_arguments(kernel)?;
        launch
            .constants
            .iter()
            .try_for_each(|constant| check_constant(constant, kernel))?;
        let allowed = self
            .gpu
            .check(kernel.info(), &launch.request(self.gpu, kernel));
        allowed.map_err(|error| {
            Error::Input(error.message).at(format_args!("cannot launch `{}`", kernel.name()))
        })
    }

    /// Runs a kernel of the loaded `module`, to its end or to its first fault.
    pub fn launch(
        &mut self,
        module: ModuleId,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<Outcome> {
        self.launch_with(module, kernel, launch, &Monitor::default())
    }

    /// The same under a monitor. A launch that it stops is not completed, and has no finding.
    pub fn launch_with(
        &mut self,
        module: ModuleId,
        kernel: &Kernel,
        launch: &Launch,
        monitor: &Monitor,
    ) -> Result<Outcome> {
        self.check(module, kernel, launch)?;
        self.run(&self.modules[module], kernel, launch, monitor)
    }

    /// Runs a launch that has been checked. Several threads may do so at once.
    pub(crate) fn run(
        &self,
        loaded: &Loaded,
        kernel: &Kernel,
        launch: &Launch,
        monitor: &Monitor,
    ) -> Result<Outcome> {
        tracing::info!(kernel = kernel.name(), grid = ?launch.grid, block = ?launch.block, "launching");
        let (start, mode) = (Instant::now(), self.mode());
        let bound = loaded.bound[kernel.index].get_or_init(|| {
            let mut program = loaded.image.lower(kernel.index)?;
            if mode.checks.excuses(kernel)? {
                program.rules = None;
            }
            let bound =
                warpsim_sim::Kernel::new(program, self.host.simd)?.optimising(self.host.optimise);
            tracing::debug!(seconds = start.elapsed().as_secs_f64(), "decoded and bound");
            Ok(Box::new(bound))
        });
        let bound = bound.as_ref().map_err(Error::clone)?;
        let names = || [kernel.name(), &kernel.info().name];
        let is_chosen = mode.only.as_ref().is_none_or(|only| only.matches(names()));
        let recording =
            (mode.recording.as_ref()).and_then(|it| it.begin(&self.memory, launch, is_chosen));
        let is_exact = recording.as_ref().is_some_and(|it| it.is_exact());
        let mut prepared = loaded
            .image
            .prepare(&launch.request(self.gpu, kernel), &self.memory)?;
        (prepared.limits, prepared.seed) = (mode.limits(), mode.checks.seed);
        monitor.begin(kernel.name(), prepared.blocks());
        let (memory, threads) = (&self.memory, if is_exact { 1 } else { self.host.threads });
        if !(mode.checks.thorough && is_chosen) {
            memory.define_all();
        }
        let (ran, measured) = match mode.timer.as_ref().filter(|_| is_chosen) {
            None if mode.checks.thorough && is_chosen => {
                (bound.check(&prepared, memory, &monitor.core), None)
            }
            None => (bound.run(&prepared, memory, threads, &monitor.core), None),
            Some(timer) => {
                let (ran, timed) = timer.time(|chip, waves| {
                    bound.time(&prepared, memory, threads, &monitor.core, chip, waves)
                });
                let measurement = Measurement {
                    timer,
                    kernel,
                    program: bound.program(),
                    launch: &prepared,
                    timed: &timed,
                };
                (
                    ran,
                    Some((measurement.cycles(), Box::new(measurement.profile()))),
                )
            }
        };
        monitor.end();
        let (cycles, profile) = measured.unzip();
        let statistics = Statistics {
            kernel: kernel.info().name.clone(),
            name: kernel.name().to_owned(),
            gpu: self.gpu.name,
            grid: launch.grid,
            block: launch.block,
            completed: ran.stop.is_none(),
            instructions: ran.instructions,
            inferred: ran.inferred,
            seconds: start.elapsed().as_secs_f64(),
            threads,
            simd: self.host.simd.name(),
            cycles,
            profile,
        };
        tracing::debug!(
            statistics.instructions,
            statistics.seconds,
            statistics.completed,
            "launch ended"
        );
        let scene = Scene {
            kernel,
            program: bound.program(),
            launch: &prepared,
            memory: &self.memory,
            arguments: &launch.arguments,
            globals: loaded.image.globals(),
        };
        let explain = |(fault, count): &(_, u64)| Finding {
            count: *count,
            ..scene.explain(fault)
        };
        let mut noted: Vec<_> = ran.noted.iter().map(explain).collect();
        noted.retain(|finding| !mode.checks.suppresses(finding));
        let finding = match &ran.stop {
            Some(Stop::Finding(fault)) => Some(scene.explain(fault)),
            _ => noted.pop_if(|last| last.kind == FindingKind::Timeout),
        };
        let outcome = Outcome {
            statistics,
            finding,
            noted,
        };
        if let Some(recording) = recording {
            let mut facts = Vec::from_iter(ran.noted.iter().map(|it| &it.0));
            if let Some(Stop::Finding(fault)) = &ran.stop {
                facts.push(fault);
            }
            recording.end(Ran {
                gpu: self.gpu,
                kernel,
                launch,
                prepared: &prepared,
                image: loaded.image.allocations(),
                outcome: &outcome,
                program: bound.program(),
                facts: &facts,
                is_checked: mode.checks.thorough,
                waves: mode.timer.as_ref().and_then(|it| it.timing.waves),
            });
        }
        prepared
            .temporaries
            .iter()
            .try_for_each(|&address| self.memory.free(address))?;
        Ok(mode.spend(outcome))
    }
}
