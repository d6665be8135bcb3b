//! Descriptors and tensor maps, field by field.

use warpsim_sim::Cause;
use warpsim_sim::ir::{
    AsyncOp, Factor, Matrix, MicroOp, RowLayout, Src, TensorFactor, TensorMemoryOp, TensorProduct,
};
use warpsim_sim::tensor::{BoxShape, Element, MAP_BYTES, MapFormat, Packing, Swizzle, Walk};

use super::Debugger;
use super::expression::{Expression, Scope};
use super::place::{Place, Store};
use super::provenance::type_of;
use crate::Result;
use crate::number::Type;
use crate::replay::symbols::Layout;

/// The formats of `print` that are for these.
pub const FORMATS: [&str; 4] = ["matrix", "instruction", "tensormap", "buffer"];

fn rows<'a>(fields: impl IntoIterator<Item = (&'a str, String)>) -> String {
    let row = |(name, value)| format!("  {name:<20} {value}\n");
    fields.into_iter().map(row).collect()
}

fn refusal(cause: Cause) -> String {
    match cause {
        Cause::BadDescriptor { field, problem, .. } => {
            format!("  it has a bad {field}: {problem}\n")
        }
        Cause::Unsupported(what) => format!("  it is unsupported: {what}\n"),
        other => format!("  {other:?}\n"),
    }
}

fn list<T: ToString>(values: &[T]) -> String {
    Vec::from_iter(values.iter().map(T::to_string)).join(", ")
}

fn fields(layout: &Layout, words: &[u32]) -> String {
    let bits = (words.iter()).rfold(0, |high, &low| high << 32 | u128::from(low));
    let fields = layout.fields.iter().map(|(name, at, show)| {
        (
            *name,
            show((bits >> at.start) as u64 & u64::MAX >> (64 - at.len())),
        )
    });
    format!(
        "0x{bits:0digits$x}\n{}",
        rows(fields),
        digits = 8 * words.len()
    )
}

/// A product's own descriptor. What its fields mean depends on the instruction.
fn instruction(product: &TensorProduct, words: [u32; 3]) -> String {
    let text = (product.planner.plan)(words).map_or_else(refusal, |plan| {
        let (types, way) = (
            plan.arithmetic,
            |it| if it { "transposed" } else { "K-major" },
        );
        let height = match plan.rows {
            RowLayout::Folded { parts } => 128 / u32::from(parts),
            RowLayout::Spaced => 64,
        };
        let depth = (256 / types.a.bits()) << u32::from(plan.sparse.is_some());
        let name = |element| format!("{element:?}").to_lowercase().replace("inbyte", "");
        let scaling = types
            .scaling
            .map(|it| format!("{} of {:?} to a line", it.count, it.kind));
        rows([
            (
                "M, N, K",
                format!(
                    "{}, {}, {depth}",
                    height << u32::from(product.paired),
                    plan.columns
                ),
            ),
            (
                "A",
                format!("{}, {}", name(types.a), way(plan.transposed[0])),
            ),
            (
                "B",
                format!("{}, {}", name(types.b), way(plan.transposed[1])),
            ),
            ("D", type_of(types.d).name.into()),
            ("negated", types.negate.to_string()),
            ("sparse", plan.sparse.is_some().to_string()),
            ("scale factors", scaling.unwrap_or("none".into())),
        ])
    });
    format!("{:#010x}\n{text}", words[0])
}

fn map_of(op: &MicroOp) -> Option<(MapFormat, Walk)> {
    match op {
        MicroOp::Async(it) if let AsyncOp::CopyTensor { format, walk, .. } = it.op => {
            Some((format, walk))
        }
        _ => None,
    }
}

