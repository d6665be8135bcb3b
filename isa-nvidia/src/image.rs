//! A cubin in device memory.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use object::elf::STT_OBJECT;
use warpsim_sim::ir::{Builder, Program};
use warpsim_sim::memory::{Kind, Memory};
use warpsim_sim::module::{Error, Global, Image, Request};
use warpsim_sim::{Bank, Launch};

use crate::abi::{self, BANK_BYTES, Layout, Plan, USER_BANK};
use crate::cubin::Cubin;
use crate::cubin::elf::damaged;
use crate::cubin::kernels::bank_of;
use crate::{lower, sass};

pub(crate) struct Loaded {
    cubin: Arc<Cubin>,
    globals: Vec<Global>,
    allocations: Vec<u64>,
    /// Where each placed part of a data section went, by section and offset. Every `__device__`
    /// variable is an allocation of its own, so that an overrun faults and names it.
    placed: BTreeMap<(usize, u64), Part>,
    /// The bank of `__constant__` variables lives in device memory, where the host can change it
    /// and generic pointers can reach it.
    user_bank: Option<Part>,
    /// The other banks that all kernels share.
    banks: Vec<(u8, Bank)>,
    /// By kernel, made when it is first lowered.
    plans: Vec<OnceLock<Plan>>,
}

#[derive(Clone, Copy)]
struct Part {
    address: u64,
    size: u64,
}

impl Loaded {
    pub fn new(cubin: Arc<Cubin>, memory: &Memory) -> Result<Self, Error> {
        if cubin.elf.relocatable {
            return Err(Error::Unsupported(
                "this cubin is not linked: compile without -rdc=true, or link it with `nvcc -dlink -cubin`".into(),
            ));
        }
        let plans = cubin.kernels.iter().map(|_| OnceLock::new()).collect();
        let mut loaded = Self {
            cubin,
            globals: Vec::new(),
            allocations: Vec::new(),
            placed: BTreeMap::new(),
            user_bank: None,
            banks: Vec::new(),
            plans,
        };
        let result = loaded
            .place(memory)
            .and_then(|()| loaded.initialise(memory));
        if result.is_err() {
            loaded
                .allocations
                .iter()
                .try_for_each(|&address| memory.free(address))?;
        }
        result.map(|()| loaded)
    }

    fn place(&mut self, memory: &Memory) -> Result<(), Error> {
        let cubin = self.cubin.clone();
        let elf = &cubin.elf;
        let mut allocate = |section, offset, size, label: String| {
            let part = Part {
                address: memory.allocate_as(Kind::Module, size, label)?,
                size,
            };
            self.allocations.push(part.address);
            self.placed.insert((section, offset), part);
            Ok::<_, Error>(part)
        };
        let constants = elf.find(&format!(".nv.constant{USER_BANK}"));
        if let Some(section) = constants {
            let size = elf.data(section).len() as u64;
            if size > BANK_BYTES.into() {
                return Err(damaged(
                    "its `__constant__` variables do not fit their bank",
                ));
            }
            self.user_bank = Some(allocate(
                section,
                0,
                size,
                "the `__constant__` variables".into(),
            )?);
        }
        for symbol in elf
            .symbols
            .iter()
            .filter(|symbol| symbol.kind == STT_OBJECT && symbol.size > 0)
        {
            let Some(index) = symbol.section else {
                continue;
            };
            let section = &elf.sections[index];
            let address = match self.user_bank {
                Some(bank) if symbol.section == constants => {
                    bank.address.wrapping_add(symbol.offset)
                }
                _ if section.name.starts_with(".nv.global") => {
                    allocate(
                        index,
                        symbol.offset,
                        symbol.size,
                        format!("variable `{}`", symbol.name),
                    )?
                    .address
                }
                _ => continue,
            };
            if symbol
                .offset
                .checked_add(symbol.size)
                .is_none_or(|end| end > section.size)
            {
                return Err(damaged(format_args!(
                    "variable {} lies outside its section",
                    symbol.name
                )));
            }
            self.globals.push(Global {
                name: symbol.name.clone(),
                address,
                size: symbol.size,
            });
        }
        Ok(())
    }

