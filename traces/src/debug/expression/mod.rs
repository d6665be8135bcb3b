//! Expressions: C's operators over variables, registers, memories, arguments and the thread's place.

mod names;
mod parse;
mod source;

use warpsim_sim::stepper::Stepper;

pub use parse::Expression;
pub use source::OPTIMISED_OUT;

use super::place::{Place, Thread};
use crate::Result;
use crate::file::Record;
use crate::number::Type;
use crate::replay::Code;
use crate::replay::symbols::Shape;
use source::Storage;

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub bits: u64,
    pub ty: Type,
    pub place: Option<Place>,
    pub kind: Kind,
}

#[derive(Clone, Copy, Debug)]
pub enum Kind {
    Number,
    Pointer(Pointee),
    /// A struct or an array, with the index of its source type.
    Aggregate(usize, Storage),
}

#[derive(Clone, Copy, Debug)]
pub enum Pointee {
    Number(Type),
    Source(usize),
}

impl Value {
    fn of(bits: u64, ty: Type) -> Value {
        Value {
            bits,
            ty,
            place: None,
            kind: Kind::Number,
        }
    }

    fn at(place: Place, ty: Type) -> Value {
        Value {
            place: Some(place),
            ..Value::of(0, ty)
        }
    }

    fn pointer(address: u64, to: Pointee) -> Value {
        Value {
            kind: Kind::Pointer(to),
            ..Value::of(address, Type::B64)
        }
    }

    fn real(value: f64) -> Value {
        Value::of(value.to_bits(), Type::F64)
    }

    /// The same bits, or the same place.
    pub fn with_type(self, ty: Type) -> Value {
        Value {
            ty,
            kind: Kind::Number,
            ..self
        }
    }

    pub fn integer(self) -> i64 {
        if self.ty.is_float() {
            self.ty.real(self.bits) as i64
        } else {
            self.ty.integer(self.bits)
        }
    }

    pub fn is_true(self) -> bool {
        self.ty.real(self.bits) != 0.0
    }
}

/// What names mean.
#[derive(Clone, Copy)]
pub struct Scope<'s, 'a> {
    pub stepper: &'s Stepper<'a>,
    pub code: &'s Code,
    pub record: &'s Record,
    pub thread: Thread,
}

impl Scope<'_, '_> {
    /// A number or a pointer, with its bits.
    pub fn value(&self, expression: &Expression) -> Result<Value> {
        self.read(self.find(expression)?)
    }

    /// Fills in the bits. An array gives a pointer to its start, as in C.
    pub fn read(&self, value: Value) -> Result<Value> {
        match (value.kind, value.place) {
            (Kind::Aggregate(ty, _), _) => match self.source_type(ty).shape {
                Shape::Array(..) => self.address_of(self.element(value, 0)?),
                _ => Err(input!("a struct is no number: name a member")),
            },
            (_, Some(place)) => Ok(Value {
                bits: place.read(self.stepper, value.ty.bytes)?,
                ..value
            }),
            (_, None) => Ok(value),
        }
    }

