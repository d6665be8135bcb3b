//! Goes forwards, and has each op read its operands from where they came: a constant, a hoisted value,
//! or the register that another was copied from. The ops that made the copies are then often dead.

use std::collections::{HashMap, HashSet};

use super::facts::{Fact, Facts, Id, Invariant, Known};
use super::graph::{Graph, Node, Way, narrows, writes};
use super::hoist::{Hoisted, Sum};
use super::registers::{Kind, Registers, scope_of, sources};
use super::{Bodies, Level, Line};
use crate::alu::{Add, AluOp, Direction, Logic, Move, Move64};
use crate::ir::{Alu, Flag, FlagDst, MicroOp, Program, Reg, Scope, Src, Usage, Value};

/// An attempt fails if a loop breaks what it assumed. Each assumes less than the last.
const ATTEMPTS: usize = 6;

/// A node, and a place in its new body.
pub(super) type Place = (usize, usize);

pub(super) struct Pass<'a> {
    pub program: &'a Program,
    pub registers: Registers,
    pub hoisted: Hoisted<'a>,
    pub facts: Facts,
    pub values: Vec<Known>,
    invariants: HashMap<Invariant, Id>,
    bodies: Bodies,
    node: Node,
    /// The guard that facts may depend on.
    guard: Option<Flag>,
    /// Copies to make, each before the op at its place, of values that are needed after their registers change.
    pub saves: Vec<(Place, Src, Reg)>,
}

pub(super) fn rewrite<'a>(
    program: &'a Program,
    graph: &Graph,
    registers: &mut Registers,
    hoisted: &mut Hoisted<'a>,
    bodies: &mut Bodies,
) {
    // Each is a loop's first node, and a register that changes round it.
    let mut changing = HashSet::new();
    for _ in 0..ATTEMPTS {
        let mut pass = Pass {
            program,
            registers: registers.clone(),
            hoisted: hoisted.clone(),
            facts: Facts::default(),
            values: Vec::new(),
            invariants: HashMap::new(),
            bodies: Vec::with_capacity(bodies.len()),
            node: Node::default(),
            guard: None,
            saves: Vec::new(),
        };
        let before = changing.len();
        pass.run(graph, bodies, &mut changing);
        if changing.len() == before {
            pass.saves.sort_by_key(|save| save.0);
            for &((node, line), src, reg) in pass.saves.iter().rev() {
                pass.bodies[node].insert(line, moves(&[(reg, src)]));
            }
            (*registers, *hoisted, *bodies) = (pass.registers, pass.hoisted, pass.bodies);
            return;
        }
    }
}

/// One or two moves to registers of one kind.
fn moves(pairs: &[(Reg, Src)]) -> Line {
    let (dst, src): (Vec<_>, Vec<_>) = pairs.iter().map(|&(reg, src)| (Some(reg), src)).unzip();
    let op: AluOp = if pairs.len() == 2 {
        Move64.into()
    } else {
        Move.into()
    };
    let scope = if pairs[0].0.is_vector() {
        Scope::Lanes
    } else {
        Scope::Warp
    };
    MicroOp::Alu(Alu::new(op, scope, &dst, &src)).into()
}

