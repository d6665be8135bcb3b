//! Traces for other tools. `docs/exports.md` describes each format.

mod accel_sim;
mod folder;
mod launch_file;

pub use accel_sim::accel_sim;
pub use launch_file::launch_files;
use warpsim_traces::perfetto::MOST_INTERVALS;
use warpsim_traces::replay::Player;
use warpsim_traces::show::Filter;

use crate::timing::models;
use crate::{Output, Result};

/// Writes a line of JSON for each instruction that `filter` picks.
pub fn json_lines(player: &mut Player, filter: &Filter, output: &Output) -> Result<()> {
    let (mut draft, mut written) = (output.draft()?, Ok(()));
    filter.replay(player, |code, event| {
        written = draft.write(event.to_json(code).as_bytes());
        written.is_ok()
    })?;
    written.and_then(|()| draft.commit())
}

/// Times the launches, and writes their warps, stalls and asynchronous work as a Perfetto trace.
/// With `instructions`, each of those has a slice. It gives a warning if they do not all fit.
pub fn perfetto(
    player: &mut Player,
    filter: &Filter,
    instructions: bool,
    output: &Output,
) -> Result<Option<String>> {
    let model = |gpu: &_| match models::of(gpu) {
        Ok(figures) => Ok(figures.model),
        Err(error) => Err(warpsim_traces::Error::Input(error.to_string())),
    };
    let picture = warpsim_traces::perfetto::draw(player, filter, instructions, model)?;
    output.write(&picture.bytes)?;
    Ok(picture.cut_at.map(|launch| {
        format!(
            "the warps stop in launch {launch}, since a file holds {MOST_INTERVALS} stretches of their work; \
             pick fewer with --launch, --block or --warp"
        )
    }))
}
