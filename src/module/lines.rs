//! Source lines, from the DWARF line tables that both vendors' compilers write.

use std::cell::LazyCell;
use std::collections::HashMap;
use std::fmt;
use std::iter::successors;
use std::ops::Range;
use std::path::Path;
use std::rc::Rc;

use gimli::{
    AttributeValue, DebugLine, DebugLineOffset, DebuggingInformationEntry, Dwarf, DwarfSections,
    EndianSlice, IncompleteLineProgram, LineInstruction, LineProgramHeader, LineRow, LittleEndian,
    Reader, Unit,
};
use serde::{Deserialize, Serialize};
use warpsim_sim::module::Module;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

/// A place in a kernel's source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SourceLine {
    /// The path that the compiler recorded.
    pub file: String,
    /// Counted from 1.
    pub line: u64,
}

impl fmt::Display for SourceLine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file, self.line)
    }
}

/// One of the functions that an instruction is inlined in, or the one that holds it.
#[derive(Clone, Debug)]
pub(crate) struct Level {
    /// Its symbol, if it is inlined and the tables have that.
    pub function: Option<Rc<str>>,
    pub source: SourceLine,
}

/// A file's index in its line table, a line in it, and the inlined function that is called there.
#[derive(Clone)]
struct Place {
    file: u64,
    line: u64,
    callee: Option<Rc<str>>,
}

/// The line of the instruction at each address, which are in rising order. For inlined code that is
/// the innermost line in the caller's own file, which is the user's: the others are mostly in headers
/// of the toolkit.
pub(crate) fn find(module: &dyn Module, addresses: &[u64]) -> Vec<Option<SourceLine>> {
    let own = |chain: Vec<Level>| {
        let file = chain.last()?.source.file.clone();
        chain
            .into_iter()
            .map(|level| level.source)
            .find(|it| it.file == file)
    };
    chains(module, addresses).into_iter().map(own).collect()
}

/// The same with every level of inlining, innermost first.
///
/// A missing or damaged table gives none: the fault that is being reported matters more.
pub(crate) fn chains(module: &dyn Module, addresses: &[u64]) -> Vec<Vec<Level>> {
    let mut found = vec![Vec::new(); addresses.len()];
    let Some(table) = module.debug_section(".debug_line") else {
        return found;
    };
    let calls = inlined_calls(module, addresses).unwrap_or_default();
    let strings = module.debug_section(".debug_str").unwrap_or_default();
    let mut start = 0;
    while let Ok(mut program) =
        DebugLine::new(&table, LittleEndian).program(DebugLineOffset(start), 8, None, None)
    {
        let header = program.header().clone();
        start += header.unit_length() + usize::from(header.format().initial_length_size());
        // NVIDIA ends the header with where its names start.
        let names = table[..start - header.raw_program_buf().len()].last_chunk();
        let names = names.and_then(|&bytes| strings.get(u32::from_le_bytes(bytes) as usize..));
        let mut paths = HashMap::new();
        visit_rows(&mut program, names.unwrap_or(&[]), addresses, |at, rows| {
            if !found[at].is_empty() {
                return;
            }
            let mut callee = None;
            for place in calls.get(at).into_iter().flatten().chain(rows) {
                let function = std::mem::replace(&mut callee, place.callee.clone());
                let file = paths
                    .entry(place.file)
                    .or_insert_with(|| path(module, &header, place.file));
                if let (Some(file), line @ 1..) = (file.clone(), place.line) {
                    found[at].push(Level {
                        function,
                        source: SourceLine { file, line },
                    });
                }
            }
            found[at].reverse();
        });
    }
    found
}

fn string_at(pool: &[u8], offset: usize) -> Option<String> {
    let bytes = pool.get(offset..)?.split(|&byte| byte == 0).next()?;
    Some(String::from_utf8_lossy(bytes).into_owned())
}

/// The indices of the addresses that are in a range.
fn within(addresses: &[u64], start: u64, end: u64) -> Range<usize> {
    addresses.partition_point(|&at| at < start)..addresses.partition_point(|&at| at < end)
}

