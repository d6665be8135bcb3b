//! Showing values: `print`, `x`, `display`, arguments and variables.

use super::descriptors::FORMATS;
use super::expression::{Expression, Kind, Pointee, Scope, Value};
use super::place::Place;
use super::{Debugger, Words};
use crate::Result;
use crate::number::{Type, fold, parse};

const MOST_ELEMENTS: u64 = 1 << 20;

impl Scope<'_, '_> {
    fn formatted(&self, value: Value, format: &str) -> Result<String> {
        if format.is_empty() || matches!(value.kind, Kind::Aggregate(..)) {
            return self.show(value, 0);
        }
        let ty = value.ty.formatted(format)?;
        Ok(match value.place {
            Some(Place::Register(_, _, 0)) if value.ty == Type::B32 && ty.bytes < 4 => {
                ty.show_word(self.read(value)?.bits as u32)
            }
            // A number that has been worked out has no bits to read otherwise.
            None if ty.is_float() && format == "f" && value.ty == Type::I64 => {
                Type::F64.show((value.integer() as f64).to_bits())
            }
            None if value.ty == Type::I64 && format == "x" => format!("{:#x}", value.bits),
            _ => ty.show(self.read(value.with_type(ty))?.bits),
        })
    }

    /// In each lane of the warp. A struct or an array is shown for the lane in focus alone.
    fn across(&self, find: impl Fn(&Scope) -> Result<Value>, format: &str) -> Result<String> {
        let (own, lanes) = (find(self)?, self.code.lanes());
        let text = self.formatted(own, format)?;
        if matches!(own.kind, Kind::Aggregate(..)) {
            return Ok(text);
        }
        let threads = self.stepper.launch().threads_per_block() - self.thread.warp.warp * lanes;
        Ok(fold((0..lanes.min(threads)).map(|lane| {
            let mut scope = *self;
            scope.thread.lane = lane;
            let text = find(&scope).and_then(|value| scope.formatted(value, format));
            (lane, text.unwrap_or("?".into()))
        })))
    }

    /// Rows of elements, from a place in memory or from where a value points.
    fn elements(
        &self,
        expression: &Expression,
        count: u64,
        format: &str,
        out: &mut String,
    ) -> Result<()> {
        if count > MOST_ELEMENTS {
            return Err(input!("at most {MOST_ELEMENTS} elements are shown"));
        }
        let mut first = self.find(expression)?;
        if !matches!(
            (first.kind, first.place),
            (Kind::Number, Some(Place::Memory(..)))
        ) {
            first = self.element(first, 0).or_else(|error| match first.kind {
                Kind::Aggregate(..) => Ok(first),
                _ => Err(error),
            })?;
        }
        let (ty, start) = (first.ty.formatted(format)?, self.start(first)?);
        let start = start.ok_or_else(|| input!("that is not in memory"))?;
        let in_row = u64::from((32 / ty.bytes).min(16));
        for row in (0..count).step_by(in_row as usize) {
            let place = |at: u64| start.plus(at * u64::from(ty.bytes));
            let values =
                (row..count.min(row + in_row)).map(|at| place(at).read(self.stepper, ty.bytes));
            let (shown, lacking): (Vec<_>, Vec<_>) = values.partition(Result::is_ok);
            if !shown.is_empty() {
                let shown = Vec::from_iter(shown.into_iter().flatten().map(|bits| ty.show(bits)));
                *out += &format!(
                    "{}: {}\n",
                    place(row).name(self.code, self.record, ty),
                    shown.join(" ")
                );
            }
            lacking.into_iter().try_for_each(|error| error.map(drop))?;
        }
        Ok(())
    }
}

impl Debugger {
    pub(super) fn print(&mut self, words: Words) -> Result<()> {
        if let Some((first, count)) = words.rest.rsplit_once('@') {
            return self.show_elements(first, parse(count)?, words.format);
        }
        let expression = Expression::parse(words.rest)?;
        self.looking(|this| {
            let text = this.with_scope(|scope| match words.format {
                format if FORMATS.contains(&format) => scope.descriptor(format, &expression),
                format => scope.across(|scope| scope.find(&expression), format),
            })?;
            this.say(format_args!("{} = {}", words.rest, text.trim_end()));
            Ok(())
        })
    }

