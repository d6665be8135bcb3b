//! The registers that micro-ops read and write.

use super::{
    Access, Condition, Control, CrossLane, Dst, Factor, Flag, FlagDst, Indexed, Instruction,
    Matrix, MicroOp, Program, Reg, Src, Target, TensorFactor, Value,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    Written,
}

impl Program {
    /// Visits each use of a register by an instruction, in order, leaving out its temporaries. An
    /// indexed move uses all that it could.
    pub fn registers(&self, instruction: &Instruction, mut visit: impl FnMut(Reg, Usage)) {
        let mut lasting = |reg, usage| {
            if !Reg::is_temporary(reg) {
                visit(reg, usage);
            }
        };
        let mut uses = Uses {
            visit: &mut lasting,
            flag_words: self.lanes as u16 / 32,
        };
        uses.flags(&[instruction.guard]);
        self.ops_of(instruction).iter().for_each(|op| uses.op(op));
    }

    /// The same for one micro-op, with its temporaries.
    pub fn registers_of(&self, op: &MicroOp, visit: &mut dyn FnMut(Reg, Usage)) {
        let flag_words = self.lanes as u16 / 32;
        Uses { visit, flag_words }.op(op);
    }
}

struct Uses<'a> {
    visit: &'a mut dyn FnMut(Reg, Usage),
    flag_words: u16,
}

