//! The debugger engine: a line of text in, and text out. `docs/debugger.md` describes the commands.

mod descriptors;
mod expression;
mod findings;
mod history;
mod info;
mod motion;
mod panes;
mod place;
mod points;
mod provenance;
mod query;
mod resume;
mod values;
mod view;

use std::fmt::Write;

use warpsim_sim::stepper::Stepper;
pub use warpsim_sim::stepper::WarpId;

use crate::replay::{Player, Timeline};
use crate::{Error, Result, show};
use expression::{Expression, Scope};
pub use panes::{Elements, Halt, Spot};
pub use place::Thread;
use points::{Point, Sense};

/// What follows a command's name: a format after a slash, and the rest.
#[derive(Clone, Copy)]
struct Words<'a> {
    format: &'a str,
    rest: &'a str,
}

type Run = fn(&mut Debugger, Words) -> Result<()>;

/// Each command's names, its help and its work.
#[rustfmt::skip]
const COMMANDS: &[(&str, &str, Run)] = &[
    ("break b", "*ADDRESS | [FILE:]LINE | FUNCTION | kernel NAME | opcode NAME  [if CONDITION]", Debugger::add_breakpoint),
    ("tbreak tb", "the same, for one stop", Debugger::add_temporary),
    ("watch", "EXPR [if CONDITION]: stop when a register or a location changes", |it, words| it.add_watchpoint(words, Sense::Change)),
    ("rwatch", "EXPR [if CONDITION]: stop when a location is loaded", |it, words| it.add_watchpoint(words, Sense::Read)),
    ("awatch", "EXPR [if CONDITION]: stop when it is loaded or stored to", |it, words| it.add_watchpoint(words, Sense::Access)),
    ("delete d", "[NUMBER..]: remove breakpoints and watchpoints", Debugger::delete),
    ("disable", "[NUMBER..]", |it, words| it.enable(words, false)),
    ("enable", "[NUMBER..]", |it, words| it.enable(words, true)),
    ("condition", "NUMBER [CONDITION]: change or remove a condition", Debugger::condition),
    ("ignore", "NUMBER COUNT: pass over so many of its stops", Debugger::ignore),
    ("run r", "go to the start, and continue", Debugger::run),
    ("start starti", "go to the start", |it, words| it.goto(Words { rest: "start", ..words })),
    ("step s stepi si", "[N]: machine instructions of the warp in focus", Debugger::step),
    ("next n", "[N]: source lines, over calls", Debugger::next),
    ("nexti ni", "[N]: machine instructions, over calls", Debugger::next_instruction),
    ("continue c", "[N]: to a breakpoint, a watchpoint, a fault or the end", Debugger::resume),
    ("until u advance", "*ADDRESS | [FILE:]LINE: continue until the warp in focus is there", Debugger::until),
    ("finish fin", "out of the function, or to the warp's exit", Debugger::finish),
    ("reverse-step rs reverse-stepi rsi", "[N]", Debugger::reverse_step),
    ("reverse-next rn", "[N]", Debugger::reverse_next),
    ("reverse-nexti rni", "[N]", Debugger::reverse_next_instruction),
    ("reverse-continue rc", "[N]: to a breakpoint, a watchpoint or the start", Debugger::reverse_resume),
    ("reverse-finish", "to the call, or to the warp's start", Debugger::reverse_finish),
    ("goto", "LAUNCH:BLOCK:WARP:COUNT | launch N | start | end | finding [N]", Debugger::goto),
    ("focus cuda", "[block B] [warp W] [lane L] [thread T]", Debugger::focus),
    ("info i", "registers | locals | descriptors | warps | scoreboard | barriers | mbarriers | pending | findings | args | launches | breakpoints | position", Debugger::info),
    ("print p", "[/FORMAT] EXPR[@COUNT]; the formats matrix, instruction, tensormap and buffer show fields", Debugger::print),
    ("display", "[/FORMAT] EXPR: print it at each stop", Debugger::display),
    ("undisplay", "[NUMBER..]", Debugger::undisplay),
    ("x", "[/COUNT FORMAT] EXPR: memory", Debugger::examine),
    ("disassemble disas", "[ADDRESS | all]: the code round the warp in focus", Debugger::disassemble),
    ("list l", "[[FILE:]LINE]: source", Debugger::list),
    ("backtrace bt where", "the calls that the lane in focus is in", Debugger::backtrace),
    ("who-wrote", "EXPR: the last write to a register or a location", Debugger::who_wrote),
    ("why", "[/DEPTH] EXPR: where its value came from, as a tree", Debugger::why),
    ("first-nan", "go to the instruction that first made a NaN", Debugger::first_nan),
    ("echo", "TEXT", Debugger::echo),
    ("help h", "[COMMAND]", Debugger::help),
];

