//! Values that are computed once for a launch or a block, rather than by each warp.

use std::collections::HashSet;

use super::registers::{Registers, SAVES};
use super::{Bodies, Level, Line};
use crate::alu::{AluOp, Sub};
use crate::ir::{Alu, Flag, FlagDst, MicroOp, Program, Reg, Scope, Special, Src, Usage, Value};

/// The most ops of each [`Level`]. They run even where no warp reaches what they came from.
const MOST_OPS: [usize; 3] = [256, 48, 48];

/// A value as `thread + block`: a vector of [`Level::Thread`] or zero, and an invariant scalar.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct Sum {
    pub thread: Src,
    pub block: Src,
}

impl Sum {
    pub fn of(invariant: Src) -> Sum {
        match invariant.is_vector() {
            true => Sum {
                thread: invariant,
                block: Src::ZERO,
            },
            false => Sum {
                thread: Src::ZERO,
                block: invariant,
            },
        }
    }

    /// The one part that is not zero.
    pub fn alone(self) -> Option<Src> {
        match (self.thread, self.block) {
            (Src::ZERO, part) | (part, Src::ZERO) => Some(part),
            _ => None,
        }
    }
}

#[derive(Clone)]
pub(super) struct Hoisted<'a> {
    program: &'a Program,
    /// For each level, its ops as they were asked for, and with their destinations.
    ops: [Vec<(MicroOp, MicroOp)>; 3],
    /// The numbers of its first scalar and first vector register.
    pub first: [u16; 2],
    vectors: u16,
    /// The level of each scalar register.
    scalars: Vec<Level>,
}

