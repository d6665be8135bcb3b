//! Moving through a trace by the warp in focus, and to named places.

use super::history::{Passed, walk};
use super::place::Thread;
use super::{Debugger, Words};
use crate::Result;
use crate::number::parse;
use crate::replay::Position;

pub(super) fn times(words: Words) -> Result<u64> {
    if words.rest.is_empty() {
        Ok(1)
    } else {
        parse(words.rest)
    }
}

impl Debugger {
    /// Puts the running warp in focus, and shows where it is.
    pub(super) fn arrive(&mut self) {
        self.set_focus(self.timeline.machine().running());
        self.report();
    }

    /// Shows where the warp in focus is, after whatever has ended.
    pub(super) fn report(&mut self) {
        let (number, record) = (self.timeline.number, self.timeline.record.clone());
        if self.timeline.machine().has_ended() {
            match (self.fault(), &record.fault) {
                (Some((thread, _)), Some(text)) => {
                    self.focus = thread;
                    self.say(format_args!("Launch {number} has failed: {text}"));
                }
                _ => self.say(format_args!("Launch {number} has ended.")),
            }
            let noted = record.noted.iter().map(|it| &it.text);
            for text in noted.chain(&record.failures) {
                self.say(format_args!("It failed: {text}"));
            }
        }
        self.show_location();
        self.show_displays();
    }

    /// How many instructions the warp in focus has executed, even if its block has left.
    pub(super) fn count(&mut self) -> Result<u64> {
        let warp = self.focus.warp;
        if let Some(position) = self.timeline.position(warp) {
            return Ok(position.count);
        }
        let last = self.timeline.excursion(|timeline| {
            let left = timeline
                .first_checkpoint(|machine, launch| machine.executed(launch, warp).is_none());
            timeline.search_back(
                timeline.now().min(left),
                |machine, launch| machine.executed(launch, warp) == Some(0),
                |stepper, most| {
                    let (now, count) = (
                        stepper.machine().now(),
                        stepper.machine().executed(stepper.launch(), warp),
                    );
                    let is_own = stepper.machine().running() == warp;
                    stepper.advance(most);
                    count
                        .filter(|_| is_own)
                        .map(|count| count + stepper.machine().now() - now)
                },
            )
        });
        Ok(last?.unwrap_or(0))
    }

    /// Whether the warp in focus has more to do. If not, the focus moves on to one that has.
    fn can_go_on(&mut self) -> Result<bool> {
        let (warp, next) = (self.focus.warp, self.timeline.number + 1);
        let has_exited = self
            .timeline
            .look(|it| it.warp(warp))
            .is_some_and(|it| it.has_exited);
        if self.timeline.machine().has_ended() {
            if next < self.player.trace.launches.len() {
                self.open(next)?;
            }
        } else if !has_exited && self.timeline.position(warp).is_some() {
            return Ok(true);
        }
        self.arrive();
        Ok(false)
    }

    pub(super) fn step(&mut self, words: Words) -> Result<()> {
        let times = times(words)?;
        if self.can_go_on()? {
            let count = self.count()?.saturating_add(times);
            self.timeline.seek_warp(self.focus.warp, count)?;
            self.report();
        }
        Ok(())
    }

    pub(super) fn reverse_step(&mut self, words: Words) -> Result<()> {
        let count = self.count()?.saturating_sub(times(words)?);
        self.back_to(count)
    }

    fn back_to(&mut self, count: u64) -> Result<()> {
        if self.count()? == 0 {
            self.say("The warp has executed nothing before this.");
        } else {
            self.timeline.seek_warp(self.focus.warp, count)?;
        }
        self.report();
        Ok(())
    }

    /// Runs on until `stops` says so of an instruction, given how many calls deep it is.
    fn run_until(&mut self, mut stops: impl FnMut(u32, i64) -> bool) -> Result<()> {
        let (from, mut depth) = (self.count()?, 0);
        walk(&mut self.timeline, self.focus, from, |passed| {
            let stop = passed.count > from && stops(passed.index, depth);
            depth += i64::from(passed.depth);
            !stop
        })
    }

    pub(super) fn next(&mut self, words: Words) -> Result<()> {
        let (mut left, code, warp) = (times(words)?, self.timeline.code.clone(), self.focus.warp);
        if left > 0 && self.can_go_on()? {
            let count = self.count()?;
            self.timeline.seek_warp(warp, count)?;
            let index = self.timeline.look(|stepper| stepper.next_instruction(warp));
            let has_lines = code.target.lines.iter().any(|line| line.source.is_some());
            let mut source = &code.line(index.unwrap_or(0)).source;
            self.run_until(|index, depth| {
                let own = &code.line(index).source;
                if depth <= 0 && (!has_lines || own.is_some() && own != source) {
                    (source, left) = (own, left - 1);
                }
                left == 0
            })?;
            self.report();
        }
        Ok(())
    }

    pub(super) fn next_instruction(&mut self, words: Words) -> Result<()> {
        let mut left = times(words)?;
        if left > 0 && self.can_go_on()? {
            self.run_until(|_, depth| {
                left -= u64::from(depth <= 0);
                left == 0
            })?;
            self.report();
        }
        Ok(())
    }

    pub(super) fn finish(&mut self, _: Words) -> Result<()> {
        if self.can_go_on()? {
            self.run_until(|_, depth| depth < 0)?;
            self.report();
        }
        Ok(())
    }

