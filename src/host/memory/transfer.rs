//! Copies and fills, of up to three dimensions.

use warpsim_sim::memory::{ARENA, Memory, Span};

use crate::host::{Code, Current, Kind, Result, Rights};

/// No program has memory below this, so such an address is a null pointer with an offset.
const NEAR_NULL: u64 = 4096;

/// Where the rows of a copy or a fill lie.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Side {
    /// The first byte.
    pub address: u64,
    /// The bytes from one row to the next.
    pub pitch: u64,
    /// The rows from one slice to the next.
    pub rows: u64,
}

/// Bytes in a row, rows in a slice, and slices.
type Extent = [u64; 3];

impl Side {
    /// A single row.
    pub fn at(address: u64) -> Self {
        Self {
            address,
            ..Self::default()
        }
    }

    /// The bytes from its first to its last.
    fn reach(self, [width, height, depth]: Extent) -> Result<u64> {
        if width == 0 || height == 0 || depth == 0 {
            return Ok(0);
        }
        Code::InvalidValue.unless(depth == 1 || self.rows >= height)?;
        Code::InvalidPitchValue.unless((height, depth) == (1, 1) || self.pitch >= width)?;
        let reach = || {
            let last = (depth - 1)
                .checked_mul(self.rows)?
                .checked_add(height - 1)?;
            let reach = last.checked_mul(self.pitch)?.checked_add(width)?;
            self.address.checked_add(reach).map(|_| reach)
        };
        reach().ok_or(Code::InvalidValue)
    }

    fn row_starts(self, [width, height, depth]: Extent) -> impl Iterator<Item = u64> {
        let slices = 0..if width == 0 || height == 0 { 0 } else { depth };
        slices.flat_map(move |z| {
            (0..height).map(move |y| self.address + (z * self.rows + y) * self.pitch)
        })
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::host) struct End {
    side: Side,
    reach: u64,
    /// Pageable memory has none.
    pub kind: Option<Kind>,
}

impl End {
    fn new(memory: &Memory, side: Side, extent: Extent, rights: Rights) -> Result<Self> {
        let (reach, kind) = (
            side.reach(extent)?,
            memory.find(side.address).map(|region| region.kind),
        );
        let pageable = side.address >= NEAR_NULL && !ARENA.contains(&side.address);
        let end = match kind {
            // The host's rights to registered memory are its own, and reach beyond the range.
            None | Some(Kind::Registered) if pageable => {
                let inside = memory.span(side.address, reach, rights).is_ok();
                Self {
                    side,
                    reach,
                    kind: kind.filter(|_| inside),
                }
            }
            _ => Self {
                side,
                reach,
                kind: kind.or(Some(Kind::Device)),
            },
        };
        end.pin(memory, rights).map(|_| end)
    }

    fn pin<'a>(&self, memory: &'a Memory, rights: Rights) -> Result<Option<Span<'a>>> {
        let checked = self.kind.filter(|_| self.reach > 0);
        Ok(checked
            .map(|_| memory.span(self.side.address, self.reach, rights))
            .transpose()?)
    }

    /// Whether the host cannot touch it.
    pub(crate) fn is_on_device(&self) -> bool {
        matches!(self.kind, Some(Kind::Device | Kind::Mapped))
    }
}

/// A copy whose device memory has been checked.
#[derive(Clone, Copy, Debug)]
pub struct Transfer {
    pub(in crate::host) to: End,
    pub(in crate::host) from: End,
    extent: Extent,
}

impl Transfer {
    /// Its target and its source, each with its kind of memory unless that is pageable.
    pub fn sides(&self) -> [(Side, Option<Kind>); 2] {
        [self.to, self.from].map(|end| (end.side, end.kind))
    }

    /// Bytes in a row, rows in a slice, and slices.
    pub fn extent(&self) -> [u64; 3] {
        self.extent
    }

