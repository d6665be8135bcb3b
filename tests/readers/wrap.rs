//! Puts a module in each kind of container.

use object::write::Object;
use object::{Architecture, BinaryFormat, Endianness, SectionKind};
use warpsim_isa_amd::bundle;

pub const LZ4: u64 = 1 << 13;
pub const ZSTANDARD: u64 = 1 << 15;

pub fn zstandard(bytes: &[u8]) -> Vec<u8> {
    ruzstd::encoding::compress_to_vec(bytes, ruzstd::encoding::CompressionLevel::Fastest)
}

/// A fatbin of one sm_90 cubin of `size` bytes, which is stored as `flags` says.
pub fn fatbin(stored: &[u8], flags: u64, size: usize) -> Vec<u8> {
    let (length, size) = (stored.len() as u64, size as u64);
    let head = [0x0010_0001_ba55_ed50, 64 + length];
    let entry = [64 << 32 | 2, length, length, 90 << 32, 0, flags, 0, size];
    let words = head.into_iter().chain(entry).flat_map(u64::to_le_bytes);
    words.chain(stored.iter().copied()).collect()
}

/// The list of a bundle whose one entry, of `size` bytes for gfx90a, follows.
pub fn bundle_index(size: usize) -> Vec<u8> {
    let id = b"hipv4-amdgcn-amd-amdhsa--gfx90a";
    let head = [1, 128, size as u64, id.len() as u64].map(u64::to_le_bytes);
    let mut index = [bundle::MAGIC, head.as_flattened(), id].concat();
    index.resize(128, 0);
    index
}

/// `method` is 0 for zlib, and 1 for Zstandard.
pub fn compressed_bundle(stored: &[u8], method: u8, size: usize) -> Vec<u8> {
    let sizes = [32 + stored.len() as u64, size as u64, 0].map(u64::to_le_bytes);
    let head = [3, 0, method, 0];
    [
        bundle::COMPRESSED_MAGIC,
        &head,
        sizes.as_flattened(),
        stored,
    ]
    .concat()
}

/// An object file for the host, with one section.
pub fn host_object(section: &str, bytes: &[u8]) -> Vec<u8> {
    let mut object = Object::new(BinaryFormat::Elf, Architecture::X86_64, Endianness::Little);
    let section = object.add_section(Vec::new(), section.into(), SectionKind::ReadOnlyData);
    object.append_section_data(section, bytes, 8);
    object.write().unwrap()
}

/// A static library of one member.
pub fn archive(member: &[u8]) -> Vec<u8> {
    let head = format!("!<arch>\n{:48}{:<10}`\n", "gpu.o/", member.len());
    [head.as_bytes(), member].concat()
}
