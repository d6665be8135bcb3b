//! Undefined bits through lane operations.
//!
//! No operation has a rule of its own. It is tried with several values in the undefined bits, and the
//! bits of its results that change are undefined. So a mask, a shift or a select that hides them does.

use super::registers::{Frame, Shade, Taint};
use crate::alu::{AluOp, Logic};
use crate::ir::{Alu, Flag, FlagDst, Scope, Src};
use crate::simd::lanes_of;

/// Besides all zeros and all ones: the signed extremes, and two that reach every carry.
const FILLS: [u32; 4] = [0x7fff_ffff, 0x8000_0000, 0x5555_5555, 0xaaaa_aaaa];

/// Six words and two flags, each with its undefined bits.
type Operands = [(u32, u32); 8];

/// Float arithmetic mixes all the bits of its sources, and is too common to try out.
fn mixes(op: AluOp) -> bool {
    use AluOp::*;
    matches!(
        op,
        FloatAdd(_) | FloatMul(_) | FloatFma(_) | FloatMad(_) | Approximate(_) | Interpolate(_)
    )
}

/// The same for a source that is wholly undefined, if no other is the same register.
fn passes_on(alu: &Alu, at: usize) -> bool {
    use AluOp::*;
    let is_alone = || {
        alu.src
            .iter()
            .filter(|it| it.value == alu.src[at].value)
            .count()
            == 1
    };
    match alu.op {
        FloatCompare(_) | FloatMinMax(_) | HalfFma(_) | HalfArithmetic(_) => true,
        Add(_) | Sub(_) | Add3(_) => alu.flags_out == [FlagDst::Discard; 2] && is_alone(),
        _ => false,
    }
}

/// The two results and the two flags, with `fills` in the undefined bits of the registers.
#[inline(always)]
fn evaluate(alu: &Alu, operands: &Operands, fills: [u32; 8]) -> [u32; 4] {
    let mut values = [0; 8];
    for (at, (value, undefined)) in operands.iter().enumerate() {
        let flip = alu.src.get(at).map_or(0, |src| src.flip);
        values[at] = value & !undefined | (fills[at] ^ flip) & undefined;
    }
    let [words @ .., first, second] = values;
    let out = alu.op.eval(words, [first & 1 != 0, second & 1 != 0]);
    [
        out.words[0],
        out.words[1],
        out.flags[0].into(),
        out.flags[1].into(),
    ]
}

/// One value of the results and the flags, and their undefined bits.
fn try_out(alu: &Alu, operands: &Operands) -> [[u32; 4]; 2] {
    // Each undefined operand has one bit of a trial's number, and one register has the same bit twice.
    let (mut bits, mut count) = ([0; 8], 0);
    for at in (0..8).filter(|&at| operands[at].1 != 0) {
        let same = |&other: &usize| at < 6 && alu.src[other].value == alu.src[at].value;
        let twin = (0..at).find(same).filter(|&other| operands[other].1 != 0);
        bits[at] = twin.map_or(count % 3, |other| bits[other]);
        count += u32::from(twin.is_none());
    }
    let (first, mut changed) = (evaluate(alu, operands, [0; 8]), [0; 4]);
    let mut trial = |fills: [u32; 8]| {
        let other = evaluate(alu, operands, fills);
        (0..4).for_each(|at| changed[at] |= first[at] ^ other[at]);
    };
    for number in 1..1u32 << count.min(3) {
        trial(bits.map(|bit| (number >> bit & 1).wrapping_neg()));
    }
    use AluOp::{FixedPermute, Logic, Logic64, Select, Select64};
    if !matches!(
        alu.op,
        Logic(_) | Logic64(_) | Select(_) | Select64(_) | FixedPermute(_)
    ) {
        FILLS.into_iter().for_each(|fill| trial([fill; 8]));
    }
    // No fixed value would make a test for equality pass.
    if alu.flags_out != [FlagDst::Discard; 2] {
        let other = if alu.op.shape().sources >= 4 { 2 } else { 1 };
        let flip = |at: usize| alu.src.get(at).map_or(0, |src| src.flip);
        trial(std::array::from_fn(|at| {
            operands[at ^ other].0 ^ flip(at ^ other)
        }));
    }
    [first, changed]
}

