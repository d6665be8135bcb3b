//! Recognises 64-bit addresses that are a scalar base plus a scaled 32-bit index, however a compiler
//! builds them, and has accesses take those parts instead.

use super::facts::{Id, Invariant, Known};
use super::propagate::{Pass, Place};
use super::{Line, Scale};
use crate::alu::{Add64, AluOp, Direction, Shift64};
use crate::ir::{Alu, Flag, MicroOp, Reg, Scope, Space, Src, Value};

/// The largest shift of an index.
const MOST_SHIFT: u32 = 16;

/// A source as it was at one place. One that never changes has no `id`.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    src: Src,
    id: Option<Id>,
    at: Place,
}

#[derive(Clone, Copy)]
struct Index {
    lanes: Operand,
    bias: Src,
    scale: Scale,
}

#[derive(Clone, Copy)]
pub(super) struct Wide {
    index: Option<Index>,
    base: [Operand; 2],
}

/// The first half of a 64-bit sum: `(a << shift) + b`, which went to `dst`.
#[derive(Clone, Copy)]
pub(super) struct LowSum {
    a: Operand,
    shift: u32,
    b: Operand,
    dst: Reg,
    id: Id,
}

/// What an op's results will be.
pub(super) enum Lesson {
    Whole(Wide),
    Low(LowSum),
    High(LowSum, Wide),
    Sign(Id),
}

impl Operand {
    fn fixed(src: Src) -> Operand {
        Operand {
            src,
            id: None,
            at: (0, 0),
        }
    }
}

impl Wide {
    fn has_base(&self) -> bool {
        self.base.iter().any(|word| word.src != Src::ZERO)
    }

    fn fixed_base(&self) -> Option<[Src; 2]> {
        self.base
            .iter()
            .all(|word| word.id.is_none())
            .then(|| self.base.map(|word| word.src))
    }
}

