//! The last accesses to each byte of a memory.
//!
//! A page is cut into *cells* of one size, as large as every access to it so far allows. So memory
//! that warps go through side by side costs one [`Stamp`] for each warp's access, and not for each word.

use std::collections::HashMap;

use super::order::Time;
use super::roles::Roles;

pub(super) const PAGE: u64 = 4096;
/// The logarithm of the largest cell.
const COARSEST: u32 = 9;
/// Global pages are found in groups of so many.
const GROUP: u64 = 512;

/// One access to a cell: from bit 0 up, the lane that has the cell's first byte, its warp in the
/// cluster, three marks, the [site](Roles) and the time. With time 0 it is none.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) struct Stamp(u64);

impl Stamp {
    pub const WARPS: usize = 1 << 9;
    pub const SITES: usize = 1 << 15;
    pub const LAST_TIME: Time = Time::MAX >> 1;
    /// Other lanes of the warp did the same.
    pub const MANY_LANES: u64 = 1 << 15;
    /// Other warps stored the same value.
    pub const MANY_WARPS: u64 = 1 << 16;
    /// It is atomic for all threads that can reach it.
    pub const ATOMIC: u64 = 1 << 17;

    #[inline(always)]
    pub fn new(time: Time, site: u16, warp: usize) -> Stamp {
        Stamp(u64::from(time) << 33 | u64::from(site) << 18 | (warp as u64) << 6)
    }

    #[inline(always)]
    pub fn plus_lanes(self, lanes: u64) -> Stamp {
        Stamp(self.0 + lanes)
    }

    #[inline(always)]
    pub fn with(self, marks: u64) -> Stamp {
        Stamp(self.0 | marks)
    }

    #[inline(always)]
    pub fn has(self, marks: u64) -> bool {
        self.0 & marks != 0
    }

    #[inline(always)]
    pub fn time(self) -> Time {
        (self.0 >> 33) as Time
    }

    #[inline(always)]
    pub fn site(self) -> usize {
        (self.0 >> 18) as usize % Stamp::SITES
    }

    #[inline(always)]
    pub fn warp(self) -> usize {
        (self.0 >> 6) as usize % Stamp::WARPS
    }

    pub fn lane(self) -> u32 {
        self.0 as u32 % 64
    }

    /// Whether two of one cluster are by the same lane, or the same several.
    #[inline(always)]
    pub fn is_by_thread_of(self, other: Stamp) -> bool {
        (self.0 ^ other.0) as u16 == 0
    }

    /// Whether two are by different lanes, at one site and time.
    #[inline(always)]
    pub fn is_beside(self, other: Stamp) -> bool {
        ((self.0 ^ other.0) & !Stamp::MANY_LANES).wrapping_sub(1) < 63
    }
}

/// Each cell has `N` reads and a write. Either list is empty until there is such an access.
pub(super) struct Page<const N: usize> {
    /// The logarithm of a cell's bytes.
    pub shift: u32,
    pub reads: Box<[[Stamp; N]]>,
    pub writes: Box<[Stamp]>,
}

impl<const N: usize> Default for Page<N> {
    fn default() -> Self {
        Page {
            shift: COARSEST,
            reads: Box::default(),
            writes: Box::default(),
        }
    }
}

impl<const N: usize> Page<N> {
    #[inline(always)]
    pub fn cell(&self, address: u64) -> usize {
        (address % PAGE) as usize >> self.shift
    }

    /// Makes cells at most `1 << shift` bytes, with room for reads or for `writes`.
    #[cold]
    pub fn prepare(&mut self, shift: u32, writes: bool, roles: &Roles) {
        if let Some(split @ 1..) = self.shift.checked_sub(shift) {
            let part = |stamp: Stamp, at: usize| match stamp.time() {
                0 => stamp,
                _ => {
                    let offset = (at as u64 % (1 << split)) << shift;
                    stamp.plus_lanes(offset >> roles.sites[stamp.site()].lane_shift)
                }
            };
            self.reads = (0..self.reads.len() << split)
                .map(|at| self.reads[at >> split].map(|stamp| part(stamp, at)))
                .collect();
            self.writes = (0..self.writes.len() << split)
                .map(|at| part(self.writes[at >> split], at))
                .collect();
            self.shift = shift;
        }
        let cells = PAGE as usize >> self.shift;
        if writes && self.writes.is_empty() {
            self.writes = vec![Stamp::default(); cells].into();
        } else if !writes && self.reads.is_empty() {
            self.reads = vec![[Stamp::default(); N]; cells].into();
        }
    }
}

pub(super) trait Shadow<const N: usize> {
    fn page(&mut self, address: u64) -> &mut Page<N>;
}

/// A cluster's shared memories. Each cell keeps the first and the last of the reads that nothing orders.
#[derive(Default)]
pub(super) struct Shared(pub Vec<Page<2>>);

impl Shadow<2> for Shared {
    #[inline(always)]
    fn page(&mut self, address: u64) -> &mut Page<2> {
        &mut self.0[(address / PAGE) as usize]
    }
}

/// Each cell keeps only the first such read.
pub(super) struct Global {
    pages: Vec<Page<1>>,
    /// Where each group starts among those, and the same for the latest groups.
    groups: HashMap<u64, usize>,
    recent: [(u64, usize); 64],
}

impl Default for Global {
    fn default() -> Self {
        Global {
            pages: Vec::new(),
            groups: HashMap::new(),
            recent: [(u64::MAX, 0); 64],
        }
    }
}

impl Global {
    #[cold]
    fn recall(&mut self, group: u64) {
        let first = *self.groups.entry(group).or_insert(self.pages.len());
        if first == self.pages.len() {
            (self.pages).resize_with(first + GROUP as usize, Page::default);
        }
        self.recent[group as usize % 64] = (group, first);
    }
}

impl Shadow<1> for Global {
    #[inline(always)]
    fn page(&mut self, address: u64) -> &mut Page<1> {
        let group = address / PAGE / GROUP;
        if self.recent[group as usize % 64].0 != group {
            self.recall(group);
        }
        &mut self.pages[self.recent[group as usize % 64].1 + (address / PAGE % GROUP) as usize]
    }
}
