//! Checks the special function unit against hashes of its results on every input.
//!
//! A line of the hash file is `OPERATION FIRST HASH` for the 2^26 inputs from `FIRST`, or
//! `OPERATION all HASH`. Each is a hash of the hashes of blocks of 4096 results.

use std::fs;
use std::num::NonZeroUsize;

use anyhow::{Context, Result, bail, ensure};
use rayon::prelude::*;
use warpsim::Options;
use warpsim::eval::Sequence;

use crate::tools;

const BLOCK: u32 = 1 << 12;
const BLOCKS_IN_CHUNK: u32 = 1 << 14;

/// How many blocks are evaluated in one call.
const BLOCKS_AT_ONCE: u32 = 16;

const OPERATIONS: [&str; 10] = [
    "COS", "SIN", "EX2", "LG2", "RCP", "RSQ", "RCP64H", "RSQ64H", "SQRT", "TANH",
];

/// Zero and the subnormals; 2^-7 to 2; 2 to 2^9; infinity and the NaNs; -2^-7 to -2.
const SLICE: [&str; 5] = ["00000000", "3c000000", "40000000", "7c000000", "bc000000"];

#[derive(clap::Args)]
pub struct Args {
    /// Check all 2^32 inputs of each operation, and not five sixty-fourths of them
    #[arg(long)]
    all: bool,
}

pub fn run(args: &Args) -> Result<()> {
    let file = fs::read_to_string(tools::shared("data/mufu-tables/hashes.txt")?)?;
    let (mut passed, mut failed) = (0, 0);
    let options = Options {
        threads: Some(NonZeroUsize::MIN),
        ..Options::default()
    };
    for name in OPERATIONS {
        let operation = Sequence::parse_with("h100", &format!("MUFU.{name} R0, R1"), &options)?;
        let mut blocks = Vec::new();
        let lines = file
            .lines()
            .filter_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        for line in lines {
            let Some((first, expected)) = line.split_once(' ') else {
                bail!("bad line `{line}`")
            };
            let found = match first {
                _ if !args.all && !SLICE.contains(&first) => continue,
                "all" => hash(blocks.iter().copied()),
                _ => {
                    let first = u32::from_str_radix(first, 16).context("bad first input")?;
                    let chunk = block_hashes(&operation, first)?;
                    blocks.extend(&chunk);
                    hash(chunk)
                }
            };
            if format!("{found:016x}") == expected {
                passed += 1;
            } else {
                println!("{name} {first}: the hash is {found:016x}, not {expected}");
                failed += 1;
            }
        }
        ensure!(!blocks.is_empty(), "there are no hashes of {name}");
    }
    println!("mufu: {passed} passed, {failed} failed");
    ensure!(
        failed == 0,
        "the special function unit differs from hardware"
    );
    Ok(())
}

fn block_hashes(operation: &Sequence, first: u32) -> Result<Vec<u64>> {
    let hashes = (0..BLOCKS_IN_CHUNK / BLOCKS_AT_ONCE)
        .into_par_iter()
        .map(|batch| {
            let start = first + batch * BLOCKS_AT_ONCE * BLOCK;
            let inputs = Vec::from_iter((0..BLOCKS_AT_ONCE * BLOCK).map(|offset| start + offset));
            let results = operation.evaluate(&[("R1", &inputs)])?;
            let blocks = results["R0"].chunks(BLOCK as usize);
            Ok(Vec::from_iter(
                blocks.map(|block| hash(block.iter().map(|&word| word.into()))),
            ))
        });
    Ok(hashes.collect::<Result<Vec<_>>>()?.concat())
}

/// FNV-1a, with a whole value in each step.
fn hash(values: impl IntoIterator<Item = u64>) -> u64 {
    let step = |hash: u64, value: u64| (hash ^ value).wrapping_mul(0x100_0000_01b3);
    values.into_iter().fold(0xcbf2_9ce4_8422_2325, step)
}
