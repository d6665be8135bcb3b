//! Matrices in shared memory, as 64-bit descriptors lay them out.
//!
//! A tile is rows of 16-byte chunks. A row is a line of the matrix, or one value of k if the tile
//! is transposed. A pattern of 8 rows by 1, 2, 4 or 8 chunks repeats at two strides, and a swizzle
//! exchanges chunks by their address.

use std::ops::Range;

use super::Element;
use super::vector::{Chunk, Plain, Vector, by_level};
use crate::ir::Space;
use crate::{AccessKind, BadAccess, Cause, SimdLevel};

const CHUNK: usize = 16;
/// Descriptors hold addresses modulo this.
const REACH: i32 = 1 << 18;

#[derive(Clone, Copy, Debug)]
pub struct Tile {
    start: u32,
    /// The bytes from one pattern to the next along a row, and from 8 rows to the next 8.
    along: u32,
    across: u32,
    /// Where each of the first 8 rows starts.
    rows: [u32; 8],
    /// The logarithm of the chunks in a pattern's row.
    width: u32,
    /// The logarithm of the bytes that the swizzle keeps together, and the address bits that it changes.
    unit: u32,
    swizzled: i32,
    /// Which 128 bytes of 1024 the swizzle starts in.
    phase: i32,
    transposed: bool,
}

/// A block's shared memory, and the addresses in it that exist.
#[derive(Clone)]
pub(crate) struct Shared<'a> {
    pub bytes: &'a [u8],
    pub extent: Range<u32>,
}

impl Tile {
    /// `name` says whose descriptor it is.
    pub fn decode(name: &'static str, descriptor: u64, transposed: bool) -> Result<Tile, Cause> {
        let bytes = |at: u32| (descriptor >> at & 0x3fff) as u32 * CHUNK as u32;
        let (width, height, unit) = match descriptor >> 61 {
            0 => (0, 3, 4),
            1 => (3, 2, 5),
            2 => (3, 3, 4),
            4 => (2, 3, 4),
            6 => (1, 3, 4),
            mode => {
                return Err(Cause::BadDescriptor {
                    descriptor: name,
                    field: "swizzling mode",
                    problem: format!("{mode} is none of 0, 1, 2, 4 and 6"),
                });
            }
        };
        if descriptor >> 52 & 1 != 0 {
            return Err(Cause::Unsupported(
                "a matrix descriptor with an absolute leading address".into(),
            ));
        }
        let (leading, stride) = (bytes(16), bytes(32));
        let (along, across) = if transposed && width == 0 {
            (stride, leading)
        } else {
            (leading, stride)
        };
        Ok(Tile {
            start: bytes(0),
            along,
            across: across << (3 - height),
            rows: std::array::from_fn(|row| {
                (row as u32 >> height) * across + ((row as u32 % (1 << height)) << (4 + width))
            }),
            width,
            unit,
            swizzled: (16 << width) - (1 << unit),
            phase: (descriptor >> 49 & 7) as i32,
            transposed,
        })
    }

    /// Refuses a swizzle that does not go with the way that elements are transposed.
    pub fn suits(&self, name: &'static str, element: Element) -> Result<(), Cause> {
        if !self.transposed || (self.unit == 5) == (element.bits() == 32) {
            return Ok(());
        }
        Err(Cause::BadDescriptor {
            descriptor: name,
            field: "swizzling mode",
            problem: "a transposed matrix has mode 1 if, and only if, its elements have 32 bits"
                .into(),
        })
    }

    /// The addresses of the chunks that hold so many words of some groups of 8 lines.
    pub fn footprint(
        &self,
        element: Element,
        lines: Range<usize>,
        words: usize,
    ) -> impl Iterator<Item = [u32; 8]> {
        let (eights, along) = if self.transposed {
            let chunk = |line: usize| (line * element.bits()).div_ceil(8 * CHUNK);
            (
                0..words * 4 / element.bits(),
                chunk(lines.start)..chunk(lines.end),
            )
        } else {
            (lines.start / 8..lines.end / 8, 0..words / 4)
        };
        eights.flat_map(move |eight| {
            (along.clone()).map(move |along| self.addresses::<Plain<4>>(eight, along))
        })
    }

    /// The address of the byte in which element `k` of a line starts.
    pub fn element(&self, element: Element, line: usize, k: usize) -> u32 {
        let (row, index) = if self.transposed {
            (k, line)
        } else {
            (line, k)
        };
        let in_chunk = 8 * CHUNK / element.bits();
        let packed = match element {
            Element::E3M2 | Element::E2M3 => 6,
            Element::E2M1InByte => 4,
            _ => element.bits(),
        };
        self.chunk(row, index / in_chunk) + (index % in_chunk * packed / 8) as u32
    }

    /// The address of one chunk.
    pub fn chunk(&self, row: usize, along: usize) -> u32 {
        self.addresses::<Plain<8>>(row / 8, along)[row % 8]
    }

    /// The addresses of chunk `along` of the 8 rows from `8 * eight`.
    #[inline(always)]
    fn addresses<V: Vector>(&self, eight: usize, along: usize) -> [u32; 8] {
        let (along, mut addresses) = (along as u32, [0; 8]);
        let inside = (along & ((1 << self.width) - 1)) * CHUNK as u32;
        let first =
            self.start + eight as u32 * self.across + (along >> self.width) * self.along + inside;
        for row in (0..8).step_by(V::LANES) {
            let address = V::load(&self.rows, row)
                .add(V::splat(first as i32))
                .and(V::splat(REACH - 1));
            let flips = address
                .shr(7)
                .sub(V::splat(self.phase))
                .shl(self.unit)
                .and(V::splat(self.swizzled));
            address.xor(flips).store(&mut addresses, row);
        }
        addresses
    }

