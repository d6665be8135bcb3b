//! `warpsim debug --dap`: each request becomes a command of the debugger, or a look at it.

mod breakpoints;
mod sources;
mod state;
mod wire;

use std::path::PathBuf;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc;
use std::time::Duration;
use std::{env, io, process, thread};

use clap::Parser;
use serde::Deserialize;
use serde_json::{Value, json};
use warpsim::trace::debug::{Debugger, Halt};
use warpsim::trace::replay::Settings;
use warpsim::{Error, Result, Status};

use super::{NO_FILE, player};
use crate::run;
use breakpoints::Breakpoints;
use sources::Sources;
use state::Handles;
use wire::{Client, Request};

/// Once the client has said goodbye, a command that is running gets this long to end.
const GRACE: Duration = Duration::from_secs(5);

const CAPABILITIES: [&str; 15] = [
    "supportsConfigurationDoneRequest",
    "supportsStepBack",
    "supportsSteppingGranularity",
    "supportsRestartRequest",
    "supportsTerminateRequest",
    "supportsConditionalBreakpoints",
    "supportsFunctionBreakpoints",
    "supportsInstructionBreakpoints",
    "supportsDataBreakpoints",
    "supportsDisassembleRequest",
    "supportsReadMemoryRequest",
    "supportsEvaluateForHovers",
    "supportsCompletionsRequest",
    "supportsExceptionInfoRequest",
    "supportsValueFormattingOptions",
];

/// What `launch` takes. `editors/vscode/package.json` describes each.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Configuration {
    program: Option<String>,
    args: Vec<String>,
    cwd: Option<PathBuf>,
    commands: Vec<String>,
    stop_on_entry: Option<bool>,
}

#[derive(Parser)]
#[command(name = "warpsim debug", no_binary_name = true)]
struct Program {
    #[command(flatten)]
    run: run::Args,
}

/// What is to happen once a request has been answered.
enum Sequel {
    Initialized,
    Start,
    Move(&'static str),
    Stopped(&'static str),
    Terminated,
}

struct Session {
    client: Client,
    settings: Settings,
    /// What the command line names, and its commands.
    given: run::Args,
    configuration: Configuration,
    debugger: Option<Debugger>,
    is_configured: bool,
    sources: Sources,
    breakpoints: Breakpoints,
    handles: Handles,
    sequel: Option<Sequel>,
}

pub fn serve(given: run::Args, commands: Vec<String>, settings: Settings) -> Result<Status> {
    let client = Client::new()
        .map_err(|cause| Error::Input(format!("cannot use standard output: {cause}")))?;
    let (sender, requests) = mpsc::channel();
    let (replies, interrupt) = (client.clone(), settings.interrupt.clone());
    // It listens while a command runs.
    thread::spawn(move || {
        let mut goodbye = None;
        while let Some(request) = wire::read(&mut io::stdin().lock()).transpose() {
            match &request {
                Ok(request) if request.command == "pause" => {
                    replies.respond(request, Ok(json!({})));
                    interrupt.store(true, Relaxed);
                }
                Ok(request) if request.command == "disconnect" => goodbye = Some(request.clone()),
                _ => {}
            }
            let is_last = request.is_err() || goodbye.is_some();
            if sender.send(request).is_err() || is_last {
                break;
            }
        }
        drop(sender);
        thread::sleep(GRACE);
        goodbye.inspect(|request| replies.respond(request, Ok(json!({}))));
        process::exit(0);
    });
    let mut session = Session {
        client,
        settings,
        given,
        configuration: Configuration {
            commands,
            ..Configuration::default()
        },
        debugger: None,
        is_configured: false,
        sources: Sources::default(),
        breakpoints: Breakpoints::default(),
        handles: Handles::default(),
        sequel: None,
    };
    for request in requests {
        session.handle(&request?);
    }
    Ok(Status::Passed)
}

fn opened(debugger: &mut Option<Debugger>) -> Result<&mut Debugger> {
    debugger
        .as_mut()
        .ok_or_else(|| Error::Input("nothing has been launched".into()))
}

/// The command that a request to move stands for.
fn motion(request: &Request) -> Option<&'static str> {
    let by_instruction = request.arguments["granularity"] == "instruction";
    Some(match request.command.as_str() {
        "continue" => "continue",
        "reverseContinue" => "reverse-continue",
        "next" if by_instruction => "nexti",
        "next" => "next",
        "stepIn" => "step",
        "stepOut" => "finish",
        "stepBack" if by_instruction => "reverse-step",
        "stepBack" => "reverse-next",
        "restart" => "goto start",
        _ => return None,
    })
}

impl Session {
    fn handle(&mut self, request: &Request) {
        if request.command == "pause" {
            // It has been answered, and whatever it was to stop has stopped.
            return self.settings.interrupt.store(false, Relaxed);
        }
        let answer = self.answer(request);
        self.client.respond(request, answer);
        match self.sequel.take() {
            Some(Sequel::Initialized) => self.client.event("initialized", json!({})),
            Some(Sequel::Start) => self.start(),
            Some(Sequel::Move(command)) => {
                let reason = self.execute(command);
                self.stopped(reason);
            }
            Some(Sequel::Stopped(reason)) => self.stopped(reason),
            Some(Sequel::Terminated) => self.client.event("terminated", json!({})),
            None => {}
        }
    }

