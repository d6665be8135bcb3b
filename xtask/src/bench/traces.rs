//! What recording costs, and how soon the debugger answers in a long launch.

use std::num::NonZeroUsize;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use warpsim::trace::debug::Debugger;
use warpsim::trace::replay::Settings;
use warpsim::trace::{self, Keep, Recorder};
use warpsim::{Module, Options};
use warpsim_workloads::{Argument, Vendor, Workload};

use super::table::verdict;
use crate::shared_kernels;

const MOST_COST: f64 = 1.2;
const MIB: f64 = (1 << 20) as f64;
const LONG: u64 = 1_000_000_000;
const MOST_STEP_MS: f64 = 100.0;
/// Where a backward step is timed, besides the end: in so many blocks, spread through the launch.
const PLACES: u64 = 16;

fn one_thread() -> Options {
    Options {
        threads: NonZeroUsize::new(1),
        ..Options::default()
    }
}

/// A launch alone is the harder measure: a whole `warpsim run` also fills and saves its buffers.
pub fn recording(
    vendor: Vendor,
    workloads: impl Iterator<Item = (Workload, PathBuf)>,
    reps: u32,
) -> Result<()> {
    println!(
        "\nrecording on {}: plain ms, times that with --trace and with --trace-on-failure, and MiB of inputs, of their LZ4 and of the file",
        vendor.arch()
    );
    let (mut ratios, mut excess) = (Vec::new(), f64::MIN);
    for (workload, binary) in workloads {
        let (module, file) = (Module::open(&binary)?, tempfile::NamedTempFile::new()?);
        let mut best = [f64::MAX; 3];
        for _ in 0..reps {
            for (best, keep) in
                best.iter_mut()
                    .zip([None, Some(Keep::All), Some(Keep::FirstFailure)])
            {
                if keep == Some(Keep::All) {
                    file.as_file().set_len(0)?;
                }
                let recorder = keep.map(|keep| Arc::new(Recorder::new(file.path(), keep)));
                *best = best.min(
                    workload
                        .run_with(
                            &module,
                            Options {
                                recorder,
                                ..one_thread()
                            },
                        )?
                        .elapsed,
                );
            }
        }
        let inputs = workload
            .arguments
            .iter()
            .flat_map(|argument| match argument {
                Argument::Buffer { before, .. } => Some(before),
                Argument::Value(_) => None,
            });
        let mib = |size: fn(&[u8]) -> usize| {
            inputs.clone().map(|it| size(it)).sum::<usize>() as f64 / MIB
        };
        let (raw, packed) = (
            mib(<[u8]>::len),
            mib(|it| lz4_flex::block::compress(it).len()),
        );
        let (size, [plain, all, failure]) = (file.as_file().metadata()?.len() as f64 / MIB, best);
        println!(
            "{:<16}{:>9.1}{:>7.2}{:>7.2}{raw:>8.1}{packed:>8.1}{size:>8.1}",
            workload.kernel,
            plain * 1e3,
            all / plain,
            failure / plain
        );
        ratios.push(all / plain);
        excess = excess.max(size - packed);
    }
    let mean = (ratios.iter().map(|it| it.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let within = ratios.iter().filter(|&&it| it <= MOST_COST).count();
    println!(
        "--trace: geometric mean {mean:.2} (at most {MOST_COST}: {}), with {within} of {} within that",
        verdict(mean <= MOST_COST),
        ratios.len()
    );
    println!(
        "the file is up to {excess:.2} MiB more than its inputs' LZ4 (at most 1: {})",
        verdict(excess <= 1.0)
    );
    Ok(())
}

fn sgemm(size: u32) -> Workload {
    let mut rng = fastrand::Rng::with_seed(1);
    let factor = Vec::from_iter((0..size * size).map(|_| rng.f32()));
    let workload = Workload {
        patience: Duration::from_secs(600),
        ..Workload::new("kernels", "sgemm")
    };
    let workload = workload
        .shape([size / 16, size / 16, 1], [16, 16, 1])
        .input(&factor)
        .input(&factor);
    workload.unordered(&vec![0f32; factor.len()]).value(size)
}

/// A matrix product that is sized for 10^9 instructions.
pub fn debugging(vendor: Vendor) -> Result<()> {
    let module = Module::open(shared_kernels::binary(vendor.arch())?)?;
    let sample = sgemm(512).run_with(&module, one_thread())?.instructions;
    let size = ((1.05 * LONG as f64 / sample as f64).cbrt() * 512.0) as u32;
    let workload = sgemm(size.next_multiple_of(16));
    let plain = workload.run_with(&module, one_thread())?.elapsed;
    let (run, file) = workload.record(&module, one_thread())?;
    println!(
        "\nsgemm on {}, of {:.2} G instructions: {plain:.2} s plain, and {:.2} times that to record (at most {MOST_COST}: {})",
        vendor.arch(),
        run.instructions as f64 / 1e9,
        run.elapsed / plain,
        verdict(run.elapsed <= MOST_COST * plain)
    );
    let budget = Settings::default().budget;
    let mut debugger = Debugger::new(trace::from_bytes(file, Settings::default())?)?;
    let mut time = |command: &str| {
        let start = Instant::now();
        debugger
            .execute(command)
            .1
            .map(|()| start.elapsed().as_secs_f64())
    };
    println!(
        "passing through takes {:.2} plain runs",
        time("continue")? / plain
    );
    let (blocks, mut step) = (
        u64::from(workload.grid[0] * workload.grid[1]),
        time("reverse-step")?,
    );
    for place in 0..PLACES {
        time(&format!(
            "goto 0:{}:3:1000",
            (place * 7 % PLACES * 2 + 1) * blocks / PLACES / 2
        ))?;
        step = step
            .max(time("reverse-step")?)
            .max(time("reverse-step 900")?);
    }
    println!(
        "the slowest backward step: {:.1} ms (at most {MOST_STEP_MS}: {})",
        step * 1e3,
        verdict(step * 1e3 <= MOST_STEP_MS)
    );
    time("goto end")?;
    // The first result, an input, and shared memory.
    for place in ["arg2[0]", "arg0[0]", "shared[0x400]"] {
        let share = time(&format!("who-wrote {place}"))? / plain;
        println!(
            "who-wrote {place}: {share:.4} plain runs (at most 1: {})",
            verdict(share <= 1.0)
        );
    }
    println!("why arg2[0]: {:.2} s", time("why arg2[0]")?);
    let bytes = debugger.checkpoint_bytes();
    println!(
        "checkpoints: {:.0} MiB (at most {}: {})",
        bytes as f64 / MIB,
        budget >> 20,
        verdict(bytes <= budget)
    );
    Ok(())
}
