//! What a module's debugging information says of its variables, and how descriptors are laid out.

use std::ops::Range;

use warpsim_sim::ir::Space;

use crate::number::Type;

#[derive(Clone, Debug, Default)]
pub struct Symbols {
    /// Others name a type by its index here.
    pub types: Vec<SourceType>,
    /// An inner one comes after those that it hides.
    pub variables: Vec<Variable>,
    /// The kernel's, by name and type.
    pub parameters: Vec<(String, usize)>,
}

#[derive(Clone, Debug, Default)]
pub struct SourceType {
    pub bytes: u64,
    pub shape: Shape,
}

#[derive(Clone, Debug, Default)]
pub enum Shape {
    Number(Type),
    Pointer(usize),
    Reference(usize),
    /// With its length, which is 0 if that is not known.
    Array(usize, u64),
    /// Each member's name, offset and type. A base class has no name.
    Struct(Vec<(String, u64, usize)>),
    #[default]
    Unknown,
}

#[derive(Clone, Debug)]
pub struct Variable {
    pub name: String,
    pub ty: usize,
    pub is_parameter: bool,
    /// The addresses of the instructions that can name it. With none, all can.
    pub scope: Vec<Range<u64>>,
    pub pieces: Vec<Piece>,
}

/// Where some of a variable's bytes are, while a warp is at some addresses.
#[derive(Clone, Debug)]
pub struct Piece {
    pub addresses: Range<u64>,
    pub bytes: Range<u64>,
    pub home: Home,
}

#[derive(Clone, Debug)]
pub enum Home {
    /// By name, with the registers after it.
    Register(String),
    Constant(u64),
    Fixed(Space, u64),
    /// In local memory, so far from a register that has been shifted right.
    Frame {
        register: String,
        shift: u32,
        offset: i64,
    },
    /// The module's variable with this symbol.
    Global(String),
}

/// A descriptor that is kept in registers.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    /// As a format of `print`.
    pub name: &'static str,
    pub words: u16,
    pub fields: &'static [Field],
}

/// Its name, its bits, and how to show them.
pub type Field = (&'static str, Range<u32>, fn(u64) -> String);
