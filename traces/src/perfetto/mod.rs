//! Times a trace's launches, and draws their warps, stalls and asynchronous work for Perfetto.
//!
//! Perfetto has no unit of cycles and nothing finer than a nanosecond, so a nanosecond stands for one.

mod schema;

use std::collections::HashMap;

use warpsim_sim::memory::Memory;
use warpsim_sim::timing::{Chip, Drawing, Interval, Model, Reason, Timed};
use warpsim_sim::{Console, Gpu, Monitor};

use crate::Result;
use crate::replay::{Code, Player, Timeline};
use crate::show::{Filter, shape};
use schema::{Label, Track, Writer};

/// They make a file of some 150 MB, which a browser still opens.
pub const MOST_INTERVALS: usize = 1 << 20;
/// A multiprocessor's rows of asynchronous work come after those of its warps.
const FIRST_WORK_RANK: u32 = 1 << 16;

pub struct Picture {
    pub bytes: Vec<u8>,
    /// The first launch that is not drawn whole, for [`MOST_INTERVALS`].
    pub cut_at: Option<usize>,
}

/// Draws the launches, blocks and warps that `filter` picks, with a slice for each instruction if
/// `every_issue`. `model` gives the figures of a GPU.
pub fn draw(
    player: &mut Player,
    filter: &Filter,
    every_issue: bool,
    model: impl Fn(&Gpu) -> Result<Model>,
) -> Result<Picture> {
    if filter.range.is_some() || filter.opcode.is_some() {
        return Err(input!(
            "a Perfetto trace is filtered only by --launch, --block and --warp"
        ));
    }
    let (mut canvas, mut chips, mut cut_at) = (Canvas::new(every_issue), HashMap::new(), None);
    let mut drawing = Drawing {
        multiprocessors: u32::MAX,
        block: filter.block,
        warp: filter.warp,
        every_issue,
        most: MOST_INTERVALS,
    };
    let silent = Monitor {
        console: Console::new(|_| ()),
        ..Monitor::default()
    };
    for launch in filter.launches(player)? {
        let mut timeline = player.timeline(launch)?;
        let (code, gpu) = (timeline.code.clone(), timeline.code.target.gpu);
        if !chips.contains_key(gpu.name) {
            let model = model(gpu)?;
            chips.insert(gpu.name, (Chip::new(gpu, &model), model.dispatch.launch));
        }
        let (chip, launch_cycles) = chips.get_mut(gpu.name).expect("it has been added");
        chip.drawing = drawing;
        let (mut memory, mut limited) = (Memory::new(u64::MAX / 4), timeline.launch.clone());
        memory.restore(&timeline.snapshot())?;
        let record = &timeline.record;
        limited.limits.instructions = record.is_cut_short.then_some(record.instructions);
        let waves = record.timing.and_then(|it| it.waves);
        let (_, timed) = code.kernel.time(&limited, &memory, 1, &silent, chip, waves);
        drawing.most = drawing
            .most
            .saturating_sub(timed.timeline.warps.len() + timed.timeline.work.len());
        cut_at = cut_at.or(timed.timeline.is_cut.then_some(launch));
        canvas.launch(&timeline, (*launch_cycles).into(), timed);
        player.finish(&mut timeline)?;
    }
    Ok(Picture {
        bytes: canvas.writer.bytes,
        cut_at,
    })
}

/// A multiprocessor's rows. Those of work come with the time from which they are free.
struct Rows {
    group: Track,
    slots: HashMap<u32, Track>,
    work: Vec<(Track, u64)>,
}

struct Canvas {
    writer: Writer,
    every_issue: bool,
    root: Track,
    launches: Track,
    multiprocessors: HashMap<u32, Rows>,
    /// When the next launch starts.
    now: u64,
}

impl Canvas {
    fn new(every_issue: bool) -> Canvas {
        let mut writer = Writer::default();
        let root = writer.track(None, 0, "GPU (1 ns is 1 cycle)".into());
        Canvas {
            launches: writer.track(Some(root), 0, "launches".into()),
            writer,
            every_issue,
            root,
            multiprocessors: HashMap::new(),
            now: 0,
        }
    }

