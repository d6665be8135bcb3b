//! Atomics.

use super::general::Miss;
use super::{DATA, WIDE, locate};

use crate::handlers::{Step, handler};
use crate::ir::{AtomicOp, MicroOp};
use crate::machine::Pause;
use crate::memory::racy;

use crate::simd::{Row, Simd, lanes_of};

/// Runs one lane's atomic at `at`, or with no place, gives it zero.
///
/// # Safety
/// `at` exists, and is aligned.
#[inline(always)]
pub(super) unsafe fn apply<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    op: AtomicOp,
    wide: bool,
    contended: bool,
    lane: usize,
    at: Option<*mut u8>,
) {
    let operand = |at: usize| {
        if wide {
            step.wide(at, lane)
        } else {
            step.lane(at, lane).into()
        }
    };
    let (x, expected) = (operand(DATA), operand(DATA + 2));
    let old = match at {
        // SAFETY: the caller's promise.
        Some(at) => unsafe {
            racy::update(
                at,
                wide,
                contended,
                #[inline(always)]
                |old| op.result(wide, old, x, expected),
            )
        },
        None => 0,
    };
    let dst = step.op.dst;
    step.row_mut(dst[0])[lane] = old as u32;
    if wide {
        step.row_mut(dst[1])[lane] = (old >> 32) as u32;
    }
}

handler! {
    vector Atomic<const KIND: u8> |mut step| {
        let (mask, index) = (step.mask, step.op.index);
        if mask == 0 {
            return step.next();
        }
        let Some(at) = locate::<S, W, KIND>(&mut step) else { return step.hand_to::<Miss<KIND>>(mask) };
        let MicroOp::Atomic { op, dst, .. } = *step.micro_op() else { unreachable!() };
        let wide = step.op.bytes == 8;
        if KIND == WIDE && dst.is_none() && op != AtomicOp::CompareExchange {
            let (low, high) = (step.source(DATA), step.source(DATA + 1));
            if let Some(held_back) = step.context().holding_back(index) {
                let operand = |lane| u64::from(low[lane]) | u64::from(high[lane]) << 32;
                let lanes = lanes_of(mask).map(|lane| (at.base.wrapping_add(at.offsets[lane] as usize), operand(lane)));
                // SAFETY: the lanes are in the window, and aligned.
                unsafe { held_back.add(op, wide, lanes) };
                return step.next();
            }
        }
        if KIND == WIDE && !step.context().await_turn() {
            return step.pause(Pause::Stopped);
        }
        let contended = KIND == WIDE && (step.context().is_contended() || step.context().window(index).shared_with_host);
        let (x, x_high, mut old) = (step.source(DATA), step.source(DATA + 1), [Row::splat(0); 2]);
        let (expected, expected_high) = (step.source(DATA + 2), step.source(DATA + 3));
        op.specialise(wide, #[inline(always)] |op, wide| {
            let join = |low: u32, high: u32| u64::from(low) | if wide { u64::from(high) << 32 } else { 0 };
            for lane in lanes_of(mask) {
                let (x, expected) = (join(x[lane], x_high[lane]), join(expected[lane], expected_high[lane]));
                // SAFETY: the lane is in the window, and aligned.
                let found = unsafe {
                    racy::update(at.base.add(at.offsets[lane] as usize), wide, contended, #[inline(always)] |old| op.result(wide, old, x, expected))
                };
                (old[0][lane], old[1][lane]) = (found as u32, (found >> 32) as u32);
            }
        });
        for (word, old) in old.iter().enumerate().take(if dst.is_some() { 1 + usize::from(wide) } else { 0 }) {
            step.write(step.op.dst[word], old);
        }
        step.next()
    }
}
