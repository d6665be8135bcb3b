//! `warpsim debug`: the debugger's command line.

mod dap;
mod tui;

use std::io::{self, IsTerminal};
use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;

use rustyline::completion::Completer;
use rustyline::error::ReadlineError;
use rustyline::history::DefaultHistory;
use rustyline::{Config, Context, Editor};
use warpsim::trace::debug::Debugger;
use warpsim::trace::replay::{Player, Settings};
use warpsim::{Error, Result, Status};

use crate::terminal::{print, say};
use crate::{run, sniff, trace};

const USAGE: &str = "warpsim debug [OPTIONS] TRACE
       warpsim debug [OPTIONS] LAUNCH.toml
       warpsim debug [OPTIONS] MODULE --grid X[,Y[,Z]] --block X[,Y[,Z]] [ARG]...
       warpsim debug --dap";

const PROMPT: &str = "(warpsim) ";
/// Stands for the file where an editor is to name it.
const NO_FILE: &str = "-";

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = "`help` in the debugger lists its commands.")]
#[command(mut_args = optional_for_editors)]
#[group(skip)]
pub struct Args {
    /// Run a command first; -ex is the same
    #[arg(long, value_name = "COMMAND", allow_hyphen_values = true)]
    ex: Vec<String>,
    /// Run the commands in a file, after those
    #[arg(short = 'x', long, value_name = "FILE")]
    command: Option<PathBuf>,
    /// Exit after the commands: with 0, or with 1 if one of them failed
    #[arg(long)]
    batch: bool,
    /// Show source, assembly, lanes, warps and memory, on the whole terminal
    #[arg(long, conflicts_with = "batch")]
    tui: bool,
    /// Speak the Debug Adapter Protocol on standard input and output, for an editor
    #[arg(long, conflicts_with_all = ["batch", "tui"])]
    dap: bool,
    /// The most memory for checkpoints
    #[arg(long, value_name = "MIB", default_value_t = 1024)]
    checkpoints: u32,
    #[command(flatten)]
    run: run::Args,
}

fn optional_for_editors(argument: clap::Arg) -> clap::Arg {
    match argument.get_id() == "file" {
        true => argument
            .required(false)
            .required_unless_present("dap")
            .default_value_if("dap", "true", NO_FILE),
        false => argument,
    }
}

fn is_quit(line: &str) -> bool {
    matches!(line.trim(), "q" | "quit" | "exit")
}

/// Where the last word of a line starts, and the words that it could become.
fn complete(line: &str) -> (usize, Vec<&'static str>) {
    let start = line.rfind(' ').map_or(0, |space| space + 1);
    let mut words = Debugger::completions(&line[..start]);
    words.retain(|word| word.starts_with(&line[start..]));
    (start, words)
}

/// Opens the trace, or records one of the launches that are named.
fn player(args: &mut run::Args, settings: Settings) -> Result<Player> {
    let file = &args.file;
    let is_named = file.extension().is_some_and(|end| end == "trace");
    if sniff::is_trace(file) || is_named && !sniff::is_input(file) {
        return trace::open(file, settings);
    }
    let temporary = tempfile::NamedTempFile::new();
    let temporary = temporary
        .map_err(|cause| Error::Input(format!("cannot make a temporary file: {cause}")))?;
    let recording = &mut args.shared.recording;
    recording.is_quiet = true;
    let path = recording
        .trace
        .get_or_insert(temporary.path().into())
        .clone();
    run::record(args)?;
    trace::open(&path, settings)
}

pub fn debug(mut args: Args) -> Result<Status> {
    let settings = Settings {
        budget: (args.checkpoints as usize) << 20,
        ..Settings::default()
    };
    if let Some(path) = &args.command {
        let text = std::fs::read_to_string(path);
        let text =
            text.map_err(|cause| Error::Input(format!("cannot read {}: {cause}", path.display())))?;
        args.ex.extend(
            text.trim_start_matches('\u{feff}')
                .lines()
                .map(str::to_owned),
        );
    }
    if args.dap {
        return dap::serve(args.run, args.ex, settings);
    }
    if args.tui {
        tui::check_terminal()?;
    }
    let interrupt = settings.interrupt.clone();
    let mut debugger = Debugger::new(player(&mut args.run, settings)?)?;
    if args.tui {
        return tui::show(debugger, args.ex, interrupt);
    }
    if !args.batch {
        print([Ok(debugger.greeting())])?;
    }
    let mut status = Status::Passed;
    // It tells whether to go on.
    let mut execute = |line: &str| -> Result<bool> {
        if is_quit(line) {
            return Ok(false);
        }
        interrupt.store(false, Relaxed);
        let (text, result) = debugger.execute(line);
        print([Ok(text)])?;
        if let Err(error) = result {
            say(format_args!("error: {error}"));
            status = Status::Failed;
        }
        Ok(true)
    };
    let mut goes_on = true;
    for line in &args.ex {
        goes_on = goes_on && execute(line)?;
    }
    if goes_on && !args.batch {
        let is_terminal = io::stdin().is_terminal();
        if is_terminal {
            signal_hook::flag::register(signal_hook::consts::SIGINT, interrupt.clone())
                .expect("it can be caught");
        }
        prompt(&mut execute, is_terminal)?;
        return Ok(if is_terminal { Status::Passed } else { status });
    }
    Ok(status)
}

/// At a terminal, an empty line repeats the last command.
fn prompt(execute: &mut dyn FnMut(&str) -> Result<bool>, is_terminal: bool) -> Result<()> {
    let unreadable = |cause| Error::Input(format!("cannot read commands: {cause}"));
    let config = Config::builder()
        .auto_add_history(true)
        .completion_type(rustyline::CompletionType::List)
        .build();
    let mut editor = Editor::<Words, DefaultHistory>::with_config(config).map_err(unreadable)?;
    editor.set_helper(Some(Words));
    let mut last = String::new();
    loop {
        match editor.readline(PROMPT) {
            Ok(line) if line.trim().is_empty() && is_terminal => {}
            Ok(line) => last = line,
            Err(ReadlineError::Interrupted) => continue,
            Err(ReadlineError::Eof) => return Ok(()),
            Err(cause) => return Err(unreadable(cause)),
        }
        if !execute(&last)? {
            return Ok(());
        }
    }
}

struct Words;

impl Completer for Words {
    type Candidate = String;

    fn complete(
        &self,
        line: &str,
        at: usize,
        _: &Context,
    ) -> rustyline::Result<(usize, Vec<String>)> {
        let (start, words) = complete(&line[..at]);
        Ok((start, words.into_iter().map(str::to_owned).collect()))
    }
}

impl rustyline::hint::Hinter for Words {
    type Hint = String;
}
impl rustyline::highlight::Highlighter for Words {}
impl rustyline::validate::Validator for Words {}
impl rustyline::Helper for Words {}
