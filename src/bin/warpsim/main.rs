//! The `warpsim` command: options in, text and an exit status out. The work is the library's.

mod asm;
mod check;
mod debug;
mod eval;
#[cfg(has_runtime)]
mod exec;
mod inspect;
mod options;
mod profiler;
mod report_file;
mod run;
#[cfg(has_runtime)]
#[path = "../../../runtime/mod.rs"]
mod runtime;
mod sniff;
mod terminal;
mod trace;
mod watch;

use std::env;
use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use warpsim::{Error, Status};

/// Runs NVIDIA and AMD GPU machine code on a CPU, bit for bit.
#[derive(Parser)]
#[command(name = "warpsim", version, after_help = EXIT_STATUS)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const EXIT_STATUS: &str = "Exit status: 0 success; 1 fault or wrong result; \
    2 bad input or usage; 3 unsupported instruction or feature.";

#[derive(Subcommand)]
enum Command {
    /// Run a kernel, or launch files
    Run(Box<run::Args>),
    /// Run a CUDA or HIP program, with the simulator as its GPU
    #[cfg(has_runtime)]
    Exec(Box<exec::Args>),
    /// Show a module's kernels, parameters, resources and unsupported instructions
    Info {
        #[command(flatten)]
        selection: inspect::Selection,
        /// Print JSON
        #[arg(long)]
        json: bool,
    },
    /// List a module's instructions in the vendor's spelling
    Disasm {
        #[command(flatten)]
        selection: inspect::Selection,
        /// Add control codes, and all else that `asm` needs to rebuild the module
        #[arg(long)]
        control: bool,
        /// Add each instruction's micro-ops
        #[arg(long)]
        ir: bool,
    },
    /// Assemble text into a cubin or a code object
    Asm(asm::Args),
    /// Run one instruction, or a few, on given values
    Eval(Box<eval::Args>),
    /// Step a trace or a launch forwards and backwards, and ask where values came from
    Debug(Box<debug::Args>),
    /// Show, compare or export traces
    #[command(subcommand)]
    Trace(trace::Command),
    /// Find register hazards on any path, with no launch
    Check(check::Args),
    /// List the GPU models
    Gpus {
        /// Print this GPU's timing model, to edit and give to --gpu
        #[arg(long, value_name = "NAME")]
        model: Option<String>,
    },
    /// Print a script that completes this command in a shell
    Completions { shell: clap_complete::Shell },
}

fn main() -> ExitCode {
    terminal::start_logging();
    // gdb spells this long option with one dash.
    let is_debug = env::args_os().nth(1).is_some_and(|name| name == "debug");
    let respell = |word: OsString| {
        if is_debug && word == "-ex" {
            "--ex".into()
        } else {
            word
        }
    };
    let command = match Cli::try_parse_from(env::args_os().map(respell)) {
        Ok(cli) => cli.command,
        Err(usage) => return refuse(&usage),
    };
    let result = match command {
        Command::Run(args) => return exit_code(run::run(&args)),
        #[cfg(has_runtime)]
        Command::Exec(args) => return exec::exec(&args),
        Command::Eval(args) => return eval::eval(&args).map_or_else(|it| fail(&it), exit_code),
        Command::Debug(args) => return debug::debug(*args).map_or_else(|it| fail(&it), exit_code),
        Command::Trace(args) => return trace::run(args).map_or_else(|it| fail(&it), exit_code),
        Command::Info { selection, json } => inspect::info(&selection, json),
        Command::Disasm {
            selection,
            control,
            ir,
        } => inspect::disasm(&selection, control, ir),
        Command::Check(args) => return exit_code(check::check(&args)),
        Command::Asm(args) => asm::asm(&args),
        Command::Completions { shell } => completions(shell),
        Command::Gpus { model } => inspect::gpus(model.as_deref()),
    };
    result.map_or_else(|error| fail(&error), |()| ExitCode::SUCCESS)
}

fn completions(shell: clap_complete::Shell) -> warpsim::Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "warpsim", &mut script);
    terminal::print([Ok(String::from_utf8_lossy(&script).into_owned())])
}

/// Answers a command line that did not parse, or that asks for help.
fn refuse(usage: &clap::Error) -> ExitCode {
    let command = env::args_os().nth(1).unwrap_or_default();
    if cfg!(not(has_runtime)) && command == "exec" {
        return fail(&Error::Unsupported(
            "`exec` needs Linux on x86-64, with glibc".into(),
        ));
    }
    // There is nowhere left to complain to if this fails.
    let _ = usage.print();
    if !usage.use_stderr() {
        return ExitCode::SUCCESS;
    }
    if command == "run" {
        report_file::write_usage_error(usage);
    }
    exit_code(Status::BadInput)
}

fn fail(error: &Error) -> ExitCode {
    terminal::say(format_args!("error: {error}"));
    exit_code(error.into())
}

fn exit_code(status: Status) -> ExitCode {
    ExitCode::from(exit_number(status))
}

fn exit_number(status: Status) -> u8 {
    match status {
        Status::Passed => 0,
        Status::Failed => 1,
        Status::BadInput => 2,
        Status::Unsupported => 3,
        Status::Interrupted => 130,
    }
}
