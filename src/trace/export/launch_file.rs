//! A recorded launch as a launch file, with its module, its buffers and its results.
//!
//! A rerun gives the buffers other addresses, so each aligned word that holds one becomes a pointer.

use std::collections::HashSet;
use std::fmt::Write;
use std::path::Path;

use warpsim_sim::memory::{GRANULE, Kind};
use warpsim_traces::file::Buffer;
use warpsim_traces::replay::{Player, Timeline};
use warpsim_traces::show::Filter;

use super::folder::{Folder, whole_launches};
use crate::data::{Layout, npy};
use crate::{Checks, Error, Job, Monitor, Options, Parameter, Report, Result, Type};

/// A buffer with pointers is spelt out in the file, where larger ones do not fit.
const MOST_STRUCT_BYTES: usize = 1 << 20;

/// Writes `launch-N.toml` for each launch, with the files that it names, in a new or empty folder.
/// Each is then run, and this tells of any that does not give the recorded results.
pub fn launch_files(player: &mut Player, filter: &Filter, path: &Path) -> Result<Vec<String>> {
    let (launches, folder) = (whole_launches(player, filter)?, Folder::new(path)?);
    let mut modules = HashSet::new();
    for launch in launches.clone() {
        let mut timeline = player.timeline(launch)?;
        let (blob, arch) = (timeline.record.module, timeline.code.target.module.arch());
        let module = format!(
            "module-{blob}.{}",
            if arch.starts_with("gfx") {
                "hsaco"
            } else {
                "cubin"
            }
        );
        if modules.insert(blob) {
            folder.write(&module, &[&player.trace.blob(blob)?])?;
        }
        let draft = Draft {
            folder: &folder,
            launch,
            arrays: arrays(&timeline),
        };
        let mut text =
            preface(&timeline, &module) + &draft.arrays(&mut timeline)? + &draft.launch(&timeline);
        player.finish(&mut timeline)?;
        if timeline.record.fault.is_none() {
            text += &draft.expectations(&mut timeline)?;
        }
        folder.write(&format!("launch-{launch}.toml"), &[text.as_bytes()])?;
    }
    folder.commit()?;
    let mut differences = Vec::new();
    for launch in launches.filter(|&it| player.trace.launches[it].fault.is_none()) {
        let file = path.join(format!("launch-{launch}.toml"));
        if let Some(problem) = rerun(&file, player.trace.launches[launch].seed) {
            differences.push(format!(
                "{} does not give the recorded results: {problem}",
                file.display()
            ));
        }
    }
    Ok(differences)
}

/// What goes wrong when a launch file runs as replay does.
fn rerun(file: &Path, seed: Option<u64>) -> Option<String> {
    let options = Options {
        threads: std::num::NonZero::new(1),
        checks: Checks {
            seed,
            ..Checks::default()
        },
        ..Options::default()
    };
    let (mut report, monitor) = (Report::default(), Monitor::printing(|_| ()));
    match Job::open(file, None).and_then(|job| job.run(options, &monitor, &mut report)) {
        Ok(()) => report.findings.first().map(ToString::to_string),
        Err(error) => Some(error.to_string()),
    }
}

/// As TOML spells a string, which JSON's spelling is but for one character.
fn quoted(text: &str) -> String {
    serde_json::Value::from(text)
        .to_string()
        .replace('\x7f', "\\u007f")
}

fn preface(timeline: &Timeline, module: &str) -> String {
    let record = &timeline.record;
    let mut notes = format!("Launch {} of a trace.", timeline.number);
    notes.extend(
        record
            .seed
            .map(|seed| format!(" It ran with --seed {seed}.")),
    );
    let faults = record.noted.iter().map(|it| &it.text).chain(&record.fault);
    notes.extend(faults.map(|fault| format!("\nIt failed: {fault}")));
    for failure in &record.failures {
        let _ = write!(
            notes,
            "\n`expect` has the results that it gave, of which its run said: {failure}"
        );
    }
    let lines = notes
        .lines()
        .map(|line| format!("# {}\n", line.replace(char::is_control, " ")));
    format!(
        "{}version = 1\nmodule = {}\ngpu = {}\n",
        String::from_iter(lines),
        quoted(module),
        quoted(
            record
                .gpu_file
                .as_ref()
                .map_or(record.gpu.as_str(), |_| timeline.code.target.gpu.arch)
        )
    )
}

/// A buffer or a global.
struct Array {
    name: String,
    is_global: bool,
    address: u64,
    layout: Layout,
    is_changed: bool,
}

