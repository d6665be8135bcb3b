//! Who could have ended each wait of a deadlock: the instructions that would, and the warps that
//! have those still ahead of them.

use super::flow::Flow;
use crate::ir::{
    Address, AsyncOp, Condition, Control, Direction, Flag, Instruction, LOCAL_WINDOW, MicroOp,
    Program, Route, SHARED_WINDOW, Space, Src, Target, TensorMemoryOp, Usage, Value,
};
use crate::{Awaited, Clue, Waiter};

/// A loop's poll is looked for among the next so many instructions.
const NEAR: usize = 48;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Release {
    /// The [address](crate::ir::Instruction::address) of the instruction.
    pub instruction: u64,
    /// Whether its address is spelt like the one that the waiter polls.
    pub is_alike: bool,
    /// The indices of the waiters from which a path leads to it.
    pub ahead_of: Vec<usize>,
}

/// For each waiter, the instructions of the kind that would let it go on. Which barrier or word they
/// would reach is only known once they run.
pub fn releases(program: &Program, waiters: &[Waiter]) -> Vec<Vec<Release>> {
    let flow = Flow::of(program, |_| false);
    let mut places = Vec::from_iter(waiters.iter().map(|waiter| waiter.instruction));
    places.sort_unstable();
    places.dedup();
    let reached = Vec::from_iter(
        places
            .iter()
            .map(|&it| reachable(&flow, program.index_of(it))),
    );
    let reaches = |waiter: &Waiter, at: usize| {
        reached[places.partition_point(|&it| it < waiter.instruction)][at]
    };
    let of = |waiter: &Waiter| {
        let poll = match waiter.clue {
            Some(Clue::Polls { instruction, .. }) => instruction,
            _ => waiter.instruction,
        };
        let polled = program
            .index_of(poll)
            .and_then(|at| address(program, at as usize));
        let all = program.instructions.iter().enumerate();
        let sites = all.filter(|(_, it)| {
            it.address != poll && program.ops_of(it).iter().any(|op| ends(op, waiter))
        });
        let release = |(at, instruction): (usize, &Instruction)| Release {
            instruction: instruction.address,
            is_alike: polled.is_some() && address(program, at) == polled,
            ahead_of: (0..waiters.len())
                .filter(|&it| reaches(&waiters[it], at))
                .collect(),
        };
        sites.map(release).collect()
    };
    waiters.iter().map(of).collect()
}

fn address(program: &Program, at: usize) -> Option<Address> {
    let mut ops = program.ops_of(&program.instructions[at]).iter();
    ops.find_map(|op| match op {
        MicroOp::Load { access, .. }
        | MicroOp::Store { access, .. }
        | MicroOp::Atomic { access, .. } => Some(access.address),
        _ => None,
    })
}

fn reachable(flow: &Flow, from: Option<u32>) -> Vec<bool> {
    let (mut seen, mut open) = (vec![false; flow.nodes.len()], Vec::from_iter(from));
    while let Some(at) = open.pop() {
        let unseen = |&to: &u32| !std::mem::replace(&mut seen[to as usize], true);
        open.extend(flow.successors(at).map(|it| it.0).filter(unseen));
    }
    seen
}

fn ends(op: &MicroOp, waiter: &Waiter) -> bool {
    use AsyncOp::*;
    match (&waiter.waits_for, op) {
        (Awaited::Barrier { id, .. }, MicroOp::Control(Control::Barrier(barrier))) => barrier
            .id
            .as_imm()
            .is_none_or(|own| own % 16 == u32::from(*id)),
        (Awaited::Change, MicroOp::Store { access, .. } | MicroOp::Atomic { access, .. }) => {
            match (waiter.clue, access.address.space) {
                (_, Space::Local) => false,
                (Some(Clue::Polls { space, .. }), own) => own == space || own == Space::Generic,
                _ => true,
            }
        }
        (awaited, MicroOp::Async(operation)) => match (awaited, operation.op) {
            (Awaited::Phase { state, .. }, Arrive { .. } | ArriveAfter { .. }) => {
                state.pending != 0 && operation.src[1] != Src::ZERO
            }
            (Awaited::Phase { state, .. }, op) => state.bytes > 0 && delivers(op),
            (Awaited::Change, CountAfter(_))
            | (Awaited::Cluster { .. }, ClusterArrive)
            | (Awaited::Registers, ResizeRegisters)
            | (Awaited::TensorColumns, TensorMemory(TensorMemoryOp::Free)) => true,
            _ => false,
        },
        _ => false,
    }
}

/// Whether it counts bytes off a phase barrier.
fn delivers(op: AsyncOp) -> bool {
    match op {
        AsyncOp::CopyBulk { route, .. } => route != Route::SharedToGlobal,
        AsyncOp::CopyTensor { direction, .. } => matches!(direction, Direction::Load { .. }),
        AsyncOp::Send(_) | AsyncOp::TakeOverCluster { .. } => true,
        _ => false,
    }
}

/// What a lane that is about to go round a loop from `start` polls first, if its registers tell.
pub(crate) fn polled(
    program: &Program,
    start: u32,
    value: impl Fn(Src) -> Option<u32>,
) -> Option<Clue> {
    let after = |&at: &u32| {
        let instruction = program.instructions.get(at as usize)?;
        match program.ops_of(instruction).last() {
            Some(&MicroOp::Control(Control::Branch {
                when,
                target: Target::Address(to),
            })) if to <= instruction.address
                || (when, instruction.guard) == (Condition::Always, Flag::TRUE) =>
            {
                program.index_of(to)
            }
            _ => Some(at + 1),
        }
    };
    let near = std::iter::successors(Some(start), after).take(NEAR);
    let near = near.filter_map(|at| program.instructions.get(at as usize));
    let mut written = Vec::new();
    for (instruction, op) in
        near.flat_map(|it| program.ops_of(it).iter().map(move |op| (it.address, op)))
    {
        if let MicroOp::Load { access, .. } | MicroOp::Atomic { access, .. } = op
            && (access.strong
                || matches!(op, MicroOp::Atomic { .. })
                || matches!(access.address.space, Space::Shared | Space::Generic))
        {
            let at = access.address;
            let word = |src: Src| match src.value {
                Value::Reg(reg) if written.contains(&reg) => None,
                _ => value(src).map(u64::from),
            };
            let whole = |[low, high]: [Src; 2]| match at.space.is_wide() {
                true => Some(word(low)? | word(high)? << 32),
                false => word(low),
            };
            let sum = whole(at.lane)?.wrapping_add(whole(at.uniform)?);
            let sum = sum.wrapping_add_signed(at.offset.into());
            let (space, address) = match (at.space, sum & !0xffff_ffff) {
                (Space::Shared, _) | (Space::Generic, SHARED_WINDOW) => {
                    (Space::Shared, sum & 0xffff_ffff)
                }
                (Space::Generic, LOCAL_WINDOW) => return None,
                _ => (Space::Global, sum),
            };
            return Some(Clue::Polls {
                instruction,
                space,
                address,
            });
        }
        program.registers_of(op, &mut |reg, usage| {
            written.extend((usage == Usage::Written).then_some(reg))
        });
    }
    None
}
