//! Where a value came from: `who-wrote` and `why`.

use std::collections::HashSet;

use warpsim_sim::ir::{AsyncOp, CrossLane, Direction, Flag, Matrix, MicroOp, Route, Space, Usage};
use warpsim_sim::stepper::{Stepper, WarpId};
use warpsim_sim::{AccessKind, Cause};

use super::flow::{self, Input};
use super::place::{Place, Store, Thread};
use super::{Debugger, Words, floats, view};
use crate::Result;
use crate::number::{Type, parse};
use crate::replay::{Code, Player, Position, Timeline, lanes_of_next};

const DEFAULT_DEPTH: u64 = 10;
const MOST_NODES: usize = 300;

#[derive(Clone, Copy)]
pub struct Write {
    pub time: u64,
    pub position: Position,
    pub index: u32,
    pub lane: u32,
}

/// Whether an instruction can write to that kind of memory.
pub fn writes_memory(code: &Code, index: u32, store: Store) -> bool {
    code.ops(index).iter().any(|op| match op {
        MicroOp::Store { access, .. }
        | MicroOp::Atomic { access, .. }
        | MicroOp::WideExchange { access, .. } => matches!(
            (access.address.space, store),
            (Space::Global | Space::Generic, Store::Global)
                | (Space::Shared | Space::Generic, Store::Shared(_))
                | (Space::Local | Space::Generic, Store::Local(_))
        ),
        _ => is_unseen(op),
    })
}

/// Whether it can write memory that its touches do not list.
fn is_unseen(op: &MicroOp) -> bool {
    matches!(
        op,
        MicroOp::Async(_) | MicroOp::Host(_) | MicroOp::Matrix(Matrix::Tensor(_))
    )
}

/// The highest lane that wrote to a place, in the instruction that has just been observed.
pub fn writer(
    stepper: &Stepper,
    code: &Code,
    warp: WarpId,
    place: Place,
    bytes: u32,
) -> Option<u32> {
    let Place::Memory(store, address) = place else {
        return None;
    };
    let found = stepper.touches().iter().rfind(|touch| {
        let writes = match (touch.kind, &code.program().ops[touch.micro_op as usize]) {
            (None, MicroOp::Async(copy)) => matches!(
                copy.op,
                AsyncOp::CopyBulk { route: Route::SharedToGlobal, .. } | AsyncOp::CopyTensor { direction: Direction::Store(_), .. }
            ) && (Some(*touch) != stepper.touches().first() || matches!(copy.op, AsyncOp::CopyBulk { .. })),
            (kind, _) => kind.is_some_and(|kind| kind != AccessKind::Load),
        };
        let overlaps = |start: u64| start < address.saturating_add(bytes.into()) && address < start.saturating_add(touch.bytes.into());
        writes && matches!(Place::touched(stepper, warp, touch), Place::Memory(its, start) if its == store && overlaps(start))
    });
    found.map(|touch| touch.lane)
}

/// How many pending writes there are to a place in shared memory.
fn pending_writes(stepper: &Stepper, place: Place) -> usize {
    let Place::Memory(Store::Shared(block), address) = place else {
        return 0;
    };
    let pending = stepper
        .pending(block)
        .into_iter()
        .filter(|it| it.writes && !it.is_tensor);
    pending
        .filter(|it| it.runs.iter().any(|run| run.contains(&(address as u32))))
        .count()
}

