//! What one instruction made a value from.

use warpsim_sim::alu::AluOp;
use warpsim_sim::ir::{
    Alu, AsyncOp, CrossLane, Flag, Indexed, Matrix, MicroOp, Reg, Scope, Src, TensorMemoryOp,
    Usage, Value,
};
use warpsim_sim::stepper::{Stepper, WarpId};

use super::terms::{Multiplied, distance, type_of};
use super::writes::Write;
use super::{floats, moves};
use crate::Result;
use crate::debug::place::{Place, Store, Thread};
use crate::number::{Type, members};
use crate::replay::{Code, Timeline, lanes_of_next};

#[derive(Clone, PartialEq)]
pub enum Input {
    /// With its part in a matrix product, or nothing.
    Place(Place, Type, String),
    Note(String),
}

/// The timeline is just before the write, and stays there.
pub fn inputs(
    timeline: &mut Timeline,
    write: &Write,
    place: Place,
    ty: Type,
) -> Result<Vec<Input>> {
    let (code, warp) = (timeline.code.clone(), write.position.warp);
    let ops = &code.program().instructions[code.index(write.index)].ops;
    let is_copy = code
        .ops(write.index)
        .iter()
        .any(|op| moves::copies_out(op).is_some());
    if is_copy && matches!(place, Place::Memory(..)) {
        return Ok(vec![match moves::copied_from(timeline, place, ty)? {
            Some(source) => Input::Place(source, ty, String::new()),
            None => Input::Note("the copy filled it in, or changed it on the way".into()),
        }]);
    }
    timeline.try_out(|stepper| {
        let lanes = lanes_of_next(stepper, &code).1;
        stepper.observe();
        let mut flow = Flow {
            stepper,
            code: &code,
            warp,
            lanes,
            first: ops.start,
            role: String::new(),
            found: Vec::new(),
        };
        match place {
            Place::Memory(..) => ops
                .clone()
                .for_each(|at| flow.stored(at, place, write.lane, ty)),
            _ => flow.follow(place, ty, ops.end),
        }
        flow.found
    })
}

/// Follows a value back through the micro-ops of an instruction that has just run.
struct Flow<'s, 'a> {
    stepper: &'s Stepper<'a>,
    code: &'s Code,
    warp: WarpId,
    lanes: u64,
    first: usize,
    role: String,
    found: Vec<Input>,
}

impl Flow<'_, '_> {
    fn add(&mut self, input: Input) {
        if !self.found.contains(&input) {
            self.found.push(input);
        }
    }

    fn add_place(&mut self, place: Place, ty: Type) {
        self.add(Input::Place(place, ty, self.role.clone()));
    }

    fn uses(&self, at: usize, wanted: Usage) -> Vec<Reg> {
        let (program, mut regs) = (self.code.program(), Vec::new());
        program.registers_of(&program.ops[at], &mut |reg, usage| {
            regs.extend((usage == wanted).then_some(reg))
        });
        regs
    }

    fn word(&self, src: Src, lane: u32) -> u32 {
        let word = self.stepper.source(self.warp, src, lane as usize);
        word.unwrap_or(0)
    }

    /// A source from so many bytes on, as the micro-op `before` reads it.
    fn source(&mut self, src: Src, (lane, byte): (u32, u8), ty: Type, before: usize) {
        let warp = self.warp;
        match src.value {
            Value::Reg(reg) => self.follow(
                Place::Register(Thread { warp, lane }, reg, byte),
                ty,
                before,
            ),
            Value::Const { bank, offset } => self.add_place(
                Place::Memory(Store::Constant(bank), offset.into()).plus(byte.into()),
                ty,
            ),
            Value::Special(_) => self.add(Input::Note(format!("{src} = {}", self.word(src, lane)))),
            Value::Imm(_) => {}
        }
    }

