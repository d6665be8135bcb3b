//! Arrays in files: `.npy`, or raw bytes.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::{Path, PathBuf};

use super::{Layout, Type, chunks, npy};
use crate::error::input;
use crate::{Error, Result};

/// An open file whose length agrees with its layout. The data is read by [`Self::stream`].
#[derive(Debug)]
pub(crate) struct ArrayFile {
    path: PathBuf,
    file: File,
    start: u64,
    header: npy::Header,
}

impl ArrayFile {
    /// Opens `path`, which must hold elements of type `element` if that is given.
    pub(crate) fn open(path: &Path, element: Option<Type>) -> Result<Self> {
        let unreadable = |cause| Error::reading(path, cause);
        let mut file = open_seekable(path).map_err(unreadable)?;
        let length = file.metadata().map_err(unreadable)?.len();
        let header = if npy::is_named(path) {
            npy::read_header(&mut file).and_then(|header| typed(header, element))
        } else {
            raw_header(path, &file, element.unwrap_or(Type::U8), length)
        };
        let header = header.map_err(|error| error.at(path.display()))?;
        let start = file.stream_position().map_err(unreadable)?;
        let (layout, data) = (&header.layout, length.saturating_sub(start));
        if data != layout.bytes() {
            return Err(input!(
                "{}: the header says {layout}, which is {} bytes, but {data} follow it",
                path.display(),
                layout.bytes()
            ));
        }
        Ok(Self {
            path: path.to_owned(),
            file,
            start,
            header,
        })
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn layout(&self) -> &Layout {
        &self.header.layout
    }

    /// Gives `sink` the elements, little-endian, at their row-major byte offsets.
    pub(crate) fn stream(&self, mut sink: impl FnMut(u64, &[u8]) -> Result<()>) -> Result<()> {
        let layout = self.layout();
        let size = layout.element.size();
        let mut transposed = self.header.fortran_order.then(|| ColumnMajor::new(layout));
        chunks(layout.bytes(), |offset, chunk| {
            let read = self.file.read_exact_at(chunk, self.start + offset);
            read.map_err(|cause| Error::reading(&self.path, cause))?;
            if self.header.big_endian {
                chunk.chunks_exact_mut(size).for_each(<[u8]>::reverse);
            }
            match &mut transposed {
                None => sink(offset, chunk),
                Some(walk) => chunk
                    .chunks_exact(size)
                    .try_for_each(|e| sink(walk.step(), e)),
            }
        })
    }
}

/// Opens a file of known length. A buffer is sized before it is filled, so a pipe is spooled.
fn open_seekable(path: &Path) -> io::Result<File> {
    let mut file = File::open(path)?;
    let kind = file.metadata()?.file_type();
    if kind.is_file() {
        return Ok(file);
    }
    if !kind.is_fifo() {
        return Err(io::Error::other("it is neither a file nor a pipe"));
    }
    const LIMIT: u64 = 4 << 30;
    let mut spool = tempfile::tempfile()?;
    if io::copy(&mut file.by_ref().take(LIMIT + 1), &mut spool)? > LIMIT {
        return Err(io::Error::other(
            "a pipe may carry at most 4 GiB; use a file",
        ));
    }
    spool.rewind()?;
    Ok(spool)
}

fn raw_header(path: &Path, file: &File, element: Type, length: u64) -> Result<npy::Header> {
    let mut magic = [0; npy::MAGIC.len()];
    if file.read_exact_at(&mut magic, 0).is_ok() && magic == npy::MAGIC {
        let path = path.display();
        tracing::warn!(
            "{path} starts like a NumPy file, but is read as raw bytes: its name lacks .npy"
        );
    }
    if path
        .extension()
        .is_some_and(|it| it.eq_ignore_ascii_case("npz"))
    {
        return Err(npy::is_an_archive());
    }
    let layout = Layout::flat(element, length)?;
    Ok(npy::Header {
        layout,
        big_endian: false,
        fortran_order: false,
    })
}

/// Checks a file's type against the wanted one. Nothing is converted, since that could change bits.
fn typed(mut header: npy::Header, wanted: Option<Type>) -> Result<npy::Header> {
    let found = header.layout.element;
    match wanted {
        Some(Type::Bf16) if found == Type::U16 => header.layout.element = Type::Bf16,
        Some(wanted) if wanted != found => {
            return Err(input!(
                "the array holds {found}, not {wanted}; convert it with `astype`"
            ));
        }
        _ => {}
    }
    Ok(header)
}

/// Walks an array with the first axis fastest, and yields row-major byte offsets.
struct ColumnMajor {
    axes: Vec<Axis>,
    offset: u64,
}

struct Axis {
    extent: u64,
    stride: u64,
    index: u64,
}

impl ColumnMajor {
    fn new(layout: &Layout) -> Self {
        let mut stride = layout.bytes();
        let axes = layout.shape().iter().map(|&extent| {
            stride /= extent.max(1);
            Axis {
                extent,
                stride,
                index: 0,
            }
        });
        Self {
            axes: axes.collect(),
            offset: 0,
        }
    }

    fn step(&mut self) -> u64 {
        let current = self.offset;
        for axis in &mut self.axes {
            axis.index += 1;
            self.offset += axis.stride;
            if axis.index < axis.extent {
                break;
            }
            axis.index = 0;
            self.offset -= axis.extent * axis.stride;
        }
        current
    }
}
