//! When and how outputs and the report are written.

use std::fs::{self, File, Permissions};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::os::unix::process::ExitStatusExt;
use std::process::{Command, Stdio};

use crate::sandbox::{Finished, MODULES, Sandbox};

/// Writes 7 to the first word of its argument.
const POKE: &str = "run k.cubin --kernel poke --grid 1 --block 1";
const SEVEN: [u8; 4] = [7, 0, 0, 0];

#[test]
fn a_fault_leaves_outputs_alone_and_writes_the_report() {
    let sandbox = Sandbox::new();
    sandbox.write("y", "old");
    sandbox
        .run(&format!("{POKE} out:u8:2:y --save y=z --report r.json"))
        .exits(1);
    assert_eq!(sandbox.read("y"), b"old");
    assert_eq!(sandbox.json("r.json")["status"], "failed");
    assert_eq!(sandbox.listing(), ["k.cubin", "k.hsaco", "r.json", "y"]);
}

#[test]
fn the_report_is_written_for_bad_input_and_usage() {
    let sandbox = Sandbox::new();
    for (line, exit, status, cause) in [
        ("run nowhere --report r.json", 2, "bad-input", "nowhere"),
        (
            "run k.cubin --gird 1 --report r.json",
            2,
            "bad-input",
            "--gird",
        ),
        ("run --report=r.json", 2, "bad-input", "MODULE"),
        (
            "run k.cubin --gpu gfx1100 --report r.json",
            3,
            "unsupported",
            "gfx1100",
        ),
    ] {
        sandbox.write("r.json", "old");
        sandbox.run(line).exits(exit);
        let report = sandbox.json("r.json");
        assert_eq!(report["status"], status);
        assert!(
            report["error"].as_str().unwrap().contains(cause),
            "{report}"
        );
    }
}

