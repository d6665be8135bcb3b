//! The ops of checked code. They clear the [shades](crate::bind::Layout::shade) of what a micro-op writes
//! from defined sources, and leave all else to the observer.
//!
//! An op's list has the `offset` words of shades that its micro-op reads, and then the `index` that it
//! writes. After each word comes the [part](part) of it that counts.

use std::ops::Range;

use super::memory::{DATA, access_of, shifted, uniform};
use super::{Step, handler};
use crate::AccessKind;
use crate::bind::op::WordAt;
use crate::check::{Touch, shared_pitch};
use crate::ir::{BLOCK_STRIDE, LOCAL_WINDOW, SHARED_WINDOW, Scope, Space};
use crate::observer::{Event, Site};
use crate::simd::{Row, Simd};

/// The bits of the active lanes below 32, of the other active lanes, or all.
pub(crate) mod part {
    pub const LOW: u16 = 0;
    pub const HIGH: u16 = 1;
    pub const ALL: u16 = 2;
}

/// What a [`Follow`] is for: a micro-op, an instruction's guard, or a guard and the one lane operation under it.
pub(crate) const OPERATION: u8 = 0;
pub(crate) const GUARD: u8 = 1;
pub(crate) const BOTH: u8 = 2;

/// Tells whether the micro-op reads only defined bits in these lanes, and if so, makes what it writes defined.
#[inline(always)]
fn pass<S: Simd, const W: usize>(step: &mut Step<S, W>, lanes: u64) -> bool {
    let parts = [lanes as u32, (lanes >> 32) as u32, !0, !0];
    let (reads, writes) = (step.op.offset as usize, step.op.index as usize);
    let list = &step.registers().as_chunks().0[..reads + writes];
    for &[at, part] in &list[..reads] {
        if step.word(WordAt(at)) & parts[usize::from(part) % 4] != 0 {
            return false;
        }
    }
    for &[at, part] in &list[reads..] {
        step.set_word(at, step.word(WordAt(at)) & !parts[usize::from(part) % 4]);
    }
    true
}

handler! {
    /// Its flags are a guard, and that guard's shade.
    scalar Follow<const WHAT: u8> |mut step| {
        let mask = step.mask;
        let lanes = if WHAT == BOTH { mask & step.flag(0) } else { mask };
        if (WHAT == OPERATION || step.flag(1) & mask == 0) && (WHAT == GUARD || pass(&mut step, lanes)) {
            step.next()
        } else {
            step.hand_to::<Tainted<WHAT>>(mask)
        }
    }
}

handler! {
    scalar Tainted<const WHAT: u8> |mut step| {
        let site = step.site(step.mask);
        let (observer, mut warp) = step.observed();
        if WHAT == OPERATION { observer.tainted(site, &mut warp) } else { observer.tainted_guard(site, &mut warp) }
        step.next()
    }
}

handler! {
    /// Stands before an instruction that orders accesses.
    scalar Order |mut step| {
        let (at, context) = (step.op.instruction as usize, step.context());
        context.tell(Event::Orders(context.code.program.instructions[at].sharing));
        step.next()
    }
}

/// The lanes whose word is `more` than that of the lane `BACK` below, which is 1 or 16.
#[inline(always)]
fn like<S: Simd, const W: usize, const BACK: usize>(row: &Row<S, W>, more: u32) -> u64 {
    let (mut below, vectors) = (Row::<S, W>::splat(0), Row::<S, W>::VECTORS);
    if S::PERMUTES {
        // Left to itself, the compiler goes through memory, and stalls.
        let offsets = Row::<S, W>::from_fn(|lane| 4 * (lane + S::LANES - 1) as u32).vector(0);
        for at in 0..vectors {
            let back = |count: usize| row.vector((at + vectors - count) % vectors);
            let vector = match BACK {
                1 => Row::<S, W>::pick(2, |part| back(1 - part), offsets),
                _ => back(BACK / S::LANES),
            };
            below.set_vector(at, vector);
        }
    } else {
        below = Row::from_fn(|lane| row[lane + W - BACK]);
    }
    !Row::<S, W>::from_fn(|lane| row[lane] ^ below[lane].wrapping_add(more)).test(!0)
}

