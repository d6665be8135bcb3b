//! Global memory: one arena, in which regions have fixed addresses and gaps between them.
//!
//! Any number of host threads may use it at once. It hands out no Rust slices, and it unmaps pages
//! only while no launch or copy is under way, so a race in a program cannot harm the simulator.

mod access;
mod blank;
mod capture;
mod launches;
mod mapped;
mod pages;
mod placement;
pub(crate) mod racy;
mod region;
mod snapshot;
mod writes;

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex, RwLock, RwLockReadGuard, RwLockWriteGuard};

pub(crate) use access::Extent;
pub use access::Span;
use blank::Blanks;
pub(crate) use blank::{Defined, Stretch};
use capture::Captured;
pub use capture::{Capture, Original, Used};
use launches::Launches;
pub(crate) use launches::Running;
pub use mapped::Backing;
use mapped::Pool;
pub(crate) use pages::SLACK;
use pages::{Host, Pages};
pub use placement::ARENA;
use placement::{Slot, Slots, Stretches};
pub use region::{Kind, Label, MemoryError, Region, Rights};
pub use snapshot::{Allocation, Contents, PAGE, Page, Snapshot};
pub use writes::Writes;

/// The unit of reservations and mappings, and the widest gap. It is the size of a huge page.
pub const GRANULE: u64 = 2 << 20;
const DEFAULT_HEAP_BYTES: u64 = 8 << 20;
/// The kernels' heap is spent in units of this.
const HEAP_UNIT: u64 = 64;
/// How many freed regions are remembered, to name a use after free.
const REMEMBERED: usize = 4096;

/// Whether a [unified](Memory::unified) memory has the arena's addresses on the host.
static UNIFIED: AtomicBool = AtomicBool::new(false);

/// A device's global memory.
#[derive(Debug)]
pub struct Memory {
    state: RwLock<State>,
    /// How many launches and [`Span`]s hold host addresses.
    users: AtomicUsize,
    launches: Launches,
    blanks: Blanks,
    heap_index: Mutex<Option<u64>>,
    /// Only a replay has them noted.
    writes: Option<Mutex<Writes>>,
    /// Whether there is any [`Capture`], which a write can tell without a lock.
    is_captured: AtomicBool,
    /// Last, so that the pages are gone before another memory can want their addresses.
    claim: Option<Claim>,
}

#[derive(Debug)]
struct Claim;

impl Drop for Claim {
    fn drop(&mut self) {
        UNIFIED.store(false, SeqCst);
    }
}

#[derive(Debug)]
struct State {
    capacity: u64,
    used: u64,
    heap_limit: u64,
    heap_used: u64,
    next_id: u64,
    /// All live regions but reservations, which the mapped ones lie in.
    regions: BTreeMap<u64, Entry>,
    reservations: BTreeMap<u64, Entry>,
    /// Oldest first.
    freed: VecDeque<Region>,
    /// Pages that were freed while there were users.
    retired: Vec<(u64, Pages)>,
    /// The program's, the kernels' heap and the launches'.
    slots: [Slots; 3],
    stretches: Stretches,
    pool: Option<Arc<Pool>>,
    captures: Vec<Arc<Captured>>,
    /// Once it has been restored: what its next allocations give.
    dictated: Option<VecDeque<Allocation>>,
}

#[derive(Debug)]
struct Entry {
    region: Region,
    host: Host,
    store: Store,
}

#[derive(Debug)]
enum Store {
    Slot(Slot),
    Pages(Pages),
    Mapped(Backing),
    /// The program's own.
    Foreign,
}

impl Memory {
    /// Empty memory that can hold `capacity` bytes. Pages cost nothing until they are touched.
    pub fn new(capacity: u64) -> Memory {
        Memory::with(capacity, None)
    }

    /// The same, but every device address is valid on the host too. A process has one at a time.
    pub fn unified(capacity: u64) -> Result<Memory, MemoryError> {
        if UNIFIED.swap(true, SeqCst) {
            return Err(MemoryError::Invalid(
                "another device has the addresses that the host shares",
            ));
        }
        Ok(Memory::with(capacity, Some(Claim)))
    }

    fn with(capacity: u64, claim: Option<Claim>) -> Memory {
        let unified = claim.is_some();
        let state = State {
            capacity,
            used: 0,
            heap_limit: DEFAULT_HEAP_BYTES,
            heap_used: 0,
            next_id: 0,
            regions: BTreeMap::new(),
            reservations: BTreeMap::new(),
            freed: VecDeque::new(),
            retired: Vec::new(),
            slots: [
                Slots::new(0, 512..GRANULE, unified),
                Slots::new(2, HEAP_UNIT..4096, unified),
                Slots::new(3, 256..4096, unified),
            ],
            stretches: Stretches::new(unified),
            pool: None,
            captures: Vec::new(),
            dictated: None,
        };
        Memory {
            state: RwLock::new(state),
            users: AtomicUsize::new(0),
            launches: Launches::default(),
            blanks: Blanks::default(),
            heap_index: Mutex::default(),
            writes: None,
            is_captured: false.into(),
            claim,
        }
    }

