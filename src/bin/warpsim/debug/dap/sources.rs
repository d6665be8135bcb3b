//! Code as the client sees it: files of its own, documents that come from the trace, and disassembly.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use warpsim::trace::debug::Debugger;
use warpsim::trace::number::parse;
use warpsim::trace::replay::Line;
use warpsim::{Error, Result};

use super::wire;

const MOST_INSTRUCTIONS: i64 = 1 << 16;

/// A text that the client has to ask for.
#[derive(PartialEq)]
struct Document {
    origin: Origin,
    text: String,
}

#[derive(PartialEq)]
enum Origin {
    /// Its path in the line table.
    File(String),
    /// A kernel's listing, with the address of each line.
    Listing(Vec<u64>),
}

#[derive(Default)]
pub struct Sources {
    pub counts_from_zero: bool,
    folders: Vec<PathBuf>,
    documents: Vec<Document>,
}

fn spelt(line: &Line) -> String {
    format!("{} {}", line.control, line.text)
        .trim_start()
        .into()
}

/// How many names two paths share at their ends.
fn shared_end(a: &str, b: &str) -> usize {
    let names = |path| str::rsplit(path, ['/', '\\']);
    names(a).zip(names(b)).take_while(|(a, b)| a == b).count()
}

impl Sources {
    pub fn look_beside(&mut self, program: &Path) {
        let folders = [
            Path::new("."),
            &Path::new(".").join(program).with_file_name(""),
        ]
        .map(std::path::absolute);
        self.folders = folders.into_iter().flatten().collect();
    }

    /// A trace may come from another machine, so any end of a path will do, if the text is the same.
    fn local(&self, file: &str, recorded: Option<&str>) -> Option<PathBuf> {
        let ends = [file]
            .into_iter()
            .chain(file.match_indices('/').map(|it| &file[it.0 + 1..]));
        let paths = ends.flat_map(|end| self.folders.iter().map(move |folder| folder.join(end)));
        let is_same = |path: &PathBuf| {
            let holds = |text: &str| {
                fs::read_to_string(path)
                    .is_ok_and(|own| own.trim_start_matches('\u{feff}').lines().eq(text.lines()))
            };
            path.is_file() && recorded.is_none_or(holds)
        };
        paths
            .into_iter()
            .find(is_same)
            .map(|path| path.components().collect())
    }

    fn offer(&mut self, name: &str, document: Document) -> Value {
        let known = self.documents.iter().position(|it| *it == document);
        let index = known.unwrap_or(self.documents.len());
        self.documents.extend(known.is_none().then_some(document));
        json!({"name": name, "sourceReference": index + 1, "origin": "the trace"})
    }

    /// The client's own copy of a file, or else the recorded one.
    fn file(&mut self, debugger: &Debugger, file: &str) -> Option<Value> {
        let (recorded, name) = (debugger.source_text(file).ok(), file.rsplit('/').next()?);
        Some(match self.local(file, recorded.as_deref()) {
            Some(path) => json!({"name": name, "path": path.to_string_lossy()}),
            None => self.offer(
                name,
                Document {
                    origin: Origin::File(file.into()),
                    text: recorded?,
                },
            ),
        })
    }

    fn client_line(&self, line: u64) -> u64 {
        line.saturating_sub(self.counts_from_zero.into())
    }

    /// The source and the line of an instruction. With no source to show, it is in the kernel's listing.
    pub fn place(&mut self, debugger: &Debugger, index: u32) -> (Value, u64) {
        let (code, record) = (&debugger.timeline().code, &debugger.timeline().record);
        if let Some((file, line)) = &code.line(index).source
            && let Some(source) = self.file(debugger, file)
        {
            return (source, self.client_line(*line));
        }
        let lines = code.target.lines.iter();
        let listing = Document {
            origin: Origin::Listing(lines.clone().map(|it| it.offset).collect()),
            text: lines
                .map(|it| format!("/*{:04x}*/ {}\n", it.offset, spelt(it)))
                .collect(),
        };
        let name = format!("{}.{}", record.name, code.target.module.arch());
        (
            self.offer(&name, listing),
            self.client_line(code.index(index) as u64 + 1),
        )
    }

    fn document(&self, reference: &Value) -> Option<&Document> {
        self.documents
            .get((reference.as_u64()? as usize).checked_sub(1)?)
    }

    pub fn content(&self, arguments: &Value) -> Result<Value> {
        let document = self
            .document(&arguments["source"]["sourceReference"])
            .or(self.document(&arguments["sourceReference"]));
        let document =
            document.ok_or_else(|| Error::Input("the trace lacks that source".into()))?;
        Ok(json!({"content": document.text}))
    }

    /// What `break` calls the first line with code from a client's line on, and that line.
    pub fn location(
        &self,
        debugger: &mut Debugger,
        source: &Value,
        line: u64,
    ) -> Result<(String, u64)> {
        let (own, no_code) = (line.saturating_add(self.counts_from_zero.into()), || {
            Error::Input("no kernel of the trace has code there".into())
        });
        let path = match self
            .document(&source["sourceReference"])
            .map(|it| &it.origin)
        {
            Some(Origin::Listing(offsets)) => {
                let offset = offsets
                    .get((own as usize).wrapping_sub(1))
                    .ok_or_else(no_code)?;
                return Ok((format!("*{offset:#x}"), line));
            }
            Some(Origin::File(file)) => file,
            None => wire::text(source, "path")?,
        };
        let files = debugger.source_lines()?;
        let alike = files.iter().filter(|it| shared_end(it.0, path) > 0);
        let (file, lines) = alike
            .max_by_key(|it| shared_end(it.0, path))
            .ok_or_else(no_code)?;
        let found = *lines.range(own..).next().ok_or_else(no_code)?;
        Ok((format!("{file}:{found}"), self.client_line(found)))
    }

    /// Exactly as many instructions as are asked for, of which those outside the kernel are invalid.
    pub fn disassemble(&mut self, debugger: &Debugger, arguments: &Value) -> Result<Value> {
        let (lines, number) = (&debugger.timeline().code.target.lines, |key| {
            arguments[key].as_i64().unwrap_or(0)
        });
        let address =
            parse(wire::text(arguments, "memoryReference")?)?.wrapping_add_signed(number("offset"));
        let first = (lines.partition_point(|it| it.address < address) as i64)
            .saturating_add(number("instructionOffset"));
        let mut last: Option<(&str, Option<Value>)> = None;
        let indices =
            first..first.saturating_add(number("instructionCount").min(MOST_INSTRUCTIONS));
        let instructions = indices.map(|index| {
            let nearest = index.clamp(0, lines.len() as i64 - 1);
            let line = &lines[nearest as usize];
            if nearest != index {
                let address = line.address.checked_add_signed((index - nearest).saturating_mul(16));
                let address = address.map_or("-1".into(), |it| format!("{it:#x}"));
                return json!({"address": address, "instruction": "", "presentationHint": "invalid"});
            }
            let mut shown = json!({"address": format!("{:#x}", line.address), "instruction": spelt(line), "symbol": line.function});
            if let Some((file, number)) = &line.source {
                let source = last.take().filter(|it| it.0 == file).map_or_else(|| self.file(debugger, file), |it| it.1);
                if let Some(source) = &source {
                    (shown["location"], shown["line"]) = (source.clone(), self.client_line(*number).into());
                }
                last = Some((file, source));
            }
            shown
        });
        Ok(json!({"instructions": Value::from_iter(instructions)}))
    }
}
