//! Turns a kernel's addresses into the host's.

use super::Context;
use super::stack::grown;
use crate::ir::{Access, BLOCK_STRIDE, Bounds, LOCAL_WINDOW, SHARED_WINDOW, Space};
use crate::memory::{Extent, Kind, Rights, SLACK};
use crate::{AccessKind, BadAccess, Cause};

/// Windows are at most this long, so that offsets in one are positive 32-bit numbers.
const LONGEST: u64 = 1 << 30;

/// The most bytes in one access.
const WIDEST: u32 = 64;
const WIDEST_WRITE: u64 = 16;
/// No host has smaller pages.
const HOST_PAGE: u64 = 4096;

/// A stretch of one memory, as one access sees it. It starts where that access would be aligned.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Window {
    pub start: u64,
    pub host: *mut u8,
    /// The access fits at offsets below this, and [`SLACK`] bytes from there can be read.
    pub starts: u32,
    /// It fits below this too, but only its own words can be read.
    pub tight_starts: u32,
    pub pattern: Pattern,
    /// Whether atomics here may be [held back](super::HeldBack).
    pub holds_back: bool,
    /// Whether the host may run atomics here too.
    pub shared_with_host: bool,
}

impl Window {
    pub const EMPTY: Window = Window {
        start: 0,
        host: std::ptr::null_mut(),
        starts: 0,
        tight_starts: 0,
        pattern: Pattern(0),
        holds_back: false,
        shared_with_host: false,
    };
}

/// A guess at how an access's lanes lie, which affects only speed. Each miss moves it on: from
/// adjacent to uniform across the warp, then the same in the rows of a tile, through a long rest, and round again.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pattern(u8);

impl Pattern {
    #[inline(always)]
    pub fn is_whole(self) -> bool {
        self.0 < 2
    }

    #[inline(always)]
    pub fn is_tiled(self) -> bool {
        matches!(self.0, 2 | 3)
    }

    #[inline(always)]
    pub fn is_adjacent(self) -> bool {
        self.0 & 1 == 0
    }

    #[inline(always)]
    pub fn miss(&mut self) {
        self.0 = self.0.wrapping_add(1);
    }
}

/// One lane's address, resolved.
pub(crate) struct Place {
    /// Not generic.
    pub space: Space,
    pub address: u64,
    /// The addresses of the memory at or below it.
    extent: std::ops::Range<u64>,
    /// Where that memory's first byte is, and how far apart its words are.
    host: *mut u8,
    stride: u64,
    /// Of global memory that exists.
    kind: Option<Kind>,
    /// What a window round it must keep within, for [writes to be noted](crate::memory::Writes).
    noted: std::ops::Range<u64>,
}

impl Place {
    pub fn is_shared_with_host(&self) -> bool {
        self.kind.is_some_and(Kind::is_shared_with_host)
    }

    /// The same for any two places that may be one byte. Mappings can be aliases of each other.
    fn identity(&self) -> u64 {
        match self.kind {
            Some(Kind::Mapped) => 0,
            _ => self.extent.start,
        }
    }

    /// Whether `count` bytes exist, from `skip` bytes on.
    pub fn holds(&self, skip: u8, count: u8) -> bool {
        let start = self.address.saturating_add(skip.into());
        start >= self.extent.start && start.saturating_add(count.into()) <= self.extent.end
    }

    /// Where the byte `skip` bytes on is, if it exists.
    pub fn byte(&self, skip: u8) -> *mut u8 {
        let offset = self.address + u64::from(skip) - self.extent.start;
        self.host
            .wrapping_add((offset / 4 * self.stride + offset % 4) as usize)
    }
}

