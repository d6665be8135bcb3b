//! The `launch` tables, and the values in their arguments and constants.

use super::node::{Node, Table};
use crate::job::value::{MAX_SIZE, Value};
use crate::job::{Job, Step};
use crate::{Kernel, Launch, Result, Type, tensor_map};

const KEYS: [&str; 11] = [
    "module",
    "kernel",
    "grid",
    "block",
    "cluster",
    "cooperative",
    "shared",
    "stack",
    "args",
    "constants",
    "expect",
];

/// The file's launches, of which there is at least one: `[[launch]]` tables, or a lone `[launch]`.
pub(super) fn tables<'a>(root: &Table<'a>) -> Result<Vec<Table<'a>>> {
    let nodes = match root.get("launch") {
        Some(node) if node.is_table() => vec![node],
        Some(node) => node.items()?.collect(),
        None => Vec::new(),
    };
    if nodes.is_empty() {
        return Err(root.node.error("the file has no `[[launch]]`"));
    }
    nodes.into_iter().map(|node| node.table(&KEYS)).collect()
}

impl Job {
    pub(super) fn read_launch(&self, table: &Table, module: usize, kernel: Kernel) -> Result<Step> {
        let dimensions = |node: Node| node.blame(Launch::dimensions(&node.integers()?));
        let mut launch = Launch::new(
            dimensions(table.require("grid")?)?,
            dimensions(table.require("block")?)?,
        );
        launch.cluster = table.read("cluster", dimensions)?;
        launch.cooperative = table.read("cooperative", Node::boolean)?.unwrap_or(false);
        launch.shared = table.read("shared", Node::integer)?.unwrap_or(0);
        launch.stack = table.read("stack", Node::integer)?;

        let arguments = table.read("args", |node| {
            node.items()?.map(|n| self.read_value(n)).collect()
        })?;
        let constants = table.read("constants", |node| {
            node.items()?.map(|n| self.read_constant(n)).collect()
        })?;
        let (arguments, constants): (Vec<Value>, Vec<_>) =
            (arguments.unwrap_or_default(), constants.unwrap_or_default());
        let values = arguments
            .iter()
            .chain(constants.iter().map(|(_, _, value)| value));
        if values.map(Value::size).sum::<usize>() > MAX_SIZE {
            return Err(table.node.error(format!(
                "a launch's values have at most {MAX_SIZE} bytes together"
            )));
        }
        Ok(Step {
            place: Some(table.node.place()),
            module,
            kernel,
            launch,
            arguments,
            constants,
            expectations: Vec::new(),
        })
    }

    fn read_constant(&self, node: Node) -> Result<(u8, u32, Value)> {
        let table = node.table(&["bank", "offset", "value"])?;
        let bank = table.read("bank", Node::integer)?.unwrap_or(0);
        Ok((
            bank,
            table.require("offset")?.integer()?,
            self.read_value(table.require("value")?)?,
        ))
    }

    fn read_value(&self, node: Node) -> Result<Value> {
        if !node.is_table() {
            let wanted = "a typed scalar such as \"i32:5\", a buffer's name or a table";
            let text = node.string().map_err(|_| node.mistyped(wanted))?;
            let is_array = self.arrays.iter().any(|array| array.name == text);
            let pointer = || self.array(text).map(|array| Value::pointer(array, 0));
            return node.blame(match text.split_once(':').filter(|_| !is_array) {
                None => pointer(),
                Some(("in" | "out", _)) => {
                    pointer().map_err(|it| it.at("files go under `[buffers]`"))
                }
                Some((element, value)) => Value::scalar(element, value),
            });
        }
        let kinds = ["buffer", "struct", "zeros", "values", "tensor_map"];
        let table =
            node.table(&[&kinds[..], &["offset", "align", "packed", "type", "bytes"]].concat())?;
        let missing = || {
            node.error(format!(
                "a value needs one of the keys {}",
                crate::words::list(kinds)
            ))
        };
        let kind = table.one_of(&kinds)?.ok_or_else(missing)?;
        match kind.key {
            "buffer" => {
                let offset = node
                    .table(&["buffer", "offset"])?
                    .read("offset", Node::integer)?;
                let array = kind.blame(self.array(kind.string()?))?;
                Ok(Value::pointer(array, offset.unwrap_or(0)))
            }
            "struct" => {
                let table = node.table(&["struct", "align", "packed"])?;
                let packed = table.read("packed", Node::boolean)?.unwrap_or(false);
                let alignment = table.read("align", |node| match node.integer::<u16>()? {
                    bytes if bytes.is_power_of_two() => Ok(bytes.into()),
                    _ => Err(node.error("`align` must be a power of two")),
                })?;
                self.read_struct(kind, packed, alignment.unwrap_or(1))
            }
            "zeros" => node
                .table(&["zeros"])
                .and_then(|_| kind.blame(Value::zeros(kind.integer()?))),
            "values" => {
                let element = node.table(&["values", "type"])?.require("type")?;
                let element: Type = element.blame(element.string()?.parse())?;
                let mut bytes = Vec::new();
                for item in kind.items()? {
                    bytes.extend(&item.element(element)?.to_le_bytes()[..element.size()]);
                }
                Ok(Value::bytes(bytes, element.size()))
            }
            _ => {
                let size =
                    node.table(&["tensor_map", "bytes"])?
                        .read("bytes", |node| match node.integer()? {
                            size @ (64 | tensor_map::BYTES) => Ok(size),
                            _ => {
                                Err(node.error("a tensor map has 128 bytes, or only its first 64"))
                            }
                        })?;
                self.read_tensor_map(kind, size.unwrap_or(tensor_map::BYTES))
            }
        }
    }

    pub(super) fn read_struct(
        &self,
        fields: Node,
        packed: bool,
        alignment: usize,
    ) -> Result<Value> {
        let mut whole = Value::structure(alignment);
        for field in fields.items()? {
            let is_placed = field
                .entries()
                .is_ok_and(|it| it.iter().any(|it| it.key == "at"));
            whole = if is_placed {
                let table = field.table(&["at", "value"])?;
                let (at, end) = (table.require("at")?, whole.size());
                let start = at.integer::<u32>()? as usize;
                if start < end {
                    return Err(at.error(format!("the fields before this one end at {end:#x}")));
                }
                field
                    .blame(whole.with_field_at(start, self.read_value(table.require("value")?)?))?
            } else {
                field.blame(whole.with_field(self.read_value(field)?, packed))?
            };
        }
        fields.blame(whole.padded())
    }
}
