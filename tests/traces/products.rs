//! `why` and `first-nan` through every layout of a matrix product. The problems are exact, so the terms
//! that `why` lists must add up to the result.

use anyhow::{Context, Result, ensure};
use fastrand::Rng;
use warpsim::trace::debug::Debugger;
use warpsim::trace::{self, replay::Settings};
use warpsim::{Module, Options};
use warpsim_workloads::matrix::problem::{Problem, Type};
use warpsim_workloads::matrix::tensor::{Image, Setup};
use warpsim_workloads::matrix::{FIXTURES, GEMMS, Suite, gemm, path};
use warpsim_workloads::{Argument, Workload, transcript};

use crate::sandbox::source;

fn at_end(workload: &Workload, module: &Module) -> Result<Debugger> {
    let trace = workload.record(module, Options::default())?.1;
    let mut debugger = Debugger::new(trace::from_bytes(trace, Settings::default())?)?;
    debugger.execute("continue").1?;
    Ok(debugger)
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

/// Whether the first product in the tree of a word has terms that can be added up. If so, they must.
fn adds_up(debugger: &mut Debugger, word: &str, ty: Type) -> Result<bool> {
    let (tree, done) = debugger.execute(&format!("why/4 {word}:{}", ty.name.replace('s', "i")));
    done?;
    let lines = Vec::from_iter(tree.lines());
    let Some(first) = lines
        .iter()
        .position(|line| line.trim_start().starts_with("A[0]"))
    else {
        return Ok(false);
    };
    let value = |line: &str| {
        line.split(" = ")
            .nth(1)?
            .split(' ')
            .next()?
            .parse::<f64>()
            .ok()
    };
    let below = lines[first..]
        .iter()
        .take_while(|it| indent(it) >= indent(lines[first]));
    let terms = below.filter(|it| indent(it) == indent(lines[first]));
    let of = |role| {
        terms
            .clone()
            .filter(|it| it.trim_start().starts_with(role))
            .map(|it| value(it))
            .collect::<Option<Vec<_>>>()
    };
    let (Some(a), Some(b), Some(c), Some(d)) =
        (of("A["), of("B["), of("C:"), value(lines[first - 1]))
    else {
        return Ok(false);
    };
    // Each is printed as an f32 is.
    let products = a
        .iter()
        .zip(&b)
        .map(|(&a, &b)| f64::from(a as f32) * f64::from(b as f32));
    let (sum, c) = (products.sum::<f64>(), c.iter().sum::<f64>());
    // A descriptor can negate the products.
    let is_result = |exact: f64| match ty.is_float() {
        true => exact as f32 == d as f32,
        // Integers saturate or wrap.
        false => [exact as i32, exact as i64 as i32].contains(&(d as i32)),
    };
    ensure!(is_result(c + sum) || is_result(c - sum), "{tree}");
    Ok(true)
}

#[test]
fn each_form_lists_its_own_terms() -> Result<()> {
    let mut rng = Rng::with_seed(1);
    for arch in FIXTURES {
        let (suite, mut checked) = (Suite::new(arch)?, [0; 2]);
        let module = Module::open(path(&format!("bin/forms.{arch}.cubin")))?;
        let forms = suite.in_registers.iter().enumerate();
        let forms = forms.filter(|(_, it)| {
            !it.shape.sparse
                && it.shape.scales.is_none()
                && it.shape.a.bits.min(it.shape.b.bits) >= 8
        });
        for (index, form) in forms.step_by(3) {
            let problems = [(); 4].map(|()| Problem::exact(&form.shape, &mut rng));
            let workload = form.workload(index, &problems);
            let Argument::Buffer { before, .. } = &workload.arguments[1] else {
                unreachable!()
            };
            let threads = workload.grid[0] * workload.block[0];
            let word = format!(
                "buffer1[{}]",
                before.len() as u32 / 4 / threads * rng.u32(..threads)
            );
            let sums = adds_up(&mut at_end(&workload, &module)?, &word, form.shape.d);
            checked[0] += u32::from(sums.with_context(|| form.instruction())?);
        }
        let forms = suite.in_tensor_memory.iter().enumerate();
        let forms = forms
            .filter(|(_, it)| !it.sparse && !it.shifts_a && it.block.is_none() && it.c_shift == 0);
        for (index, &form) in forms.step_by(2) {
            let setup = Setup::draw(form, 64, &mut rng);
            let mut problem = Problem::exact(&setup.shape, &mut rng);
            let image = Image::new(&setup, index, &mut problem, &mut rng);
            let workload = image.workload().unordered(&image.tensor);
            let cell = image.cell(rng.usize(..setup.shape.m), rng.usize(..setup.shape.n));
            let word = format!("arg{}[{cell}]", workload.arguments.len() - 1);
            let sums = adds_up(&mut at_end(&workload, &module)?, &word, setup.shape.d);
            checked[1] += u32::from(sums.with_context(|| form.instruction())?);
        }
        ensure!(
            checked[0] > 0 && (checked[1] >= 10 || arch != "sm_100a"),
            "{arch}: {checked:?}"
        );
    }
    Ok(())
}

/// Each GEMM of 128 cubed, with its module and the start of its instruction.
fn gemms() -> Result<Vec<(Workload, Module, &'static str)>> {
    let nvidia = GEMMS.map(|(_, arch)| path(&format!("bin/gemm.{arch}.cubin")));
    let amd = source("tests/amd/kernels/bin/gemm.gfx942.hsaco");
    let all = nvidia
        .into_iter()
        .chain([amd])
        .zip(["HMMA", "HGMMA", "UTCHMMA", "v_mfma"]);
    let each = |(file, opcode): (_, &'static str)| {
        let shared = if opcode == "v_mfma" {
            0
        } else {
            gemm(128).shared
        };
        Ok((
            Workload {
                shared,
                ..gemm(128)
            },
            Module::open(file)?,
            opcode,
        ))
    };
    all.map(each).collect()
}

/// Element 700 is row 5 of A times row 60 of B, whose last terms are elements 767 and 7807.
#[test]
fn a_gemm_is_followed_to_its_inputs() -> Result<()> {
    for (workload, module, opcode) in gemms()? {
        let script = format!(
            "> continue\n> why buffer2[700]\n{opcode}\nshared[\nglobal[*] = *an input\nC: "
        );
        let trace = workload.record(&module, Options::default())?.1;
        transcript(trace.clone(), &script)?;
        let mut debugger = at_end(&workload, &module)?;
        let tree = debugger.execute("why buffer2[700]").0;
        for last in ["buffer0 + 767 / 2", "buffer1 + 7807 / 2"] {
            let word = debugger.lane_values(last)?.2[0].context("it has a value")?;
            ensure!(tree.contains(&format!("global[{:#x}]", word + 2)), "{tree}");
        }
        if opcode == "HGMMA" {
            let script = "> break opcode HGMMA\n> continue\n> info descriptors\nA: 0x\nswizzle *128B\nB: 0x\nstride offset *0x400";
            transcript(trace, script)?;
        }
    }
    Ok(())
}

/// Two infinities of opposite signs meet in one sum, since all else is 1.
#[test]
fn a_product_makes_the_first_nan() -> Result<()> {
    for (workload, module, opcode) in gemms()? {
        let (mut a, b) = (vec![0x3c00u16; 128 * 128], vec![0x3c00u16; 128 * 128]);
        (a[5 * 128 + 70], a[5 * 128 + 71]) = (0x7c00, 0xfc00);
        let workload = Workload {
            arguments: Vec::new(),
            ..workload
        }
        .input(&a)
        .input(&b);
        let workload = workload.unordered(&vec![0f32; 128 * 128]).value(128u32);
        let script = format!("> first-nan\nfrom an infinity\n=> *{opcode}");
        transcript(workload.record(&module, Options::default())?.1, &script)?;
    }
    Ok(())
}
