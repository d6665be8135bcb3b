//! Control flow. The usual cases have short handlers; [`General`] does the rest.
//!
//! An op's first flag is the lanes that it applies to.

use std::num::NonZeroU32;

use super::{Next, Step, handler};
use crate::Cause;
use crate::bind::op::{WordAt, word};
use crate::ir::{Condition, Control, MicroOp, Target};
use crate::machine::{Arrival, Meeting, Pause, Wait};
use crate::simd::{Simd, lanes_of};

#[inline(always)]
pub(super) fn jump<S: Simd, const W: usize>(mut step: Step<S, W>) -> Next {
    step.land(step.op.index, step.resume_at(step.op.offset))
}

handler! {
    /// Jumps if flag 1 has any bit set, or with `ANY` false, none.
    scalar JumpIf<const ANY: bool> |step| {
        if (step.flag(1) != 0) == ANY { jump(step) } else { step.next() }
    }
}

handler! {
    scalar Skip |step| {
        let past = step.op.offset;
        if step.flag(0) == 0 { step.skip(past) } else { step.next() }
    }
}

handler! {
    scalar GiveWay |mut step| {
        step.context().give_way();
        step.next()
    }
}

handler! {
    /// Ends a round of a delay loop of `index` instructions, and lets a sixteenth more time pass than
    /// in the round before. Its words hold when that round ended, and how long it took.
    scalar Hasten |mut step| {
        /// Far below where the low word of a clock wraps.
        const LONGEST: u32 = 1 << 24;
        let (op, [ended, took, ..]) = (step.op, step.op.dst);
        let now = step.context().executed_before(op.instruction) as u32;
        let before = step.word(WordAt(took));
        let ticks = match now.wrapping_sub(step.word(WordAt(ended))) <= op.index {
            true => (before + before / 16 + 1).min(LONGEST),
            false => 0,
        };
        step.set_word(ended, now);
        step.set_word(took, ticks);
        // Only a timed run has another rate, and there the model sets the clock.
        if step.context().time_rate == (1, 1) {
            let slept = &mut step.context().groups().slept;
            *slept = slept.wrapping_add(ticks.into());
        }
        step.next()
    }
}

handler! {
    scalar Branch |step| {
        let (mask, taken) = (step.mask, step.mask & step.flag(0));
        if taken == mask {
            jump(step)
        } else if taken == 0 {
            step.next()
        } else {
            step.hand_to::<Diverge>(mask)
        }
    }
}

handler! {
    /// The lanes that fall through run first, except in lockstep.
    scalar Diverge |mut step| {
        let (taken, target) = (step.mask & step.flag(0), step.op.index);
        if step.context().code.program.lockstep {
            let (others, after) = (step.mask & !taken, step.op.instruction + 1);
            step.context().groups().stack.split(others, after);
            step.set_fixed(word::ACTIVE, taken);
            return jump(step);
        }
        step.context().groups().park(taken, target, Wait::Nothing);
        step.set_fixed(word::ACTIVE, step.mask & !taken);
        step.next()
    }
}

handler! {
    scalar Exit |mut step| {
        let staying = step.mask & !step.flag(0);
        if staying != 0 {
            step.set_fixed(word::ACTIVE, staying);
            return step.next();
        }
        let groups = step.context().groups();
        if groups.is_whole() && groups.stack.is_empty() {
            return step.pause(Pause::Exited);
        }
        step.hand_to::<Switch>(0)
    }
}

handler! {
    /// For ops that do nothing while the warp is one group.
    scalar UnlessAlone<const CONVERGE: bool> |mut step| {
        let mask = step.mask;
        if mask & !step.flag(0) != 0 {
            step.hand_to::<General>(mask)
        } else if step.context().groups().is_whole() {
            step.next()
        } else if CONVERGE {
            step.hand_to::<Converge>(mask)
        } else {
            step.hand_to::<General>(mask)
        }
    }
}

