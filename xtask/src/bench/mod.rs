//! Measures speed and memory against the project's targets. `docs/speed.md` gives the method.

mod checks;
mod copies;
mod decode;
mod exec;
mod gemm;
mod growth;
mod interfaces;
mod maxwell;
mod operations;
mod pocl;
mod process;
mod table;
mod timed;
mod traces;
mod winograd;

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use warpsim::{Module, SimdLevel};
use warpsim_workloads::kernels::{VARIED, collective, dense, irregular};
use warpsim_workloads::{Vendor, Workload};

use crate::shared_kernels::{self, Entry};
use crate::tools;
use pocl::Pocl;
use table::{Row, Simulated};

/// Sized so that each takes PoCL a few milliseconds.
const OWN_KERNELS: [Entry; 11] = [
    ("reduce", || collective::reduce(2 << 20)),
    ("scan", || collective::scan(1 << 20)),
    ("histogram", || collective::histogram(2 << 20)),
    ("bitonic_sort", || collective::bitonic_sort(512)),
    ("nbody", || collective::nbody(8)),
    ("transpose", || dense::transpose(2000, 1500)),
    ("stencil", || dense::stencil(4000, 2500)),
    ("gather", || irregular::gather(1 << 20, 4 << 20)),
    ("sparse_product", || irregular::sparse_product(1 << 18)),
    ("binary_search", || {
        irregular::binary_search(1 << 20, 1 << 16)
    }),
    ("mandelbrot", || irregular::mandelbrot(256, 256)),
];

#[derive(clap::Args)]
pub struct Args {
    /// Run only this kernel, or `shared`, `own`, `varied`, `growth`, `gemm`, `copies`, `operations`, `winograd`,
    /// `maxwell`, `timed`, `recording`, `debugger`, `checks`, `decode`, `process` or `exec`; may be repeated.
    /// `oclgrind` and `interfaces` run only when named
    #[arg(long)]
    kernel: Vec<String>,
    /// Run only this vendor's code
    #[arg(long, value_parser = ["nvidia", "amd"])]
    vendor: Option<String>,
    /// Time the kernels for this architecture only; may be repeated
    #[arg(long, conflicts_with = "vendor")]
    arch: Vec<String>,
    /// Force a SIMD level; `avx2` holds PoCL to it too
    #[arg(long, value_parser = warpsim::simd_level)]
    simd: Option<SimdLevel>,
    /// Timed runs of each kernel, of which the best counts
    #[arg(long, default_value_t = 7, value_parser = clap::value_parser!(u32).range(1..))]
    reps: u32,
    /// The size of the varied kernels
    #[arg(long, default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=1000))]
    scale: u32,
    /// Leave out PoCL
    #[arg(long)]
    no_pocl: bool,
    /// Leave out the runs on two threads
    #[arg(long)]
    no_scaling: bool,
}

impl Args {
    fn wants(&self, name: &str) -> bool {
        self.kernel.is_empty() || self.kernel.iter().any(|wanted| wanted == name)
    }

    /// The architectures of each table of kernels.
    fn tables(&self) -> Vec<Vec<&str>> {
        if !self.arch.is_empty() {
            return vec![self.arch.iter().map(String::as_str).collect()];
        }
        let mut tables = vec![self.vendors().into_iter().map(Vendor::arch).collect()];
        if self.vendors().contains(&Vendor::Nvidia) {
            tables.push(vec!["sm_70", "sm_80", "sm_120"]);
            tables.push(vec!["sm_90", "sm_52"]);
        }
        if self.vendors().contains(&Vendor::Amd) {
            tables.push(vec!["gfx900", "gfx950"]);
        }
        tables
    }

    fn vendors(&self) -> Vec<Vendor> {
        match self.vendor.as_deref() {
            Some("nvidia") => vec![Vendor::Nvidia],
            Some(_) => vec![Vendor::Amd],
            None => Vendor::BOTH.to_vec(),
        }
    }
}

pub fn run(args: &Args) -> Result<()> {
    kernels_and_process(args)?;
    // Last, since OpenBLAS starts threads.
    if args.wants("gemm") {
        gemm::measure(args.simd.unwrap_or_else(SimdLevel::best), args.reps)?;
    }
    Ok(())
}

