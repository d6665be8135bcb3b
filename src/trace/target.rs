//! Gives replay what only the front ends know of a recorded kernel.

use warpsim_traces::file::Record;
use warpsim_traces::number::Type;
use warpsim_traces::replay::symbols::{Shape, Symbols};
use warpsim_traces::replay::{Line, Target};

use super::{descriptors, symbols};
use crate::error::input;
use crate::module::{lines, names};
use crate::timing::models;
use crate::{Format, Module, Options, Result, gpus};

const CALLS: [&str; 5] = ["CALL", "CAL", "JCAL", "s_swappc_b64", "s_call_b64"];
const RETURNS: [&str; 2] = ["RET", "s_setpc_b64"];

pub(super) fn open(bytes: &[u8], record: &Record) -> warpsim_traces::Result<Target> {
    target(bytes, record).map_err(|error| warpsim_traces::Error::Input(error.to_string()))
}

fn target(bytes: &[u8], record: &Record) -> Result<Target> {
    let module = Module::parse(bytes.to_vec())?;
    let kernel = module.kernel_by_symbol(&record.kernel);
    let kernel =
        kernel.ok_or_else(|| input!("the trace is damaged: its module lacks `{}`", record.name))?;
    let gpu = match &record.gpu_file {
        Some(text) => models::custom(&record.gpu, text)?,
        None => gpus::built_in(&record.gpu)?,
    };
    if !module.runs_on(gpu) {
        return Err(input!(
            "the trace is damaged: its module is not for {}",
            gpu.name
        ));
    }
    let (functions, mut all) = (module.code().listing(kernel.index), Vec::new());
    let mut symbols = symbols::read(module.code(), &functions);
    for function in functions {
        let name = names::plain(&function.name);
        all.extend(function.lines.into_iter().map(|line| Line {
            address: line.address,
            offset: line.address.wrapping_sub(function.origin),
            function: name.clone(),
            buffer: descriptors::buffer_register(&line.text),
            text: line.text,
            control: line.control,
            ..Line::default()
        }));
    }
    all.sort_by_key(|line| line.address);
    let addresses = Vec::from_iter(all.iter().map(|line| line.address));
    let sources = lines::find(module.code(), &addresses);
    let chains = lines::chains(module.code(), &addresses);
    for ((line, source), chain) in all.iter_mut().zip(sources).zip(chains) {
        line.source = source.map(|source| (source.file, source.line));
        let last = chain.len().saturating_sub(1);
        let level = |(at, level): (usize, lines::Level)| {
            let name = match level.function {
                _ if at == last => line.function.clone(),
                Some(symbol) => names::plain(&symbol),
                None => "an inlined function".into(),
            };
            (name, (level.source.file, level.source.line))
        };
        line.levels = chain.into_iter().enumerate().map(level).collect();
        let is = |opcodes: &[&str]| i8::from(opcodes.iter().any(|opcode| line.is(opcode)));
        line.depth = is(&CALLS) - is(&RETURNS);
    }
    if symbols.parameters.len() != record.arguments.len() {
        symbols.parameters.clear();
    }
    let parameters = match symbols.parameters.is_empty() {
        true => parameter_types(&kernel.signature()),
        false => declared_types(&symbols),
    };
    Ok(Target {
        module: module.shared_code(),
        kernel: kernel.index,
        gpu,
        model: record
            .timing
            .map(|_| models::of(gpu))
            .transpose()?
            .map(|it| it.model),
        simd: Options::default().host()?.simd,
        // A comma in a template's arguments puts the count out.
        parameters: if parameters.len() == record.arguments.len() {
            parameters
        } else {
            Vec::new()
        },
        symbols,
        layouts: match module.format() {
            Format::CodeObject => descriptors::AMD,
            _ => descriptors::NVIDIA,
        },
        lines: all,
    })
}

fn declared_types(symbols: &Symbols) -> Vec<Option<&'static str>> {
    let shape = |ty: usize| &symbols.types[ty].shape;
    let of = |&(_, ty): &(String, usize)| match shape(ty) {
        Shape::Number(ty) => Some(ty.name),
        &Shape::Pointer(to) if let Shape::Number(ty) = shape(to) => Some(ty.name),
        _ => None,
    };
    symbols.parameters.iter().map(of).collect()
}

fn parameter_types(signature: &str) -> Vec<Option<&'static str>> {
    let list = signature
        .rsplit_once('(')
        .and_then(|(_, list)| list.strip_suffix(')'));
    let of = |parameter: &str| {
        let words = parameter
            .split([' ', '*'])
            .filter(|word| !matches!(*word, "" | "const" | "volatile" | "restrict"));
        let name = Vec::from_iter(words).join(" ");
        let ty = Type::named(&name).ok();
        ty.filter(|_| !parameter.contains("**")).map(|it| it.name)
    };
    list.into_iter()
        .flat_map(|list| list.split(','))
        .map(of)
        .collect()
}
