//! `warpsim exec`.

use std::ffi::OsString;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::os::unix::process::{CommandExt, ExitStatusExt};
use std::path::Path;
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicI32, Ordering::SeqCst};

use serde_json::value::RawValue;
use signal_hook::consts::{SIGHUP, SIGINT, SIGQUIT, SIGTERM};
use signal_hook::low_level;
use warpsim::{Device, Error, Output, ProgramReport, Result, Sources, Status, gpus};

use crate::options::Shared;
use crate::profiler::Profiler;
use crate::runtime::link;
use crate::runtime::session::{self, Entry, Settings, Weight};
use crate::terminal::say;
use crate::{exit_number, report_file};

/// The most faults from other processes' standard errors that are shown again.
const REPEATED_FAULTS: usize = 10;

/// What PyTorch is told, unless the user has set it. `docs/frameworks.md` gives the reasons.
const FRAMEWORK_SETTINGS: [(&str, &str); 5] = [
    ("PYTORCH_NO_CUDA_MEMORY_CACHING", "1"),
    ("TORCH_CUDA_EXPANDABLE_SEGMENTS_IPC", "0"),
    ("TORCH_CUDNN_SDPA_DEPRIORITIZED", "1"),
    ("TORCH_DISABLE_NATIVE_AOT", "1"),
    ("TORCH_DISABLE_NATIVE_JIT", "1"),
];

#[derive(clap::Args)]
#[command(
    after_help = "The exit status is the program's, but 0 becomes 1 after a fault and 3 after an \
    unsupported instruction, a failure becomes 3 after a refused call, and a program with a static CUDA runtime gives 3."
)]
pub struct Args {
    #[command(flatten)]
    shared: Shared,
    /// Cap each process's device memory: bytes, or with K, M, G or T [default: the GPU's]
    #[arg(long, value_name = "SIZE", value_parser = size)]
    memory: Option<u64>,
    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

/// Every unit is a power of 1024, however it is spelled: `2G`, `2GB`, `2GiB`.
fn size(text: &str) -> Result<u64, String> {
    let lower = text.trim().to_ascii_lowercase();
    let (number, unit) = lower.split_at(
        lower
            .find(|c: char| !c.is_ascii_digit() && c != '.')
            .unwrap_or(lower.len()),
    );
    let is_unit = |prefix: &&str| {
        unit.trim()
            .strip_prefix(*prefix)
            .is_some_and(|rest| matches!(rest, "" | "b" | "ib"))
    };
    let power = ["", "k", "m", "g", "t"].iter().position(is_unit);
    match (number.parse::<f64>().ok(), power) {
        (Some(number), Some(power)) if number > 0.0 => {
            Ok((number * 1024f64.powi(power as i32)).ceil() as u64)
        }
        _ => Err("give a size above zero, such as 512M or 2G".into()),
    }
}

/// The program's process, once it runs, and the last signal that was sent to us.
static CHILD: AtomicI32 = AtomicI32::new(0);
static SIGNAL: AtomicI32 = AtomicI32::new(0);

pub fn exec(args: &Args) -> ExitCode {
    let (mut report, mut output) = (ProgramReport::default(), None);
    let code = supervise(args, &mut report, &mut output).unwrap_or_else(|error| {
        say(format_args!("error: {error}"));
        (report.status, report.error) = ((&error).into(), Some(error.to_string()));
        exit_number(report.status)
    });
    let written = args
        .shared
        .checks
        .findings
        .write(output, || report.to_json());
    if report.status == Status::Interrupted {
        let _ = low_level::emulate_default_handler(SIGNAL.load(SeqCst));
    }
    ExitCode::from(if code == 0 && !written {
        exit_number(Status::BadInput)
    } else {
        code
    })
}

fn supervise(args: &Args, report: &mut ProgramReport, output: &mut Option<Output>) -> Result<u8> {
    let shared = &args.shared;
    *output = shared
        .report
        .as_deref()
        .map(report_file::open)
        .transpose()?;
    let gpu = shared.gpu.as_deref().map(gpus::named).transpose()?;
    // What a process would refuse later is better refused now.
    let (options, profiler) = (shared.options()?, Profiler::start(shared, output)?);
    Device::new(
        gpu.or(gpus::all().next()).expect("there are models"),
        options.clone(),
    )?;
    let settings = Settings {
        // The program may change its folder.
        gpu: gpu.map(|gpu| match std::path::absolute(gpu.name) {
            Ok(path) if gpus::is_file(gpu.name) => path.display().to_string(),
            _ => gpu.name.to_owned(),
        }),
        timing: options.timing,
        checks: options.checks,
        only: options.only,
        trace: (shared.recording.output(shared.report.as_deref())?).map(|(output, keep)| {
            let path = output.path();
            (std::path::absolute(path).unwrap_or(path.into()), keep)
        }),
        threads: shared.threads,
        simd: shared.simd.clone(),
        memory: args.memory,
        launches: output.is_some() || profiler.is_some(),
        interruptible: false,
        stderr: session::stderr_identity(),
    };
    catch_signals();
    let unprepared = |cause| {
        Error::Input(format!(
            "cannot prepare a folder in {}: {cause}",
            std::env::temp_dir().display()
        ))
    };
    let folder = tempfile::Builder::new()
        .prefix("warpsim-")
        .tempdir()
        .map_err(unprepared)?;
    let mut command = Command::new(&args.command[0]);
    let sources = Sources::beside(args.command[0].as_ref());
    command.args(&args.command[1..]);
    command.env(Sources::VARIABLE, sources.to_variable());
    prepare(&mut command, folder.path(), &settings).map_err(unprepared)?;
    let ended = wait_for(command).map_err(|cause| {
        Error::Input(format!("cannot run {}: {cause}", args.command[0].display()))
    })?;

    let own = ended
        .code()
        .or(ended.signal().map(|signal| 128 + signal))
        .unwrap_or(1) as u8;
    if let Some(name) = ended
        .signal()
        .filter(|&signal| signal != libc::SIGPIPE)
        .and_then(low_level::signal_name)
    {
        say(format_args!("warpsim: the program was ended by {name}"));
    }
    let mut weights = read_journal(&folder.path().join(session::JOURNAL), report)
        .map_err(|cause| Error::Input(format!("cannot read what the program did: {cause}")))?;
    report.exit_status = Some(own);
    for finding in profiler.map_or(Ok(Vec::new()), |profiler| {
        profiler.finish(&report.to_json(), &sources)
    })? {
        report
            .findings
            .push(serde_json::value::to_raw_value(&finding).expect("it is plain data"));
        weights.push(Weight::Fault);
    }
    let has = |weight| weights.contains(&weight);
    let (status, code) = match own {
        _ if ended.signal() == Some(SIGNAL.load(SeqCst)) => (Status::Interrupted, Some(own)),
        0 if has(Weight::Fault) => (Status::Failed, None),
        _ if has(Weight::Hopeless) => (Status::Unsupported, None),
        0 if has(Weight::Unsupported) => (Status::Unsupported, None),
        0 => (Status::Passed, None),
        _ if has(Weight::Refusal) => (Status::Unsupported, None),
        _ if has(Weight::Unsupported) && !has(Weight::Fault) => (Status::Unsupported, Some(own)),
        _ => (Status::Failed, Some(own)),
    };
    report.status = status;
    Ok(code.unwrap_or(exit_number(status)))
}

fn prepare(command: &mut Command, folder: &Path, settings: &Settings) -> io::Result<()> {
    fs::write(
        folder.join(session::SETTINGS),
        serde_json::to_vec(settings)?,
    )?;
    File::create(folder.join(session::JOURNAL))?;
    let is_unset = |(name, _): &(&str, &str)| std::env::var_os(name).is_none();
    command
        .envs(FRAMEWORK_SETTINGS.into_iter().filter(is_unset))
        .envs(link::install(folder)?)
        .env(session::VARIABLE, folder)
        .env("WARPSIM_SIMULATED", "1");
    Ok(())
}

/// Passes the signals that would end us on to the program, so that we outlive it and report.
fn catch_signals() {
    for number in [SIGINT, SIGTERM, SIGHUP, SIGQUIT] {
        let handler = move |info: &libc::siginfo_t| {
            SIGNAL.store(number, SeqCst);
            // What a terminal sends has reached the program too.
            if let (child @ 1.., false) = (CHILD.load(SeqCst), info.si_code == libc::SI_KERNEL) {
                // SAFETY: `kill` has no preconditions.
                unsafe { libc::kill(child, number) };
            }
        };
        // SAFETY: the handler uses only atomics and `kill`, which is async-signal-safe. A query of
        // a signal's action changes nothing.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            libc::sigaction(number, std::ptr::null(), &mut action);
            // One that is ignored, as under `nohup`, stays so for the program.
            if action.sa_sigaction != libc::SIG_IGN {
                signal_hook_registry::register_sigaction(number, handler)
                    .expect("these signals can be caught");
            }
        }
    }
}

