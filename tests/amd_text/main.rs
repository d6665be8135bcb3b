//! AMD assembly text: its syntax, listings, errors, and small programs that are written in it.

mod abi;
mod behaviours;
mod errors;
mod listings;
mod syntax;

use std::time::Duration;

use anyhow::{Result, ensure};
use warpsim::{Container, Module, SimdLevel, TextOptions};
use warpsim_workloads::Workload;

fn module(text: &str, arch: &str) -> Result<Module> {
    let options = TextOptions {
        arch: Some(arch.into()),
        ..TextOptions::default()
    };
    let container = Container::from_bytes_with(text, &options)?;
    Ok(container.module(container.gpu()?)?)
}

/// The text and words of each instruction of the only kernel.
fn listing(text: &str, arch: &str) -> Result<Vec<(String, String)>> {
    let listing = module(text, arch)?.kernel(None)?.listing().to_string();
    let line = |line: &str| {
        let (text, comment) = line.split_once("//")?;
        Some((
            text.trim().to_owned(),
            comment.split_once(": ")?.1.to_owned(),
        ))
    };
    Ok(listing.lines().filter_map(line).collect())
}

/// A kernel `k` with one argument. `body` starts with the thread's number in `v0`, four times that in
/// `v1`, the thread's word of the argument in `v2`, and a buffer descriptor for it in `s[4:7]`. What
/// it leaves in `v2` goes back. `settings` are further lines of the descriptor.
fn kernel(body: &str, settings: &str) -> String {
    format!(
        "k:
           s_load_dwordx2 s[4:5], s[0:1], 0
           s_mov_b64 s[6:7], 0x80000000
           s_mov_b32 s7, 0x20000
           v_lshlrev_b32 v1, 2, v0
           s_waitcnt lgkmcnt(0)
           global_load_dword v2, v1, s[4:5]
           s_waitcnt vmcnt(0)
           {body}
           s_waitcnt 0
           global_store_dword v1, v2, s[4:5]
           s_endpgm
         .amdhsa_kernel k
           .amdhsa_user_sgpr_kernarg_segment_ptr 1
           .amdhsa_group_segment_fixed_size 65536
           .amdhsa_next_free_vgpr 32
           .amdhsa_next_free_sgpr 32
           {settings}
         .end_amdhsa_kernel"
    )
}

/// Requires a kernel `k` to turn its buffer from `before` into `after`, with no finding.
fn expect(
    module: &Module,
    [grid, block]: [[u32; 3]; 2],
    before: &[u32],
    after: &[u32],
) -> Result<()> {
    ensure!(before.len() == after.len());
    let mut workload = Workload::new("text", "k")
        .shape(grid, block)
        .update(before, after);
    workload.patience = Duration::from_secs(20);
    workload.check(module, 1, SimdLevel::best()).map(drop)
}

/// The same for a [`kernel`] on gfx900, with a thread for each word.
fn turns(body: &str, settings: &str, before: &[u32], after: &[u32]) -> Result<()> {
    let module = module(&kernel(body, settings), "gfx900")?;
    expect(
        &module,
        [[1; 3], [before.len() as u32, 1, 1]],
        before,
        after,
    )
}

fn each(threads: u32, value: impl Fn(u32) -> u32) -> Vec<u32> {
    (0..threads).map(value).collect()
}
