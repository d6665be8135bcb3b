//! A kernel's instructions as text.

use std::collections::BTreeSet;
use std::fmt;

use warpsim_sim::ir::{Flag, Program};
use warpsim_sim::module::{Function, Line};

use super::lines;
use crate::{Format, Frame, Instruction, Kernel, Module, Result};

/// A kernel and the functions that it can call. It displays as `warpsim disasm` prints it.
pub struct Listing {
    kernel: Kernel,
    functions: Vec<Function>,
    control: bool,
    program: Option<Program>,
}

/// An instruction that stops a launch if a warp reaches it.
#[derive(Clone, Debug)]
pub struct Unsupported {
    /// The instruction, without its source line.
    pub instruction: Instruction,
    /// What is missing.
    pub reason: String,
}

impl Kernel {
    /// Decodes the kernel.
    pub fn listing(&self) -> Listing {
        let functions = self.module.code().listing(self.index);
        Listing {
            kernel: self.clone(),
            functions,
            control: false,
            program: None,
        }
    }
}

impl Module {
    /// Text that assembles to a module with these kernels of it, if it can be given as such.
    pub fn assembly(&self, kernels: &[Kernel]) -> Option<Result<String>> {
        let indices = Vec::from_iter(kernels.iter().map(|kernel| kernel.index));
        Some(self.code().assembly(&indices)?.map_err(Into::into))
    }
}

impl Listing {
    /// Shows control codes too.
    pub fn with_control(self) -> Self {
        Self {
            control: true,
            ..self
        }
    }

    /// Shows each instruction's micro-ops too.
    pub fn with_micro_ops(self) -> Result<Self> {
        Ok(Self {
            program: Some(self.lower()?),
            ..self
        })
    }

    /// How many instructions there are.
    pub fn instructions(&self) -> usize {
        self.functions
            .iter()
            .map(|function| function.lines.len())
            .sum()
    }

    /// Whether it is SASS that came from text without control codes.
    pub fn lacks_control_codes(&self) -> bool {
        let mut lines = self.functions.iter().flat_map(|function| &function.lines);
        self.kernel.module.format() == Format::Cubin && lines.any(|line| line.control.is_empty())
    }

    /// The instructions that cannot run.
    pub fn unsupported(&self) -> Result<Vec<Unsupported>> {
        let program = self.lower()?;
        let found = program.unsupported().filter_map(|(instruction, reason)| {
            Some(Unsupported {
                instruction: self.at(instruction.address)?,
                reason: reason.to_owned(),
            })
        });
        Ok(found.collect())
    }

    /// The instruction at an address in the module, with its source line.
    pub(crate) fn locate(&self, address: u64) -> Option<Instruction> {
        self.locate_all(&[address]).pop()?
    }

    /// The same for each of these, which are in rising order.
    pub(crate) fn locate_all(&self, addresses: &[u64]) -> Vec<Option<Instruction>> {
        let sources = lines::find(self.kernel.module.code(), addresses);
        let locate = |(source, &address)| {
            Some(Instruction {
                source,
                ..self.at(address)?
            })
        };
        sources.into_iter().zip(addresses).map(locate).collect()
    }

    /// The frames of the instruction at an address, and then of each call around it.
    pub(crate) fn backtrace(&self, address: u64, calls: &[u64]) -> Vec<Frame> {
        let places = || std::iter::once(address).chain(calls.iter().copied());
        let addresses = Vec::from_iter(BTreeSet::from_iter(places()));
        let frames = self.frames(&addresses);
        let of = |place| {
            frames[addresses.partition_point(|&it| it < place)]
                .iter()
                .cloned()
        };
        places().flat_map(of).collect()
    }

