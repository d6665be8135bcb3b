//! When an instruction's accesses and operations complete.

use super::port::{Outbox, Port};
use super::scheduler::Scheduler;
use super::warp::{Due, Warp};
use crate::ir::{
    AsyncOp, Class, Direction, Matrix, MicroOp, Program, Queue, Route, TensorMemoryOp,
};
use crate::observer::ProductSize;
use crate::timing::costs::Cost;
use crate::timing::counts::Counts;
use crate::timing::memory::{Effect, Event, Kind, LINE_BYTES, Piece, SECTOR_BYTES};
use crate::timing::time::Time;
use crate::timing::{Reason, classify};

/// A warp's latest groups of matrix products are told apart, up to this many.
const MOST_GROUPS: usize = 8;

/// One instruction that has issued, and all that it reaches.
pub(super) struct Playing<'a> {
    pub program: &'a Program,
    pub cost: &'a Cost,
    pub warp: &'a mut Warp,
    pub scheduler: &'a mut Scheduler,
    pub port: &'a mut Port,
    pub out: Outbox<'a>,
    pub counts: &'a mut Counts,
    pub schedulers: u64,
    /// When it issued, and when it left its pipe's queue.
    pub now: Time,
    pub start: Time,
    /// When its results are written, and when it tells its barriers.
    pub written: Due,
    pub signalled: Time,
    /// When the copy or the product that it starts is done.
    pub completes: Option<Time>,
}

