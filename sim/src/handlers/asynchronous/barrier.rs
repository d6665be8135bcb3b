//! Arrivals at phase barriers, and tests of them.

use super::Done;
use crate::AccessKind;
use crate::handlers::{Step, handler};
use crate::ir::Queue;
use crate::machine::{Sleep, Update, barrier_bit};
use crate::simd::{Row, Simd, lanes_of};

/// Takes from `lanes` those whose address is the same as the lowest one's, and gives that.
#[inline(always)]
pub(super) fn take_alike<S: Simd, const W: usize>(
    lanes: &mut u64,
    addresses: &Row<S, W>,
) -> (u64, u32) {
    let address = addresses[lanes.trailing_zeros() as usize];
    let differences = Row::<S, W>::from_fn(
        #[inline(always)]
        |lane| addresses[lane] ^ address,
    );
    let alike = *lanes & !differences.test(!0);
    *lanes &= !alike;
    (alike, address)
}

/// What some lanes do together to one barrier.
fn update_of<S: Simd, const W: usize>(step: &Step<S, W>, lanes: u64) -> Update {
    lanes_of(lanes).fold(Update::default(), |sum, lane| Update {
        arrivals: sum.arrivals.saturating_add(step.listed(1, lane)),
        bytes: sum.bytes.saturating_add(step.listed(2, lane) as i32),
        ..sum
    })
}

pub(super) fn arrive<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    leaves: bool,
    names_lanes: bool,
) -> Done {
    let (addresses, mut left, results) = (step.listed_row(0), step.mask, step.results());
    let (instruction, warp) = (step.op.instruction, step.context().warp());
    while left != 0 {
        let (lanes, barrier) = take_alike(&mut left, &addresses);
        let update = Update {
            leaves,
            ..update_of(step, lanes)
        };
        let (context, blame) = (step.context(), |cause| {
            (cause, lanes.trailing_zeros() as usize)
        });
        context
            .locate_shared(barrier, 8, 8, AccessKind::Atomic)
            .map_err(blame)?;
        context.tell_phase(barrier, true);
        context.commons().note_signal(barrier, instruction, warp);
        let old = context
            .commons()
            .update_barrier(barrier, update)
            .map_err(blame)?;
        for lane in lanes_of(lanes) {
            step.row_mut(results[0])[lane] = if names_lanes { lanes } else { old } as u32;
            step.row_mut(results[1])[lane] = (old >> 32) as u32;
        }
    }
    Ok(())
}

pub(super) fn arrive_after<S: Simd, const W: usize>(
    step: &mut Step<S, W>,
    queue: Queue,
    multicast: bool,
) -> Done {
    let (addresses, mut left, instruction) =
        (step.listed_row(0), step.doers(), step.op.instruction);
    while left != 0 {
        let (lanes, address) = take_alike(&mut left, &addresses);
        let (update, blocks) = (update_of(step, lanes), multicast.then(|| step.listed(3, 0)));
        for barrier in step.spread(address, blocks)? {
            step.context()
                .signal(instruction, barrier, update, Vec::new(), Some(queue))?;
        }
    }
    Ok(())
}

pub(super) fn count_after<S: Simd, const W: usize>(step: &mut Step<S, W>, queue: Queue) -> Done {
    let (addresses, mut left, instruction) = (step.listed_row(0), step.mask, step.op.instruction);
    while left != 0 {
        let (lanes, address) = take_alike(&mut left, &addresses);
        let update = Update {
            arrivals: lanes.count_ones(),
            is_polled: true,
            ..Update::default()
        };
        step.context()
            .signal(instruction, address, update, Vec::new(), Some(queue))?;
    }
    Ok(())
}

handler! {
    vector TestPhase |mut step| {
        let done = test(&mut step);
        step.conclude(done)
    }
}

#[inline(always)]
fn test<S: Simd, const W: usize>(step: &mut Step<S, W>) -> Done {
    let (addresses, parities) = (step.listed_row(0), step.listed_row(1).top_bits());
    let (mut left, mut passed) = (step.mask, 0);
    let context = step.context();
    let warp = context.warp();
    let failed_before = context.commons().warps[warp].failed;
    let (mut tested, mut failed) = (0, 0);
    while left != 0 {
        let (lanes, barrier) = take_alike(&mut left, &addresses);
        let word = context
            .locate_shared(barrier, 8, 8, AccessKind::Load)
            .and_then(|_| context.commons().read_barrier(barrier))
            .map_err(|cause| (cause, lanes.trailing_zeros() as usize))?;
        let is_odd = word >> 63 != 0;
        passed |= lanes & if is_odd { !parities } else { parities };
        if lanes & passed != 0 {
            context.tell_phase(barrier, false);
        }
        tested |= barrier_bit(barrier);
        if lanes & !passed != 0 {
            failed |= barrier_bit(barrier);
            if failed_before & barrier_bit(barrier) != 0 {
                context.sleep(Sleep::Phase { barrier });
            }
        }
    }
    context.commons().warps[warp].failed = failed_before & !tested | failed;
    step.set_flag(0, passed);
    Ok(())
}
