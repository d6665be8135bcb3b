//! Faults and wrong results, in the user's terms.

mod backtrace;
mod explain;
mod pending;
mod races;
mod registers;
mod release;
pub(crate) mod sarif;
mod waiting;

use std::fmt;

use serde::Serialize;

pub use backtrace::Frame;
pub(crate) use explain::Scene;

use crate::module::names;
use crate::{Mismatch, SourceLine};

/// Something that went wrong in a kernel, or with its result.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// What sort of thing it is.
    pub kind: FindingKind,
    /// What happened. Display adds the site.
    pub message: String,
    /// Where it happened; a wrong result has none.
    #[serde(flatten)]
    pub site: Option<Site>,
    /// Whether it was found with no launch, so that the site's thread means nothing.
    #[serde(rename = "static", skip_serializing_if = "std::ops::Not::not")]
    pub is_static: bool,
    /// How many times a warp met it. A finding that stops the launch is met once.
    pub count: u64,
    /// The earlier instruction of a hazard or a race, or the one that read an undefined value.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub related: Option<Instruction>,
    /// The seed of the order that the launch ran in, unless that was the canonical one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    /// The least change that would mend it. The message has this too.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The memory access at fault.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub access: Option<Access>,
    /// In a deadlock, each group of lanes that waits.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub waiters: Vec<Waiter>,
    /// The buffer with the wrong result.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub buffer: Option<String>,
    /// Its wrong elements, unless only a checksum was expected.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub mismatch: Option<Mismatch>,
}

/// The sorts of finding. Each displays, and is written in reports, in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FindingKind {
    /// An access outside every buffer, or outside shared, local or constant memory.
    OutOfBounds,
    /// An access at an address that its size does not allow.
    Misaligned,
    /// A jump to where there is no instruction.
    BadJump,
    /// A descriptor with a field that the hardware does not allow.
    BadDescriptor,
    /// A trap instruction.
    Trap,
    /// A failed `assert`. The message has the line that CUDA prints for each thread.
    Assert,
    /// A kernel's `free` of what its `malloc` did not give, or has taken back.
    BadCall,
    /// A use of a register, or of memory, that an earlier instruction has not finished with.
    Hazard,
    /// Two accesses that nothing orders, one of them a write.
    Race,
    /// A value that nothing wrote reaches global memory, a branch or an address.
    Uninitialized,
    /// Operands that the instruction does not allow.
    Illegal,
    /// Threads that wait for what can never happen.
    Deadlock,
    /// A launch that passed one of its [limits](crate::Limits).
    Timeout,
    /// Where a launch was when it was stopped from outside.
    Interrupted,
    /// An instruction that warpsim cannot run.
    Unsupported,
    /// A buffer that differs from what was expected.
    WrongResult,
    /// A launch that takes more cycles than its [baseline](crate::timing::Baseline) allows.
    Slower,
}

/// The instruction and the thread at fault.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Site {
    /// The kernel's symbol.
    pub kernel: String,
    /// `None` only if control never reached an instruction.
    pub instruction: Option<Instruction>,
    /// The block's index.
    pub block: [u32; 3],
    /// The warp's number in the block.
    pub warp: u32,
    /// The index of the lowest thread at fault.
    pub thread: [u32; 3],
    /// The functions that it is in, innermost first. A static finding has only those that are inlined.
    pub backtrace: Vec<Frame>,
}

/// An instruction as `warpsim disasm` shows it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Instruction {
    /// The symbol of the kernel or function that holds it.
    pub function: String,
    /// Its address in that function's listing.
    pub address: u64,
    /// The vendor's spelling.
    pub text: String,
    /// Its words in hexadecimal.
    pub encoding: String,
    /// Known if the module has line information.
    pub source: Option<SourceLine>,
}

/// A bad memory access.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Access {
    /// `load`, `store` or `atomic`.
    pub operation: &'static str,
    /// `global`, `shared`, `local` or `constant`.
    pub space: &'static str,
    /// The address in that space.
    pub address: u64,
    /// Its size.
    pub bytes: u8,
    /// For a global address that is not near null, the closest allocation.
    pub nearest: Option<NearestBuffer>,
}

/// The allocation that an access was most likely meant for.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct NearestBuffer {
    /// Its name.
    pub name: String,
    /// The first argument, from 0, that points into it.
    pub argument: Option<usize>,
    /// Its size in bytes.
    pub size: u64,
    /// The access's distance from its start.
    pub offset: i64,
}

/// Lanes of one warp that cannot go on.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Waiter {
    /// The rank of its block, in a launch with clusters.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub rank: Option<u32>,
    /// The warp's number in the block.
    pub warp: u32,
    /// Which of its lanes.
    pub lanes: Vec<u32>,
    /// Where they wait.
    pub instruction: Option<Instruction>,
    /// For what and for whom.
    pub waits_for: String,
    /// In a deadlock, the likeliest of the instructions that could have let them go on.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub released_by: Vec<Instruction>,
}

impl Finding {
    pub(crate) fn new(kind: FindingKind, message: String) -> Self {
        Self {
            kind,
            message,
            site: None,
            is_static: false,
            count: 1,
            related: None,
            fix: None,
            seed: None,
            access: None,
            waiters: Vec::new(),
            buffer: None,
            mismatch: None,
        }
    }

    pub(crate) fn wrong_result(
        buffer: &str,
        place: &str,
        detail: String,
        mismatch: Option<Mismatch>,
    ) -> Self {
        let message = format!("`{buffer}` is not what {place} expects: {detail}");
        Self {
            buffer: Some(buffer.to_owned()),
            mismatch,
            ..Self::new(FindingKind::WrongResult, message)
        }
    }
}

impl fmt::Display for FindingKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.kind, self.message)?;
        let Some(Site {
            kernel,
            instruction,
            block,
            thread,
            backtrace,
            ..
        }) = &self.site
        else {
            return Ok(());
        };
        let triple = |[x, y, z]: &[u32; 3]| format!("({x}, {y}, {z})");
        write!(f, "\n  kernel       {}", names::signature(kernel))?;
        if let Some(Instruction {
            function,
            address,
            text,
            encoding,
            source,
        }) = instruction
        {
            if function != kernel {
                write!(f, "\n  function     {}", names::signature(function))?;
            }
            write!(f, "\n  instruction  {address:#06x}  {text}")?;
            if self.kind == FindingKind::Unsupported {
                write!(f, "\n  encoding     {encoding}")?;
            }
            if let Some(source) = source {
                write!(f, "\n  source       {source}")?;
            }
        }
        backtrace::write(f, backtrace)?;
        if self.is_static {
            return Ok(());
        }
        if let Some(seed) = self.seed {
            write!(f, "\n  order        --seed {seed}")?;
        }
        if self.count > 1 {
            write!(f, "\n  count        {}", self.count)?;
        }
        write!(
            f,
            "\n  thread       {} of block {}",
            triple(thread),
            triple(block)
        )
    }
}
