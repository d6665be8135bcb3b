//! Memory that is used while asynchronous work on it is pending.

use warpsim_sim::ir::{AsyncOp, Direction, Matrix, MicroOp, Program, Route, TensorMemoryOp};
use warpsim_sim::{Conflict, Contested};

use super::waiting::{line, of_rank, rank_in};
use super::{Finding, FindingKind, Scene};
use crate::Listing;

/// How to wait for the work that a micro-op starts.
fn remedy(op: &MicroOp) -> Option<&'static str> {
    const TENSOR_CORE: &str = "`tcgen05.commit` it, and wait on that mbarrier";
    Some(match op {
        MicroOp::Matrix(Matrix::Product(_)) => "commit it, and cover it with `wgmma.wait_group`",
        MicroOp::Matrix(Matrix::Tensor(_)) => TENSOR_CORE,
        MicroOp::Store { .. } => "cover it with `s_waitcnt vmcnt`",
        MicroOp::Async(operation) => match operation.op {
            AsyncOp::CopyLanes { .. } => "commit it, and cover it with `cp.async.wait_group`",
            AsyncOp::CopyBulk {
                route: Route::SharedToGlobal,
                ..
            }
            | AsyncOp::CopyTensor {
                direction: Direction::Store(_),
                ..
            } => "commit it, and cover it with `cp.async.bulk.wait_group.read`",
            AsyncOp::TensorMemory(TensorMemoryOp::Store(_)) => "cover it with `tcgen05.wait::st`",
            AsyncOp::TensorMemory(_) => TENSOR_CORE,
            _ => "wait on its mbarrier",
        },
        _ => return None,
    })
}

fn fix(program: &Program, producer: u64) -> Option<&'static str> {
    let instruction = &program.instructions[program.index_of(producer)? as usize];
    program.ops_of(instruction).iter().find_map(remedy)
}

pub(super) fn hazard(conflict: &Conflict, scene: &Scene, listing: &Listing) -> Finding {
    let place = match conflict.place {
        Contested::Shared(address) => format!("shared memory at {address:#x}"),
        Contested::TensorColumn(column) => format!("column {column} of tensor memory"),
    };
    let access = if conflict.writes { "written" } else { "read" };
    let pending = if conflict.pending_writes {
        "writing"
    } else {
        "reading"
    };
    let remedy = fix(scene.program, conflict.instruction).unwrap_or("wait for it");
    let fix = format!("{remedy}; a warp that does not wait itself needs a barrier after that");
    let related = listing.locate(conflict.instruction);
    let message = format!(
        "{place} is {access} while asynchronous work may still be {pending} it\n  fix: {fix}\n  warp {}{} started that work{}",
        conflict.warp,
        of_rank(rank_in(scene.launch, conflict.rank)),
        line(&related),
    );
    Finding {
        related,
        fix: Some(fix),
        ..Finding::new(FindingKind::Hazard, message)
    }
}