impl Pass<'_> {
    fn operand(&mut self, src: Src) -> Option<Operand> {
        match src.value {
            _ if self.hoisted.level(src).is_some() => Some(Operand::fixed(src)),
            Value::Reg(reg) if src == reg.into() => Some(Operand {
                src,
                id: Some(self.identify(reg)?),
                at: self.place(),
            }),
            _ => None,
        }
    }

    fn known(&self, operand: Operand) -> Option<Known> {
        Some(self.values[operand.id? as usize])
    }

    fn index(&self, low: Operand, signed: bool) -> Option<Wide> {
        let (lanes, bias) = match self.known(low) {
            Some(Known::Invariant(Invariant::Sum(sum))) => (Operand::fixed(sum.thread), sum.block),
            _ => (low, Src::ZERO),
        };
        Some(Wide {
            index: Some(Index {
                lanes,
                bias,
                scale: Scale { shift: 0, signed },
            }),
            base: [Operand::fixed(Src::ZERO); 2],
        })
    }

    fn widen(&mut self, low: Operand, high: Src) -> Option<Wide> {
        let high = self.operand(high)?;
        match self.known(high) {
            Some(Known::High(id, wide)) if low.id == Some(id) => Some(wide),
            Some(Known::Sign(id)) if low.id == Some(id) => self.index(low, true),
            _ if !low.src.is_vector() && !high.src.is_vector() => Some(Wide {
                index: None,
                base: [low, high],
            }),
            _ if high.src == Src::ZERO => self.index(low, false),
            _ => None,
        }
    }

    fn wide(&mut self, words: &[Src]) -> Option<Wide> {
        let low = self.operand(words[0])?;
        self.widen(low, words[1])
    }

    fn shifted(&mut self, mut wide: Wide, by: u32) -> Option<Wide> {
        if let Some(Index { scale, .. }) = &mut wide.index {
            scale.shift = by
                .checked_add(scale.shift.into())
                .filter(|&shift| shift <= MOST_SHIFT)? as u8;
        }
        if by != 0 && wide.has_base() {
            let ([low, high], shift) = (
                wide.fixed_base()?,
                Shift64 {
                    direction: Direction::Left,
                },
            );
            wide.base = self
                .hoisted
                .value(shift, &[low, high, Src::imm(by)])?
                .map(Operand::fixed);
        }
        Some(wide)
    }

    fn added(&mut self, a: Wide, b: Wide) -> Option<Wide> {
        a.index.and(b.index).is_none().then_some(())?;
        let base = match (a.has_base(), b.has_base()) {
            (_, false) => a.base,
            (false, _) => b.base,
            _ => self
                .hoisted
                .value(Add64, &[a.fixed_base()?, b.fixed_base()?].concat())?
                .map(Operand::fixed),
        };
        Some(Wide {
            index: a.index.or(b.index),
            base,
        })
    }

    /// `(a << by) + b`.
    fn combined(&mut self, a: Option<Wide>, by: u32, b: Option<Wide>) -> Option<Wide> {
        let a = self.shifted(a?, by)?;
        self.added(a, b?)
    }

    pub(super) fn pointer_lesson(&mut self, alu: &Alu) -> Option<Lesson> {
        (alu.scope == Scope::Lanes && alu.flags_in[1] == Flag::FALSE).then_some(())?;
        let src = alu.src;
        let count = |at: usize| src[at].as_imm().filter(|&count| count < 32);
        if let Flag::Reg { reg, invert: false } = alu.flags_in[0] {
            let Known::Carry(low) = self.flag_in(reg)? else {
                return None;
            };
            return Some(Lesson::High(low, self.finish(low, alu)?));
        }
        (alu.flags_in[0] == Flag::FALSE).then_some(())?;
        let mut low = |a: Src, shift: u32, b: Src| {
            let (dst, a, b) = (
                alu.flags_out[0].reg().and(alu.dst[0])?,
                self.operand(a)?,
                self.operand(b)?,
            );
            Some(Lesson::Low(LowSum {
                a,
                shift,
                b,
                dst,
                id: self.name(Known::From(dst)),
            }))
        };
        let (a, by, b) = match alu.op {
            AluOp::Add(_) => return low(src[0], 0, src[1]),
            AluOp::ShiftAdd(op) if !op.invert => return low(src[0], count(1)?, src[2]),
            AluOp::Shift(op) if op.direction == Direction::Arithmetic && count(1) == Some(31) => {
                return Some(Lesson::Sign(self.operand(src[0])?.id?));
            }
            AluOp::MulAddWide(op) => {
                let factor = |at: usize| src[at].as_imm().filter(|factor| factor.is_power_of_two());
                let (index, factor) = factor(1)
                    .map(|it| (src[0], it))
                    .or(factor(0).map(|it| (src[1], it)))?;
                let index = self.operand(index)?;
                (
                    self.index(index, op.signed),
                    factor.ilog2(),
                    self.wide(&src[2..]),
                )
            }
            AluOp::ShiftAdd64(_) => (self.wide(&src), count(2)?, self.wide(&src[3..])),
            AluOp::Add64(_) => (self.wide(&src), 0, self.wide(&src[2..])),
            AluOp::Shift64(op) if op.direction == Direction::Left => {
                (self.wide(&src), count(2)?, self.wide(&[Src::ZERO; 2]))
            }
            _ => return None,
        };
        self.combined(a, by, b).map(Lesson::Whole)
    }

    /// The whole of a sum, given the op that adds its high words.
    fn finish(&mut self, low: LowSum, alu: &Alu) -> Option<Wide> {
        let src = alu.src;
        match alu.op {
            AluOp::Add(_) if low.shift == 0 => {
                [(0, 1), (1, 0)].into_iter().find_map(|(first, second)| {
                    let (a, b) = (
                        self.widen(low.a, src[first])?,
                        self.widen(low.b, src[second])?,
                    );
                    self.added(a, b)
                })
            }
            AluOp::FunnelAdd(op) if !op.invert && src[2].as_imm() == Some(low.shift) => {
                let again = self.operand(src[0])?;
                (again.id == low.a.id && (again.id.is_some() || again.src == low.a.src))
                    .then_some(())?;
                let a = if op.sign_extend {
                    self.index(low.a, true)
                } else {
                    self.widen(low.a, src[1])
                };
                let b = self.widen(low.b, src[3]);
                self.combined(a, low.shift, b)
            }
            _ => None,
        }
    }

    /// Notes a lesson, once its op has written its results.
    pub(super) fn learn_pointer(&mut self, alu: &Alu, lesson: &Lesson) {
        let (dst, known) = match *lesson {
            Lesson::Sign(id) => (alu.dst[0], Known::Sign(id)),
            Lesson::High(low, wide) => (alu.dst[0], Known::High(low.id, wide)),
            Lesson::Whole(wide) => {
                let Some(low) = alu.dst[0] else { return };
                let id = self.identify(low).expect("it is the program's");
                (alu.dst[1], Known::High(id, wide))
            }
            Lesson::Low(low) => {
                self.learn(low.dst, low.id, Scope::Lanes);
                return self.learn_flag(alu.flags_out[0], Known::Carry(low), Scope::Lanes);
            }
        };
        let id = self.name(known);
        dst.inspect(|&dst| self.learn(dst, id, Scope::Lanes));
    }

    /// A source that has an operand's value now.
    fn fetch(&mut self, operand: Operand) -> Option<Src> {
        let Value::Reg(reg) = operand.src.value else {
            return Some(operand.src);
        };
        if operand.id.is_none() || self.id_in(reg) == operand.id {
            return Some(operand.src);
        }
        let saved = self
            .saves
            .iter()
            .find(|save| (save.0, save.1) == (operand.at, operand.src));
        if let Some(save) = saved {
            return Some(save.2.into());
        }
        let copy = self.registers.add(reg.is_vector())?;
        self.saves.push((operand.at, operand.src, copy));
        Some(copy.into())
    }

    pub(super) fn fold_address(&mut self, line: &mut Line) -> Option<()> {
        let (MicroOp::Load {
            scope: Scope::Lanes,
            access,
            ..
        }
        | MicroOp::Store { access, .. }) = &mut line.op
        else {
            return None;
        };
        let address = &mut access.address;
        let low = self
            .operand(address.lane[0])
            .filter(|_| line.scale.is_none())?;
        if !address.space.is_wide() && address.uniform[0] == Src::ZERO {
            let sum = self.sum_in(low.src).filter(|_| low.id.is_some())?;
            (address.lane[0], address.uniform[0]) = (sum.thread, sum.block);
        } else if address.space == Space::Global && !access.strong {
            let (lane, uniform) = (
                self.widen(low, address.lane[1]),
                self.wide(&address.uniform),
            );
            let Wide { index, base } = self.combined(lane, 0, uniform)?;
            let Index { lanes, bias, scale } = index?;
            let (lanes, base) = (
                self.fetch(lanes)?,
                [self.fetch(base[0])?, self.fetch(base[1])?],
            );
            (address.lane, address.uniform, line.scale) = ([lanes, bias], base, Some(scale));
        }
        Some(())
    }
}
