//! One translation unit's code for one target, and how it becomes a module.

use std::fmt;
use std::io::Read;
use std::ops::Range;

use miniz_oxide::inflate::{TINFLStatus, decompress_slice_iter_to_slice};
use ruzstd::decoding::StreamingDecoder;
use warpsim_isa_amd::bundle;
use warpsim_isa_nvidia::Target;

use super::{MAX_SIZE, ptxas};
use crate::error::input;
use crate::{Gpu, Module, Result};

pub(super) struct Image {
    pub code: Code,
    pub stored: Stored,
    /// Which of the unpacked bytes are its own, where they are a whole bundle's.
    pub part: Option<Range<usize>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Code {
    Cubin(Target),
    /// With the options for `ptxas`.
    Ptx(Target, String),
    /// A code object, with its target ID.
    Amd(String),
    /// An intermediate form that only a vendor's linker can use, by name.
    Other(String),
}

/// Bytes of a container.
#[derive(Clone)]
pub(super) struct Stored {
    pub range: Range<usize>,
    /// With the size that they unpack to.
    pub compression: Option<(Compression, u64)>,
}

#[derive(Clone, Copy)]
pub(super) enum Compression {
    Lz4,
    Zlib,
    Zstandard,
}

/// The oldest target that every current `ptxas` compiles for.
const OLDEST_COMPILED: u32 = 75;
/// The largest window that Zstandard's usual levels choose when they do not know the size.
const USUAL_WINDOW: u64 = 8 << 20;

impl Code {
    pub fn is_machine_code(&self) -> bool {
        matches!(self, Self::Cubin(_) | Self::Amd(_))
    }

    /// More is better, and `None` does not run.
    pub fn suitability(&self, gpu: &Gpu) -> Option<(bool, u32)> {
        let chip = Target::named(gpu.arch);
        let newness = |target: &Target| target.number * 3 + target.variant as u32;
        let score = match self {
            Self::Cubin(target) => target.runs_on(chip?).then(|| newness(target)),
            Self::Ptx(target, _) => target.compiled_for(chip?).map(|_| newness(target)),
            Self::Amd(target) => bundle::suitability(target, gpu.arch),
            Self::Other(_) => None,
        };
        Some((self.is_machine_code(), score?))
    }

    /// Whether it was compiled for just this architecture.
    pub fn is_meant_for(&self, gpu: &Gpu) -> bool {
        let chip = Target::named(gpu.arch).map(|chip| chip.number);
        match self {
            Self::Cubin(target) => chip == Some(target.number),
            Self::Ptx(target, _) => chip == Some(target.number) && target.number >= OLDEST_COMPILED,
            Self::Amd(target) => target.starts_with(gpu.arch),
            Self::Other(_) => false,
        }
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Cubin(target) => target.fmt(f),
            Self::Ptx(target, _) => f.write_str(&target.to_string().replace("sm_", "compute_")),
            Self::Amd(name) | Self::Other(name) => f.write_str(name),
        }
    }
}

impl Image {
    pub fn unpack(&self, container: &[u8]) -> Result<Vec<u8>> {
        let Some(part) = &self.part else {
            return self.stored.unpack(container, usize::MAX);
        };
        let mut bytes = self.stored.unpack(container, part.end)?;
        if bytes.len() < part.end {
            return Err(input!("the offload bundle is cut short or damaged"));
        }
        bytes.drain(..part.start);
        Ok(bytes)
    }

    pub fn module(&self, container: &[u8], gpu: &Gpu) -> Result<Module> {
        Module::parse(self.binary(container, gpu)?)
    }

    /// Its cubin or code object. PTX is compiled for `gpu`.
    pub fn binary(&self, container: &[u8], gpu: &Gpu) -> Result<Vec<u8>> {
        let bytes = self.unpack(container)?;
        let Code::Ptx(target, options) = &self.code else {
            return Ok(bytes);
        };
        let target = Target::named(gpu.arch)
            .and_then(|chip| target.compiled_for(chip))
            .ok_or_else(|| input!("{} does not run on {}", self.code, gpu.name))?;
        let text = bytes.split(|&byte| byte == 0).next().unwrap_or_default();
        ptxas::compile(text, target, options)
    }
}

impl Stored {
    pub fn plain(range: Range<usize>) -> Self {
        Self {
            range,
            compression: None,
        }
    }

    /// Its first `wanted` bytes when unpacked, or all if there are fewer.
    pub fn unpack(&self, container: &[u8], wanted: usize) -> Result<Vec<u8>> {
        let stored = &container[self.range.clone()];
        let Some((method, whole)) = self.compression else {
            let mut bytes = room_for(stored.len())?;
            bytes.extend_from_slice(stored);
            return Ok(bytes);
        };
        let size = wanted.min(whole as usize);
        let damaged = |cause: &dyn fmt::Display| input!("a compressed image is damaged: {cause}");
        let mut bytes = room_for(size)?;
        match method {
            Compression::Lz4 => {
                // A byte of LZ4 stands for at most 255.
                bytes.resize(size.min(stored.len() * 255), 0);
                let length = lz4_flex::block::decompress_into(stored, &mut bytes);
                bytes.truncate(length.map_err(|cause| damaged(&cause))?);
            }
            Compression::Zlib => {
                bytes.resize(size, 0);
                match decompress_slice_iter_to_slice(&mut bytes, [stored].into_iter(), true, false)
                {
                    Ok(length) => bytes.truncate(length),
                    Err(TINFLStatus::HasMoreOutput) => {}
                    Err(cause) => return Err(damaged(&format_args!("{cause:?}"))),
                }
            }
            Compression::Zstandard => {
                // A whole window is unpacked before its first byte comes out.
                let window = whole.next_power_of_two().max(USUAL_WINDOW);
                let stream = StreamingDecoder::new_with_max_window_size(stored, window)
                    .map_err(|cause| damaged(&cause))?;
                let read = stream.take(size as u64).read_to_end(&mut bytes);
                read.map_err(|cause| damaged(&cause))?;
            }
        }
        Some(bytes)
            .filter(|bytes| bytes.len() == size)
            .ok_or_else(|| damaged(&"it is shorter than its header says"))
    }
}

/// An empty vector that holds an image of so many bytes.
fn room_for(size: usize) -> Result<Vec<u8>> {
    if size > MAX_SIZE {
        return Err(input!("a module has at most 1 GiB, and this one is larger"));
    }
    let mut bytes = Vec::new();
    let reserved = bytes.try_reserve_exact(size);
    reserved.map_err(|_| input!("the host has no memory for an image of {size} bytes"))?;
    Ok(bytes)
}
