//! A scratch folder with the test kernels in it, and checks on what the command does there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;
use tempfile::TempDir;

/// `tests/cli/kernels/cli.cu`, as it is called in a sandbox.
pub const MODULES: [&str; 2] = ["k.cubin", "k.hsaco"];

/// A path in the repository.
pub fn source(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

/// The number of the first line of `path` that holds `text`.
pub fn line_of(path: &str, text: &str) -> usize {
    let code = fs::read_to_string(source(path)).unwrap();
    code.lines().position(|line| line.contains(text)).unwrap() + 1
}

pub struct Sandbox(TempDir);

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self(TempDir::new().unwrap());
        sandbox.copy("tests/cli/kernels/cli.sm_90.cubin", MODULES[0]);
        sandbox.copy("tests/cli/kernels/cli.gfx942.hsaco", MODULES[1]);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn copy(&self, from: &str, name: &str) {
        self.write(name, fs::read(source(from)).unwrap());
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    pub fn json(&self, name: &str) -> Value {
        serde_json::from_slice(&self.read(name)).unwrap()
    }

    /// Every name in the folder, sorted.
    pub fn listing(&self) -> Vec<String> {
        let entries = fs::read_dir(self.0.path()).unwrap();
        let mut names: Vec<_> = entries
            .map(|e| e.unwrap().file_name().into_string().unwrap())
            .collect();
        names.sort();
        names
    }

    /// The command, with the words of `line` as its arguments.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpsim"));
        command
            .args(line.split_whitespace())
            .current_dir(self.0.path())
            .env_remove("RUST_LOG");
        command
    }

    pub fn run(&self, line: &str) -> Finished {
        Finished(self.command(line).output().unwrap())
    }

    /// The same in a shell that has run `setup`, which can limit its resources.
    pub fn run_after(&self, setup: &str, line: &str) -> Finished {
        let mut shell = Command::new("sh");
        shell.args(["-c", &format!("{setup}; exec \"$0\" {line}")]);
        shell.arg(env!("CARGO_BIN_EXE_warpsim"));
        Finished(shell.current_dir(self.0.path()).output().unwrap())
    }

    /// Runs `text` as the launch file `job.toml`.
    pub fn run_file(&self, text: impl AsRef<[u8]>) -> Finished {
        self.write("job.toml", text);
        self.run("run job.toml --report report.json")
    }
}

pub struct Finished(pub Output);

impl Finished {
    pub fn stdout(&self) -> &str {
        str::from_utf8(&self.0.stdout).unwrap()
    }

    pub fn stderr(&self) -> &str {
        str::from_utf8(&self.0.stderr).unwrap()
    }

    #[track_caller]
    pub fn exits(self, status: i32) -> Self {
        let ended = self.0.status;
        assert_eq!(ended.code(), Some(status), "{ended}\n{}", self.stderr());
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr().contains(text),
            "no {text:?} in:\n{}",
            self.stderr()
        );
        self
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout().contains(text),
            "no {text:?} in:\n{}",
            self.stdout()
        );
        self
    }
}
