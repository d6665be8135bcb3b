//! Removes the results that nothing reads, and the ops that then have none.

use super::graph::{Graph, Node, Way, narrows, writes};
use super::registers::{Kind, Registers, flags_out, scope_of};
use super::{Bodies, Line};
use crate::alu::{AluOp, Move, MulAdd};
use crate::ir::{Flag, FlagDst, MicroOp, Program, Reg, Scope, Src, Usage};

/// Sets of registers that may yet be read, 64 to an element.
#[derive(Clone, PartialEq)]
struct Live(Vec<Bits>);

#[derive(Clone, Copy, Default, PartialEq)]
struct Bits {
    /// In the lanes that are active now.
    active: u64,
    /// In lanes that a later change of the mask turns on.
    other: u64,
    /// In the active lanes that pass [`Sweep::guard`].
    guarded: u64,
}

impl Live {
    /// Tells whether that added any.
    fn add(&mut self, from: impl Iterator<Item = Bits>) -> bool {
        let mut grew = false;
        for (bits, from) in self.0.iter_mut().zip(from) {
            grew |= from.active & !bits.active | from.other & !bits.other != 0;
            (bits.active, bits.other) = (bits.active | from.active, bits.other | from.other);
        }
        grew
    }

    fn has(&self, index: usize) -> bool {
        let bits = self.0[index / 64];
        (bits.active | bits.other | bits.guarded) >> (index % 64) & 1 != 0
    }
}

struct Sweep<'a> {
    program: &'a Program,
    registers: &'a Registers,
    /// Sets of registers.
    own: Vec<u64>,
    temporary: Vec<u64>,
    live: Live,
    guard: Option<Flag>,
    /// At each node that is jumped to.
    at_target: Vec<Option<Live>>,
    /// What lanes that are waiting may need of the shared registers.
    shared: Live,
    reads: Vec<usize>,
}

/// Gives the vector registers that may be read before they are written.
pub(super) fn remove(
    program: &Program,
    graph: &Graph,
    registers: &Registers,
    bodies: &mut Bodies,
) -> Vec<Reg> {
    let none = Live(vec![Bits::default(); registers.len().div_ceil(64)]);
    let set_of = |test: fn(Reg, Kind) -> bool| {
        let mut set = vec![0; none.0.len()];
        for (index, reg, kind) in registers.iter() {
            set[index / 64] |= u64::from(test(reg, kind)) << (index % 64);
        }
        set
    };
    let mut sweep = Sweep {
        program,
        registers,
        own: set_of(|_, kind| kind == Kind::Own),
        temporary: set_of(|reg, _| reg.is_temporary()),
        live: none.clone(),
        guard: None,
        at_target: Vec::from_iter(
            graph
                .nodes
                .iter()
                .map(|node| node.is_target.then(|| none.clone())),
        ),
        shared: none.clone(),
        reads: Vec::new(),
    };
    if graph.has_computed_jump {
        // Lanes can then be waiting anywhere.
        sweep.shared.add(sweep.own.iter().map(|own| Bits {
            active: !own,
            ..Bits::default()
        }));
    }
    while sweep.run(graph, bodies, false) {}
    sweep.run(graph, bodies, true);
    let vectors = registers
        .iter()
        .map(|(_, reg, _)| reg)
        .filter(|reg| reg.is_vector());
    vectors.filter(|&reg| sweep.is_read(reg)).collect()
}

