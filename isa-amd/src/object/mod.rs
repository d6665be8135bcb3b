//! Reads linked HSA code objects, as "ELF Code Object" in LLVM's AMDGPUUsage defines them.

mod descriptor;
pub(crate) mod metadata;
mod sections;
mod target;

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use object::elf::{self, FileHeader64};
use object::read::elf::FileHeader;
use object::{LittleEndian as LE, SymbolKind};
use warpsim_sim::module::Error;

pub(crate) use descriptor::{Descriptor, Place, Properties};
pub(crate) use metadata::{ArgumentMetadata, KernelMetadata};
pub(crate) use sections::NT_AMDGPU_METADATA;
pub(crate) use target::{OSABI_AMDHSA, Processor};

use self::sections::{
    Elf, debug_sections, kernel_metadata, labels, relocations, segments, symbols,
};
use self::target::Target;
use crate::Arch;

/// What fills the room between functions: zeros, `s_nop 0` and `s_code_end`.
const PADDING: [u32; 3] = [0, 0xbf80_0000, 0xbf9f_0000];
const MAX_PADDING: usize = 16 << 10;
/// Over a million instructions in one function, which take hundreds of megabytes to list and lower.
const MAX_CODE: u64 = 8 << 20;

/// A code object. Addresses count from the start of its image in memory.
pub(crate) struct CodeObject {
    pub arch: Arch,
    /// The name of `arch`, or of a generic target.
    pub processor: String,
    pub version: u32,
    /// Whether it can run with SRAM ECC on, as the GPU models have it.
    pub ecc: bool,
    pub kernels: Vec<Kernel>,
    /// What the file gives of the image. The rest is zero.
    pub segments: Vec<Segment>,
    pub size: u64,
    pub relocations: Vec<Relocation>,
    /// In order of address, each inside a code segment, and not overlapping.
    pub functions: Vec<Symbol>,
    pub variables: Vec<Symbol>,
    /// Symbols with no type, which only assembly has, by address.
    pub labels: HashMap<u64, String>,
    pub debug_sections: Vec<(String, Vec<u8>)>,
}

pub(crate) struct Kernel {
    pub metadata: KernelMetadata,
    pub descriptor: Descriptor,
    pub descriptor_address: u64,
    pub entry: u64,
}

pub(crate) struct Segment {
    pub address: u64,
    pub bytes: Vec<u8>,
    pub executable: bool,
}

pub(crate) struct Symbol {
    pub name: String,
    pub range: Range<u64>,
}

/// Says to write `bytes` of the loaded address of `target`, from bit `shift` up, at `at`.
pub(crate) struct Relocation {
    pub at: u64,
    pub target: u64,
    pub shift: u32,
    pub bytes: usize,
}

/// Whether `file` starts as an ELF file for an AMD GPU.
fn is_code_object(file: &[u8]) -> bool {
    file.starts_with(&elf::ELFMAG) && file.get(18..20) == Some(&elf::EM_AMDGPU.to_le_bytes())
}

fn is_padding(word: &[u8; 4]) -> bool {
    PADDING.contains(&u32::from_le_bytes(*word))
}

fn invalid(text: impl Into<String>) -> Error {
    Error::Invalid(text.into())
}

fn damaged(cause: impl std::fmt::Display) -> Error {
    invalid(format!("the code object is cut short or damaged: {cause}"))
}

pub(crate) fn check_code_size(function: &str, bytes: u64) -> Result<(), Error> {
    if bytes > MAX_CODE {
        return Err(invalid(format!(
            "a function has at most 8 MiB of code, and `{function}` has more"
        )));
    }
    Ok(())
}

/// The processor that a code object runs on, if it is one that is simulated.
pub fn target(file: &[u8]) -> Result<String, Error> {
    let header = FileHeader64::<LE>::parse(file).map_err(damaged)?;
    let target = Target::of(header.e_ident(), header.e_flags(LE))?;
    Ok(target.processor.name())
}

impl CodeObject {
    pub(crate) fn parse(file: &[u8]) -> Result<CodeObject, Error> {
        if !is_code_object(file) {
            return Err(invalid("not an AMD code object"));
        }
        let header = FileHeader64::<LE>::parse(file).map_err(damaged)?;
        let target = Target::of(header.e_ident(), header.e_flags(LE))?;
        if header.e_type(LE) == elf::ET_REL {
            return Err(invalid(
                "the code object is not linked; link it with `ld.lld -shared FILE.o -o FILE.hsaco`",
            ));
        }
        let elf = Elf::parse(file).map_err(damaged)?;
        let (segments, size) = segments(&elf)?;
        let mut object = CodeObject {
            arch: target.processor.arch,
            processor: target.processor.name(),
            version: target.version,
            ecc: target.ecc,
            kernels: Vec::new(),
            relocations: relocations(&elf, size)?,
            functions: symbols(&elf, SymbolKind::Text, size)?,
            variables: symbols(&elf, SymbolKind::Data, size)?,
            labels: labels(&elf)?,
            debug_sections: debug_sections(&elf),
            segments,
            size,
        };
        object.kernels = object.find_kernels(kernel_metadata(&elf)?)?;
        // Descriptors and clang's marker of a translation unit are not the program's variables.
        object.variables.retain(|Symbol { name, .. }| {
            !name.ends_with(".kd") && !name.starts_with("__hip_cuid_")
        });
        object.settle_functions();
        for Symbol { name, range } in &object.functions {
            check_code_size(name, range.end - range.start)?;
        }
        Ok(object)
    }

