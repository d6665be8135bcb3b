//! Runs the recording kit on the simulator, so that it is known to work before it meets a GPU.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use warpsim_hardware::{Recording, Sweeps};

use crate::programs::{build::toolkit, run::path_with};
use crate::tools;

const GPU: &str = "h100";
/// The probes whose facts are the API's answers, and not times.
const OF_THE_API: [&str; 3] = ["device", "errors", "edges"];
const REFUSED: &str = "CUDA_ERROR_NOT_SUPPORTED from a kernel";

#[derive(clap::Args)]
pub struct Args {
    /// Only these probes
    probes: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let scratch = tools::scratch("hardware")?;
    let archive = scratch.join("simulated.tar");
    let path = path_with(toolkit("sm_90")?)?;
    let status = Command::new(tools::warpsim()?)
        .args(["exec", "--gpu", GPU, "--"])
        .arg(tools::workspace().join("tests/hardware/record.sh"))
        .arg("--quick")
        .arg(&archive)
        .args(&args.probes)
        .env("PATH", path)
        .env("PYTHONPATH", tools::python_package("triton", "3.9.0")?)
        .status()?;
    // Some probes trap on purpose, which is a finding.
    ensure!(
        matches!(status.code(), Some(0 | 1)),
        "the kit ended with {status}"
    );

    let refusal = warpsim_hardware::import(&archive, &scratch.join("refused")).err();
    ensure!(
        refusal.is_some_and(|error| error.to_string().contains("ran on the simulator")),
        "the importer did not refuse a simulated archive as such"
    );

    let gpu = warpsim::gpus::named(GPU)?;
    let mut problems = 0;
    for (recording, _) in warpsim_hardware::read_archive(&archive)? {
        // The same steps must give the same bits, or the journal has left something out.
        let tally = warpsim_hardware::check(&recording, gpu, Sweeps::ALL, |_| true)?;
        // The kit also probes what the simulator still refuses, to learn how that works.
        let (refused, complaints): (Vec<_>, Vec<_>) =
            complaints(&recording).partition(|why| why.ends_with(REFUSED));
        let found: Vec<_> = complaints
            .into_iter()
            .chain(tally.wrong)
            .chain(tally.unsupported)
            .collect();
        for problem in found.iter().take(10) {
            println!("  {problem}");
        }
        let (probe, cases) = (&recording.header.probe, recording.cases.len());
        println!(
            "{probe}: {cases} cases, {} replayed, {} refused, {} problems",
            tally.equal,
            refused.len(),
            found.len()
        );
        problems += found.len();
        if OF_THE_API.contains(&&**probe) {
            compare_facts(&recording)?;
        }
        // The archive's own cycles mean nothing, as it was not timed. The rest of that path must work.
        let timed = warpsim_hardware::cycles(&recording, gpu, |_| true)?;
        if !timed.is_empty() {
            println!("  {} whole kernels timed", timed.len());
        }
    }
    fs::remove_file(archive)?;
    ensure!(
        problems == 0,
        "the kit and the simulator disagree in {problems} cases"
    );
    Ok(())
}

/// Lists where the simulator's answers are not the recorded ones. Some depend on the card and the driver.
fn compare_facts(simulated: &Recording) -> Result<()> {
    let name = format!("{GPU}/{}.tar.xz", simulated.header.probe);
    let path = warpsim_hardware::folder().join(&name);
    if !path.exists() {
        println!("  there is no {name} to compare its facts with");
        return Ok(());
    }
    for recorded in Recording::open(&path)?.cases {
        match simulated
            .cases
            .iter()
            .find(|case| case.name == recorded.name)
        {
            Some(case) => recorded
                .facts_unlike(case)
                .iter()
                .for_each(|fact| println!("  {fact}")),
            None => println!("  {} is missing", recorded.name),
        }
    }
    Ok(())
}

/// The cases that failed, or whose probe found their results wrong.
fn complaints(recording: &Recording) -> impl Iterator<Item = String> {
    recording.cases.iter().filter_map(|case| {
        let unexpected = case.facts().find(|(key, _)| *key == "unexpected");
        let why = case
            .failed
            .clone()
            .or(unexpected.map(|(_, what)| what.to_string()))?;
        Some(format!("{}: {why}", case.name))
    })
}
