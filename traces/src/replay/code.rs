//! A recorded kernel: its program, and the words to show it in.

use std::sync::Arc;

use warpsim_sim::ir::{MicroOp, Program, Reg, Usage};
use warpsim_sim::memory::{Memory, Snapshot};
use warpsim_sim::module::{Image, Module};
use warpsim_sim::timing::Model;
use warpsim_sim::{Gpu, Kernel, SimdLevel};

use super::symbols::{Layout, Symbols};
use crate::Result;
use crate::file::Record;

/// Finds a launch's kernel in the bytes of its module. The caller knows the vendors.
pub type Open = fn(&[u8], &Record) -> Result<Target>;

pub struct Target {
    pub module: Arc<dyn Module>,
    pub kernel: usize,
    pub gpu: &'static Gpu,
    /// Its figures, if the launch was timed.
    pub model: Option<Model>,
    pub simd: SimdLevel,
    /// The type of each parameter, or of what it points to, where the kernel's symbol tells.
    pub parameters: Vec<Option<&'static str>>,
    pub symbols: Symbols,
    pub layouts: &'static [Layout],
    /// In rising order of address.
    pub lines: Vec<Line>,
}

/// One instruction.
#[derive(Clone, Debug, Default)]
pub struct Line {
    /// In the module, and as the listing of its function shows it.
    pub address: u64,
    pub offset: u64,
    pub function: String,
    pub text: String,
    pub control: String,
    /// File and line.
    pub source: Option<(String, u64)>,
    /// The functions that it is inlined from, innermost first, and then its own, each with its file and line.
    pub levels: Vec<(String, (String, u64))>,
    /// 1 for a call, and -1 for a return.
    pub depth: i8,
    /// The first register of its buffer descriptor, if it has one.
    pub buffer: Option<String>,
}

impl Line {
    /// The mnemonic with its modifiers.
    pub fn opcode(&self) -> &str {
        let mut words = self.text.split_whitespace();
        words
            .find(|word| !word.starts_with(['@', '{']))
            .unwrap_or_default()
    }

    /// Whether its opcode is `wanted`, or that with more modifiers.
    pub fn is(&self, wanted: &str) -> bool {
        let split = self.opcode().split_at_checked(wanted.len());
        split.is_some_and(|(start, rest)| {
            start.eq_ignore_ascii_case(wanted) && (rest.is_empty() || rest.starts_with(['.', '_']))
        })
    }

    /// `matmul.cu:27`.
    pub fn place(&self) -> Option<String> {
        self.source.as_ref().map(Line::place_of)
    }

    pub(crate) fn place_of((file, line): &(String, u64)) -> String {
        format!("{}:{line}", file.rsplit('/').next().unwrap_or(file))
    }
}

impl std::fmt::Display for Line {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "/*{:04x}*/ {}", self.offset, self.text)
    }
}

/// A register that has a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Register {
    pub name: String,
    pub reg: Reg,
    pub is_flag: bool,
}

pub struct Code {
    /// Its lines are those of the program's instructions, by index.
    pub target: Target,
    pub image: Box<dyn Image>,
    pub(crate) kernel: Kernel,
    /// Every name that there is.
    pub registers: Vec<Register>,
    /// For each instruction, the indices of the registers that it reads and that it writes.
    uses: Vec<[Vec<usize>; 2]>,
}

impl Code {
    /// Loads it at the addresses that `image` lists.
    pub(super) fn new(mut target: Target, image: &Snapshot, excuses_hazards: bool) -> Result<Code> {
        let mut memory = Memory::new(target.gpu.memory_bytes);
        memory.restore(image)?;
        let image = target.module.load(&memory)?;
        let mut program = image.lower(target.kernel)?;
        program.rules = program.rules.filter(|_| !excuses_hazards);
        if program.instructions.is_empty() {
            return Err(input!("the kernel has no instructions"));
        }
        let line = |address| {
            let at = target
                .lines
                .binary_search_by_key(&address, |line| line.address);
            at.map_or_else(|_| Line::default(), |at| target.lines[at].clone())
        };
        target.lines = program
            .instructions
            .iter()
            .map(|it| line(it.address))
            .collect();
        let mut registers = Vec::new();
        for file in target.module.register_files() {
            registers.extend((0..file.count).map(|number| Register {
                name: match file.count {
                    1 => file.prefix.into(),
                    _ => format!("{}{number}", file.prefix),
                },
                reg: file.first.plus(number),
                is_flag: file.is_flag,
            }));
        }
        let indices: std::collections::HashMap<_, _> =
            registers.iter().map(|it| it.reg).zip(0..).collect();
        let uses = program.instructions.iter().map(|instruction| {
            let mut uses = [Vec::new(), Vec::new()];
            program.registers(instruction, |reg, usage| {
                let list = &mut uses[usage as usize];
                list.extend(
                    indices
                        .get(&reg)
                        .copied()
                        .filter(|index| !list.contains(index)),
                );
            });
            uses
        });
        Ok(Code {
            uses: uses.collect(),
            kernel: Kernel::new(program, target.simd)?,
            target,
            image,
            registers,
        })
    }

    pub fn program(&self) -> &Program {
        self.kernel.program()
    }

    /// As its vendor spells it.
    pub fn name(&self, reg: Reg) -> String {
        let found = self.registers.iter().find(|it| it.reg == reg);
        found.map_or_else(|| reg.to_string(), |it| it.name.clone())
    }

    pub(crate) fn parameter_name(&self, at: usize) -> Option<&str> {
        let Target {
            module,
            kernel,
            symbols,
            ..
        } = &self.target;
        let listed = module.kernels()[*kernel].parameters.get(at);
        let declared = symbols.parameters.get(at).map(|it| it.0.as_str());
        listed.and_then(|it| it.name.as_deref()).or(declared)
    }

    pub fn lanes(&self) -> u32 {
        self.program().lanes
    }

    /// Past the end of the code, the last instruction stands in, here and below.
    pub fn index(&self, index: u32) -> usize {
        (index as usize).min(self.uses.len() - 1)
    }

    /// The index of the instruction at an address of the module.
    pub fn find(&self, address: u64) -> Option<u32> {
        let mut all = self.program().instructions.iter();
        all.position(|it| it.address == address).map(|at| at as u32)
    }

    pub fn line(&self, index: u32) -> &Line {
        &self.target.lines[self.index(index)]
    }

    pub fn ops(&self, index: u32) -> &[MicroOp] {
        let program = self.program();
        program.ops_of(&program.instructions[self.index(index)])
    }

    pub fn uses(&self, index: u32, usage: Usage) -> impl Iterator<Item = &Register> {
        self.uses[self.index(index)][usage as usize]
            .iter()
            .map(|&at| &self.registers[at])
    }

    /// For each instruction, how many a warp can run from there before it could come to one that is
    /// `wanted`. Searches run that many at once.
    pub fn strides(&self, wanted: impl Fn(u32) -> bool) -> Vec<u64> {
        let mut strides = vec![1; self.uses.len() + 1];
        for index in (0..self.uses.len()).rev() {
            strides[index] = match self.ops(index as u32).last() {
                _ if wanted(index as u32) => 0,
                Some(MicroOp::Control(_)) => 1,
                _ => strides[index + 1] + 1,
            };
        }
        strides
    }
}
