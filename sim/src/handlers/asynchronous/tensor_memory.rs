//! Tensor memory: its allocation, and what moves data in, out and within it.

use super::{Done, Perform, wide};
use crate::handlers::{Handlers, Run, Step, handler};
use crate::ir::{AsyncOp, BLOCK_STRIDE, CopyShape, Fragment, FragmentShape, Queue, TensorMemoryOp};
use crate::machine::{COLUMNS, Context, Sleep, Span, Use};
use crate::matrix::tile::{Tile, unpack};
use crate::simd::{Row, Simd, lanes_of};
use crate::{AccessKind, Cause};

/// A warp reaches a quarter of the rows, and the allocator deals in as many columns.
const QUARTER: u32 = 32;
const UNITS: u32 = COLUMNS / 32;

pub(super) fn choose(handlers: Handlers, op: TensorMemoryOp) -> Run {
    match op {
        TensorMemoryOp::Load(_) | TensorMemoryOp::Store(_) => handlers.of::<MoveFragment>(),
        _ => handlers.of::<Perform>(),
    }
}

pub(super) fn perform<S: Simd, const W: usize>(step: &mut Step<S, W>, op: TensorMemoryOp) -> Done {
    let first = step
        .operation()
        .src
        .first()
        .map_or(0, |_| step.listed(0, 0));
    let instruction = step.op.instruction;
    match op {
        TensorMemoryOp::AwaitStores => step.context().complete_stores(),
        TensorMemoryOp::Allocate { aligned, paired } => {
            let unit = allocate(step.context(), instruction, first, aligned, paired)?;
            step.set_word(step.results()[0], unit.unwrap_or(0));
            step.set_whole_flag(step.op.flags_out[0], if unit.is_some() { !0 } else { 0 });
        }
        TensorMemoryOp::Free => {
            let (rank, members) = (step.context().rank(), &mut step.context().commons().members);
            members[rank].units &= first;
            // A pair's allocation waits for both blocks.
            members.iter_mut().for_each(|member| member.freed = true);
        }
        TensorMemoryOp::Copy { shape, paired } => {
            let tile = Tile::decode(
                "source matrix descriptor",
                wide(step.listed(1, 0), step.listed(2, 0)),
                false,
            )?;
            for rank in step.context().ranks(paired)? {
                copy(step.context(), instruction, rank, first, tile, shape)?;
            }
        }
        TensorMemoryOp::Shift { paired } => {
            let (context, columns) = (step.context(), columns(first, 8)?);
            for rank in context.ranks(paired)? {
                context.hold(
                    Queue::TensorCore,
                    instruction,
                    Span::tensor(rank, columns.clone(), !0, Use::Write),
                )?;
                context.commons().tensor_memory(rank).shift(columns.clone());
            }
        }
        TensorMemoryOp::Load(_) | TensorMemoryOp::Store(_) => {
            unreachable!("it has a handler of its own")
        }
    }
    Ok(())
}

fn allocate(
    context: &mut Context,
    instruction: u32,
    count: u32,
    aligned: bool,
    paired: bool,
) -> Result<Option<u32>, Cause> {
    if !(1..=UNITS).contains(&count) {
        return Err(Cause::Illegal(format!(
            "{} columns of tensor memory are asked for",
            32 * i64::from(count as i32)
        )));
    }
    let (ranks, origin) = (context.ranks(paired)?, (instruction, context.warp));
    let members = &mut context.commons().members[ranks];
    let taken = members.iter().fold(0, |taken, member| taken | member.units);
    let (run, step) = (
        (1 << count) - 1,
        if aligned {
            count.next_power_of_two()
        } else {
            1
        },
    );
    let first = (0..=UNITS - count)
        .step_by(step as usize)
        .find(|first| taken >> first & run == 0);
    match first {
        Some(first) => {
            for member in members {
                (member.units, member.allocated_by) = (member.units | run << first, origin);
            }
        }
        None => context.sleep(Sleep::Columns),
    }
    Ok(first)
}

/// So many columns from an address on, if they exist.
pub(crate) fn columns(address: u32, count: u32) -> Result<std::ops::Range<u32>, Cause> {
    let (row, column) = (address >> 16, address & 0xffff);
    if column + count > COLUMNS || row >= 4 * QUARTER {
        return Err(Cause::OutsideTensorMemory {
            row,
            column,
            columns: count,
        });
    }
    Ok(column..column + count)
}

/// The `count` rows from an address's place in a quarter, if they stay in it.
fn rows_in_quarter(address: u32, count: u32) -> Result<u32, Cause> {
    let first = (address >> 16) % QUARTER;
    if first + count > QUARTER {
        return Err(Cause::Illegal(format!(
            "{count} lanes of tensor memory from lane {} leave their group of 32",
            address >> 16
        )));
    }
    Ok((u32::MAX >> (32 - count)) << first)
}