    fn answer(&mut self, request: &Request) -> Result<Value> {
        let (arguments, mut body) = (&request.arguments, json!({}));
        match request.command.as_str() {
            "initialize" => {
                self.sources.counts_from_zero = arguments["linesStartAt1"] == false;
                body = Value::from_iter(CAPABILITIES.map(|name| (name, true)));
                self.sequel = Some(Sequel::Initialized);
            }
            "launch" | "attach" => self.launch(arguments)?,
            "configurationDone" => (self.is_configured, self.sequel) = (true, Some(Sequel::Start)),
            "terminate" => self.sequel = Some(Sequel::Terminated),
            "disconnect" | "setExceptionBreakpoints" => {}
            "setBreakpoints"
            | "setFunctionBreakpoints"
            | "setInstructionBreakpoints"
            | "setDataBreakpoints" => body = self.set_breakpoints(request),
            "dataBreakpointInfo" => body = self.data_breakpoint_info(arguments)?,
            "threads" => body = self.threads(),
            "stackTrace" => body = self.stack_trace(arguments)?,
            "scopes" => body = self.scopes(arguments)?,
            "variables" => body = self.variables(arguments)?,
            "evaluate" if arguments["context"] == "repl" => body = self.console(arguments)?,
            "evaluate" => body = self.evaluate(arguments)?,
            "completions" => body = completions(arguments)?,
            "readMemory" => body = self.read_memory(arguments)?,
            "disassemble" => {
                body = self
                    .sources
                    .disassemble(opened(&mut self.debugger)?, arguments)?
            }
            "source" => body = self.sources.content(arguments)?,
            "exceptionInfo" => {
                let findings = Vec::from_iter(
                    opened(&mut self.debugger)?
                        .timeline()
                        .record
                        .findings()
                        .cloned(),
                );
                body = json!({"exceptionId": "finding", "description": findings.join("\n"), "breakMode": "always"});
            }
            other => {
                let command = motion(request)
                    .ok_or_else(|| Error::Input(format!("warpsim does not answer `{other}`")))?;
                self.focus(arguments["threadId"].as_u64())?;
                (body, self.sequel) = (
                    json!({"allThreadsContinued": true}),
                    Some(Sequel::Move(command)),
                );
            }
        }
        Ok(body)
    }

    fn launch(&mut self, arguments: &Value) -> Result<()> {
        let read = Option::<Configuration>::deserialize(arguments);
        let mut wanted = read
            .map_err(|cause| Error::Input(format!("the launch configuration is wrong: {cause}")))?
            .unwrap_or_default();
        if let Some(folder) = &wanted.cwd {
            env::set_current_dir(folder).map_err(|cause| {
                Error::Input(format!("cannot work in {}: {cause}", folder.display()))
            })?;
        }
        if let Some(program) = &wanted.program {
            let parsed = Program::try_parse_from([program].into_iter().chain(&wanted.args));
            self.given = parsed
                .map_err(|usage| {
                    Error::Input(usage.to_string().trim_start_matches("error: ").into())
                })?
                .run;
        } else if self.given.file.as_os_str() == NO_FILE {
            return Err(Error::Input(
                "the launch configuration needs `program`: a trace, a launch file or a module"
                    .into(),
            ));
        }
        self.debugger = Some(Debugger::new(player(
            &mut self.given,
            self.settings.clone(),
        )?)?);
        self.sources.look_beside(&self.given.file);
        wanted
            .commands
            .splice(..0, self.configuration.commands.drain(..));
        (self.configuration, self.sequel) = (wanted, Some(Sequel::Start));
        self.arm_early_breakpoints();
        Ok(())
    }