    /// The source's rows as they are now, unless they are more than `limit` bytes.
    pub(in crate::host) fn stage(&self, limit: u64) -> Option<Vec<u8>> {
        (self.from.reach <= limit).then(|| {
            let mut staged = Vec::new();
            for start in self.from.side.row_starts(self.extent) {
                // SAFETY: the source is pageable memory, which `Current::transfer` was promised.
                staged.extend_from_slice(unsafe {
                    std::slice::from_raw_parts(start as *const u8, self.extent[0] as usize)
                });
            }
            staged
        })
    }

    pub(in crate::host) fn perform(mut self, memory: &Memory, staged: Option<&[u8]>) -> Result {
        let [width, height, _] = self.extent;
        if let Some(staged) = staged {
            self.from.side = Side {
                address: staged.as_ptr() as u64,
                pitch: width,
                rows: height,
            };
        }
        let pins = (
            self.to.pin(memory, Rights::ReadWrite),
            self.from.pin(memory, Rights::Read),
        );
        // A graph can outlive the memory that it names.
        Code::IllegalAddress.unless(pins.0.is_ok() && pins.1.is_ok())?;
        let bytes = self
            .extent
            .iter()
            .fold(1, |product: u64, &size| product.wrapping_mul(size));
        let dense = bytes == self.to.reach && (staged.is_some() || bytes == self.from.reach);
        let extent = if dense { [bytes, 1, 1] } else { self.extent };
        for (to, from) in self
            .to
            .side
            .row_starts(extent)
            .zip(self.from.side.row_starts(extent))
        {
            // SAFETY: device memory is pinned, and has these addresses on the host too. Pageable
            // memory is what `Current::transfer` was promised.
            unsafe { (to as *mut u8).copy_from(from as *const u8, extent[0] as usize) };
        }
        Ok(())
    }
}

/// A fill of memory that the device can reach.
#[derive(Clone, Copy, Debug)]
pub struct Fill {
    /// Where.
    pub to: Side,
    /// Bytes in a row, rows in a slice, and slices.
    pub extent: [u64; 3],
    /// What each element becomes.
    pub value: u64,
    /// An element's size: 1, 2, 4 or 8.
    pub element: usize,
}

impl Fill {
    fn check(&self, memory: &Memory) -> Result {
        Code::InvalidValue.unless([1, 2, 4, 8].contains(&self.element))?;
        let reach = self.to.reach(self.extent).map_err(|_| Code::InvalidValue)?;
        if reach > 0 {
            let pitch = if reach > self.extent[0] {
                self.to.pitch
            } else {
                0
            };
            Code::InvalidValue
                .unless((self.to.address | pitch).is_multiple_of(self.element as u64))?;
            memory.span(self.to.address, reach, Rights::ReadWrite)?;
        }
        Ok(())
    }

    pub(in crate::host) fn perform(self, memory: &Memory) -> Result {
        let pattern = &self.value.to_le_bytes()[..self.element];
        let filled = self.check(memory).and_then(|()| {
            let mut rows = self.to.row_starts(self.extent);
            rows.try_for_each(|row| Ok(memory.fill(row, pattern, self.extent[0])?))
        });
        filled.map_err(|_| Code::IllegalAddress)
    }
}

impl Current {
    /// Checks a copy of `extent`: bytes in a row, rows in a slice, and slices.
    ///
    /// # Safety
    /// A side that is not the device's is valid memory, whenever the copy runs.
    pub unsafe fn transfer(&self, to: Side, from: Side, extent: [u64; 3]) -> Result<Transfer> {
        Ok(Transfer {
            to: End::new(self.memory(), to, extent, Rights::ReadWrite)?,
            from: End::new(self.memory(), from, extent, Rights::Read)?,
            extent,
        })
    }

    /// Checks a fill.
    pub fn check_fill(&self, fill: Fill) -> Result<Fill> {
        fill.check(self.memory()).map(|()| fill)
    }
}
