//! A word for each lane of a warp, and the primitives applied to all of it.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

use super::Simd;

/// The mask of the first `count` lanes, from 1 to 64.
pub(crate) const fn lanes_mask(count: usize) -> u64 {
    u64::MAX >> (64 - count)
}

/// The lanes of `mask`, in rising order.
#[inline(always)]
pub(crate) fn lanes_of(mut mask: u64) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lane = mask.trailing_zeros() as usize;
        (mask != 0).then(|| {
            mask &= mask - 1;
            lane
        })
    })
}

/// `W` lanes. One exists only inside handlers of level `S`, which run only on hosts that have it;
/// that is why its methods are safe.
#[repr(C)]
pub(crate) struct Row<S: Simd, const W: usize>([u32; W], PhantomData<S>);

impl<S: Simd, const W: usize> Clone for Row<S, W> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<S: Simd, const W: usize> Copy for Row<S, W> {}

impl<S: Simd, const W: usize> Index<usize> for Row<S, W> {
    type Output = u32;

    #[inline(always)]
    fn index(&self, lane: usize) -> &u32 {
        &self.0[lane % W]
    }
}

impl<S: Simd, const W: usize> IndexMut<usize> for Row<S, W> {
    #[inline(always)]
    fn index_mut(&mut self, lane: usize) -> &mut u32 {
        &mut self.0[lane % W]
    }
}

impl<S: Simd, const W: usize> Row<S, W> {
    pub const FULL: u64 = lanes_mask(W);
    pub const VECTORS: usize = W / S::LANES;

    #[inline(always)]
    pub fn splat(word: u32) -> Self {
        Row([word; W], PhantomData)
    }

    #[inline(always)]
    pub fn from_fn(mut word: impl FnMut(usize) -> u32) -> Self {
        let mut row = Row::splat(0);
        for lane in 0..W {
            row.0[lane] = word(lane);
        }
        row
    }

    #[inline(always)]
    pub fn words(&self) -> &[u32; W] {
        &self.0
    }

    #[inline(always)]
    pub fn bytes_of(rows: &mut [Self]) -> &mut [u8] {
        // SAFETY: rows are plain words.
        unsafe { std::slice::from_raw_parts_mut(rows.as_mut_ptr().cast(), size_of_val(rows)) }
    }

    #[inline(always)]
    pub fn lanes(&self, first: usize, count: usize) -> &[u32] {
        &self.0[first..first + count]
    }

    #[inline(always)]
    pub fn lanes_mut(&mut self, first: usize, count: usize) -> &mut [u32] {
        &mut self.0[first..first + count]
    }

    /// One word for each vector, in all its lanes.
    #[inline(always)]
    pub fn by_vector(words: [u32; 8]) -> Self {
        let mut row = Row::splat(0);
        for (at, &word) in words.iter().enumerate().take(Self::VECTORS) {
            row.set_vector(at, Self::splat(word).vector(0));
        }
        row
    }

    #[inline(always)]
    pub fn vector(&self, at: usize) -> S::Vector {
        // SAFETY: the slice has the size of a vector.
        unsafe {
            self.0[at * S::LANES..][..S::LANES]
                .as_ptr()
                .cast::<S::Vector>()
                .read_unaligned()
        }
    }

    #[inline(always)]
    pub fn set_vector(&mut self, at: usize, v: S::Vector) {
        // SAFETY: the slice has the size of a vector.
        unsafe {
            self.0[at * S::LANES..][..S::LANES]
                .as_mut_ptr()
                .cast::<S::Vector>()
                .write_unaligned(v)
        }
    }

    /// All ones in the lanes of `mask`, and zero in the others.
    #[inline(always)]
    pub fn spread(mask: u64) -> Self {
        let mut row = Row::splat(0);
        for at in 0..Self::VECTORS {
            // SAFETY: see the type.
            row.set_vector(at, unsafe { S::spread(mask, at * S::LANES) });
        }
        row
    }

