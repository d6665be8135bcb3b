//! Builds the wheel, installs it in a virtual environment, and runs a suite of `python/tests` there.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, ensure};

use crate::tools;

const TESTS: &str = "python/tests";
const FRAMEWORKS: &str = "python/tests/frameworks";
const OTHERS: &str = "python/tests/others";

#[derive(clap::Args)]
pub struct Args {
    /// All but the first three install PyTorch, which takes 5 GB
    #[arg(default_values = ["lint", "package"])]
    suites: Vec<Suite>,
    /// The GPU that frameworks get
    #[arg(long, default_value = "h100")]
    gpu: String,
}

#[derive(Clone, Copy, PartialEq, PartialOrd, clap::ValueEnum)]
enum Suite {
    /// ruff and mypy, on all Python in the repository
    Lint,
    /// The bindings and the plugin
    Package,
    /// A clean environment's install from the wheel, and from git with a cold build
    Install,
    /// Triton, tinygrad, cuda-python and the stand-in for cuBLAS
    Frameworks,
    /// CuPy, Numba, cuda.core and the example for Ray
    Others,
    /// PyTorch's operators, attention, training and `torch.compile`, with `--check`
    Operators,
    /// Triton against its interpreter, the first kernel, a launch, and bulk evaluation
    Speed,
    /// The time of a transformer's training step, in each mode
    Training,
}

pub fn run(args: &Args) -> Result<()> {
    let python = environment()?;
    let run = |words: &str| run_in_workspace(&python, words);
    run("-m pip install -q -r python/tests/requirements.txt")?;
    if args.suites.iter().any(|&suite| suite != Suite::Lint) {
        with_package()?;
    }
    if args.suites.iter().any(|&suite| suite >= Suite::Frameworks) {
        run(&format!(
            "-m pip install -q --no-compile -r {FRAMEWORKS}/requirements.txt"
        ))?;
    }
    let simulated = format!("-m pytest -q --warpsim={}", args.gpu);
    args.suites.iter().try_for_each(|suite| match suite {
        Suite::Lint => ["-m ruff check", "-m ruff format --check", "-m mypy"]
            .into_iter()
            .try_for_each(run),
        Suite::Package => run(&format!("-m pytest -q {TESTS}")),
        Suite::Install => run(&format!("-m pytest -q {TESTS}/install.py")),
        Suite::Frameworks => run(&format!("{simulated} {FRAMEWORKS}")),
        Suite::Others => {
            run(&format!(
                "-m pip install -q --no-compile -r {OTHERS}/requirements.txt"
            ))?;
            run(&format!("{simulated} {OTHERS}"))
        }
        Suite::Operators => run(&format!("{simulated} {FRAMEWORKS}/operators.py --tb=line --warpsim-check --warpsim-suppress={FRAMEWORKS}/attention.suppress")),
        Suite::Speed => run(&format!("{FRAMEWORKS}/speed.py")),
        Suite::Training => run(&format!("{FRAMEWORKS}/training.py")),
    })
}

/// The environment's interpreter, with the package as it now is.
pub fn with_package() -> Result<PathBuf> {
    let python = environment()?;
    run_in_workspace(&python, "-m pip install -q --no-deps --force-reinstall .")?;
    Ok(python)
}

/// The interpreter of the environment, which is made on first use.
fn environment() -> Result<PathBuf> {
    let folder = tools::root().join("frameworks");
    if !folder.join("bin/pip").exists() {
        fs::create_dir_all(&folder)?;
        tools::output(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
    }
    Ok(folder.join("bin/python"))
}

fn run_in_workspace(python: &Path, words: &str) -> Result<()> {
    let mut command = Command::new(python);
    command
        .args(words.split_whitespace())
        .current_dir(tools::workspace());
    ensure!(command.status()?.success(), "`python {words}` failed");
    Ok(())
}
