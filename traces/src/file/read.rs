//! Opens a trace, and checks every byte of it.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use warpsim_sim::memory::PAGE;

use super::{
    BLOB, FAILURE, FORMAT_VERSION, FRAME_HEAD, HEADER, Header, LAUNCH, MAGIC, Pages, Record, Timing,
};
use crate::{Error, Result};

/// LZ4 expands no further.
const MOST_EXPANSION: usize = 256;
/// More than any GPU has.
const MOST_BYTES: u64 = 1 << 40;
/// Likewise, the blocks that a multiprocessor holds.
const MOST_RESIDENTS: u32 = 256;
const MOST_MULTIPROCESSORS: u32 = 4096;

pub struct Trace {
    bytes: Vec<u8>,
    blobs: Vec<Frame>,
    pub format: u32,
    pub header: Header,
    pub launches: Vec<Rc<Record>>,
    /// Whether it ends in the middle of a launch, which is left out.
    pub is_cut_off: bool,
}

#[derive(Clone)]
struct Frame {
    kind: u32,
    stored: Range<usize>,
    length: usize,
}

fn damaged(at: usize, problem: impl std::fmt::Display) -> Error {
    input!("the trace is damaged at byte {at}: {problem}")
}

impl Frame {
    /// `None` where the file is cut off. A crash can leave zeros in place of its end.
    fn at(bytes: &[u8], at: usize) -> Result<Option<Frame>> {
        let Some(head) = bytes.get(at..at + FRAME_HEAD) else {
            return Ok(None);
        };
        let word = |at: usize| u32::from_le_bytes(head.as_chunks().0[at]);
        if crc32fast::hash(&head[..16]) != word(4) {
            return match bytes[at..].iter().all(|&byte| byte == 0) {
                true => Ok(None),
                false => Err(damaged(at, "a checksum is wrong")),
            };
        }
        let stored = at + FRAME_HEAD..at + FRAME_HEAD + word(1) as usize;
        match bytes.get(stored.clone()) {
            None => Ok(None),
            Some(data) if crc32fast::hash(data) != word(3) => {
                Err(damaged(at, "a checksum is wrong"))
            }
            Some(_) => Ok(Some(Frame {
                kind: word(0),
                stored,
                length: word(2) as usize,
            })),
        }
    }

    fn data<'a>(&self, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
        let stored = &bytes[self.stored.clone()];
        if stored.len() == self.length {
            return Ok(stored.into());
        }
        (self.length <= stored.len() * MOST_EXPANSION)
            .then(|| lz4_flex::block::decompress(stored, self.length).ok())
            .flatten()
            .filter(|data| data.len() == self.length)
            .map(Cow::Owned)
            .ok_or_else(|| damaged(self.stored.start, "it does not decompress"))
    }

    fn json<T: DeserializeOwned>(&self, bytes: &[u8]) -> Result<T> {
        serde_json::from_slice(&self.data(bytes)?)
            .map_err(|cause| damaged(self.stored.start, cause))
    }
}

impl Trace {
    pub fn from_bytes(bytes: Vec<u8>) -> Result<Trace> {
        let too_short = || input!("the trace is cut off before its first launch");
        let format = match bytes.strip_prefix(MAGIC) {
            Some(rest) => u32::from_le_bytes(*rest.first_chunk().ok_or_else(too_short)?),
            None if bytes.is_empty() => return Err(input!("the file is empty")),
            None if MAGIC.starts_with(&bytes) => return Err(too_short()),
            None if super::is_trace(&bytes) => return Err(damaged(8, "it was copied as text")),
            None => return Err(input!("it is not a warpsim trace")),
        };
        match format {
            0 => return Err(damaged(MAGIC.len(), "there is no format 0")),
            1..=FORMAT_VERSION => {}
            _ => {
                return Err(input!(
                    "the trace has format {format}, and this warpsim reads up to {FORMAT_VERSION}: use a newer one"
                ));
            }
        }
        let first = Frame::at(&bytes, MAGIC.len() + 4)?.ok_or_else(too_short)?;
        if first.kind != HEADER {
            return Err(damaged(first.stored.start, "it has no header"));
        }
        let (mut at, mut whole) = (first.stored.end, first.stored.end);
        let (mut blobs, mut launches) = (Vec::new(), Vec::<Record>::new());
        while let Some(frame) = Frame::at(&bytes, at)? {
            match (frame.kind, launches.last_mut()) {
                (BLOB, _) => blobs.push(frame.clone()),
                (FAILURE, Some(last)) => last.failures.push(frame.json(&bytes)?),
                (LAUNCH, _) => {
                    let record = frame.json(&bytes)?;
                    check(&record, blobs.len(), launches.len())
                        .map_err(|problem| damaged(at, problem))?;
                    launches.push(record);
                }
                _ => return Err(damaged(at, "a frame is of no known kind")),
            }
            at = frame.stored.end;
            whole = if frame.kind == BLOB { whole } else { at };
        }
        if launches.is_empty() {
            return Err(too_short());
        }
        Ok(Trace {
            blobs,
            format,
            header: first.json(&bytes)?,
            launches: launches.into_iter().map(Rc::new).collect(),
            is_cut_off: whole != bytes.len(),
            bytes,
        })
    }

    pub fn blob(&self, number: u32) -> Result<Cow<'_, [u8]>> {
        let frame = self.blobs.get(number as usize);
        frame
            .ok_or_else(|| input!("the trace is damaged: it has no blob {number}"))?
            .data(&self.bytes)
    }
}

fn check(record: &Record, blobs: usize, number: usize) -> Result<(), &'static str> {
    let is_unsound = |it: Timing| it.waves == Some(0) || it.follows >= Some(number);
    if record.timing.is_some_and(is_unsound) {
        return Err("a launch's timing is impossible");
    }
    if !(1..=MOST_MULTIPROCESSORS).contains(&record.multiprocessors)
        || !(1..=MOST_RESIDENTS * record.multiprocessors).contains(&record.resident_blocks)
    {
        return Err("a launch's GPU is impossible");
    }
    let shapes = [record.grid, record.block, record.cluster.unwrap_or([1; 3])];
    if shapes.as_flattened().contains(&0) {
        return Err("a launch has a size of zero");
    }
    if record
        .constants
        .iter()
        .any(|(_, offset, _)| *offset > 1 << 16)
    {
        return Err("a constant is outside its bank");
    }
    let mut total = 0u64;
    for buffer in &record.buffers {
        total = total.saturating_add(buffer.size);
        let pages: u64 = buffer.pages.iter().map(|run| u64::from(run.count())).sum();
        let is_missing = |run: &Pages| matches!(*run, Pages::Stored(first, count) if first as usize + count as usize > blobs);
        if total > MOST_BYTES
            || pages != buffer.size.div_ceil(PAGE as u64)
            || buffer.pages.iter().any(is_missing)
        {
            return Err("a buffer's pages do not match its size");
        }
    }
    Ok(())
}
