//! What `--check` finds: races, and undefined values.

use warpsim_sim::AccessKind;
use warpsim_sim::check::{Origin, Race, Remedy, Sink, Undefined};

use super::waiting::line;
use super::{Finding, FindingKind};
use crate::Listing;

pub(super) fn noun(kind: AccessKind) -> &'static str {
    match kind {
        AccessKind::Load => "load",
        AccessKind::Store => "store",
        AccessKind::Atomic => "atomic",
    }
}

/// `place` says where in memory it is.
pub(super) fn race(race: &Race, place: &str, listing: &Listing) -> Finding {
    let fix = match race.remedy {
        Remedy::OneLane => "let one lane store there, or use an atomic",
        Remedy::WarpBarrier => "put a `__syncwarp()` between them",
        Remedy::Scope => "give both the scope of the device, and not of the block",
        Remedy::ProxyFence => {
            "put a `fence.proxy.async` after the store, before the barrier that follows it"
        }
        Remedy::BlockBarrier => {
            "put a barrier (`__syncthreads()`) between them, or make both atomic"
        }
        Remedy::ClusterBarrier => "put a barrier of the cluster between them, or make both atomic",
        Remedy::Fence => {
            "put a fence (`__threadfence()`) after the earlier one, before its block signals"
        }
        Remedy::Signal => {
            "make both atomic, split the launch, or order the blocks with a fence and a flag"
        }
    };
    let (earlier, triple) = (&race.earlier, |[x, y, z]: [u32; 3]| {
        format!("({x}, {y}, {z})")
    });
    let related = listing.locate(earlier.instruction);
    let message = format!(
        "nothing orders this {} and an earlier {} of {place}\n  fix: {fix}\n  the earlier one is by thread {} of block {}{}",
        noun(race.kind),
        noun(earlier.kind),
        triple(earlier.thread),
        triple(earlier.block),
        line(&related),
    );
    Finding {
        related,
        fix: Some(fix.into()),
        ..Finding::new(FindingKind::Race, message)
    }
}

pub(super) fn undefined(undefined: &Undefined, listing: &Listing) -> Finding {
    let effect = match undefined.reaches {
        Sink::GlobalMemory => "is stored to global memory",
        Sink::Branch => "decides a branch",
        Sink::Address => "is used in an address",
    };
    let source = match undefined.origin {
        Origin::Register => "a register",
        Origin::Shared => "shared memory",
        Origin::Local => "the thread's stack",
        Origin::Global => "global memory",
    };
    let related = listing.locate(undefined.read_at);
    let message = format!(
        "an undefined value {effect}\n  it was read from {source} that nothing had written{}",
        line(&related)
    );
    Finding {
        related,
        ..Finding::new(FindingKind::Uninitialized, message)
    }
}
