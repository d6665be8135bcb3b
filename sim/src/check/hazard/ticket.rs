//! A ticket stands for registers that an instruction has yet to write or to read. The proof and the
//! run both pass tickets over instructions, by the same two functions.

use super::{Hazard, Lack};
use crate::check::flow::Flow;
use crate::ir::{
    AsyncOp, COUNTERS, Flag, Instruction, Lateness, Matrix, MicroOp, Program, Queue, Reg, Rules,
    Spacing, Through,
};

/// The counter that stands for a warp's groups of asynchronous matrix products, and their queue.
const TEAM: usize = COUNTERS - 1;
const TEAM_QUEUE: Lateness = Lateness::Queued(1 << 7);
/// A counter that does not cover the ticket. Real counts stop short of it.
const UNCOVERED: u8 = u8::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Held {
    Results,
    Sources,
    /// Whatever has a fixed latency.
    Fresh,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Ticket {
    pub producer: u32,
    held: Held,
    /// The cycles since the issue, and those after which it ends. Both are 0 if only a wait ends it.
    age: u8,
    life: u8,
    /// For each counter, how many operations it has counted since one that covers the ticket.
    later: [u8; COUNTERS],
    /// Whether the producer's guard is as it was.
    guard_holds: bool,
}

impl Ticket {
    /// Whether `other`, for the same registers, can meet no hazard that this one does not.
    pub fn outlasts(&self, other: &Ticket) -> bool {
        let mut counts = self.later.iter().zip(&other.later);
        self.held == other.held
            && self.age <= other.age
            && (other.guard_holds || !self.guard_holds)
            && counts.all(|(&own, &other)| own == UNCOVERED || other != UNCOVERED && own <= other)
    }

    pub fn is_timed(&self) -> bool {
        self.life != 0
    }

    /// The ticket so many cycles later, if it lasts.
    #[inline]
    pub fn after(mut self, cycles: u8) -> Option<Ticket> {
        if !self.is_timed() {
            return Some(self);
        }
        self.age = self.age.saturating_add(cycles);
        (self.age < self.life).then_some(self)
    }
}

/// The spacings that start at the instructions with some marks.
struct Kind {
    marks: u64,
    spacings: Vec<&'static Spacing>,
    longest: u8,
    /// The marks that it can conflict with even where the two have no register in common.
    wary_of: u64,
}

impl Kind {
    fn new(rules: &'static Rules, marks: u64) -> Kind {
        let spacings = Vec::from_iter(rules.spacings.iter().filter(|it| it.from & marks != 0));
        let by_marks = spacings.iter().filter(|it| it.through == Through::Marks);
        Kind {
            marks,
            longest: spacings.iter().map(|it| it.cycles).max().unwrap_or(0),
            wary_of: by_marks.fold(0, |all, it| all | it.to),
            spacings,
        }
    }
}

/// What is wrong with a use: the register, whether the producer reads it, whether the use writes it.
type Clash = (Option<Reg>, bool, bool, Lack);

/// An instruction's part in the counters.
#[derive(Clone, Copy)]
struct Part {
    results: Lateness,
    sources: Lateness,
    merges: bool,
    drains: bool,
    until_written: u8,
    until_read: u8,
    /// A mask of the counters that it waits for, and the most that each may be.
    waits: u8,
    most: [u8; COUNTERS],
    /// Whether it is a call to the host, whose own waits are not seen.
    is_foreign: bool,
    cycles: u8,
    /// An index into [`Desk::kinds`].
    kind: u16,
}

fn counters(mask: u8) -> impl Iterator<Item = usize> {
    crate::simd::lanes_of(mask.into())
}

impl Part {
    fn of(program: &Program, instruction: &Instruction, rules: &Rules, kind: u16) -> Part {
        let (schedule, dependence) = (&instruction.schedule, &instruction.dependence);
        let mut part = Part {
            results: dependence.results,
            sources: dependence.sources,
            merges: dependence.merges,
            drains: dependence.drains,
            until_written: schedule.raises_until_written,
            until_read: schedule.raises_until_read,
            waits: 0,
            most: [0; COUNTERS],
            is_foreign: false,
            cycles: schedule.stall.max(rules.least_stall),
            kind,
        };
        let mut waits = schedule.waits;
        for op in program.ops_of(instruction) {
            match op {
                MicroOp::Matrix(op @ Matrix::Product(_)) if op.is_asynchronous() => {
                    (part.results, part.sources) = (TEAM_QUEUE, TEAM_QUEUE)
                }
                MicroOp::Async(operation) => match operation.op {
                    AsyncOp::Commit(Queue::Matrix) => {
                        (part.results, part.sources) = (TEAM_QUEUE, TEAM_QUEUE);
                        part.until_written = 1 << TEAM;
                    }
                    AsyncOp::AwaitTeam { left } => waits[TEAM] = Some(left),
                    _ => {}
                },
                MicroOp::Host(_) => part.is_foreign = true,
                _ => {}
            }
        }
        for (counter, most) in waits.into_iter().enumerate() {
            part.waits |= u8::from(most.is_some()) << counter;
            part.most[counter] = most.unwrap_or(0);
        }
        part
    }

    /// Its queue and its counters, as they bear on such a ticket.
    fn side(&self, held: Held) -> (Lateness, u8) {
        match held {
            Held::Sources => (self.sources, self.until_written | self.until_read),
            _ => (self.results, self.until_written),
        }
    }
}

pub(super) struct Desk {
    pub flow: Flow,
    parts: Vec<Part>,
    kinds: Vec<Kind>,
    /// The cycles that a taken jump adds.
    pub jump: u8,
}

impl Desk {
    pub fn new(program: &Program, rules: &'static Rules) -> Desk {
        let mut kinds = Vec::<Kind>::new();
        let part = |instruction: &Instruction| {
            let marks = instruction.dependence.marks;
            let known = kinds.iter().position(|kind| kind.marks == marks);
            kinds.extend(known.is_none().then(|| Kind::new(rules, marks)));
            let kind = known.unwrap_or(kinds.len() - 1);
            Part::of(program, instruction, rules, kind as u16)
        };
        let is_tracked = |reg| rules.registers.iter().any(|range| range.contains(&reg));
        Desk {
            flow: Flow::of(program, is_tracked),
            parts: program.instructions.iter().map(part).collect(),
            kinds,
            jump: rules.jump,
        }
    }

    fn kind(&self, at: u32) -> &Kind {
        &self.kinds[usize::from(self.parts[at as usize].kind)]
    }

    fn changes_guard(&self, guard: Flag, at: u32) -> bool {
        matches!(guard, Flag::Reg { reg, .. } if self.flow.writes(at).contains(&reg))
    }

    /// The tickets that an instruction leaves.
    pub fn issue(&self, program: &Program, at: u32) -> impl Iterator<Item = Ticket> + use<> {
        let (part, instruction) = (&self.parts[at as usize], &program.instructions[at as usize]);
        let flow = &self.flow;
        let ticket = |held, life| Ticket {
            producer: at,
            held,
            age: if life == 0 { 0 } else { part.cycles },
            life,
            later: std::array::from_fn(|counter| match part.side(held).1 >> counter & 1 {
                0 => UNCOVERED,
                _ => 0,
            }),
            guard_holds: !self.changes_guard(instruction.guard, at),
        };
        let writes = part.results != Lateness::Prompt && !flow.writes(at).is_empty();
        let reads =
            part.sources != Lateness::Prompt && flow.reads(at).iter().any(|reg| reg.is_vector());
        let longest = self.kind(at).longest;
        [
            writes.then(|| ticket(Held::Results, instruction.dependence.within)),
            reads.then(|| ticket(Held::Sources, 0)),
            (part.cycles < longest).then(|| ticket(Held::Fresh, longest)),
        ]
        .into_iter()
        .flatten()
    }

    /// The producer's guard, if that still tells which lanes the ticket is for.
    pub fn guard(&self, program: &Program, ticket: &Ticket) -> Option<Flag> {
        let guard = program.instructions[ticket.producer as usize].guard;
        (ticket.guard_holds && guard != Flag::TRUE).then_some(guard)
    }

    /// A mask of the counters that can come to cover the ticket.
    pub fn counters_of(&self, ticket: &Ticket) -> u8 {
        let (queue, own) = self.parts[ticket.producer as usize].side(ticket.held);
        let sides = self.parts.iter().map(|part| part.side(ticket.held));
        let in_turn = sides.filter(|side| side.0.is_in_turn_with(queue));
        in_turn.fold(own, |all, side| all | side.1)
    }

    /// Whether the instruction leaves a ticket as it was, if only those counters can cover that.
    pub fn is_inert(&self, program: &Program, at: u32, counters: u8) -> bool {
        use MicroOp::{Alu, Load, Store};
        let (part, instruction) = (&self.parts[at as usize], &program.instructions[at as usize]);
        let mut ops = program.ops_of(instruction).iter();
        (part.waits | part.until_written | part.until_read) & counters == 0
            && !part.drains
            && ops.all(|op| matches!(op, Alu(_) | Load { .. } | Store { .. }))
            && self.flow.writes(at).iter().all(|reg| reg.is_vector())
    }

    /// Whether the instruction's waits end the ticket.
    #[inline]
    pub fn is_awaited(&self, ticket: &Ticket, at: u32) -> bool {
        let part = &self.parts[at as usize];
        ticket.held != Held::Fresh
            && counters(part.waits)
                .any(|counter| (part.most[counter]..UNCOVERED).contains(&ticket.later[counter]))
    }

    /// What is wrong if the instruction issues while the ticket lasts.
    #[inline]
    pub fn conflict(&self, program: &Program, ticket: &Ticket, at: u32) -> Option<Hazard> {
        let nodes = &self.flow.nodes;
        let (first, second) = (&nodes[ticket.producer as usize], &nodes[at as usize]);
        let on_results = first.write_bits & (second.read_bits | second.write_bits) != 0;
        let on_sources = first.read_bits & second.write_bits != 0;
        let (register, is_source, overwrites, lack) = match ticket.held {
            Held::Fresh
                if on_results
                    || on_sources
                    || self.kind(ticket.producer).wary_of & self.kind(at).marks != 0 =>
            {
                self.too_soon(program, ticket, at)?
            }
            Held::Results if on_results => self.unawaited(program, ticket, at)?,
            Held::Sources if on_sources => self.unawaited(program, ticket, at)?,
            _ => return None,
        };
        let [producer, consumer] =
            [ticket.producer, at].map(|at| &program.instructions[at as usize]);
        let is_apart = self.guard(program, ticket) == Some(!consumer.guard);
        (!is_apart).then_some(Hazard {
            producer: producer.address,
            consumer: consumer.address,
            register,
            is_source,
            overwrites,
            lack,
        })
    }

    fn unawaited(&self, program: &Program, ticket: &Ticket, at: u32) -> Option<Clash> {
        let (flow, part) = (&self.flow, &self.parts[at as usize]);
        let queue = self.parts[ticket.producer as usize].side(ticket.held).0;
        let follows = queue.is_in_turn_with(part.side(ticket.held).0);
        let any = !program.instructions[ticket.producer as usize]
            .dependence
            .prompt_flags;
        let common = |held: &[Reg], used: &[Reg]| {
            let is_used = |reg: &Reg| (any || reg.is_vector()) && used.contains(reg);
            held.iter().copied().find(is_used)
        };
        let (register, overwrites) = match ticket.held {
            Held::Sources if follows => return None,
            Held::Sources => {
                // What it also writes is held as a result.
                let sources = flow.reads(ticket.producer).iter().copied();
                let mut overwritten = sources.filter(|reg| flow.writes(at).contains(reg));
                let is_own =
                    |reg: &Reg| queue == TEAM_QUEUE && flow.writes(ticket.producer).contains(reg);
                (
                    overwritten.find(|reg| reg.is_vector() && !is_own(reg))?,
                    true,
                )
            }
            // One product may accumulate on the last.
            _ if follows && queue == TEAM_QUEUE => return None,
            _ => match common(flow.writes(ticket.producer), flow.reads(at)) {
                Some(register) if follows && part.merges && flow.writes(at).contains(&register) => {
                    return None;
                }
                Some(register) => (register, false),
                None if follows => return None,
                None => (common(flow.writes(ticket.producer), flow.writes(at))?, true),
            },
        };
        // A counter that ends sooner is the smaller fix.
        let own = &self.parts[ticket.producer as usize];
        let first = match ticket.held {
            Held::Sources => own.until_read,
            _ => own.until_written,
        };
        let mut choices = counters(first).chain(0..COUNTERS);
        let lack = match choices.find(|&counter| ticket.later[counter] != UNCOVERED) {
            Some(TEAM) => Lack::Team(ticket.later[TEAM]),
            None if queue == TEAM_QUEUE => Lack::Team(0),
            Some(counter) => Lack::Wait {
                counter,
                most: ticket.later[counter],
            },
            None => Lack::Counter,
        };
        Some((
            Some(register),
            ticket.held == Held::Sources,
            overwrites,
            lack,
        ))
    }

    /// The longest spacing that the instruction breaks.
    fn too_soon(&self, program: &Program, ticket: &Ticket, at: u32) -> Option<Clash> {
        let (flow, producer, found) = (&self.flow, ticket.producer, ticket.age);
        let [first, second] =
            [producer, at].map(|at| &program.instructions[at as usize].dependence);
        let (results, reads, writes) = (flow.writes(producer), flow.reads(at), flow.writes(at));
        let is_special = |reg: Reg| second.special.is_some_and(|span| span.contains(reg));
        let is_same = || {
            second
                .special
                .is_some_and(|span| usize::from(span.count) == results.len())
                && results.iter().all(|&reg| is_special(reg))
        };
        let result = |used: &[Reg], test: &dyn Fn(Reg) -> bool| {
            (results.iter().copied()).find(|&reg| test(reg) && used.contains(&reg))
        };
        let broken = self.kind(producer).spacings.iter().filter_map(|spacing| {
            if spacing.to & second.marks == 0 || found >= spacing.cycles {
                return None;
            }
            let needed = spacing.cycles;
            let lack = Lack::Cycles { found, needed };
            let read = |register: Option<Reg>| Some((Some(register?), false, false, lack));
            let clash = match &spacing.through {
                Through::Marks => Some((None, false, false, lack)),
                Through::Registers(range) => read(result(reads, &|reg| range.contains(&reg))),
                Through::Same if !is_same() => None,
                Through::Overlap if is_same() => None,
                Through::Special | Through::Same | Through::Overlap => {
                    read(result(reads, &is_special))
                }
                Through::Others(range) => read(result(reads, &|reg| {
                    range.contains(&reg) && !is_special(reg)
                })),
                Through::Rewritten(range) => {
                    let register = result(writes, &|reg| range.contains(&reg))?;
                    Some((Some(register), false, true, lack))
                }
                Through::SpecialOverwritten => {
                    let span = first.special?;
                    let register = *writes.iter().find(|&&reg| span.contains(reg))?;
                    Some((Some(register), true, true, lack))
                }
                Through::Counter => self.too_soon_to_count(program, ticket, at, needed),
            };
            Some((needed, clash?))
        });
        Some(broken.max()?.1)
    }

    /// What is wrong with a use whose wait comes before the counter has been raised.
    fn too_soon_to_count(
        &self,
        program: &Program,
        ticket: &Ticket,
        at: u32,
        needed: u8,
    ) -> Option<Clash> {
        let (own, waits) = (
            &self.parts[ticket.producer as usize],
            self.parts[at as usize].waits,
        );
        let mut sides = [Held::Results, Held::Sources].into_iter();
        sides.find_map(|held| {
            let mut awaited = counters(own.side(held).1 & waits);
            let counter =
                awaited.find(|&it| it != TEAM && self.parts[at as usize].most[it] == 0)?;
            let (register, is_source, overwrites, _) =
                self.unawaited(program, &Ticket { held, ..*ticket }, at)?;
            let found = ticket.age;
            Some((
                register,
                is_source,
                overwrites,
                Lack::Raise {
                    counter,
                    found,
                    needed,
                },
            ))
        })
    }

    /// The ticket after the instruction, if it lasts.
    #[inline]
    pub fn pass(&self, program: &Program, mut ticket: Ticket, at: u32) -> Option<Ticket> {
        let (own, part) = (
            &self.parts[ticket.producer as usize],
            &self.parts[at as usize],
        );
        if ticket.guard_holds {
            let guard = program.instructions[ticket.producer as usize].guard;
            ticket.guard_holds = !self.changes_guard(guard, at);
        }
        let is_drained = part.drains && ticket.held == Held::Sources && own.sources != TEAM_QUEUE;
        if is_drained || part.is_foreign {
            return None;
        }
        ticket = ticket.after(part.cycles)?;
        if ticket.held == Held::Fresh {
            let nodes = &self.flow.nodes;
            let written = self.flow.writes(ticket.producer);
            let is_replaced =
                nodes[ticket.producer as usize].write_bits & nodes[at as usize].write_bits != 0
                    && self.flow.writes(at).iter().any(|reg| written.contains(reg));
            return (!is_replaced).then_some(ticket);
        }
        let (queue, raised) = (
            own.side(ticket.held).0,
            part.until_written | part.until_read,
        );
        if raised == 0 || queue == Lateness::Unordered || part.results == Lateness::Unordered {
            return Some(ticket);
        }
        let (other, covering) = part.side(ticket.held);
        for counter in counters(raised) {
            let later = &mut ticket.later[counter];
            *later = match *later {
                UNCOVERED if other.is_in_turn_with(queue) && covering >> counter & 1 != 0 => 0,
                UNCOVERED => UNCOVERED,
                count => (count + 1).min(UNCOVERED - 1),
            };
        }
        Some(ticket)
    }
}
