//! Copies that need no tensor map.

use super::barrier::take_alike;
use super::chunks::{Chunk, Global, Reduction, chunks_of};
use super::{Done, wide};
use crate::handlers::{Step, handler};
use crate::ir::{AsyncOp, BLOCK_STRIDE, Queue, Route};
use crate::machine::{Span, Update, Use, split};
use crate::simd::{Simd, lanes_of};
use crate::tensor::{Combine, Element};
use crate::{AccessKind, Cause};

impl<S: Simd, const W: usize> Step<'_, S, W> {
    /// Global memory, through the op's window.
    #[inline(always)]
    pub(super) fn global(
        &mut self,
        address: u64,
        bytes: u32,
        align: u8,
        kind: AccessKind,
    ) -> Result<Global, Cause> {
        let window = self.op.index;
        let start = self.context().reach(window, address, bytes, align, kind)?;
        // SAFETY: just checked.
        Ok(unsafe { Global::new(start, bytes as usize) })
    }
}

handler! {
    vector CopyLanes |mut step| {
        let AsyncOp::CopyLanes { bytes, short } = step.operation().op else { unreachable!() };
        let done = match bytes {
            16 => copy_lanes::<S, W, 16>(&mut step, short),
            8 => copy_lanes::<S, W, 8>(&mut step, short),
            _ => copy_lanes::<S, W, 4>(&mut step, short),
        };
        step.conclude(done)
    }
}

#[inline(always)]
fn copy_lanes<S: Simd, const W: usize, const BYTES: usize>(
    step: &mut Step<S, W>,
    short: bool,
) -> Done {
    let (to, low, high) = (step.listed_row(0), step.listed_row(1), step.listed_row(2));
    let (mask, reads, instruction, size) =
        (step.mask, step.flag(0), step.op.instruction, BYTES as u32);
    let rank = step.context().rank();
    let mut sources = [None; 32];
    for lane in lanes_of(mask) {
        let blame = |cause| (cause, lane);
        step.context()
            .locate_own(to[lane], size, size as u8, AccessKind::Store)
            .map_err(blame)?;
        if reads >> lane & 1 != 0 {
            let zeros = if short { low[lane] % size } else { 0 };
            let from = wide(low[lane] - zeros, high[lane]);
            let source = step.global(from, size - zeros, size as u8, AccessKind::Load);
            sources[lane % 32] = Some(source.map_err(blame)?);
        }
    }
    let offsets: [u32; 32] = std::array::from_fn(|lane| to[lane] % BLOCK_STRIDE);
    // In a loop of their own, the host's cache misses overlap.
    let shared = step.context().commons().shared(rank);
    for lane in lanes_of(mask) {
        let chunk = sources[lane % 32].map_or([0; 16], |source| source.read(0));
        shared[offsets[lane % 32] as usize..][..BYTES].copy_from_slice(&chunk[..BYTES]);
    }
    let span = Span::lanes(rank, offsets, mask as u32, size, Use::Write);
    Ok(step.context().hold(Queue::LaneCopies, instruction, span)?)
}

pub(super) fn send<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    combine: Option<(Combine, Element)>,
) -> Done {
    let (to, barriers, words) = (
        step.listed_row(0),
        step.listed_row(1),
        step.operation().src.len() - 2,
    );
    let (reduction, bytes) = (combine.map(Reduction::new).transpose()?, 4 * words as u32);
    let (mut left, instruction) = (step.mask, step.op.instruction);
    while left != 0 {
        let (lanes, barrier) = take_alike(&mut left, &barriers);
        for lane in lanes_of(lanes) {
            let (mut old, mut new) = ([0; 16], [0; 16]);
            for (word, bytes) in new.as_chunks_mut().0[..words].iter_mut().enumerate() {
                *bytes = step.listed(2 + word, lane).to_le_bytes();
            }
            let (rank, offset) =
                destination(step, to[lane], bytes, bytes as u8).map_err(|cause| (cause, lane))?;
            if rank != split(barrier).0 {
                let problem = "the data and its mbarrier are in different blocks";
                return Err((Cause::Illegal(problem.to_owned()), lane).into());
            }
            let place = &mut step.context().commons().shared(rank)[offset as usize..][..4 * words];
            old[..4 * words].copy_from_slice(place);
            place.copy_from_slice(
                &reduction.map_or(new, |reduction| reduction.apply(old, new))[..4 * words],
            );
        }
        let offsets = std::array::from_fn(|lane| to[lane] % BLOCK_STRIDE);
        let span = Span::lanes(split(barrier).0, offsets, lanes as u32, bytes, Use::Write);
        let update = Update::delivering(bytes * lanes.count_ones());
        step.context()
            .signal(instruction, barrier, update, vec![span], None)?;
    }
    Ok(())
}

