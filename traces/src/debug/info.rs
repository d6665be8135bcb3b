//! `info`. What it prints depends only on the position and the focus.

use std::collections::BTreeSet;

use warpsim_sim::ir::{AsyncOp, BLOCK_STRIDE, MicroOp};
use warpsim_sim::stepper::{Pending, WarpId};
use warpsim_sim::{Awaited, PhaseBarrier};

use super::place::{GONE, Place, Store, absence};
use super::{Debugger, Words, choose};
use crate::number::{Type, members, ranges};
use crate::replay::{Value, lanes_of_next};
use crate::{Result, show};

type Topic = fn(&mut Debugger, &str) -> Result<()>;

pub const TOPICS: &[(&str, Topic)] = &[
    ("registers", Debugger::registers),
    ("locals", Debugger::locals),
    ("descriptors", Debugger::descriptors),
    ("warps", Debugger::warps),
    ("scoreboard", Debugger::scoreboard),
    ("barriers", Debugger::barriers),
    ("mbarriers", Debugger::mbarriers),
    ("pending", Debugger::pending),
    ("findings", Debugger::findings),
    ("args", Debugger::arguments),
    ("launches", Debugger::launches),
    ("breakpoints", Debugger::breakpoints),
    ("position", Debugger::position),
];

fn phase(state: PhaseBarrier) -> String {
    let PhaseBarrier {
        expected,
        pending,
        bytes,
        odd_phase,
    } = state;
    format!(
        "phase {}, waiting for {pending} of {expected} arrivals and {bytes} bytes",
        u8::from(odd_phase)
    )
}

fn awaited(awaited: &Awaited) -> String {
    match awaited {
        Awaited::Barrier {
            id,
            arrived,
            expected,
            ..
        } => format!("barrier {id} ({arrived} of {expected} threads)"),
        Awaited::Lanes(lanes) => format!("lanes {}", ranges(*lanes)),
        Awaited::Phase { address, state } => {
            format!("the mbarrier at {address:#x} ({})", phase(*state))
        }
        Awaited::Cluster { .. } => "the cluster's barrier".into(),
        Awaited::Team { missing_warps } => {
            format!("warps {missing_warps:?} to issue a matrix operation")
        }
        Awaited::Registers => "registers".into(),
        Awaited::Change => "a change in memory".into(),
        Awaited::Nothing => "its turn to run".into(),
        Awaited::TensorColumns => "tensor memory".into(),
    }
}

impl Debugger {
    pub(super) fn info(&mut self, words: Words) -> Result<()> {
        let text = words
            .rest
            .strip_prefix("cuda ")
            .unwrap_or(words.rest)
            .trim_start();
        let (word, rest) = text.split_at(text.find([' ', '/']).unwrap_or(text.len()));
        // These are gdb's, and its abbreviations.
        let word = match word {
            "b" | "break" | "watchpoints" => "breakpoints",
            "threads" => "warps",
            "all-registers" => "registers",
            "kernels" => "launches",
            "line" | "frame" => "position",
            "" => {
                return self.help(Words {
                    rest: "info",
                    ..words
                });
            }
            other => other,
        };
        let name = choose("topic", word, TOPICS.iter().map(|it| it.0))?;
        TOPICS
            .iter()
            .filter(|it| it.0 == name)
            .try_for_each(|it| it.1(self, rest))
    }

    fn position(&mut self, _: &str) -> Result<()> {
        self.show_location();
        let (now, all) = (self.timeline.now(), self.timeline.record.instructions);
        self.say(format_args!(
            "The launch has executed {now} of its {all} instructions."
        ));
        Ok(())
    }

    fn launches(&mut self, _: &str) -> Result<()> {
        self.out += &show::launches(&self.player.trace);
        Ok(())
    }

    /// `[/FORMAT] [NAME..]`.
    fn registers(&mut self, text: &str) -> Result<()> {
        let (formats, names): (Vec<_>, Vec<_>) = text
            .split_whitespace()
            .partition(|word| word.starts_with('/'));
        let ty = Type::B32.formatted(formats.first().map_or("", |format| &format[1..]))?;
        let (code, warp) = (self.timeline.code.clone(), self.focus.warp);
        let named = |name: &&str| {
            let found = code
                .registers
                .iter()
                .find(|it| it.name.eq_ignore_ascii_case(name.trim_start_matches('$')));
            found.ok_or_else(|| input!("there is no register `{name}`"))
        };
        let chosen = match names.is_empty() {
            true => Vec::from_iter(&code.registers),
            false => names.iter().map(named).collect::<Result<Vec<_>>>()?,
        };
        if ty.bytes > 4 {
            return Err(input!("a register has 4 bytes; `print` shows pairs"));
        }
        self.looking(|this| {
            this.timeline.look(|stepper| {
                match absence(stepper, warp) {
                    _ if stepper.warp(warp).is_some() => {}
                    GONE => return Err(input!("the warp in focus {GONE}")),
                    state => this.out += &format!("The warp in focus {state}.\n"),
                }
                for register in chosen.iter().filter(|_| stepper.warp(warp).is_some()) {
                    let value = Value::read(stepper, &code, warp, register);
                    let value = value.map(|value| value.show(!0, ty));
                    let value = value.or((!names.is_empty()).then(|| "unused".into()));
                    (this.out).extend(value.map(|value| format!("{:<5} {value}\n", register.name)));
                }
                Ok(())
            })
        })
    }

