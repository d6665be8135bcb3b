//! How the running warp reaches the commons: its checks, holds and sleeps.

use super::pending::MOST_HOLDS;
use super::{Commons, Hold, Sleep, Span, Update, Use, split};
use crate::bind::Code;
use crate::ir::{BLOCK_STRIDE, Queue, Space};
use crate::machine::Context;
use crate::observer::Event;
use crate::{AccessKind, BadAccess, Cause, Conflict, Contested};

impl Context<'_> {
    #[inline(always)]
    pub fn commons(&mut self) -> &mut Commons {
        // SAFETY: only handlers call this, and a cluster lends its commons for as long as they run.
        unsafe { &mut *self.commons }
    }

    /// The running block's rank in its cluster.
    #[inline(always)]
    pub fn rank(&self) -> usize {
        self.rank
    }

    /// The running warp's number in the cluster.
    #[inline(always)]
    pub fn warp(&mut self) -> usize {
        self.rank * self.commons().warps_per_block + self.warp as usize
    }

    /// The rank and the offset of `bytes` of any block's shared memory, if they exist and are aligned.
    #[inline(always)]
    pub fn locate_shared(
        &mut self,
        address: u32,
        bytes: u32,
        align: u8,
        kind: AccessKind,
    ) -> Result<(usize, u32), Cause> {
        let ((rank, offset), shared) = (split(address), &self.job.launch.shared);
        let fits = offset >= shared.start && offset.saturating_add(bytes) <= shared.end;
        if fits && address.is_multiple_of(align.into()) && rank < self.commons().members.len() {
            Ok((rank, offset))
        } else {
            Err(self.bad_shared(address, bytes, align, kind))
        }
    }

    /// The offset of bytes of the running block's own shared memory, whichever rank is named.
    #[inline(always)]
    pub fn locate_own(
        &mut self,
        address: u32,
        bytes: u32,
        align: u8,
        kind: AccessKind,
    ) -> Result<u32, Cause> {
        Ok(self.locate_shared(address, bytes, align, kind)?.1)
    }

    /// The running block's rank, or with `paired`, those of the pair that it is in.
    pub fn ranks(&mut self, paired: bool) -> Result<std::ops::Range<usize>, Cause> {
        let ranks = if paired {
            self.rank & !1..(self.rank | 1) + 1
        } else {
            self.rank..self.rank + 1
        };
        if ranks.end > self.commons().members.len() {
            let problem = "it is for a pair of blocks, and the cluster has no partner for this one";
            return Err(Cause::Illegal(problem.to_owned()));
        }
        Ok(ranks)
    }

    /// Blames the first 16 bytes that are at fault.
    #[cold]
    fn bad_shared(&self, address: u32, bytes: u32, align: u8, kind: AccessKind) -> Cause {
        let (offset, shared) = (address % BLOCK_STRIDE, &self.job.launch.shared);
        let mut access = BadAccess {
            kind,
            space: Space::Shared,
            address: address.into(),
            bytes: bytes.min(16) as u8,
        };
        if !address.is_multiple_of(align.into()) {
            return Cause::Misaligned { access, align };
        }
        if shared.contains(&offset) && shared.end - offset < bytes {
            access.address += u64::from((shared.end - offset) & !15);
        }
        Cause::OutOfBounds(access)
    }

    /// Checks an access that is over when its instruction is. An error comes with its lane.
    #[inline(always)]
    pub fn check(&mut self, span: &Span) -> Result<(), (Cause, usize)> {
        self.check_against(span, Use::Write)?;
        if span.usage == Use::Write {
            self.check_against(span, Use::Read)?;
        }
        Ok(())
    }

    /// Checks work that is about to be pending. Two such writes may overlap, as they do where
    /// several warps fetch the same tile, and the tensor core works in order.
    #[inline(always)]
    fn check_pending(&mut self, span: &Span) -> Result<(), Cause> {
        self.tell_span(span);
        match span.usage {
            _ if span.is_tensor() => {
                self.check_allocated(span)?;
                self.check_stores(span)
            }
            Use::Read => self.check_against(span, Use::Write),
            Use::Write => self.check_against(span, Use::Read),
        }
        .map_err(|(cause, _)| cause)
    }

    #[inline(always)]
    fn check_against(&mut self, span: &Span, usage: Use) -> Result<(), (Cause, usize)> {
        let (code, commons) = (self.code, &*self.commons());
        match commons.clash(span, usage) {
            Some((hold, lane, at)) => Err((conflict(code, commons, span, hold, at), lane)),
            None => Ok(()),
        }
    }

    /// Refuses columns of tensor memory that the span's block does not own.
    pub fn check_allocated(&mut self, span: &Span) -> Result<(), Cause> {
        let units = self.commons().members[span.rank].units;
        let mut starts = span.runs().flat_map(|(_, run)| {
            (run.start / 32..run.end.div_ceil(32)).map(move |unit| run.start.max(32 * unit))
        });
        match starts.find(|column| units >> (column / 32) & 1 == 0) {
            Some(column) => Err(Cause::Illegal(format!(
                "column {column} of tensor memory is not allocated; the block has {} columns",
                32 * units.count_ones()
            ))),
            None => Ok(()),
        }
    }

    /// Checks the tensor core's use of tensor memory against stores from registers.
    fn check_stores(&mut self, span: &Span) -> Result<(), (Cause, usize)> {
        let (code, commons) = (self.code, &*self.commons());
        let mut stores = commons.members[span.rank].stores.iter();
        stores.try_for_each(|hold| match span.overlap(&hold.span) {
            Some((lane, at)) => Err((conflict(code, commons, span, hold, at), lane)),
            None => Ok(()),
        })
    }

    /// Holds what a store to tensor memory writes, until [`Context::complete_stores`].
    pub fn hold_store(&mut self, instruction: u32, span: Span) {
        let warp = self.warp();
        let stores = &mut self.commons().members[span.rank].stores;
        if stores.len() == MOST_HOLDS {
            stores.pop_front();
        }
        stores.push_back(Hold {
            span,
            instruction,
            warp,
        });
    }

    pub fn complete_stores(&mut self) {
        let (rank, warp) = (self.rank, self.warp());
        let stores = &mut self.commons().members[rank].stores;
        stores.retain(|hold| hold.warp != warp);
    }

    /// Holds a span until the work now joining one of the warp's queues completes.
    #[inline(always)]
    pub fn hold(&mut self, queue: Queue, instruction: u32, span: Span) -> Result<(), Cause> {
        self.check_pending(&span)?;
        let warp = self.warp();
        self.commons().enqueue(
            queue,
            Hold {
                span,
                instruction,
                warp,
            },
        );
        Ok(())
    }

    /// Holds spans until their work completes, which updates a barrier. So does what is in `queue`.
    pub fn signal(
        &mut self,
        instruction: u32,
        barrier: u32,
        update: Update,
        spans: Vec<Span>,
        queue: Option<Queue>,
    ) -> Result<(), Cause> {
        self.locate_shared(barrier, 8, 8, AccessKind::Atomic)?;
        spans.iter().try_for_each(|span| self.check_pending(span))?;
        self.tell_phase(barrier, true);
        let origin = (instruction, self.warp());
        self.commons().note_signal(barrier, origin.0, origin.1);
        self.commons().signal(origin, barrier, update, spans, queue);
        Ok(())
    }

    /// Tells any observer that the running operation touches a span.
    #[inline(always)]
    pub fn tell_span(&mut self, span: &Span) {
        if let Some(observer) = self.observer() {
            observer.span(span);
        }
    }

    /// Tells it that the warp `signals` a barrier whose address has been checked, or else passes it.
    #[inline(always)]
    pub fn tell_phase(&mut self, barrier: u32, signals: bool) {
        if self.observer().is_some() {
            let is_odd = self.commons().barrier_word(barrier)[7] >> 7 != 0;
            self.tell(Event::Phase {
                barrier,
                is_odd,
                signals,
            });
        }
    }

    /// Refuses data for a block whose shared memory has gone.
    pub fn check_alive(&mut self, rank: usize) -> Result<(), Cause> {
        match self.commons().members[rank].live {
            0 => Err(Cause::Illegal(format!(
                "the block of rank {rank} has exited, and its shared memory is gone"
            ))),
            _ => Ok(()),
        }
    }

    /// Has the warp sleep when this instruction is over.
    pub fn sleep(&mut self, sleep: Sleep) {
        let warp = self.warp();
        self.commons().warps[warp].sleep = Some(sleep);
    }
}

#[cold]
fn conflict(code: &Code, commons: &Commons, span: &Span, hold: &Hold, at: u32) -> Cause {
    Cause::Pending(Conflict {
        place: match span.is_tensor() {
            true => Contested::TensorColumn(at),
            false => Contested::Shared(span.rank as u32 * BLOCK_STRIDE + at),
        },
        writes: span.usage == Use::Write,
        pending_writes: hold.span.usage == Use::Write,
        instruction: code.address_of(hold.instruction),
        rank: (hold.warp / commons.warps_per_block) as u32,
        warp: (hold.warp % commons.warps_per_block) as u32,
    })
}
