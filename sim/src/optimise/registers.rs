//! Numbers a program's registers closely, and tells whose business each one is.

use super::Bodies;
use crate::ir::{
    Access, Condition, Control, FlagDst, MicroOp, Program, Reg, Scope, Src, Target, Value,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// A vector register or a flag, of which a lane only ever uses its own part.
    Own,
    /// Any other scalar register. Lanes that have split apart share it.
    Shared,
    /// A vector register that lanes read from each other, active or not.
    Pinned,
}

#[derive(Clone, Default)]
pub(super) struct Registers {
    indices: [Vec<Option<u32>>; 4],
    all: Vec<(Reg, Kind)>,
    /// The lowest numbers of a scalar and a vector register past the program's.
    pub spare: [u16; 2],
    saves: u16,
}

/// The most registers that [`Registers::add`] makes, from the spare ones.
pub(super) const SAVES: u16 = 256;

impl Registers {
    pub fn of(program: &Program, bodies: &mut Bodies) -> Registers {
        let mut registers = Registers::default();
        for instruction in &program.instructions {
            instruction
                .guard
                .registers(program.lanes)
                .for_each(|reg| registers.note(reg, true));
        }
        for op in bodies.iter_mut().flatten().map(|line| &mut line.op) {
            let by_lane = scope_of(op) == Some(Scope::Lanes);
            program.registers_of(op, &mut |reg, _| registers.note(reg, by_lane));
            for src in sources(op) {
                if let Value::Reg(reg) = src.value {
                    registers.note(reg, reg.is_vector());
                }
            }
            for flag in flags_out(op) {
                if let &FlagDst::Replace(reg) = flag {
                    (0..program.lanes as u16 / 32)
                        .for_each(|at| registers.note(reg.plus(at), false));
                }
            }
        }
        registers.spare = [1, 0].map(|file| registers.indices[file].len() as u16 + 1);
        registers
    }

    fn note(&mut self, reg: Reg, is_own: bool) {
        if matches!(reg, Reg::Active(_)) {
            return;
        }
        let (file, number) = reg.slot();
        let indices = &mut self.indices[file];
        indices.resize(indices.len().max(number + 1), None);
        let index = *indices[number].get_or_insert_with(|| {
            self.all.push((reg, Kind::Own));
            self.all.len() as u32 - 1
        });
        if !is_own {
            self.all[index as usize].1 = if reg.is_vector() {
                Kind::Pinned
            } else {
                Kind::Shared
            };
        }
    }

    /// A register that nothing uses yet.
    pub fn add(&mut self, vector: bool) -> Option<Reg> {
        let number = self.spare[usize::from(vector)] + self.saves;
        let reg = if vector {
            Reg::Vector(number)
        } else {
            Reg::Scalar(number)
        };
        (self.saves < SAVES).then(|| {
            self.saves += 1;
            self.note(reg, vector);
            reg
        })
    }

    /// The mask of active lanes has none, and nor do hoisted values.
    pub fn index(&self, reg: Reg) -> Option<usize> {
        let (file, number) = reg.slot();
        let index = self.indices[file]
            .get(number)
            .filter(|_| !matches!(reg, Reg::Active(_)));
        Some((*index?)? as usize)
    }

    pub fn kind(&self, index: usize) -> Kind {
        self.all[index].1
    }

    pub fn len(&self) -> usize {
        self.all.len()
    }

    pub fn iter(&self) -> impl Iterator<Item = (usize, Reg, Kind)> {
        (0..)
            .zip(&self.all)
            .map(|(index, &(reg, kind))| (index, reg, kind))
    }
}

/// That of an op which certainly writes its destinations, and in which no lane sees another's.
pub(super) fn scope_of(op: &MicroOp) -> Option<Scope> {
    match *op {
        MicroOp::Alu(ref alu) => Some(alu.scope),
        MicroOp::Load { scope, .. } | MicroOp::FlagLogic { scope, .. } => Some(scope),
        MicroOp::Store { .. }
        | MicroOp::Atomic { .. }
        | MicroOp::Control(
            Control::Exit { .. }
            | Control::Pop { .. }
            | Control::Branch {
                when: Condition::Always | Condition::Lanes(_),
                target: Target::Address(_),
            },
        ) => Some(Scope::Lanes),
        _ => None,
    }
}

/// The sources of an op that has a [scope](scope_of).
pub(super) fn sources(op: &mut MicroOp) -> impl Iterator<Item = &mut Src> {
    let (access, first, second): (Option<&mut Access>, &mut [Src], &mut [Src]) = match op {
        MicroOp::Alu(alu) => (None, &mut alu.src, &mut []),
        MicroOp::Load { access, .. } => (Some(access), &mut [], &mut []),
        MicroOp::Store { access, data } => (Some(access), data, &mut []),
        MicroOp::Atomic {
            access,
            operand,
            expected,
            ..
        } => (Some(access), operand, expected),
        _ => (None, &mut [], &mut []),
    };
    let address =
        access.map(|Access { address, .. }| address.lane.iter_mut().chain(&mut address.uniform));
    address.into_iter().flatten().chain(first).chain(second)
}

pub(super) fn flags_out(op: &MicroOp) -> &[FlagDst] {
    match op {
        MicroOp::Alu(alu) => &alu.flags_out,
        MicroOp::FlagLogic { dst, .. } => std::slice::from_ref(dst),
        _ => &[],
    }
}
