//! `trace export`. `cargo xtask clients` opens Perfetto's format in its own reader.

use std::fs;

use crate::sandbox::{self, Sandbox, source};
use crate::{MODULES, record, two_products, with_matmul};

/// Each example of the page on launch files has pointers, globals or constants somewhere else.
#[test]
fn a_launch_file_reruns_to_the_same_results() {
    let page = fs::read_to_string(source("docs/launch-files.md")).unwrap();
    let examples = page
        .split("```toml\n")
        .skip(1)
        .map(|it| it.split_once("```").unwrap().0);
    for (example, module) in examples.flat_map(|it| sandbox::MODULES.map(|module| (it, module))) {
        if module.ends_with("hsaco") && example.contains("constants") {
            continue;
        }
        let sandbox = Sandbox::new();
        // An unused buffer moves the others, so that no recorded address is right in the rerun.
        let moved = example.replace("kernels.cubin", module).replace(
            "[buffers]\n",
            "[buffers]\nunused = { type = 'u8', shape = 5000000 }\n",
        );
        record(&sandbox, &moved, "t.trace");
        sandbox
            .run("trace export t.trace --format launch -o out")
            .exits(0);
        let rerun = sandbox.run("run out/launch-0.toml").exits(0);
        assert!(
            example.contains("\"nothing\"") || rerun.stderr().contains("matches exactly"),
            "{example}"
        );
    }
}

#[test]
fn a_later_launch_starts_from_what_earlier_ones_left() {
    for module in MODULES {
        let sandbox = with_matmul(module);
        record(&sandbox, &two_products("0.5"), "t.trace");
        sandbox
            .run("trace export t.trace --format launch --launch 1 -o out")
            .exits(0);
        sandbox
            .run("run out/launch-1.toml --save d=d.bin")
            .exits(0)
            .says("`d` matches exactly (1,024");
        // 32 * (32 * 0.5 * 0.5) * 0.5
        assert_eq!(sandbox.read("d.bin"), 128f32.to_le_bytes().repeat(1024));
        assert!(
            String::from_utf8(sandbox.read("out/launch-1.toml"))
                .unwrap()
                .contains("\"i32:32\"")
        );
    }
}

#[test]
fn a_fault_is_exported_to_happen_again() {
    let sandbox = with_matmul(MODULES[0]);
    sandbox.write("job.toml", two_products("1").replace("i32:32", "i32:48"));
    sandbox
        .run("run job.toml --trace-on-failure t.trace")
        .exits(1);
    sandbox
        .run("trace export t.trace --format launch -o out")
        .exits(0);
    sandbox
        .run("run out/launch-0.toml")
        .exits(1)
        .says("out-of-bounds");
    sandbox
        .run("trace export t.trace --format accel-sim -o sim")
        .exits(2)
        .says("launch 0 has failed");
    sandbox
        .run("trace export t.trace --format perfetto -o t.pftrace")
        .exits(0);
    assert!(String::from_utf8_lossy(&sandbox.read("t.pftrace")).contains("out-of-bounds"));
    assert!(
        !sandbox
            .listing()
            .iter()
            .any(|name| name == "sim" || name.starts_with('.'))
    );
}

/// An instruction's opcode and addresses, read by the rules of Accel-Sim's parser.
fn instruction(line: &str) -> (&str, Vec<u64>) {
    let mut words = line.split(' ');
    let mut next = || words.next().unwrap();
    let hex = |word: &str| u64::from_str_radix(word.trim_start_matches("0x"), 16).unwrap();
    let (_, mask) = (hex(next()), hex(next()));
    let mut opcode = "";
    for most in [1, 4] {
        let count: u32 = next().parse().unwrap();
        assert!(count <= most, "{line}");
        (0..count).for_each(|_| assert!(next()[1..].parse::<u8>().is_ok(), "{line}"));
        opcode = if most == 1 { next() } else { opcode };
    }
    let mut addresses = Vec::new();
    if next() != "0" {
        let (format, mut stride) = (next(), None);
        for _ in 0..mask.count_ones() {
            addresses.push(match (format, addresses.last().copied()) {
                ("0", _) | (_, None) => hex(next()),
                ("1", Some(last)) => u64::wrapping_add_signed(
                    last,
                    *stride.get_or_insert_with(|| next().parse().unwrap()),
                ),
                (_, Some(last)) => last.wrapping_add_signed(next().parse().unwrap()),
            });
        }
    }
    assert_eq!(words.next(), None, "{line}");
    (opcode, addresses)
}

