//! Warps as threads, and their frames, variables and memory. Every variable is an expression.

use std::fmt;

use serde_json::{Value, json};
use warpsim::trace::debug::{Debugger, Elements, Thread, WarpId};
use warpsim::trace::number::{Type, parse};
use warpsim::{Error, Result};

use super::{Session, opened, wire};

/// A frame's id is this many times its thread's, plus its depth.
const MOST_FRAMES: u64 = 256;
const MOST_VARIABLES: u64 = 1 << 12;
const MOST_BYTES: u64 = 1 << 20;
const PLACE: [&str; 8] = [
    "lane",
    "thread",
    "threadIdx.x",
    "threadIdx.y",
    "threadIdx.z",
    "blockIdx.x",
    "blockIdx.y",
    "blockIdx.z",
];

/// An expression, and the thread whose names it has. Clients keep it as `BLOCK WARP LANE;EXPRESSION`.
pub struct Owned {
    pub thread: Thread,
    pub expression: String,
}

impl fmt::Display for Owned {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Thread { warp, lane } = self.thread;
        write!(f, "{} {} {lane};{}", warp.block, warp.warp, self.expression)
    }
}

impl Owned {
    /// A bare expression is that of the thread in focus.
    pub fn parse(debugger: &Debugger, text: &str) -> Owned {
        let (owner, expression) = text.split_once(';').unwrap_or(("", text));
        let thread = match Vec::from_iter(owner.split(' ').flat_map(parse))[..] {
            [block, warp, lane] => Thread {
                warp: WarpId {
                    block,
                    warp: warp as u32,
                },
                lane: lane as u32,
            },
            _ => debugger.spot().thread,
        };
        Owned {
            thread,
            expression: expression.into(),
        }
    }
}

#[derive(Clone)]
enum Children {
    Expressions(Vec<String>),
    Lanes(String),
    Elements(Elements),
}

/// What the client's numbers stand for, from 1.
#[derive(Default)]
pub struct Handles {
    warps: Vec<WarpId>,
    variables: Vec<(Thread, Children)>,
}

fn numbered<'a, T>(list: &'a [T], id: u64, what: &str) -> Result<&'a T> {
    list.get((id as usize).wrapping_sub(1))
        .ok_or_else(|| Error::Input(format!("there is no {what} {id}")))
}

pub fn thread_of_frame(arguments: &Value) -> Option<u64> {
    arguments["frameId"].as_u64().map(|id| id / MOST_FRAMES)
}

/// The part of a list that a request pages through.
fn page(arguments: &Value, [start, count]: [&str; 2], most: u64) -> (usize, usize) {
    let count = arguments[count]
        .as_u64()
        .filter(|&it| it != 0)
        .unwrap_or(most);
    (
        arguments[start].as_u64().unwrap_or(0) as usize,
        count.min(most) as usize,
    )
}

impl Handles {
    pub fn forget_variables(&mut self) {
        self.variables.clear();
    }

    pub fn thread_id(&mut self, warp: WarpId) -> u64 {
        let known = self.warps.iter().position(|&it| it == warp);
        self.warps.extend(known.is_none().then_some(warp));
        known.map_or(self.warps.len(), |at| at + 1) as u64
    }

    /// With no id, the one in focus.
    pub fn thread(&self, debugger: &mut Debugger, id: Option<u64>) -> Result<Thread> {
        match id.filter(|&id| id != 0) {
            Some(id) => Ok(debugger.thread_in(*numbered(&self.warps, id, "thread")?)),
            None => Ok(debugger.spot().thread),
        }
    }

    fn reference(&mut self, thread: Thread, children: Children) -> usize {
        self.variables.push((thread, children));
        self.variables.len()
    }

    fn children(&self, arguments: &Value) -> Result<(Thread, Children)> {
        numbered(
            &self.variables,
            arguments["variablesReference"].as_u64().unwrap_or(0),
            "variable",
        )
        .cloned()
    }

    /// What `name` stands for: a variable's child, or an expression in a frame.
    pub fn variable(&self, debugger: &mut Debugger, arguments: &Value) -> Result<Owned> {
        let name = wire::text(arguments, "name")?;
        let (thread, expression) = match self.children(arguments) {
            Ok((thread, Children::Lanes(expression))) => {
                let lane = parse(name.trim_start_matches("lane "))? as u32;
                (Thread { lane, ..thread }, expression)
            }
            Ok((thread, _)) => (thread, name.into()),
            Err(_) => (
                self.thread(debugger, thread_of_frame(arguments))?,
                name.into(),
            ),
        };
        Ok(Owned { thread, expression })
    }

