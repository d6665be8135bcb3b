//! `warpsim check`, and the options that `run` and `exec` have for finding mistakes.

use std::path::PathBuf;
use std::time::Duration;

use warpsim::{Checks, Error, Limits, Output, Report, Result, Status, Suppression};

use crate::inspect::Selection;
use crate::report_file;
use crate::terminal::{print, say};

#[derive(clap::Args)]
pub struct CheckArgs {
    /// Look for races and undefined values too; each launch then uses one host thread
    #[arg(long)]
    check: bool,
    /// Run warps, and complete asynchronous work, in another legal order
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    #[command(flatten)]
    pub findings: FindingArgs,
    /// Stop a launch after about this many warp instructions, and show where its warps were
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_instructions: Option<u64>,
    /// Stop a timed launch after about this many cycles
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    max_cycles: Option<u64>,
    /// Stop a launch after this much host time, and show the same
    #[arg(long, value_name = "SECONDS", value_parser = seconds)]
    timeout: Option<Duration>,
}

#[derive(clap::Args)]
pub struct FindingArgs {
    /// Leave out the findings that this file lists, as lines KIND:PATTERN
    #[arg(long, value_name = "FILE")]
    suppress: Option<PathBuf>,
    /// Write the findings as SARIF, for code review
    #[arg(long, value_name = "FILE")]
    sarif: Option<PathBuf>,
}

impl FindingArgs {
    /// Also refuses a SARIF file that could not be written at the end.
    fn checks(&self) -> Result<Checks> {
        self.sarif()?;
        let suppressions = self
            .suppress
            .as_deref()
            .map(Suppression::read)
            .transpose()?;
        Ok(Checks {
            suppressions: suppressions.unwrap_or_default(),
            ..Checks::default()
        })
    }

    fn sarif(&self) -> Result<Option<Output>> {
        let output = self.sarif.as_deref().map(report_file::open).transpose()?;
        match (&output, &self.suppress) {
            (Some(output), Some(path)) if output.replaces(path) => Err(Error::Input(format!(
                "cannot write over {}: it lists the suppressions",
                path.display()
            ))),
            _ => Ok(output),
        }
    }

    /// Writes the report's file and the SARIF file, and tells whether all went well.
    pub fn write(&self, output: Option<Output>, report: impl Fn() -> String) -> bool {
        let sarif = self.sarif().ok().flatten();
        sarif.is_none_or(|output| report_file::write(&output, &warpsim::sarif(&report())))
            & output.is_none_or(|output| report_file::write(&output, &report()))
    }
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let number = text.strip_suffix('s').unwrap_or(text).parse().ok();
    let time = number.and_then(|number| Duration::try_from_secs_f64(number).ok());
    time.filter(|time| !time.is_zero())
        .ok_or("give a number of seconds above zero")
}

impl CheckArgs {
    pub fn checks(&self) -> Result<Checks> {
        let limits = Limits {
            instructions: self.max_instructions,
            cycles: self.max_cycles,
            time: self.timeout,
        };
        Ok(Checks {
            thorough: self.check,
            seed: self.seed,
            limits,
            ..self.findings.checks()?
        })
    }
}

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    selection: Selection,
    /// Write a JSON report
    #[arg(long, value_name = "FILE")]
    report: Option<PathBuf>,
    #[command(flatten)]
    findings: FindingArgs,
}

pub fn check(args: &Args) -> Status {
    let (mut report, mut output) = (Report::default(), None);
    let mut work = || {
        output = args.report.as_deref().map(report_file::open).transpose()?;
        find(args, &mut report)
    };
    report.error = work().err();
    if let Some(error) = &report.error {
        say(format_args!("error: {error}"));
    }
    let written = args.findings.write(output, || report.to_json());
    match report.status() {
        Status::Passed if !written => Status::BadInput,
        status => status,
    }
}

fn find(args: &Args, report: &mut Report) -> Result<()> {
    let (selection, mut checked, mut bare) = (&args.selection, 0, 0);
    let (checks, container) = (args.findings.checks()?, selection.open()?);
    let mut each = || -> Result<(), Error> {
        for module in selection.of(&container)? {
            for kernel in module?.1 {
                let Some(findings) = kernel.hazards()? else {
                    bare += 1;
                    continue;
                };
                checked += 1;
                for finding in findings.into_iter().filter(|it| !checks.suppresses(it)) {
                    say(format_args!("error: {finding}"));
                    report.findings.push(finding);
                }
            }
        }
        Ok(())
    };
    each().map_err(|error| selection.blame(error))?;
    let plural = |number: usize| if number == 1 { "" } else { "s" };
    if bare > 0 {
        say(format_args!(
            "warning: {bare} kernel{} without control codes cannot be checked",
            plural(bare)
        ));
    }
    let found = report.findings.len();
    print([Ok(format!(
        "{found} hazard{} in {checked} kernel{}\n",
        plural(found),
        plural(checked)
    ))])
}