    /// The same without reading its place, which need not exist now.
    pub fn find(&self, expression: &Expression) -> Result<Value> {
        Ok(match expression {
            Expression::Number(value) => *value,
            Expression::Name(name) => self.name(name, false)?,
            Expression::As(inner, ty) => self.find(inner)?.with_type(*ty),
            Expression::Cast(inner, ty, true) => {
                let value = self.find(inner)?;
                // A register stands for the pair that it starts.
                let is_pair = matches!(value.place, Some(Place::Register(..)));
                let value = if is_pair {
                    value.with_type(Type::B64)
                } else {
                    value
                };
                Value::pointer(self.read(value)?.integer() as u64, Pointee::Number(*ty))
            }
            Expression::Cast(inner, ty, false) => convert(self.value(inner)?, *ty)?,
            Expression::Index(sides) => {
                let index = self.value(&sides[1])?.integer() as u64;
                match &sides[0] {
                    base if let Some(place) = self.memory(base, index)? => {
                        Value::at(place, Type::B32)
                    }
                    Expression::Name(name) => self.element(self.name(name, true)?, index)?,
                    base => self.element(self.find(base)?, index)?,
                }
            }
            Expression::Member(inner, name) => match &**inner {
                Expression::Name(base) if let Some(value) = self.axis(base, name) => value,
                _ => self.part(self.find(inner)?, name)?,
            },
            Expression::Unary('&', inner) => self.address_of(self.find(inner)?)?,
            Expression::Unary('*', inner) => self.element(self.find(inner)?, 0)?,
            Expression::Unary(operator, inner) => match (operator, self.value(inner)?) {
                ('-', value) if value.ty.is_float() => Value::real(-value.ty.real(value.bits)),
                ('-', value) => Value::of(value.integer().wrapping_neg() as u64, Type::I64),
                ('!', value) => Value::of((!value.is_true()).into(), Type::I64),
                (_, value) => Value::of(!value.bits, value.ty),
            },
            Expression::Binary(operator, sides) => match (*operator, self.value(&sides[0])?) {
                ("&&" | "||", left) if left.is_true() == (*operator == "||") => {
                    Value::of(left.is_true().into(), Type::I64)
                }
                ("&&" | "||", _) => Value::of(self.value(&sides[1])?.is_true().into(), Type::I64),
                (_, left) => match (*operator, left.kind, self.value(&sides[1])?) {
                    (
                        "+" | "-",
                        Kind::Pointer(to),
                        right @ Value {
                            kind: Kind::Number, ..
                        },
                    ) => {
                        let bytes = Value::of(
                            (right.integer() as u64).wrapping_mul(self.size(to)),
                            Type::I64,
                        );
                        Value::pointer(binary(operator, left, bytes)?.bits, to)
                    }
                    (_, _, right) => binary(operator, left, right)?,
                },
            },
        })
    }

    pub fn size(&self, pointee: Pointee) -> u64 {
        match pointee {
            Pointee::Number(ty) => ty.bytes.into(),
            Pointee::Source(ty) => self.source_type(ty).bytes.max(1),
        }
    }

    /// Of an array, or from a pointer. Any other number is the address of words.
    pub fn element(&self, base: Value, index: u64) -> Result<Value> {
        let (pointer, to) = match base.kind {
            Kind::Aggregate(ty, storage) => {
                let Shape::Array(of, _) = self.source_type(ty).shape else {
                    return Err(input!("a struct has no elements: name a member"));
                };
                return self.object(
                    of,
                    storage.plus(index.wrapping_mul(self.source_type(of).bytes)),
                );
            }
            Kind::Pointer(to) => (base, to),
            Kind::Number if base.ty.is_float() => return Err(input!("a float is no address")),
            Kind::Number if matches!(base.place, Some(Place::Register(..))) => {
                (base.with_type(Type::B64), Pointee::Number(Type::B32))
            }
            Kind::Number => (base, Pointee::Number(Type::B32)),
        };
        let address = self
            .read(pointer)?
            .bits
            .wrapping_add(index.wrapping_mul(self.size(to)));
        let place = Place::pointed_to(self.stepper, self.thread, address);
        match to {
            Pointee::Source(ty) if !matches!(self.source_type(ty).shape, Shape::Unknown) => {
                self.object(ty, Storage::At(place))
            }
            Pointee::Source(_) => Ok(Value::at(place, Type::U8)),
            Pointee::Number(ty) => Ok(Value::at(place, ty)),
        }
    }

    /// The place that it starts at, if it has one.
    pub fn start(&self, value: Value) -> Result<Option<Place>> {
        match value.kind {
            Kind::Aggregate(_, storage) => self.place_of(storage),
            _ => Ok(value.place),
        }
    }

