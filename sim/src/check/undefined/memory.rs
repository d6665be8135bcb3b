//! Undefined bits in memory. Each memory has a bit for each byte that is wholly defined.

use std::collections::HashMap;
use std::ops::Range;

use super::operations::pointer;
use super::registers::{Frame, Shade, Taint};
use super::{Found, Origin, Sink, Source, found};
use crate::AccessKind;
use crate::check::touch::{Place, Run, Touch, shared_pitch};
use crate::ir::{AtomicOp, MicroOp, Space};
use crate::memory::{Defined, Memory, Stretch};
use crate::simd::lanes_of;

/// Global memory, where what is undefined has never been written.
pub(super) struct Globals<'a> {
    memory: &'a Memory,
    recent: [Stretch; 16],
    /// Whether it is known to have nothing undefined.
    is_defined: bool,
}

impl<'a> Globals<'a> {
    pub fn new(memory: &'a Memory) -> Globals<'a> {
        Globals {
            memory,
            recent: Default::default(),
            is_defined: memory.defined_around(0).0 == (0..u64::MAX),
        }
    }

    pub fn forget(&mut self) {
        (self.recent, self.is_defined) = Default::default();
    }

    /// The allocation that has an address, and its offset there, unless all of that is defined.
    #[inline(always)]
    fn find(&mut self, address: u64) -> Option<(&Defined, u64)> {
        let slot = (address >> 21).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60;
        let recent = &mut self.recent[slot as usize];
        if !recent.0.contains(&address) {
            *recent = self.memory.defined_around(address);
        }
        Some((recent.1.as_deref()?, address - recent.0.start))
    }

    #[inline(always)]
    fn holds(&mut self, start: u64, bytes: u64) -> bool {
        (self.find(start)).is_none_or(|(defined, at)| defined.holds(at, bytes))
    }

    #[inline(always)]
    pub fn insert(&mut self, run: Run) {
        (self.find(run.start)).inspect(|(defined, at)| defined.insert(*at, run.bytes));
    }
}

/// A warp's local memory.
#[derive(Default)]
struct Stack {
    /// The lanes in which each byte is defined, and the bytes that have any.
    defined: Vec<u64>,
    used: Range<usize>,
}

impl Stack {
    /// As far as they exist.
    #[inline]
    fn bytes(&mut self, start: u64, bytes: u32) -> &mut [u64] {
        let end = (start as usize + bytes as usize).min(self.defined.len());
        let start = end.min(start as usize);
        self.used = match self.used.is_empty() {
            true => start..end,
            false => self.used.start.min(start)..self.used.end.max(end),
        };
        &mut self.defined[start..end]
    }
}

/// For each byte that was given undefined bits: those, and their [`Source`].
#[derive(Default)]
struct Notes {
    pages: Vec<[(u8, Source); 256]>,
    numbers: HashMap<u64, usize>,
    last: Option<(u64, usize)>,
}

impl Notes {
    fn at(&mut self, key: u64) -> &mut (u8, Source) {
        self.last = self.last.filter(|last| last.0 == key / 256);
        let (_, page) = *self.last.get_or_insert_with(|| {
            let page = *self.numbers.entry(key / 256).or_insert(self.pages.len());
            self.pages
                .resize(self.pages.len().max(page + 1), [(0, 0); 256]);
            (key / 256, page)
        });
        &mut self.pages[page][key as usize % 256]
    }
}

/// A cluster's own.
#[derive(Default)]
pub(super) struct Memories {
    pub shared: Defined,
    stacks: Vec<Stack>,
    notes: Notes,
}

impl Memories {
    pub fn reset(&mut self, warps: usize, place: &Place) {
        let launch = place.launch;
        if self.stacks.is_empty() {
            self.shared = Defined::none(place.shared_bytes());
            self.stacks.resize_with(warps, || Stack {
                defined: vec![0; launch.local_bytes as usize],
                used: 0..0,
            });
        }
        self.shared.clear();
        for rank in 0..launch.blocks_per_cluster() {
            let lists = &launch.preset_shared;
            for (offset, _) in lists
                .get(rank as usize % lists.len().max(1))
                .into_iter()
                .flatten()
            {
                (self.shared).insert((rank * shared_pitch(launch) + offset).into(), 4);
            }
        }
        for stack in &mut self.stacks {
            stack.defined[std::mem::take(&mut stack.used)].fill(0);
        }
        if !self.notes.pages.is_empty() {
            self.notes = Notes::default();
        }
    }

    /// Does an access whose registers are defined, unless it reads something that is not.
    #[inline(always)]
    pub fn pass(&mut self, touch: &Touch, warp: usize, globals: &mut Globals) -> bool {
        let stores = touch.kind == AccessKind::Store;
        match touch.space {
            Space::Global if globals.is_defined => {}
            Space::Global if stores => touch.runs().for_each(|run| globals.insert(run)),
            Space::Global => return touch.runs().all(|it| globals.holds(it.start, it.bytes)),
            Space::Shared if stores => {
                (touch.runs()).for_each(|run| self.shared.insert(run.start, run.bytes));
            }
            Space::Shared => return touch.runs().all(|it| self.shared.holds(it.start, it.bytes)),
            _ => return self.pass_local(touch, warp, stores),
        }
        true
    }

