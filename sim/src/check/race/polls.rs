//! Finds the loads that poll a flag. Machine code does not mark a volatile load of shared memory, so
//! it is told by its loop: one that stores nothing, and branches on what it reads from a fixed address.

use super::roles::swaps;
use crate::check::flow::Flow;
use crate::handlers::memory::access_of;
use crate::ir::{Access, Control, Flag, MicroOp, Program, Reg, Space};

const LONGEST_LOOP: u32 = 128;
/// A poll's first round may be peeled off its loop. It then branches within this many instructions.
const PEELED: u32 = 24;

fn read_of(program: &Program, at: u32) -> Option<&Access> {
    let ops = program.ops_of(&program.instructions[at as usize]).iter();
    let mut reads = ops.filter(|op| {
        matches!(
            op,
            MicroOp::Load { .. } | MicroOp::Atomic { dst: Some(_), .. }
        )
    });
    reads.next().map(|op| access_of(op).0)
}

/// Whether other threads can write what it reads.
fn is_shared(access: &Access) -> bool {
    !matches!(access.address.space, Space::Local | Space::Constant(_))
}

/// Carries `marked` registers over an instruction, and tells whether it read one.
fn spread(flow: &Flow, at: u32, marked: &mut Vec<Reg>) -> bool {
    let is_reached = flow.reads(at).iter().any(|reg| marked.contains(reg));
    marked.retain(|reg| !flow.writes(at).contains(reg));
    marked.extend(flow.writes(at).iter().filter(|_| is_reached));
    is_reached
}

/// Whether the result of `load` decides a branch among the instructions `after` it.
fn decides(
    program: &Program,
    flow: &Flow,
    load: u32,
    mut after: impl Iterator<Item = u32>,
) -> bool {
    let mut marked = flow.writes(load).to_vec();
    after.any(|at| {
        let last = program.ops_of(&program.instructions[at as usize]).last();
        spread(flow, at, &mut marked) && matches!(last, Some(MicroOp::Control(_)))
    })
}

/// For each instruction, whether it polls.
pub(in crate::check) fn polls(program: &Program) -> Vec<bool> {
    let (flow, count) = (
        Flow::of(program, |_| true),
        program.instructions.len() as u32,
    );
    let mut polls = vec![false; count as usize];
    let works = |at: u32| {
        let ops = program.ops_of(&program.instructions[at as usize]);
        ops.iter().any(|op| {
            matches!(
                op,
                MicroOp::Store { .. } | MicroOp::Control(Control::Barrier(_))
            )
        })
    };
    for (end, node) in (0..).zip(&flow.nodes) {
        let is_short = |&start: &u32| start <= end && end - start < LONGEST_LOOP;
        let Some(start) = node.exits.target.filter(is_short) else {
            continue;
        };
        if (start..=end).any(works) {
            continue;
        }
        let written = (start..=end).flat_map(|at| flow.writes(at));
        let mut varying: Vec<_> = written
            .copied()
            .filter(|reg| !matches!(reg, Reg::Active(_)))
            .collect();
        for at in start..=end {
            if let Flag::Reg { reg, .. } = program.instructions[at as usize].guard {
                varying.retain(|&other| other != reg);
            }
            let is_fixed = !spread(&flow, at, &mut varying);
            polls[at as usize] |= is_fixed
                && read_of(program, at).is_some()
                && decides(program, &flow, at, (at + 1..=end).chain(start..at));
        }
    }
    let shape = |at| read_of(program, at).map(|it| (it.address.space, it.address.offset, it.bytes));
    let shapes: Vec<_> = (0..count)
        .filter(|&at| polls[at as usize])
        .map(shape)
        .collect();
    for at in (0..count).filter(|&at| shapes.contains(&shape(at))) {
        polls[at as usize] |= decides(program, &flow, at, at + 1..count.min(at + PEELED));
    }
    let has_swaps = program.ops.iter().any(is_swap);
    for at in 0..count {
        let mut ops = program.ops_of(&program.instructions[at as usize]).iter();
        let access = read_of(program, at).filter(|it| is_shared(it));
        if let Some(access) = access.filter(|_| ops.any(|op| matches!(op, MicroOp::Load { .. }))) {
            // An atomic load that decides a branch is of a flag, in whatever loop.
            let after = at + 1..count.min(at + PEELED);
            polls[at as usize] |= access.strong && decides(program, &flow, at, after)
                || has_swaps && is_guess(program, &flow, at);
        }
    }
    polls
}

fn is_swap(op: &MicroOp) -> bool {
    matches!(op, MicroOp::Atomic { op, .. } if swaps(*op))
}

/// Whether a load can be the last before a compare-and-swap, for which a stale value will do.
fn is_guess(program: &Program, flow: &Flow, load: u32) -> bool {
    let (mut reached, mut visited) = (vec![load], 0);
    while let Some(&at) = reached
        .get(visited)
        .filter(|_| visited < 2 * PEELED as usize)
    {
        let ops = program.ops_of(&program.instructions[at as usize]);
        if ops.iter().any(is_swap) {
            return true;
        }
        let ends = at != load && read_of(program, at).is_some_and(is_shared)
            || matches!(ops.last(), Some(MicroOp::Control(Control::Barrier(_))));
        let exits = flow.nodes[at as usize].exits;
        for next in exits.next.then_some(at + 1).into_iter().chain(exits.target) {
            reached.extend((!ends && !reached.contains(&next)).then_some(next));
        }
        visited += 1;
    }
    false
}
