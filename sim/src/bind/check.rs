//! Binds the [ops of checked code](crate::handlers::check).

use super::Binder;
use super::op::{FlagAt, Op, WordAt, word};
use crate::alu::AluOp;
use crate::check::{has_effect, lone_operation};
use crate::handlers::check::{self, BOTH, GUARD, OPERATION, part};
use crate::handlers::memory::access_of;
use crate::handlers::probe;
use crate::ir::{Control, Flag, FlagDst, Instruction, MicroOp, Reg, Scope, Space, Src, Usage};

/// The words of shades that a micro-op reads, and those that it writes, each with its part.
type Lists = [Vec<[u16; 2]>; 2];

impl Binder<'_> {
    /// Adds a register. Of a vector one, or of the `half` of a flag that it is, only the active lanes may count.
    fn list(&mut self, list: &mut Vec<[u16; 2]>, reg: Reg, half: Option<u16>) {
        let Some(at) = self.layout.shade(reg) else {
            return;
        };
        let wide = reg.is_vector() && self.program.lanes == 64;
        for word in 0..=u16::from(wide) {
            let part = half.map_or(part::ALL, |half| {
                [part::LOW, part::HIGH][usize::from(half + word)]
            });
            let entry = [at.wrapping_add(1 + word), part];
            list.extend((!list.contains(&entry)).then_some(entry));
        }
    }

    /// The half that a register is, of one of these flags.
    fn half_of(&self, reg: Reg, flags: &[Reg]) -> Option<u16> {
        (0..self.program.lanes as u16 / 32).find(|&at| flags.iter().any(|it| it.plus(at) == reg))
    }

    fn lists_of(&mut self, op: &MicroOp) -> Lists {
        let mut op = op.clone();
        // Compilers leave junk in the high word of a wide sum of which they want only the low one.
        if let MicroOp::Alu(alu) = &mut op
            && matches!(alu.op, AluOp::MulAddWide(_))
        {
            alu.src[3] = Src::ZERO;
        }
        let op = &op;
        let merged = |dst: &FlagDst| dst.reg().filter(|_| matches!(dst, FlagDst::Merge(_)));
        // What works across lanes counts all of them.
        let (by_lane, merged): (_, Vec<_>) = match op {
            MicroOp::Alu(alu) => (alu.scope, alu.flags_out.iter().filter_map(merged).collect()),
            MicroOp::FlagLogic { scope, dst, .. } => (*scope, merged(dst).into_iter().collect()),
            MicroOp::Load { scope, .. } => (*scope, Vec::new()),
            MicroOp::CrossLane(_) | MicroOp::Matrix(_) => (Scope::Warp, Vec::new()),
            _ => (Scope::Lanes, Vec::new()),
        };
        let flags = match op {
            MicroOp::Alu(alu) => &alu.flags_in[..],
            MicroOp::FlagLogic { src, .. } => src,
            _ => &[],
        };
        let flags = flags.iter().filter_map(|flag| match *flag {
            Flag::Reg { reg, .. } => Some(reg),
            Flag::Const(_) => None,
        });
        let (flags, mut lists) = ([flags.collect(), merged], Lists::default());
        self.program.registers_of(op, &mut |reg, usage| {
            let side = usize::from(usage == Usage::Written);
            let half = match reg.is_vector() {
                _ if by_lane == Scope::Warp => None,
                true => Some(0),
                false => self.half_of(reg, &flags[side]),
            };
            self.list(&mut lists[side], reg, half);
        });
        lists
    }

    fn push_lists(&mut self, op: Op, [reads, writes]: Lists) {
        let registers = self.registers.len() as u32;
        (self.registers).extend(reads.iter().chain(&writes).flatten());
        self.push(Op {
            registers,
            offset: reads.len() as i32,
            index: writes.len() as u32,
            ..op
        });
    }

    /// Before an instruction, or `after` it.
    pub(super) fn check_instruction(&mut self, instruction: &Instruction, after: bool) {
        if !self.probes_values() {
            return;
        }
        let sharing = instruction.sharing;
        if (sharing.joins_lanes || sharing.fences_proxy || sharing.completes_stores) && !after {
            self.push(self.op::<check::Order>());
        }
        let Flag::Reg { reg, .. } = instruction.guard else {
            return;
        };
        let alone = lone_operation(self.program, instruction);
        if after == (alone.is_some() || has_effect(self.program, instruction)) {
            return;
        }
        let mut shade = |reg| {
            WordAt(
                self.layout
                    .shade(reg)
                    .map_or(word::ZERO as u16, |at| at.wrapping_add(1)),
            )
        };
        let words = [reg, reg.plus(self.program.lanes as u16 / 64)].map(&mut shade);
        let shade = FlagAt { words, modifier: 0 };
        let flags_in = [self.layout.flag(instruction.guard), shade, shade];
        let (op, lists) = match alone {
            Some(_) => {
                let lists = self.lists_of(&self.program.ops[instruction.ops.start]);
                (self.op::<check::Follow<BOTH>>(), lists)
            }
            None => (self.op::<check::Follow<GUARD>>(), Lists::default()),
        };
        self.push_lists(Op { flags_in, ..op }, lists);
    }

    /// Whether the instruction is checked as a whole, so that nothing need stand under its guard.
    pub(super) fn is_checked_alone(&self) -> bool {
        lone_operation(
            self.program,
            &self.program.instructions[self.instruction as usize],
        )
        .is_some()
    }

    /// Before a micro-op.
    pub(super) fn check_operation(&mut self, op: &MicroOp) {
        let is_followed = match op {
            _ if !self.probes_values() => false,
            // The prologue is in no instruction.
            MicroOp::Alu(_) => {
                self.program.prologue.contains(&(self.micro_op as usize))
                    || !self.is_checked_alone()
            }
            MicroOp::Load { access, .. } => matches!(access.address.space, Space::Constant(_)),
            MicroOp::Store { .. } | MicroOp::Atomic { .. } | MicroOp::WideExchange { .. } => false,
            MicroOp::Control(control) => matches!(
                control,
                Control::Branch { .. } | Control::Exit { .. } | Control::Pop { .. }
            ),
            MicroOp::Host(_) => {
                self.push(self.op::<probe::Operation>());
                true
            }
            _ => !matches!(op, MicroOp::Skip { .. }),
        };
        let lists = match is_followed {
            true => self.lists_of(op),
            false => Lists::default(),
        };
        if lists.iter().any(|list| !list.is_empty()) {
            self.push_lists(self.op::<check::Follow<OPERATION>>(), lists);
        }
    }

    /// Before an access, which `op` has the address and the data of.
    pub(super) fn check_access(&mut self, op: &Op) {
        let micro_op = &self.program.ops[self.micro_op as usize];
        if !matches!(access_of(micro_op).0.address.space, Space::Constant(_)) {
            let run = self.handlers.of::<check::Access>();
            self.push(Op { run, ..*op });
            let lists = self.lists_of(micro_op);
            self.push_lists(self.op::<check::Follow<OPERATION>>(), lists);
        }
    }
}
