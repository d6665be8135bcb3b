//! An executed instruction, with its values.

use std::fmt::Write;

use serde_json::json;
use warpsim_sim::ir::{Flag, Space, Usage};
use warpsim_sim::stepper::{Stepper, Touch, WarpId};

use super::{Code, Position, Register};
use crate::number::{Type, fold, members, ranges};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Value {
    /// A word for each lane of the warp.
    Lanes(Vec<u32>),
    Word(u32),
    Flag(u64),
}

impl Value {
    /// `None` if the code never uses the register, or the warp is not there.
    pub fn read(
        stepper: &Stepper,
        code: &Code,
        warp: WarpId,
        register: &Register,
    ) -> Option<Value> {
        let src = register.reg.into();
        match (register.is_flag, register.reg.is_vector()) {
            (true, _) => stepper.flag(warp, Flag::of(register.reg)).map(Value::Flag),
            (_, true) => (stepper.row(warp, src))
                .map(|row| Value::Lanes(row[..code.lanes() as usize].into())),
            _ => stepper.source(warp, src, 0).map(Value::Word),
        }
    }

    pub fn show(&self, lanes: u64, ty: Type) -> String {
        match self {
            Value::Lanes(words) => {
                let lanes = members(lanes).zip(0..words.len()).map(|it| it.0);
                fold(lanes.map(|lane| (lane, ty.show_word(words[lane as usize]))))
            }
            Value::Word(word) => ty.show_word(*word),
            Value::Flag(bits) => format!("{bits:#010x}"),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Operand {
    pub name: String,
    pub value: Value,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Event {
    /// How many instructions its launch had executed.
    pub time: u64,
    pub position: Position,
    pub index: u32,
    /// Those that were active and passed the guard.
    pub lanes: u64,
    pub reads: Vec<Operand>,
    pub writes: Vec<Operand>,
    pub touches: Vec<Touch>,
}

/// The index of the instruction that runs next, and the lanes that take part in it.
pub fn lanes_of_next(stepper: &Stepper, code: &Code) -> (u32, u64) {
    let warp = stepper.machine().running();
    let index = stepper.next_instruction(warp).unwrap_or(0);
    let flags = [
        Flag::ACTIVE,
        code.program().instructions[code.index(index)].guard,
    ];
    let [active, guard] = flags.map(|flag| stepper.flag(warp, flag).unwrap_or(0));
    (index, active & guard)
}

impl Event {
    /// Runs the next instruction of a launch.
    pub fn execute(stepper: &mut Stepper, code: &Code, launch: usize) -> Event {
        let (time, warp) = (stepper.machine().now(), stepper.machine().running());
        let count = stepper
            .machine()
            .executed(stepper.launch(), warp)
            .unwrap_or(0);
        let (index, lanes) = lanes_of_next(stepper, code);
        let is_skipped =
            lanes == 0 && code.program().instructions[code.index(index)].guard != Flag::TRUE;
        let operands = |stepper: &Stepper, usage| {
            let operand = |register: &Register| {
                let value = Value::read(stepper, code, warp, register).filter(|_| !is_skipped)?;
                let name = register.name.clone();
                Some(Operand { name, value })
            };
            code.uses(index, usage).filter_map(operand).collect()
        };
        let reads = operands(stepper, Usage::Read);
        stepper.observe();
        Event {
            time,
            position: Position {
                launch,
                warp,
                count,
            },
            index,
            lanes,
            reads,
            writes: operands(stepper, Usage::Written),
            touches: stepper.touches().to_vec(),
        }
    }

    /// One line of JSON.
    pub fn to_json(&self, code: &Code) -> String {
        let operands = |operands: &[Operand]| {
            serde_json::Map::from_iter(operands.iter().map(|Operand { name, value }| {
                let value = match value {
                    Value::Lanes(words) => json!(words),
                    Value::Word(word) => json!(word),
                    Value::Flag(bits) => json!(format!("{bits:#x}")),
                };
                (name.clone(), value)
            }))
        };
        let touches = self.touches.iter().map(|it| {
            let kind = it.kind.map_or("copy".into(), |kind| format!("{kind:?}").to_lowercase());
            json!({"kind": kind, "space": space_name(it.space), "lane": it.lane, "address": it.address, "bytes": it.bytes})
        });
        let (
            Position {
                launch,
                warp,
                count,
            },
            line,
        ) = (self.position, code.line(self.index));
        let json = json!({
            "launch": launch, "block": warp.block, "warp": warp.warp, "count": count, "time": self.time,
            "address": line.offset, "text": line.text, "source": line.place(), "lanes": format!("{:#x}", self.lanes),
            "reads": operands(&self.reads), "writes": operands(&self.writes), "memory": Vec::from_iter(touches),
        });
        format!("{json}\n")
    }

    /// A line for the instruction, and one for each operand.
    pub fn show(&self, code: &Code) -> String {
        let line = code.line(self.index);
        let mut text = format!("{}  {line}  lanes {}", self.position, ranges(self.lanes));
        text.extend(line.place().map(|place| format!("  {place}")));
        for (verb, operands) in [("reads ", &self.reads), ("writes", &self.writes)] {
            for Operand { name, value } in operands {
                let _ = write!(
                    text,
                    "\n    {verb} {name} = {}",
                    value.show(self.lanes, Type::B32)
                );
            }
        }
        for run in self
            .touches
            .chunk_by(|a, b| (a.micro_op, a.space) == (b.micro_op, b.space))
        {
            let Touch {
                kind,
                space,
                bytes,
                address,
                ..
            } = run[0];
            let _ = match kind {
                None => write!(
                    text,
                    "\n    copies {} pieces of global memory, from {address:#x}",
                    run.len()
                ),
                Some(kind) => {
                    let addresses =
                        fold(run.iter().map(|it| (it.lane, format!("{:#x}", it.address))));
                    let kind = format!("{kind:?}").to_lowercase();
                    write!(
                        text,
                        "\n    {kind} of {bytes} bytes, {}: {addresses}",
                        space_name(space)
                    )
                }
            };
        }
        text + "\n"
    }
}

fn space_name(space: Space) -> &'static str {
    match space {
        Space::Global | Space::Generic => "global",
        Space::Shared => "shared",
        Space::Local => "local",
        Space::Constant(_) => "constant",
    }
}
