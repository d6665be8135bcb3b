//! Lists a trace's launches, or the instructions that they execute.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::ops::Range;

use crate::Result;
use crate::file::{Record, Trace};
use crate::replay::{Code, Event, Player};

/// Picks executed instructions. Each part that is left out picks all.
#[derive(Clone, Debug, Default)]
pub struct Filter {
    pub launch: Option<usize>,
    pub block: Option<u64>,
    pub warp: Option<u32>,
    /// Of each warp's own count of instructions.
    pub range: Option<Range<u64>>,
    pub opcode: Option<String>,
}

impl Filter {
    pub fn launches(&self, player: &Player) -> Result<Range<usize>> {
        match self.launch {
            Some(only) => player.check_launch(only).map(|()| only..only + 1),
            None => Ok(0..player.trace.launches.len()),
        }
    }

    /// Replays the launches, and hands `visit` each instruction that is picked, until it gives false.
    pub fn replay(
        &self,
        player: &mut Player,
        mut visit: impl FnMut(&Code, Event) -> bool,
    ) -> Result<()> {
        for launch in self.launches(player)? {
            let mut timeline = player.timeline(launch)?;
            let (code, range) = (
                timeline.code.clone(),
                self.range.clone().unwrap_or(0..u64::MAX),
            );
            let strides = code.strides(|index| {
                self.opcode
                    .as_ref()
                    .is_none_or(|it| code.line(index).is(it))
            });
            let stopped = timeline.run(u64::MAX, |stepper, most| {
                let id = stepper.machine().running();
                let count = stepper
                    .machine()
                    .executed(stepper.launch(), id)
                    .unwrap_or(0);
                let is_picked = self.block.is_none_or(|it| it == id.block)
                    && self.warp.is_none_or(|it| it == id.warp);
                let stride = strides[stepper.next_instruction(id).unwrap_or(0) as usize];
                match stride.max(range.start.saturating_sub(count)) {
                    _ if !is_picked || count >= range.end => stepper.advance(most),
                    0 => {
                        return (!visit(&code, Event::execute(stepper, &code, launch)))
                            .then_some(());
                    }
                    stride => stepper.advance(stride.min(most)),
                }
                None
            })?;
            if stopped.is_some() {
                break;
            }
            player.finish(&mut timeline)?;
        }
        Ok(())
    }
}

/// `2,2` for `[2, 2, 1]`.
pub fn shape(sizes: [u32; 3]) -> String {
    let used = sizes.iter().rposition(|&size| size != 1).unwrap_or(0);
    Vec::from_iter(sizes[..=used].iter().map(u32::to_string)).join(",")
}

/// One line about a launch, and what was wrong with it.
pub fn launch(number: usize, record: &Record) -> String {
    let Record {
        name,
        gpu,
        instructions,
        ..
    } = record;
    let (grid, block) = (shape(record.grid), shape(record.block));
    let mut text = format!(
        "launch {number}: {name} on {gpu}, grid {grid}, block {block}, {instructions} instructions\n"
    );
    for failure in record.findings() {
        let _ = writeln!(text, "  failed: {}", failure.replace('\n', "\n    "));
    }
    text
}

/// The versions, each launch with its buffers, and the source files.
pub fn launches(trace: &Trace) -> String {
    let (format, header) = (trace.format, &trace.header);
    let mut text = format!(
        "format {format}, schedule {}, recorded by warpsim {}\n",
        header.schedule, header.writer
    );
    let mut sources = BTreeSet::new();
    for (number, record) in trace.launches.iter().enumerate() {
        sources.extend(record.sources.iter().map(|it| &it.0));
        text += &launch(number, record);
        for buffer in &record.buffers {
            let (label, size, address) = (&buffer.label, buffer.size, buffer.address);
            let changed = if buffer.changed && buffer.checksum.is_some() {
                ", changed"
            } else {
                ""
            };
            let _ = writeln!(text, "  {label}: {size} bytes at {address:#x}{changed}");
        }
    }
    text.extend(sources.iter().map(|path| format!("source: {path}\n")));
    text
}
