//! Profiles as one page, which needs no script and no other file.

use std::collections::HashMap;

use indicatif::HumanCount;
use maud::{DOCTYPE, Markup, PreEscaped, html};
use warpsim_sim::timing::Reason;

use super::profile::{longest, ranked, sum, total_cycles};
use super::summary::{percent, share};
use super::{Profile, Profiles, Stalls, TimedLaunch, charts};
use crate::{SourceLine, Sources};

/// A source file is read up to this size.
const MOST_SOURCE_BYTES: u64 = 8 << 20;
const HOT_LINES: usize = 10;

/// The source files that may be read, by line.
struct Texts<'a>(HashMap<String, Vec<String>>, &'a Sources);

impl Texts<'_> {
    fn text(&mut self, SourceLine { file, line }: &SourceLine) -> &str {
        let lines = self.0.entry(file.clone()).or_insert_with(|| {
            // A missing file only leaves its text out.
            let bytes = self.1.read(file, MOST_SOURCE_BYTES).unwrap_or_default();
            String::from_utf8_lossy(&bytes)
                .lines()
                .map(|line| line.trim().to_owned())
                .collect()
        });
        lines
            .get((*line as usize).wrapping_sub(1))
            .map_or("", String::as_str)
    }

    fn cell(&mut self, source: Option<&SourceLine>) -> Markup {
        html! {
            @if let Some(source) = source {
                span.place title=(source.file) { (source.file.rsplit('/').next().unwrap_or_default()) ":" (source.line) }
                " " code { (self.text(source)) }
            }
        }
    }
}

impl Profiles {
    /// A page with each kernel's source beside its instructions, its timeline and its roofline.
    /// Source text comes from the files that the modules name, where the default [`Sources`] allow.
    pub fn to_html(&self) -> String {
        self.to_html_with(&Sources::default())
    }

    /// The same with other sources.
    pub fn to_html_with(&self, sources: &Sources) -> String {
        let (kernels, mut sources) = (self.by_kernel(), Texts(HashMap::new(), sources));
        let page = html! {
            (DOCTYPE)
            html lang="en" {
                head {
                    meta charset="utf-8";
                    meta name="viewport" content="width=device-width, initial-scale=1";
                    meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                    title { "warpsim profile" }
                    style { (PreEscaped(include_str!("page.css"))) }
                }
                body {
                    h1 { "warpsim profile" }
                    @if kernels.is_empty() { p { "No launch was timed to its end." } }
                    @if kernels.len() > 1 || self.0.len() > 1 {
                        table {
                            tr { th { "Kernel" } th.number { "Launches" } th.number { "Cycles" } }
                            @for (at, launches) in kernels.iter().enumerate() {
                                tr {
                                    td { a href={ "#kernel" (at) } { (launches[0].name) } }
                                    td.number { (launches.len()) }
                                    td.number { (HumanCount(total_cycles(launches))) }
                                }
                            }
                        }
                    }
                    @for (at, launches) in kernels.iter().enumerate() {
                        section id={ "kernel" (at) } { (kernel(longest(launches), launches[0], &mut sources)) }
                    }
                }
            }
        };
        page.into_string()
    }
}

/// The `first` launch has the timeline.
fn kernel(launch: &TimedLaunch, first: &TimedLaunch, sources: &mut Texts) -> Markup {
    let (profile, shape) = (&launch.profile, |[x, y, z]: [u32; 3]| {
        format!("{x} × {y} × {z}")
    });
    let (all, hot) = (sum(&profile.stalls), profile.hot_lines());
    html! {
        h2 { (launch.name) }
        p.lead { b { (launch.duration()) } " on " (launch.gpu) ", with " (shape(launch.grid)) " blocks of " (shape(launch.block)) " threads" }
        div.columns {
            table.figures { @for (name, text) in profile.figures() { tr { th { (name) } td { (text) } } } }
            (charts::roofline(launch))
        }
        p.legend {
            @for reason in Reason::ALL.iter().map(|reason| reason.name()).filter(|&name| profile.stalls.contains_key(name)) {
                span { i class=(reason) {} (reason) }
            }
        }
        @if !first.profile.timeline.is_empty() {
            h3 { "Warps of the first multiprocessor, in the first launch" }
            (charts::timeline(&first.profile.timeline))
        }
        h3 { "Hottest lines" }
        table.code {
            @for line in hot.iter().take(HOT_LINES) {
                tr {
                    td.source { @if line.first.source.is_some() { (sources.cell(line.first.source.as_ref())) } @else { code { (line.place()) } } }
                    td.number { (percent(share(line.cycles, all))) }
                    td.bar { (bar(&line.stalls, hot[0].cycles)) }
                }
            }
        }
        h3 { "Source and instructions" }
        (instructions(profile, sources))
    }
}

fn instructions(profile: &Profile, sources: &mut Texts) -> Markup {
    let most = profile
        .instructions
        .iter()
        .map(|it| sum(&it.stalls))
        .max()
        .unwrap_or(0);
    let counted = |count: u64| html! { td.number { @if count != 0 { (HumanCount(count)) } } };
    html! {
        table.code {
            tr {
                th { "Source" } th { "Instruction" } th.number { "Executed" } th.number { "Sectors" } th.number { "Conflicts" }
                th { "Cycles that warps waited to issue it" }
            }
            @for run in profile.instructions.chunk_by(|a, b| a.source == b.source) {
                @for (at, instruction) in run.iter().enumerate() {
                    tr.first[at == 0] {
                        @if at == 0 { td.source rowspan=(run.len()) { (sources.cell(instruction.source.as_ref())) } }
                        td.instruction { span.place { (format!("{:04x}", instruction.address)) } " " code { (instruction.text) } }
                        (counted(instruction.executed)) (counted(instruction.sectors)) (counted(instruction.bank_conflicts))
                        td.bar { (bar(&instruction.stalls, most)) }
                    }
                }
            }
        }
    }
}

/// The `most` cycles fill it.
fn bar(stalls: &Stalls, most: u64) -> Markup {
    let shown = ranked(stalls)
        .into_iter()
        .filter(|&(_, cycles)| share(cycles, most) >= 0.002);
    html! {
        @for (reason, cycles) in shown {
            i class=(reason) style=(format!("width:{:.1}%", 99.0 * share(cycles, most))) title={ (reason) ": " (HumanCount(cycles)) } {}
        }
    }
}
