//! What orders the accesses of different threads.

use warpsim_sim::ir::{Builder, Coherence};

use crate::sass::Arch;

/// Volta brought both independent lanes and a memory model.
pub(crate) fn coherence(arch: Arch) -> Coherence {
    Coherence {
        lanes_drift: !arch.is_maxwell(),
        marks_stores: !arch.is_maxwell(),
    }
}

/// Where a compiler knows that the lanes are together, a `__syncwarp` leaves only a `NOP`. All the
/// others wait for the warp too.
#[rustfmt::skip]
const JOINING: &[&str] = &[
    "NOP", "WARPSYNC", "SHFL", "VOTE", "VOTEU", "MATCH", "REDUX", "CREDUX", "ELECT", "LDSM", "STSM", "MOVM",
    "WARPGROUP", "UCGABAR_ARV", "UCGABAR_WAIT", "LDTM", "STTM",
];

/// Describes the instruction that has just been lowered.
pub(super) fn describe(builder: &mut Builder, mnemonic: &str) {
    let sharing = &mut builder.instruction().sharing;
    sharing.joins_lanes = JOINING.contains(&mnemonic) || mnemonic.ends_with("MMA");
    sharing.fences_proxy = mnemonic == "FENCE";
}
