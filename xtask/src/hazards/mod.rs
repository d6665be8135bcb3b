//! Register hazards in compiled code: there must be none, and how close it comes gives the latencies.

pub mod mutants;
mod subjects;

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use warpsim_sim::check::{self, Hazard, Lack};
use warpsim_sim::ir::{Rules, Spacing, Through};
use warpsim_sim::memory::Memory;
use warpsim_sim::module::{Function, Module};

/// Longer than any fixed latency of interest.
const FAR: u8 = 40;

#[derive(clap::Args)]
pub struct Args {
    /// Cubins and AMD code objects
    #[arg(required = true)]
    files: Vec<PathBuf>,
    /// Print the fewest cycles between each two mnemonics
    #[arg(long)]
    distances: bool,
    /// Take at most this many kernels from each file, spread evenly
    #[arg(long, default_value_t = usize::MAX, hide_default_value = true)]
    kernels: usize,
}

pub fn parse(bytes: Vec<u8>) -> Result<Box<dyn Module>> {
    const EM_AMDGPU: u8 = 224;
    Ok(match bytes.get(18) {
        Some(&EM_AMDGPU) => warpsim_isa_amd::parse(bytes)?,
        _ => warpsim_isa_nvidia::parse(bytes)?,
    })
}

fn text(listing: &[Function], address: u64) -> String {
    let found = listing.iter().find_map(|function| {
        let at = function
            .lines
            .binary_search_by_key(&address, |line| line.address);
        Some((function.origin, &function.lines[at.ok()?]))
    });
    found.map_or(String::new(), |(origin, line)| {
        format!("{:#x} {}", address - origin, line.text)
    })
}

/// Rules by which every close pair of instructions is a hazard: over registers, and over guards.
fn strictest(rules: &Rules) -> Vec<(String, &'static Rules)> {
    let registers = rules.registers.iter().map(|range| {
        (
            (rules.name)(*range.start()),
            Through::Registers(range.clone()),
        )
    });
    let strict = |(name, through)| {
        let spacing = Spacing {
            from: !0,
            to: !0,
            through,
            cycles: FAR,
        };
        let spacings = vec![spacing].leak();
        (
            name,
            &*Box::leak(Box::new(Rules {
                spacings,
                ..rules.clone()
            })),
        )
    };
    registers
        .chain([("special".into(), Through::Special)])
        .map(strict)
        .collect()
}

pub fn run(args: &Args) -> Result<()> {
    let (mut kernels, mut instructions, mut alarms) = (0, 0, 0);
    let (mut least, mut strict) = (BTreeMap::new(), BTreeMap::new());
    for file in &args.files {
        let (module, memory) = (parse(std::fs::read(file)?)?, Memory::new(1 << 34));
        let (image, count) = (module.load(&memory)?, module.kernels().len());
        for kernel in (0..count).step_by(count.div_ceil(args.kernels.max(1)).max(1)) {
            let (mut program, listing) = (
                image.lower(kernel)?,
                std::cell::LazyCell::new(|| module.listing(kernel)),
            );
            let pair = |it: &Hazard| {
                format!(
                    "{} -> {} ({} #{kernel})",
                    text(&listing, it.producer),
                    text(&listing, it.consumer),
                    file.display()
                )
            };
            (kernels, instructions) = (kernels + 1, instructions + program.instructions.len());
            let found = check::hazards(&program);
            alarms += found.len();
            found
                .iter()
                .take(3)
                .for_each(|hazard| println!("{:?}: {}", hazard.lack, pair(hazard)));
            let Some(rules) = program.rules.filter(|_| args.distances) else {
                continue;
            };
            for (name, rules) in strict
                .entry(module.arch().to_owned())
                .or_insert_with(|| strictest(rules))
            {
                program.rules = Some(rules);
                for hazard in check::hazards(&program) {
                    let Lack::Cycles { found, .. } = hazard.lack else {
                        continue;
                    };
                    let key = (
                        name.clone(),
                        [hazard.producer, hazard.consumer].map(|at| mnemonic(&listing, at)),
                        module.arch().to_owned(),
                    );
                    if least.get(&key).is_none_or(|&(known, _)| found < known) {
                        least.insert(key, (found, pair(&hazard)));
                    }
                }
            }
        }
    }
    for ((name, [from, to], arch), (cycles, example)) in least {
        println!("{name} {from} {to} {arch}: {cycles}  {example}");
    }
    println!("{alarms} hazards in {kernels} kernels, of {instructions} instructions");
    ensure!(
        alarms == 0,
        "compiled code has no hazards, so those are false alarms"
    );
    Ok(())
}

/// With its modifiers where it is a matrix product, whose shape decides its latency.
fn mnemonic(listing: &[Function], address: u64) -> String {
    let text = text(listing, address);
    let mut words = text.split_whitespace().skip(1);
    let word = words.find(|word| !word.starts_with('@')).unwrap_or("");
    let is_kept = |part: &&str| word.contains("MMA") || ["WIDE", "HI", "X"].contains(part);
    let mut parts = word.split('.');
    Vec::from_iter(parts.next().into_iter().chain(parts.filter(is_kept))).join(".")
}
