//! Inputs, launch shapes and host references for the kernels in `tests/kernels`.
//!
//! Tests run them small and the benchmark runs them large. A reference is written from what the
//! kernel is for, and never calls the simulator.

pub mod kernels;
pub mod matrix;
mod replay;
mod run;
mod vendor;
mod workload;

pub use replay::{orders, transcript, wander};
pub use run::Run;
pub use vendor::Vendor;
pub use workload::{Argument, Workload};
