//! Writes what has been assembled as a linked code object, which is an ELF shared library.

use std::borrow::Cow;

use object::write::elf::{
    FileHeader, ProgramHeader, Rel, SectionHeader, SectionIndex, Sym, Writer,
};
use object::{Endianness, elf};
use warpsim_sim::module::Error;

use super::Pass;
use super::descriptor::ATTRIBUTES;
use super::sections::{Kind, MAX_BYTES, NOP, PAGE, extend_repeating};
use super::symbols::Attributes;
use crate::object::{NT_AMDGPU_METADATA, OSABI_AMDHSA, Relocation};

/// All the sections of one kind, which are a segment too.
struct Output<'a> {
    kind: Kind,
    address: u64,
    size: u64,
    align: u64,
    bytes: Cow<'a, [u8]>,
}

struct Symbol {
    name: String,
    address: u64,
    kind: Kind,
    attributes: Attributes,
}

impl Pass<'_> {
    fn output(&self, kind: Kind) -> Option<Result<Output<'_>, Error>> {
        let sections = self.sections.of_kind(kind);
        let address = sections.clone().map(|(address, _)| address).min()?;
        let size = sections
            .clone()
            .map(|(address, section)| address + section.size)
            .max()?
            - address;
        let align = sections.clone().map(|(_, section)| section.align).max()?;
        let bytes = match (kind, &Vec::from_iter(sections)[..]) {
            (Kind::Zeros, _) => Cow::default(),
            _ if size > MAX_BYTES => {
                return Some(Err(Error::Invalid(format!(
                    "`{}` spans over {} MiB",
                    kind.name(),
                    MAX_BYTES >> 20
                ))));
            }
            (_, [(_, only)]) => Cow::from(&only.bytes),
            (_, several) => {
                let mut bytes = Vec::new();
                let gap = if kind == Kind::Code { NOP } else { [0; 4] };
                extend_repeating(&mut bytes, &gap, size as usize);
                for (start, section) in several {
                    bytes[(start - address) as usize..][..section.bytes.len()]
                        .copy_from_slice(&section.bytes);
                }
                bytes.into()
            }
        };
        let align = align.min(1 << address.trailing_zeros().min(32));
        Some(Ok(Output {
            kind,
            address,
            size,
            align,
            bytes,
        }))
    }

    /// The local ones first, as ELF wants them.
    fn elf_symbols(&self) -> Vec<Symbol> {
        let labels = self
            .symbols
            .places()
            .into_iter()
            .map(|(at, name, attributes)| (at, name.to_owned(), attributes));
        let descriptors = self
            .descriptors
            .iter()
            .map(|it| (it.at, format!("{}.kd", it.kernel), ATTRIBUTES));
        let symbol = |(at, name, attributes): (super::symbols::Value, _, _)| {
            let kind = self.sections.all.get(at.section?)?.kind;
            Some(Symbol {
                name,
                address: self.sections.address(at) as u64,
                kind,
                attributes,
            })
        };
        let mut symbols: Vec<_> = labels.chain(descriptors).filter_map(symbol).collect();
        symbols.sort_by_key(|symbol| symbol.attributes.binding != elf::STB_LOCAL);
        symbols
    }

    /// The file, with `notes` as its metadata.
    pub(super) fn code_object(&self, notes: &[Vec<u8>]) -> Result<Vec<u8>, Error> {
        let outputs: Vec<_> = Kind::ALL
            .into_iter()
            .filter_map(|kind| self.output(kind))
            .collect::<Result<_, _>>()?;
        let mut symbols = self.elf_symbols();
        symbols.retain(|symbol| outputs.iter().any(|output| output.kind == symbol.kind));
        let header = FileHeader {
            os_abi: OSABI_AMDHSA,
            abi_version: self.target.version as u8 - 2,
            e_type: elf::ET_DYN,
            e_machine: elf::EM_AMDGPU,
            e_entry: 0,
            e_flags: self.target.flags,
        };
        let notes: Vec<u8> = notes.iter().flat_map(|contents| note(contents)).collect();
        let mut file = Vec::new();
        let writer = &mut Writer::new(Endianness::Little, true, &mut file);
        write(
            writer,
            &header,
            &outputs,
            &symbols,
            &notes,
            &self.sections.relocations,
        )?;
        Ok(file)
    }
}

