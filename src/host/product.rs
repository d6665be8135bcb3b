//! Matrix products that the host computes, in place of a vendor's library.
//!
//! Sums are taken in f64, where products of narrower types are exact, and rounded once.

use half::{bf16, f16};
use warpsim_sim::memory::{Memory, Rights};

use super::{Code, Current, Result};
use crate::Type;
use crate::data::element::round_to_odd;
use crate::trace::number;

/// A matrix for each product of a batch, in memory that the device can reach.
#[derive(Clone, Copy)]
pub struct Matrices {
    /// The first one's first element.
    pub address: u64,
    /// The type of the elements.
    pub element: Type,
    /// In elements: to the next row, the next column and the next matrix. Any may be 0.
    pub strides: [i64; 3],
}

/// A factor that is known now, or that memory will hold when the product runs.
#[derive(Clone, Copy)]
pub enum Scale {
    /// Known.
    Value(f64),
    /// At this address.
    At(u64, Type),
}

/// What turns the stored elements of a factor into its values.
#[derive(Clone, Copy, Default)]
pub struct Encoding {
    /// The float that each byte is.
    pub format: Option<number::Type>,
    /// What each element is multiplied by.
    pub scales: Option<Matrices>,
}

/// `d = finish(alpha * a * b + beta * c + bias)`. With `beta` 0, `c` is not read.
#[derive(Clone)]
#[expect(missing_docs, reason = "the formula says what they are")]
pub struct Product {
    /// The rows and the columns of `d`, the length of each sum, and the number of products.
    pub shape: [usize; 4],
    pub alpha: Scale,
    pub a: Matrices,
    pub b: Matrices,
    /// Of `a` and of `b`.
    pub encodings: [Encoding; 2],
    pub beta: Scale,
    pub c: Matrices,
    pub d: Matrices,
    pub bias: Option<Matrices>,
    pub finish: fn(f64) -> f64,
}

/// Compiles a loop apart for each usual type. Otherwise converting takes longer than multiplying.
macro_rules! by_type {
    ($type:expr, |$name:ident| $work:expr) => {
        by_type!($type, |$name| $work, F32, F16, Bf16, F64)
    };
    ($type:expr, |$name:ident| $work:expr, $($usual:ident),+) => {
        match $type {
            $(Type::$usual => {
                let $name = Type::$usual;
                $work
            })+
            $name => $work,
        }
    };
}

impl Matrices {
    /// The same elements with rows and columns exchanged.
    pub fn transposed(mut self) -> Self {
        self.strides.swap(0, 1);
        self
    }

    /// The lowest address and the length of what holds so many rows, columns and matrices.
    fn extent(&self, counts: [usize; 3]) -> Result<(u64, u64)> {
        let size = self.element.size() as i128;
        let reach =
            |axis: usize| (counts[axis] as i128 - 1) * i128::from(self.strides[axis]) * size;
        let below: i128 = (0..3).map(|axis| reach(axis).min(0)).sum();
        let bytes = (0..3).map(|axis| reach(axis).abs()).sum::<i128>() + size;
        let start = u64::try_from(i128::from(self.address) + below);
        start
            .ok()
            .zip(bytes.try_into().ok())
            .ok_or(Code::InvalidValue)
    }

    /// Visits the place of each element of one matrix, a column after another.
    #[inline(always)]
    fn each(
        &self,
        memory: &Memory,
        rights: Rights,
        [rows, columns, batch]: [usize; 3],
        mut visit: impl FnMut(*mut u8),
    ) -> Result {
        if rows == 0 || columns == 0 {
            return Ok(());
        }
        let (start, bytes) = self.extent([rows, columns, batch + 1])?;
        let span = memory.span(start, bytes, rights)?;
        let [down, across, on] = self
            .strides
            .map(|it| it.wrapping_mul(self.element.size() as i64) as isize);
        let first = (self.address - start) as isize + batch as isize * on;
        for column in 0..columns as isize {
            let top = span.as_ptr().wrapping_offset(first + column * across);
            for row in 0..rows as isize {
                visit(top.wrapping_offset(row * down));
            }
        }
        Ok(())
    }

    fn read(&self, memory: &Memory, which: [usize; 3]) -> Result<Vec<f64>> {
        by_type!(self.element, |element| self.read_as(element, memory, which))
    }

    #[inline(always)]
    fn read_as(&self, element: Type, memory: &Memory, which: [usize; 3]) -> Result<Vec<f64>> {
        let mut values = room(which[0] * which[1])?;
        self.each(
            memory,
            Rights::Read,
            which,
            #[inline(always)]
            |place| {
                let mut bytes = [0; 8];
                // SAFETY: `each` has checked that an element is there.
                unsafe { place.copy_to(bytes.as_mut_ptr(), element.size()) };
                values.push(element.decode(u64::from_le_bytes(bytes)).real());
            },
        )?;
        Ok(values)
    }

