//! Damaged launch files, arrays, and the files that options name.

use std::path::Path;

use warpsim::timing::{Baseline, Profiles, Timing, model_text};
use warpsim::{Gpu, Job, Launch, Module, Monitor, Options, Report, Result, Suppression, gpus};

use crate::harness::{Case, Ending, fuzz};
use crate::launch::Rig;
use crate::sandbox::source;
use crate::{damage, fixture, fixtures, launch};

const MODULE: &str = "tests/cli/kernels/cli.sm_90.cubin";

const TOML: &str = "true [[ ]] {␣struct␣=␣[ \"x\" \"u8:1\" f16 bf16 u64 bool inf -0.0 0.5 1e-320 zeros \
    align packed at bytes offset steps strides extents lower wide fill iota lcg bits shift modulo same_as \
    crc32 ulps cluster cooperative shared stack bank []";

const TENSOR_MAPS: &str = r#"version = 1
module = "kernels.cubin"
launch = [{ kernel = "nothing", grid = 1, block = 1 }]
[buffers]
a = { type = "f16", shape = [2, 8, 8, 64] }
b.struct = [{ tensor_map = { buffer = "a", box = [64, 8, 1, 1], swizzle = "128B", offset = 0 } }]
c.struct = [{ at = 64, value = { bytes = 64, tensor_map = { buffer = "a", lower = [-1, -1], upper = [0, 0], channels = 64, pixels = 8 } } }]
"#;

/// An H100 with so little memory that no damaged size takes long to fill.
fn small_gpu() -> &'static Gpu {
    Box::leak(Box::new(Gpu {
        memory_bytes: 4 << 20,
        ..gpus::named("h100").unwrap().clone()
    }))
}

fn run(job: &Job, options: Options) -> Result<Report> {
    let mut report = Report::default();
    job.run(options, &Monitor::printing(|_| {}), &mut report)?;
    Ok(report)
}

fn ending(report: &Report) -> Ending {
    Ok(format!("{:?}", report.status()))
}

/// A launch of the kernel that writes one word.
fn poke(gpu: &'static Gpu, argument: &Path) -> Result<Job> {
    let arguments = [format!("in:{}", argument.display())];
    let launch = Launch::new([2, 1, 1], [1, 1, 1]);
    Job::from_arguments(
        &source(MODULE),
        Some(gpu),
        &[],
        Some("poke"),
        launch,
        &arguments,
    )
}

#[test]
fn launch_files() {
    let page = String::from_utf8(fixture("docs/launch-files.md")).unwrap();
    let examples = page.split("```toml\n").skip(1);
    // A damaged path of an output could lead anywhere.
    let examples = examples.map(|rest| rest.split("```").next().unwrap());
    let mut texts = Vec::from_iter(examples.map(|it| it.replace(", save = \"y.npy\"", "")));
    texts.push(TENSOR_MAPS.into());
    assert!(texts.iter().all(|text| !text.contains("save")));
    let (gpu, module) = (small_gpu(), fixture(MODULE));
    fuzz("launch_files", 300, |case| {
        case.save("kernels.cubin", &module);
        let text = damage::text(case.pick(&texts).as_bytes(), TOML, &mut case.random);
        let job = Job::open(case.save("job.toml", text), Some(gpu))?;
        ending(&run(&job, launch::options())?)
    });
}

#[test]
fn arrays() {
    let (files, gpu) = (fixtures("tests/cli/arrays", &["npy"]), small_gpu());
    fuzz("arrays", 300, |case| {
        let file = case.pick(&files);
        let mut damaged = match case.one_in(3) {
            true => damage::bytes(file, &mut case.random),
            false => damage::text(file, "True False >f8 |b1 V2 (0, 1, 3L", &mut case.random),
        };
        // A header that has changed its length is read only if it says so.
        if let Some(end) = damaged.iter().position(|&byte| byte == b'\n')
            && end > 10
            && damaged[6] == 1
        {
            damaged[8..10].copy_from_slice(&((end - 9) as u16).to_le_bytes());
        }
        ending(&run(
            &poke(gpu, &case.save("a.npy", damaged))?,
            launch::options(),
        )?)
    });
}

fn timed() -> Options {
    let timing = Timing {
        timeline: true,
        ..Timing::default()
    };
    Options {
        timing: Some(timing),
        ..launch::options()
    }
}

#[test]
fn gpu_models() {
    // Comments are most of a model. Another vendor's figures must do for these kernels too.
    let texts = ["h100", "vega64", "b200", "v100"].map(|name| {
        let lines = model_text(name).unwrap().lines();
        let lines = lines.filter_map(|line| line.split('#').next());
        let lines = lines.filter(|line| !line.starts_with("gpu ="));
        let head = ["gpu = 'h100'", "multiprocessors = 2", "clock_mhz = 900"];
        Vec::from_iter(head.into_iter().chain(lines)).join("\n")
    });
    let module = Module::open(source("tests/kernels/bin/collective.cubin")).unwrap();
    fuzz("gpu_models", 30, |case| {
        let pieces = "like caches true false [[caches]]";
        let text = damage::text(case.pick(&texts).as_bytes(), pieces, &mut case.random);
        let gpu = gpus::named(case.save("gpu.toml", text).to_str().unwrap())?;
        let kernel = case.random.choice(module.kernels()).unwrap();
        Rig::with(gpu, timed(), case)?.launch(&kernel, case)
    });
}

#[test]
fn baselines_and_suppressions() {
    let job = poke(small_gpu(), &source("tests/cli/arrays/plain.npy")).unwrap();
    let report = run(&job, timed()).unwrap().to_json();
    let now = Profiles::of_report(&report).unwrap();
    let suppressions = |case: &mut Case| {
        let text = "# Known.\nrace:reduce.cu:12\nhazard:po*ke\nuninitialized:^a?b$\n";
        let text = damage::text(text.as_bytes(), "* ? ^ $ race", &mut case.random);
        Suppression::read(&case.save("suppressions", text)).map(|_| "read".into())
    };
    fuzz("baselines_and_suppressions", 300, |case| {
        if case.one_in(4) {
            return suppressions(case);
        }
        let text = damage::text(report.as_bytes(), "null [] {} 1 true", &mut case.random);
        let baseline = Baseline::open(&case.save("report.json", &text), 0.0)?;
        _ = Profiles::of_report(&String::from_utf8_lossy(&text))?.to_html();
        Ok(format!("{} slower", baseline.compare(&now)?.findings.len()))
    });
}
