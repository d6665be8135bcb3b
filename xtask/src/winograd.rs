//! MIOpen's Winograd convolution from the reference data, against a direct convolution.

use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use warpsim::{Container, Module, SimdLevel, TextOptions};
use warpsim_workloads::Workload;

use crate::compile::compile;
use crate::tools;

const SOURCE: &str = "kernels/winograd/winograd.s";
const TARGETS: [&str; 3] = ["gfx900", "gfx906", "gfx908"];

#[derive(clap::Args)]
pub struct Args {
    /// Random convolutions for each target, from text and from LLVM's code object
    #[arg(long, default_value_t = 12)]
    cases: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
}

/// The kernel's arguments that are numbers, in their order.
#[derive(Clone, Copy, Debug)]
pub struct Shape {
    pub images: u32,
    pub inputs: u32,
    pub height: u32,
    pub width: u32,
    pub outputs: u32,
    pub groups: u32,
    /// Bits 0 and 1 mirror the filter's columns and rows, and bit 2 swaps its channel axes.
    pub flags: u32,
}

impl Shape {
    fn random(rng: &mut fastrand::Rng) -> Shape {
        Shape {
            images: rng.u32(1..=3),
            inputs: 2 * rng.u32(9..=20),
            height: rng.u32(1..=20),
            width: rng.u32(1..=20),
            outputs: rng.u32(1..=70),
            groups: rng.u32(1..=9),
            flags: rng.u32(..16),
        }
    }

    /// One element of the result, by its index.
    fn element(&self, input: &[f32], filter: &[f32], index: u32) -> f32 {
        let Shape {
            inputs,
            height,
            width,
            outputs,
            flags,
            ..
        } = *self;
        let (plane, y, x) = (
            index / width / height,
            index / width % height,
            index % width,
        );
        let (image, k) = (plane / outputs, plane % outputs);
        let mirrored = |tap: u32, bit: u32| if flags >> bit & 1 == 1 { 2 - tap } else { tap };
        let mut sum = 0.0;
        for (c, tap) in (0..inputs).flat_map(|c| (0..9).map(move |tap| (c, tap))) {
            let (row, column) = ((y + tap / 3).wrapping_sub(1), (x + tap % 3).wrapping_sub(1));
            if row < height && column < width {
                let pair = if flags & 4 == 0 {
                    k * inputs + c
                } else {
                    c * outputs + k
                };
                let weight =
                    filter[(9 * pair + 3 * mirrored(tap / 3, 1) + mirrored(tap % 3, 0)) as usize];
                sum += weight
                    * input[(((image * inputs + c) * height + row) * width + column) as usize];
            }
        }
        sum
    }

    /// Small integers keep every step exact. The last argument, a spare pointer, is the caller's.
    pub fn workload(&self, rng: &mut fastrand::Rng) -> Workload {
        let Shape {
            images,
            inputs,
            height,
            width,
            outputs,
            groups,
            flags,
        } = *self;
        let [input, filter] = [images * inputs * height * width, outputs * inputs * 9]
            .map(|count| Vec::from_iter((0..count).map(|_| f32::from(rng.i8(-4..=4)))));
        let output: Vec<f32> = (0..images * outputs * height * width)
            .map(|index| self.element(&input, &filter, index))
            .collect();
        let launch = Workload::new("winograd", "miopenSp3AsmConv3x3F").linear(512 * groups, 512);
        let numbers = [images, inputs, height, width, outputs, groups, flags, 0];
        numbers
            .into_iter()
            .fold(launch, Workload::value)
            .input(&input)
            .input(&filter)
            .output(&output)
    }
}

pub fn source() -> Result<String> {
    Ok(fs::read_to_string(tools::shared(SOURCE)?)?)
}

pub fn assemble(text: &str, arch: &str) -> Result<Module> {
    let options = TextOptions {
        arch: Some(arch.into()),
        ..TextOptions::default()
    };
    let container = Container::from_bytes_with(text, &options)?;
    Ok(container.module(container.gpu()?)?)
}

fn build_with_llvm(arch: &str) -> Result<PathBuf> {
    let (source, binary) = (
        tools::shared(SOURCE)?,
        tools::scratch("winograd")?.join(arch),
    );
    compile(&source, arch, &["-mcode-object-version=5"], &binary)?;
    Ok(binary)
}

pub fn run(args: &Args) -> Result<()> {
    let (text, mut rng) = (source()?, fastrand::Rng::with_seed(args.seed));
    for arch in TARGETS {
        let modules = [
            assemble(&text, arch)?,
            Module::open(build_with_llvm(arch)?)?,
        ];
        let words = |module: &Module| -> Result<Vec<String>> {
            let listing = module.kernel(None)?.listing().to_string();
            Ok(listing
                .lines()
                .filter_map(|line| Some(line.rsplit_once(": ")?.1.to_owned()))
                .collect())
        };
        ensure!(
            words(&modules[0])? == words(&modules[1])?,
            "on {arch}, our code is not LLVM's"
        );
        for case in 0..args.cases {
            for module in &modules {
                let shape = Shape::random(&mut rng);
                let workload = shape.workload(&mut rng).value(0u64);
                let checked = match case {
                    0 => workload.check_everywhere(module),
                    _ if case % 2 == 1 => workload.check_thoroughly(module),
                    _ => workload.check(module, 1, SimdLevel::best()),
                };
                checked.with_context(|| format!("{shape:?} on {arch}"))?;
            }
        }
        println!(
            "{arch}: the code is LLVM's, and {} convolutions are exact, half under --check",
            2 * args.cases
        );
    }
    Ok(())
}