/// gdb's commands that have no meaning here, and what to say to them.
const ABSENT: [(&str, &str); 3] = [
    ("set call jump return", "a recording cannot be changed"),
    (
        "up down frame",
        "`reverse-finish` goes to the caller, as it was at the call",
    ),
    ("thread", "write `focus thread T`, or `focus warp W`"),
];

pub struct Debugger {
    player: Player,
    timeline: Timeline,
    focus: Thread,
    points: Vec<Point>,
    points_made: u32,
    /// The number of the breakpoint or watchpoint that the last command stopped at.
    hit: Option<u32>,
    /// The format and the expression of each `display` that is left.
    displays: Vec<Option<(String, String)>>,
    footprints: provenance::Footprints,
    /// What the command that is running has printed.
    out: String,
}

/// The one of `names` that is `word`, or else the only one that starts with it.
fn choose<'a>(
    what: &str,
    word: &str,
    names: impl Iterator<Item = &'a str> + Clone,
) -> Result<&'a str> {
    let starting = Vec::from_iter(names.clone().filter(|name| name.starts_with(word)));
    match starting[..] {
        _ if let Some(name) = starting.iter().find(|&&name| name == word) => Ok(name),
        [only] => Ok(only),
        [] => Err(input!("unknown {what} `{word}`; try `help`")),
        _ => Err(input!("which {what}? {}", starting.join(", "))),
    }
}

fn command(word: &str) -> Result<&'static (&'static str, &'static str, Run)> {
    if let Some((_, advice)) = ABSENT
        .iter()
        .find(|it| it.0.split(' ').any(|name| name == word))
    {
        return Err(input!("there is no `{word}`: {advice}"));
    }
    let named = |name: &str| {
        COMMANDS
            .iter()
            .find(|it| it.0.split(' ').any(|alias| alias == name))
    };
    let found = named(word).map_or_else(
        || choose("command", word, command_names()).map(named),
        |it| Ok(Some(it)),
    )?;
    Ok(found.expect("the name is in the table"))
}

fn command_names() -> impl Iterator<Item = &'static str> + Clone {
    COMMANDS.iter().filter_map(|it| it.0.split(' ').next())
}

impl Debugger {
    /// Stopped before the first instruction of the first launch.
    pub fn new(mut player: Player) -> Result<Debugger> {
        Ok(Debugger {
            timeline: player.timeline(0)?,
            player,
            focus: Thread::default(),
            points: Vec::new(),
            points_made: 0,
            hit: None,
            displays: Vec::new(),
            footprints: Default::default(),
            out: String::new(),
        })
    }

    /// What a person should see first.
    pub fn greeting(&mut self) -> String {
        self.out = show::launch(0, &self.timeline.record);
        self.show_location();
        std::mem::take(&mut self.out)
    }

    /// Runs a command, and gives what it printed. It fails too if a launch has just been found to
    /// differ from its recording.
    pub fn execute(&mut self, line: &str) -> (String, Result<()>) {
        let line = line.trim();
        self.hit = None;
        if line.is_empty() || line.starts_with('#') {
            return (String::new(), Ok(()));
        }
        let (name, rest) = line.split_at(line.find([' ', '\t', '/']).unwrap_or(line.len()));
        let (format, rest) = match rest.trim_start().strip_prefix('/').filter(|_| {
            !matches!(
                name,
                "b" | "break" | "tb" | "tbreak" | "u" | "until" | "advance" | "l" | "list" | "echo"
            )
        }) {
            Some(rest) => rest.split_once(char::is_whitespace).unwrap_or((rest, "")),
            None => ("", rest),
        };
        let rest = rest.trim();
        let mut result = command(name).and_then(|it| it.2(self, Words { format, rest }));
        if result == Err(Error::Interrupted) {
            self.arrive();
        }
        let divergences = self.player.take_divergences();
        if !divergences.is_empty() {
            result = Err(Error::Input(divergences.join("\n")));
        }
        (std::mem::take(&mut self.out), result)
    }

