//! Loads and stores inside their window that are aligned only as far as they have to be. Where the
//! hardware allows that, compilers merge neighbouring bytes into such words.

use super::general::General;
use super::{DATA, LOCAL, locate_aligned};
use crate::alu::extend;
use crate::handlers::handler;
use crate::ir::{MicroOp, Scope};
use crate::memory::racy;
use crate::simd::lanes_of;

handler! {
    scalar Unaligned<const KIND: u8> |mut step| {
        let (op, mask) = (step.op, step.mask);
        let (access, signed) = match *step.micro_op() {
            MicroOp::Load { scope: Scope::Lanes, access, signed, .. } if KIND != LOCAL => (access, Some(signed)),
            MicroOp::Store { access, .. } if KIND != LOCAL => (access, None),
            _ => return step.hand_to::<General>(mask),
        };
        let Some(at) = locate_aligned::<S, W, KIND>(&mut step, access.align - 1) else {
            return step.hand_to::<General>(mask);
        };
        let (words, size) = (usize::from(op.bytes.div_ceil(4)), usize::from(op.bytes.min(4)));

        for lane in lanes_of(mask) {
            for word in 0..words {
                let place = at.base.wrapping_add(at.offsets[lane] as usize + 4 * word);
                if let Some(signed) = signed {
                    // SAFETY: the lane is in the window.
                    let bytes = [0, 1, 2, 3].map(|at| unsafe { racy::read_byte(place.add(at.min(size - 1))) });
                    step.row_mut(op.dst[word])[lane] = extend(u32::from_le_bytes(bytes), 8 * size as u32, signed);
                } else {
                    for (at, &byte) in step.lane(DATA + word, lane).to_le_bytes()[..size].iter().enumerate() {
                        // SAFETY: the lane is in the window.
                        unsafe { racy::write_byte(place.add(at), byte) };
                    }
                }
            }
        }
        step.next()
    }
}
