//! Where each byte comes from, in the operations that only move or rearrange data.

use warpsim_sim::ir::{
    Arrangement, Async, AsyncOp, Direction, Fragment, Matrix, MicroOp, Reg, Route, TensorMemoryOp,
    Value,
};
use warpsim_sim::matrix::Tile;
use warpsim_sim::stepper::{Stepper, Touch, WarpId};

use super::terms::distance;
use crate::Result;
use crate::debug::place::{Place, Store, Thread};
use crate::number::{Type, members};
use crate::replay::{Code, Timeline};

fn byte_of(warp: WarpId, reg: Reg, lane: usize, byte: usize) -> Place {
    let lane = lane as u32;
    Place::Register(Thread { warp, lane }, reg, 0).plus(byte as u64)
}

/// The byte that a rearrangement puts at a place. One that it unpacks starts in that byte.
pub fn arranged(op: &Matrix, place: Place) -> Option<Place> {
    let Place::Register(Thread { warp, lane }, reg, byte) = place else {
        return None;
    };
    let (lane, byte) = (lane as usize, usize::from(byte));
    // A fragment is 8 rows of 16 bytes, in which half-words may be transposed.
    let turned = |row: usize, at: usize| (row / 8 * 8 + at / 2, row % 8 * 2 + at % 2);
    let (rows, fragments, count, arrangement, to_rows) = match *op {
        Matrix::Arrange {
            rows,
            fragments,
            count,
            arrangement,
            to_rows,
        } => (rows, fragments, count, arrangement, to_rows),
        Matrix::Transpose { value, .. } if let Value::Reg(from) = value.value => {
            let (row, at) = turned(lane / 4, lane % 4 * 4 + byte);
            return Some(byte_of(warp, from, 4 * row + at / 4, at % 4));
        }
        _ => return None,
    };
    let (row, at) = match to_rows {
        true => (lane, 4 * distance(Some(rows), reg)? + byte),
        false => (
            8 * distance(fragments, reg)? + lane / 4,
            lane % 4 * 4 + byte,
        ),
    };
    let (row, at) = match arrangement {
        Arrangement::Rows { bits } => (row, at * usize::from(bits) / 8),
        Arrangement::HalfColumns => turned(row, at),
        Arrangement::ByteColumns { bits } => (row & 16 | at, row % 16 * usize::from(bits) / 8),
        Arrangement::PairedByteColumns => {
            (row & !7 | at & 7, row % 8 / 2 * 4 + at / 8 * 2 + row % 2)
        }
    };
    Some(match to_rows {
        true => byte_of(
            warp,
            fragments?.plus((row / 8 % usize::from(count)) as u16),
            row % 8 * 4 + at / 4,
            at % 4,
        ),
        false => byte_of(warp, rows, row, at),
    })
}

/// Where in tensor memory a load or a store has one byte of a register.
pub fn in_tensor(
    stepper: &Stepper,
    op: &Async,
    fragment: Fragment,
    Thread { warp, lane }: Thread,
    (register, byte): (usize, u64),
) -> Option<Place> {
    let address = u64::from(stepper.source(warp, op.src[0], 0)?);
    let (down, across) = fragment.place(register, lane as usize);
    let row = u64::from(warp.warp) % 4 * 32 + (address >> 16) % 32 + down as u64;
    let (across, byte) = match fragment.packed {
        true => (2 * across as u64 + byte / 2, byte % 2),
        false => (across as u64, byte),
    };
    (fragment.extent().2 >> lane & 1 != 0)
        .then(|| Place::tensor(warp.block, row, (address & 0xffff) + across).plus(byte))
}

