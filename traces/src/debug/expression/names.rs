//! What a name stands for.

use warpsim_sim::POISON;

use super::{Expression, Kind, Pointee, Scope, Value};
use crate::Result;
use crate::debug::place::{Place, Store, pointee};
use crate::number::Type;
use crate::replay::symbols::Shape;

const MEMORIES: [&str; 5] = ["global", "shared", "local", "constant", "tmem"];
const VECTORS: [&str; 4] = ["threadIdx", "blockIdx", "blockDim", "gridDim"];

impl<'s> Scope<'s, '_> {
    fn thread_number(&self) -> u32 {
        self.thread.warp.warp * self.code.lanes() + self.thread.lane
    }

    /// `threadIdx.x` and its like.
    pub(super) fn axis(&self, name: &str, axis: &str) -> Option<Value> {
        let launch = self.stepper.launch();
        let all = [
            launch.thread_place(self.thread_number()),
            launch.block_place(self.thread.warp.block),
            launch.block,
            launch.grid,
        ];
        let of = all[VECTORS
            .iter()
            .position(|&it| it == name.trim_start_matches('$'))?];
        let axis = ["x", "y", "z"].iter().position(|&it| it == axis)?;
        Some(Value::of(of[axis].into(), Type::I64))
    }

    /// The place of `base[index]`, if that names a memory.
    pub(super) fn memory(&self, base: &Expression, index: u64) -> Result<Option<Place>> {
        let (name, first) = match base {
            Expression::Name(name) => (name, None),
            Expression::Index(sides) if let Expression::Name(name) = &sides[0] => {
                (name, Some(&sides[1]))
            }
            _ => return Ok(None),
        };
        if !MEMORIES.contains(&name.trim_start_matches('$'))
            || self.variables().any(|it| it.1.name == *name)
        {
            return Ok(None);
        }
        let first = first.map(|it| self.value(it)).transpose()?;
        let block = self.thread.warp.block;
        Ok(Some(
            match (
                name.trim_start_matches('$'),
                first.map(|it| it.integer() as u64),
            ) {
                ("global", None) => Place::Memory(Store::Global, index),
                ("shared", None) => Place::Memory(Store::Shared(block), index),
                ("local", None) => Place::Memory(Store::Local(self.thread), index),
                ("constant", Some(bank @ ..256)) => {
                    Place::Memory(Store::Constant(bank as u8), index)
                }
                ("tmem", Some(row @ ..128)) if index < 512 => Place::tensor(block, row, index),
                _ => {
                    return Err(input!(
                        "write shared[OFFSET], constant[BANK][OFFSET] or tmem[ROW][COLUMN], within their ranges"
                    ));
                }
            },
        ))
    }

    pub(super) fn register(&self, name: &str) -> Option<Value> {
        let mut all = self.code.registers.iter();
        let register = all.find(|it| it.name.eq_ignore_ascii_case(name))?;
        Some(match register.is_flag {
            true => Value::at(Place::Flag(self.thread, register.reg), Type::U8),
            false => Value::at(Place::Register(self.thread, register.reg, 0), Type::B32),
        })
    }

    /// Whether it could stand for something, at some instruction.
    pub fn knows(&self, name: &str) -> bool {
        let mut variables = self.code.target.symbols.variables.iter();
        MEMORIES
            .iter()
            .chain(&VECTORS)
            .any(|&it| it == name.trim_start_matches('$'))
            || variables.any(|it| it.name == name)
            || self.name(name, false).is_ok()
    }

    /// The source comes first, where it has a value. A name that `is_indexed` is no register's.
    pub(super) fn name(&self, name: &str, is_indexed: bool) -> Result<Value> {
        let own = self.variables().find(|it| it.1.name == name);
        let source = own.map(|(index, _)| self.variable(index));
        // A parameter is on its way to the stack for the kernel's first few instructions.
        let has_arrived = |value: &Value| {
            own.is_some_and(|it| !it.1.is_parameter)
                || matches!(value.kind, Kind::Aggregate(..))
                || self.read(*value).is_ok_and(|it| it.bits as u32 != POISON)
        };
        if let Some(Ok(value)) = source
            && has_arrived(&value)
        {
            return Ok(value);
        }
        let (plain, warp) = (name.trim_start_matches('$'), self.thread.warp);
        let number = |number: u64| Some(Value::of(number, Type::I64));
        let machine = || match plain {
            "block" => number(warp.block),
            "warp" => number(warp.warp.into()),
            "lane" => number(self.thread.lane.into()),
            "thread" => number(self.thread_number().into()),
            "pc" => (self.stepper.next_instruction(warp))
                .map(|at| Value::of(self.code.line(at).offset, Type::B32)),
            _ => self.register(plain).filter(|_| !is_indexed),
        };
        let found = match name.starts_with('$') {
            true => machine().or_else(|| self.launched(plain)),
            false => self
                .launched(plain)
                .or_else(|| machine().filter(|_| own.is_none())),
        };
        found.map(Ok).or(source).unwrap_or_else(|| match VECTORS.contains(&plain) {
            true => Err(input!("write {plain}.x, .y or .z")),
            false => Err(input!("`{name}` is no register, argument or buffer, nor a variable here; see `info args` and `info locals`")),
        })
    }

    fn argument_number(&self, name: &str) -> Option<usize> {
        let numbered = name
            .strip_prefix("arg")
            .and_then(|digits| digits.parse().ok());
        let count = self.record.arguments.len();
        let named = || (0..count).find(|&at| self.code.parameter_name(at) == Some(name));
        numbered.or_else(named).filter(|&at| at < count)
    }

    /// All of the argument that an expression names, if it does.
    pub fn argument_bytes(&self, expression: &Expression) -> Option<&'s [u8]> {
        match expression {
            Expression::Name(name) => Some(&self.record.arguments[self.argument_number(name)?]),
            _ => None,
        }
    }

    /// A buffer, an argument or a variable of the module.
    fn launched(&self, name: &str) -> Option<Value> {
        let (record, target) = (self.record, &self.code.target);
        let buffer = record.buffers.iter().find(|it| it.name() == Some(name));
        let global = self.code.image.globals().iter().find(|it| it.name == name);
        let (bytes, argument) = match (buffer.map(|it| it.address), self.argument_number(name)) {
            (Some(address), _) => {
                let bytes = address.to_le_bytes().to_vec();
                let argument = record.arguments.iter().position(|it| *it == bytes);
                (bytes, argument)
            }
            (_, Some(at)) => (record.arguments[at].clone(), Some(at)),
            _ => (global?.address.to_le_bytes().to_vec(), None),
        };
        let bits = (bytes.iter().take(8)).rfold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let declared = argument.and_then(|at| target.symbols.parameters.get(at));
        if let Some(buffer) = record.buffer_at(bits).filter(|_| bytes.len() == 8) {
            let to = match declared.map(|it| &self.source_type(it.1).shape) {
                Some(&Shape::Pointer(to))
                    if matches!(self.source_type(to).shape, Shape::Struct(_))
                        && buffer.element.as_deref().is_none_or(|it| it == "u8") =>
                {
                    Pointee::Source(to)
                }
                _ => Pointee::Number(pointee(self.code, record, bits, argument)),
            };
            return Some(Value::pointer(bits, to));
        }
        let ty = argument.and_then(|at| Type::named((*target.parameters.get(at)?)?).ok());
        let ty = ty.filter(|ty| ty.bytes as usize == bytes.len());
        Some(Value::of(
            bits,
            ty.unwrap_or(Type::bits(bytes.len().min(8) as u32)),
        ))
    }
}
