//! Rules out hazards that no lane can meet, such as a prefetch that is off in a loop's last round.
//!
//! One lane is followed backwards from the use, with what must hold for it to get there: the values of
//! flags, and ranges of the words that those were compared from. If every way back through the
//! producer contradicts itself, there is no hazard. Whatever is not understood is forgotten. Two things
//! are assumed: counters do not wrap, and the lanes of a loop that branches as a whole agree.

use std::collections::HashSet;

use crate::alu::{AluOp, Compare, Relation};
use crate::check::flow::{Flow, Predecessors, bit, edits_mask};
use crate::ir::{Alu, Condition, Control, Flag, MicroOp, Program, Reg, Scope, Src, Usage, Value};

/// The instructions to go back over for one producer, and for the kernel, before giving up.
const STEPS: u32 = 1 << 15;
const ALL_STEPS: u32 = 1 << 21;
/// Stands for no bound.
const FAR: i64 = 1 << 48;
/// A larger addend is no counter's step, and may be meant to wrap.
const LONGEST_STEP: u32 = 1 << 16;

/// A register lies in a range: as a signed word, or as the lane's bit of a flag.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct Fact {
    reg: Reg,
    is_flag: bool,
    low: i64,
    high: i64,
}

/// What must all hold, sorted. The methods give `None`, or nothing, for a contradiction.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct Facts(Vec<Fact>);

fn plain(src: Src) -> Option<Reg> {
    match src.value {
        Value::Reg(reg) if src.clear | src.flip == 0 => Some(reg),
        _ => None,
    }
}

impl Facts {
    fn with(mut self, reg: Reg, is_flag: bool, (mut low, mut high): (i64, i64)) -> Option<Facts> {
        if let Some(known) = self.take(Some(reg), is_flag) {
            (low, high) = (low.max(known.low), high.min(known.high));
        }
        self.0.push(Fact {
            reg,
            is_flag,
            low,
            high,
        });
        self.0.sort_unstable();
        (low <= high).then_some(self)
    }

    fn with_flag(self, flag: Flag, value: bool) -> Option<Facts> {
        match flag {
            Flag::Const(own) => (own == value).then_some(self),
            Flag::Reg { reg, invert } => {
                let bit = i64::from(value != invert);
                self.with(reg, true, (bit, bit))
            }
        }
    }

    fn take(&mut self, reg: Option<Reg>, is_flag: bool) -> Option<Fact> {
        let mut all = self.0.iter();
        let at = all.position(|it| (Some(it.reg), it.is_flag) == (reg, is_flag))?;
        Some(self.0.remove(at))
    }

    fn take_flag(&mut self, reg: Option<Reg>) -> Option<bool> {
        self.take(reg, true).map(|fact| fact.low != 0)
    }

    fn forget(&mut self, program: &Program, op: &MicroOp) {
        program.registers_of(op, &mut |reg, usage| {
            self.0
                .retain(|fact| usage == Usage::Read || fact.reg != reg)
        });
    }

    /// The alternatives before a micro-op.
    fn before(mut self, program: &Program, op: &MicroOp) -> Vec<Facts> {
        match op {
            MicroOp::FlagLogic {
                table, src, dst, ..
            } => {
                let wanted = self.take_flag(dst.reg());
                self.forget(program, op);
                let Some(wanted) = wanted else {
                    return vec![self];
                };
                let rows = (0..8).filter(|row| (table >> row & 1 != 0) == wanted);
                let assume = |row: u8| {
                    let mut inputs = src.iter().zip([4, 2, 1]);
                    inputs.try_fold(self.clone(), |facts, (&flag, bit)| {
                        facts.with_flag(flag, row & bit != 0)
                    })
                };
                rows.filter_map(assume).collect()
            }
            MicroOp::Alu(alu) => {
                let (word, flag) = (
                    self.take(alu.dst[0], false),
                    self.take_flag(alu.flags_out[0].reg()),
                );
                self.forget(program, op);
                self.before_alu(alu, word, flag)
            }
            _ => {
                self.forget(program, op);
                vec![self]
            }
        }
    }

