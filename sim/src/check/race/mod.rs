//! Races: two accesses to a byte, one of them a write, that nothing [orders](order).
//!
//! Each access [sweeps](sweep) the [shadow] of its memory, and the few cells that are not plainly in
//! order go before the [judge].

mod access;
mod judge;
mod order;
mod polls;
mod roles;
mod shadow;
mod sweep;

use std::collections::HashMap;

use access::Core;
use order::{ClusterOrder, Order, Point, slot_of};
pub(crate) use roles::Roles;
use shadow::{Global, PAGE, Page, Shared};

use super::touch::{Place, Run, Running, Touch};
use crate::AccessKind;
use crate::ir::{AsyncOp, HostFunction, MicroOp, Queue, Space};
use crate::machine::Pause;
use crate::observer::{Event, Site};
use crate::simd::lanes_of;

/// An access, and the earlier one that it races with.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Race {
    pub space: Space,
    pub address: u64,
    pub kind: AccessKind,
    pub earlier: Rival,
    pub remedy: Remedy,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rival {
    pub kind: AccessKind,
    /// The instruction's address.
    pub instruction: u64,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

/// What would order the two. Of several for one pair of instructions, the last is reported.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remedy {
    /// They are in order, but the later one is an asynchronous unit's.
    ProxyFence,
    /// They are lanes of one instruction.
    OneLane,
    WarpBarrier,
    BlockBarrier,
    ClusterBarrier,
    /// The earlier block has signalled the later one, but without a fence.
    Fence,
    Signal,
    /// Both are atomic, but one only within its block.
    Scope,
}

/// A race, and the lane at fault.
type Found = Option<(Race, u32)>;

/// A cluster's own part.
#[derive(Default)]
struct Local {
    shared: Shared,
    /// The warps of each block that wait at each barrier, and the barriers that have any.
    waiting: Vec<([u64; 16], u64)>,
}

pub(super) struct Races<'a> {
    global: Global,
    local: Local,
    paused: HashMap<u64, (ClusterOrder, Local)>,
    core: Core<'a>,
}

impl<'a> Races<'a> {
    pub fn new(roles: &'a Roles, place: &Place) -> Races<'a> {
        let blocks = place.launch.blocks_per_cluster() as usize;
        Races {
            global: Global::default(),
            local: Local::default(),
            paused: HashMap::new(),
            core: Core {
                roles,
                order: Order::new(place.program.coherence, place.warps as usize, blocks),
                doubts: Vec::new(),
            },
        }
    }

    pub fn event(&mut self, event: Event, place: &Place) {
        let order = &mut self.core.order;
        match event {
            Event::Cluster(number) => {
                if let Some(paused) = self.paused.remove(&number) {
                    (order.cluster, self.local) = paused;
                } else {
                    order.start(number);
                    let (local, pages) = (&mut self.local, place.shared_bytes() / PAGE);
                    local.shared.0.resize_with(pages as usize, Page::default);
                    let blocks = place.launch.blocks_per_cluster();
                    local.waiting.resize(blocks as usize, Default::default());
                }
                order.resume();
            }
            Event::GaveWay => {
                let local = std::mem::take(&mut self.local);
                (self.paused).insert(place.cluster, (std::mem::take(&mut order.cluster), local));
            }
            Event::Warp { .. } => order.warp = place.member(),
            Event::Settled {
                pause,
                arrival,
                ready,
            } => {
                let (waiting, used) = &mut self.local.waiting[place.rank as usize];
                match pause {
                    Pause::Barrier => {
                        order.join_lanes();
                        order.release(Point::Barrier(arrival.id));
                        waiting[usize::from(arrival.id)] |= u64::from(arrival.wait) << place.warp;
                        *used |= u64::from(arrival.wait) << arrival.id;
                    }
                    Pause::Exited => order.release(Point::Exits(place.rank as usize)),
                    _ => return,
                }
                for id in lanes_of(*used) {
                    if waiting[id] & ready != 0 {
                        order.pass(id as u8, std::mem::take(&mut waiting[id]));
                        *used &= !(1 << id);
                    }
                }
            }
            Event::Orders(sharing) => {
                if sharing.joins_lanes {
                    order.join_lanes();
                }
                if sharing.fences_proxy {
                    order.release(Point::Proxied);
                }
                if sharing.completes_stores && self.core.roles.acquires[1] {
                    order.release(Point::Fenced);
                }
            }
            Event::Phase {
                barrier,
                is_odd,
                signals,
            } => {
                order.meet_phase(barrier, is_odd, signals);
                // Code may poll a barrier's word instead.
                if signals && self.core.roles.acquires[0] {
                    order.release_slots(false, slot_of(barrier.into()));
                }
            }
        }
    }

    pub fn operation(&mut self, op: &MicroOp) {
        let order = &mut self.core.order;
        let uses_heap = |(_, it): &(u64, HostFunction)| *it != HostFunction::Print;
        match op {
            MicroOp::Fence => order.fence(),
            // The heap hands one block's memory to another.
            MicroOp::Host(call) if call.functions.iter().any(uses_heap) => {
                order.acquire_slots(true, 1);
                order.hear(1);
                order.fence();
                order.release_slots(true, 1);
                order.publish(1);
            }
            MicroOp::Async(operation) => match operation.op {
                AsyncOp::ClusterArrive => {
                    let round = order.round(true);
                    order.release(round);
                }
                AsyncOp::ClusterWait => {
                    let round = order.round(false);
                    order.await_later(round);
                }
                AsyncOp::Commit(Queue::Matrix) => order.release(Point::Team),
                AsyncOp::AwaitTeam { .. } => order.await_later(Point::Team),
                _ => {}
            },
            _ => {}
        }
    }

    /// Gives the first race that the access has.
    #[inline]
    pub fn access(&mut self, touch: &Touch, place: &Place, warp: &mut Running) -> Found {
        match touch.space {
            Space::Shared => (self.core).access(&mut self.local.shared, touch, place, warp),
            _ => self.core.access(&mut self.global, touch, place, warp),
        }
    }

    /// The same for what an asynchronous operation reads or writes.
    pub fn moved(
        &mut self,
        site: Site,
        (space, writes): (Space, bool),
        runs: &[Run],
        place: &Place,
    ) -> Found {
        let core = &mut self.core;
        let index = core.site_of(site)? + u16::from(writes);
        let op = &place.program.ops[site.micro_op as usize];
        let by_lane = space == Space::Shared
            && matches!(op, MicroOp::Async(it) if matches!(it.op, AsyncOp::CopyLanes { .. }));
        let runs = runs.iter().copied();
        // Any other is the whole warp's, whichever lane issues it.
        if !by_lane {
            core.order.join_lanes();
        }
        let found = match (space, writes) {
            (Space::Shared, false) => {
                let shared = &mut self.local.shared;
                core.inspect(shared, (index, space), runs, place, true)
            }
            (Space::Shared, true) => {
                core.write(&mut self.local.shared, (index, space), runs, place, None)
            }
            (_, false) => core.read(&mut self.global, (index, space), runs, place),
            (_, true) => core.write(&mut self.global, (index, space), runs, place, None),
        };
        if !by_lane {
            core.order.join_lanes();
        }
        found
    }
}
