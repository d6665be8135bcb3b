//! `warpsim trace`, and the options that record.

mod export;

use std::io::Write;
use std::ops::Range;
use std::path::{Path, PathBuf};

use warpsim::trace::replay::{Code, Event, Player, Settings};
use warpsim::trace::{self, Keep, diff, number, show};
use warpsim::{Error, Output, Result, Status};

use crate::sniff;
use crate::terminal::{print, say};

#[derive(clap::Args)]
pub struct Recording {
    /// Record the launches, for `warpsim debug` and `warpsim trace`
    #[arg(long, value_name = "FILE")]
    pub trace: Option<PathBuf>,
    /// Record only the first launch that fails, if one does
    #[arg(long, value_name = "FILE", conflicts_with = "trace")]
    pub trace_on_failure: Option<PathBuf>,
    /// Whether to leave out how to open the trace.
    #[arg(skip)]
    pub is_quiet: bool,
}

impl Recording {
    /// The file, if it is safe to write, and what goes in it.
    pub fn output(&self, report: Option<&Path>) -> Result<Option<(Output, Keep)>> {
        let (path, keep) = match (&self.trace, &self.trace_on_failure) {
            (Some(path), _) => (path, Keep::All),
            (_, Some(path)) => (path, Keep::FirstFailure),
            _ => return Ok(None),
        };
        let output = Output::new(path)?;
        let problem = match report.is_some_and(|report| output.replaces(report)) {
            true => "it is also the report",
            false if !sniff::is_trace(path) && sniff::is_input(path) => {
                "it holds code, a launch or an array"
            }
            false => return Ok(Some((output, keep))),
        };
        Err(Error::Input(format!(
            "cannot write {}: {problem}",
            path.display()
        )))
    }
}

#[derive(clap::Subcommand)]
pub enum Command {
    /// List a trace's launches, or with any filter, the executed instructions and their values
    Show {
        #[arg(value_name = "TRACE")]
        file: PathBuf,
        /// List instructions, even with no filter
        #[arg(long)]
        instructions: bool,
        /// Replay every launch, and check it against the recording
        #[arg(long)]
        verify: bool,
        #[command(flatten)]
        filter: Filter,
    },
    /// Find the first difference between two traces; the status is 1 if there is one
    Diff { first: PathBuf, second: PathBuf },
    /// Write a trace for Perfetto or Accel-Sim, as JSON Lines, or as launch files
    Export(export::Args),
}

#[derive(clap::Args, Clone, Default, PartialEq)]
pub struct Filter {
    /// Only this launch, from 0
    #[arg(long, value_name = "N")]
    launch: Option<usize>,
    /// Only this block, numbered through the grid
    #[arg(long, value_name = "N")]
    block: Option<u64>,
    /// Only this warp of each block
    #[arg(long, value_name = "N")]
    warp: Option<u32>,
    /// Only these of each warp's instructions, counted from 0: 100..200, 100.. or ..200
    #[arg(long, value_name = "FROM..TO", value_parser = range)]
    range: Option<Range<u64>>,
    /// Only this opcode, with any more modifiers
    #[arg(long, value_name = "NAME")]
    opcode: Option<String>,
}

fn range(text: &str) -> Result<Range<u64>> {
    let (from, to) = text
        .split_once("..")
        .ok_or_else(|| Error::Input("write FROM..TO".into()))?;
    let bound = |text: &str, default| {
        if text.is_empty() {
            Ok(default)
        } else {
            number::parse(text)
        }
    };
    Ok(bound(from, 0)?..bound(to, u64::MAX)?)
}

impl From<Filter> for show::Filter {
    fn from(
        Filter {
            launch,
            block,
            warp,
            range,
            opcode,
        }: Filter,
    ) -> Self {
        show::Filter {
            launch,
            block,
            warp,
            range,
            opcode,
        }
    }
}

pub fn open(path: &Path, settings: Settings) -> Result<Player> {
    let player = trace::open(path, settings)?;
    if player.trace.is_cut_off {
        let last = player.trace.launches.len() - 1;
        say(format_args!(
            "warning: {} is cut off after launch {last}",
            path.display()
        ));
    }
    Ok(player)
}

/// Says how replays have differed from their recordings.
fn verdict(player: &Player) -> Status {
    let divergences = player.take_divergences();
    divergences
        .iter()
        .for_each(|text| say(format_args!("error: {text}")));
    if divergences.is_empty() {
        Status::Passed
    } else {
        Status::Failed
    }
}

pub fn run(command: Command) -> Result<Status> {
    // These only go forwards.
    let open = |path: &Path| {
        open(
            path,
            Settings {
                budget: 0,
                ..Settings::default()
            },
        )
    };
    match command {
        Command::Show {
            file,
            instructions,
            verify,
            filter,
        } => {
            let mut player = open(&file)?;
            if instructions || filter != Filter::default() {
                list(&mut player, &filter.into(), Event::show)?;
                return Ok(verdict(&player));
            }
            print([Ok(show::launches(&player.trace))])?;
            for launch in (0..player.trace.launches.len()).filter(|_| verify) {
                let mut timeline = player.timeline(launch)?;
                player.finish(&mut timeline)?;
            }
            let status = verdict(&player);
            if verify && status == Status::Passed {
                print([Ok("replay gives the recorded results\n".into())])?;
            }
            Ok(status)
        }
        Command::Export(args) => {
            let mut player = open(&args.file)?;
            export::export(args, &mut player)
        }
        Command::Diff { first, second } => {
            let mut players = [open(&first)?, open(&second)?];
            let found = diff::first_difference(&mut players)?;
            let is_same = players.each_ref().map(verdict) == [Status::Passed; 2] && found.is_none();
            print([Ok(found.unwrap_or("the two replays are the same\n".into()))])?;
            Ok(if is_same {
                Status::Passed
            } else {
                Status::Failed
            })
        }
    }
}

fn list(
    player: &mut Player,
    filter: &show::Filter,
    spell: fn(&Event, &Code) -> String,
) -> Result<()> {
    let (mut out, mut written) = (std::io::BufWriter::new(std::io::stdout().lock()), Ok(()));
    filter.replay(player, |code, event| {
        written = out.write_all(crate::terminal::printable(&spell(&event, code)).as_bytes());
        written.is_ok()
    })?;
    crate::terminal::printed(written.and_then(|()| out.flush()))
}
