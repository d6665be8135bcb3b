//! The options that commands share.

use std::num::NonZeroUsize;
use std::path::PathBuf;

use warpsim::{Options, Pattern, Result, TextOptions, gpus, simd_level};

use crate::check::CheckArgs;
use crate::profiler::TimingArgs;
use crate::trace::Recording;

#[derive(clap::Args)]
pub struct Shared {
    /// The GPU: a product (h100), an architecture (gfx942) or a model's .toml file [default: one that the code suits]
    #[arg(long)]
    pub gpu: Option<String>,
    /// Host threads; results do not depend on it [default: one for each core]
    #[arg(long, value_name = "N")]
    pub threads: Option<NonZeroUsize>,
    /// Force avx512, avx2 or portable; results do not depend on it [env: WARPSIM_SIMD]
    #[arg(long, value_name = "LEVEL")]
    pub simd: Option<String>,
    /// Write a JSON report, however the run ends
    #[arg(long, value_name = "FILE")]
    pub report: Option<PathBuf>,

    #[command(flatten)]
    pub recording: Recording,
    /// Time, check and record only the kernels whose names hold this; * is any text, and | parts alternatives
    #[arg(long, value_name = "PATTERN")]
    only: Option<String>,
    #[command(flatten)]
    pub timing: TimingArgs,
    #[command(flatten)]
    pub checks: CheckArgs,
}

impl Shared {
    pub fn options(&self) -> Result<Options> {
        Ok(Options {
            optimise: None,
            threads: self.threads,
            simd: self.simd.as_deref().map(simd_level).transpose()?,
            timing: self.timing.timing(),
            checks: self.checks.checks()?,
            only: self.only.clone().map(Pattern),
            recorder: None,
        })
    }
}

#[derive(clap::Args)]
pub struct Defines {
    /// Define a symbol for assembly text; VALUE is 1 if left out
    #[arg(short = 'D', long = "define", value_name = "NAME=VALUE", value_parser = define)]
    pub defines: Vec<(String, String)>,
}

fn define(text: &str) -> Result<(String, String), &'static str> {
    match text.split_once('=').unwrap_or((text, "1")) {
        ("", _) => Err("the name is missing"),
        (name, value) => Ok((name.trim().into(), value.trim().into())),
    }
}

impl Defines {
    /// With the architecture of `--gpu`, which may be finer than its model's, as `sm_90a` is.
    pub fn with(&self, gpu: Option<&str>) -> Result<TextOptions> {
        Ok(TextOptions {
            arch: gpu.map(gpus::architecture).transpose()?,
            defines: self.defines.clone(),
        })
    }
}
