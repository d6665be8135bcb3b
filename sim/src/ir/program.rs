//! Instructions and programs.

use std::ops::Range;

use super::{Coherence, Dependence, Flag, Hints, MicroOp, ReadOnly, Rules, Sharing};

/// How many dependence counters a warp has.
pub const COUNTERS: usize = 8;

/// When an instruction may issue. Scoreboard barriers and wait counts are both counters, which an
/// instruction raises at issue and lowers later; their numbering is the front end's own.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Schedule {
    /// Cycles before the warp's next instruction.
    pub stall: u8,
    /// Whether the scheduler should prefer another warp next.
    pub yields: bool,
    /// A mask of the counters held up until the sources have been read.
    pub raises_until_read: u8,
    /// A mask of the counters held up until the results have been written.
    pub raises_until_written: u8,
    /// For each counter, the most that it may be when this instruction issues.
    pub waits: [Option<u8>; COUNTERS],
}

/// How well an instruction's results are known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Fidelity {
    /// Equal to hardware recordings.
    Recorded,
    /// As a vendor's manual has it, or has the source operation that compiles to it.
    #[default]
    Specified,
    /// A best guess, which reports name by this text. Noting it costs one handler call.
    Inferred(&'static str),
}

/// One machine instruction.
#[derive(Clone, Debug, PartialEq)]
pub struct Instruction {
    /// Its address in the module, as in the listing and the line tables.
    pub address: u64,
    /// Its length in bytes.
    pub size: u8,
    /// Only active lanes with this flag take part. It is read once, before the first micro-op.
    pub guard: Flag,
    pub schedule: Schedule,
    pub hints: Hints,
    pub dependence: Dependence,
    pub sharing: Sharing,
    pub fidelity: Fidelity,
    /// Its place in [`Program::ops`].
    pub ops: Range<usize>,
}

/// A kernel and the functions that it can call.
#[derive(Clone, Debug, PartialEq)]
pub struct Program {
    /// 32 or 64.
    pub lanes: u32,
    /// Whether lanes that split keep to a reconvergence stack, and so never take turns.
    pub lockstep: bool,
    /// The address of the first instruction to run.
    pub entry: u64,
    /// The micro-ops that set a warp up, which count as no instruction. They have no control flow.
    /// Before them the existing lanes are active, and every register holds a fixed pattern.
    pub prologue: Range<usize>,
    /// Whether it came from a listing without control codes. Its schedules then lack the counters
    /// that it raised and waited for, and what those waits guarded has to complete in time.
    pub waits_lost: bool,
    /// With none, its schedules are not checked.
    pub rules: Option<&'static Rules>,
    pub read_only: Option<ReadOnly>,
    pub coherence: Coherence,
    /// In rising order of address.
    pub instructions: Vec<Instruction>,
    pub ops: Vec<MicroOp>,
}

impl Program {
    /// The index of the instruction at an address.
    pub fn index_of(&self, address: u64) -> Option<u32> {
        let found = self
            .instructions
            .binary_search_by_key(&address, |i| i.address);
        found.ok().map(|at| at as u32)
    }

    pub fn ops_of(&self, instruction: &Instruction) -> &[MicroOp] {
        &self.ops[instruction.ops.clone()]
    }

    /// The instructions that cannot run, each with the reason.
    pub fn unsupported(&self) -> impl Iterator<Item = (&Instruction, &str)> {
        self.instructions
            .iter()
            .filter_map(|instruction| match self.ops_of(instruction) {
                [MicroOp::Unsupported(reason)] => Some((instruction, &**reason)),
                _ => None,
            })
    }
}
