//! Finding the images in a file, from its headers.

use std::ops::Range;

use object::read::archive::ArchiveFile;
use object::{Object, ObjectSection};
use warpsim_isa_amd::bundle;
use warpsim_isa_nvidia::{Target, fatbin};

use super::image::{Code, Compression, Image, Stored};
use crate::error::input;
use crate::{Format, Result};

/// Code shrinks to a few hundredths at best, so a file that claims more is a bomb.
const MAX_GROWTH: usize = 256;
/// Large variables shrink further, and any file may unpack to this much.
const ANY_GROWTH: usize = 128 << 20;

/// How many more bytes a file's compressed parts may unpack to.
struct Room(usize);

impl Room {
    fn take(&mut self, bytes: u64) -> Result<()> {
        self.0 = (self.0.checked_sub(bytes as usize)).ok_or_else(|| {
            input!(
                "a file unpacks to at most {MAX_GROWTH} times its size, or to {} MiB; \
                 this one claims more, so is damaged, or must be built without compression",
                ANY_GROWTH >> 20
            )
        })?;
        Ok(())
    }
}

/// The images of each translation unit.
pub(super) fn units(file: &[u8]) -> Result<Vec<Vec<Image>>> {
    let room = &mut Room((file.len() * MAX_GROWTH).max(ANY_GROWTH));
    let code = match Format::of(file) {
        Some(Format::Fatbin | Format::Bundle) => {
            return require(series(file, 0..file.len(), room)?);
        }
        Some(Format::Host) => return require(host(file, room)?),
        Some(Format::Cubin) => Code::Cubin(warpsim_isa_nvidia::target(file)?),
        Some(Format::CodeObject) => Code::Amd(warpsim_isa_amd::target(file)?),
        Some(Format::Ptx) => Code::Ptx(ptx_target(file)?, String::new()),
        _ => return Err(Format::refusal(file)),
    };
    Ok(vec![vec![Image {
        code,
        stored: Stored::plain(0..file.len()),
        part: None,
    }]])
}

/// The units of modules that are stored one after another. A unit ends where a target recurs.
pub(super) fn assembled(binaries: &[Vec<u8>]) -> Result<Vec<Vec<Image>>> {
    let (mut all, mut start): (Vec<Vec<Image>>, _) = (Vec::new(), 0);
    for binary in binaries {
        for mut image in units(binary)?.into_iter().flatten() {
            image.stored.range = shifted(image.stored.range, start);
            match all.last_mut() {
                Some(unit) if unit.iter().all(|it| it.code != image.code) => unit.push(image),
                _ => all.push(vec![image]),
            }
        }
        start += binary.len();
    }
    Ok(all)
}

fn require(mut units: Vec<Vec<Image>>) -> Result<Vec<Vec<Image>>> {
    units.retain(|images| !images.is_empty());
    let found = (!units.is_empty()).then_some(units);
    found.ok_or_else(|| input!("it has no GPU code inside"))
}

fn ptx_target(file: &[u8]) -> Result<Target> {
    let head = String::from_utf8_lossy(&file[..file.len().min(Format::HEAD)]);
    let code = head.lines().filter_map(|line| line.split("//").next());
    let words = code.flat_map(|line| line.split([' ', '\t', ',', '\0']));
    let target = words
        .skip_while(|&word| word != ".target")
        .find_map(Target::named);
    target.ok_or_else(|| input!("this PTX has no `.target sm_NN` line"))
}

/// The units of a program, an object file, or a shared or static library.
fn host(file: &[u8], room: &mut Room) -> Result<Vec<Vec<Image>>> {
    let damaged = |cause| input!("this file is not for a GPU, and is damaged: {cause}");
    let mut objects = Vec::new();
    if file.starts_with(&object::archive::MAGIC) {
        for member in ArchiveFile::parse(file).map_err(damaged)?.members() {
            let member = member.map_err(damaged)?;
            let bytes = member.data(file).map_err(damaged)?;
            if bytes.starts_with(&object::elf::ELFMAG) {
                objects.push((member.file_range().0 as usize, bytes));
            }
        }
    } else {
        objects.push((0, file));
    }
    let mut units = Vec::new();
    for (origin, bytes) in objects {
        let object = object::File::parse(bytes).map_err(damaged)?;
        // Once relocatable code is linked, the linked form is the one that runs.
        let cuda = [".nv_fatbin", "__nv_relfatbin"]
            .into_iter()
            .find_map(|name| object.section_by_name(name));
        for section in cuda
            .into_iter()
            .chain(object.section_by_name(".hip_fatbin"))
        {
            let length = section.data().map_err(damaged)?.len();
            if let Some((start, _)) = section.file_range().filter(|_| length > 0) {
                let start = origin + start as usize;
                units.append(&mut series(file, start..start + length, room)?);
            }
        }
    }
    Ok(units)
}

