//! What the warps of a cluster have in common: shared and tensor memory, pending work, and the
//! things that they sleep on. Warps are numbered across the cluster, block after block.

mod holds;
mod pending;
mod phase;
mod reach;

use std::collections::VecDeque;

pub(crate) use holds::{COLUMNS, Hold, Span, Use};
pub use phase::PhaseBarrier;
pub(crate) use phase::Update;

use super::{Job, Lines};
use crate::Cause;
use crate::bind::POISON;
use crate::check::Landings;
use crate::ir::{AtomicOp, BLOCK_STRIDE};
use crate::memory::SLACK;
use crate::simd::lanes_mask;
use holds::Counts;
use pending::{Queues, Signal};

/// Eight bytes of shared memory that nothing has written.
const UNTOUCHED: u64 = POISON as u64 * 0x1_0000_0001;

/// The rank and the offset in a shared address.
#[inline(always)]
pub(crate) fn split(address: u32) -> (usize, u32) {
    ((address / BLOCK_STRIDE) as usize, address % BLOCK_STRIDE)
}

/// Barriers are told apart by one bit of a mask. Two that share one only wake a warp early.
#[inline(always)]
pub(crate) fn barrier_bit(address: u32) -> u64 {
    1 << (address / 8 % 64)
}

/// By column, then row.
#[derive(Clone)]
#[repr(C, align(64))]
pub(crate) struct TensorMemory([[u32; 128]; COLUMNS as usize]);

impl std::ops::Deref for TensorMemory {
    type Target = [[u32; 128]; COLUMNS as usize];

    fn deref(&self) -> &Self::Target {
        &self.0
    }
}

impl std::ops::DerefMut for TensorMemory {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.0
    }
}

impl TensorMemory {
    /// In each 32 rows of these columns, gives each row but the last the next one's word.
    pub fn shift(&mut self, columns: std::ops::Range<u32>) {
        for column in &mut self.0[columns.start as usize..columns.end as usize] {
            column
                .chunks_exact_mut(32)
                .for_each(|rows| rows.copy_within(1.., 0));
        }
    }
}

/// Why a warp sleeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Sleep {
    Phase { barrier: u32 },
    Registers,
    Columns,
    Cluster,
    Team { groups: u64 },
}

impl Sleep {
    /// Whether the warp's code tries again, so that it can be woken at any time.
    pub fn retries(self) -> bool {
        matches!(
            self,
            Sleep::Phase { .. } | Sleep::Registers | Sleep::Columns
        )
    }
}

/// One block's part.
#[derive(Clone, Default)]
pub(crate) struct Member {
    pub(in crate::machine) shared: Lines,
    /// Made when it is first used.
    pub(in crate::machine) tensor: Option<Box<TensorMemory>>,
    /// By [`Use`].
    counts: [Counts; 2],
    /// Sets of its warps. `live` is brought up to date between runs of the block.
    pub live: u64,
    pub at_cluster_barrier: u64,
    /// The barriers whose phase has changed, and whether registers or columns have been given
    /// back, since its warps were last woken.
    pub flipped: u64,
    pub freed: bool,
    /// The units of tensor memory that are allocated.
    pub units: u32,
    /// The instruction and the warp that last allocated some.
    pub allocated_by: (u32, u32),
    /// The stores to tensor memory that their warps have not waited for.
    stores: VecDeque<Hold>,
    /// In registers for each thread of one warp.
    pub spare_registers: u32,
}

#[derive(Clone, Default)]
pub(crate) struct WarpState {
    queues: Queues,
    pub sleep: Option<Sleep>,
    /// The barriers whose last test failed.
    pub failed: u64,
    pub registers: u32,
}

#[derive(Clone, Default)]
pub(crate) struct Commons {
    pub members: Vec<Member>,
    /// Empty for a kernel with no asynchronous operation.
    pub warps: Vec<WarpState>,
    pub warps_per_block: usize,
    pub(super) signals: VecDeque<Signal>,
    /// Counts the cluster's instructions and sleeps.
    pub clock: u64,
    /// Whether anything has happened that a waiting warp might be waiting for.
    pub stirred: bool,
    /// Counts the reads by which it could hear from other clusters.
    pub ordered_reads: u64,
    pub landings: Landings,
    /// By [`barrier_bit`]: a phase barrier, and the instruction and warp that it last heard from.
    heard: Vec<Option<(u32, u32, usize)>>,
}

