//! Each kernel of `tests/kernels` equals its host reference on both vendors, and gives the same
//! buffers and instruction count at every thread count and SIMD level. Timed, it equals the
//! reference too, in the same cycles at every thread count. `--check` finds nothing in it.

use anyhow::{Context, Result};
use warpsim::Module;
use warpsim_workloads::kernels::{
    VARIED, arithmetic, atomics, calls, collective, dense, irregular, storage, warp,
};
use warpsim_workloads::{Vendor, Workload, small_workloads};

fn check(vendor: Vendor, workload: Workload) -> Result<()> {
    let module = Module::open(vendor.binary(workload.source))?;
    workload.check_everywhere(&module)?;
    workload.check_thoroughly(&module)?;
    workload.time_everywhere(&module)
}

/// Two tests for each entry, in which `$vendor` names the vendor.
macro_rules! kernels {
    ($vendor:ident; $($name:ident: $workload:expr,)*) => {$(
        mod $name {
            use super::*;

            #[test]
            fn nvidia() -> Result<()> {
                let $vendor = Vendor::Nvidia;
                check($vendor, $workload)
            }

            #[test]
            fn amd() -> Result<()> {
                let $vendor = Vendor::Amd;
                check($vendor, $workload)
            }
        }
    )*};
}

small_workloads!(kernels);

#[test]
fn lock_within_warp() -> Result<()> {
    check(Vendor::Nvidia, atomics::lock_within_warp())
}

#[test]
fn varied_nvidia() -> Result<()> {
    (VARIED.iter()).try_for_each(|(name, make)| check(Vendor::Nvidia, make(1)).context(name))
}

#[test]
fn varied_amd() -> Result<()> {
    (VARIED.iter()).try_for_each(|(name, make)| check(Vendor::Amd, make(1)).context(name))
}
