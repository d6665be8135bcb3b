//! Checks the micro-ops other than lane operations against plain models that take a lane at a
//! time, and control flow in small programs.

#[path = "../common/mod.rs"]
mod common;

mod access;
mod addresses;
mod atomic;
mod blocks;
mod code;
mod control;
mod cross_lane;
mod memory;
mod optimised;
mod reconvergence;
mod registers;
mod repeated;
mod spaces;
mod stack;
mod waiting;