    /// A place, as the micro-op `before` reads it.
    fn follow(&mut self, place: Place, ty: Type, before: usize) {
        let (thread, reg, byte) = match place {
            Place::Register(thread, reg, byte) => (thread, reg, byte),
            Place::Flag(thread, reg) => (thread, reg, 0),
            Place::Memory(..) => return self.add_place(place, ty),
        };
        let (lane, code) = (thread.lane, self.code);
        let writers =
            (self.first..before).filter(|&at| self.uses(at, Usage::Written).contains(&reg));
        // Of loads that are alternatives, the one that ran has touched something.
        let has_run = |&at: &usize| {
            !matches!(code.program().ops[at], MicroOp::Load { .. })
                || self
                    .stepper
                    .touches()
                    .iter()
                    .any(|it| it.micro_op == at as u32)
        };
        let writers = Vec::from_iter(writers);
        let is_load = |&at: &usize| matches!(code.program().ops[at], MicroOp::Load { .. });
        let loaded = writers.iter().copied().filter(is_load).rfind(has_run);
        let after = |&at: &usize| {
            Some(at) > loaded && loaded.is_some() && self.uses(at, Usage::Read).is_empty()
        };
        let Some(at) = writers
            .iter()
            .copied()
            .filter(|at| !after(at))
            .rfind(has_run)
        else {
            return match code.registers.iter().find(|it| it.reg == reg) {
                Some(it) if it.is_flag => self.add_place(Place::Flag(thread, reg), Type::U8),
                Some(_) if writers.is_empty() => {
                    self.add_place(Place::Register(thread, reg, byte), ty)
                }
                _ => {}
            };
        };
        match &code.program().ops[at] {
            MicroOp::Alu(alu) => self.alu(alu, reg, (lane, byte), ty, at),
            op @ (MicroOp::Load { dst, .. }
            | MicroOp::Atomic { dst, .. }
            | MicroOp::WideExchange { dst, .. }) => {
                let is_once = matches!(
                    op,
                    MicroOp::Load {
                        scope: Scope::Warp,
                        ..
                    }
                );
                let mut touches = self.stepper.touches().iter();
                if let Some(touch) =
                    touches.find(|it| it.micro_op == at as u32 && (it.lane == lane || is_once))
                {
                    let offset = 4 * distance(*dst, reg).unwrap_or(0) as u32 + u32::from(byte);
                    let place = Place::touched(self.stepper, self.warp, touch);
                    match offset + ty.bytes <= touch.bytes {
                        true => self.add_place(place.plus(offset.into()), ty),
                        false => self.add_place(
                            place.plus((offset & !3).into()),
                            Type::bits(touch.bytes.min(4)),
                        ),
                    }
                }
            }
            // Which lanes had a source depends on no value.
            MicroOp::CrossLane(CrossLane::Pattern { dst, .. }) if *dst != Some(reg) => {}
            MicroOp::CrossLane(op) => self.cross_lane(op, (lane, byte), ty, at),
            &MicroOp::Indexed(Indexed::Read {
                base, count, index, ..
            }) => {
                let index = Some(self.word(index, 0)).filter(|&it| it < count.into());
                self.source(
                    base.plus(index.unwrap_or(0) as u16).into(),
                    (lane, byte),
                    ty,
                    at,
                )
            }
            &MicroOp::Indexed(Indexed::Write { value, .. }) => {
                self.source(value, (lane, byte), ty, at)
            }
            MicroOp::Matrix(op)
                if let Some(product) = Multiplied::new(self.stepper, self.warp, op) =>
            {
                self.product(&product, place, ty, at)
            }
            MicroOp::Matrix(op) => self.moved(place, ty, at, |place| moves::arranged(op, place)),
            MicroOp::Async(it)
                if let AsyncOp::TensorMemory(TensorMemoryOp::Load(fragment)) = it.op =>
            {
                let stepper = self.stepper;
                self.moved(place, ty, at, |place| {
                    let Place::Register(thread, reg, byte) = place else {
                        return None;
                    };
                    moves::in_tensor(
                        stepper,
                        it,
                        fragment,
                        thread,
                        (distance(it.dst, reg)?, byte.into()),
                    )
                })
            }
            _ => self.operands(lane, at),
        }
    }

