//! Follows one ticket along every path from its instruction, into calls and out of them.

use super::Hazard;
use super::ticket::{Desk, Ticket};
use crate::ir::{Link, Program};

/// A ticket is followed over at most this many instructions, which bounds the work in huge kernels.
const LONGEST_WALK: usize = 1 << 13;
/// And into at most this many calls, which bounds it in recursive ones.
const MOST_FRAMES: usize = 64;

#[derive(Clone, Copy)]
struct Place {
    at: u32,
    ticket: Ticket,
    /// The call that the ticket has come in by, as an index into [`Walk::frames`].
    frame: Option<u8>,
}

/// Its lists are kept from one ticket to the next.
#[derive(Default)]
pub(super) struct Walk {
    open: Vec<Place>,
    joins: Vec<Place>,
    /// Where each call returns to, and the frame that it was made in.
    frames: Vec<(u32, Option<u8>)>,
    /// The instructions that the ticket reached, and those of them that it outlasted.
    pub visited: Vec<u32>,
    pub passed: Vec<u32>,
    pub found: Vec<Hazard>,
}

impl Walk {
    /// A path ends at its first conflict with an instruction that `counts`.
    pub fn follow(
        &mut self,
        desk: &Desk,
        program: &Program,
        ticket: Ticket,
        counts: &mut dyn FnMut(u32) -> bool,
    ) {
        self.open.clear();
        self.joins.clear();
        self.frames.clear();
        self.visited.clear();
        self.passed.clear();
        self.found.clear();
        let (at, frame) = (ticket.producer, None);
        let mut next = self.leave(desk, program, Place { at, ticket, frame });
        while let Some(place) = next.take().or_else(|| self.open.pop()) {
            let Place { at, ticket, frame } = place;
            if self.visited.len() == LONGEST_WALK {
                return;
            }
            if desk.flow.nodes[at as usize].is_target {
                let mut seen = self.joins.iter();
                if seen.any(|it| (it.at, it.frame) == (at, frame) && it.ticket.outlasts(&ticket)) {
                    continue;
                }
                self.joins.push(place);
            }
            self.visited.push(at);
            if desk.is_awaited(&ticket, at) {
                continue;
            }
            if let Some(hazard) = desk.conflict(program, &ticket, at).filter(|_| counts(at)) {
                self.found.push(hazard);
            } else if let Some(ticket) = desk.pass(program, ticket, at) {
                self.passed.push(at);
                next = self.leave(desk, program, Place { ticket, ..place });
            }
        }
    }

    /// Gives the next instruction, and keeps a jump's targets for later.
    #[inline]
    fn leave(&mut self, desk: &Desk, program: &Program, place: Place) -> Option<Place> {
        let node = &desk.flow.nodes[place.at as usize];
        let guards = node.exits.leaving.zip(desk.guard(program, &place.ticket));
        let (all_leave, none_leave) = guards.map_or((false, false), |(leaving, own)| {
            (leaving == own, leaving == !own)
        });
        if (node.exits.target.is_some() || node.link == Link::Return) && !none_leave {
            self.jump(desk, place);
        }
        let at = place.at + 1;
        (node.exits.next && !all_leave).then_some(Place { at, ..place })
    }

    fn jump(&mut self, desk: &Desk, from: Place) {
        let Some(ticket) = from.ticket.after(desk.jump) else {
            return;
        };
        let (node, mut frame) = (&desk.flow.nodes[from.at as usize], from.frame);
        match (node.link, frame) {
            (Link::Call, _) => {
                let call = (from.at + 1, frame);
                let known = self.frames.iter().position(|&it| it == call);
                let index = known.unwrap_or(self.frames.len());
                if index == MOST_FRAMES || call.0 as usize == desk.flow.nodes.len() {
                    return;
                }
                self.frames.extend(known.is_none().then_some(call));
                frame = Some(index as u8);
            }
            (Link::Return, Some(index)) if node.exits.target.is_none() => {
                let (at, frame) = self.frames[usize::from(index)];
                return self.open.push(Place { at, ticket, frame });
            }
            _ => {}
        }
        let targets = desk.flow.targets(from.at);
        self.open
            .extend(targets.map(|at| Place { at, ticket, frame }));
    }
}
