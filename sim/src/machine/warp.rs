//! A warp: a state machine that runs a slice at a time.

use super::groups::{Arrival, Group, Groups, Wait};
use super::stack::Stack;
use super::{Context, Job, Lines, Pause};
use crate::bind::op::{row, word};
use crate::bind::{Code, POISON};
use crate::check::{Digest, Loops};
use crate::ir::{Src, Value};
use crate::simd::lanes_mask;

/// A warp gives way at its first jump after this many instructions.
pub(super) const SLICE: u64 = 2048;
/// A loop that has slept for this many ticks, or over two minutes, only backs off by its clock. It
/// is not taken to have a time limit.
const LONGEST_SLEEP: u64 = 1 << 37;

#[derive(Clone, Default)]
pub(super) struct Warp {
    pub rows: Lines,
    pub words: Lines,
    pub stack: Stack,
    /// The shape of the block, and the width, that its fixed rows are for.
    shape: ([u32; 3], usize),
    /// The lanes that have a thread.
    lanes: u64,
    pub groups: Groups,
    /// The instruction to go on at, once it has started.
    pub next: Option<u32>,
    pub executed: u64,
}

/// The place in its block of the thread with this number.
pub(crate) fn thread_at(block: [u32; 3], number: u32) -> [u32; 3] {
    [
        number % block[0],
        number / block[0] % block[1],
        number / block[0] / block[1],
    ]
}

/// Runs handlers from the op `first` on, until one ends that. `rows` and `words` are laid out for the
/// context's code.
#[inline(always)]
pub(super) fn run_ops(context: &mut Context, first: u32, rows: &mut Lines, words: &mut Lines) {
    let mut op = context.code.ops[first as usize..].as_ptr();
    let (rows, words) = (rows.start(), words.start());
    while !op.is_null() {
        // SAFETY: the op is the code's, and the registers were allocated for its layout.
        unsafe {
            let half = |at| u64::from(words.add(word::ACTIVE + at).read_volatile());
            op = ((*op).run)(rows, words, op, half(0) | half(1) << 32, context);
        }
    }
}

impl Warp {
    /// Makes it warp `number` of another launch's blocks. Its number never changes.
    pub fn refit(&mut self, job: &Job, number: u32) {
        let (layout, lanes, block) = (&job.code.layout, job.lanes(), job.launch.block);
        self.rows.resize(layout.rows * lanes * 4, POISON);
        self.words.resize(layout.words.len() * 4, 0);
        self.stack = Stack::default();
        if std::mem::replace(&mut self.shape, (block, lanes)) == (block, lanes) {
            return;
        }
        let first = number * lanes as u32;
        self.lanes = lanes_mask(lanes.min((job.launch.threads_per_block() - first) as usize));
        let mut thread = thread_at(block, first);
        for lane in 0..lanes {
            self.rows.set(row::ZERO * lanes + lane, 0);
            self.rows.set(row::LANE * lanes + lane, lane as u32);
            for (axis, &at) in thread.iter().enumerate() {
                self.rows.set((row::THREAD + axis) * lanes + lane, at);
            }
            thread = match thread {
                [x, y, z] if x + 1 < block[0] => [x + 1, y, z],
                [_, y, z] if y + 1 < block[1] => [0, y + 1, z],
                [_, _, z] => [0, 0, z + 1],
            };
        }
    }

    /// Makes it a warp of a new block. The rest waits until it first runs, to be in the cache then.
    pub fn reset(&mut self) {
        (self.next, self.executed) = (None, 0);
    }

    /// Runs a slice. `words` is what its scalar file starts as, and `number` its place in the block.
    #[inline]
    pub fn run(&mut self, context: &mut Context, words: &Lines, number: u32) -> Pause {
        self.start(context, words, number);
        let pause = self.advance(context, number, SLICE);
        self.groups.spinning |= pause == Pause::Ready;
        pause
    }

    /// Runs as far as its first jump or gate. Its clock reads `now` at the first instruction.
    #[inline]
    pub fn run_to_jump(
        &mut self,
        context: &mut Context,
        words: &Lines,
        number: u32,
        now: u64,
    ) -> Pause {
        self.start(context, words, number);
        let before = self.executed;
        self.groups.slept = now.wrapping_sub(before);
        let pause = self.advance(context, number, 0);
        self.groups.spinning |= before / SLICE != self.executed / SLICE;
        pause
    }

