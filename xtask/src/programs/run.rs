//! Runs a program under `warpsim exec`, and judges what came of it.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::build::{is_amd, toolkit};

/// After this many seconds a case is taken to hang.
const PATIENCE: &str = "120";

/// A named check, and how it went.
pub type Verdict = (String, Result<()>);

/// `warpsim exec`, for programs of one architecture.
#[derive(Clone, Copy)]
pub struct Exec<'a> {
    pub warpsim: &'a Path,
    pub arch: &'a str,
}

/// A run that is being set up.
pub struct Run {
    pub command: Command,
    folder: tempfile::TempDir,
}

pub struct Ran {
    status: Option<i32>,
    pub stdout: String,
    stderr: String,
    pub report: Value,
}

impl Exec<'_> {
    /// `words` are `exec`'s options, and then the program and its arguments.
    pub fn prepare(&self, words: &[&dyn AsRef<OsStr>]) -> Result<Run> {
        let folder = tempfile::tempdir()?;
        let mut command = Command::new("timeout");
        command.arg(PATIENCE).arg(self.warpsim);
        command
            .args(["exec", "--report", "report.json"])
            .args(words);
        command
            .current_dir(&folder)
            .env("XDG_CACHE_HOME", folder.path());
        if !is_amd(self.arch) {
            command.env("PATH", path_with(toolkit(self.arch)?)?);
        }
        Ok(Run { command, folder })
    }

    pub fn run(&self, words: &[&dyn AsRef<OsStr>]) -> Result<Ran> {
        self.prepare(words)?.finish()
    }

    /// Runs each case of a program that `tests/programs/check.h` describes.
    pub fn cases(&self, program: &Path) -> Result<Vec<Verdict>> {
        let listing = self.run(&[&program])?.ends(0, &[])?.stdout;
        ensure!(!listing.is_empty(), "{program:?} lists no case");
        let case = |line: &str| {
            let words: Vec<_> = line.split_whitespace().collect();
            let run = |flag: &str| {
                let ran = self.run(&[&"--gpu", &self.arch, &flag, &program, &words[0]])?;
                ran.ends(words[1].parse()?, &words[2..])
            };
            // What is correct must also be free of races and undefined values.
            let ended = run("--").and_then(|ran| match words[1] {
                "0" => run("--check").context("with --check"),
                _ => Ok(ran),
            });
            (words[0].to_owned(), ended.map(drop))
        };
        Ok(listing.lines().map(case).collect())
    }
}

/// PATH, with a folder in front.
pub fn path_with(first: PathBuf) -> Result<std::ffi::OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths(
        [first].into_iter().chain(env::split_paths(&path)),
    )?)
}

impl Run {
    pub fn finish(mut self) -> Result<Ran> {
        let output = self.command.output()?;
        let stderr = String::from_utf8_lossy(&output.stderr).into_owned();
        let report = fs::read(self.folder.path().join("report.json"));
        let report = report.with_context(|| format!("there is no report:\n{stderr}"))?;
        Ok(Ran {
            status: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr,
            report: serde_json::from_slice(&report)?,
        })
    }
}

impl Ran {
    /// One field of each item in one of the report's lists.
    pub fn each(&self, list: &str, field: &str) -> Vec<&Value> {
        let items = self.report[list].as_array().into_iter().flatten();
        items.map(|item| &item[field]).collect()
    }

    /// Requires this status and these findings. Unless the status is 3, the program's own checks
    /// must all have passed.
    pub fn ends(self, status: i32, findings: &[&str]) -> Result<Self> {
        let (own, found) = (&self.report["exit_status"], self.each("findings", "kind"));
        ensure!(
            self.status == Some(status) && (status == 3 || own == 0) && found == findings,
            "it ended with {:?} (the program with {own}) and {found:?}, not {status} and {findings:?}\n{}",
            self.status,
            self.stderr
        );
        Ok(self)
    }

    /// Requires each of these once on standard error.
    pub fn says(self, parts: &[&str]) -> Result<Self> {
        for part in parts {
            let times = self.stderr.matches(part).count();
            ensure!(
                times == 1,
                "`{part}` is said {times} times in:\n{}",
                self.stderr
            );
        }
        Ok(self)
    }
}
