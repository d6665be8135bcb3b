//! An f16 GEMM on each generation's matrix instruction, against one thread of OpenBLAS's SGEMM.

use std::ffi::c_int;
use std::time::Instant;

use anyhow::Result;
use libloading::Library;
use warpsim::{Module, SimdLevel};
use warpsim_workloads::Workload;
use warpsim_workloads::matrix::{GEMMS, gemm, path};

use super::table::verdict;
use crate::tools;

const SIZE: usize = 1024;
/// The most that our time over SGEMM's should be.
const TARGET: f64 = 5.0;

const ROW_MAJOR: c_int = 101;
const PLAIN: c_int = 111;
const TRANSPOSED: c_int = 112;

#[rustfmt::skip]
type Sgemm = unsafe extern "C" fn(
    c_int, c_int, c_int, c_int, c_int, c_int, f32, *const f32, c_int, *const f32, c_int, f32, *mut f32, c_int,
);

pub fn measure(simd: SimdLevel, reps: u32) -> Result<()> {
    // SAFETY: the library is OpenBLAS, and these are its functions' signatures.
    let (_library, sgemm) = unsafe {
        let library = Library::new(tools::openblas()?)?;
        library.get::<unsafe extern "C" fn(c_int)>(b"openblas_set_num_threads")?(1);
        let sgemm: Sgemm = *library.get(b"cblas_sgemm")?;
        (library, sgemm)
    };
    let (factor, mut d) = (vec![1.5; SIZE * SIZE], vec![0.0; SIZE * SIZE]);
    let mut native = || {
        let (start, n, factor) = (Instant::now(), SIZE as c_int, factor.as_ptr());
        // SAFETY: each matrix has n by n elements.
        unsafe {
            sgemm(
                ROW_MAJOR,
                PLAIN,
                TRANSPOSED,
                n,
                n,
                n,
                1.0,
                factor,
                n,
                factor,
                n,
                0.0,
                d.as_mut_ptr(),
                n,
            )
        };
        start.elapsed().as_secs_f64()
    };
    let workload = gemm(SIZE);
    let for_amd = Workload {
        shared: 0,
        ..gemm(SIZE)
    };
    println!("\nf16 GEMM of {SIZE}^3, at SIMD level {simd}");
    let nvidia = GEMMS.map(|(instruction, arch)| {
        (
            instruction.to_owned(),
            path(&format!("bin/gemm.{arch}.cubin")),
            &workload,
        )
    });
    let amd = ["gfx90a", "gfx942"].map(|arch| {
        let file = format!("tests/amd/kernels/bin/gemm.{arch}.hsaco");
        (
            format!("MFMA, {arch}"),
            tools::workspace().join(file),
            &for_amd,
        )
    });
    for (instruction, file, workload) in nvidia.into_iter().chain(amd) {
        let module = Module::open(file)?;
        let (mut ours, mut theirs) = (f64::MAX, f64::MAX);
        for _ in 0..reps {
            theirs = theirs.min(native());
            ours = ours.min(workload.check(&module, 1, simd)?.seconds);
        }
        println!(
            "{instruction:<14}{:>7.1} ms, {:.1} times SGEMM's {:.1} ms (at most {TARGET}: {})",
            ours * 1e3,
            ours / theirs,
            theirs * 1e3,
            verdict(ours <= TARGET * theirs)
        );
    }
    Ok(())
}
