//! Where a value came from: `who-wrote`, `why` and `first-nan`.

mod floats;
mod flow;
mod moves;
mod terms;
mod writes;

use std::collections::{HashMap, HashSet};

use warpsim_sim::memory::Writes;

pub(super) use terms::type_of;
pub(super) use writes::{toucher, writes_memory};

use super::place::{Place, Store, Thread};
use super::{Debugger, Words, view};
use crate::Result;
use crate::number::{Type, parse};
use crate::replay::{Player, Timeline};
use flow::Input;
use writes::{Write, last_write};

const DEFAULT_DEPTH: u64 = 10;
/// Deeper trees are cut off, which also bounds the recursion.
const MOST_DEPTH: u64 = 200;
/// Past so many values, none is followed further.
const MOST_NODES: usize = 300;
/// So many earlier launches stay open, each with so many bytes of checkpoints at most.
const KEPT_OPEN: (usize, usize) = (2, 32 << 20);

/// Where in global memory each launch that has been searched may have written.
pub(super) type Footprints = HashMap<usize, Writes>;

enum Origin {
    /// With the timeline of its launch, if that is an earlier one.
    Written(Write, Option<Box<Timeline>>),
    Other(String),
}

/// One question's search.
struct Search<'a> {
    player: &'a mut Player,
    footprints: &'a mut Footprints,
    earlier: Vec<Timeline>,
    out: &'a mut String,
    /// The writes that have been followed, by launch and moment.
    seen: HashSet<(usize, u64, Place)>,
    nodes: usize,
    depth: u64,
}

fn describe(timeline: &Timeline, write: &Write) -> String {
    let (line, warp) = (timeline.code.line(write.index), write.position.warp);
    let place = line.place().map_or(String::new(), |it| format!(", {it}"));
    let lane = write.lane;
    let thread = view::thread(timeline, Thread { warp, lane });
    format!("{line}  at {}, {thread}{place}", write.position)
}