    /// Whether device addresses are valid on the host.
    pub(crate) fn is_unified(&self) -> bool {
        self.claim.is_some()
    }

    fn state(&self) -> RwLockReadGuard<'_, State> {
        self.state.read().expect("no thread panics with it")
    }

    fn state_mut(&self) -> RwLockWriteGuard<'_, State> {
        self.state.write().expect("no thread panics with it")
    }

    pub fn capacity(&self) -> u64 {
        self.state().capacity
    }

    /// How much of the capacity is left.
    pub fn available(&self) -> u64 {
        self.state().available()
    }

    /// The most that kernels may have allocated for themselves at once.
    pub fn heap_limit(&self) -> u64 {
        self.state().heap_limit
    }

    pub fn set_heap_limit(&self, bytes: u64) {
        self.state_mut().heap_limit = bytes;
    }

    /// Where an allocator that runs on the device keeps its records from launch to launch. The first
    /// call makes it of `bytes` zeros.
    pub fn heap_index(&self, bytes: u64) -> Result<u64, MemoryError> {
        let mut index = self.heap_index.lock().expect("no thread panics with it");
        let allocate = || self.allocate_as(Kind::Launch, bytes, "the device heap's index");
        let address = index.map_or_else(allocate, Ok)?;
        Ok(*index.insert(address))
    }

    /// The address of `bytes` new zeros of [`Kind::Device`], aligned to at least 512.
    pub fn allocate(&self, bytes: u64, label: impl Into<Label>) -> Result<u64, MemoryError> {
        self.allocate_as(Kind::Device, bytes, label)
    }

    /// The same for any kind up to [`Kind::Launch`]. The heap's are aligned to 64, and a launch's to 256.
    pub fn allocate_as(
        &self,
        kind: Kind,
        bytes: u64,
        label: impl Into<Label>,
    ) -> Result<u64, MemoryError> {
        if matches!(kind, Kind::Registered | Kind::Reserved | Kind::Mapped) {
            return Err(MemoryError::Invalid("that kind is not allocated"));
        }
        let (label, state) = (label.into(), &mut *self.state_mut());
        if state.dictated.is_some() {
            return state.allocate_as_dictated(kind, bytes, label);
        }
        let allocated = state.allocate(kind, bytes, label);
        state.note_allocation(bytes, allocated.as_ref().ok().copied());
        allocated
    }

    /// Lets kernels reach the host's `bytes` at `start`, by the same address, until that is freed.
    ///
    /// # Safety
    /// They allow `rights`, until they are freed and the launches and copies of that time have ended.
    pub unsafe fn register(
        &self,
        start: *mut u8,
        bytes: u64,
        rights: Rights,
        label: impl Into<Label>,
    ) -> Result<(), MemoryError> {
        let (address, state) = (start as u64, &mut *self.state_mut());
        let end = address.checked_add(bytes).filter(|_| bytes > 0);
        let end = end.ok_or(MemoryError::Invalid("the range is empty, or wraps"))?;
        if (address < ARENA.end && end > ARENA.start) || state.overlaps(address, end) {
            return Err(MemoryError::Occupied { address, bytes });
        }
        let region = state.region(address, bytes, Kind::Registered, rights, label.into());
        state.insert(region, Host(start), Store::Foreign);
        Ok(())
    }

    /// Ends the allocation, the registration or the empty reservation that starts at `address`.
    pub fn free(&self, address: u64) -> Result<(), MemoryError> {
        let state = &mut *self.state_mut();
        let entry = match state.reservations.get(&address) {
            Some(Entry { region, .. }) if state.overlaps(address, region.end()) => {
                let bytes = region.size;
                return Err(MemoryError::Occupied { address, bytes });
            }
            Some(_) => state.reservations.remove(&address),
            None if holder(&state.reservations, address).is_some() => None,
            None => state.regions.remove(&address),
        };
        let Entry { region, store, .. } = entry.ok_or_else(|| state.missing(address, 0))?;
        self.blanks.forget(address);
        let (device, heap) = charges(region.kind, region.size);
        (state.used, state.heap_used) = (state.used - device, state.heap_used - heap);
        match store {
            Store::Slot(slot) => state.slots(region.kind).give_back(slot),
            Store::Pages(pages) => {
                // SAFETY: they are all of a `Pages`, and a reservation has nothing mapped by now.
                unsafe { pages.start.discard(pages.len) };
                state.retired.push((address, pages));
            }
            Store::Mapped(_) | Store::Foreign => {}
        }
        // A user that comes later waits for the lock, and then cannot find them.
        if self.users.load(SeqCst) == 0 {
            for (address, pages) in state.retired.drain(..) {
                state.stretches.give_back(address, pages);
            }
        }
        state.remember(region);
        Ok(())
    }

    /// The live region that holds `address`.
    pub fn find(&self, address: u64) -> Option<Region> {
        let state = self.state();
        let entry = holder(&state.regions, address).or(holder(&state.reservations, address));
        entry.map(|entry| entry.region.clone())
    }

    /// The addresses of each live region that kernels can write.
    pub(crate) fn writable(&self) -> Vec<std::ops::Range<u64>> {
        let state = self.state();
        let regions = state.regions.values().map(|entry| &entry.region);
        let writable = regions.filter(|region| region.rights == Rights::ReadWrite);
        writable
            .map(|region| region.address..region.end())
            .collect()
    }

    /// The region that holds `address` or lately did, or else the closest live one.
    pub fn nearest(&self, address: u64) -> Option<Region> {
        let state = self.state();
        let below = state.regions.range(..=address).next_back();
        let live = below
            .into_iter()
            .chain(state.regions.range(address..).next());
        let live = live.map(|(_, entry)| &entry.region);
        let closest = live.min_by_key(|region| (region.distance(address), !region.holds(address)));
        let reserved = || holder(&state.reservations, address).map(|entry| &entry.region);
        (closest.filter(|region| region.holds(address)))
            .or_else(|| state.lately(address))
            .or_else(reserved)
            .or(closest)
            .cloned()
    }
}

