//! The commonest accesses, whose lanes are side by side or all at one address: across the warp, or
//! else within each row of a tiled block. A scalar check covers their bounds, and their data moves
//! as whole vectors.

use super::footprint::{self, ADJACENT, CONTIGUOUS, UNIFORM};
use super::load::Load;
use super::store::Store;
use super::{
    DATA, LANE, LOCAL, SCALED, WIDE, WORD, WORDS, extended, is_wide, scale_of, shared_part,
    window_of,
};
use crate::handlers::{Step, handler};
use crate::machine::Pattern;
use crate::memory::racy;
use crate::simd::{Row, Simd, lanes_mask};

/// The ways to find out how the lanes lie.
pub(super) const WHOLE: u8 = 0;
const TILED: u8 = 1;
pub(super) const SURVEYED: u8 = 2;

/// Rows of a tile are taken to be a multiple of this many lanes.
const TILE: usize = 16;

/// Where the data of each vector's first lane is, if in each run of lanes every active one's address
/// is `stride` past the one before, and the whole run's would be inside the window.
#[inline(always)]
fn locate<S: Simd, const W: usize, const KIND: u8, const WAY: u8>(
    step: &mut Step<S, W>,
    stride: u32,
) -> Option<[*mut u8; 8]> {
    let (op, mask, run) = (
        step.op,
        step.mask,
        if WAY == TILED {
            const { TILE.next_multiple_of(S::LANES) }
        } else {
            W
        },
    );
    // How far apart the lanes' first sources are.
    let (scale, sign) = if KIND == SCALED { scale_of(op) } else { (0, 0) };
    let gap = stride >> scale;
    // For each vector, the low word that its run would give lane 0 of the warp.
    let mut origins = [0; 8];
    for (vector, origin) in origins.iter_mut().enumerate().take(W / S::LANES) {
        let start = vector * S::LANES / run * run;
        let first = start + (mask >> start).trailing_zeros() as usize % run;
        *origin = step.lane(LANE, first).wrapping_sub(gap * first as u32);
    }
    let high = if KIND == WIDE {
        step.lane(LANE + 1, mask.trailing_zeros() as usize)
    } else {
        0
    };
    let (numbers, spread) = (step.lane_numbers(), Row::<S, W>::by_vector(origins));
    let differs = Row::<S, W>::from_fn(
        #[inline(always)]
        |lane| {
            let low_differs =
                step.lane(LANE, lane) ^ spread[lane].wrapping_add(gap.wrapping_mul(numbers[lane]));
            low_differs
                | if KIND == WIDE {
                    step.lane(LANE + 1, lane) ^ high
                } else {
                    0
                }
        },
    );
    if differs.any(!0, mask) || gap << scale != stride {
        miss::<S, W, KIND>(step);
        return None;
    }
    let window = step.context().window(window_of::<KIND>(op));
    let (shift, span) = (
        shared_part::<S, W, KIND>(step).wrapping_sub(window.start),
        stride * (run as u32 - 1),
    );
    let (mut places, mut fits) = ([window.host; 8], true);
    for (vector, place) in places.iter_mut().enumerate().take(W / S::LANES) {
        let (start, into) = (vector * S::LANES / run * run, vector * S::LANES % run);
        let bias = if KIND == SCALED {
            step.scalar(LANE + 1) ^ sign
        } else {
            0
        };
        let low = origins[start / S::LANES]
            .wrapping_add(gap * start as u32)
            .wrapping_add(bias);
        let offset = ((u64::from(low) | u64::from(high) << 32) << scale).wrapping_add(shift);
        let offset = if is_wide(KIND) {
            offset
        } else {
            (offset as u32).into()
        };
        // The low words must not wrap on their way along the run.
        fits &= (offset.saturating_add(span.into()) < window.starts.into())
            & low.checked_add(span >> scale).is_some()
            & ((offset as u8 | stride as u8) & op.low_bits == 0);
        *place = match KIND {
            LOCAL => step
                .context()
                .local
                .wrapping_add((offset as usize).wrapping_mul(W))
                .wrapping_add(4 * vector * S::LANES),
            _ => window
                .host
                .wrapping_add(offset as usize)
                .wrapping_add(stride as usize * into),
        };
    }
    fits.then_some(places)
}

