//! Loads that stay inside their window.

use super::general::Miss;
use super::{LANE, LOCAL, Located, WIDE, WORD, WORDS, extended, leaders, locate, uniform};
use crate::handlers::{Step, handler};
use crate::memory::racy;
use crate::simd::{Row, Simd};

handler! {
    vector Load<const KIND: u8, const SIZE: u8> |mut step| {
        let mask = step.mask;
        if mask == 0 {
            return step.next();
        }
        let Some(at) = locate::<S, W, KIND>(&mut step) else { return step.hand_to::<Miss<KIND>>(mask) };
        let words = if SIZE == WORDS { usize::from(step.op.bytes / 4) } else { 1 };
        if KIND == LOCAL {
            for word in 0..words {
                let at = Located { base: at.base.wrapping_add(4 * W * word), ..at };
                fetch::<S, W, SIZE>(&mut step, &at, word, 1);
            }
        } else {
            fetch::<S, W, SIZE>(&mut step, &at, 0, words);
        }
        step.next()
    }
}

/// Loads `words` neighbouring words for each lane, to the destinations from `first` on.
///
/// A gather is slow on every host. Most accesses keep each vector's lanes close together, and then
/// it is faster to read that stretch whole and permute it.
#[inline(always)]
fn fetch<S: Simd, const W: usize, const SIZE: u8>(
    step: &mut Step<S, W>,
    at: &Located<S, W>,
    first: usize,
    words: usize,
) {
    let (mask, size) = (step.mask, size_of::<S::Vector>() as u32);
    if S::PERMUTES {
        // Each vector's stretch starts at the aligned address below its first active lane's.
        let mut starts = leaders(&at.offsets, mask);
        for start in &mut starts {
            *start &= !(size - 1);
        }
        let has_slack = starts.iter().all(|&start| start < at.with_slack);
        let spread = Row::<S, W>::by_vector(starts);
        let near = Row::<S, W>::from_fn(|lane| at.offsets[lane].wrapping_sub(spread[lane]));
        let reach = Row::<S, W>::from_fn(|lane| {
            near[lane] | near[lane].wrapping_add(4 * (words as u32 - 1))
        });
        macro_rules! within {
            ($vectors:literal) => {
                if !reach.any(!($vectors * size - 1), mask) && has_slack {
                    return deliver::<S, W, SIZE>(
                        step,
                        at,
                        first,
                        words,
                        #[inline(always)]
                        |vector, word| {
                            let start = at.base.wrapping_add(starts[vector] as usize);
                            let table = |part: usize| {
                                // SAFETY: `start` is in the window, and has slack after it.
                                unsafe { S::read(start.add(part * size as usize)) }
                            };
                            let offsets = Row::<S, W>::from_fn(|lane| {
                                near[lane].wrapping_add(4 * word as u32)
                            });
                            Row::<S, W>::pick($vectors, table, offsets.vector(vector))
                        },
                    );
                }
            };
        }
        within!(1);
        within!(2);
        if SIZE == WORDS {
            within!(4);
        }
    }
    let aligned = Row::<S, W>::from_fn(|lane| at.offsets[lane] & !3);
    deliver::<S, W, SIZE>(
        step,
        at,
        first,
        words,
        #[inline(always)]
        |vector, word| {
            // SAFETY: each active lane's words are in the window. A part of a word is on that word's page.
            unsafe {
                S::gather(
                    at.base.add(4 * word),
                    aligned.vector(vector),
                    mask >> (vector * S::LANES),
                )
            }
        },
    );
}

/// Writes each word's destination from `read(vector, word)`, cutting out parts of a word.
#[inline(always)]
fn deliver<S: Simd, const W: usize, const SIZE: u8>(
    step: &mut Step<S, W>,
    at: &Located<S, W>,
    first: usize,
    words: usize,
    read: impl Fn(usize, usize) -> S::Vector,
) {
    for word in 0..words {
        let mut row = Row::<S, W>::splat(0);
        for vector in 0..W / S::LANES {
            row.set_vector(vector, read(vector, word));
        }
        if SIZE < WORD {
            row = Row::from_fn(|lane| extended::<SIZE>(row[lane], step.op.bytes, at.offsets[lane]));
        }
        step.write(step.op.dst[(first + word) % 4], &row);
    }
}

handler! {
    /// Whole words for the warp.
    scalar Scalar<const KIND: u8> |mut step| {
        let (op, mask) = (step.op, step.mask);
        let window = step.context().window(op.index);
        let base = u64::from(step.scalar(LANE)) | u64::from(step.scalar(LANE + 1)) << 32;
        let offset = base.wrapping_add(uniform(&step)).wrapping_sub(window.start);
        let offset = if KIND == WIDE { offset } else { (offset as u32).into() };
        if offset >= window.tight_starts.into() || offset as u8 & op.low_bits != 0  {
            return step.hand_to::<Miss<KIND>>(mask);
        }
        for (word, &dst) in step.registers()[..usize::from(op.bytes / 4)].iter().enumerate() {
            // SAFETY: checked against the window.
            step.set_word(dst, unsafe { racy::read_word(window.host.add(offset as usize + 4 * word)) });
        }
        step.next()
    }
}
