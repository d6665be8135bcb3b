//! Binds what an [optimised](crate::optimise) program has besides its instructions.

use super::op::Op;
use super::{Binder, FIRST_TEMP, LONGEST_RUN};
use crate::check::Suspects;
use crate::handlers;
use crate::handlers::memory::{LANE, footprint};
use crate::ir::{Access, Instruction, Space};
use crate::optimise::Level;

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

    /// Gives an access a footprint, if its lanes lie the same way in every block.
    pub(super) fn survey(&mut self, access: &Access, op: &mut Op) {
        let is_narrow = matches!(access.address.space, Space::Shared | Space::Constant(_));
        let is_fixed = self
            .plan
            .is_some_and(|plan| plan.is_threads_own(access.address.lane[0]));
        if !is_fixed || !is_narrow && op.scale.is_none() {
            return;
        }
        let key = |op: &Op| {
            (
                op.src[LANE].row,
                op.bytes,
                op.scale.map(|scale| scale.shift),
            )
        };
        let known = self.surveys.iter().find(|survey| key(survey) == key(op));
        op.src[footprint::PLACE].row = known.map_or_else(
            || self.layout.new_row(),
            |survey| survey.src[footprint::PLACE].row,
        );
        if known.is_none() {
            self.surveys.push(Op {
                run: self.handlers.of::<footprint::Survey>(),
                ..*op
            });
        }
    }

    /// Gives the first op of each level that has any.
    pub(super) fn setups(&mut self) -> [Option<u32>; 3] {
        let setups = self
            .plan
            .map(|plan| plan.setups.clone())
            .unwrap_or_default();
        [Level::Launch, Level::Thread, Level::Block].map(|level| {
            let first = self.ops.len();
            for at in setups[level as usize].clone() {
                self.next_temp = FIRST_TEMP;
                self.break_run();
                self.micro_op(at);
            }
            while level == Level::Thread
                && let Some(survey) = self.surveys.pop()
            {
                self.break_run();
                self.push(survey);
            }
            (self.ops.len() > first).then(|| {
                self.push(self.op::<handlers::Halt>());
                first as u32
            })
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
