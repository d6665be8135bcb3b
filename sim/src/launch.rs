//! A launch as the core runs it, and what comes of it.

use std::io::Write;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64};

use crate::Finding;
use crate::check::Limits;
use crate::memory::{Memory, MemoryError};

/// All that the core needs besides the kernel and global memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Launch {
    /// In blocks.
    pub grid: [u32; 3],
    /// In threads.
    pub block: [u32; 3],
    /// In blocks. It divides the grid, and is all ones where there are no clusters.
    pub cluster: [u32; 3],
    /// The registers that each thread is given.
    pub registers: u32,
    /// The offsets that exist in each block's shared memory.
    pub shared: Range<u32>,
    /// The words of it, by offset, that blocks start with. Their ranks take these lists in rotation.
    pub preset_shared: Vec<Vec<(u32, u32)>>,
    /// Each thread's local addresses run from 0 to this.
    pub local_bytes: u32,
    /// The constant banks, by number.
    pub constants: Vec<Bank>,
    /// How many blocks the GPU holds at once, and so how many can wait for each other.
    pub resident_blocks: u32,
    pub multiprocessors: u32,
    /// Allocations made for this launch alone, which the caller frees after it.
    pub temporaries: Vec<u64>,
    pub limits: Limits,
    /// Picks another legal order of warps and of asynchronous completions than the canonical one.
    pub seed: Option<u64>,
}

/// The contents of a constant bank.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Bank {
    #[default]
    Empty,
    Bytes(Arc<[u8]>),
    /// All of an allocation in global memory, which is read in place.
    Global {
        address: u64,
        size: u32,
    },
}

impl Bank {
    pub fn size(&self) -> usize {
        match self {
            Bank::Empty => 0,
            Bank::Bytes(bytes) => bytes.len(),
            Bank::Global { size, .. } => *size as usize,
        }
    }
}

impl From<Vec<u8>> for Bank {
    fn from(bytes: Vec<u8>) -> Bank {
        Bank::Bytes(bytes.into())
    }
}

impl Launch {
    /// Changes part of a bank for this launch alone. The bank grows to hold it.
    pub fn patch_constants(
        &mut self,
        memory: &Memory,
        bank: u8,
        offset: u32,
        patch: &[u8],
    ) -> Result<(), MemoryError> {
        let (banks, number, start) = (&mut self.constants, usize::from(bank), offset as usize);
        banks.resize(banks.len().max(number + 1), Bank::Empty);
        let size = banks[number].size();
        let mut bytes = vec![0; size.max(start + patch.len())];
        match &banks[number] {
            Bank::Empty => {}
            Bank::Bytes(old) => bytes[..size].copy_from_slice(old),
            Bank::Global { address, .. } => memory.read(*address, &mut bytes[..size])?,
        }
        bytes[start..][..patch.len()].copy_from_slice(patch);
        banks[number] = bytes.into();
        Ok(())
    }

    /// How many blocks there are. Past `u64::MAX`, no run would reach the difference.
    pub fn blocks(&self) -> u64 {
        self.grid
            .iter()
            .fold(1, |product: u64, &size| product.saturating_mul(size.into()))
    }

    pub fn blocks_per_cluster(&self) -> u32 {
        self.cluster.iter().product()
    }

    pub fn clusters(&self) -> u64 {
        match self.cluster {
            [1, 1, 1] => self.blocks(),
            _ => self.blocks() / u64::from(self.blocks_per_cluster()),
        }
    }

    /// The place in the grid of a cluster's block. Both are numbered with x the fastest.
    pub(crate) fn block_at(&self, cluster: u64, rank: u32) -> [u32; 3] {
        let at = |number: u64, [x, y, _]: [u32; 3]| match [x, y].map(u64::from) {
            [x, _] if number < x => [number as u32, 0, 0],
            [x, y] => [number % x, number / x % y, number / x / y].map(|at| at as u32),
        };
        if self.cluster == [1; 3] {
            return at(cluster, self.grid);
        }
        let clusters = std::array::from_fn(|axis| self.grid[axis] / self.cluster[axis]);
        let (outer, inner) = (at(cluster, clusters), at(rank.into(), self.cluster));
        std::array::from_fn(|axis| outer[axis] * self.cluster[axis] + inner[axis])
    }

    pub fn threads_per_block(&self) -> u32 {
        self.block.iter().product()
    }
}

/// The host threads that a launch may use. A plain number is the most.
#[derive(Clone, Copy, Debug)]
pub struct Threads {
    pub most: usize,
    /// The calling thread works alone for this many instructions, since waking others costs more
    /// than a short launch does.
    pub alone_for: u64,
}

impl From<usize> for Threads {
    fn from(most: usize) -> Threads {
        Threads {
            most,
            alone_for: 4096,
        }
    }
}

/// Takes what kernels print, a call's text at a time, in the canonical order.
pub struct Console(Box<Print>);

type Print = dyn Fn(&[u8]) + Send + Sync;

impl Console {
    pub fn new(print: impl Fn(&[u8]) + Send + Sync + 'static) -> Console {
        Console(Box::new(print))
    }

    pub fn print(&self, text: &[u8]) {
        self.0(text)
    }
}

impl Default for Console {
    /// Standard output. A kernel cannot tell when that fails, as on a GPU.
    fn default() -> Console {
        Console::new(|text| drop(std::io::stdout().write_all(text)))
    }
}

impl std::fmt::Debug for Console {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("Console")
    }
}

/// Lets another thread watch a launch, and stop it.
#[derive(Debug, Default)]
pub struct Monitor {
    /// Blocks finished so far. It lags, and starts from 0 at each launch.
    pub blocks_done: AtomicU64,
    /// Set this to end the launch with [`Stop::Cancelled`].
    pub cancel: AtomicBool,
    /// Set while neither the host nor another launch can write unified memory. Only then is a
    /// loop that polls it a deadlock.
    pub is_unattended: AtomicBool,
    pub console: Console,
}

/// What a launch did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Outcome {
    /// Warp instructions executed, in the canonical schedule up to where it stopped.
    pub instructions: u64,
    /// The [inferred](crate::ir::Fidelity::Inferred) operations among them, sorted.
    pub inferred: Vec<&'static str>,
    /// Why it did not complete, if it did not.
    pub stop: Option<Stop>,
    /// Findings that did not stop it, each with how often it was met. If it was
    /// [cancelled](Stop::Cancelled), the last tells why and where.
    pub noted: Vec<(Finding, u64)>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    /// The first finding in the canonical schedule.
    Finding(Box<Finding>),
    /// By its [`Monitor`], or at one of its [`Limits`].
    Cancelled,
}