impl Search<'_> {
    /// An earlier launch, at its end.
    fn open(&mut self, launch: usize) -> Result<Timeline> {
        let mut timeline = match self.earlier.iter().position(|it| it.number == launch) {
            Some(at) => self.earlier.remove(at),
            None => self.player.timeline(launch)?,
        };
        timeline.limit_checkpoints(KEPT_OPEN.1);
        self.player.finish(&mut timeline)?;
        self.footprints
            .extend(timeline.writes().map(|it| (launch, it)));
        Ok(timeline)
    }

    fn put_by(&mut self, timeline: Timeline) {
        self.earlier.insert(0, timeline);
        self.earlier.truncate(KEPT_OPEN.0);
    }

    /// Where a place got the `value` that it has now.
    fn origin(&mut self, timeline: &mut Timeline, place: Place, bytes: u32) -> Result<Origin> {
        let (now, value) = (timeline.now(), timeline.look(|it| place.get(it, bytes)));
        if let Some(write) = last_write(timeline, place, bytes, now)? {
            return Ok(Origin::Written(write, None));
        }
        let address = match place {
            Place::Memory(Store::Global, address) => address,
            Place::Memory(Store::Constant(_), _) => {
                return Ok(Origin::Other("set by the launch".into()));
            }
            _ => return Ok(Origin::Other("never written by an instruction".into())),
        };
        let mut next = timeline.number;
        for launch in (0..timeline.number).rev() {
            let pages = |at: usize| Some(&self.player.trace.launches[at].buffer_at(address)?.pages);
            let Some(own) = pages(launch) else { continue };
            let footprint = self.footprints.get(&launch);
            let is_untouched =
                footprint.is_some_and(|it| !it.overlaps(address..address + u64::from(bytes)));
            if !is_untouched || pages(next) != Some(own) {
                let mut earlier = self.open(launch)?;
                if earlier.look(|it| place.get(it, bytes)) != value {
                    break;
                }
                let end = earlier.now();
                match last_write(&mut earlier, place, bytes, end)? {
                    Some(write) => return Ok(Origin::Written(write, Some(earlier.into()))),
                    None => self.put_by(earlier),
                }
            }
            next = launch;
        }
        Ok(Origin::Other(format!(
            "an input: the host put it there before launch {next}"
        )))
    }

    /// Shows a value as it is at the timeline's moment, and then what it was made from.
    fn node(
        &mut self,
        timeline: &mut Timeline,
        (place, ty): (Place, Type),
        role: &str,
        level: u64,
    ) -> Result<()> {
        let bits = timeline.look(|stepper| place.get(stepper, ty.bytes));
        let (indent, colon) = (
            "  ".repeat(level as usize),
            if role.is_empty() { "" } else { ": " },
        );
        let name = place.name(&timeline.code, &timeline.record, ty);
        let line = |ty: Type, origin: &str| {
            let value = bits.map_or("?".into(), |bits| ty.show(bits));
            format!("{indent}{role}{colon}{name} = {value}  <- {origin}\n")
        };
        self.nodes += 1;
        let (write, mut earlier) = match self.origin(timeline, place, ty.bytes)? {
            Origin::Written(write, earlier) => (write, earlier),
            Origin::Other(text) => {
                *self.out += &line(ty, &text);
                return Ok(());
            }
        };
        let timeline = earlier.as_deref_mut().unwrap_or(timeline);
        let made = timeline
            .code
            .ops(write.index)
            .iter()
            .rev()
            .find_map(floats::result);
        let ty = made
            .filter(|&made| (ty, made) == (Type::B32, Type::F32))
            .unwrap_or(ty);
        *self.out += &line(ty, &describe(timeline, &write));
        timeline.seek(write.time)?;
        let inputs = flow::inputs(timeline, &write, place, ty)?;
        let is_cut = level >= self.depth || self.nodes > MOST_NODES;
        let key = (timeline.number, write.time, place);
        if !inputs.is_empty() && (self.seen.contains(&key) || is_cut) {
            let text = if self.seen.contains(&key) {
                "(as above)"
            } else {
                "..."
            };
            *self.out += &format!("{indent}  {text}\n");
        } else {
            self.seen.insert(key);
            for input in inputs {
                match input {
                    Input::Place(place, ty, role) => {
                        timeline.seek(write.time)?;
                        self.node(timeline, (place, ty), &role, level + 1)?
                    }
                    Input::Note(text) => *self.out += &format!("{indent}  {text}\n"),
                }
            }
        }
        earlier.into_iter().for_each(|it| self.put_by(*it));
        Ok(())
    }
}

impl Debugger {
    /// Lends a search for a place that has a value now, and comes back.
    fn search(
        &mut self,
        text: &str,
        work: impl Fn(&mut Search, &mut Timeline, (Place, Type), u64) -> Result<()>,
    ) -> Result<()> {
        self.looking(|this| {
            let (place, ty) = this.place(text)?;
            let bits = this.timeline.look(|it| place.read(it, ty.bytes))?;
            let mut search = Search {
                player: &mut this.player,
                footprints: &mut this.footprints,
                earlier: Vec::new(),
                out: &mut this.out,
                seen: HashSet::new(),
                nodes: 0,
                depth: DEFAULT_DEPTH,
            };
            (this.timeline).excursion(|timeline| work(&mut search, timeline, (place, ty), bits))
        })
    }

    pub(super) fn who_wrote(&mut self, words: Words) -> Result<()> {
        self.search(words.rest, |search, timeline, (place, ty), bits| {
            let text = match search.origin(timeline, place, ty.bytes)? {
                Origin::Written(write, earlier) => {
                    let timeline = earlier.as_deref().unwrap_or(timeline);
                    format!("written by {}", describe(timeline, &write))
                }
                Origin::Other(text) => text,
            };
            *search.out += &format!("{} = {}\n{text}\n", words.rest, ty.show(bits));
            Ok(())
        })
    }

    pub(super) fn why(&mut self, words: Words) -> Result<()> {
        let depth = match words.format {
            "" => DEFAULT_DEPTH,
            text => parse(text)?.min(MOST_DEPTH),
        };
        self.search(words.rest, |search, timeline, value, _| {
            search.depth = depth;
            search.node(timeline, value, "", 0)
        })
    }
}
