//! Loads, stores and atomics.
//!
//! Each access remembers the [window](crate::machine::Window) of memory that it last touched. While
//! all its lanes stay inside that and are aligned, one vector check covers them. Anything else goes
//! to [`general`], which also finds the faults.

mod atomic;
pub(crate) mod footprint;
mod general;
mod load;
mod regular;
mod store;
pub(crate) mod turn;
mod unaligned;

pub(crate) use general::access_of;

use std::marker::PhantomData;

use load::Load;
use regular::{PackedStore, RegularLoad, RegularStore, SURVEYED, WHOLE};
use store::Store;

use super::{Handler, Handlers, Next, Run, Step};
use crate::bind::op::{Op, Source};
use crate::ir::{Access, LOCAL_WINDOW, Scope, Space};
use crate::simd::{Row, Simd, lanes_mask};

/// Where an access's operands are among its sources.
pub(crate) const LANE: usize = 0;
pub(crate) const UNIFORM: usize = 2;
pub(crate) const DATA: usize = 4;

/// The kinds of address that handlers are compiled for.
const WIDE: u8 = 0;
const NARROW: u8 = 1;
/// Narrow, in a memory where the lanes' words alternate.
const LOCAL: u8 = 2;
/// Wide, with a [scale](crate::optimise::Scale).
const SCALED: u8 = 3;

const fn is_wide(kind: u8) -> bool {
    kind == WIDE || kind == SCALED
}

/// The sizes that handlers are compiled for.
const UNSIGNED_PART: u8 = 0;
const SIGNED_PART: u8 = 1;
const WORD: u8 = 2;
const WORDS: u8 = 3;

/// Picks the handler for an op's kind of address. Local memory has one of its own.
macro_rules! by_space {
    ($handlers:ident, $access:ident, $op:ident, $handler:ident<$($param:tt),*>, $local:ty) => {
        match ($access.address.space, $op.scale, $op.src[footprint::PLACE].row != Source::ZERO.row) {
            (Space::Global, Some(_), true) => $handlers.of::<$handler<SCALED, $($param,)* SURVEYED>>(),
            (Space::Global, Some(_), false) => $handlers.of::<$handler<SCALED, $($param,)* WHOLE>>(),
            (Space::Global, None, _) => $handlers.of::<$handler<WIDE, $($param,)* WHOLE>>(),
            (Space::Generic, ..) => $handlers.of::<Route<$handler<WIDE, $($param,)* WHOLE>, $local>>(),
            (Space::Local, ..) => $handlers.of::<$local>(),
            (_, _, true) => $handlers.of::<$handler<NARROW, $($param,)* SURVEYED>>(),
            (_, _, false) => $handlers.of::<$handler<NARROW, $($param,)* WHOLE>>(),
        }
    };
}

pub(crate) fn choose_load(
    handlers: Handlers,
    scope: Scope,
    access: &Access,
    signed: bool,
    op: &Op,
) -> Run {
    match (scope, access.bytes) {
        (Scope::Warp, 4..) if access.address.space.is_wide() => handlers.of::<load::Scalar<WIDE>>(),
        (Scope::Warp, 4..) if access.address.space != Space::Local => {
            handlers.of::<load::Scalar<NARROW>>()
        }
        (Scope::Warp, _) => handlers.of::<general::General>(),
        (_, 4) => {
            by_space!(handlers, access, op, RegularLoad<WORD>, RegularLoad<LOCAL, WORD, WHOLE>)
        }
        (_, 5..) => {
            by_space!(handlers, access, op, RegularLoad<WORDS>, RegularLoad<LOCAL, WORDS, WHOLE>)
        }
        _ if signed => {
            by_space!(handlers, access, op, RegularLoad<SIGNED_PART>, Load<LOCAL, SIGNED_PART>)
        }
        _ => {
            by_space!(handlers, access, op, RegularLoad<UNSIGNED_PART>, Load<LOCAL, UNSIGNED_PART>)
        }
    }
}

