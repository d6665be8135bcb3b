//! A kernel's source variables, from DWARF. What is damaged or not understood is left out.

mod homes;
mod types;

use std::ops::Range;

use gimli::{AttributeValue, DwarfSections, EndianSlice, LittleEndian, Reader};
use warpsim_sim::module::{Function, Module};
use warpsim_traces::replay::symbols::{Home, Piece, Symbols, Variable};

use homes::{Context, Vendor};
use types::Types;

type Slice<'a> = EndianSlice<'a, LittleEndian>;
type Unit<'u, 'a> = gimli::UnitRef<'u, Slice<'a>>;
type Entry<'a> = gimli::DebuggingInformationEntry<Slice<'a>>;

const EVERYWHERE: Range<u64> = 0..u64::MAX;

/// An entry's own attribute, or that of what it is an instance or the definition of.
fn attribute<'a>(
    unit: Unit<'_, 'a>,
    entry: &Entry<'a>,
    name: gimli::DwAt,
) -> Option<AttributeValue<Slice<'a>>> {
    let origin = |entry: &Entry<'a>| {
        let link = entry.attr_value(gimli::DW_AT_abstract_origin);
        match link.or(entry.attr_value(gimli::DW_AT_specification))? {
            AttributeValue::UnitRef(at) => unit.entry(at).ok(),
            AttributeValue::DebugInfoRef(at) => unit.entry(at.to_unit_offset(&unit.header)?).ok(),
            _ => None,
        }
    };
    let mut chain = std::iter::successors(Some(entry.clone()), origin).take(3);
    chain.find_map(|entry| entry.attr_value(name))
}

fn text<'a>(unit: Unit<'_, 'a>, entry: &Entry<'a>, name: gimli::DwAt) -> Option<String> {
    let bytes = unit.attr_string(attribute(unit, entry, name)?).ok()?;
    Some(bytes.to_string_lossy().into_owned())
}

fn name<'a>(unit: Unit<'_, 'a>, entry: &Entry<'a>) -> Option<String> {
    text(unit, entry, gimli::DW_AT_name)
}

/// A function, or a block of one.
#[derive(Clone)]
struct Block<'f> {
    depth: isize,
    ranges: Vec<Range<u64>>,
    /// `None` if it is not of this kernel's code.
    function: Option<&'f Function>,
    frame_base: Option<u64>,
    is_kernel: bool,
}

struct Reading<'f> {
    /// The kernel, and then what it calls.
    functions: &'f [Function],
    vendor: Vendor,
    types: Types,
    /// Each with the depth of its entry.
    variables: Vec<(isize, Variable)>,
    parameters: Vec<(String, usize)>,
}

pub(super) fn read(module: &dyn Module, functions: &[Function]) -> Symbols {
    let sections = DwarfSections::load(|id| {
        gimli::Result::Ok(module.debug_section(id.name()).unwrap_or_default())
    });
    let sections = sections.expect("a missing section is an empty one");
    let dwarf = sections.borrow(|section| Slice::new(section, LittleEndian));
    let mut reading = Reading {
        functions,
        vendor: Vendor::of(module),
        types: Types::new(),
        variables: Vec::new(),
        parameters: Vec::new(),
    };
    let mut headers = dwarf.units();
    while let Ok(Some(header)) = headers.next() {
        let _ = dwarf
            .unit(header)
            .and_then(|unit| reading.unit(unit.unit_ref(&dwarf)));
    }
    reading
        .variables
        .sort_by_key(|it| (!it.1.scope.is_empty(), it.0));
    Symbols {
        types: reading.types.all,
        variables: reading.variables.into_iter().map(|it| it.1).collect(),
        parameters: reading.parameters,
    }
}

