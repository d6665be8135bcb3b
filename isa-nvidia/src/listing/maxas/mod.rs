//! The dialect of the maxas assembler, as its `--pre` and `--extract` print it: one kernel for
//! Maxwell or Pascal. `docs/maxwell.md` describes what is read.
//!
//! `mapping` holds the names of constants and registers, and `spelling` turns an instruction into
//! the text that `nvdisasm` would print.

mod mapping;
mod scaled;
mod spelling;

use std::collections::HashMap;

use object::elf::{STB_GLOBAL, STT_FUNC};
use warpsim_sim::module::{Error, Source};

use super::directive::BARRIERS_SHIFT;
use super::draft::Function;
use super::expression::number;
use super::line::{Row, first_word};
use super::{Checked, Fault, fault, guess};
use crate::Target;
use crate::abi::Layout;
use crate::cubin::describe::LACKS_PARAMETERS;
use crate::cubin::elf::Symbol;
use crate::cubin::kernels::ENTRY;
use crate::cubin::write::{Object, Section};
use crate::sass::{self, Arch, Control};
use mapping::Names;

/// What only maxas's own preprocessor can remove.
const NEEDS_PERL: [&str; 5] = ["[-", "[+", "<CODE>", "<SCHEDULE_BLOCK>", "<INCLUDE"];
const TAGS: [&str; 3] = ["<CONSTANT_MAPPING>", "<REGISTER_MAPPING>", "<COMMENT>"];
/// Code fills a multiple of this many instructions, which is 64 bytes.
const GRANULE: usize = 6;

/// Whether `text` has one of the marks of maxas. Bare lines with control codes are Triton's too, so
/// then it depends on the architecture.
pub fn is_maxas(text: &str, arch: Option<&str>) -> bool {
    let mut lines = text.lines().map(str::trim_start);
    let is_mark = |line: &str| {
        let mut marks = NEEDS_PERL[2..].iter().chain(&TAGS).chain(&["# Kernel:"]);
        marks.any(|mark| line.starts_with(mark)) || NEEDS_PERL[..2].contains(&line.trim_end())
    };
    let has_codes = |line: &str| Control::from_maxas(first_word(line)).is_ok();
    lines.clone().any(is_mark)
        || guess::maxwell(text, arch).is_some() && !text.contains(".target") && lines.any(has_codes)
}

#[derive(Default)]
struct Kernel<'a> {
    /// The lines `# Key: value`.
    header: HashMap<&'a str, &'a str>,
    /// The offset and size of each, if the header lists them.
    parameters: Vec<(u16, u16)>,
    names: Names<'a>,
    /// The index of the instruction after each.
    labels: HashMap<&'a str, usize>,
    instructions: Vec<(Control, &'a str)>,
}

/// Makes a cubin of `source`. `name` is for a kernel that the text does not name.
pub(super) fn assemble<'a>(source: &Source<'a>, name: &str) -> Checked<'a, Vec<u8>> {
    let kernel = Kernel::read(source)?;
    let rewrite = |&(_, text): &(_, &'a str)| kernel.names.rewrite(text, source.defines);
    let texts = (kernel.instructions.iter().map(rewrite)).collect::<Checked<Vec<_>>>()?;
    let build = |target| kernel.build(&texts, target, name);
    match kernel.header.get("Arch").copied().or(source.arch) {
        Some(target) => build(target),
        None => build("sm_50").or_else(|fault| build("sm_61").map_err(|_| fault)),
    }
}

