//! `warpsim trace export`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use warpsim::trace::export;
use warpsim::trace::replay::{Event, Player};
use warpsim::{Error, Output, Result, Status};

use super::{Filter, list, verdict};
use crate::sniff;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct Args {
    #[arg(value_name = "TRACE")]
    pub file: PathBuf,
    #[arg(long)]
    format: Format,
    /// The file to write, or a new folder for accel-sim and launch [default: standard output]
    #[arg(short, long, value_name = "PATH", required_if_eq_any([("format", "accel-sim"), ("format", "launch")]))]
    output: Option<PathBuf>,
    /// For perfetto: a slice for each instruction, and for each stall however short
    #[arg(long)]
    instructions: bool,
    #[command(flatten)]
    filter: Filter,
}

#[derive(clap::ValueEnum, Clone, Copy, PartialEq)]
enum Format {
    /// Warps, stalls and asynchronous work, in cycles, for ui.perfetto.dev
    Perfetto,
    /// JSON Lines: an object for each instruction
    Jsonl,
    /// kernelslist.g and each launch's instructions, for Accel-Sim
    #[value(alias = "accelsim")]
    AccelSim,
    /// Each launch as a launch file, with its module, buffers and results
    Launch,
}

/// A file that may be replaced.
fn file(path: &Path) -> Result<Output> {
    if sniff::is_trace(path) || sniff::is_input(path) {
        let path = path.display();
        return Err(Error::Input(format!(
            "cannot write {path}: it holds a trace, code, a launch or an array"
        )));
    }
    Output::new(path)
}

pub fn export(args: Args, player: &mut Player) -> Result<Status> {
    if args.instructions && args.format != Format::Perfetto {
        return Err(Error::Input(
            "--instructions goes with --format perfetto".into(),
        ));
    }
    let (filter, mut status) = (args.filter.into(), Status::Passed);
    match (args.format, args.output.as_deref()) {
        (Format::Jsonl, None) => list(player, &filter, Event::to_json)?,
        (Format::Jsonl, Some(path)) => export::json_lines(player, &filter, &file(path)?)?,
        (Format::Perfetto, None) if std::io::stdout().is_terminal() => {
            return Err(Error::Input(
                "a Perfetto trace is not text: give --output FILE".into(),
            ));
        }
        (Format::Perfetto, path) => {
            let output = path.map_or_else(|| Output::new("/dev/stdout"), file)?;
            if let Some(warning) = export::perfetto(player, &filter, args.instructions, &output)? {
                say(format_args!("warning: {warning}"));
            }
        }
        (Format::AccelSim, Some(path)) => export::accel_sim(player, &filter, path)?,
        (Format::Launch, Some(path)) => {
            for difference in export::launch_files(player, &filter, path)? {
                say(format_args!("error: {difference}"));
                status = Status::Failed;
            }
        }
        (_, None) => unreachable!("the options require it"),
    }
    Ok(if verdict(player) == Status::Passed {
        status
    } else {
        Status::Failed
    })
}
