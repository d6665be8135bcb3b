//! Undefined bits through each kind of micro-op.

use super::registers::{Frame, Shade, Taint};
use super::{Found, Sink, arithmetic, found};
use crate::ir::{
    Address, Condition, Control, CrossLane, Dst, Factor, Flag, Inactive, Indexed, Matrix, MicroOp,
    Reg, Scope, Src, Target, Usage, VoteTest,
};
use crate::simd::lanes_of;

pub(super) fn follow(frame: &mut Frame) -> Found {
    let (program, lanes) = (frame.program, frame.site.lanes);
    let op = &program.ops[frame.site.micro_op as usize];
    match op {
        MicroOp::Alu(alu) => arithmetic::alu(frame, alu, Taint::default()),
        &MicroOp::FlagLogic {
            scope,
            table,
            src,
            dst,
        } => {
            let taint = arithmetic::flag_logic(frame, table, src);
            frame.write_flag(dst, taint, if scope == Scope::Warp { !0 } else { lanes });
        }
        MicroOp::Load { access, .. } => {
            let taint = pointer(frame, &access.address).within(lanes);
            set_all(frame, op, Taint::default());
            return found(program, Sink::Address, taint);
        }
        &MicroOp::Control(control) => return branch(frame, control),
        MicroOp::CrossLane(cross) => cross_lane(frame, op, cross),
        &MicroOp::Indexed(indexed) => indexed_move(frame, indexed),
        MicroOp::Matrix(matrix) => product(frame, op, matrix),
        _ => set_all(frame, op, Taint::default()),
    }
    // Code that manages its own mask branches by changing it. An access does so only to leave lanes out.
    let ops = program.ops_of(&program.instructions[frame.site.instruction as usize]);
    let accesses = |op: &MicroOp| matches!(op, MicroOp::Load { .. } | MicroOp::Store { .. });
    found(program, Sink::Branch, frame.mask).filter(|_| !ops.iter().any(accesses))
}

fn any(frame: &Frame, sources: &[Src]) -> Taint {
    (sources.iter()).fold(Taint::default(), |any, &src| {
        any.or(frame.source(src).taint)
    })
}

pub(super) fn pointer(frame: &Frame, address: &Address) -> Taint {
    let words = 1 + usize::from(address.space.is_wide());
    any(frame, &address.lane[..words]).or(any(frame, &address.uniform[..words]))
}

fn branch(frame: &mut Frame, control: Control) -> Found {
    let guard = frame.program.instructions[frame.site.instruction as usize].guard;
    let lanes = frame.site.lanes & frame.warp.flag(guard);
    let by_lane = |flag| frame.flag(flag).within(lanes);
    let taint = match control {
        Control::Exit { lanes } | Control::Pop { lanes, .. } => by_lane(lanes),
        Control::Branch { when, target } => {
            let target = match target {
                Target::Computed { base, .. } => any(frame, &base).within(lanes),
                Target::Address(_) => Taint::default(),
            };
            target.or(match when {
                Condition::Always => Taint::default(),
                Condition::Lanes(flag) => by_lane(flag),
                Condition::Any(flag) | Condition::None(flag) => unsettled(frame, flag, !0),
            })
        }
        _ => Taint::default(),
    };
    found(frame.program, Sink::Branch, taint)
}

/// The undefined ones of some `lanes` of a flag, unless a defined one is set.
fn unsettled(frame: &Frame, flag: Flag, lanes: u64) -> Taint {
    let (taint, lanes) = (frame.flag(flag), lanes & frame.all_lanes());
    let is_settled = frame.warp.flag(flag) & lanes & !taint.lanes != 0;
    taint.within(if is_settled { 0 } else { lanes })
}

/// Makes all that a micro-op writes undefined in these lanes, and defined in the others.
fn set_all(frame: &mut Frame, op: &MicroOp, taint: Taint) {
    let (program, shade) = (frame.program, Shade::whole(taint));
    program.registers_of(op, &mut |reg, usage| match usage {
        Usage::Read => {}
        Usage::Written if taint.lanes == 0 => frame.define(reg),
        Usage::Written => frame.set(reg, &shade, !0),
    });
}

/// All lanes, if none of these registers is defined in any.
fn throughout(frame: &Frame, registers: impl Iterator<Item = Reg>) -> Taint {
    let taints = registers.map(|reg| frame.taint(reg));
    let common = taints.reduce(|all, one| all.within(one.lanes));
    (common.filter(|it| it.lanes == frame.all_lanes())).unwrap_or_default()
}

/// For what mixes lanes and registers: its results are undefined if all its sources are.
fn shuffle(frame: &mut Frame, op: &MicroOp) {
    let mut read = Vec::new();
    (frame.program).registers_of(op, &mut |reg, usage| {
        read.extend((usage == Usage::Read).then_some(reg))
    });
    set_all(frame, op, throughout(frame, read.into_iter()));
}

