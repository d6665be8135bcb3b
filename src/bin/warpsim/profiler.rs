//! The options that time launches, and what the command does with the profiles.

use std::path::PathBuf;

use warpsim::timing::{Baseline, Profiles, Timing};
use warpsim::{Error, Finding, Output, Result, Sources};

use crate::options::Shared;
use crate::report_file;
use crate::terminal::say;

#[derive(clap::Args)]
pub struct TimingArgs {
    /// Count each launch's cycles, and show where they go
    #[arg(long, help_heading = "Timing")]
    timing: bool,
    /// Time, and write a page with each kernel's source, stalls, timeline and roofline
    #[arg(long, value_name = "FILE", help_heading = "Timing")]
    html: Option<PathBuf>,
    /// Time, and fail if a launch is slower than in this earlier --report
    #[arg(long, value_name = "REPORT", help_heading = "Timing")]
    baseline: Option<PathBuf>,
    /// How much slower than the baseline a launch may be
    #[arg(long, value_name = "PERCENT", default_value = "2%", value_parser = percent, requires = "baseline", help_heading = "Timing")]
    tolerance: f64,
    /// Time only the blocks that fill the GPU this many times, and extrapolate; the rest run plain
    #[arg(long, value_name = "WAVES", help_heading = "Timing")]
    sample: Option<u32>,
}

fn percent(text: &str) -> Result<f64, &'static str> {
    match text.trim().trim_end_matches('%').trim().parse::<f64>() {
        Ok(percent) if percent.is_finite() && percent >= 0.0 => Ok(percent / 100.0),
        _ => Err("give a percentage, such as 5 or 0.5%"),
    }
}

impl TimingArgs {
    pub fn timing(&self) -> Option<Timing> {
        let is_on =
            self.timing || self.html.is_some() || self.baseline.is_some() || self.sample.is_some();
        is_on.then_some(Timing {
            waves: self.sample,
            timeline: self.html.is_some(),
        })
    }
}

/// What becomes of a timed run's report.
pub struct Profiler {
    page: Option<Output>,
    baseline: Option<Baseline>,
}

impl Profiler {
    /// Takes `report` away if writing it would lose the baseline.
    pub fn start(shared: &Shared, report: &mut Option<Output>) -> Result<Option<Profiler>> {
        let args = &shared.timing;
        let page = args.html.as_deref().map(report_file::open).transpose()?;
        if let Some(path) = &args.baseline
            && (report.take_if(|report| report.replaces(path)).is_some()
                || page.as_ref().is_some_and(|page| page.replaces(path)))
        {
            return Err(Error::Input(format!(
                "cannot write over {}: it is the baseline",
                path.display()
            )));
        }
        if args.html.is_some() && args.html == shared.report {
            return Err(Error::Input(
                "--html and --report name the same file".into(),
            ));
        }
        let baseline = args
            .baseline
            .as_deref()
            .map(|path| Baseline::open(path, args.tolerance))
            .transpose()?;
        Ok(args.timing().map(|_| Profiler { page, baseline }))
    }

    pub fn page(&self) -> Option<&Output> {
        self.page.as_ref()
    }

    /// Shows the profiles, writes the page, and gives the findings against the baseline.
    pub fn finish(&self, report: &str, sources: &Sources) -> Result<Vec<Finding>> {
        let profiles = Profiles::of_report(report)?;
        match profiles.0.is_empty() {
            true => say("warning: no launch was timed to its end"),
            false => say(&profiles),
        }
        if let Some(page) = &self.page {
            page.write(profiles.to_html_with(sources).as_bytes())?;
        }
        let Some(baseline) = &self.baseline else {
            return Ok(Vec::new());
        };
        let comparison = baseline.compare(&profiles)?;
        let (compared, slower, new) = (
            comparison.compared,
            comparison.findings.len(),
            comparison.new,
        );
        say(format_args!(
            "launches against the baseline: {compared} compared, {slower} too slow, {new} not in it"
        ));
        comparison
            .findings
            .iter()
            .for_each(|finding| say(format_args!("error: {finding}")));
        Ok(comparison.findings)
    }
}
