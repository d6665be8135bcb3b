//! Breakpoints and watchpoints, and running to them in either direction.

use warpsim_sim::ir::Usage;
use warpsim_sim::stepper::Stepper;

use super::expression::{Expression, Scope};
use super::origin::writes_memory;
use super::place::{Place, Store, Thread};
use super::{Debugger, Words};
use crate::Result;
use crate::file::Record;
use crate::number::{Type, members, parse};
use crate::replay::{Code, lanes_of_next};

#[derive(Clone)]
enum Trigger {
    Address(u64),
    /// The end of a file's path, and a line.
    Line(String, u64),
    Kernel(String),
    Opcode(String),
    /// With the launch that it was set in, past which only global memory lasts.
    Change(Place, Type, usize),
}

pub struct Point {
    pub(super) number: u32,
    text: String,
    trigger: Trigger,
    condition: Option<Expression>,
}

impl Trigger {
    /// Whether it stops before this instruction. A line stops at each stretch of its instructions.
    fn is_at(&self, code: &Code, record: &Record, index: u32) -> bool {
        let line = code.line(index);
        match self {
            Trigger::Address(address) => line.offset == *address,
            Trigger::Line(file, number) => {
                let is_it = |(path, at): &(String, u64)| {
                    at == number && std::path::Path::new(path).ends_with(file)
                };
                line.source.as_ref().is_some_and(is_it)
                    && (index == 0 || code.line(index - 1).source != line.source)
            }
            Trigger::Kernel(name) => {
                let names = [
                    &record.kernel,
                    &record.name,
                    record.name.split('<').next().unwrap_or_default(),
                ];
                line.address == code.program().entry && names.contains(&name.as_str())
            }
            Trigger::Opcode(opcode) => line.is(opcode),
            Trigger::Change(..) => false,
        }
    }
}

/// A point that has been reached, with the moment to stop at.
struct Hit {
    number: u32,
    time: u64,
    thread: Thread,
    text: String,
}

/// The points, ready for one launch.
struct Armed<'a> {
    points: &'a [Point],
    code: &'a Code,
    record: &'a Record,
    watched: Vec<(&'a Point, Place, Type)>,
    strides: Vec<u64>,
    is_idle: bool,
}

