//! Stores that stay inside their window.

use super::general::Miss;
use super::{DATA, LOCAL, WORD, WORDS, leaders, locate};
use crate::handlers::handler;
use crate::memory::racy;
use crate::simd::{Row, lanes_of};

handler! {
    vector Store<const KIND: u8, const SIZE: u8> |mut step| {
        let (mask, bytes) = (step.mask, usize::from(step.op.bytes));
        if mask == 0 {
            return step.next();
        }
        let Some(at) = locate::<S, W, KIND>(&mut step) else { return step.hand_to::<Miss<KIND>>(mask) };
        let words = if SIZE == WORDS { (bytes / 4).min(4) } else { 1 };
        let stride = if KIND == LOCAL { 4 * W } else { 4 };
        if SIZE == WORD || (SIZE == WORDS && KIND == LOCAL) {
            // Where each vector's lanes store side by side, one masked store does for them.
            let numbers = step.lane_numbers();
            let origins = Row::<S, W>::from_fn(|lane| at.offsets[lane].wrapping_sub(4 * (numbers[lane] % S::LANES as u32)));
            let starts = leaders(&origins, mask);
            let spread = Row::<S, W>::by_vector(starts);
            if !Row::<S, W>::from_fn(|lane| origins[lane] ^ spread[lane]).any(!0, mask) {
                for word in 0..words {
                    let data = step.source(DATA + word);
                    for (vector, &start) in starts.iter().enumerate().take(W / S::LANES) {
                        let to = at.base.wrapping_offset(start as i32 as isize).wrapping_add(word * stride);
                        // SAFETY: the active lanes are in the window.
                        unsafe { S::write(to, data.vector(vector), mask >> (vector * S::LANES)) };
                    }
                }
                return step.next();
            }
        }
        for lane in lanes_of(mask) {
            // SAFETY: the lane is in the window, and aligned.
            unsafe {
                let to = at.base.add(at.offsets[lane] as usize);
                if SIZE < WORD {
                    let [low, high, ..] = step.lane(DATA, lane).to_le_bytes();
                    racy::write_byte(to.add(bytes - 1), high);
                    racy::write_byte(to, low);
                } else {
                    for word in 0..words {
                        racy::write_word(to.add(word * stride), step.lane(DATA + word, lane));
                    }
                }
            }
        }
        step.next()
    }
}