#[inline(always)]
fn pattern<S: Simd, const W: usize, const KIND: u8>(step: &mut Step<S, W>) -> Pattern {
    let index = window_of::<KIND>(step.op);
    step.context().window(index).pattern
}

#[inline(always)]
fn miss<S: Simd, const W: usize, const KIND: u8>(step: &mut Step<S, W>) {
    let index = window_of::<KIND>(step.op);
    step.context().window_mut(index).pattern.miss();
}

/// Writes each destination from `read(place, word)` for each vector's place.
#[inline(always)]
fn deliver<S: Simd, const W: usize, const SIZE: u8>(
    step: &mut Step<S, W>,
    from: [*mut u8; 8],
    words: usize,
    read: impl Fn(*mut u8, usize) -> S::Vector,
) {
    for word in 0..words {
        let mut row = Row::splat(0);
        for (vector, &from) in from.iter().enumerate().take(W / S::LANES) {
            row.set_vector(vector, read(from, word));
        }
        if SIZE < WORD {
            row = Row::from_fn(|lane| extended::<SIZE>(row[lane], step.op.bytes, 0));
        }
        step.write(step.op.dst[word % 4], &row);
    }
}

/// Delivers elements of `BYTES` each, which lie side by side.
#[inline(always)]
fn unpack<S: Simd, const W: usize, const SIZE: u8, const BYTES: usize>(
    step: &mut Step<S, W>,
    from: [*mut u8; 8],
) {
    let offsets = Row::<S, W>::from_fn(|lane| (lane % S::LANES * BYTES) as u32);
    for word in 0..BYTES.div_ceil(4) {
        let (mut row, at) = (
            Row::splat(0),
            Row::<S, W>::from_fn(|lane| offsets[lane] + 4 * word as u32),
        );
        for (vector, from) in from.iter().enumerate().take(W / S::LANES) {
            // SAFETY: `locate` checked the elements, and the rest of a vector is in the window's slack.
            let table = |part: usize| unsafe { S::read(from.add(part * size_of::<S::Vector>())) };
            row.set_vector(
                vector,
                Row::<S, W>::pick(BYTES.div_ceil(4), table, at.vector(0)),
            );
        }
        if SIZE < WORD {
            row = Row::from_fn(|lane| extended::<SIZE>(row[lane], BYTES as u8, offsets[lane]));
        }
        step.write(step.op.dst[word], &row);
    }
}

/// The places of lanes that are `stride` apart, where `wanted` is that as a footprint's pattern.
#[inline(always)]
fn find<S: Simd, const W: usize, const KIND: u8, const WAY: u8>(
    step: &mut Step<S, W>,
    stride: u32,
    wanted: u32,
) -> Option<[*mut u8; 8]> {
    if WAY == SURVEYED {
        (footprint::pattern(step) & wanted != 0).then_some(())?;
        footprint::locate::<S, W, KIND>(step)
    } else if WAY == TILED || pattern::<S, W, KIND>(step).is_whole() {
        locate::<S, W, KIND, WAY>(step, stride)
    } else {
        miss::<S, W, KIND>(step);
        None
    }
}

