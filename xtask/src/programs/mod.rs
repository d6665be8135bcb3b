//! Builds the self-checking programs of `tests/programs/`, and runs them under `warpsim exec`.

pub mod build;
mod checked;
pub mod ci_page;
mod modules;
pub mod run;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::tools;
use build::{Build, is_amd};
use run::{Exec, Verdict};

/// The slowest to compile comes first.
const PROGRAMS: [&str; 6] = [
    "thrust",
    "modules",
    "api",
    "device_side",
    "driver",
    "checked",
];
const CUDA_ONLY: [&str; 2] = ["thrust", "driver"];

#[derive(clap::Args)]
pub struct Args {
    /// Only these programs
    #[arg(value_parser = PROGRAMS, default_values = PROGRAMS)]
    programs: Vec<String>,
    /// An architecture to compile for; may be repeated, or a list with commas
    #[arg(long, value_delimiter = ',', default_values = ["sm_90", "gfx942"])]
    arch: Vec<String>,
    /// Compile the kernels for a debugger
    #[arg(long)]
    debug: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let warpsim = &tools::warpsim()?;
    let jobs: Vec<_> = (args.programs.iter())
        .flat_map(|name| args.arch.iter().map(move |arch| (&**name, &**arch)))
        .filter(|(name, arch)| !(is_amd(arch) && CUDA_ONLY.contains(name)))
        .collect();
    ensure!(!jobs.is_empty(), "these programs are for NVIDIA alone");
    let failures = jobs.into_iter().par_bridge().map(|(name, arch)| {
        let verdicts = check(name, Exec { warpsim, arch }, args.debug);
        let verdicts = verdicts.unwrap_or_else(|error| vec![("building".into(), Err(error))]);
        let mut failed = 0;
        for (case, result) in &verdicts {
            if let Err(error) = result {
                println!("{name} on {arch}, {case}: {error:#}");
                failed += 1;
            }
        }
        let passed = verdicts.len() - failed;
        println!("{name} on {arch}: {passed} passed, {failed} failed");
        failed
    });
    let failed: usize = failures.sum();
    ensure!(failed == 0, "{failed} cases failed");
    Ok(())
}

fn check(name: &str, exec: Exec, debug: bool) -> Result<Vec<Verdict>> {
    let source = format!("{name}.cu");
    let build = Build::new(&source, exec.arch);
    let build = match name {
        "modules" => return modules::check(exec),
        "checked" => return checked::check(exec),
        "driver" => Build::new("driver.cpp", exec.arch).variant("plain", "-cudart none -lnvrtc"),
        _ if debug && is_amd(exec.arch) => build.variant("debug", "-O0 -g"),
        _ if debug => build.variant("debug", "-G"),
        _ => build,
    };
    exec.cases(&build.make()?)
}
