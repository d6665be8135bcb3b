//! Any access, a lane and a byte at a time: across memories, at their edges, or at fault.

use std::sync::Mutex;

use super::unaligned::Unaligned;
use super::{
    DATA, LANE, LOCAL, SCALED, atomic, own_part, plus, shared_part, shifted, uniform, window_of,
};
use crate::alu::extend;
use crate::bind::POISON;
use crate::bind::op::WordAt;
use crate::handlers::{Step, handler};
use crate::ir::{Access, Bounds, MicroOp, Scope, Space};
use crate::machine::{Pause, Place};
use crate::memory::racy;
use crate::simd::{Simd, lanes_of};
use crate::{AccessKind, BadAccess, Cause};

pub(crate) fn access_of(op: &MicroOp) -> (&Access, AccessKind, Scope) {
    match op {
        MicroOp::Load { access, scope, .. } => (access, AccessKind::Load, *scope),
        MicroOp::Store { access, .. } => (access, AccessKind::Store, Scope::Lanes),
        MicroOp::Atomic { access, .. } | MicroOp::WideExchange { access, .. } => {
            (access, AccessKind::Atomic, Scope::Lanes)
        }
        _ => unreachable!("not an access"),
    }
}

pub(super) fn address<S: Simd, const W: usize>(step: &Step<S, W>, lane: usize) -> u64 {
    let (low, high) = match step.op.scale {
        Some(_) => plus(
            own_part::<S, W, SCALED>(step, lane),
            shared_part::<S, W, SCALED>(step),
        ),
        None => shifted(step, lane, uniform(step)),
    };
    let address = u64::from(low) | u64::from(high) << 32;
    if access_of(step.micro_op()).0.address.space.is_wide() {
        address
    } else {
        (address as u32).into()
    }
}

handler! {
    /// Moves the window to the first lane's memory and tries again, if it was elsewhere.
    scalar Miss<const KIND: u8> |mut step| {
        let (access, kind, _) = access_of(step.micro_op());
        let (mask, index) = (step.mask, window_of::<KIND>(step.op));
        if (kind, access.address.space, access.bounds) == (AccessKind::Store, Space::Shared, Bounds::Ignore) {
            // Some kernels leave lanes out by sending them past the end.
            let (end, shift) = (step.context().job.launch.shared.end, uniform(&step) as u32);
            // One that is misaligned faults wherever it is.
            let counts = |at: u32| (at < end) | (at & u32::from(access.align - 1) != 0);
            let inside = (0..W).fold(0, |inside, lane| inside | u64::from(counts(step.lane(LANE, lane).wrapping_add(shift))) << lane);
            if mask & !inside != 0 {
                return step.call(0, mask & inside);
            }
        }
        let address = address(&step, mask.trailing_zeros() as usize);
        if step.context().move_window(index, KIND == LOCAL, access, kind, address) {
            step.call(0, mask)
        } else {
            step.hand_to::<Unaligned<KIND>>(mask)
        }
    }
}

handler! {
    scalar General |mut step| {
        let (access, kind, scope) = access_of(step.micro_op());
        for lane in lanes_of(if scope == Scope::Warp { 1 } else { step.mask }) {
            let address = address(&step, lane);
            let place = step.context().touch(access.address.space, address, lane, kind);
            if let Err(cause) = check(access, kind, &place) {
                let blamed = if scope == Scope::Warp { step.mask } else { 1 << lane };
                return step.fault(cause, blamed);
            }
            match *step.micro_op() {
                MicroOp::Load { signed, .. } => load(&mut step, access, &place, signed, (scope == Scope::Lanes).then_some(lane)),
                MicroOp::Atomic { op, .. } => {
                    if place.space == Space::Global && !step.context().await_turn() {
                        return step.pause(Pause::Stopped);
                    }
                    let contended = step.context().is_contended() || place.is_shared_with_host();
                    let at = place.holds(0, access.bytes).then(|| place.byte(0));
                    // SAFETY: it exists, and `check` saw that it is aligned and in one piece.
                    unsafe { atomic::apply(&mut step, op, access.bytes == 8, contended, lane, at) };
                }
                MicroOp::WideExchange { expected, .. } => exchange(&mut step, &place, lane, expected.is_some()),
                _ => store(&step, access, &place, lane),
            }
        }
        step.next()
    }
}

