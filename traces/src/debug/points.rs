//! Setting breakpoints and watchpoints.

use std::path::Path;

use warpsim_sim::ir::MicroOp;
use warpsim_sim::stepper::WarpId;

use super::expression::{Expression, Scope};
use super::place::{Place, Store};
use super::{Debugger, Words};
use crate::Result;
use crate::file::Record;
use crate::number::{Type, parse};
use crate::replay::Code;

#[derive(Clone, Copy, PartialEq)]
pub enum Sense {
    Change,
    Read,
    Access,
}

#[derive(Clone)]
pub enum Trigger {
    Address(u64),
    /// The end of a file's path, and a line.
    Line(String, u64),
    Kernel(String),
    Function(String),
    Opcode(String),
    /// With the launch that it was set in, past which only global memory lasts.
    Watch(Sense, Place, Type, usize),
}

pub struct Point {
    pub number: u32,
    pub trigger: Trigger,
    /// The trigger and the condition, as they were typed.
    pub text: String,
    pub condition: Option<(String, Expression)>,
    /// The only warp that stops at it.
    pub warp: Option<WarpId>,
    pub is_enabled: bool,
    pub is_temporary: bool,
    /// How many more stops to pass over.
    pub ignored: u64,
}

/// Whether `wanted` is a function's name, with or without its namespaces and template arguments.
fn is_named(full: &str, wanted: &str) -> bool {
    let bare = full.split('<').next().unwrap_or_default();
    [full, bare, bare.rsplit("::").next().unwrap_or_default()].contains(&wanted)
}

/// Where the second source line of an instruction's function starts, so that its parameters are in
/// place. If it may branch before that, this is its first instruction.
fn past_prologue(code: &Code, index: u32) -> u32 {
    let is_own = |at: &u32| code.line(*at).function == code.line(index).function;
    let first = (0..=index).rev().take_while(is_own).last().unwrap_or(index);
    let is_straight =
        |&at: &u32| at == first || !matches!(code.ops(at - 1).last(), Some(MicroOp::Control(_)));
    let mut own = (first..code.target.lines.len() as u32)
        .take_while(is_own)
        .take_while(is_straight);
    let is_later = |at: &u32| {
        code.line(*at).source.is_some() && code.line(*at).source != code.line(first).source
    };
    own.find(is_later).unwrap_or(first)
}

impl Trigger {
    /// Whether it stops before this instruction. A line stops at each stretch of its instructions.
    pub fn is_at(&self, code: &Code, record: &Record, index: u32) -> bool {
        let (line, before) = (
            code.line(index),
            index.checked_sub(1).map(|at| code.line(at)),
        );
        match self {
            Trigger::Address(address) => line.offset == *address,
            Trigger::Line(file, number) => {
                let is_it =
                    |(path, at): &(String, u64)| at == number && Path::new(path).ends_with(file);
                line.source.as_ref().is_some_and(is_it)
                    && before.is_none_or(|it| it.source != line.source)
            }
            Trigger::Kernel(name) => {
                line.address == code.program().entry
                    && (record.kernel == *name || is_named(&record.name, name))
            }
            Trigger::Function(name) => {
                is_named(&line.function, name) && index == past_prologue(code, index)
            }
            Trigger::Opcode(opcode) => line.is(opcode),
            Trigger::Watch(..) => false,
        }
    }
}

impl Debugger {
    /// A misspelt name would otherwise be a condition that is never true.
    pub(super) fn check_names(&mut self, expression: &Expression) -> Result<()> {
        for name in expression.names() {
            let mut is_known = self.with_scope(|scope| scope.knows(name));
            for launch in 0..self.player.trace.launches.len() {
                if is_known {
                    break;
                }
                let (code, record) = (
                    self.player.code(launch)?,
                    self.player.trace.launches[launch].clone(),
                );
                let symbols = code
                    .target
                    .symbols
                    .variables
                    .iter()
                    .map(|it| it.name.as_str());
                let mut names = symbols
                    .chain((0..record.arguments.len()).flat_map(|at| code.parameter_name(at)));
                is_known = names.any(|it| it == name)
                    || self.with_scope(|scope| {
                        Scope {
                            record: &record,
                            ..scope
                        }
                        .knows(name)
                    });
            }
            if !is_known {
                return Err(input!(
                    "`{name}` is no register, argument, buffer or variable"
                ));
            }
        }
        Ok(())
    }