    fn pass_local(&mut self, touch: &Touch, warp: usize, stores: bool) -> bool {
        let mut pass = |lane: usize, lanes: u64| {
            let mut bytes = (self.stacks[warp].bytes(touch.address(lane), touch.bytes)).iter_mut();
            bytes.all(|defined| {
                *defined |= if stores { lanes } else { 0 };
                *defined & lanes == lanes
            })
        };
        match (touch.starts | touch.continues).is_power_of_two() {
            true => pass(touch.starts.ilog2() as usize, touch.lanes),
            false => lanes_of(touch.lanes).all(|lane| pass(lane, 1 << lane)),
        }
    }

    /// Any access, a lane and a byte at a time.
    #[cold]
    pub fn follow(
        &mut self,
        touch: &Touch,
        warp: usize,
        globals: &mut Globals,
        frame: &mut Frame,
    ) -> Found {
        let (program, words) = (frame.program, touch.bytes.div_ceil(4) as usize);
        let (access, dst, data, signed, adds) = match &program.ops[touch.site.micro_op as usize] {
            MicroOp::Load {
                access,
                dst,
                signed,
                ..
            } => (access, *dst, &[][..], *signed, false),
            MicroOp::Store { access, data } => (access, None, &data[..words], false, false),
            MicroOp::Atomic {
                access,
                dst,
                operand,
                op,
                ..
            } => (access, *dst, &operand[..words], false, accumulates(*op)),
            MicroOp::WideExchange {
                access,
                dst,
                operand,
                ..
            } => (access, *dst, &operand[..], false, false),
            _ => unreachable!("not an access"),
        };
        let address = pointer(frame, &access.address).within(touch.lanes);
        let data: Vec<_> = data.iter().map(|&src| frame.source(src)).collect();
        let (mut loaded, mut leaked) = (vec![Shade::none(); words], Taint::default());
        for lane in lanes_of(touch.lanes) {
            for at in 0..touch.bytes as usize {
                let byte = Byte {
                    space: touch.space,
                    address: touch.address(lane).wrapping_add(at as u64),
                    warp,
                    lane,
                };
                let (word, shift, mut held) = (at / 4, at % 4 * 8, (0, 0));
                if touch.kind != AccessKind::Store {
                    held = self.get(byte, globals, touch.site.instruction);
                    let is_sign = signed && at + 1 == touch.bytes as usize;
                    let bits = if is_sign {
                        held.0 as i8 as u32
                    } else {
                        held.0.into()
                    };
                    loaded[word].add(lane, bits << shift, held.1);
                }
                let Some(data) = data.get(word) else { continue };
                let new = match (data.bits(lane) >> shift) as u8 {
                    0 if adds => held,
                    bits => (bits, data.taint.source),
                };
                if touch.space == Space::Global {
                    let (lanes, source) = (u64::from(new.0 != 0) << lane, new.1);
                    leaked = leaked.or(Taint { lanes, source });
                }
                self.set(byte, new, globals);
            }
        }
        for (word, shade) in (0..).zip(&loaded) {
            dst.inspect(|reg| frame.set(reg.plus(word), shade, touch.site.lanes));
        }
        found(program, Sink::Address, address).or(found(program, Sink::GlobalMemory, leaked))
    }

    /// The undefined bits that an instruction finds in a byte.
    fn get(&mut self, byte: Byte, globals: &mut Globals, instruction: u32) -> (u8, Source) {
        let (is_defined, origin) = match byte.space {
            Space::Global => (globals.holds(byte.address, 1), Origin::Global),
            Space::Shared => (self.shared.holds(byte.address, 1), Origin::Shared),
            _ => {
                let lanes = self.stacks[byte.warp].bytes(byte.address, 1).first();
                (
                    lanes.is_none_or(|it| it >> byte.lane & 1 != 0),
                    Origin::Local,
                )
            }
        };
        if is_defined {
            return (0, 0);
        }
        let noted = (origin != Origin::Global).then(|| *self.notes.at(byte.key()));
        (noted.filter(|noted| noted.0 != 0)).unwrap_or((!0, origin.at(instruction)))
    }

    /// What reaches global memory is reported there, and goes no further.
    fn set(&mut self, byte: Byte, new: (u8, Source), globals: &mut Globals) {
        let is_defined = new.0 == 0;
        match byte.space {
            Space::Global => {
                let found = globals.find(byte.address);
                return found
                    .iter()
                    .for_each(|(defined, at)| defined.insert(*at, 1));
            }
            Space::Shared if is_defined => self.shared.insert(byte.address, 1),
            Space::Shared => self.shared.remove(byte.address),
            _ => {
                for lanes in self.stacks[byte.warp].bytes(byte.address, 1) {
                    *lanes = *lanes & !(1 << byte.lane) | u64::from(is_defined) << byte.lane;
                }
            }
        }
        if !is_defined {
            *self.notes.at(byte.key()) = new;
        }
    }
}

#[derive(Clone, Copy)]
struct Byte {
    space: Space,
    address: u64,
    warp: usize,
    lane: usize,
}

impl Byte {
    /// Its place in the [`Notes`], where the lanes' words of local memory alternate.
    fn key(self) -> u64 {
        let (address, warp) = (self.address, self.warp as u64 + 1);
        match self.space {
            Space::Local => {
                warp << 40 | (address / 4) << 8 | (self.lane as u64) << 2 | (address % 4)
            }
            _ => address,
        }
    }
}

/// Whether what an atomic leaves is undefined if the old value was.
fn accumulates(op: AtomicOp) -> bool {
    use AtomicOp::*;
    matches!(
        op,
        Add | Sub | Increment | Decrement | Min { .. } | Max { .. }
    ) || matches!(op, FloatAdd(_) | FloatMin(_) | FloatMax(_) | HalfAdd { .. })
}