handler! {
    vector RegularLoad<const KIND: u8, const SIZE: u8, const WAY: u8> |mut step| {
        let (mask, bytes) = (step.mask, if SIZE == WORD { 4 } else { step.op.bytes });
        let words = if SIZE == WORDS { usize::from(bytes / 4) } else { 1 };
        // SAFETY: `find` checks every lane that these read.
        let vector = |from: *mut u8, word: usize| unsafe { S::read(from.add(4 * W * word)) };
        let one = |from: *mut u8, word: usize| {
            let within = if SIZE < WORD { from.addr() % 4 } else { 0 };
            // SAFETY: as above. A part of a word is aligned, so it lies in the one that is read.
            let value = unsafe { racy::read_word(from.sub(within).add(4 * word)) };
            Row::<S, W>::splat(value >> (8 * within)).vector(0)
        };
        let is_adjacent = match WAY {
            SURVEYED => footprint::pattern(&step) & ADJACENT != 0,
            WHOLE if pattern::<S, W, KIND>(&mut step).is_tiled() => return step.hand_to::<RegularLoad<KIND, SIZE, TILED>>(mask),
            _ => pattern::<S, W, KIND>(&mut step).is_adjacent(),
        };
        if is_adjacent && KIND != LOCAL && (SIZE == WORD || S::PERMUTES && bytes != 12) {
            if let Some(from) = find::<S, W, KIND, WAY>(&mut step, bytes.into(), ADJACENT) {
                match (SIZE, bytes) {
                    (WORD, _) => deliver::<S, W, SIZE>(&mut step, from, 1, vector),
                    (WORDS, 8) => unpack::<S, W, SIZE, 8>(&mut step, from),
                    (WORDS, _) => unpack::<S, W, SIZE, 16>(&mut step, from),
                    (_, 1) => unpack::<S, W, SIZE, 1>(&mut step, from),
                    _ => unpack::<S, W, SIZE, 2>(&mut step, from),
                }
                return step.next();
            }
        } else if let Some(from) = find::<S, W, KIND, WAY>(&mut step, 0, UNIFORM) {
            match KIND {
                LOCAL => deliver::<S, W, SIZE>(&mut step, from, words, vector),
                _ => deliver::<S, W, SIZE>(&mut step, from, words, one),
            }
            return step.next();
        }
        step.hand_to::<Load<KIND, SIZE>>(mask)
    }
}

handler! {
    /// Several words only in local memory, where one address for all lanes puts them side by side.
    vector RegularStore<const KIND: u8, const SIZE: u8, const WAY: u8> |mut step| {
        let (op, mask) = (step.op, step.mask);
        if WAY == WHOLE && pattern::<S, W, KIND>(&mut step).is_tiled() {
            return step.hand_to::<RegularStore<KIND, SIZE, TILED>>(mask);
        }
        let Some(to) = find::<S, W, KIND, WAY>(&mut step, if KIND == LOCAL { 0 } else { 4 }, ADJACENT) else {
            return step.hand_to::<Store<KIND, SIZE>>(mask);
        };
        for word in 0..if SIZE == WORDS { usize::from(op.bytes / 4).min(4) } else { 1 } {
            let data = step.source(DATA + word);
            for (vector, to) in to.iter().enumerate().take(W / S::LANES) {
                // SAFETY: `find` checked every lane.
                unsafe { S::write(to.add(4 * W * word), data.vector(vector), mask >> (vector * S::LANES)) };
            }
        }
        step.next()
    }
}

handler! {
    /// A whole warp's elements of `BYTES` each, side by side, which it interleaves or packs first.
    vector PackedStore<const KIND: u8, const SIZE: u8, const BYTES: usize, const WAY: u8> |mut step| {
        let mask = step.mask;
        if mask == Row::<S, W>::FULL
            && let Some([to, ..]) = find::<S, W, KIND, WAY>(&mut step, BYTES as u32, CONTIGUOUS)
            && to.addr().is_multiple_of(4)
        {
            let mut rows = [Row::<S, W>::splat(0); 4];
            let packed = Row::bytes_of(&mut rows);
            for (lane, element) in packed.chunks_exact_mut(BYTES).enumerate().take(W) {
                for (word, bytes) in element.chunks_mut(4).enumerate() {
                    bytes.copy_from_slice(&step.lane(DATA + word, lane).to_le_bytes()[..BYTES.min(4)]);
                }
            }
            let words = W * BYTES / 4;
            for vector in 0..words.div_ceil(S::LANES) {
                let first = vector * S::LANES;
                let data = rows[first / W].vector(first % W / S::LANES);
                // SAFETY: `find` checked the whole warp.
                unsafe { S::write(to.add(4 * first), data, lanes_mask(S::LANES.min(words))) };
            }
            return step.next();
        }
        step.hand_to::<Store<KIND, SIZE>>(mask)
    }
}
