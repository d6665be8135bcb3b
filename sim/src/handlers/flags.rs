//! Guards, and logic on flags.

use super::{Handlers, Run, handler};
use crate::alu::{AluOp, Logic};
use crate::bind::op::word;
use crate::ir::Scope;

/// Stands for a table that is read from the op.
const ANY_TABLE: u8 = 0;

pub(crate) fn choose(handlers: Handlers, scope: Scope, table: u8) -> Run {
    const AND: u8 = Logic::AND.table;
    const OR: u8 = Logic::OR.table;
    match (scope, table) {
        (Scope::Lanes, AND) => handlers.of::<FlagLogic<AND, false>>(),
        (Scope::Lanes, OR) => handlers.of::<FlagLogic<OR, false>>(),
        (Scope::Lanes, _) => handlers.of::<FlagLogic<ANY_TABLE, false>>(),
        (Scope::Warp, AND) => handlers.of::<FlagLogic<AND, true>>(),
        (Scope::Warp, _) => handlers.of::<FlagLogic<ANY_TABLE, true>>(),
    }
}

handler! {
    scalar FlagLogic<const TABLE: u8, const WHOLE: bool> |mut step| {
        let logic = match step.op.alu {
            AluOp::Logic(logic) if TABLE == ANY_TABLE => logic,
            _ => Logic { table: TABLE },
        };
        let (a, b, c) = (step.flag(0), step.flag(1), step.flag(2));
        let half = |shift: u32| u64::from(logic.apply((a >> shift) as u32, (b >> shift) as u32, (c >> shift) as u32)) << shift;
        let bits = half(0) | half(32);
        if WHOLE { step.set_whole_flag(step.op.flags_out[0], bits) } else { step.set_flag(0, bits) }
        step.next()
    }
}

handler! {
    /// Guards the next op alone. With an offset, it skips that if no lane passes.
    scalar Narrow |step| {
        let (passed, past) = (step.mask & step.flag(0), step.op.offset);
        if passed == 0 && past != 0 { step.skip(past) } else { step.call(1, passed) }
    }
}

handler! {
    /// Guards the ops up to a [`LeaveGuard`], or skips the instruction if no lane passes.
    scalar EnterGuard |mut step| {
        let passed = step.mask & step.flag(0);
        if passed == 0 {
            let past = step.op.offset;
            return step.skip(past);
        }
        step.set_fixed(word::SAVED, step.mask);
        step.set_fixed(word::GUARDED, passed);
        step.set_fixed(word::ACTIVE, passed);
        step.next()
    }
}

handler! {
    scalar LeaveGuard |mut step| {
        step.set_fixed(word::ACTIVE, step.fixed(word::SAVED));
        step.set_fixed(word::SAVED, 0);
        step.next()
    }
}