    /// Follows a value whose bytes have each come `from` somewhere, in as few pieces as that allows.
    fn moved(&mut self, place: Place, ty: Type, at: usize, from: impl Fn(Place) -> Option<Place>) {
        let bytes = Vec::from_iter((0..ty.bytes).flat_map(|byte| from(place.plus(byte.into()))));
        for run in bytes.chunk_by(|a, b| a.plus(1) == *b || a == b) {
            let length = run.len() as u32;
            self.follow(
                run[0],
                if length == ty.bytes {
                    ty
                } else {
                    Type::bits(length)
                },
                at,
            );
        }
    }

    fn operands(&mut self, lane: u32, at: usize) {
        for reg in self.uses(at, Usage::Read) {
            self.source(reg.into(), (lane, 0), Type::B32, at);
        }
    }

    fn alu(&mut self, alu: &Alu, reg: Reg, (lane, byte): (u32, u8), ty: Type, at: usize) {
        let whole = |ty: Type| (0, ty);
        let (byte, ty) = match (alu.op, floats::sources(alu.op)) {
            (AluOp::Move(_) | AluOp::Select(_), _) => (byte, ty),
            (AluOp::Move64(_), _) => {
                return self.source(
                    alu.src[usize::from(alu.dst[1] == Some(reg))],
                    (lane, byte),
                    ty,
                    at,
                );
            }
            (AluOp::FloatPack(it), _) if ty.bytes < 4 && it.to.packed_bits() == 8 * ty.bytes => {
                return match u32::from(byte) / ty.bytes {
                    half @ ..2 => self.source(alu.src[half as usize], (lane, 0), Type::F32, at),
                    _ => self.source(alu.src[2], (lane, byte - 2), ty, at),
                };
            }
            (AluOp::FloatToFloat(_), Some(from)) => whole(from),
            (_, Some(halves)) if halves.bytes == 2 && ty.bytes == 2 => (byte, halves),
            (_, from) => whole(from.filter(|it| it.bytes >= 4).unwrap_or(Type::B32)),
        };
        let words = if floats::sources(alu.op) == Some(Type::F64) {
            2
        } else {
            1
        };
        let chosen = self.stepper.flag(self.warp, alu.flags_in[0]);
        let sources = match (alu.op, chosen.map(|it| it >> lane & 1)) {
            (AluOp::Select(_), Some(1)) => &alu.src[..1],
            (AluOp::Select(_), Some(_)) => &alu.src[1..2],
            _ => &alu.src[..alu.op.shape().sources],
        };
        for &src in sources.iter().step_by(words) {
            self.source(src, (lane, byte), ty, at);
        }
        for flag in alu.flags_in {
            if let Flag::Reg { reg, .. } = flag {
                self.source(reg.into(), (lane, 0), Type::U8, at);
            }
        }
    }

    fn cross_lane(&mut self, op: &CrossLane, (lane, byte): (u32, u8), ty: Type, at: usize) {
        let named = |src, lane| self.word(src, lane) % self.code.lanes();
        let (value, lanes) = match *op {
            CrossLane::Pull { value, from, .. } => (value, vec![named(from, lane)]),
            CrossLane::Pattern {
                value,
                ref from,
                otherwise,
                enabled,
                disabled,
                ..
            } => match from[lane as usize] {
                _ if enabled >> lane & 1 == 0 => (disabled, vec![lane]),
                Some(from) if self.lanes >> from & 1 != 0 => (value, vec![from.into()]),
                _ => (otherwise, vec![lane]),
            },
            CrossLane::Push { value, to, .. } => {
                let senders = members(self.lanes).filter(|&it| named(to, it) == lane);
                (value, Vec::from_iter(senders.last()))
            }
            CrossLane::Read {
                value,
                lane: Some(from),
                ..
            } => (value, vec![named(from, lane)]),
            CrossLane::Read { value, .. } => (value, vec![self.lanes.trailing_zeros() % 64]),
            CrossLane::Write { value, .. } => (value, vec![lane]),
            CrossLane::Reduce { value, .. } => (value, members(self.lanes).collect()),
            _ => return self.operands(lane, at),
        };
        for lane in lanes {
            self.source(value, (lane, byte), ty, at);
        }
    }

