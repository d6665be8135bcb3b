//! Holds launches to the cycles of an earlier report.

use std::collections::{BTreeMap, VecDeque};
use std::fmt::Write;
use std::path::Path;

use indicatif::HumanCount;

use super::profile::sum;
use super::{Profiles, TimedLaunch};
use crate::error::input;
use crate::{Finding, FindingKind, Result};

/// So many of the lines that grew are named.
const LINES: usize = 5;

/// The timed launches of an earlier report, and how much slower they may get.
#[derive(Clone, Debug)]
pub struct Baseline {
    launches: Profiles,
    tolerance: f64,
}

/// What came of holding launches to a [`Baseline`].
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Comparison {
    /// One for each launch that is too slow.
    pub findings: Vec<Finding>,
    /// How many launches it had a partner for.
    pub compared: usize,
    /// How many it had none for.
    pub new: usize,
}

impl Baseline {
    /// Reads a report. The `tolerance` is a share: 0.02 allows 2% more cycles.
    pub fn open(path: &Path, tolerance: f64) -> Result<Baseline> {
        let json = crate::input::text(path, "a baseline", 256)?;
        let read = || match Profiles::of_report(&json)? {
            launches if launches.0.is_empty() => Err(input!(
                "it has no timed launch; make it with --timing --report"
            )),
            launches => Ok(Baseline {
                launches,
                tolerance,
            }),
        };
        read().map_err(|error| error.at(path.display()))
    }

    /// Pairs the launches of each kernel on each GPU: in order among those of one grid and block,
    /// and then the rest in order, so that a change of shape is still held to account.
    pub fn compare(&self, now: &Profiles) -> Result<Comparison> {
        let mut earlier = BTreeMap::<_, VecDeque<&TimedLaunch>>::new();
        for launch in &self.launches.0 {
            earlier
                .entry((&launch.name, &launch.gpu))
                .or_default()
                .push_back(launch);
        }
        let (mut comparison, mut left) = (Comparison::default(), Vec::from_iter(&now.0));
        for is_strict in [true, false] {
            left.retain(|launch| {
                let is_alike = |old: &&TimedLaunch| {
                    !is_strict || (old.grid, old.block) == (launch.grid, launch.block)
                };
                let same = earlier.get_mut(&(&launch.name, &launch.gpu));
                let Some(old) = same.and_then(|same| same.remove(same.iter().position(is_alike)?))
                else {
                    return true;
                };
                comparison.compared += 1;
                comparison.findings.extend(self.slowdown(old, launch));
                false
            });
        }
        comparison.new = left.len();
        match comparison.compared {
            0 => Err(input!(
                "the baseline has none of the kernels that were timed, on the same GPU"
            )),
            _ => Ok(comparison),
        }
    }

    fn slowdown(&self, old: &TimedLaunch, new: &TimedLaunch) -> Option<Finding> {
        let growth = new.cycles as f64 / old.cycles.max(1) as f64 - 1.0;
        if growth <= self.tolerance {
            return None;
        }
        let mut message = format!(
            "`{}` takes {} cycles, {:.1}% more than the baseline's {}; {}% is allowed",
            new.name,
            HumanCount(new.cycles),
            100.0 * growth,
            HumanCount(old.cycles),
            (1e5 * self.tolerance).round() / 1e3,
        );
        let (before, after) = (lines(old), lines(new));
        let more = |(place, cycles): (&String, &u64)| {
            Some((
                cycles.checked_sub(*before.get(place).unwrap_or(&0))?,
                place.clone(),
            ))
        };
        let mut grown: Vec<_> = after
            .iter()
            .filter_map(more)
            .filter(|(more, _)| *more != 0 && !before.is_empty())
            .collect();
        grown.sort_by_key(|&(more, _)| std::cmp::Reverse(more));
        for (more, place) in grown.into_iter().take(LINES) {
            let _ = write!(
                message,
                "\n  {:>16} warp cycles  {place}",
                format!("+{}", HumanCount(more))
            );
        }
        Some(Finding::new(FindingKind::Slower, message))
    }
}

/// Warps' cycles by source line, or without those by opcode, since addresses move. Folders differ
/// from checkout to checkout.
fn lines(launch: &TimedLaunch) -> BTreeMap<String, u64> {
    let mut lines = BTreeMap::new();
    for instruction in &launch.profile.instructions {
        let place = match &instruction.source {
            Some(source) => format!(
                "{}:{}",
                Path::new(&source.file)
                    .file_name()
                    .unwrap_or_default()
                    .display(),
                source.line
            ),
            None => instruction
                .text
                .split(' ')
                .find(|word| !word.starts_with('@'))
                .unwrap_or_default()
                .to_owned(),
        };
        let cycles: &mut u64 = lines.entry(place).or_default();
        *cycles = cycles.saturating_add(sum(&instruction.stalls));
    }
    lines
}
