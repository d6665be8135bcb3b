//! `--check` on kernels that come in pairs: it passes the right one, and tells what the wrong one lacks.

use crate::sandbox::Sandbox;

const PORTABLE: [&str; 4] = [
    "portable.sm_90.cubin",
    "portable.sm_52.cubin",
    "portable.gfx942.hsaco",
    "portable.gfx900.hsaco",
];
const BARRIER: &str = "__syncthreads";
const FENCE: &str = "put a fence";
const SIGNAL: &str = "split the launch";
const STORED: &str = "is stored to global memory\n  it was read from";

/// Each row has the pair's name, its grid, and what the wrong one's finding says. With none, it is right too.
fn check(module: &str, rows: &[(&str, &str, Option<&str>)]) {
    let sandbox = Sandbox::new();
    sandbox.copy(&format!("tests/checks/pairs/{module}"), module);
    for (name, grid, text) in rows {
        let run = |kernel: &str| {
            let launch = format!("--grid {grid} --block 256 out:u32:4096:out.npy --check");
            sandbox.run(&format!("run {module} --kernel {name}_{kernel} {launch}"))
        };
        println!("{name} of {module}");
        run("right").exits(0);
        run("right --seed 5").exits(0);
        match text {
            Some(text) => run("wrong").exits(1).says(text),
            None => run("wrong").exits(0),
        };
    }
}

#[test]
fn races_within_a_block() {
    let names = [
        "tree_sum",
        "late_overwrite",
        "bytes",
        "counter",
        "swapped_maximum",
    ];
    for module in PORTABLE {
        check(module, &names.map(|name| (name, "1", Some(BARRIER))));
    }
}

#[test]
fn races_among_blocks() {
    let rows = [
        ("smoothing", "4", Some(SIGNAL)),
        ("overlapping_tiles", "4", Some(SIGNAL)),
        ("spin_lock", "4", Some(FENCE)),
        ("last_block", "4", Some(SIGNAL)),
        ("chained_scan", "6", Some(FENCE)),
        ("grid_barrier", "4", Some(SIGNAL)),
    ];
    for module in PORTABLE {
        check(module, &rows);
        // There a block's fence waits for the stores, which is all that the device's does for a writer.
        let text = (!module.contains("gfx900")).then_some(FENCE);
        check(module, &[("message", "2", text)]);
    }
}

#[test]
fn lanes_race_only_where_they_are_not_in_lockstep() {
    for module in PORTABLE {
        let text = module.contains("sm_90").then_some("__syncwarp");
        check(module, &[("lane_exchange", "1", text)]);
    }
    let names = ["warp_sum", "leader_broadcast"];
    check(
        "hopper.cubin",
        &names.map(|it| (it, "1", Some("__syncwarp"))),
    );
}

#[test]
fn scopes_phases_copies_and_clusters() {
    let rows = [
        ("atomic_scope", "2", Some("the scope of the device")),
        ("release_scope", "2", Some(SIGNAL)),
        ("ring", "1", Some(BARRIER)),
        ("lane_copies", "1", Some(BARRIER)),
        ("proxy_fence", "1", Some("fence.proxy.async")),
        ("refill", "1", Some(BARRIER)),
        (
            "peer_memory",
            "2 --cluster 2",
            Some("barrier of the cluster"),
        ),
    ];
    check("hopper.cubin", &rows);
}

#[test]
fn undefined_bits() {
    let (shared, stack, global) = (
        format!("{STORED} shared memory"),
        format!("{STORED} the thread's stack"),
        format!("{STORED} global memory"),
    );
    let rows = [
        ("unzeroed_bins", "1", Some(&*shared)),
        ("half_words", "1", Some(&shared)),
        ("shuffled_junk", "1", Some(&shared)),
        ("short_array", "1", Some(&stack)),
        ("junk_test", "1", Some("decides a branch")),
    ];
    PORTABLE.iter().for_each(|module| check(module, &rows));
    let rows = [
        ("accumulator", "1", Some(&*shared)),
        ("heap", "3", Some(&global)),
    ];
    check("hopper.cubin", &rows);
}