/// The lanes in `doubt` have an undefined guard, so they may or may not do it.
pub(super) fn alu(frame: &mut Frame, alu: &Alu, doubt: Taint) {
    let is_scalar = alu.scope == Scope::Warp;
    let lanes = if is_scalar {
        1
    } else {
        frame.site.lanes | doubt.lanes
    };
    let count = alu.op.shape().sources;
    let sources: Vec<_> = alu.src[..count]
        .iter()
        .map(|&it| frame.source(it))
        .collect();
    let flags = alu.flags_in.map(|flag| frame.flag(flag));
    let taints = sources.iter().map(|shade| shade.taint).chain(flags);
    let any = taints.fold(doubt, |any, one| any.or(one.within(lanes)));
    let mut whole = if mixes(alu.op) { any.lanes } else { 0 };
    for (_, shade) in sources.iter().enumerate().filter(|it| passes_on(alu, it.0)) {
        whole |= shade.whole_lanes() & lanes;
    }
    let mut results: [Shade; 4] = std::array::from_fn(|_| Shade::whole(any.in_lanes(whole)));
    if matches!(alu.op, AluOp::Move(_) | AluOp::Move64(_)) && doubt.lanes == 0 {
        results[..count].clone_from_slice(&sources);
    } else if any.lanes & !whole != 0 {
        let values = alu.src.map(|it| frame.warp.source(it));
        let bits = alu.flags_in.map(|flag| frame.warp.flag(flag));
        let mut last: Option<(Operands, [[u32; 4]; 2])> = None;
        for lane in lanes_of(any.lanes & !whole) {
            let (mut operands, bit) = (Operands::default(), |mask: u64| (mask >> lane & 1) as u32);
            for (at, shade) in sources.iter().enumerate() {
                operands[at] = (values[at](lane) & !shade.bits(lane), shade.bits(lane));
            }
            for at in 0..2 {
                operands[6 + at] = (bit(bits[at] & !flags[at].lanes), bit(flags[at].lanes));
            }
            last = last.filter(|last| last.0 == operands);
            let (_, [new, mut changed]) =
                *last.get_or_insert_with(|| (operands, try_out(alu, &operands)));
            for at in (0..4).filter(|_| bit(doubt.lanes) != 0) {
                let (old, undefined) = held(frame, alu, at, lane);
                changed[at] |= old ^ new[at] | undefined;
            }
            (0..4).for_each(|at| results[at].add(lane, changed[at], any.source));
        }
    }
    for (dst, shade) in alu.dst.into_iter().zip(&results) {
        dst.inspect(|&reg| frame.set(reg, shade, lanes));
    }
    for (dst, shade) in alu.flags_out.into_iter().zip(&results[2..]) {
        match is_scalar {
            true => frame.write_flag(dst, shade.taint.spread(), !0),
            false => frame.write_flag(dst, shade.taint, lanes),
        }
    }
}

/// What a lane has in the place of one of the two results and two flags, and its undefined bits.
fn held(frame: &Frame, alu: &Alu, at: usize, lane: usize) -> (u32, u32) {
    let bit = |mask: u64| (mask >> lane & 1) as u32;
    let found = match at {
        ..2 => (alu.dst[at].map(Src::from))
            .map(|it| (frame.warp.source(it)(lane), frame.source(it).bits(lane))),
        _ => (alu.flags_out[at - 2].reg().map(Flag::of))
            .map(|it| (bit(frame.warp.flag(it)), bit(frame.flag(it).lanes))),
    };
    found.unwrap_or_default()
}

/// The undefined lanes of a function of three flags.
pub(super) fn flag_logic(frame: &Frame, table: u8, src: [Flag; 3]) -> Taint {
    let (taints, values) = (
        src.map(|it| frame.flag(it)),
        src.map(|it| frame.warp.flag(it)),
    );
    let with = |number: u32| {
        let [a, b, c] = [0, 1, 2].map(|at| {
            let first = (0..at).find(|&it| src[it] == src[at] || src[it] == !src[at]);
            let flips = u64::from(number >> first.unwrap_or(at) & 1).wrapping_neg();
            values[at] ^ taints[at].lanes & flips
        });
        let half = |shift: u32| {
            let [a, b, c] = [a, b, c].map(|mask| (mask >> shift) as u32);
            u64::from(Logic { table }.apply(a, b, c)) << shift
        };
        half(0) | half(32)
    };
    let changed = (1..8).fold(0, |changed, number| changed | with(0) ^ with(number));
    (taints.iter()).fold(Taint::default(), |all, one| all.or(one.within(changed)))
}
