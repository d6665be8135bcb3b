//! Register hazards, in the vendor's words.

use warpsim_sim::check::{Hazard, Lack};
use warpsim_sim::ir::Rules;

use super::waiting::line;
use super::{Finding, FindingKind, Instruction, Site};
use crate::words::count;
use crate::{Format, Kernel, Result};

pub(super) fn hazard(
    hazard: &Hazard,
    rules: &Rules,
    format: Format,
    producer: Option<Instruction>,
) -> Finding {
    let name = hazard
        .register
        .map_or("state that an earlier instruction sets".into(), rules.name);
    let used = if hazard.overwrites {
        "overwritten"
    } else {
        "read"
    };
    let (done, doing, kind) = match hazard.is_source {
        true => ("read", "reading", "read"),
        false => ("written", "writing", "write"),
    };
    let early = format!("before an earlier instruction is known to have {done} it");
    let (when, fix) = match hazard.lack {
        Lack::Counter => (
            early,
            format!("give that instruction a {kind} barrier, and wait on it"),
        ),
        Lack::Wait { counter, most } => (early, (rules.wait)(counter, most)),
        Lack::Raise {
            counter,
            found,
            needed,
        } => (
            format!(
                "{early}: barrier {counter} is not yet set {} later, so waiting on it does nothing",
                count(found.into(), "cycle")
            ),
            (rules.delay)(needed - found),
        ),
        Lack::Team(left) => (
            format!("while a `wgmma` may still be {doing} it"),
            format!("commit its group, and put `wgmma.wait_group {left}` first"),
        ),
        Lack::Cycles { found, needed } => {
            // AMD counts what lies between the two instructions.
            let (unit, less) = match format {
                Format::CodeObject => ("wait state", 1),
                _ => ("cycle", 0),
            };
            let when = format!(
                "{} after it is {done}, and needs {}",
                count((found - less).into(), unit),
                needed - less
            );
            (when, (rules.delay)(needed - found))
        }
    };
    let message = format!(
        "{name} is {used} {when}\n  fix: {fix}\n  the earlier instruction is{}",
        line(&producer)
    );
    Finding {
        related: producer,
        fix: Some(fix),
        ..Finding::new(FindingKind::Hazard, message)
    }
}

impl Kernel {
    /// The register hazards on any path through it, whether or not a launch would take that path.
    /// Each instruction that comes too soon has one finding, for the nearest producer. Text without
    /// control codes cannot be checked, and gives `None`.
    pub fn hazards(&self) -> Result<Option<Vec<Finding>>> {
        let program = self.module.detached()?.lower(self.index)?;
        let all = warpsim_sim::check::hazards(&program);
        let Some(rules) = program.rules.filter(|_| !all.is_empty()) else {
            return Ok((!program.waits_lost).then(Vec::new));
        };
        let mut addresses: Vec<_> = all
            .iter()
            .flat_map(|it| [it.producer, it.consumer])
            .collect();
        addresses.sort_unstable();
        addresses.dedup();
        let listing = self.listing();
        let located = listing.locate_all(&addresses);
        let consumers = Vec::from_iter(
            all.chunk_by(|a, b| a.consumer == b.consumer)
                .map(|it| it[0].consumer),
        );
        let mut backtraces = listing.frames(&consumers).into_iter();
        let locate = |address| located[addresses.partition_point(|&it| it < address)].clone();
        let explain = |group: &[Hazard]| {
            let distance = |it: &&Hazard| it.consumer.wrapping_sub(it.producer);
            let nearest = group
                .iter()
                .min_by_key(distance)
                .expect("groups are not empty");
            let site = Site {
                kernel: self.info().name.clone(),
                instruction: locate(nearest.consumer),
                block: [0; 3],
                warp: 0,
                thread: [0; 3],
                backtrace: backtraces.next().unwrap_or_default(),
            };
            Finding {
                site: Some(site),
                is_static: true,
                ..hazard(
                    nearest,
                    rules,
                    self.module.format(),
                    locate(nearest.producer),
                )
            }
        };
        Ok(Some(
            all.chunk_by(|a, b| a.consumer == b.consumer)
                .map(explain)
                .collect(),
        ))
    }
}