impl Commons {
    /// Makes them those of another launch's clusters.
    pub(super) fn refit(&mut self, job: &Job) {
        let (blocks, bytes) = (
            job.launch.blocks_per_cluster() as usize,
            job.launch.shared.end,
        );
        self.abandon();
        self.warps_per_block = job.launch.threads_per_block().div_ceil(job.lanes() as u32) as usize;
        let tracked = if job.code.is_asynchronous { blocks } else { 0 };
        self.warps
            .resize_with(tracked * self.warps_per_block, WarpState::default);
        self.members.resize_with(blocks, Member::default);
        for member in &mut self.members {
            member.shared.resize(bytes as usize + SLACK, POISON);
            member.tensor = None;
        }
        let counts = self.members[..tracked]
            .iter_mut()
            .flat_map(|member| &mut member.counts);
        counts.for_each(|counts| counts.resize(bytes));
    }

    pub(super) fn reset(&mut self, job: &Job) {
        let launch = job.launch;
        self.abandon();
        for (rank, member) in self.members.iter_mut().enumerate() {
            member
                .shared
                .poison(launch.shared.start as usize..launch.shared.end as usize);
            let preset = &launch.preset_shared;
            for &(offset, word) in preset.get(rank % preset.len().max(1)).into_iter().flatten() {
                member.shared.set(offset as usize / 4, word);
            }
            if let Some(tensor) = &mut member.tensor {
                tensor.as_flattened_mut().fill(POISON);
            }
            member.live = lanes_mask(self.warps_per_block);
            (member.at_cluster_barrier, member.flipped, member.freed) = (0, 0, false);
            (member.units, member.spare_registers) = (0, 0);
            member.stores.clear();
        }
        for warp in &mut self.warps {
            (warp.sleep, warp.failed, warp.registers) = (None, 0, launch.registers);
        }
        self.clock = 0;
        self.landings.clear();
        self.heard.clear();
    }

    pub fn note_signal(&mut self, barrier: u32, instruction: u32, warp: usize) {
        self.heard.resize(64, None);
        self.heard[barrier_bit(barrier).ilog2() as usize] = Some((barrier, instruction, warp));
    }

    /// The instruction and the warp that a phase barrier last heard from, if that is still known.
    pub fn last_signal(&self, barrier: u32) -> Option<(u32, usize)> {
        let mut heard = self.heard.iter().flatten();
        heard.find(|it| it.0 == barrier).map(|it| (it.1, it.2))
    }

    /// A block's shared memory, by offset.
    #[inline(always)]
    pub fn shared(&mut self, rank: usize) -> &mut [u8] {
        self.members[rank].shared.bytes()
    }

    pub fn tensor_memory(&mut self, rank: usize) -> &mut TensorMemory {
        self.memories(rank).1
    }

    pub fn memories(&mut self, rank: usize) -> (&mut [u8], &mut TensorMemory) {
        #[cold]
        fn new() -> Box<TensorMemory> {
            Box::new(TensorMemory([[POISON; 128]; COLUMNS as usize]))
        }
        let member = &mut self.members[rank];
        (member.shared.bytes(), member.tensor.get_or_insert_with(new))
    }

    /// The word of a barrier whose address has been checked.
    #[inline(always)]
    pub fn barrier_word(&mut self, address: u32) -> &mut [u8; 8] {
        let (rank, offset) = split(address);
        &mut self.shared(rank).as_chunks_mut().0[offset as usize / 8]
    }

    /// The same word, if it has been initialised.
    #[inline(always)]
    pub fn read_barrier(&mut self, address: u32) -> Result<u64, Cause> {
        match u64::from_le_bytes(*self.barrier_word(address)) {
            UNTOUCHED => Err(bad_barrier(address, "has not been initialised")),
            word => Ok(word),
        }
    }

    /// Updates a barrier whose address has been checked, and gives its word from before.
    pub fn update_barrier(&mut self, address: u32, update: Update) -> Result<u64, Cause> {
        let old = self.read_barrier(address)?;
        let new = if update.is_polled {
            (0..update.arrivals).fold(old, |word, _| AtomicOp::Arrive.result(true, word, 0, 0))
        } else {
            let state = PhaseBarrier::from_word(old).after(update);
            state
                .map_err(|problem| bad_barrier(address, &problem))?
                .word()
        };
        *self.barrier_word(address) = new.to_le_bytes();
        if (old ^ new) >> 63 != 0 {
            self.members[split(address).0].flipped |= barrier_bit(address);
        }
        self.stirred |= old != new;
        Ok(old)
    }
}

#[cold]
fn bad_barrier(address: u32, problem: &str) -> Cause {
    Cause::Illegal(format!("the mbarrier at {address:#x} {problem}"))
}
