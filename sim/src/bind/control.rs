//! Binds control flow.

use super::Binder;
use super::op::{FlagAt, Op, word};
use crate::alu::Logic;
use crate::handlers::{self, control, reconvergence};
use crate::ir::{Condition, Control, Flag, MicroOp, Scope, Space, Src, Target};

/// The most instructions in a loop that is taken for a delay.
const LONGEST_DELAY: usize = 32;

impl Binder<'_> {
    /// `guard` holds the lanes that pass the instruction's guard, if it has one.
    pub(super) fn control(&mut self, control: &Control, guard: Option<FlagAt>) {
        let lanes = match *control {
            Control::Branch {
                when: Condition::Lanes(lanes),
                ..
            }
            | Control::Exit { lanes }
            | Control::Pop { lanes, .. }
            | Control::Leave { lanes, .. } => lanes,
            _ => Flag::TRUE,
        };
        let lanes = self.both(guard, lanes);
        let mut op = self.op::<control::General>();
        op.flags_in[0] = lanes.unwrap_or(self.layout.flag(Flag::TRUE));
        match *control {
            Control::Branch { when, target } => self.branch(&mut op, when, target, lanes.is_some()),
            Control::Exit { .. } => op.run = self.handlers.of::<control::Exit>(),
            Control::Push { resume, .. } => match self.program.index_of(resume) {
                Some(index) => {
                    (op.run, op.index) = (self.handlers.of::<reconvergence::Push>(), index)
                }
                None => self.fail_at(&mut op, resume),
            },
            Control::Call { target } => match self.program.index_of(target) {
                Some(index) => {
                    (op.run, op.index) = (self.handlers.of::<reconvergence::Call>(), index);
                    self.jumps.push(self.ops.len());
                }
                None => self.fail_at(&mut op, target),
            },
            Control::Pop { .. } => op.run = self.handlers.of::<reconvergence::Pop>(),
            Control::Converge { barrier } | Control::Leave { barrier, .. } => {
                op.dst[0] = self.layout.destination(Some(barrier), true);
                if matches!(control, Control::Converge { .. }) {
                    op.run = self.handlers.of::<control::UnlessAlone<true>>();
                }
            }
            Control::Rendezvous { lanes, resume } => {
                op.src[0] = self.source(lanes);
                if lanes.as_imm() != Some(!0) && self.program.rules.is_some() {
                    let run = self.handlers.of::<control::CheckMask>();
                    self.push(Op { run, ..op });
                }
                match resume.map(|address| (address, self.program.index_of(address))) {
                    None => op.run = self.handlers.of::<control::UnlessAlone<false>>(),
                    Some((_, Some(index))) => op.index = index,
                    Some((address, None)) => self.fail_at(&mut op, address),
                }
            }
            Control::Partition { lanes } => op.src[0] = self.source(lanes),
            Control::Yield => op.run = self.handlers.of::<control::UnlessAlone<false>>(),
            Control::Sleep { ticks } => op.src[0] = self.source(ticks),
            Control::Barrier(barrier) => {
                op.src[0] = self.source(barrier.id);
                op.src[1] = self.source(barrier.threads.unwrap_or(Src::ZERO));
                op.flags_in[1] = self.flag(barrier.vote);
                if barrier.wait && barrier.threads.is_none() {
                    op.run = self.handlers.of::<control::Synchronise>();
                }
            }
            Control::Disperse | Control::Trap => {}
        }
        self.push(op);
    }

    fn branch(&mut self, op: &mut Op, when: Condition, target: Target, by_lane: bool) {
        if let Condition::Any(flag) | Condition::None(flag) = when {
            op.flags_in[1] = self.flag(flag);
        }
        let base = match target {
            Target::Computed { base, .. } => base,
            Target::Address(address) => Src::imm64(address),
        };
        if let Target::Address(address) = target
            && let Some(index) = self.program.index_of(address)
        {
            self.hasten(index);
            let fast = match (when, by_lane) {
                (Condition::Always | Condition::Lanes(_), _) => {
                    Some(self.handlers.of::<control::Branch>())
                }
                (Condition::Any(_), false) => Some(self.handlers.of::<control::JumpIf<true>>()),
                (Condition::None(_), false) => Some(self.handlers.of::<control::JumpIf<false>>()),
                _ => None,
            };
            if let Some(run) = fast {
                (op.run, op.index) = (run, index);
                self.jumps.push(self.ops.len());
                return;
            }
        }
        (op.src[0], op.src[1]) = (self.source(base[0]), self.source(base[1]));
    }

    /// Speeds the clock up in a delay loop that goes from `start` to here: a short one that reads the
    /// clock and no memory, so that nothing but time can end it.
    fn hasten(&mut self, start: u32) {
        let program = self.program;
        let body = (program.instructions).get(start as usize..=self.instruction as usize);
        let body = body
            .filter(|body| body.len() <= LONGEST_DELAY)
            .unwrap_or_default();
        let mut ops = body.iter().flat_map(|it| program.ops_of(it));
        let is_private = |op: &MicroOp| match op {
            MicroOp::Alu(_)
            | MicroOp::FlagLogic { .. }
            | MicroOp::Skip { .. }
            | MicroOp::GiveWay => true,
            // Optimising may hoist a warp's plain load, which must not change the answer.
            MicroOp::Load { scope, access, .. } => {
                matches!(access.address.space, Space::Constant(_))
                    || *scope == Scope::Warp && !access.strong
            }
            MicroOp::Control(control) => !matches!(control, Control::Barrier(_)),
            _ => false,
        };
        if ops.clone().all(is_private)
            && ops.any(|op| matches!(op, MicroOp::Alu(alu) if alu.src.iter().any(Src::is_clock)))
        {
            let mut op = self.op::<control::Hasten>();
            op.dst[..2].fill_with(|| self.layout.new_word(0).0);
            op.index = body.len() as u32;
            self.push(op);
        }
    }

    /// The lanes that pass a guard and have a flag, or `None` for no condition at all.
    fn both(&mut self, guard: Option<FlagAt>, flag: Flag) -> Option<FlagAt> {
        if flag == Flag::TRUE {
            return guard;
        }
        let flag = self.flag(flag);
        let Some(guard) = guard else {
            return Some(flag);
        };
        let both = FlagAt::fixed(word::GUARDED);
        self.flag_logic(Scope::Warp, Logic::AND.table, [guard, flag, flag], both);
        Some(both)
    }

    pub(super) fn skip(&mut self, unless: Flag, to: usize) {
        let flags_in = [self.flag(unless); 3];
        self.skips.push((self.ops.len(), to));
        self.push(Op {
            flags_in,
            ..self.op::<control::Skip>()
        });
    }

    /// Points the skips that go to this micro-op at the next op.
    pub(super) fn land_skips(&mut self, micro_op: usize) {
        for (at, _) in self.skips.extract_if(.., |skip| skip.1 == micro_op) {
            self.ops[at].offset = (self.ops.len() - at) as i32;
        }
    }

    fn fail_at(&mut self, op: &mut Op, address: u64) {
        op.run = self.handlers.of::<handlers::BadJump>();
        [op.src[0], op.src[1]] = Src::imm64(address).map(|word| self.source(word));
    }

    /// Adds an op that faults as a jump to `address`.
    pub(super) fn bad_jump(&mut self, address: u64) {
        let mut op = self.op::<handlers::BadJump>();
        self.fail_at(&mut op, address);
        self.push(op);
    }
}