fn wait_for(mut command: Command) -> io::Result<ExitStatus> {
    // SAFETY: `prctl` is async-signal-safe. It ends the program if we are killed outright.
    unsafe { command.pre_exec(|| Ok(_ = libc::prctl(libc::PR_SET_PDEATHSIG, libc::SIGKILL))) };
    let mut child = command.spawn()?;
    CHILD.store(child.id() as i32, SeqCst);
    if let early @ 1.. = SIGNAL.load(SeqCst) {
        // SAFETY: `kill` has no preconditions.
        unsafe { libc::kill(child.id() as i32, early) };
    }
    child.wait().inspect(|_| CHILD.store(0, SeqCst))
}

/// Fills the report, says what the processes could not, and gives the weights of their messages.
fn read_journal(path: &Path, report: &mut ProgramReport) -> io::Result<Vec<Weight>> {
    let (mut weights, mut faults) = (Vec::new(), 0);
    for line in BufReader::new(File::open(path)?).split(b'\n') {
        // A process that was killed can leave half a line.
        match serde_json::from_slice::<Entry<Box<RawValue>, Box<RawValue>>>(&line?) {
            Ok(Entry::Launch(launch)) => report.launches.push(launch),
            Ok(Entry::Finding(finding)) => report.findings.push(finding),
            Ok(Entry::Message(message)) => {
                let is_fault = matches!(message.weight, Weight::Fault | Weight::Unsupported);
                faults += usize::from(is_fault && !message.said);
                if !message.said && (!is_fault || faults <= REPEATED_FAULTS) {
                    say(format_args!("warpsim: {}", message.text));
                }
                match message.weight {
                    Weight::Refusal | Weight::Hopeless => report.refusals.push(message.text),
                    Weight::Note => report.notes.push(message.text),
                    _ => {}
                }
                weights.push(message.weight);
            }
            Err(cause) => say(format_args!(
                "warpsim: a process left a broken record: {cause}"
            )),
        }
    }
    if faults > REPEATED_FAULTS {
        say(format_args!(
            "warpsim: and {} more faults; --report lists all",
            faults - REPEATED_FAULTS
        ));
    }
    Ok(weights)
}