    /// Makes [`CodeObject::functions`] cover the code, whatever symbols the file lacks or repeats.
    fn settle_functions(&mut self) {
        let mut listed = std::mem::take(&mut self.functions);
        let at = |name: String, address| Symbol {
            name,
            range: address..address,
        };
        let kernels = self.kernels.iter();
        listed.extend(kernels.map(|kernel| at(kernel.metadata.name.clone(), kernel.entry)));
        listed.sort_by_key(|function| function.range.start);
        // Stripped files, and assembly without `.type`, have code that no symbol covers.
        let starts = self.segments.iter().map(|segment| segment.address);
        let ends = listed.iter().map(|function| function.range.end);
        let gaps = starts.chain(ends).filter_map(|start| {
            let next = listed.get(listed.partition_point(|function| function.range.start < start));
            let room = next.map_or(usize::MAX, |next| (next.range.start - start) as usize);
            let mut words = self
                .code_at(start)?
                .as_chunks()
                .0
                .iter()
                .take(room.min(MAX_PADDING) / 4);
            let address = start + 4 * words.position(|word| !is_padding(word))? as u64;
            let label = self.labels.get(&address).cloned();
            Some(at(
                label.unwrap_or_else(|| format!("code at {address:#x}")),
                address,
            ))
        });
        let gaps: Vec<_> = gaps.collect();
        listed.extend(gaps);
        listed.sort_by_key(|function| function.range.start);
        listed.dedup_by_key(|function| function.range.start);
        let mut next = u64::MAX;
        for Symbol { name, range } in listed.into_iter().rev() {
            let Some(code) = self.code_at(range.start) else {
                continue;
            };
            let room = next.min(range.start + code.len() as u64);
            let end = if range.is_empty() {
                let words = code[..(room - range.start) as usize].as_chunks().0;
                // A last word of zeros may be part of an instruction.
                let padding = words
                    .iter()
                    .skip(1)
                    .rev()
                    .take_while(|word| **word != [0; 4] && is_padding(word));
                room - 4 * padding.count() as u64
            } else {
                range.end.min(room)
            };
            self.functions.push(Symbol {
                name,
                range: range.start..end,
            });
            next = range.start;
        }
        self.functions.reverse();
    }

    /// The index of the function that holds `address`.
    pub(crate) fn function_at(&self, address: u64) -> Option<usize> {
        let index = self
            .functions
            .partition_point(|function| function.range.end <= address);
        self.functions
            .get(index)?
            .range
            .contains(&address)
            .then_some(index)
    }

    /// The file's bytes from `address` to the end of their segment.
    fn bytes_at(&self, address: u64) -> Option<(&Segment, &[u8])> {
        self.segments.iter().find_map(|segment| {
            let rest = segment
                .bytes
                .get(address.checked_sub(segment.address)? as usize..)?;
            (!rest.is_empty()).then_some((segment, rest))
        })
    }

    pub(crate) fn code_at(&self, address: u64) -> Option<&[u8]> {
        self.bytes_at(address)
            .filter(|(segment, _)| segment.executable)
            .map(|(_, code)| code)
    }

    /// The kernels that the metadata lists, and then those that have only a descriptor.
    fn find_kernels(&self, listed: Vec<KernelMetadata>) -> Result<Vec<Kernel>, Error> {
        let symbols = self
            .variables
            .iter()
            .map(|symbol| (&*symbol.name, symbol.range.start));
        let addresses: HashMap<&str, u64> = symbols.clone().collect();
        let named: HashSet<String> = listed.iter().map(|it| it.symbol.clone()).collect();
        let listed = listed.into_iter().map(|metadata| {
            let (name, address) = (metadata.name.clone(), addresses.get(&*metadata.symbol));
            self.kernel(&name, address.copied(), Some(metadata))
        });
        let others = symbols.filter(|symbol| !named.contains(symbol.0));
        let others = others.filter_map(|(symbol, address)| {
            Some(self.kernel(symbol.strip_suffix(".kd")?, Some(address), None))
        });
        listed.chain(others).collect()
    }

    fn kernel(
        &self,
        name: &str,
        address: Option<u64>,
        metadata: Option<KernelMetadata>,
    ) -> Result<Kernel, Error> {
        let problem = |what: &str| damaged(format_args!("kernel `{name}` {what}"));
        let descriptor_address = address.ok_or_else(|| problem("has no descriptor"))?;
        let bytes = self
            .bytes_at(descriptor_address)
            .and_then(|(_, bytes)| bytes.first_chunk());
        let bytes = bytes.ok_or_else(|| problem("has its descriptor outside the file"))?;
        let descriptor = Descriptor::parse(bytes, self.arch);
        let entry = descriptor_address.wrapping_add_signed(descriptor.entry_offset);
        if self.code_at(entry).is_none() || !entry.is_multiple_of(4) {
            return Err(problem("starts outside the code"));
        }
        let metadata = metadata.unwrap_or_else(|| KernelMetadata::of(name, &descriptor));
        match metadata.problem() {
            Some(what) => Err(problem(what)),
            None => Ok(Kernel {
                metadata,
                descriptor,
                descriptor_address,
                entry,
            }),
        }
    }
}