impl<'f> Reading<'f> {
    fn unit(&mut self, unit: Unit) -> gimli::Result<()> {
        let (mut entries, mut blocks) = (unit.entries(), Vec::<Block>::new());
        while let Some(entry) = entries.next_dfs()? {
            blocks.retain(|block| block.depth < entry.depth());
            match entry.tag() {
                gimli::DW_TAG_subprogram
                | gimli::DW_TAG_inlined_subroutine
                | gimli::DW_TAG_lexical_block => {
                    blocks.push(self.block(unit, entry, blocks.last())?);
                }
                gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter
                    if blocks.last().is_none_or(|it| it.function.is_some()) =>
                {
                    self.variable(unit, entry, blocks.last());
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn block<'a>(
        &self,
        unit: Unit<'_, 'a>,
        entry: &Entry<'a>,
        outer: Option<&Block<'f>>,
    ) -> gimli::Result<Block<'f>> {
        let (mut all, mut ranges, depth) = (unit.die_ranges(entry)?, Vec::new(), entry.depth());
        while let Some(range) = all.next()? {
            ranges.push(range.begin..range.end);
        }
        if let Some(outer) = outer.filter(|_| entry.tag() != gimli::DW_TAG_subprogram) {
            let ranges = if ranges.is_empty() {
                outer.ranges.clone()
            } else {
                ranges
            };
            return Ok(Block {
                depth,
                ranges,
                is_kernel: false,
                ..*outer
            });
        }
        let starts_here = |it: &Function| {
            it.lines.first().map(|line| line.address) == ranges.first().map(|it| it.start)
        };
        let at = self.functions.iter().position(starts_here);
        let base = entry
            .attr(gimli::DW_AT_frame_base)
            .and_then(|it| it.exprloc_value());
        Ok(Block {
            depth,
            ranges,
            function: at.map(|at| &self.functions[at]),
            frame_base: base.and_then(|mut code| {
                (code.0.read_u8().ok()? == gimli::DW_OP_regx.0)
                    .then(|| code.0.read_uleb128().ok())?
            }),
            is_kernel: at == Some(0),
        })
    }

    fn variable<'a>(&mut self, unit: Unit<'_, 'a>, entry: &Entry<'a>, block: Option<&Block>) {
        let (name, ty) = (
            name(unit, entry).unwrap_or_default(),
            self.types.of(unit, entry, 0),
        );
        let is_parameter = entry.tag() == gimli::DW_TAG_formal_parameter;
        if is_parameter && block.is_some_and(|it| it.is_kernel) {
            self.parameters.push((name.clone(), ty));
        }
        let symbols = [gimli::DW_AT_linkage_name, gimli::DW_AT_MIPS_linkage_name];
        let symbol = symbols.into_iter().find_map(|it| text(unit, entry, it));
        let context = Context {
            function: block.and_then(|it| it.function),
            frame_base: block.and_then(|it| it.frame_base),
            symbol: symbol.as_ref().unwrap_or(&name),
            class: match entry.attr_value(gimli::DW_AT_address_class) {
                Some(AttributeValue::AddressClass(class)) => Some(class.0),
                _ => None,
            },
        };
        let mut pieces = Vec::new();
        let constant = attribute(unit, entry, gimli::DW_AT_const_value);
        if let Some(bits) =
            constant.and_then(|it| it.udata_value().or(it.sdata_value().map(|it| it as u64)))
        {
            pieces.push(Piece {
                addresses: EVERYWHERE,
                bytes: 0..8,
                home: Home::Constant(bits),
            });
        }
        let mut add = |code: gimli::Expression<Slice>, addresses| {
            self.vendor
                .locate((unit, context), code.0, addresses, &mut pieces);
        };
        match entry.attr_value(gimli::DW_AT_location) {
            Some(location) if let Some(code) = location.exprloc_value() => add(code, EVERYWHERE),
            Some(location) if let Ok(Some(mut list)) = unit.attr_locations(location) => {
                while let Ok(Some(it)) = list.next() {
                    add(it.data, it.range.begin..it.range.end);
                }
            }
            _ => {}
        }
        if !name.is_empty() && (block.is_some() || !pieces.is_empty()) {
            let scope = block.map_or(Vec::new(), |it| it.ranges.clone());
            self.variables.push((
                entry.depth(),
                Variable {
                    name,
                    ty,
                    is_parameter,
                    scope,
                    pieces,
                },
            ));
        }
    }
}
