//! A launch that has run, as a trace describes it.

use warpsim_sim::memory::Memory;
use warpsim_sim::{self as core, Cause};
use warpsim_traces::file::{Noted, Order, Record, Site, Timing};

use crate::timing::models;
use crate::{Finding, FindingKind, Gpu, Kernel, Launch, Outcome, gpus};

/// What a launch was, and what came of it.
pub(crate) struct Ran<'a> {
    pub gpu: &'static Gpu,
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub prepared: &'a core::Launch,
    pub program: &'a core::ir::Program,
    /// The module's allocations.
    pub image: &'a [u64],
    pub outcome: &'a Outcome,
    /// What its findings, and those that were suppressed, were made from.
    pub facts: &'a [&'a core::Finding],
    pub is_checked: bool,
    pub waves: Option<u32>,
}

impl Ran<'_> {
    /// Whether it ran on one thread.
    pub(super) fn is_alone(&self) -> bool {
        self.outcome.statistics.threads == 1 || self.prepared.clusters() == 1 || self.is_checked
    }

    fn locate(&self, finding: &Finding) -> Option<Noted> {
        let (site, listing) = (finding.site.as_ref()?, self.kernel.listing());
        let is_at = |address, named: &Option<crate::Instruction>| {
            let place = |it: &crate::Instruction| (it.function.clone(), it.address);
            listing.locate(address).as_ref().map(place) == named.as_ref().map(place)
        };
        let fact = self.facts.iter().find(|fact| {
            let fits = match &fact.cause {
                Cause::Race(race) => is_at(race.earlier.instruction, &finding.related),
                _ => finding.kind != FindingKind::Race,
            };
            (fact.block, fact.thread) == (site.block, site.thread)
                && is_at(fact.instruction, &site.instruction)
                && fits
        })?;
        let site = |instruction, block, thread| Site {
            instruction,
            block,
            thread,
        };
        Some(Noted {
            text: finding.to_string(),
            site: site(fact.instruction, fact.block, fact.thread),
            rival: match &fact.cause {
                Cause::Race(core::check::Race {
                    earlier, address, ..
                }) => Some((
                    site(earlier.instruction, earlier.block, earlier.thread),
                    *address,
                )),
                _ => None,
            },
        })
    }

    /// All but what the file's writer and the earlier launches add.
    pub(super) fn record(&self, memory: &Memory) -> Record {
        let (gpu, launch, prepared, outcome) = (self.gpu, self.launch, self.prepared, self.outcome);
        let statistics = &outcome.statistics;
        let (stops, noted): (Vec<_>, Vec<_>) =
            (outcome.noted.iter()).partition(|it| it.kind == FindingKind::Interrupted);
        let fault = outcome.finding.as_ref().or(stops.first().copied());
        let constants = launch.constants.iter();
        let image = self.image.iter();
        Record {
            kernel: statistics.kernel.clone(),
            name: statistics.name.clone(),
            gpu: match gpus::is_file(gpu.name) {
                true => gpu.arch.into(),
                false => gpu.name.into(),
            },
            gpu_file: models::custom_text(gpu),
            resident_blocks: prepared.resident_blocks,
            multiprocessors: prepared.multiprocessors,
            order: match statistics.cycles {
                Some(_) => Order::Timed,
                None if self.is_alone() => Order::Canonical,
                None => Order::Threaded,
            },
            seed: prepared.seed,
            timing: statistics.cycles.map(|_| Timing {
                waves: self.waves,
                follows: None,
                is_exact: false,
            }),
            excuses_hazards: self.program.rules.is_none(),
            grid: launch.grid,
            block: launch.block,
            cluster: launch.cluster,
            cooperative: launch.cooperative,
            shared: launch.shared,
            stack: launch.stack,
            arguments: launch.arguments.clone(),
            constants: Vec::from_iter(constants.map(|it| (it.bank, it.offset, it.bytes.clone()))),
            image: Vec::from_iter(image.filter_map(|&at| Some((memory.find(at)?.size, Some(at))))),
            instructions: statistics.instructions,
            fault: fault.map(ToString::to_string),
            is_cut_short: fault.is_some_and(|it| {
                use FindingKind::{Deadlock, Interrupted, Timeout};
                matches!(it.kind, Deadlock | Interrupted | Timeout)
            }),
            culprit: fault.and_then(|it| Some(self.locate(it)?.site)),
            noted: noted.into_iter().filter_map(|it| self.locate(it)).collect(),
            ..Record::default()
        }
    }
}
