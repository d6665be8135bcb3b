//! Copies of memory: the states that a replay starts from and goes back to.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, MutexGuard};

use super::pages::{Pages, SLACK};
use super::{
    Entry, GRANULE, Kind, Label, Memory, MemoryError, Region, Rights, State, Store, Writes,
    charges, host_full,
};

/// Copies are made in pieces of this many bytes, counted from the start of their region.
pub const PAGE: usize = 64 << 10;
static ZEROS: [u8; PAGE] = [0; PAGE];

/// `None` is zeros. A region's last page may be short.
pub type Page = Option<Arc<[u8]>>;

/// A region, and what it held.
#[derive(Clone, Debug)]
pub struct Contents {
    pub region: Region,
    pub pages: Vec<Page>,
}

/// A request for memory, and the address that it got unless it failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Allocation {
    pub bytes: u64,
    pub address: Option<u64>,
}

/// All that a launch can tell of a memory.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// By address.
    pub regions: BTreeMap<u64, Contents>,
    /// Those that are to come. A request takes the first that is of its size.
    pub allocations: VecDeque<Allocation>,
    /// See [`Memory::heap_index`].
    pub heap_index: Option<u64>,
}

impl Entry {
    /// The place and the length of a page.
    fn page(&self, number: usize) -> (*mut u8, usize) {
        let at = (number * PAGE) as u64;
        assert!(at < self.region.size);
        let len = PAGE.min((self.region.size - at) as usize);
        (self.host.plus(at).0, len)
    }

    fn pages(&self) -> impl Iterator<Item = (*mut u8, usize)> {
        (0..self.region.size.div_ceil(PAGE as u64)).map(|number| self.page(number as usize))
    }

    pub(super) fn copy_page(&self, number: usize) -> Page {
        let (start, len) = self.page(number);
        // SAFETY: the page is in a live region.
        unsafe {
            (!holds(start, &ZEROS[..len])).then(|| {
                let mut page = Arc::<[u8]>::new_uninit_slice(len);
                let bytes = Arc::get_mut(&mut page).expect("it is new");
                start.copy_to(bytes.as_mut_ptr().cast(), len);
                page.assume_init()
            })
        }
    }

    /// A page that is sure to be as it was in `base`, given the `writes` since.
    fn unwritten<'a>(
        &self,
        number: usize,
        base: Option<&'a Contents>,
        writes: Option<&Writes>,
    ) -> Option<&'a Page> {
        let start = self.region.address + (number * PAGE) as u64;
        let is_kept = base?.region.id == self.region.id
            && !writes?.overlaps(start..self.region.end().min(start + PAGE as u64));
        base?.pages.get(number).filter(|_| is_kept)
    }

    /// It shares the pages that `like` has too.
    fn contents(&self, like: Option<&Contents>, writes: Option<&Writes>) -> Contents {
        let copy = |(number, (start, len)): (usize, (*mut u8, usize))| {
            if let Some(page) = self.unwritten(number, like, writes) {
                return page.clone();
            }
            let old = like.and_then(|like| like.pages.get(number)?.as_ref());
            // SAFETY: the page is in a live region.
            let same = old.filter(|old| old.len() == len && unsafe { holds(start, old) });
            same.cloned().or_else(|| self.copy_page(number))
        };
        Contents {
            region: self.region.clone(),
            pages: self.pages().enumerate().map(copy).collect(),
        }
    }
}

/// # Safety
/// As many bytes can be read at `start`.
unsafe fn holds(start: *const u8, bytes: &[u8]) -> bool {
    // SAFETY: the caller's promise.
    unsafe { libc::memcmp(start.cast(), bytes.as_ptr().cast(), bytes.len()) == 0 }
}

impl State {
    pub(super) fn allocate_as_dictated(
        &mut self,
        kind: Kind,
        bytes: u64,
        label: Label,
    ) -> Result<u64, MemoryError> {
        let queue = self.dictated.get_or_insert_default();
        let at = queue.iter().position(|next| next.bytes == bytes);
        let address = at.and_then(|at| queue.remove(at)?.address);
        let address = address.ok_or(MemoryError::Invalid("the recorded run got no such memory"))?;
        let region = self.region(address, bytes, kind, Rights::ReadWrite, label);
        self.place(region).map(|()| address)
    }

