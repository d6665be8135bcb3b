//! Gives replay what only the front ends know of a recorded kernel.

use warpsim_traces::file::Record;
use warpsim_traces::replay::{Line, Target};

use crate::error::input;
use crate::module::{lines, names};
use crate::timing::models;
use crate::{Module, Options, Result, gpus};

const CALLS: [&str; 5] = ["CALL", "CAL", "JCAL", "s_swappc_b64", "s_call_b64"];
const RETURNS: [&str; 2] = ["RET", "s_setpc_b64"];

/// C++ types as a demangled symbol spells them.
const TYPES: [(&str, &str); 16] = [
    ("float", "f32"),
    ("double", "f64"),
    ("__half", "f16"),
    ("_Float16", "f16"),
    ("__nv_bfloat16", "bf16"),
    ("char", "i8"),
    ("signed char", "i8"),
    ("unsigned char", "u8"),
    ("short", "i16"),
    ("unsigned short", "u16"),
    ("int", "i32"),
    ("unsigned int", "u32"),
    ("long", "i64"),
    ("unsigned long", "u64"),
    ("long long", "i64"),
    ("unsigned long long", "u64"),
];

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
    let mut all = Vec::new();
    for function in module.code().listing(kernel.index) {
        let name = names::plain(&function.name);
        all.extend(function.lines.into_iter().map(|line| Line {
            address: line.address,
            offset: line.address.wrapping_sub(function.origin),
            function: name.clone(),
            text: line.text,
            control: line.control,
            ..Line::default()
        }));
    }
    all.sort_by_key(|line| line.address);
    let sources = lines::find(
        module.code(),
        &Vec::from_iter(all.iter().map(|line| line.address)),
    );
    for (line, source) in all.iter_mut().zip(sources) {
        line.source = source.map(|source| (source.file, source.line));
        let is = |opcodes: &[&str]| i8::from(opcodes.iter().any(|opcode| line.is(opcode)));
        line.depth = is(&CALLS) - is(&RETURNS);
    }
    let parameters = parameter_types(&kernel.signature());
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
        lines: all,
    })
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
        TYPES
            .iter()
            .find(|it| it.0 == name && !parameter.contains("**"))
            .map(|it| it.1)
    };
    list.into_iter()
        .flat_map(|list| list.split(','))
        .map(of)
        .collect()
}
