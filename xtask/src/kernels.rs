//! Runs the test kernels on architectures for which the repository has no binary.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use rayon::prelude::*;
use warpsim::Module;
use warpsim_workloads::{Vendor, Workload, kernels::*, small_workloads};

use crate::compile::{self, compile};
use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// An NVIDIA architecture to compile for; may be repeated
    #[arg(long, default_values = compile::GENERATIONS)]
    arch: Vec<String>,
    /// Compile with -G
    #[arg(long)]
    debug: bool,
}

/// Compiles `tests/kernels/SOURCE.cu` for `arch`, and returns the module's path.
pub fn binary(source: &str, arch: &str, flags: &[&str]) -> Result<PathBuf> {
    let binary = tools::scratch("kernels")?.join(format!("{source}.{arch}{}", flags.concat()));
    let source = tools::workspace().join(format!("tests/kernels/{source}.cu"));
    compile(&source, arch, flags, &binary)?;
    Ok(binary)
}

fn workloads(arch: &str) -> Vec<Workload> {
    macro_rules! list {
        ($vendor:ident; $($name:ident: $workload:expr,)*) => {{
            let $vendor = Vendor::Nvidia;
            vec![$($workload,)*]
        }};
    }
    let mut workloads = small_workloads!(list);
    // Lanes that run in lockstep cannot wait for one another.
    workloads.extend((!compile::is_maxwell(arch)).then(atomics::lock_within_warp));
    workloads.extend(VARIED.iter().map(|(_, make)| make(1)));
    workloads
}

pub fn run(args: &Args) -> Result<()> {
    let flags: &[&str] = if args.debug { &["-G"] } else { &[] };
    let failures = args.arch.par_iter().map(|arch| {
        let workloads = workloads(arch);
        let sources: BTreeSet<_> = workloads.iter().map(|workload| workload.source).collect();
        let mut failed = 0;
        for &source in &sources {
            let module = Module::open(binary(source, arch, flags)?)?;
            for workload in workloads.iter().filter(|it| it.source == source) {
                let checked = workload.check_everywhere(&module);
                if let Err(error) = checked.and_then(|_| workload.check_thoroughly(&module)) {
                    println!("{} on {arch}: {error:#}", workload.kernel);
                    failed += 1;
                }
            }
        }
        println!(
            "kernels on {arch}: {} passed, {failed} failed",
            workloads.len() - failed
        );
        Ok(failed)
    });
    let failed: usize = failures.sum::<Result<_>>()?;
    ensure!(failed == 0, "kernels differ from their references");
    Ok(())
}