    /// Makes a region of zeros at its own address.
    fn place(&mut self, mut region: Region) -> Result<(), MemoryError> {
        let (address, bytes) = (region.address, region.size);
        let (device, heap) = charges(region.kind, bytes);
        let end = address.checked_add(bytes.max(1));
        let is_free = |end| end < 1 << 63 && !self.overlaps(address, end);
        if !end.is_some_and(is_free) || device > self.available() || region.kind == Kind::Reserved {
            return Err(MemoryError::Occupied { address, bytes });
        }
        // Mappings are joined where they are neighbours on the host too, which these are not.
        if region.kind == Kind::Mapped {
            region.kind = Kind::Module;
        }
        // Handlers count on the host's address being aligned as the device's is.
        let skip = address % 4096;
        let pages = Pages::new(None, skip + bytes + SLACK as u64);
        let pages = pages.map_err(|error| host_full(&region.label, bytes, error))?;
        if bytes >= GRANULE {
            pages.prefer_huge();
        }
        (self.used, self.heap_used) = (self.used + device, self.heap_used + heap);
        self.insert(region, pages.start.plus(skip), Store::Pages(pages));
        Ok(())
    }
}

impl Memory {
    pub(super) fn heap_index_now(&self) -> MutexGuard<'_, Option<u64>> {
        self.heap_index.lock().expect("no thread panics with it")
    }

    /// All of it. The pages that have not changed since `like` are shared with that. Where
    /// [writes are noted](Self::take_writes), they must be all that there have been since `like`.
    pub fn snapshot(&self, like: &Snapshot) -> Snapshot {
        let (heap_index, state) = (*self.heap_index_now(), self.state());
        let writes = self.writes();
        let copy = |(&at, entry): (&u64, &Entry)| {
            (at, entry.contents(like.regions.get(&at), writes.as_deref()))
        };
        Snapshot {
            regions: state.regions.iter().map(copy).collect(),
            allocations: state.dictated.clone().unwrap_or_default(),
            heap_index,
        }
    }

    /// Makes it as `snapshot` has it. From then on it allocates only what that lists.
    pub fn restore(&mut self, snapshot: &Snapshot) -> Result<(), MemoryError> {
        self.rewind(snapshot, &Snapshot::default())
    }

    /// The same, where the noted writes are all that there have been since `base`.
    pub fn rewind(&mut self, snapshot: &Snapshot, base: &Snapshot) -> Result<(), MemoryError> {
        let shape = |region: &Region| (region.id, region.size, region.kind, region.rights);
        let differs = |entry: &&Entry| {
            let wanted = snapshot.regions.get(&entry.region.address);
            wanted.is_none_or(|wanted| shape(&wanted.region) != shape(&entry.region))
        };
        let stale: Vec<_> = (self.state().regions.values().filter(differs))
            .map(|entry| entry.region.address)
            .collect();
        stale.into_iter().try_for_each(|at| self.free(at))?;
        *self.heap_index_now() = snapshot.heap_index;
        let (state, writes) = (&mut *self.state_mut(), self.writes());
        state.dictated = Some(snapshot.allocations.clone());
        for Contents { region, pages } in snapshot.regions.values() {
            let is_new = !state.regions.contains_key(&region.address);
            if is_new {
                state.place(region.clone())?;
            }
            let (entry, base) = (
                &state.regions[&region.address],
                base.regions.get(&region.address),
            );
            for (number, ((start, len), page)) in entry.pages().zip(pages).enumerate() {
                let held = match is_new {
                    true => Some(&None),
                    false => entry.unwritten(number, base, writes.as_deref()),
                };
                let place = |page: &Page| page.as_ref().map(Arc::as_ptr);
                if held.is_some_and(|held| place(held) == place(page)) {
                    continue;
                }
                let bytes = page.as_deref().unwrap_or(&ZEROS);
                let bytes = &bytes[..len.min(bytes.len())];
                // SAFETY: the page is in a live region. Zeros that stay untouched take no memory.
                unsafe {
                    if !holds(start, bytes) {
                        start.copy_from(bytes.as_ptr(), bytes.len());
                    }
                }
            }
        }
        Ok(())
    }
}
