//! The registers that a wave starts with.

use warpsim_sim::alu::{Add, Move, Move64, ShiftOr};
use warpsim_sim::ir::{Builder, ReadOnly, Reg, Scope, Special, Src};
use warpsim_sim::module::Error;

use crate::Arch;
use crate::object::{Descriptor, Kernel, Properties};

/// Code that preloads arguments starts with this many bytes that load them for older firmware.
const PRELOAD_HEADER: u64 = 256;

/// Adds the micro-ops that set a wave up, and gives the address of its first instruction.
pub(crate) fn prologue(b: &mut Builder, kernel: &Kernel) -> Result<u64, Error> {
    let descriptor = &kernel.descriptor;
    let user = (0..descriptor.user_sgprs).map(|word| Src::constant(0, 4 * word));
    let ids = (0..3)
        .filter(|&axis| descriptor.workgroup_ids[usize::from(axis)])
        .map(|axis| Special::Block(axis).into());
    let mut sgprs: Vec<Src> = user.chain(ids).collect();
    if descriptor.workgroup_info {
        sgprs.push(workgroup_info(b, descriptor));
    }
    sgprs.extend(descriptor.wave_offset.then_some(Src::ZERO));
    for (first, words) in (0..).step_by(2).zip(sgprs.chunks(2)) {
        let dst = [first, first + 1].map(|number| Some(Reg::Scalar(number)));
        match words {
            [_] => b.warp(Move, &dst[..1], words),
            _ => b.warp(Move64, &dst, words),
        };
    }
    for axis in 0..descriptor.workitem_ids as u8 {
        let (id, v0) = (Special::Thread(axis).into(), Reg::Vector(0));
        if axis == 0 || descriptor.arch < Arch::Gfx90a {
            b.lanes(Move, &[Some(v0.plus(axis.into()))], &[id]);
        } else {
            // The ids share `v0`, ten bits each.
            let shift = Src::imm(10 * u32::from(axis));
            b.lanes(ShiftOr, &[Some(v0)], &[id, shift, v0.into()]);
        }
    }
    Ok(kernel.entry
        + if descriptor.preload.is_empty() {
            0
        } else {
            PRELOAD_HEADER
        })
}

/// The kernel's arguments, if it is given their address.
pub(crate) fn argument_memory(kernel: &Kernel) -> Option<ReadOnly> {
    let has = |property| u32::from(kernel.descriptor.properties.contains(property));
    let word = 4 * has(Properties::PRIVATE_SEGMENT_BUFFER)
        + 2 * has(Properties::DISPATCH_POINTER)
        + 2 * has(Properties::QUEUE_POINTER);
    (has(Properties::KERNARG_POINTER) == 1 && word + 2 <= kernel.descriptor.user_sgprs).then_some(
        ReadOnly {
            address: [word, word + 1].map(|word| Src::constant(0, 4 * word)),
            bytes: kernel.metadata.kernarg_size,
        },
    )
}

/// Bit 31 marks the first wave, and the low bits count the waves. From gfx942 on, bits 20 and up
/// number this one.
fn workgroup_info(b: &mut Builder, descriptor: &Descriptor) -> Src {
    let (wave, waves) = (Special::Warp.into(), super::WAVES_PER_BLOCK);
    // Only 0 - 1 has its top bit set.
    let before = b.value(Scope::Warp, Add, &[wave, Src::imm(!0)]);
    let info = b.value(
        Scope::Warp,
        ShiftOr,
        &[before.cleared(!0 >> 1), Src::ZERO, waves],
    );
    match descriptor.arch >= Arch::Gfx942 {
        true => b.value(Scope::Warp, ShiftOr, &[wave, Src::imm(20), info]),
        false => info,
    }
}
