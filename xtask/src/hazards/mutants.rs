//! Drops each wait, shortens each stall and removes each barrier of correct kernels, one at a time.
//!
//! A mutant is reported by a run or by `warpsim check`, or else it must still give the reference's
//! results in several orders.

use std::collections::BTreeMap;

use anyhow::{Context, Result, ensure};
use object::{Object, ObjectSection};
use rayon::prelude::*;
use warpsim::{Checks, Container, Limits, Module};

use super::subjects::{self, Ending, Subject};

const SEEDS: [Option<u64>; 4] = [None, Some(1), Some(2), Some(3)];
/// Far more than any of the kernels executes, unless it has lost its way.
const MOST_INSTRUCTIONS: u64 = 1 << 24;
/// `s_nop 0`.
const AMD_NOP: [u8; 4] = 0xbf80_0000_u32.to_le_bytes();

#[derive(clap::Args)]
pub struct Args {
    /// Mutate the code for this architecture only; may be repeated
    #[arg(long, default_values = ["sm_52", "sm_90", "sm_100", "gfx900", "gfx942"])]
    arch: Vec<String>,
    /// Take only every so many of each kernel's mutants
    #[arg(long, default_value_t = 1, value_parser = clap::value_parser!(u16).range(1..))]
    every: u16,
    /// Print each mutant that is not reported
    #[arg(long)]
    verbose: bool,
}

struct Mutant {
    kind: &'static str,
    line: String,
    file: Vec<u8>,
}

/// What one line of a listing with control codes can become.
fn sass_variants(line: &str) -> Vec<(&'static str, String)> {
    let is_code = |word: &&str| word.matches(':').count() == 4;
    let Some(code) = line.split_whitespace().find(is_code) else {
        return Vec::new();
    };
    let (head, text) = line.split_once(code).expect("it is a word of the line");
    let (waits, rest) = code.split_once(':').expect("it has five fields");
    let (middle, stall) = rest.rsplit_once(':').expect("likewise");
    let with = |waits: &str, stall: &str| format!("{head}{waits}:{middle}:{stall}{text}");
    // Maxwell's has a mask of barriers and a digit, and later ones a place for each barrier.
    let (fewer, least): (Vec<_>, _) = match waits.strip_prefix('B') {
        None => {
            let mask = u8::from_str_radix(waits, 16).unwrap_or(0);
            let bits = (0..6).map(|at| 1 << at).filter(|bit| mask & bit != 0);
            (bits.map(|bit| format!("{:02x}", mask ^ bit)).collect(), "1")
        }
        Some(each) => {
            let places = each.matches(|c| c != '-');
            (
                places.map(|digit| waits.replace(digit, "-")).collect(),
                "S01",
            )
        }
    };
    let mut all = Vec::from_iter(fewer.iter().map(|waits| ("wait", with(waits, stall))));
    if stall > least {
        all.push(("stall", with(waits, least)));
    }
    let mnemonic = text.split_whitespace().find(|word| !word.starts_with('@'));
    let kind = match mnemonic.unwrap_or("") {
        name if name.starts_with("BAR.SYNC") => "barrier",
        name if name.contains("DEPBAR.LE") || name == "DEPBAR" => "wait",
        _ => return all,
    };
    all.push((kind, format!("{head}{code} NOP ;")));
    all
}

fn sass_mutants(module: &Module, kernel: &str) -> Result<Vec<Mutant>> {
    let text = module
        .assembly(&[module.kernel(kernel)?])
        .context("it has no text")??;
    let lines: Vec<_> = text.lines().collect();
    let mut mutants = Vec::new();
    for (at, &line) in lines.iter().enumerate() {
        for (kind, changed) in sass_variants(line) {
            let file = [&lines[..at], &[&changed], &lines[at + 1..]]
                .concat()
                .join("\n")
                .into();
            mutants.push(Mutant {
                kind,
                line: changed,
                file,
            });
        }
    }
    Ok(mutants)
}