    /// Goes back to the count that `pick` finds in the warp's latest instructions, or to its start.
    fn back_until(&mut self, pick: impl Fn(&[Passed]) -> Option<u64>) -> Result<()> {
        let (end, focus, mut length) = (self.count()?, self.focus, 1024);
        let count = loop {
            let (from, mut latest) = (end.saturating_sub(length), Vec::new());
            self.timeline.excursion(|timeline| {
                walk(timeline, focus, from, |passed| {
                    latest.extend((passed.count < end).then_some(passed));
                    passed.count + 1 < end
                })
            })?;
            match pick(&latest) {
                None if from > 0 => length *= 16,
                found => break found.unwrap_or(0),
            }
        };
        self.back_to(count)
    }

    pub(super) fn reverse_next(&mut self, words: Words) -> Result<()> {
        let (times, code) = (times(words)?.max(1), self.timeline.code.clone());
        let has_lines = code.target.lines.iter().any(|line| line.source.is_some());
        self.back_until(|latest| {
            let source = |passed: &Passed| &code.line(passed.index).source;
            let own = backwards(latest)
                .filter(|(passed, depth)| *depth <= 0 && (source(passed).is_some() || !has_lines));
            let own = Vec::from_iter(own.map(|it| it.0));
            let mut starts = own
                .array_windows()
                .filter(|[this, before]| !has_lines || source(this) != source(before));
            Some(starts.nth(times as usize - 1)?[0].count)
        })
    }

    pub(super) fn reverse_next_instruction(&mut self, words: Words) -> Result<()> {
        let times = times(words)?.max(1) as usize;
        self.back_until(|latest| {
            Some(
                backwards(latest)
                    .filter(|it| it.1 <= 0)
                    .nth(times - 1)?
                    .0
                    .count,
            )
        })
    }

    pub(super) fn reverse_finish(&mut self, _: Words) -> Result<()> {
        self.back_until(|latest| Some(backwards(latest).find(|it| it.1 < 0)?.0.count))
    }

    pub(super) fn goto(&mut self, words: Words) -> Result<()> {
        let launches = &self.player.trace.launches;
        let (launch, time) = match Vec::from_iter(words.rest.split_whitespace())[..] {
            ["start"] => (0, 0),
            ["end"] => (launches.len() - 1, u64::MAX),
            ["launch", number] => (parse(number)? as usize, 0),
            ["finding"] => return self.go_to_finding(1),
            ["finding", number] => return self.go_to_finding(parse(number)?),
            _ => return self.go_to_position(words.rest.parse()?),
        };
        self.open(launch)?;
        self.timeline.seek(time)?;
        self.arrive();
        Ok(())
    }

    fn go_to_position(&mut self, position: Position) -> Result<()> {
        let (
            Position {
                launch,
                warp,
                count,
            },
            before,
        ) = (
            position,
            (self.timeline.number, self.timeline.now(), self.focus),
        );
        self.open(launch)?;
        let reached = self
            .timeline
            .check_warp(warp)
            .and_then(|()| self.timeline.seek_warp(warp, count));
        // A warp's last position is the one after its last instruction.
        if reached.is_ok() {
            self.set_focus(warp);
            if reached == Ok(true) || self.count()? == count {
                self.report();
                return Ok(());
            }
        }
        self.open(before.0)?;
        self.timeline.seek(before.1)?;
        self.focus = before.2;
        reached.and(Err(input!("that warp never gets to {position}")))
    }

    pub(super) fn focus(&mut self, words: Words) -> Result<()> {
        let (Thread { mut warp, mut lane }, lanes) = (self.focus, self.timeline.code.lanes());
        let text = words.rest.replace(['(', ')'], " ").replace(", ", ",");
        for pair in Vec::from_iter(text.split_whitespace()).chunks(2) {
            let number = |shape: [u32; 3]| {
                let parts = pair
                    .get(1)
                    .unwrap_or(&"")
                    .split(',')
                    .map(parse)
                    .collect::<Result<Vec<_>>>()?;
                if parts.len() > 3
                    || parts.len() > 1
                        && parts.iter().zip(shape).any(|(&at, size)| at >= size.into())
                {
                    return Err(input!("there is no {} {}", pair[0], pair[1]));
                }
                Ok(parts
                    .iter()
                    .zip(shape)
                    .rev()
                    .fold(0, |number, (at, size)| number * u64::from(size) + at))
            };
            let small = |shape| number(shape).map(|it| it.min(u32::MAX.into()) as u32);
            match pair[0] {
                "block" => warp.block = number(self.timeline.launch.grid)?,
                "warp" => warp.warp = small([1; 3])?,
                "kernel" | "launch" => return Err(input!("write `goto launch N`")),
                "lane" => lane = small([1; 3])?,
                "thread" => {
                    (warp.warp, lane) =
                        small(self.timeline.launch.block).map(|it| (it / lanes, it % lanes))?
                }
                other => {
                    return Err(input!(
                        "focus on a block, warp, lane or thread, not `{other}`"
                    ));
                }
            }
        }
        self.timeline.check_warp(warp)?;
        let threads = self.timeline.launch.threads_per_block() - warp.warp * lanes;
        let lanes = lanes.min(threads);
        if lane >= lanes && !words.rest.contains("lane") && !words.rest.contains("thread") {
            lane = 0;
        } else if lane >= lanes {
            return Err(input!("there is no lane {lane}: the last is {}", lanes - 1));
        }
        self.focus = Thread { warp, lane };
        self.show_location();
        Ok(())
    }
}

/// From the last, each with how many calls deeper it is than the instruction after them all.
fn backwards(latest: &[Passed]) -> impl Iterator<Item = (&Passed, i64)> {
    latest.iter().rev().scan(0, |depth, passed| {
        *depth -= i64::from(passed.depth);
        Some((passed, *depth))
    })
}
