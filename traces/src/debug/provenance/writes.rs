//! Finding the last write to a place, within one launch.

use warpsim_sim::ir::{CrossLane, Flag, Matrix, MicroOp, Space, Usage};
use warpsim_sim::stepper::{Machine, Stepper, WarpId};
use warpsim_sim::{AccessKind, Cause, Launch};

use super::moves;
use super::terms::Multiplied;
use crate::Result;
use crate::debug::place::{Place, Store, Thread};
use crate::replay::{Code, Position, Timeline, lanes_of_next};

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

/// The highest lane that wrote to a place, or with `reads`, that read it, in the instruction that has
/// just been observed.
pub fn toucher(
    stepper: &Stepper,
    code: &Code,
    warp: WarpId,
    (place, bytes): (Place, u32),
    reads: bool,
) -> Option<u32> {
    let Place::Memory(store, address) = place else {
        return None;
    };
    let found = moves::data_touches(stepper, code).iter().rfind(|touch| {
        let counts = match touch.kind {
            None => moves::copies_out(&code.program().ops[touch.micro_op as usize]) == Some(!reads),
            Some(kind) => kind == AccessKind::Atomic || (kind == AccessKind::Load) == reads,
        };
        let overlaps = |start: u64| {
            start < address.saturating_add(bytes.into())
                && address < start.saturating_add(touch.bytes.into())
        };
        let own = Place::touched(stepper, warp, touch);
        counts && matches!(own, Place::Memory(its, start) if its == store && overlaps(start))
    });
    found.map(|touch| touch.lane)
}

/// The same for tensor memory, which touches do not list.
fn tensor_writer(
    stepper: &Stepper,
    ops: &[MicroOp],
    (warp, lanes): (WarpId, u64),
    place: Place,
) -> Option<u32> {
    let first = (lanes != 0 && place.in_tensor().is_some()).then_some(lanes.trailing_zeros())?;
    ops.iter().find_map(|op| match op {
        MicroOp::Matrix(op) => Multiplied::new(stepper, warp, op)?
            .writes(place)
            .then_some(first),
        MicroOp::Async(op) => match moves::into_tensor(stepper, (warp, lanes), op, place)? {
            Place::Register(thread, ..) => Some(thread.lane),
            _ => Some(first),
        },
        _ => None,
    })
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
pub fn last_write(
    timeline: &mut Timeline,
    place: Place,
    bytes: u32,
    before: u64,
) -> Result<Option<Write>> {
    let (code, launch) = (timeline.code.clone(), timeline.number);
    // The warp that can write it, or if it `is_common`, one of the cluster that can.
    let (owner, is_common) = match place {
        Place::Register(it, ..) | Place::Flag(it, _) | Place::Memory(Store::Local(it), _) => {
            (Some(it.warp), false)
        }
        Place::Memory(Store::Shared(block) | Store::Tensor(block), _) => {
            (Some(WarpId { block, warp: 0 }), true)
        }
        Place::Memory(Store::Global, _) => (None, true),
        Place::Memory(Store::Constant(_), _) => return Ok(None),
    };
    let strides = code.strides(|index| match place {
        Place::Register(_, reg, _) | Place::Flag(_, reg) => {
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
        let state = |stepper: &Stepper| {
            is_compared
                .then(|| Some((place.get(stepper, bytes)?, pending_writes(stepper, place))))
                .flatten()
        };
        let old = state(stepper);
        stepper.observe();
        let changed = old
            .zip(state(stepper))
            .is_some_and(|(old, new)| old.0 != new.0 || old.1 < new.1);
        // An instruction that faults writes nothing.
        let finding = stepper.machine().finding();
        let is_own = |it: &&warpsim_sim::Finding| it.instruction == code.line(index).address;
        let cause = finding.filter(is_own).map(|it| &it.cause);
        if !changed
            && cause.is_some_and(|it| !matches!(it, Cause::Deadlock(_) | Cause::Stopped(..)))
        {
            return None;
        }
        let lane = match place {
            Place::Register(Thread { lane, .. }, reg, _)
            | Place::Flag(Thread { lane, .. }, reg) => {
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
            Place::Memory(..) => toucher(stepper, &code, warp, (place, bytes), false)
                .or_else(|| tensor_writer(stepper, code.ops(index), (warp, lanes), place))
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
    let is_too_early = |machine: &Machine, launch: &Launch| {
        let first = |it: WarpId| WarpId {
            block: launch.peer(it.block, 0),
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
