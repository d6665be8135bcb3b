//! Runs kernels whose layouts Triton chose for real GPUs, and checks them against NumPy, plain and
//! under `--check`.
//!
//! `cases.py` compiles each and leaves a launch file in `target/triton/ARCH/CASE`, which
//! `warpsim run` can run again.

use std::env;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// Patterns for the cases' names; '*' adds more types, shapes and features
    #[arg(default_values = ["matmul*", "attention*"])]
    cases: Vec<String>,
    /// An architecture of either vendor to compile for; may be repeated
    #[arg(long, default_values = ["sm_80", "sm_90", "sm_100", "sm_120"])]
    arch: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let packages = [
        tools::python_package("triton", "3.9.0")?,
        tools::python_package("numpy", "2.4.6")?,
    ];
    let (packages, warpsim) = (env::join_paths(packages)?, tools::warpsim()?);
    let check_all = |arch: &String| -> Result<usize> {
        let mut python = Command::new("python3");
        python
            .arg("-B")
            .arg(tools::workspace().join("xtask/src/triton/cases.py"))
            .arg(tools::scratch("triton")?)
            .arg(arch)
            .args(&args.cases)
            .env("PYTHONPATH", &packages)
            .env("TRITON_CACHE_DIR", tools::root().join("triton-cache"));
        let files = tools::output(&mut python)?;
        let count = files.lines().count();
        ensure!(count > 0, "no case for {arch} matches");
        let passes = |file: &&str| check(&warpsim, Path::new(file));
        let passed = files.lines().filter(passes).count();
        println!("Triton on {arch}: {passed} of {count} passed");
        Ok(count - passed)
    };
    let failed: usize = args.arch.par_iter().map(check_all).sum::<Result<_>>()?;
    ensure!(failed == 0, "{failed} Triton kernels failed");
    Ok(())
}

fn check(warpsim: &Path, file: &Path) -> bool {
    let run =
        |flags: &[&str]| tools::output(Command::new(warpsim).arg("run").args(flags).arg(file));
    let ran = run(&[]).and_then(|_| run(&["--check"]));
    ran.inspect_err(|error| println!("{error:#}")).is_ok()
}
