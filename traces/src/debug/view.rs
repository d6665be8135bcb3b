//! Showing code and source.

use super::place::{Thread, absence};
use super::{Debugger, Words};
use crate::Result;
use crate::number::{parse, ranges};
use crate::replay::Timeline;

/// So many instructions or lines are shown on each side.
const CONTEXT: usize = 5;

/// `block (1,0,0) thread (4,2,0)`.
pub fn thread(timeline: &Timeline, Thread { warp, lane }: Thread) -> String {
    let [x, y, z] = timeline.launch.block_place(warp.block);
    let [i, j, k] = timeline
        .launch
        .thread_place(warp.warp * timeline.code.lanes() + lane);
    format!("block ({x},{y},{z}) thread ({i},{j},{k})")
}

impl Debugger {
    /// Says this if the command has printed nothing.
    pub(super) fn or_say(&mut self, text: &str) -> Result<()> {
        if self.out.is_empty() {
            self.say(text);
        }
        Ok(())
    }

    /// The index of the instruction that the warp in focus is at.
    pub(super) fn instruction(&mut self) -> Result<u32> {
        let warp = self.focus.warp;
        if let Some((_, index)) = self.fault().filter(|it| it.0.warp == warp) {
            return Ok(index);
        }
        self.timeline.look(|stepper| match stepper.warp(warp) {
            Some(state) => Ok(state.next - u32::from(state.has_exited)),
            None => Err(input!("the warp in focus {}", absence(stepper, warp))),
        })
    }

    pub(super) fn show_location(&mut self) {
        let (Thread { warp, lane }, code) = (self.focus, self.timeline.code.clone());
        let position = self
            .timeline
            .position(warp)
            .map_or(String::new(), |it| format!("[{it}] "));
        let state = self.timeline.look(|stepper| match stepper.warp(warp) {
            Some(state) if state.has_exited => "has exited".into(),
            Some(state) => format!("active {}", ranges(state.active)),
            None => absence(stepper, warp).into(),
        });
        let (name, thread) = (
            self.timeline.record.name.clone(),
            thread(&self.timeline, self.focus),
        );
        self.say(format_args!(
            "{position}{name}, {thread}, warp {} lane {lane}, {state}",
            warp.warp
        ));
        if let Ok(line) = self.instruction().map(|index| code.line(index)) {
            if let (Some((file, number)), Some(place)) = (&line.source, line.place()) {
                let text = self.source(file).unwrap_or_default();
                let text = text
                    .lines()
                    .nth((*number as usize).saturating_sub(1))
                    .unwrap_or_default()
                    .trim();
                self.say(format!("{place}  {text}").trim_end());
            }
            self.say(format_args!("=> {line}"));
        }
    }

    /// The recorded text of the file whose path ends so.
    pub(super) fn source(&self, file: &str) -> Result<String> {
        let sources = &self.timeline.record.sources;
        let found = sources
            .iter()
            .find(|it| std::path::Path::new(&it.0).ends_with(file));
        let (_, blob) = found
            .ok_or_else(|| input!("the trace lacks {file}: only kernel source in the project is recorded, or in the folders that WARPSIM_SOURCES lists"))?;
        Ok(String::from_utf8_lossy(&self.player.trace.blob(*blob)?)
            .trim_start_matches('\u{feff}')
            .into())
    }

    /// `[FILE:]LINE`, where what is left out is that of the warp in focus.
    pub(super) fn source_line(&mut self, text: &str) -> Result<(String, u64)> {
        if let Some((file, line)) = text.rsplit_once(':') {
            return Ok((file.into(), parse(line)?));
        }
        let (code, index) = (self.timeline.code.clone(), self.instruction().unwrap_or(0));
        let (before, after) = code.target.lines.split_at(code.index(index));
        let own = after
            .iter()
            .chain(before.iter().rev())
            .find_map(|line| line.source.clone());
        let (file, line) = own.ok_or_else(|| {
            input!("the kernel has no line information: compile with -lineinfo or -g")
        })?;
        Ok((file, if text.is_empty() { line } else { parse(text)? }))
    }

    pub(super) fn list(&mut self, words: Words) -> Result<()> {
        let ((file, middle), own) = (self.source_line(words.rest)?, self.source_line("").ok());
        for (number, text) in (1u64..).zip(self.source(&file)?.lines()) {
            if number.abs_diff(middle) <= CONTEXT as u64 {
                let is_own = own
                    .as_ref()
                    .is_some_and(|it| it.1 == number && it.0.ends_with(&file));
                self.say(
                    format!("{} {number:>4}  {text}", if is_own { "=>" } else { "  " }).trim_end(),
                );
            }
        }
        self.or_say("The file has no such line.")
    }

    /// The index of the instruction at an address. Each function's listing has its own, so that of the
    /// warp in focus is tried first.
    pub(super) fn instruction_at(&mut self, address: u64) -> Result<usize> {
        let (own, code) = (self.instruction().unwrap_or(0), &self.timeline.code);
        let all = code
            .target
            .lines
            .iter()
            .enumerate()
            .filter(|it| it.1.offset == address);
        let found = all.min_by_key(|it| it.1.function != code.line(own).function);
        found
            .map(|it| it.0)
            .ok_or_else(|| input!("there is no instruction at {address:#x}"))
    }

    pub(super) fn disassemble(&mut self, words: Words) -> Result<()> {
        let (code, own) = (
            self.timeline.code.clone(),
            self.instruction().map(|it| it as usize),
        );
        let middle = match words.rest.trim_start_matches('*') {
            "all" => None,
            "" | "$pc" => Some(own.clone()?),
            text => Some(self.instruction_at(parse(text)?)?),
        };
        for (index, line) in code.target.lines.iter().enumerate() {
            if middle.is_none_or(|middle| index.abs_diff(middle) <= CONTEXT) {
                let (mark, place) = (
                    if own == Ok(index) { "=>" } else { "  " },
                    line.place().unwrap_or_default(),
                );
                self.say(
                    format!(
                        "{mark} /*{:04x}*/ {} {:<48} {place}",
                        line.offset, line.control, line.text
                    )
                    .trim_end(),
                );
            }
        }
        Ok(())
    }
}
