//! Follows bits that nothing has written, and reports those that come to matter.
//!
//! A warp's own words tell which lanes of its [registers] have any, so code that meets none stays in
//! its handlers. The rest comes here, to pass through [arithmetic], other [operations] and [memory].

mod arithmetic;
mod memory;
mod operations;
mod registers;

use std::collections::HashMap;

use memory::{Globals, Memories};
use registers::{Frame, Rows, Shade, Taint};

use super::touch::{Place, Run, Running, Touch};
use crate::ir::{Alu, Flag, FlagDst, Instruction, MicroOp, Program, Scope, Space, Usage};
use crate::memory::Memory;
use crate::observer::{Event, Site};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Undefined {
    pub reaches: Sink,
    pub origin: Origin,
    /// The address of the instruction that first read it.
    pub read_at: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sink {
    GlobalMemory,
    Branch,
    Address,
}

/// What an undefined value was first read from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Register,
    Shared,
    Local,
    Global,
}

/// An [`Origin`] in the low two bits, and above them the index of the instruction that read it.
type Source = u32;

impl Origin {
    fn at(self, instruction: u32) -> Source {
        instruction << 2 | self as u32
    }
}

/// An undefined value that matters, and the lane that has it.
type Found = Option<(Undefined, u32)>;

fn found(program: &Program, reaches: Sink, taint: Taint) -> Found {
    use Origin::*;
    (taint.lanes != 0).then(|| {
        let undefined = Undefined {
            reaches,
            origin: [Register, Shared, Local, Global][taint.source as usize % 4],
            read_at: program.instructions[taint.source as usize >> 2].address,
        };
        (undefined, taint.lanes.trailing_zeros())
    })
}

/// Whether an instruction does more than write registers, so that its guard is as good as a branch.
pub(crate) fn has_effect(program: &Program, instruction: &Instruction) -> bool {
    use MicroOp::*;
    (program.ops_of(instruction).iter()).any(|op| {
        matches!(
            op,
            Store { .. } | Atomic { .. } | WideExchange { .. } | Async(_) | Control(_) | Host(_)
        )
    })
}

/// The lane operation that is all of a guarded instruction, and writes only the lanes that pass.
pub(crate) fn lone_operation<'a>(
    program: &'a Program,
    instruction: &Instruction,
) -> Option<&'a Alu> {
    let ([MicroOp::Alu(alu)], Flag::Reg { .. }) = (program.ops_of(instruction), instruction.guard)
    else {
        return None;
    };
    let replaces = |dst: &FlagDst| matches!(dst, FlagDst::Replace(_));
    (alu.scope == Scope::Lanes && !alu.flags_out.iter().any(replaces)).then_some(alu)
}

/// A cluster's own part.
#[derive(Default)]
struct Local {
    /// By warp.
    rows: Vec<Rows>,
    memories: Memories,
}

pub(super) struct Shades<'a> {
    local: Local,
    paused: HashMap<u64, Local>,
    globals: Globals<'a>,
}

impl<'a> Shades<'a> {
    pub fn new(memory: &'a Memory) -> Shades<'a> {
        Shades {
            local: Local::default(),
            paused: HashMap::new(),
            globals: Globals::new(memory),
        }
    }

    #[inline]
    pub fn event(&mut self, event: Event, place: &Place) {
        match event {
            Event::Cluster(number) => match self.paused.remove(&number) {
                Some(paused) => self.local = paused,
                None => {
                    let warps = (place.launch.blocks_per_cluster() * place.warps) as usize;
                    self.local.rows.resize_with(warps, Rows::default);
                    self.local.memories.reset(warps, place);
                }
            },
            Event::GaveWay => {
                (self.paused).insert(place.cluster, std::mem::take(&mut self.local));
            }
            _ => {}
        }
    }

    /// Before the kernel allocates or frees.
    pub fn forget_allocations(&mut self) {
        self.globals.forget();
    }

    /// A copy writes global or shared memory. What it brings is taken to be defined.
    pub fn define(&mut self, space: Space, run: Run) {
        match space {
            Space::Shared => self.local.memories.shared.insert(run.start, run.bytes),
            _ => self.globals.insert(run),
        }
    }

    #[inline]
    pub fn access(&mut self, touch: &Touch, place: &Place, warp: &mut Running) -> Found {
        let (memories, globals) = (&mut self.local.memories, &mut self.globals);
        if !touch.is_tainted && memories.pass(touch, place.member(), globals) {
            return None;
        }
        let rows = &mut self.local.rows[place.member()];
        let mut frame = Frame::new(place.program, touch.site, warp, rows);
        memories.follow(touch, place.member(), globals, &mut frame)
    }

    /// Before a micro-op that may read undefined bits, other than an access that has a [`Touch`].
    pub fn operation(&mut self, site: Site, place: &Place, warp: &mut Running) -> Found {
        let rows = &mut self.local.rows[place.member()];
        operations::follow(&mut Frame::new(place.program, site, warp, rows))
    }

    /// Before a guarded [`lone_operation`] that may read undefined bits. Or where a guard has some: before
    /// an instruction that [has an effect](has_effect), and after any other.
    pub fn guard(&mut self, site: Site, place: &Place, warp: &mut Running) -> Found {
        let (program, rows) = (place.program, &mut self.local.rows[place.member()]);
        let instruction = &program.instructions[site.instruction as usize];
        let mut frame = Frame::new(program, site, warp, rows);
        let doubt = frame.flag(instruction.guard).within(site.lanes);
        if let Some(alu) = lone_operation(program, instruction) {
            frame.site.lanes &= frame.warp.flag(instruction.guard);
            arithmetic::alu(&mut frame, alu, doubt);
            return None;
        }
        if has_effect(program, instruction) {
            if let Flag::Reg { reg, .. } = instruction.guard {
                // One report will do for all that it guards.
                frame.set_flag(reg, Taint::default(), doubt.lanes);
            }
            return found(program, Sink::Branch, doubt);
        }
        program.registers(instruction, |reg, usage| match usage {
            Usage::Read => {}
            _ if reg.is_vector() => frame.set(reg, &Shade::whole(doubt), doubt.lanes),
            _ => frame.set_flag(reg, doubt, doubt.lanes),
        });
        None
    }
}