    /// The same for a lane operation, whose first word and flag must come out so.
    fn before_alu(self, alu: &Alu, word: Option<Fact>, flag: Option<bool>) -> Vec<Facts> {
        let shape = alu.op.shape();
        let mut unknown = (0..shape.sources).filter(|&at| alu.src[at].as_imm().is_none());
        let (first, has_more) = (unknown.next(), unknown.next().is_some());
        let is_fixed = alu.flags_in.iter().all(|it| matches!(it, Flag::Const(_)));
        if has_more || !is_fixed || word.is_none() && flag.is_none() {
            return vec![self];
        }
        // The one unknown source counts as 0.
        let words = alu.src.map(|src| src.as_imm().unwrap_or(0));
        let out = alu.op.eval(words, alu.flags_in.map(|it| it == Flag::TRUE));
        let value = i64::from(out.words[0] as i32);
        let Some(at) = first else {
            let agrees = word.is_none_or(|it| (it.low..=it.high).contains(&value))
                && flag.is_none_or(|wanted| wanted == out.flags[0]);
            return Vec::from_iter(agrees.then_some(self));
        };
        match (alu.op, plain(alu.src[at]), word, flag) {
            (AluOp::Move(_) | AluOp::Add(_) | AluOp::Add3(_), Some(reg), Some(sum), _)
                if value.unsigned_abs() <= LONGEST_STEP.into() =>
            {
                Vec::from_iter(self.with(reg, false, (sum.low - value, sum.high - value)))
            }
            (AluOp::Compare(compare), Some(reg), _, Some(wanted)) => {
                let ranges = ranges(compare, at == 0, words[1 - at], wanted).into_iter();
                ranges
                    .filter_map(|range| self.clone().with(reg, false, range))
                    .collect()
            }
            _ => vec![self],
        }
    }
}

/// The signed values of one operand, the first or else the second, that give the `wanted` answer.
fn ranges(compare: Compare, is_first: bool, other: u32, wanted: bool) -> Vec<(i64, i64)> {
    let other = i64::from(other as i32);
    let (below, above) = match (compare.signed, other < 0) {
        (true, _) => (vec![(-FAR, other - 1)], vec![(other + 1, FAR)]),
        (false, false) => (vec![(0, other - 1)], vec![(other + 1, FAR), (-FAR, -1)]),
        (false, true) => (vec![(0, FAR), (-FAR, other - 1)], vec![(other + 1, -1)]),
    };
    let (less, greater) = if is_first {
        (below, above)
    } else {
        (above, below)
    };
    let outcomes = [
        (Relation::LESS, less),
        (Relation::EQUAL, vec![(other, other)]),
        (Relation::GREATER, greater),
    ];
    let chosen = outcomes
        .into_iter()
        .filter(|it| compare.relation.contains(it.0) == wanted);
    chosen.flat_map(|it| it.1).collect()
}

/// The lane is about to run an instruction.
#[derive(Clone, PartialEq, Eq, Hash)]
struct State {
    at: u32,
    /// Whether the producer is still to be gone back over.
    holds_ticket: bool,
    facts: Facts,
}

pub(super) struct Prover<'a> {
    program: &'a Program,
    flow: Flow,
    predecessors: Predecessors,
    entry: Option<u32>,
    producer: u32,
    /// For each instruction, the number of the last ticket that can outlast it.
    passed_by: Vec<u32>,
    ticket: u32,
    /// The states that have led to nothing but contradictions, or are being looked into.
    seen: HashSet<State>,
    steps_left: u32,
    all_steps_left: u32,
}

