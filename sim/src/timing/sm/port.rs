//! A multiprocessor's own memories, and its port to those that it shares.

use crate::timing::memory::{Cache, Kind, LINE_BYTES, Piece, Request, SECTOR_BYTES};
use crate::timing::model::{Model, SmallCache};
use crate::timing::time::{Queue, Tickets, Time};

/// The least of the L1 that is left beside shared memory.
const LEAST_L1_BYTES: u64 = 16 << 10;

pub(super) struct Port {
    number: u32,
    pub instructions: Cache,
    pub constants: Cache,
    /// The line of it that an operand last came from, and when that arrives.
    pub constant: (u32, Time),
    l1: Cache,
    /// When the data paths of the L1 and of shared memory are free, and the unit for barriers is.
    pub paths: [Time; 2],
    pub barriers: Time,
    reads: Queue,
    writes: Queue,
    pub remote: Queue,
    /// When what it has asked for gets through the queues below.
    pub drained: Time,
    /// The lines whose fills are tickets.
    filling: Vec<u64>,
}

/// What an access needs of the memory below the L1.
pub(super) struct Outbox<'a> {
    pub requests: &'a mut Vec<Request>,
    pub tickets: &'a mut Tickets,
    pub model: &'a Model,
}

impl Port {
    pub fn new(model: &Model, number: u32, shared_bytes: u64) -> Port {
        let small = |cache: &SmallCache| {
            Cache::new(u64::from(cache.kib.get()) * 1024 / u64::from(cache.line_bytes.get()))
        };
        let whole = u64::from(model.l1.kib) * 1024;
        let carved = if model.l1.holds_shared {
            shared_bytes
        } else {
            0
        };
        Port {
            number,
            instructions: small(&model.instruction_cache),
            constants: small(&model.constant_cache),
            constant: (u32::MAX, 0),
            l1: Cache::new(
                whole.saturating_sub(carved).max(whole.min(LEAST_L1_BYTES)) / LINE_BYTES,
            ),
            paths: [0; 2],
            barriers: 0,
            reads: Queue::default(),
            writes: Queue::default(),
            remote: Queue::default(),
            drained: 0,
            filling: Vec::new(),
        }
    }

    /// Takes a data path for an instruction that issued at `now`, and gives when its turn comes.
    #[inline]
    pub fn pass(&mut self, path: usize, now: Time, passes: u64) -> Time {
        let start = now.max(self.paths[path]);
        self.paths[path] = start + passes;
        start
    }

    /// When the queues below are short enough for another access.
    pub fn unblocked(&self, model: &Model) -> Time {
        let longest = self.drained.max(self.reads.free()).max(self.writes.free());
        longest.saturating_sub(model.l1.backlog.into())
    }

    /// Sends a piece below the L1.
    #[inline]
    pub fn send(&mut self, out: &mut Outbox, at: Time, piece: Piece, kind: Kind, ticket: Time) {
        let (queue, rate) = match kind {
            Kind::Read => (&mut self.reads, out.model.l1.read_bytes),
            _ => (&mut self.writes, out.model.l1.write_bytes),
        };
        let bytes = piece.sectors.count_ones() * SECTOR_BYTES as u32;
        let at = queue.take(at, f64::from(bytes) / f64::from(rate.get()));
        out.requests.push(Request {
            at,
            piece,
            kind,
            multiprocessor: self.number,
            ticket,
        });
    }

    /// Sends pieces that the L1 does not serve, and gives when they are done.
    pub fn send_all(&mut self, out: &mut Outbox, at: Time, pieces: &[Piece], kind: Kind) -> Time {
        if pieces.is_empty() {
            return at;
        }
        let ticket = out.tickets.issue([0; 2]);
        pieces
            .iter()
            .for_each(|&piece| self.send(out, at, piece, kind, ticket));
        ticket
    }

    /// Loads through the L1. Gives when that is done, if hits are by `hit`, and the sectors missed.
    pub fn load(&mut self, out: &mut Outbox, at: Time, hit: Time, pieces: &[Piece]) -> (Time, u32) {
        let (mut ticket, mut arriving, mut missed) = (None, 0, 0);
        pieces
            .iter()
            .skip(1)
            .for_each(|piece| self.l1.prefetch(piece.line));
        for piece in pieces {
            let found = self.l1.access(
                piece.line,
                widened(piece.sectors, out.model.l1.fill_bytes),
                false,
            );
            if found.missing == 0 {
                arriving = arriving.max(*found.ready);
                continue;
            }
            let (ticket, sectors) = (
                *ticket.get_or_insert_with(|| out.tickets.issue([0; 2])),
                found.missing,
            );
            *found.ready = ticket;
            missed += (sectors & piece.sectors).count_ones();
            self.filling.push(piece.line);
            self.send(out, at, Piece { sectors, ..*piece }, Kind::Read, ticket);
        }
        let cached = out.tickets.join(hit, arriving);
        (
            ticket.map_or(cached, |ticket| out.tickets.join(ticket, cached)),
            missed,
        )
    }

    /// Stores go through the L1, and stay in it.
    pub fn keep(&mut self, pieces: &[Piece]) {
        for piece in pieces {
            self.l1.access(piece.line, piece.sectors, false);
        }
    }

    pub fn redeem(&mut self, tickets: &Tickets) {
        self.filling.iter().for_each(|&line| self.l1.prefetch(line));
        for line in self.filling.drain(..) {
            self.l1
                .ready(line)
                .into_iter()
                .for_each(|ready| tickets.redeem(ready));
        }
    }
}

/// The sectors that come with these.
fn widened(sectors: u8, fill_bytes: u8) -> u8 {
    match fill_bytes {
        32 => sectors,
        64 => sectors | (sectors & 0b0101) << 1 | (sectors & 0b1010) >> 1,
        _ => 0b1111,
    }
}