    fn initialise(&mut self, memory: &Memory) -> Result<(), Error> {
        for (index, section) in self.cubin.elf.sections.iter().enumerate() {
            let mut parts = self.placed.range((index, 0)..(index + 1, 0)).peekable();
            if parts.peek().is_some() {
                let bytes = self.relocated(index)?;
                for (&(_, offset), part) in parts {
                    // A section of zeros has no bytes, and new memory is zero.
                    let initial = bytes.get(offset as usize..(offset + part.size) as usize);
                    initial.map_or(Ok(()), |initial| memory.write(part.address, initial))?;
                }
            } else if let Some(bank) =
                bank_of(&section.name).filter(|&bank| bank != 0 && section.owner == 0)
            {
                self.banks.push((bank, self.relocated(index)?.into()));
            }
        }
        Ok(())
    }

    fn plan(&self, kernel: usize, program: &Program) -> Result<Plan, Error> {
        let (cubin, mut banks) = (&self.cubin, self.banks.clone());
        let kernel = &cubin.kernels[kernel];
        for &(bank, section) in &kernel.banks {
            banks.push((bank, self.relocated(section)?.into()));
        }
        if let Some(Part { address, size }) = self.user_bank {
            let size = size as u32;
            banks.push((USER_BANK, Bank::Global { address, size }));
        }
        let sections = cubin.reachable(kernel.section).into_iter();
        let arch = cubin.architecture;
        let mut code = sections.flat_map(|section| arch.words(cubin.elf.data(section)));
        let growing_stack = code.any(|(_, word)| sass::aligns_the_stack(arch, word));
        Ok(Plan::new(
            Layout::of(arch),
            growing_stack,
            program,
            banks.into_iter(),
        ))
    }

    fn relocated(&self, section: usize) -> Result<Vec<u8>, Error> {
        self.cubin.relocated(section, |section, offset| {
            // What is not in device memory, such as a shared variable, is addressed by its offset.
            let part = self
                .placed
                .range((section, 0)..=(section, offset))
                .next_back();
            part.map_or(offset, |(&(_, start), part)| {
                part.address.wrapping_add(offset - start)
            })
        })
    }
}

impl Image for Loaded {
    fn globals(&self) -> &[Global] {
        &self.globals
    }

    fn allocations(&self) -> &[u64] {
        &self.allocations
    }

    fn lower(&self, kernel: usize) -> Result<Program, Error> {
        let cubin = &self.cubin;
        let entry = cubin.kernels[kernel].section;
        let mut builder = Builder::new(32);
        for section in cubin.reachable(entry) {
            let (origin, externals) = (cubin.addresses[section], cubin.external_uses(section)?);
            for (offset, word) in cubin.architecture.words(&self.relocated(section)?) {
                lower::instruction(&mut builder, cubin.architecture, word, origin + offset);
                if let Some(symbols) = externals.get(&offset) {
                    let named = |&symbol: &usize| (symbol, &*cubin.elf.symbols[symbol].name);
                    abi::call_host(&mut builder, cubin.architecture, symbols.iter().map(named));
                }
            }
        }
        let mut program = builder.finish(cubin.architecture.landing(cubin.addresses[entry]));
        let mut sections = cubin.reachable(entry).into_iter();
        program.waits_lost = sections.any(|section| cubin.lacks_control_codes(section));
        program.rules = Some(lower::rules(cubin.architecture));
        program.coherence = lower::coherence(cubin.architecture);
        let plan = self.plan(kernel, &program)?;
        self.plans[kernel].get_or_init(|| plan);
        Ok(program)
    }

    fn prepare(&self, request: &Request, memory: &Memory) -> Result<Launch, Error> {
        let (cubin, kernel) = (&self.cubin, request.kernel);
        if self.plans[kernel].get().is_none() {
            self.lower(kernel)?;
        }
        let plan = self.plans[kernel].get().expect("lowering makes it");
        plan.launch(
            &cubin.infos[kernel],
            &cubin.kernels[kernel],
            request,
            memory,
        )
    }
}
