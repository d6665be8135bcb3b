//! From decoded instructions to micro-ops.
//!
//! Each table row names a function here. It chooses lane operations, the cheapest that fit, and
//! computes nothing itself.

pub(crate) mod asynchronous;
pub(crate) mod compare;
pub(crate) mod control;
mod dependence;
pub(crate) mod float;
mod hints;
pub(crate) mod integer;
pub(crate) mod logic;
mod lowering;
pub(crate) mod matrix;
pub(crate) mod maxwell;
pub(crate) mod memory;
pub(crate) mod names;
mod operands;
mod sharing;
pub(crate) mod special;
mod suffixes;
pub(crate) mod video;
pub(crate) mod warp;

pub(crate) use float::{convert, half, pack};

pub(crate) use memory::{atomic, constant};

use warpsim_sim::ir::{Builder, Flag, Schedule};

use crate::sass::{self, Control};
pub(crate) use dependence::rules;
use lowering::Lowering;
pub(crate) use operands::REGISTER_FILES;
pub(crate) use sharing::coherence;

/// An error says why this instruction cannot be simulated.
pub(crate) type Lowered<T = ()> = Result<T, &'static str>;
pub(crate) type Lower = fn(&mut Lowering) -> Lowered;

/// The refusal of an instruction whose lowering did not read a modifier that may matter.
pub(crate) const UNHEEDED: &str = "one of its modifiers is not simulated";

/// Adds the instruction `word`, at `address` in its module.
pub(crate) fn instruction(
    builder: &mut Builder,
    architecture: sass::Arch,
    word: u128,
    address: u64,
) {
    if architecture.is_maxwell() {
        builder.run_in_lockstep();
    }
    // The last instruction of a bundle reaches over the next one's control word.
    let next = architecture.landing(address + architecture.instruction_bytes() as u64);
    let schedule = schedule(Control::of(word));
    builder.begin(address, (next - address) as u8, Flag::TRUE, schedule);
    let lowered = match sass::decode(architecture, word, address) {
        Some(instruction) => {
            builder.instruction().hints = hints::of(&instruction);
            Lowering::run(builder, architecture, &instruction)
        }
        None => Err("its opcode, a modifier or another of its bits is not known"),
    };
    if let Err(reason) = lowered {
        builder.refuse(reason);
    }
}

/// The six scoreboard barriers are counters 0 to 5.
fn schedule(control: Control) -> Schedule {
    let mask = |barrier: Option<u8>| barrier.map_or(0, |barrier| 1 << barrier);
    Schedule {
        stall: control.stall,
        yields: control.yields,
        raises_until_read: mask(control.read_barrier),
        raises_until_written: mask(control.write_barrier),
        waits: std::array::from_fn(|counter| (control.wait_mask >> counter & 1 != 0).then_some(0)),
    }
}