    /// An expression's value in all lanes. It opens into its buffer's elements, or into the lanes.
    fn describe(
        &mut self,
        debugger: &mut Debugger,
        thread: Thread,
        expression: &str,
        is_hex: bool,
    ) -> Result<Value> {
        let (text, lanes, elements) = debugger.as_thread(thread, |it| {
            let text =
                it.value_text(&format!("{}{expression}", if is_hex { "/x " } else { "" }))?;
            Ok((
                text,
                it.lane_values(expression).ok(),
                it.elements_at(expression).ok(),
            ))
        })?;
        let mut variable = json!({"name": expression, "evaluateName": expression, "value": text, "variablesReference": 0});
        let differs = lanes
            .as_ref()
            .is_some_and(|it| it.2.iter().any(|bits| *bits != it.2[0]));
        if let Some((ty, ..)) = lanes {
            variable["type"] = ty.name.into();
        }
        if let Some(elements) = elements {
            variable["memoryReference"] = memory_reference(debugger, thread, elements, 0).into();
        }
        if differs {
            variable["variablesReference"] = self
                .reference(thread, Children::Lanes(expression.into()))
                .into();
        } else if let Some((elements, count)) = elements.and_then(|it| Some((it, it.count()?))) {
            variable["variablesReference"] =
                self.reference(thread, Children::Elements(elements)).into();
            variable["indexedVariables"] = count.min(i32::MAX as u64).into();
        }
        Ok(variable)
    }
}

/// An address in global memory, or else an expression with its thread.
fn memory_reference(debugger: &Debugger, thread: Thread, elements: Elements, index: i64) -> String {
    match elements.is_global {
        true => format!(
            "{:#x}",
            elements
                .address
                .wrapping_add_signed(index * i64::from(elements.ty.bytes))
        ),
        false => Owned {
            thread,
            expression: debugger.element_name(elements, index),
        }
        .to_string(),
    }
}

fn shown(ty: Type, bits: u64, is_hex: bool) -> String {
    if is_hex { Type::bits(ty.bytes) } else { ty }.show(bits)
}

impl Session {
    pub(super) fn threads(&mut self) -> Value {
        let warps = self.debugger.iter_mut().flat_map(Debugger::warp_list);
        let threads = warps.map(|(id, state)| {
            json!({"id": self.handles.thread_id(id), "name": format!("block {} warp {}: {state}", id.block, id.warp)})
        });
        json!({"threads": Value::from_iter(threads)})
    }

    pub(super) fn stack_trace(&mut self, arguments: &Value) -> Result<Value> {
        let debugger = opened(&mut self.debugger)?;
        let thread = self
            .handles
            .thread(debugger, arguments["threadId"].as_u64())?;
        let mut calls = debugger.as_thread(thread, Debugger::calls)?;
        calls.truncate(MOST_FRAMES as usize);
        let (start, count) = page(arguments, ["startFrame", "levels"], MOST_FRAMES);
        let ids = self.handles.thread_id(thread.warp) * MOST_FRAMES..;
        let frames = calls
            .iter()
            .zip(ids)
            .skip(start)
            .take(count)
            .map(|(&index, id)| {
                let ((source, number), line) = (
                    self.sources.place(debugger, index),
                    debugger.timeline().code.line(index),
                );
                json!({
                    "id": id, "name": line.function, "source": source, "line": number, "column": 1,
                    "instructionPointerReference": format!("{:#x}", line.address),
                })
            });
        Ok(json!({"stackFrames": Value::from_iter(frames), "totalFrames": calls.len()}))
    }

