//! Binds the ops of code that is to be observed or tracked. Other code has none of them.

use super::Binder;
use super::op::Op;
use crate::handlers::probe;
use crate::ir::{Instruction, MicroOp};

impl Binder<'_> {
    pub(super) fn probes_values(&self) -> bool {
        self.probes.is_some_and(|probes| probes.values)
    }

    /// Before an instruction.
    pub(super) fn gate(&mut self, instruction: &Instruction) {
        if self
            .probes
            .is_some_and(|probes| (probes.gated)(self.program, instruction))
        {
            self.push(self.op::<probe::Gate>());
        }
        self.check_instruction(instruction, false);
    }

    /// Before an instruction that a register hazard may reach.
    pub(super) fn track(&mut self, instruction: &Instruction) {
        let flags_in = [self.layout.flag(instruction.guard); 3];
        self.push(Op {
            flags_in,
            ..self.op::<probe::Track>()
        });
    }

    /// Before an access, which `op` has the address of.
    pub(super) fn probe_access(&mut self, op: &Op) {
        if self.probes_values() {
            self.check_access(op);
        } else if self.probes.is_some() {
            self.watches += 1;
            self.push(Op {
                run: self.handlers.of::<probe::Access>(),
                ..*op
            });
        }
    }

    /// Before any micro-op.
    pub(super) fn probe_operation(&mut self, op: &MicroOp) {
        if self.probes.is_some()
            && matches!(op, MicroOp::Async(_) | MicroOp::Matrix(_) | MicroOp::Fence)
        {
            self.push(self.op::<probe::Operation>());
        }
        self.check_operation(op);
    }
}
