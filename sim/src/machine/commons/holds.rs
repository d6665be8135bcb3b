//! The memory that pending work holds.
//!
//! Each block counts the holds on every 16 bytes, so that most accesses are cleared by a look at
//! those counts. Only when that fails are the holds themselves searched.

use std::ops::Range;

use crate::simd::lanes_of;

pub(crate) const COLUMNS: u32 = 512;
const CELL: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Use {
    Read,
    Write,
}

/// Part of one block's shared or tensor memory, and what is done to it.
#[derive(Clone, Debug)]
pub(crate) struct Span {
    pub rank: usize,
    pub usage: Use,
    pub(super) shape: Shape,
}

#[derive(Clone, Debug)]
pub(super) enum Shape {
    Bytes(Range<u32>),
    /// Aligned, so that each lane is in one cell.
    Lanes {
        offsets: [u32; 32],
        lanes: u32,
        bytes: u32,
    },
    Tensor {
        columns: Range<u32>,
        rows: u128,
    },
}

impl Span {
    /// Bytes of shared memory, by their offsets.
    pub fn shared(rank: usize, offsets: Range<u32>, usage: Use) -> Span {
        let shape = Shape::Bytes(offsets);
        Span { rank, usage, shape }
    }

    /// Up to 16 aligned bytes of shared memory for each of `lanes`.
    pub fn lanes(rank: usize, offsets: [u32; 32], lanes: u32, bytes: u32, usage: Use) -> Span {
        let shape = Shape::Lanes {
            offsets,
            lanes,
            bytes,
        };
        Span { rank, usage, shape }
    }

    pub fn tensor(rank: usize, columns: Range<u32>, rows: u128, usage: Use) -> Span {
        let shape = Shape::Tensor { columns, rows };
        Span { rank, usage, shape }
    }

    pub fn is_tensor(&self) -> bool {
        matches!(self.shape, Shape::Tensor { .. })
    }

    /// Its runs of bytes or columns, each with its lane.
    pub fn runs(&self) -> impl Iterator<Item = (usize, Range<u32>)> {
        let lanes = match self.shape {
            Shape::Lanes { lanes, .. } => lanes,
            _ => 1,
        };
        lanes_of(lanes.into()).map(|lane| match &self.shape {
            Shape::Bytes(run) | Shape::Tensor { columns: run, .. } => (lane, run.clone()),
            Shape::Lanes { offsets, bytes, .. } => (lane, offsets[lane]..offsets[lane] + bytes),
        })
    }

    /// The first lane of this span that overlaps `other`, and the offset or column where it does.
    pub(super) fn overlap(&self, other: &Span) -> Option<(usize, u32)> {
        let apart = match (&self.shape, &other.shape) {
            (Shape::Tensor { rows, .. }, Shape::Tensor { rows: others, .. }) => rows & others == 0,
            _ => self.is_tensor() != other.is_tensor(),
        };
        if apart || self.rank != other.rank {
            return None;
        }
        self.runs().find_map(|(lane, run)| {
            let common =
                |(_, with): (_, Range<u32>)| run.start.max(with.start)..run.end.min(with.end);
            let common = other.runs().map(common).find(|common| !common.is_empty())?;
            Some((lane, common.start))
        })
    }
}

/// A span, and the instruction and the warp of the cluster that hold it.
#[derive(Clone, Debug)]
pub(crate) struct Hold {
    pub span: Span,
    pub instruction: u32,
    pub warp: usize,
}

/// How many holds of one use there are on each column of tensor memory, and then on each cell of
/// shared memory. A count that wraps can only hide a hazard.
#[derive(Clone, Default)]
pub(super) struct Counts {
    cells: Vec<u8>,
    holds: u32,
}

impl Counts {
    /// There must be no holds.
    pub fn resize(&mut self, shared_bytes: u32) {
        self.cells
            .resize((COLUMNS + shared_bytes.div_ceil(CELL)) as usize, 0);
    }

    #[inline(always)]
    pub fn is_empty(&self) -> bool {
        self.holds == 0
    }

    /// The cells of a span that is one run.
    #[inline(always)]
    fn run(&self, shape: &Shape) -> Range<usize> {
        let (start, end) = match shape {
            Shape::Bytes(run) => (COLUMNS + run.start / CELL, COLUMNS + run.end.div_ceil(CELL)),
            Shape::Tensor { columns, .. } => (columns.start, columns.end),
            Shape::Lanes { .. } => (0, 0),
        };
        let end = self.cells.len().min(end as usize);
        end.min(start as usize)..end
    }

    /// Adds one hold, or with -1 takes one away.
    #[inline(always)]
    pub fn add(&mut self, shape: &Shape, change: i8) {
        self.holds = self.holds.wrapping_add_signed(change.into());
        let add = |cell: &mut u8| *cell = cell.wrapping_add_signed(change);
        if let Shape::Lanes { offsets, lanes, .. } = shape {
            for lane in lanes_of((*lanes).into()) {
                add(&mut self.cells[(COLUMNS + offsets[lane % 32] / CELL) as usize]);
            }
        } else {
            let run = self.run(shape);
            self.cells[run].iter_mut().for_each(add);
        }
    }

    /// False only if no hold overlaps the shape.
    #[inline(always)]
    pub fn may_overlap(&self, shape: &Shape) -> bool {
        if self.is_empty() {
            return false;
        }
        let Shape::Lanes { offsets, .. } = shape else {
            return self.cells[self.run(shape)]
                .iter()
                .fold(0, |any, cell| any | cell)
                != 0;
        };
        // Lanes that take no part can only make this answer too careful.
        let cell = |offset: &u32| self.cells.get((COLUMNS + offset / CELL) as usize);
        offsets
            .iter()
            .fold(0, |any, offset| any | cell(offset).unwrap_or(&0))
            != 0
    }
}
