//! The tags of a set-associative cache whose lines have four sectors.

use crate::memory::racy::prefetch;
use crate::timing::time::Time;

const WAYS: usize = 8;

/// A line's number, counted from 1, above a nibble of dirty sectors and a nibble of held ones; then
/// when its last fill arrives. Zeros are an empty line, so memory is committed as it is used.
type Line = [u64; 2];

pub(in crate::timing) struct Cache {
    /// The latest line of a set comes first.
    sets: Vec<[Line; WAYS]>,
}

pub(in crate::timing) struct Lookup<'a> {
    /// The sectors that were not there, and now are.
    pub missing: u8,
    pub ready: &'a mut Time,
    /// The number and the dirty sectors of the line that made room.
    pub evicted: (u64, u8),
}

impl Cache {
    pub fn new(lines: u64) -> Cache {
        Cache {
            sets: vec![[[0; 2]; WAYS]; (lines as usize / WAYS).max(1)],
        }
    }

    /// Folding in the high bits spreads strides, and leaves neighbours together on the host.
    #[inline]
    fn set(&mut self, number: u64) -> &mut [Line; WAYS] {
        let folded =
            (number + (number >> 5) + (number >> 11) + (number >> 19) + (number >> 32)) as u32;
        let index = folded % self.sets.len() as u32;
        &mut self.sets[index as usize]
    }

    #[inline]
    pub fn access(&mut self, number: u64, sectors: u8, dirties: bool) -> Lookup<'_> {
        let (set, tag) = (self.set(number), (number + 1) << 8);
        let found = set.iter().position(|line| line[0] & !0xff == tag);
        let (mut line, mut evicted) = (set[found.unwrap_or(WAYS - 1)], (0, 0));
        if found.is_none() {
            evicted = ((line[0] >> 8).wrapping_sub(1), line[0] as u8 >> 4);
            line = [tag, 0];
        }
        let missing = sectors & !line[0] as u8;
        line[0] |= u64::from(if dirties { sectors * 0x11 } else { sectors });
        for way in &mut set[..=found.unwrap_or(WAYS - 1)] {
            line = std::mem::replace(way, line);
        }
        Lookup {
            missing,
            ready: &mut set[0][1],
            evicted,
        }
    }

    /// Brings a line's set into the host's cache. A run of these waits for the host's memory once.
    #[inline]
    pub fn prefetch(&mut self, number: u64) {
        let set = self.set(number);
        for word in [&set[0][0], &set[WAYS / 2][0], &set[WAYS - 1][1]] {
            prefetch(std::ptr::from_ref(word).cast());
        }
    }

    /// When a line's last fill arrives, if the line is there.
    pub fn ready(&mut self, number: u64) -> Option<&mut Time> {
        let tag = (number + 1) << 8;
        let line = self
            .set(number)
            .iter_mut()
            .find(|line| line[0] & !0xff == tag);
        line.map(|line| &mut line[1])
    }

    /// When a line that is always fetched whole can be read, given how long a miss takes.
    #[inline]
    pub fn fetch(&mut self, number: u64, now: Time, miss: u16) -> Time {
        let found = self.access(number, 1, false);
        if found.missing != 0 {
            *found.ready = now + Time::from(miss);
        }
        *found.ready
    }
}
