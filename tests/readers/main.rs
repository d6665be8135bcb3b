//! Bad input is refused or read: it never causes a panic, a crash, a hang or a huge allocation.
//!
//! `limits` goes past each stated limit, and `steady` looks for leaks. The rest are fuzzers, which
//! `cargo xtask readers` runs for longer.

mod allocator;
mod binaries;
mod damage;
mod harness;
mod jobs;
mod kernels;
mod launch;
mod limits;
#[allow(dead_code, reason = "the command's own tests use the rest")]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod steady;
mod texts;
mod wrap;

fn fixture(path: &str) -> Vec<u8> {
    std::fs::read(sandbox::source(path)).unwrap()
}

/// Those of a folder that have one of these extensions, in order of name.
fn fixtures(folder: &str, extensions: &[&str]) -> Vec<Vec<u8>> {
    let entries = std::fs::read_dir(sandbox::source(folder)).unwrap();
    let mut paths = Vec::from_iter(entries.map(|entry| entry.unwrap().path()));
    paths.retain(|path| {
        extensions
            .iter()
            .any(|&it| path.extension() == Some(it.as_ref()))
    });
    paths.sort();
    paths.iter().map(|it| std::fs::read(it).unwrap()).collect()
}
