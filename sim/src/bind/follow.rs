//! Binds the ops that follow calls, barriers in lockstep, and loads that land in shared memory.

use super::Binder;
use super::op::Op;
use crate::handlers::follow::{Attend, Count, Land, Linkage, Settle, Sight};
use crate::ir::{Barrier, Control, Instruction, Link, MicroOp, Program, Space};

/// The counter that a program's late stores count on.
pub(super) fn landings(program: &Program) -> Option<usize> {
    program.rules?;
    let mut all = program.instructions.iter();
    let store = all.find(|instruction| instruction.dependence.stores_late)?;
    Some(store.schedule.raises_until_written.checked_ilog2()? as usize)
}

impl Binder<'_> {
    /// Before an instruction.
    pub(super) fn follow(&mut self, instruction: &Instruction) {
        // A call to the host is no control flow.
        let control = match self.program.ops_of(instruction).last() {
            Some(MicroOp::Control(control)) => Some(control),
            _ => None,
        };
        let link = match (instruction.dependence.link, control) {
            (Link::Call, Some(Control::Branch { .. } | Control::Call { .. })) => {
                Some(self.op::<Linkage<true>>())
            }
            (Link::Return, Some(_)) => Some(self.op::<Linkage<false>>()),
            _ => None,
        };
        if let Some(op) = link {
            let flags_in = [self.layout.flag(instruction.guard); 3];
            self.push(Op { flags_in, ..op });
        }
        if let Some(Control::Barrier(Barrier {
            threads: None,
            wait: true,
            ..
        })) = control
            && self.program.lockstep
            && self.program.rules.is_some()
        {
            let flags_in = [self.layout.flag(instruction.guard); 3];
            self.push(Op {
                flags_in,
                ..self.op::<Attend>()
            });
        }
        let Some(counter) = self.landings else { return };
        let exits = matches!(control, Some(Control::Exit { .. }));
        if let Some(bytes) = instruction.schedule.waits[counter].or(exits.then_some(0)) {
            self.push(Op {
                bytes,
                ..self.op::<Settle>()
            });
        }
        if instruction.schedule.raises_until_written >> counter & 1 != 0 {
            self.push(self.op::<Count>());
        }
    }

    /// Before an access, which `op` has the address and size of.
    pub(super) fn watch_landings(&mut self, op: &Op, space: Space, writes: bool) {
        let dependence = &self.program.instructions[self.instruction as usize].dependence;
        let run = match (self.landings, space, writes) {
            (Some(_), Space::Shared, false) => self.handlers.of::<Sight>(),
            (Some(_), Space::Shared, true) if dependence.stores_late => self.handlers.of::<Land>(),
            _ => return,
        };
        self.watches += 1;
        self.push(Op { run, ..*op });
    }
}
