//! What only a warp's past can tell: the calls that it is in, and the counters that it has raised.

use std::collections::VecDeque;

use warpsim_sim::ir::{COUNTERS, MicroOp};

use super::place::Thread;
use super::{Debugger, Words};
use crate::Result;
use crate::replay::{Line, Timeline, lanes_of_next};

/// An instruction that a warp is about to execute.
#[derive(Clone, Copy)]
pub struct Passed {
    pub count: u64,
    pub index: u32,
    /// 1 if the thread calls a function there, and -1 if it returns.
    pub depth: i8,
}

/// Hands `visit` each instruction of a thread's warp from a count on, and stops before the one for
/// which it gives false.
pub fn walk(
    timeline: &mut Timeline,
    thread: Thread,
    from: u64,
    mut visit: impl FnMut(Passed) -> bool,
) -> Result<()> {
    let code = timeline.code.clone();
    if timeline.seek_warp(thread.warp, from)? {
        timeline.follow(thread.warp, |stepper, count| {
            let (index, lanes) = lanes_of_next(stepper, &code);
            let is_hosted = code
                .ops(index)
                .iter()
                .any(|op| matches!(op, MicroOp::Host(_)));
            let depth =
                code.line(index).depth * i8::from(lanes >> thread.lane & 1 != 0 && !is_hosted);
            visit(Passed {
                count,
                index,
                depth,
            })
            .into()
        })?;
    }
    Ok(())
}

impl Debugger {
    /// Visits all that the warp in focus has executed.
    fn past(&mut self, mut visit: impl FnMut(Passed)) -> Result<()> {
        let (mut end, focus) = (self.count()?, self.focus);
        end -= u64::from(self.fault().is_some_and(|it| it.0.warp == focus.warp) && end > 0);
        if end == 0 {
            return Ok(());
        }
        self.timeline.excursion(|timeline| {
            walk(timeline, focus, 0, |passed| {
                visit(passed);
                passed.count + 1 < end
            })
        })
    }

    /// The instruction that the lane in focus is at, and then each call that it is in.
    pub(super) fn frames(&mut self) -> Result<Vec<u32>> {
        let (own, mut calls) = (self.instruction()?, Vec::new());
        if self
            .timeline
            .code
            .target
            .lines
            .iter()
            .any(|it| it.depth > 0)
        {
            self.past(|passed| match passed.depth {
                1 => calls.push(passed.index),
                -1 => drop(calls.pop()),
                _ => {}
            })?;
        }
        Ok(calls.into_iter().chain([own]).rev().collect())
    }

    pub(super) fn backtrace(&mut self, _: Words) -> Result<()> {
        let code = self.timeline.code.clone();
        let mut frames = Vec::new();
        for line in self.frames()?.into_iter().map(|index| code.line(index)) {
            let start = format!("{:#06x} in", line.offset);
            if line.levels.is_empty() {
                frames.push(format!("{start} {}", line.function));
            }
            for (at, (name, source)) in line.levels.iter().enumerate() {
                let note = if at + 1 < line.levels.len() {
                    ", inlined"
                } else {
                    ""
                };
                frames.push(format!(
                    "{start} {name} at {}{note}",
                    Line::place_of(source)
                ));
            }
        }
        for (number, frame) in frames.iter().enumerate() {
            self.say(format_args!("#{number}  {frame}"));
        }
        Ok(())
    }

    /// Results are there at once in replay, so this shows what the code has not yet waited for.
    pub(super) fn scoreboard(&mut self, _: &str) -> Result<()> {
        let code = self.timeline.code.clone();
        let mut counters: [VecDeque<u32>; COUNTERS] = Default::default();
        self.past(|Passed { index, .. }| {
            let schedule = code.program().instructions[code.index(index)].schedule;
            for (number, raised) in counters.iter_mut().enumerate() {
                let most = schedule.waits[number].map_or(63, usize::from);
                raised.drain(..raised.len().saturating_sub(most));
                if (schedule.raises_until_read | schedule.raises_until_written) >> number & 1 != 0 {
                    raised.push_back(index);
                }
            }
        })?;
        for (number, raised) in counters.iter().enumerate() {
            raised.iter().for_each(|&index| {
                self.say(format_args!("counter {number}: {}", code.line(index)))
            });
        }
        if self.out.is_empty() {
            self.say("The warp has waited for all that it has issued.");
        }
        Ok(())
    }
}
