//! The closer look at two accesses to a cell: whether they race, and what would order them.

use super::order::{Order, Standing};
use super::roles::{Role, Roles};
use super::shadow::{Page, Stamp};
use super::sweep::Doubt;
use super::{Race, Remedy, Rival};
use crate::AccessKind;
use crate::check::touch::{Place, Running, Touch};
use crate::ir::{MicroOp, Space};

/// The address, the new and the earlier access, and the remedy.
pub(super) type Verdict = Option<(u64, Stamp, Stamp, Remedy)>;

/// The one that needs more, or else the first.
pub(super) fn worse(first: Verdict, second: Verdict) -> Verdict {
    let remedy = |verdict: Verdict| verdict.map(|it| it.3);
    if remedy(second) > remedy(first) {
        second
    } else {
        first
    }
}

pub(super) struct Judge<'a> {
    pub roles: &'a Roles,
    pub order: &'a Order,
    pub place: &'a Place<'a>,
    pub space: Space,
}

impl Judge<'_> {
    fn role(&self, stamp: Stamp) -> Role {
        self.roles.sites[stamp.site()].role
    }

    fn is_atomic(&self, stamp: Stamp) -> bool {
        let role = self.role(stamp);
        stamp.has(Stamp::ATOMIC) || role.acquires() || role.releases()
    }

    fn is_member(&self, stamp: Stamp) -> bool {
        stamp.time() != 0 && self.order.is_member(stamp)
    }

    /// What it would take to order `old` before `new`, unless it is.
    pub fn lack(&self, old: Stamp, new: Stamp) -> Option<Remedy> {
        if old.time() == 0 {
            return None;
        }
        let needs_fence = matches!(self.role(old), Role::Store) && !old.has(Stamp::ATOMIC);
        let block = |stamp: Stamp| stamp.warp() / self.place.warps as usize;
        let is_shared = self.space == Space::Shared;
        match self.order.standing(old, is_shared, needs_fence) {
            Standing::Before => None,
            Standing::Unfenced => Some(Remedy::Fence),
            Standing::Apart if !self.is_member(old) => Some(Remedy::Signal),
            Standing::Apart if block(old) != block(new) => Some(Remedy::ClusterBarrier),
            Standing::Apart if old.warp() != new.warp() => Some(Remedy::BlockBarrier),
            Standing::Apart => (!old.is_by_thread_of(new)).then_some(Remedy::WarpBarrier),
        }
    }

    /// The same for an earlier write, which does not race with an atomic that it is atomic with.
    pub fn lack_after_write(&self, old: Stamp, new: Stamp) -> Option<Remedy> {
        let lack = self.lack(old, new)?;
        if !(self.is_atomic(old) && self.is_atomic(new)) {
            return Some(lack);
        }
        let is_narrow = |stamp: Stamp| self.roles.sites[stamp.site()].is_narrow;
        let is_far = !matches!(lack, Remedy::WarpBarrier | Remedy::BlockBarrier);
        let is_global = self.space == Space::Global;
        (is_global && is_far && (is_narrow(old) || is_narrow(new))).then_some(Remedy::Scope)
    }

    /// Whether the thread of a load may be among those that stored the value.
    fn shares(&self, write: Stamp, read: Stamp) -> bool {
        let is_near = || write.warp() == read.warp() && self.clusters_match(write, read);
        write.has(Stamp::MANY_WARPS)
            || (write.has(Stamp::MANY_LANES) || write.is_by_thread_of(read)) && is_near()
    }

    fn clusters_match(&self, one: Stamp, other: Stamp) -> bool {
        self.order.cluster_of(one) == self.order.cluster_of(other)
    }

    pub fn read(&self, address: u64, write: Stamp, new: Stamp) -> Verdict {
        let lack = self.lack_after_write(write, new)?;
        (!self.shares(write, new)).then_some((address, new, write, lack))
    }

    /// An asynchronous unit reads shared memory.
    pub fn fetch(&self, address: u64, write: Stamp, new: Stamp) -> Verdict {
        let is_hidden = || self.role(write) == Role::Store && !self.order.is_proxied(write);
        let lack = self.lack(write, new);
        let lack = lack.or_else(|| is_hidden().then_some(Remedy::ProxyFence))?;
        Some((address, new, write, lack))
    }

    /// It puts right what the sweep left in the cell. A copy has no `store`.
    pub fn write<const N: usize>(
        &self,
        doubt: &Doubt,
        page: &mut Page<N>,
        store: &mut Option<(&Touch, &mut Running)>,
    ) -> Verdict {
        let (Doubt { new, write, .. }, cell) = (*doubt, page.cell(doubt.address));
        let is_beside = store.as_ref().is_some_and(|(touch, _)| {
            let (lane, is_store) = (write.lane() as usize, self.role(new) == Role::Store);
            // An earlier round of a loop leaves the same stamp, but its lane has moved on.
            let covers = || doubt.address.wrapping_sub(touch.address(lane)) < touch.bytes.into();
            is_store && write.is_beside(new) && touch.lanes >> lane & 1 != 0 && covers()
        });
        let lack = match self.role(new) {
            _ if is_beside => Some(Remedy::OneLane),
            Role::Try => None,
            // Several warps may fetch one tile.
            Role::Copy if self.space == Space::Shared && self.role(write) == Role::Copy => None,
            _ => self.lack_after_write(write, new),
        };
        let reads = doubt.reads.map(|read| self.lack_after_write(read, new));
        let is_stored =
            write.time() != 0 && self.roles.sites[write.site()].kind == AccessKind::Store;
        let matters = lack.is_some() || reads != [None; 2] || write.has(Stamp::MANY_WARPS);
        let is_same = is_stored
            && matters
            && (store.as_mut()).is_some_and(|it| self.is_same(doubt, is_beside, it.0, it.1));
        let is_excused = |read: Stamp| is_same && self.shares(write, read);
        let late = (doubt.reads.into_iter().zip(reads))
            .map(|(read, lack)| {
                Some((doubt.address, new, read, lack?)).filter(|_| !is_excused(read))
            })
            .fold(None, worse);
        if is_same && (lack.is_some() || late.is_none()) {
            let is_own = matches!(lack, Some(Remedy::OneLane | Remedy::WarpBarrier));
            page.writes[cell] = page.writes[cell].with(match is_own {
                true if !write.has(Stamp::MANY_WARPS) => Stamp::MANY_LANES,
                _ => Stamp::MANY_WARPS,
            });
        }
        if late.is_none() {
            // Other atomics must follow the plain store that the first of them replaces.
            let is_first = write.time() != 0
                && matches!(self.role(new), Role::Release | Role::Update)
                && !self.is_atomic(write)
                && !write.has(Stamp::MANY_WARPS);
            if is_first {
                page.prepare(page.shift, false, self.roles);
            }
            if let Some(reads) = page.reads.get_mut(cell) {
                *reads = [if is_first { write } else { Stamp::default() }; N];
            }
        }
        let early = lack
            .filter(|_| !is_same)
            .map(|lack| (doubt.address, new, write, lack));
        worse(early, late)
    }

    /// Whether a store gives a cell what memory holds there, or what the lanes `beside` it store.
    fn is_same(&self, doubt: &Doubt, beside: bool, touch: &Touch, warp: &mut Running) -> bool {
        let MicroOp::Store { data, .. } = &self.place.program.ops[touch.site.micro_op as usize]
        else {
            return false;
        };
        let mut held = [0; 512];
        if !beside {
            let address = self.place.address(self.space, doubt.address);
            warp.peek(self.space, address, &mut held[..doubt.bytes]);
        }
        let stored = |stamp: Stamp, at: usize| {
            let lane = stamp.lane() as usize;
            let offset = (doubt.address - touch.address(lane)) as usize + at;
            let (lanes, byte) = (offset / touch.bytes as usize, offset % touch.bytes as usize);
            let lane = (lane + lanes) % touch.offsets.len();
            warp.source(data[byte / 4])(lane).to_le_bytes()[byte % 4]
        };
        (0..doubt.bytes).all(|at| {
            stored(doubt.new, at)
                == match beside {
                    true => stored(doubt.write, at),
                    false => held[at],
                }
        })
    }

    /// The race, and the lane at fault.
    pub fn describe(&self, verdict: Verdict) -> Option<(Race, u32)> {
        let ((address, new, old, remedy), place) = (verdict?, self.place);
        let (site, warp) = (self.roles.sites[old.site()], old.warp() as u32);
        let cluster = self.order.cluster_of(old).into();
        let race = Race {
            space: self.space,
            address: place.address(self.space, address),
            kind: self.roles.sites[new.site()].kind,
            earlier: Rival {
                kind: site.kind,
                instruction: place.program.instructions[site.instruction as usize].address,
                block: place.launch.block_at(cluster, warp / place.warps),
                thread: place.thread(warp % place.warps, old.lane()),
            },
            remedy,
        };
        Some((race, new.lane()))
    }
}
