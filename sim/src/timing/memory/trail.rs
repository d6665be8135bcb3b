//! What a warp did while it ran ahead, kept until each of those instructions issues.

use std::ops::Range;

use super::patterns::{Banking, add_run, coalesce, repeats};
use super::{Kind, Piece};
use crate::AccessKind;
use crate::ir::{Access, BLOCK_STRIDE, LOCAL_WINDOW, SHARED_WINDOW, Space};
use crate::memory::racy::prefetch;
use crate::observer::{Observer, ProductSize, Site};
use crate::simd::lanes_of;
use crate::timing::costs::BANK_STRIDE;
use crate::timing::model::Shared;

#[derive(Clone, Copy)]
pub(in crate::timing) enum Effect {
    /// With the passes that it takes, and those that it would with no conflict.
    Shared {
        passes: u16,
        least: u16,
    },
    /// In another block's shared memory.
    Remote {
        bytes: u16,
    },
    /// Of global or local memory. One that is not `cached` goes past the L1.
    Global {
        kind: Kind,
        bytes: u16,
        cached: bool,
    },
    /// Through the constant cache, with how many different addresses the lanes have.
    Constant {
        address: u64,
        distinct: u8,
    },
    /// The micro-op with this index, on so many lanes.
    Operation {
        micro_op: u32,
        lanes: u8,
    },
    Product(ProductSize),
}

#[derive(Clone)]
pub(in crate::timing) struct Event {
    pub instruction: u32,
    pub effect: Effect,
    pub pieces: Range<usize>,
}

pub(in crate::timing) struct Trail {
    pub events: Vec<Event>,
    pub pieces: Vec<Piece>,
    /// How many of each have been played.
    pub played: usize,
    pub pieces_played: usize,
    shared: Shared,
    /// The warp's block in its cluster, and where its stack is among global addresses.
    rank: u64,
    stack: u64,
}

impl Trail {
    /// For the warp with this `number` on the whole GPU.
    pub fn new(shared: &Shared, rank: usize, number: u64, stack_bytes: u64) -> Trail {
        Trail {
            events: Vec::new(),
            pieces: Vec::new(),
            played: 0,
            pieces_played: 0,
            shared: shared.clone(),
            rank: rank as u64,
            stack: 2 * LOCAL_WINDOW + number * stack_bytes,
        }
    }

    pub fn clear(&mut self) {
        self.events.clear();
        self.pieces.clear();
        (self.played, self.pieces_played) = (0, 0);
    }

    /// Has the host fetch what is played next.
    #[inline]
    pub fn prefetch(&self) {
        for event in self.events[self.played..].iter().take(2) {
            prefetch(std::ptr::from_ref(event).cast());
        }
        prefetch(self.pieces.as_ptr().wrapping_add(self.pieces_played).cast());
    }

    fn push(&mut self, site: Site, effect: Effect, from: usize) {
        let (instruction, pieces) = (site.instruction, from..self.pieces.len());
        self.events.push(Event {
            instruction,
            effect,
            pieces,
        });
    }

    fn shared(&self, access: &Access, kind: AccessKind, addresses: &[u64], lanes: u64) -> Effect {
        let banking = Banking {
            banks: self.shared.banks,
            bytes: access.bytes,
            broadcasts: kind != AccessKind::Atomic,
            merges_pairs: self.shared.merges_pairs && kind == AccessKind::Load,
        };
        let (passes, least) = banking.passes(addresses, lanes);
        let each = if kind == AccessKind::Atomic {
            self.shared.atomic_passes.get().into()
        } else {
            1
        };
        Effect::Shared {
            passes: passes * each,
            least: least * each,
        }
    }

    /// The lanes' words alternate in local memory.
    fn local(&mut self, access: &Access, addresses: &[u64], lanes: u64) {
        let (row, mut spread) = (4 * addresses.len() as u64, [0; 64]);
        for word in 0..u64::from(access.bytes.div_ceil(4)) {
            for ((to, &from), lane) in spread.iter_mut().zip(addresses).zip(0..) {
                *to = self.stack + (u64::from(from as u32) / 4 + word) * row + 4 * lane;
            }
            coalesce(&mut self.pieces, &spread[..addresses.len()], lanes, 4);
        }
    }
}

impl Observer for Trail {
    fn access(&mut self, site: Site, access: &Access, kind: AccessKind, addresses: &[u64]) {
        let (lanes, from) = (site.lanes, self.pieces.len());
        let (first, bytes) = (
            addresses[lanes.trailing_zeros() as usize],
            u16::from(access.bytes) * lanes.count_ones() as u16,
        );
        let global = |cached| {
            let kind = match kind {
                AccessKind::Load => Kind::Read,
                AccessKind::Store => Kind::Write,
                AccessKind::Atomic => Kind::Atomic(repeats(addresses, lanes)),
            };
            Effect::Global {
                kind,
                bytes,
                cached,
            }
        };
        // The first lane decides where a generic access goes.
        let effect = match (access.address.space, first & !0xffff_ffff) {
            (Space::Generic, SHARED_WINDOW)
                if (first - SHARED_WINDOW) / u64::from(BLOCK_STRIDE) != self.rank =>
            {
                Effect::Remote { bytes }
            }
            (Space::Shared, _) | (Space::Generic, SHARED_WINDOW) => {
                self.shared(access, kind, addresses, lanes)
            }
            (Space::Local, _) | (Space::Generic, LOCAL_WINDOW) => {
                self.local(access, addresses, lanes);
                global(true)
            }
            (Space::Constant(bank), _) => {
                let is_new = |&lane: &usize| {
                    lanes_of(lanes & ((1 << lane) - 1))
                        .all(|other| addresses[other] != addresses[lane])
                };
                let distinct = lanes_of(lanes).filter(is_new).count() as u8;
                Effect::Constant {
                    address: u64::from(bank) * BANK_STRIDE + first,
                    distinct,
                }
            }
            (Space::Global | Space::Generic, _) => {
                coalesce(&mut self.pieces, addresses, lanes, access.bytes.into());
                global(!access.strong && kind != AccessKind::Atomic)
            }
        };
        self.push(site, effect, from);
    }

    fn operation(&mut self, site: Site) {
        let (micro_op, lanes) = (site.micro_op, site.lanes.count_ones() as u8);
        self.push(
            site,
            Effect::Operation { micro_op, lanes },
            self.pieces.len(),
        );
    }

    fn reach(&mut self, address: u64, bytes: u32) {
        if let Some(event) = self.events.last_mut() {
            add_run(&mut self.pieces, event.pieces.start, address, bytes.into());
            event.pieces.end = self.pieces.len();
        }
    }

    fn product(&mut self, product: ProductSize) {
        if let Some(event) = self.events.last_mut() {
            event.effect = Effect::Product(product);
        }
    }
}