    /// The top bit of each lane.
    #[inline(always)]
    pub fn top_bits(&self) -> u64 {
        let mut mask = 0;
        for at in 0..Self::VECTORS {
            // SAFETY: see the type.
            mask |= unsafe { S::top_bits(self.vector(at)) } << (at * S::LANES);
        }
        mask
    }

    /// The lanes that have any of `bits`.
    #[inline(always)]
    pub fn test(&self, bits: u32) -> u64 {
        let mut mask = 0;
        for at in 0..Self::VECTORS {
            // SAFETY: see the type.
            mask |= unsafe { S::test(self.vector(at), bits) } << (at * S::LANES);
        }
        mask
    }

    /// Whether a lane of `mask` has any of `bits`.
    #[inline(always)]
    pub fn any(&self, bits: u32, mask: u64) -> bool {
        // Without mask registers, it always pays to rule out all lanes at once first.
        if S::LANES < 16 || mask == Self::FULL {
            let mut all = self.vector(0);
            for at in 1..Self::VECTORS {
                // SAFETY: see the type.
                all = unsafe { S::or(all, self.vector(at)) };
            }
            // SAFETY: see the type.
            let some = unsafe { S::test(all, bits) } != 0;
            if !some || mask == Self::FULL {
                return some;
            }
        }
        self.test(bits) & mask != 0
    }

    /// The same for a row of conditions, each all ones or zero. Those are in mask registers already.
    #[inline(always)]
    pub fn any_set(&self, mask: u64) -> bool {
        if S::LANES < 16 {
            self.any(!0, mask)
        } else {
            self.top_bits() & mask != 0
        }
    }

    /// For each lane, the lane that `from` names, modulo `W`.
    #[inline(always)]
    pub fn permuted(&self, from: &Self) -> Self {
        self.permuted_within(W, from)
    }

    /// [`Row::permuted`] where each lane names one of its own aligned run of `reach`, at least 16.
    #[inline(always)]
    pub fn permuted_within(&self, reach: usize, from: &Self) -> Self {
        let vectors = reach / S::LANES;
        if !S::PERMUTES {
            return Row::from_fn(|lane| self[from[lane] as usize]);
        }
        let (offsets, mut row) = (Self::from_fn(|lane| from[lane] << 2), Row::splat(0));
        for at in 0..Self::VECTORS {
            row.set_vector(
                at,
                Self::pick(
                    vectors,
                    #[inline(always)]
                    |part| self.vector(at / vectors * vectors + part),
                    offsets.vector(at),
                ),
            );
        }
        row
    }

    /// The words at byte `offsets`, modulo its size, in a table of 1, 2, 4 or 8 vectors.
    #[inline(always)]
    pub fn pick(
        vectors: usize,
        table: impl Fn(usize) -> S::Vector,
        offsets: S::Vector,
    ) -> S::Vector {
        let mut picked = [offsets; 8];
        // SAFETY: see the type.
        unsafe {
            for (at, picked) in picked.iter_mut().enumerate().take(vectors) {
                *picked = S::permute(table(at), offsets);
            }
            for round in 0..vectors.ilog2() {
                let bit = size_of::<S::Vector>().ilog2() + round;
                for at in 0..vectors >> (round + 1) {
                    picked[at] = S::select(offsets, bit, picked[2 * at + 1], picked[2 * at]);
                }
            }
        }
        picked[0]
    }

    /// Writes the lanes of `mask` to a register.
    ///
    /// # Safety
    /// `to` is a row of this thread's, aligned to 64 bytes.
    #[inline(always)]
    pub unsafe fn merge_into(&self, to: *mut u32, mask: u64) {
        let to = to.cast::<S::Vector>();
        // SAFETY: the caller's promise.
        unsafe {
            if mask == Self::FULL {
                for at in 0..Self::VECTORS {
                    *to.add(at) = self.vector(at);
                }
            } else {
                for at in 0..Self::VECTORS {
                    S::merge(to.add(at), self.vector(at), mask, at * S::LANES);
                }
            }
        }
    }
}
