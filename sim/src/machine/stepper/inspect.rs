//! What a stopped machine holds. Only blocks that have started and not left have anything.

use std::ops::Range;

use super::{Machine, Stepper, WarpId};
use crate::bind::POISON;
use crate::bind::op::word;
use crate::ir::{Flag, Src, Value};
use crate::machine::block::Block;
use crate::machine::warp::{Warp, thread_at};
use crate::machine::{Cluster, Use};
use crate::memory::Memory;
use crate::simd::lanes_mask;
use crate::{Launch, Waiter};

/// A warp that has started.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WarpState {
    /// The index of the instruction that it goes on at.
    pub next: u32,
    pub active: u64,
    pub has_exited: bool,
    /// Whether it waits for nothing but its slice.
    pub is_ready: bool,
    /// The other groups of lanes, each with the instruction that it goes on at.
    pub parked: Vec<(u64, u32)>,
}

/// A block's barrier that some warps have arrived at. Sets of warps are masks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BarrierState {
    pub id: u32,
    pub arrived: u64,
    pub missing: u64,
    /// How many threads complete it, unless that is all that are live.
    pub threads: Option<u32>,
}

/// Memory that asynchronous work is still using.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pending {
    /// The index of the instruction that issued it, and the warp that ran that.
    pub instruction: u32,
    pub warp: WarpId,
    pub writes: bool,
    /// Whether `runs` are columns of tensor memory, and not offsets in shared memory.
    pub is_tensor: bool,
    pub runs: Vec<Range<u32>>,
    /// The phase barrier that it tells when it completes.
    pub barrier: Option<u32>,
}

fn number_in(shape: [u32; 3], place: [u32; 3]) -> u64 {
    let ([x, y, z], [width, height, _]) = (place.map(u64::from), shape.map(u64::from));
    (z * height + y) * width + x
}

impl Launch {
    /// The place in the grid of the block with this number.
    pub fn block_place(&self, block: u64) -> [u32; 3] {
        let [x, y, _] = self.grid.map(u64::from);
        [block % x, block / x % y, block / x / y].map(|at| at as u32)
    }

    pub fn block_number(&self, place: [u32; 3]) -> u64 {
        number_in(self.grid, place)
    }

    /// The place in its block of the thread with this number.
    pub fn thread_place(&self, thread: u32) -> [u32; 3] {
        thread_at(self.block, thread)
    }

    /// The number of a block's cluster, and its rank there.
    pub fn cluster_of(&self, block: u64) -> (u64, usize) {
        let place = self.block_place(block);
        let each = |of: [u32; 3], f: fn(u32, u32) -> u32| {
            std::array::from_fn(|axis| f(of[axis], self.cluster[axis]))
        };
        let outer = number_in(each(self.grid, |a, b| a / b), each(place, |a, b| a / b));
        (
            outer,
            number_in(self.cluster, each(place, |a, b| a % b)) as usize,
        )
    }

    /// The number of the block that has this rank in the cluster of `block`.
    pub fn peer(&self, block: u64, rank: u32) -> u64 {
        self.block_number(self.block_at(self.cluster_of(block).0, rank))
    }
}

impl Machine {
    fn clusters(&self) -> impl Iterator<Item = (u64, &Cluster)> {
        let own = self.cluster.iter().map(|(number, it)| (*number, &**it));
        let paused = self.waiting.iter();
        own.chain(paused.filter_map(|(number, it)| Some((*number, it.as_deref()?))))
    }

    #[inline]
    fn find(&self, launch: &Launch, block: u64) -> Option<(&Cluster, usize)> {
        if block == self.running.block && !self.ended {
            return Some((&self.cluster.as_ref()?.1, self.rank));
        }
        let (number, rank) = launch.cluster_of(block);
        Some((self.clusters().find(|it| it.0 == number)?.1, rank))
    }

    /// How many instructions a warp has executed, unless its block has left.
    pub fn executed(&self, launch: &Launch, id: WarpId) -> Option<u64> {
        if let Some((cluster, rank)) = self.find(launch, id.block) {
            return Some(cluster.blocks[rank].warps.get(id.warp as usize)?.executed);
        }
        let (number, later) = (launch.cluster_of(id.block).0, self.baton.later());
        if let Some(following) = &self.following {
            return (!following.has_started(number)).then_some(0);
        }
        let is_queued =
            self.first.contains(&number) || self.waiting.iter().any(|it| it.0 == number);
        (is_queued || number >= later.max(self.first.end)).then_some(0)
    }

