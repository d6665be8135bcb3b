//! Binds a program's micro-ops to handlers, once, so that running them decides nothing again.

mod alu;
mod asynchronous;
mod check;
mod control;
mod cross_lane;
mod follow;
mod host;
mod layout;
mod matrix;
mod memory;
pub(crate) mod op;
mod operands;
mod plan;
mod probe;

pub(crate) use layout::Layout;
pub use layout::POISON;
pub(crate) use memory::Ordering;

use std::sync::OnceLock;

use crate::SimdLevel;
use crate::check::{Loops, Suspects};
use crate::handlers::{self, Handler, Handlers, flags};
use crate::ir::{Fidelity, Flag, FlagDst, Instruction, MicroOp, Program, Scope};
use crate::module::Error;
use crate::observer::Probes;
use crate::optimise::Plan;
use asynchronous::Asynchrony;
use op::{FlagAt, Op, word};

/// Handlers call the next one directly. Where the compiler makes that a true call, the stack grows,
/// so a run of them returns to the driver after this many.
const LONGEST_RUN: usize = 96;
/// The first of the temporaries that binding itself uses, well past any front end's.
const FIRST_TEMP: u16 = 256;

/// A bound program.
pub(crate) struct Code {
    pub program: Program,
    /// It starts with what sets a warp up.
    pub ops: Vec<Op>,
    /// The first op of each instruction, and then of a fault for running off the end.
    pub starts: Vec<u32>,
    pub entry: u32,
    /// The first op that computes the hoisted values of each [`Level`](crate::optimise::Level).
    pub setups: [Option<u32>; 3],
    pub layout: Layout,
    /// The places of the registers of ops that have many.
    pub registers: Vec<u16>,
    /// How many accesses there are, each with its own window.
    pub windows: usize,
    /// The names of the inferred operations.
    pub inferred: Vec<&'static str>,
    pub ordering: Ordering,
    pub is_asynchronous: bool,
    pub suspects: Option<Suspects>,
    /// Worked out when a warp has run for long.
    pub loops: OnceLock<Loops>,
}

impl Code {
    /// With `probes`, it tells its context's observer what it does.
    pub fn bind(program: Program, simd: SimdLevel, probes: Option<Probes>) -> Result<Code, Error> {
        let suspects = Suspects::of(&program);
        Code::new(program, suspects, simd, probes, None)
    }

    /// The same program, rewritten to run faster.
    pub fn optimised(&self, simd: SimdLevel) -> Result<Code, Error> {
        let (mut program, suspects) = (self.program.clone(), Suspects::of(&self.program));
        let plan = Plan::of(&mut program);
        Code::new(program, suspects, simd, None, Some(&plan))
    }

    fn new(
        program: Program,
        suspects: Option<Suspects>,
        simd: SimdLevel,
        probes: Option<Probes>,
        plan: Option<&Plan>,
    ) -> Result<Code, Error> {
        if !simd.is_available() {
            return Err(Error::Invalid(format!(
                "this machine cannot run {simd} code"
            )));
        }
        let entry = program.index_of(program.entry).ok_or_else(|| {
            Error::Invalid(format!(
                "the kernel's entry, {:#x}, is no instruction",
                program.entry
            ))
        })?;
        let mut binder = Binder::new(&program, simd, probes);
        binder.plan = plan;
        let starts = binder.program(entry, suspects.as_ref());
        let setups = binder.setups();
        let Binder {
            ops,
            layout,
            registers,
            windows,
            inferred,
            ordering,
            asynchrony,
            ..
        } = binder;
        if !layout.fits() {
            return Err(Error::Unsupported(
                "a kernel with over 65,000 registers and constants".into(),
            ));
        }
        tracing::debug!(instructions = starts.len() - 1, ops = ops.len(), rows = layout.rows, ?ordering, %simd, "bound");
        Ok(Code {
            program,
            ops,
            starts,
            entry,
            setups,
            layout,
            registers,
            windows,
            inferred,
            ordering,
            is_asynchronous: asynchrony.is_used,
            suspects,
            loops: OnceLock::new(),
        })
    }

    pub fn index_of(&self, address: u64) -> Option<u32> {
        self.program.index_of(address)
    }

    /// The address of an instruction; past the end, of the last one.
    pub fn address_of(&self, instruction: u32) -> u64 {
        let all = &self.program.instructions;
        all[(instruction as usize).min(all.len() - 1)].address
    }
}

