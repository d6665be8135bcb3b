//! Source variables: where they are at an instruction, and their parts.

use warpsim_sim::ir::Space;

use super::{Kind, Pointee, Scope, Value};
use crate::Result;
use crate::debug::place::{Place, Store};
use crate::number::Type;
use crate::replay::symbols::{Home, Shape, SourceType, Variable};

pub const OPTIMISED_OUT: &str = "optimised out";
/// An array shows so many elements, and a value so many levels.
const MOST_ELEMENTS: u64 = 32;
const MOST_LEVELS: u32 = 4;

/// Where a value of a source type starts.
#[derive(Clone, Copy, Debug)]
pub enum Storage {
    At(Place),
    /// So many bytes into the variable with this index, whose pieces may lie anywhere.
    Within(usize, u64),
}

impl Storage {
    pub fn plus(self, bytes: u64) -> Storage {
        match self {
            Storage::At(place) => Storage::At(place.plus(bytes)),
            Storage::Within(variable, offset) => {
                Storage::Within(variable, offset.wrapping_add(bytes))
            }
        }
    }
}

impl<'s> Scope<'s, '_> {
    pub(super) fn source_type(&self, ty: usize) -> &'s SourceType {
        &self.code.target.symbols.types[ty]
    }

    /// The address of the instruction that the thread is at.
    fn address(&self) -> Option<u64> {
        let state = self
            .stepper
            .warp(self.thread.warp)
            .filter(|it| !it.has_exited)?;
        let mut parked = state.parked.iter();
        let own = parked.find(|it| it.0 >> self.thread.lane & 1 != 0);
        Some(self.code.line(own.map_or(state.next, |it| it.1)).address)
    }

    /// The variables that the thread can name, innermost first, each with its index.
    pub fn variables(&self) -> impl Iterator<Item = (usize, &'s Variable)> + use<'s> {
        let (address, all) = (self.address(), &self.code.target.symbols.variables);
        all.iter().enumerate().rev().filter(move |(_, it)| {
            it.scope.is_empty()
                || it
                    .scope
                    .iter()
                    .any(|range| address.is_some_and(|at| range.contains(&at)))
        })
    }

    /// The byte of a variable, and how many follow it there.
    fn locate(&self, variable: usize, offset: u64) -> Result<(Value, u64)> {
        let (variable, address) = (
            &self.code.target.symbols.variables[variable],
            self.address().unwrap_or(0),
        );
        let lost = || input!("`{}` is {OPTIMISED_OUT} here", variable.name);
        let mut pieces = variable.pieces.iter();
        let piece =
            pieces.rfind(|it| it.addresses.contains(&address) && it.bytes.contains(&offset));
        let (piece, thread) = (piece.ok_or_else(lost)?, self.thread);
        let skipped = offset - piece.bytes.start;
        let register = |name: &str| self.register(name).and_then(|it| it.place).ok_or_else(lost);
        let place = match &piece.home {
            Home::Register(name) => register(name)?,
            Home::Constant(bits) => {
                let bits = bits.unbounded_shr(8 * skipped.min(8) as u32);
                return Ok((Value::of(bits, Type::B64), piece.bytes.end - offset));
            }
            &Home::Fixed(Space::Constant(bank), at) => Place::Memory(Store::Constant(bank), at),
            &Home::Fixed(Space::Shared, at) => Place::Memory(Store::Shared(thread.warp.block), at),
            &Home::Fixed(Space::Local, at) => Place::Memory(Store::Local(thread), at),
            &Home::Fixed(_, at) => Place::Memory(Store::Global, at),
            Home::Frame {
                register: name,
                shift,
                offset,
            } => {
                let base = register(name)?.read(self.stepper, 4)? >> shift;
                Place::Memory(Store::Local(thread), base.wrapping_add_signed(*offset))
            }
            Home::Global(symbol) => {
                let mut globals = self.code.image.globals().iter();
                Place::Memory(
                    Store::Global,
                    globals
                        .find(|it| it.name == *symbol)
                        .ok_or_else(lost)?
                        .address,
                )
            }
        };
        Ok((
            Value::at(place.plus(skipped), Type::B64),
            piece.bytes.end - offset,
        ))
    }

    pub(super) fn place_of(&self, storage: Storage) -> Result<Option<Place>> {
        Ok(self.number(Type::U8, storage)?.place)
    }

    fn number(&self, ty: Type, storage: Storage) -> Result<Value> {
        let (variable, offset) = match storage {
            Storage::At(place) => return Ok(Value::at(place, ty)),
            Storage::Within(variable, offset) => (variable, offset),
        };
        let (low, length) = self.locate(variable, offset)?;
        if length >= ty.bytes.into() || ty.bytes < 8 {
            return Ok(Value { ty, ..low });
        }
        // The halves of a long value can be in any two registers.
        let high = self.locate(variable, offset + 4)?.0;
        if low.place.is_some() && low.place.map(|it| it.plus(4)) == high.place {
            return Ok(Value { ty, ..low });
        }
        let word = |half: Value| {
            half.place
                .map_or(Ok(half.bits & 0xffff_ffff), |it| it.read(self.stepper, 4))
        };
        Ok(Value::of(word(high)? << 32 | word(low)?, ty))
    }

    /// A value of a source type.
    pub(super) fn object(&self, ty: usize, storage: Storage) -> Result<Value> {
        match self.source_type(ty).shape {
            Shape::Number(ty) => self.number(ty, storage),
            Shape::Pointer(to) | Shape::Reference(to) => Ok(Value {
                kind: Kind::Pointer(Pointee::Source(to)),
                ..self.number(Type::B64, storage)?
            }),
            _ => Ok(Value {
                kind: Kind::Aggregate(ty, storage),
                ..Value::of(0, Type::B32)
            }),
        }
    }

    /// The variable with this index, or what it refers to.
    pub fn variable(&self, index: usize) -> Result<Value> {
        let ty = self.code.target.symbols.variables[index].ty;
        let value = self.object(ty, Storage::Within(index, 0))?;
        match (&self.source_type(ty).shape, value.kind) {
            (Shape::Reference(_), _) => self.element(value, 0),
            // One with nothing left of it has no parts either.
            (_, Kind::Aggregate(..))
                if self.code.target.symbols.variables[index].pieces.is_empty() =>
            {
                Ok(self.locate(index, 0)?.0)
            }
            _ => Ok(value),
        }
    }

    /// A member of a struct, or of its base classes.
    pub(super) fn member(
        &self,
        (ty, storage): (usize, Storage),
        name: &str,
        level: u32,
    ) -> Option<Result<Value>> {
        let Shape::Struct(members) = &self.source_type(ty).shape else {
            return None;
        };
        members
            .iter()
            .find_map(|&(ref own, offset, ty)| match own.as_str() {
                "" if level < MOST_LEVELS => {
                    self.member((ty, storage.plus(offset)), name, level + 1)
                }
                _ => (own == name).then(|| self.object(ty, storage.plus(offset))),
            })
    }

    /// A struct or an array in full, or a number.
    pub fn show(&self, value: Value, level: u32) -> Result<String> {
        let Kind::Aggregate(ty, storage) = value.kind else {
            return Ok(value.ty.show(self.read(value)?.bits));
        };
        let part = |ty, offset| {
            let text = self
                .object(ty, storage.plus(offset))
                .and_then(|it| self.show(it, level + 1));
            text.unwrap_or("?".into())
        };
        let parts = match &self.source_type(ty).shape {
            &Shape::Array(of, length) if level < MOST_LEVELS => {
                let (most, size) = (MOST_ELEMENTS >> level, self.source_type(of).bytes);
                let shown = (0..length.min(most)).map(|at| part(of, at.wrapping_mul(size)));
                Vec::from_iter(shown.chain((length > most || length == 0).then(|| "...".into())))
            }
            Shape::Struct(members) if level < MOST_LEVELS => {
                let member = |(name, offset, ty): &(String, u64, usize)| match name.as_str() {
                    "" => part(*ty, *offset),
                    _ => format!("{name} = {}", part(*ty, *offset)),
                };
                members
                    .iter()
                    .take(MOST_ELEMENTS as usize)
                    .map(member)
                    .collect()
            }
            _ => vec!["...".into()],
        };
        Ok(format!("{{{}}}", parts.join(", ")))
    }
}