handler! {
    /// All of a group reaches a convergence barrier.
    scalar Converge |mut step| {
        let (mask, barrier, after) = (step.mask, step.op.dst[0], step.op.instruction + 1);
        let expects = step.row(barrier)[mask.trailing_zeros() as usize].into();
        let Some((lanes, next)) = step.context().groups().meet(mask, after, Meeting::Converge(barrier), expects) else {
            return switch(step);
        };
        step.set_fixed(word::ACTIVE, lanes);
        if next == after { step.next() } else { step.resume_instruction(next) }
    }
}

#[inline(always)]
fn arrival<S: Simd, const W: usize>(
    step: &Step<S, W>,
    counted: bool,
    wait: bool,
    lanes: u64,
) -> Arrival {
    let first = lanes.trailing_zeros() as usize;
    Arrival {
        id: step.lane(0, first) as u8 % 16,
        threads: counted
            .then(|| step.lane(1, first))
            .and_then(NonZeroU32::new),
        wait,
        lanes: lanes.count_ones(),
        votes: (step.flag(1) & lanes).count_ones(),
    }
}

handler! {
    /// A barrier that waits for the whole block.
    vector Synchronise |mut step| {
        let mask = step.mask;
        if mask & !step.flag(0) != 0 || !step.context().groups().is_whole() {
            return step.hand_to::<General>(mask);
        }
        step.context().arrival = arrival(&step, false, true, mask);
        step.pause(Pause::Barrier)
    }
}

handler! {
    /// Runs another group, now that the last one has ended or is parked.
    scalar Switch |step| {
        switch(step)
    }
}

pub(super) fn switch<S: Simd, const W: usize>(mut step: Step<S, W>) -> Next {
    loop {
        let groups = step.context().groups();
        if let Some((lanes, instruction)) = groups.stack.pop().or_else(|| groups.take_ready()) {
            step.set_fixed(word::ACTIVE, lanes);
            return step.resume_instruction(instruction);
        }
        // The lanes that a convergence barrier lacks are waiting for something else.
        if !break_convergence(&mut step) {
            let context = step.context();
            let pause = match context.groups().arrival() {
                Some(_)
                    if context.code.program.rules.is_some() && context.groups().strays() != 0 =>
                {
                    return divergent_barrier(step);
                }
                Some(arrival) => {
                    context.arrival = arrival;
                    Pause::Barrier
                }
                None if context.groups().is_whole() => Pause::Exited,
                None => Pause::Stuck,
            };
            return step.pause(pause);
        }
    }
}

/// Compilers bring a warp together before a barrier that its lanes may reach apart.
#[cold]
fn divergent_barrier<S: Simd, const W: usize>(mut step: Step<S, W>) -> Next {
    let context = step.context();
    let (first, strays) = (context.groups().parked[0], context.groups().strays());
    let problem = format!(
        "divergent barrier: lanes {:#010x} wait at this one, and lanes {strays:#010x} of their warp at another",
        context.groups().parked_lanes() & !strays
    );
    context.fault = Some((
        Cause::Illegal(problem),
        first.next - 1,
        first.lanes.trailing_zeros(),
    ));
    step.pause(Pause::Stopped)
}

handler! {
    /// Before a rendezvous: each lane must be in its own mask.
    scalar CheckMask |mut step| {
        let mut lanes = lanes_of(step.mask & step.flag(0));
        let Some(lane) = lanes.find(|&lane| step.lane(0, lane) >> (lane % 32) & 1 == 0) else {
            return step.next();
        };
        let mask = step.lane(0, lane);
        let problem = format!("lane {lane} synchronises with the mask {mask:#010x}, which leaves it out");
        step.fault(Cause::Illegal(problem), 1 << lane)
    }
}

/// Lets the latest lanes to wait at a convergence barrier go on without those that they expect.
fn break_convergence<S: Simd, const W: usize>(step: &mut Step<S, W>) -> bool {
    let released = step.context().groups().release_early();
    released
        .inspect(|&(barrier, lanes)| leave(step, barrier, lanes))
        .is_some()
}

fn leave<S: Simd, const W: usize>(step: &mut Step<S, W>, barrier: u16, lanes: u64) {
    let row = step.row_mut(barrier);
    for lane in 0..W {
        row[lane] &= !lanes as u32;
    }
    step.context().groups().stop_expecting(barrier, lanes);
}