/// The byte that a store, a copy or a shift puts at a place in tensor memory, if it writes there.
pub fn into_tensor(
    stepper: &Stepper,
    (warp, lanes): (WarpId, u64),
    op: &Async,
    place: Place,
) -> Option<Place> {
    let ((block, row, column), AsyncOp::TensorMemory(kind)) = (place.in_tensor()?, op.op) else {
        return None;
    };
    let word = |at: usize| Some(u64::from(stepper.source(warp, *op.src.get(at)?, 0)?));
    let (address, launch) = (word(0)?, stepper.launch());
    let (across, byte) = (column.checked_sub(address & 0xffff)?, place.address()? % 4);
    let reaches = |paired: bool| {
        let rank = |block| launch.cluster_of(block).1 | usize::from(paired);
        launch.peer(block, 0) == launch.peer(warp.block, 0) && rank(block) == rank(warp.block)
    };
    match kind {
        TensorMemoryOp::Store(fragment)
            if reaches(false) && row / 32 == u64::from(warp.warp % 4) =>
        {
            let bytes = (0..fragment.registers.into())
                .flat_map(|register| (0..4).map(move |at| (register, at)));
            let mut all = bytes.flat_map(|it| members(lanes).map(move |lane| (lane, it)));
            let (lane, (register, at)) = all.find(|&(lane, it)| {
                it.1 % 2 == byte % 2
                    && in_tensor(stepper, op, fragment, Thread { warp, lane }, it) == Some(place)
            })?;
            match op.src[1 + register].value {
                Value::Reg(reg) => Some(byte_of(warp, reg, lane as usize, at as usize)),
                _ => Some(place),
            }
        }
        TensorMemoryOp::Copy { shape, paired }
            if reaches(paired) && across < 4 * u64::from(shape.chunks) =>
        {
            let down = (row % 32)
                .checked_sub((address >> 16) % 32)
                .filter(|&it| it < shape.rows.into())?;
            let tile = Tile::decode("descriptor", word(2)? << 32 | word(1)?, false).ok()?;
            let line = usize::from(shape.first_rows[row as usize / 32]) + down as usize;
            let inside = (across % 4 * 4 + byte) * u64::from(shape.bits) / 8;
            Some(Place::Memory(
                Store::Shared(block),
                u64::from(tile.chunk(line, across as usize / 4)) + inside,
            ))
        }
        TensorMemoryOp::Shift { paired } if reaches(paired) && across < 8 && row % 32 < 31 => {
            Some(Place::tensor(block, row + 1, column).plus(byte))
        }
        _ => None,
    }
}

/// Whether it is a copy, and if so, whether that is to global memory.
pub fn copies_out(op: &MicroOp) -> Option<bool> {
    match op {
        MicroOp::Async(it) => match it.op {
            AsyncOp::CopyLanes { .. } => Some(false),
            AsyncOp::CopyBulk { route, .. } => Some(route == Route::SharedToGlobal),
            AsyncOp::CopyTensor { direction, .. } => Some(matches!(direction, Direction::Store(_))),
            _ => None,
        },
        _ => None,
    }
}

/// The touches of the instruction that has just been observed, but for a copy's reading of its map.
pub fn data_touches<'t>(stepper: &'t Stepper, code: &Code) -> &'t [Touch] {
    let has_map = |touch: &Touch| {
        let op = &code.program().ops[touch.micro_op as usize];
        matches!(op, MicroOp::Async(it) if matches!(it.op, AsyncOp::CopyTensor { .. }))
    };
    let touches = stepper.touches();
    &touches[usize::from(touches.first().is_some_and(has_map))..]
}

/// Finds the source of the copy that is about to run, in any layout: it runs the copy on words that
/// are their own addresses. `None` if the copy fills the place in, or changes the value on the way.
pub fn copied_from(timeline: &mut Timeline, place: Place, ty: Type) -> Result<Option<Place>> {
    let (code, warp) = (timeline.code.clone(), timeline.machine().running());
    let Place::Memory(store, address) = place else {
        return Ok(None);
    };
    let (pieces, value) = timeline.try_out(|stepper| {
        stepper.observe();
        (
            data_touches(stepper, &code).to_vec(),
            place.get(stepper, ty.bytes),
        )
    })?;
    let from_global = store != Store::Global && !pieces.is_empty();
    let tags = |first: u64, bytes: usize| {
        (first & !3..)
            .step_by(4)
            .flat_map(|at| (at as u32).to_le_bytes())
            .take(bytes)
    };
    let tag = timeline.try_out(|stepper| {
        if from_global {
            for it in &pieces {
                let tags = Vec::from_iter(tags(it.address, it.bytes as usize));
                stepper.memory().write(it.address, &tags).ok()?;
            }
        } else {
            let shared = stepper.shared(warp.block)?;
            let all = tags(0, shared.len());
            shared
                .iter_mut()
                .zip(all)
                .for_each(|(byte, tag)| *byte = tag);
        }
        stepper.observe();
        Place::Memory(store, address & !3).get(stepper, 4)
    })?;
    let source = tag.and_then(|tag| match from_global {
        true => pieces.iter().find_map(|it| {
            let offset = (tag as u32).wrapping_sub(it.address as u32);
            (offset < it.bytes)
                .then(|| Place::Memory(Store::Global, it.address + u64::from(offset)))
        }),
        false => Some(Place::Memory(Store::Shared(warp.block), tag)),
    });
    let source = source.map(|it| it.plus(address % 4));
    Ok(source.filter(|source| timeline.look(|stepper| source.get(stepper, ty.bytes)) == value))
}
