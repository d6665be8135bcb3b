//! The types of variables.

use std::collections::HashMap;

use gimli::{AttributeValue, UnitOffset};
use warpsim_traces::number::Type;
use warpsim_traces::replay::symbols::{Shape, SourceType};

use super::{Entry, Unit, attribute, name};

/// It bounds the recursion.
const MOST_LEVELS: u32 = 64;

/// Each type that has been met. The first is that of what has none.
pub(super) struct Types {
    pub all: Vec<SourceType>,
    /// By the offset of its entry in the section.
    known: HashMap<gimli::UnitSectionOffset, usize>,
}

fn number(encoding: gimli::DwAte, name: &str, bytes: u64) -> Shape {
    let letter = match encoding {
        gimli::DW_ATE_float if name.contains("bf") => "bf",
        gimli::DW_ATE_float => "f",
        gimli::DW_ATE_signed | gimli::DW_ATE_signed_char => "i",
        _ => "u",
    };
    let ty = Type::named(&format!("{letter}{}", bytes.saturating_mul(8)));
    ty.map_or(Shape::Unknown, Shape::Number)
}

fn unsigned(entry: &Entry, name: gimli::DwAt) -> Option<u64> {
    entry.attr(name)?.udata_value()
}

/// A member's offset is a number, or in old versions an expression that adds one.
fn offset(entry: &Entry) -> Option<u64> {
    match entry.attr(gimli::DW_AT_data_member_location) {
        None => Some(0),
        Some(it) if let Some(number) = it.udata_value() => Some(number),
        Some(it) => {
            let mut code = it.exprloc_value()?.0;
            (gimli::Reader::read_u8(&mut code).ok()? == gimli::DW_OP_plus_uconst.0).then_some(())?;
            gimli::Reader::read_uleb128(&mut code).ok()
        }
    }
}

impl Types {
    pub fn new() -> Types {
        Types {
            all: vec![SourceType::default()],
            known: HashMap::new(),
        }
    }

    /// The type that an entry has.
    pub fn of<'a>(&mut self, unit: Unit<'_, 'a>, entry: &Entry<'a>, level: u32) -> usize {
        let at = match attribute(unit, entry, gimli::DW_AT_type) {
            Some(AttributeValue::UnitRef(at)) => Some(at),
            Some(AttributeValue::DebugInfoRef(at)) => at.to_unit_offset(&unit.header),
            _ => None,
        };
        let found = at
            .filter(|_| level < MOST_LEVELS)
            .and_then(|at| self.at(unit, at, level + 1));
        found.unwrap_or(0)
    }

    fn at(&mut self, unit: Unit, at: UnitOffset, level: u32) -> Option<usize> {
        let (key, entry) = (at.to_unit_section_offset(&unit), unit.entry(at).ok()?);
        if let Some(&known) = self.known.get(&key) {
            return Some(known);
        }
        if matches!(
            entry.tag(),
            gimli::DW_TAG_typedef
                | gimli::DW_TAG_const_type
                | gimli::DW_TAG_volatile_type
                | gimli::DW_TAG_restrict_type
                | gimli::DW_TAG_atomic_type
        ) {
            return Some(self.of(unit, &entry, level));
        }
        // It has its index before its parts are read, since they may point back to it.
        let index = self.all.len();
        self.all.push(SourceType::default());
        self.known.insert(key, index);
        self.all[index] = self.read(unit, &entry, level)?;
        Some(index)
    }

    fn read<'a>(
        &mut self,
        unit: Unit<'_, 'a>,
        entry: &Entry<'a>,
        level: u32,
    ) -> Option<SourceType> {
        let (size, own) = (
            unsigned(entry, gimli::DW_AT_byte_size),
            name(unit, entry).unwrap_or_default(),
        );
        let (mut tree, mut children) = (unit.entries_tree(Some(entry.offset())).ok()?, Vec::new());
        let mut nodes = tree.root().ok()?.children();
        while let Some(node) = nodes.next().ok()? {
            children.push(node.entry().clone());
        }
        let bytes = size.unwrap_or(8);
        let shape = match entry.tag() {
            gimli::DW_TAG_base_type => match entry.attr_value(gimli::DW_AT_encoding)? {
                AttributeValue::Encoding(encoding) => number(encoding, &own, bytes),
                _ => Shape::Unknown,
            },
            gimli::DW_TAG_enumeration_type => number(gimli::DW_ATE_signed, "", bytes),
            // A short pointer is an offset into some memory.
            gimli::DW_TAG_pointer_type if bytes < 8 => Shape::Number(Type::B32),
            gimli::DW_TAG_pointer_type => Shape::Pointer(self.of(unit, entry, level)),
            gimli::DW_TAG_reference_type | gimli::DW_TAG_rvalue_reference_type => {
                Shape::Reference(self.of(unit, entry, level))
            }
            gimli::DW_TAG_array_type => {
                let of = self.of(unit, entry, level);
                return self.array(of, &children);
            }
            // The half-precision types are structs.
            _ if let Some(ty) = Type::named(&own)
                .ok()
                .filter(|it| it.is_float() && own.starts_with("__")) =>
            {
                Shape::Number(ty)
            }
            gimli::DW_TAG_structure_type | gimli::DW_TAG_class_type | gimli::DW_TAG_union_type => {
                let is_stored = |it: &&Entry| {
                    matches!(it.tag(), gimli::DW_TAG_member | gimli::DW_TAG_inheritance)
                        && it
                            .attr(gimli::DW_AT_declaration)
                            .or(it.attr(gimli::DW_AT_bit_size))
                            .is_none()
                };
                let member = |it: &Entry<'a>| {
                    Some((
                        name(unit, it).unwrap_or_default(),
                        offset(it)?,
                        self.of(unit, it, level),
                    ))
                };
                Shape::Struct(
                    children
                        .iter()
                        .filter(is_stored)
                        .filter_map(member)
                        .collect(),
                )
            }
            _ => Shape::Unknown,
        };
        Some(SourceType { bytes, shape })
    }

    /// An array of arrays has a child for each dimension.
    fn array(&mut self, mut of: usize, dimensions: &[Entry]) -> Option<SourceType> {
        for dimension in dimensions.iter().rev() {
            let last =
                unsigned(dimension, gimli::DW_AT_upper_bound).and_then(|it| it.checked_add(1));
            let length = unsigned(dimension, gimli::DW_AT_count)
                .or(last)
                .unwrap_or(0);
            let (bytes, shape) = (
                self.all[of].bytes.saturating_mul(length),
                Shape::Array(of, length),
            );
            of = self.all.len();
            self.all.push(SourceType { bytes, shape });
        }
        self.all.get(of).cloned()
    }
}
