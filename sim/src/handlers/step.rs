//! What a handler sees: its op, its warp's registers and its lanes.
//!
//! This is where registers are touched through raw pointers. It is sound because binding hands out
//! only places inside the layout that every warp is allocated with, and gives each handler rows
//! where it reads rows and words where it reads words.

use std::marker::PhantomData;

use crate::Cause;
use crate::bind::op::{FlagAt, Op, WordAt, row, word};
use crate::check::Running;
use crate::ir::MicroOp;
use crate::machine::{Context, Pause};
use crate::observer::{Observer, Site};
use crate::simd::{Row, Simd};

/// The op to go on with, or null to end the slice.
pub(crate) struct Next(pub(super) *const Op);

pub(crate) struct Step<'a, S: Simd, const W: usize> {
    rows: *mut u32,
    words: *mut u32,
    at: *const Op,
    pub op: &'a Op,
    /// The lanes to act on.
    pub mask: u64,
    context: &'a mut Context<'a>,
    level: PhantomData<S>,
}

impl<'a, S: Simd, const W: usize> Step<'a, S, W> {
    pub const FULL: u64 = Row::<S, W>::FULL;

    /// # Safety
    /// As for [`Run`](super::Run).
    #[inline(always)]
    pub(super) unsafe fn new(
        rows: *mut u32,
        words: *mut u32,
        at: *const Op,
        mask: u64,
        context: *mut Context,
    ) -> Self {
        // SAFETY: the caller's promise.
        let (op, context) = unsafe { (&*at, &mut *context.cast()) };
        Step {
            rows,
            words,
            at,
            op,
            mask: mask & Self::FULL,
            context,
            level: PhantomData,
        }
    }

