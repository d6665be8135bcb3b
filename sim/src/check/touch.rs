//! What the checks are shown of a running warp and of its accesses.

use crate::ir::{BLOCK_STRIDE, Flag, Program, SHARED_WINDOW, Space, Src, Value};
use crate::machine::{Context, thread_at};
use crate::memory::racy;
use crate::observer::Site;
use crate::simd::lanes_of;
use crate::{AccessKind, Launch};

/// The checks lay a cluster's shared memories end to end, this far apart.
#[inline(always)]
pub(crate) fn shared_pitch(launch: &Launch) -> u32 {
    (launch.shared.end + 64).next_multiple_of(4096)
}

/// Where the running warp is.
pub(super) struct Place<'a> {
    pub program: &'a Program,
    pub launch: &'a Launch,
    /// In a block.
    pub warps: u32,
    pub cluster: u64,
    pub rank: u32,
    pub warp: u32,
}

impl Place<'_> {
    pub fn thread(&self, warp: u32, lane: u32) -> [u32; 3] {
        thread_at(self.launch.block, warp * self.program.lanes + lane)
    }

    /// The running warp's number in its cluster.
    pub fn member(&self) -> usize {
        (self.rank * self.warps + self.warp) as usize
    }

    /// The bytes of all the cluster's shared memories, with the gaps between them.
    pub fn shared_bytes(&self) -> u64 {
        (shared_pitch(self.launch) * self.launch.blocks_per_cluster()).into()
    }

    /// The kernel's own address for one of a [`Touch`].
    pub fn address(&self, space: Space, address: u64) -> u64 {
        let pitch = u64::from(shared_pitch(self.launch));
        match space {
            Space::Shared => address / pitch * u64::from(BLOCK_STRIDE) + address % pitch,
            _ => address,
        }
    }
}

/// Bytes that neighbouring lanes access side by side.
#[derive(Clone, Copy, Default)]
pub(super) struct Run {
    pub start: u64,
    pub bytes: u64,
    /// The first of them.
    pub lane: u32,
    /// Whether other lanes do just the same.
    pub is_repeated: bool,
}

/// An access by some lanes to one memory.
pub(crate) struct Touch<'a> {
    pub site: Site,
    pub kind: AccessKind,
    /// Global, shared or local.
    pub space: Space,
    pub bytes: u32,
    /// The address of a lane is `base` plus its offset. See [`shared_pitch`].
    pub base: u64,
    pub offsets: &'a [u32],
    /// The lanes that reach memory that exists.
    pub lanes: u64,
    /// Those of them that start a [`Run`], and those that carry one on. The rest repeat a lane of `repeated`.
    pub starts: u64,
    pub continues: u64,
    pub repeated: u64,
    /// Whether a register of its address or data has undefined bits.
    pub is_tainted: bool,
}

impl Touch<'_> {
    #[inline(always)]
    pub(super) fn address(&self, lane: usize) -> u64 {
        self.base | u64::from(self.offsets[lane])
    }

    #[inline(always)]
    pub(super) fn run_of(&self, lane: usize, lanes: u32) -> Run {
        Run {
            start: self.address(lane),
            bytes: (lanes * self.bytes).into(),
            lane: lane as u32,
            is_repeated: self.repeated >> lane & 1 != 0,
        }
    }

    #[inline(always)]
    pub(super) fn runs(&self) -> impl Iterator<Item = Run> {
        lanes_of(self.starts).map(
            #[inline(always)]
            |lane| self.run_of(lane, 1 + (self.continues >> 1 >> lane).trailing_ones()),
        )
    }
}

/// The running warp, before a micro-op.
pub(crate) struct Running<'a, 'c> {
    pub rows: &'a [u32],
    pub words: &'a mut [u32],
    pub context: &'a mut Context<'c>,
}

impl Running<'_, '_> {
    /// A source, in each lane.
    pub(super) fn source(&self, src: Src) -> impl Fn(usize) -> u32 {
        let layout = &self.context.code.layout;
        let (place, word) = match src.value {
            Value::Imm(bits) => (None, bits),
            Value::Const { bank, offset } => (None, self.context.job.bank_word(bank, offset)),
            Value::Reg(reg) => (layout.find(reg), 0),
            Value::Special(special) => (Some(layout.special(special)), 0),
        };
        move |lane| {
            let value = match place.map(usize::from) {
                Some(row) if src.is_vector() => self.rows[2 * row + lane],
                Some(at) => self.words[at],
                None => word,
            };
            value & !src.clear ^ src.flip
        }
    }

    pub(super) fn flag(&self, flag: Flag) -> u64 {
        match flag {
            Flag::Const(value) => u64::from(value).wrapping_neg(),
            Flag::Reg { reg, invert } => {
                let half = |at| u64::from(self.source(reg.plus(at).into())(0)) << (32 * at);
                let halves = (0..self.context.job.lanes() as u16 / 32).map(half);
                halves.sum::<u64>() ^ u64::from(invert).wrapping_neg()
            }
        }
    }

    /// What memory holds from an address of the kernel's on, as far as it exists.
    pub(super) fn peek(&mut self, space: Space, address: u64, bytes: &mut [u8]) {
        let window = u64::from(space == Space::Shared) * SHARED_WINDOW;
        for (number, chunk) in (0..).zip(bytes.chunks_mut(64)) {
            let start = address.wrapping_add(window + 64 * number);
            let place = (self.context).touch(Space::Generic, start, 0, AccessKind::Load);
            for (at, byte) in (0..).zip(chunk).filter(|(at, _)| place.holds(*at, 1)) {
                // SAFETY: it exists.
                *byte = unsafe { racy::read_byte(place.byte(at)) };
            }
        }
    }
}
