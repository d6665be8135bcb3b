//! What the static checks know of each instruction: its registers, and where control goes after it.

use std::collections::BTreeMap;
use std::iter::successors;
use std::ops::Range;

use crate::ir::{
    Condition, Control, Entry, Flag, Instruction, Link, MicroOp, Program, Reg, Target, Usage,
};

/// Where a warp can go on. A computed jump has no target here, and nor has a return.
#[derive(Clone, Copy, Default)]
pub(super) struct Exits {
    pub next: bool,
    pub target: Option<u32>,
    /// The lanes that leave the straight line, where a guard alone decides that.
    pub leaving: Option<Flag>,
}

pub(super) struct Node {
    reads: Range<u32>,
    writes: Range<u32>,
    /// A [`bit`] for each of those.
    pub read_bits: u64,
    pub write_bits: u64,
    pub exits: Exits,
    pub link: Link,
    pub is_target: bool,
}

pub(super) struct Flow {
    pub nodes: Vec<Node>,
    registers: Vec<Reg>,
    /// Each return from a direct call, with an instruction that it can go back to. Sorted.
    returns: Vec<(u32, u32)>,
    /// Whether an instruction uses registers, or goes to a place, that only a run tells.
    pub is_indexed: bool,
    pub is_open: bool,
}

/// For each instruction, those that can come just before it, and whether by a jump.
pub(super) struct Predecessors(Vec<Vec<(u32, bool)>>);

impl Predecessors {
    pub fn of(&self, at: u32) -> &[(u32, bool)] {
        &self.0[at as usize]
    }
}

/// Tells most registers apart at a glance.
pub(super) fn bit(reg: Reg) -> u64 {
    match reg {
        Reg::Vector(number) => 1 << (number % 64),
        Reg::Scalar(number) => 1 << (63 - number % 64),
        _ => 1,
    }
}

impl Flow {
    /// It lists the registers that pass `keep`, and no read of what the instruction itself wrote.
    pub fn of(program: &Program, keep: impl Fn(Reg) -> bool) -> Flow {
        let (mut registers, mut written) = (Vec::new(), Vec::new());
        let mut nodes = Vec::with_capacity(program.instructions.len());
        let (mut any_indexed, mut jumps) = (false, Vec::new());
        for (at, instruction) in program.instructions.iter().enumerate() {
            let ops = program.ops_of(instruction);
            let first = registers.len() as u32;
            let (mut read_bits, mut write_bits) = (0, 0);
            // Only a run tells which register an indexed move uses.
            let is_indexed = ops.iter().any(|op| matches!(op, MicroOp::Indexed(_)));
            if instruction.guard != Flag::FALSE && !is_indexed {
                program.registers(instruction, |reg, usage| match usage {
                    _ if !keep(reg) || write_bits & bit(reg) != 0 && written.contains(&reg) => {}
                    Usage::Read => {
                        registers.push(reg);
                        read_bits |= bit(reg);
                    }
                    Usage::Written => {
                        written.push(reg);
                        write_bits |= bit(reg);
                    }
                });
            }
            let middle = registers.len() as u32;
            registers.append(&mut written);
            let mut exits = exits(program, instruction);
            let end = instruction.address.wrapping_add(instruction.size.into());
            let next = program.instructions.get(at + 1);
            exits.next &= next.is_some_and(|next| next.address == end);
            let link = match ops.last() {
                Some(MicroOp::Control(
                    Control::Branch { .. } | Control::Call { .. } | Control::Pop { .. },
                )) if instruction.guard != Flag::FALSE => {
                    jumps.push(at);
                    instruction.dependence.link
                }
                _ => Link::None,
            };
            any_indexed |= is_indexed;
            nodes.push(Node {
                reads: first..middle,
                writes: middle..registers.len() as u32,
                read_bits,
                write_bits,
                exits,
                link,
                is_target: false,
            });
        }
        if program.lockstep {
            aim_pops(program, &mut nodes);
        }
        let is_open = (jumps.iter().map(|&at| &nodes[at]))
            .any(|it| it.exits.target.is_none() && it.link != Link::Return);
        for at in 0..nodes.len() {
            if let Some(target) = nodes[at].exits.target {
                nodes[target as usize].is_target = true;
            }
        }
        let returns = returns(&nodes);
        for &(_, back) in &returns {
            nodes[back as usize].is_target = true;
        }
        Flow {
            nodes,
            registers,
            returns,
            is_indexed: any_indexed,
            is_open,
        }
    }

    /// Where a jump from an instruction can go.
    pub fn targets(&self, at: u32) -> impl Iterator<Item = u32> {
        let later = &self.returns[self.returns.partition_point(|it| it.0 < at)..];
        let backs = later.iter().take_while(move |it| it.0 == at).map(|it| it.1);
        backs.chain(self.nodes[at as usize].exits.target)
    }

    /// Each instruction that can come next, and whether by a jump.
    pub fn successors(&self, at: u32) -> impl Iterator<Item = (u32, bool)> {
        let next = self.nodes[at as usize]
            .exits
            .next
            .then_some((at + 1, false));
        self.targets(at).map(|to| (to, true)).chain(next)
    }

