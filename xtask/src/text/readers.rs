//! Runs the fuzzers of `tests/readers/` for longer, and its tests of limits against the clock.

use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// Only the fuzzers and tests with one of these in their names
    names: Vec<String>,
    /// CPU time for each fuzzer; with 0, only the first case runs
    #[arg(long, default_value_t = 1)]
    seconds: u64,
    /// The first case; a failure names its own
    #[arg(long, default_value_t = 1000)]
    seed: u64,
}

pub fn run(args: &Args) -> Result<()> {
    let status = Command::new(env!("CARGO"))
        .current_dir(tools::workspace())
        .args("test --release --test readers -- --nocapture".split(' '))
        .args(&args.names)
        .env("READERS_SECONDS", args.seconds.to_string())
        .env("READERS_SEED", args.seed.to_string())
        .status()?;
    ensure!(
        status.success(),
        "a test failed; each fuzzer's last seed and input are in target/tmp/readers/"
    );
    Ok(())
}
