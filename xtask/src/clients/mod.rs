//! Gives what warpsim writes for other programs to those programs. It needs Node.js, npm and tmux.

mod perfetto;
pub mod picture;
mod terminal;

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use clap::ValueEnum;
use tempfile::TempDir;

use crate::tools;

#[derive(clap::Args)]
pub struct Args {
    /// By default, all
    clients: Vec<Client>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Client {
    /// Perfetto's trace processor, on exported traces
    Perfetto,
    /// Microsoft's test client of the Debug Adapter Protocol, through the VS Code extension
    Adapter,
    /// tmux, on the terminal interface
    Terminal,
    /// nvcc, on the repair that ends the tutorial
    Tutorial,
    /// actionlint, on the release workflow and the action
    Workflows,
}

pub fn run(args: &Args) -> Result<()> {
    let warpsim = tools::warpsim()?;
    let all = Client::value_variants();
    let chosen = if args.clients.is_empty() {
        all
    } else {
        &args.clients
    };
    chosen.iter().try_for_each(|client| match client {
        Client::Perfetto => perfetto::run(&warpsim),
        Client::Adapter => adapter(&warpsim),
        Client::Terminal => terminal::run(&warpsim),
        Client::Tutorial => repair(&warpsim),
        Client::Workflows => {
            tools::output(tools::actionlint()?.current_dir(tools::workspace()))?;
            println!("actionlint passes the workflows");
            Ok(())
        }
    })
}

fn tutorial_folder() -> Result<TempDir> {
    let copy = TempDir::new()?;
    for entry in fs::read_dir(tools::workspace().join("examples/softmax"))?.flatten() {
        fs::copy(entry.path(), copy.path().join(entry.file_name()))?;
    }
    Ok(copy)
}

fn adapter(warpsim: &Path) -> Result<()> {
    let mut node = Command::new("node");
    node.env(
        "NODE_PATH",
        tools::node_package("@vscode/debugadapter-testsupport", "1.68.0")?,
    );
    tools::output(
        node.current_dir(tools::workspace())
            .arg("xtask/src/clients/adapter.js")
            .arg(warpsim),
    )?;
    println!("Microsoft's client debugs a kernel in both directions");
    Ok(())
}

/// `cargo test` has the rest of the page, which needs no compiler.
fn repair(warpsim: &Path) -> Result<()> {
    let (page, folder) = (
        fs::read_to_string(tools::workspace().join("docs/tutorial.md"))?,
        tutorial_folder()?,
    );
    let script = page
        .rsplit_once("```sh\n")
        .and_then(|it| it.1.split("```").next());
    let functions = r#"nvcc() { "$NVCC" "$@"; }; warpsim() { "$WARPSIM" "$@"; }"#;
    let mut shell = Command::new("sh");
    shell
        .env("NVCC", tools::cuda("nvcc")?.get_program())
        .env("WARPSIM", warpsim)
        .current_dir(&folder);
    tools::output(shell.args([
        "-ec",
        &format!("{functions}\n{}", script.context("the page has no script")?),
    ]))?;
    println!("the tutorial's repair passes its test");
    Ok(())
}
