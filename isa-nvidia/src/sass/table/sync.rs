//! Barriers of a block or a cluster, mbarriers, and the resources of a block.

use super::*;
use crate::lower::asynchronous::{barrier, cluster, hint, tensor_memory};
use crate::lower::control as lower;

const COUNTER: Operand = named(bits(44, 47), &["SB0", "SB1", "SB2", "SB3", "SB4", "SB5"]);
/// `ptxas` can leave reuse bits on a wait, which has no operands to reuse. They are legal only
/// where it yields.
const STRAY_REUSE: Modifier = group(&[
    unused(bit(122).and(bit(124)), 0),
    never(bit(122).is(1).and(bit(109).is(1))),
    never(bit(124).is(1).and(bit(109).is(1))),
])
.on(since(100));
const AT_MOST: Modifier = only(bit(47), 1, ".LE");
/// More counters, which have to reach zero.
const fn drained(at: u32) -> Operand {
    operand(Kind::Set(bits(at, at + 6))).unless(0)
}

/// A barrier's number and how many threads it expects. The layouts say which are in a register.
const fn barrier_and_count(count_is_optional: bool) -> [Operand; 4] {
    let (number, count) = (immediate(42, 54), register(32));
    [
        immediate(54, 58).in_layouts(at(4) | at(5)),
        register(32).in_layouts(at(1) | at(2)),
        if count_is_optional {
            number.unless(0)
        } else {
            number
        }
        .in_layouts(at(2) | at(5)),
        count.in_layouts(at(1) | at(4)),
    ]
}
const BARRIER: Operand = all(&barrier_and_count(true));
const COUNTED_BARRIER: Operand = all(&barrier_and_count(false));
const BAR: u16 = at(1) | at(2) | at(4) | at(5);
const DEFER: Modifier = group(&[
    flag(80, ".DEFER_BLOCKING").inert(),
    not_zero(32).in_layouts(at(4)).on(since(90)),
]);
const fn action(value: u64, name: &'static str) -> Modifier {
    only(bits(77, 80), value, name)
}

/// Two bits that follow the uniform register's number, and that Blackwell's longer numbers move.
const fn kind(names: &'static [&'static str]) -> [Modifier; 2] {
    [
        choice(bits(70, 72), names).on(until(90)),
        choice(bits(76, 78), names).on(since(100)),
    ]
}
const MBARRIER: Operand = memory(ADDRESS);
const UNIFORM_MBARRIER: Operand = memory(MemoryFields {
    zero: Zero::Signed,
    ..UNIFORM_ADDRESS
});
/// How many arrivals (A) and bytes of transactions (T) it adds: none, one or a register's.
const COUNTS: Modifier = choice(
    bits(84, 87),
    &["", ".A1T0", ".A0T1", ".A0TR", ".A0TX", ".ART0"],
);
const SECOND_PAIR: Operand = operand(Kind::Register(Place {
    plus: 2,
    ..place(32, File::Own)
}))
.pair();
const POOL: Modifier = only(bit(74), 1, ".CTAPOOL");
const REGISTER_COUNT: Operand = all(&[
    register(32).in_layouts(at(9)),
    immediate(32, 42).in_layouts(at(0xc)),
]);

