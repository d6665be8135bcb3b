//! Handlers: the code that runs bound micro-ops.
//!
//! Each does its work and calls the next op's handler, so straight-line code runs as a chain of
//! jumps. A taken branch returns its target to the driver instead, and null ends the warp's slice.

pub(crate) mod alu;
pub(crate) mod asynchronous;
pub(crate) mod check;
pub(crate) mod control;
pub(crate) mod cross_lane;
pub(crate) mod flags;
pub(crate) mod follow;
pub(crate) mod host;
pub(crate) mod matrix;
pub(crate) mod memory;
pub(crate) mod probe;
pub(crate) mod reconvergence;
mod step;

pub(crate) use step::{Next, Step};

use crate::bind::POISON;
use crate::bind::op::{Op, row, word};
use crate::ir::MicroOp;
use crate::machine::Context;
use crate::simd::{self, Row, Simd};
use crate::{Cause, SimdLevel};

/// A handler's entry point. It takes the warp's rows and words, its op, and the lanes to act on.
///
/// # Safety
/// The op belongs to the context's code, the rows and words to its current warp, and nothing else
/// borrows the context.
pub(crate) type Run = unsafe fn(*mut u32, *mut u32, *const Op, u64, *mut Context) -> *const Op;

pub(crate) trait Handler {
    /// Whether it gains from being compiled for each SIMD level.
    const VECTORISED: bool = false;

    fn run<S: Simd, const W: usize>(step: Step<S, W>) -> Next;
}

/// Picks entry points for one SIMD level, which the host has, and one warp width.
#[derive(Clone, Copy)]
pub(crate) struct Handlers {
    simd: SimdLevel,
    lanes: u32,
}

// The compiler builds each module on one thread, so each level has its own.
macro_rules! entry {
    ($name:ident, $level:ty $(, $features:literal)?) => {
        use $name::run as $name;

        mod $name {
            use super::{Context, Handler, Op, Step, simd};

            // Never inlined, so that a fast handler needs no frame for the one that it falls back on.
            #[inline(never)]
            $(#[target_feature(enable = $features)])?
            pub(super) unsafe fn run<H: Handler, const W: usize>(
                rows: *mut u32,
                words: *mut u32,
                op: *const Op,
                mask: u64,
                context: *mut Context,
            ) -> *const Op {
                // SAFETY: the promise of `Run`.
                H::run(unsafe { Step::<$level, W>::new(rows, words, op, mask, context) }).0
            }
        }
    };
}

entry!(portable, simd::Portable);
#[cfg(target_arch = "x86_64")]
entry!(avx2, simd::Avx2, "avx2,fma,bmi1,bmi2,lzcnt,popcnt");
#[cfg(target_arch = "x86_64")]
entry!(
    avx512,
    simd::Avx512,
    "avx512f,avx512bw,avx512cd,avx512dq,avx512vl,bmi1,bmi2,lzcnt,popcnt"
);

impl Handlers {
    pub fn new(simd: SimdLevel, lanes: u32) -> Handlers {
        assert!(simd.is_available() && (lanes == 32 || lanes == 64));
        Handlers { simd, lanes }
    }

    pub fn of<H: Handler>(self) -> Run {
        if self.lanes == 32 {
            entry::<H, 32>(self.simd)
        } else {
            entry::<H, 64>(self.simd)
        }
    }

    /// The same for a handler that is not worth compiling for the portable level.
    pub fn tuned<H: Handler>(self) -> Option<Run> {
        match (self.simd, self.lanes) {
            #[cfg(target_arch = "x86_64")]
            (SimdLevel::Avx512, 32) => Some(avx512::<H, 32>),
            #[cfg(target_arch = "x86_64")]
            (SimdLevel::Avx512, _) => Some(avx512::<H, 64>),
            #[cfg(target_arch = "x86_64")]
            (SimdLevel::Avx2, 32) => Some(avx2::<H, 32>),
            #[cfg(target_arch = "x86_64")]
            (SimdLevel::Avx2, _) => Some(avx2::<H, 64>),
            _ => None,
        }
    }
}

#[inline(always)]
fn entry<H: Handler, const W: usize>(simd: SimdLevel) -> Run {
    if H::VECTORISED {
        match simd {
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx512 => return avx512::<H, W>,
            #[cfg(target_arch = "x86_64")]
            SimdLevel::Avx2 => return avx2::<H, W>,
            _ => {}
        }
    }
    portable::<H, W>
}

/// Declares a handler: a type, and what it does with its step.
macro_rules! handler {
    ($(#[$doc:meta])* $kind:ident $name:ident $(<$(const $param:ident: $ty:ty),*>)? |$step:pat_param| $body:block) => {
        $(#[$doc])*
        pub(crate) struct $name $(<$(const $param: $ty),*>)?;

        impl $(<$(const $param: $ty),*>)? $crate::handlers::Handler for $name $(<$($param),*>)? {
            const VECTORISED: bool = matches!(stringify!($kind).as_bytes(), b"vector");

            #[inline(always)]
            fn run<S: $crate::simd::Simd, const W: usize>($step: $crate::handlers::Step<S, W>) -> $crate::handlers::Next $body
        }
    };
}

use handler;

handler! {
    /// Gives a warp the registers that it starts with.
    vector Start |mut step| {
        let (rows, poison) = (step.context().code.layout.rows, Row::splat(POISON));
        for number in row::FIXED..rows {
            *step.row_mut((number * W / 2) as u16) = poison;
        }
        step.next()
    }
}

handler! {
    /// The same for the listed registers only.
    vector Poison |mut step| {
        for &at in &step.registers()[..step.op.index as usize] {
            *step.row_mut(at) = Row::splat(POISON);
        }
        step.next()
    }
}

handler! {
    /// Ends ops that are no part of a warp's slice.
    scalar Halt |_| {
        Next(std::ptr::null())
    }
}

handler! {
    /// Goes to another op through the driver. It is no instruction.
    scalar Goto |step| {
        step.resume_at(step.op.offset)
    }
}

handler! {
    scalar NoteInferred |mut step| {
        let index = step.op.index as usize;
        step.context().inferred[index] = true;
        step.next()
    }
}

handler! {
    /// Updates the special values that change as a warp runs.
    scalar Refresh |mut step| {
        let (instruction, active) = (step.op.instruction, step.active());
        let context = step.context();
        let clock = context.executed_before(instruction).wrapping_add(context.groups().slept);
        let time = clock.wrapping_mul(context.time_rate.0) / context.time_rate.1;
        let live = active | context.groups().parked_lanes();
        // Under a guard the other lanes of the group are alive too.
        let live = live | step.fixed(word::SAVED);
        step.set_fixed(word::CLOCK, clock);
        step.set_fixed(word::TIME, time);
        step.set_fixed(word::LIVE, live);
        step.next()
    }
}

handler! {
    scalar Refuse |mut step| {
        let MicroOp::Unsupported(reason) = step.micro_op() else { unreachable!() };
        let lanes = step.mask;
        step.fault(Cause::Unsupported(reason.to_string()), lanes)
    }
}

handler! {
    scalar BadJump |mut step| {
        let (target, lanes) = (step.wide(0, 0), step.mask);
        step.fault(Cause::BadJump { target }, lanes)
    }
}
