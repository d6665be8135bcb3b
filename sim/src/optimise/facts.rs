//! What is known of each register at one point of a program.

use super::hoist::Sum;
use super::pointers::{LowSum, Wide};
use crate::ir::{Flag, Reg};

/// Stands for a value that may be anything, but is the same wherever it is met.
pub(super) type Id = u32;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Invariant {
    Sum(Sum),
    /// In every bit if it is `whole`, and else in those of active lanes.
    Flag {
        flag: Flag,
        whole: bool,
    },
}

#[derive(Clone, Copy)]
pub(super) enum Known {
    Invariant(Invariant),
    /// Only that this register had it.
    From(Reg),
    /// The sign of another value, in every bit.
    Sign(Id),
    /// The high word of a 64-bit value, whose low word is another.
    High(Id, Wide),
    Carry(LowSum),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) struct Fact {
    pub id: Id,
    /// Whether it may be untrue of lanes that are not active.
    pub is_partial: bool,
    /// Whether it is true only of the lanes that pass the latest guard.
    pub is_guarded: bool,
}

/// By the index of each register.
#[derive(Clone, Default)]
pub(super) struct Facts(Vec<Option<Fact>>);

impl Facts {
    pub fn get(&self, index: usize) -> Option<Fact> {
        *self.0.get(index)?
    }

    pub fn set(&mut self, index: usize, fact: Option<Fact>) {
        self.0.resize(self.0.len().max(index + 1), None);
        self.0[index] = fact;
    }

    pub fn keep(&mut self, mut test: impl FnMut(usize, Fact) -> bool) {
        for (index, fact) in self.0.iter_mut().enumerate() {
            *fact = fact.filter(|&fact| test(index, fact));
        }
    }

    /// Keeps what is true on another way here too.
    pub fn meet(&mut self, other: &Facts) {
        for (index, fact) in self.0.iter_mut().enumerate() {
            let both = fact.zip(other.get(index)).filter(|(ours, theirs)| {
                ours.id == theirs.id && !ours.is_guarded && !theirs.is_guarded
            });
            *fact = both.map(|(ours, theirs)| if theirs.is_partial { theirs } else { ours });
        }
    }

    /// The registers of which this says more than `other` does.
    pub fn beyond(&self, other: &Facts) -> impl Iterator<Item = usize> {
        let mut met = self.clone();
        met.meet(other);
        (0..self.0.len()).filter(move |&index| met.get(index) != self.get(index))
    }
}
