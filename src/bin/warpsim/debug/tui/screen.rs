//! What the screen remembers between frames, and what keys and commands do to that.

use ratatui::crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use warpsim::trace::debug::{Debugger, Elements, Spot, Thread};
use warpsim::trace::number::Type;
use warpsim::trace::replay::{Register, Value};
use warpsim::{Error, Result};

use super::prompt::Prompt;

const MOST_OUTPUT_LINES: usize = 10_000;
/// The memory pane marks changes in so many elements.
const WATCHED_ELEMENTS: usize = 1 << 12;

const HELP: &str = "\
memory               [/FORMAT] EXPR: what the memory pane shows
lanes                [/FORMAT]: how the lanes pane shows registers
F5 F6 F7 F8          reverse-continue, reverse-step, step, continue; F3 and F4 are reverse-next and next
Tab, F2, PgUp, PgDn  on an empty line, select the next pane; zoom it; scroll it
Left, Right          on an empty line, focus on another lane; with Shift, on another warp
";

pub enum Action {
    Draw,
    Run(String),
    Redraw,
    Suspend,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Pane {
    Source,
    Assembly,
    Lanes,
    Warps,
    Memory,
    Console,
}

impl Pane {
    pub const ALL: [Pane; 6] = [
        Pane::Source,
        Pane::Assembly,
        Pane::Lanes,
        Pane::Warps,
        Pane::Memory,
        Pane::Console,
    ];
}

/// Values at one stop, to mark what the next has changed.
#[derive(Clone, Default)]
pub struct Values {
    pub registers: Vec<(Register, Value)>,
    pub memory: Option<(Elements, Vec<u64>)>,
}

pub struct Screen {
    pub debugger: Debugger,
    pub prompt: Prompt,
    pub output: Vec<String>,
    /// How many of its last lines ask for room, until the next key.
    pub fresh: usize,
    pub selected: Pane,
    pub is_zoomed: bool,
    /// How far each pane is from where it follows the warp, and the height of the selected one.
    pub scrolls: [i64; Pane::ALL.len()],
    pub page: u16,
    pub lane_type: Type,
    /// The format and the expression of the memory pane.
    pub watched: (String, String),
    pub now: Values,
    pub before: Values,
    spot: Spot,
}

impl Screen {
    pub fn new(mut debugger: Debugger) -> Screen {
        let (record, spot) = (debugger.timeline().record.clone(), debugger.spot());
        let buffer = |at: &usize| {
            record
                .buffers
                .iter()
                .find(|it| record.arguments[*at] == it.address.to_le_bytes())
        };
        let pointers = (0..record.arguments.len())
            .rev()
            .filter(|at| buffer(at).is_some());
        let result = pointers.max_by_key(|at| buffer(at).is_some_and(|it| it.changed));
        let greeting = debugger.greeting();
        let mut screen = Screen {
            debugger,
            prompt: Prompt::default(),
            output: Vec::new(),
            fresh: 0,
            selected: Pane::Assembly,
            is_zoomed: false,
            scrolls: Default::default(),
            page: 1,
            lane_type: Type::B32,
            watched: (
                String::new(),
                result.map_or("shared[0]".into(), |at| format!("arg{at}")),
            ),
            now: Values::default(),
            before: Values::default(),
            spot,
        };
        screen.say(greeting.lines().next().unwrap_or_default());
        if record.findings().next().is_some() {
            screen.say("It has failed: `goto finding` goes there.");
        }
        screen.refresh();
        screen
    }

    fn say(&mut self, text: &str) {
        self.output.extend(text.lines().map(str::to_owned));
        self.output
            .drain(..self.output.len().saturating_sub(MOST_OUTPUT_LINES));
        self.fresh += text.lines().count();
        self.scrolls[Pane::Console as usize] = 0;
    }

    pub fn elements(&mut self) -> Result<Elements> {
        let mut elements = self.debugger.elements_at(&self.watched.1)?;
        elements.ty = elements.ty.formatted(&self.watched.0)?;
        Ok(elements)
    }

    fn refresh(&mut self) {
        let (spot, elements) = (self.debugger.spot(), self.elements().ok());
        let values = Values {
            registers: self.debugger.register_values(),
            memory: elements.map(|it| (it, self.debugger.element_bits(it, 0, WATCHED_ELEMENTS))),
        };
        let (last, old) = (
            std::mem::replace(&mut self.spot, spot),
            std::mem::replace(&mut self.now, values),
        );
        if (last.launch, last.time) != (spot.launch, spot.time) {
            self.before = old;
        }
        if (last.launch, last.thread.warp) != (spot.launch, spot.thread.warp) {
            self.before.registers.clear();
        }
        if last != spot {
            self.scrolls[..Pane::Memory as usize].fill(0);
        }
    }