    pub(super) fn scopes(&mut self, arguments: &Value) -> Result<Value> {
        let debugger = opened(&mut self.debugger)?;
        let thread = self.handles.thread(debugger, thread_of_frame(arguments))?;
        let (mut locals, registers) =
            debugger.as_thread(thread, |it| Ok((it.variable_names(), it.register_values())))?;
        // A caller's variables are seen by going back to the call.
        locals.retain(|_| {
            arguments["frameId"]
                .as_u64()
                .is_none_or(|id| id % MOST_FRAMES == 0)
        });
        let count = debugger.timeline().record.arguments.len();
        let scopes = [
            ("Locals", "locals", locals),
            (
                "Arguments",
                "arguments",
                (0..count).map(|at| format!("arg{at}")).collect(),
            ),
            (
                "Registers",
                "registers",
                registers.into_iter().map(|it| it.0.name).collect(),
            ),
            ("Thread", "thread", PLACE.map(String::from).into()),
        ];
        let scopes = scopes.into_iter().filter(|it| !it.2.is_empty()).map(|(name, hint, names)| {
            let reference = self.handles.reference(thread, Children::Expressions(names));
            json!({"name": name, "presentationHint": hint, "variablesReference": reference, "expensive": false})
        });
        Ok(json!({"scopes": Value::from_iter(scopes)}))
    }

    pub(super) fn variables(&mut self, arguments: &Value) -> Result<Value> {
        let (debugger, (thread, children)) = (
            opened(&mut self.debugger)?,
            self.handles.children(arguments)?,
        );
        let ((start, count), is_hex) = (
            page(arguments, ["start", "count"], MOST_VARIABLES),
            arguments["format"]["hex"] == true,
        );
        let leaf = |name: &str, value: String| json!({"name": name, "value": value, "variablesReference": 0});
        let variables = match children {
            Children::Expressions(names) => {
                Value::from_iter(names.iter().skip(start).take(count).map(|name| {
                    let variable = self.handles.describe(debugger, thread, name, is_hex);
                    variable.unwrap_or_else(|error| leaf(name, format!("<{error}>")))
                }))
            }
            Children::Lanes(expression) => {
                let (ty, _, lanes) =
                    debugger.as_thread(thread, |it| it.lane_values(&expression))?;
                Value::from_iter(lanes.into_iter().enumerate().skip(start).take(count).map(
                    |(lane, bits)| {
                        leaf(
                            &format!("lane {lane}"),
                            bits.map_or("?".into(), |bits| shown(ty, bits, is_hex)),
                        )
                    },
                ))
            }
            Children::Elements(_) if arguments["filter"] == "named" => json!([]),
            Children::Elements(elements) => {
                let left = elements.count().unwrap_or(0).saturating_sub(start as u64);
                let all = debugger.element_bits(elements, start as i64, count.min(left as usize));
                Value::from_iter(all.into_iter().zip(start as i64..).map(|(bits, index)| {
                    let name = debugger.element_name(elements, index);
                    let mut element = leaf(&name, shown(elements.ty, bits, is_hex));
                    element["memoryReference"] =
                        memory_reference(debugger, thread, elements, index).into();
                    element["evaluateName"] = name.into();
                    element
                }))
            }
        };
        Ok(json!({"variables": variables}))
    }

    pub(super) fn evaluate(&mut self, arguments: &Value) -> Result<Value> {
        let (debugger, is_hex) = (
            opened(&mut self.debugger)?,
            arguments["format"]["hex"] == true,
        );
        let thread = self.handles.thread(debugger, thread_of_frame(arguments))?;
        let mut variable = self.handles.describe(
            debugger,
            thread,
            wire::text(arguments, "expression")?,
            is_hex,
        )?;
        variable["result"] = variable["value"].clone();
        Ok(variable)
    }

    pub(super) fn read_memory(&mut self, arguments: &Value) -> Result<Value> {
        let (debugger, reference) = (
            opened(&mut self.debugger)?,
            wire::text(arguments, "memoryReference")?,
        );
        let Owned { thread, expression } = match parse(reference) {
            Ok(address) => Owned::parse(debugger, &format!("global[{address:#x}]")),
            Err(_) => Owned::parse(debugger, reference),
        };
        let mut elements = debugger.as_thread(thread, |it| it.elements_at(&expression))?;
        elements.ty = Type::U8;
        let (offset, count) = (
            arguments["offset"].as_i64().unwrap_or(0),
            arguments["count"].as_u64().unwrap_or(0).min(MOST_BYTES),
        );
        let bytes = Vec::from_iter(
            debugger
                .element_bits(elements, offset, count as usize)
                .into_iter()
                .map(|bits| bits as u8),
        );
        Ok(json!({
            "address": format!("{:#x}", elements.address.wrapping_add_signed(offset)),
            "data": wire::base64(&bytes),
            "unreadableBytes": count - bytes.len() as u64,
        }))
    }
}
