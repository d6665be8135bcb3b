//! Where a lane can go from each instruction. Node 0 is the prologue.

use super::{Bodies, Line};
use crate::alu::{AluOp, Logic};
use crate::ir::{
    Condition, Control, Flag, FlagDst, MicroOp, Program, Reg, Scope, Src, Target, Usage,
};

/// The least orderly way in which a node can be reached.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Way {
    #[default]
    Straight,
    /// At the start of a slice, or by a jump.
    Paused,
    /// After other lanes of the warp have run.
    Resumed,
    Anywhere,
}

#[derive(Clone, Copy, Default)]
pub(super) struct Node {
    pub way_in: Way,
    pub is_target: bool,
    /// The last node that jumps back to it.
    pub loop_end: Option<usize>,
    pub goes_on: bool,
    pub target: Option<usize>,
    /// Whether it can go where only a run tells.
    pub escapes: bool,
    /// Whether other lanes of the warp can run next.
    pub switches: bool,
    /// Whether every lane is certainly active throughout.
    pub is_whole: bool,
    pub guard: Option<Flag>,
    /// Whether it may skip some of its ops. It counts them, so none may come or go.
    pub is_fixed: bool,
}

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    pub has_computed_jump: bool,
}

impl Graph {
    pub fn of(program: &Program, bodies: &Bodies) -> Graph {
        let node_at = |address| program.index_of(address).map(|index| index as usize + 1);
        // One more, for what falls off the end.
        let mut nodes = vec![Node::default(); bodies.len() + 1];
        let (mut splits, mut has_computed_jump) = (program.lockstep, false);
        nodes[0].target = node_at(program.entry).filter(|&entry| entry != 1);
        nodes[0].goes_on = nodes[0].target.is_none();
        for (at, instruction) in (1..).zip(&program.instructions) {
            let (body, guarded) = (&bodies[at], instruction.guard != Flag::TRUE);
            let node = &mut nodes[at];
            node.is_fixed = body
                .iter()
                .any(|line| matches!(line.op, MicroOp::Skip { .. }));
            (node.goes_on, node.guard) = (true, guarded.then_some(instruction.guard));
            let mut pauses = body.iter().any(|line| matches!(line.op, MicroOp::Async(_)));
            let mut landing = None;
            if let Some(&MicroOp::Control(control)) = body.last().map(|line| &line.op) {
                (node.switches, pauses) = (true, true);
                let mut by_lane = guarded;
                match control {
                    Control::Branch { when, target } => {
                        node.goes_on = guarded || when != Condition::Always;
                        by_lane |= matches!(when, Condition::Lanes(_));
                        match target {
                            Target::Address(address) => {
                                (node.target, pauses) = (node_at(address), program.lockstep)
                            }
                            Target::Computed { base, .. } => {
                                (node.escapes, has_computed_jump) = (true, true);
                                by_lane |= base.iter().any(|word| word.is_vector());
                            }
                        }
                    }
                    Control::Exit { lanes } => {
                        (node.goes_on, pauses) = (guarded || lanes != Flag::TRUE, false)
                    }
                    Control::Call { target } => {
                        (node.target, node.goes_on) = (node_at(target), false)
                    }
                    Control::Push { resume, .. }
                    | Control::Rendezvous {
                        resume: Some(resume),
                        ..
                    } => (landing, by_lane) = (node_at(resume), true),
                    Control::Pop { .. } | Control::Disperse => node.escapes = true,
                    Control::Barrier(_) | Control::Sleep { .. } | Control::Trap => {}
                    _ => by_lane = true,
                }
                splits |= by_lane;
            }
            let way_in = match (node.goes_on, pauses) {
                (false, _) if node.escapes || program.lockstep => Way::Anywhere,
                (_, true) => Way::Resumed,
                _ => Way::Straight,
            };
            nodes[at + 1].way_in = nodes[at + 1].way_in.max(way_in);
            landing.inspect(|&landing| nodes[landing].way_in = Way::Anywhere);
        }
        nodes.pop();
        for at in 0..nodes.len() {
            if let Some(target) = nodes[at].target {
                let node = &mut nodes[target];
                (node.is_target, node.way_in) = (true, node.way_in.max(Way::Resumed));
                node.loop_end = (target <= at).then_some(at);
            }
        }
        let (mut is_whole, mut follows) = (true, true);
        for (node, body) in nodes.iter_mut().zip(bodies) {
            node.way_in = match node.way_in {
                // A function's return is the likeliest computed jump.
                Way::Straight if follows => Way::Straight,
                _ if has_computed_jump => Way::Anywhere,
                Way::Resumed if !splits => Way::Paused,
                way => way,
            };
            is_whole &= node.way_in <= Way::Paused && !node.is_target;
            is_whole = is_whole && !writes(program, body, Flag::ACTIVE);
            (node.is_whole, node.switches, follows) =
                (is_whole, node.switches && splits, node.goes_on);
        }
        Graph {
            nodes,
            has_computed_jump,
        }
    }

    /// For each instruction, whether a computed jump could land on it unforeseen.
    pub fn detours(&self) -> impl Iterator<Item = bool> {
        let unforeseen = |node: &Node| self.has_computed_jump && node.way_in != Way::Anywhere;
        self.nodes[1..].iter().map(unforeseen)
    }
}

/// Whether any of `body` writes a register of `flag`.
pub(super) fn writes(program: &Program, body: &[Line], flag: Flag) -> bool {
    let mut writes = false;
    for line in body {
        program.registers_of(&line.op, &mut |reg, usage| {
            writes |=
                usage == Usage::Written && flag.registers(program.lanes).any(|word| word == reg)
        });
    }
    writes
}

/// Whether an op that writes the mask can only turn lanes off.
pub(super) fn narrows(op: &MicroOp) -> bool {
    let MicroOp::Alu(alu) = op else { return false };
    let mask = [Reg::Active(0), Reg::Active(1)];
    match alu.op {
        _ if alu.scope == Scope::Lanes => {
            !alu.flags_out.contains(&FlagDst::Merge(mask[0]))
                && !alu.flags_out.iter().any(|flag| flag.reg() == Some(mask[1]))
        }
        AluOp::Logic64(logic) if alu.dst == mask.map(Some) => [(0, Logic::A), (2, Logic::B)]
            .into_iter()
            .any(|(at, operand)| {
                alu.src[at..at + 2] == mask.map(Src::from) && logic.table & !operand == 0
            }),
        _ => false,
    }
}