    /// Each result in a value comes from a row of A, a column of B and an accumulator.
    fn product(&mut self, product: &Multiplied, place: Place, ty: Type, at: usize) {
        let types = product.arithmetic;
        let size = type_of(types.d).bytes;
        let (first, count) = match place {
            Place::Register(thread, reg, byte) => (
                Place::Register(thread, reg, byte & !(size as u8 - 1)),
                ty.bytes.min(4).div_ceil(size),
            ),
            _ => (place, 1),
        };
        for result in (0..count).map(|at| first.plus((at * size).into())) {
            let Some(terms) = product.terms(result) else {
                continue;
            };
            let line = |name: &'static str, places: Vec<Place>, element| {
                let numbered = places.into_iter().enumerate();
                numbered.map(move |(k, place)| (format!("{name}[{k}]"), place, type_of(element)))
            };
            let others = terms
                .others
                .into_iter()
                .map(|(name, place)| (name.into(), place, Type::B32));
            let c = product
                .accumulator(result)
                .map(|place| ("C".into(), place, type_of(types.c)));
            for (role, place, ty) in line("A", terms.a, types.a)
                .chain(line("B", terms.b, types.b))
                .chain(others)
                .chain(c)
            {
                self.role = role;
                self.follow(place, ty, at);
            }
        }
        self.role.clear();
    }

    /// What a micro-op put at a place in memory, if anything.
    fn stored(&mut self, at: usize, place: Place, lane: u32, ty: Type) {
        let (stepper, warp, lanes) = (self.stepper, self.warp, self.lanes);
        let mut touches = stepper.touches().iter();
        let touch = touches.find(|it| it.micro_op == at as u32 && it.lane == lane);
        // The part of the value that the access has, and where that is in the access.
        let part = touch.and_then(|touch| {
            let start = Place::touched(stepper, warp, touch);
            let offset = (0..touch.bytes).find(|&at| {
                (0..ty.bytes).any(|own| start.plus(at.into()) == place.plus(own.into()))
            })?;
            let ty = if offset + ty.bytes <= touch.bytes {
                ty
            } else {
                Type::bits((touch.bytes - offset).min(4))
            };
            Some((offset as usize / 4, (lane, offset as u8 % 4), ty))
        });
        match (&self.code.program().ops[at], part) {
            (MicroOp::Store { data, .. }, Some((word, part, ty))) => {
                self.source(data[word], part, ty, at)
            }
            (MicroOp::WideExchange { operand, .. }, Some((word, part, ty))) => {
                self.source(operand[word], part, ty, at)
            }
            (MicroOp::Atomic { operand, .. }, Some((word, part, own))) => {
                self.source(operand[word % 2], part, own, at);
                self.add_place(place, ty);
            }
            (MicroOp::Matrix(op @ Matrix::Tensor(_)), _)
                if let Some(product) = Multiplied::new(stepper, warp, op) =>
            {
                self.product(&product, place, ty, at)
            }
            (MicroOp::Async(it), _) if matches!(it.op, AsyncOp::TensorMemory(_)) => {
                self.moved(place, ty, at, |own| {
                    moves::into_tensor(stepper, (warp, lanes), it, own).filter(|from| *from != own)
                })
            }
            (MicroOp::Async(_), _) => self.operands(lane, at),
            _ => {}
        }
    }
}
