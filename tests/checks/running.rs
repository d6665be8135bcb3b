//! What only a run finds, and the correct kernels that look like it.

use serde_json::Value;

use crate::kernels;
use crate::sandbox::{Finished, line_of, source};

const MODULES: [&str; 2] = ["gallery.cubin", "gallery.sm_52.cubin"];
const OUT: &str = "out:i32:256:out.npy";

/// Runs a kernel for each architecture, and expects this exit status.
fn each(kernel: &str, rest: &str, status: i32) -> [Finished; 2] {
    let sandbox = kernels();
    let run = |module| sandbox.run(&format!("run {module} --kernel {kernel} {OUT} {rest}"));
    MODULES.map(|module| run(module).exits(status))
}

fn fails(kernel: &str, rest: &str, text: &str) {
    for finished in each(kernel, rest, 1) {
        finished.says(text);
    }
}

#[test]
fn a_fence_before_the_counter_orders_blocks() {
    each("fenced", "--grid 2 --block 1 --check", 0);
    fails("no_fence", "--grid 2 --block 1 --check", "__threadfence");
    each("no_fence", "--grid 2 --block 1", 0);
    each("no_fence", "--grid 2 --block 1 --check --only other", 0);
}

#[test]
fn polling_a_shared_flag_synchronises_unless_nothing_sets_it() {
    each("shared_flag", "i32:1 --grid 2 --block 96 --check", 0);
    fails("shared_flag", "i32:0 --grid 2 --block 96", "deadlock");
}

#[test]
fn stores_of_one_value_do_not_race() {
    each("one_value", "i32:0 --grid 1 --block 128 --check", 0);
    fails(
        "one_value",
        "i32:1 --grid 1 --block 32 --check",
        "let one lane store",
    );
}

#[test]
fn a_loop_that_gets_somewhere_is_no_deadlock() {
    each("slow", "i32:200000 --grid 1 --block 1", 0);
}

#[test]
fn a_spin_over_all_resident_blocks_is_a_deadlock_at_any_thread_count() {
    for threads in [1, 3] {
        fails(
            "wrong_flag",
            &format!("--grid 6 --block 64 --threads {threads}"),
            "deadlock",
        );
    }
}

#[test]
fn limits_stop_plain_and_timed_launches() {
    fails(
        "endless",
        "u32:2 --grid 4 --block 64 --timeout 0.05",
        "warps 0-1",
    );
    fails(
        "endless",
        "u32:2 --grid 1 --block 32 --timing --max-instructions 9000",
        "timeout",
    );
    each(
        "endless",
        "u32:0xffffffff --grid 1 --block 32 --max-instructions 9000",
        0,
    );
    each("endless", "u32:2 --grid 1 --block 32 --timeout 0", 2);
}

#[test]
fn undefined_values_count_only_where_they_matter() {
    for (usage, text) in [(1, "is used in an address"), (2, "decides a branch")] {
        fails(
            "undefined_use",
            &format!("i32:{usage} --grid 1 --block 32 --check"),
            text,
        );
    }
    each("undefined_use", "i32:3 --grid 1 --block 32 --check", 0);
}

#[test]
fn a_seed_repeats_its_order() {
    let sandbox = kernels();
    let order = |options: &str| {
        let line =
            format!("run gallery.cubin --kernel tickets --grid 1 --block 256 {OUT} {options}");
        sandbox.run(&line).exits(0);
        sandbox.read("out.npy")
    };
    assert_eq!(order("--seed 1"), order("--seed 1 --check"));
    assert_ne!(order("--seed 1"), order("--seed 2"));
    assert_ne!(order("--seed 1"), order(""));
    assert_eq!(order("--seed 1"), order("--seed 1 --trace seeded.trace"));
    sandbox.run("trace show --verify seeded.trace").exits(0);
    fails(
        "reverse",
        "--grid 1 --block 64 --check --seed 7",
        "--seed 7",
    );
}

#[test]
fn findings_are_grouped_exported_and_suppressed() {
    let sandbox = kernels();
    let line = format!("run gallery.cubin --kernel count --grid 5 --block 1 {OUT} --check");
    sandbox
        .run(&format!("{line} --report r.json --sarif r.sarif"))
        .exits(1);
    let at = line_of("tests/checks/kernels/gallery.cu", "*total += 1");
    assert_eq!(sandbox.json("r.json")["findings"][0]["count"], 4);
    let result = &sandbox.json("r.sarif")["runs"][0]["results"][0];
    assert_eq!(result["ruleId"], "race");
    assert_eq!(
        result["locations"][0]["physicalLocation"]["region"]["startLine"],
        Value::from(at)
    );
    for (text, status) in [
        (
            format!("\u{feff}# on purpose\r\nrace: gallery.cu:{at}\r\n"),
            0,
        ),
        ("race:count".into(), 0),
        ("# known\rrace:count\r".into(), 0),
        (format!("race:gallery.cu:{}", at / 10), 1),
        ("uninitialized:count".into(), 1),
        ("rase:count".into(), 2),
    ] {
        sandbox.write("known", text);
        sandbox
            .run(&format!("{line} --suppress known"))
            .exits(status);
    }
}

#[test]
fn the_examples_are_clean() {
    for example in ["examples/nvidia.toml", "examples/amd.toml"] {
        let mut command = kernels().command("run --check");
        Finished(
            command
                .current_dir(source(""))
                .arg(example)
                .output()
                .unwrap(),
        )
        .exits(0);
    }
}