/// What a region takes of the device's capacity, and of the heap's.
fn charges(kind: Kind, bytes: u64) -> (u64, u64) {
    match kind {
        Kind::Device => (bytes, 0),
        Kind::Heap => (
            0,
            bytes.div_ceil(HEAP_UNIT).max(1).saturating_mul(HEAP_UNIT),
        ),
        _ => (0, 0),
    }
}

fn host_full(label: &Label, bytes: u64, error: std::io::Error) -> MemoryError {
    MemoryError::HostFull {
        label: label.clone(),
        bytes,
        reason: error.to_string(),
    }
}

fn holder(entries: &BTreeMap<u64, Entry>, address: u64) -> Option<&Entry> {
    let (_, entry) = entries.range(..=address).next_back()?;
    entry.region.holds(address).then_some(entry)
}

impl State {
    fn allocate(&mut self, kind: Kind, bytes: u64, label: Label) -> Result<u64, MemoryError> {
        let (device, heap) = charges(kind, bytes);
        let heap_left = self.heap_limit.saturating_sub(self.heap_used);
        for (needed, free) in [(device, self.available()), (heap, heap_left)] {
            if needed > free {
                return Err(MemoryError::DeviceFull { label, bytes, free });
            }
        }
        let placed = if bytes < GRANULE {
            let slot = self.slots(kind).take(bytes);
            slot.map(|slot| (slot.address, slot.host, Store::Slot(slot)))
        } else {
            let stretch = self.stretches.take(bytes, GRANULE);
            let stretch = stretch.inspect(|(_, pages)| pages.prefer_huge());
            stretch.map(|(address, pages)| (address, pages.start, Store::Pages(pages)))
        };
        let (address, host, store) = placed.map_err(|error| host_full(&label, bytes, error))?;
        (self.used, self.heap_used) = (self.used + device, self.heap_used + heap);
        let region = self.region(address, bytes, kind, Rights::ReadWrite, label);
        self.insert(region, host, store);
        Ok(address)
    }

    fn available(&self) -> u64 {
        self.capacity - self.used - self.pool.as_ref().map_or(0, |pool| pool.held())
    }

    fn slots(&mut self, kind: Kind) -> &mut Slots {
        match kind {
            Kind::Heap => &mut self.slots[1],
            Kind::Launch => &mut self.slots[2],
            _ => &mut self.slots[0],
        }
    }

    fn region(
        &mut self,
        address: u64,
        size: u64,
        kind: Kind,
        rights: Rights,
        label: Label,
    ) -> Region {
        self.next_id += 1;
        Region {
            address,
            size,
            kind,
            rights,
            id: self.next_id,
            label,
            freed: false,
        }
    }

    fn insert(&mut self, region: Region, host: Host, store: Store) {
        let entries = match region.kind {
            Kind::Reserved => &mut self.reservations,
            _ => &mut self.regions,
        };
        let entry = Entry {
            region,
            host,
            store,
        };
        entries.insert(entry.region.address, entry);
    }

    fn overlaps(&self, start: u64, end: u64) -> bool {
        let last = self.regions.range(..end).next_back();
        last.is_some_and(|(_, entry)| entry.region.end() > start)
    }

    fn remember(&mut self, mut region: Region) {
        if region.kind != Kind::Launch {
            if self.freed.len() == REMEMBERED {
                self.freed.pop_front();
            }
            region.freed = true;
            self.freed.push_back(region);
        }
    }

    fn lately(&self, address: u64) -> Option<&Region> {
        self.freed.iter().rfind(|region| region.holds(address))
    }

    /// Why `bytes` at `address` were not found.
    #[cold]
    fn missing(&self, address: u64, bytes: u64) -> MemoryError {
        match (holder(&self.regions, address), self.lately(address)) {
            (None, Some(Region { label, .. })) => MemoryError::Freed {
                address,
                label: label.clone(),
            },
            _ => MemoryError::Unmapped { address, bytes },
        }
    }
}