    fn write(&self, memory: &Memory, which: [usize; 3], values: &[f64]) -> Result {
        by_type!(self.element, |element| self
            .write_as(element, memory, which, values))
    }

    #[inline(always)]
    fn write_as(
        &self,
        element: Type,
        memory: &Memory,
        which: [usize; 3],
        values: &[f64],
    ) -> Result {
        let mut values = values.iter().copied();
        self.each(
            memory,
            Rights::ReadWrite,
            which,
            #[inline(always)]
            |place| {
                let value = values.next().expect("there is one for each element");
                let bits: u64 = match element {
                    Type::F16 => f16::from_f32(round_to_odd(value)).to_bits().into(),
                    Type::Bf16 => bf16::from_f32(round_to_odd(value)).to_bits().into(),
                    Type::F32 => (value as f32).to_bits().into(),
                    Type::F64 => value.to_bits(),
                    Type::I8 => value.round_ties_even() as i8 as u64,
                    _ => value as i64 as u64,
                };
                // SAFETY: `each` has checked that an element is there.
                unsafe { place.copy_from(bits.to_le_bytes().as_ptr(), element.size()) };
            },
        )
    }
}

fn room(count: usize) -> Result<Vec<f64>> {
    let mut values = Vec::new();
    values
        .try_reserve_exact(count)
        .map_err(|_| Code::OutOfMemory)?;
    Ok(values)
}

impl Encoding {
    fn read(&self, stored: Matrices, memory: &Memory, which: [usize; 3]) -> Result<Vec<f64>> {
        let mut values = stored.read(memory, which)?;
        if let Some(format) = self.format {
            values
                .iter_mut()
                .for_each(|it| *it = format.real(*it as u64));
        }
        if let Some(scales) = self.scales {
            let scales = scales.read(memory, which)?;
            values
                .iter_mut()
                .zip(scales)
                .for_each(|(it, scale)| *it *= scale);
        }
        Ok(values)
    }
}

impl Scale {
    /// The value of a type's little-endian bytes.
    pub fn of(element: Type, bytes: &[u8]) -> Self {
        let mut word = [0; 8];
        word[..bytes.len()].copy_from_slice(bytes);
        Self::Value(element.decode(u64::from_le_bytes(word)).real())
    }

    fn read(self, memory: &Memory) -> Result<f64> {
        match self {
            Self::Value(value) => Ok(value),
            Self::At(address, element) => {
                let strides = [0; 3];
                Ok(Matrices {
                    address,
                    element,
                    strides,
                }
                .read(memory, [1, 1, 0])?[0])
            }
        }
    }
}

impl Product {
    pub(super) fn perform(&self, memory: &Memory) -> Result {
        let mut batches = 0..self.shape[3];
        let done = batches.try_for_each(|batch| self.perform_one(memory, batch));
        done.map_err(|code| {
            if code == Code::InvalidValue {
                Code::IllegalAddress
            } else {
                code
            }
        })
    }

    fn perform_one(&self, memory: &Memory, batch: usize) -> Result {
        let [m, n, k, _] = self.shape;
        let (alpha, beta) = (self.alpha.read(memory)?, self.beta.read(memory)?);
        let mut sums = match beta == 0.0 {
            true => room(m * n)?,
            false => self.c.read(memory, [m, n, batch])?,
        };
        sums.resize(m * n, 0.0);
        let k = if alpha == 0.0 { 0 } else { k };
        let (a, b) = (
            self.encodings[0].read(self.a, memory, [m, k, batch])?,
            self.encodings[1].read(self.b, memory, [k, n, batch])?,
        );
        let (a, b, c, rows, depth) = (
            a.as_ptr(),
            b.as_ptr(),
            sums.as_mut_ptr(),
            m as isize,
            k as isize,
        );
        // SAFETY: all three are dense, a column after another, and of these shapes.
        unsafe { matrixmultiply::dgemm(m, k, n, alpha, a, 1, rows, b, 1, depth, beta, c, 1, rows) };
        if let Some(bias) = self.bias {
            let bias = bias.read(memory, [m, n, batch])?;
            sums.iter_mut()
                .zip(bias)
                .for_each(|(sum, bias)| *sum += bias);
        }
        sums.iter_mut().for_each(|sum| *sum = (self.finish)(*sum));
        self.d.write(memory, [m, n, batch], &sums)
    }
}

impl Current {
    /// Fails unless the factors and the result each lie in one allocation.
    pub fn check_product(&self, product: &Product) -> Result {
        let [m, n, k, batches] = product.shape;
        for (matrices, counts, rights) in [
            (product.a, [m, k, batches], Rights::Read),
            (product.b, [k, n, batches], Rights::Read),
            (product.d, [m, n, batches], Rights::ReadWrite),
        ] {
            if !counts.contains(&0) && m > 0 && n > 0 {
                let (start, bytes) = matrices.extent(counts)?;
                self.memory().span(start, bytes, rights)?;
            }
        }
        Ok(())
    }
}