fn kernels_and_process(args: &Args) -> Result<()> {
    let kernels = shared_kernels::KERNELS
        .iter()
        .chain(&OWN_KERNELS)
        .map(|(name, _)| *name)
        .chain(VARIED.iter().map(|(name, _)| *name));
    let known: Vec<_> = kernels
        .chain([
            "shared",
            "own",
            "varied",
            "growth",
            "gemm",
            "copies",
            "maxwell",
            "operations",
            "winograd",
            "process",
            "decode",
            "exec",
            "timed",
            "recording",
            "debugger",
            "checks",
            "oclgrind",
            "interfaces",
        ])
        .collect();
    for name in &args.kernel {
        ensure!(
            known.contains(&&**name),
            "`{name}` is not one of {}",
            known.join(", ")
        );
    }
    // First, while this process is small: a child's peak memory starts from its parent's.
    if args.wants("process") {
        process::measure(&args.vendors())?;
    }
    if args.wants("copies") {
        copies::measure(args.simd.unwrap_or_else(SimdLevel::best), args.reps)?;
    }
    if args.wants("maxwell") {
        maxwell::measure(args.simd.unwrap_or_else(SimdLevel::best), args.reps)?;
    }
    if args.wants("operations") {
        operations::measure(args.simd.unwrap_or_else(SimdLevel::best), args.reps)?;
    }
    if args.wants("decode") {
        decode::measure(&args.vendors())?;
    }
    if args.wants("winograd") {
        winograd::measure(args.simd.unwrap_or_else(SimdLevel::best), args.reps)?;
    }
    for vendor in args.vendors() {
        if args.wants("growth") {
            growth::measure(
                vendor,
                args.simd.unwrap_or_else(SimdLevel::best),
                args.reps.min(3),
            )?;
        }
        if args.wants("recording") {
            traces::recording(vendor, all_kernels(vendor)?, args.reps.min(3))?;
        }
        if args.wants("debugger") {
            traces::debugging(vendor)?;
        }
        if args.wants("timed") {
            timed::measure(vendor, all_kernels(vendor)?, args.reps.min(2))?;
        }
        if args.wants("checks") {
            checks::measure(vendor, all_kernels(vendor)?, args.reps.min(3), None)?;
            let varied = VARIED.iter().map(|(_, make)| {
                let workload = make(args.scale.min(30));
                let binary = vendor.binary(workload.source);
                (workload, binary)
            });
            checks::measure(vendor, varied, args.reps.min(2), None)?;
        }
    }
    // These take minutes.
    if args.kernel.iter().any(|name| name == "interfaces") {
        interfaces::measure(&match args.arch.is_empty() {
            true => vec!["sm_52", "sm_120", "gfx900", "gfx950"],
            false => args.tables().concat(),
        })?;
    }
    if args.kernel.iter().any(|name| name == "oclgrind") {
        let (vendor, source) = (args.vendors()[0], shared_kernels::source()?);
        let shared = all_kernels(vendor)?.take(shared_kernels::KERNELS.len());
        // SAFETY: runs on one thread start no other.
        let device = unsafe { Pocl::oclgrind() }?;
        checks::measure(vendor, shared, args.reps.min(2), Some((&device, &source)))?;
    }
    let chosen = |group, entries: &[Entry]| -> Vec<Entry> {
        entries
            .iter()
            .filter(|(name, _)| args.wants(group) || args.wants(name))
            .copied()
            .collect()
    };
    let (shared, own) = (
        chosen("shared", &shared_kernels::KERNELS),
        chosen("own", &OWN_KERNELS),
    );
    let varied = Vec::from_iter(
        VARIED
            .iter()
            .filter(|(name, _)| args.wants("varied") || args.wants(name)),
    );
    if shared.is_empty() && own.is_empty() && varied.is_empty() && !args.wants("exec") {
        return Ok(());
    }

    let simd = args.simd.unwrap_or_else(SimdLevel::best);
    // SAFETY: nothing so far has started a thread.
    let open = || unsafe { Pocl::open((simd == SimdLevel::Avx2).then_some("avx2")) };
    let pocl = (!args.no_pocl).then(open).transpose()?;
    println!("SIMD level {simd}, best of {} runs", args.reps);
    if let Some(pocl) = &pocl {
        println!("PoCL device {}", pocl.name()?);
    }
    if args.wants("exec") {
        exec::measure(&args.vendors(), pocl.as_ref())?;
    }
    let bench = Bench { args, simd, pocl };

    for archs in args.tables() {
        if !shared.is_empty() {
            let (source, modules) = (
                shared_kernels::source()?,
                modules(&archs, shared_kernels::binary)?,
            );
            let rows = shared
                .iter()
                .map(|(name, make)| bench.time(name, &make(), &source, &modules));
            table::print("shared kernels", 3.0, &archs, rows)?;
        }
        if !own.is_empty() {
            let rows = own
                .iter()
                .map(|(name, make)| bench.time_own(name, &make(), &archs));
            table::print("own kernels", 4.0, &archs, rows)?;
        }
        if !varied.is_empty() {
            let rows =
                (varied.iter()).map(|(name, make)| bench.time_own(name, &make(args.scale), &archs));
            table::print("varied kernels", 2.0, &archs, rows)?;
        }
    }
    Ok(())
}

