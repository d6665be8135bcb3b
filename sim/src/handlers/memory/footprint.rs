//! Accesses whose lanes lie the same way in every block, as those of `tile[threadIdx.x + k]` do. Each
//! warp is surveyed once in a launch, and then scalar checks are all that the access needs.

use super::{LANE, SCALED, scale_of, shared_part};
use crate::bind::op::word;
use crate::handlers::{Step, handler};
use crate::simd::{Row, Simd, lanes_of};

/// The source whose row holds an access's [`Footprint`]. It is scalar, and so is read without its row.
pub(crate) const PLACE: usize = super::UNIFORM;

/// How the lanes of every vector lie.
pub(super) const ADJACENT: u32 = 1;
pub(super) const UNIFORM: u32 = 2;
/// Adjacent, and so are the vectors.
pub(super) const CONTIGUOUS: u32 = 4;

#[repr(C)]
struct Footprint {
    pattern: u32,
    /// The least of the lanes' first sources, and how far above it the greatest is.
    least: u32,
    range: u32,
    /// The bits of all the lanes' offsets from the least one, in bytes.
    bits: u32,
    /// That offset, for the first lane of each vector.
    offsets: [u32; 8],
}

handler! {
    /// Has the sources of the access. The warp's lanes are in the word for live ones.
    vector Survey |step| {
        let (op, lanes) = (step.op, step.fixed(word::LIVE));
        let shift = op.scale.map_or(0, |scale| scale.shift);
        let value = |lane: usize| i64::from(step.lane(LANE, lane) as i32);
        // A vector with no thread in it repeats the first.
        let first = |vector: usize| value(if lanes >> (vector * S::LANES) & 1 != 0 { vector * S::LANES } else { 0 });
        let fits = |gap: i64, run: usize| lanes_of(lanes).all(|lane| value(lane) == value(lane / run * run) + gap * (lane % run) as i64);
        let gap = i64::from(op.bytes >> shift.min(7));
        let (pattern, gap) = match gap << shift == op.bytes.into() && fits(gap, S::LANES) {
            true if lanes == Row::<S, W>::FULL && fits(gap, W) => (ADJACENT | CONTIGUOUS, gap),
            true => (ADJACENT, gap),
            false => (if fits(0, S::LANES) { UNIFORM } else { 0 }, 0),
        };
        let firsts = (0..W / S::LANES).map(first);
        let (least, most) = firsts.fold((i64::MAX, i64::MIN), |(least, most), at| (least.min(at), most.max(at)));
        let range = most - least + gap * (S::LANES as i64 - 1);
        let offsets = std::array::from_fn(|vector| ((first(vector % (W / S::LANES)) - least) << shift) as u32);
        let footprint = Footprint {
            pattern: if range << shift < 1 << 30 { pattern } else { 0 },
            least: least as u32,
            range: range as u32,
            bits: offsets.iter().fold((gap << shift) as u32, |bits, offset| bits | offset),
            offsets,
        };
        // SAFETY: it is smaller than a row.
        unsafe { step.row_start(op.src[PLACE].row.0).cast::<Footprint>().write(footprint) };
        step.next()
    }
}

#[inline(always)]
fn footprint<'a, S: Simd, const W: usize>(step: &Step<'a, S, W>) -> &'a Footprint {
    // SAFETY: `Survey` wrote it before the warp first ran, and nothing else has that row.
    unsafe { &*step.row_start(step.op.src[PLACE].row.0).cast() }
}

#[inline(always)]
pub(super) fn pattern<S: Simd, const W: usize>(step: &Step<S, W>) -> u32 {
    footprint(step).pattern
}

/// Where the data of each vector's first lane is, if all the lanes are aligned and inside the window.
/// The access has a [`pattern`].
#[inline(always)]
pub(super) fn locate<S: Simd, const W: usize, const KIND: u8>(
    step: &mut Step<S, W>,
) -> Option<[*mut u8; 8]> {
    let (op, footprint) = (step.op, footprint(step));
    let window = step.context().window(op.index);
    let shared = shared_part::<S, W, KIND>(step).wrapping_sub(window.start);
    let (offset, span) = if KIND == SCALED {
        let (shift, sign) = scale_of(op);
        let least = footprint.least.wrapping_add(step.scalar(LANE + 1) ^ sign);
        least.checked_add(footprint.range)?;
        (
            (u64::from(least) << shift).wrapping_add(shared),
            footprint.range << shift,
        )
    } else {
        (
            footprint.least.wrapping_add(shared as u32).into(),
            footprint.range,
        )
    };
    let offset = u32::try_from(offset).ok()?;
    if u64::from(offset) + u64::from(span) >= window.starts.into()
        || (offset | footprint.bits) as u8 & op.low_bits != 0
    {
        return None;
    }
    let least = window.host.wrapping_add(offset as usize);
    Some(
        footprint
            .offsets
            .map(|offset| least.wrapping_add(offset as usize)),
    )
}
