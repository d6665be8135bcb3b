//! `warpsim run`.

use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indicatif::HumanCount;
use warpsim::trace::Recorder;
use warpsim::{Error, Job, Launch, Output, Report, Result, Sources, Status, Type, gpus};

use crate::options::{Defines, Shared};
use crate::profiler::Profiler;
use crate::terminal::say;
use crate::watch::Watch;
use crate::{report_file, sniff};

const USAGE: &str = "warpsim run [OPTIONS] MODULE --grid X[,Y[,Z]] --block X[,Y[,Z]] [ARG]...
       warpsim run [OPTIONS] LAUNCH.toml...";

const ARGUMENTS: &str = "Each ARG is one of:
  TYPE:VALUE           a scalar: i32:-5, u64:0x10, f32:1.5; u64:0 is a null pointer
  in:PATH              a buffer filled from a .npy file, or else from raw bytes
  out:TYPE:SHAPE:PATH  a zeroed buffer, saved after the run: out:f32:256x256:c.npy
TYPE is i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64 or bool.";

#[derive(clap::Args)]
#[command(override_usage = USAGE, after_help = ARGUMENTS)]
pub struct Args {
    /// A file with GPU code in it, or a launch file
    #[arg(value_name = "MODULE")]
    pub file: PathBuf,
    /// The kernel's arguments, or more launch files
    #[arg(value_name = "ARG")]
    rest: Vec<String>,
    #[command(flatten)]
    pub shared: Shared,
    #[command(flatten)]
    defines: Defines,
    /// Write out a buffer or a global after the run, as .npy or else raw bytes
    #[arg(long, value_name = "NAME=PATH")]
    save: Vec<String>,

    #[command(flatten, next_help_heading = "With a module")]
    launch: LaunchArgs,
}

/// What a launch file says for itself.
#[derive(clap::Args, Default, PartialEq)]
struct LaunchArgs {
    /// Its mangled or plain name [default: the only kernel]
    #[arg(long, value_name = "NAME")]
    kernel: Option<String>,
    /// Blocks in the grid, for both vendors
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    grid: Option<[u32; 3]>,
    /// Threads in a block
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    block: Option<[u32; 3]>,
    /// Blocks in a cluster [default: what the kernel was compiled for]
    #[arg(long, value_name = "X[,Y[,Z]]", value_parser = dimensions)]
    cluster: Option<[u32; 3]>,
    /// Keep all blocks resident, so that they can meet at a grid-wide barrier
    #[arg(long)]
    cooperative: bool,
    /// Dynamic shared memory for each block [default: 0]
    #[arg(long, value_name = "BYTES", value_parser = number)]
    shared: Option<u32>,
    /// Stack for each thread, where the compiler could not bound it
    #[arg(long, value_name = "BYTES", value_parser = number)]
    stack: Option<u32>,
}

fn number(text: &str) -> Result<u32> {
    let bytes = Type::U32.parse(text.trim())?;
    Ok(u32::from_le_bytes(
        bytes.try_into().expect("a u32 has four bytes"),
    ))
}

fn dimensions(text: &str) -> Result<[u32; 3]> {
    Launch::dimensions(&text.split(',').map(number).collect::<Result<Vec<_>>>()?)
}

pub fn run(args: &Args) -> Status {
    let watch = Watch::start();
    let mut report = Report::default();
    let mut output = None;
    report.error = run_files(args, &watch, &mut report, &mut output).err();
    if let Some(error) = &report.error {
        say(format_args!("error: {error}"));
    }
    let written = args
        .shared
        .checks
        .findings
        .write(output, || report.to_json());
    watch.pass_on_signal();
    match report.status() {
        Status::Passed if !written => Status::BadInput,
        status => status,
    }
}

/// Runs for the debugger, to which a finding is no failure.
pub fn record(args: &Args) -> Result<()> {
    let (mut report, mut output) = (Report::default(), None);
    run_files(args, &Watch::default(), &mut report, &mut output)?;
    output.map_or(Ok(()), |output| output.write(report.to_json().as_bytes()))
}

