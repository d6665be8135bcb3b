//! OpenAI's block-sparse kernels, which were scheduled by hand for Maxwell. They come from the
//! `blocksparse` wheel, and must give the bits that their order of operations does.

pub mod problem;
mod reference;

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use object::{Object, ObjectSection, ObjectSymbol};
use rayon::prelude::*;
use warpsim::{Container, Module, Options, TextOptions};

use crate::{corpus, tools};
use problem::{Problem, Variant};

#[derive(clap::Args)]
pub struct Args {
    /// Random problems for each kernel
    #[arg(long, default_value_t = 12)]
    cases: u64,
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Also run each kernel's maxas text, which is KERNEL.sass in this folder; may be repeated
    #[arg(long)]
    text: Vec<PathBuf>,
}

/// The wheel's cubins, by kernel. They are plain arrays in its library, and in no fatbin.
pub fn cubins() -> Result<Vec<(String, Vec<u8>)>> {
    let folder = tools::scratch("blocksparse")?;
    let mut unzip = Command::new("unzip");
    unzip
        .arg("-qoj")
        .arg(tools::wheel("blocksparse", "1.13.1")?);
    tools::output(
        unzip
            .args(["blocksparse/blocksparse_ops.so", "-d"])
            .arg(&folder),
    )?;
    let bytes = fs::read(folder.join("blocksparse_ops.so"))?;
    let library = object::File::parse(&*bytes)?;
    let cubins = library.symbols().filter_map(|symbol| {
        let name = symbol.name().ok()?.strip_prefix("_ZL")?;
        let section = library.section_by_index(symbol.section_index()?).ok()?;
        let data = section.data_range(symbol.address(), symbol.size()).ok()??;
        let name = name.trim_start_matches(|c: char| c.is_ascii_digit());
        data.starts_with(b"\x7fELF")
            .then(|| (name.to_owned(), data.to_vec()))
    });
    Ok(cubins.collect())
}

pub fn run(args: &Args) -> Result<()> {
    let cubins = cubins()?;
    let checked = cubins
        .par_iter()
        .map(|(name, cubin)| check(name, cubin, args).context(name.clone()));
    let products: usize = checked.sum::<Result<_>>()?;
    ensure!(
        (cubins.len(), products) == (34, 16),
        "the wheel has other kernels"
    );
    let differences = corpus::check(cubins.into_iter().map(|it| it.1))?;
    ensure!(differences == 0, "the kernels' code is not understood");
    let (cases, forms) = (args.cases, 2 + args.text.len());
    println!("blocksparse: {products} kernels in {forms} forms are exact on {cases} problems each");
    Ok(())
}

fn code(cubin: &[u8], name: &str) -> Result<Vec<u8>> {
    let file = object::File::parse(cubin)?;
    let section = file.section_by_name(&format!(".text.{name}"));
    Ok(section.context("it has no code")?.data()?.to_vec())
}

/// Takes a kernel through text, and runs it in each form if it is a product. Counts those.
fn check(name: &str, cubin: &[u8], args: &Args) -> Result<usize> {
    let module = Module::from_bytes(cubin)?;
    let text = module
        .assembly(&[module.kernel(name)?])
        .context("it has no text")??;
    let rebuilt = Container::from_bytes(text)?.binary(module.gpu()?)?;
    ensure!(
        code(&rebuilt, name)? == code(cubin, name)?,
        "its text gives other code"
    );
    if let Some(hazard) = module.kernel(name)?.hazards()?.unwrap_or_default().first() {
        bail!("a false alarm: {hazard}");
    }
    let Some(variant) = Variant::named(name) else {
        return Ok(0);
    };
    let mut forms = vec![
        ("the cubin".to_owned(), module),
        ("its listing".into(), Module::from_bytes(rebuilt)?),
    ];
    for folder in &args.text {
        let (arch, defines) = (None, variant.defines());
        let path = folder.join(format!("{name}.sass"));
        let container = Container::open_with(&path, &TextOptions { arch, defines })?;
        forms.push((
            path.display().to_string(),
            container.module(container.gpu()?)?,
        ));
    }
    for seed in args.seed..args.seed + args.cases {
        let problem = Problem::random(variant, seed);
        for (form, module) in &forms {
            let mut options = Options::default();
            options.checks.thorough = seed % 2 == 1;
            (problem.check(module, options))
                .with_context(|| format!("{form}, with seed {seed}"))?;
        }
    }
    Ok(1)
}
