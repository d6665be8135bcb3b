//! The calls that a warp's lanes are in, for backtraces. Code keeps its return addresses wherever it
//! likes, so they are noted as it runs.

use std::collections::HashMap;

use crate::ir::Program;

/// Past this depth the outer half is forgotten.
const DEEPEST: usize = 1 << 12;

/// Lanes and the instruction that they called from, outermost first.
#[derive(Clone, Debug, Default)]
pub(crate) struct Calls(Vec<(u64, u32)>);

impl Calls {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// The lanes make the call that is this instruction, or with none, return from their latest.
    #[inline]
    pub fn link(&mut self, lanes: u64, call: Option<u32>) {
        match call {
            Some(instruction) => self.enter(lanes, instruction),
            None => self.leave(lanes),
        }
    }

    #[inline]
    fn enter(&mut self, lanes: u64, instruction: u32) {
        if self.0.len() == DEEPEST {
            self.0.drain(..DEEPEST / 2);
        }
        self.0.push((lanes, instruction));
    }

    #[inline]
    fn leave(&mut self, mut lanes: u64) {
        for at in (0..self.0.len()).rev() {
            let inside = &mut self.0[at].0;
            (*inside, lanes) = (*inside & !lanes, lanes & !*inside);
            if *inside == 0 {
                self.0.remove(at);
            }
            if lanes == 0 {
                return;
            }
        }
    }

    /// The addresses of a lane's calls, innermost first, when it is at the address `here`.
    pub fn of(&self, lane: u32, here: u64, program: &Program) -> Vec<u64> {
        let own = self
            .0
            .iter()
            .rev()
            .filter(|it| it.0 >> (lane % 64) & 1 != 0);
        let mut addresses = own
            .map(|it| program.instructions[it.1 as usize].address)
            .peekable();
        // A call that faults has not been made.
        addresses.next_if_eq(&here);
        addresses.collect()
    }
}

/// The same for an observer. A warp is its cluster, its block's rank and its number.
#[derive(Default)]
pub(crate) struct CallsByWarp(HashMap<(u64, u32, u32), Calls>);

impl CallsByWarp {
    pub fn link(&mut self, warp: (u64, u32, u32), lanes: u64, call: Option<u32>) {
        let calls = self.0.entry(warp).or_default();
        calls.link(lanes, call);
        if calls.0.is_empty() {
            self.0.remove(&warp);
        }
    }

    pub fn of(&self, warp: (u64, u32, u32), lane: u32, at: u32, program: &Program) -> Vec<u64> {
        let (calls, here) = (self.0.get(&warp), program.instructions[at as usize].address);
        calls.map_or(Vec::new(), |calls| calls.of(lane, here, program))
    }
}