    #[inline(always)]
    pub fn start(&mut self, context: &Context, words: &Lines, number: u32) {
        if self.next.is_none() {
            self.words.0.copy_from_slice(&words.0);
            self.words.set_mask(word::ACTIVE, self.lanes);
            self.words.set(word::WARP, number);
            self.stack.poison(context.job.lanes());
            self.groups.reset();
        }
    }

    #[inline(always)]
    pub fn advance(&mut self, context: &mut Context, number: u32, length: u64) -> Pause {
        let code = context.code;
        let first = self.next.map_or(0, |next| code.starts[next as usize]);
        context.begin_slice(self.executed, self.next.unwrap_or(code.entry), length);
        context.use_stack(&mut self.stack);
        context.groups = &raw mut self.groups;
        context.warp = number;
        run_ops(context, first, &mut self.rows, &mut self.words);
        let (next, executed) = (context.resume, context.executed_before(context.resume));
        context.instructions += executed - self.executed;
        (self.next, self.executed) = (Some(next), executed);
        context.pause
    }

    /// Of all that decides what it does next, but for memory.
    pub fn digest(&mut self, code: &Code) -> Digest {
        let parked = self.groups.parked.iter();
        let mut places = Vec::from_iter(parked.map(|group| (group.lanes, group.next)));
        places.extend(self.groups.stack.places());
        places.push((self.words.mask(word::ACTIVE), self.next.unwrap_or(0)));
        let mut digest = Digest::default();
        for &(lanes, next) in &places {
            digest.add(&(u128::from(lanes) << 32 | u128::from(next)).to_le_bytes());
        }
        digest.add(self.stack.bytes());
        let loops = code.loops.get_or_init(|| Loops::of(&code.program));
        let Some(steering) = loops.steering(places.iter().map(|place| place.1)) else {
            digest.add(self.rows.bytes());
            digest.add(self.words.bytes());
            return digest;
        };
        if steering.has_clock && self.groups.slept < LONGEST_SLEEP {
            digest.add(&self.executed.to_le_bytes());
        }
        digest.add(&self.words.mask(word::VOTES).to_le_bytes());
        let row = 4 * code.program.lanes as usize;
        for reg in steering.registers() {
            match code.layout.find(reg).map(usize::from) {
                Some(place) if reg.is_vector() => {
                    digest.add(&self.rows.bytes()[8 * place..][..row])
                }
                Some(place) => digest.add(&self.words.get(place).to_le_bytes()),
                None => {}
            }
        }
        digest
    }

    /// What a lane reads from a source, unless that is special, or a register that the code never uses.
    pub fn value(&self, job: &Job, src: Src, lane: usize) -> Option<u32> {
        let value = match src.value {
            Value::Reg(reg) => match usize::from(job.code.layout.find(reg)?) {
                place if reg.is_vector() => self.rows.get(2 * place + lane),
                place => self.words.get(place),
            },
            Value::Imm(bits) => bits,
            Value::Const { bank, offset } => job.bank_word(bank, offset),
            Value::Special(_) => return None,
        };
        Some(value & !src.clear ^ src.flip)
    }

    /// The lanes that have a thread.
    pub fn lanes(&self) -> u64 {
        self.lanes
    }

    /// The lanes that were running when it fell asleep, and the instruction after theirs.
    pub fn sleepers(&self) -> (u64, u32) {
        (self.words.mask(word::ACTIVE), self.next.unwrap_or(1))
    }

    /// The lanes of a warp that cannot run. A whole one that waits at barrier `id` has parked none.
    pub fn waiting(&self, id: u8) -> Vec<Group> {
        if !self.groups.is_whole() {
            return self.groups.parked.clone();
        }
        let wait = Wait::Barrier(Arrival {
            id,
            ..Arrival::default()
        });
        vec![Group {
            lanes: self.words.mask(word::ACTIVE),
            next: self.next.unwrap_or(1),
            wait,
        }]
    }

    /// Readies it to go on after a barrier, with that barrier's counts if it waited for them.
    #[inline(always)]
    pub fn pass_barrier(&mut self, counts: Option<(u32, u32)>) {
        if !self.groups.is_whole()
            && let Some((lanes, next)) = self.groups.pass_barrier()
        {
            self.words.set_mask(word::ACTIVE, lanes);
            self.next = Some(next);
        }
        if let Some((votes, voters)) = counts {
            self.words.set(word::VOTES, votes);
            self.words.set(word::VOTERS, voters);
        }
    }
}