/// The rank and the offset of shared memory that is about to be written.
pub(super) fn destination<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    address: u32,
    bytes: u32,
    align: u8,
) -> Result<(usize, u32), Cause> {
    let (rank, offset) = step
        .context()
        .locate_shared(address, bytes, align, AccessKind::Store)?;
    step.context().check_alive(rank)?;
    Ok((rank, offset))
}

/// The barrier that counts a copy to `to`: with multicast, the one in that block.
pub(super) fn barrier_for(to: u32, barrier: u32, multicast: bool) -> u32 {
    if multicast {
        to - split(to).1 + split(barrier).1
    } else {
        barrier
    }
}

pub(super) fn bulk<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    route: Route,
    combine: Option<(Combine, Element)>,
    masked: bool,
) -> Done {
    let [to, to_high, from, from_high, bytes, barrier, mask] = step.scalars();
    let (reduction, instruction) = (
        combine.map(Reduction::new).transpose()?,
        step.op.instruction,
    );
    let (own, update) = (step.context().rank(), Update::delivering(bytes));
    if route == Route::GlobalToShared {
        let source = step.global(wide(from, from_high), bytes, 16, AccessKind::Load)?;
        for to in step.spread(to, masked.then_some(mask))? {
            let (rank, offset) = destination(step, to, bytes, 16)?;
            let chunks = chunks_of(step.context().commons().shared(rank), offset, bytes);
            source.read_all(chunks, 0);
            let span = Span::shared(rank, offset..offset + bytes, Use::Write);
            step.context().signal(
                instruction,
                barrier_for(to, barrier, masked),
                update,
                vec![span],
                None,
            )?;
        }
        return Ok(());
    }
    let start = step
        .context()
        .locate_own(from, bytes, 16, AccessKind::Load)?;
    let read = Span::shared(own, start..start + bytes, Use::Read);
    if route == Route::SharedToShared {
        let (rank, offset) = destination(step, to, bytes, 16)?;
        let commons = step.context().commons();
        let source: Vec<Chunk> = chunks_of(commons.shared(own), start, bytes).to_vec();
        for (old, new) in chunks_of(commons.shared(rank), offset, bytes)
            .iter_mut()
            .zip(source)
        {
            *old = reduction.map_or(new, |reduction| reduction.apply(*old, new));
        }
        let spans = vec![read, Span::shared(rank, offset..offset + bytes, Use::Write)];
        return Ok(step
            .context()
            .signal(instruction, barrier, update, spans, None)?);
    }
    if reduction.is_some() {
        step.await_turn()?;
    }
    let target = step.global(wide(to, to_high), bytes, 16, AccessKind::Store)?;
    let contended = step.context().is_contended();
    let source = chunks_of(step.context().commons().shared(own), start, bytes);
    let chunks = (0..).step_by(16).zip(&*source);
    match reduction {
        Some(how) => chunks.for_each(|(at, &new)| how.apply_to(target, at, new, contended)),
        None if masked => chunks.for_each(|(at, &new)| target.write(at, new, mask as u16)),
        None => target.write_all(source, 0),
    }
    Ok(step.context().hold(Queue::BulkStores, instruction, read)?)
}

pub(super) fn clear<S: Simd, const W: usize>(step: &mut Step<S, W>) -> Done {
    let ([to, bytes], context) = (step.scalars(), step.context());
    let (rank, offset) = (
        context.rank(),
        context.locate_own(to, bytes, 8, AccessKind::Store)?,
    );
    let span = Span::shared(rank, offset..offset + bytes, Use::Write);
    context.check(&span).map_err(|(cause, _)| cause)?;
    context.tell_span(&span);
    context.commons().shared(rank)[offset as usize..][..bytes as usize].fill(0);
    Ok(())
}