impl<'a> Prover<'a> {
    /// `None` for code in which a lane's own path does not tell what it runs.
    pub fn new(program: &'a Program) -> Option<Prover<'a>> {
        let flow = Flow::of(program, |_| true);
        (!flow.is_indexed && !edits_mask(&flow)).then(|| Prover {
            program,
            predecessors: flow.predecessors(),
            entry: program.index_of(program.entry),
            producer: 0,
            passed_by: vec![0; flow.nodes.len()],
            ticket: 0,
            flow,
            seen: HashSet::new(),
            steps_left: 0,
            all_steps_left: ALL_STEPS,
        })
    }

    /// Turns to a ticket, which can outlast the instructions `passed`.
    pub fn begin(&mut self, producer: u32, passed: &[u32]) {
        self.ticket += 1;
        passed
            .iter()
            .for_each(|&at| self.passed_by[at as usize] = self.ticket);
        self.seen.clear();
        (self.producer, self.steps_left) = (producer, STEPS.min(self.all_steps_left));
    }

    /// Whether a lane that holds the ticket may run this instruction.
    pub fn may_reach(&mut self, at: u32) -> bool {
        let guard = self.program.instructions[at as usize].guard;
        let start = |facts| State {
            at,
            holds_ticket: true,
            facts,
        };
        let mut open = Vec::from_iter(Facts::default().with_flag(guard, true).map(start));
        while let Some(state) = open.pop() {
            let state = self.past_the_idle(state);
            let is_first =
                Some(state.at) == self.entry || self.predecessors.of(state.at).is_empty();
            if self.steps_left == 0 || !state.holds_ticket && (is_first || state.facts.0.is_empty())
            {
                self.seen.clear();
                return true;
            }
            (self.steps_left, self.all_steps_left) = (self.steps_left - 1, self.all_steps_left - 1);
            if self.seen.insert(state.clone()) {
                self.step_back(&state, &mut open);
            }
        }
        false
    }

    /// Goes back over straight code that has no bearing on the state.
    fn past_the_idle(&self, mut state: State) -> State {
        let bits = state.facts.0.iter().fold(0, |all, it| all | bit(it.reg));
        while let &[(from, false)] = self.predecessors.of(state.at) {
            let is_about = |reg: &Reg| state.facts.0.iter().any(|fact| fact.reg == *reg);
            let ops = self
                .program
                .ops_of(&self.program.instructions[from as usize]);
            if self.flow.nodes[from as usize].write_bits & bits != 0
                && self.flow.writes(from).iter().any(is_about)
                || matches!(ops.last(), Some(MicroOp::Control(_)))
                || Some(state.at) == self.entry
                || state.holds_ticket
                    && (from == self.producer || self.passed_by[from as usize] != self.ticket)
            {
                break;
            }
            state.at = from;
        }
        state
    }

    fn step_back(&self, state: &State, open: &mut Vec<State>) {
        for &(at, jumped) in self.predecessors.of(state.at) {
            let Some(after) = self.leaving(at, jumped, state.facts.clone()) else {
                continue;
            };
            let mut add = |holds_ticket, all: Vec<Facts>| {
                open.extend(all.into_iter().map(|facts| State {
                    at,
                    holds_ticket,
                    facts,
                }))
            };
            if !state.holds_ticket || self.passed_by[at as usize] == self.ticket {
                add(
                    state.holds_ticket,
                    Vec::from_iter(self.skipping(at, after.clone())),
                );
                add(state.holds_ticket, self.running(at, after.clone()));
            }
            if state.holds_ticket && at == self.producer {
                add(false, self.running(at, after));
            }
        }
    }

    /// Adds what the lane's way out of an instruction tells.
    fn leaving(&self, at: u32, jumped: bool, facts: Facts) -> Option<Facts> {
        let instruction = &self.program.instructions[at as usize];
        let target = self.flow.nodes[at as usize].exits.target;
        let is_loop = target.is_some_and(|target| target <= at);
        let goes = match self.program.ops_of(instruction).last() {
            Some(&MicroOp::Control(Control::Branch { when, .. })) => match when {
                Condition::Always => Flag::TRUE,
                Condition::Lanes(flag) => flag,
                Condition::Any(flag) if is_loop || !jumped => flag,
                Condition::None(flag) if is_loop || jumped => !flag,
                _ => return Some(facts),
            },
            Some(&MicroOp::Control(Control::Exit { lanes } | Control::Pop { lanes, .. })) => lanes,
            _ => return Some(facts),
        };
        match (instruction.guard, goes) {
            (guard, _) if jumped => facts.with_flag(guard, true)?.with_flag(goes, true),
            (Flag::TRUE, only) | (only, Flag::TRUE) => facts.with_flag(only, false),
            _ => Some(facts),
        }
    }

    /// What holds before an instruction whose guard the lane fails. Other lanes may still run it.
    fn skipping(&self, at: u32, mut facts: Facts) -> Option<Facts> {
        let instruction = &self.program.instructions[at as usize];
        for op in self.program.ops_of(instruction) {
            use MicroOp::{FlagLogic, Load};
            let scope = match op {
                MicroOp::Alu(Alu { scope, .. }) | FlagLogic { scope, .. } | Load { scope, .. } => {
                    *scope
                }
                _ => Scope::Warp,
            };
            if scope == Scope::Warp {
                facts.forget(self.program, op);
            }
        }
        facts.with_flag(instruction.guard, false)
    }

    /// The alternatives before an instruction that the lane runs.
    fn running(&self, at: u32, mut facts: Facts) -> Vec<Facts> {
        let (program, instruction) = (self.program, &self.program.instructions[at as usize]);
        let mut ops = program.ops_of(instruction);
        if ops.iter().any(|op| matches!(op, MicroOp::Skip { .. })) {
            std::mem::take(&mut ops)
                .iter()
                .for_each(|op| facts.forget(program, op));
        }
        let all = ops.iter().rev().fold(vec![facts], |all, op| {
            all.into_iter()
                .flat_map(|facts| facts.before(program, op))
                .collect()
        });
        let passes = |facts: Facts| facts.with_flag(instruction.guard, true);
        all.into_iter().filter_map(passes).collect()
    }
}