    /// The words that may follow `before` in a command.
    pub fn completions(before: &str) -> Vec<&'static str> {
        let name = command(before.trim())
            .ok()
            .and_then(|it| it.0.split(' ').next());
        match name {
            _ if before.trim().is_empty() => command_names().chain(["quit"]).collect(),
            Some("help") => command_names().collect(),
            Some("info") => info::TOPICS.iter().map(|it| it.0).collect(),
            Some("goto") => vec!["launch", "start", "end", "finding"],
            Some("break" | "tbreak") => vec!["kernel", "opcode"],
            Some("focus") => vec!["block", "warp", "lane", "thread"],
            _ => vec![
                "arg0",
                "threadIdx.x",
                "blockIdx.x",
                "global[",
                "shared[",
                "local[",
                "constant[",
                "tmem[",
            ],
        }
    }

    fn help(&mut self, words: Words) -> Result<()> {
        let chosen = match words.rest {
            "" => COMMANDS,
            name => std::slice::from_ref(command(name)?),
        };
        for (names, help, _) in chosen {
            self.say(format_args!(
                "{:<20} {help}",
                Vec::from_iter(names.split(' ').take(2)).join(", ")
            ));
        }
        Ok(())
    }

    fn echo(&mut self, words: Words) -> Result<()> {
        let text = words.rest.replace(r"\n", "\n");
        self.say(text.strip_suffix('\n').unwrap_or(&text));
        Ok(())
    }

    fn say(&mut self, line: impl std::fmt::Display) {
        let _ = writeln!(self.out, "{line}");
    }

    /// Lends the names of the thread in focus.
    fn with_scope<T>(&mut self, work: impl FnOnce(Scope) -> T) -> T {
        let (code, record, thread) = (
            self.timeline.code.clone(),
            self.timeline.record.clone(),
            self.focus,
        );
        self.timeline.look(|stepper| {
            work(Scope {
                stepper,
                code: &code,
                record: &record,
                thread,
            })
        })
    }

    /// The place that an expression names, and its type.
    fn place(&mut self, text: &str) -> Result<(place::Place, crate::number::Type)> {
        let expression = Expression::parse(text)?;
        let value = self.with_scope(|scope| scope.find(&expression))?;
        let place = value.place.ok_or_else(|| match value.kind {
            expression::Kind::Aggregate(..) => input!("`{text}` has parts: name one"),
            _ => input!("`{text}` is no register or location"),
        })?;
        Ok((place, value.ty))
    }

    /// Answers a question. If that needs a block which has left, it is answered as of its last moment.
    fn looking(&mut self, question: impl Fn(&mut Debugger) -> Result<()>) -> Result<()> {
        let (length, now, block) = (self.out.len(), self.timeline.now(), self.focus.warp.block);
        match question(self) {
            Err(Error::Input(text)) if text.contains(place::GONE) => self.out.truncate(length),
            answer => return answer,
        }
        let step = |stepper: &mut Stepper, most| {
            let is_own = stepper.machine().running().block == block;
            stepper.advance(most);
            is_own.then(|| stepper.machine().now().saturating_sub(1))
        };
        let first = WarpId { block, warp: 0 };
        // The search starts from the first checkpoint without the block, rather than from now.
        let left = self
            .timeline
            .first_checkpoint(|machine, launch| machine.executed(launch, first).is_none());
        let last = self.timeline.search_back(now.min(left), |_, _| false, step);
        let answer = last.and_then(|last| {
            self.timeline
                .seek(last.ok_or_else(|| input!("block {block} never ran"))?)?;
            self.say(format_args!(
                "Block {block} has exited. This is as of its last instruction."
            ));
            question(self)
        });
        self.timeline.seek(now).and(answer)
    }

    /// Goes to the start of a launch, unless it is in that one.
    fn open(&mut self, launch: usize) -> Result<()> {
        if launch != self.timeline.number {
            if self.timeline.machine().has_ended() {
                self.player.finish(&mut self.timeline)?;
            }
            self.timeline = self.player.timeline(launch)?;
            self.focus = Thread::default();
        }
        Ok(())
    }

    fn set_focus(&mut self, warp: WarpId) {
        if warp != self.focus.warp {
            let active = self
                .timeline
                .look(|stepper| stepper.warp(warp))
                .map_or(0, |it| it.active);
            self.focus = Thread {
                warp,
                lane: active.trailing_zeros() % 64,
            };
        }
    }
}
