//! What the hardware leaves it to the code to keep in order. Only the [checks](crate::check) read this.

use std::ops::RangeInclusive;

use super::Reg;

/// When an instruction writes its results, or reads its vector sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lateness {
    /// Soon enough, or after a fixed time that a [`Spacing`] gives.
    #[default]
    Prompt,
    /// At any time before its counter is zero.
    Unordered,
    /// In turn with the other instructions of its queue, so a wait for a later one covers it too.
    /// This is a mask of the queues that it may be in, from the low seven.
    Queued(u8),
}

impl Lateness {
    pub(crate) fn is_in_turn_with(self, other: Lateness) -> bool {
        matches!((self, other), (Lateness::Queued(a), Lateness::Queued(b)) if a & b != 0)
    }
}

/// An instruction's part in calls, which are otherwise plain jumps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Link {
    #[default]
    None,
    /// Its lanes come back to the next instruction.
    Call,
    Return,
}

/// Registers in a row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub first: Reg,
    pub count: u8,
}

impl Span {
    pub fn contains(self, reg: Reg) -> bool {
        (self.first..self.first.plus(self.count.into())).contains(&reg)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    pub results: Lateness,
    pub sources: Lateness,
    /// The kinds of instruction that it is among, in the front end's own bits.
    pub marks: u64,
    /// The source that has spacings of its own, such as a guard or an accumulator.
    pub special: Option<Span>,
    /// Unless 0, late results are in after this many cycles, even with no wait.
    pub within: u8,
    /// Whether only its vector results are late.
    pub prompt_flags: bool,
    /// Whether its store to shared memory is one of its late results.
    pub stores_late: bool,
    pub link: Link,
    /// Whether it reads its destination only to keep a part of it, when its own result comes.
    pub merges: bool,
    /// Whether earlier instructions have read their sources by the time that it ends.
    pub drains: bool,
}

/// What two instructions have in common. Unless it says otherwise, the first writes and the second reads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Through {
    Registers(RangeInclusive<Reg>),
    /// The second one's [special](Dependence::special) source.
    Special,
    /// That source, where it is exactly the first one's result.
    Same,
    /// That source, where it is not.
    Overlap,
    /// Any other source of the second.
    Others(RangeInclusive<Reg>),
    /// Both write them.
    Rewritten(RangeInclusive<Reg>),
    /// The second writes the special source of the first.
    SpecialOverwritten,
    /// Any registers, which the second uses after waiting for a counter that the first raises.
    Counter,
    /// State that the marks alone tell of.
    Marks,
}

/// The fewest cycles from the issue of an instruction with one of the marks `from` to that of one
/// with one of the marks `to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spacing {
    pub from: u64,
    pub to: u64,
    pub through: Through,
    pub cycles: u8,
}

/// An architecture's rules, and its words for them.
#[derive(Clone, Debug)]
pub struct Rules {
    pub spacings: &'static [Spacing],
    /// What a smaller [stall](super::Schedule::stall) counts as.
    pub least_stall: u8,
    /// The cycles that taking a jump adds to its stall, at least.
    pub jump: u8,
    /// The registers that can have hazards. The rest are interlocked, or are the front end's own.
    pub registers: &'static [RangeInclusive<Reg>],
    pub name: fn(Reg) -> String,
    /// Says how to wait until a counter is at most a number.
    pub wait: fn(usize, u8) -> String,
    /// Says how to add so many cycles.
    pub delay: fn(u8) -> String,
}

impl PartialEq for Rules {
    fn eq(&self, other: &Rules) -> bool {
        std::ptr::eq(self, other)
    }
}