#[rustfmt::skip]
pub(super) const ROWS: &[Form] = &[
    form("DEPBAR", 0x11a, at(4), &[AT_MOST, STRAY_REUSE], &[COUNTER, immediate(38, 44), drained(32)]).lower(lower::depbar),
    form("DEPBAR", 0x11a, at(4), &[], &[drained(32)]).lower(lower::depbar),
    form("DEPBAR", 0x11a, at(0xe), &[AT_MOST], &[COUNTER, uniform(32), drained(38).on(HOPPER), drained(48).on(since(100))]).on(since(90)),

    form("BAR", 0x11d, BAR, &[action(0, ".SYNC"), DEFER], &[BARRIER]).lower(lower::bar_sync),
    form("BAR", 0x11d, BAR, &[action(1, ".ARV")], &[COUNTED_BARRIER]).lower(lower::bar_arrive),
    form("BAR", 0x11d, BAR, &[action(2, ".RED"), choice(bits(74, 76), &[".POPC", ".AND", ".OR"]), DEFER], &[BARRIER, P_IN]).lower(lower::bar_red),
    form("BAR", 0x11d, BAR, &[action(3, ".SCAN")], &[COUNTED_BARRIER, P_IN]),
    form("BAR", 0x11d, at(5), &[action(4, ".SYNCALL"), DEFER], &[]).on(until(86)),
    form("B2R", 0x11c, at(1), &[only(bits(78, 80), 1, ".RESULT")], &[D, P.optional()]).lower(lower::b2r),
    form("B2R", 0x11c, at(1), &[], &[D, immediate(54, 58)]),
    form("B2R", 0x11c, at(1), &[only(bits(78, 80), 2, ".WARP")], &[D]),
    form("R2B", 0x11e, at(1), &[flag(79, ".WARP")], &[immediate(54, 58), register(32)]).on(until(72)),
    form("UCGABAR_ARV", 0x1c7, at(0xc), &[], &[]).uniform().on(since(90)).lower(cluster::arrive),
    form("UCGABAR_WAIT", 0x1c7, at(0xe), &[], &[]).uniform().on(since(90)).lower(cluster::wait),

    form("SYNCS", 0x1a7, at(0xc), &[group(&kind(&[".ARRIVE"])), text(".TRANS64"), choice(bits(73, 75), &["", ".TMASK", ".RED"]), flag(75, ".OPTOUT"), COUNTS],
        &[D.pair(), MBARRIER, register(32)]).on(since(90)).lower(barrier::arrive),
    form("SYNCS", 0x1a7, at(0xa), &[group(&kind(&[NO, ".PHASECHK"])), text(".TRANS64"), flag(72, ".TRYWAIT")], &[P, MBARRIER, register(32)]).on(since(90)).lower(barrier::test),
    form("SYNCS", 0x1a7, at(1), &[only(bits(76, 78), 2, ".FLUSH")], &[]).on(since(100)).lower(hint),
    form("SYNCS", 0x1b1, at(0xa), &[only(bit(73), 1, ".LD.64"), flag(74, ".WATCH")], &[D.pair(), MBARRIER]).on(since(90)).lower(barrier::load),
    form("SYNCS", 0x1b1, at(0xc), &[text(".CCTL"), choice(bit(72), &[".IV", ".WB"])], &[MBARRIER]).on(since(90)).lower(hint),
    form("SYNCS", 0x1b1, at(4), &[text(".CCTL"), choice(bit(72), &[".IVALL", ".WBALL"])], &[]).on(since(90)).lower(hint),
    form("SYNCS", 0x1b2, at(0xc), &[text(".LD.64")], &[D.pair(), UNIFORM_MBARRIER]).uniform().on(since(90)).lower(barrier::load),
    form("SYNCS", 0x1b2, at(0xa), &[only(bits(72, 74), 1, ".EXCH.64")], &[D.pair(), UNIFORM_MBARRIER, register(32).pair()]).uniform().on(since(90)).lower(barrier::exchange),
    form("SYNCS", 0x1b2, at(9), &[only(bits(72, 74), 2, ".CAS.64"), only(bits(32, 34), 0, ""), never(bits(34, 38).is(15))], &[D.pair(), UNIFORM_MBARRIER, register(32).pair(), SECOND_PAIR]).uniform().on(since(90)),
    form("ARRIVES", 0x1b0, at(0xc), &[only(bits(73, 76), 5, ".LDGSTSBAR.64"), group(&kind(&["", ".ARVCNT", ".TRANSCNT"])).on(since(90))], &[MBARRIER]).on(since(80)).lower(barrier::arrive_after_copies),
    form("FENCE", 0x1c6, at(1), &[text(".VIEW.ASYNC"), choice(bits(72, 74), &[".S", ".G", ".T"]), never(bit(73).is(1)).on(HOPPER.or(SM_12X))], &[]).on(since(90)).lower(tensor_memory::fence),

    form("USETMAXREG", 0x1c8, at(9) | at(0xc), &[only(bits(72, 74), 1, ".DEALLOC"), POOL, unused(bits(81, 84), 7)], &[REGISTER_COUNT]).uniform().on(since(90)).lower(cluster::set_registers),
    form("USETMAXREG", 0x1c8, at(9) | at(0xc), &[only(bits(72, 74), 2, ".TRY_ALLOC"), POOL], &[P, REGISTER_COUNT]).uniform().on(since(90)).lower(cluster::set_registers),
    form("USETSHMSZ", 0x1c9, at(9), &[], &[register(32)]).uniform().on(since(90)).lower(hint),
    form("USETSHMSZ", 0x1c9, at(0xc), &[], &[immediate(32, 52)]).uniform().on(since(90)).lower(hint),
    form("USETSHMSZ", 0x1c9, at(0xc), &[only(bit(72), 1, ".FLUSH")], &[]).uniform().on(since(90)).lower(hint),
    form("UVIRTCOUNT", 0x04c, at(4), &[text(".DEALLOC.SMPOOL")], &[immediate(32, 64)]).uniform().on(since(100)).lower(hint),
    form("UVIRTCOUNT", 0x04c, at(0xa), &[text(".DEALLOC.SMPOOL")], &[A]).uniform().on(since(100)).lower(hint),
    form("UGETNEXTWORKID", 0x1ca, at(9), &[choice(bit(72), &[".SELFCAST", ".BROADCAST"]), only(bit(24), 0, ""), never(bits(24, 32).is(254))],
        &[A.within("["), operand(Kind::Register(ADDRESS.base.next())).within("[")]).uniform().on(since(100)).lower(cluster::next_work),
    // Launches run one after another, so a dependent launch has nothing to wait for.
    form("PREEXIT", 0x02d, at(4), &[], &[]).on(since(90)).lower(lower::nop),
    form("ACQBULK", 0x02e, at(4), &[], &[]).on(since(90)).lower(lower::nop),
    form("ACQSHMINIT", 0x077, at(4), &[], &[]).on(since(100)).lower(lower::nop),
];