    /// The screen's own commands, unless the line is none of them.
    fn arrange(&mut self, line: &str) -> Option<Result<()>> {
        let (name, rest) = line.split_at(line.find([' ', '/']).unwrap_or(line.len()));
        let (format, expression) = match rest.trim().strip_prefix('/') {
            Some(rest) => rest.split_once(' ').unwrap_or((rest, "")),
            None => ("", rest.trim()),
        };
        Some(match name {
            "memory" => {
                let expression = if expression.is_empty() {
                    &self.watched.1
                } else {
                    expression
                };
                let wanted = (format.to_owned(), expression.to_owned());
                let old = std::mem::replace(&mut self.watched, wanted);
                self.scrolls[Pane::Memory as usize] = 0;
                self.elements()
                    .map(drop)
                    .inspect_err(|_| self.watched = old)
            }
            "lanes" => match Type::B32.formatted(if format.is_empty() {
                expression
            } else {
                format
            }) {
                Ok(ty) if ty.bytes > 4 => Err(Error::Input(
                    "a register has 4 bytes; `print` shows pairs".into(),
                )),
                ty => ty.map(|ty| self.lane_type = ty).map_err(Error::from),
            },
            _ => return None,
        })
    }

    pub fn run(&mut self, line: &str) {
        let line = line.trim();
        self.fresh = 0;
        self.say(&format!("{}{line}", crate::debug::PROMPT));
        let result = self.arrange(line).unwrap_or_else(|| {
            let (text, result) = self.debugger.execute(line);
            let has_moved = self.debugger.spot() != self.spot;
            self.say(if has_moved {
                without_location(&text)
            } else {
                &text
            });
            Ok(result?)
        });
        match result {
            Err(error) => self.say(&format!("error: {error}")),
            Ok(()) if matches!(line, "help" | "h") => self.say(HELP),
            Ok(()) => {}
        }
        self.refresh();
    }

    /// Puts the next or the last lane or warp in focus.
    fn shift_focus(&mut self, by: i32, is_warp: bool) {
        let (Thread { warp, lane }, timeline) = (self.spot.thread, self.debugger.timeline());
        let (name, now, count) = match is_warp {
            true => ("warp", warp.warp, timeline.warps()),
            false => ("lane", lane, timeline.code.lanes()),
        };
        drop(self.debugger.execute(&format!(
            "focus {name} {}",
            (now + count).wrapping_add_signed(by) % count
        )));
        self.refresh();
    }

    pub fn press(&mut self, key: KeyEvent) -> Action {
        let (is_empty, is_control) = (
            self.prompt.is_empty(),
            key.modifiers.contains(KeyModifiers::CONTROL),
        );
        let is_shifted = key.modifiers.contains(KeyModifiers::SHIFT);
        let page = i64::from(self.page.saturating_sub(1).max(1));
        // A long answer is what the user will want to page through.
        let scrolled = if self.fresh > 4 {
            Pane::Console
        } else {
            self.selected
        };
        match key.code {
            KeyCode::Enter => return Action::Run(self.prompt.enter()),
            KeyCode::F(1) => return Action::Run("help".into()),
            KeyCode::F(2) => self.is_zoomed ^= true,
            KeyCode::F(number @ 3..=8) => {
                let commands = [
                    "reverse-next",
                    "next",
                    "reverse-continue",
                    "reverse-step",
                    "step",
                    "continue",
                ];
                return Action::Run(commands[usize::from(number) - 3].into());
            }
            KeyCode::Char('d') if is_control && is_empty => return Action::Run("quit".into()),
            KeyCode::Char('l') if is_control => return Action::Redraw,
            KeyCode::Char('z') if is_control => return Action::Suspend,
            KeyCode::PageUp => self.scrolls[scrolled as usize] -= page,
            KeyCode::PageDown => self.scrolls[scrolled as usize] += page,
            KeyCode::Tab | KeyCode::BackTab if is_empty => {
                let by = if key.code == KeyCode::Tab {
                    1
                } else {
                    Pane::ALL.len() - 1
                };
                (self.selected, self.fresh) = (
                    Pane::ALL[(self.selected as usize + by) % Pane::ALL.len()],
                    0,
                );
            }
            KeyCode::Tab => match self.prompt.complete()[..] {
                [] | [_] => {}
                ref words => self.say(&words.join("  ")),
            },
            KeyCode::Left if is_empty => self.shift_focus(-1, is_shifted),
            KeyCode::Right if is_empty => self.shift_focus(1, is_shifted),
            KeyCode::Esc if is_empty => self.fresh = 0,
            _ => self.prompt.edit(key),
        }
        Action::Draw
    }
}

/// A stop's message without its closing lines, from the position to the instruction, which the panes show.
fn without_location(text: &str) -> &str {
    let mut starts = [0]
        .into_iter()
        .chain(text.match_indices('\n').map(|it| it.0 + 1));
    let location = starts.rfind(|&at| text[at..].starts_with('['));
    let is_last = text.lines().last().is_some_and(|it| it.starts_with("=> "));
    &text[..location.filter(|_| is_last).unwrap_or(text.len())]
}