impl Context<'_> {
    #[inline(always)]
    pub fn window(&self, index: u32) -> Window {
        // SAFETY: binding numbered the windows, and the context has that many.
        unsafe { *self.windows.get_unchecked(index as usize) }
    }

    #[inline(always)]
    pub fn window_mut(&mut self, index: u32) -> &mut Window {
        // SAFETY: as above.
        unsafe { self.windows.get_unchecked_mut(index as usize) }
    }

    /// Resolves an address that is about to be accessed.
    pub fn touch(&mut self, space: Space, address: u64, lane: usize, kind: AccessKind) -> Place {
        let mut place = self.place(space, address, lane, kind);
        let size = self.job.launch.local_bytes;
        if place.space == Space::Local && place.address < size.into() {
            let wanted =
                place.address as u32..size.min((place.address as u32).saturating_add(WIDEST));
            if wanted.start < self.local_held.start || wanted.end > self.local_held.end {
                self.hold_local(grown(&self.local_held, wanted, size));
                place = self.place(space, address, lane, kind);
            }
        }
        if place.space == Space::Global && kind != AccessKind::Load {
            place.noted = self.job.memory.note_write(place.address, WIDEST_WRITE);
        }
        let plain = place.space == Space::Global && kind != AccessKind::Atomic;
        if plain
            && let Some(held_back) = &mut self.held_back
            && held_back.exclude(place.identity())
        {
            if held_back.needs_turn() {
                // If the launch is being stopped, what this block reads no longer matters.
                self.await_turn();
            } else {
                held_back.flush(true);
            }
            self.windows
                .iter_mut()
                .filter(|window| window.holds_back)
                .for_each(|window| *window = Window::EMPTY);
        }
        place
    }

    /// The global memory that allows an access at `address`.
    fn extent(&mut self, address: u64, kind: AccessKind) -> Option<Extent> {
        let rights = match kind {
            AccessKind::Load => Rights::Read,
            AccessKind::Store | AccessKind::Atomic => Rights::ReadWrite,
        };
        // Mappings go on past what was looked up, unless that ended short of its reach.
        let serves = |last: &Extent| {
            let reach = if last.kind == Kind::Mapped { WIDEST } else { 0 };
            last.rights >= rights
                && last.addresses.contains(&address)
                && address + u64::from(reach) <= last.addresses.end
        };
        if !self.extent.as_ref().is_some_and(serves) {
            let find = |address| self.job.memory.extent(address, LONGEST, rights);
            // An access can start just below the allocation that it reaches into.
            self.extent = find(address).or_else(|| find(address.checked_add((WIDEST - 1).into())?));
        }
        self.extent.clone()
    }

    fn place(&mut self, space: Space, address: u64, lane: usize, access: AccessKind) -> Place {
        let reaches_peers = space == Space::Generic;
        let (space, address) = match (space, address & !0xffff_ffff) {
            (Space::Generic, SHARED_WINDOW) => (Space::Shared, address - SHARED_WINDOW),
            (Space::Generic, LOCAL_WINDOW) => (Space::Local, address - LOCAL_WINDOW),
            (Space::Generic, _) => (Space::Global, address),
            _ => (space, address),
        };
        let (launch, nothing) = (self.job.launch, (0..0, std::ptr::null_mut()));
        let mut kind = None;
        let (extent, host) = match space {
            Space::Shared => {
                let (own, members) = (self.rank, &mut self.commons().members);
                let named = address as usize / BLOCK_STRIDE as usize;
                let rank = if reaches_peers && named < members.len() {
                    named
                } else {
                    own
                };
                let (base, offsets) = (rank as u64 * u64::from(BLOCK_STRIDE), &launch.shared);
                let host = members[rank].shared.start().cast::<u8>();
                (
                    base + u64::from(offsets.start)..base + u64::from(offsets.end),
                    host.wrapping_add(offsets.start as usize),
                )
            }
            Space::Local => {
                let held = &self.local_held;
                (
                    held.start.into()..held.end.min(launch.local_bytes).into(),
                    self.local.wrapping_add(4 * lane),
                )
            }
            Space::Constant(bank) => self
                .job
                .bank(bank)
                .map_or(nothing, |(len, host)| (0..len, host)),
            Space::Global | Space::Generic => {
                self.extent(address, access).map_or(nothing, |found| {
                    kind = Some(found.kind);
                    (found.addresses, found.host)
                })
            }
        };
        let stride = if space == Space::Local {
            4 * self.job.lanes() as u64
        } else {
            4
        };
        Place {
            space,
            address,
            extent,
            host,
            stride,
            kind,
            noted: 0..u64::MAX,
        }
    }

    /// Where any number of bytes of global memory are, if they exist and start aligned. `index` is
    /// a window that only this uses.
    #[inline(always)]
    pub fn reach(
        &mut self,
        index: u32,
        address: u64,
        bytes: u32,
        align: u8,
        kind: AccessKind,
    ) -> Result<*mut u8, Cause> {
        if let Some(observer) = self.observer() {
            observer.reach(address, bytes);
        }
        let window = self.window(index);
        let offset = address.wrapping_sub(window.start);
        if offset.saturating_add(bytes.into()) <= window.starts.into()
            && address & u64::from(align - 1) == 0
        {
            return Ok(window.host.wrapping_add(offset as usize));
        }
        self.reach_further(index, address, bytes, align, kind)
    }

    fn reach_further(
        &mut self,
        index: u32,
        address: u64,
        bytes: u32,
        align: u8,
        kind: AccessKind,
    ) -> Result<*mut u8, Cause> {
        let mut access = BadAccess {
            kind,
            space: Space::Global,
            address,
            bytes: bytes.min(16) as u8,
        };
        if !address.is_multiple_of(align.into()) {
            return Err(Cause::Misaligned { access, align });
        }
        let place = self.touch(Space::Global, address, 0, kind);
        let (start, end) = (
            place.extent.start.max(address & !(LONGEST - 1)),
            place.extent.end,
        );
        if bytes == 0 {
            return Ok(place.host);
        }
        if !place.extent.contains(&address) {
            return Err(Cause::OutOfBounds(access));
        }
        if end - address < bytes.into() {
            // Blames the first 16 bytes that are not all there.
            let fits = (end - address) & !15;
            (access.address, access.bytes) =
                (address + fits, (u64::from(bytes) - fits).min(16) as u8);
            return Err(Cause::OutOfBounds(access));
        }
        let noted = match kind {
            AccessKind::Load => 0..u64::MAX,
            _ => self.job.memory.note_write(address, bytes.into()),
        };
        let (start, end) = (start.max(noted.start), end.min(noted.end));
        *self.window_mut(index) = Window {
            start,
            host: place
                .host
                .wrapping_add((start - place.extent.start) as usize),
            starts: (end - start).min(LONGEST) as u32,
            ..Window::EMPTY
        };
        Ok(place.byte(0))
    }

    /// Puts an access's window round `address`, and tells whether that moved it. A `local`
    /// window lies only in local memory, and any other never does.
    pub fn move_window(
        &mut self,
        index: u32,
        local: bool,
        access: &Access,
        kind: AccessKind,
        address: u64,
    ) -> bool {
        let place = self.touch(access.address.space, address, 0, kind);
        let first = place.address & !(LONGEST - 1);
        let (align, readable) = match place.kind {
            // The program's own memory starts anywhere, and what follows its page may be unreadable.
            Some(Kind::Registered) => {
                let align = access.bytes.next_power_of_two().max(access.align).max(4);
                (align.into(), place.extent.end.next_multiple_of(HOST_PAGE))
            }
            _ => (64, u64::MAX),
        };
        let start = place.extent.start.next_multiple_of(align);
        let start = start.max(first).max(place.noted.start);
        let end = place.extent.end.min(place.noted.end);
        let end = end.min(first.saturating_add(LONGEST));
        // What a widened load takes from past the end comes from the slack.
        let needed = if access.bounds == Bounds::FirstByte && !local {
            1
        } else {
            access.bytes
        };
        // How many offsets there are at which the access fits and `read` bytes can be read.
        let starts = |read: u64| {
            let last = end.checked_sub(needed.into())?.min(readable - read);
            Some(last.checked_sub(start)? as u32 + 1)
        };
        let Some(tight_starts) =
            starts(access.bytes.into()).filter(|_| local == (place.space == Space::Local))
        else {
            return false;
        };
        let window = Window {
            start: start + (address - place.address),
            host: place
                .host
                .wrapping_add((start - place.extent.start) as usize),
            starts: starts(SLACK as u64).unwrap_or(0),
            tight_starts,
            pattern: self.window(index).pattern,
            holds_back: kind == AccessKind::Atomic
                && place.space == Space::Global
                && !place.is_shared_with_host()
                && self
                    .held_back
                    .as_ref()
                    .is_some_and(|held_back| held_back.allows(place.identity())),
            shared_with_host: place.is_shared_with_host(),
        };
        std::mem::replace(&mut self.windows[index as usize], window) != window
    }
}
