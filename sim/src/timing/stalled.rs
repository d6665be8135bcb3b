//! A timed launch that gets nowhere, or is stopped.

use super::sm::Group;
use crate::Stop;
use crate::check::{Digest, Stillness};
use crate::machine::{Cluster, Job, Progress};

const EPOCHS_BETWEEN_LOOKS: usize = 1 << 10;

/// After an epoch: the deadlock, if all clusters only repeat themselves and memory stays the same.
pub(super) fn look(
    job: &Job,
    groups: &mut [Group],
    epoch: usize,
    memory: &mut Stillness,
) -> Option<Progress> {
    if !epoch.is_multiple_of(EPOCHS_BETWEEN_LOOKS) || job.has_outsiders() {
        return None;
    }
    let mut digest = Digest::default();
    let has_repeated = |cluster: &mut Cluster| cluster.has_only_repeated(&mut digest);
    if !groups
        .iter_mut()
        .flat_map(Group::clusters)
        .all(has_repeated)
    {
        *memory = Stillness::default();
        return None;
    }
    let first = groups.iter_mut().flat_map(Group::clusters).next()?;
    digest.add_memory(job.memory);
    memory.holds(digest).then(|| first.deadlock(job))
}

/// How the launch ends. Unless that is with a finding, this leaves word of where its warps are.
pub(super) fn stop(job: &Job, groups: &mut [Group], progress: Option<Progress>) -> Stop {
    if let Some(Progress::Found(finding)) = progress {
        return Stop::Finding(finding);
    }
    if let Some(first) = groups.iter_mut().flat_map(Group::clusters).next() {
        first.note_whereabouts(job, 0);
    }
    Stop::Cancelled
}