#[test]
fn accel_sim_gets_each_warps_instructions_and_addresses() {
    let sandbox = with_matmul(MODULES[0]);
    sandbox.write("job.toml", two_products("0.5"));
    sandbox
        .run("run job.toml --trace t.trace --report r.json")
        .exits(0);
    sandbox
        .run("trace export t.trace --format accel-sim -o out")
        .exits(0);
    let read = |name| String::from_utf8(sandbox.read(name)).unwrap();
    let (list, text) = (read("out/kernelslist.g"), read("out/kernel-1.traceg"));
    assert!(
        list.starts_with("MemcpyHtoD,0x")
            && list.ends_with(",4096\nkernel-1.traceg\nkernel-2.traceg\n"),
        "{list}"
    );
    assert!(text.contains("-grid dim = (2,2,1)\n-block dim = (16,16,1)\n-shmem = 2048\n"));
    let (mut count, mut stored) = (0, Vec::new());
    for warp in text.split("insts = ").skip(1) {
        let mut lines = warp.lines().take_while(|line| !line.is_empty());
        let length: usize = lines.next().unwrap().parse().unwrap();
        let all = Vec::from_iter(lines.map(instruction));
        assert_eq!((all.len(), all[length - 1].0), (length, "EXIT"));
        count += length;
        stored.extend(
            all.into_iter()
                .filter(|it| it.0 == "STG.E")
                .flat_map(|it| it.1),
        );
    }
    assert_eq!(sandbox.json("r.json")["launches"][0]["instructions"], count);
    let element = |n: u64| (n / 512 * 16 + n % 256 / 16) * 32 + n / 256 % 2 * 16 + n % 16;
    assert_eq!(
        stored,
        Vec::from_iter((0..1024).map(|n| stored[0] + 4 * element(n)))
    );
}

#[test]
fn a_copy_by_lanes_has_each_ones_global_address() {
    let sandbox = Sandbox::new();
    sandbox.copy("tests/asynchronous/kernels/ampere.cubin", "ampere");
    sandbox.run("run ampere --grid 1 --block 64 out:u32:64:in out:u32:64:out u32:1 u32:1 --trace t.trace").exits(0);
    sandbox
        .run("trace export t.trace --format accel-sim -o sim")
        .exits(0);
    let text = String::from_utf8(sandbox.read("sim/kernel-1.traceg")).unwrap();
    let copies = text.lines().filter(|line| line.contains(" LDGSTS"));
    let read = Vec::from_iter(copies.flat_map(|line| instruction(line).1));
    assert_eq!(
        read,
        Vec::from_iter((0..64).map(|thread| read[0] + 4 * thread))
    );
}

#[test]
fn what_cannot_be_exported_is_refused_and_nothing_is_lost() {
    let sandbox = with_matmul(MODULES[1]);
    record(&sandbox, &two_products("1"), "t.trace");
    let (before, export) = (sandbox.listing(), |words| {
        sandbox.run(&format!("trace export t.trace --format {words}"))
    });
    export("accel-sim -o out")
        .exits(3)
        .says("for NVIDIA's code");
    export("launch").exits(2).says("--output");
    export("launch -o .").exits(2).says("not empty");
    export("launch -o out --warp 1")
        .exits(2)
        .says("only filter is --launch");
    export("perfetto -o out --opcode v_fma")
        .exits(2)
        .says("filtered only by");
    export("perfetto -o t.trace").exits(2).says("holds a trace");
    export("jsonl -o job.toml").exits(2).says("a launch");
    assert_eq!(sandbox.listing(), before);
    for format in ["jsonl", "perfetto"] {
        let printed = sandbox
            .run(&format!("trace export t.trace --warp 1 --format {format}"))
            .exits(0)
            .0
            .stdout;
        sandbox
            .run(&format!(
                "trace export t.trace --warp 1 --format {format} -o out"
            ))
            .exits(0);
        assert!(!printed.is_empty() && printed == sandbox.read("out"));
    }
}
