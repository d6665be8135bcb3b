//! The micro-op IR: what a front end turns machine instructions into.
//!
//! A warp has *vector* registers, with one 32-bit word for each lane, and *scalar* registers, with
//! one word in all. Predicates, carries and condition codes are [`Flag`]s: lane masks held in
//! scalar registers. A micro-op reads all its sources before it writes. An instruction that needs
//! several micro-ops keeps that promise by using temporaries, which die with the instruction.

mod access;
mod asynchronous;
mod builder;
mod control;
mod dependence;
mod hints;
mod host;
mod matrix;
mod micro_op;
mod operand;
mod print;
mod program;
mod sharing;
mod tensor_product;
mod uses;

pub use access::{Access, Address, AtomicOp, Bounds, LOCAL_WINDOW, ReadOnly, SHARED_WINDOW, Space};
pub use asynchronous::{
    Async, AsyncOp, BLOCK_STRIDE, CopyShape, Direction, Fragment, FragmentShape, Queue, Route,
    TensorMemoryOp,
};
pub use builder::{Builder, Mark};
pub use control::{Barrier, Condition, Control, Entry, Target};
pub use dependence::{Dependence, Lateness, Link, Rules, Spacing, Span, Through};
pub use hints::{Class, Hints, Operand};
pub use host::{Host, HostCall, HostFunction, Service};
pub use matrix::{
    Arrangement, BlockProduct, Factor, ListedProduct, ListedResult, Listing, Matrix, Product,
    Sparsity,
};
pub use micro_op::{Alu, CrossLane, Inactive, Indexed, MicroOp, Reduction, Scope, VoteTest};
pub use operand::{Dst, Flag, FlagDst, Reg, Special, Src, Value};
pub use program::{COUNTERS, Fidelity, Instruction, Program, Schedule};
pub use sharing::{Coherence, Sharing, Strength};
pub use tensor_product::{Plan, Planner, RowLayout, TensorFactor, TensorProduct};
pub use uses::Usage;
