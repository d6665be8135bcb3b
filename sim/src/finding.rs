//! What stops a launch. These are facts; callers put names and source lines to them.

use crate::PhaseBarrier;
use crate::check::{Hazard, Race, Reason, Undefined};
use crate::ir::Space;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    pub cause: Cause,
    /// The [address](crate::ir::Instruction::address) of the instruction.
    pub instruction: u64,
    pub block: [u32; 3],
    pub warp: u32,
    /// The lowest thread at fault.
    pub thread: [u32; 3],
    /// The addresses of the calls that it has not returned from, innermost first.
    pub calls: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Cause {
    /// [`Memory::nearest`](crate::memory::Memory::nearest) finds the buffer for a global address,
    /// and the [`Launch`](crate::Launch) has the extent of the other spaces.
    OutOfBounds(BadAccess),
    Misaligned {
        access: BadAccess,
        align: u8,
    },
    /// A branch to, or a run into, an address that holds no instruction.
    BadJump {
        target: u64,
    },
    /// A descriptor in registers or memory has a field that the hardware does not allow.
    BadDescriptor {
        descriptor: &'static str,
        field: &'static str,
        problem: String,
    },
    Trap,
    /// Those of the lanes that failed together, in rising order.
    Assertion(Vec<Assertion>),
    /// A kernel freed what is no live allocation of the heap.
    BadFree {
        address: u64,
    },
    /// An access to memory that asynchronous work is still using.
    Pending(Conflict),
    Hazard(Hazard),
    Race(Race),
    Undefined(Undefined),
    OutsideTensorMemory {
        row: u32,
        column: u32,
        columns: u32,
    },
    /// Operands that the instruction does not allow, as this text says.
    Illegal(String),
    /// Nothing in the cluster can run, or get anywhere. Every lane that has not exited is listed.
    Deadlock(Vec<Waiter>),
    /// It was stopped from outside. The lanes are those of the earliest cluster that was running.
    Stopped(Reason, Vec<Waiter>),
    /// The instruction cannot be simulated, for this reason.
    Unsupported(String),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BadAccess {
    pub kind: AccessKind,
    /// Never generic: such an address is given in the space that it resolved to.
    pub space: Space,
    pub address: u64,
    pub bytes: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AccessKind {
    Load,
    Store,
    Atomic,
}

/// One thread's failed `assert`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assertion {
    pub thread: [u32; 3],
    pub expression: String,
    pub file: String,
    pub line: u32,
    pub function: String,
}

/// An access, and the pending work that it meets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Conflict {
    pub place: Contested,
    pub writes: bool,
    pub pending_writes: bool,
    /// The address of the instruction that issued the work, and the block and warp that ran it.
    pub instruction: u64,
    pub rank: u32,
    pub warp: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contested {
    Shared(u32),
    TensorColumn(u32),
}

/// Lanes of one warp that cannot go on.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Waiter {
    /// Of its block, in the cluster.
    pub rank: u32,
    pub warp: u32,
    pub lanes: u64,
    /// The address of the instruction that they wait at.
    pub instruction: u64,
    pub waits_for: Awaited,
    pub clue: Option<Clue>,
}

/// What helps to tell who a waiter waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Clue {
    /// An instruction of its loop reads this.
    Polls {
        instruction: u64,
        space: Space,
        address: u64,
    },
    /// Its phase barrier last heard from this instruction.
    Heard {
        rank: u32,
        warp: u32,
        instruction: u64,
    },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Awaited {
    /// A block's barrier, with the counts in threads, and the live warps that have not arrived.
    Barrier {
        id: u8,
        arrived: u32,
        expected: u32,
        missing_warps: Vec<u32>,
    },
    /// Other lanes of their own warp.
    Lanes(u64),
    /// The end of a barrier's phase.
    Phase {
        address: u32,
        state: PhaseBarrier,
    },
    /// The cluster's barrier, with a mask for each block of the live warps that have not arrived.
    Cluster {
        missing_warps: Vec<u64>,
    },
    /// Warps that have yet to issue their part of a matrix operation.
    Team {
        missing_warps: Vec<u32>,
    },
    Registers,
    TensorColumns,
    /// They loop until memory changes.
    Change,
    /// They are running.
    Nothing,
}
