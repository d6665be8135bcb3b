//! On both vendors, every workload replays to its recorded results, and going forwards and back
//! gives the state of a fresh run to the same moment.

use anyhow::Result;
use warpsim::timing::Timing;
use warpsim::{Checks, Module, Options};
use warpsim_workloads::kernels::{
    arithmetic, atomics, calls, collective, dense, irregular, storage, warp,
};
use warpsim_workloads::matrix::{GEMMS, gemm, path};
use warpsim_workloads::{Vendor, Workload, small_workloads, wander};

/// Each order that a launch can be recorded in.
pub fn orders() -> [Options; 3] {
    let checks = Checks {
        seed: Some(7),
        ..Checks::default()
    };
    let timing = Some(Timing::default());
    [
        Options::default(),
        Options {
            checks,
            ..Options::default()
        },
        Options {
            timing,
            ..Options::default()
        },
    ]
}

fn check(module: &Module, workload: &Workload) -> Result<()> {
    for options in orders() {
        let (run, trace) = workload.record(module, options)?;
        workload.compare(&run.buffers)?;
        wander(trace, run.instructions)?;
    }
    Ok(())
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