handler! {
    /// Stands before an access to any memory but a constant bank, and then before the op that has its
    /// list. It tells of the lanes in each memory apart.
    vector Access |mut step| {
        let (access, kind, scope) = access_of(step.micro_op());
        let (mask, shift, space) = (step.mask, uniform(&step), access.address.space);
        let is_tainted = !step.with_next(|step| pass(step, mask));
        let mut left = if scope == Scope::Warp { 1 } else { mask };
        while left != 0 {
            let (mut lanes, mut base) = (left, 0);
            if space.is_wide() {
                let first = shifted(&step, left.trailing_zeros() as usize, shift).1;
                lanes &= !Row::<S, W>::from_fn(#[inline(always)] |lane| shifted(&step, lane, shift).1 ^ first).test(!0);
                base = u64::from(first) << 32;
            }
            left &= !lanes;
            let (space, base) = match (space, base) {
                (Space::Generic, SHARED_WINDOW) => (Space::Shared, 0),
                (Space::Generic, LOCAL_WINDOW) => (Space::Local, 0),
                (Space::Generic, _) => (Space::Global, base),
                other => other,
            };
            let site = step.site(lanes);
            tell(&mut step, (site, kind, is_tainted), (space, base), shift);
        }
        step.call(2, mask)
    }
}

/// A load that crosses cache lines cannot take its data from a pending store.
#[repr(align(64))]
struct Aligned<T>(T);

#[inline(always)]
fn tell<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    (site, kind, is_tainted): (Site, AccessKind, bool),
    (space, base): (Space, u64),
    shift: u64,
) {
    let (mut lanes, bytes) = (site.lanes, u32::from(step.op.bytes));
    let (launch, is_shared) = (step.context().job.launch, space == Space::Shared);
    let low = |lane| shifted(step, lane, shift).0;
    let gap = u32::from(is_shared) * BLOCK_STRIDE.wrapping_sub(shared_pitch(launch));
    let Aligned(offsets) = &Aligned(Row::<S, W>::from_fn(
        #[inline(always)]
        |lane| low(lane).wrapping_sub((low(lane) / BLOCK_STRIDE).wrapping_mul(gap)),
    ));
    if is_shared {
        let (blocks, Range { start, end }) = (launch.blocks_per_cluster(), &launch.shared);
        // All of these are small, so a lane that is outside makes a difference negative.
        let room = Row::<S, W>::from_fn(
            #[inline(always)]
            |lane| {
                let (rank, offset) = (low(lane) / BLOCK_STRIDE, low(lane) % BLOCK_STRIDE);
                (blocks - 1).wrapping_sub(rank)
                    | offset.wrapping_sub(*start)
                    | end.wrapping_sub(offset + 1)
            },
        );
        lanes &= !room.top_bits();
    }
    let mut continues = like::<S, W, 1>(offsets, bytes) & lanes & lanes << 1;
    let (mut kept, mut repeated) = (lanes, 0);
    if (lanes & !continues).count_ones() > 1 {
        let mut near = like::<S, W, 1>(offsets, 0) & lanes & lanes << 1;
        let mut far = like::<S, W, 16>(offsets, 0) & lanes & lanes << 16;
        if kind == AccessKind::Store && space != Space::Local && near | far != 0 {
            for word in 0..bytes.div_ceil(4) as usize {
                let data = step.source(DATA + word % 4);
                near &= like::<S, W, 1>(&data, 0);
                far &= like::<S, W, 16>(&data, 0);
            }
        }
        (kept, repeated) = (lanes & !(near | far), near >> 1 | far >> 16);
        continues &= kept & kept << 1 & !(repeated ^ repeated << 1);
    }
    continues *= u64::from(bytes.is_power_of_two());
    let touch = Touch {
        site,
        kind,
        space,
        bytes,
        base,
        offsets: offsets.words(),
        lanes,
        starts: kept & !continues,
        continues,
        repeated,
        is_tainted,
    };
    let (observer, mut warp) = step.observed();
    observer.touch(&touch, &mut warp);
}
