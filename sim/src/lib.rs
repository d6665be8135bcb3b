//! The vendor-neutral heart of warpsim: the micro-op IR, its numerics, and the core that runs it.
//!
//! A front end lowers machine code to an [`ir::Program`]. [`Kernel::new`] binds that to handlers,
//! and [`Kernel::run`] runs a [`Launch`] of it over [`memory::Memory`].

pub mod alu;
mod bind;
pub mod check;
mod finding;
mod gpu;
mod handlers;
pub mod ir;
mod kernel;
mod launch;
mod machine;
pub mod matrix;
pub mod memory;
pub mod module;
pub mod num;
mod observer;
mod optimise;
mod schedule;
mod simd;
pub mod tensor;
pub mod timing;

pub use bind::POISON;
pub use finding::{
    AccessKind, Assertion, Awaited, BadAccess, Cause, Clue, Conflict, Contested, Finding, Waiter,
};
pub use gpu::{Capacity, Gpu, Limit, Refusal};
pub use handlers::host::format as printf;
pub use kernel::Kernel;
pub use launch::{Bank, Console, Launch, Monitor, Outcome, Stop, Threads};
pub use machine::{PhaseBarrier, stepper};
pub use optimise::Optimise;
pub use schedule::SCHEDULE_VERSION;
pub use simd::SimdLevel;
