//! What the checks cost, and Oclgrind's time for its own.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Instant;

use anyhow::{Context, Result};
use warpsim::{Module, SimdLevel};
use warpsim_sim::check;
use warpsim_sim::memory::Memory;
use warpsim_workloads::{Argument, Run, Vendor, Workload};

use super::pocl::Pocl;

/// Below so many bytes, a kernel's peak memory is mostly the process's own.
const LEAST_BUFFERS: f64 = 4e6;

/// The seconds that proving a kernel free of register hazards takes. Correct code pays nothing else.
fn proof(vendor: Vendor, binary: &Path, kernel: &str) -> Result<f64> {
    let module = crate::hazards::parse(std::fs::read(binary)?)?;
    let index = module.kernels().iter().position(|info| info.name == kernel);
    let index = index.ok_or_else(|| anyhow::anyhow!("no {kernel} for {}", vendor.arch()))?;
    let program = module.load(&Memory::new(1 << 30))?.lower(index)?;
    let start = Instant::now();
    std::hint::black_box(check::hazards(&program));
    Ok(start.elapsed().as_secs_f64())
}

/// How far a run raises the process's peak memory, in bytes. That is at least twice its buffers, since it copies them.
fn growth(work: impl FnOnce() -> Result<Run>) -> Result<f64> {
    let peak = || -> Result<f64> {
        let status = fs::read_to_string("/proc/self/status")?;
        let line = status.lines().find_map(|line| line.strip_prefix("VmHWM:"));
        let number = line.and_then(|line| line.split_whitespace().next());
        Ok(1024.0 * number.context("there is no peak")?.parse::<f64>()?)
    };
    unsafe extern "C" {
        /// Gives the C library's spare memory back.
        safe fn malloc_trim(kept: usize) -> i32;
    }
    malloc_trim(0);
    // This brings the peak down to the present size.
    fs::write("/proc/self/clear_refs", "5")?;
    let before = peak()?;
    work()?;
    Ok(peak()? - before)
}

/// With `oclgrind`, which is the workloads' source, that runs each of them too.
pub fn measure(
    vendor: Vendor,
    workloads: impl Iterator<Item = (Workload, PathBuf)>,
    reps: u32,
    oclgrind: Option<(&Pocl, &Path)>,
) -> Result<()> {
    println!(
        "\nchecks on {}: plain ms, proof %, --check ms, ratio, peak memory over buffers",
        vendor.arch()
    );
    let (mut ratios, mut most_memory) = (Vec::new(), 0f64);
    for (workload, binary) in workloads {
        let (module, kernel) = (Module::open(&binary)?, &workload.kernel);
        let (mut plain, mut checked, mut proved) = (f64::MAX, f64::MAX, f64::MAX);
        for _ in 0..reps {
            plain = plain.min(workload.check(&module, 1, SimdLevel::best())?.seconds);
            checked = checked.min(workload.check_thoroughly(&module)?.seconds);
            proved = proved.min(proof(vendor, &binary, kernel)?);
        }
        let (ratio, share) = (checked / plain, 100.0 * proved / plain);
        print!(
            "{kernel:<16}{:>9.1}{share:>7.2}{:>9.1}{ratio:>7.1}",
            plain * 1e3,
            checked * 1e3
        );
        let size = |argument: &Argument| match argument {
            Argument::Buffer { before, .. } => before.len() as f64,
            Argument::Value(_) => 0.0,
        };
        let bytes: f64 = workload.arguments.iter().map(size).sum();
        if bytes >= LEAST_BUFFERS {
            let memory = growth(|| workload.check_thoroughly(&module))? / bytes;
            print!("{memory:>7.1}");
            most_memory = most_memory.max(memory);
        }
        match oclgrind {
            Some((device, source)) => {
                let seconds = device.prepare(source, &workload)?.run()?;
                println!(
                    "  Oclgrind {seconds:.1} s, {:.0} times ours (target 50)",
                    seconds / checked
                );
            }
            None => println!(),
        }
        ratios.push(ratio);
    }
    let mean = (ratios.iter().map(|ratio| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
    let worst = ratios.iter().copied().fold(0.0, f64::max);
    println!(
        "--check: geometric mean {mean:.1} (target 8), worst {worst:.1} (target 12), memory {most_memory:.1} (target 5)"
    );
    Ok(())
}
