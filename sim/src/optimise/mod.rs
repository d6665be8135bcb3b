//! Rewrites micro-ops for long launches, so that a warp runs fewer of them.
//!
//! Instructions stay as they are, and so do their counts, the schedule, and every access and fault.
//! What changes is that a register may not get a value that nothing reads. So only plain runs use
//! the result: whatever looks at registers runs the program as it was lowered.

mod dead;
mod facts;
mod graph;
mod hoist;
mod pointers;
mod propagate;
mod registers;

use std::collections::HashMap;
use std::ops::Range;

use crate::ir::{Flag, MicroOp, Program, Reg, Src};
use graph::Graph;
use hoist::Hoisted;
use registers::Registers;

/// When a kernel's micro-ops are worth rewriting. No result depends on it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Optimise {
    Never,
    /// Once its launches are long enough to repay that.
    #[default]
    Auto,
    Always,
}

/// Makes an access's two lane sources into an index and a scalar bias. The lane's part of the address
/// is their 32-bit sum, extended and then shifted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Scale {
    pub shift: u8,
    pub signed: bool,
}

/// What a value is the same throughout. Each level may read the first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Level {
    Launch,
    /// Each thread's own, and the same in every block.
    Thread,
    Block,
}

/// What binding needs besides the rewritten program. Its ranges are of [`Program::ops`].
pub(crate) struct Plan {
    /// What computes each [`Level`]'s values.
    pub setups: [Range<usize>; 3],
    /// The number of the first vector register that is hoisted.
    first_hoisted: u16,
    pub scales: HashMap<usize, Scale>,
    /// The vector registers that may be read before they are written.
    pub poisoned: Vec<Reg>,
    /// The old ops of each instruction that a computed jump could land on unforeseen. Such a jump runs
    /// those, up to the next instruction that has none.
    pub detours: Vec<Option<Range<usize>>>,
}

#[derive(Clone)]
struct Line {
    op: MicroOp,
    scale: Option<Scale>,
}

impl From<MicroOp> for Line {
    fn from(op: MicroOp) -> Line {
        Line { op, scale: None }
    }
}

/// The micro-ops of each node of the [`Graph`].
type Bodies = Vec<Vec<Line>>;

impl Plan {
    /// Whether a source is a vector of [`Level::Thread`], with no modifiers.
    pub fn is_threads_own(&self, src: Src) -> bool {
        src == Src::new(src.value) && hoist::is_of_thread(src.value, self.first_hoisted)
    }

    /// Rewrites `program`, whose old micro-ops keep their places.
    pub fn of(program: &mut Program) -> Plan {
        let copy = |ops: &[MicroOp]| Vec::from_iter(ops.iter().cloned().map(Line::from));
        let mut bodies = vec![copy(&program.ops[program.prologue.clone()])];
        bodies.extend(program.instructions.iter().map(|it| match it.guard {
            Flag::FALSE => Vec::new(),
            _ => copy(program.ops_of(it)),
        }));
        let graph = Graph::of(program, &bodies);
        let mut registers = Registers::of(program, &mut bodies);
        let mut hoisted = Hoisted::new(program, &registers);
        let mut poisoned = dead::remove(program, &graph, &registers, &mut bodies);
        // The first round saves values from ops that turn out dead, and the second undoes that.
        for _ in 0..2 {
            let before = registers.len();
            propagate::rewrite(program, &graph, &mut registers, &mut hoisted, &mut bodies);
            poisoned = dead::remove(program, &graph, &registers, &mut bodies);
            if registers.len() == before {
                break;
            }
        }
        let first_hoisted = hoisted.first[1];
        let (setups, mut scales) = (hoisted.used_by(&bodies), HashMap::new());
        let mut append = |lines: Vec<Line>| {
            let first = program.ops.len();
            for line in lines {
                scales.extend(line.scale.map(|scale| (program.ops.len(), scale)));
                program.ops.push(line.op);
            }
            first..program.ops.len()
        };
        let setups = setups.map(&mut append);
        let mut bodies = Vec::from_iter(bodies.into_iter().map(append)).into_iter();
        program.prologue = bodies.next().expect("the prologue is first");
        let instructions = program
            .instructions
            .iter_mut()
            .zip(bodies)
            .zip(graph.detours());
        let detours = instructions.map(|((instruction, body), is_detour)| {
            Some(std::mem::replace(&mut instruction.ops, body)).filter(|_| is_detour)
        });
        Plan {
            setups,
            first_hoisted,
            scales,
            poisoned,
            detours: detours.collect(),
        }
    }
}
