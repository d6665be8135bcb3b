//! Branches, calls, barriers and waits. A wave manages EXEC itself, so none of them has a guard.

use warpsim_sim::alu::{Add, Compare64, Logic, Logic64, PopCount, Relation, Select64, Sub};
use warpsim_sim::ir::{
    Barrier, Condition, Control, Flag, Indexed, MicroOp, Reg, Scope, Src, Target,
};

use super::hardware::{MODE, mode};
use super::operands::{Val, pair, scalar, words};
use super::scalar::SGPRS;
use super::{Counter, Lowering, Refusal, SCC};
use crate::code::Placed;
use crate::encoding::{EXEC, EXPCNT, Format, LGKMCNT, Special, VCC, VMCNT, Value};
use crate::table::{Action, Role, When};

/// `s_trap` with this number is a breakpoint, which does nothing without a debugger.
const DEBUG_TRAP: u32 = 3;
/// The longest loop that is taken for a wait, in instructions.
const LONGEST_WAIT: usize = 128;
const ONE_FORK: u32 = 1 << mode::FORKS.trailing_zeros();
/// `s_sleep` counts in units of this many cycles.
const SLEEP_UNIT: u32 = 64;

/// Whether a loop reads LDS, writes no memory, and hands nothing but lane masks to its next round.
/// Then only another wave can end it.
fn only_waits(body: &[Placed]) -> bool {
    let (mut reads_lds, mut inputs, mut written) = (false, Vec::new(), Vec::new());
    for placed in body {
        let Some(instruction) = placed.instruction else {
            return false;
        };
        match instruction.row.action {
            Action::Load(_) | Action::LoadTwo { .. } if instruction.format == Format::Ds => {
                reads_lds = true
            }
            Action::Steps(_) | Action::Move | Action::ReadLane | Action::SaveExec { .. } => {}
            Action::Branch(_)
            | Action::Wait
            | Action::Pause
            | Action::Priority
            | Action::Nothing => {}
            _ => return false,
        }
        let registers = |value| match value {
            Value::Scalar(first, 1) => first..first + 1,
            Value::Vector(first, words) => 256 + first..256 + first + words,
            Value::Accumulator(first, words) => 512 + first..512 + first + words,
            _ => 0..0,
        };
        for argument in instruction
            .arguments()
            .filter(|argument| argument.operand.read)
        {
            reads_lds |= argument.value == Value::Special(Special::LdsDirect);
            inputs.extend(registers(argument.value).filter(|register| !written.contains(register)));
        }
        written.extend(
            instruction
                .arguments()
                .filter(|argument| argument.operand.written)
                .flat_map(|argument| registers(argument.value)),
        );
    }
    reads_lds && !inputs.iter().any(|register| written.contains(register))
}

