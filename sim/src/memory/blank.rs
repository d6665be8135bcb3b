//! Allocations that start undefined, and which of their bytes have been written since.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex, MutexGuard};

use super::Memory;

/// A bit for each byte of a memory, which is set where that is defined. Bytes past its end are defined.
#[derive(Debug, Default)]
pub(crate) struct Defined(Box<[AtomicU64]>);

impl Defined {
    pub fn none(bytes: u64) -> Defined {
        // SAFETY: zeros are a valid atomic. Pages of them cost nothing until they are touched.
        Defined(unsafe { Box::new_zeroed_slice(bytes.div_ceil(64) as usize).assume_init() })
    }

    /// Whether `test` passes for each word that has some of the bytes, given their bits in it.
    #[inline(always)]
    fn each(&self, mut at: u64, bytes: u64, test: impl Fn(&AtomicU64, u64) -> bool) -> bool {
        let end = at + bytes;
        while let Some(word) = self.0.get((at / 64) as usize).filter(|_| at < end) {
            let count = (end - at).min(64 - at % 64);
            if !test(word, u64::MAX >> (64 - count) << (at % 64)) {
                return false;
            }
            at += count;
        }
        true
    }

    #[inline(always)]
    pub fn holds(&self, at: u64, bytes: u64) -> bool {
        self.each(at, bytes, |word, bits| word.load(Relaxed) & bits == bits)
    }

    #[inline(always)]
    pub fn insert(&self, at: u64, bytes: u64) {
        self.each(at, bytes, |word, bits| {
            if bits == u64::MAX {
                word.store(bits, Relaxed);
            } else if word.load(Relaxed) & bits != bits {
                word.fetch_or(bits, Relaxed);
            }
            true
        });
    }

    pub fn remove(&self, at: u64) {
        self.each(at, 1, |word, bit| word.fetch_and(!bit, Relaxed) != 0);
    }

    pub fn clear(&mut self) {
        self.0.fill_with(AtomicU64::default);
    }
}

/// Some addresses, and what is defined from the first on. With `None`, all of them are.
pub(crate) type Stretch = (Range<u64>, Option<Arc<Defined>>);

type Allocations = BTreeMap<u64, (u64, Arc<Defined>)>;

#[derive(Debug, Default)]
pub(super) struct Blanks {
    /// Each one's end and bytes, by its start.
    all: Mutex<Allocations>,
    /// Spares the lock to programs that are not checked.
    is_used: AtomicBool,
}

impl Blanks {
    fn all(&self) -> Option<MutexGuard<'_, Allocations>> {
        (self.is_used.load(Relaxed)).then(|| self.all.lock().expect("no thread panics with it"))
    }

    pub fn forget(&self, start: u64) {
        self.all().map(|mut all| all.remove(&start));
    }

    /// The bytes are in one allocation.
    pub fn write(&self, address: u64, bytes: u64) {
        match self.around(address) {
            (all, Some(_)) if all == (address..address + bytes) => self.forget(address),
            (all, Some(defined)) => defined.insert(address - all.start, bytes),
            _ => {}
        }
    }

    fn around(&self, address: u64) -> Stretch {
        let Some(all) = self.all() else {
            return (0..u64::MAX, None);
        };
        match all.range(..=address).next_back() {
            Some((&start, (end, defined))) if address < *end => {
                (start..*end, Some(defined.clone()))
            }
            below => {
                let above = all.range(address..).next();
                let end = above.map_or(u64::MAX, |(&start, _)| start);
                (below.map_or(0, |(_, (end, _))| *end)..end, None)
            }
        }
    }
}

impl Memory {
    /// Has checked launches take a new allocation as undefined, until they or a copy write it.
    pub fn leave_undefined(&self, address: u64, bytes: u64) {
        self.blanks.is_used.store(true, Relaxed);
        let blank = (address + bytes, Arc::new(Defined::none(bytes)));
        self.blanks.all().map(|mut all| all.insert(address, blank));
    }

    /// Takes all of memory as defined, before a launch whose stores nothing follows.
    pub fn define_all(&self) {
        if let Some(mut all) = self.blanks.all() {
            all.clear();
        }
    }

    pub(crate) fn defined_around(&self, address: u64) -> Stretch {
        self.blanks.around(address)
    }
}
