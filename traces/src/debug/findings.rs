//! What was wrong with the launches, as places to go to.

use warpsim_sim::Cause;
use warpsim_sim::ir::{BLOCK_STRIDE, Space};
use warpsim_sim::stepper::{Stepper, Touch, WarpId};

use super::Debugger;
use super::place::Thread;
use crate::Result;
use crate::file::{Noted, Site};
use crate::replay::lanes_of_next;

fn covers(touch: &Touch, address: u64) -> bool {
    let mut distance = address.wrapping_sub(touch.address);
    if touch.space == Space::Shared {
        distance %= u64::from(BLOCK_STRIDE);
    }
    distance < touch.bytes.into()
}

impl Debugger {
    /// A site's thread, and the index of its instruction.
    fn locate(&self, site: Site) -> Option<(Thread, u32)> {
        let (launch, code) = (&self.timeline.launch, &self.timeline.code);
        let within =
            |place: [u32; 3], shape: [u32; 3]| place.iter().zip(shape).all(|it| *it.0 < it.1);
        if !within(site.block, launch.grid) || !within(site.thread, launch.block) {
            return None;
        }
        let ([x, y, z], [width, height, _]) = (site.thread, launch.block);
        let (number, lanes) = ((z * height + y) * width + x, code.lanes());
        let warp = WarpId {
            block: launch.block_number(site.block),
            warp: number / lanes,
        };
        let lane = number % lanes;
        Some((Thread { warp, lane }, code.find(site.instruction)?))
    }

    /// The thread that has stopped the launch, and the index of its instruction.
    pub(super) fn fault(&self) -> Option<(Thread, u32)> {
        let (machine, record) = (self.timeline.machine(), &self.timeline.record);
        let found = machine.finding().map(|it| Site {
            instruction: it.instruction,
            block: it.block,
            thread: it.thread,
        });
        let recorded = record.culprit.filter(|_| record.is_cut_short);
        self.locate(found.or(recorded.filter(|_| machine.has_ended()))?)
    }

    /// Each finding's launch, and its place among that launch's.
    fn all_findings(&self) -> Vec<(usize, usize)> {
        let launches = self.player.trace.launches.iter().enumerate();
        let all = launches
            .flat_map(|(launch, it)| (0..it.findings().count()).map(move |at| (launch, at)));
        all.collect()
    }

    pub(super) fn findings(&mut self, _: &str) -> Result<()> {
        for (number, (launch, at)) in (1..).zip(self.all_findings()) {
            let record = self.player.trace.launches[launch].clone();
            let text = record.findings().nth(at).expect("it was counted");
            self.say(format_args!("Finding {number}, in launch {launch}: {text}"));
        }
        self.or_say("The trace has no finding.")
    }

    /// They count from 1.
    pub(super) fn go_to_finding(&mut self, number: u64) -> Result<()> {
        let all = self.all_findings();
        let (launch, at) = match all.get((number as usize).wrapping_sub(1)) {
            Some(&found) => found,
            None if all.is_empty() => return Err(input!("the trace has no finding")),
            None => return Err(input!("the findings are 1 to {}", all.len())),
        };
        self.open(launch)?;
        match self.timeline.record.clone().noted.get(at) {
            Some(noted) => self.go_to_noted(noted),
            None => self.go_to_fault(),
        }
    }

    /// Goes to just before the instruction at fault, or else to the end.
    fn go_to_fault(&mut self) -> Result<()> {
        self.timeline.seek(u64::MAX)?;
        let finding = self.timeline.machine().finding();
        let has_waited =
            finding.is_none_or(|it| matches!(it.cause, Cause::Deadlock(_) | Cause::Stopped(..)));
        let culprit = self.fault().filter(|_| !has_waited);
        self.arrive();
        if let Some((Thread { warp, .. }, index)) = culprit {
            let last = self.count()?.saturating_sub(1);
            self.timeline.seek_warp(warp, last)?;
            match self.timeline.look(|it| it.next_instruction(warp)) == Some(index) {
                true => self.say(format_args!(
                    "Stopped just before it, at {}.",
                    self.timeline.position(warp).expect("it runs")
                )),
                false => self.timeline.seek(u64::MAX)?,
            }
        }
        Ok(())
    }

    /// Goes to a race's later access, or to the first time that the thread is at the instruction.
    fn go_to_noted(&mut self, noted: &Noted) -> Result<()> {
        let lost = || input!("replay does not come to that finding");
        let (thread, index) = self.locate(noted.site).ok_or_else(lost)?;
        self.timeline.seek(0)?;
        let mut earlier = None;
        if let Some((rival, address)) = noted.rival {
            let rival = self.locate(rival).ok_or_else(lost)?;
            let time = self.pass(rival, Some(address))?.ok_or_else(lost)?;
            // The two may be lanes of one instruction.
            self.timeline.seek(time)?;
            earlier = self.timeline.position(rival.0.warp);
        }
        let time = self.pass((thread, index), noted.rival.map(|it| it.1))?;
        self.timeline.seek(time.ok_or_else(lost)?)?;
        self.say(&noted.text);
        earlier.inspect(|at| self.say(format_args!("The earlier access is at {at}.")));
        self.focus = thread;
        self.show_location();
        Ok(())
    }

    /// Runs through a thread's next execution of an instruction, on this address if there is one, and
    /// gives the moment before.
    fn pass(
        &mut self,
        (thread, index): (Thread, u32),
        address: Option<u64>,
    ) -> Result<Option<u64>> {
        let code = self.timeline.code.clone();
        let strides = code.strides(|at| at == index);
        let step = |stepper: &mut Stepper, most: u64| {
            let stride = match stepper.machine().running() == thread.warp {
                true => strides[stepper.next_instruction(thread.warp)? as usize],
                false => most,
            };
            if stride > 0 {
                stepper.advance(stride.min(most));
                return None;
            }
            let (time, (_, lanes)) = (stepper.machine().now(), lanes_of_next(stepper, &code));
            stepper.observe();
            let touches = stepper.touches();
            let mut own = touches
                .iter()
                .filter(|it| it.lane == thread.lane || it.kind.is_none());
            // Matrix operations and the shared side of copies list no addresses.
            let is_unlisted = touches.iter().all(|it| it.kind.is_none());
            let is_there = address.is_none_or(|at| is_unlisted || own.any(|it| covers(it, at)));
            (is_there && lanes >> thread.lane & 1 != 0).then_some(time)
        };
        self.timeline.run(u64::MAX, step)
    }
}
