//! Deadlocks, limits, undefined use and backtraces, on both vendors' code.

use std::io::{BufRead, BufReader, Read};
use std::process::Stdio;

use warpsim::{Device, Launch, Module, Options};

use crate::kernels;
use crate::sandbox::{Finished, line_of, source};

const ALL: [&str; 3] = ["stuck.cubin", "stuck.sm_52.cubin", "stuck.hsaco"];
const NVIDIA: [&str; 2] = ["stuck.cubin", "stuck.sm_52.cubin"];

fn run(module: &str, kernel: &str, rest: &str) -> Finished {
    kernels().run(&format!(
        "run {module} --kernel {kernel} out:i32:32:out.npy {rest}"
    ))
}

fn place(text: &str) -> String {
    format!(
        "stuck.cu:{}",
        line_of("tests/checks/kernels/stuck.cu", text)
    )
}

#[test]
fn a_deadlock_names_who_could_have_released_each_waiter() {
    for (module, setter) in ALL.into_iter().zip([2, 2, 1]) {
        for options in ["", "--timing"] {
            run(module, "crossed", &format!("--grid 1 --block 96 {options}"))
                .exits(1)
                .says("waiting for a change to shared memory")
                .says(&format!(
                    "{}), which is ahead of warp {setter}",
                    place("flag = 1")
                ))
                .says("waiting for barrier 0");
        }
    }
}

#[test]
fn a_count_that_steers_nothing_does_not_hide_a_deadlock() {
    for module in ALL {
        let counting = |limit| {
            run(
                module,
                "counting",
                &format!("i32:{limit} --grid 1 --block 32"),
            )
        };
        counting(0)
            .exits(1)
            .says("a change to byte 0 of argument 0");
        counting(30_000).exits(0);
    }
}

#[test]
fn a_clock_can_end_a_loop_unless_that_has_slept_for_minutes() {
    for module in NVIDIA {
        run(module, "delay", "--grid 1 --block 1").exits(0);
    }
    run(ALL[0], "backing_off", "--grid 1 --block 1")
        .exits(1)
        .says("deadlock");
}

#[test]
fn a_stopped_timed_launch_shows_its_warps() {
    let options = "i32:30000 --grid 1 --block 64 --timing --max-instructions 5000";
    run(ALL[0], "counting", options)
        .exits(1)
        .says("warp")
        .says("waiting for its turn");
}

#[test]
fn ctrl_c_shows_where_the_warps_were() {
    let sandbox = kernels();
    let line = "run gallery.cubin --kernel endless --grid 1 --block 64 out:u32:1:o.npy u32:2 --report r.json";
    let mut command = sandbox.command(line);
    let mut child = command
        .env("RUST_LOG", "debug")
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let (mut log, mut said) = (BufReader::new(child.stderr.take().unwrap()), String::new());
    while !said.contains("decoded and bound") {
        assert!(log.read_line(&mut said).unwrap() > 0, "{said}");
    }
    // SAFETY: `kill` has no preconditions.
    unsafe { libc::kill(child.id() as i32, libc::SIGINT) };
    log.read_to_string(&mut said).unwrap();
    assert!(!child.wait().unwrap().success());
    assert!(
        said.contains("interrupted: the launch was stopped"),
        "{said}"
    );
    assert_eq!(sandbox.json("r.json")["findings"][0]["kind"], "interrupted");
}

#[test]
fn a_warp_must_not_split_over_barriers() {
    for module in NVIDIA {
        run(module, "divergent", "--grid 1 --block 32")
            .exits(1)
            .says("divergent barrier");
        run(module, "divergent", "--grid 1 --block 1").exits(0);
    }
}

#[test]
fn the_lanes_that_a_mask_names_must_come() {
    run(ALL[0], "absent_lanes", "--grid 1 --block 32")
        .exits(1)
        .says("lanes 0-15: waiting for lanes 16-31 of the same warp");
}

#[test]
fn tensor_memory_must_be_allocated() {
    let store = |column| {
        kernels().run(&format!(
            "run columns.cubin --grid 1 --block 32 u32:{column}"
        ))
    };
    store(31).exits(0);
    store(32)
        .exits(1)
        .says("column 32 of tensor memory is not allocated");
}

#[test]
fn a_backtrace_has_inlined_frames_and_calls() {
    for module in ALL {
        run(module, "overrun", "i32:5 --grid 1 --block 32")
            .exits(1)
            .says(&format!("peek (inlined) at {}", place("int peek")))
            .says(&format!("descend at {}, 5 times", place("3 * descend")))
            .says(&format!("overrun at {}", place("KERNEL overrun")));
        run(module, "racing", "--grid 2 --block 1 --check")
            .exits(1)
            .says(&format!("racing at {}", place("descend(out, 1)")));
    }
}

/// The second launch stops before that block starts, in the place that the first one left.
#[test]
fn a_backtrace_has_no_calls_of_an_earlier_launch() -> warpsim::Result<()> {
    let module = Module::open(source("tests/checks/kernels/stuck.cubin"))?;
    let kernel = module.kernel("second_block_overruns")?;
    for limit in [None, Some(1)] {
        let mut options = Options::default();
        (options.threads, options.checks.limits.instructions) = (1.try_into().ok(), limit);
        let mut device = Device::new(module.gpu()?, options)?;
        let (loaded, out) = (device.load(&module)?, device.allocate("out", 4)?);
        let mut launch = Launch::new([2, 1, 1], [32, 1, 1]).pointer(out);
        launch.cluster = Some([2, 1, 1]);
        let finding = device.launch(loaded, &kernel, &launch)?.finding.unwrap();
        let text = finding.to_string();
        assert!(text.contains("of block (1, 0, 0)"), "{text}");
        assert_eq!(text.contains("descend"), limit.is_none(), "{text}");
    }
    Ok(())
}
