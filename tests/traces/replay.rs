//! On both vendors, every workload replays to its recorded results, and going forwards and back
//! gives the state of a fresh run to the same moment.

use anyhow::{Result, ensure};
use warpsim::trace::{self, replay::Settings};
use warpsim::{Module, Optimise, Options};
use warpsim_workloads::kernels::{
    VARIED, arithmetic, atomics, calls, collective, dense, irregular, storage, warp,
};
use warpsim_workloads::matrix::{GEMMS, gemm, path};
use warpsim_workloads::{Argument, Vendor, Workload, orders, small_workloads, wander};

fn check(module: &Module, workload: &Workload) -> Result<()> {
    for options in orders() {
        let (run, trace) = workload.record(module, options)?;
        workload.compare(&run.buffers)?;
        wander(trace, run.instructions)?;
    }
    Ok(())
}

/// These buffers have many pages, each of which is copied only if it is about to be written.
#[test]
fn a_trace_has_the_inputs_that_its_launch_overwrote() -> Result<()> {
    for (name, make) in VARIED {
        for vendor in [Vendor::Nvidia, Vendor::Amd] {
            let mut workload = make(8);
            for argument in &mut workload.arguments {
                // Outputs would start as zeros, which a trace need not store.
                if let Argument::Buffer { before, .. } = argument
                    && before.iter().all(|&byte| byte == 0)
                {
                    before.chunks_mut(4096).for_each(|page| page[0] = 1);
                }
            }
            let options = Options {
                optimise: Some(Optimise::Always),
                ..Options::default()
            };
            let module = Module::open(vendor.binary(workload.source))?;
            let (_, file) = workload.record(&module, options)?;
            let mut timeline = trace::from_bytes(file, Settings::default())?.timeline(0)?;
            let values = timeline.record.arguments.clone();
            for (argument, value) in workload.arguments.iter().zip(values) {
                if let Argument::Buffer { before, .. } = argument {
                    let address = u64::from_le_bytes(value[..].try_into()?);
                    let mut found = vec![0; before.len()];
                    timeline.look(|stepper| stepper.memory().read(address, &mut found))?;
                    ensure!(found == *before, "an input of {name} differs");
                }
            }
        }
    }
    Ok(())
}

/// Two multiprocessors hold four of these blocks, so twelve are timed.
#[test]
fn a_sampled_run_on_a_model_of_ones_own() -> Result<()> {
    let sandbox = crate::sandbox::Sandbox::new();
    sandbox.copy("tests/traces/kernels/debugged.sm_90.cubin", "m");
    sandbox.write("small.toml", "like = 'h100'\nmultiprocessors = 2\n");
    let launch = "m --kernel tickets --grid 16 --block 1024 out:u32:1:n out:u32:49152:o";
    let line = format!("run {launch} --gpu small.toml --sample 3 --trace t.trace");
    sandbox.run(&line).exits(0);
    std::fs::remove_file(sandbox.path("small.toml"))?;
    wander(sandbox.read("t.trace"), 1)
}

#[test]
fn tensor_cores() -> Result<()> {
    GEMMS.into_iter().try_for_each(|(_, arch)| {
        check(
            &Module::open(path(&format!("bin/gemm.{arch}.cubin")))?,
            &gemm(128),
        )
    })
}

macro_rules! kernels {
    ($vendor:ident; $($name:ident: $workload:expr,)*) => {$(
        #[test]
        fn $name() -> Result<()> {
            [Vendor::Nvidia, Vendor::Amd].into_iter().try_for_each(|$vendor| {
                let workload = $workload;
                check(&Module::open($vendor.binary(workload.source))?, &workload)
            })
        }
    )*};
}

small_workloads!(kernels);