impl<'a> Armed<'a> {
    fn new(points: &'a [Point], code: &'a Code, record: &'a Record, launch: usize) -> Armed<'a> {
        let watched = Vec::from_iter(points.iter().filter_map(|point| match point.trigger {
            Trigger::Change(place, ty, own)
                if own == launch || matches!(place, Place::Memory(Store::Global, _)) =>
            {
                Some((point, place, ty))
            }
            _ => None,
        }));
        let strides = code.strides(|index| {
            let changes = |&(_, place, _): &(_, Place, _)| match place {
                Place::Memory(store, _) => writes_memory(code, index, store),
                _ => code.uses(index, Usage::Written).next().is_some(),
            };
            watched.iter().any(changes)
                || points
                    .iter()
                    .any(|it| it.trigger.is_at(code, record, index))
        });
        Armed {
            is_idle: !strides.contains(&0),
            points,
            code,
            record,
            watched,
            strides,
        }
    }

    fn holds(&self, stepper: &mut Stepper, point: &Point, thread: Thread) -> bool {
        let mut scope = Scope {
            stepper,
            code: self.code,
            record: self.record,
            thread,
        };
        point
            .condition
            .as_ref()
            .is_none_or(|it| scope.value(it).is_ok_and(|value| value.is_true()))
    }

    /// The breakpoint that the next instruction is at.
    fn breakpoint(&self, stepper: &mut Stepper) -> Option<Hit> {
        let (warp, time) = (stepper.machine().running(), stepper.machine().now());
        if self.strides[stepper.next_instruction(warp)? as usize] != 0 {
            return None;
        }
        let (index, lanes) = lanes_of_next(stepper, self.code);
        self.points.iter().find_map(|point| {
            let is_once = matches!(point.trigger, Trigger::Kernel(_)) && point.condition.is_none();
            if !point.trigger.is_at(self.code, self.record, index) || is_once && time != 0 {
                return None;
            }
            let mut threads = members(lanes.max(1)).map(|lane| Thread { warp, lane });
            let thread = threads.find(|&thread| self.holds(stepper, point, thread))?;
            Some(Hit {
                number: point.number,
                time,
                thread,
                text: format!("Breakpoint {}, {}", point.number, point.text),
            })
        })
    }

    /// Moves on, and gives the watchpoint that that sets off, at the moment before.
    fn advance(&self, stepper: &mut Stepper, most: u64) -> Option<Hit> {
        let (warp, time) = (stepper.machine().running(), stepper.machine().now());
        let index = stepper.next_instruction(warp).unwrap_or(0);
        let stride = if self.is_idle {
            most
        } else {
            self.strides[index as usize]
        };
        if stride > 0 || self.watched.is_empty() {
            stepper.advance(stride.clamp(1, most));
            return None;
        }
        let lane = lanes_of_next(stepper, self.code).1.trailing_zeros() % 64;
        let before = Vec::from_iter(self.watched.iter().map(|it| it.1.get(stepper, it.2.bytes)));
        stepper.observe();
        self.watched
            .iter()
            .zip(before)
            .find_map(|(&(point, place, ty), old)| {
                let (old, new) = (old?, place.get(stepper, ty.bytes)?);
                if ty.integer(old) == ty.integer(new) {
                    return None;
                }
                let thread = match place {
                    Place::Register(thread, _) | Place::Flag(thread, _) => thread,
                    _ => Thread {
                        warp,
                        lane: super::origin::writer(stepper, self.code, warp, place, ty.bytes)
                            .unwrap_or(lane),
                    },
                };
                let (number, old, new) = (point.number, ty.show(old), ty.show(new));
                let text = format!(
                    "Watchpoint {number}, {}: {old} becomes {new} at {}",
                    point.text,
                    self.code.line(index)
                );
                self.holds(stepper, point, thread).then_some(Hit {
                    number,
                    time,
                    thread,
                    text,
                })
            })
    }
}

impl Debugger {
    fn add_point(
        &mut self,
        words: Words,
        trigger: impl FnOnce(&mut Debugger, &str) -> Result<Trigger>,
    ) -> Result<()> {
        let (text, condition) = words
            .rest
            .split_once(" if ")
            .map_or((words.rest, None), |it| (it.0, Some(it.1)));
        let (trigger, condition) = (
            trigger(self, text.trim())?,
            condition.map(Expression::parse).transpose()?,
        );
        // A misspelt name would otherwise be a condition that is never true.
        let mut names = Vec::from_iter(condition.clone());
        while let Some(part) = names.pop() {
            match part {
                Expression::Name(name, indices) if indices.is_empty() => {
                    self.with_scope(|scope| scope.find(&Expression::Name(name, indices)))?;
                }
                Expression::Name(_, indices) => names.extend(indices),
                Expression::Unary(_, inner) | Expression::As(inner, _) => names.push(*inner),
                Expression::Binary(_, sides) => names.extend(*sides),
                Expression::Number(_) => {}
            }
        }
        self.points_made += 1;
        let point = Point {
            number: self.points_made,
            text: words.rest.into(),
            trigger,
            condition,
        };
        self.say(&point);
        self.points.push(point);
        Ok(())
    }

