//! Builds a file of random kernels for the host and for GPUs, and compares their logs.

use std::fs::{self, File};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use warpsim::{Module, SimdLevel};
use warpsim_workloads::Workload;

use super::program::{self, BLOCKS, SCRATCH, THREADS};
use crate::compile::compile;
use crate::tools;

/// A source line, and a value that was logged there.
type Entry = [u64; 2];

/// The host's build is unoptimised, so that it shares little with a GPU's, and stops at any
/// undefined behaviour, so that the generator is checked too.
const HOST_FLAGS: &str =
    "-x c++ -O0 -w -ffp-contract=off -fsanitize=undefined -fsanitize-trap=all -lm";

pub struct Batch<'a> {
    seeds: &'a [u32],
    text: String,
    /// Named by its content, so that what is built from it can be kept between runs.
    source: PathBuf,
    log_length: usize,
    /// Whether each kernel is recorded too, and its replay checked.
    pub replays: bool,
    /// The host's logs: of each thread, of each seed.
    expected: Vec<Entry>,
}

pub struct Failure {
    pub seed: u32,
    pub binary: PathBuf,
    pub cause: String,
}

impl<'a> Batch<'a> {
    pub fn new(seeds: &'a [u32], trace: bool) -> Result<Self> {
        let text = program::source(seeds, trace);
        let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&text);
        let source = tools::scratch("fuzz")?.join(format!("{hash:016x}.cu"));
        fs::write(&source, &text)?;

        let (host, input) = (
            source.with_extension("host"),
            source.with_extension("input"),
        );
        if !host.exists() {
            let mut clang = tools::llvm("clang")?;
            tools::output(
                clang
                    .args(HOST_FLAGS.split(' '))
                    .arg(&source)
                    .arg("-o")
                    .arg(&host),
            )?;
        }
        fs::write(
            &input,
            seeds
                .iter()
                .flat_map(|&seed| program::tables(seed))
                .collect::<Vec<_>>(),
        )?;
        let done = std::process::Command::new(&host)
            .stdin(File::open(&input)?)
            .output()?;
        ensure!(
            done.status.success(),
            "{source:?} has undefined behaviour: {}",
            done.status
        );

        let expected = bytemuck::pod_collect_to_vec(&done.stdout);
        Ok(Self {
            seeds,
            text,
            source,
            log_length: program::log_length(trace) as usize,
            expected,
            replays: false,
        })
    }

    pub fn compare(&self, arch: &str, optimize: Option<u8>) -> Result<Vec<Failure>> {
        let level = optimize
            .map(|level| format!("-O{level}"))
            .unwrap_or_default();
        let binary = self.source.with_extension(format!("{arch}{level}"));
        if !binary.exists() {
            let flags = match (arch.starts_with("sm_"), optimize) {
                (true, None) => "-fmad=false".into(),
                (true, Some(0)) => "-fmad=false -G".into(),
                (true, Some(_)) => format!("-fmad=false -Xptxas {level}"),
                (false, _) => format!("-ffp-contract=off -fno-strict-aliasing {level}"),
            };
            compile(
                &self.source,
                arch,
                &flags.split_whitespace().collect::<Vec<_>>(),
                &binary,
            )?;
        }
        let module = Module::open(&binary)?;
        let logs = self.expected.chunks(self.expected.len() / self.seeds.len());
        let failures = self.seeds.iter().zip(logs).filter_map(|(&seed, expected)| {
            let cause = self.simulate(&module, seed, expected).err()?;
            Some(Failure {
                seed,
                binary: binary.clone(),
                cause: format!("{cause:#}"),
            })
        });
        Ok(failures.collect())
    }

    fn simulate(&self, module: &Module, seed: u32, expected: &[Entry]) -> Result<()> {
        let mut workload = Workload::new("fuzz", &format!("fuzz_{seed}"))
            .linear(BLOCKS * THREADS, THREADS)
            .input(&program::tables(seed))
            .unordered(&vec![Entry::default(); expected.len()])
            .unordered(&[0u64; (BLOCKS * THREADS * SCRATCH) as usize])
            .value(seed);
        workload.patience = Duration::from_secs(5);
        // Seeds take turns among the SIMD levels.
        let levels: Vec<_> = SimdLevel::available().collect();
        let simd = levels[seed as usize % levels.len()];
        let outcome = workload.check_optimised_and_not(module, simd)?;
        if self.replays {
            let orders = warpsim_workloads::orders();
            let options = orders[seed as usize % orders.len()].clone();
            warpsim_workloads::wander(workload.record(module, options)?.1, seed.into())?;
        }
        let found: Vec<Entry> = bytemuck::pod_collect_to_vec(&outcome.buffers[1]);

        // The earliest entry is the nearest to the cause.
        let wrong = (0..found.len()).filter(|&at| found[at] != expected[at]);
        let Some(at) = wrong.min_by_key(|at| at % self.log_length) else {
            return Ok(());
        };
        let (thread, entry) = (at / self.log_length, at % self.log_length);
        Err(anyhow!(
            "entry {entry} of thread {thread} differs ({simd})\n  host: {}\n  GPU:  {}",
            self.describe(expected[at]),
            self.describe(found[at])
        ))
    }

    fn describe(&self, [line, value]: Entry) -> String {
        let statement = self.text.lines().nth((line as usize).wrapping_sub(1));
        statement.map_or("nothing".into(), |text| {
            format!("{value:#x} from {}", text.trim())
        })
    }
}
