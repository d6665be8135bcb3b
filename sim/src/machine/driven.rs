//! A cluster whose warps run when a clock says so, and not in the canonical order.
//!
//! A warp runs ahead through straight-line code, which nothing but a race could see. What ends the
//! stretch, such as a barrier, takes effect only when the driver settles it.

use std::ops::Range;

use super::{Arrival, Cluster, Context, Pause, Progress};
use crate::bind::op::word;
use crate::observer::Observer;

/// Instructions that a warp has run ahead through.
pub(crate) struct Stretch {
    pub instructions: Range<u32>,
    /// `None` if the warp can simply go on.
    pub ending: Option<Ending>,
    /// The ticks that its first instruction sleeps for.
    pub slept: u64,
}

#[derive(Clone, Copy)]
pub(crate) struct Ending {
    pub pause: Pause,
    arrival: Arrival,
}

impl Ending {
    /// Whether it is an arrival at a barrier that the warp does not wait for.
    pub fn passes_by(&self) -> bool {
        self.pause == Pause::Barrier && !self.arrival.wait
    }
}

/// A warp of a cluster.
#[derive(Clone, Copy, Default)]
pub(crate) struct WarpAt {
    pub rank: usize,
    pub number: u32,
}

impl Cluster {
    /// Puts its blocks, which are about to start, on multiprocessors from this one on.
    pub fn place(&mut self, first: u32) {
        for (block, multiprocessor) in self.blocks.iter_mut().zip(first..) {
            block.words.set(word::MULTIPROCESSOR, multiprocessor);
        }
    }

    /// The instruction that a warp runs next, if it has started.
    pub fn next_instruction(&self, at: WarpAt) -> Option<u32> {
        self.blocks[at.rank].warps[at.number as usize].next
    }

    /// Runs a warp up to its next jump or gate, with its clock at `now`. The context is its block's.
    pub fn run_ahead(
        &mut self,
        context: &mut Context,
        at: WarpAt,
        now: u64,
        observer: &mut (dyn Observer + 'static),
    ) -> Result<Stretch, Progress> {
        let first = self.next_instruction(at).unwrap_or(context.code.entry);
        context.enter(&mut self.commons, at.rank, u64::MAX);
        let (block, before) = (&mut self.blocks[at.rank], context.instructions);
        context.observer = Some(observer);
        let pause =
            block.warps[at.number as usize].run_to_jump(context, &block.words, at.number, now);
        context.observer = None;
        context.charge();
        if pause == Pause::Stopped {
            return Err(block.stopped(context, at.number));
        }
        // Only the start of a loop is a state to compare, since there are many stretches in one.
        if (block.warps[at.number as usize].next).is_some_and(|next| next <= first) {
            block.is_quiet_after(context.code, at.number);
        }
        let arrival = context.arrival;
        Ok(Stretch {
            instructions: first..first + (context.instructions - before) as u32,
            ending: (pause != Pause::Ready).then_some(Ending { pause, arrival }),
            slept: context.slept,
        })
    }

    /// Lets what ended a warp's stretch take effect.
    pub fn settle(&mut self, at: WarpAt, ending: Ending, lanes: u32) {
        self.blocks[at.rank].settle(at.number, ending.pause, &ending.arrival, lanes);
        if ending.pause == Pause::Exited {
            self.note_exits(at.rank);
        }
    }

    /// The warps of a block that wait for no other.
    pub fn ready(&self, rank: usize) -> u64 {
        self.blocks[rank].ready
    }

    pub fn has_exited(&self) -> bool {
        self.blocks.iter().all(|block| block.live == 0)
    }

    /// How many pieces of work have yet to tell their barriers. They are numbered from the oldest.
    pub fn signals(&self) -> usize {
        self.commons.signals.len()
    }
}
