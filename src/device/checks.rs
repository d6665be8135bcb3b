//! What a device looks for, beyond what is always checked.

use std::path::Path;

use serde::{Deserialize, Serialize};
pub use warpsim_sim::check::Limits;

use crate::error::input;
use crate::module::names;
use crate::{Error, Finding, Instruction, Kernel, Pattern, Result, words};

/// The checks and limits of each launch.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checks {
    /// Whether to look for races and undefined values too. Such launches use one host thread.
    pub thorough: bool,
    /// Picks another legal order of warps and of asynchronous completions than the canonical one.
    pub seed: Option<u64>,
    /// A launch that passes one stops with a [finding](crate::FindingKind::Timeout).
    pub limits: Limits,
    /// So does the launch that passes this.
    pub budget: Budget,
    /// The findings to leave out.
    pub suppressions: Vec<Suppression>,
}

/// What all of a device's launches may take together.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Budget {
    /// Warp instructions.
    pub instructions: Option<u64>,
    /// Of timed launches.
    pub cycles: Option<u64>,
}

/// Covers the findings of one kind whose kernel, function or `file:line` has a pattern in it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Suppression {
    kind: String,
    pattern: Pattern,
}

/// The kinds of finding that a run can go on after.
const KINDS: [&str; 3] = ["race", "uninitialized", "hazard"];

impl Suppression {
    /// Reads a file of lines `KIND:PATTERN`, where `#` starts a comment.
    pub fn read(path: &Path) -> Result<Vec<Self>> {
        let text = crate::input::text(path, "a file of suppressions", 1)?;
        let lines = (text.lines().flat_map(|line| line.split('\r')))
            .map(|line| line.split('#').next().unwrap_or("").trim())
            .zip(1..);
        let parse = |(line, number)| {
            Self::parse(line).map_err(|error| error.at(format_args!("{}:{number}", path.display())))
        };
        lines
            .filter(|(line, _)| !line.is_empty())
            .map(parse)
            .collect()
    }

    fn parse(line: &str) -> Result<Self> {
        let parts = line
            .split_once(':')
            .map(|(kind, pattern)| (kind.trim().to_lowercase(), pattern.trim()));
        let Some((kind, pattern)) = parts.filter(|(_, pattern)| !pattern.is_empty()) else {
            return Err(input!("expected KIND:PATTERN, such as `race:reduce.cu:12`"));
        };
        if !KINDS.contains(&&*kind) {
            return Err(Error::Input(words::unknown("kind", &kind, KINDS)));
        }
        Ok(Self {
            kind,
            pattern: Pattern(pattern.into()),
        })
    }

    /// Whether it matches either instruction of a finding.
    pub fn covers(&self, finding: &Finding) -> bool {
        let Some(site) = finding
            .site
            .as_ref()
            .filter(|_| finding.kind.to_string() == self.kind)
        else {
            return false;
        };
        let is_named = |symbol: &str| self.pattern.matches([symbol, &names::plain(symbol)]);
        // A line's number must end where the pattern does.
        let line = Pattern(self.pattern.0.clone() + "$");
        let is_at = |at: &Instruction| {
            let place = |it: &crate::SourceLine| {
                line.matches([
                    &format!("{}:{}$", it.file, it.line),
                    &format!("{}$", it.file),
                ])
            };
            is_named(&at.function) || at.source.as_ref().is_some_and(place)
        };
        is_named(&site.kernel) || site.instruction.iter().chain(&finding.related).any(is_at)
    }
}

impl Checks {
    /// Whether a kernel has register hazards, and all of them are to be left out.
    pub(super) fn excuses(&self, kernel: &Kernel) -> Result<bool> {
        if self
            .suppressions
            .iter()
            .all(|suppression| suppression.kind != "hazard")
        {
            return Ok(false);
        }
        let hazards = kernel.hazards()?.unwrap_or_default();
        Ok(!hazards.is_empty() && hazards.iter().all(|hazard| self.suppresses(hazard)))
    }

    /// Whether a finding is to be left out.
    pub fn suppresses(&self, finding: &Finding) -> bool {
        self.suppressions
            .iter()
            .any(|suppression| suppression.covers(finding))
    }
}