fn gcn_mutants(module: &Module, kernel: &str, bytes: &[u8]) -> Result<Vec<Mutant>> {
    let elf = object::File::parse(bytes)?;
    let code = elf.section_by_name(".text").context("it has no code")?;
    let start = code.file_range().context("its code has no bytes")?.0;
    let mut mutants = Vec::new();
    for line in module.kernel(kernel)?.listing().to_string().lines() {
        let kind = match line.split_whitespace().next() {
            Some("s_waitcnt") => "wait",
            Some("s_barrier") => "barrier",
            Some("s_nop") if !line.contains("s_nop 0") => "stall",
            _ => continue,
        };
        let address = line
            .rsplit_once("// ")
            .and_then(|(_, rest)| rest.split(':').next());
        let address = u64::from_str_radix(address.context("a line has no address")?, 16)?;
        let mut file = bytes.to_vec();
        file[(address - code.address() + start) as usize..][..4].copy_from_slice(&AMD_NOP);
        mutants.push(Mutant {
            kind,
            line: line.into(),
            file,
        });
    }
    Ok(mutants)
}

#[derive(Clone, Copy, PartialEq)]
enum Verdict {
    Run,
    /// It is on a path that the run does not take.
    Check,
    Harmless,
}

fn judge(subject: &Subject, file: &[u8]) -> Result<Verdict> {
    let container = Container::from_bytes(file)?;
    let module = container.module(container.gpu()?)?;
    for seed in SEEDS {
        let limits = Limits {
            instructions: Some(MOST_INSTRUCTIONS),
            ..Limits::default()
        };
        let checks = Checks {
            thorough: seed.is_none(),
            seed,
            limits,
            ..Checks::default()
        };
        match (subject.run)(&module, checks)? {
            Ending::Reported if seed.is_none() => return Ok(Verdict::Run),
            ending => ensure!(
                ending == Ending::Right,
                "nothing reports it, but it goes wrong with seed {seed:?}"
            ),
        }
    }
    let hazards = module.kernel(&*subject.kernel)?.hazards()?;
    Ok(match hazards.context("it has no control codes")?[..] {
        [] => Verdict::Harmless,
        _ => Verdict::Check,
    })
}

pub fn run(args: &Args) -> Result<()> {
    let mut counts = BTreeMap::<_, [u32; 3]>::new();
    for arch in &args.arch {
        for subject in subjects::of(arch)? {
            let (module, kernel) = (Module::from_bytes(&*subject.binary)?, &*subject.kernel);
            let verdict = judge(&subject, &subject.binary)?;
            ensure!(
                verdict == Verdict::Harmless,
                "{kernel} on {arch} is reported as it is"
            );
            let mutants = match arch.starts_with("gfx") {
                true => gcn_mutants(&module, kernel, &subject.binary)?,
                false => sass_mutants(&module, kernel)?,
            };
            ensure!(!mutants.is_empty(), "{kernel} has no mutants for {arch}");
            let name = |mutant: &Mutant| {
                format!("{arch} {kernel} {}: {}", mutant.kind, mutant.line.trim())
            };
            let chosen = mutants.par_iter().step_by(args.every.into());
            let verdicts =
                chosen.map(|it| Ok((it, judge(&subject, &it.file).with_context(|| name(it))?)));
            for (mutant, verdict) in verdicts.collect::<Result<Vec<_>>>()? {
                counts.entry((arch, mutant.kind)).or_default()[verdict as usize] += 1;
                if args.verbose && verdict == Verdict::Harmless {
                    println!("{}", name(mutant));
                }
            }
        }
    }
    println!(
        "| Code | Mutation | Reported by a run | Only by `check` | Harmless |\n|---|---|---|---|---|"
    );
    for ((arch, kind), [run, check, harmless]) in counts {
        println!("| {arch} | {kind} | {run} | {check} | {harmless} |");
    }
    Ok(())
}
