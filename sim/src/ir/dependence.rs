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
    pub fn is_in_turn_with(self, other: Lateness) -> bool {
        matches!((self, other), (Lateness::Queued(a), Lateness::Queued(b)) if a & b != 0)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Dependence {
    pub results: Lateness,
    pub sources: Lateness,
    /// The kinds of instruction that it is among, in the front end's own bits.
    pub marks: u16,
    /// A source that it reads sooner than the others.
    pub early: Option<Reg>,
    /// Whether it reads its destination only to keep a part of it, when its own result comes.
    pub merges: bool,
    /// Whether earlier instructions have read their sources by the time that it ends.
    pub drains: bool,
}

/// The registers that a [`Spacing`] is about: written by the first instruction, and read by the second.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Through {
    Registers(RangeInclusive<Reg>),
    /// The second one's [`Dependence::early`].
    Early,
    /// State that the marks alone tell of.
    Marks,
}

/// The fewest cycles from the issue of an instruction with one of the marks `from` to that of one
/// with one of the marks `to`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spacing {
    pub from: u16,
    pub to: u16,
    pub through: Through,
    pub cycles: u8,
}

/// An architecture's rules, and its words for them.
#[derive(Clone, Debug)]
pub struct Rules {
    pub spacings: &'static [Spacing],
    /// What a smaller [stall](super::Schedule::stall) counts as.
    pub least_stall: u8,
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