/// The last write in this launch before a moment.
fn last_write(
    timeline: &mut Timeline,
    place: Place,
    bytes: u32,
    before: u64,
) -> Result<Option<Write>> {
    let (code, launch) = (timeline.code.clone(), timeline.number);
    // The warp that can write it, or if it `is_common`, one of the cluster that can.
    let (owner, is_common) = match place {
        Place::Register(it, _) | Place::Flag(it, _) | Place::Memory(Store::Local(it), _) => {
            (Some(it.warp), false)
        }
        Place::Memory(Store::Shared(block) | Store::Tensor(block), _) => {
            (Some(WarpId { block, warp: 0 }), true)
        }
        Place::Memory(Store::Global, _) => (None, true),
        Place::Memory(Store::Constant(_), _) => return Ok(None),
    };
    let strides = code.strides(|index| match place {
        Place::Register(_, reg) | Place::Flag(_, reg) => {
            code.uses(index, Usage::Written).any(|it| it.reg == reg)
        }
        Place::Memory(store, _) => writes_memory(&code, index, store),
    });
    let step = |stepper: &mut Stepper, most: u64| {
        let (warp, time) = (stepper.machine().running(), stepper.machine().now());
        let cluster = |warp: WarpId| stepper.launch().cluster_of(warp.block).0;
        let stride =
            match owner.is_none_or(|it| it == warp || is_common && cluster(it) == cluster(warp)) {
                true => strides[stepper.next_instruction(warp).unwrap_or(0) as usize],
                false => most,
            };
        if stride > 0 {
            stepper.advance(stride.min(most));
            return None;
        }
        let ((index, lanes), count) = (
            lanes_of_next(stepper, &code),
            stepper.machine().executed(stepper.launch(), warp),
        );
        let is_compared = !is_common || code.ops(index).iter().any(is_unseen);
        let state = |stepper: &mut Stepper| {
            is_compared
                .then(|| Some((place.get(stepper, bytes)?, pending_writes(stepper, place))))
                .flatten()
        };
        let old = state(stepper);
        stepper.observe();
        let changed = old
            .zip(state(stepper))
            .is_some_and(|(old, new)| old.0 != new.0 || old.1 < new.1);
        if stepper
            .machine()
            .finding()
            .is_some_and(|it| !matches!(it.cause, Cause::Deadlock(_)))
            && !changed
        {
            return None;
        }
        let lane = match place {
            Place::Register(Thread { lane, .. }, reg) | Place::Flag(Thread { lane, .. }, reg) => {
                let picks = |op: &MicroOp| {
                    matches!(
                        op,
                        MicroOp::Indexed(_) | MicroOp::CrossLane(CrossLane::Write { .. })
                    )
                };
                let takes_part = match reg.is_vector() || matches!(place, Place::Flag(..)) {
                    true => lanes >> lane & 1 != 0,
                    false => {
                        lanes != 0
                            || code.program().instructions[code.index(index)].guard == Flag::TRUE
                    }
                };
                (changed || takes_part && !code.ops(index).iter().any(picks)).then_some(lane)
            }
            Place::Memory(..) => writer(stepper, &code, warp, place, bytes)
                .or(changed.then_some(lanes.trailing_zeros() % 64)),
        };
        Some(Write {
            time,
            position: Position {
                launch,
                warp,
                count: count?,
            },
            index,
            lane: lane?,
        })
    };
    let is_too_early = |machine: &warpsim_sim::stepper::Machine, launch: &_| {
        let first = |it: WarpId| WarpId {
            block: warpsim_sim::Launch::peer(launch, it.block, 0),
            warp: 0,
        };
        owner.is_some_and(|it| {
            machine.executed(launch, if is_common { first(it) } else { it }) == Some(0)
        })
    };
    let addresses = match place {
        Place::Memory(Store::Global, address) => {
            Some(address..address.saturating_add(bytes.into()))
        }
        _ => None,
    };
    let addresses = addresses.as_ref().map(std::slice::from_ref);
    timeline.search_writes(before, addresses, is_too_early, step)
}

enum Origin {
    /// With the timeline of its launch, if that is an earlier one.
    Written(Write, Option<Box<Timeline>>),
    Other(String),
}

fn origin(
    player: &mut Player,
    timeline: &mut Timeline,
    place: Place,
    bytes: u32,
    before: u64,
) -> Result<Origin> {
    timeline.seek(before)?;
    let value = timeline.look(|stepper| place.get(stepper, bytes));
    if let Some(write) = last_write(timeline, place, bytes, before)? {
        return Ok(Origin::Written(write, None));
    }
    let address = match place {
        Place::Memory(Store::Global, address) => address,
        Place::Memory(Store::Constant(_), _) => {
            return Ok(Origin::Other("set by the launch".into()));
        }
        _ => return Ok(Origin::Other("never written by an instruction".into())),
    };
    let mut next = timeline.number;
    for launch in (0..timeline.number).rev() {
        if player.trace.launches[launch]
            .buffer_at(address)
            .is_some_and(|buffer| buffer.changed)
        {
            let mut earlier = player.timeline(launch)?;
            earlier.seek(u64::MAX)?;
            if earlier.look(|stepper| place.get(stepper, bytes)) != value {
                break;
            }
            let end = earlier.now();
            if let Some(write) = last_write(&mut earlier, place, bytes, end)? {
                return Ok(Origin::Written(write, Some(Box::new(earlier))));
            }
            next = launch;
        }
    }
    Ok(Origin::Other(format!(
        "an input: the host put it there before launch {next}"
    )))
}