/// The shared kernels and then our own, each with its binary.
fn all_kernels(vendor: Vendor) -> Result<impl Iterator<Item = (Workload, PathBuf)>> {
    let binary = shared_kernels::binary(vendor.arch())?;
    let shared = shared_kernels::KERNELS
        .iter()
        .map(move |(_, make)| (make(), binary.clone()));
    let own = OWN_KERNELS.iter().map(move |(_, make)| {
        let workload = make();
        let binary = vendor.binary(workload.source);
        (workload, binary)
    });
    Ok(shared.chain(own))
}

fn modules(archs: &[&str], binary: impl Fn(&str) -> Result<PathBuf>) -> Result<Vec<Module>> {
    archs
        .iter()
        .map(|arch| Ok(Module::open(binary(arch)?)?))
        .collect()
}

/// The committed one, where there is one.
fn own_binary(source: &str, arch: &str) -> Result<PathBuf> {
    match Vendor::BOTH
        .into_iter()
        .find(|vendor| vendor.arch() == arch)
    {
        Some(vendor) => Ok(vendor.binary(source)),
        None => crate::kernels::binary(source, arch, &[]),
    }
}

struct Bench<'a> {
    args: &'a Args,
    simd: SimdLevel,
    pocl: Option<Pocl>,
}

impl Bench<'_> {
    fn time_own(&self, name: &str, workload: &Workload, archs: &[&str]) -> Result<Row> {
        let source = tools::workspace().join(format!("tests/kernels/{}.cu", workload.source));
        let modules = modules(archs, |arch| own_binary(workload.source, arch))?;
        self.time(name, workload, &source, &modules)
    }

    /// Contenders take turns, so that a slow spell of the machine falls on all of them.
    fn time(
        &self,
        name: &str,
        workload: &Workload,
        source: &Path,
        modules: &[Module],
    ) -> Result<Row> {
        let native = self
            .pocl
            .as_ref()
            .map(|pocl| pocl.prepare(source, workload))
            .transpose()?;
        // PoCL finishes compiling in its first launch.
        let mut pocl = native.as_ref().map(|native| native.run()).transpose()?;
        let mut simulated = vec![Simulated::default(); modules.len()];
        for _ in 0..self.args.reps {
            if let Some(native) = &native {
                keep_least(&mut pocl, native.run()?);
            }
            for (module, best) in modules.iter().zip(&mut simulated) {
                let run = |threads| workload.check(module, threads, self.simd);
                let outcome = run(1)?;
                best.instructions = outcome.instructions;
                keep_least(&mut best.one_thread, outcome.seconds);
                if !self.args.no_scaling {
                    keep_least(&mut best.two_threads, run(2)?.seconds);
                }
            }
        }
        Ok(Row {
            kernel: name.to_owned(),
            pocl,
            simulated,
        })
    }
}

fn keep_least(best: &mut Option<f64>, seconds: f64) {
    *best = Some(best.map_or(seconds, |best| best.min(seconds)));
}
