//! Deadlocks, and where the warps of a stopped launch were.

use std::collections::BTreeSet;

use warpsim_sim::check::Reason;
use warpsim_sim::{self as core, Awaited, Clue, Launch, PhaseBarrier};

use super::{Finding, FindingKind, Instruction, Scene, Waiter, release};
use crate::Listing;
use crate::words::{count, numbered};

fn members(mask: u64) -> Vec<u32> {
    (0..64).filter(|bit| mask >> bit & 1 != 0).collect()
}

/// A line of a message that shows an instruction.
pub(super) fn line(instruction: &Option<Instruction>) -> String {
    instruction
        .as_ref()
        .map_or(String::new(), |at| format!("\n    at {}", shown(at)))
}

pub(super) fn shown(at: &Instruction) -> String {
    let source = at
        .source
        .as_ref()
        .map_or(String::new(), |line| format!("  ({line})"));
    format!("{:#06x}  {}{source}", at.address, at.text)
}

pub(super) fn of_rank(rank: Option<u32>) -> String {
    rank.map_or(String::new(), |rank| format!(" of rank {rank}"))
}

pub(super) fn rank_in(launch: &Launch, rank: u32) -> Option<u32> {
    (launch.blocks_per_cluster() > 1).then_some(rank)
}

fn awaited(awaited: &Awaited, launch: &Launch) -> String {
    match awaited {
        Awaited::Lanes(mask) => format!("{} of the same warp", numbered("lane", &members(*mask))),
        Awaited::Barrier {
            id,
            arrived,
            expected,
            missing_warps,
        } => {
            let missing = match missing_warps[..] {
                [] => "no other warp is left".to_owned(),
                _ => format!("missing {}", numbered("warp", missing_warps)),
            };
            format!("barrier {id}, which has {arrived} of {expected} threads ({missing})")
        }
        Awaited::Phase { address, state } => {
            let PhaseBarrier {
                expected,
                pending,
                bytes,
                odd_phase,
            } = *state;
            let size = count(bytes.unsigned_abs().into(), "byte");
            let bytes = if bytes < 0 {
                format!("{size} more than expected")
            } else {
                format!("{size} pending")
            };
            format!(
                "the mbarrier at {address:#x}, in phase {}, with {pending} of {} pending and {bytes}",
                u8::from(odd_phase),
                count(expected.into(), "arrival"),
            )
        }
        Awaited::Cluster { missing_warps } => {
            let late = (0..).zip(missing_warps).filter(|&(_, &warps)| warps != 0);
            let late = late.map(|(rank, &warps)| {
                numbered("warp", &members(warps)) + &of_rank(rank_in(launch, rank))
            });
            format!(
                "the cluster's barrier (missing {})",
                late.collect::<Vec<_>>().join("; ")
            )
        }
        Awaited::Team { missing_warps } => {
            format!(
                "{} to issue the warpgroup's matrix operation",
                numbered("warp", missing_warps)
            )
        }
        Awaited::Change => "a change in memory, in a loop that repeats itself".to_owned(),
        Awaited::Nothing => "its turn to run".to_owned(),
        Awaited::Registers => "other warps to give up registers".to_owned(),
        Awaited::TensorColumns => "columns of tensor memory to be freed".to_owned(),
    }
}

pub(super) fn deadlock(waiters: &[core::Waiter], scene: &Scene, listing: &Listing) -> Finding {
    let launch = scene.launch;
    let whole = rank_in(launch, 0).map_or("block", |_| "cluster");
    let mut message = format!("no thread of the {whole} can go on");
    if waiters
        .iter()
        .any(|waiter| waiter.waits_for == Awaited::Change)
    {
        message += ", and none that can run changes what its loops read";
        let resident = launch.resident_blocks;
        if launch.blocks() > resident.into() {
            message += &format!(
                "; only {resident} blocks run at once, and the rest wait for them to exit"
            );
        }
    }
    let mut described = describe(waiters, launch, listing);
    for (waiter, own) in waiters.iter().zip(&mut described) {
        if let Some(Clue::Polls { space, address, .. }) = waiter.clue {
            let place = scene.place(space, address);
            own.waits_for = format!("a change to {place}, in a loop that repeats itself");
        }
    }
    let notes = release::notes(waiters, &mut described, scene, listing);
    let mut finding = with_waiters(
        Finding::new(FindingKind::Deadlock, message),
        described,
        &notes,
    );
    for rank in 0..launch.blocks_per_cluster() {
        let is_gone = |&warp: &u32| waiters.iter().all(|it| (it.rank, it.warp) != (rank, warp));
        let warps = launch.threads_per_block().div_ceil(scene.program.lanes);
        let gone = Vec::from_iter((0..warps).filter(is_gone));
        if !gone.is_empty() {
            let (warps, rank) = (numbered("warp", &gone), of_rank(rank_in(launch, rank)));
            finding.message += &format!("\n  {warps}{rank}: exited");
        }
    }
    finding
}

pub(super) fn stopped(
    reason: Reason,
    waiters: &[core::Waiter],
    launch: &Launch,
    listing: &Listing,
) -> Finding {
    let (kind, message) = match reason {
        Reason::Instructions(most) => (
            FindingKind::Timeout,
            format!(
                "the launch passed its limit of {}",
                count(most, "warp instruction")
            ),
        ),
        Reason::Cycles(most) => (
            FindingKind::Timeout,
            format!("the launch passed its limit of {}", count(most, "cycle")),
        ),
        Reason::Time(time) => (
            FindingKind::Timeout,
            format!("the launch passed its limit of {time:?}"),
        ),
        Reason::Cancelled => (
            FindingKind::Interrupted,
            "the launch was stopped".to_owned(),
        ),
    };
    with_waiters(
        Finding::new(kind, message),
        describe(waiters, launch, listing),
        &[],
    )
}

fn describe(waiters: &[core::Waiter], launch: &Launch, listing: &Listing) -> Vec<Waiter> {
    let addresses = Vec::from_iter(BTreeSet::from_iter(waiters.iter().map(|it| it.instruction)));
    let located = listing.locate_all(&addresses);
    let describe = |waiter: &core::Waiter| Waiter {
        rank: rank_in(launch, waiter.rank),
        warp: waiter.warp,
        lanes: members(waiter.lanes),
        instruction: located[addresses.partition_point(|&it| it < waiter.instruction)].clone(),
        waits_for: awaited(&waiter.waits_for, launch),
        released_by: Vec::new(),
    };
    waiters.iter().map(describe).collect()
}

/// Lists the waiters. Each may have a note, which is shown the first time that it comes up.
fn with_waiters(finding: Finding, waiters: Vec<Waiter>, notes: &[String]) -> Finding {
    let mut at = 0;
    let mut message = finding.message.clone();
    let alike = |a: &Waiter, b: &Waiter| {
        *a == Waiter {
            warp: a.warp,
            ..b.clone()
        }
    };
    for group in waiters.chunk_by(alike) {
        let first = &group[0];
        let warps: Vec<_> = group.iter().map(|waiter| waiter.warp).collect();
        let (warps, lanes) = (numbered("warp", &warps), numbered("lane", &first.lanes));
        message += &format!(
            "\n  {warps}{}, {lanes}: waiting for {}",
            of_rank(first.rank),
            first.waits_for
        );
        message += &line(&first.instruction);
        message.extend(
            notes
                .get(at)
                .filter(|note| !notes[..at].contains(note))
                .cloned(),
        );
        at += group.len();
    }
    Finding {
        waiters,
        message,
        ..finding
    }
}
