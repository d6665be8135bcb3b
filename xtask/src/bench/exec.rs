//! Measures what `warpsim exec` costs a program: its start, a launch, a copy and a kernel.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use warpsim_workloads::{Vendor, Workload};

use super::pocl::Pocl;
use super::table::verdict;
use crate::programs::build::Build;
use crate::tools;

const START_RUNS: usize = 51;
const POCL_RUNS: usize = 2000;
const KERNEL_RUNS: usize = 9;

pub fn measure(vendors: &[Vendor], pocl: Option<&Pocl>) -> Result<()> {
    let warpsim = tools::warpsim()?;
    let native = pocl.map(empty_launch).transpose()?;
    for vendor in vendors {
        let program = Build::new("speed.cu", vendor.arch()).make()?;
        let bench = Bench {
            warpsim: &warpsim,
            program: &program,
            arch: vendor.arch(),
        };
        bench.start()?;
        bench.launch(native)?;
        bench.copies()?;
        bench.kernel()?;
    }
    println!();
    Ok(())
}

/// PoCL's best time for an empty kernel, from launch to completion.
fn empty_launch(pocl: &Pocl) -> Result<f64> {
    let source = tools::scratch("bench")?.join("nothing.cl");
    fs::write(&source, "__kernel void nothing() {}")?;
    let workload = Workload::new("nothing", "nothing");
    let prepared = pocl.prepare(&source, &workload)?;
    (0..POCL_RUNS).try_fold(f64::MAX, |best, _| Ok(best.min(prepared.run()?)))
}

struct Bench<'a> {
    warpsim: &'a Path,
    program: &'a Path,
    arch: &'a str,
}

impl Bench<'_> {
    fn exec(&self, options: &[&str], case: &str) -> Command {
        let mut command = Command::new(self.warpsim);
        command
            .arg("exec")
            .args(options)
            .arg(self.program)
            .arg(case);
        command
    }

    /// The times that a case of the program prints.
    fn times(&self, options: &[&str], case: &str) -> Result<Vec<f64>> {
        let printed = tools::output(&mut self.exec(options, case))?;
        Ok(printed.lines().map(str::parse).collect::<Result<_, _>>()?)
    }

    /// The program cannot start without a GPU, so the yardstick is one that does nothing. All of
    /// its loading and of its first call then counts against `exec`.
    fn start(&self) -> Result<()> {
        let bare = median_milliseconds(&mut Command::new("true"))?;
        let added = median_milliseconds(&mut self.exec(&[], "start"))? - bare;
        let (arch, met) = (self.arch, verdict(added <= 10.0));
        println!("{arch:<7}exec adds to a program's start: {added:.2} ms (at most 10: {met})");
        Ok(())
    }

    fn launch(&self, pocl: Option<f64>) -> Result<()> {
        let (arch, ours) = (self.arch, self.times(&[], "launch")?[0] * 1e6);
        let met = verdict(ours <= 1.0);
        print!("{arch:<7}an empty launch and its wait: {ours:.2} µs (at most 1: {met}");
        if let Some(pocl) = pocl.map(|seconds| seconds * 1e6) {
            print!("; at most PoCL's {pocl:.2}: {}", verdict(ours <= pocl));
        }
        println!(")");
        Ok(())
    }

    fn copies(&self) -> Result<()> {
        let times = self.times(&[], "copies")?;
        let ratios = [1, 2, 3].map(|way| times[way] / times[0]);
        let (arch, met) = (self.arch, verdict(ratios.iter().all(|&it| it <= 1.2)));
        println!(
            "{arch:<7}copies to, from and within the device: {ratios:.2?} times memcpy's time \
             (at most 1.2: {met})"
        );
        Ok(())
    }

    /// The same kernel from the same file, each time in a new process with one thread.
    fn kernel(&self) -> Result<()> {
        let folder = tools::scratch("bench")?;
        let mut run = Command::new(self.warpsim);
        run.current_dir(&folder).arg("run").arg(self.program);
        run.args("--kernel churn --grid 1024 --block 256 --threads 1".split(' '))
            .args(["--report", "run.json", "out:u32:262144:out.bin"]);
        let (mut under_run, mut under_exec) = (f64::MAX, f64::MAX);
        for _ in 0..KERNEL_RUNS {
            tools::output(&mut run)?;
            let report: serde_json::Value =
                serde_json::from_slice(&fs::read(folder.join("run.json"))?)?;
            let seconds = report["launches"][0]["seconds"].as_f64();
            under_run = under_run.min(seconds.context("the report has no time")?);
            under_exec = under_exec.min(self.times(&["--threads", "1"], "kernel")?[0]);
        }
        let (arch, ratio) = (self.arch, under_exec / under_run);
        println!(
            "{arch:<7}a kernel under exec: {ratio:.2} times its {:.1} ms under run \
             (at most 1.05, for noise: {})",
            under_run * 1e3,
            verdict(ratio <= 1.05)
        );
        Ok(())
    }
}

fn median_milliseconds(command: &mut Command) -> Result<f64> {
    let mut times = Vec::new();
    for _ in 0..START_RUNS {
        let start = Instant::now();
        let status = command.stderr(Stdio::null()).status()?;
        times.push(start.elapsed().as_secs_f64() * 1e3);
        ensure!(status.success(), "{command:?}: {status}");
    }
    times.sort_by(f64::total_cmp);
    Ok(times[START_RUNS / 2])
}
