//! The ops that tell an [`Observer`](crate::observer::Observer) what is about to happen. Each hands its
//! lanes on to the op that it stands before.

use super::handler;
use super::memory::{access_of, shifted, uniform};
use crate::Cause;
use crate::ir::Scope;

handler! {
    /// Has the address of the access that follows it.
    vector Access |mut step| {
        let (access, kind, scope) = access_of(step.micro_op());
        let (mask, shift) = (step.mask, uniform(&step));
        let site = step.site(if scope == Scope::Warp { 1 } else { mask });
        let kept = if access.address.space.is_wide() { !0 } else { 0 };
        let mut addresses = [0; W];
        for (lane, address) in addresses.iter_mut().enumerate() {
            let (low, high) = shifted(&step, lane, shift);
            *address = u64::from(low) | u64::from(high & kept) << 32;
        }
        if let Some(observer) = step.context().observer().filter(|_| site.lanes != 0) {
            observer.access(site, access, kind, &addresses);
        }
        step.call(1, mask)
    }
}

handler! {
    scalar Operation |mut step| {
        let site = step.site(step.mask);
        if let Some(observer) = step.context().observer() {
            observer.operation(site);
        }
        step.call(1, site.lanes)
    }
}

handler! {
    /// Ends the slice before its instruction, unless that is the slice's first.
    scalar Gate |mut step| {
        let instruction = step.op.instruction;
        if step.context().passes_gate(instruction) { step.next() } else { step.pause_before() }
    }
}

handler! {
    /// Passes the warp's tickets over an instruction, whose guard is the first flag.
    scalar Track |mut step| {
        let (at, lanes) = (step.op.instruction, step.mask & step.flag(0));
        let context = step.context();
        let (code, parked) = (context.code, context.groups().parked_lanes());
        let suspects = code.suspects.as_ref().expect("only such code is tracked");
        match context.groups().tracker.step((suspects, &code.program), at, (lanes, parked)) {
            Ok(()) => step.next(),
            Err((hazard, lanes)) => step.fault(Cause::Hazard(hazard), lanes),
        }
    }
}