pub(crate) fn choose_store(handlers: Handlers, access: &Access, op: &Op) -> Run {
    type LocalPart = Store<LOCAL, UNSIGNED_PART>;
    type LocalWords = RegularStore<LOCAL, WORDS, WHOLE>;
    assert!(
        !matches!(access.address.space, Space::Constant(_)),
        "constants are read-only"
    );
    match access.bytes {
        1 => by_space!(handlers, access, op, PackedStore<UNSIGNED_PART, 1>, LocalPart),
        2 => by_space!(handlers, access, op, PackedStore<UNSIGNED_PART, 2>, LocalPart),
        4 => by_space!(handlers, access, op, RegularStore<WORD>, RegularStore<LOCAL, WORD, WHOLE>),
        8 => by_space!(handlers, access, op, PackedStore<WORDS, 8>, LocalWords),
        12 => by_space!(handlers, access, op, PackedStore<WORDS, 12>, LocalWords),
        _ => by_space!(handlers, access, op, PackedStore<WORDS, 16>, LocalWords),
    }
}

pub(crate) fn choose_atomic(handlers: Handlers, access: &Access) -> Run {
    match access.address.space {
        Space::Global | Space::Generic => handlers.of::<atomic::Atomic<WIDE>>(),
        Space::Shared => handlers.of::<atomic::Atomic<NARROW>>(),
        Space::Local => handlers.of::<general::General>(),
        Space::Constant(_) => panic!("constants are read-only"),
    }
}

pub(crate) fn choose_wide_exchange(handlers: Handlers, access: &Access) -> Run {
    assert!(
        !matches!(access.address.space, Space::Constant(_)),
        "constants are read-only"
    );
    handlers.of::<general::General>()
}

/// How many windows an access has. Local memory is laid out unlike the rest, so it has the second.
pub(crate) fn windows(space: Space) -> usize {
    if matches!(space, Space::Local | Space::Generic) {
        2
    } else {
        1
    }
}

#[inline(always)]
fn window_of<const KIND: u8>(op: &Op) -> u32 {
    op.index + u32::from(KIND == LOCAL)
}

/// Sends a generic access to `Local` if all its lanes are on their stacks, and else to `Other`.
struct Route<Other, Local>(PhantomData<(Other, Local)>);

impl<Other: Handler, Local: Handler> Handler for Route<Other, Local> {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<S: Simd, const W: usize>(step: Step<S, W>) -> Next {
        let (shift, mask) = (uniform(&step).wrapping_sub(LOCAL_WINDOW), step.mask);
        let high = Row::<S, W>::from_fn(
            #[inline(always)]
            |lane| shifted(&step, lane, shift).1,
        );
        if high.any(!0, mask) {
            step.hand_to::<Other>(mask)
        } else {
            step.hand_to::<Local>(mask)
        }
    }
}

/// The low and the high word of a lane's own part of the address, plus `shift`.
#[inline(always)]
pub(super) fn shifted<S: Simd, const W: usize>(
    step: &Step<S, W>,
    lane: usize,
    shift: u64,
) -> (u32, u32) {
    plus(own_part::<S, W, WIDE>(step, lane), shift)
}

#[inline(always)]
fn plus((low, high): (u32, u32), shift: u64) -> (u32, u32) {
    let (low, high) = (
        low.wrapping_add(shift as u32),
        high.wrapping_add((shift >> 32) as u32),
    );
    (low, high.wrapping_add((low < shift as u32).into()))
}

/// A scaled access's shift, and what makes its indices unsigned. [`shared_part`] takes that off again.
#[inline(always)]
fn scale_of(op: &Op) -> (u32, u32) {
    // SAFETY: only an op with a scale is given a handler for one.
    let scale = unsafe { op.scale.unwrap_unchecked() };
    (u32::from(scale.shift) % 32, u32::from(scale.signed) << 31)
}

/// The low and the high word of a lane's own part of the address.
#[inline(always)]
fn own_part<S: Simd, const W: usize, const KIND: u8>(step: &Step<S, W>, lane: usize) -> (u32, u32) {
    if KIND != SCALED {
        return (step.lane(LANE, lane), step.lane(LANE + 1, lane));
    }
    let (shift, sign) = scale_of(step.op);
    let index = step
        .lane(LANE, lane)
        .wrapping_add(step.scalar(LANE + 1) ^ sign);
    (index << shift, index >> 1 >> (31 - shift))
}