fn copy(
    context: &mut Context,
    instruction: u32,
    rank: usize,
    address: u32,
    tile: Tile,
    shape: CopyShape,
) -> Result<(), Cause> {
    let (columns, rows) = (
        columns(address, 4 * u32::from(shape.chunks))?,
        rows_in_quarter(address, shape.rows.into())?,
    );
    let mut reads = Vec::new();
    for (quarter, first) in shape.first_rows.into_iter().enumerate() {
        for along in 0..u32::from(shape.chunks) {
            let offsets: [u32; 32] =
                std::array::from_fn(|row| tile.chunk(usize::from(first) + row, along as usize));
            for (&offset, row) in offsets.iter().zip(lanes_of(rows.into())) {
                context.locate_shared(
                    rank as u32 * BLOCK_STRIDE + offset,
                    16,
                    16,
                    AccessKind::Load,
                )?;
                let (shared, tensor) = context.commons().memories(rank);
                let mut chunk = shared.as_chunks().0[offset as usize / 16];
                if shape.bits < 8 {
                    // A code is centred on the bits of a 6-bit one.
                    chunk = unpack(chunk, shape.bits.into()).map(|code| code << (6 - shape.bits));
                }
                for (word, bytes) in chunk.as_chunks().0.iter().enumerate() {
                    tensor[(columns.start + 4 * along) as usize + word][32 * quarter + row] =
                        u32::from_le_bytes(*bytes);
                }
            }
            reads.push(Span::lanes(
                rank,
                offsets,
                rows >> rows.trailing_zeros(),
                16,
                Use::Read,
            ));
        }
    }
    let written = Span::tensor(
        rank,
        columns,
        u128::MAX / u128::from(u32::MAX) * u128::from(rows),
        Use::Write,
    );
    reads
        .into_iter()
        .chain([written])
        .try_for_each(|span| context.hold(Queue::TensorCore, instruction, span))
}

impl Fragment {
    /// How many rows and unpacked columns it covers, and the lanes that take part.
    pub fn extent(self) -> (u32, u32, u64) {
        let registers = u32::from(self.registers);
        match self.shape {
            FragmentShape::Rows => (32, registers, !0),
            FragmentShape::HalfRows { upper } => {
                (16, registers, if upper { 0xffff_0000 } else { 0xffff })
            }
            FragmentShape::Quads { .. } => (16, 2 * registers, !0),
        }
    }

    /// The row and the column of one lane of one register.
    #[inline(always)]
    pub fn place(self, register: usize, lane: usize) -> (usize, usize) {
        let (quad, member) = (lane / 4, lane % 4);
        match self.shape {
            FragmentShape::Rows => (lane, register),
            FragmentShape::HalfRows { .. } => (lane % 16, register),
            FragmentShape::Quads { columns: 2 } => {
                (quad + 8 * (member % 2), 2 * register + member / 2)
            }
            FragmentShape::Quads { columns: 4 } => {
                (quad + 8 * (register % 2), register / 2 * 4 + member)
            }
            FragmentShape::Quads { .. } => (
                quad + 8 * (register / 2 % 2),
                register / 4 * 8 + 2 * member + register % 2,
            ),
        }
    }
}

handler! {
    vector MoveFragment |mut step| {
        let done = match step.operation().op {
            AsyncOp::TensorMemory(TensorMemoryOp::Load(fragment)) => move_fragment(&mut step, fragment, Use::Read),
            AsyncOp::TensorMemory(TensorMemoryOp::Store(fragment)) => move_fragment(&mut step, fragment, Use::Write),
            _ => unreachable!(),
        };
        step.conclude(done)
    }
}

/// A warp's quarter comes from its number, whatever the address says.
#[inline(always)]
fn move_fragment<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    fragment: Fragment,
    usage: Use,
) -> Done {
    let ([address], (height, width, lanes)) = (step.scalars(), fragment.extent());
    let (columns, rows) = (
        columns(address, width << u32::from(fragment.packed))?,
        rows_in_quarter(address, height)?,
    );
    let (mask, results, instruction) = (step.mask & lanes, step.results(), step.op.instruction);
    let context = step.context();
    let (rank, quarter) = (context.rank(), context.warp % 4 * QUARTER);
    let (top, left) = (
        (quarter + rows.trailing_zeros()) as usize,
        columns.start as usize,
    );
    let span = Span::tensor(rank, columns, u128::from(rows) << quarter, usage);
    context.check_allocated(&span)?;
    context.check(&span).map_err(|(cause, _)| cause)?;
    if usage == Use::Write {
        context.hold_store(instruction, span);
    }
    let is_plain =
        fragment.shape == FragmentShape::Rows && !fragment.packed && mask == Step::<S, W>::FULL;
    for register in 0..fragment.registers.into() {
        let mut row = if usage == Use::Write {
            step.listed_row(1 + register)
        } else {
            *step.row(results[register])
        };
        let tensor = step.context().commons().tensor_memory(rank);
        if is_plain {
            let cells = &mut tensor[left + register][top..][..W];
            match usage {
                Use::Read => {
                    row = Row::from_fn(
                        #[inline(always)]
                        |lane| cells[lane],
                    )
                }
                Use::Write => cells
                    .iter_mut()
                    .enumerate()
                    .for_each(|(lane, cell)| *cell = row[lane]),
            }
        } else {
            for lane in lanes_of(mask) {
                let (down, across) = fragment.place(register, lane);
                let (at, word) = (top + down, &mut row[lane]);
                match (usage, fragment.packed) {
                    (Use::Read, false) => *word = tensor[left + across][at],
                    (Use::Write, false) => tensor[left + across][at] = *word,
                    (Use::Read, true) => {
                        *word = tensor[left + 2 * across][at] & 0xffff
                            | tensor[left + 2 * across + 1][at] << 16
                    }
                    (Use::Write, true) => {
                        tensor[left + 2 * across][at] = *word & 0xffff;
                        tensor[left + 2 * across + 1][at] = *word >> 16;
                    }
                }
            }
        }
        if usage == Use::Read {
            *step.row_mut(results[register]) = row;
        }
    }
    Ok(())
}
