//! Runs NVIDIA and AMD GPU machine code on a CPU, bit for bit.
//!
//! Open a [`Module`], load it on a [`Device`], and [launch](Device::launch) a [`Kernel`]:
//!
//! ```
//! use warpsim::{Device, Launch, Module, Options};
//!
//! let module = Module::open("examples/matmul.sm_90.cubin")?;
//! let mut device = Device::new(module.gpu()?, Options::default())?;
//! let loaded = device.load(&module)?;
//!
//! let a = device.allocate("a", 16 * 16 * 4)?;
//! let c = device.allocate("c", 16 * 16 * 4)?;
//! device.write(a, 0, &3f32.to_le_bytes().repeat(16 * 16))?;
//!
//! let launch = Launch::new([1, 1, 1], [16, 16, 1]).pointer(a).pointer(a).pointer(c).argument(16i32.to_le_bytes());
//! let outcome = device.launch(loaded, &module.kernel("matmul")?, &launch)?;
//! assert!(outcome.finding.is_none());
//! assert_eq!(device.bytes(c)?[..4], 144f32.to_le_bytes());
//! # Ok::<(), warpsim::Error>(())
//! ```
//!
//! A request that is refused is an [`Error`]. What goes wrong inside a kernel is a [`Finding`], and
//! the device can be used again after it:
//!
//! ```
//! use warpsim::{Device, FindingKind, Launch, Module, Options};
//!
//! let module = Module::open("examples/matmul.gfx942.hsaco")?;
//! let mut device = Device::new(module.gpu()?, Options::default())?;
//! let (loaded, kernel) = (device.load(&module)?, module.kernel("matmul")?);
//! let small = device.allocate("small", 64)?;
//!
//! let launch = Launch::new([1, 1, 1], [16, 16, 1]).pointer(small).pointer(small).pointer(small);
//! assert!(device.launch(loaded, &kernel, &launch).is_err(), "an argument is missing");
//!
//! let outcome = device.launch(loaded, &kernel, &launch.argument(16i32.to_le_bytes()))?;
//! assert_eq!(outcome.finding.map(|it| it.kind), Some(FindingKind::OutOfBounds));
//! # Ok::<(), warpsim::Error>(())
//! ```
//!
//! | To | Use |
//! |---|---|
//! | Read a fatbin, a host program or text | [`Container`], with [`TextOptions`] |
//! | List a kernel's code and parameters | [`Listing`], [`KernelInfo`] |
//! | Choose a GPU | [`gpus`] |
//! | Find races, or bound a launch | [`Checks`], in [`Options`] |
//! | Watch or stop a launch, and take what it prints | [`Monitor`] |
//! | Run a launch file and check its results | [`Job`], which fills a [`Report`] |
//! | Count cycles | [`timing`] |
//! | Record launches for the debugger | [`trace`] |
//! | Run instructions without a kernel | [`eval`] |
//!
//! The library prints nothing; it logs through `tracing`.

#![warn(missing_docs)]

mod data;
mod device;
mod error;
pub mod eval;
mod finding;
pub mod gpus;
// The model behind `warpsim exec`. It is public for the command alone, and may change in any release.
#[doc(hidden)]
pub mod host;
mod input;
mod job;
mod module;
mod output;
mod report;
pub mod timing;
pub mod trace;
mod words;

pub use data::Type;
pub use data::compare::{Difference, Mismatch};
pub use device::checks::{Budget, Checks, Limits, Suppression};
pub use device::in_place::HostArray;
pub use device::launch::{Launch, Outcome, Statistics};
pub use device::monitor::{Monitor, Progress};
pub use device::options::{Optimise, Options, SimdLevel, simd_level};
pub use device::pattern::Pattern;
pub use device::{Buffer, Device, ModuleId};
pub use error::{Error, Result};
pub use finding::sarif::sarif;
pub use finding::{Access, Finding, FindingKind, Frame, Instruction, NearestBuffer, Site, Waiter};
pub use job::Job;
pub use module::container::Container;
pub use module::container::text::TextOptions;
pub use module::format::Format;
pub use module::lines::SourceLine;
pub use module::listing::{Listing, Unsupported};
pub use module::sources::Sources;
pub use module::{Kernel, Module, Variable};
pub use output::Output;
pub use report::{Check, ProgramReport, Report, Status};
pub use warpsim_isa_nvidia::tensor_map;
pub use warpsim_sim::Gpu;
pub use warpsim_sim::module::{Constant, KernelInfo, Parameter, ParameterKind};
