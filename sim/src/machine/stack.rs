//! A warp's local memory.
//!
//! A kernel with recursion is given far more stack than it usually touches. So a warp holds only
//! the addresses that its host thread has seen used, and the rest is poison by definition.

use std::ops::Range;

use super::Lines;
use crate::bind::POISON;
use crate::memory::SLACK;

/// Held addresses start and end on multiples of this, as windows must.
const GRANULE: u32 = 64;

#[derive(Clone, Default)]
pub(super) struct Stack {
    /// Word `n` of every lane, then word `n + 1`.
    lines: Lines,
    held: Range<u32>,
}

/// The least range with both in it.
pub(super) fn union(a: &Range<u32>, b: &Range<u32>) -> Range<u32> {
    match (a.is_empty(), b.is_empty()) {
        (true, _) => b.clone(),
        (_, true) => a.clone(),
        _ => a.start.min(b.start)..a.end.max(b.end),
    }
}

/// What to hold so that `wanted` is too, of `size` bytes. It doubles, so that growing is rare.
pub(super) fn grown(held: &Range<u32>, wanted: Range<u32>, size: u32) -> Range<u32> {
    let (mut all, len) = (union(held, &wanted), held.len() as u32);
    if all.start < held.start {
        all.start = all.start.min(held.start.saturating_sub(len));
    }
    if all.end > held.end {
        all.end = all.end.max(held.end.saturating_add(len)).min(size);
    }
    all.start / GRANULE * GRANULE..all.end.next_multiple_of(GRANULE)
}

impl Stack {
    pub fn bytes(&mut self) -> &[u8] {
        self.lines.bytes()
    }

    pub fn held(&self) -> &Range<u32> {
        &self.held
    }

    /// Where the first held word of lane 0 is.
    pub fn start(&mut self) -> *mut u8 {
        self.lines.start().cast()
    }

    /// The word of a lane that has this address.
    pub fn word(&self, address: u32, lane: usize, lanes: usize) -> u32 {
        match self.held.contains(&address) {
            true => (self.lines).get((address - self.held.start) as usize / 4 * lanes + lane),
            false => POISON,
        }
    }

    #[inline(always)]
    pub fn poison(&mut self, lanes: usize) {
        if !self.held.is_empty() {
            self.lines.poison(0..self.held.len() * lanes);
        }
    }

    /// Grows to `held`, which includes what it holds now.
    pub fn hold(&mut self, held: Range<u32>, lanes: usize) {
        let mut lines = Lines::new(held.len() * lanes + SLACK, POISON);
        if !self.held.is_empty() {
            let (skip, count) = (
                (self.held.start - held.start) as usize * lanes / 64,
                self.held.len() * lanes / 64,
            );
            lines.0[skip..][..count].copy_from_slice(&self.lines.0[..count]);
        }
        *self = Stack { lines, held };
    }
}