impl Uses<'_> {
    fn range(&mut self, first: Dst, count: u16, usage: Usage) {
        for reg in first
            .into_iter()
            .flat_map(|first| (0..count).map(move |at| first.plus(at)))
        {
            (self.visit)(reg, usage);
        }
    }

    fn write(&mut self, first: Dst, count: u16) {
        self.range(first, count, Usage::Written);
    }

    fn read<'s>(&mut self, sources: impl IntoIterator<Item = &'s Src>) {
        for src in sources {
            if let Value::Reg(reg) = src.value {
                (self.visit)(reg, Usage::Read);
            }
        }
    }

    fn flags(&mut self, flags: &[Flag]) {
        for flag in flags {
            if let Flag::Reg { reg, .. } = *flag {
                self.range(Some(reg), self.flag_words, Usage::Read);
            }
        }
    }

    fn set(&mut self, flags: &[FlagDst]) {
        flags
            .iter()
            .for_each(|flag| self.write(flag.reg(), self.flag_words));
    }

    /// Reads the address, and gives how many registers the data takes.
    fn access(&mut self, Access { address, bytes, .. }: &Access) -> usize {
        let words = 1 + usize::from(address.space.is_wide());
        self.read(
            address.lane[..words]
                .iter()
                .chain(&address.uniform[..words]),
        );
        bytes.div_ceil(4).into()
    }

    fn op(&mut self, op: &MicroOp) {
        match op {
            MicroOp::Alu(alu) => {
                self.read(&alu.src);
                self.flags(&alu.flags_in);
                alu.dst.iter().for_each(|&dst| self.write(dst, 1));
                self.set(&alu.flags_out);
            }
            MicroOp::Load { access, dst, .. } => {
                let words = self.access(access);
                self.write(*dst, words as u16);
            }
            MicroOp::Store { access, data } => {
                let words = self.access(access);
                self.read(&data[..words]);
            }
            MicroOp::Atomic {
                access,
                dst,
                operand,
                expected,
                ..
            } => {
                let words = self.access(access);
                self.read(operand[..words].iter().chain(&expected[..words]));
                self.write(*dst, words as u16);
            }
            MicroOp::WideExchange {
                access,
                dst,
                operand,
                expected,
            } => {
                self.access(access);
                self.read(operand.iter().chain(expected.iter().flatten()));
                self.write(*dst, 4);
            }
            MicroOp::FlagLogic { src, dst, .. } => {
                self.flags(src);
                self.set(&[*dst]);
            }
            MicroOp::CrossLane(op) => self.cross_lane(op),
            &MicroOp::Indexed(Indexed::Read {
                dst,
                base,
                count,
                index,
            }) => {
                self.read(&[index]);
                self.range(Some(base), count, Usage::Read);
                self.write(Some(dst), 1);
            }
            &MicroOp::Indexed(Indexed::Write {
                value,
                base,
                count,
                index,
            }) => {
                self.read(&[value, index]);
                self.write(Some(base), count);
            }
            MicroOp::Matrix(op) => self.matrix(op),
            MicroOp::Async(operation) => {
                self.read(&operation.src);
                self.flags(&[operation.flag_in]);
                self.write(operation.dst, operation.op.results());
                self.set(&[operation.flag_out]);
            }
            MicroOp::Control(control) => self.control(control),
            MicroOp::Host(call) => {
                self.read(&call.callee);
                self.range(Some(call.registers), 8, Usage::Read);
                self.write(Some(call.registers), 2);
            }
            MicroOp::Skip { unless, .. } => self.flags(&[*unless]),
            MicroOp::Fence | MicroOp::GiveWay | MicroOp::Unsupported(_) => {}
        }
    }

    fn cross_lane(&mut self, op: &CrossLane) {
        let (sources, dst, flag) = match *op {
            CrossLane::Pull {
                dst,
                value,
                from: lane,
                ..
            }
            | CrossLane::Push {
                dst,
                value,
                to: lane,
            } => ([value, lane, Src::ZERO], dst, FlagDst::Discard),
            CrossLane::Pattern {
                dst,
                value,
                otherwise,
                disabled,
                valid,
                ..
            } => ([value, otherwise, disabled], dst, valid),
            CrossLane::Read { dst, value, lane } => (
                [value, lane.unwrap_or(Src::ZERO), Src::ZERO],
                dst,
                FlagDst::Discard,
            ),
            CrossLane::Write { dst, value, lane } => {
                ([value, lane, Src::ZERO], Some(dst), FlagDst::Discard)
            }
            CrossLane::Vote {
                flag,
                ballot,
                result,
                ..
            } => {
                self.flags(&[flag]);
                ([Src::ZERO; 3], ballot, result)
            }
            CrossLane::Reduce { dst, value, .. } => {
                ([value, Src::ZERO, Src::ZERO], dst, FlagDst::Discard)
            }
            CrossLane::Match {
                dst,
                value: [low, high],
            } => ([low, high, Src::ZERO], dst, FlagDst::Discard),
            CrossLane::Transpose { dst, rows, bits } => {
                let count = if bits == 6 { 3 } else { 2 };
                self.range(Some(rows), count, Usage::Read);
                return self.write(Some(dst), count);
            }
        };
        self.read(&sources);
        self.write(dst, 1);
        self.set(&[flag]);
    }

    fn matrix(&mut self, op: &Matrix) {
        match op {
            Matrix::Product(product) => {
                let [a, b, c] = product.registers();
                for (factor, count) in [(product.a, a), (product.b, b)] {
                    match factor {
                        Factor::Registers(first) => self.range(first, count, Usage::Read),
                        Factor::Shared { descriptor, .. } => self.read(&descriptor),
                    }
                }
                self.read(
                    product
                        .scales
                        .iter()
                        .chain(product.sparsity.iter().map(|it| &it.metadata)),
                );
                self.flags(&[product.accumulate]);
                self.range(product.c, c, Usage::Read);
                self.write(product.d, c);
            }
            Matrix::Listed(product) => {
                let [sources @ .., (d, count)] = product.operands;
                sources
                    .into_iter()
                    .for_each(|(first, count)| self.range(first, count, Usage::Read));
                self.write(d, count);
            }
            Matrix::Blocks(product) => {
                let sources = product
                    .a
                    .iter()
                    .chain(&product.b)
                    .chain(product.c.iter().flatten());
                sources.for_each(|&reg| (self.visit)(reg, Usage::Read));
                self.read(product.scales.iter().chain(&product.metadata));
                product.d.iter().for_each(|&reg| self.write(Some(reg), 1));
            }
            Matrix::Tensor(product) => {
                match &product.a {
                    TensorFactor::Shared(descriptor) => self.read(descriptor),
                    TensorFactor::Tensor { address, .. } => self.read([address]),
                }
                let lists = [
                    &product.descriptor[..],
                    &product.b,
                    &product.scales,
                    product.disabled.as_flattened(),
                ];
                self.read(
                    lists
                        .into_iter()
                        .flatten()
                        .chain([&product.d, &product.metadata]),
                );
                self.flags(&[product.accumulate]);
            }
            &Matrix::Arrange {
                rows,
                fragments,
                count,
                to_rows,
                ..
            } => {
                let (rows, fragments) = ((Some(rows), 4), (fragments, count.into()));
                let (from, to) = if to_rows {
                    (fragments, rows)
                } else {
                    (rows, fragments)
                };
                self.range(from.0, from.1, Usage::Read);
                self.write(to.0, to.1);
            }
            Matrix::Transpose { dst, value } => {
                self.read([value]);
                self.write(*dst, 1);
            }
        }
    }

    fn control(&mut self, control: &Control) {
        match *control {
            Control::Branch { when, target } => {
                if let Condition::Lanes(flag) | Condition::Any(flag) | Condition::None(flag) = when
                {
                    self.flags(&[flag]);
                }
                if let Target::Computed { base, .. } = target {
                    self.read(&base);
                }
            }
            Control::Exit { lanes } | Control::Pop { lanes, .. } => self.flags(&[lanes]),
            Control::Converge { barrier } => self.range(Some(barrier), 1, Usage::Read),
            Control::Leave { barrier, lanes } => {
                self.flags(&[lanes]);
                self.range(Some(barrier), 1, Usage::Read);
                self.write(Some(barrier), 1);
            }
            Control::Rendezvous { lanes: src, .. }
            | Control::Partition { lanes: src }
            | Control::Sleep { ticks: src } => self.read(&[src]),
            Control::Barrier(barrier) => {
                self.read(barrier.threads.iter().chain([&barrier.id]));
                self.flags(&[barrier.vote]);
            }
            Control::Disperse
            | Control::Yield
            | Control::Trap
            | Control::Push { .. }
            | Control::Call { .. } => {}
        }
    }
}
