//! Traces, their replay and the debugger.

mod adapter;
mod debugger;
mod exports;
mod files;
mod fuzz;
mod products;
mod replay;
#[allow(dead_code, reason = "the command's own tests use the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod tutorial;

mod transcripts;

use sandbox::{Finished, Sandbox};

/// A sandbox with the example's module, as `matmul`.
fn with_matmul(module: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.copy(&format!("examples/matmul.{module}"), "matmul");
    sandbox
}

const MODULES: [&str; 2] = ["sm_90.cubin", "gfx942.hsaco"];

/// `c = a * a` and `d = c * a`, where all of `a` is `fill`.
fn two_products(fill: &str) -> String {
    let buffer = |name| format!("[buffers.{name}]\ntype = 'f32'\nshape = [32, 32]\n");
    let launch = |args| {
        format!(
            "[[launch]]\nkernel = 'matmul'\ngrid = [2, 2]\nblock = [16, 16]\nargs = [{args}, 'i32:32']\n"
        )
    };
    let (first, second) = (launch("'a', 'a', 'c'"), launch("'c', 'a', 'd'"));
    format!(
        "version = 1\nmodule = 'matmul'\n{}fill = {fill}\n{}{}{first}{second}",
        buffer("a"),
        buffer("c"),
        buffer("d")
    )
}

/// Runs commands, which `;` parts, on `t.trace`.
fn debug(sandbox: &Sandbox, commands: &str) -> Finished {
    let mut command = sandbox.command("debug t.trace --batch");
    command.args(commands.split(';').flat_map(|it| ["-ex", it.trim()]));
    Finished(command.output().unwrap())
}

fn record(sandbox: &Sandbox, launch_file: &str, name: &str) {
    sandbox.write("job.toml", launch_file);
    sandbox
        .run(&format!("run job.toml --trace {name}"))
        .exits(0);
}
