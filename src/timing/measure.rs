//! From the core's counts to a [`Profile`].

use std::collections::BTreeMap;

use warpsim_sim::Launch;
use warpsim_sim::ir::{Class, Program};
use warpsim_sim::timing::{Issues, Reason, Timed};

use super::{DETAILED_LAUNCHES, InstructionProfile, Profile, Span, Stalls, Timer};
use crate::Kernel;

/// A resource that is busier than this is the limiter.
const SATURATED: f64 = 0.6;

/// One timed launch.
pub(crate) struct Measurement<'a> {
    pub timer: &'a Timer,
    pub kernel: &'a Kernel,
    pub program: &'a Program,
    pub launch: &'a Launch,
    pub timed: &'a Timed,
}

fn stalls(issues: &Issues) -> Stalls {
    let named = Reason::ALL
        .iter()
        .zip(issues.cycles)
        .filter(|&(_, cycles)| cycles != 0);
    named
        .map(|(reason, cycles)| (reason.name().to_owned(), cycles))
        .collect()
}

impl Measurement<'_> {
    pub fn cycles(&self) -> u64 {
        self.timed.cycles + self.timed.extrapolated_cycles
    }

    pub fn profile(&self) -> Profile {
        let (
            Timer {
                gpu,
                figures,
                timing,
                ..
            },
            Self { launch, timed, .. },
        ) = (self.timer, self);
        let (model, counts, traffic) = (&figures.model, &timed.counts, &timed.traffic);
        let mut total = Issues::default();
        counts
            .instructions
            .iter()
            .for_each(|issues| total += issues);
        let warps = f64::from(launch.threads_per_block().div_ceil(gpu.lanes));
        let warp_slots = f64::from(gpu.capacity.warps);
        let utilisation = self.utilisation(&total);
        let hit_rate = |missed: u64, all: u64| (all != 0).then(|| 1.0 - missed as f64 / all as f64);
        let multiply_adds = match counts.matrix_multiply_adds {
            0 => {
                gpu.lanes * gpu.capacity.partitions
                    / u32::from(model.classes[&Class::Float].interval.max(1))
            }
            _ => model
                .matrix
                .rate
                .max(model.matrix.asynchronous_rate * u16::from(gpu.max_cluster_blocks != 0))
                .into(),
        };
        let earlier = self.timer.count(&self.kernel.info().name);
        let (instructions, timeline) = match earlier {
            ..DETAILED_LAUNCHES => self.details(timing.timeline && earlier == 0),
            _ => Default::default(),
        };
        Profile {
            nanoseconds: self.cycles() as f64 * 1e3 / f64::from(gpu.clock_mhz),
            launch_cycles: model.dispatch.launch.into(),
            borrowed_from: figures.borrowed_from.map(str::to_owned),
            derived_schedule: self.program.waits_lost,
            sampled_blocks: (timed.clusters < launch.clusters())
                .then(|| timed.clusters * u64::from(launch.blocks_per_cluster())),
            theoretical_occupancy: f64::from(launch.resident_blocks / gpu.multiprocessors) * warps
                / warp_slots,
            achieved_occupancy: (total.cycles.iter().sum::<u64>() as f64
                / self.busy()
                / f64::from(timed.multiprocessors)
                / warp_slots)
                .min(1.0),
            waves: launch.blocks() as f64 / f64::from(launch.resident_blocks.max(1)),
            limiter: self.limiter(&utilisation),
            utilisation,
            shared_passes: total.passes,
            bank_conflicts: total.conflicts,
            l1_hit_rate: hit_rate(counts.l1_misses, counts.l1_sectors),
            l2_hit_rate: hit_rate(traffic.l2_missed_bytes, traffic.l2_read_bytes),
            l2_bytes: traffic.l2_read_bytes + traffic.l2_written_bytes,
            dram_bytes: traffic.dram_read_bytes + traffic.dram_written_bytes,
            flops: timed.flops + 2 * counts.matrix_multiply_adds,
            peak_gigaflops: 2.0
                * f64::from(multiply_adds)
                * f64::from(gpu.multiprocessors)
                * f64::from(gpu.clock_mhz)
                / 1e3,
            peak_gigabytes_per_second: model.dram.gigabytes_per_second.get().into(),
            stalls: stalls(&total),
            instructions,
            timeline,
        }
    }

    /// The cycles in which blocks ran.
    fn busy(&self) -> f64 {
        (self.timed.cycles - u64::from(self.timer.figures.model.dispatch.launch)).max(1) as f64
    }

    fn utilisation(&self, total: &Issues) -> BTreeMap<String, f64> {
        let (
            gpu,
            model,
            Timed {
                counts, traffic, ..
            },
        ) = (self.timer.gpu, &self.timer.figures.model, self.timed);
        let multiprocessors = f64::from(gpu.multiprocessors);
        let schedulers = multiprocessors * f64::from(gpu.capacity.partitions);
        let pipes = model
            .pipes()
            .into_iter()
            .zip(counts.pipes)
            .filter(|&(_, cycles)| cycles != 0);
        let others = [
            (
                "issue",
                total.issued() as f64 / schedulers / if model.issue.dual { 2.0 } else { 1.0 },
            ),
            ("shared", total.passes as f64 / multiprocessors),
            ("l1", counts.l1_cycles as f64 / multiprocessors),
            ("l2", traffic.l2_cycles),
            ("dram", traffic.dram_cycles),
        ];
        let all = pipes
            .map(|(name, cycles)| (name, cycles as f64 / schedulers))
            .chain(others);
        all.map(|(name, cycles)| (name.to_owned(), cycles / self.busy()))
            .collect()
    }

    fn limiter(&self, utilisation: &BTreeMap<String, f64>) -> String {
        let (gpu, timed) = (self.timer.gpu, self.timed);
        // A unit can be saturated on the multiprocessors that have work, and so can one slice of the L2.
        let used = f64::from(timed.multiprocessors) / f64::from(gpu.multiprocessors);
        let load = |(name, &share): (&String, &f64)| match name.as_str() {
            "l2" => timed.traffic.busiest_slice_cycles / self.busy(),
            "dram" => share,
            _ => share / used,
        };
        let busiest = utilisation
            .iter()
            .max_by(|&a, &b| load(a).total_cmp(&load(b)));
        let name = match busiest.filter(|&busiest| load(busiest) >= SATURATED) {
            _ if self.busy() < self.cycles() as f64 / 2.0 && timed.extrapolated_cycles == 0 => {
                "launch"
            }
            Some((name, _)) => name,
            None if used < 0.5 => "small grid",
            None => "latency",
        };
        name.to_owned()
    }

    fn details(&self, with_timeline: bool) -> (Vec<InstructionProfile>, Vec<Span>) {
        let addresses: Vec<_> = self
            .program
            .instructions
            .iter()
            .map(|it| it.address)
            .collect();
        let located = self.kernel.listing().locate_all(&addresses);
        let span = |interval: &warpsim_sim::timing::Interval| Span {
            warp: interval.slot,
            start: interval.start,
            end: interval.end,
            reason: interval.reason.name().to_owned(),
            address: located[interval.instruction as usize]
                .as_ref()
                .map_or(0, |it| it.address),
        };
        let timeline = self
            .timed
            .timeline
            .warps
            .iter()
            .filter(|_| with_timeline)
            .map(span)
            .collect();
        let ran = located
            .into_iter()
            .zip(&self.timed.counts.instructions)
            .filter(|(_, issues)| issues.issued() != 0);
        let instructions = ran.filter_map(|(instruction, issues)| {
            let instruction = instruction?;
            Some(InstructionProfile {
                address: instruction.address,
                text: instruction.text,
                source: instruction.source,
                executed: issues.issued(),
                stalls: stalls(issues),
                bank_conflicts: issues.conflicts,
                sectors: issues.sectors,
            })
        });
        (instructions.collect(), timeline)
    }
}