    /// The chunks at [`Tile::addresses`], with a byte for each padded element. An error is an
    /// address that does not exist.
    #[inline(always)]
    fn fetch<V: Vector>(
        &self,
        shared: &Shared,
        element: Element,
        eight: usize,
        along: usize,
    ) -> Result<[Chunk; 8], u32> {
        let (addresses, bytes) = (
            self.addresses::<V>(eight, along),
            &shared.bytes[..shared.extent.end as usize],
        );
        let allowed = shared.extent.start as i32..=bytes.len() as i32 - CHUNK as i32;
        for row in (0..8).step_by(V::LANES) {
            let address = V::load(&addresses, row);
            if V::splat(*allowed.start()).any_above(address)
                || address.any_above(V::splat(*allowed.end()))
            {
                return Err(addresses
                    .into_iter()
                    .find(|&address| !allowed.contains(&(address as i32)))
                    .unwrap_or(0));
            }
        }
        let mut chunks = [[0; CHUNK]; 8];
        for row in 0..8 {
            // SAFETY: just checked.
            chunks[row] = unsafe { *bytes.as_ptr().add(addresses[row] as usize).cast() };
        }
        Ok(match element {
            Element::E3M2 | Element::E2M3 => unpack_all(chunks, 6, 0),
            Element::E2M1InByte => unpack_all(chunks, 4, 2),
            _ => chunks,
        })
    }

    /// Fills `words` for the lines from `first`, which is a multiple of 8.
    pub(crate) fn read<const LINES: usize>(
        &self,
        level: SimdLevel,
        shared: &Shared,
        element: Element,
        first: usize,
        words: &mut [[u32; LINES]],
    ) -> Result<(), Cause> {
        let result = match (self.transposed, element.bits()) {
            (false, _) => {
                by_level!(level, 8, V => self.read_lines::<V, LINES>(shared, element, first, words))
            }
            (true, 32) => {
                by_level!(level, 8, V => self.read_transposed::<V, LINES, 4>(shared, Element::Tf32, first, words))
            }
            (true, 16) => {
                by_level!(level, 8, V => self.read_transposed::<V, LINES, 2>(shared, Element::F16, first, words))
            }
            (true, _) => {
                by_level!(level, 8, V => self.read_transposed::<V, LINES, 1>(shared, element, first, words))
            }
        };
        result.map_err(|address| {
            Cause::OutOfBounds(BadAccess {
                kind: AccessKind::Load,
                space: Space::Shared,
                address: address.into(),
                bytes: CHUNK as _,
            })
        })
    }

    #[inline(always)]
    fn read_lines<V: Vector, const LINES: usize>(
        &self,
        shared: &Shared,
        element: Element,
        first: usize,
        words: &mut [[u32; LINES]],
    ) -> Result<(), u32> {
        for (along, words) in words.as_chunks_mut::<4>().0.iter_mut().enumerate() {
            for eight in 0..LINES / 8 {
                let chunks = self.fetch::<V>(shared, element, first / 8 + eight, along)?;
                for line in (0..8).step_by(V::LANES) {
                    let mut lines = [V::splat(0); 4];
                    for (at, lines) in lines.iter_mut().enumerate() {
                        *lines = V::join(|four| chunks[line + 4 * four + at]);
                    }
                    for (word, words) in V::transpose(lines).into_iter().zip(&mut *words) {
                        word.store(words, 8 * eight + line);
                    }
                }
            }
        }
        Ok(())
    }

    /// For elements of `SIZE` bytes.
    #[inline(always)]
    fn read_transposed<V: Vector, const LINES: usize, const SIZE: usize>(
        &self,
        shared: &Shared,
        element: Element,
        first: usize,
        words: &mut [[u32; LINES]],
    ) -> Result<(), u32> {
        // Eight values of k, and eight lines, at a time.
        for (eight, words) in words.chunks_exact_mut(2 * SIZE).enumerate() {
            for start in (0..LINES).step_by(8) {
                let byte = (first + start) * SIZE;
                let mut chunks = [self.fetch::<V>(shared, element, eight, byte / CHUNK)?; 2];
                if SIZE == 4 {
                    chunks[1] = self.fetch::<V>(shared, element, eight, byte / CHUNK + 1)?;
                }
                for (at, words) in words[..2 * SIZE].iter_mut().enumerate() {
                    for line in (0..8).step_by(V::LANES) {
                        let mut word = V::splat(0);
                        for part in 0..4 / SIZE {
                            let (k, skipped) =
                                (at * 4 / SIZE + part, if SIZE == 1 { byte & 8 } else { 0 });
                            let lines = match SIZE {
                                4 => V::join(|four| chunks[line / 4 + four][k]),
                                _ => V::widen::<SIZE>(&chunks[0][k][skipped + line * SIZE..]),
                            };
                            word = word.or(lines.shl((8 * SIZE * part) as u32));
                        }
                        word.store(words, start + line);
                    }
                }
            }
        }
        Ok(())
    }
}

#[inline(never)]
fn unpack_all(chunks: [Chunk; 8], bits: usize, shift: u32) -> [Chunk; 8] {
    chunks.map(|chunk| unpack(chunk, bits).map(|code| code << shift))
}

/// Gives a byte to each of the sixteen codes of `bits` that a chunk starts with.
pub(crate) fn unpack(chunk: Chunk, bits: usize) -> Chunk {
    let (low, high) = (
        u128::from_le_bytes(chunk) as u64,
        (u128::from_le_bytes(chunk) >> (8 * bits)) as u64,
    );
    std::array::from_fn(|at| {
        (if at < 8 { low } else { high } >> (at % 8 * bits)) as u8 & ((1 << bits) - 1)
    })
}