    /// Clients send `launch` and `configurationDone` in either order.
    fn start(&mut self) {
        let Some(debugger) = self.debugger.as_mut().filter(|_| self.is_configured) else {
            return;
        };
        self.client.output("console", &debugger.greeting());
        let mut reason = "entry";
        for command in std::mem::take(&mut self.configuration.commands) {
            self.execute(&command);
        }
        if self.configuration.stop_on_entry == Some(false) {
            reason = self.execute("continue");
        }
        self.stopped(reason);
    }

    /// Runs a command, and gives the reason for the stop unless the place has a better one.
    fn execute(&mut self, command: &str) -> &'static str {
        let (text, result) = self
            .debugger
            .as_mut()
            .expect("it has been launched")
            .execute(command);
        self.client.output("console", &text);
        match result.map_err(Error::from) {
            Err(Error::Interrupted) => return "pause",
            Err(error) => self.client.output("stderr", &format!("error: {error}\n")),
            Ok(()) => {}
        }
        "step"
    }

    fn stopped(&mut self, reason: &str) {
        let debugger = self.debugger.as_mut().expect("it has been launched");
        self.handles.forget_variables();
        let thread = self.handles.thread_id(debugger.spot().thread.warp);
        let mut body = json!({"reason": reason, "threadId": thread, "allThreadsStopped": true});
        match debugger.halt() {
            Halt::Point(number) => {
                let (reason, ids) = self.breakpoints.hit(number);
                (body["reason"], body["hitBreakpointIds"]) = (reason.into(), ids.into());
            }
            Halt::Failure(text) => {
                (body["reason"], body["text"]) = ("exception".into(), text.into())
            }
            Halt::End => body["description"] = "The launch has ended".into(),
            Halt::Elsewhere => {}
        }
        self.client.event("stopped", body);
    }

    /// Puts the warp that the client has selected in focus.
    fn focus(&mut self, thread_id: Option<u64>) -> Result<()> {
        let debugger = opened(&mut self.debugger)?;
        let thread = self.handles.thread(debugger, thread_id)?;
        if thread != debugger.spot().thread {
            debugger
                .execute(&format!(
                    "focus block {} warp {} lane {}",
                    thread.warp.block, thread.warp.warp, thread.lane
                ))
                .1?;
        }
        Ok(())
    }

    /// A line of the debug console is a command, or else an expression.
    fn console(&mut self, arguments: &Value) -> Result<Value> {
        self.focus(state::thread_of_frame(arguments))?;
        let debugger = opened(&mut self.debugger)?;
        let before = debugger.spot();
        let (text, result) = debugger.execute(wire::text(arguments, "expression")?);
        if debugger.spot() != before {
            self.sequel = Some(Sequel::Stopped("goto"));
        }
        match result {
            Ok(()) => Ok(
                json!({"result": crate::terminal::printable(text.trim_end()), "variablesReference": 0}),
            ),
            Err(error) if text.is_empty() => self.evaluate(arguments).map_err(|_| error.into()),
            Err(error) => {
                self.client.output("console", &text);
                Err(error.into())
            }
        }
    }
}

fn completions(arguments: &Value) -> Result<Value> {
    let column = arguments["column"]
        .as_u64()
        .unwrap_or(u64::MAX)
        .saturating_sub(1);
    let typed = String::from_iter(wire::text(arguments, "text")?.chars().take(column as usize));
    let targets = super::complete(&typed)
        .1
        .into_iter()
        .map(|label| json!({"label": label}));
    Ok(json!({"targets": Value::from_iter(targets)}))
}