/// What is added to [`own_part`].
#[inline(always)]
fn shared_part<S: Simd, const W: usize, const KIND: u8>(step: &Step<S, W>) -> u64 {
    if KIND != SCALED {
        return uniform(step);
    }
    let (shift, sign) = scale_of(step.op);
    uniform(step).wrapping_sub(u64::from(sign) << shift)
}

/// The part of the address that all lanes share.
#[inline(always)]
pub(super) fn uniform<S: Simd, const W: usize>(step: &Step<S, W>) -> u64 {
    let words = u64::from(step.scalar(UNIFORM)) | u64::from(step.scalar(UNIFORM + 1)) << 32;
    words.wrapping_add_signed(step.op.offset.into())
}

/// The one or two `bytes` at a byte `offset`, modulo 4, in `word`.
#[inline(always)]
fn extended<const SIZE: u8>(word: u32, bytes: u8, offset: u32) -> u32 {
    let spare = 32 - 8 * u32::from(bytes);
    let top = word.wrapping_shl(spare.wrapping_sub(8 * (offset & 3)));
    match SIZE {
        SIGNED_PART => (top as i32).wrapping_shr(spare) as u32,
        _ => top.wrapping_shr(spare),
    }
}

/// Where the active lanes' data is on the host: at these offsets from `base`.
struct Located<S: Simd, const W: usize> {
    base: *mut u8,
    offsets: Row<S, W>,
    /// At offsets below this, [`SLACK`](crate::memory::SLACK) bytes can be read.
    with_slack: u32,
}

/// For each vector, the first active lane of `row`, or 0 if it has none.
#[inline(always)]
fn leaders<S: Simd, const W: usize>(row: &Row<S, W>, mask: u64) -> [u32; 8] {
    let mut leaders = [0; 8];
    for (vector, leader) in leaders.iter_mut().enumerate().take(W / S::LANES) {
        let lanes = mask >> (vector * S::LANES) & lanes_mask(S::LANES);
        let word = row[vector * S::LANES + lanes.trailing_zeros() as usize % S::LANES];
        *leader = std::hint::select_unpredictable(lanes == 0, 0, word);
    }
    leaders
}

/// Checks every active lane against the access's window, and for natural alignment.
#[inline(always)]
fn locate<S: Simd, const W: usize, const KIND: u8>(step: &mut Step<S, W>) -> Option<Located<S, W>> {
    locate_aligned::<S, W, KIND>(step, step.op.low_bits)
}

/// The same where only `low_bits` of an address have to be clear.
#[inline(always)]
fn locate_aligned<S: Simd, const W: usize, const KIND: u8>(
    step: &mut Step<S, W>,
    low_bits: u8,
) -> Option<Located<S, W>> {
    let op = step.op;
    let window = step.context().window(window_of::<KIND>(op));
    let shift = shared_part::<S, W, KIND>(step).wrapping_sub(window.start);
    const SIGN: u32 = 1 << 31;
    let low_bits = u32::from(low_bits);
    let (mut offsets, mut wrong) = (Row::splat(0), Row::<S, W>::splat(0));
    for lane in 0..W {
        let (offset, high) = plus(own_part::<S, W, KIND>(step, lane), shift);
        // Windows are short, so an offset outside makes itself or the room left negative.
        let room = window.tight_starts.wrapping_sub(1).wrapping_sub(offset);
        wrong[lane] =
            (offset | room & SIGN) & (SIGN | low_bits) | if is_wide(KIND) { high } else { 0 };
        let interleaved =
            (offset & !3).wrapping_mul(W as u32) | (4 * step.lane_numbers()[lane]) | offset & 3;
        offsets[lane] = if KIND == LOCAL { interleaved } else { offset };
    }
    if wrong.any(!0, step.mask) {
        return None;
    }
    let (base, with_slack) = if KIND == LOCAL {
        (step.context().local, u32::MAX)
    } else {
        (window.host, window.starts)
    };
    Some(Located {
        base,
        offsets,
        with_slack,
    })
}
