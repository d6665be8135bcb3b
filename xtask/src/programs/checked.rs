//! `--check` and the options that go with it, under `exec`.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::build::Build;
use super::run::{Exec, Verdict};

/// Options, a case of `checked.cu`, and its findings.
const RUNS: [(&str, &str, &[&str]); 10] = [
    ("--check", "whole_copy", &[]),
    ("--check", "short_copy", &["uninitialized"]),
    ("--check", "no_memset", &["uninitialized"]),
    ("--check", "written_by_a_kernel", &[]),
    ("--check --only twice", "written_by_a_kernel", &[]),
    ("--check", "written_by_the_host", &[]),
    ("--check", "race", &["race", "race"]),
    ("--check --only racy", "race", &["race", "race"]),
    ("--check --only twice", "race", &[]),
    ("", "short_copy", &[]),
];

pub fn check(exec: Exec) -> Result<Vec<Verdict>> {
    let lines = if exec.arch.starts_with("sm_") {
        "-lineinfo"
    } else {
        "-gline-tables-only"
    };
    let program = &Build::new("checked.cu", exec.arch)
        .variant("lines", lines)
        .make()?;
    let run = |(options, case, findings): (&str, &str, &[&str])| {
        let mut run = exec.prepare(&[])?;
        run.command
            .args(options.split_whitespace())
            .arg(program)
            .arg(case);
        run.finish()?
            .ends((!findings.is_empty()).into(), findings)
            .map(drop)
    };
    let mut verdicts = Vec::from(RUNS.map(|it| (format!("{} {}", it.0, it.1), run(it))));
    verdicts.extend([
        ("--seed".into(), seeds(exec, program)),
        ("--check race_again".into(), repeats(exec, program)),
        ("--sarif and --suppress".into(), files(exec, program)),
    ]);
    Ok(verdicts)
}

/// The report has each launch's findings, and each is shown once.
fn repeats(exec: Exec, program: &Path) -> Result<()> {
    let ran = exec.run(&[&"--check", &program, &"race_again"])?;
    let ran = ran.ends(1, &["race"; 4])?;
    ran.says(&["nothing orders this load"]).map(drop)
}

fn seeds(exec: Exec, program: &Path) -> Result<()> {
    let order = |seed: &str| -> Result<String> {
        let ran = exec.run(&[&"--check", &"--seed", &seed, &program, &"order"])?;
        Ok(ran.ends(0, &[])?.stdout)
    };
    ensure!(order("1")? == order("1")?, "one seed gives two orders");
    ensure!(order("1")? != order("2")?, "two seeds give one order");
    let ran = exec.run(&[&"--check", &"--seed", &"7", &program, &"no_memset"])?;
    ran.says(&["--seed 7"]).map(drop)
}

fn files(exec: Exec, program: &Path) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let [sarif, known] = ["found.sarif", "known"].map(|name| folder.path().join(name));
    exec.run(&[&"--check", &"--sarif", &sarif, &program, &"race"])?;
    let log: Value = serde_json::from_slice(&fs::read(&sarif)?)?;
    let result = &log["runs"][0]["results"][0];
    let line = &result["locations"][0]["physicalLocation"]["region"]["startLine"];
    let source = include_str!("../../../tests/programs/checked.cu");
    let wanted = source
        .lines()
        .position(|it| it.contains("*sum += 1"))
        .map(|it| it as u64 + 1);
    ensure!(
        result["ruleId"] == "race" && line.as_u64() == wanted,
        "the first result is {result}"
    );
    for (text, findings) in [
        (format!("race:checked.cu:{line}"), &[][..]),
        ("uninitialized:racy".into(), &["race", "race"]),
    ] {
        fs::write(&known, text)?;
        let ran = exec.run(&[&"--check", &"--suppress", &known, &program, &"race"])?;
        ran.ends((!findings.is_empty()).into(), findings)?;
    }
    Ok(())
}