fn describe(timeline: &Timeline, write: &Write) -> String {
    let (line, warp) = (timeline.code.line(write.index), write.position.warp);
    let place = line
        .place()
        .map_or(String::new(), |place| format!(", {place}"));
    format!(
        "{line}  at {}, {}{place}",
        write.position,
        view::thread(
            timeline,
            Thread {
                warp,
                lane: write.lane
            }
        )
    )
}

struct Tree<'a> {
    player: &'a mut Player,
    out: &'a mut String,
    /// The writes that have been followed, by launch and moment.
    seen: HashSet<(usize, u64, Place)>,
    depth: u64,
}

impl Tree<'_> {
    fn node(
        &mut self,
        timeline: &mut Timeline,
        place: Place,
        ty: Type,
        before: u64,
        level: u64,
    ) -> Result<()> {
        timeline.seek(before)?;
        let bits = timeline.look(|stepper| {
            place
                .get(stepper, 8)
                .or_else(|| place.get(stepper, ty.bytes))
        });
        let indent = "  ".repeat(level as usize);
        let name = place.name(&timeline.code, &timeline.record, ty);
        let (write, mut earlier) = match origin(self.player, timeline, place, ty.bytes, before)? {
            Origin::Written(write, earlier) => (write, earlier),
            Origin::Other(text) => {
                let value = bits.map_or("?".into(), |bits| ty.show(bits));
                *self.out += &format!("{indent}{name} = {value}  <- {text}\n");
                return Ok(());
            }
        };
        let timeline = earlier.as_deref_mut().unwrap_or(timeline);
        let made = timeline
            .code
            .ops(write.index)
            .iter()
            .rev()
            .find_map(floats::result);
        let ty = made
            .filter(|made| ty == Type::B32 && *made == Type::F32)
            .unwrap_or(ty);
        let value = bits.map_or("?".into(), |bits| ty.show(bits));
        *self.out += &format!(
            "{indent}{name} = {value}  <- {}\n",
            describe(timeline, &write)
        );
        timeline.seek(write.time)?;
        let inputs = flow::inputs(timeline, &write, place, ty)?;
        let is_new = self.seen.insert((timeline.number, write.time, place));
        if !inputs.is_empty() && (!is_new || level >= self.depth || self.seen.len() > MOST_NODES) {
            *self.out += &format!("{indent}  {}\n", if is_new { "..." } else { "(as above)" });
            return Ok(());
        }
        for input in inputs {
            match input {
                Input::Place(place, ty) => self.node(timeline, place, ty, write.time, level + 1)?,
                Input::Note(text) => *self.out += &format!("{indent}  {text}\n"),
            }
        }
        Ok(())
    }
}

impl Debugger {
    pub(super) fn who_wrote(&mut self, words: Words) -> Result<()> {
        let ((place, ty), now) = (self.place(words.rest)?, self.timeline.now());
        let value = ty.show(
            self.timeline
                .look(|stepper| place.read(stepper, ty.bytes))?,
        );
        let text = self.timeline.excursion(|timeline| {
            Ok(
                match origin(&mut self.player, timeline, place, ty.bytes, now)? {
                    Origin::Written(write, earlier) => format!(
                        "written by {}",
                        describe(earlier.as_deref().unwrap_or(timeline), &write)
                    ),
                    Origin::Other(text) => text,
                },
            )
        })?;
        self.say(format_args!("{} = {value}\n{text}", words.rest));
        Ok(())
    }

    pub(super) fn why(&mut self, words: Words) -> Result<()> {
        let ((place, ty), now) = (self.place(words.rest)?, self.timeline.now());
        self.timeline
            .look(|stepper| place.read(stepper, ty.bytes))?;
        let depth = if words.format.is_empty() {
            DEFAULT_DEPTH
        } else {
            parse(words.format)?
        };
        let mut tree = Tree {
            player: &mut self.player,
            out: &mut self.out,
            seen: HashSet::new(),
            depth,
        };
        self.timeline
            .excursion(|timeline| tree.node(timeline, place, ty, now, 0))
    }
}
