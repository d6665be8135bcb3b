//! Matrix micro-ops. Lanes that are not active take part with what their registers hold, and are
//! not written. An operand is the registers from the one named, and `None` is all zeros.
//!
//! Most use *fragments*, in a warp of 32 lanes. A fragment is a register that holds 8 lines of four
//! words: lane `4 * line + word`. Lines are the rows of A, C and D, and the columns of B. For f64
//! a fragment is two registers, with the low and the high words of four elements of each line.

use super::{Dst, Flag, Reg, Src, TensorProduct};
use crate::matrix::Arithmetic;

#[derive(Clone, Debug, PartialEq)]
pub enum Matrix {
    Product(Box<Product>),
    Listed(Box<ListedProduct>),
    Blocks(Box<BlockProduct>),
    Tensor(Box<TensorProduct>),
    /// Between the 16 bytes that each lane has in the four registers from `rows`, and `count`
    /// fragments. The first 8 lanes' rows make the first fragment.
    Arrange {
        rows: Reg,
        fragments: Dst,
        count: u8,
        arrangement: Arrangement,
        to_rows: bool,
    },
    /// Transposes a fragment of 8 by 8 half-words.
    Transpose {
        dst: Dst,
        value: Src,
    },
}

impl Matrix {
    /// Whether it holds memory until a [queue](super::Queue) lets it complete.
    pub(crate) fn is_asynchronous(&self) -> bool {
        match self {
            Matrix::Product(product) => matches!(product.b, Factor::Shared { .. }),
            Matrix::Tensor(_) => true,
            _ => false,
        }
    }
}

/// What a fragment's lines are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Arrangement {
    /// The rows. Each is first unpacked from codes of so many bits, if those are not 8.
    Rows { bits: u8 },
    /// The columns of 8 rows of half-words.
    HalfColumns,
    /// The columns of 16 rows of bytes, unpacked likewise, which make two fragments. Not to rows.
    ByteColumns { bits: u8 },
    /// In each word, two bytes of one of the first 8 columns of 8 rows, and then two of the column
    /// 8 further on. Only to rows.
    PairedByteColumns,
}

/// `D = A * B + C` for one warp, on fragments.
///
/// The fragments of a factor follow k, and for 16 rows the upper 8 come before the lower. Those of
/// C and D go by groups of 8 columns, and then by upper and lower rows. A lane has two adjacent
/// columns, in one word or in two fragments.
#[derive(Clone, Debug, PartialEq)]
pub struct Product {
    pub arithmetic: Arithmetic,
    /// 8 or 16.
    pub rows: u8,
    /// A multiple of 8, which is 8 if B is in registers.
    pub columns: u16,
    /// The words that a row of A stores: a multiple of 4, or of 8 for f64.
    pub words: u8,
    pub a: Factor,
    pub b: Factor,
    pub c: Dst,
    /// Whether C counts. It must be uniform.
    pub accumulate: Flag,
    pub d: Dst,
    pub sparsity: Option<Sparsity>,
    /// With [`Arithmetic::scaling`]: the factors of A's upper and lower rows in the first two lanes
    /// of each four, and those of B in the first.
    pub scales: [Src; 2],
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Factor {
    Registers(Dst),
    /// In shared memory. Each four warps have 64 rows of A between them. A product whose B is
    /// there joins [`Queue::Matrix`](super::Queue::Matrix).
    Shared {
        descriptor: [Src; 2],
        transposed: bool,
    },
}

/// Where the stored half of each row of A lies. Each four lanes describe an upper and a lower row.
/// One, two or all of them do so, as the rows need, and `selector` says which.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Sparsity {
    pub metadata: Src,
    pub selector: u8,
}

/// Square products side by side, in a warp of 64 lanes. It ignores the mask, and writes all lanes.
///
/// The rows of all the blocks of A, and the columns of those of B, are 16, 32 or 64 *lines*. Each
/// line has every so many lanes, from that of its own number. Along k it takes up to 4 registers from
/// each of its lanes in turn (all 6 for 6-bit elements), and then the next 4.
#[derive(Clone, Debug, PartialEq)]
pub struct BlockProduct {
    pub arithmetic: Arithmetic,
    /// The rows and the columns of a block: 4, 16 or 32.
    pub size: u8,
    pub a: Vec<Reg>,
    pub b: Vec<Reg>,
    /// None for zeros. Neither these nor those of A may be in D, other than C in the same place.
    pub c: Vec<Dst>,
    pub d: Vec<Reg>,
    /// For each line of A: which register of C and D has that row, and from which lane. An f64 has
    /// its high word in the next.
    pub results: Vec<(u8, u8)>,
    /// For a sparse A: two bits for each element of the same lane, its place among four.
    pub metadata: Option<Src>,
    /// With [`Arithmetic::scaling`]: for A and B, the factor for a line's `n`th 32 elements, in the
    /// low byte of its `n`th lane.
    pub scales: [Src; 2],
}

/// Products in any layout, which is slower.
#[derive(Clone, Debug, PartialEq)]
pub struct ListedProduct {
    pub arithmetic: Arithmetic,
    /// A, B, C and D, each with its number of registers.
    pub operands: [(Dst, u16); 4],
    pub parts: Vec<Listing>,
}

/// A product of up to 16 rows by 8 columns, with elements of at most 32 bits. Places count an
/// operand's elements: through a lane's word, then through the lanes, then through the registers.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    /// For each row of A and each column of B, the places of its elements. They fill whole words.
    pub rows: Vec<Vec<u16>>,
    pub columns: Vec<Vec<u16>>,
    pub results: Vec<ListedResult>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ListedResult {
    pub row: u8,
    pub column: u8,
    pub c: u16,
    pub d: u16,
}

impl Product {
    /// How many registers A, B and the accumulators take, were they all in registers.
    pub fn registers(&self) -> [u16; 3] {
        let (halves, words) = (u16::from(self.rows / 8), u16::from(self.words));
        let b_words = words << u16::from(self.sparsity.is_some());
        let accumulators = halves * self.columns * self.arithmetic.d.bits() as u16 / 128;
        [halves * words / 4, b_words / 4, accumulators]
    }
}