impl Playing<'_> {
    pub fn play(&mut self, event: &Event, pieces: &mut [Piece]) {
        let (model, latency) = (self.out.model, Time::from(self.cost.latency));
        let issues = &mut self.counts.instructions[event.instruction as usize];
        issues.sectors += sectors(pieces);
        match event.effect {
            Effect::Shared { passes, least } => {
                issues.passes += u64::from(passes);
                issues.conflicts += u64::from(passes - least);
                self.shared(passes.into());
            }
            Effect::Remote { bytes } => {
                let done = self.remote(bytes.into());
                self.finish(done, Reason::LongScoreboard);
            }
            Effect::Constant { address, distinct } => {
                self.constant(address, model.constant_cache.miss);
                self.take_turn(
                    self.start,
                    Time::from(distinct) * Time::from(self.cost.interval),
                );
                self.finish(
                    self.start + Time::from(distinct) * latency,
                    Reason::ShortScoreboard,
                );
            }
            Effect::Global {
                kind: Kind::Read, ..
            } if self.cost.class == Class::Constant => {
                for piece in pieces {
                    self.constant(piece.line * LINE_BYTES, model.constant_cache.miss);
                }
            }
            Effect::Global {
                kind,
                bytes,
                cached,
            } => {
                let done = self.global(kind, bytes.into(), cached, pieces);
                self.finish(done, Reason::LongScoreboard);
            }
            Effect::Operation { micro_op, lanes } => {
                self.operation(&self.program.ops[micro_op as usize], lanes.into(), pieces)
            }
            Effect::Product(size) => {
                let is_paired = |op: &MicroOp| matches!(op, MicroOp::Matrix(Matrix::Tensor(product)) if product.paired);
                let ops = self
                    .program
                    .ops_of(&self.program.instructions[event.instruction as usize]);
                self.product(
                    Queue::TensorCore,
                    size,
                    self.schedulers << u32::from(ops.iter().any(is_paired)),
                );
            }
        }
    }

    fn finish(&mut self, done: Time, reason: Reason) {
        let reason = if done >= self.written.0 {
            reason
        } else {
            self.written.1
        };
        self.written = (self.out.tickets.join(done, self.written.0), reason);
    }

    /// Keeps the instruction in its queue until `start`, and in its pipe for at least `cycles`.
    fn take_turn(&mut self, start: Time, cycles: Time) {
        self.start = self.start.max(start);
        self.scheduler
            .occupy(self.cost, self.start, cycles.max(self.cost.interval.into()));
    }

    fn shared(&mut self, passes: u64) {
        let model = self.out.model;
        let start = self
            .port
            .pass(usize::from(!model.l1.holds_shared), self.now, passes);
        self.take_turn(start, 0);
        let latency = Time::from(model.classes[&Class::Shared].latency);
        let extra = passes.saturating_sub(1) * Time::from(model.shared.pass_latency);
        self.finish(self.start + latency + extra, Reason::ShortScoreboard);
    }

    fn remote(&mut self, bytes: u64) -> Time {
        let figures = &self.out.model.asynchronous;
        self.port.remote.take(
            self.start,
            bytes as f64 / f64::from(figures.remote_bytes.max(1)),
        );
        self.port.remote.free() + Time::from(figures.remote_latency)
    }

    fn constant(&mut self, address: u64, miss: u16) {
        let line = address / u64::from(self.out.model.constant_cache.line_bytes.get());
        let arrives = self.port.constants.fetch(line, self.start, miss);
        self.finish(
            arrives + Time::from(self.cost.latency),
            Reason::ShortScoreboard,
        );
    }

    fn global(&mut self, kind: Kind, bytes: u64, cached: bool, pieces: &[Piece]) -> Time {
        let model = self.out.model;
        let passes = bytes
            .div_ceil(model.l1.bytes.get().into())
            .max(pieces.len() as u64);
        self.counts.l1_cycles += passes;
        let start = self
            .port
            .pass(0, self.now, passes)
            .max(self.port.unblocked(model));
        self.take_turn(start, 0);
        if kind == Kind::Read && cached {
            let hit = self.start
                + Time::from(self.cost.latency)
                + passes.saturating_sub(self.cost.interval.into());
            let (done, missed) = self.port.load(&mut self.out, self.start, hit, pieces);
            self.counts.l1_sectors += sectors(pieces);
            self.counts.l1_misses += u64::from(missed);
            return done;
        }
        let done = self.port.send_all(&mut self.out, self.start, pieces, kind);
        if kind != Kind::Read {
            self.port.keep(if cached { pieces } else { &[] });
            self.warp.stores = self.out.tickets.join(self.warp.stores, done);
        }
        done
    }

    /// Starts work that tells its barrier when it is done.
    fn signal(&mut self, done: Time) {
        (self.signalled, self.completes) = (done, Some(done));
    }

    fn enqueue(&mut self, queue: Queue, done: Time) {
        self.completes = Some(done);
        let last = &mut self.warp.queues[queue as usize];
        *last = self.out.tickets.join(*last, done);
    }

    /// A product from shared memory, which keeps so many matrix `pipes` busy.
    fn product(&mut self, queue: Queue, size: ProductSize, pipes: u64) {
        let (model, figures) = (self.out.model, &self.out.model.matrix);
        let [a, b] = size.shared_bytes;
        let arithmetic = (size.bit_products / 16).div_ceil(figures.asynchronous_rate.max(1).into());
        let reading = u64::from(a + b).div_ceil(4 * u64::from(model.shared.banks));
        let cycles = arithmetic
            .max(reading)
            .max(figures.shortest[usize::from(a == 0)].into());
        self.take_turn(self.start, cycles);
        self.counts.pipes[usize::from(self.cost.pipe)] +=
            (arithmetic * pipes).saturating_sub(self.cost.interval.into());
        self.counts.matrix_multiply_adds += size.multiply_adds * pipes / self.schedulers;
        self.enqueue(queue, self.start + cycles + Time::from(figures.completion));
    }

    fn operation(&mut self, op: &MicroOp, lanes: u64, pieces: &mut [Piece]) {
        match (op, classify::product(op)) {
            (MicroOp::Async(operation), _) => self.asynchronous(operation.op, lanes, pieces),
            (MicroOp::Fence, _) => {
                let trip = self.now + Time::from(self.out.model.caches[0].latency.get());
                let until = self.out.tickets.join(trip, self.warp.stores);
                self.warp.hold((until, Reason::Membar), self.out.tickets);
            }
            (_, Some((_, size))) if size.shared_bytes != [0; 2] => {
                self.product(Queue::Matrix, size, 1)
            }
            (_, Some((_, size))) => self.counts.matrix_multiply_adds += size.multiply_adds,
            _ => {}
        }
    }

    fn asynchronous(&mut self, op: AsyncOp, lanes: u64, pieces: &mut [Piece]) {
        let (model, queues) = (self.out.model, self.warp.queues);
        let barrier = self.start + Time::from(model.classes[&Class::Shared].latency);
        self.signalled = barrier;
        match op {
            AsyncOp::CopyLanes { bytes, .. } => {
                // Only the widest copies can go past the L1, and they usually do.
                let done = self.global(
                    Kind::Read,
                    lanes * u64::from(bytes),
                    bytes < 16,
                    distinct(pieces),
                );
                self.enqueue(Queue::LaneCopies, done);
            }
            AsyncOp::Commit(Queue::Matrix) => {
                self.warp.groups.push_front(queues[Queue::Matrix as usize]);
                self.warp.groups.truncate(MOST_GROUPS);
            }
            AsyncOp::Commit(queue) => self.finish(queues[queue as usize], Reason::LongScoreboard),
            AsyncOp::Drain(queue) => self.warp.hold(
                (queues[queue as usize], Reason::LongScoreboard),
                self.out.tickets,
            ),
            AsyncOp::AwaitTeam { left } => {
                let until = self.warp.groups.get(left.into()).copied().unwrap_or(0);
                self.warp.hold((until, Reason::Gmma), self.out.tickets);
            }
            AsyncOp::TestPhase if std::mem::take(&mut self.warp.has_woken) => {
                self.written.0 = self.start
            }
            AsyncOp::Arrive { .. } | AsyncOp::TestPhase => {
                self.shared(1);
                self.finish(
                    self.start + Time::from(model.asynchronous.barrier),
                    Reason::ShortScoreboard,
                );
            }
            AsyncOp::ArriveAfter { queue, .. } | AsyncOp::CountAfter(queue) => {
                self.signalled = self.out.tickets.join(barrier, queues[queue as usize]);
            }
            AsyncOp::Send(_) => {
                let done = self.remote(16 * lanes);
                self.signal(done);
            }
            AsyncOp::CopyBulk {
                route: Route::SharedToShared,
                ..
            }
            | AsyncOp::TakeOverCluster { .. } => {
                let done = self.remote(0);
                self.signal(done);
            }
            AsyncOp::CopyBulk {
                route: Route::GlobalToShared,
                ..
            }
            | AsyncOp::CopyTensor {
                direction: Direction::Load { .. },
                ..
            } => {
                let done =
                    self.port
                        .send_all(&mut self.out, self.start, distinct(pieces), Kind::Read);
                self.signal(done);
            }
            AsyncOp::CopyBulk { .. } | AsyncOp::CopyTensor { .. } => {
                let done =
                    self.port
                        .send_all(&mut self.out, self.start, distinct(pieces), Kind::Write);
                self.enqueue(Queue::BulkStores, done);
            }
            AsyncOp::ClusterWait => {
                let until = self.now + Time::from(model.asynchronous.remote_latency);
                self.warp.hold((until, Reason::Barrier), self.out.tickets);
            }
            AsyncOp::TensorMemory(
                TensorMemoryOp::Load(fragment) | TensorMemoryOp::Store(fragment),
            ) => {
                let cycles = Time::from(fragment.registers)
                    * Time::from(model.asynchronous.tensor_memory_interval);
                self.take_turn(self.start, cycles);
                self.finish(barrier + cycles, Reason::LongScoreboard);
            }
            AsyncOp::TensorMemory(TensorMemoryOp::Copy { .. } | TensorMemoryOp::Shift { .. }) => {
                self.enqueue(
                    Queue::TensorCore,
                    barrier + Time::from(model.matrix.completion),
                );
            }
            _ => {}
        }
    }
}

fn sectors(pieces: &[Piece]) -> u64 {
    const { assert!(LINE_BYTES == 4 * SECTOR_BYTES) };
    pieces
        .iter()
        .map(|piece| u64::from(piece.sectors.count_ones()))
        .sum()
}

/// Each line once. A multicast reads its source once for all its blocks.
fn distinct(pieces: &mut [Piece]) -> &[Piece] {
    pieces.sort_unstable();
    let mut count = 0;
    for at in 0..pieces.len() {
        let piece = pieces[at];
        match pieces[..count].last_mut() {
            Some(last) if last.line == piece.line => last.sectors |= piece.sectors,
            _ => (pieces[count], count) = (piece, count + 1),
        }
    }
    &pieces[..count]
}