/// The module's variables that the launch could have used, and its buffers.
fn arrays(timeline: &Timeline) -> Vec<Array> {
    let (record, code, mut arrays) = (&timeline.record, &timeline.code, Vec::new());
    let layout = |element: Option<&str>, size| {
        let typed = element.and_then(|name| Layout::flat(name.parse().ok()?, size).ok());
        typed.or_else(|| Layout::flat(Type::U8, size).ok())
    };
    for global in code.image.globals() {
        if let (Some(holder), Some(layout)) =
            (record.buffer_at(global.address), layout(None, global.size))
        {
            arrays.push(Array {
                name: global.name.clone(),
                is_global: true,
                address: global.address,
                layout,
                is_changed: holder.changed,
            });
        }
    }
    let is_own = |buffer: &&Buffer| {
        buffer.kind != Kind::Launch && !record.image.iter().any(|it| it.1 == Some(buffer.address))
    };
    for (number, buffer) in record.buffers.iter().filter(is_own).enumerate() {
        let argument = record
            .arguments
            .iter()
            .position(|it| *it == buffer.address.to_le_bytes());
        let is_plain = |name: &&str| {
            name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') && name.len() < 64
        };
        let names = [
            buffer.name().filter(is_plain).map(str::to_owned),
            argument.map(|at| format!("arg{at}")),
        ];
        let is_free = |name: &String| arrays.iter().all(|it: &Array| it.name != *name);
        let name = names.into_iter().flatten().find(is_free);
        let element = buffer.element.as_deref().filter(|&name| name != "u8");
        let element = element.or_else(|| *code.target.parameters.get(argument?)?);
        arrays.extend(layout(element, buffer.size).map(|layout| Array {
            name: name.unwrap_or_else(|| format!("buffer-{number}")),
            is_global: false,
            address: buffer.address,
            layout,
            is_changed: buffer.changed,
        }));
    }
    arrays.sort_by_key(|it| it.address);
    arrays
}

struct Draft<'a> {
    folder: &'a Folder<'a>,
    launch: usize,
    /// In rising order of address.
    arrays: Vec<Array>,
}