impl Scope<'_, '_> {
    fn layout(&self, name: &str) -> Result<&'static Layout> {
        let found = self.code.target.layouts.iter().find(|it| it.name == name);
        found.ok_or_else(|| input!("this GPU has no `{name}` descriptors"))
    }

    fn words(&self, place: Place, count: usize) -> Result<Vec<u32>> {
        let word = |at| Ok(place.plus(4 * at as u64).read(self.stepper, 4)? as u32);
        (0..count).map(word).collect()
    }

    fn tensor_map(&self, (format, walk): (MapFormat, Walk), bytes: &[u8]) -> Result<String> {
        let bytes = bytes
            .first_chunk()
            .ok_or_else(|| input!("it is too short for a tensor map"))?;
        Ok((format.decode)(bytes, walk).map_or_else(refusal, |map| {
            let (rank, buffer) = (map.rank, self.record.buffer_at(map.address));
            let place = buffer.map_or(String::new(), |it| {
                format!(", byte {} of {}", map.address - it.address, it.label)
            });
            let element = match (map.packing, map.element) {
                (Packing::Nibbles, _) => "4 bits".into(),
                (Packing::Padded(bits), _) => format!("{bits} bits, padded"),
                _ if map.narrows => "tf32".into(),
                (_, Element::Float(ty, _)) => format!("{ty:?}").to_lowercase(),
                (_, Element::Integer { bytes, signed }) => {
                    format!("{}{}", if signed { 'i' } else { 'u' }, 8 * bytes)
                }
            };
            let shape = match map.shape {
                BoxShape::Tiled(sizes) => list(&sizes[..rank]),
                BoxShape::Pixels {
                    channels,
                    pixels,
                    lower,
                    upper,
                } => {
                    let [lower, upper] =
                        [lower, upper].map(|it| list(&it[..rank.saturating_sub(2)]));
                    format!(
                        "{pixels} pixels of {channels} channels, corners ({lower}) and ({upper})"
                    )
                }
            };
            let swizzle = match map.swizzle {
                Swizzle::NONE => "none".into(),
                Swizzle { span, atom, flips } => format!(
                    "{span}B, in pieces of {atom}{}",
                    if flips { ", flipped" } else { "" }
                ),
            };
            rows([
                ("address", format!("{:#x}{place}", map.address)),
                ("element", element),
                ("extents", list(&map.extents[..rank])),
                (
                    "strides in bytes",
                    list(&map.strides[..rank.saturating_sub(1)]),
                ),
                ("box", shape),
                ("element strides", list(&map.steps[..rank])),
                ("swizzle", swizzle),
                ("fill", if map.fill == 0 { "zeros" } else { "NaN" }.into()),
            ])
        }))
    }

    fn map_at(&self, map: (MapFormat, Walk), place: Place) -> Result<String> {
        let words = self.words(place, MAP_BYTES / 4)?.into_iter();
        let text = self.tensor_map(map, &Vec::from_iter(words.flat_map(u32::to_le_bytes)))?;
        Ok(format!(
            "the map at {}\n{text}",
            place.name(self.code, self.record, Type::B32)
        ))
    }

    /// An expression in one of the [`FORMATS`].
    pub fn descriptor(&self, format: &str, expression: &Expression) -> Result<String> {
        let (value, code) = (self.find(expression)?, self.code);
        // The instruction in focus knows best how to read it.
        let own = self.stepper.next_instruction(self.thread.warp);
        let mut ops = code.ops(own.unwrap_or(0)).iter().chain(&code.program().ops);
        let unused = || input!("the kernel uses no such descriptor");
        match format {
            "tensormap" => {
                let map = ops.find_map(map_of).ok_or_else(unused)?;
                match (self.argument_bytes(expression), value.place) {
                    (Some(bytes), _) if bytes.len() > 8 => {
                        Ok(format!("a map\n{}", self.tensor_map(map, bytes)?))
                    }
                    (_, Some(place @ Place::Memory(..))) => self.map_at(map, place),
                    _ => {
                        let address = self.read(value.with_type(Type::B64))?.bits;
                        self.map_at(map, Place::pointed_to(self.stepper, self.thread, address))
                    }
                }
            }
            "instruction" => {
                let product = ops.find_map(|op| match op {
                    MicroOp::Matrix(Matrix::Tensor(it)) => Some(it),
                    _ => None,
                });
                Ok(instruction(
                    product.ok_or_else(unused)?,
                    [self.read(value)?.bits as u32, 0, 0],
                ))
            }
            name => {
                let (layout, own) = (
                    self.layout(name)?,
                    [value.bits as u32, (value.bits >> 32) as u32],
                );
                let words = value
                    .place
                    .map_or(Ok(own.into()), |it| self.words(it, layout.words.into()))?;
                Ok(fields(layout, &words))
            }
        }
    }

    /// Those of an instruction that has just run, so that its temporaries have their values.
    fn descriptors(&self, index: u32) -> Result<String> {
        let word = |src: Src| self.stepper.source(self.thread.warp, src, 0).unwrap_or(0);
        let matrix = |name, sources: [Src; 2]| {
            Ok(format!(
                "{name}: {}",
                fields(self.layout("matrix")?, &sources.map(word))
            ))
        };
        let mut all: Vec<Result<String>> = Vec::new();
        for op in self.code.ops(index) {
            match op {
                MicroOp::Matrix(Matrix::Product(it)) => {
                    for (name, factor) in [("A", it.a), ("B", it.b)] {
                        if let Factor::Shared { descriptor, .. } = factor {
                            all.push(matrix(name, descriptor));
                        }
                    }
                }
                MicroOp::Matrix(Matrix::Tensor(it)) => {
                    all.push(Ok(format!(
                        "instruction: {}",
                        instruction(it, it.descriptor.map(word))
                    )));
                    if let TensorFactor::Shared(descriptor) = it.a {
                        all.push(matrix("A", descriptor));
                    }
                    all.push(matrix("B", it.b));
                }
                MicroOp::Async(it)
                    if matches!(it.op, AsyncOp::TensorMemory(TensorMemoryOp::Copy { .. })) =>
                {
                    all.push(matrix("source", [it.src[1], it.src[2]]));
                }
                MicroOp::Async(it)
                    if let (Some(map), AsyncOp::CopyTensor { rank, .. }) = (map_of(op), it.op) =>
                {
                    let address = u64::from(word(it.src[1])) << 32 | u64::from(word(it.src[0]));
                    let at = it.src.iter().skip(8).take(if map.1 == Walk::FourRows {
                        5
                    } else {
                        rank.into()
                    });
                    let at = list(&Vec::from_iter(at.map(|&src| word(src) as i32)));
                    all.push(self.map_at(map, Place::Memory(Store::Global, address)));
                    all.push(Ok(format!(
                        "the box at {at}, and shared[{:#x}]\n",
                        word(it.src[2])
                    )));
                }
                _ => {}
            }
        }
        all.into_iter().collect()
    }
}

impl Debugger {
    /// Those of the instruction that the warp in focus is at.
    pub(super) fn descriptors(&mut self, _: &str) -> Result<()> {
        let (index, thread) = (self.instruction()?, self.focus);
        let (code, record) = (self.timeline.code.clone(), self.timeline.record.clone());
        if let Some(register) = &code.line(index).buffer {
            let expression = Expression::parse(&format!("${register}"))?;
            let text = self.with_scope(|scope| scope.descriptor("buffer", &expression))?;
            self.out += &format!("{register}: {text}");
            return Ok(());
        }
        let (count, is_over) = (self.count()?, self.timeline.machine().has_ended());
        let text = self.timeline.excursion(|timeline| {
            let runs = !is_over && timeline.seek_warp(thread.warp, count)?;
            timeline.try_out(|stepper| {
                if runs {
                    stepper.advance(1);
                }
                Scope {
                    stepper,
                    code: &code,
                    record: &record,
                    thread,
                }
                .descriptors(index)
            })?
        })?;
        self.out += &text;
        self.or_say("The instruction has no descriptor.")
    }
}
