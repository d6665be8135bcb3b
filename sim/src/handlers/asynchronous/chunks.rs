//! The unit that copies move: 16 aligned bytes.

use crate::Cause;
use crate::ir::AtomicOp;
use crate::memory::racy;
use crate::tensor::{Combine, Element};

pub(super) type Chunk = [u8; 16];

/// Checked bytes of global memory, which other threads may be using.
#[derive(Clone, Copy)]
pub(super) struct Global {
    start: *mut u8,
    len: usize,
}

impl Global {
    /// # Safety
    /// The bytes exist for as long as the launch runs.
    #[inline(always)]
    pub unsafe fn new(start: *mut u8, len: usize) -> Global {
        Global { start, len }
    }

    #[inline(always)]
    pub fn part(self, at: u32, bytes: u32) -> Global {
        assert!(at as usize + bytes as usize <= self.len);
        Global {
            start: self.start.wrapping_add(at as usize),
            len: bytes as usize,
        }
    }

    /// The 16 bytes from `at` on, with zeros for any past the end.
    #[inline(always)]
    pub fn read(self, at: usize) -> Chunk {
        let from = self.start.wrapping_add(at);
        if at + 16 <= self.len && from.addr().is_multiple_of(16) {
            // SAFETY: just checked.
            return unsafe { racy::read_chunk(from) };
        }
        self.read_part(at)
    }

    /// Whether it is all whole chunks, and they and those of shared memory are aligned.
    #[inline(always)]
    fn is_whole(self, shared: &[Chunk]) -> bool {
        (self.start.addr() | self.len | shared.as_ptr().addr()).is_multiple_of(16)
    }

    /// Reads it all, with chunk `n` going to `to[n ^ flip]`.
    #[inline(always)]
    pub fn read_all(self, to: &mut [Chunk], flip: usize) {
        let (count, is_whole) = (self.len.div_ceil(16), self.is_whole(to));
        for at in 0..count {
            let to = &mut to[at ^ flip];
            match is_whole {
                // SAFETY: just checked.
                true => unsafe { racy::copy_chunk(self.start.add(16 * at), to.as_mut_ptr()) },
                false => *to = self.read(16 * at),
            }
        }
    }

    /// Writes it all, with chunk `n` coming from `from[n ^ flip]`. Atomic loads need `mut`.
    #[inline(always)]
    pub fn write_all(self, from: &mut [Chunk], flip: usize) {
        let (count, is_whole) = (self.len.div_ceil(16), self.is_whole(from));
        for at in 0..count {
            let from = &mut from[at ^ flip];
            match is_whole {
                // SAFETY: just checked.
                true => unsafe { racy::copy_chunk(from.as_mut_ptr(), self.start.add(16 * at)) },
                false => self.write(16 * at, *from, !0),
            }
        }
    }

    /// Has the host fetch the two ends of as many bytes, `distance` further on. They need not exist.
    #[inline(always)]
    pub fn prefetch(self, distance: u64) {
        for at in [0, self.len.saturating_sub(1)] {
            racy::prefetch(self.start.wrapping_add(at).wrapping_add(distance as usize));
        }
    }

    fn read_part(self, at: usize) -> Chunk {
        let mut chunk = [0; 16];
        for (byte, at) in chunk.iter_mut().zip(at..self.len) {
            // SAFETY: it is below the length.
            *byte = unsafe { racy::read_byte(self.start.add(at)) };
        }
        chunk
    }

    /// Writes those of the bytes that are in the mask and before the end.
    #[inline(always)]
    pub fn write(self, at: usize, chunk: Chunk, mask: u16) {
        let to = self.start.wrapping_add(at);
        if mask == !0 && at + 16 <= self.len && to.addr().is_multiple_of(16) {
            // SAFETY: just checked.
            return unsafe { racy::write_chunk(to, chunk) };
        }
        for (byte, place) in (at..self.len).take(16).enumerate() {
            if mask >> byte & 1 != 0 {
                // SAFETY: it is below the length.
                unsafe { racy::write_byte(self.start.add(place), chunk[byte]) };
            }
        }
    }
}

/// An atomic to apply to each element of a chunk.
#[derive(Clone, Copy)]
pub(super) struct Reduction {
    op: AtomicOp,
    wide: bool,
}

impl Reduction {
    pub fn new((combine, element): (Combine, Element)) -> Result<Reduction, Cause> {
        let op = combine.atomic(element).ok_or_else(|| {
            crate::tensor::bad_field(
                "element type",
                format!("does not allow the reduction {combine:?}"),
            )
        })?;
        Ok(Reduction {
            op,
            wide: element.bytes() == 8,
        })
    }

    /// Combines a chunk into global memory, which other launches use too if it is `contended`.
    pub fn apply_to(self, target: Global, at: usize, new: Chunk, contended: bool) {
        let (size, to) = (if self.wide { 8 } else { 4 }, target.start.wrapping_add(at));
        if !contended || at + 16 > target.len || !to.addr().is_multiple_of(16) {
            return target.write(at, self.apply(target.read(at), new), !0);
        }
        for (word, new) in new.chunks_exact(size).enumerate() {
            let result = |old| self.op.result(self.wide, old, value(new), 0);
            // SAFETY: just checked.
            unsafe { racy::update(to.add(word * size), self.wide, true, result) };
        }
    }

    pub fn apply(self, mut old: Chunk, new: Chunk) -> Chunk {
        self.op.specialise(
            self.wide,
            #[inline(always)]
            |op, wide| {
                let size = if wide { 8 } else { 4 };
                for (old, new) in old.chunks_exact_mut(size).zip(new.chunks_exact(size)) {
                    let result = op.result(wide, value(old), value(new), 0);
                    old.copy_from_slice(&result.to_le_bytes()[..size]);
                }
            },
        );
        old
    }
}

#[inline(always)]
fn value(bytes: &[u8]) -> u64 {
    bytes
        .iter()
        .rfold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// Shared memory from an aligned offset on.
#[inline(always)]
pub(super) fn chunks_of(shared: &mut [u8], offset: u32, bytes: u32) -> &mut [Chunk] {
    shared[offset as usize..][..bytes as usize]
        .as_chunks_mut()
        .0
}
