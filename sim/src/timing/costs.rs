//! What each instruction costs on one GPU model, worked out before a launch.

use super::model::{Matrix, Model, REGISTER_BANKS};
use super::{classify, derive};
use crate::ir::{COUNTERS, Class, Instruction, MicroOp, Operand, Program, Schedule, Value};
use crate::matrix::{Arithmetic, Element};
use crate::observer::ProductSize;

/// Constant banks lie this far apart, as the constant cache sees them.
pub(super) const BANK_STRIDE: u64 = 1 << 16;

#[derive(Clone, Copy)]
pub(super) struct Cost {
    pub class: Class,
    pub pipe: u8,
    pub queue: u8,
    pub interval: u16,
    pub latency: u16,
    /// Until the warp's next instruction. Zero means the same cycle.
    pub gap: u16,
    pub yields: bool,
    pub gated: bool,
    pub priority: Option<u8>,
    /// Masks of counters, and the most that each awaited one may be.
    pub until_read: u8,
    pub until_written: u8,
    pub awaited: u8,
    pub most: [u8; COUNTERS],
    /// Reads of each register bank: after another warp, and after the same one.
    pub reads: [[u8; REGISTER_BANKS]; 2],
    /// Its line of the instruction cache, and that of the constant cache which an operand is in.
    pub code_line: u32,
    pub constant_line: Option<u32>,
}

impl Cost {
    /// The counters that it waits for, but not down to zero.
    pub fn partial(&self) -> u8 {
        let above = (self.most.iter()).rfold(0, |above, &most| above << 1 | u8::from(most != 0));
        self.awaited & above
    }
}

pub(super) fn of(program: &Program, model: &Model, schedulers: u32) -> Vec<Cost> {
    let classes: Vec<_> = (program.instructions.iter())
        .map(|instruction| classify::class(program, instruction))
        .collect();
    let schedules = match program.waits_lost {
        true => derive::schedules(program, &classes, model),
        false => program.instructions.iter().map(|it| it.schedule).collect(),
    };
    let pipes = model.pipes();
    let mut kept = Kept::default();
    let cost = |((instruction, class), schedule): ((&Instruction, Class), Schedule)| {
        let (unit, ops) = (&model.classes[&class], program.ops_of(instruction));
        let mut products = ops.iter().filter_map(classify::product);
        let interval = match products.find(|(_, size)| size.shared_bytes == [0; 2]) {
            Some((arithmetic, size)) => model.matrix.cycles(&arithmetic, size, schedulers),
            None => 0,
        };
        Cost {
            class,
            pipe: pipes
                .iter()
                .position(|&pipe| pipe == unit.pipe)
                .unwrap_or(0) as u8,
            queue: unit.queue,
            interval: unit.interval.max(interval),
            latency: unit.latency.max(interval),
            gap: gap(
                Schedule {
                    stall: instruction.hints.stall.unwrap_or(schedule.stall),
                    ..schedule
                },
                class,
                model,
            ),
            yields: schedule.yields,
            gated: classify::is_gated(program, instruction),
            priority: instruction.hints.priority,
            until_read: schedule.raises_until_read,
            until_written: schedule.raises_until_written,
            awaited: (0..COUNTERS).fold(0, |mask, at| {
                mask | u8::from(schedule.waits[at].is_some()) << at
            }),
            most: schedule.waits.map(|most| most.unwrap_or(0)),
            reads: kept.reads(instruction.hints.operands, model.issue.register_banks),
            code_line: (instruction.address / u64::from(model.instruction_cache.line_bytes.get()))
                as u32,
            constant_line: constant_address(ops)
                .map(|at| (at / u64::from(model.constant_cache.line_bytes.get())) as u32),
        }
    };
    let instructions = program.instructions.iter().zip(classes.iter().copied());
    instructions.zip(schedules).map(cost).collect()
}

fn gap(schedule: Schedule, class: Class, model: &Model) -> u16 {
    let (issue, waits) = (&model.issue, schedule.waits.iter().any(Option::is_some));
    let cadence = u16::from(issue.cadence.get());
    match schedule.stall {
        0 if issue.dual => 0,
        // An instruction that only waits takes none of its warp's turns.
        0 if waits && class == Class::Nothing => 1,
        stall => u16::from(stall.max(1 + u8::from(schedule.yields))) * cadence,
    }
}

fn constant_address(ops: &[MicroOp]) -> Option<u64> {
    let sources = ops.iter().flat_map(|op| match op {
        MicroOp::Alu(alu) => &alu.src[..],
        _ => &[],
    });
    sources.into_iter().find_map(|src| match src.value {
        Value::Const { bank, offset } => Some(u64::from(bank) * BANK_STRIDE + u64::from(offset)),
        _ => None,
    })
}

/// The reuse cache along straight-line code: a register for each bank and each operand's place.
#[derive(Default)]
struct Kept([[Option<u8>; 3]; REGISTER_BANKS]);

impl Kept {
    fn reads(&mut self, operands: [Option<Operand>; 3], banks: u8) -> [[u8; REGISTER_BANKS]; 2] {
        let mut reads = [[0; REGISTER_BANKS]; 2];
        for (place, operand) in operands.iter().enumerate() {
            let Some(Operand { number, kept }) = *operand else {
                continue;
            };
            let Some(bank) = number.checked_rem(banks).map(usize::from) else {
                continue;
            };
            let is_repeated = operands[..place]
                .iter()
                .flatten()
                .any(|other| other.number == number);
            let found = std::mem::replace(&mut self.0[bank][place], kept.then_some(number));
            reads[0][bank] += u8::from(!is_repeated);
            reads[1][bank] += u8::from(!is_repeated && found != Some(number));
        }
        reads
    }
}

impl Matrix {
    /// How long a product of registers takes one of so many pipes.
    fn cycles(&self, arithmetic: &Arithmetic, size: ProductSize, pipes: u32) -> u16 {
        let halves = size.bit_products / 16;
        let (work, rate) = match (arithmetic.a, arithmetic.d, self.wide_sum_rate) {
            (Element::F64, ..) => (size.multiply_adds, self.f64_rate),
            (Element::F32, ..) => (size.multiply_adds, self.f32_rate),
            (_, Element::F32, Some(rate)) => (halves, rate.get()),
            _ => (halves, self.rate),
        };
        let cycles = (work * u64::from(pipes)) as f64 / f64::from(rate.max(1));
        cycles.round() as u16
    }
}
