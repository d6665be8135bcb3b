//! The lines of a probe's journal, as `kit/case.cpp` writes them.

use serde::Deserialize;

/// The newest format, which is also the only one.
pub const VERSION: u32 = 1;

/// The first line.
#[derive(Debug, Deserialize)]
pub struct Header {
    pub probe: String,
    /// As the driver names it.
    pub gpu: String,
    pub architecture: String,
    pub quick: bool,
    pub simulated: bool,
}

/// Every other line.
#[derive(Debug, Deserialize)]
pub struct Case {
    pub name: String,
    #[serde(default)]
    pub steps: Vec<Step>,
    /// Why it did not run to its end on the GPU.
    pub failed: Option<String>,
}

/// Buffers and blobs are named by number, each counting from zero.
#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Step {
    Buffer {
        bytes: usize,
        fill: Fill,
    },
    Launch(Launch),
    /// The hash of each chunk of inputs, from `kernel(hashes, first_chunk)` with a block to a chunk.
    Sweep {
        module: String,
        kernel: String,
        threads: u32,
        blob: usize,
    },
    /// A buffer's contents, which a replay must equal.
    Keep {
        buffer: usize,
        blob: usize,
        width: usize,
    },
    Checksum {
        buffer: usize,
        crc32: u32,
    },
    /// A buffer's contents, which may differ from run to run.
    Observe {
        buffer: usize,
        key: String,
        blob: usize,
    },
    Fact {
        key: String,
        value: serde_json::Value,
    },
}

#[derive(Debug, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Fill {
    Byte(u8),
    /// The words of SplitMix64 from this state.
    Seed(u64),
    Blob(usize),
    Value(Value),
}

#[derive(Clone, Debug, Deserialize)]
pub struct Launch {
    /// A file of the recording.
    pub module: String,
    pub kernel: String,
    pub grid: [u32; 3],
    pub block: [u32; 3],
    /// Zeros where none was asked for.
    pub cluster: [u32; 3],
    pub shared: u32,
    pub cooperative: bool,
    pub arguments: Vec<Value>,
}

/// Bytes with pointers among them.
#[derive(Clone, Debug, Deserialize)]
pub struct Value {
    #[serde(with = "hex")]
    pub bytes: Vec<u8>,
    /// The place in `bytes`, the buffer, and the offset into that.
    pub pointers: Vec<(usize, usize, u64)>,
}

impl Case {
    pub fn facts(&self) -> impl Iterator<Item = (&str, &serde_json::Value)> {
        self.steps.iter().filter_map(|step| match step {
            Step::Fact { key, value } => Some((key.as_str(), value)),
            _ => None,
        })
    }

    /// Each of its facts that another run of the same case lacks, or has otherwise. A key that comes
    /// more than once is matched in order.
    pub fn facts_unlike(&self, other: &Case) -> Vec<String> {
        let mut others = Vec::from_iter(other.facts());
        let unlike = self.facts().filter_map(|(key, value)| {
            let at = others.iter().position(|other| other.0 == key);
            match at.map(|at| others.remove(at).1) {
                Some(found) if found == value => None,
                Some(found) => Some(format!("{}: {key} is {found}, not {value}", self.name)),
                None => Some(format!("{}: {key} is missing", self.name)),
            }
        });
        unlike.collect()
    }

    /// Whether it has any result that a replay must equal.
    pub fn has_values(&self) -> bool {
        let demanded = |step: &Step| matches!(step, Step::Keep { .. } | Step::Checksum { .. });
        self.is_sweep() || self.steps.iter().any(demanded)
    }

    pub fn is_sweep(&self) -> bool {
        matches!(self.steps[..], [Step::Sweep { .. }])
    }
}
