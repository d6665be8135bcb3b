//! Builds a [`Program`], an instruction at a time.

use super::{Alu, Dst, Fidelity, Flag, Instruction, MicroOp, Program, Reg, Schedule, Scope, Src};
use crate::alu::AluOp;

/// Micro-ops go to the instruction last [begun](Builder::begin), or before any, to the prologue.
///
/// ```
/// use warpsim_sim::alu::Add;
/// use warpsim_sim::ir::{Builder, Flag, FlagDst, Reg, Schedule, Src};
///
/// let mut b = Builder::new(32);
/// b.begin(0, 16, Flag::TRUE, Schedule::default());
/// b.lanes(Add, &[Some(Reg::Vector(0))], &[Reg::Vector(1).into(), Src::imm(4)])
///     .writing(&[FlagDst::Merge(Reg::Scalar(0))]);
/// assert_eq!(b.finish(0).ops.len(), 1);
/// ```
#[derive(Debug)]
pub struct Builder {
    program: Program,
    vector_temps: u16,
    scalar_temps: u16,
}

/// A point in the instruction being built.
#[derive(Clone, Copy, Debug)]
pub struct Mark {
    ops: usize,
    temps: (u16, u16),
}

impl Builder {
    /// A builder for warps of 32 or 64 `lanes`.
    pub fn new(lanes: u32) -> Builder {
        assert!(lanes == 32 || lanes == 64);
        let program = Program {
            lanes,
            lockstep: false,
            entry: 0,
            prologue: 0..0,
            waits_lost: false,
            rules: None,
            read_only: None,
            coherence: Default::default(),
            instructions: Vec::new(),
            ops: Vec::new(),
        };
        Builder {
            program,
            vector_temps: 0,
            scalar_temps: 0,
        }
    }

    /// Makes it a [`lockstep`](Program::lockstep) program.
    pub fn run_in_lockstep(&mut self) {
        self.program.lockstep = true;
    }

    pub fn is_lockstep(&self) -> bool {
        self.program.lockstep
    }

    /// Starts an instruction, at a higher address than the last. It may have no micro-op.
    pub fn begin(&mut self, address: u64, size: u8, guard: Flag, schedule: Schedule) {
        let at = self.program.ops.len();
        let fidelity = Fidelity::default();
        let instruction = Instruction {
            address,
            size,
            guard,
            schedule,
            hints: Default::default(),
            dependence: Default::default(),
            sharing: Default::default(),
            fidelity,
            ops: at..at,
        };
        self.program.instructions.push(instruction);
        (self.vector_temps, self.scalar_temps) = (0, 0);
    }

    /// The instruction being built, to change its guard, schedule or fidelity.
    pub fn instruction(&mut self) -> &mut Instruction {
        self.program
            .instructions
            .last_mut()
            .expect("an instruction has begun")
    }

    /// Its micro-ops so far.
    pub fn ops(&self) -> &[MicroOp] {
        let last = self.program.instructions.last();
        last.map_or(&[], |instruction| self.program.ops_of(instruction))
    }

    /// The last micro-op of the instruction being built.
    pub fn last_op(&mut self) -> Option<&mut MicroOp> {
        let ops = self.instruction().ops.clone();
        self.program.ops[ops].last_mut()
    }

    /// Replaces all that the instruction has so far with a refusal.
    pub fn refuse(&mut self, reason: impl Into<Box<str>>) {
        let start = self.instruction().ops.start;
        self.program.ops.truncate(start);
        self.push(MicroOp::Unsupported(reason.into()));
    }

    pub fn mark(&self) -> Mark {
        Mark {
            ops: self.program.ops.len(),
            temps: (self.vector_temps, self.scalar_temps),
        }
    }

    /// Takes back the micro-ops and temporaries from `mark` on.
    pub fn rewind(&mut self, mark: Mark) {
        self.program.ops.truncate(mark.ops);
        self.instruction().ops.end = mark.ops;
        (self.vector_temps, self.scalar_temps) = mark.temps;
    }

    /// Starts micro-ops that run only if `flag` has a bit set. [`Builder::end_when`] ends them.
    pub fn when(&mut self, flag: Flag) -> Mark {
        let mark = self.mark();
        self.push(MicroOp::Skip {
            unless: flag,
            ops: 0,
        });
        mark
    }

    /// Ends those of a [`Builder::when`], and starts others that run in their place. These cost
    /// one handler call less.
    pub fn otherwise(&mut self, when: Mark) -> Mark {
        (self.vector_temps, self.scalar_temps) = when.temps;
        let mark = self.when(Flag::FALSE);
        self.end_when(when);
        mark
    }

    /// The temporaries made since `when` die here.
    pub fn end_when(&mut self, when: Mark) {
        let after = self.program.ops.len() - when.ops - 1;
        if let MicroOp::Skip { ops, .. } = &mut self.program.ops[when.ops] {
            *ops = after as u32;
        }
        (self.vector_temps, self.scalar_temps) = when.temps;
    }

    pub fn push(&mut self, op: MicroOp) {
        self.program.ops.push(op);
        let ops = match self.program.instructions.last_mut() {
            Some(instruction) => &mut instruction.ops,
            None => &mut self.program.prologue,
        };
        ops.end = self.program.ops.len();
    }

    /// Adds a lane operation. `dst` and `src` must have the lengths of its shape.
    pub fn alu(
        &mut self,
        scope: Scope,
        op: impl Into<AluOp>,
        dst: &[Dst],
        src: &[Src],
    ) -> &mut Alu {
        let op = op.into();
        debug_assert_eq!(
            (dst.len(), src.len()),
            (op.shape().results, op.shape().sources),
            "{op:?}"
        );
        self.push(MicroOp::Alu(Alu::new(op, scope, dst, src)));
        match self.program.ops.last_mut() {
            Some(MicroOp::Alu(alu)) => alu,
            _ => unreachable!("just pushed"),
        }
    }

    /// [`Builder::alu`] for each active lane.
    pub fn lanes(&mut self, op: impl Into<AluOp>, dst: &[Dst], src: &[Src]) -> &mut Alu {
        self.alu(Scope::Lanes, op, dst, src)
    }

    /// [`Builder::alu`] once for the warp.
    pub fn warp(&mut self, op: impl Into<AluOp>, dst: &[Dst], src: &[Src]) -> &mut Alu {
        self.alu(Scope::Warp, op, dst, src)
    }

    /// Adds a lane operation with one result, and gives the temporary that holds it.
    pub fn value(&mut self, scope: Scope, op: impl Into<AluOp>, src: &[Src]) -> Src {
        let temp = self.temps(scope, 1);
        self.alu(scope, op, &[Some(temp)], src);
        temp.into()
    }

    /// The first of `count` new temporaries in a row: vector for lanes, scalar for the warp.
    pub fn temps(&mut self, scope: Scope, count: u16) -> Reg {
        let (next, kind): (_, fn(u16) -> Reg) = match scope {
            Scope::Lanes => (&mut self.vector_temps, Reg::VectorTemp),
            Scope::Warp => (&mut self.scalar_temps, Reg::ScalarTemp),
        };
        *next += count;
        kind(*next - count)
    }

    /// A new temporary that holds a flag.
    pub fn flag_temp(&mut self) -> Reg {
        self.temps(Scope::Warp, self.program.lanes as u16 / 32)
    }

    pub fn finish(self, entry: u64) -> Program {
        Program {
            entry,
            ..self.program
        }
    }
}
