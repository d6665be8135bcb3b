//! How time grows with the work.

use anyhow::Result;
use warpsim::{Module, SimdLevel};
use warpsim_workloads::Vendor;
use warpsim_workloads::kernels::VARIED;

use super::table::verdict;

const SCALES: [u32; 2] = [30, 300];
const TARGET: f64 = 11.0;

pub fn measure(vendor: Vendor, simd: SimdLevel, reps: u32) -> Result<()> {
    let mut ratios = Vec::new();
    for (name, make) in VARIED {
        let (workloads, mut best) = (SCALES.map(make), [f64::INFINITY; 2]);
        let module = Module::open(vendor.binary(workloads[0].source))?;
        for _ in 0..reps {
            for (workload, best) in workloads.iter().zip(&mut best) {
                *best = best.min(workload.check(&module, 1, simd)?.seconds);
            }
        }
        ratios.push((best[1] / best[0], name));
    }
    ratios.sort_by(|a, b| b.0.total_cmp(&a.0));
    let worst = ratios[..3]
        .iter()
        .map(|(ratio, name)| format!("{name} {ratio:.1}"));
    println!(
        "{:<7}ten times the work: a median of {:.1} times the time, and at worst {} (at most {TARGET}: {})",
        vendor.arch(),
        ratios[ratios.len() / 2].0,
        Vec::from_iter(worst).join(", "),
        verdict(ratios[0].0 <= TARGET)
    );
    Ok(())
}
