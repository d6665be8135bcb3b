//! The checks, through the command.

mod gallery;
mod hazards;
mod pairs;
mod running;
#[allow(dead_code, reason = "the other suite uses the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod stuck;
mod wait_states;

use sandbox::{Sandbox, source};

/// A folder with this suite's kernels in it.
fn kernels() -> Sandbox {
    let sandbox = Sandbox::new();
    for entry in std::fs::read_dir(source("tests/checks/kernels")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        sandbox.copy(&format!("tests/checks/kernels/{name}"), &name);
    }
    sandbox
}
