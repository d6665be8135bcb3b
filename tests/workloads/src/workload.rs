use std::time::Duration;

use anyhow::{Result, bail};
use bytemuck::{Pod, bytes_of, cast_slice};

/// What an output holds before the launch, so that a missing store shows.
const UNWRITTEN: u8 = 0xa5;
/// The relative error allowed after `exp` and `log`, whose last bits differ between libraries.
const TOLERANCE: f32 = 1e-4;

/// One launch and what it must leave in its buffers.
#[derive(Clone)]
pub struct Workload {
    /// The stem of the source file.
    pub source: &'static str,
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Bytes of dynamic shared memory.
    pub shared: u32,
    pub arguments: Vec<Argument>,
    /// After this long, a launch is taken to hang.
    pub patience: Duration,
    /// Whether the outputs are floats that may be off by [`TOLERANCE`].
    pub is_approximate: bool,
}

#[derive(Clone)]
pub enum Argument {
    Value(Vec<u8>),
    Buffer {
        /// Bytes in an element.
        width: usize,
        before: Vec<u8>,
        /// `None` where the result depends on the schedule.
        after: Option<Vec<u8>>,
    },
}

impl Workload {
    /// A launch of one thread with no arguments.
    pub fn new(source: &'static str, kernel: &str) -> Self {
        let kernel = kernel.to_owned();
        Self {
            source,
            kernel,
            grid: [1; 3],
            block: [1; 3],
            shared: 0,
            arguments: Vec::new(),
            patience: Duration::from_secs(120),
            is_approximate: false,
        }
    }

    pub fn shape(self, grid: [u32; 3], block: [u32; 3]) -> Self {
        Self {
            grid,
            block,
            ..self
        }
    }

    /// Enough blocks of `block` threads for `threads` in all.
    pub fn linear(self, threads: u32, block: u32) -> Self {
        self.shape([threads.div_ceil(block), 1, 1], [block, 1, 1])
    }

    pub fn value<T: Pod>(mut self, value: T) -> Self {
        self.arguments
            .push(Argument::Value(bytes_of(&value).to_vec()));
        self
    }

    /// A buffer that must not change.
    pub fn input<T: Pod>(self, data: &[T]) -> Self {
        self.update(data, data)
    }

    /// A buffer whose every element must be written.
    pub fn output<T: Pod>(self, after: &[T]) -> Self {
        self.buffer(vec![UNWRITTEN; size_of_val(after)], Some(after))
    }

    /// An output of approximate functions.
    pub fn approximate(mut self, after: &[f32]) -> Self {
        self.is_approximate = true;
        self.output(after)
    }

    pub fn update<T: Pod>(self, before: &[T], after: &[T]) -> Self {
        self.buffer(cast_slice(before).to_vec(), Some(after))
    }

    /// A buffer whose result depends on the order in which threads run.
    pub fn unordered<T: Pod>(self, before: &[T]) -> Self {
        self.buffer::<T>(cast_slice(before).to_vec(), None)
    }

    fn buffer<T: Pod>(mut self, before: Vec<u8>, after: Option<&[T]>) -> Self {
        let after = after.map(|after| cast_slice(after).to_vec());
        self.arguments.push(Argument::Buffer {
            width: size_of::<T>(),
            before,
            after,
        });
        self
    }

    /// Compares the buffers after a run, in argument order, with the reference.
    pub fn compare(&self, buffers: &[Vec<u8>]) -> Result<()> {
        let mut buffers = buffers.iter();
        for (position, argument) in self.arguments.iter().enumerate() {
            let Argument::Buffer {
                width,
                before,
                after,
            } = argument
            else {
                continue;
            };
            let found = buffers.next().expect("one result for each buffer");
            assert_eq!(found.len(), before.len());
            let Some(after) = after.as_ref().filter(|after| *after != found) else {
                continue;
            };
            let pairs = found.chunks(*width).zip(after.chunks(*width)).enumerate();
            let mut wrong = pairs.filter(|(_, (found, expected))| !self.matches(found, expected));
            let Some((index, (found, expected))) = wrong.next() else {
                continue;
            };
            bail!(
                "{}: {} elements of argument {position} differ; element {index} is {}, not {}",
                self.kernel,
                wrong.count() + 1,
                hexadecimal(found),
                hexadecimal(expected),
            );
        }
        Ok(())
    }

    fn matches(&self, found: &[u8], expected: &[u8]) -> bool {
        let float = bytemuck::pod_read_unaligned::<f32>;
        found == expected
            || self.is_approximate && (float(found) / float(expected) - 1.0).abs() < TOLERANCE
    }
}

fn hexadecimal(element: &[u8]) -> String {
    let value = element
        .iter()
        .rev()
        .fold(0u128, |value, &byte| value << 8 | u128::from(byte));
    format!("{value:#x}")
}