/// Fatbins or bundles as a linker leaves them: one after another, with zeros between.
fn series(
    file: &[u8],
    Range { mut start, end }: Range<usize>,
    room: &mut Room,
) -> Result<Vec<Vec<Image>>> {
    let (file, mut units) = (&file[..end], Vec::new());
    while let Some(padding) = file[start..].iter().position(|&byte| byte != 0) {
        start += padding;
        let (images, length) = match &file[start..] {
            rest if rest.starts_with(bundle::COMPRESSED_MAGIC) => {
                compressed_bundle(file, start, room)?
            }
            rest if rest.starts_with(bundle::MAGIC) => plain_bundle(rest, start)?,
            rest if rest.starts_with(&fatbin::MAGIC) => fatbin(rest, start, room)?,
            _ => return Err(input!("the GPU code is damaged at offset {start:#x}")),
        };
        units.push(images);
        start += length;
    }
    Ok(units)
}

fn shifted(range: Range<usize>, origin: usize) -> Range<usize> {
    origin + range.start..origin + range.end
}

fn fatbin(bytes: &[u8], origin: usize, room: &mut Room) -> Result<(Vec<Image>, usize)> {
    let entries = fatbin::entries(bytes)?;
    let mut sizes = entries.iter().filter_map(|entry| entry.compression);
    sizes.try_for_each(|(_, size)| room.take(size))?;
    let images = entries.into_iter().map(|entry| Image {
        code: match entry.kind {
            _ if entry.target.number > u8::MAX.into() => Code::Other(entry.target.to_string()),
            fatbin::Kind::Cubin => Code::Cubin(entry.target),
            fatbin::Kind::Ptx(options) => Code::Ptx(entry.target, options),
            fatbin::Kind::Other => Code::Other(format!("lto_{}", entry.target.number)),
        },
        stored: Stored {
            range: shifted(entry.range, origin),
            compression: entry.compression.map(|(method, size)| match method {
                fatbin::Compression::Lz4 => (Compression::Lz4, size),
                fatbin::Compression::Zstandard => (Compression::Zstandard, size),
            }),
        },
        part: None,
    });
    Ok((images.collect(), fatbin::body(bytes)?.end))
}

fn inside(bundle: &[u8], length: usize) -> Result<usize> {
    let fits = (length <= bundle.len()).then_some(length);
    fits.ok_or_else(|| input!("the offload bundle is cut short"))
}

fn plain_bundle(bytes: &[u8], origin: usize) -> Result<(Vec<Image>, usize)> {
    let (entries, length) = bundle::entries(&|length| bytes.get(..length))?;
    let length = inside(bytes, length)?;
    let images = entries.into_iter().filter_map(|entry| {
        Some(Image {
            code: Code::Amd(entry.target?),
            stored: Stored::plain(shifted(entry.range, origin)),
            part: None,
        })
    });
    Ok((images.collect(), length))
}

/// The list of entries is compressed along with them, so that much is unpacked.
fn compressed_bundle(file: &[u8], origin: usize, room: &mut Room) -> Result<(Vec<Image>, usize)> {
    let bytes = &file[origin..];
    let header = bundle::compressed(&|length| bytes.get(..length))?;
    let length = inside(bytes, header.range.end)?;
    room.take(header.size)?;
    let method = match header.method {
        bundle::Compression::Zlib => Compression::Zlib,
        bundle::Compression::Zstandard => Compression::Zstandard,
    };
    let stored = Stored {
        range: shifted(header.range, origin),
        compression: Some((method, header.size)),
    };
    let index = stored.unpack(file, bundle::MAX_INDEX_BYTES)?;
    let (entries, _) = bundle::entries(&|length| index.get(..length))?;
    let images = entries.into_iter().filter_map(|entry| {
        Some(Image {
            code: Code::Amd(entry.target?),
            stored: stored.clone(),
            part: Some(entry.range),
        })
    });
    Ok((images.collect(), length))
}