fn check(access: &Access, kind: AccessKind, place: &Place) -> Result<(), Cause> {
    let bad = BadAccess {
        kind,
        space: place.space,
        address: place.address,
        bytes: access.bytes,
    };
    let align = if kind == AccessKind::Atomic {
        access.align.max(access.bytes)
    } else {
        access.align
    };
    let needed = match access.bounds {
        Bounds::Ignore
            if access.address.space != Space::Generic || place.space == Space::Shared =>
        {
            0
        }
        Bounds::FirstByte => 1,
        _ => access.bytes,
    };
    if !place.address.is_multiple_of(align.into()) {
        Err(Cause::Misaligned { access: bad, align })
    } else if needed > 0 && !place.holds(0, needed) {
        Err(Cause::OutOfBounds(bad))
    } else if kind == AccessKind::Atomic && place.space == Space::Local && access.bytes == 8 {
        Err(Cause::Unsupported("a 64-bit atomic on local memory".into()))
    } else {
        Ok(())
    }
}

/// Loads for one lane, or else for the warp.
fn load<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    access: &Access,
    place: &Place,
    signed: bool,
    lane: Option<usize>,
) {
    let size = access.bytes.min(4);
    for (word, &dst) in (0..access.bytes.div_ceil(4)).zip(step.registers()) {
        let mut bytes = [0; 4];
        if access.bounds == Bounds::FirstByte {
            bytes = POISON.to_le_bytes();
        }
        for (at, byte) in (4 * word..4 * word + size).zip(&mut bytes) {
            let exists = if access.bounds == Bounds::FirstByte {
                place.holds(at, 1)
            } else {
                place.holds(4 * word, size)
            };
            if exists {
                // SAFETY: it exists.
                *byte = unsafe { racy::read_byte(place.byte(at)) };
            }
        }
        let value = extend(u32::from_le_bytes(bytes), 8 * u32::from(size), signed);
        match lane {
            Some(lane) => step.row_mut(dst)[lane] = value,
            None => step.set_word(dst, value),
        }
    }
}

fn store<S: Simd, const W: usize>(step: &Step<S, W>, access: &Access, place: &Place, lane: usize) {
    let size = access.bytes.min(4);
    for word in (0..access.bytes.div_ceil(4)).filter(|word| place.holds(4 * word, size)) {
        let bytes = step.lane(DATA + usize::from(word), lane).to_le_bytes();
        for (at, byte) in (4 * word..4 * word + size).zip(bytes) {
            // SAFETY: it exists.
            unsafe { racy::write_byte(place.byte(at), byte) };
        }
    }
}

/// One lane's exchange of 16 bytes, which exist and are aligned.
fn exchange<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    place: &Place,
    lane: usize,
    compares: bool,
) {
    // The turn keeps a launch's other blocks away, and this keeps away other launches.
    static WIDE: Mutex<()> = Mutex::new(());
    let _alone = step.context().is_contended().then(|| WIDE.lock());
    let (words, listed) = ([0, 1, 2, 3], step.registers());
    let at = |word: usize| place.byte(4 * word as u8);
    // SAFETY: it exists, and is aligned.
    let old = words.map(|word| unsafe { racy::read_word(at(word)) });
    let expected = words
        .map(|word| step.row(listed[2 * word])[lane] ^ step.word(WordAt(listed[2 * word + 1])));
    if !compares || old == expected {
        for word in words {
            // SAFETY: as above.
            unsafe { racy::write_word(at(word), step.lane(DATA + word, lane)) };
        }
    }
    for (dst, old) in step.op.dst.into_iter().zip(old) {
        step.row_mut(dst)[lane] = old;
    }
}