    fn parse_condition(&mut self, text: &str) -> Result<(String, Expression)> {
        let expression = Expression::parse(text)?;
        self.check_names(&expression)?;
        Ok((text.trim().into(), expression))
    }

    fn make_point(
        &mut self,
        words: Words,
        trigger: impl FnOnce(&mut Debugger, &str) -> Result<Trigger>,
    ) -> Result<Point> {
        let whole = format!(" {}", words.rest.replace(" if(", " if ("));
        let (text, condition) = whole
            .split_once(" if ")
            .map_or((&*whole, None), |it| (it.0, Some(it.1)));
        Ok(Point {
            trigger: trigger(self, text.trim())?,
            condition: condition
                .map(|text| self.parse_condition(text))
                .transpose()?,
            number: 0,
            text: text.trim().into(),
            warp: None,
            is_enabled: true,
            is_temporary: false,
            ignored: 0,
        })
    }

    fn add_point(&mut self, mut point: Point) -> Result<()> {
        self.points_made += 1;
        point.number = self.points_made;
        self.say(&point);
        self.points.push(point);
        Ok(())
    }

    /// Whether any launch has an instruction that it stops at.
    fn is_reachable(&mut self, trigger: &Trigger) -> Result<bool> {
        for launch in 0..self.player.trace.launches.len() {
            let (code, record) = (
                self.player.code(launch)?,
                &self.player.trace.launches[launch],
            );
            if (0..code.target.lines.len()).any(|index| trigger.is_at(&code, record, index as u32))
            {
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn breakpoint(&mut self, words: Words) -> Result<Point> {
        /// A line with no code gives way to one of so many after it.
        const NEARBY: u64 = 8;
        let mut moved = None;
        let mut point = self.make_point(words, |this, text| {
            let is_line = text.rsplit(':').next().is_some_and(|it| parse(it).is_ok());
            let choices = match text.split_once(' ').map(|it| (it.0, it.1.trim())) {
                Some(("kernel", name)) => vec![Trigger::Kernel(name.into())],
                Some(("opcode", name)) => vec![Trigger::Opcode(name.into())],
                _ if text.is_empty() => {
                    let address = this.timeline.code.clone().line(this.instruction()?).offset;
                    moved = Some(format!("*{address:#x}"));
                    vec![Trigger::Address(address)]
                }
                _ if text.starts_with('*') || text.starts_with("0x") => {
                    let address = Expression::parse(text.trim_start_matches('*'))?;
                    vec![Trigger::Address(
                        this.with_scope(|scope| scope.value(&address))?.bits,
                    )]
                }
                _ if is_line => {
                    let (file, first) = this.source_line(text)?;
                    let lines = first..first.saturating_add(NEARBY);
                    lines
                        .map(|line| Trigger::Line(file.clone(), line))
                        .collect()
                }
                _ => vec![Trigger::Kernel(text.into()), Trigger::Function(text.into())],
            };
            for (at, trigger) in choices.into_iter().enumerate() {
                if this.is_reachable(&trigger)? {
                    if let (1.., Trigger::Line(file, line)) = (at, &trigger) {
                        moved = Some(format!(
                            "{}:{line}",
                            file.rsplit('/').next().unwrap_or(file)
                        ));
                    }
                    return Ok(trigger);
                }
            }
            Err(input!(
                "no kernel of the trace has an instruction at `{text}`"
            ))
        })?;
        point.text = moved.unwrap_or(point.text);
        Ok(point)
    }

    pub(super) fn add_breakpoint(&mut self, words: Words) -> Result<()> {
        let point = self.breakpoint(words)?;
        self.add_point(point)
    }

    pub(super) fn add_temporary(&mut self, words: Words) -> Result<()> {
        let point = self.breakpoint(words)?;
        self.add_point(Point {
            is_temporary: true,
            ..point
        })
    }

    pub(super) fn add_watchpoint(&mut self, words: Words, sense: Sense) -> Result<()> {
        let point = self.make_point(words, |this, text| {
            let (place, ty) = this.place(text.trim_start_matches("-l "))?;
            let is_listed = matches!(
                place,
                Place::Memory(Store::Global | Store::Shared(_) | Store::Local(_), _)
            );
            match is_listed || sense == Sense::Change {
                true => Ok(Trigger::Watch(sense, place, ty, this.timeline.number)),
                false => Err(input!("that watches only global, shared and local memory")),
            }
        })?;
        self.add_point(point)
    }

    fn point(&self, word: &str) -> Result<usize> {
        let at = self
            .points
            .iter()
            .position(|it| parse(word) == Ok(it.number.into()));
        at.ok_or_else(|| input!("there is no breakpoint {word}"))
    }

    /// The indices of those that are named, or else of all.
    fn chosen_points(&self, words: Words) -> Result<Vec<usize>> {
        match words.rest {
            "" => Ok((0..self.points.len()).collect()),
            rest => rest
                .split_whitespace()
                .map(|word| self.point(word))
                .collect(),
        }
    }

    pub(super) fn delete(&mut self, words: Words) -> Result<()> {
        let (chosen, mut indices) = (self.chosen_points(words)?, 0..);
        self.points
            .retain(|_| indices.next().is_some_and(|at| !chosen.contains(&at)));
        Ok(())
    }

    pub(super) fn enable(&mut self, words: Words, is_enabled: bool) -> Result<()> {
        for at in self.chosen_points(words)? {
            self.points[at].is_enabled = is_enabled;
        }
        Ok(())
    }

    pub(super) fn condition(&mut self, words: Words) -> Result<()> {
        let (number, text) = words.rest.split_once(' ').unwrap_or((words.rest, ""));
        let at = self.point(number)?;
        self.points[at].condition = (!text.is_empty())
            .then(|| self.parse_condition(text))
            .transpose()?;
        self.say(self.points[at].to_string());
        Ok(())
    }

    pub(super) fn ignore(&mut self, words: Words) -> Result<()> {
        let (number, count) = words
            .rest
            .split_once(' ')
            .ok_or_else(|| input!("write ignore NUMBER COUNT"))?;
        let at = self.point(number)?;
        self.points[at].ignored = parse(count)?;
        self.say(self.points[at].to_string());
        Ok(())
    }

    pub(super) fn breakpoints(&mut self, _: &str) -> Result<()> {
        (self.out).extend(self.points.iter().map(|point| format!("{point}\n")));
        self.or_say("There are no breakpoints or watchpoints.")
    }
}

impl Point {
    /// Its trigger and its condition.
    pub fn title(&self) -> String {
        let condition = self.condition.iter().map(|it| format!(" if {}", it.0));
        self.text.clone() + &String::from_iter(condition)
    }
}

impl std::fmt::Display for Point {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let kind = match self.trigger {
            Trigger::Watch(..) => "Watchpoint",
            _ => "Breakpoint",
        };
        write!(f, "{kind} {}: {}", self.number, self.title())?;
        let notes = [
            (self.is_temporary, "temporary".into()),
            (!self.is_enabled, "disabled".into()),
            (self.ignored > 0, format!("passing over {}", self.ignored)),
        ];
        notes
            .iter()
            .filter(|it| it.0)
            .try_for_each(|it| write!(f, " ({})", it.1))
    }
}
