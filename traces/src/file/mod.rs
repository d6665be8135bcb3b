//! The trace format, which `docs/traces.md` lays out. Every released version must open for ever, so
//! a field may be added with a default, and none may change its meaning.

mod read;
mod write;

pub use read::Trace;
pub use write::{Inputs, Writer};

use serde::{Deserialize, Serialize};
use warpsim_sim::memory::{Kind, Memory, PAGE, Rights};

const MAGIC: &[u8; 12] = b"\x89warpsim\r\n\x1a\n";
pub const FORMAT_VERSION: u32 = 1;

/// A frame starts with five words: its kind, its stored and its true length, the CRC-32 of what is
/// stored, and that of the first four.
const FRAME_HEAD: usize = 20;
const HEADER: u32 = 1;
const BLOB: u32 = 2;
const LAUNCH: u32 = 3;
const FAILURE: u32 = 4;

/// Whether a file that starts so is a trace.
pub fn is_trace(head: &[u8]) -> bool {
    head.starts_with(&MAGIC[..8])
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Header {
    /// The version of warpsim.
    pub writer: String,
    pub schedule: u32,
}

/// The order in which a recorded launch ran.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Order {
    #[default]
    Canonical,
    /// The same on several threads, which only a race can tell.
    Threaded,
    Timed,
}

/// One launch. Blobs are named by their number in the file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Record {
    /// Its symbol, and its plain name.
    pub kernel: String,
    pub name: String,
    pub gpu: String,
    /// The text of the user's own model, if the GPU was one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub gpu_file: Option<String>,
    pub resident_blocks: u32,
    pub multiprocessors: u32,
    pub order: Order,
    pub seed: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// Whether the kernel's register hazards were suppressed.
    #[serde(default)]
    pub excuses_hazards: bool,

    pub grid: [u32; 3],
    pub block: [u32; 3],
    pub cluster: Option<[u32; 3]>,
    pub cooperative: bool,
    pub shared: u32,
    pub stack: Option<u32>,
    pub arguments: Vec<Vec<u8>>,
    /// Bank, offset and bytes.
    pub constants: Vec<(u8, u32, Vec<u8>)>,

    pub module: u32,
    /// Each source file's path and blob.
    pub sources: Vec<(String, u32)>,
    /// The size and the address of what loading the module allocated, and then of what the launch did.
    pub image: Vec<(u64, Option<u64>)>,
    pub allocations: Vec<(u64, Option<u64>)>,
    pub heap_index: Option<u64>,
    pub buffers: Vec<Buffer>,

    pub instructions: u64,
    /// The fault that stopped it, in words.
    pub fault: Option<String>,
    /// Whether that is a deadlock or a limit, and so no one instruction's doing.
    #[serde(default)]
    pub is_cut_short: bool,
    /// Where the fault was.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub culprit: Option<Site>,
    /// Findings that did not stop it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub noted: Vec<Noted>,
    /// What else was wrong with it, such as its results. Each is a frame of its own.
    #[serde(skip)]
    pub failures: Vec<String>,
}

/// How a launch was timed.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Timing {
    pub waves: Option<u32>,
    /// The earlier launch that left the caches as this one found them. With none, they are cold.
    pub follows: Option<usize>,
    /// Whether that is all that its order depended on.
    pub is_exact: bool,
}

/// A thread at an instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Site {
    /// Its address in the module.
    pub instruction: u64,
    pub block: [u32; 3],
    pub thread: [u32; 3],
}

/// A race, or an undefined value.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Noted {
    pub text: String,
    pub site: Site,
    /// Of a race: the earlier access, and the address.
    pub rival: Option<(Site, u64)>,
}

/// A region of global memory that a launch used or was pointed to.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Buffer {
    pub address: u64,
    pub size: u64,
    pub kind: Kind,
    pub rights: Rights,
    pub label: String,
    /// The type of its elements, if that was declared.
    pub element: Option<String>,
    /// What it held before the launch.
    pub pages: Vec<Pages>,
    /// The CRC-32 of its pages' CRC-32s after the launch, if replay should give the same.
    pub checksum: Option<u32>,
    /// Whether the launch may have changed it.
    pub changed: bool,
}

/// A run of so many pages.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pages {
    Zeros(u32),
    /// In the blobs from the first number on.
    Stored(u32, u32),
    /// As the last launch with a buffer at this address left them.
    Left(u32),
}

impl Pages {
    fn count(self) -> u32 {
        let (Pages::Zeros(count) | Pages::Stored(_, count) | Pages::Left(count)) = self;
        count
    }
}

impl Buffer {
    pub fn holds(&self, address: u64) -> bool {
        address.wrapping_sub(self.address) < self.size
    }

    /// The name that the user gave it, if any.
    pub fn name(&self) -> Option<&str> {
        self.label.strip_prefix('`')?.strip_suffix('`')
    }
}

impl Record {
    /// All that was wrong with it, in words and in order.
    pub fn findings(&self) -> impl Iterator<Item = &String> {
        let noted = self.noted.iter().map(|it| &it.text);
        noted.chain(&self.fault).chain(&self.failures)
    }

    pub fn buffer_at(&self, address: u64) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| buffer.holds(address))
    }
}

/// Copies a page into `room`, unless it has been freed.
fn read_page<'a>(
    memory: &Memory,
    address: u64,
    len: usize,
    room: &'a mut Vec<u8>,
) -> Option<&'a [u8]> {
    room.resize(len, 0);
    memory.read(address, room).ok().map(|()| &room[..])
}

fn sum_of(sums: &[u32]) -> u32 {
    crc32fast::hash(&Vec::from_iter(
        sums.iter().flat_map(|sum| sum.to_le_bytes()),
    ))
}

/// What [`Buffer::checksum`] would be now.
pub(crate) fn checksum(memory: &Memory, buffer: &Buffer) -> Option<u32> {
    let mut room = Vec::new();
    let sum = |at: u64| {
        let len = PAGE.min((buffer.size - at) as usize);
        read_page(memory, buffer.address + at, len, &mut room).map(crc32fast::hash)
    };
    let sums: Option<Vec<_>> = (0..buffer.size).step_by(PAGE).map(sum).collect();
    sums.map(|sums| sum_of(&sums))
}