#[test]
fn a_signal_stops_an_endless_kernel_and_leaves_a_report() {
    for (module, signal) in MODULES.into_iter().zip([2, 15]) {
        let sandbox = Sandbox::new();
        let line =
            format!("run {module} --kernel forever --grid 1 --block 1 out:u32:1:x --report r.json");
        let mut command = sandbox.command(&line);
        let mut child = command
            .env("RUST_LOG", "info")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
        assert!(log.any(|line| line.unwrap().contains("launching")));
        let kill = format!("kill -{signal} {}", child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
        assert_eq!(child.wait().unwrap().signal(), Some(signal));
        let report = sandbox.json("r.json");
        assert_eq!(report["status"], "interrupted");
        assert_eq!(report["launches"][0]["kernel"], "forever");
        assert_eq!(sandbox.listing(), ["k.cubin", "k.hsaco", "r.json"]);
    }
}

/// A limit on the size of files stops a write halfway: with an error, as on a full disk, where its
/// signal is ignored, and else with a death that nothing can tidy up after.
#[test]
fn a_full_disk_or_a_kill_leaves_earlier_outputs_whole() {
    let saves = "run k.cubin --kernel saxpy --grid 1 --block 1 \
        out:f32:1:small out:f32:100000:large f32:1 i32:1 --report r.json";
    for line in [saves, "asm k.sass -o large"] {
        let sandbox = Sandbox::new();
        sandbox.write("k.sass", sandbox.run("disasm k.cubin --control").stdout());
        sandbox.write("small", "old");
        sandbox.write("large", "old");
        let full = sandbox.run_after("trap '' XFSZ; ulimit -f 8", line);
        full.exits(2).says("large");
        assert!(sandbox.listing().iter().all(|name| !name.starts_with('.')));
        if line == saves {
            assert_eq!(sandbox.json("r.json")["status"], "bad-input");
        }
        let killed = sandbox.run_after("ulimit -c 0; ulimit -f 8", line);
        assert_eq!(killed.0.status.signal(), Some(libc::SIGXFSZ));
        assert_eq!(
            [sandbox.read("small"), sandbox.read("large")],
            [b"old"; 2],
            "{line}"
        );
    }
}

#[test]
fn a_full_standard_output_is_an_error() {
    let sandbox = Sandbox::new();
    for line in ["disasm k.cubin", "info k.hsaco --json", "gpus"] {
        let full = sandbox.run_after("exec >/dev/full", line);
        full.exits(2).says("No space left");
    }
}

#[test]
fn an_unwritable_output_is_found_before_the_launch() {
    let sandbox = Sandbox::new();
    sandbox.write("locked", "old");
    fs::set_permissions(sandbox.path("locked"), Permissions::from_mode(0o444)).unwrap();
    for (rest, message) in [
        ("out:u32:1:missing/x", "its folder does not exist"),
        ("out:u32:1:.", "is a directory"),
        ("out:u32:1:locked", "read-only"),
        ("out:u32:1:x --save x=./x", "also another output"),
        ("out:u32:1:x --report x", "also another output"),
        (
            "out:u32:1:x --report missing/r.json",
            "its folder does not exist",
        ),
    ] {
        let finished = sandbox
            .run(&format!("{POKE} {rest}"))
            .exits(2)
            .says(message);
        assert!(!finished.stderr().contains("warp instructions"));
    }
    assert_eq!(sandbox.listing(), ["k.cubin", "k.hsaco", "locked"]);
}

#[test]
fn only_a_buffers_own_kind_of_input_may_be_replaced() {
    let sandbox = Sandbox::new();
    let module = sandbox.read("k.cubin");
    sandbox.write("x", [1, 2, 3, 4]);
    sandbox
        .run(&format!("{POKE} out:u32:1:k.cubin"))
        .exits(2)
        .says("an input");
    sandbox
        .run(&format!("{POKE} in:x --report x"))
        .exits(2)
        .says("an input");
    sandbox
        .run(&format!("{POKE} in:x i32:oops --report x"))
        .exits(2);
    sandbox
        .run("run --report k.cubin --grid 1 --block 1")
        .exits(2);
    assert_eq!(
        (sandbox.read("k.cubin"), sandbox.read("x")),
        (module, vec![1, 2, 3, 4])
    );
    sandbox.run(&format!("{POKE} in:x --save x=x")).exits(0);
    assert_eq!(sandbox.read("x"), SEVEN);
}

#[test]
fn links_and_permissions_survive() {
    let sandbox = Sandbox::new();
    sandbox.write("target", "old");
    fs::set_permissions(sandbox.path("target"), Permissions::from_mode(0o662)).unwrap();
    symlink("target", sandbox.path("link")).unwrap();
    symlink("new", sandbox.path("dangling")).unwrap();
    sandbox
        .run(&format!("{POKE} out:u32:1:link --save link=dangling"))
        .exits(0);
    assert!(sandbox.path("link").is_symlink() && sandbox.path("dangling").is_symlink());
    assert_eq!([sandbox.read("target"), sandbox.read("new")], [SEVEN; 2]);
    let mode = |name| {
        fs::metadata(sandbox.path(name))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    };
    assert_eq!((mode("target"), mode("new")), (0o662, mode("k.cubin")));
    sandbox
        .run(&format!("{POKE} out:u32:1:link --save link=target"))
        .exits(2)
        .says("another output");
}

#[test]
fn standard_output_is_written_in_place() {
    let sandbox = Sandbox::new();
    let finished = sandbox
        .run(&format!("{POKE} out:u32:1:/dev/null --report /dev/stdout"))
        .exits(0);
    let report: serde_json::Value = serde_json::from_str(finished.stdout()).unwrap();
    assert_eq!(report["status"], "passed");

    sandbox.write("log", "old");
    let log = File::options()
        .append(true)
        .open(sandbox.path("log"))
        .unwrap();
    Finished(
        sandbox
            .command(&format!("{POKE} out:u32:1:/dev/stdout"))
            .stdout(log)
            .output()
            .unwrap(),
    )
    .exits(0);
    assert_eq!(sandbox.read("log"), [&b"old"[..], &SEVEN].concat());
}

#[test]
fn a_closed_pipe_is_no_failure() {
    let sandbox = Sandbox::new();
    for line in [
        "disasm k.cubin",
        "info k.hsaco --json",
        "gpus",
        &format!("{POKE} out:u32:1:/dev/stdout"),
    ] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let mut command = sandbox.command(line);
        let status = command
            .stdout(writer.try_clone().unwrap())
            .stderr(writer)
            .status()
            .unwrap();
        assert!(status.success(), "{line}: {status}");
    }
}
