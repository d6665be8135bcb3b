//! Register hazards: a register that is used before a wait or a stall has made it safe.
//!
//! Each instruction's [tickets](ticket) are followed along every path, once for the kernel.
//! Compiled code has no hazard on any path, and code scheduled by hand has them only on paths that
//! [no lane can take](feasible). Then nothing is left to do as it runs. Otherwise the instructions on
//! the doubtful paths are tracked, and a launch stops only if a warp does take one.

mod feasible;
mod landing;
mod ticket;
mod walk;

pub(crate) use landing::Landings;

use std::cell::LazyCell;

use crate::ir::{Flag, Program, Reg, Rules};
use feasible::Prover;
use ticket::{Desk, Ticket};
use walk::Walk;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hazard {
    /// The [addresses](crate::ir::Instruction::address) of the earlier and the later instruction.
    pub producer: u64,
    pub consumer: u64,
    /// `None` for other state, such as a mode.
    pub register: Option<Reg>,
    /// Whether the producer has yet to read the register, and not to write it.
    pub is_source: bool,
    pub overwrites: bool,
    pub lack: Lack,
}

/// The least that would make a hazard safe. Of two of a kind, the lesser asks for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lack {
    /// The producer raises no counter that could be waited for.
    Counter,
    Wait {
        most: u8,
        counter: usize,
    },
    /// A wait for all but so many groups of asynchronous matrix products.
    Team(u8),
    Cycles {
        found: u8,
        needed: u8,
    },
    /// More cycles before a wait, which would not yet see the producer on its counter.
    Raise {
        counter: usize,
        found: u8,
        needed: u8,
    },
}

/// The hazards on any path through a program, in the order of their consumers.
pub fn hazards(program: &Program) -> Vec<Hazard> {
    Suspects::of(program).map_or_else(Vec::new, |suspects| suspects.hazards)
}

/// What the proof could not clear.
pub(crate) struct Suspects {
    desk: Desk,
    hazards: Vec<Hazard>,
    /// For each instruction, whether one of those starts at it, and whether it can bear on one.
    starts: Vec<bool>,
    tracked: Vec<bool>,
    /// The instruction that each falls through to, past those on a path that need no tracking.
    following: Vec<u32>,
}

impl Suspects {
    pub fn of(program: &Program) -> Option<Suspects> {
        let rules: &Rules = program.rules.filter(|_| !program.waits_lost)?;
        let (desk, count) = (Desk::new(program, rules), program.instructions.len());
        let (mut starts, mut tracked) = (vec![false; count], vec![false; count]);
        let mut passed = vec![false; count];
        let (mut walk, mut hazards) = (Walk::default(), Vec::new());
        let mut prover = LazyCell::new(|| Prover::new(program));
        for at in 0..count {
            for ticket in desk.issue(program, at as u32) {
                let before = hazards.len();
                walk.follow(&desk, program, ticket, &mut |_| true);
                if !walk.found.is_empty()
                    && !ticket.is_timed()
                    && let Some(prover) = prover.as_mut()
                {
                    // A use that no lane gets to must not hide those after it.
                    walk.follow(&desk, program, ticket, &mut |_| false);
                    prover.begin(ticket.producer, &walk.passed);
                    walk.follow(&desk, program, ticket, &mut |at| prover.may_reach(at));
                }
                hazards.append(&mut walk.found);
                if hazards.len() > before {
                    (starts[at], tracked[at]) = (true, true);
                    let counters = desk.counters_of(&ticket);
                    for &at in &walk.visited {
                        let address = program.instructions[at as usize].address;
                        passed[at as usize] = true;
                        tracked[at as usize] |= ticket.is_timed()
                            || desk.flow.nodes[at as usize].is_target
                            || !desk.is_inert(program, at, counters)
                            || hazards[before..].iter().any(|it| it.consumer == address);
                    }
                }
            }
        }
        hazards.sort_by_key(|hazard| (hazard.consumer, hazard.producer, hazard.lack));
        hazards.dedup_by_key(|hazard| (hazard.consumer, hazard.producer));
        let mut following = Vec::from_iter(1..=count as u32);
        for at in (1..count).rev().filter(|&at| passed[at] && !tracked[at]) {
            following[at - 1] = following[at];
        }
        (!hazards.is_empty()).then_some(Suspects {
            following,
            desk,
            hazards,
            starts,
            tracked,
        })
    }

    pub fn is_tracked(&self, instruction: u32) -> bool {
        self.tracked[instruction as usize]
    }
}

/// A ticket that some lanes hold.
#[derive(Clone, Copy, Debug)]
struct Holding {
    ticket: Ticket,
    lanes: u64,
    /// The last instruction that those ran.
    last: u32,
}

/// One warp's tickets from suspect instructions.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tracker {
    running: Vec<Holding>,
    parked: Vec<Holding>,
}

impl Tracker {
    pub fn reset(&mut self) {
        self.running.clear();
        self.parked.clear();
    }

    /// Sets aside the tickets of the `parked` lanes, and takes up the rest.
    fn regroup(&mut self, parked: u64) {
        self.running.append(&mut self.parked);
        self.running.retain_mut(|held| {
            let lanes = held.lanes & parked;
            self.parked
                .extend((lanes != 0).then_some(Holding { lanes, ..*held }));
            held.lanes &= !parked;
            held.lanes != 0 || lanes == 0
        });
    }

    /// The `lanes` are about to run an instruction. An error has the lanes at fault.
    pub fn step(
        &mut self,
        (suspects, program): (&Suspects, &Program),
        at: u32,
        (lanes, parked): (u64, u64),
    ) -> Result<(), (Hazard, u64)> {
        let desk = &suspects.desk;
        self.regroup(parked);
        // Lanes that have been elsewhere may have waited there.
        self.running.retain_mut(|Holding { ticket, last, .. }| {
            let exits = desk.flow.nodes[*last as usize].exits;
            let arrived = match exits.next && suspects.following[*last as usize] == at {
                true => Some(*ticket),
                false if desk.flow.targets(*last).any(|to| to == at) => ticket.after(desk.jump),
                false => None,
            };
            *ticket = arrived.unwrap_or(*ticket);
            arrived.is_some() && !desk.is_awaited(ticket, at)
        });
        let is_unguarded = |at: u32| program.instructions[at as usize].guard == Flag::TRUE;
        let key = |hazard: &Hazard| (hazard.consumer, hazard.producer);
        // The latest producer asks for the longest wait, which covers the others.
        for held in self.running.iter().rev() {
            let Some(hazard) = desk.conflict(program, &held.ticket, at) else {
                continue;
            };
            let is_known = suspects
                .hazards
                .binary_search_by_key(&key(&hazard), key)
                .is_ok();
            let is_shared = !hazard.register.is_some_and(Reg::is_vector)
                && is_unguarded(at)
                && is_unguarded(held.ticket.producer);
            if is_known && (held.lanes & lanes != 0 || is_shared && held.lanes | lanes == 0) {
                return Err((hazard, held.lanes & lanes));
            }
        }
        self.running.retain_mut(|held| {
            let passed = desk.pass(program, held.ticket, at);
            (held.ticket, held.last) = (passed.unwrap_or(held.ticket), at);
            // Running the producer again makes a ticket that lasts at least as long.
            passed.is_some() && (held.ticket.producer != at || held.lanes & !lanes != 0)
        });
        if suspects.starts[at as usize] {
            let hold = |ticket| Holding {
                ticket,
                lanes,
                last: at,
            };
            self.running.extend(desk.issue(program, at).map(hold));
        }
        Ok(())
    }
}