impl<'a> Kernel<'a> {
    fn read(source: &Source<'a>) -> Checked<'a, Self> {
        let (mut kernel, mut rest) = (Self::default(), source.text.trim_start());
        while !rest.is_empty() {
            if let Some(tag) = TAGS.iter().find(|&tag| rest.starts_with(tag)) {
                let (opening, end) = (&rest[..tag.len()], tag.replace('<', "</"));
                let unclosed = || fault(opening, format!("this has no `{end}`"));
                let body;
                (body, rest) = rest[tag.len()..].split_once(&end).ok_or_else(unclosed)?;
                if *tag != "<COMMENT>" {
                    for line in body.lines() {
                        match code(line, source)? {
                            "" => {}
                            line if *tag == TAGS[0] => kernel.names.add_constant(line)?,
                            line => kernel.names.add_registers(line)?,
                        }
                    }
                }
            } else {
                let line;
                (line, rest) = rest.split_once('\n').unwrap_or((rest, ""));
                match line.strip_prefix('#') {
                    Some(comment) => kernel.note(comment.trim())?,
                    None => kernel.statement(code(line, source)?)?,
                }
            }
            rest = rest.trim_start();
        }
        match kernel.instructions.is_empty() {
            true => Err(fault("", "the listing has no instructions")),
            false => Ok(kernel),
        }
    }

    /// Takes what a comment before the code says of the kernel.
    fn note(&mut self, comment: &'a str) -> Checked<'a> {
        let fields = Vec::from_iter(comment.split(':').map(str::trim));
        match fields[..] {
            _ if !self.instructions.is_empty() => {}
            [key, value] if !value.is_empty() => _ = self.header.entry(key).or_insert(value),
            [ordinal, address, size, _] if ordinal.parse() == Ok(self.parameters.len()) => {
                let start = Layout::of(Arch::SM_50).parameters;
                let offset = number(address).and_then(|it| it.checked_sub(start.into()));
                let place = offset.zip(number(size));
                let place = place.filter(|&(offset, size)| offset.saturating_add(size) <= 4096);
                let (offset, size) = place
                    .ok_or_else(|| fault(comment, "parameters lie in the 4 KiB from 0x140 on"))?;
                self.parameters.push((offset as u16, size as u16));
            }
            _ => {}
        }
        Ok(())
    }

    fn statement(&mut self, line: &'a str) -> Checked<'a> {
        if let Some(label) = line.strip_suffix(':').filter(|it| mapping::is_name(it)) {
            return match self.labels.insert(label, self.instructions.len()) {
                Some(_) => Err(fault(
                    label,
                    format!("the label `{label}` is defined twice"),
                )),
                None => Ok(()),
            };
        }
        if !line.is_empty() {
            let codes = first_word(line);
            let control = Control::from_maxas(codes).map_err(|why| fault(codes, why))?;
            let text = line[codes.len()..].strip_suffix(';');
            let text = text.ok_or_else(|| fault(line, "an instruction ends with `;`"))?;
            self.instructions.push((control, text.trim()));
        }
        Ok(())
    }

    /// A figure of the header, which is at most `limit`.
    fn figure(&self, key: &str, limit: u64) -> Checked<'a, Option<u64>> {
        let figure = self.header.get(key).map(|&text| {
            let wrong = || fault(text, format!("`{key}` is a number up to {limit}"));
            number(text).filter(|&it| it <= limit).ok_or_else(wrong)
        });
        figure.transpose()
    }

    /// The words, and the ending that maxas gives them: a branch to itself, and `NOP`.
    fn encode(&self, texts: &[String], arch: Arch) -> Checked<'a, Vec<u128>> {
        let label = |name: &str| Some(arch.offset_of(*self.labels.get(name)?));
        let mut words = Vec::new();
        for (&(control, written), text) in self.instructions.iter().zip(texts) {
            let offset = arch.offset_of(words.len());
            let word = spelling::assemble(text, |text| sass::assemble(arch, text, offset, &label));
            words.push(control.apply(word.map_err(|message| fault(written, message))?));
        }
        let end = arch.offset_of(words.len());
        let ending = [(format!("BRA {end}"), 15, false), ("NOP".into(), 0, true)];
        let [branch, nop] = ending.map(|(text, stall, yields)| {
            let word = sass::assemble(arch, &text, end, &label).unwrap_or_default();
            let plain = Control::PLAIN;
            Control {
                stall,
                yields,
                ..plain
            }
            .apply(word)
        });
        words.push(branch);
        words.resize(words.len().next_multiple_of(GRANULE), nop);
        Ok(words)
    }

    fn build(&self, texts: &[String], target: &'a str, name: &str) -> Checked<'a, Vec<u8>> {
        let known = Target::named(target).and_then(|it| Some((it, Arch::new(it.number)?)));
        let (target, arch) = (known.filter(|it| it.1.is_maxwell())).ok_or_else(|| {
            fault(
                target,
                format!("maxas text is for sm_50 to sm_62, not {target}"),
            )
        })?;
        let code = arch.pack(&self.encode(texts, arch)?);

        let rows = texts.iter().map(|text| {
            (
                0,
                Row {
                    text,
                    ..Row::default()
                },
            )
        });
        let function = Function {
            section: 0,
            rows: rows.collect(),
        };
        let mut description =
            guess::description(&function, &Vec::from_iter(arch.words(&code)), arch);
        // Here R1 is a register like any other, unless the code uses local memory.
        description.has_stack =
            (function.rows.iter()).any(|it| matches!(it.1.mnemonic(), "LDL" | "STL"));
        let stated = self.figure("RegCnt", 255)?.unwrap_or(0) as u32;
        description.registers = description.registers.max(stated);
        description.shared_bytes = self.figure("SharedSize", 48 << 10)?.unwrap_or(0);
        description.parameters.clone_from(&self.parameters);

        let name = self.header.get("Kernel").copied().unwrap_or(name);
        let mut object = Object {
            old_abi: true,
            ..Object::default()
        };
        let mut section = Section::code(name).holding(code);
        section.registers = description.registers as u8;
        section.flags |= self.figure("BarCnt", 16)?.unwrap_or(0) << BARRIERS_SHIFT;
        let (size, section) = (section.size(), object.add_section(section));
        object.add_section_symbol(section);
        let entry = object.add_symbol(Symbol {
            name: name.into(),
            binding: STB_GLOBAL,
            kind: STT_FUNC,
            other: ENTRY,
            section: Some(section),
            size,
            ..Symbol::default()
        });
        object.describe(entry, &description);
        if self.parameters.is_empty() {
            object.mark_lacks(name, LACKS_PARAMETERS);
        }
        Ok(object.write(target))
    }
}

/// A line without its comment, if it needs no preprocessing.
fn code<'a>(line: &'a str, source: &Source) -> Checked<'a, &'a str> {
    let line = line.split('#').next().unwrap_or_default();
    let line = line.split("//").next().unwrap_or_default().trim();
    // A negative address or offset also follows a bracket.
    let is_number = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
    let found = NEEDS_PERL.iter().find_map(|mark| {
        let start = line
            .find(mark)
            .filter(|at| !is_number(&line[at + mark.len()..]))?;
        Some(&line[start..start + mark.len()])
    });
    let Some(at) = found else {
        return Ok(line);
    };
    let file = source.path.map_or("FILE".into(), |it| it.to_string_lossy());
    let error = Error::Unsupported(format!(
        "warpsim runs no Perl and schedules no blocks; \
         `maxas.pl --pre {file} plain.sass` writes a file without them"
    ));
    Err(Fault { at, error })
}
