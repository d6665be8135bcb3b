//! What a window onto the debugger shows, as values. Whatever moves it is a command.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::rc::Rc;

use warpsim_sim::stepper::WarpId;

use super::place::{Place, Store, Thread};
use super::{Debugger, view};
use crate::Result;
use crate::number::Type;
use crate::replay::{Register, Timeline, Value};

/// A list of warps takes no more blocks once it has so many.
const MOST_WARPS: usize = 256;

/// A moment of a trace, and the thread in focus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Spot {
    pub launch: usize,
    pub time: u64,
    pub thread: Thread,
}

/// Why the last command stopped where it did.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Halt {
    /// The breakpoint or watchpoint with this number.
    Point(u32),
    /// The end of a launch, with what was wrong with it.
    Failure(String),
    End,
    Elsewhere,
}

/// Elements in memory, from a first one on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Elements {
    place: Place,
    pub ty: Type,
    /// In its own memory.
    pub address: u64,
    pub is_global: bool,
    /// How many bytes its buffer has from there, if an expression points into one.
    bytes: Option<u64>,
}

impl Elements {
    /// How many there are, if a pointer has led to a buffer.
    pub fn count(self) -> Option<u64> {
        Some(self.bytes? / u64::from(self.ty.bytes))
    }
}

impl Debugger {
    /// The launch that it is in.
    pub fn timeline(&self) -> &Timeline {
        &self.timeline
    }

    pub fn spot(&self) -> Spot {
        Spot {
            launch: self.timeline.number,
            time: self.timeline.now(),
            thread: self.focus,
        }
    }

    pub fn halt(&self) -> Halt {
        let findings = Vec::from_iter(self.timeline.record.findings().cloned());
        match (self.hit, self.timeline.machine().has_ended()) {
            (Some(number), _) => Halt::Point(number),
            (None, false) => Halt::Elsewhere,
            (None, true) if findings.is_empty() => Halt::End,
            (None, true) => Halt::Failure(findings.join("\n")),
        }
    }

    /// `block (1,0,0) thread (4,2,0)`, for the thread in focus.
    pub fn thread_name(&self) -> String {
        view::thread(&self.timeline, self.focus)
    }

    /// The thread in focus if it is in this warp, and otherwise the warp's first active one.
    pub fn thread_in(&mut self, warp: WarpId) -> Thread {
        let own = self.focus;
        self.set_focus(warp);
        std::mem::replace(&mut self.focus, own)
    }

    /// Asks a question of another thread, and leaves the focus where it is.
    pub fn as_thread<T>(
        &mut self,
        thread: Thread,
        question: impl FnOnce(&mut Debugger) -> Result<T>,
    ) -> Result<T> {
        self.timeline.check_warp(thread.warp)?;
        if thread.lane >= self.timeline.code.lanes() {
            return Err(input!("there is no lane {}", thread.lane));
        }
        let own = std::mem::replace(&mut self.focus, thread);
        let answer = question(self);
        self.focus = own;
        answer
    }

    /// The warps of the block in focus and then of others that are under way, each with its state.
    pub fn warp_list(&mut self) -> Vec<(WarpId, String)> {
        let (own, warps) = (self.focus.warp.block, self.timeline.warps());
        let others = self.timeline.look(|stepper| stepper.blocks());
        let blocks = [own]
            .into_iter()
            .chain(others.into_iter().filter(|&it| it != own));
        let blocks = blocks.take(MOST_WARPS.div_ceil(warps as usize));
        let ids = blocks.flat_map(|block| (0..warps).map(move |warp| WarpId { block, warp }));
        ids.map(|id| (id, self.warp_state(id))).collect()
    }

    /// The index of the instruction that the warp in focus is at, and its active lanes.
    pub fn cursor(&mut self) -> Option<(u32, u64)> {
        let warp = self.focus.warp;
        let state = self.timeline.look(|stepper| stepper.warp(warp))?;
        Some((
            self.instruction().ok()?,
            if state.has_exited { 0 } else { state.active },
        ))
    }

    /// That index and then those of the calls that it is in. A warp with no state has none.
    pub fn calls(&mut self) -> Result<Vec<u32>> {
        self.instruction().map_or(Ok(Vec::new()), |_| self.frames())
    }