    pub fn predecessors(&self) -> Predecessors {
        let mut all = vec![Vec::new(); self.nodes.len()];
        for from in 0..self.nodes.len() as u32 {
            for (to, jumps) in self.successors(from) {
                all[to as usize].push((from, jumps));
            }
        }
        Predecessors(all)
    }

    pub fn reads(&self, at: u32) -> &[Reg] {
        let range = &self.nodes[at as usize].reads;
        &self.registers[range.start as usize..range.end as usize]
    }

    pub fn writes(&self, at: u32) -> &[Reg] {
        let range = &self.nodes[at as usize].writes;
        &self.registers[range.start as usize..range.end as usize]
    }
}

/// Pairs the calls of each function with the returns that its entry leads to.
fn returns(nodes: &[Node]) -> Vec<(u32, u32)> {
    let sites = (0..nodes.len().saturating_sub(1)).filter(|&at| nodes[at].link == Link::Call);
    let mut calls = Vec::from_iter(sites.filter_map(|at| Some((nodes[at].exits.target?, at))));
    calls.sort_unstable();
    let mut returns = Vec::new();
    let mut seen_from = vec![None; if calls.is_empty() { 0 } else { nodes.len() }];
    for calls in calls.chunk_by(|a, b| a.0 == b.0) {
        let (entry, mut open) = (calls[0].0, vec![calls[0].0]);
        while let Some(at) = open.pop() {
            if seen_from[at as usize].replace(entry) == Some(entry) {
                continue;
            }
            let Node { exits, link, .. } = nodes[at as usize];
            let is_call = link == Link::Call && (at as usize) < nodes.len() - 1;
            open.extend((exits.next || is_call).then_some(at + 1));
            match exits.target {
                None if link == Link::Return => {
                    returns.extend(calls.iter().map(|call| (at, call.1 as u32 + 1)))
                }
                target => open.extend(target.filter(|_| !is_call)),
            }
        }
    }
    returns.sort_unstable();
    returns
}

/// Whether the code manages the mask itself, so that a lane can be idle on the path that it takes.
pub(super) fn edits_mask(flow: &Flow) -> bool {
    (0..flow.nodes.len() as u32).any(|at| flow.writes(at).contains(&Reg::Active(0)))
}

/// Gives each pop its target, by carrying the reconvergence stack along the paths to it. Code that no
/// known jump leads to has the stack of the last computed jump before it.
fn aim_pops(program: &Program, nodes: &mut [Node]) {
    // Each entry has the index of the one below it.
    let mut entries = Vec::<(Entry, Option<u32>, Option<usize>)>::new();
    let (mut seen, mut computed) = (vec![false; nodes.len()], BTreeMap::new());
    for first in program
        .index_of(program.entry)
        .into_iter()
        .chain(0..nodes.len() as u32)
    {
        if seen[first as usize] {
            continue;
        }
        let mut open = vec![(
            first,
            computed.range(..first).next_back().and_then(|it| *it.1),
        )];
        while let Some((at, mut top)) = open.pop() {
            if seen.get(at as usize) != Some(&false) {
                continue;
            }
            seen[at as usize] = true;
            let (exits, instruction) = (
                &mut nodes[at as usize].exits,
                &program.instructions[at as usize],
            );
            match program.ops_of(instruction).last() {
                _ if instruction.guard == Flag::FALSE => {}
                Some(&MicroOp::Control(Control::Push { kind, resume })) => {
                    let resume = program.index_of(resume);
                    open.extend(resume.map(|resume| (resume, top)));
                    entries.push((kind, resume, top));
                    top = Some(entries.len() - 1);
                }
                Some(&MicroOp::Control(Control::Pop { kind, .. })) => {
                    let mut stack = successors(top, |&at| entries[at].2).map(|at| entries[at]);
                    exits.target = stack
                        .find(|entry| entry.0 == kind)
                        .and_then(|entry| entry.1);
                }
                Some(MicroOp::Control(Control::Call { .. })) => {
                    open.push((at + 1, top));
                    open.extend(exits.target.map(|entry| (entry, None)));
                }
                Some(MicroOp::Control(Control::Branch { .. })) => match exits.target {
                    Some(target) => open.push((target, top)),
                    None => drop(computed.insert(at, top)),
                },
                _ => {}
            }
            open.extend(exits.next.then_some((at + 1, top)));
        }
    }
}

fn exits(program: &Program, instruction: &Instruction) -> Exits {
    let guard = instruction.guard;
    let leave = |all: bool, target: Option<u64>| Exits {
        next: !all || guard != Flag::TRUE,
        target: target.and_then(|address| program.index_of(address)),
        leaving: all.then_some(guard),
    };
    let straight = leave(false, None);
    match program.ops_of(instruction).last() {
        _ if guard == Flag::FALSE => straight,
        Some(&MicroOp::Control(control)) => match control {
            Control::Branch { when, target } => match target {
                Target::Address(address) => leave(when == Condition::Always, Some(address)),
                Target::Computed { .. } => leave(when == Condition::Always, None),
            },
            Control::Exit { lanes } => leave(lanes == Flag::TRUE, None),
            Control::Trap => leave(true, None),
            Control::Call { target } => leave(true, Some(target)),
            Control::Pop { lanes, .. } => leave(lanes == Flag::TRUE, None),
            _ => straight,
        },
        Some(MicroOp::Unsupported(_)) => leave(true, None),
        _ => straight,
    }
}
