//! Who could have let the waiters of a deadlock go on.

use std::collections::{BTreeMap, BTreeSet};

use warpsim_sim::check::{Release, releases};
use warpsim_sim::{self as core, Awaited, Clue, Launch};

use super::waiting::{of_rank, rank_in, shown};
use super::{Scene, Waiter};
use crate::Listing;
use crate::words::numbered;

/// How many instructions are shown for one waiter.
const MOST: usize = 3;

/// Who has an instruction still to run, likeliest to matter first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Ahead {
    /// These warps, which wait for something else.
    Others(String),
    Nobody,
    /// Only those that wait for it.
    Themselves,
}

fn ahead(release: &Release, waiter: &core::Waiter, all: &[core::Waiter], launch: &Launch) -> Ahead {
    let mut ranks = BTreeMap::<_, BTreeSet<_>>::new();
    for other in release.ahead_of.iter().map(|&at| &all[at]) {
        if (other.instruction, &other.waits_for) != (waiter.instruction, &waiter.waits_for) {
            ranks.entry(other.rank).or_default().insert(other.warp);
        }
    }
    let names = Vec::from_iter(ranks.into_iter().map(|(rank, warps)| {
        numbered("warp", &Vec::from_iter(warps)) + &of_rank(rank_in(launch, rank))
    }));
    match (names.is_empty(), release.ahead_of.is_empty()) {
        (false, _) => Ahead::Others(names.join(" and ")),
        (_, true) => Ahead::Nobody,
        _ => Ahead::Themselves,
    }
}

/// Fills in who could have released each of the `described`, and gives that in words.
pub(super) fn notes(
    waiters: &[core::Waiter],
    described: &mut [Waiter],
    scene: &Scene,
    listing: &Listing,
) -> Vec<String> {
    let mut located = BTreeMap::new();
    let mut locate = |at: u64| {
        located
            .entry(at)
            .or_insert_with(|| listing.locate(at))
            .clone()
    };
    let mut notes = Vec::new();
    let all = waiters
        .iter()
        .zip(described)
        .zip(releases(scene.program, waiters));
    for ((waiter, own), releases) in all {
        let (mut note, mut heard) = (String::new(), None);
        if let Some(Clue::Heard {
            rank,
            warp,
            instruction,
        }) = waiter.clue
            && let Some(at) = locate(instruction)
        {
            let rank = of_rank(rank_in(scene.launch, rank));
            note += &format!(
                "\n    it last heard from warp {warp}{rank} at {}",
                shown(&at)
            );
            heard = Some(instruction);
        }
        let rank = |it: &Release| {
            (
                heard != Some(it.instruction),
                ahead(it, waiter, waiters, scene.launch),
                it.instruction,
            )
        };
        let any_alike = releases.iter().any(|it| it.is_alike);
        let likely = releases.iter().filter_map(|it| {
            let ranked = rank(it);
            (it.is_alike || !any_alike || matches!(ranked.1, Ahead::Others(_))).then_some(ranked)
        });
        let mut ranked = Vec::from_iter(likely);
        ranked.sort_unstable();
        match &waiter.waits_for {
            // Any later barrier would do as well, and its missing warps are named.
            Awaited::Barrier { missing_warps, .. } if !missing_warps.is_empty() => ranked.clear(),
            Awaited::Barrier { .. } => ranked.retain(|it| it.1 != Ahead::Themselves),
            Awaited::Change | Awaited::Phase { .. } if ranked.is_empty() => {
                note += "\n    no instruction of the kernel could release it"
            }
            _ => {}
        }
        for (_, ahead, address) in ranked.iter().take(MOST) {
            let Some(at) = locate(*address) else { continue };
            let who = match ahead {
                Ahead::Others(names) => format!("which is ahead of {names}"),
                Ahead::Nobody => "which no waiting warp can reach".into(),
                Ahead::Themselves => "which comes after this wait".into(),
            };
            note += &format!("\n    could be released at {}, {who}", shown(&at));
            own.released_by.push(at);
        }
        if ranked.len() > MOST {
            note += &format!("\n    or at {} more", ranked.len() - MOST);
        }
        notes.push(note);
    }
    notes
}
