//! The matrix engine: every matrix instruction's arithmetic, whatever the layout of its operands.
//!
//! It multiplies a [`Panel`] of 16 rows of A by a panel of 8 columns of B, into 16 by 8 [`Cells`].
//! The rows are the vector dimension. Handlers fill panels with packed words from registers, shared
//! memory or tensor memory, and the [`Arithmetic`] says what those mean.

mod aligned;
mod arithmetic;
mod element;
pub(crate) mod fragment;
mod halves;
mod near;
mod panel;
mod plain;
pub(crate) mod recent;
mod rounded;
mod staged;
pub(crate) mod tile;
mod vector;

pub use arithmetic::{Arithmetic, Rule, Scaling, Window};
pub use element::{Element, ScaleType};
pub(crate) use panel::{Metadata, Panel};

pub use tile::Tile;

use crate::SimdLevel;
use recent::Recent;

pub(crate) const ROWS: usize = 16;
pub(crate) const COLUMNS: usize = 8;

/// Accumulators, by column. A narrow one has the low bits of its word. The high words of f64
/// follow all the low ones.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct Cells(pub [[u32; ROWS]; 2 * COLUMNS]);

/// Room for decoded operands, which a host thread reuses. No result depends on what it held before.
pub(crate) struct Workspace {
    pub a: Vec<Panel<ROWS>>,
    pub b: Panel<COLUMNS>,
    pub cells: Cells,
    pub recent: (Recent<ROWS>, Recent<COLUMNS>),
}

impl Workspace {
    pub fn new() -> Box<Workspace> {
        Box::new(Workspace {
            a: vec![Panel::new()],
            b: Panel::new(),
            cells: Cells([[0; ROWS]; 2 * COLUMNS]),
            recent: Default::default(),
        })
    }
}

/// Adds the product of two decoded panels to `cells`.
pub(crate) fn multiply(
    level: SimdLevel,
    arithmetic: &Arithmetic,
    a: &Panel<ROWS>,
    b: &Panel<COLUMNS>,
    cells: &mut Cells,
) {
    match arithmetic.rule {
        Rule::Aligned(window) => aligned::multiply(level, arithmetic, window, a, b, cells),
        Rule::Grouped(window) => aligned::multiply_groups(level, arithmetic, window, a, b, cells),
        Rule::Staged { terms, split } => staged::multiply(level, terms.into(), split, a, b, cells),
        Rule::Exact { terms } => rounded::exact(level, terms.into(), a, b, cells),
        Rule::Pairwise { terms } => rounded::pairwise(level, terms.into(), a, b, cells),
        Rule::Fused(mode) if arithmetic.d == Element::F32 => {
            rounded::fused(level, mode, a, b, cells)
        }
        Rule::Fused(mode) => plain::fused(level, mode, a, b, cells),
        Rule::Integer { saturate } => plain::integer(level, saturate, a, b, cells),
        Rule::Count { differing } => plain::count(level, differing, a, b, cells),
    }
}
