//! The registers that steer a loop: those that can come to decide a branch or an access in it. One that
//! only counts its rounds does not, so a loop can be seen to repeat itself in spite of that.
//!
//! A loop is here a strongly connected part of the control flow, to which lanes never come back.

use std::collections::HashMap;

use super::flow::{Flow, Predecessors, edits_mask};
use crate::ir::{Flag, MicroOp, Program, Reg, Special, Value};

/// Vector registers take the lower half of a set, and scalar ones the upper.
const HALF: u16 = 1024;

#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Steering {
    bits: [u64; 2 * HALF as usize / 64],
    /// Whether a clock steers it too.
    pub has_clock: bool,
}

impl Steering {
    fn place(reg: Reg) -> Option<(usize, u64)> {
        let at = match reg {
            Reg::Vector(number @ ..HALF) => number,
            Reg::Scalar(number @ ..HALF) => HALF + number,
            _ => return None,
        };
        Some((usize::from(at / 64), 1 << (at % 64)))
    }

    /// The mask of active lanes always does.
    fn has(&self, reg: Reg) -> bool {
        Self::place(reg).is_none_or(|(word, bit)| self.bits[word] & bit != 0)
    }

    fn set(&mut self, registers: &[Reg], value: bool) {
        for (word, bit) in registers.iter().filter_map(|&reg| Self::place(reg)) {
            self.bits[word] = self.bits[word] & !bit | if value { bit } else { 0 };
        }
    }

    fn join(mut self, other: &Steering) -> Steering {
        std::iter::zip(&mut self.bits, other.bits).for_each(|(own, other)| *own |= other);
        self.has_clock |= other.has_clock;
        self
    }

    fn vectors(mut self) -> Steering {
        self.bits[HALF as usize / 64..].fill(0);
        self
    }

    pub fn registers(&self) -> impl Iterator<Item = Reg> {
        let words = (0..).step_by(64).zip(self.bits);
        let set = words
            .flat_map(|(first, word)| crate::simd::lanes_of(word).map(move |at| first + at as u16));
        set.map(|at| at.checked_sub(HALF).map_or(Reg::Vector(at), Reg::Scalar))
    }
}

/// Empty for code whose jumps or registers only a run tells.
#[derive(Default)]
pub(crate) struct Loops {
    is_in_loop: Vec<bool>,
    /// Before each instruction of a loop that lanes can go on at after a pause.
    steering: HashMap<u32, Steering>,
}

impl Loops {
    pub fn of(program: &Program) -> Loops {
        let flow = Flow::of(program, |_| true);
        let mut written = (0..flow.nodes.len() as u32).flat_map(|at| flow.writes(at));
        let is_too_high = |reg: &Reg| matches!(reg, Reg::Vector(HALF..) | Reg::Scalar(HALF..));
        if flow.is_open || flow.is_indexed || written.any(is_too_high) {
            return Loops::default();
        }
        let (mut loops, has_idle_lanes) = (Loops::default(), edits_mask(&flow));
        loops.is_in_loop = vec![false; flow.nodes.len()];
        for mut members in components(&flow, &flow.predecessors()) {
            members.sort_unstable();
            let live = liveness(program, &flow, &members, has_idle_lanes);
            for (&at, live) in members.iter().zip(live) {
                loops.is_in_loop[at as usize] = true;
                if flow.nodes[at as usize].is_target || !is_pure(program, at.max(1) - 1) {
                    loops.steering.insert(at, live.active.join(&live.any));
                }
            }
        }
        loops
    }

    /// What steers a warp whose lanes are at these instructions, if that is known.
    pub fn steering(&self, mut places: impl Iterator<Item = u32>) -> Option<Steering> {
        places.try_fold(Steering::default(), |all, at| {
            match self.is_in_loop.get(at as usize)? {
                true => Some(all.join(self.steering.get(&at)?)),
                false => Some(all),
            }
        })
    }
}

/// The instructions of each loop, by Kosaraju's two passes.
fn components(flow: &Flow, predecessors: &Predecessors) -> Vec<Vec<u32>> {
    let (mut seen, mut finished) = (vec![false; flow.nodes.len()], Vec::new());
    let mut open = Vec::from_iter((0..flow.nodes.len() as u32).rev().map(|at| (at, false)));
    while let Some((at, is_done)) = open.pop() {
        if is_done {
            finished.push(at);
        } else if !std::mem::replace(&mut seen[at as usize], true) {
            open.push((at, true));
            open.extend(flow.successors(at).map(|(to, _)| (to, false)));
        }
    }
    let mut all = Vec::new();
    for root in finished.into_iter().rev() {
        let (mut members, mut open) = (Vec::new(), vec![root]);
        while let Some(at) = open.pop() {
            if std::mem::take(&mut seen[at as usize]) {
                members.push(at);
                open.extend(predecessors.of(at).iter().map(|it| it.0));
            }
        }
        if members.len() > 1 || members.len() == 1 && flow.targets(root).any(|to| to == root) {
            all.push(members);
        }
    }
    all
}

fn is_pure(program: &Program, at: u32) -> bool {
    let mut ops = program.ops_of(&program.instructions[at as usize]).iter();
    ops.all(|op| matches!(op, MicroOp::Alu(_) | MicroOp::FlagLogic { .. }))
}

/// The registers that are live in the active lanes, and those that may be in idle ones too.
#[derive(Clone, Copy, Default, PartialEq)]
struct Live {
    active: Steering,
    any: Steering,
}

/// Before each member of a loop. Arithmetic reads its sources only if its results are live.
fn liveness(program: &Program, flow: &Flow, members: &[u32], has_idle_lanes: bool) -> Vec<Live> {
    let (mut all, mut has_changed) = (vec![Live::default(); members.len()], true);
    while std::mem::take(&mut has_changed) {
        for (index, &at) in members.iter().enumerate().rev() {
            let inside = flow
                .successors(at)
                .filter_map(|it| members.binary_search(&it.0).ok());
            let mut live = inside.fold(Live::default(), |live, next| Live {
                active: live.active.join(&all[next].active),
                any: live.any.join(&all[next].any),
            });
            let instruction = &program.instructions[at as usize];
            let (ops, writes) = (program.ops_of(instruction), flow.writes(at));
            if has_idle_lanes && writes.contains(&Reg::Active(0)) {
                live.any = live.any.join(&live.active.vectors());
            }
            let is_live = |&reg: &Reg| live.active.has(reg) || live.any.has(reg);
            if !is_pure(program, at) || writes.iter().any(is_live) {
                let is_certain = |op: &MicroOp| {
                    matches!(
                        op,
                        MicroOp::Alu(_)
                            | MicroOp::FlagLogic { .. }
                            | MicroOp::Load { .. }
                            | MicroOp::Atomic { .. }
                    )
                };
                if instruction.guard == Flag::TRUE && ops.iter().all(is_certain) {
                    live.active.set(writes, false);
                }
                live.active.set(flow.reads(at), true);
                live.active.has_clock |= ops.iter().any(reads_clock);
            }
            has_changed |= std::mem::replace(&mut all[index], live) != live;
        }
    }
    all
}

fn reads_clock(op: &MicroOp) -> bool {
    let is_clock = |value| matches!(value, Value::Special(Special::Clock(_) | Special::Time(_)));
    matches!(op, MicroOp::Alu(alu) if alu.src.iter().any(|src| is_clock(src.value)))
}
