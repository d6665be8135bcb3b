//! Measures the `warpsim` command as a whole: the time of a tiny launch, and peak memory.

use std::fs::File;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Instant;

use anyhow::{Result, ensure};
use wait4::Wait4;
use warpsim_workloads::Vendor;

use super::table::verdict;
use crate::tools;

const START_RUNS: usize = 51;
const START_TARGET_MS: f64 = 4.0;
const MEMORY_TARGET_MIB: f64 = 64.0;
const MIB: u64 = 1 << 20;

/// A launch in blocks of 256 threads.
pub struct Case {
    source: &'static str,
    kernel: &'static str,
    blocks: u32,
    /// The bytes of each buffer. All hold zeros, and the last is the output.
    buffers: &'static [u64],
    /// The element count, if the kernel takes one after its buffers.
    count: Option<u64>,
}

pub const ONE_BLOCK: Case = Case {
    source: "irregular",
    kernel: "gather",
    blocks: 1,
    buffers: &[4, 1024, 1024],
    count: Some(256),
};

const MEMORY_CASES: [Case; 4] = [
    ONE_BLOCK,
    Case {
        blocks: 1 << 20,
        ..ONE_BLOCK
    },
    Case {
        blocks: 1 << 17,
        buffers: &[4, 128 * MIB, 128 * MIB],
        count: Some(32 * MIB),
        ..ONE_BLOCK
    },
    // Float atomics make blocks wait for their turn, and so could keep many in memory.
    Case {
        source: "atomics",
        kernel: "float_atomics",
        blocks: 1 << 15,
        buffers: &[32 * MIB, 16, 32],
        count: None,
    },
];

pub fn measure(vendors: &[Vendor]) -> Result<()> {
    let warpsim = tools::warpsim()?;
    for &vendor in vendors {
        let (arch, mut times) = (vendor.arch(), Vec::new());
        let mut command = ONE_BLOCK.command(&warpsim, vendor)?;
        for _ in 0..START_RUNS {
            let start = Instant::now();
            peak_bytes(&mut command)?;
            times.push(start.elapsed().as_secs_f64() * 1e3);
        }
        times.sort_by(f64::total_cmp);
        let median = times[START_RUNS / 2];
        println!(
            "{arch:<7}one block, whole process: {median:.2} ms (at most {START_TARGET_MS}: {})",
            verdict(median <= START_TARGET_MS)
        );
        for case in &MEMORY_CASES {
            let buffers = case.buffers.iter().sum::<u64>() as f64 / MIB as f64;
            let extra =
                peak_bytes(&mut case.command(&warpsim, vendor)?)? as f64 / MIB as f64 - buffers;
            println!(
                "{arch:<7}{}, grid of {}: {buffers:.0} MiB of buffers plus {extra:.1} \
                 (at most {MEMORY_TARGET_MIB}: {})",
                case.kernel,
                case.blocks,
                verdict(extra <= MEMORY_TARGET_MIB)
            );
        }
    }
    println!();
    Ok(())
}

impl Case {
    pub fn command(&self, warpsim: &Path, vendor: Vendor) -> Result<Command> {
        let folder = tools::scratch("bench")?;
        let mut command = Command::new(warpsim);
        command
            .current_dir(&folder)
            .arg("run")
            .arg(vendor.binary(self.source));
        command.args([
            "--kernel",
            self.kernel,
            "--grid",
            &self.blocks.to_string(),
            "--block",
            "256",
        ]);
        let (output, inputs) = self.buffers.split_last().expect("a case has an output");
        for (number, &bytes) in inputs.iter().enumerate() {
            File::create(folder.join(format!("{number}.bin")))?.set_len(bytes)?;
            command.arg(format!("in:{number}.bin"));
        }
        command
            .arg(format!("out:u8:{output}:out.bin"))
            .args(self.count.map(|count| format!("u32:{count}")));
        Ok(command)
    }
}

/// Runs the command, and returns its peak resident memory.
fn peak_bytes(command: &mut Command) -> Result<u64> {
    let done = command
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()?
        .wait4()?;
    ensure!(done.status.success(), "{command:?}: {}", done.status);
    Ok(done.rusage.maxrss)
}