/// Runs each file in turn, and leaves in `output` the place for the report if that is safe to write.
fn run_files(
    args: &Args,
    watch: &Watch,
    report: &mut Report,
    output: &mut Option<Output>,
) -> Result<()> {
    *output = args
        .shared
        .report
        .as_deref()
        .map(report_file::open)
        .transpose()?;
    let mut options = args.shared.options()?;
    let trace = args
        .shared
        .recording
        .output(args.shared.report.as_deref())?;
    let sources = Sources::beside(&args.file);
    let recorder = |(output, keep): &(Output, _)| {
        Arc::new(Recorder::new(output.path(), *keep).reading(sources.clone()))
    };
    options.recorder = trace.as_ref().map(recorder);
    let profiler = Profiler::start(&args.shared, output)?;
    let launch_files = launch_files(args)?;
    // With no launch file, the command line is the one job.
    for index in 0..launch_files.len().max(1) {
        let path = launch_files.get(index).copied();
        if let Some(path) = path.filter(|_| launch_files.len() > 1) {
            say(path.display());
        }
        let before = (
            report.launches.len(),
            report.checks.len(),
            report.findings.len(),
        );
        let result = watch.over(|monitor| {
            let job = open_job(args, path)?;
            let clash = output
                .as_ref()
                .map_or(Ok(()), |output| job.check_output(output));
            clash.inspect_err(|_| *output = None)?;
            profiler
                .iter()
                .flat_map(Profiler::page)
                .chain(trace.iter().map(|(output, _)| output))
                .try_for_each(|page| job.check_output(page))?;
            job.run(options.clone(), monitor, report)
        });
        summarise(report, before);
        for news in options.recorder.iter().flat_map(|it| it.take_news()) {
            // The debugger's own trace is about to be opened.
            Some(news?)
                .filter(|_| !args.shared.recording.is_quiet)
                .into_iter()
                .for_each(say);
        }
        result?;
    }
    if let Some(profiler) = profiler {
        let slower = profiler.finish(&report.to_json(), &sources)?;
        report.findings.extend(slower);
    }
    Ok(())
}

/// The launch files on the command line; none if it names a module.
fn launch_files(args: &Args) -> Result<Vec<&Path>> {
    let bare = args.launch == LaunchArgs::default();
    // A pipe can be read only once, so there the options decide.
    let is_pipe = args
        .file
        .metadata()
        .is_ok_and(|file| file.file_type().is_fifo());
    if !(sniff::is_launch_file(&args.file) || is_pipe && bare) {
        return Ok(Vec::new());
    }
    if !bare {
        return Err(usage(
            "a launch file gives its own kernel, grid, block, cluster, shared and stack",
        ));
    }
    if let Some(stray) = args.rest.iter().find(|path| !Path::new(path).exists()) {
        return Err(usage(&format!(
            "there is no launch file `{stray}`, and a launch file takes no ARG"
        )));
    }
    if !args.rest.is_empty() && !args.save.is_empty() {
        return Err(usage("--save goes with one launch file"));
    }
    let more = args.rest.iter().map(Path::new);
    Ok([args.file.as_path()].into_iter().chain(more).collect())
}

fn open_job(args: &Args, launch_file: Option<&Path>) -> Result<Job> {
    let gpu = args.shared.gpu.as_deref().map(gpus::named).transpose()?;
    let mut job = launch_file.map_or_else(
        || lone_launch(args, gpu),
        |path| Job::open_with(path, gpu, &args.defines.defines),
    )?;
    for save in &args.save {
        let (name, path) = save
            .split_once('=')
            .ok_or_else(|| usage("--save takes NAME=PATH"))?;
        job.save(name, path)
            .map_err(|error| error.at(format_args!("--save {save}")))?;
    }
    Ok(job)
}

fn lone_launch(args: &Args, gpu: Option<&'static warpsim::Gpu>) -> Result<Job> {
    let LaunchArgs {
        kernel,
        grid,
        block,
        cluster,
        cooperative,
        shared,
        stack,
    } = &args.launch;
    let (Some(grid), Some(block)) = (*grid, *block) else {
        // If the file is no module, that is the more useful thing to hear.
        warpsim::Container::open_with(&args.file, &args.defines.with(args.shared.gpu.as_deref())?)?;
        return Err(usage("running a module needs --grid and --block"));
    };
    let mut launch = Launch::new(grid, block);
    (launch.cluster, launch.cooperative) = (*cluster, *cooperative);
    (launch.shared, launch.stack) = (shared.unwrap_or(0), *stack);
    let defines = &args.defines.defines;
    Job::from_arguments(
        &args.file,
        gpu,
        defines,
        kernel.as_deref(),
        launch,
        &args.rest,
    )
}

fn usage(message: &str) -> Error {
    Error::Input(message.to_owned())
}

/// Tells of the launches, checks and findings that came after the given counts.
fn summarise(report: &Report, (launches, checks, findings): (usize, usize, usize)) {
    for (index, launch) in report.launches.iter().enumerate().skip(launches) {
        say(format_args!(
            "{} on {}: {} warp instructions in {:.3} ms",
            launch.name,
            launch.gpu,
            HumanCount(launch.instructions),
            launch.seconds * 1e3
        ));
        for check in report.checks[checks..]
            .iter()
            .filter(|c| c.passed && c.launch == index)
        {
            let how = if check.exact {
                "exactly"
            } else {
                "within tolerance"
            };
            say(format_args!(
                "ok: `{}` matches {how} ({} compared)",
                check.buffer,
                HumanCount(check.elements)
            ));
        }
    }
    for finding in &report.findings[findings..] {
        say(format_args!("error: {finding}"));
    }
}
