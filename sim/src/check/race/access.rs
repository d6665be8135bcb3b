//! What an access of each role checks, leaves behind, acquires and releases.

use super::Found;
use super::judge::{Judge, worse};
use super::order::{Order, slot_of};
use super::roles::{Role, Roles};
use super::shadow::{Shadow, Stamp};
use super::sweep::{Doubt, Sweep, each_write, prefetch};
use crate::check::touch::{Place, Run, Running, Touch};
use crate::ir::{MicroOp, Space, Src};
use crate::observer::Site;
use crate::simd::lanes_of;

/// All of the race check but its shadows.
pub(super) struct Core<'a> {
    pub roles: &'a Roles,
    pub order: Order,
    pub doubts: Vec<Doubt>,
}

/// A site's index, and the memory that it accesses.
type At = (u16, Space);

impl Core<'_> {
    #[inline(always)]
    pub fn site_of(&self, site: Site) -> Option<u16> {
        (self.roles.site_of(site.micro_op)).filter(|_| self.order.has_room())
    }

    #[inline(always)]
    fn sweep(&mut self, (index, space): At) -> Sweep<'_> {
        let site = self.roles.sites[usize::from(index)];
        let is_atomic = site.role.releases() && (!site.is_narrow || space == Space::Shared);
        let stamp = Stamp::new(self.order.time(), index, self.order.warp);
        Sweep {
            roles: self.roles,
            clock: self.order.known(),
            since: self.order.since,
            stamp: stamp.with(u64::from(is_atomic) * Stamp::ATOMIC),
            lane_shift: site.lane_shift.into(),
            doubts: &mut self.doubts,
        }
    }

    fn judge<'a>(&'a self, space: Space, place: &'a Place) -> Judge<'a> {
        Judge {
            roles: self.roles,
            order: &self.order,
            place,
            space,
        }
    }

    #[inline(always)]
    pub fn read<const N: usize>(
        &mut self,
        shadow: &mut impl Shadow<N>,
        at: At,
        runs: impl Iterator<Item = Run>,
        place: &Place,
    ) -> Found {
        self.sweep(at).runs::<N, false>(shadow, runs);
        if self.doubts.is_empty() {
            return None;
        }
        let judge = self.judge(at.1, place);
        let verdict = (self.doubts.iter())
            .map(|it| judge.read(it.address, it.write, it.new))
            .fold(None, worse);
        let found = judge.describe(verdict);
        self.doubts.clear();
        found
    }

    #[inline(always)]
    pub fn write<const N: usize>(
        &mut self,
        shadow: &mut impl Shadow<N>,
        at: At,
        runs: impl Iterator<Item = Run>,
        place: &Place,
        mut store: Option<(&Touch, &mut Running)>,
    ) -> Found {
        self.sweep(at).runs::<N, true>(shadow, runs);
        if self.doubts.is_empty() {
            return None;
        }
        let (judge, mut verdict) = (self.judge(at.1, place), None);
        for doubt in &self.doubts {
            verdict = worse(
                verdict,
                judge.write(doubt, shadow.page(doubt.address), &mut store),
            );
        }
        let found = judge.describe(verdict);
        self.doubts.clear();
        found
    }

    /// A read that leaves no stamp: an atomic one, or else one that an asynchronous unit `fetches`.
    pub fn inspect<const N: usize>(
        &mut self,
        shadow: &mut impl Shadow<N>,
        (index, space): At,
        runs: impl Iterator<Item = Run>,
        place: &Place,
        fetches: bool,
    ) -> Found {
        self.order.wake();
        self.order.join_lanes();
        let stamp = Stamp::new(self.order.since, index, self.order.warp);
        let (judge, mut verdict, mut last) = (self.judge(space, place), None, Stamp::default());
        for run in runs {
            let new = stamp.plus_lanes(run.lane.into());
            each_write(shadow, run, |address, &mut write| {
                if std::mem::replace(&mut last, write) != write && verdict.is_none() {
                    verdict = match fetches {
                        true => judge.fetch(address, write, new),
                        false => judge.read(address, write, new),
                    };
                }
            });
        }
        judge.describe(verdict)
    }

    #[inline(always)]
    pub fn access<const N: usize>(
        &mut self,
        shadow: &mut impl Shadow<N>,
        touch: &Touch,
        place: &Place,
        warp: &mut Running,
    ) -> Found {
        let at = (self.site_of(touch.site)?, touch.space);
        let (role, memory) = (
            self.roles.sites[usize::from(at.0)].role,
            usize::from(N == 1),
        );
        if N == 1 && touch.starts.count_ones() > 12 {
            prefetch(shadow, touch);
        }
        let found = match role {
            Role::Load => return self.read(shadow, at, touch.runs(), place),
            Role::Acquire => self.inspect(shadow, at, touch.runs(), place, false),
            Role::Poll | Role::Try => {
                touch.runs().for_each(|run| self.follow(shadow, run));
                None
            }
            _ => self.write(shadow, at, touch.runs(), place, Some((touch, warp))),
        };
        if role == Role::Store && self.roles.polls[memory] {
            // It may be a flag.
            self.order.end_epoch();
            if touch.space == Space::Global {
                self.order.publish(0);
            }
        }
        if role == Role::Store || !self.roles.acquires[memory] {
            return found;
        }
        found.or(self.synchronise(shadow, at, touch, place, warp))
    }

    /// Acquires from the plain stores to a flag, which count as atomic from then on.
    fn follow<const N: usize>(&mut self, shadow: &mut impl Shadow<N>, run: Run) {
        each_write(shadow, run, |_, write| {
            if self.roles.sites[write.site()].role == Role::Store {
                self.order.acquire_store(*write, N == 2);
                *write = write.with(Stamp::ATOMIC);
            }
        });
    }

    fn synchronise<const N: usize>(
        &mut self,
        shadow: &mut impl Shadow<N>,
        at: At,
        touch: &Touch,
        place: &Place,
        warp: &mut Running,
    ) -> Found {
        let (site, is_global) = (self.roles.sites[usize::from(at.0)], at.1 == Space::Global);
        let slot = |lane| slot_of(place.address(at.1, touch.address(lane)));
        let slots = lanes_of(touch.starts | touch.continues).fold(0, |all, it| all | slot(it));
        let is_wide = is_global && !site.is_narrow;
        if site.role.acquires() {
            self.order.wake();
            self.order.acquire_slots(is_global, slots);
            self.order.hear(if is_wide { slots } else { 0 });
        }
        let mut found = None;
        if site.role == Role::Try {
            let winners = lanes_of(touch.lanes).filter(|&lane| changes(touch, lane, place, warp));
            let winners: Vec<_> = winners.map(|lane| touch.run_of(lane, 1)).collect();
            if winners.is_empty() {
                return None;
            }
            found = self.write(shadow, at, winners.iter().copied(), place, None);
            self.order.join_lanes();
        }
        if site.role.releases() {
            self.order.release_slots(is_global, slots);
            if is_wide {
                self.order.publish(slots);
            }
        }
        found
    }
}

/// Whether a lane's atomic would change what memory now holds.
fn changes(touch: &Touch, lane: usize, place: &Place, warp: &mut Running) -> bool {
    let MicroOp::Atomic {
        op,
        operand,
        expected,
        ..
    } = place.program.ops[touch.site.micro_op as usize]
    else {
        unreachable!("only an atomic tries")
    };
    let (mut held, bytes) = ([0; 8], touch.bytes as usize);
    let address = place.address(touch.space, touch.address(lane));
    warp.peek(touch.space, address, &mut held[..bytes]);
    let value = |words: [Src; 2]| {
        let word = |at: usize| u64::from(warp.source(words[at])(lane)) << (32 * at);
        (0..bytes / 4).map(word).sum()
    };
    let old = u64::from_le_bytes(held);
    let new = op.result(bytes == 8, old, value(operand), value(expected));
    (old ^ new) << (64 - 8 * bytes) != 0
}