impl Draft<'_> {
    /// The value for an address in an array, or in the gap round a buffer.
    fn pointer(&self, word: [u8; 8]) -> Option<String> {
        let address = u64::from_le_bytes(word);
        let after = self.arrays.partition_point(|it| it.address <= address);
        let distance = |it: &&Array| {
            it.address.saturating_sub(address)
                + address.saturating_sub(it.address + it.layout.bytes())
        };
        let array = self.arrays[after.saturating_sub(1)..]
            .iter()
            .take(2)
            .min_by_key(distance)?;
        let (name, gap) = (
            quoted(&array.name),
            if array.is_global { 1 } else { GRANULE / 2 },
        );
        (distance(&array) < gap).then(|| match address.wrapping_sub(array.address) as i64 {
            0 => name,
            offset => format!("{{ buffer = {name}, offset = {offset} }}"),
        })
    }

    fn has_pointers(&self, array: &Array, bytes: &[u8]) -> bool {
        matches!(array.layout.element, Type::U8 | Type::U64 | Type::I64)
            && bytes
                .as_chunks()
                .0
                .iter()
                .any(|&word| self.pointer(word).is_some())
    }

    /// Any bytes as one value, aligned as a scalar of their size would be.
    fn structure(&self, bytes: &[u8]) -> String {
        let (mut fields, mut from) = (Vec::new(), 0);
        for (at, &word) in (0..).step_by(8).zip(bytes.as_chunks().0) {
            if let Some(pointer) = self.pointer(word) {
                fields.extend(plain(&bytes[from..at]).into_iter().chain([pointer]));
                from = at + 8;
            }
        }
        fields.extend(plain(&bytes[from..]));
        let align = Parameter::usual_alignment(bytes.len() as u32);
        format!(
            "{{ struct = [{}], packed = true, align = {align} }}",
            fields.join(", ")
        )
    }

    fn argument(&self, bytes: &[u8], declared: Option<&str>) -> String {
        if let Some(pointer) = bytes.try_into().ok().and_then(|word| self.pointer(word)) {
            return pointer;
        }
        if !matches!(bytes.len(), 1 | 2 | 4 | 8) {
            return self.structure(bytes);
        }
        let bits = bytes
            .iter()
            .rev()
            .fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let element = declared.and_then(|name| name.parse::<Type>().ok());
        // A NaN's text has lost its payload.
        match element.map(|it| (it, it.show(bits))) {
            Some((element, text)) if element.parse(&text).is_ok_and(|it| it == bytes) => {
                format!("\"{element}:{text}\"")
            }
            _ => format!("\"u{}:{bits:#x}\"", 8 * bytes.len()),
        }
    }

    /// Stores an array's contents, and gives the key that names them.
    fn store(&self, index: usize, role: &str, bytes: &[u8]) -> Result<String> {
        let array = &self.arrays[index];
        let stem = if array.is_global {
            &format!("global-{index}")
        } else {
            &array.name
        };
        let name = format!("launch-{}.{stem}{role}.npy", self.launch);
        self.folder
            .write(&name, &[&npy::header(&array.layout), bytes])?;
        Ok(format!("file = {}", quoted(&name)))
    }

    fn arrays(&self, timeline: &mut Timeline) -> Result<String> {
        let mut sections = [("buffers", String::new()), ("globals", String::new())];
        for (index, array) in self.arrays.iter().enumerate() {
            let bytes = contents(timeline, array)?;
            let (element, count) = (array.layout.element, array.layout.count());
            let is_code = |word: &[u8; 8]| {
                let holds = |&(size, at): &(u64, Option<u64>)| {
                    at.is_some_and(|at| u64::from_le_bytes(*word).wrapping_sub(at) < size)
                };
                timeline.record.image.iter().any(holds) && self.pointer(*word).is_none()
            };
            let keys = match self.has_pointers(array, &bytes) {
                // Loading the module fills in a table of its own functions or strings.
                _ if array.is_global && bytes.as_chunks().0.iter().any(is_code) => {
                    format!("type = \"{element}\"")
                }
                true if bytes.len() > MOST_STRUCT_BYTES => {
                    return Err(Error::Unsupported(format!(
                        "`{}` of launch {} holds pointers, and a launch file has those only in buffers of up to 1 MiB",
                        array.name, self.launch
                    )));
                }
                true => format!(
                    "type = \"{element}\", struct = [{}]",
                    self.structure(&bytes)
                ),
                false if !array.is_global && bytes.iter().all(|&byte| byte == 0) => {
                    format!("type = \"{element}\", shape = {count}")
                }
                false => self.store(index, "", &bytes)?,
            };
            let _ = writeln!(
                sections[usize::from(array.is_global)].1,
                "{} = {{ {keys} }}",
                key(&array.name)
            );
        }
        Ok(sections.map(|(name, body)| section(name, &body)).concat())
    }

    fn launch(&self, timeline: &Timeline) -> String {
        let (record, declared) = (&timeline.record, &timeline.code.target.parameters);
        let mut text = format!(
            "\n[[launch]]\nkernel = {}\ngrid = {:?}\nblock = {:?}\n",
            quoted(&record.kernel),
            record.grid,
            record.block
        );
        text.extend(record.cluster.map(|it| format!("cluster = {it:?}\n")));
        text.extend(record.cooperative.then_some("cooperative = true\n"));
        text.extend((record.shared != 0).then(|| format!("shared = {}\n", record.shared)));
        text.extend(record.stack.map(|it| format!("stack = {it}\n")));
        let arguments = record.arguments.iter().enumerate();
        let arguments =
            arguments.map(|(at, bytes)| self.argument(bytes, declared.get(at).copied().flatten()));
        let constants = record.constants.iter().map(|(bank, offset, bytes)| {
            format!(
                "{{ bank = {bank}, offset = {offset:#x}, value = {} }}",
                self.argument(bytes, None)
            )
        });
        for (key, values) in [
            ("args", Vec::from_iter(arguments)),
            ("constants", constants.collect()),
        ] {
            if !values.is_empty() {
                let _ = writeln!(text, "{key} = [\n  {},\n]", values.join(",\n  "));
            }
        }
        text
    }

    fn expectations(&self, timeline: &mut Timeline) -> Result<String> {
        let mut body = String::new();
        for (index, array) in self.arrays.iter().enumerate().filter(|it| it.1.is_changed) {
            // The kernel may have freed it.
            let _ = match contents(timeline, array) {
                Ok(bytes) if !self.has_pointers(array, &bytes) => {
                    writeln!(
                        body,
                        "{} = {{ {} }}",
                        key(&array.name),
                        self.store(index, ".expected", &bytes)?
                    )
                }
                _ => writeln!(
                    body,
                    "# {} is not compared, since it holds addresses or is gone.",
                    key(&array.name)
                ),
            };
        }
        Ok(section("expect", &body))
    }
}

fn contents(timeline: &mut Timeline, array: &Array) -> Result<Vec<u8>> {
    let mut bytes = vec![0; array.layout.bytes() as usize];
    let read = timeline.look(|stepper| stepper.memory().read(array.address, &mut bytes));
    read.map_err(warpsim_traces::Error::from)?;
    Ok(bytes)
}

/// Bytes with no pointer as a field, unless there are none.
fn plain(bytes: &[u8]) -> Option<String> {
    let (element, size) = if bytes.len().is_multiple_of(4) {
        ("u32", 4)
    } else {
        ("u8", 1)
    };
    let values = bytes.chunks(size).map(|it| {
        it.iter()
            .rev()
            .fold(0u32, |bits, &byte| bits << 8 | u32::from(byte))
            .to_string()
    });
    match bytes {
        [] => None,
        _ if bytes.iter().all(|&byte| byte == 0) => Some(format!("{{ zeros = {} }}", bytes.len())),
        _ => Some(format!(
            "{{ type = \"{element}\", values = [{}] }}",
            Vec::from_iter(values).join(", ")
        )),
    }
}

fn key(name: &str) -> String {
    match name
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
        && !name.is_empty()
    {
        true => name.into(),
        false => quoted(name),
    }
}

fn section(name: &str, body: &str) -> String {
    if body.is_empty() {
        String::new()
    } else {
        format!("\n[{name}]\n{body}")
    }
}