    pub fn has_exited(&self, launch: &Launch, id: WarpId) -> bool {
        match self.find(launch, id.block) {
            Some((cluster, rank)) => cluster.blocks[rank].live >> id.warp & 1 == 0,
            None => self.executed(launch, id).is_none(),
        }
    }

    /// About how many bytes it takes.
    pub fn size(&self) -> usize {
        let warp =
            |warp: &Warp| warp.rows.size() + warp.words.size() + 64 * warp.stack.held().len();
        let cluster = |(_, cluster): (u64, &Cluster)| {
            let warps = cluster.blocks.iter().flat_map(|block| &block.warps);
            let members = cluster.commons.members.iter();
            let memories =
                members.map(|it| it.shared.size() + it.tensor.as_deref().map_or(0, size_of_val));
            warps.map(warp).sum::<usize>() + memories.sum::<usize>()
        };
        self.clusters().map(cluster).sum()
    }
}

impl Stepper<'_> {
    pub fn launch(&self) -> &Launch {
        self.context.job.launch
    }

    pub fn memory(&self) -> &Memory {
        self.context.job.memory
    }

    /// The blocks that have started and not left, in rising order.
    pub fn blocks(&self) -> Vec<u64> {
        let blocks = self.machine.clusters().flat_map(|(_, it)| &it.blocks);
        let mut numbers = Vec::from_iter(blocks.map(|it| self.launch().block_number(it.place)));
        numbers.sort_unstable();
        numbers
    }

    #[inline]
    fn block(&self, block: u64) -> Option<&Block> {
        let (cluster, rank) = self.machine.find(self.launch(), block)?;
        Some(&cluster.blocks[rank])
    }

    #[inline]
    fn started(&self, id: WarpId) -> Option<&Warp> {
        let warp = self.block(id.block)?.warps.get(id.warp as usize)?;
        warp.next.and(Some(warp))
    }

    /// The index of the instruction that a warp goes on at.
    #[inline]
    pub fn next_instruction(&self, id: WarpId) -> Option<u32> {
        self.started(id)?.next
    }

    pub fn warp(&self, id: WarpId) -> Option<WarpState> {
        let (block, warp) = (self.block(id.block)?, self.started(id)?);
        let parked = warp.groups.parked.iter();
        Some(WarpState {
            next: warp.next?,
            active: warp.words.mask(word::ACTIVE) & lanes_mask(self.context.job.lanes()),
            has_exited: block.live >> id.warp & 1 == 0,
            is_ready: block.ready >> id.warp & 1 != 0,
            parked: parked.map(|group| (group.lanes, group.next)).collect(),
        })
    }

    /// One lane of a source, unless it is a register that the code never uses. Temporaries keep
    /// their values until the warp's next instruction.
    pub fn source(&self, id: WarpId, src: Src, lane: usize) -> Option<u32> {
        let (warp, layout) = (self.started(id)?, &self.gated.layout);
        let read = |place: u16| match src.is_vector() {
            true => (lane < self.context.job.lanes())
                .then(|| warp.rows.get(2 * usize::from(place) + lane)),
            false => Some(warp.words.get(place.into())),
        };
        let value = match src.value {
            Value::Reg(reg) => read(layout.find(reg)?)?,
            Value::Special(special) => read(layout.special(special))?,
            Value::Imm(bits) => bits,
            Value::Const { bank, offset } => self.context.job.bank_word(bank, offset),
        };
        Some(value & !src.clear ^ src.flip)
    }

    /// The same for every lane, and then zeros.
    pub fn row(&self, id: WarpId, src: Src) -> Option<[u32; 64]> {
        let (mut row, lanes) = ([0; 64], self.context.job.lanes());
        match src.value {
            Value::Reg(reg) if reg.is_vector() => {
                let first = 8 * usize::from(self.gated.layout.find(reg)?);
                let words = self.started(id)?.rows.view()[first..].as_chunks().0;
                for (word, bytes) in row[..lanes].iter_mut().zip(words) {
                    *word = u32::from_le_bytes(*bytes) & !src.clear ^ src.flip;
                }
            }
            _ if src.is_vector() => (0..lanes)
                .try_for_each(|lane| self.source(id, src, lane).map(|word| row[lane] = word))?,
            _ => row[..lanes].fill(self.source(id, src, 0)?),
        }
        Some(row)
    }

    /// The lanes that have a flag.
    pub fn flag(&self, id: WarpId, flag: Flag) -> Option<u64> {
        let lanes = self.context.job.lanes();
        let bits = match flag {
            Flag::Const(value) => u64::from(value).wrapping_neg(),
            Flag::Reg { reg, invert } => {
                let half = |at| self.source(id, reg.plus(at).into(), 0).map(u64::from);
                let high = if lanes == 64 { half(1).unwrap_or(0) } else { 0 };
                (half(0)? | high << 32) ^ u64::from(invert).wrapping_neg()
            }
        };
        Some(bits & lanes_mask(lanes))
    }

    /// The word of a thread's local memory that has this address.
    pub fn local(&self, id: WarpId, lane: usize, address: u32) -> Option<u32> {
        let lanes = self.context.job.lanes();
        let exists = address < self.launch().local_bytes && lane < lanes;
        exists.then_some(
            self.started(id)?
                .stack
                .word(address, lane.min(lanes - 1), lanes),
        )
    }

    /// A word of a block's tensor memory.
    pub fn tensor(&self, block: u64, row: usize, column: usize) -> Option<u32> {
        let (cluster, rank) = self.machine.find(self.launch(), block)?;
        match &cluster.commons.members[rank].tensor {
            Some(memory) => memory.get(column)?.get(row).copied(),
            None => (row < 128 && column < 512).then_some(POISON),
        }
    }

    /// A block's shared memory, by offset.
    pub fn shared_bytes(&self, block: u64) -> Option<&[u8]> {
        let (cluster, rank) = self.machine.find(self.launch(), block)?;
        Some(&cluster.commons.members[rank].shared.view()[..self.launch().shared.end as usize])
    }

    /// The same, for an experiment to change.
    pub fn shared(&mut self, block: u64) -> Option<&mut [u8]> {
        let end = self.launch().shared.end as usize;
        let (cluster, rank) = find_mut(self.machine, self.context.job.launch, block)?;
        Some(&mut cluster.commons.shared(rank)[..end])
    }

    /// What the lanes of a warp that is not ready wait for.
    pub fn waiters(&mut self, id: WarpId) -> Vec<Waiter> {
        let (job, warp) = (self.context.job, id.warp as usize);
        let waits = self
            .warp(id)
            .is_some_and(|it| !it.is_ready && !it.has_exited);
        let found = find_mut(self.machine, job.launch, id.block).filter(|_| waits);
        found.map_or(Vec::new(), |(cluster, rank)| {
            let sleep = cluster.awaited(rank * cluster.commons.warps_per_block + warp);
            cluster.blocks[rank].waiters(job, warp, sleep)
        })
    }

    pub fn barriers(&self, block: u64) -> Vec<BarrierState> {
        let all = self.block(block).into_iter().flat_map(|block| {
            (0..)
                .zip(&block.barriers)
                .map(|(id, barrier)| BarrierState {
                    id,
                    arrived: barrier.arrived,
                    missing: block.live & !barrier.arrived,
                    threads: barrier.threads,
                })
        });
        all.filter(|barrier| barrier.arrived != 0).collect()
    }

    /// What is pending on a block's memories.
    pub fn pending(&self, block: u64) -> Vec<Pending> {
        let Some((cluster, rank)) = self.machine.find(self.launch(), block) else {
            return Vec::new();
        };
        let (commons, each) = (&cluster.commons, cluster.commons.warps_per_block);
        let own = commons.holds().filter(|(hold, _)| hold.span.rank == rank);
        own.map(|(hold, barrier)| Pending {
            instruction: hold.instruction,
            warp: WarpId {
                block: self.launch().peer(block, (hold.warp / each) as u32),
                warp: (hold.warp % each) as u32,
            },
            writes: hold.span.usage == Use::Write,
            is_tensor: hold.span.is_tensor(),
            runs: hold.span.runs().map(|(_, run)| run).collect(),
            barrier,
        })
        .collect()
    }
}

fn find_mut<'m>(
    machine: &'m mut Machine,
    launch: &Launch,
    block: u64,
) -> Option<(&'m mut Cluster, usize)> {
    let (wanted, rank) = launch.cluster_of(block);
    let own = machine.cluster.iter_mut().map(|(number, it)| (*number, it));
    let paused = machine.waiting.iter_mut();
    let mut all = own.chain(paused.filter_map(|(number, it)| Some((*number, it.as_mut()?))));
    Some((all.find(|it| it.0 == wanted)?.1, rank))
}