impl Pass<'_> {
    fn run(&mut self, graph: &Graph, bodies: &Bodies, changing: &mut HashSet<(usize, usize)>) {
        // For each target, what the jumps to it bring, and once it is passed, what it assumed.
        let mut at_target: HashMap<usize, Facts> = HashMap::new();
        for (at, (node, body)) in graph.nodes.iter().zip(bodies).enumerate() {
            match (at_target.remove(&at), self.node.goes_on) {
                (Some(jumped), true) => self.facts.meet(&jumped),
                (None, true) => {}
                (jumped, false) => self.facts = jumped.unwrap_or_default(),
            }
            self.node = *node;
            self.arrive();
            if let Some(end) = node.loop_end {
                self.facts.keep(|index, _| !changing.contains(&(at, index)));
                bodies[at..=end]
                    .iter()
                    .flatten()
                    .for_each(|line| self.forget_results(&line.op));
                at_target.insert(at, self.facts.clone());
            }
            self.bodies.push(Vec::with_capacity(body.len()));
            body.iter().for_each(|line| self.line(line.clone()));
            for line in body {
                self.program.registers_of(&line.op, &mut |reg, _| {
                    self.registers
                        .index(reg)
                        .filter(|_| reg.is_temporary())
                        .inspect(|&index| self.facts.set(index, None));
                });
            }
            if self
                .guard
                .is_some_and(|guard| writes(self.program, body, guard))
            {
                self.take_guard(None);
            }
            match node
                .target
                .map(|target| (target, at_target.get_mut(&target)))
            {
                Some((target, Some(assumed))) if target <= at => {
                    changing.extend(assumed.beyond(&self.facts).map(|index| (target, index)))
                }
                Some((_, Some(jumped))) => jumped.meet(&self.facts),
                Some((target, None)) => drop(at_target.insert(target, self.facts.clone())),
                None => {}
            }
        }
    }

    /// Drops what need not be true on every way into the node.
    fn arrive(&mut self) {
        let node = self.node;
        if node.guard.is_some() && node.guard != self.guard {
            self.take_guard(node.guard);
        }
        if node.way_in != Way::Straight {
            self.facts.keep(|index, fact| {
                matches!(self.values[fact.id as usize], Known::Invariant(_))
                    && !fact.is_guarded
                    && match node.way_in {
                        Way::Straight | Way::Paused => true,
                        Way::Resumed => self.registers.kind(index) == Kind::Own,
                        Way::Anywhere => false,
                    }
            });
        }
    }

    fn take_guard(&mut self, guard: Option<Flag>) {
        if std::mem::replace(&mut self.guard, guard).is_some() {
            self.facts.keep(|_, fact| !fact.is_guarded);
        }
    }

    pub fn place(&self) -> Place {
        (
            self.bodies.len() - 1,
            self.bodies.last().map_or(0, Vec::len),
        )
    }

    pub fn name(&mut self, known: Known) -> Id {
        let next = self.values.len() as Id;
        let id = match known {
            Known::Invariant(invariant) => *self.invariants.entry(invariant).or_insert(next),
            _ => next,
        };
        self.values.extend((id == next).then_some(known));
        id
    }

    pub fn id_in(&self, reg: Reg) -> Option<Id> {
        let fact = self.facts.get(self.registers.index(reg)?)?;
        (!fact.is_guarded || self.node.guard.is_some()).then_some(fact.id)
    }

    /// Names what a register holds, unless that changes by itself.
    pub fn identify(&mut self, reg: Reg) -> Option<Id> {
        let index = self.registers.index(reg)?;
        let is_word = |&id: &Id| {
            !matches!(
                self.values[id as usize],
                Known::Carry(_) | Known::Invariant(Invariant::Flag { .. })
            )
        };
        self.id_in(reg).filter(is_word).or_else(|| {
            let id = self.name(Known::From(reg));
            self.facts.set(
                index,
                Some(Fact {
                    id,
                    is_partial: false,
                    is_guarded: false,
                }),
            );
            Some(id)
        })
    }

    /// Notes what an op has just written.
    pub fn learn(&mut self, reg: Reg, id: Id, scope: Scope) {
        let is_guarded = self.node.guard.is_some();
        let is_partial = is_guarded || scope == Scope::Lanes && !self.node.is_whole;
        if let Some(index) = self.registers.index(reg) {
            self.facts.set(
                index,
                Some(Fact {
                    id,
                    is_partial,
                    is_guarded,
                }),
            );
        }
    }

    pub fn learn_flag(&mut self, dst: FlagDst, known: Known, scope: Scope) {
        let id = self.name(known);
        for reg in dst
            .reg()
            .into_iter()
            .flat_map(|reg| Flag::of(reg).registers(self.program.lanes))
        {
            self.learn(reg, id, scope);
        }
    }

    /// What is known of a flag's register or registers.
    pub fn flag_in(&self, reg: Reg) -> Option<Known> {
        let id = self.id_in(reg)?;
        let mut words = Flag::of(reg).registers(self.program.lanes);
        words
            .all(|reg| self.id_in(reg) == Some(id))
            .then(|| self.values[id as usize])
    }

    /// The parts of a source, before its modifiers.
    pub fn sum_in(&self, src: Src) -> Option<Sum> {
        match src.value {
            _ if self.hoisted.level(src).is_some() => Some(Sum::of(Src::new(src.value))),
            Value::Reg(reg) => match self.values[self.id_in(reg)? as usize] {
                Known::Invariant(Invariant::Sum(sum)) => Some(sum),
                _ => None,
            },
            _ => None,
        }
    }

    /// The same value, from as far back as it can be had.
    fn origin(&self, src: Src) -> Src {
        let Value::Reg(reg) = src.value else {
            return src;
        };
        let origin = self
            .id_in(reg)
            .and_then(|id| match self.values[id as usize] {
                Known::Invariant(Invariant::Sum(sum)) => sum.alone(),
                Known::From(first) if self.id_in(first) == Some(id) && !first.is_temporary() => {
                    Some(first.into())
                }
                _ => None,
            });
        origin.map_or(src, |origin| origin.cleared(src.clear).flipped(src.flip))
    }

    fn line(&mut self, mut line: Line) {
        let Some(scope) = scope_of(&line.op).filter(|_| !self.node.is_fixed) else {
            return self.emit(line);
        };
        let original = line.op.clone();
        sources(&mut line.op).for_each(|src| *src = self.origin(*src));
        if let MicroOp::Alu(alu) = &mut line.op {
            for flag in &mut alu.flags_in {
                if let Flag::Reg { reg, invert } = *flag
                    && let Some(Known::Invariant(Invariant::Flag { flag: known, whole })) =
                        self.flag_in(reg)
                    && (whole || scope == Scope::Lanes)
                {
                    *flag = if invert { !known } else { known };
                }
            }
        }
        if self.replace(&line.op).is_some() {
            return;
        }
        if let (MicroOp::Alu(alu), MicroOp::Alu(original)) = (&mut line.op, original) {
            // A modifier is free on a vector register, but takes an op on a scalar one.
            for (src, original) in alu.src.iter_mut().zip(original.src) {
                let is_constant = matches!(src.value, Value::Imm(_) | Value::Const { .. });
                if src.flip != 0 && original.is_vector() && !src.is_vector() && !is_constant {
                    *src = original;
                }
            }
        }
        self.fold_address(&mut line);
        match line.op {
            MicroOp::Alu(ref alu) => {
                let (alu, lesson) = (alu.clone(), self.pointer_lesson(alu));
                self.emit(line);
                lesson.inspect(|lesson| self.learn_pointer(&alu, lesson));
            }
            _ => self.emit(line),
        }
    }

    /// Emits a move, or what does for an op whose results are invariant.
    fn replace(&mut self, op: &MicroOp) -> Option<()> {
        let alu = match *op {
            MicroOp::Alu(ref alu) => alu,
            MicroOp::Load { dst, access, .. } => {
                let (dst, first) = (dst?, self.hoisted.load(op)?);
                let words = (0..access.bytes.div_ceil(4).into())
                    .map(|at| (dst.plus(at), first.plus(at).into()));
                Vec::from_iter(words)
                    .chunks(2)
                    .for_each(|pairs| self.copy(pairs));
                return Some(());
            }
            _ => return None,
        };
        let pairs = |sources: [Src; 2]| {
            Vec::from_iter(
                alu.dst
                    .into_iter()
                    .zip(sources)
                    .filter_map(|(dst, src)| Some((dst?, src))),
            )
        };
        let is_move = matches!(alu.op, AluOp::Move(_) | AluOp::Move64(_));
        if is_move && alu.src.iter().all(|&src| src == Src::new(src.value)) {
            self.copy(&pairs([alu.src[0], alu.src[1]]));
        } else if let Some((words, flags)) = self.hoisted.alu(alu) {
            // A flag that turns lanes off must not come between the other results.
            let mut written = alu.flags_out.iter().filter_map(|flag| flag.reg());
            (!written.any(|reg| matches!(reg, Reg::Active(_)))).then_some(())?;
            self.copy(&pairs(words));
            for (dst, flag) in alu
                .flags_out
                .into_iter()
                .zip(flags)
                .filter(|pair| pair.0 != FlagDst::Discard)
            {
                let (scope, whole) = (alu.scope, alu.scope == Scope::Warp);
                self.emit(
                    MicroOp::FlagLogic {
                        scope,
                        table: Logic::AND.table,
                        src: [flag; 3],
                        dst,
                    }
                    .into(),
                );
                self.learn_flag(
                    dst,
                    Known::Invariant(Invariant::Flag { flag, whole }),
                    scope,
                );
            }
        } else {
            let (dst, sum) = (alu.dst[0]?, self.affine(alu)?);
            self.emit(
                MicroOp::Alu(Alu::new(
                    Add,
                    Scope::Lanes,
                    &[Some(dst)],
                    &[sum.thread, sum.block],
                ))
                .into(),
            );
            let id = self.name(Known::Invariant(Invariant::Sum(sum)));
            self.learn(dst, id, Scope::Lanes);
        }
        Some(())
    }

    /// The result of an op that only adds and scales sums.
    fn affine(&mut self, alu: &Alu) -> Option<Sum> {
        let is_plain = alu.flags_out == [FlagDst::Discard; 2]
            && alu
                .flags_in
                .iter()
                .all(|flag| matches!(flag, Flag::Const(_)));
        (is_plain && alu.scope == Scope::Lanes).then_some(())?;
        let is_term = match alu.op {
            AluOp::Add(_) | AluOp::Sub(_) | AluOp::Add3(_) => [true; 3],
            AluOp::ShiftAdd(_) => [true, false, true],
            AluOp::Shift(shift) if shift.direction == Direction::Left => [true, false, false],
            // With no vector factor, the whole product is in the block's part.
            AluOp::MulAdd(_) => [!alu.src[1].is_vector(), !alu.src[0].is_vector(), true],
            _ => return None,
        };
        let mut terms = [None; 3];
        for (at, &src) in alu.src[..3].iter().enumerate() {
            if is_term[at]
                && (!src.is_vector() || src.clear == 0 && matches!(src.flip, 0 | u32::MAX))
            {
                terms[at] = Some(self.sum_in(src)?);
            } else {
                (self.hoisted.level(src)? == Level::Launch).then_some(())?;
            }
        }
        self.hoisted.affine(alu, &terms)
    }

    fn copy(&mut self, pairs: &[(Reg, Src)]) {
        if pairs.is_empty() {
            return;
        }
        let ids = Vec::from_iter(pairs.iter().map(|&(_, src)| match src.value {
            _ if self.hoisted.level(src).is_some() => {
                Some(self.name(Known::Invariant(Invariant::Sum(Sum::of(src)))))
            }
            Value::Reg(reg) => self.identify(reg),
            _ => None,
        }));
        self.emit(moves(pairs));
        for (&(reg, _), id) in pairs.iter().zip(ids) {
            id.inspect(|&id| {
                self.learn(
                    reg,
                    id,
                    if reg.is_vector() {
                        Scope::Lanes
                    } else {
                        Scope::Warp
                    },
                )
            });
        }
    }

    fn emit(&mut self, line: Line) {
        self.forget_results(&line.op);
        self.bodies.last_mut().expect("a node has begun").push(line);
    }

    fn forget_results(&mut self, op: &MicroOp) {
        self.program.registers_of(
            op,
            &mut |reg, usage| match (self.registers.index(reg), usage) {
                (Some(index), Usage::Written) => self.facts.set(index, None),
                (None, Usage::Written) if !narrows(op) => {
                    self.facts.keep(|_, fact| !fact.is_partial)
                }
                _ => {}
            },
        );
    }
}
