//! Binds what an [optimised](crate::optimise) program has besides its instructions.

use super::op::Op;
use super::{Binder, FIRST_TEMP, LONGEST_RUN};
use crate::check::Suspects;
use crate::handlers;
use crate::ir::Instruction;

impl Binder<'_> {
    /// Gives a warp the vector registers that it starts with.
    pub(super) fn poison(&mut self) {
        let Some(plan) = self.plan else {
            return self.push(self.op::<handlers::Start>());
        };
        if !plan.poisoned.is_empty() {
            let (registers, index) = (self.registers.len() as u32, plan.poisoned.len() as u32);
            self.registers
                .extend(plan.poisoned.iter().map(|&reg| self.layout.place(reg)));
            self.push(Op {
                registers,
                index,
                ..self.op::<handlers::Poison>()
            });
        }
    }

    /// Points `starts` at the old ops of the instructions that only a computed jump can enter at.
    pub(super) fn detours(&mut self, starts: &mut [u32], suspects: Option<&Suspects>) {
        let detours = self.plan.map_or(&[][..], |plan| &plan.detours);
        for (at, ops) in detours.iter().enumerate() {
            let Some(ops) = ops.clone() else { continue };
            starts[at] = self.place(
                at,
                &Instruction {
                    ops,
                    ..self.program.instructions[at]
                },
                suspects,
            );
            if detours.get(at + 1).is_some_and(Option::is_none) {
                self.go_to(at as u32 + 1);
            }
        }
    }

    /// Gives the first op of each level that has any.
    pub(super) fn setups(&mut self) -> [Option<u32>; 3] {
        let setups = self
            .plan
            .map(|plan| plan.setups.clone())
            .unwrap_or_default();
        setups.map(|ops| {
            let first = (!ops.is_empty()).then_some(self.ops.len() as u32)?;
            for at in ops {
                self.next_temp = FIRST_TEMP;
                self.break_run();
                self.micro_op(at);
            }
            self.push(self.op::<handlers::Halt>());
            Some(first)
        })
    }

    pub(super) fn break_run(&mut self) {
        if self.ops.len() - self.run_start >= LONGEST_RUN {
            self.push(Op {
                offset: 1,
                ..self.op::<handlers::Goto>()
            });
            self.run_start = self.ops.len();
        }
    }
}
