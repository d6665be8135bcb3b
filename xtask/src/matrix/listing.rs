//! The reference data's Blackwell GEMM, from its text, on the three problems of its README.

use std::fs;

use anyhow::{Result, ensure};
use half::f16;
use warpsim::{Job, Monitor, Options, Report};

use crate::tools;

/// The launch file, then M, N, K and the batches, then alpha.
const PROBLEMS: [(&str, [usize; 4], f32); 3] = [
    ("blackwell-gemm-small", [256, 256, 64, 1], 1.0),
    ("blackwell-gemm", [512, 768, 448, 1], 0.5),
    ("blackwell-gemm-edges", [328, 1100, 200, 2], -0.25),
];

pub fn run() -> Result<()> {
    let runs = PROBLEMS
        .into_iter()
        .flat_map(|it| [(it, false), (it, true)]);
    for ((name, sizes, alpha), is_checked) in runs {
        let saved = tools::scratch("matrix")?.join("d.bin");
        let mut job = Job::open(
            tools::workspace().join(format!("tests/reference/{name}.toml")),
            None,
        )?;
        job.save("d", &saved)?;
        let mut report = Report::default();
        let mut options = Options::default();
        options.checks.thorough = is_checked;
        job.run(options, &Monitor::default(), &mut report)?;
        ensure!(report.findings.is_empty(), "{name}: {}", report.findings[0]);
        ensure!(
            fs::read(saved)? == direct(sizes, alpha),
            "{name} differs from a direct GEMM"
        );
        let how = if is_checked { " under --check" } else { "" };
        println!("{name}: equal to a direct GEMM{how}");
    }
    Ok(())
}

/// The bytes of D. All three matrices are stored by columns.
fn direct([m, n, k, batches]: [usize; 4], alpha: f32) -> Vec<u8> {
    let generate = |mut x: u32, count: usize| -> Vec<f32> {
        let next = |_| {
            x = x.wrapping_mul(1664525).wrapping_add(1013904223);
            ((x >> 24) % 9) as f32 - 4.0
        };
        (0..count).map(next).collect()
    };
    let (a, b) = (generate(1, m * k * batches), generate(2, k * n * batches));
    let mut d = Vec::new();
    for (a, b) in a.chunks(m * k).zip(b.chunks(k * n)) {
        for b in b.chunks(k) {
            let mut sums = vec![0.0; m];
            for (a, b) in a.chunks(m).zip(b) {
                sums.iter_mut().zip(a).for_each(|(sum, a)| *sum += a * b);
            }
            d.extend(
                sums.iter()
                    .flat_map(|sum| f16::from_f32(alpha * sum + 0.0).to_le_bytes()),
            );
        }
    }
    d
}
