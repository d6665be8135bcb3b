//! The client's four kinds of breakpoint, as `break` and `watch`. Each request replaces a whole group.

use serde_json::{Value, json};
use warpsim::trace::debug::Debugger;
use warpsim::trace::number::parse;
use warpsim::{Error, Result};

use super::sources::Sources;
use super::state::Owned;
use super::wire::{Request, text};
use super::{Session, opened};

struct Breakpoint {
    id: u64,
    /// The request that set it, its source if it has one, and what was said of it.
    kind: String,
    source: Value,
    wanted: Value,
    /// The debugger's number for it, and what the client has been told.
    number: Option<u32>,
    status: Value,
}

#[derive(Default)]
pub struct Breakpoints {
    all: Vec<Breakpoint>,
    made: u64,
}

impl Breakpoints {
    /// The reason for a stop at the debugger's point, and the client's ids for that.
    pub fn hit(&self, number: u32) -> (&'static str, Vec<u64>) {
        let found = self.all.iter().find(|it| it.number == Some(number));
        let reason = match found.map(|it| it.kind.as_str()) {
            Some("setFunctionBreakpoints") => "function breakpoint",
            Some("setInstructionBreakpoints") => "instruction breakpoint",
            Some("setDataBreakpoints") => "data breakpoint",
            _ => "breakpoint",
        };
        (reason, found.iter().map(|it| it.id).collect())
    }
}

impl Breakpoint {
    fn set(&mut self, debugger: &mut Debugger, sources: &Sources) -> Result<u32> {
        let wanted = &self.wanted;
        let condition = wanted["condition"]
            .as_str()
            .filter(|it| !it.trim().is_empty());
        let condition = condition.map_or(String::new(), |it| format!(" if {it}"));
        let location = match self.kind.as_str() {
            "setBreakpoints" => {
                let (location, line) = sources.location(
                    debugger,
                    &self.source,
                    wanted["line"].as_u64().unwrap_or(0),
                )?;
                self.status["line"] = line.into();
                location
            }
            "setInstructionBreakpoints" => {
                let address = parse(text(wanted, "instructionReference")?)?
                    .wrapping_add_signed(wanted["offset"].as_i64().unwrap_or(0));
                let code = &debugger.timeline().code;
                let index = code.find(address).ok_or_else(|| {
                    Error::Input(format!("there is no instruction at {address:#x}"))
                })?;
                format!("*{:#x}", code.line(index).offset)
            }
            "setDataBreakpoints" => {
                let Owned { thread, expression } = Owned::parse(debugger, text(wanted, "dataId")?);
                let command = match wanted["accessType"].as_str() {
                    Some("read") => "rwatch",
                    Some("readWrite") => "awatch",
                    _ => "watch",
                };
                return Ok(debugger.as_thread(thread, |it| {
                    it.set_point(&format!("{command} {expression}{condition}"))
                })?);
            }
            _ => text(wanted, "name")?.into(),
        };
        Ok(debugger.set_point(&format!("break {location}{condition}"))?)
    }

    fn arm(&mut self, debugger: &mut Option<Debugger>, sources: &Sources) {
        self.status = json!({"id": self.id});
        let set = opened(debugger).and_then(|debugger| self.set(debugger, sources));
        self.status["verified"] = set.is_ok().into();
        self.number = set
            .map_err(|error| self.status["message"] = error.to_string().into())
            .ok();
    }
}

impl Session {
    pub(super) fn set_breakpoints(&mut self, request: &Request) -> Value {
        let (source, Breakpoints { all, made }) =
            (&request.arguments["source"], &mut self.breakpoints);
        let name = |source: &Value| {
            source["sourceReference"]
                .as_u64()
                .filter(|&it| it != 0)
                .map_or(source["path"].clone(), Value::from)
        };
        let in_group =
            |it: &mut Breakpoint| it.kind == request.command && name(&it.source) == name(source);
        let (mut old, mut statuses) = (Vec::from_iter(all.extract_if(.., in_group)), Vec::new());
        for wanted in request.arguments["breakpoints"]
            .as_array()
            .into_iter()
            .flatten()
        {
            // One that stays keeps its place, which its expression may no longer name.
            let kept = old
                .iter()
                .position(|it| it.wanted == *wanted && it.number.is_some());
            let breakpoint = kept.map(|at| old.remove(at)).unwrap_or_else(|| {
                *made += 1;
                let (kind, source, wanted) =
                    (request.command.clone(), source.clone(), wanted.clone());
                let mut new = Breakpoint {
                    id: *made,
                    kind,
                    source,
                    wanted,
                    number: None,
                    status: Value::Null,
                };
                new.arm(&mut self.debugger, &self.sources);
                new
            });
            statuses.push(breakpoint.status.clone());
            all.push(breakpoint);
        }
        if let Some(debugger) = &mut self.debugger {
            // The console's `delete` may have been first.
            old.iter()
                .filter_map(|it| it.number)
                .for_each(|number| drop(debugger.execute(&format!("delete {number}"))));
        }
        json!({"breakpoints": statuses})
    }

    /// Sets those that came before the trace was open.
    pub(super) fn arm_early_breakpoints(&mut self) {
        for breakpoint in &mut self.breakpoints.all {
            breakpoint.arm(&mut self.debugger, &self.sources);
            self.client.event(
                "breakpoint",
                json!({"reason": "changed", "breakpoint": breakpoint.status}),
            );
        }
    }

    pub(super) fn data_breakpoint_info(&mut self, arguments: &Value) -> Result<Value> {
        let debugger = opened(&mut self.debugger)?;
        let named = self.handles.variable(debugger, arguments)?;
        let in_memory = debugger
            .as_thread(named.thread, |it| it.elements_at(&named.expression))
            .is_ok();
        let kinds: &[&str] = if in_memory {
            &["write", "read", "readWrite"]
        } else {
            &["write"]
        };
        Ok(
            match debugger.as_thread(named.thread, |it| it.check_place(&named.expression)) {
                Ok(()) => {
                    json!({"dataId": named.to_string(), "description": named.expression, "accessTypes": kinds})
                }
                Err(error) => json!({"dataId": null, "description": error.to_string()}),
            },
        )
    }
}