fn note(contents: &[u8]) -> Vec<u8> {
    let head = [7, contents.len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    let mut note = [head.as_flattened(), b"AMDGPU\0\0", contents].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// The outputs come first. One last segment has the notes and all that a dynamic loader reads.
fn write<'a>(
    w: &mut Writer<'a>,
    header: &FileHeader,
    outputs: &[Output],
    symbols: &'a [Symbol],
    notes: &[u8],
    relocations: &[Relocation],
) -> Result<(), Error> {
    let locals = symbols.partition_point(|symbol| symbol.attributes.binding == elf::STB_LOCAL);
    let exported = &symbols[locals..];

    w.reserve_file_header();
    w.reserve_program_headers(outputs.len() as u32 + 3);
    w.reserve_null_section_index();
    let section_names = outputs
        .iter()
        .map(|output| output.kind.name())
        .chain([".note", ".rela.dyn"]);
    let sections: Vec<_> = section_names
        .map(|name| {
            (
                w.add_section_name(name.as_bytes()),
                w.reserve_section_index(),
            )
        })
        .collect();
    let index = |symbol: &Symbol| -> Option<SectionIndex> {
        Some(
            sections[outputs
                .iter()
                .position(|output| output.kind == symbol.kind)?]
            .1,
        )
    };
    let dynsym_index = w.reserve_dynsym_section_index();
    w.reserve_hash_section_index();
    w.reserve_dynstr_section_index();
    w.reserve_dynamic_section_index();
    w.reserve_symtab_section_index();
    w.reserve_strtab_section_index();
    w.reserve_shstrtab_section_index();
    w.reserve_null_symbol_index();
    w.reserve_null_dynamic_symbol_index();
    w.require_dynstr();
    let mut names = Vec::new();
    for symbol in symbols {
        w.reserve_symbol_index(index(symbol));
        names.push(w.add_string(symbol.name.as_bytes()));
    }
    for symbol in exported {
        w.reserve_dynamic_symbol_index();
        names.push(w.add_dynamic_string(symbol.name.as_bytes()));
    }

    // A segment has the same place in a page of the file as in one of memory.
    let mut reserve = |output: &Output| {
        let end = w.reserved_len() as u64;
        w.reserve_until((end + output.address.wrapping_sub(end) % PAGE) as usize);
        w.reserve(output.bytes.len(), 1) as u64
    };
    let offsets: Vec<u64> = outputs.iter().map(&mut reserve).collect();
    let start = w.reserve(notes.len(), 8);
    let rela = w.reserve_relocations(relocations.len(), true);
    let (dynsym, chains) = (w.reserve_dynsym(), exported.len() as u32 + 1);
    let (hash, dynstr) = (w.reserve_hash(chains, chains), w.reserve_dynstr());
    let image_end = outputs
        .last()
        .map_or(0, |output| output.address + output.size);
    let address = |offset: usize| {
        image_end.next_multiple_of(PAGE) + start as u64 % PAGE + (offset - start) as u64
    };
    let dynamic_entries = [
        (elf::DT_RELA, address(rela)),
        (elf::DT_RELASZ, 24 * relocations.len() as u64),
        (elf::DT_RELAENT, 24),
        (elf::DT_SYMTAB, address(dynsym)),
        (elf::DT_SYMENT, 24),
        (elf::DT_STRTAB, address(dynstr)),
        (elf::DT_STRSZ, w.dynstr_len() as u64),
        (elf::DT_HASH, address(hash)),
        (elf::DT_NULL, 0),
    ];
    let (dynamic, end) = (w.reserve_dynamic(dynamic_entries.len()), w.reserved_len());
    w.reserve_symtab();
    w.reserve_strtab();
    w.reserve_shstrtab();
    w.reserve_section_headers();

    w.write_file_header(header)
        .map_err(|error| Error::OutOfMemory(error.to_string()))?;
    w.write_align_program_headers();
    let mut segment = |p_type, p_flags, p_offset, p_vaddr, p_filesz, p_memsz, p_align| {
        w.write_program_header(&ProgramHeader {
            p_type,
            p_flags,
            p_offset,
            p_vaddr,
            p_paddr: p_vaddr,
            p_filesz,
            p_memsz,
            p_align,
        })
    };
    for (output, &offset) in outputs.iter().zip(&offsets) {
        let flags = elf::PF_R | [0, elf::PF_X, elf::PF_W, elf::PF_W][output.kind as usize];
        segment(
            elf::PT_LOAD,
            flags,
            offset,
            output.address,
            output.bytes.len() as u64,
            output.size,
            PAGE,
        );
    }
    for (kind, range, align) in [
        (elf::PT_LOAD, start..end, PAGE),
        (elf::PT_DYNAMIC, dynamic..end, 8),
        (elf::PT_NOTE, start..start + notes.len(), 4),
    ] {
        let size = range.len() as u64;
        segment(
            kind,
            elf::PF_R,
            range.start as u64,
            address(range.start),
            size,
            size,
            align,
        );
    }
    for (output, &offset) in outputs.iter().zip(&offsets) {
        w.pad_until(offset as usize);
        w.write(&output.bytes);
    }
    w.pad_until(start);
    w.write(notes);
    w.write_align_relocation();
    for relocation in relocations {
        w.write_relocation(
            true,
            &Rel {
                r_offset: relocation.at,
                r_sym: 0,
                r_type: relocation.kind(),
                r_addend: relocation.target as i64,
            },
        );
    }
    let entry = |symbol: &Symbol, name| Sym {
        name: Some(name),
        section: index(symbol),
        st_info: symbol.attributes.binding << 4 | symbol.attributes.kind,
        st_other: symbol.attributes.visibility,
        st_shndx: 0,
        st_value: symbol.address,
        st_size: symbol.attributes.size,
    };
    w.write_null_dynamic_symbol();
    for (symbol, &name) in exported.iter().zip(&names[symbols.len()..]) {
        w.write_dynamic_symbol(&entry(symbol, name));
    }
    w.write_hash(chains, chains, |i| {
        Some(elf::hash(
            exported[i.checked_sub(1)? as usize].name.as_bytes(),
        ))
    });
    w.write_dynstr();
    w.write_align_dynamic();
    dynamic_entries
        .iter()
        .for_each(|&(tag, value)| w.write_dynamic(tag, value));
    w.write_null_symbol();
    for (symbol, &name) in symbols.iter().zip(&names) {
        w.write_symbol(&entry(symbol, name));
    }
    w.write_strtab();
    w.write_shstrtab();

    w.write_null_section_header();
    let mut section_names = sections.iter().map(|section| section.0);
    let mut section = |sh_type, flags: u32, sh_addr, sh_offset, sh_size, sh_addralign| {
        let (sh_link, sh_entsize) = if sh_type == elf::SHT_RELA {
            (dynsym_index.0, 24)
        } else {
            (0, 0)
        };
        let (name, sh_flags) = (section_names.next(), (elf::SHF_ALLOC | flags).into());
        w.write_section_header(&SectionHeader {
            name,
            sh_type,
            sh_flags,
            sh_addr,
            sh_offset,
            sh_size,
            sh_link,
            sh_info: 0,
            sh_addralign,
            sh_entsize,
        })
    };
    for (output, &offset) in outputs.iter().zip(&offsets) {
        let kind = if output.kind == Kind::Zeros {
            elf::SHT_NOBITS
        } else {
            elf::SHT_PROGBITS
        };
        let flags = [0, elf::SHF_EXECINSTR, elf::SHF_WRITE, elf::SHF_WRITE][output.kind as usize];
        section(
            kind,
            flags,
            output.address,
            offset,
            output.size,
            output.align,
        );
    }
    section(
        elf::SHT_NOTE,
        0,
        address(start),
        start as u64,
        notes.len() as u64,
        4,
    );
    section(
        elf::SHT_RELA,
        0,
        address(rela),
        rela as u64,
        24 * relocations.len() as u64,
        8,
    );
    w.write_dynsym_section_header(address(dynsym), 1);
    w.write_hash_section_header(address(hash));
    w.write_dynstr_section_header(address(dynstr));
    w.write_dynamic_section_header(address(dynamic));
    w.write_symtab_section_header(locals as u32 + 1);
    w.write_strtab_section_header();
    w.write_shstrtab_section_header();
    Ok(())
}
