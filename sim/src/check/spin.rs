//! Loops that nothing can end.
//!
//! The machine is deterministic, so one that only revisits its states will do so for ever. Now and then
//! a long-running block keeps digests of its warps at the ends of their slices. Ordinary work soon has
//! too many different ones, and the block stops looking. If no warp shows anything new, and memory
//! stays the same too, it is a deadlock. Only the registers that [steer](super::Loops) a loop are its state.

use crate::memory::Memory;

/// A block first looks when a warp has executed this many instructions, or when it has given way to
/// other blocks this often. Each later look comes after four times as many.
const FIRST_LOOK: u64 = 1 << 16;
const FIRST_WAIT: u64 = 16;
/// A warp with more states than this is at work.
const MOST_STATES: usize = 24;
/// A block is quiet after this many slices for each warp with nothing new.
const QUIET_SLICES: u64 = 64;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Digest([u64; 4]);

impl Digest {
    /// Bytes past the last 32 count as if zeros followed them.
    pub fn add(&mut self, bytes: &[u8]) {
        let (rows, rest) = bytes.as_chunks::<32>();
        let mut last = [0; 32];
        last[..rest.len()].copy_from_slice(rest);
        for row in rows.iter().chain([&last]) {
            for (sum, word) in self.0.iter_mut().zip(row.as_chunks().0) {
                let mixed = (*sum ^ u64::from_le_bytes(*word)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                *sum = mixed.rotate_left(29).wrapping_add(1);
            }
        }
    }

    pub fn add_memory(&mut self, memory: &Memory) {
        let mut buffer = vec![0; 1 << 16];
        for region in memory.writable() {
            for start in region.clone().step_by(buffer.len()) {
                let length = buffer.len().min((region.end - start) as usize);
                // Another thread may have freed it.
                if memory.read(start, &mut buffer[..length]).is_ok() {
                    self.add(&buffer[..length]);
                }
            }
        }
    }
}

/// The states that a block's warps have been seen in.
#[derive(Clone, Default)]
pub(crate) struct Repeats {
    /// Slices of warps that have executed this many instructions are noted.
    pub from: u64,
    waits: u64,
    seen: Vec<(u32, Digest)>,
    /// Slices since one showed something new.
    quiet: u64,
    /// The warps that have had one of those.
    repeated: u64,
}

impl Repeats {
    pub fn reset(&mut self) {
        (self.from, self.waits, self.quiet) = (FIRST_LOOK, 0, 0);
        self.seen.clear();
    }

    /// The block has given way to others.
    pub fn note_wait(&mut self) {
        self.waits += 1;
        if self.waits >= FIRST_WAIT && self.waits.is_power_of_two() {
            self.from = 0;
        }
    }

    /// Notes a warp's state. True each time that the block has been quiet for another while.
    pub fn note(&mut self, (warp, executed): (u32, u64), state: Digest, live: u64) -> bool {
        // From here on every warp is looked at, however little it has run.
        self.from = 0;
        if self.seen.contains(&(warp, state)) {
            self.quiet += 1;
            self.repeated |= 1 << warp;
            return self.quiet.is_multiple_of(Self::enough(live));
        }
        (self.quiet, self.repeated) = (0, 0);
        self.seen.push((warp, state));
        if self.seen.iter().filter(|seen| seen.0 == warp).count() > MOST_STATES {
            self.seen.clear();
            self.from = executed.saturating_mul(4).max(FIRST_LOOK);
        }
        false
    }

    fn enough(live: u64) -> u64 {
        QUIET_SLICES * u64::from(live.count_ones().max(1))
    }

    pub fn is_quiet(&self, live: u64) -> bool {
        self.quiet >= Self::enough(live)
    }

    /// Whether it is quiet, and each `ready` warp has had a slice since this last held. That is for
    /// drivers whose warps do not run in rotation.
    pub fn take_repeated(&mut self, ready: u64, live: u64) -> bool {
        let holds = ready == 0 || self.is_quiet(live) && ready & !self.repeated == 0;
        self.repeated &= u64::from(!holds).wrapping_neg();
        holds
    }
}

/// Tells whether memory has stayed the same from one look to the next.
#[derive(Clone, Default)]
pub(crate) struct Stillness(Option<Digest>);

impl Stillness {
    pub fn holds(&mut self, now: Digest) -> bool {
        self.0.replace(now) == Some(now)
    }
}