    pub(super) fn add_breakpoint(&mut self, words: Words) -> Result<()> {
        self.add_point(words, |this, text| {
            let trigger = match text.split_once(' ').map(|it| (it.0, it.1.trim())) {
                Some(("kernel", name)) => Trigger::Kernel(name.into()),
                Some(("opcode", name)) => Trigger::Opcode(name.into()),
                _ if text.is_empty() => {
                    Trigger::Address(this.timeline.code.clone().line(this.instruction()?).offset)
                }
                _ if text.starts_with('*') || text.starts_with("0x") => {
                    Trigger::Address(parse(text.trim_start_matches('*'))?)
                }
                _ if text.ends_with(|c: char| c.is_ascii_digit())
                    && let Ok((file, line)) = this.source_line(text) =>
                {
                    Trigger::Line(file, line)
                }
                _ => Trigger::Kernel(text.into()),
            };
            for launch in 0..this.player.trace.launches.len() {
                let (code, record) = (
                    this.player.code(launch)?,
                    &this.player.trace.launches[launch],
                );
                if (0..code.target.lines.len())
                    .any(|index| trigger.is_at(&code, record, index as u32))
                {
                    return Ok(trigger);
                }
            }
            Err(input!(
                "no kernel of the trace has an instruction at `{text}`"
            ))
        })
    }

    pub(super) fn add_watchpoint(&mut self, words: Words) -> Result<()> {
        self.add_point(words, |this, text| {
            let (place, ty) = this.place(text)?;
            Ok(Trigger::Change(place, ty, this.timeline.number))
        })
    }

    pub(super) fn delete(&mut self, words: Words) -> Result<()> {
        for word in words.rest.split_whitespace() {
            let at = self
                .points
                .iter()
                .position(|it| parse(word) == Ok(it.number.into()));
            self.points
                .remove(at.ok_or_else(|| input!("there is no breakpoint {word}"))?);
        }
        self.points.retain(|_| !words.rest.is_empty());
        Ok(())
    }

    pub(super) fn breakpoints(&mut self, _: &str) -> Result<()> {
        self.out
            .extend(self.points.iter().map(|point| format!("{point}\n")));
        self.or_say("There are no breakpoints or watchpoints.")
    }

    fn stop_at(&mut self, hit: Hit) -> Result<()> {
        self.say(hit.text);
        (self.focus, self.hit) = (hit.thread, Some(hit.number));
        self.report();
        Ok(())
    }

    pub(super) fn resume(&mut self, _: Words) -> Result<()> {
        let (mut start, last) = (
            Some(self.timeline.now()),
            self.player.trace.launches.len() - 1,
        );
        loop {
            let (code, record, number) = (
                self.timeline.code.clone(),
                self.timeline.record.clone(),
                self.timeline.number,
            );
            let (armed, had_ended) = (
                Armed::new(&self.points, &code, &record, number),
                self.timeline.machine().has_ended(),
            );
            let hit = self.timeline.run(u64::MAX, |stepper, most| {
                let has_moved = start != Some(stepper.machine().now());
                has_moved
                    .then(|| armed.breakpoint(stepper))
                    .flatten()
                    .or_else(|| armed.advance(stepper, most))
            })?;
            if let Some(hit) = hit {
                return self.stop_at(hit);
            }
            if number == last || !had_ended && record.findings().next().is_some() {
                self.arrive();
                return Ok(());
            }
            self.open(number + 1)?;
            start = None;
        }
    }

    pub(super) fn reverse_resume(&mut self, _: Words) -> Result<()> {
        while !self.points.is_empty() {
            let (code, record, number) = (
                self.timeline.code.clone(),
                self.timeline.record.clone(),
                self.timeline.number,
            );
            let armed = Armed::new(&self.points, &code, &record, number);
            let before = if armed.is_idle {
                0
            } else {
                self.timeline.now()
            };
            let hit = self.timeline.search_back(
                before,
                |_, _| false,
                |stepper, most| {
                    let breakpoint = armed.breakpoint(stepper);
                    armed.advance(stepper, most).or(breakpoint)
                },
            )?;
            if let Some(hit) = hit {
                self.timeline.seek(hit.time)?;
                return self.stop_at(hit);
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
        self.arrive();
        Ok(())
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = if matches!(self.trigger, Trigger::Change(..)) {
            "Watchpoint"
        } else {
            "Breakpoint"
        };
        write!(f, "{kind} {}: {}", self.number, self.text)
    }
}
