//! Compares random C kernels, simulated for each GPU, with the same source on the host.

mod batch;
mod expression;
mod program;
mod types;

use std::fs;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::{compile, tools};
use batch::{Batch, Failure};

/// Kernels in one call of a compiler.
const BATCH: usize = 10;

#[derive(clap::Args)]
pub struct Args {
    /// The first seed
    #[arg(long, default_value_t = 0)]
    first: u32,
    /// The number of seeds
    #[arg(long, default_value_t = 500)]
    count: u32,
    /// An architecture to compile for; may be repeated
    #[arg(long, default_values = compile::GENERATIONS.into_iter().chain(compile::AMD_TARGETS))]
    arch: Vec<String>,
    /// The optimisation level of the GPU compilers, in place of their usual one
    #[arg(long, value_parser = clap::value_parser!(u8).range(0..=3))]
    optimize: Option<u8>,
    /// Log every assignment, so that a failure names the first statement that differs
    #[arg(long)]
    trace: bool,
    /// Record each kernel too, in one order or another, and go forwards and back through it
    #[arg(long)]
    replay: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let seeds: Vec<_> = (args.first..).take(args.count as usize).collect();
    let batches = seeds.par_chunks(BATCH).with_max_len(1).map(|seeds| {
        let mut batch = Batch::new(seeds, args.trace)?;
        batch.replays = args.replay;
        let mut failures = 0;
        for arch in &args.arch {
            for failure in batch.compare(arch, args.optimize)? {
                report(&failure, arch, args)?;
                failures += 1;
            }
        }
        Ok(failures)
    });
    let failed: usize = batches.sum::<Result<_>>()?;
    println!(
        "fuzz: {} passed, {failed} failed",
        seeds.len() * args.arch.len() - failed
    );
    ensure!(
        failed == 0,
        "add `--first SEED --count 1 --trace` to find the first wrong statement"
    );
    Ok(())
}

fn report(failure: &Failure, arch: &str, args: &Args) -> Result<()> {
    let Failure {
        seed,
        binary,
        cause,
    } = failure;
    let kept = tools::scratch("fuzz/failed")?.join(format!("{seed}.cu"));
    fs::write(&kept, program::source(&[*seed], args.trace))?;
    println!(
        "seed {seed} on {arch}: {cause}\n  source: {}\n  binary: {}, kernel fuzz_{seed}",
        kept.display(),
        binary.display()
    );
    Ok(())
}
