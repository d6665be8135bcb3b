//! What a launch finds in memory, kept for a trace at little cost.
//!
//! A page is copied just before its first write. The rest can be read in place afterwards.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, Mutex, MutexGuard};

use super::{Allocation, Entry, Kind, Memory, PAGE, Page, Region, State, Writes};

/// A region as a capture found it.
#[derive(Debug)]
pub struct Original {
    pub region: Region,
    /// By number. Any other page has not been written since.
    pub copies: BTreeMap<usize, Page>,
}

impl Original {
    /// Copies the pages that these addresses are in, unless they have been.
    fn keep(&mut self, entry: &Entry, addresses: Range<u64>) {
        let Region { address, size, .. } = self.region;
        let offset = |at: u64| at.saturating_sub(address).min(size) as usize;
        for number in offset(addresses.start) / PAGE..offset(addresses.end).div_ceil(PAGE) {
            (self.copies.entry(number)).or_insert_with(|| entry.copy_page(number));
        }
    }
}

/// The memory as it was when a capture began, as far as it has been used since.
#[derive(Debug, Default)]
pub struct Used {
    /// By address.
    pub regions: BTreeMap<u64, Original>,
    pub allocations: VecDeque<Allocation>,
    /// See [`Memory::heap_index`].
    pub heap_index: Option<u64>,
    writes: Writes,
}

#[derive(Debug)]
pub(super) struct Captured {
    /// Regions with later ids did not exist when it began.
    last_id: u64,
    used: Mutex<Used>,
}

impl Captured {
    /// Other threads wait here until a copy is whole.
    fn used(&self) -> MutexGuard<'_, Used> {
        self.used.lock().expect("no thread panics with it")
    }
}

/// While it lives, what is used is noted and what is overwritten is kept.
pub struct Capture<'a> {
    memory: &'a Memory,
    captured: Arc<Captured>,
}

impl Capture<'_> {
    pub fn finish(self) -> Used {
        std::mem::take(&mut self.captured.used())
    }
}

impl Drop for Capture<'_> {
    fn drop(&mut self) {
        let captures = &mut self.memory.state_mut().captures;
        captures.retain(|other| !Arc::ptr_eq(other, &self.captured));
        self.memory.is_captured.store(!captures.is_empty(), SeqCst);
    }
}

impl State {
    pub(super) fn note_use(&self, addresses: Range<u64>) {
        for captured in &self.captures {
            let regions = &mut captured.used().regions;
            let entries = self.regions.range(addresses.clone());
            for (&address, entry) in entries.filter(|it| it.1.region.id <= captured.last_id) {
                regions.entry(address).or_insert_with(|| {
                    let (region, copies) = (entry.region.clone(), BTreeMap::new());
                    let mut original = Original { region, copies };
                    // Other kinds can change unnoticed, or be gone when the launch ends.
                    if !matches!(entry.region.kind, Kind::Device | Kind::Module) {
                        original.keep(entry, 0..u64::MAX);
                    }
                    original
                });
            }
        }
    }

    pub(super) fn note_allocation(&self, bytes: u64, address: Option<u64>) {
        for captured in &self.captures {
            let allocation = Allocation { bytes, address };
            captured.used().allocations.push_back(allocation);
        }
    }

    /// Keeps what a write is about to replace. Gives the addresses round it that are kept too,
    /// as far as they are in its region.
    pub(super) fn keep_originals(&self, address: u64, bytes: u64) -> Range<u64> {
        let (end, mut kept) = (address.saturating_add(bytes), 0..u64::MAX);
        for captured in &self.captures {
            let used = &mut *captured.used();
            let noted = used.writes.note(address, bytes, PAGE as u64);
            let reached = used.regions.range_mut(..end).rev();
            for (at, original) in reached.take_while(|it| it.1.region.end() > address) {
                let entry = self.regions.get(at);
                if let Some(entry) = entry.filter(|it| it.region.id == original.region.id) {
                    original.keep(entry, noted.clone());
                }
            }
            kept = kept.start.max(noted.start)..kept.end.min(noted.end);
        }
        kept
    }
}

impl Memory {
    pub fn capture(&self) -> Capture<'_> {
        let used = Mutex::new(Used {
            heap_index: *self.heap_index_now(),
            ..Used::default()
        });
        let state = &mut *self.state_mut();
        let last_id = state.next_id;
        let captured = Arc::new(Captured { last_id, used });
        state.captures.push(captured.clone());
        self.is_captured.store(true, SeqCst);
        Capture {
            memory: self,
            captured,
        }
    }
}