    /// Where a warp is, and what it waits for.
    pub(super) fn warp_state(&mut self, id: WarpId) -> String {
        let code = self.timeline.code.clone();
        let count = self.timeline.position(id).map_or(0, |it| it.count);
        self.timeline.look(|stepper| match stepper.warp(id) {
            None => absence(stepper, id).into(),
            Some(state) if state.has_exited => format!("has exited after {count}"),
            Some(state) if state.is_ready => {
                let parked = state.parked.iter().map(|&(lanes, next)| {
                    format!("; lanes {} at {:#x}", ranges(lanes), code.line(next).offset)
                });
                let (lanes, line) = (ranges(state.active), code.line(state.next));
                let parked = String::from_iter(parked);
                format!("after {count}, lanes {lanes} at {line}{parked}")
            }
            Some(_) => {
                let waiters = stepper.waiters(id).into_iter().map(|it| {
                    let at = code.line(code.find(it.instruction).unwrap_or(0)).offset;
                    let (lanes, what) = (ranges(it.lanes), awaited(&it.waits_for));
                    format!(", lanes {lanes} wait at {at:#x} for {what}")
                });
                format!("after {count}{}", String::from_iter(waiters))
            }
        })
    }

    /// Those of the block in focus, or with `all`, of each block that has started and not left.
    fn warps(&mut self, text: &str) -> Result<()> {
        let blocks = match text.trim() {
            "all" => self.timeline.look(|stepper| stepper.blocks()),
            "" => vec![self.focus.warp.block],
            other => return Err(input!("`info warps` takes `all` or nothing, not `{other}`")),
        };
        for block in blocks {
            for warp in 0..self.timeline.warps() {
                let id = WarpId { block, warp };
                let mark = if id == self.focus.warp { '*' } else { ' ' };
                let state = self.warp_state(id);
                self.say(format_args!("{mark} block {block} warp {warp}: {state}"));
            }
        }
        Ok(())
    }

    fn barriers(&mut self, _: &str) -> Result<()> {
        let block = self.focus.warp.block;
        for it in self.timeline.look(|stepper| stepper.barriers(block)) {
            let lacks = it.threads.map_or(
                format!("waits for warps {}", ranges(it.missing)),
                |threads| format!("needs {threads} threads"),
            );
            self.say(format_args!(
                "barrier {}: warps {} have arrived; it {lacks}",
                it.id,
                ranges(it.arrived)
            ));
        }
        self.or_say("No warp of the block is at a barrier.")
    }

    /// A phase barrier is any word that is used as one, so this replays the block to find them.
    fn mbarriers(&mut self, _: &str) -> Result<()> {
        let (code, block, now) = (
            self.timeline.code.clone(),
            self.focus.warp.block,
            self.timeline.now(),
        );
        let operand = |op: &MicroOp| match op {
            MicroOp::Async(it)
                if matches!(
                    it.op,
                    AsyncOp::Arrive { .. } | AsyncOp::ArriveAfter { .. } | AsyncOp::TestPhase
                ) =>
            {
                Some(it.src[0])
            }
            _ => None,
        };
        let strides = code.strides(|index| code.ops(index).iter().any(|op| operand(op).is_some()));
        let mut offsets = BTreeSet::from_iter(
            self.timeline
                .look(|it| it.pending(block))
                .iter()
                .filter_map(|it| it.barrier),
        );
        self.timeline.excursion(|timeline| {
            let first = WarpId { block, warp: 0 };
            timeline.search_back(
                now,
                |machine, launch| machine.executed(launch, first) == Some(0),
                |stepper, most| {
                    let (warp, (index, lanes)) =
                        (stepper.machine().running(), lanes_of_next(stepper, &code));
                    let stride = if warp.block == block {
                        strides[index as usize]
                    } else {
                        most
                    };
                    stepper.advance(stride.clamp(1, most));
                    for src in code
                        .ops(index)
                        .iter()
                        .filter_map(operand)
                        .filter(|_| stride == 0)
                    {
                        offsets.extend(
                            members(lanes)
                                .filter_map(|lane| stepper.source(warp, src, lane as usize)),
                        );
                    }
                    None::<()>
                },
            )
        })?;
        for offset in BTreeSet::from_iter(offsets.iter().map(|address| address % BLOCK_STRIDE)) {
            if let Some(word) = self
                .timeline
                .look(|it| Place::Memory(Store::Shared(block), offset.into()).get(it, 8))
            {
                self.say(format_args!(
                    "shared[{offset:#x}]: {}",
                    phase(PhaseBarrier::from_word(word))
                ));
            }
        }
        self.or_say("The block has used no mbarrier.")
    }

    fn pending(&mut self, _: &str) -> Result<()> {
        let (code, block) = (self.timeline.code.clone(), self.focus.warp.block);
        let mut all = self.timeline.look(|stepper| stepper.pending(block));
        // A tile is held in many pieces.
        all.dedup_by(|next, last| {
            let key = |it: &Pending| (it.instruction, it.warp, it.writes, it.is_tensor, it.barrier);
            let end = last.runs.iter().map(|run| run.end).max();
            let joins =
                key(next) == key(last) && next.runs.iter().any(|run| Some(run.start) <= end);
            last.runs
                .extend(next.runs.iter().filter(|_| joins).cloned());
            joins
        });
        for it in all {
            let start = it.runs.iter().map(|run| run.start).min().unwrap_or(0);
            let end = it.runs.iter().map(|run| run.end).max().unwrap_or(0);
            let place = if it.is_tensor {
                format!("tensor columns {start}..{end}")
            } else {
                format!("shared {start:#x}..{end:#x}")
            };
            let barrier = it.barrier.map_or(String::new(), |at| {
                format!(", and tells the mbarrier at {at:#x}")
            });
            let (verb, WarpId { block, warp }) =
                (if it.writes { "writes" } else { "reads" }, it.warp);
            self.say(format_args!(
                "{} of block {block} warp {warp} {verb} {place}{barrier}",
                code.line(it.instruction)
            ));
        }
        self.or_say("No asynchronous work is pending.")
    }
}