/// The inlined calls around each address, outermost first, as standard DWARF records them.
fn inlined_calls(module: &dyn Module, addresses: &[u64]) -> gimli::Result<Vec<Vec<Place>>> {
    let sections = DwarfSections::load(|id| {
        gimli::Result::Ok(module.debug_section(id.name()).unwrap_or_default())
    })?;
    let dwarf = sections.borrow(|section| Slice::new(section, LittleEndian));
    let mut calls = vec![Vec::new(); addresses.len()];
    let mut units = dwarf.units();
    while let Some(header) = units.next()? {
        let unit = dwarf.unit(header)?;
        let mut entries = unit.entries();
        while let Some(entry) = entries.next_dfs()? {
            if entry.tag() != gimli::DW_TAG_inlined_subroutine {
                continue;
            }
            let number = |name| entry.attr(name)?.udata_value();
            let place = number(gimli::DW_AT_call_file).zip(number(gimli::DW_AT_call_line));
            let place = LazyCell::new(|| {
                let ((file, line), callee) = (place?, name(&dwarf, &unit, entry));
                Some(Place { file, line, callee })
            });
            let mut ranges = dwarf.die_ranges(&unit, entry)?;
            while let Some(range) = ranges.next()? {
                within(addresses, range.begin, range.end)
                    .for_each(|at| calls[at].extend(place.clone()));
            }
        }
    }
    Ok(calls)
}

/// The name of the function that an entry is an inlined copy of.
fn name<'a>(
    dwarf: &Dwarf<Slice<'a>>,
    unit: &Unit<Slice<'a>>,
    entry: &DebuggingInformationEntry<Slice<'a>>,
) -> Option<Rc<str>> {
    let declaration = |entry: &DebuggingInformationEntry<Slice<'a>>| {
        let mut links = [gimli::DW_AT_abstract_origin, gimli::DW_AT_specification].into_iter();
        match links.find_map(|link| entry.attr_value(link))? {
            AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
            _ => None,
        }
    };
    // A damaged table could link in a ring.
    let mut entries = successors(declaration(entry), declaration).take(4);
    let name = entries.find_map(|entry| entry.attr_value(gimli::DW_AT_name))?;
    Some(dwarf.attr_string(unit, name).ok()?.to_string_lossy().into())
}

/// Gives the index of each address that the table covers, and its place after those of the inlined
/// calls that the table itself records.
fn visit_rows(
    program: &mut IncompleteLineProgram<Slice>,
    names: &[u8],
    addresses: &[u64],
    mut visit: impl FnMut(usize, &[Place]),
) -> Option<()> {
    /// NVIDIA's extension. Its operands are the caller's row in this sequence, from 1, or else 0; and
    /// the offset of the inlined function's name.
    const INLINED_CALL: gimli::DwLne = gimli::DwLne(0x90);

    let header = program.header().clone();
    let mut instructions = header.instructions();
    let mut row = LineRow::new(&header);
    // Each row, with the index of its caller's, which comes earlier, and the offset of its name.
    let mut sequence: Vec<(LineRow, Option<(usize, usize)>)> = Vec::new();
    let mut caller = None;
    while let Some(instruction) = instructions.next_instruction(&header).ok()? {
        if let LineInstruction::UnknownExtended(INLINED_CALL, mut operands) = instruction {
            let index = (operands.read_uleb128().ok()? as usize).checked_sub(1);
            let name = operands.read_uleb128().unwrap_or(u64::MAX) as usize;
            caller = index
                .filter(|&index| index < sequence.len())
                .zip(Some(name));
        }
        if !row.execute(instruction, program).ok()? {
            continue;
        }
        if let Some(covering) = sequence.last()
            && let covered = within(addresses, covering.0.address(), row.address())
            && !covered.is_empty()
        {
            let chain = successors(Some(covering), |(_, caller)| sequence.get((*caller)?.0));
            let mut inner = None;
            let place = |(row, caller): &(LineRow, Option<(usize, usize)>)| {
                let own = caller.and_then(|(_, name)| string_at(names, name));
                Place {
                    file: row.file_index(),
                    line: row.line().map_or(0, u64::from),
                    callee: std::mem::replace(&mut inner, own.map(Rc::from)),
                }
            };
            let mut places = Vec::from_iter(chain.map(place));
            places.reverse();
            covered.for_each(|at| visit(at, &places));
        }
        sequence.push((row, caller));
        if row.end_sequence() {
            (sequence, caller) = (Vec::new(), None);
        }
        row.reset(&header);
    }
    Some(())
}

fn path(module: &dyn Module, header: &LineProgramHeader<Slice>, file: u64) -> Option<String> {
    let pooled = |section, offset| string_at(&module.debug_section(section)?, offset);
    let text = |value: AttributeValue<Slice>| match value {
        AttributeValue::String(inline) => Some(inline.to_string_lossy().into_owned()),
        AttributeValue::DebugLineStrRef(offset) => pooled(".debug_line_str", offset.0),
        AttributeValue::DebugStrRef(offset) => pooled(".debug_str", offset.0),
        _ => None,
    };
    let entry = header.file(file)?;
    let folder = entry.directory(header).and_then(text).unwrap_or_default();
    let path = Path::new(&folder).join(text(entry.path_name())?);
    Some(
        path.strip_prefix(".")
            .unwrap_or(&path)
            .display()
            .to_string(),
    )
}
