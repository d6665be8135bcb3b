//! Issuing one instruction, and readying the next.

use super::effects::Playing;
use super::port::Outbox;
use super::warp::Due;
use super::{Group, Resident};
use crate::ir::Class;
use crate::machine::Progress;
use crate::stepper::Cue;
use crate::timing::costs::Cost;
use crate::timing::counts::Counts;
use crate::timing::time::{NEVER, Time};
use crate::timing::{Interval, Reason};

impl Group<'_> {
    /// Issues what a scheduler has chosen.
    #[inline]
    pub(super) fn issue(&mut self, scheduler: usize, counts: &mut Counts) -> Result<(), Progress> {
        let (now, slot) = self.schedulers[scheduler].next;
        let number = self.schedulers[scheduler].warp(slot);
        let at = self.warps[number].ahead.start;
        let cost = &self.setup.costs[at as usize];
        self.account(number, cost, now, counts);
        let slept = if self.warps[number].ahead.is_empty() {
            self.run_ahead(number, now)?
        } else {
            0
        };
        let start = self.schedulers[scheduler].issue(slot, cost, now);
        counts.pipes[usize::from(cost.pipe)] += u64::from(cost.interval);

        let warp = &mut self.warps[number];
        (warp.since, warp.stalled) = (now + 1, now + Time::from(cost.gap));
        warp.ahead.start += 1;
        let (mut start, mut written) = (
            start,
            (start + Time::from(cost.latency), Reason::ShortScoreboard),
        );
        if warp.eventful == at {
            (start, written) = self.play(number, cost, (now, start), counts);
        } else if cost.class >= Class::Constant {
            // No lane took part.
            written.0 = start;
        }
        let (warp, issue) = (&mut self.warps[number], &self.setup.model.issue);
        if cost.until_read | cost.until_written != 0 {
            let read = (start + Time::from(issue.operand_read)).min(written.0);
            // A group of copies holds either kind of counter until it completes.
            let read = if cost.class == Class::Nothing {
                written
            } else {
                (read, Reason::ShortScoreboard)
            };
            warp.raise(cost.until_read, read, now, &mut self.tickets);
            warp.raise(cost.until_written, written, now, &mut self.tickets);
        }
        if slept != 0 {
            warp.hold(
                (now + self.setup.sleep_cycles(slept), Reason::Sleeping),
                &mut self.tickets,
            );
        }
        let (resident, goes_on) = (warp.resident, !warp.ahead.is_empty());
        match warp.ending.filter(|_| !goes_on) {
            Some(ending) => self.settle(number, ending, now)?,
            None if goes_on => self.ready(number),
            None => self.go_on(number)?,
        }
        if cost.gated && self.setup.job.code.is_asynchronous {
            self.wake(
                resident,
                now + Time::from(self.setup.model.asynchronous.wake),
            )?;
        }
        self.schedulers[scheduler].choose();
        Ok(())
    }

    /// Shares out the cycles since a warp last issued among the things that it waited for.
    #[inline(always)]
    fn account(&mut self, number: usize, cost: &Cost, now: Time, counts: &mut Counts) {
        let warp = &self.warps[number];
        let (at, scheduler) = (warp.ahead.start, &self.schedulers[warp.scheduler]);
        let cycles = &mut counts.instructions[at as usize].cycles;
        cycles[Reason::Selected as usize] += 1;
        let (mut from, mut longest) = (warp.since, Due::default());
        if from < now {
            let throttle = match cost.class {
                Class::Global => Reason::LgThrottle,
                Class::Shared | Class::Shuffle | Class::Constant => Reason::MioThrottle,
                _ => Reason::MathPipeThrottle,
            };
            let banks = if scheduler.free() > scheduler.issued + 1 {
                scheduler.free() - scheduler.issued - 1
            } else {
                0
            };
            let waits = [
                (warp.stalled, Reason::Wait),
                warp.held,
                warp.counted,
                (scheduler.open[usize::from(cost.pipe)], throttle),
                (now.saturating_sub(banks), Reason::NotSelected),
                (now, Reason::DispatchStall),
            ];
            for (until, reason) in waits {
                let length = until.min(now).saturating_sub(from);
                cycles[reason as usize] += length;
                from += length;
                longest = if length > longest.0 {
                    (length, reason)
                } else {
                    longest
                };
            }
        }
        if self.pen.as_ref().is_some_and(|pen| !pen.is_full()) {
            self.draw(number, now, longest);
        }
    }

    /// A stretch of a warp's time that belongs to an instruction.
    fn interval(&self, number: usize, instruction: u32, start: Time, end: Time) -> Interval {
        let warp = &self.warps[number];
        let (launch, cluster) = (self.setup.job.launch, self.residents[warp.resident].number);
        Interval {
            multiprocessor: self.number * self.ports.len() as u32 + warp.at.rank as u32,
            slot: (warp.resident * self.warps_per_block()) as u32 + warp.at.number,
            block: launch.block_number(launch.block_at(cluster, warp.at.rank as u32)),
            warp: warp.at.number,
            start,
            end,
            reason: Reason::Selected,
            instruction,
        }
    }

    #[cold]
    fn draw(&mut self, number: usize, now: Time, (length, reason): Due) {
        let warp = &self.warps[number];
        let interval = self.interval(number, warp.ahead.start, warp.since.min(now), now + 1);
        if let Some(pen) = &mut self.pen {
            pen.issue(number, Interval { reason, ..interval }, length);
        }
    }

    #[cold]
    fn draw_work(&mut self, number: usize, instruction: u32, start: Time, end: Time) {
        let interval = self.interval(number, instruction, start, end);
        if let Some(pen) = &mut self.pen {
            pen.work(interval);
        }
    }

    /// Times what the instruction did. Gives when it left its queue, and when its results are written.
    fn play(
        &mut self,
        number: usize,
        cost: &Cost,
        (now, start): (Time, Time),
        counts: &mut Counts,
    ) -> (Time, Due) {
        let warp = &mut self.warps[number];
        let (events, mut pieces) = (
            std::mem::take(&mut warp.trail.events),
            std::mem::take(&mut warp.trail.pieces),
        );
        let (resident, mut played, at) = (warp.resident, warp.trail.played, warp.ahead.start - 1);
        let mut playing = Playing {
            program: &self.setup.job.code.program,
            cost,
            scheduler: &mut self.schedulers[warp.scheduler],
            port: &mut self.ports[warp.at.rank],
            warp,
            out: Outbox {
                requests: &mut self.requests,
                tickets: &mut self.tickets,
                model: self.setup.model,
            },
            counts,
            schedulers: self.setup.schedulers as u64,
            now,
            start,
            written: (
                start
                    + if cost.class == Class::Global {
                        0
                    } else {
                        cost.latency.into()
                    },
                Reason::ShortScoreboard,
            ),
            signalled: start,
            completes: None,
        };
        while let Some(event) = events.get(played).filter(|event| event.instruction == at) {
            playing.play(event, &mut pieces[event.pieces.clone()]);
            (played, playing.warp.trail.pieces_played) = (played + 1, event.pieces.end);
        }
        let Playing {
            warp,
            out,
            start,
            written,
            signalled,
            completes,
            ..
        } = playing;
        (warp.trail.events, warp.trail.pieces, warp.trail.played) = (events, pieces, played);
        warp.find_event();
        if !out.tickets.is_empty() && !std::mem::replace(&mut warp.has_tickets, true) {
            self.ticketed.push(number);
        }
        let Resident {
            cluster, signals, ..
        } = &mut self.residents[resident];
        // Only a gated instruction starts such work, and it has only just run.
        if cluster.signals() > signals.len() {
            signals.resize(cluster.signals(), signalled);
            self.next_signal = self.next_signal.min(signalled);
        }
        if let Some(end) = completes.filter(|_| self.pen.is_some()) {
            self.draw_work(number, at, now, end);
        }
        (start, written)
    }

    /// Runs a warp through its next stretch, and gives the ticks that it sleeps.
    fn run_ahead(&mut self, number: usize, now: Time) -> Result<u64, Progress> {
        let warp = &mut self.warps[number];
        let resident = &mut self.residents[warp.resident];
        warp.trail.clear();
        let context = &mut resident.contexts[warp.at.rank];
        let (before, index, at) = (context.instructions(), warp.resident, warp.at);
        let stretch = (resident.cluster).run_ahead(context, at, now, &mut warp.trail);
        let count = (context.instructions() - before) as u32;
        self.cue(index, || Cue::Run {
            rank: at.rank as u8,
            warp: at.number as u8,
            count,
            clock: now,
        });
        let (stretch, warp) = (stretch?, &mut self.warps[number]);
        (warp.ahead, warp.ending) = (stretch.instructions, stretch.ending);
        warp.find_event();
        Ok(stretch.slept)
    }

    /// Finds what a warp does next, now that it has issued all that it ran ahead through.
    pub(super) fn go_on(&mut self, number: usize) -> Result<(), Progress> {
        let (warp, setup) = (&mut self.warps[number], self.setup);
        let started = self.residents[warp.resident]
            .cluster
            .next_instruction(warp.at);
        let next = started.unwrap_or(setup.job.code.entry);
        if started.is_some() && next != warp.ahead.start {
            let until = warp.stalled + Time::from(setup.model.issue.jump);
            warp.hold((until, Reason::BranchResolving), &mut self.tickets);
        }
        warp.ahead = next..next;
        // Running off the end of the code faults at once.
        if !setup
            .costs
            .get(next as usize)
            .is_some_and(|cost| cost.gated)
        {
            let now = warp.since;
            self.run_ahead(number, now)?;
        }
        self.ready(number);
        Ok(())
    }

    /// Fetches a warp's next instruction, and tells its scheduler when that can issue.
    #[inline(always)]
    fn ready(&mut self, number: usize) {
        let (warp, model) = (&mut self.warps[number], self.setup.model);
        let (cost, port) = (
            &self.setup.costs[warp.ahead.start as usize],
            &mut self.ports[warp.at.rank],
        );
        if cost.code_line != warp.code_line {
            warp.code_line = cost.code_line;
            let arrives = port.instructions.fetch(
                cost.code_line.into(),
                warp.since,
                model.instruction_cache.miss,
            );
            warp.hold((arrives, Reason::NoInstruction), &mut self.tickets);
        }
        if let Some(line) = cost.constant_line {
            if line != port.constant.0 {
                port.constant = (
                    line,
                    port.constants
                        .fetch(line.into(), warp.since, model.constant_cache.miss),
                );
            }
            warp.hold((port.constant.1, Reason::ImcMiss), &mut self.tickets);
        }
        self.offer(number);
    }

    #[inline(always)]
    pub(super) fn offer(&mut self, number: usize) {
        let warp = &mut self.warps[number];
        let cost = &self.setup.costs[warp.ahead.start as usize];
        warp.counted = warp.awaited(cost);
        let ready = warp.stalled.max(warp.held.0).max(warp.counted.0).min(NEVER);
        self.schedulers[warp.scheduler].offer(warp.slot, ready, cost.pipe);
    }
}