fn cross_lane(frame: &mut Frame, op: &MicroOp, cross: &CrossLane) {
    let (active, width) = (frame.site.lanes, frame.program.lanes as usize);
    let lane_in = |src: Src, lane| frame.warp.source(src)(lane) as usize % width;
    let is_active = |lane: &usize| active >> lane & 1 != 0;
    let (mut result, mut lanes) = (Shade::none(), active);
    let dst: Dst = match *cross {
        CrossLane::Pull {
            dst,
            value,
            from,
            inactive,
        } => {
            let value = frame.source(value);
            result = Shade::whole(frame.source(from).taint.within(active));
            for lane in lanes_of(active) {
                let from = lane_in(from, lane);
                if inactive == Inactive::Read || is_active(&from) {
                    result.add(lane, value.bits(from), value.taint.source);
                }
            }
            dst
        }
        CrossLane::Pattern {
            dst,
            value,
            ref from,
            otherwise,
            enabled,
            disabled,
            valid,
        } => {
            let [value, otherwise, disabled] =
                [value, otherwise, disabled].map(|it| frame.source(it));
            for lane in lanes_of(active) {
                let (shade, from) = match from[lane].map(usize::from).filter(is_active) {
                    _ if enabled >> lane & 1 == 0 => (&disabled, lane),
                    Some(from) => (&value, from),
                    None => (&otherwise, lane),
                };
                result.add(lane, shade.bits(from), shade.taint.source);
            }
            frame.write_flag(valid, Taint::default(), active);
            dst
        }
        CrossLane::Read { dst, value, lane } => {
            let first = active.trailing_zeros() as usize % 64;
            let (value, from) = (frame.source(value), lane.map_or(first, |it| lane_in(it, 0)));
            result = Shade::uniform(value.bits(from), value.taint.source);
            dst
        }
        CrossLane::Write { dst, value, lane } => {
            (result, lanes) = (frame.source(value), 1 << lane_in(lane, 0));
            Some(dst)
        }
        CrossLane::Vote {
            scope,
            test,
            flag,
            ballot,
            result: outcome,
        } => {
            let votes = frame.flag(flag).within(active);
            result = Shade::uniform(votes.lanes as u32, votes.source);
            let open = match test {
                VoteTest::Any => unsettled(frame, flag, active),
                VoteTest::All => unsettled(frame, !flag, active),
                VoteTest::Same => votes,
            };
            let written = if scope == Scope::Warp { !0 } else { active };
            frame.write_flag(outcome, open.spread(), written);
            ballot
        }
        CrossLane::Reduce { dst, value, .. } => {
            result = Shade::whole(frame.source(value).taint.within(active).spread());
            dst
        }
        _ => return shuffle(frame, op),
    };
    dst.inspect(|&reg| frame.set(reg, &result, lanes));
}

fn indexed_move(frame: &mut Frame, indexed: Indexed) {
    let (Indexed::Read {
        base, count, index, ..
    }
    | Indexed::Write {
        base, count, index, ..
    }) = indexed;
    let index = frame.warp.source(index)(0);
    let chosen = (index < count.into()).then(|| base.plus(index as u16));
    let (dst, value) = match indexed {
        Indexed::Read { dst, .. } => (Some(dst), chosen.unwrap_or(base).into()),
        Indexed::Write { value, .. } => (chosen, value),
    };
    let (shade, lanes) = (frame.source(value), frame.site.lanes);
    dst.inspect(|&reg| frame.set(reg, &shade, lanes));
}

/// A sum is undefined where its accumulator was, and everywhere if all of a factor is.
fn product(frame: &mut Frame, op: &MicroOp, matrix: &Matrix) {
    let listed = |first: Dst, count: u16| (0..count).map(move |at| first.map(|it| it.plus(at)));
    let (factors, pairs): (Taint, Vec<(Dst, Dst)>) = match matrix {
        Matrix::Product(product) => {
            let [a, b, sums] = product.registers();
            let factor = |factor, count| match factor {
                Factor::Registers(first) => throughout(frame, listed(first, count).flatten()),
                Factor::Shared { .. } => Taint::default(),
            };
            let c = (product.c).filter(|_| frame.warp.flag(product.accumulate) & 1 != 0);
            let pairs = listed(c, sums).zip(listed(product.d, sums));
            (
                factor(product.a, a).or(factor(product.b, b)),
                pairs.collect(),
            )
        }
        Matrix::Blocks(product) => {
            let [a, b] = [&product.a, &product.b].map(|it| throughout(frame, it.iter().copied()));
            let c = |at: usize| product.c.get(at).copied().flatten();
            let pairs = (product.d.iter().enumerate()).map(|(at, &d)| (c(at), Some(d)));
            (a.or(b), pairs.collect())
        }
        _ => return shuffle(frame, op),
    };
    let sums = pairs
        .iter()
        .map(|(c, _)| factors.or(c.map_or(factors, |c| frame.taint(c))));
    for (sum, (_, d)) in sums.collect::<Vec<_>>().into_iter().zip(pairs) {
        d.inspect(|&d| frame.set(d, &Shade::whole(sum), !0));
    }
}