/// Takes from `lanes` those whose `value` is the same as the lowest one's.
#[inline(always)]
fn take_alike(lanes: &mut u64, value: impl Fn(usize) -> u64) -> (u64, u64) {
    let first = value(lanes.trailing_zeros() as usize);
    let alike = lanes_of(*lanes).fold(0, |alike, lane| {
        alike | u64::from(value(lane) == first) << lane
    });
    *lanes &= !alike;
    (alike, first)
}

handler! {
    scalar General |mut step| {
        let MicroOp::Control(control) = *step.micro_op() else { unreachable!() };
        let (op, mut lanes) = (step.op, step.mask & step.flag(0));
        let (after, first) = (op.instruction + 1, lanes.trailing_zeros() as usize);
        let applies = match control {
            Control::Branch { when: Condition::Any(_), .. } => step.flag(1) != 0,
            Control::Branch { when: Condition::None(_), .. } => step.flag(1) == 0,
            _ => true,
        };
        if !applies || (lanes == 0 && step.mask != 0) {
            return step.next();
        }
        let (others, lockstep) = (step.mask & !lanes, step.context().code.program.lockstep);
        match control {
            Control::Branch { target, .. } => {
                let offset = if let Target::Computed { offset, .. } = target { offset } else { 0 };
                loop {
                    let (alike, base) = take_alike(&mut lanes, |lane| step.wide(0, lane));
                    let target = base.wrapping_add(offset);
                    let Some(target) = step.context().code.index_of(target) else {
                        return step.fault(Cause::BadJump { target }, alike);
                    };
                    if alike == step.mask {
                        return step.resume_instruction(target);
                    }
                    match step.context().groups() {
                        groups if lockstep => groups.stack.split(alike, target),
                        groups => groups.park(alike, target, Wait::Nothing),
                    }
                    if lanes == 0 {
                        break;
                    }
                }
            }
            Control::Converge { .. } => {
                let expects = step.row(op.dst[0])[first].into();
                step.context().groups().park(lanes, after, Wait::Lanes(Meeting::Converge(op.dst[0]), expects));
            }
            Control::Rendezvous { .. } | Control::Partition { .. } => {
                let meeting = match control {
                    Control::Rendezvous { resume: None, .. } => Meeting::Rendezvous,
                    Control::Rendezvous { .. } => Meeting::Collective,
                    _ => Meeting::Partition,
                };
                if meeting == Meeting::Collective {
                    step.context().groups().dispersal.push((lanes, op.index));
                }
                while lanes != 0 {
                    let (alike, expects) = take_alike(&mut lanes, |lane| step.lane(0, lane).into());
                    step.context().groups().park(alike, after, Wait::Lanes(meeting, expects));
                }
            }
            Control::Disperse => step.context().groups().disperse(lanes, after),
            Control::Leave { .. } => {
                leave(&mut step, op.dst[0], lanes);
                return step.next();
            }
            Control::Yield | Control::Sleep { .. } => {
                if matches!(control, Control::Sleep { .. }) {
                    let ticks = step.lane(0, first);
                    step.context().nap(ticks);
                }
                let mask = step.mask;
                let groups = step.context().groups();
                if !std::mem::take(&mut groups.spinning) {
                    return step.next();
                }
                if !groups.park_last(mask, after) {
                    break_convergence(&mut step);
                }
                return switch(step);
            }
            Control::Barrier(barrier) => {
                let arrival = arrival(&step, barrier.threads.is_some(), barrier.wait, lanes);
                if lockstep {
                    step.context().arrival = arrival;
                    return step.pause(Pause::Barrier);
                }
                step.context().groups().park(lanes, after, Wait::Barrier(arrival));
            }
            Control::Trap => return step.fault(Cause::Trap, lanes),
            Control::Exit { .. } | Control::Push { .. } | Control::Call { .. } | Control::Pop { .. } => {
                unreachable!("it has a handler of its own")
            }
        }
        if others == 0 {
            return switch(step);
        }
        step.set_fixed(word::ACTIVE, others);
        step.next()
    }
}
