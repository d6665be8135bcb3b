//! Running to breakpoints and watchpoints, in either direction.

use warpsim_sim::ir::{MicroOp, Usage};
use warpsim_sim::stepper::{Stepper, WarpId};

use super::expression::{OPTIMISED_OUT, Scope};
use super::motion::times;
use super::place::{Place, Store, Thread};
use super::points::{Point, Sense, Trigger};
use super::provenance::{toucher, writes_memory};
use super::{Debugger, Words};
use crate::Result;
use crate::file::Record;
use crate::number::{Type, members};
use crate::replay::{Code, Timeline, lanes_of_next};

/// A point that has been reached, with the moment to stop at.
struct Hit {
    number: u32,
    time: u64,
    thread: Thread,
    text: String,
}

struct Watched<'a> {
    point: &'a Point,
    sense: Sense,
    place: Place,
    ty: Type,
}

/// The points, ready for one launch.
struct Armed<'a> {
    code: &'a Code,
    record: &'a Record,
    /// Those before each instruction.
    breakpoints: Vec<Vec<&'a Point>>,
    watched: Vec<Watched<'a>>,
    strides: Vec<u64>,
    /// The warps that can set one off, unless that is any.
    warps: Option<Vec<WarpId>>,
}

impl<'a> Armed<'a> {
    fn new(points: &'a [Point], code: &'a Code, record: &'a Record, launch: usize) -> Armed<'a> {
        let enabled = || points.iter().filter(|it| it.is_enabled);
        let watched = Vec::from_iter(enabled().filter_map(|point| match point.trigger {
            Trigger::Watch(sense, place, ty, own)
                if own == launch || matches!(place, Place::Memory(Store::Global, _)) =>
            {
                Some(Watched {
                    point,
                    sense,
                    place,
                    ty,
                })
            }
            _ => None,
        }));
        let at =
            |index| Vec::from_iter(enabled().filter(|it| it.trigger.is_at(code, record, index)));
        let breakpoints = Vec::from_iter((0..code.target.lines.len() as u32).map(at));
        let strides = code.strides(|index| {
            let loads = |op: &MicroOp| matches!(op, MicroOp::Load { .. });
            let concerns = |it: &Watched| match it.place {
                Place::Memory(store, _) => {
                    writes_memory(code, index, store)
                        || it.sense != Sense::Change && code.ops(index).iter().any(loads)
                }
                _ => code.uses(index, Usage::Written).next().is_some(),
            };
            watched.iter().any(concerns) || !breakpoints[index as usize].is_empty()
        });
        let owners = watched.iter().map(|it| match it.place {
            Place::Register(thread, ..)
            | Place::Flag(thread, _)
            | Place::Memory(Store::Local(thread), _) => Some(thread.warp),
            Place::Memory(..) => None,
        });
        let warps = owners
            .chain(breakpoints.iter().flatten().map(|it| it.warp))
            .collect();
        Armed {
            code,
            record,
            breakpoints,
            watched,
            strides,
            warps,
        }
    }

    /// What to add to the message, if a point's condition lets it stop. As in gdb, one that cannot be
    /// tested for want of a variable does.
    fn holds(&self, stepper: &Stepper, point: &Point, thread: Thread) -> Option<String> {
        let (code, record) = (self.code, self.record);
        let scope = Scope {
            stepper,
            code,
            record,
            thread,
        };
        match point.condition.as_ref().map(|it| scope.value(&it.1)) {
            None => Some(String::new()),
            Some(Ok(value)) => value.is_true().then(String::new),
            Some(Err(error)) => Some(format!("Its condition cannot be tested: {error}.\n"))
                .filter(|it| it.contains(OPTIMISED_OUT)),
        }
    }

    /// The breakpoint that the next instruction is at.
    fn breakpoint(&self, stepper: &Stepper) -> Option<Hit> {
        let (warp, time) = (stepper.machine().running(), stepper.machine().now());
        let points = self
            .breakpoints
            .get(stepper.next_instruction(warp)? as usize)?;
        points.iter().find_map(|point| {
            let is_once = matches!(point.trigger, Trigger::Kernel(_)) && point.condition.is_none();
            if is_once && time != 0 || point.warp.is_some_and(|it| it != warp) {
                return None;
            }
            // An instruction whose guard no lane passes is still reached.
            let lanes = Some(lanes_of_next(stepper, self.code).1).filter(|&it| it != 0);
            let lanes = lanes.or(stepper.warp(warp).map(|it| it.active))?.max(1);
            let mut threads = members(lanes).map(|lane| Thread { warp, lane });
            let (thread, note) =
                threads.find_map(|thread| Some((thread, self.holds(stepper, point, thread)?)))?;
            let text = match point.number {
                0 => note,
                number => format!("Breakpoint {number}, {}\n{note}", point.title()),
            };
            Some(Hit {
                number: point.number,
                time,
                thread,
                text,
            })
        })
    }

    /// Moves on, and gives the watchpoint that that sets off, at the moment before.
    fn advance(&self, stepper: &mut Stepper, most: u64) -> Option<Hit> {
        let (warp, time) = (stepper.machine().running(), stepper.machine().now());
        let index = stepper.next_instruction(warp).unwrap_or(0);
        let stride = match &self.warps {
            Some(warps) if !warps.contains(&warp) => most,
            _ => self.strides[index as usize],
        };
        if stride > 0 || self.watched.is_empty() {
            stepper.advance(stride.clamp(1, most));
            return None;
        }
        let first = lanes_of_next(stepper, self.code).1.trailing_zeros() % 64;
        let before = Vec::from_iter(
            self.watched
                .iter()
                .map(|it| it.place.get(stepper, it.ty.bytes)),
        );
        stepper.observe();
        self.watched.iter().zip(before).find_map(
            |(
                &Watched {
                    point,
                    sense,
                    place,
                    ty,
                },
                old,
            )| {
                let (old, new) = (old?, place.get(stepper, ty.bytes)?);
                let by = |reads| toucher(stepper, self.code, warp, (place, ty.bytes), reads);
                let (lane, verb) = match (sense, place) {
                    (Sense::Change, _) if old == new => return None,
                    (_, Place::Register(thread, ..) | Place::Flag(thread, _)) => (thread.lane, ""),
                    (Sense::Change, _) => (by(false).unwrap_or(first), ""),
                    (Sense::Access, _) if let Some(lane) = by(false) => (lane, "is stored again"),
                    _ => (by(true)?, "is loaded"),
                };
                let (number, thread) = (point.number, Thread { warp, lane });
                let change = if old == new {
                    verb.into()
                } else {
                    format!("becomes {}", ty.show(new))
                };
                let (title, old, line) = (point.title(), ty.show(old), self.code.line(index));
                let text = format!("Watchpoint {number}, {title}: {old} {change} at {line}\n");
                let text = text + &self.holds(stepper, point, thread)?;
                Some(Hit {
                    number,
                    time,
                    thread,
                    text,
                })
            },
        )
    }

    /// The last hit before now. The timeline is left anywhere.
    fn search_back(&self, timeline: &mut Timeline) -> Result<Option<Hit>> {
        let written = self.watched.iter().map(|it| match (it.sense, it.place) {
            (Sense::Change, Place::Memory(Store::Global, at)) => {
                Some(at..at.saturating_add(it.ty.bytes.into()))
            }
            _ => None,
        });
        let written: Option<Vec<_>> = written.collect();
        let written = written.filter(|_| self.breakpoints.iter().all(Vec::is_empty));
        let before = if self.strides.contains(&0) {
            timeline.now()
        } else {
            0
        };
        timeline.search_writes(
            before,
            written.as_deref(),
            |_, _| false,
            |stepper, most| {
                let breakpoint = self.breakpoint(stepper);
                self.advance(stepper, most).or(breakpoint)
            },
        )
    }
}

impl Debugger {
    /// Runs to the next hit. One at the present moment counts only if it is `fresh`.
    fn next_hit(&mut self, mut fresh: bool) -> Result<Option<Hit>> {
        loop {
            let timeline = &mut self.timeline;
            let (code, record, number) = (
                timeline.code.clone(),
                timeline.record.clone(),
                timeline.number,
            );
            let armed = Armed::new(&self.points, &code, &record, number);
            let (start, had_ended) = (timeline.now(), timeline.machine().has_ended());
            if !armed.strides.contains(&0) {
                timeline.seek(u64::MAX)?;
            }
            let hit = timeline.run(u64::MAX, |stepper, most| {
                let counts = fresh || stepper.machine().now() != start;
                let breakpoint = counts.then(|| armed.breakpoint(stepper)).flatten();
                breakpoint.or_else(|| armed.advance(stepper, most))
            })?;
            let has_failed = !had_ended && record.findings().next().is_some();
            if hit.is_some() || has_failed || number + 1 == self.player.trace.launches.len() {
                return Ok(hit);
            }
            self.open(number + 1)?;
            fresh = true;
        }
    }

