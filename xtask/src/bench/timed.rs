//! What timing costs: a timed run over a plain one, and what a second thread gains.

use std::path::PathBuf;

use anyhow::Result;
use warpsim::timing::Timing;
use warpsim::{Module, SimdLevel};
use warpsim_workloads::{Vendor, Workload};

/// Each workload comes with its binary for a vendor.
pub(super) fn measure(
    vendor: Vendor,
    workloads: impl Iterator<Item = (Workload, PathBuf)>,
    reps: u32,
) -> Result<()> {
    println!(
        "\n| Timed, {vendor:?} | Million warp instructions a second | Over plain | Two threads |\n|---|---|---|---|"
    );
    let (mut costs, mut gains) = (Vec::new(), Vec::new());
    for (workload, binary) in workloads {
        let (module, mut best, mut instructions) = (Module::open(binary)?, [f64::MAX; 3], 0);
        for _ in 0..reps {
            let timed = |threads| workload.time(&module, threads, Timing::default());
            for (best, run) in best.iter_mut().zip([
                workload.check(&module, 1, SimdLevel::best())?,
                timed(1)?,
                timed(2)?,
            ]) {
                (*best, instructions) = (best.min(run.seconds), run.instructions);
            }
        }
        let [plain, one, two] = best;
        println!(
            "| {} | {:.1} | {:.1} | {:.2} |",
            workload.kernel,
            instructions as f64 / one / 1e6,
            one / plain,
            one / two
        );
        costs.push(one / plain);
        gains.push(one / two);
    }
    let mean = |values: &[f64]| {
        (values.iter().map(|value| value.ln()).sum::<f64>() / values.len() as f64).exp()
    };
    println!(
        "| Geometric mean (at most 12, and 40 for each; at least 1.6) | | {:.1} | {:.2} |",
        mean(&costs),
        mean(&gains)
    );
    Ok(())
}
