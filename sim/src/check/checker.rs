//! The observer of a checked run. It hands each access to the checks, and groups what they find.

use std::collections::HashMap;

use super::CallsByWarp;
use super::race::{Race, Races, Roles};
use super::touch::{Place, Run, Running, Touch, shared_pitch};
use super::undefined::{Shades, Undefined};
use crate::ir::{Access, AsyncOp, Direction, MicroOp, Program, Route, Space};
use crate::machine::{Span, Use};
use crate::memory::Memory;
use crate::observer::{Event, Observer, Probes, ProductSize, Site};
use crate::{AccessKind, Cause, Finding, Launch};

pub(crate) const PROBES: Probes = Probes {
    gated: |_, _| false,
    values: true,
};

pub(crate) struct Checker<'a> {
    place: Place<'a>,
    races: Races<'a>,
    shades: Shades<'a>,
    /// The latest operation, and how many ranges of global memory it has reached.
    operation: (Site, u32),
    calls: CallsByWarp,
    /// In the order in which they were first met, each with a count.
    pub findings: Vec<(Finding, u64)>,
    /// By instruction, and for a race the earlier one's address.
    known: HashMap<(u32, Option<u64>), usize>,
}

impl<'a> Checker<'a> {
    pub fn new(
        program: &'a Program,
        roles: &'a Roles,
        launch: &'a Launch,
        memory: &'a Memory,
    ) -> Checker<'a> {
        let place = Place {
            program,
            launch,
            warps: launch.threads_per_block().div_ceil(program.lanes),
            cluster: 0,
            rank: 0,
            warp: 0,
        };
        Checker {
            races: Races::new(roles, &place),
            shades: Shades::new(memory),
            place,
            operation: Default::default(),
            calls: CallsByWarp::default(),
            findings: Vec::new(),
            known: HashMap::new(),
        }
    }

    #[cold]
    fn note(&mut self, site: Site, cause: Cause, lane: u32) {
        let other = match &cause {
            Cause::Race(race) => Some(race.earlier.instruction),
            _ => None,
        };
        let index = *self
            .known
            .entry((site.instruction, other))
            .or_insert(self.findings.len());
        let needs_more = match (&cause, self.findings.get(index).map(|it| &it.0.cause)) {
            (Cause::Race(new), Some(Cause::Race(known))) => new.remedy > known.remedy,
            (_, known) => known.is_none(),
        };
        if needs_more {
            let place = &self.place;
            let finding = Finding {
                cause,
                instruction: place.program.instructions[site.instruction as usize].address,
                block: place.launch.block_at(place.cluster, place.rank),
                warp: place.warp,
                thread: place.thread(place.warp, lane),
                calls: self.calls.of(
                    (place.cluster, place.rank, place.warp),
                    lane,
                    site.instruction,
                    place.program,
                ),
            };
            match self.findings.get_mut(index) {
                Some(known) => known.0 = finding,
                None => self.findings.push((finding, 0)),
            }
        }
        self.findings[index].1 += 1;
    }

    #[inline]
    fn note_race(&mut self, site: Site, found: Option<(Race, u32)>) {
        if let Some((race, lane)) = found {
            self.note(site, Cause::Race(race), lane);
        }
    }

    #[inline]
    fn note_undefined(&mut self, site: Site, found: Option<(Undefined, u32)>) {
        if let Some((undefined, lane)) = found {
            self.note(site, Cause::Undefined(undefined), lane);
        }
    }

    /// The latest operation moves these bytes.
    fn moved(&mut self, space: Space, writes: bool, runs: &[Run]) {
        let site = self.operation.0;
        if writes {
            runs.iter().for_each(|&run| self.shades.define(space, run));
        }
        let found = self.races.moved(site, (space, writes), runs, &self.place);
        self.note_race(site, found);
    }
}

impl Observer for Checker<'_> {
    fn access(&mut self, _: Site, _: &Access, _: AccessKind, _: &[u64]) {
        unreachable!("checked code tells of touches instead")
    }

    fn touch(&mut self, touch: &Touch, warp: &mut Running) {
        if touch.space != Space::Local {
            let found = self.races.access(touch, &self.place, warp);
            self.note_race(touch.site, found);
        }
        let found = self.shades.access(touch, &self.place, warp);
        self.note_undefined(touch.site, found);
    }

    fn tainted(&mut self, site: Site, warp: &mut Running) {
        let found = self.shades.operation(site, &self.place, warp);
        self.note_undefined(site, found);
    }

    fn tainted_guard(&mut self, site: Site, warp: &mut Running) {
        let found = self.shades.guard(site, &self.place, warp);
        self.note_undefined(site, found);
    }

    fn operation(&mut self, site: Site) {
        let op = &self.place.program.ops[site.micro_op as usize];
        self.operation = (site, 0);
        self.races.operation(op);
        if matches!(op, MicroOp::Host(_)) {
            self.shades.forget_allocations();
        }
    }

    fn reach(&mut self, start: u64, bytes: u32) {
        let (site, reached) = self.operation;
        self.operation.1 += 1;
        let MicroOp::Async(operation) = &self.place.program.ops[site.micro_op as usize] else {
            return;
        };
        let writes = match operation.op {
            // It reads its map first.
            AsyncOp::CopyTensor { .. } if reached == 0 => return,
            AsyncOp::CopyTensor { direction, .. } => matches!(direction, Direction::Store(_)),
            AsyncOp::CopyBulk { route, .. } => route == Route::SharedToGlobal,
            _ => false,
        };
        let run = Run {
            start,
            bytes: bytes.into(),
            lane: site.lanes.trailing_zeros() % 64,
            is_repeated: true,
        };
        self.moved(Space::Global, writes, &[run]);
    }

    fn span(&mut self, span: &Span) {
        let base = span.rank as u64 * u64::from(shared_pitch(self.place.launch));
        let (mut runs, mut count) = ([Run::default(); 32], 0);
        for (lane, offsets) in span.runs().filter(|_| !span.is_tensor()) {
            runs[count] = Run {
                start: base + u64::from(offsets.start),
                bytes: offsets.len() as u64,
                lane: lane as u32,
                is_repeated: false,
            };
            count += 1;
        }
        self.moved(Space::Shared, span.usage == Use::Write, &runs[..count]);
    }

    fn product(&mut self, _: ProductSize) {}

    fn link(&mut self, lanes: u64, call: Option<u32>) {
        let place = &self.place;
        (self.calls).link((place.cluster, place.rank, place.warp), lanes, call);
    }

    fn event(&mut self, event: Event) {
        match event {
            Event::Cluster(number) => self.place.cluster = number,
            Event::Warp { rank, number } => (self.place.rank, self.place.warp) = (rank, number),
            _ => {}
        }
        self.races.event(event, &self.place);
        self.shades.event(event, &self.place);
    }
}