    fn last_hit(&mut self) -> Result<Option<Hit>> {
        while self.points.iter().any(|it| it.is_enabled) {
            let timeline = &mut self.timeline;
            let (code, record, number) = (
                timeline.code.clone(),
                timeline.record.clone(),
                timeline.number,
            );
            if let Some(hit) =
                Armed::new(&self.points, &code, &record, number).search_back(timeline)?
            {
                timeline.seek(hit.time)?;
                return Ok(Some(hit));
            }
            let Some(earlier) = number.checked_sub(1) else {
                break;
            };
            self.open(earlier)?;
            self.timeline.seek(u64::MAX)?;
        }
        self.open(0)?;
        self.timeline.seek(0)?;
        self.say("This is the start of the trace.");
        Ok(None)
    }

    /// Has `search` move on until it has made so many stops, or finds none.
    fn stop_after(
        &mut self,
        mut stops: u64,
        mut search: impl FnMut(&mut Debugger) -> Result<Option<Hit>>,
    ) -> Result<()> {
        while let Some(hit) = search(self)? {
            let at = self.points.iter().position(|it| it.number == hit.number);
            let at = at.expect("it was armed");
            if self.points[at].ignored > 0 {
                self.points[at].ignored -= 1;
                continue;
            }
            if self.points[at].is_temporary {
                self.points.remove(at);
            }
            stops = stops.saturating_sub(1);
            if stops == 0 {
                self.out += &hit.text;
                (self.focus, self.hit) = (hit.thread, Some(hit.number).filter(|&it| it > 0));
                self.report();
                return Ok(());
            }
        }
        self.arrive();
        Ok(())
    }

    pub(super) fn resume(&mut self, words: Words) -> Result<()> {
        let mut fresh = false;
        self.stop_after(times(words)?, |this| {
            let hit = this.next_hit(fresh)?;
            // After a watchpoint, the instruction that comes next has not been looked at.
            fresh = hit
                .as_ref()
                .is_some_and(|it| it.time != this.timeline.now());
            Ok(hit)
        })
    }

    pub(super) fn reverse_resume(&mut self, words: Words) -> Result<()> {
        self.stop_after(times(words)?, Debugger::last_hit)
    }

    pub(super) fn run(&mut self, _: Words) -> Result<()> {
        self.open(0)?;
        self.timeline.seek(0)?;
        let mut fresh = true;
        self.stop_after(1, |this| this.next_hit(std::mem::take(&mut fresh)))
    }

    pub(super) fn until(&mut self, words: Words) -> Result<()> {
        if words.rest.is_empty() {
            return self.next(words);
        }
        let (point, warp) = (self.breakpoint(words)?, Some(self.focus.warp));
        self.points.push(Point { warp, ..point });
        let result = self.stop_after(1, |this| this.next_hit(false));
        self.points.retain(|it| it.number > 0);
        result
    }
}
