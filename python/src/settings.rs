//! From a device's keywords to its options.

use std::io::Read;
use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::time::Duration;

use pyo3::prelude::*;
use warpsim::timing::Timing;
use warpsim::trace::{Keep, Recorder, file};
use warpsim::{Checks, Error, Limits, Options, Output, Pattern, Result, Suppression};

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
pub struct Settings {
    threads: Option<i128>,
    timing: bool,
    check: bool,
    seed: Option<i128>,
    suppress: Option<PathBuf>,
    max_instructions: Option<i128>,
    max_cycles: Option<i128>,
    timeout: Option<f64>,
    only: Option<String>,
    trace: Option<PathBuf>,
    trace_on_failure: Option<PathBuf>,
}

impl Settings {
    pub fn options(self) -> Result<Options> {
        let suppressions = self.suppress.as_deref().map(Suppression::read);
        let checks = Checks {
            thorough: self.check,
            seed: at_least(0, "seed", self.seed)?,
            limits: Limits {
                instructions: at_least(1, "max_instructions", self.max_instructions)?,
                cycles: at_least(1, "max_cycles", self.max_cycles)?,
                time: self.timeout.map(duration).transpose()?,
            },
            suppressions: suppressions.transpose()?.unwrap_or_default(),
            ..Checks::default()
        };
        let recorder = match (self.trace, self.trace_on_failure) {
            (None, None) => None,
            (Some(path), None) => Some(recorder(path, Keep::All)?.into()),
            (None, Some(path)) => Some(recorder(path, Keep::FirstFailure)?.into()),
            _ => {
                return Err(Error::Input(
                    "give `trace` or `trace_on_failure`, not both".into(),
                ));
            }
        };
        let threads = at_least(1, "threads", self.threads)?;
        Ok(Options {
            threads: threads.and_then(|it| NonZeroUsize::new(it as usize)),
            timing: self.timing.then(Timing::default),
            checks,
            only: self.only.map(Pattern),
            recorder,
            ..Options::default()
        })
    }
}

fn at_least(least: u64, name: &str, given: Option<i128>) -> Result<Option<u64>> {
    let check = |given| {
        let number = u64::try_from(given).ok().filter(|&it| it >= least);
        number.ok_or_else(|| {
            Error::Input(format!(
                "`{name}` must be from {least} to 2**64 - 1, not {given}"
            ))
        })
    };
    given.map(check).transpose()
}

fn duration(seconds: f64) -> Result<Duration> {
    let time = Duration::try_from_secs_f64(seconds).ok();
    time.filter(|time| !time.is_zero())
        .ok_or_else(|| Error::Input("`timeout` must be a number of seconds above zero".into()))
}

/// It writes over nothing but a trace.
fn recorder(path: PathBuf, keep: Keep) -> Result<Recorder> {
    let (path, mut head) = (Output::new(path)?.path().to_owned(), Vec::new());
    if path.is_file() {
        let _ = std::fs::File::open(&path).and_then(|file| file.take(16).read_to_end(&mut head));
    }
    if !head.is_empty() && !file::is_trace(&head) {
        let path = path.display();
        return Err(Error::Input(format!(
            "cannot write {path}: it holds something other than a trace"
        )));
    }
    // The program may change its folder.
    Ok(Recorder::new(
        std::path::absolute(&path).unwrap_or(path),
        keep,
    ))
}