    /// The registers that the kernel uses, as the warp in focus has them.
    pub fn register_values(&mut self) -> Vec<(Register, Value)> {
        let (code, warp) = (self.timeline.code.clone(), self.focus.warp);
        self.timeline.look(|stepper| {
            let valued = |it: &Register| Some((it.clone(), Value::read(stepper, &code, warp, it)?));
            code.registers.iter().filter_map(valued).collect()
        })
    }

    /// The source's variables that `print` knows here.
    pub fn variable_names(&mut self) -> Vec<String> {
        self.variables()
    }

    /// What `print` gives for `[/FORMAT] EXPR`.
    pub fn value_text(&mut self, expression: &str) -> Result<String> {
        let (text, result) = self.execute(&format!("print {expression}"));
        let value = text.split_once(" = ").map_or(text.as_str(), |it| it.1);
        result.map(|()| value.trim_end().to_owned())
    }

    /// Runs a command that sets a breakpoint or a watchpoint, and gives its number.
    pub fn set_point(&mut self, command: &str) -> Result<u32> {
        self.execute(command).1.map(|()| self.points_made)
    }

    /// The indices of the instructions that have a breakpoint.
    pub fn breakpoint_indices(&self) -> Vec<u32> {
        let (code, record) = (&self.timeline.code, &self.timeline.record);
        let is_marked = |&index: &u32| {
            self.points
                .iter()
                .any(|it| it.is_enabled && it.trigger.is_at(code, record, index))
        };
        (0..code.target.lines.len() as u32)
            .filter(is_marked)
            .collect()
    }

    /// Refuses an expression that is no register or location.
    pub fn check_place(&mut self, text: &str) -> Result<()> {
        self.place(text).map(drop)
    }

    /// A source file as it was recorded.
    pub fn source_text(&self, file: &str) -> Result<String> {
        self.source(file)
    }

    /// The lines of each source file that have code in some launch.
    pub fn source_lines(&mut self) -> Result<BTreeMap<String, BTreeSet<u64>>> {
        let (mut files, mut seen) = (BTreeMap::<_, BTreeSet<_>>::new(), HashSet::new());
        for launch in 0..self.player.trace.launches.len() {
            let code = self.player.code(launch)?;
            if seen.insert(Rc::as_ptr(&code)) {
                for (file, line) in code.target.lines.iter().filter_map(|it| it.source.clone()) {
                    files.entry(file).or_default().insert(line);
                }
            }
        }
        Ok(files)
    }

    /// The memory that an expression points to, or else that it is in.
    pub fn elements_at(&mut self, text: &str) -> Result<Elements> {
        let is_wide = self.lane_values(text).is_ok_and(|it| it.0.bytes == 8);
        let target = is_wide
            .then(|| self.place(&format!("*({text})")).ok())
            .flatten();
        let target =
            target.filter(|it| self.timeline.look(|stepper| it.0.get(stepper, 1)).is_some());
        let (place @ Place::Memory(store, address), ty) =
            target.map_or_else(|| self.place(text), Ok)?
        else {
            return Err(input!("`{text}` is neither in memory nor a pointer to it"));
        };
        let is_global = store == Store::Global;
        let buffer = self
            .timeline
            .record
            .buffer_at(address)
            .filter(|_| is_global && target.is_some());
        let bytes = buffer.map(|it| it.address + it.size - address);
        Ok(Elements {
            place,
            ty,
            address,
            is_global,
            bytes,
        })
    }

    /// An expression for the element at an index, whose meaning does not change as the warp runs.
    pub fn element_name(&self, elements: Elements, index: i64) -> String {
        let place = elements
            .place
            .plus(index.wrapping_mul(elements.ty.bytes.into()) as u64);
        place.name(&self.timeline.code, &self.timeline.record, elements.ty)
    }

    /// The bits of so many elements from an index on, or of those before the memory ends.
    pub fn element_bits(&mut self, elements: Elements, first: i64, count: usize) -> Vec<u64> {
        let (bytes, start) = (elements.ty.bytes, elements.place);
        self.timeline.look(|stepper| {
            let offsets =
                (0..count as i64).map(|at| first.wrapping_add(at).wrapping_mul(bytes.into()));
            offsets
                .map_while(|offset| start.plus(offset as u64).get(stepper, bytes))
                .collect()
        })
    }
}
