//! One small program, packed in each way that compilers have, and run with `exec`'s options.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use super::build::{Build, is_amd, toolkit};
use super::run::{Exec, Verdict};
use crate::tools;

const CASE: &str = "registered_code";

/// Bytes that only such a build has: the flags of a fatbin's entry, and a frame's first word.
const LZ4: [u8; 8] = [0x11, 0x20, 0, 0, 0, 0, 0, 0];
const ZSTANDARD: [u8; 4] = [0x28, 0xb5, 0x2f, 0xfd];

pub fn check(exec: Exec) -> Result<Vec<Verdict>> {
    let build = Build::new("modules.cu", exec.arch);
    let program = build.make()?;
    let mut verdicts = vec![
        ("the choice of a GPU", chooses(exec, &program)),
        ("child processes", children(exec, &program)),
        ("refusals", refusals(exec, &program)),
        ("every entry point", entry_points(exec, &program)),
        ("--memory", capped(exec, &program)),
    ];
    if is_amd(exec.arch) {
        let bundle = build.variant("bundle", "--offload-device-only");
        let compressed = build.variant("compressed", "--offload-compress");
        verdicts.extend([
            ("a bundle from a file", from_file(exec, &program, bundle)),
            ("a compressed bundle", packed(exec, compressed, b"CCOB")),
        ]);
    } else {
        let fatbin = build.variant("fatbin", "-fatbin");
        let lz4 = build.variant("lz4", "-Xfatbin=-compress-all -compress-mode=speed");
        let zstd = build.variant(
            "zstd",
            "-Xfatbin=-compress-all -compress-mode=size -rdc=true -DLAUNCHES_FROM_KERNELS",
        );
        let cuda_12 = Build {
            release: "sm_70",
            ..build.variant("cuda-12", "--default-stream=per-thread")
        };
        verdicts.extend([
            ("a fatbin from a file", from_file(exec, &program, fatbin)),
            ("LZ4", packed(exec, lz4, &LZ4)),
            ("Zstandard, device-linked", packed(exec, zstd, &ZSTANDARD)),
            ("dynamic parallelism", dynamic_parallelism(exec, zstd)),
            ("CUDA 12", packed(exec, cuda_12, b"libcudart.so.12")),
            ("PTX alone", ptx_alone(exec, build)),
            ("a static runtime", static_runtime(exec, build)),
        ]);
    }
    let owned = |(name, result): (&str, _)| (name.to_owned(), result);
    Ok(verdicts.into_iter().map(owned).collect())
}

fn chooses(exec: Exec, program: &Path) -> Result<()> {
    let ran = exec.run(&[&program, &CASE])?.ends(0, &[])?;
    ran.says(&[&format!("({})", exec.arch)])?;
    let other = if is_amd(exec.arch) { "h100" } else { "mi300x" };
    let ran = exec.run(&[&"--gpu", &other, &program, &CASE])?;
    ensure!(ran.report["exit_status"] != 0, "it ran on {other}");
    ran.says(&["finds no device"]).map(drop)
}

fn children(exec: Exec, program: &Path) -> Result<()> {
    let script = format!("\"$0\" {CASE} & env \"$0\" {CASE} && wait $!");
    let ran = exec.run(&[&"sh", &"-c", &script, &program])?;
    let ran = ran.ends(0, &[])?.says(&["simulating"])?;
    let pids = ran.each("launches", "pid");
    ensure!(
        matches!(pids[..], [first, second] if first != second),
        "the report has launches of {pids:?}"
    );
    Ok(())
}

fn refusals(exec: Exec, program: &Path) -> Result<()> {
    for (case, status) in [
        ("carries_on_after_refusals", 0),
        ("fails_after_a_refusal", 3),
    ] {
        let ran = exec.run(&[&program, &case])?.ends(status, &[])?;
        ran.says(&["FreeArray is refused"])?;
    }
    Ok(())
}

fn capped(exec: Exec, program: &Path) -> Result<()> {
    let ran = exec.run(&[&"--memory", &"64M", &program, &"capped_memory"])?;
    ran.ends(0, &[]).map(drop)
}

fn from_file(exec: Exec, program: &Path, module: Build) -> Result<()> {
    for case in ["a_module_from_a_file", "loads_hold_memory_flat"] {
        let mut run = exec.prepare(&[&program, &case])?;
        run.command.env("MODULE", module.make()?);
        run.finish()?.ends(0, &[])?;
    }
    Ok(())
}

fn entry_points(exec: Exec, program: &Path) -> Result<()> {
    let headers = match is_amd(exec.arch) {
        true => vec![(
            tools::hip_root()?.join("include/hip/hip_runtime_api.h"),
            "hipError_t ",
        )],
        false => {
            let folder = toolkit(exec.arch)?.with_file_name("targets/x86_64-linux/include");
            vec![
                (folder.join("cuda_runtime_api.h"), "cudaError_t CUDARTAPI "),
                (folder.join("cuda.h"), "CUresult CUDAAPI "),
            ]
        }
    };
    for (header, mark) in headers {
        let mut run = exec.prepare(&[&program, &"every_entry_point_takes_zeros"])?;
        run.command.env("HEADER", header).env("MARK", mark);
        run.finish()?.ends(0, &[])?;
    }
    Ok(())
}

/// The module's other kernels run.
fn dynamic_parallelism(exec: Exec, build: Build) -> Result<()> {
    let program = build.make()?;
    exec.run(&[&program, &CASE])?.ends(0, &[])?;
    let ran = exec.run(&[&program, &"launches_from_a_kernel"])?;
    let ran = ran.ends(3, &["unsupported"])?;
    ran.says(&["dynamic parallelism"]).map(drop)
}

/// `mark` shows that the compiler did as it was asked.
fn packed(exec: Exec, build: Build, mark: &[u8]) -> Result<()> {
    let program = build.make()?;
    let bytes = fs::read(&program)?;
    ensure!(
        bytes.windows(mark.len()).any(|window| window == mark),
        "{program:?} lacks {mark:x?}"
    );
    exec.run(&[&program, &CASE])?.ends(0, &[]).map(drop)
}

fn ptx_alone(exec: Exec, build: Build) -> Result<()> {
    let flags = format!("-arch={}", exec.arch.replace("sm_", "compute_"));
    let program = build.variant("ptx", &flags).make()?;
    exec.run(&[&program, &CASE])?.ends(0, &[])?;
    let ran = exec.run(&[&"env", &"PATH=", &program, &CASE])?;
    ran.ends(3, &[])?.says(&["no `ptxas` on PATH"]).map(drop)
}

fn static_runtime(exec: Exec, build: Build) -> Result<()> {
    let program = build.variant("static", "-cudart static").make()?;
    exec.run(&[&program, &"ignores_errors"])?.ends(3, &[])?;
    let ran = exec.run(&[&program, &CASE])?.ends(3, &[])?;
    let fixes = [
        "`-cudart shared`",
        "NVCC_APPEND_FLAGS",
        "CMAKE_CUDA_RUNTIME_LIBRARY",
    ];
    ran.says(&fixes).map(drop)
}
