//! The ops that follow [calls](crate::check::Calls), barriers in lockstep and [landings](crate::check::Landings).

use super::memory::{shifted, uniform};
use super::{Step, handler};
use crate::simd::{Simd, lanes_of};
use crate::{Cause, Conflict, Contested};

handler! {
    /// Before a call or a return, whose guard is the first flag.
    scalar Linkage<const CALLS: bool> |mut step| {
        // A warp of 64 never splits, and may return with other lanes active than it called with.
        let lanes = if W == 64 { !0 } else { step.mask & step.flag(0) };
        let (call, context) = (CALLS.then_some(step.op.instruction), step.context());
        if lanes != 0 {
            context.groups().calls.link(lanes, call);
            if let Some(observer) = context.observer() {
                observer.link(lanes, call);
            }
        }
        step.next()
    }
}

handler! {
    /// In lockstep any lane arrives for its whole warp. Those that miss a barrier must be on their way out.
    scalar Attend |mut step| {
        let lanes = step.mask & step.flag(0);
        let absent = &mut step.context().groups().absent;
        let late = lanes & *absent;
        *absent |= if lanes == 0 { 0 } else { !lanes };
        if late == 0 {
            return step.next();
        }
        step.fault(divergent(late), late)
    }
}

#[cold]
fn divergent(late: u64) -> Cause {
    Cause::Illegal(format!(
        "divergent barrier: lanes {late:#010x} reach this one, and their warp passed an earlier one without them"
    ))
}

handler! {
    scalar Count |mut step| {
        let context = step.context();
        let warp = context.warp;
        context.commons().landings.count(warp);
        step.next()
    }
}

handler! {
    /// A wait, for all but as many operations as the op has bytes.
    scalar Settle |mut step| {
        let (most, context) = (step.op.bytes, step.context());
        let warp = context.warp;
        context.commons().landings.wait(warp, most);
        step.next()
    }
}

#[inline(always)]
fn addresses<S: Simd, const W: usize>(step: &Step<S, W>) -> [u32; W] {
    let (shift, mut addresses) = (uniform(step), [0; W]);
    for (lane, address) in addresses.iter_mut().enumerate() {
        *address = shifted(step, lane, shift).0;
    }
    addresses
}

handler! {
    /// Has the address of the late store that follows it, to which it hands its lanes.
    vector Land |mut step| {
        let (addresses, mask, op) = (addresses(&step), step.mask, step.op);
        let context = step.context();
        let (origin, own) = ((op.instruction, context.warp), lanes_of(mask).map(|lane| addresses[lane]));
        context.commons().landings.add(origin, own, op.bytes.into());
        step.call(1, mask)
    }
}

handler! {
    /// The same before a load from shared memory.
    vector Sight |mut step| {
        let (mask, size) = (step.mask, step.op.bytes.into());
        if step.context().commons().landings.is_empty() {
            return step.call(1, mask);
        }
        let (addresses, context) = (addresses(&step), step.context());
        let code = context.code;
        let Some((lane, landing)) = context.commons().landings.meet(&addresses, mask, size) else {
            return step.call(1, mask);
        };
        let conflict = Conflict {
            place: Contested::Shared(addresses[lane]),
            writes: false,
            pending_writes: true,
            instruction: code.address_of(landing.instruction),
            rank: 0,
            warp: landing.warp,
        };
        step.fault(Cause::Pending(conflict), 1 << lane)
    }
}
