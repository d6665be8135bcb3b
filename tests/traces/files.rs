//! Recording, and reading files that are whole, cut off, damaged or old.

use warpsim::trace::replay::Settings;
use warpsim::trace::{self, file::Pages};

use crate::sandbox::Sandbox;
use crate::{MODULES, debug, record, two_products, with_matmul};

#[test]
fn a_trace_stands_alone_and_stores_no_result() {
    for module in MODULES {
        let (sandbox, elsewhere) = (with_matmul(module), Sandbox::new());
        record(&sandbox, &two_products("0.5"), "t.trace");
        elsewhere.write("t.trace", sandbox.read("t.trace"));
        elsewhere
            .run("trace show t.trace --verify")
            .exits(0)
            .prints("launch 1: matmul")
            .prints("replay gives the recorded");
        let player = trace::open(&sandbox.path("t.trace"), Settings::default()).unwrap();
        assert_eq!(
            player.trace.launches[1]
                .buffers
                .iter()
                .find(|it| it.name() == Some("c"))
                .unwrap()
                .pages,
            [Pages::Left(1)]
        );
    }
}

#[test]
fn every_version_opens() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/traces/version-1.trace", "t.trace");
    sandbox
        .run("trace show t.trace --verify")
        .exits(0)
        .prints("format 1");
}

#[test]
fn only_a_failure_is_kept() {
    let sandbox = with_matmul(MODULES[0]);
    for (expected, status) in [("128", 0), ("127", 1)] {
        assert!(!sandbox.path("t.trace").exists());
        sandbox.write(
            "job.toml",
            format!(
                "{}[launch.expect.d]\nfill = {expected}\n",
                two_products("0.5")
            ),
        );
        let ran = sandbox
            .run("run job.toml --trace-on-failure t.trace")
            .exits(status);
        assert_eq!(ran.stderr().contains("warpsim debug t.trace"), status == 1);
    }
    let shown = sandbox
        .run("trace show t.trace --verify")
        .exits(0)
        .prints("`d`")
        .prints("failed:");
    assert!(!shown.stdout().contains("launch 1"));
    debug(&sandbox, "goto finding; print d[5]")
        .exits(0)
        .prints("d[5] = 128.0");
}

#[test]
fn a_fault_is_a_place_to_go_to() {
    for module in MODULES {
        let sandbox = with_matmul(module);
        sandbox.write("a", [0; 4096]);
        sandbox.run("run matmul --grid 2,2 --block 16,16 in:a in:a out:f32:1000:c i32:32 --trace-on-failure t.trace").exits(1);
        debug(&sandbox, "goto finding")
            .exits(0)
            .prints("Stopped just before it")
            .prints("block (0,1,0) thread (8,15,0)");
    }
}

#[test]
fn a_cut_off_trace_opens_and_a_damaged_one_does_not() {
    let sandbox = with_matmul(MODULES[0]);
    record(&sandbox, &two_products("0.5"), "t.trace");
    let whole = sandbox.read("t.trace");
    let show = |bytes: &[u8]| {
        sandbox.write("u.trace", bytes);
        sandbox.run("trace show u.trace --verify")
    };
    show(&whole[..whole.len() - 1])
        .exits(0)
        .says("cut off after launch 0");
    show(&whole[..100])
        .exits(2)
        .says("cut off before its first launch");
    show(&[&whole[..12], &[2], &whole[13..]].concat())
        .exits(2)
        .says("format 2");
    show(b"version = 1").exits(2).says("not a warpsim trace");
    for at in 0..whole.len() {
        let mut damaged = whole.clone();
        damaged[at] ^= 1 << (at % 8);
        assert!(
            trace::from_bytes(damaged, Settings::default()).is_err(),
            "byte {at}"
        );
        let cut = trace::from_bytes(whole[..at].to_vec(), Settings::default());
        assert!(
            cut.ok().is_none_or(|it| it.trace.launches.len() == 1),
            "byte {at}"
        );
    }
}