    /// For each of these addresses, which are in rising order, the functions around it.
    pub(crate) fn frames(&self, addresses: &[u64]) -> Vec<Vec<Frame>> {
        let frames = |(mut chain, &address): (Vec<lines::Level>, _)| {
            let (function, address) = self.holder(address)?;
            let outermost = Frame {
                function: Some(function.to_owned()),
                is_inlined: false,
                address,
                source: chain.pop().map(|level| level.source),
            };
            let inlined = chain.into_iter().map(|level| Frame {
                function: level.function.as_deref().map(str::to_owned),
                is_inlined: true,
                address,
                source: Some(level.source),
            });
            Some(inlined.chain([outermost]).collect())
        };
        let chains = lines::chains(self.kernel.module.code(), addresses).into_iter();
        chains
            .zip(addresses)
            .map(|it| frames(it).unwrap_or_default())
            .collect()
    }

    /// The symbol of the function that holds an instruction, and its address in the listing. ptxas
    /// puts a kernel's functions in its section, under labels `$KERNEL$FUNCTION`.
    fn holder(&self, address: u64) -> Option<(&str, u64)> {
        self.functions.iter().find_map(|function| {
            let index = function
                .lines
                .binary_search_by_key(&address, |line| line.address);
            let mut labels = function.lines[..=index.ok()?].iter().rev();
            let inner =
                labels.find_map(|line| line.label.as_ref()?.strip_prefix('$')?.split_once('$'));
            let name = inner.map_or(&*function.name, |it| it.1);
            Some((name, address.wrapping_sub(function.origin)))
        })
    }

    fn at(&self, address: u64) -> Option<Instruction> {
        self.functions.iter().find_map(|function| {
            let index = function
                .lines
                .binary_search_by_key(&address, |line| line.address)
                .ok()?;
            let line = &function.lines[index];
            Some(Instruction {
                function: function.name.clone(),
                address: address.wrapping_sub(function.origin),
                text: line.text.clone(),
                encoding: line.encoding.clone(),
                source: None,
            })
        })
    }

    fn lower(&self) -> Result<Program> {
        Ok(self.kernel.module.detached()?.lower(self.kernel.index)?)
    }

    /// One instruction, laid out as `nvdisasm` or `llvm-objdump` does it.
    fn write_line(&self, f: &mut fmt::Formatter<'_>, line: &Line, origin: u64) -> fmt::Result {
        let Line {
            label,
            text,
            encoding,
            control,
            ..
        } = line;
        let address = line.address.wrapping_sub(origin);
        if let Some(label) = label {
            writeln!(f, "{label}:")?;
        }
        match self.kernel.module.format() {
            Format::CodeObject => writeln!(f, "    {text:<58} // {address:012X}: {encoding}"),
            _ if self.control && !control.is_empty() => {
                writeln!(f, "    /*{address:04x}*/  {control}  {text} ;")
            }
            _ => writeln!(f, "    /*{address:04x}*/  {text} ;"),
        }
    }
}

impl fmt::Display for Listing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for (
            index,
            Function {
                name,
                origin,
                lines,
            },
        ) in self.functions.iter().enumerate()
        {
            writeln!(f, "{name}:")?;
            if let Some(program) = &self.program {
                if *origin != 0 {
                    writeln!(f, "        // micro-ops add {origin:#x} to these addresses")?;
                }
                let prologue = if index == 0 {
                    &program.ops[program.prologue.clone()]
                } else {
                    &[]
                };
                prologue
                    .iter()
                    .try_for_each(|op| writeln!(f, "        // at entry: {op}"))?;
            }
            for line in lines {
                self.write_line(f, line, *origin)?;
                if let Some(program) = &self.program {
                    write_micro_ops(f, program, line.address)?;
                }
            }
        }
        Ok(())
    }
}

fn write_micro_ops(f: &mut fmt::Formatter<'_>, program: &Program, address: u64) -> fmt::Result {
    let Ok(index) = program
        .instructions
        .binary_search_by_key(&address, |i| i.address)
    else {
        return Ok(());
    };
    let instruction = &program.instructions[index];
    if instruction.guard != Flag::Const(true) {
        writeln!(f, "        // where {}:", instruction.guard)?;
    }
    program
        .ops_of(instruction)
        .iter()
        .try_for_each(|op| writeln!(f, "        // {op}"))
}
