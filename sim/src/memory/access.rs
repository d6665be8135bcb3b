//! Finds the host's bytes behind device addresses, for copies and for kernels.

use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use super::{Entry, Kind, Memory, MemoryError, Rights, State, holder};

/// A fill copies from this much of its own start, which stays in the cache.
const FILL_SOURCE: usize = 16 << 10;

/// Addresses with the same rights, which lie side by side on the host too.
#[derive(Clone, Debug)]
pub(crate) struct Extent {
    pub addresses: Range<u64>,
    pub host: *mut u8,
    pub kind: Kind,
    pub rights: Rights,
}

/// While one of these lives, no pages are unmapped.
#[derive(Debug)]
pub(super) struct User<'a>(&'a AtomicUsize);

impl Drop for User<'_> {
    fn drop(&mut self) {
        self.0.fetch_sub(1, SeqCst);
    }
}

/// A range of device memory whose bounds and rights have been checked.
#[derive(Debug)]
pub struct Span<'a> {
    start: *mut u8,
    _user: User<'a>,
}

impl Span<'_> {
    /// Where it is on the host, for as long as this lives. Other threads may be using it too.
    pub fn as_ptr(&self) -> *mut u8 {
        self.start
    }
}

impl State {
    /// What holds `address`, joined with the mappings beside it that allow `rights`, until it
    /// covers `wanted`.
    fn extent(&self, address: u64, wanted: Range<u64>, rights: Rights) -> Option<Extent> {
        let Entry { region, host, .. } = holder(&self.regions, address)?;
        let (mut start, mut end, mut least) = (region.address, region.end(), region.rights);
        if region.kind == Kind::Mapped && least >= rights {
            let mut joins = |address: u64| {
                let next = &holder(&self.regions, address)?.region;
                (next.rights >= rights).then(|| least = least.min(next.rights))?;
                Some(next)
            };
            while let Some(next) = (start > wanted.start).then(|| joins(start - 1)).flatten() {
                start = next.address;
            }
            while let Some(next) = (end < wanted.end).then(|| joins(end)).flatten() {
                end = next.end();
            }
        }
        self.note_use(start..end);
        Some(Extent {
            addresses: start..end,
            host: host.0.wrapping_sub((region.address - start) as usize),
            kind: region.kind,
            rights: least,
        })
    }

    fn locate(&self, address: u64, bytes: u64, rights: Rights) -> Result<*mut u8, MemoryError> {
        let end = address.saturating_add(bytes);
        // No bytes at the very end of a region are in it.
        let found = (self.extent(address, address..end, rights))
            .or_else(|| self.extent(address.checked_sub(1)?, address..end, rights));
        match found {
            Some(extent) if extent.rights < rights => Err(MemoryError::Denied { address }),
            Some(Extent {
                addresses, host, ..
            }) if end <= addresses.end => {
                Ok(host.wrapping_add((address - addresses.start) as usize))
            }
            _ => Err(self.missing(address, bytes)),
        }
    }
}

impl Memory {
    pub(super) fn user(&self) -> User<'_> {
        self.users.fetch_add(1, SeqCst);
        User(&self.users)
    }

    /// For a launch: what holds `address`, with up to `reach` bytes of mappings on each side.
    pub(crate) fn extent(&self, address: u64, reach: u64, rights: Rights) -> Option<Extent> {
        let wanted = address.saturating_sub(reach)..address.saturating_add(reach);
        let extent = self.state().extent(address, wanted, rights);
        extent.filter(|extent| extent.rights >= rights)
    }

    /// Checks that one region, or mappings side by side, hold `bytes` at `address` with `rights`.
    pub fn span(&self, address: u64, bytes: u64, rights: Rights) -> Result<Span<'_>, MemoryError> {
        let _user = self.user();
        let start = self.state().locate(address, bytes, rights)?;
        if rights == Rights::ReadWrite {
            self.blanks.write(address, bytes);
            self.note_write(address, bytes);
        }
        Ok(Span { start, _user })
    }

    pub fn read(&self, address: u64, data: &mut [u8]) -> Result<(), MemoryError> {
        let from = self.span(address, data.len() as u64, Rights::Read)?;
        // SAFETY: the span is that long.
        unsafe { from.start.copy_to(data.as_mut_ptr(), data.len()) };
        Ok(())
    }

    pub fn write(&self, address: u64, data: &[u8]) -> Result<(), MemoryError> {
        let to = self.span(address, data.len() as u64, Rights::ReadWrite)?;
        // SAFETY: the span is that long.
        unsafe { to.start.copy_from(data.as_ptr(), data.len()) };
        Ok(())
    }

    /// Copies between ranges, which may overlap.
    pub fn copy(&self, to: u64, from: u64, bytes: u64) -> Result<(), MemoryError> {
        let (_user, state, address) = (self.user(), self.state(), to);
        let to = state.locate(to, bytes, Rights::ReadWrite)?;
        let from = state.locate(from, bytes, Rights::Read)?;
        drop(state);
        self.blanks.write(address, bytes);
        self.note_write(address, bytes);
        // SAFETY: both are that long, and stay mapped.
        unsafe { to.copy_from(from, bytes as usize) };
        Ok(())
    }

    /// Repeats `pattern` over `bytes`. The last repeat may be cut short.
    pub fn fill(&self, address: u64, pattern: &[u8], bytes: u64) -> Result<(), MemoryError> {
        let &first = (pattern.first()).ok_or(MemoryError::Invalid("the pattern is empty"))?;
        let span = self.span(address, bytes, Rights::ReadWrite)?;
        let (to, bytes) = (span.start, bytes as usize);
        // SAFETY: every write ends within `bytes`, which the span holds.
        unsafe {
            if pattern.iter().all(|&byte| byte == first) {
                to.write_bytes(first, bytes);
                return Ok(());
            }
            let mut done = pattern.len().min(bytes);
            to.copy_from(pattern.as_ptr(), done);
            let mut source = done;
            while done < bytes {
                let count = source.min(bytes - done);
                to.add(done).copy_from(to, count);
                done += count;
                source = if source < FILL_SOURCE { done } else { source };
            }
        }
        Ok(())
    }
}