    fn launch(&mut self, timeline: &Timeline, launch_cycles: u64, timed: Timed) {
        let (record, code) = (&timeline.record, &timeline.code);
        let failures = Vec::from_iter(record.findings().cloned());
        let label = Label {
            category: "launch",
            name: &record.name,
            details: &[
                ("launch", &timeline.number.to_string()),
                ("gpu", &record.gpu),
                ("grid", &shape(record.grid)),
                ("block", &shape(record.block)),
                ("failed", &failures.join("\n")),
            ],
        };
        self.writer.begin(self.launches, self.now, label);
        let (mut warps, mut work) = (timed.timeline.warps, timed.timeline.work);
        for interval in warps.iter_mut().chain(&mut work) {
            interval.start += self.now + launch_cycles;
            interval.end += self.now + launch_cycles;
        }
        warps.sort_by_key(|it| (it.multiprocessor, it.slot));
        for life in warps.chunk_by(|a, b| (a.block, a.warp) == (b.block, b.warp)) {
            self.warp(code, timeline.number, life);
        }
        work.iter().for_each(|interval| self.work(code, interval));
        self.now += timed.cycles + timed.extrapolated_cycles;
        self.writer.end(self.launches, self.now);
    }

    fn rows(&mut self, multiprocessor: u32) -> (&mut Rows, &mut Writer) {
        let (writer, name) = (&mut self.writer, || {
            format!("multiprocessor {multiprocessor}")
        });
        let rows = self
            .multiprocessors
            .entry(multiprocessor)
            .or_insert_with(|| Rows {
                group: writer.track(Some(self.root), multiprocessor + 1, name()),
                slots: HashMap::new(),
                work: Vec::new(),
            });
        (rows, writer)
    }

    /// One slice for a warp's life, and inside it, what it did.
    fn warp(&mut self, code: &Code, launch: usize, life: &[Interval]) {
        let Interval {
            multiprocessor,
            slot,
            block,
            warp,
            start: mut now,
            ..
        } = life[0];
        let every_issue = self.every_issue;
        let (rows, writer) = self.rows(multiprocessor);
        let new = || writer.track(Some(rows.group), slot, format!("slot {slot:02}"));
        let track = *rows.slots.entry(slot).or_insert_with(new);
        let label = Label {
            category: "warp",
            name: &format!("block {block} warp {warp}"),
            details: &[("position", &format!("{launch}:{block}:{warp}:0"))],
        };
        writer.begin(track, now, label);
        for interval in life {
            let line = code.line(interval.instruction);
            let (text, source) = (line.to_string(), line.place().unwrap_or_default());
            let details = &[("instruction", text.as_str()), ("source", &source)];
            // The second of a pair that issues in one cycle gets a slice of no length.
            let mut slice = |category, name, end: u64| {
                writer.begin(
                    track,
                    now.max(interval.start),
                    Label {
                        category,
                        name,
                        details,
                    },
                );
                now = now.max(end);
                writer.end(track, now);
            };
            let has_stalled = interval.reason != Reason::Selected;
            if has_stalled {
                let end = interval.end - u64::from(every_issue);
                slice("stall", interval.reason.name(), end);
            }
            if every_issue {
                slice("instruction", line.opcode(), interval.end);
            } else if !has_stalled {
                slice("running", "running", interval.end);
            }
        }
        writer.end(track, now);
    }

    /// Work overlaps, so it goes in the first row that is free.
    fn work(&mut self, code: &Code, interval: &Interval) {
        let (rows, writer) = self.rows(interval.multiprocessor);
        let free = rows.work.iter().position(|it| it.1 <= interval.start);
        let row = free.unwrap_or_else(|| {
            let rank = FIRST_WORK_RANK + rows.work.len() as u32;
            rows.work.push((
                writer.track(Some(rows.group), rank, "asynchronous".into()),
                0,
            ));
            rows.work.len() - 1
        });
        let (line, (track, until)) = (code.line(interval.instruction), &mut rows.work[row]);
        let label = Label {
            category: "asynchronous",
            name: line.opcode(),
            details: &[
                ("instruction", &line.to_string()),
                ("source", &line.place().unwrap_or_default()),
                (
                    "warp",
                    &format!("block {} warp {}", interval.block, interval.warp),
                ),
            ],
        };
        writer.begin(*track, interval.start, label);
        *until = interval.end;
        writer.end(*track, interval.end);
    }
}
