//! Where memory has been written, so that recordings and checkpoints copy little, and searches pass
//! over much.
//!
//! A store's window covers only what has been noted, so the first store to anywhere else takes the
//! slow path and is noted there. Notes start fine, and grow coarser as they grow many.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::MutexGuard;
use std::sync::atomic::Ordering::SeqCst;

use super::Memory;

/// Windows start on multiples of this.
const FINEST: u64 = 64;
/// After so many notes, each covers eight times as much.
const NOTES_PER_STEP: u32 = 1024;
const MOST_STEPS: u32 = 10;

/// Addresses that include all that have been written in some stretch of time.
#[derive(Clone, Debug, Default)]
pub struct Writes {
    /// Each range's end, by its start. No two touch.
    ranges: BTreeMap<u64, u64>,
    notes: u32,
}

impl Writes {
    pub fn overlaps(&self, addresses: Range<u64>) -> bool {
        let last = self.ranges.range(..addresses.end).next_back();
        last.is_some_and(|(_, &end)| end > addresses.start)
    }

    pub fn join(&mut self, other: &Writes) {
        for (&start, &end) in &other.ranges {
            self.insert(start..end);
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        32 * self.ranges.len()
    }

    /// Gives the range that the addresses are now part of.
    fn insert(&mut self, Range { mut start, mut end }: Range<u64>) -> Range<u64> {
        while let Some((&first, &last)) = self.ranges.range(..=end).next_back()
            && last >= start
        {
            if first <= start && end <= last {
                return first..last;
            }
            self.ranges.remove(&first);
            (start, end) = (start.min(first), end.max(last));
        }
        self.ranges.insert(start, end);
        start..end
    }

    /// The note covers whole multiples of `least`, which is a power of two.
    pub(super) fn note(&mut self, address: u64, bytes: u64, least: u64) -> Range<u64> {
        let steps = MOST_STEPS.min(self.notes / NOTES_PER_STEP);
        let low_bits = least.max(FINEST << (3 * steps)) - 1;
        self.notes = self.notes.saturating_add(1);
        let last = address.saturating_add(bytes.saturating_sub(1)) | low_bits;
        self.insert(address & !low_bits..last.saturating_add(1))
    }
}

impl Memory {
    pub(super) fn writes(&self) -> Option<MutexGuard<'_, Writes>> {
        let writes = self.writes.as_ref()?;
        Some(writes.lock().expect("no thread panics with it"))
    }

    /// What has been written since the last call. Until the first, nothing is noted. No stepper may
    /// be using the memory.
    pub fn take_writes(&mut self) -> Writes {
        let taken = self.writes.replace(Default::default());
        taken.map_or_else(Writes::default, |writes| {
            writes.into_inner().expect("no thread panics with it")
        })
    }

    /// Notes a write that is to come, and gives the addresses round it that need no further note.
    #[inline]
    pub(crate) fn note_write(&self, address: u64, bytes: u64) -> Range<u64> {
        let note = |mut writes: MutexGuard<Writes>| writes.note(address, bytes, FINEST);
        let noted = self.writes().map_or(0..u64::MAX, note);
        if !self.is_captured.load(SeqCst) {
            return noted;
        }
        let kept = self.state().keep_originals(address, bytes);
        noted.start.max(kept.start)..noted.end.min(kept.end)
    }
}
