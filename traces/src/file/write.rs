//! Appends launches to a trace. Each is whole in the file before the next begins.

use std::collections::HashMap;
use std::io::{self, BufWriter, Write};

use serde::Serialize;
use warpsim_sim::SCHEDULE_VERSION;
use warpsim_sim::memory::{Memory, Original, PAGE, Used};

use super::{
    BLOB, Buffer, FAILURE, FORMAT_VERSION, HEADER, Header, LAUNCH, MAGIC, Order, Pages, Record,
    read_page, sum_of,
};

static ZEROS: [u8; PAGE] = [0; PAGE];

/// What a launch began with.
pub struct Inputs {
    pub memory: Used,
    /// The type of the elements of the buffer at each address.
    pub elements: HashMap<u64, String>,
}

pub struct Writer<W: Write> {
    out: BufWriter<W>,
    blobs: u32,
    /// For the buffer last seen at each address: its size, each page's CRC-32, and where replay finds it.
    known: HashMap<u64, (u64, Vec<(u32, Pages)>)>,
    /// Room for a compressed frame.
    packed: Vec<u8>,
}

impl<W: Write> Writer<W> {
    pub fn new(out: W) -> io::Result<Self> {
        let mut writer = Writer {
            out: BufWriter::new(out),
            blobs: 0,
            known: HashMap::new(),
            packed: Vec::new(),
        };
        writer.out.write_all(MAGIC)?;
        writer.out.write_all(&FORMAT_VERSION.to_le_bytes())?;
        let header = Header {
            writer: env!("CARGO_PKG_VERSION").into(),
            schedule: SCHEDULE_VERSION,
        };
        writer.json(HEADER, &header)?;
        Ok(writer)
    }

    /// Stores bytes, and gives the number to name them by.
    pub fn blob(&mut self, bytes: &[u8]) -> io::Result<u32> {
        self.summed_blob(bytes, None)
    }

    fn summed_blob(&mut self, bytes: &[u8], sum: Option<u32>) -> io::Result<u32> {
        self.frame(BLOB, bytes, sum)?;
        self.blobs += 1;
        Ok(self.blobs - 1)
    }

    /// Adds a launch, given the memory as it left it. If that `is_settled`, replay should leave the same.
    pub fn launch(
        &mut self,
        mut record: Record,
        inputs: &Inputs,
        memory: &Memory,
        is_settled: bool,
    ) -> io::Result<()> {
        let allocations = inputs.memory.allocations.iter();
        record.allocations = allocations.map(|it| (it.bytes, it.address)).collect();
        record.heap_index = inputs.memory.heap_index;
        let repeatable = record.order == Order::Canonical;
        for original in inputs.memory.regions.values() {
            if let Some(mut buffer) = self.buffer(original, memory, is_settled, repeatable)? {
                buffer.element = inputs.elements.get(&buffer.address).cloned();
                record.buffers.push(buffer);
            }
        }
        self.json(LAUNCH, &record)
    }

    /// Notes something that is wrong with the last launch.
    pub fn failure(&mut self, text: &str) -> io::Result<()> {
        self.json(FAILURE, &text)
    }

    /// Later launches count on what this one leaves only if it is `repeatable`. There is no buffer
    /// if another thread has freed it meanwhile.
    fn buffer(
        &mut self,
        Original { region, copies }: &Original,
        memory: &Memory,
        is_settled: bool,
        repeatable: bool,
    ) -> io::Result<Option<Buffer>> {
        let old = self.known.remove(&region.address);
        let old = old.filter(|old| old.0 == region.size).unwrap_or_default().1;
        let (mut found, mut runs, mut sums) = (Vec::new(), Vec::new(), Vec::new());
        let mut room = Vec::new();
        for (number, at) in (0..region.size).step_by(PAGE).enumerate() {
            let zeros = &ZEROS[..PAGE.min((region.size - at) as usize)];
            let now = read_page(memory, region.address + at, zeros.len(), &mut room);
            let copy = copies.get(&number);
            let Some(page) = copy.map(|it| it.as_deref().unwrap_or(zeros)).or(now) else {
                return Ok(None);
            };
            let sum = crc32fast::hash(page);
            sums.push(now.map(|now| copy.map_or(sum, |_| crc32fast::hash(now))));
            let source = match old.get(number) {
                _ if page == zeros => Pages::Zeros(1),
                Some(&(known, source)) if known == sum && source != Pages::Zeros(1) => source,
                _ => Pages::Stored(self.summed_blob(page, Some(sum))?, 1),
            };
            found.push((sum, source));
            match (runs.last_mut(), source) {
                (Some(Pages::Zeros(count)), Pages::Zeros(_))
                | (Some(Pages::Left(count)), Pages::Left(_)) => *count += 1,
                (Some(Pages::Stored(first, count)), Pages::Stored(next, _))
                    if *first + *count == next =>
                {
                    *count += 1
                }
                _ => runs.push(source),
            }
        }
        let sums = Option::<Vec<_>>::from_iter(sums).filter(|_| is_settled);
        let changed = sums
            .as_ref()
            .is_none_or(|sums| sums.iter().ne(found.iter().map(|it| &it.0)));
        if let Some(sums) = sums.as_ref().filter(|_| repeatable || !changed) {
            for (page, &sum) in found
                .iter_mut()
                .zip(sums)
                .filter(|(page, sum)| page.0 != **sum)
            {
                *page = (sum, Pages::Left(1));
            }
            self.known.insert(region.address, (region.size, found));
        }
        Ok(Some(Buffer {
            address: region.address,
            size: region.size,
            kind: region.kind,
            rights: region.rights,
            label: region.label.to_string(),
            element: None,
            pages: runs,
            checksum: sums.as_deref().map(sum_of),
            changed,
        }))
    }

    fn json(&mut self, kind: u32, value: &impl Serialize) -> io::Result<()> {
        self.frame(kind, &serde_json::to_vec(value)?, None)?;
        self.out.flush()
    }

    /// `sum` is the CRC-32 of the bytes, if that is known.
    fn frame(&mut self, kind: u32, bytes: &[u8], sum: Option<u32>) -> io::Result<()> {
        let length = u32::try_from(bytes.len()).map_err(|_| io::ErrorKind::FileTooLarge)?;
        let most = lz4_flex::block::get_maximum_output_size(bytes.len());
        self.packed.resize(most.max(self.packed.len()), 0);
        let packed = lz4_flex::block::compress_into(bytes, &mut self.packed);
        let (stored, sum) = match packed.map_err(io::Error::other)? {
            packed if packed < bytes.len() => (&self.packed[..packed], None),
            _ => (bytes, sum),
        };
        let sum = sum.unwrap_or_else(|| crc32fast::hash(stored));
        let head = [kind, stored.len() as u32, length, sum].map(u32::to_le_bytes);
        self.out.write_all(head.as_flattened())?;
        self.out
            .write_all(&crc32fast::hash(head.as_flattened()).to_le_bytes())?;
        self.out.write_all(stored)
    }
}
