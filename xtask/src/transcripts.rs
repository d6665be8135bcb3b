//! Sittings with the debugger on the reference data's kernels. What they expect is from those kernels'
//! own descriptions, and from a direct convolution.

use std::sync::Arc;

use anyhow::Result;
use warpsim::trace::{Keep, Recorder};
use warpsim::{Job, Monitor, Options, Report};
use warpsim_workloads::{Argument, transcript, wander};

use crate::tools;
use crate::winograd::{Shape, assemble, source};

/// Element 700 of D is row 188 of column 2, which the second block of the pair has. The last term of its
/// sum is A[188][63] times B[63][2].
const BLACKWELL: &str = "> break opcode UTMALDG
    > continue
    warp 4
    > info descriptors
    byte 0 of `a`
    element *f16
    extents *256, 64, 1
    strides in bytes *512, 32768
    box *64, 64, 1
    swizzle *128B
    > delete
    > tbreak opcode UTCHMMA
    > continue
    block (0,0,0) *warp 6
    > info descriptors
    instruction: 0x10408010
    M, N, K *256, 256, 16
    A *f16, transposed
    A: 0x4000404002000040
    leading offset *0x2000
    B: 0x4000404002000440
    start *0x4400
    > info mbarriers
    shared[0x344a0]: phase 0, waiting for 1 of 1 arrivals
    > step
    > info pending
    UTCHMMA*writes tensor columns 0..256
    > break opcode LDTM if block == 0
    > continue
    > x/4f32 tmem[0][0]
    tmem[0][0]: 19.0
    > print tmem[1][0]:f32
    = -39.0
    > who-wrote tmem[1][0]
    UTCHMMA
    > delete
    > continue
    > x/4 d
    d[0]: 19.0 -39.0 49.0 40.0
    > why d[700]
    UTMASTG*block (1,0,0)
    STSM
    LDTM
    tmem[60][2] = *UTCHMMA*block (0,0,0)
    A[15]: shared[*UTMALDG*block (1,0,0)
    a[16316] = *an input
    B[15]: shared[*UTMALDG*block (0,0,0)
    b[191] = *an input
    C: tmem[60][2]
    > first-nan
    No instruction";

fn blackwell(name: &str, options: Options) -> Result<Vec<u8>> {
    let (file, mut report) = (tempfile::NamedTempFile::new()?, Report::default());
    let recorder = Some(Arc::new(Recorder::new(file.path(), Keep::All)));
    let job = Job::open(
        tools::workspace().join(format!("tests/reference/{name}.toml")),
        None,
    )?;
    job.run(
        Options {
            recorder,
            ..options
        },
        &Monitor::default(),
        &mut report,
    )?;
    Ok(std::fs::read(file.path())?)
}

fn winograd() -> Result<()> {
    let shape = Shape {
        images: 1,
        inputs: 18,
        height: 6,
        width: 6,
        outputs: 4,
        groups: 2,
        flags: 0,
    };
    let workload = shape.workload(&mut fastrand::Rng::with_seed(1)).value(0u64);
    let Argument::Buffer {
        after: Some(after), ..
    } = &workload.arguments[10]
    else {
        unreachable!("that is the output");
    };
    let value: f32 = bytemuck::pod_read_unaligned(&after[4 * 50..][..4]);
    let script = format!(
        "> watch arg10[50]:f32
        > continue
        becomes {value:?} at *buffer_store
        > reverse-continue
        => *buffer_store
        > info descriptors
        base *0x
        > info warps
        warp 7
        > continue
        > continue
        Launch 0 has ended.
        > who-wrote arg10[50]:f32
        = {value:?}
        written by *buffer_store
        > why/6 arg10[50]:f32
        = {value:?}  <- *buffer_store
        _dpp"
    );
    let module = assemble(&source()?, "gfx900")?;
    let trace = workload.record(&module, Options::default())?.1;
    transcript(trace.clone(), &script)?;
    wander(trace, 1)
}

pub fn run() -> Result<()> {
    winograd()?;
    transcript(
        blackwell("blackwell-gemm-small", Options::default())?,
        BLACKWELL,
    )?;
    // This one has pairs of blocks that take over each other's work.
    for timing in [None, Some(Default::default())] {
        wander(
            blackwell(
                "blackwell-gemm",
                Options {
                    timing,
                    ..Options::default()
                },
            )?,
            1,
        )?;
    }
    println!("Winograd and the Blackwell GEMM replay, and the debugger's answers are as expected");
    Ok(())
}