#[test]
fn a_divergence_is_named() {
    let sandbox = with_matmul(MODULES[0]);
    record(&sandbox, &two_products("0.5"), "t.trace");
    let mut player = trace::open(&sandbox.path("t.trace"), Settings::default()).unwrap();
    std::rc::Rc::make_mut(&mut player.trace.launches[1]).arguments[3] = 16i32.to_le_bytes().into();
    player.timeline(1).unwrap().seek(u64::MAX).unwrap();
    let said = player.take_divergences().concat();
    assert!(
        said.starts_with("launch 1") && said.contains("other bytes in `d`"),
        "{said}"
    );
}

#[test]
fn an_input_is_never_overwritten() {
    let sandbox = with_matmul(MODULES[0]);
    sandbox.write("job.toml", two_products("0.5"));
    sandbox
        .run("run job.toml --trace matmul")
        .exits(2)
        .says("cannot write matmul");
    sandbox
        .run("run job.toml --trace /dev/full")
        .exits(2)
        .says("cannot write /dev/full");
}

#[test]
fn show_diff_and_export() {
    let sandbox = with_matmul(MODULES[0]);
    record(&sandbox, &two_products("0.5"), "t.trace");
    record(&sandbox, &two_products("2"), "u.trace");
    let filter = "--launch 0 --block 1 --warp 2 --opcode FFMA";
    let shown = sandbox
        .run(&format!("trace show t.trace {filter}"))
        .exits(0)
        .prints("= 0x41000000");
    assert_eq!(shown.stdout().matches("FFMA").count(), 32);
    let exported = sandbox
        .run(&format!("trace export t.trace --format jsonl {filter}"))
        .exits(0);
    let last: serde_json::Value =
        serde_json::from_str(exported.stdout().lines().last().unwrap()).unwrap();
    assert_eq!(
        last["writes"].as_object().unwrap().values().next().unwrap()[31],
        8f32.to_bits()
    );
    sandbox.run("trace diff t.trace t.trace").exits(0);
    sandbox
        .run("trace diff t.trace u.trace")
        .exits(1)
        .prints("element 0 of `a` is 0.5, and 2.0")
        .prints("LDG");
}

/// A line table can name any file, and traces and pages are made to be shared.
#[test]
fn only_the_projects_kernel_source_is_taken_in() {
    const SECRET: &str = "a private matter\n";
    let module = std::fs::read(crate::sandbox::source("examples/matmul.sm_90.cubin")).unwrap();
    let at = module.windows(9).position(|it| it == b"matmul.cu").unwrap();
    let outside = Sandbox::new();
    outside.write("hidden.cu", SECRET.repeat(99));
    let is_taken = |name: &str, text: &str, folders: Option<&Sandbox>| {
        let sandbox = Sandbox::new();
        sandbox.write(
            "matmul",
            [&module[..at], name.as_bytes(), &module[at + 9..]].concat(),
        );
        sandbox.write("job.toml", two_products("1"));
        match name {
            "linked.cu" => {
                std::os::unix::fs::symlink(outside.path("hidden.cu"), sandbox.path(name)).unwrap()
            }
            _ => sandbox.write(name, format!("{text}\n{}", SECRET.repeat(99))),
        }
        let mut command = sandbox.command("run job.toml --trace t.trace --html p.html");
        command
            .env_remove("WARPSIM_SOURCES")
            .envs(folders.map(|it| ("WARPSIM_SOURCES", it.path(""))));
        assert!(command.output().unwrap().status.success());
        let is_listed = debug(&sandbox, "list").stdout().contains(SECRET);
        let page = String::from_utf8(sandbox.read("p.html")).unwrap();
        assert_eq!(is_listed, page.contains(SECRET.trim()), "{name}");
        is_listed
    };
    assert!(is_taken("matmul.cu", "", None) && is_taken("kernel.py", "@triton.jit", None));
    for name in ["token.txt", "config.py", ".privy.cu", "linked.cu"] {
        assert!(!is_taken(name, "", None), "{name}");
    }
    assert!(
        is_taken("linked.cu", "", Some(&outside)) && !is_taken("matmul.cu", "", Some(&outside))
    );
}
