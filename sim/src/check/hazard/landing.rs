//! Loads that land in shared memory, and not in registers. Only a run tells which bytes those are.

use std::ops::Range;

#[derive(Clone, Debug)]
pub(crate) struct Landing {
    bytes: Range<u32>,
    pub instruction: u32,
    pub warp: u32,
    /// Its warp's count of operations when it was issued.
    issued: u32,
}

/// Those of a block that no wait has covered.
#[derive(Clone, Debug, Default)]
pub(crate) struct Landings {
    pending: Vec<Landing>,
    /// For each warp, how many operations have raised the counter.
    issued: Vec<u32>,
}

impl Landings {
    pub fn clear(&mut self) {
        self.pending.clear();
    }

    pub fn is_empty(&self) -> bool {
        self.pending.is_empty()
    }

    fn issued(&mut self, warp: u32) -> &mut u32 {
        self.issued.resize(64, 0);
        &mut self.issued[warp as usize]
    }

    pub fn count(&mut self, warp: u32) {
        let issued = self.issued(warp);
        *issued = issued.wrapping_add(1);
    }

    /// The warp waits until at most so many of its operations are left.
    pub fn wait(&mut self, warp: u32, most: u8) {
        let now = *self.issued(warp);
        let is_left = |it: &Landing| it.warp != warp || now.wrapping_sub(it.issued) < most.into();
        self.pending.retain(is_left);
    }

    /// The operation that was last counted writes `size` bytes at each address.
    pub fn add(
        &mut self,
        (instruction, warp): (u32, u32),
        addresses: impl Iterator<Item = u32>,
        size: u32,
    ) {
        // The counter has six bits, and a full one stalls the warp.
        self.wait(warp, 64);
        let (issued, first) = (*self.issued(warp), self.pending.len());
        for address in addresses {
            let bytes = address..address.saturating_add(size);
            match self.pending[first..].last_mut() {
                Some(last) if last.bytes.end == address => last.bytes.end = bytes.end,
                _ => self.pending.push(Landing {
                    bytes,
                    instruction,
                    warp,
                    issued,
                }),
            }
        }
    }

    /// The first of the `lanes` that reads bytes which have yet to land.
    #[inline]
    pub fn meet(&self, addresses: &[u32], lanes: u64, size: u32) -> Option<(usize, &Landing)> {
        let (low, high) =
            (addresses.iter()).fold((!0, 0), |(low, high), &it| (it.min(low), it.max(high)));
        let touches = |it: &Landing, low: u32, high: u32| {
            low < it.bytes.end && it.bytes.start < high.saturating_add(size)
        };
        let mut near = self.pending.iter().filter(|it| touches(it, low, high));
        near.find_map(|it| {
            let mut lanes = crate::simd::lanes_of(lanes);
            Some((
                lanes.find(|&lane| touches(it, addresses[lane], addresses[lane]))?,
                it,
            ))
        })
    }
}