    fn show_elements(&mut self, first: &str, count: u64, format: &str) -> Result<()> {
        let expression = Expression::parse(first)?;
        self.looking(|this| {
            let mut out = String::new();
            let result =
                this.with_scope(|scope| scope.elements(&expression, count, format, &mut out));
            this.out += &out;
            result
        })
    }

    pub(super) fn examine(&mut self, words: Words) -> Result<()> {
        let format = words
            .format
            .trim_start_matches(|c: char| c.is_ascii_digit());
        let count = match &words.format[..words.format.len() - format.len()] {
            "" => 1,
            digits => parse(digits)?,
        };
        if format != "i" {
            return self.show_elements(words.rest, count, format);
        }
        let (expression, code) = (Expression::parse(words.rest)?, self.timeline.code.clone());
        let address = self.with_scope(|scope| scope.value(&expression))?.bits;
        let first = self.instruction_at(address)?;
        let lines = code.target.lines[first..].iter().take(count as usize);
        self.out.extend(lines.map(|line| format!("{line}\n")));
        Ok(())
    }

    pub(super) fn display(&mut self, words: Words) -> Result<()> {
        if !words.rest.is_empty() {
            self.check_names(&Expression::parse(
                words.rest.split('@').next().unwrap_or_default(),
            )?)?;
            self.displays
                .push(Some((words.format.into(), words.rest.into())));
        }
        self.show_displays();
        Ok(())
    }

    pub(super) fn undisplay(&mut self, words: Words) -> Result<()> {
        if words.rest.is_empty() {
            self.displays.fill(None);
        }
        for word in words.rest.split_whitespace() {
            let own = self
                .displays
                .get_mut((parse(word)? as usize).wrapping_sub(1));
            own.and_then(Option::take)
                .ok_or_else(|| input!("there is no display {word}"))?;
        }
        Ok(())
    }

    pub(super) fn show_displays(&mut self) {
        for (number, display) in (1..).zip(self.displays.clone()) {
            let Some((format, rest)) = &display else {
                continue;
            };
            self.out += &format!("{number}: ");
            let show = if format.ends_with('i') {
                Debugger::examine
            } else {
                Debugger::print
            };
            if let Err(error) = show(self, Words { format, rest }) {
                self.say(format_args!("{rest}: {error}"));
            }
        }
    }

    pub(super) fn arguments(&mut self, _: &str) -> Result<()> {
        let (code, record) = (self.timeline.code.clone(), self.timeline.record.clone());
        for (at, bytes) in record.arguments.iter().enumerate() {
            let name = Expression::Name(format!("$arg{at}"));
            let text = self.with_scope(|scope| {
                let value = scope.value(&name)?;
                Ok::<_, crate::Error>(match (value.kind, record.buffer_at(value.bits)) {
                    _ if bytes.len() > 8 => {
                        Vec::from_iter(bytes.iter().map(|byte| format!("{byte:02x}"))).join(" ")
                    }
                    (Kind::Pointer(to), Some(it)) => {
                        let of = if let Pointee::Number(ty) = to {
                            ty.name
                        } else {
                            "a struct"
                        };
                        format!(
                            "{:#x}, in {}: {} of {of}",
                            value.bits,
                            it.label,
                            it.size / scope.size(to)
                        )
                    }
                    _ => value.ty.show(value.bits),
                })
            })?;
            let own = code
                .parameter_name(at)
                .map_or(String::new(), |name| format!(" ({name})"));
            self.say(format_args!("arg{at}{own} = {text}"));
        }
        self.or_say("The kernel has no arguments.")
    }

    /// The names of the source's local variables and parameters at the lane in focus, outermost first.
    pub(super) fn variables(&mut self) -> Vec<String> {
        let mut names = Vec::new();
        self.with_scope(|scope| {
            for (_, variable) in scope.variables().filter(|it| !it.1.scope.is_empty()) {
                if !names.contains(&variable.name) {
                    names.insert(0, variable.name.clone());
                }
            }
        });
        names
    }

    pub(super) fn locals(&mut self, _: &str) -> Result<()> {
        for name in self.variables() {
            let expression = Expression::Name(name.clone());
            let text = self.with_scope(|scope| scope.across(|scope| scope.find(&expression), ""));
            self.say(format_args!(
                "{name} = {}",
                text.unwrap_or("<optimised out>".into())
            ));
        }
        self.or_say(
            match self.timeline.code.target.symbols.variables.is_empty() {
                true => "The module names no variables: compile with -G, or for AMD with -g.",
                false => "There are no variables here.",
            },
        )
    }
}