impl Lowering<'_> {
    pub(super) fn branch(&mut self, when: When) {
        let test = |reg, nonzero| {
            if nonzero {
                Condition::Any(Flag::of(reg))
            } else {
                Condition::None(Flag::of(reg))
            }
        };
        let when = match when {
            When::Always => Condition::Always,
            When::Never => return,
            When::Scc(nonzero) => test(SCC, nonzero),
            When::Vcc(nonzero) => test(scalar(VCC), nonzero),
            When::Exec(nonzero) => test(scalar(EXEC), nonzero),
        };
        let address = self.placed.target().expect("a branch has an offset");
        let body = &self.history[self
            .history
            .partition_point(|placed| placed.address < address)..];
        if body.len() <= LONGEST_WAIT && only_waits(body) {
            let give_way = |this: &mut Self| this.b.push(MicroOp::GiveWay);
            match when {
                Condition::Any(flag) => self.when(flag, give_way),
                Condition::None(flag) => self.either(flag, |_| {}, give_way),
                _ => give_way(self),
            }
        }
        let target = Target::Address(address);
        self.b
            .push(MicroOp::Control(Control::Branch { when, target }));
    }

    /// Saves the next instruction's address, jumps, or both. Registers hold addresses in memory,
    /// and the IR counts from the start of the module.
    pub(super) fn link(&mut self) {
        let mut base = self.raw(Role::Src0);
        if let Some(dst) = self.register(Role::Dst) {
            if base.words[0] == dst.into() {
                let copy = self.b.temps(Scope::Warp, 2);
                self.assign(copy, &base.words);
                base = Val::of(copy, base.ty);
            }
            self.assign(dst, &Src::imm64(self.setting.image + self.placed.end()));
        }
        match self.instruction.row.action {
            Action::Call => self.branch(When::Always),
            Action::Jump => self.jump(base.words),
            _ => {}
        }
    }

    fn jump(&mut self, base: [Src; 2]) {
        let target = Target::Computed {
            base,
            offset: self.setting.image.wrapping_neg(),
        };
        self.b.push(MicroOp::Control(Control::Branch {
            when: Condition::Always,
            target,
        }));
    }

    /// A pair of temporaries that starts as the next instruction's address.
    fn next_address(&mut self) -> Reg {
        let address = self.b.temps(Scope::Warp, 2);
        self.assign(address, &Src::imm64(self.setting.image + self.placed.end()));
        address
    }

    /// Moves each word of the entry at the top of the fork stack: a lane mask, and an address.
    fn fork_entry(&mut self, make: impl Fn(usize, Reg, u16, Src) -> Indexed) {
        let index = self.field(MODE.into(), 27, 5, false).cleared(3);
        for i in 0..4 {
            self.b.push(MicroOp::Indexed(make(
                i.into(),
                Reg::Scalar(i),
                SGPRS - i,
                index,
            )));
        }
    }

    pub(super) fn fork(&mut self) {
        let (lanes, exec) = (self.raw(Role::Src0).words, words::<2>(scalar(EXEC)));
        let target = match self.placed.target() {
            Some(address) => Src::imm64(self.setting.image.wrapping_add(address)),
            None => self.raw(Role::Src1).words,
        };
        let [taken, rest] = [Logic::A & Logic::B, !Logic::A & Logic::B]
            .map(|table| self.wide_value(Scope::Warp, Logic64 { table }, &[lanes, exec].concat()));
        let [any_taken, any_rest] = [taken, rest].map(|mask| {
            let differs = Compare64 {
                relation: Relation::NOT_EQUAL,
                signed: false,
            };
            self.test(Scope::Warp, differs, &[mask, [Src::ZERO; 2]].concat())
        });
        let pc = self.next_address();
        let split = |this: &mut Self| {
            let [many, few] = [taken, rest].map(|[low, high]| {
                let low = this
                    .b
                    .value(Scope::Warp, PopCount, &[low, Src::imm(!0), Src::ZERO]);
                this.b
                    .value(Scope::Warp, PopCount, &[high, Src::imm(!0), low])
            });
            // The side with fewer lanes goes first, which bounds the stack.
            let (rest_first, kept) = (
                this.compare(Scope::Warp, few, Relation::LESS, many),
                this.b.temps(Scope::Warp, 4),
            );
            let next = words(pc);
            for (dst, yes, no) in [
                (kept, taken, rest),
                (kept.plus(2), target, next),
                (pc, next, target),
                (scalar(EXEC), rest, taken),
            ] {
                this.b
                    .warp(Select64, &pair(dst), &[yes, no].concat())
                    .reading(&[rest_first]);
            }
            this.fork_entry(|i, base, count, index| Indexed::Write {
                value: words::<4>(kept)[i],
                base,
                count,
                index,
            });
            this.b
                .warp(Add, &[Some(MODE)], &[MODE.into(), Src::imm(ONE_FORK)]);
        };
        self.either(
            any_rest,
            |this| this.when(any_taken, split),
            |this| this.assign(pc, &target),
        );
        self.jump(words(pc));
    }

    pub(super) fn join(&mut self) {
        let (depth, start) = (
            self.field(MODE.into(), ONE_FORK.ilog2(), 3, false),
            self.raw(Role::Src0).words[0],
        );
        let (is_open, pc) = (
            self.compare(Scope::Warp, depth, Relation::NOT_EQUAL, start),
            self.next_address(),
        );
        self.when(is_open, |this| {
            this.b
                .warp(Sub, &[Some(MODE)], &[MODE.into(), Src::imm(ONE_FORK)]);
            let entry = [Reg::Active(0), Reg::Active(1), pc, pc.plus(1)];
            this.fork_entry(|i, base, count, index| Indexed::Read {
                dst: entry[i],
                base,
                count,
                index,
            });
        });
        self.jump(words(pc));
    }

    pub(super) fn control(&mut self) -> Result<(), Refusal> {
        let control = match self.instruction.row.action {
            Action::Kill | Action::Halt if self.number() & 1 == 0 => return Ok(()),
            Action::Trap if self.number() & 0xff == DEBUG_TRAP => return Ok(()),
            Action::Halt => return Err("it halts the wave for a debugger"),
            Action::End | Action::Kill => Control::Exit { lanes: Flag::TRUE },
            Action::Barrier => Control::Barrier(Barrier {
                id: Src::ZERO,
                threads: None,
                wait: true,
                vote: Flag::FALSE,
            }),
            Action::Sleep => Control::Sleep {
                ticks: Src::imm((self.number() & 127) * SLEEP_UNIT),
            },
            _ => Control::Trap,
        };
        self.b.push(MicroOp::Control(control));
        Ok(())
    }

    /// A count with all its bits set does not wait.
    pub(super) fn wait(&mut self) {
        let number = self.number().into();
        for (counter, bits) in [
            (Counter::VectorMemory, VMCNT),
            (Counter::Export, EXPCNT),
            (Counter::Lds, LGKMCNT),
        ] {
            let count = bits.get(number);
            self.b.instruction().schedule.waits[counter as usize] =
                (count != bits.max()).then_some(count as u8);
        }
        // Until gfx942, a store that is over has reached the one cache that all share.
        self.b.instruction().sharing.completes_stores =
            self.instruction.arch < crate::Arch::Gfx942 && VMCNT.get(number) == 0;
    }
}
