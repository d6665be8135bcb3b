//! Whole sittings, on both vendors. What they expect follows from the kernels' sources.

use anyhow::Result;
use warpsim::{Checks, Limits, Module, Options};
use warpsim_workloads::{Workload, orders, transcript, wander};

use crate::sandbox::{line_of, source};

const SOURCE: &str = "tests/traces/kernels/debugged.cu";
const ARCHS: [&str; 2] = ["sm_90.cubin", "gfx942.hsaco"];

fn module(name: &str, arch: &str) -> Result<Module> {
    Ok(Module::open(source(&format!(
        "tests/traces/kernels/{name}.{arch}"
    )))?)
}

fn launch(kernel: &str, threads: u32) -> Workload {
    Workload::new("debugged", kernel).linear(threads, threads)
}

fn with(checks: Checks) -> Options {
    Options {
        checks,
        ..Options::default()
    }
}

fn checked() -> Options {
    with(Checks {
        thorough: true,
        ..Checks::default()
    })
}

fn on_both(workload: &Workload, options: Options, script: &str) -> Result<()> {
    for arch in ARCHS {
        transcript(
            workload
                .record(&module("debugged", arch)?, options.clone())?
                .1,
            script,
        )?;
    }
    Ok(())
}

/// The last warp at a barrier goes on after the others, so the first overwrites what it has yet to read.
#[test]
fn a_race() -> Result<()> {
    let [store, load] =
        ["tile[THREAD_X] = value", "value = tile["].map(|text| line_of(SOURCE, text));
    let script = format!(
        "> info findings
         Finding 1, in launch 0: race
         > goto finding
         race: nothing orders
         The earlier access is at 0:0:
         debugged.cu:{load}
         > goto end
         > why buffer0[64]
         buffer0[64] = * <- *thread (64,0,0)
         <- *thread (64,0,0), debugged.cu:{load}
         shared[*] = * <- *thread (0,0,0), debugged.cu:{store}
         > break {store} if thread == 0
         > run
         Breakpoint 1
         > continue
         Breakpoint 1
         > info warps
         * block 0 warp 0: after
         > reverse-continue
         Breakpoint 1
         > reverse-continue
         This is the start of the trace."
    );
    on_both(
        &launch("rotate", 128).unordered(&[0u32; 128]).value(2u32),
        checked(),
        &script,
    )
}

#[test]
fn every_order_replays_where_results_depend_on_it() -> Result<()> {
    let workload = Workload::new("debugged", "tickets").linear(1024, 128);
    let workload = workload.unordered(&[0u32]).unordered(&[0u32; 3072]);
    for arch in ARCHS {
        let mut results = Vec::new();
        for options in orders() {
            let (run, trace) = workload.record(&module("debugged", arch)?, options)?;
            wander(trace, 1)?;
            results.push(run.buffers);
        }
        assert!(results[0] != results[1] && results[0] != results[2]);
    }
    Ok(())
}

#[test]
fn a_launch_that_never_ends_does_so_in_replay_too() -> Result<()> {
    let module = Module::open(source("tests/checks/kernels/gallery.cubin"))?;
    let limits = Limits {
        instructions: Some(50_000),
        ..Limits::default()
    };
    let limited = || {
        with(Checks {
            limits,
            ..Checks::default()
        })
    };
    let endless = launch("endless", 64).unordered(&[0u32]).value(2u32);
    let timed = Options {
        timing: Some(Default::default()),
        ..limited()
    };
    for (workload, options, kind) in [
        (endless.clone(), limited(), "timeout"),
        (endless, timed, "timeout"),
        (
            launch("shared_flag", 64).unordered(&[0; 64]).value(0),
            Options::default(),
            "deadlock",
        ),
        (
            launch("wrong_flag", 32).linear(64, 32).unordered(&[0; 2]),
            Options::default(),
            "deadlock",
        ),
    ] {
        let script = format!(
            "> goto finding\nLaunch 0 has failed: {kind}\n> reverse-step\nactive\n> continue\nhas failed"
        );
        transcript(workload.record(&module, options)?.1, &script)?;
    }
    Ok(())
}

#[test]
fn a_stuck_tma_pipeline() -> Result<()> {
    let module = Module::open(source("tests/asynchronous/kernels/mistakes.cubin"))?;
    let input = Vec::from_iter(100u32..164);
    let workload = launch("load", 64).input(&input).unordered(&[0u32; 64]);
    // It expects 512 bytes, and copies 256.
    let workload = [1u32, 512, 1].into_iter().fold(workload, Workload::value);
    let script = "> goto finding
         Launch 0 has failed: deadlock
         > info warps
         warp 0: *wait at *for the mbarrier at *0 of 1 arrivals and 256 bytes
         warp 1: *wait at *for the mbarrier at
         > info mbarriers
         phase 0, waiting for 0 of 1 arrivals and 256 bytes
         > info pending
         No asynchronous work is pending.
         > break opcode UBLKCP
         > reverse-continue
         => *UBLKCP
         > info mbarriers
         0 of 1 arrivals and 512 bytes
         > step
         > info pending
         UBLKCP*writes shared 0x400..0x500, and tells the mbarrier
         > why shared[0x408]:u32
         shared[0x408] = 102  <- *UBLKCP
         = 102  <- an input";
    transcript(workload.record(&module, Options::default())?.1, script)
}

