//! Cubins: ELF files with one code section for each kernel or function.

pub(crate) mod attributes;
pub(crate) mod code;
pub(crate) mod describe;
pub(crate) mod elf;
pub(crate) mod kernels;
pub(crate) mod labels;
pub(crate) mod relocate;
pub(crate) mod target;
pub(crate) mod write;

use std::sync::{Arc, OnceLock};

use warpsim_sim::Gpu;
use warpsim_sim::memory::Memory;
use warpsim_sim::module::{Error, Function, Image, KernelInfo, Module};

use crate::sass::Arch;
use elf::{Elf, damaged};
use kernels::{Kernel, Owned};
use target::Target;

/// The address of the first code section. No instruction is near 0, so a null call faults.
const CODE_START: u64 = 0x1_0000;
/// A million instructions in one function, which take hundreds of megabytes to list and lower.
const MOST_CODE: usize = 16 << 20;

pub(crate) struct Cubin {
    pub elf: Elf,
    pub architecture: Arch,
    pub target: Target,
    target_name: String,
    /// For each section that holds code, the address of its first instruction.
    pub addresses: Vec<u64>,
    pub infos: Vec<KernelInfo>,
    pub kernels: Vec<Kernel>,
    owned: Owned,
    /// Only listings need them.
    labels: OnceLock<labels::Labels>,
}

/// Reads a cubin.
pub fn parse(bytes: Vec<u8>) -> Result<Box<dyn Module>, Error> {
    let target = target::target(&bytes)?;
    let architecture = Arch::new(target.number).ok_or_else(|| {
        Error::Unsupported(format!(
            "{target} code is not supported, only sm_50 to sm_121"
        ))
    })?;
    let elf = Elf::parse(bytes)?;

    let (mut addresses, mut next) = (vec![0; elf.sections.len()], CODE_START);
    for (index, section) in elf
        .sections
        .iter()
        .enumerate()
        .filter(|(_, section)| section.is_code)
    {
        let size = elf.data(index).len();
        if size == 0 || size % architecture.code_granule() != 0 {
            return Err(damaged(format_args!(
                "{} does not hold whole instructions",
                section.name
            )));
        }
        if size > MOST_CODE {
            let name = section.name.trim_start_matches(".text.");
            let message = format!("a function has at most 16 MiB of code, and `{name}` has more");
            return Err(Error::Invalid(message));
        }
        addresses[index] = next;
        // With a gap, running off the end of one function does not enter the next.
        next = (next + size as u64 + 1).next_multiple_of(0x100);
    }
    let owned = Owned::new(&elf);
    let (infos, kernels) = kernels::read(&elf, &owned, architecture)?;
    Ok(Box::new(Parsed(Arc::new(Cubin {
        elf,
        architecture,
        target,
        target_name: target.to_string(),
        addresses,
        infos,
        kernels,
        owned,
        labels: OnceLock::new(),
    }))))
}

struct Parsed(Arc<Cubin>);

impl Module for Parsed {
    fn arch(&self) -> &str {
        &self.0.target_name
    }

    fn runs_on(&self, gpu: &Gpu) -> bool {
        Target::named(gpu.arch).is_some_and(|chip| self.0.target.runs_on(chip))
    }

    fn kernels(&self) -> &[KernelInfo] {
        &self.0.infos
    }

    fn listing(&self, kernel: usize) -> Vec<Function> {
        let entry = self.0.kernels[kernel].section;
        let called = self
            .0
            .reachable(entry)
            .into_iter()
            .filter(|&section| section != entry);
        std::iter::once(entry)
            .chain(called)
            .map(|section| self.0.function(section))
            .collect()
    }

    fn assembly(&self, kernels: &[usize]) -> Option<Result<String, Error>> {
        (!self.0.elf.relocatable).then(|| crate::listing::assembly(&self.0, kernels))
    }

    fn register_files(&self) -> &'static [warpsim_sim::module::RegisterFile] {
        crate::lower::REGISTER_FILES
    }

    fn debug_section(&self, name: &str) -> Option<Vec<u8>> {
        self.0
            .relocated(self.0.elf.find(name)?, |_, offset| offset)
            .ok()
    }

    fn load(&self, memory: &Memory) -> Result<Box<dyn Image>, Error> {
        Ok(Box::new(crate::image::Loaded::new(self.0.clone(), memory)?))
    }
}
