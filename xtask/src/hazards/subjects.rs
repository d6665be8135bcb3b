//! The correct kernels that are mutated, each with a problem whose answer is known.

use std::fs;
use std::num::NonZeroUsize;

use anyhow::{Context, Result};
use warpsim::{Checks, Module, Options};
use warpsim_workloads::Workload;
use warpsim_workloads::kernels::{collective, dense, irregular};
use warpsim_workloads::matrix::{self, gemm};

use crate::blocksparse::problem::{Problem, Variant};
use crate::tools;

/// The block-sparse kernels, which were scheduled by hand.
const BY_HAND: [&str; 2] = [
    "gemm_blocksparse_32x32x32_fprop_A10_B10_C10",
    "gemm_blocksparse_32x32x8_updat_A32_B32_C32",
];

#[derive(PartialEq)]
pub enum Ending {
    Reported,
    Right,
    Wrong,
}

impl Ending {
    fn of(is_reported: bool, is_right: bool) -> Ending {
        match (is_reported, is_right) {
            (true, _) => Ending::Reported,
            (_, true) => Ending::Right,
            _ => Ending::Wrong,
        }
    }
}

type Run = dyn Fn(&Module, Checks) -> Result<Ending> + Sync;

pub struct Subject {
    pub kernel: String,
    pub binary: Vec<u8>,
    pub run: Box<Run>,
}

fn compiled(workload: Workload, binary: Vec<u8>) -> Subject {
    Subject {
        kernel: workload.kernel.to_string(),
        binary,
        run: Box::new(move |module, checks| {
            let run = workload.inspect(module, checks)?;
            let is_reported = run.finding.is_some() || !run.noted.is_empty();
            Ok(Ending::of(
                is_reported,
                workload.compare(&run.buffers).is_ok(),
            ))
        }),
    }
}

fn by_hand((kernel, binary): (String, Vec<u8>)) -> Result<Subject> {
    let problem = Problem::random(Variant::named(&kernel).context("it is no product")?, 1);
    let run = move |module: &Module, checks| {
        let threads = NonZeroUsize::new(1);
        let (outcome, wrong) = problem.run(
            module,
            Options {
                threads,
                checks,
                ..Options::default()
            },
        )?;
        Ok(Ending::of(
            outcome.finding.is_some() || !outcome.noted.is_empty(),
            wrong == 0,
        ))
    };
    Ok(Subject {
        kernel,
        binary,
        run: Box::new(run),
    })
}

/// Ten plain kernels, and the architecture's own matrix products.
pub fn of(arch: &str) -> Result<Vec<Subject>> {
    let plain = [
        dense::axpy(300),
        dense::matmul(20, 18, 33),
        dense::transpose(40, 35),
        dense::stencil(40, 9),
        collective::reduce(700),
        collective::scan(600),
        collective::histogram(900),
        collective::bitonic_sort(1),
        irregular::gather(300, 201),
        collective::early_exit(),
    ];
    let (mut subjects, mut last) = (Vec::new(), ("", Vec::new()));
    for workload in plain {
        if workload.source != last.0 {
            last = (
                workload.source,
                fs::read(crate::kernels::binary(workload.source, arch, &[])?)?,
            );
        }
        subjects.push(compiled(workload, last.1.clone()));
    }
    match arch {
        "sm_52" => {
            let cubins = crate::blocksparse::cubins()?.into_iter();
            for cubin in cubins.filter(|it| BY_HAND.contains(&&*it.0)) {
                subjects.push(by_hand(cubin)?);
            }
        }
        "sm_90" | "sm_100" => {
            let binary = fs::read(matrix::path(&format!("bin/gemm.{arch}a.cubin")))?;
            subjects.push(compiled(gemm(256), binary));
        }
        "gfx90a" | "gfx942" => {
            let path = tools::workspace().join(format!("tests/amd/kernels/bin/gemm.{arch}.hsaco"));
            subjects.push(compiled(
                Workload {
                    shared: 0,
                    ..gemm(128)
                },
                fs::read(path)?,
            ));
        }
        _ => {}
    }
    Ok(subjects)
}
