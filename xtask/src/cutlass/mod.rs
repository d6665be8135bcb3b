//! Runs one of CUTLASS's GEMMs for each generation of tensor core under `warpsim exec`, plain and
//! with `--check`.

use std::process::Command;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::programs::build::Build;
use crate::tools;

const ARCHITECTURES: [&str; 3] = ["sm_100a", "sm_90a", "sm_80"];

#[derive(clap::Args)]
pub struct Args {
    /// An architecture to compile for; may be repeated
    #[arg(long, value_parser = ARCHITECTURES, default_values = ARCHITECTURES)]
    arch: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let package = tools::python_package("nvidia-cutlass", "4.2.0.0")?;
    let headers = package.join("cutlass_library/source/include");
    let warpsim = tools::warpsim()?;
    let check = |arch: &str| -> Result<String> {
        let number = arch.trim_matches(|letter: char| !letter.is_ascii_digit());
        // With -arch alone, nvcc would compile it all a second time, to plain PTX.
        let flags = format!(
            "-O1 -DNDEBUG -DARCH={number} --expt-relaxed-constexpr -I{} -arch {} -code {arch}",
            headers.display(),
            arch.replace("sm", "compute"),
        );
        let program = Build::new("cutlass.cu", arch)
            .variant("plain", &flags)
            .make()?;
        let run = |flags: &[&str]| {
            let mut command = Command::new(&warpsim);
            tools::output(
                command
                    .args(["exec", "--gpu", arch])
                    .args(flags)
                    .arg(&program),
            )
        };
        run(&[]).and_then(|_| run(&["--check"]))
    };
    let fails = |arch: &&String| {
        let result = check(arch).map_err(|error| format!("{error:#}"));
        let (Ok(text) | Err(text)) = &result;
        println!("CUTLASS on {arch}: {}", text.trim_end());
        result.is_err()
    };
    let failed = args.arch.par_iter().filter(fails).count();
    ensure!(failed == 0, "{failed} GEMMs failed");
    Ok(())
}