impl Sweep<'_> {
    /// Goes backwards through the program, and tells whether it has to again.
    fn run(&mut self, graph: &Graph, bodies: &mut Bodies, edits: bool) -> bool {
        let mut again = false;
        self.live.0.fill(Bits::default());
        for (at, (node, body)) in graph.nodes.iter().zip(bodies).enumerate().rev() {
            let leaves = !node.goes_on || node.escapes || node.target.is_some();
            let changes = |guard| {
                writes(self.program, body, guard) || writes(self.program, body, Flag::ACTIVE)
            };
            if leaves
                || self.guard.is_some_and(|guard| {
                    node.guard.is_some_and(|own| own != guard) || changes(guard)
                })
            {
                self.drop_guard();
            }
            self.guard = node.guard.or(self.guard);
            self.leave(node);
            for line in (0..body.len()).rev() {
                if !node.is_fixed && self.is_dead(&body[line].op) {
                    if edits {
                        body.remove(line);
                    }
                    continue;
                }
                if edits && !node.is_fixed {
                    self.prune(&mut body[line]);
                }
                self.pass(node, &body[line].op);
            }
            // Even with nothing left to guard, the hazard tracker reads it.
            let guard = node
                .guard
                .unwrap_or(Flag::TRUE)
                .registers(self.program.lanes);
            for index in guard.filter_map(|reg| self.registers.index(reg)) {
                self.live.0[index / 64].active |= 1 << (index % 64);
            }
            self.clear_temporaries();
            if node.way_in != Way::Straight {
                self.drop_guard();
            }
            if let Some(live) = &mut self.at_target[at] {
                again |= live.add(self.live.0.iter().copied()) && node.loop_end.is_some();
            }
            if node.way_in >= Way::Resumed {
                let shared = self.live.0.iter().zip(&self.own);
                again |= self.shared.add(shared.map(|(bits, own)| Bits {
                    active: bits.active & !own,
                    ..Bits::default()
                }));
            }
        }
        again
    }

    /// Makes it what is live after a node.
    fn leave(&mut self, node: &Node) {
        if node.escapes {
            let all = |&own| Bits {
                active: !0,
                other: own,
                guarded: 0,
            };
            self.live.add(self.own.iter().map(all));
            return self.clear_temporaries();
        }
        if !node.goes_on {
            self.live.0.fill(Bits::default());
        }
        if let Some(target) = node
            .target
            .and_then(|target| self.at_target[target].as_ref())
        {
            self.live.add(target.0.iter().copied());
        }
        if node.switches {
            self.live.add(self.shared.0.iter().copied());
        }
    }

    fn drop_guard(&mut self) {
        if self.guard.take().is_some() {
            self.live
                .0
                .iter_mut()
                .for_each(|bits| bits.active |= std::mem::take(&mut bits.guarded));
        }
    }

    fn clear_temporaries(&mut self) {
        for (bits, temporary) in self.live.0.iter_mut().zip(&self.temporary) {
            bits.active &= !temporary;
            bits.other &= !temporary;
            bits.guarded &= !temporary;
        }
    }

    fn is_read(&self, reg: Reg) -> bool {
        let is_live = |index| self.live.has(index) || self.registers.kind(index) == Kind::Pinned;
        self.registers.index(reg).is_none_or(is_live)
    }

    fn is_flag_read(&self, flag: FlagDst) -> bool {
        let mut words = flag
            .reg()
            .into_iter()
            .flat_map(|reg| Flag::of(reg).registers(self.program.lanes));
        words.any(|reg| self.is_read(reg))
    }

    fn is_dead(&self, op: &MicroOp) -> bool {
        let results = match op {
            // Even an unused read of the clock makes its loop a delay, in which time passes faster.
            MicroOp::Alu(alu) if !alu.src.iter().any(Src::is_clock) => alu.dst,
            MicroOp::FlagLogic { .. } => [None; 2],
            _ => return false,
        };
        !results.into_iter().flatten().any(|reg| self.is_read(reg))
            && !flags_out(op).iter().any(|&flag| self.is_flag_read(flag))
    }

    /// Drops the unread results of an op, which may let a cheaper one do.
    fn prune(&self, line: &mut Line) {
        let MicroOp::Alu(alu) = &mut line.op else {
            return;
        };
        alu.dst = alu.dst.map(|dst| dst.filter(|&reg| self.is_read(reg)));
        alu.flags_out = alu.flags_out.map(|flag| {
            if self.is_flag_read(flag) {
                flag
            } else {
                FlagDst::Discard
            }
        });
        match (alu.op, alu.dst) {
            (AluOp::Move64(_), [low, high]) if low.is_none() || high.is_none() => {
                (alu.op, alu.dst) = (Move.into(), [low.or(high), None]);
                (alu.src[0], alu.src[1]) = (alu.src[usize::from(low.is_none())], Src::ZERO);
            }
            (AluOp::MulAddWide(_), [_, None]) if alu.flags_out == [FlagDst::Discard; 2] => {
                (alu.op, alu.src[3]) = (MulAdd { plus: 0 }.into(), Src::ZERO)
            }
            _ => {}
        }
    }

    /// Makes it what is live before an op.
    fn pass(&mut self, node: &Node, op: &MicroOp) {
        let scope = scope_of(op).filter(|_| !node.is_fixed);
        let replaces = flags_out(op)
            .iter()
            .all(|flag| !matches!(flag, FlagDst::Merge(_)));
        let (live, mut sets_mask) = (&mut self.live.0, false);
        self.program.registers_of(
            op,
            &mut |reg, usage| match (self.registers.index(reg), usage) {
                (None, _) => sets_mask |= usage == Usage::Written && matches!(reg, Reg::Active(_)),
                (Some(index), Usage::Read) => self.reads.push(index),
                (Some(index), Usage::Written) => {
                    let is_own = self.registers.kind(index) == Kind::Own;
                    if scope.is_some_and(|scope| is_own || replaces || scope == Scope::Warp) {
                        let (bits, bit) = (&mut live[index / 64], 1 << (index % 64));
                        bits.guarded &= !bit;
                        if node.guard.is_none() {
                            bits.active &= !bit;
                            bits.other &= if node.is_whole { !bit } else { !0 };
                        }
                    }
                }
            },
        );
        if sets_mask && !narrows(op) {
            (live.iter_mut().zip(&self.own))
                .for_each(|(bits, own)| bits.other |= (bits.active | bits.guarded) & own);
        }
        for index in self.reads.drain(..) {
            let (bits, bit) = (&mut live[index / 64], 1 << (index % 64));
            match node.guard.is_some() && self.own[index / 64] & bit != 0 {
                true => bits.guarded |= bit,
                false => bits.active |= bit,
            }
        }
    }
}