impl<'a> Hoisted<'a> {
    pub fn new(program: &'a Program, registers: &Registers) -> Hoisted<'a> {
        Hoisted {
            program,
            ops: Default::default(),
            first: registers.spare.map(|spare| spare + SAVES),
            vectors: 0,
            scalars: Vec::new(),
        }
    }

    /// That of a source which never changes while a warp runs.
    pub fn level(&self, src: Src) -> Option<Level> {
        match src.value {
            Value::Imm(_) | Value::Const { .. } => Some(Level::Launch),
            value if is_of_thread(value, self.first[1]) => Some(Level::Thread),
            Value::Special(Special::Block(_) | Special::Rank) => Some(Level::Block),
            Value::Reg(Reg::Scalar(number)) => self
                .scalars
                .get(usize::from(number.checked_sub(self.first[0])?))
                .copied(),
            _ => None,
        }
    }

    fn registers(&mut self, level: Level, count: u16) -> Reg {
        if level == Level::Thread {
            self.vectors += count;
            return Reg::Vector(self.first[1] + self.vectors - count);
        }
        let first = self.first[0] + self.scalars.len() as u16;
        self.scalars.extend((0..count).map(|_| level));
        Reg::Scalar(first)
    }

    /// Finds or adds an op. `place` gives it its destinations.
    fn add(
        &mut self,
        level: Level,
        op: MicroOp,
        place: impl FnOnce(&mut Self) -> MicroOp,
    ) -> Option<&MicroOp> {
        let ops = &self.ops[level as usize];
        let at = ops
            .iter()
            .position(|known| known.0 == op)
            .unwrap_or(ops.len());
        if at == MOST_OPS[level as usize] {
            return None;
        }
        if at == ops.len() {
            let placed = place(self);
            self.ops[level as usize].push((op, placed));
        }
        Some(&self.ops[level as usize][at].1)
    }

    /// The results of an op whose operands are all invariant, and its flags if it writes any.
    pub fn alu(&mut self, alu: &Alu) -> Option<([Src; 2], [Flag; 2])> {
        let flags = alu.flags_in.iter().filter_map(|flag| match *flag {
            Flag::Reg { reg, .. } => Some(reg.into()),
            Flag::Const(_) => None,
        });
        let level =
            alu.src
                .into_iter()
                .chain(flags)
                .try_fold(Level::Launch, |level, src| {
                    match (level, self.level(src)?) {
                        (Level::Launch, level) | (level, Level::Launch) => Some(level),
                        (first, second) => (first == second).then_some(level),
                    }
                })?;
        if let Some(out) = alu.constant() {
            return Some((out.words.map(Src::imm), out.flags.map(Flag::Const)));
        }
        let has_flags = alu.flags_out != [FlagDst::Discard; 2];
        // A warp's scalar registers start afresh, so they cannot keep its lanes' flags.
        if level == Level::Thread && has_flags {
            return None;
        }
        let asked = Alu {
            scope: if level == Level::Thread {
                Scope::Lanes
            } else {
                Scope::Warp
            },
            dst: [None; 2],
            flags_out: [if has_flags {
                FlagDst::Replace(Reg::Scalar(0))
            } else {
                FlagDst::Discard
            }; 2],
            ..alu.clone()
        };
        let placed = self.add(level, MicroOp::Alu(asked.clone()), |this| {
            let (mut placed, shape) = (asked, alu.op.shape());
            for at in 0..2 {
                placed.dst[at] = (at < shape.results).then(|| this.registers(level, 1));
                placed.flags_out[at] = match has_flags && at < shape.flags_out {
                    true => FlagDst::Replace(this.registers(level, 2)),
                    false => FlagDst::Discard,
                };
            }
            MicroOp::Alu(placed)
        });
        let MicroOp::Alu(placed) = placed? else {
            unreachable!()
        };
        Some((
            placed.dst.map(|dst| dst.map_or(Src::ZERO, Src::from)),
            placed
                .flags_out
                .map(|flag| flag.reg().map_or(Flag::FALSE, Flag::of)),
        ))
    }

    /// The same for an op with no flags.
    pub fn value(&mut self, op: impl Into<AluOp>, sources: &[Src]) -> Option<[Src; 2]> {
        Some(self.alu(&Alu::new(op, Scope::Warp, &[], sources))?.0)
    }

    /// The first result of a warp's load, if that is from memory that no launch changes.
    pub fn load(&mut self, op: &MicroOp) -> Option<Reg> {
        let &MicroOp::Load {
            scope: scope @ Scope::Warp,
            access,
            signed,
            ..
        } = op
        else {
            return None;
        };
        self.program
            .read_only
            .filter(|memory| memory.holds(&access))?;
        let load = |dst| MicroOp::Load {
            scope,
            access,
            dst,
            signed,
        };
        let place = |this: &mut Self| {
            load(Some(
                this.registers(Level::Launch, access.bytes.div_ceil(4).into()),
            ))
        };
        match self.add(Level::Launch, load(None), place)? {
            MicroOp::Load { dst, .. } => *dst,
            _ => unreachable!(),
        }
    }

    /// Splits an op that is affine in its `terms`, which stand for some of its sources. The rest are
    /// of [`Level::Launch`]. For such an op, `f(t + b) = f(t) - f(0) + f(b)`.
    pub fn affine(&mut self, alu: &Alu, terms: &[Option<Sum>; 3]) -> Option<Sum> {
        let mut of = |part: fn(Sum) -> Src| {
            let mut alu = alu.clone();
            for (src, term) in alu.src.iter_mut().zip(terms) {
                term.inspect(|&term| *src = part(term).cleared(src.clear).flipped(src.flip));
            }
            unchanged(&alu).or_else(|| Some(self.alu(&alu)?.0[0]))
        };
        let (block, thread, zero) = (
            of(|sum| sum.block)?,
            of(|sum| sum.thread)?,
            of(|_| Src::ZERO)?,
        );
        let thread = if zero == Src::ZERO {
            thread
        } else {
            self.value(Sub, &[thread, zero])?[0]
        };
        Some(Sum { thread, block })
    }

    /// For each level, the ops whose results `bodies` need.
    pub fn used_by(mut self, bodies: &Bodies) -> [Vec<Line>; 3] {
        let (program, mut ops, mut used) =
            (self.program, std::mem::take(&mut self.ops), HashSet::new());
        let note = |op: &MicroOp, used: &mut HashSet<Reg>| {
            program.registers_of(op, &mut |reg, _| {
                used.extend(self.level(reg.into()).map(|_| reg))
            })
        };
        bodies
            .iter()
            .flatten()
            .for_each(|line| note(&line.op, &mut used));
        let mut kept: [Vec<Line>; 3] = Default::default();
        for level in (0..3).rev() {
            while let Some((_, op)) = ops[level].pop() {
                let mut is_used = false;
                program.registers_of(&op, &mut |reg, usage| {
                    is_used |= usage == Usage::Written && used.contains(&reg)
                });
                if is_used {
                    note(&op, &mut used);
                    kept[level].insert(0, op.into());
                }
            }
        }
        kept
    }
}

/// The one source of an affine op that is not an immediate, if the op just passes it on.
fn unchanged(alu: &Alu) -> Option<Src> {
    let at = alu.src.iter().position(|src| src.as_imm().is_none())?;
    let passes = |value: u32| {
        let mut trial = alu.clone();
        trial.src[at] = Src::imm(value);
        trial.constant().is_some_and(|out| out.words[0] == value)
    };
    Some(alu.src[at])
        .filter(|&src| src == Src::new(src.value) && [0, 1, 0x8765_4321].into_iter().all(passes))
}

/// `first` is the number of the first hoisted vector register.
pub(super) fn is_of_thread(value: Value, first: u16) -> bool {
    match value {
        Value::Reg(Reg::Vector(number)) => number >= first,
        Value::Special(special) => special.is_vector(),
        _ => false,
    }
}