struct Binder<'a> {
    program: &'a Program,
    handlers: Handlers,
    probes: Option<Probes>,
    plan: Option<&'a Plan>,
    /// The ops that find its accesses' footprints.
    surveys: Vec<Op>,
    layout: Layout,
    ops: Vec<Op>,
    registers: Vec<u16>,
    windows: usize,
    inferred: Vec<&'static str>,
    ordering: Ordering,
    asynchrony: Asynchrony,
    /// The counter that its late stores to shared memory count on, if it has any.
    landings: Option<usize>,
    /// The ops whose `index` is an instruction to jump to.
    jumps: Vec<usize>,
    /// The skips still open: each one's op, and the micro-op that it goes to.
    skips: Vec<(usize, usize)>,
    /// What is being bound.
    instruction: u32,
    micro_op: u32,
    next_temp: u16,
    /// Whether the instruction has read the mask of active lanes as an operand.
    reads_active: bool,
    /// How many ops stand before its accesses, to check or to report them.
    watches: usize,
    /// The op that the latest run of handlers began with.
    run_start: usize,
}

impl<'a> Binder<'a> {
    fn new(program: &'a Program, simd: SimdLevel, probes: Option<Probes>) -> Binder<'a> {
        Binder {
            program,
            handlers: Handlers::new(simd, program.lanes),
            probes,
            plan: None,
            surveys: Vec::new(),
            layout: Layout::new(program.lanes as usize),
            ops: Vec::with_capacity(program.ops.len() * 5 / 4),
            registers: Vec::new(),
            windows: 0,
            inferred: Vec::new(),
            ordering: Ordering::of(program),
            asynchrony: Asynchrony::of(program),
            landings: follow::landings(program),
            jumps: Vec::new(),
            skips: Vec::new(),
            instruction: 0,
            micro_op: 0,
            next_temp: FIRST_TEMP,
            reads_active: false,
            watches: 0,
            run_start: 0,
        }
    }

    /// Binds everything, and gives the first op of each instruction.
    fn program(&mut self, entry: u32, suspects: Option<&Suspects>) -> Vec<u32> {
        let program = self.program;
        self.instruction = entry;
        self.poison();
        for at in program.prologue.clone() {
            self.micro_op(at);
        }
        if entry != 0 {
            self.go_to(entry);
        }
        let all = program.instructions.iter().enumerate();
        let mut starts =
            Vec::from_iter(all.map(|(at, instruction)| self.place(at, instruction, suspects)));
        starts.push(self.ops.len() as u32 - 1);
        self.detours(&mut starts, suspects);
        for &at in &self.jumps {
            let op = &mut self.ops[at];
            op.offset = starts[op.index as usize] as i32 - at as i32;
        }
        starts
    }

    /// Binds an instruction with all that goes round it, and gives its first op.
    fn place(&mut self, at: usize, instruction: &Instruction, suspects: Option<&Suspects>) -> u32 {
        let program = self.program;
        self.break_run();
        self.instruction = at as u32;
        let start = self.ops.len() as u32;
        self.gate(instruction);
        if suspects.is_some_and(|suspects| suspects.is_tracked(at as u32)) {
            self.track(instruction);
        }
        self.follow(instruction);
        self.complete_groups(instruction);
        self.instruction(instruction);
        self.check_instruction(instruction, true);
        self.doze(instruction);
        let end = instruction.address.wrapping_add(instruction.size.into());
        if program
            .instructions
            .get(at + 1)
            .is_none_or(|next| next.address != end)
        {
            self.bad_jump(end);
        }
        start
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let guard = instruction.guard;
        if guard == Flag::FALSE {
            return;
        }
        (self.next_temp, self.reads_active, self.watches) = (FIRST_TEMP, false, 0);
        let (mut body, first) = (instruction.ops.clone(), self.ops.len());
        let control = match self.program.ops_of(instruction).last() {
            Some(MicroOp::Control(control)) => {
                body.end -= 1;
                Some(control)
            }
            _ => None,
        };
        if let Fidelity::Inferred(name) = instruction.fidelity {
            let known = self.inferred.iter().position(|&known| known == name);
            let index = known.unwrap_or(self.inferred.len()) as u32;
            self.inferred.extend(known.is_none().then_some(name));
            self.push(Op {
                index,
                ..self.op::<handlers::NoteInferred>()
            });
        }
        for at in body.clone() {
            self.micro_op(at);
            self.land_skips(at + 1);
        }
        let mut passed = (guard != Flag::TRUE).then(|| self.layout.flag(guard));
        let mut entered = None;
        if let Some(flag) = passed.filter(|_| self.ops.len() > first) {
            let only =
                (body.len() == 1 && control.is_none()).then(|| &self.program.ops[body.start]);
            if only.is_some_and(|only| self.takes_its_mask_as_given(only)) {
                let narrow = Op {
                    flags_in: [flag; 3],
                    offset: if self.watches == 0 { 2 } else { 0 },
                    ..self.op::<flags::Narrow>()
                };
                self.insert(self.ops.len() - 1 - self.watches, narrow);
            } else {
                self.insert(
                    first,
                    Op {
                        flags_in: [flag; 3],
                        ..self.op::<flags::EnterGuard>()
                    },
                );
                self.push(self.op::<flags::LeaveGuard>());
                (passed, entered) = (Some(FlagAt::fixed(word::GUARDED)), Some(first));
            }
        }
        if let Some(control) = control {
            self.micro_op = body.end as u32;
            self.check_operation(&self.program.ops[body.end]);
            self.control(control, passed);
        }
        if let Some(at) = entered {
            self.ops[at].offset = (self.ops.len() - at) as i32;
        }
    }

    /// Whether a guard need only hand a narrower mask to this micro-op's last handler.
    fn takes_its_mask_as_given(&self, op: &MicroOp) -> bool {
        // With no lane, the instruction must write nothing.
        let merges = |dst: &FlagDst| !matches!(dst, FlagDst::Replace(_));
        !self.reads_active
            && (!self.probes_values() || self.is_checked_alone())
            && match op {
                MicroOp::Alu(alu) => alu.scope == Scope::Lanes && alu.flags_out.iter().all(merges),
                MicroOp::FlagLogic { scope, dst, .. } => *scope == Scope::Lanes && merges(dst),
                MicroOp::Load { scope, access, .. } => *scope == Scope::Lanes && !access.strong,
                MicroOp::Store { access, .. } => !access.strong,
                _ => false,
            }
    }

    fn micro_op(&mut self, at: usize) {
        self.micro_op = at as u32;
        self.probe_operation(&self.program.ops[at]);
        match &self.program.ops[at] {
            MicroOp::Alu(alu) => self.alu(alu),
            &MicroOp::Load {
                scope,
                ref access,
                dst,
                signed,
            } => self.load(scope, access, dst, signed),
            MicroOp::Store { access, data } => self.store(access, data),
            MicroOp::Atomic {
                access,
                dst,
                operand,
                expected,
                ..
            } => self.atomic(access, *dst, operand, expected),
            MicroOp::WideExchange {
                access,
                dst,
                operand,
                expected,
            } => self.wide_exchange(access, *dst, operand, *expected),
            MicroOp::Host(call) => self.host_call(call),
            MicroOp::Fence => self.fence(),
            &MicroOp::Skip { unless, ops } => self.skip(unless, at + 1 + ops as usize),
            MicroOp::GiveWay => self.push(self.op::<handlers::control::GiveWay>()),
            &MicroOp::FlagLogic {
                scope,
                table,
                src,
                dst,
            } => {
                let (src, dst) = (src.map(|flag| self.flag(flag)), self.layout.flag_dst(dst));
                self.flag_logic(scope, table, src, dst);
            }
            MicroOp::CrossLane(op) => self.cross_lane(op),
            MicroOp::Matrix(op) => self.matrix(op),
            MicroOp::Indexed(op) => self.indexed(op),
            MicroOp::Async(operation) => self.asynchronous(operation),
            MicroOp::Control(_) => panic!("control flow must come last in an instruction"),
            MicroOp::Unsupported(_) => self.push(self.op::<handlers::Refuse>()),
        }
    }

    fn go_to(&mut self, index: u32) {
        self.jumps.push(self.ops.len());
        self.push(Op {
            index,
            ..self.op::<handlers::Goto>()
        });
    }

    fn op<H: Handler>(&self) -> Op {
        Op::new(self.handlers.of::<H>())
    }

    fn push(&mut self, op: Op) {
        self.insert(self.ops.len(), op);
    }

    fn insert(&mut self, at: usize, op: Op) {
        self.ops.insert(
            at,
            Op {
                instruction: self.instruction,
                micro_op: self.micro_op,
                ..op
            },
        );
    }
}
