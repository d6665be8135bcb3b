//! The varied kernels through each interface that users call, over the library in the same mode.
//!
//! All times run from reading the module to having the results. Those of `run` include its process
//! and its files.

use std::fs;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use warpsim::timing::Timing;
use warpsim::trace::{Keep, Recorder};
use warpsim::{Module, Options};
use warpsim_workloads::kernels::VARIED;
use warpsim_workloads::{Argument, Workload};

use crate::{python, tools};

const SCALES: [u32; 2] = [2, 40];
/// Each as the command's option, and as a Python device's keywords.
const MODES: [(&str, &str); 4] = [
    ("", "{}"),
    ("--timing", r#"{"timing": true}"#),
    ("--check", r#"{"check": true}"#),
    ("--trace=trace", r#"{"trace": "trace"}"#),
];

/// A workload whose buffers are in files.
struct Job {
    name: &'static str,
    workload: Workload,
    module: PathBuf,
}

impl Job {
    fn file(&self, position: usize) -> String {
        format!("{}-{position}", self.name)
    }

    fn buffers(&self) -> impl Iterator<Item = (String, &[u8])> {
        let arguments = self.workload.arguments.iter().enumerate();
        arguments.filter_map(|(position, argument)| match argument {
            Argument::Buffer { before, .. } => Some((self.file(position), &before[..])),
            Argument::Value(_) => None,
        })
    }

    fn describe(&self) -> Value {
        let it = &self.workload;
        let argument = |(position, argument): (_, &Argument)| match argument {
            Argument::Buffer { .. } => json!(self.file(position)),
            Argument::Value(bytes) => json!(bytes),
        };
        let arguments = Vec::from_iter(it.arguments.iter().enumerate().map(argument));
        json!({
            "module": self.module, "kernel": it.kernel, "grid": it.grid, "block": it.block,
            "shared": it.shared, "arguments": arguments,
        })
    }

    /// Holds the files that a run has left to the reference, and removes them.
    fn check(&self, folder: &Path) -> Result<()> {
        let take = |(file, _): (String, _)| {
            let path = folder.join(file + ".out");
            fs::read(&path).and_then(|bytes| fs::remove_file(path).map(|()| bytes))
        };
        let results = self.buffers().map(take).collect::<Result<Vec<_>, _>>()?;
        self.workload.compare(&results).context(self.name)
    }

    fn through_library(&self, folder: &Path, mode: &str) -> Result<f64> {
        let recorder = || Arc::new(Recorder::new(folder.join("trace"), Keep::All));
        let mut options = Options {
            threads: NonZeroUsize::new(1),
            timing: (mode == "--timing").then(Timing::default),
            recorder: mode.starts_with("--trace").then(recorder),
            ..Options::default()
        };
        options.checks.thorough = mode == "--check";
        let start = Instant::now();
        (self.workload).run_with(&Module::open(&self.module)?, options)?;
        Ok(start.elapsed().as_secs_f64())
    }

    fn through_run(&self, mut command: Command) -> Result<f64> {
        let it = &self.workload;
        let shape = |[x, y, z]: [u32; 3]| format!("{x},{y},{z}");
        command.arg(&self.module).args(["--kernel", &it.kernel]);
        command.args(["--grid", &shape(it.grid), "--block", &shape(it.block)]);
        command.args(["--shared", &it.shared.to_string()]);
        for (position, argument) in it.arguments.iter().enumerate() {
            let file = self.file(position);
            match argument {
                Argument::Buffer { .. } => command.args([
                    format!("in:{file}"),
                    format!("--save=arg{position}={file}.out"),
                ]),
                Argument::Value(bytes) => {
                    let value = (bytes.iter()).rfold(0, |high, &byte| high << 8 | u64::from(byte));
                    command.arg(format!("u{}:{value}", 8 * bytes.len()))
                }
            };
        }
        let start = Instant::now();
        tools::output(&mut command)?;
        Ok(start.elapsed().as_secs_f64())
    }
}

pub fn measure(archs: &[&str]) -> Result<()> {
    let (warpsim, python) = (tools::warpsim()?, python::with_package()?);
    println!(
        "\nThe library's geometric mean; then over that, the mean and the worst of each interface\n\
         | GPU | Scale | Mode | Library, ms | `run` | `exec` | Python |\n|---|---|---|---|---|---|---|"
    );
    for (arch, scale) in archs.iter().flat_map(|arch| SCALES.map(|it| (arch, it))) {
        let (folder, mut jobs) = (tempfile::tempdir()?, Vec::new());
        for (name, make) in VARIED {
            let workload = make(scale);
            let module = super::own_binary(workload.source, arch)?;
            let job = jobs.push_mut(Job {
                name,
                workload,
                module,
            });
            (job.buffers()).try_for_each(|(file, it)| fs::write(folder.path().join(file), it))?;
        }
        let described = Value::from_iter(jobs.iter().map(Job::describe));
        fs::write(folder.path().join("jobs.json"), described.to_string())?;
        for mode in MODES {
            let row = row(&jobs, folder.path(), [&warpsim, &python], arch, mode)?;
            println!("| {arch} | {scale} | {} | {row} |", mode.0);
        }
    }
    Ok(())
}

fn row(
    jobs: &[Job],
    folder: &Path,
    [warpsim, python]: [&Path; 2],
    arch: &str,
    (mode, keywords): (&str, &str),
) -> Result<String> {
    let command = |verb: &str| {
        let mut command = Command::new(warpsim);
        command.current_dir(folder).args([verb, "--threads=1"]);
        command.args(mode.split_whitespace());
        command
    };
    let check = || jobs.iter().try_for_each(|job| job.check(folder));
    let script = |command: &mut Command, keywords: Option<&str>| -> Result<Vec<f64>> {
        let script = tools::workspace().join("xtask/src/bench/interfaces.py");
        command.current_dir(folder).arg(script);
        let printed = tools::output(command.args(["jobs.json", arch]).args(keywords))?;
        check()?;
        Ok(printed.lines().map(str::parse).collect::<Result<_, _>>()?)
    };
    let (mut library, mut run) = (Vec::new(), Vec::new());
    for job in jobs {
        library.push(job.through_library(folder, mode)?);
        run.push(job.through_run(command("run"))?);
    }
    check()?;
    let gpu = format!("--gpu={}", Module::open(&jobs[0].module)?.gpu()?.name);
    let exec = script(command("exec").arg(gpu).arg(python), None)?;
    let bindings = script(&mut Command::new(python), Some(keywords))?;

    let mean =
        |times: &[f64]| (times.iter().map(|it| it.ln()).sum::<f64>() / times.len() as f64).exp();
    let cells = [run, exec, bindings].map(|times| {
        let ratios = times.iter().zip(&library).map(|(it, base)| it / base);
        let worst = ratios.zip(jobs).max_by(|a, b| a.0.total_cmp(&b.0));
        let (worst, job) = worst.expect("there are jobs");
        let mean = mean(&times) / mean(&library);
        format!("{mean:.2}; {worst:.1} {}", job.name)
    });
    Ok(format!(
        "{:.1} | {}",
        mean(&library) * 1e3,
        cells.join(" | ")
    ))
}
