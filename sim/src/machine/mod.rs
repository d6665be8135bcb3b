//! The state of a running kernel, and the order in which one block's warps and lanes run.

mod barrier;
mod block;
mod cluster;
mod commons;
mod context;
mod driven;
mod groups;
mod held_back;
mod job;
mod reconvergence;
mod stack;
mod stalled;
pub mod stepper;
mod warp;
mod window;

pub(crate) use block::Progress;
pub(crate) use cluster::Cluster;
pub use commons::PhaseBarrier;
pub(crate) use commons::{COLUMNS, Sleep, Span, Update, Use, barrier_bit, split};
pub(crate) use context::{Context, Pause};
pub(crate) use driven::{Ending, WarpAt};
pub(crate) use groups::{Arrival, Meeting, Wait};
pub(crate) use held_back::HeldBack;
pub(crate) use job::Job;
pub(crate) use warp::thread_at;
pub(crate) use window::{Pattern, Place, Window};

/// Words that start on a cache line.
#[derive(Clone, Default)]
struct Lines(Vec<Line>);

#[derive(Clone, Copy)]
#[repr(C, align(64))]
struct Line([u32; 16]);

impl Lines {
    fn new(bytes: usize, word: u32) -> Lines {
        Lines(vec![Line([word; 16]); bytes.div_ceil(64)])
    }

    /// Makes it `bytes` long. It keeps what it held, and any more is `word`.
    fn resize(&mut self, bytes: usize, word: u32) {
        self.0.resize(bytes.div_ceil(64), Line([word; 16]));
    }

    fn start(&mut self) -> *mut u32 {
        self.0.as_mut_ptr().cast()
    }

    #[inline(always)]
    fn view(&self) -> &[u8] {
        // SAFETY: lines are plain words, with nothing between them.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.size()) }
    }

    fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: lines are plain words, with nothing between them.
        unsafe { std::slice::from_raw_parts_mut(self.start().cast(), size_of_val(&self.0[..])) }
    }

    fn set(&mut self, at: usize, word: u32) {
        self.0[at / 16].0[at % 16] = word;
    }

    fn set_mask(&mut self, at: usize, mask: u64) {
        self.set(at, mask as u32);
        self.set(at + 1, (mask >> 32) as u32);
    }

    fn get(&self, at: usize) -> u32 {
        self.0[at / 16].0[at % 16]
    }

    fn size(&self) -> usize {
        size_of_val(&self.0[..])
    }

    fn mask(&self, at: usize) -> u64 {
        let word = |at: usize| u64::from(self.get(at));
        word(at) | word(at + 1) << 32
    }

    fn poison(&mut self, bytes: std::ops::Range<usize>) {
        self.0[bytes.start / 64..bytes.end.div_ceil(64)].fill(Line([crate::bind::POISON; 16]));
    }
}