    #[inline(always)]
    pub fn context(&mut self) -> &mut Context<'a> {
        self.context
    }

    #[inline(always)]
    pub fn micro_op(&self) -> &'a MicroOp {
        &self.context.code.program.ops[self.op.micro_op as usize]
    }

    #[inline(always)]
    pub fn site(&self, lanes: u64) -> Site {
        Site {
            instruction: self.op.instruction,
            micro_op: self.op.micro_op,
            lanes,
        }
    }

    /// The observer of checked code, and the warp for it to look at.
    #[inline(always)]
    pub fn observed(&mut self) -> (&mut dyn Observer, Running<'_, 'a>) {
        let (layout, observer) = (&self.context.code.layout, self.context.observer);
        // SAFETY: see the module. A driver lends its observer for as long as a warp runs.
        unsafe {
            let warp = Running {
                rows: std::slice::from_raw_parts(self.rows, layout.rows * W),
                words: std::slice::from_raw_parts_mut(self.words, layout.words.len()),
                context: self.context,
            };
            (&mut *observer.expect("checked code has one"), warp)
        }
    }

    /// Lends `work` this step with the next op, which holds what its own has no room for.
    #[inline(always)]
    pub fn with_next<T>(&mut self, work: impl FnOnce(&mut Self) -> T) -> T {
        // SAFETY: the code ends with an op that looks no further.
        let own = std::mem::replace(&mut self.op, unsafe { &*self.at.add(1) });
        let result = work(self);
        self.op = own;
        result
    }

    /// The places of this op's listed registers, and of others after them.
    #[inline(always)]
    pub fn registers(&self) -> &'a [u16] {
        &self.context.code.registers[self.op.registers as usize..]
    }

    #[inline(always)]
    pub fn word(&self, at: WordAt) -> u32 {
        // SAFETY: see the module.
        unsafe { *self.words.add(at.0.into()) }
    }

    #[inline(always)]
    pub fn set_word(&mut self, at: u16, value: u32) {
        // SAFETY: see the module.
        unsafe { *self.words.add(at.into()) = value }
    }

    /// The first lane of a row.
    #[inline(always)]
    pub fn row_start(&self, at: u16) -> *mut u32 {
        // SAFETY: see the module.
        unsafe { self.rows.add(2 * usize::from(at)) }
    }

    #[inline(always)]
    pub fn row(&self, at: u16) -> &Row<S, W> {
        // SAFETY: see the module. Only `&mut self` writes registers.
        unsafe { &*self.row_start(at).cast() }
    }

    #[inline(always)]
    pub fn row_mut(&mut self, at: u16) -> &mut Row<S, W> {
        // SAFETY: see the module.
        unsafe { &mut *self.row_start(at).cast() }
    }

    /// Each lane's number. Reading them vectorises better than counting does.
    #[inline(always)]
    pub fn lane_numbers(&self) -> &Row<S, W> {
        self.row((row::LANE * W / 2) as u16)
    }

    /// The place in its block of a lane's thread.
    pub fn thread(&self, lane: usize) -> [u32; 3] {
        [0, 1, 2].map(|axis| self.row(((row::THREAD + axis) * W / 2) as u16)[lane])
    }

    /// Writes this step's lanes of a row.
    #[inline(always)]
    pub fn write(&mut self, at: u16, row: &Row<S, W>) {
        // SAFETY: see the module. Rows are aligned.
        unsafe { row.merge_into(self.row_start(at), self.mask) }
    }

    /// One lane of source `at`.
    #[inline(always)]
    pub fn lane(&self, at: usize, lane: usize) -> u32 {
        let source = self.op.src[at];
        self.row(source.row.0)[lane] ^ self.word(source.word)
    }

    /// One lane of the 64-bit value in source `at` and the next.
    #[inline(always)]
    pub fn wide(&self, at: usize, lane: usize) -> u64 {
        u64::from(self.lane(at, lane)) | u64::from(self.lane(at + 1, lane)) << 32
    }

    #[inline(always)]
    pub fn source(&self, at: usize) -> Row<S, W> {
        Row::from_fn(
            #[inline(always)]
            |lane| self.lane(at, lane),
        )
    }

    /// Source `at`, which is scalar.
    #[inline(always)]
    pub fn scalar(&self, at: usize) -> u32 {
        self.word(self.op.src[at].word)
    }

    /// A mask from two words. The reads are volatile to keep them apart: one wide read of two
    /// narrow writes stalls the host.
    #[inline(always)]
    fn mask_in(&self, [low, high]: [WordAt; 2]) -> u64 {
        // SAFETY: see the module.
        let read = |at: WordAt| u64::from(unsafe { self.words.add(at.0.into()).read_volatile() });
        if W == 32 {
            read(low)
        } else {
            read(low) | read(high) << 32
        }
    }

    #[inline(always)]
    pub fn flag(&self, at: usize) -> u64 {
        let flag = self.op.flags_in[at];
        (self.mask_in(flag.words) ^ i64::from(flag.modifier) as u64) & Self::FULL
    }

    /// Sets all of a flag.
    #[inline(always)]
    pub fn set_whole_flag(&mut self, flag: FlagAt, bits: u64) {
        self.set_word(flag.words[0].0, bits as u32);
        if W == 64 {
            self.set_word(flag.words[1].0, (bits >> 32) as u32);
        }
    }

    /// Sets this step's lanes of flag `at`.
    #[inline(always)]
    pub fn set_flag(&mut self, at: usize, bits: u64) {
        let flag = self.op.flags_out[at];
        let kept = self.mask_in(flag.words) & i64::from(flag.modifier) as u64 & !self.mask;
        self.set_whole_flag(flag, kept | bits & self.mask);
    }

    /// One of the fixed masks.
    #[inline(always)]
    pub fn fixed(&self, at: usize) -> u64 {
        self.mask_in(FlagAt::fixed(at).words)
    }

    #[inline(always)]
    pub fn set_fixed(&mut self, at: usize, value: u64) {
        self.set_word(at as u16, value as u32);
        self.set_word(at as u16 + 1, (value >> 32) as u32);
    }

    #[inline(always)]
    pub fn active(&self) -> u64 {
        self.fixed(word::ACTIVE)
    }

    /// Runs the next op on the active lanes.
    #[inline(always)]
    pub fn next(self) -> Next {
        self.skip(1)
    }

    /// Runs a later op on the active lanes.
    #[inline(always)]
    pub fn skip(self, ops: i32) -> Next {
        // Unoptimised handlers have large frames, and make true calls.
        if cfg!(debug_assertions) {
            return self.resume_at(ops);
        }
        let active = self.active();
        self.call(ops, active)
    }

    /// Runs the op that is `ops` from this one on the lanes of `mask`.
    #[inline(always)]
    pub fn call(self, ops: i32, mask: u64) -> Next {
        // SAFETY: binding checks each distance, and ends the code with an op that never goes on.
        unsafe {
            let op = self.at.offset(ops as isize);
            Next(((*op).run)(self.rows, self.words, op, mask, self.context))
        }
    }

    /// Runs this op with another handler, on the lanes of `mask`.
    #[inline(always)]
    pub fn hand_to<H: super::Handler>(self, mask: u64) -> Next {
        // SAFETY: what this step was made from.
        Next(unsafe {
            super::entry::<H, W>(S::LEVEL)(self.rows, self.words, self.at, mask, self.context)
        })
    }

    /// Has the driver go on at the op that is `ops` from this one.
    #[inline(always)]
    pub fn resume_at(&self, ops: i32) -> Next {
        Next(self.at.wrapping_offset(ops as isize))
    }

    /// Has the driver go on at an instruction, or else end the slice there.
    #[inline(always)]
    pub fn resume_instruction(&mut self, instruction: u32) -> Next {
        let code = self.context.code;
        self.land(
            instruction,
            Next(
                code.ops
                    .as_ptr()
                    .wrapping_add(code.starts[instruction as usize] as usize),
            ),
        )
    }

    /// Counts a jump to `instruction`, whose first op is `target`. Only jumps count instructions
    /// and end slices, so straight-line code pays for neither.
    #[inline(always)]
    pub fn land(&mut self, instruction: u32, target: Next) -> Next {
        if self.context.jump(self.op.instruction, instruction) {
            target
        } else {
            (self.context.pause, self.context.resume) = (Pause::Ready, instruction);
            Next(std::ptr::null())
        }
    }

    /// Ends the slice after this instruction.
    #[inline(always)]
    pub fn pause(&mut self, pause: Pause) -> Next {
        (self.context.pause, self.context.resume) = (pause, self.op.instruction + 1);
        Next(std::ptr::null())
    }

    /// Ends the slice before this instruction.
    pub fn pause_before(&mut self) -> Next {
        (self.context.pause, self.context.resume) = (Pause::Ready, self.op.instruction);
        Next(std::ptr::null())
    }

    /// Stops the launch, blaming the lowest of `lanes`.
    #[cold]
    pub fn fault(&mut self, cause: Cause, lanes: u64) -> Next {
        self.context.fault = Some((cause, self.op.instruction, lanes.trailing_zeros() % 64));
        self.pause(Pause::Stopped)
    }
}