    fn address_of(&self, value: Value) -> Result<Value> {
        let address = self.start(value)?.and_then(|it| it.pointer(self.stepper));
        let to = match value.kind {
            Kind::Aggregate(ty, _) => Pointee::Source(ty),
            _ => Pointee::Number(value.ty),
        };
        Ok(Value::pointer(
            address.ok_or_else(|| input!("that has no address"))?,
            to,
        ))
    }

    /// A member, or a half or a byte of a word.
    fn part(&self, value: Value, name: &str) -> Result<Value> {
        let parts = [
            ("lo", 0, 2),
            ("hi", 2, 2),
            ("b0", 0, 1),
            ("b1", 1, 1),
            ("b2", 2, 1),
            ("b3", 3, 1),
        ];
        let found = match (value.kind, value.place) {
            (Kind::Aggregate(ty, storage), _) => self.member((ty, storage), name, 0),
            (Kind::Pointer(Pointee::Source(_)), _) => match self.element(value, 0)?.kind {
                Kind::Aggregate(ty, storage) => self.member((ty, storage), name, 0),
                _ => None,
            },
            (_, place) => (parts.iter().find(|it| it.0 == name))
                .zip(place)
                .map(|(it, place)| Ok(Value::at(place.plus(it.1), Type::bits(it.2)))),
        };
        found.unwrap_or_else(|| Err(input!("it has no member `{name}`")))
    }
}

fn convert(value: Value, ty: Type) -> Result<Value> {
    let real = value.ty.real(value.bits);
    let bits = match ty {
        // Plain bits have no value to keep.
        _ if value.ty == Type::bits(ty.bytes) => value.bits,
        Type::F64 => real.to_bits(),
        Type::F32 => (real as f32).to_bits().into(),
        _ if ty.is_float() => {
            return Err(input!(
                "nothing converts to {0}; `VALUE:{0}` reads its bits",
                ty.name
            ));
        }
        _ => value.integer() as u64,
    };
    Ok(Value::of(bits, ty))
}

fn binary(operator: &str, left: Value, right: Value) -> Result<Value> {
    let is_float = left.ty.is_float() || right.ty.is_float();
    let (mut x, mut y) = (left.ty.real(left.bits), right.ty.real(right.bits));
    // `c[0] == 0.1` is meant in the type of `c`.
    if matches!(operator, "==" | "!=") && [left.ty, right.ty].contains(&Type::F32) {
        (x, y) = ((x as f32).into(), (y as f32).into());
    }
    let (a, b) = (left.integer(), right.integer());
    let order = if is_float {
        x.partial_cmp(&y)
    } else {
        Some(a.cmp(&b))
    };
    let integer = match operator {
        "+" if is_float => return Ok(Value::real(x + y)),
        "-" if is_float => return Ok(Value::real(x - y)),
        "*" if is_float => return Ok(Value::real(x * y)),
        "/" if is_float => return Ok(Value::real(x / y)),
        "/" | "%" if b == 0 => return Err(input!("division by zero")),
        "+" => a.wrapping_add(b),
        "-" => a.wrapping_sub(b),
        "*" => a.wrapping_mul(b),
        "/" => a.wrapping_div(b),
        "%" => a.wrapping_rem(b),
        "&" => a & b,
        "|" => a | b,
        "^" => a ^ b,
        "<<" => a.unbounded_shl(b as u32),
        ">>" => a.unbounded_shr(b as u32),
        "!=" => order.is_none_or(|it| it.is_ne()).into(),
        _ => order
            .is_some_and(|it| operator.contains(["<", "=", ">"][(it as i8 + 1) as usize]))
            .into(),
    };
    // What is made from an address or a mask is shown as one.
    let is_long =
        !matches!(operator, "==" | "!=" | "<" | "<=" | ">" | ">=") && left.ty == Type::B64;
    Ok(Value::of(
        integer as u64,
        if is_long { Type::B64 } else { Type::I64 },
    ))
}