#[test]
fn nans_shuffles_and_writes_that_change_nothing() -> Result<()> {
    let input = Vec::from_iter((0..32u8).map(|at| f32::from(10 - at % 11)));
    for (which, thread, text) in [(0, 10, "SQRT(x"), (1, 7, "(x - 3)")] {
        let workload = launch("undefined", 32)
            .input(&input)
            .unordered(&[0f32; 32])
            .value(which);
        let script = format!(
            "> first-nan\nfirst\nthread ({thread},0,0)\ndebugged.cu:{}",
            line_of(SOURCE, text)
        );
        on_both(&workload, Options::default(), &script)?;
    }
    let workload = launch("butterfly", 32)
        .input(&Vec::from_iter(100u32..132))
        .unordered(&[0u32; 32]);
    let script = "> rwatch buffer0[12]
         > continue
         is loaded at
         thread (12,0,0)
         > continue
         > why buffer1[9]
         thread (9,0,0)
         thread (12,0,0)
         buffer0[12] = 0x00000070  <- an input";
    on_both(&workload, Options::default(), script)?;
    let script = "> continue\n> who-wrote arg0[9]\nwritten by *thread (9,0,0)";
    on_both(
        &launch("clear", 32).unordered(&[0u32; 32]),
        Options::default(),
        script,
    )
}

/// Thread 3 has 3.5. Its first two rounds add 0.5 * 5 + 1 + 1 and 1.5 * 6 + 1 + 2.
#[test]
fn source_variables() -> Result<()> {
    let input = Vec::from_iter((0..32u8).map(|at| f32::from(at) + 0.5));
    let workload = launch("variables", 32)
        .input(&input)
        .unordered(&[0f32; 32])
        .value(3);
    let [sum, product, last] =
        ["sum += scaled", "return product", "out[i] = sum"].map(|text| line_of(SOURCE, text));
    let script = format!(
        "> info args
         arg0 (in) = *32 of f32
         arg2 (rounds) = 3
         > print in[2]
         in[2] = 2.5
         > tbreak {sum} if j == 2 && i == 3
         > continue
         thread (3,0,0)
         > info locals
         pair = {{count = 9, value = 3.5}}
         three = {{1.0, 2.0, 3.5}}
         > print sum
         sum = 16.5
         > print half * 2 == pair.value && (&pair)->count == 3 * i
         = 1
         > print table
         {{5, 6, 7, 8}}
         > print *in@3
         0.5 1.5 2.5
         > tbreak scaled
         > continue
         > print x * by
         = 17.5
         > until {product}
         > display product
         1: product = 17.5
         > undisplay
         > backtrace
         #0 *in scaled at debugged.cu:{product}
         #1 *in variables at debugged.cu:{sum}
         > reverse-finish
         debugged.cu:{sum}
         > nexti
         debugged.cu:{sum}
         > until {last}
         > focus thread 3
         > who-wrote pair.count
         pair.count = 9
         thread (3,0,0), debugged.cu:
         > continue
         > print out[3]
         out[3] = 49.25"
    );
    for arch in ["sm_90.cubin", "gfx942.hsaco", "gfx90a.hsaco"] {
        transcript(
            workload
                .record(&module("variables", arch)?, Options::default())?
                .1,
            &script,
        )?;
    }
    Ok(())
}

#[test]
fn a_block_that_has_left_is_open_to_questions() -> Result<()> {
    let workload = Workload::new("debugged", "tickets").linear(256, 64);
    let workload = workload.unordered(&[0u32]).unordered(&[0u32; 768]);
    let script = "> break opcode NOTHING\n! no kernel\n> continue\n> focus block 1\nhas exited\n> info registers\nBlock 1 has exited\n> info position\nexited with its block";
    on_both(&workload, Options::default(), script)
}

#[test]
fn a_backtrace_has_inlined_calls() -> Result<()> {
    const GALLERY: &str = "tests/checks/kernels/gallery.cu";
    let module = Module::open(source("tests/checks/kernels/gallery.cubin"))?;
    let [inner, outer] = ["parts[blockIdx.x] =", "KERNEL fenced"].map(|it| line_of(GALLERY, it));
    let script = format!(
        "> break opcode STG
         > continue
         > backtrace
         #0 *in sum_in_last_block<true> at gallery.cu:{inner}, inlined
         #1 *in fenced at gallery.cu:{outer}"
    );
    let workload = launch("fenced", 1).unordered(&[0; 3]);
    transcript(workload.record(&module, Options::default())?.1, &script)
}
