//! Allocating and freeing.

pub(super) mod copy;
mod mapped;
mod pointer;
mod pool;
pub(super) mod shape;
mod tensor;

use warpsim::host::{Code, Kind, Result, Rights};

use crate::runtime::abi::{Api, Call, Out, check_device, check_flags};
use crate::runtime::link::Exports;
use shape::Pitched;

/// Portable, mapped and write-combined; and HIP's choices of placement and coherence.
const PINNED_FLAGS: [u64; 2] = [7, 0xf000_0007];
const READ_ONLY: u32 = 8;

/// A device, or the host's memory.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Location {
    kind: u32,
    id: i32,
}

impl Location {
    const DEVICE: u32 = 1;
    const HOST: u32 = 2;
    const CURRENT_NODE: u32 = 4;
    /// The older calls' number for the host.
    const HOST_ID: i32 = -1;

    fn from_id(id: i32) -> Self {
        Self {
            kind: if id == Self::HOST_ID {
                Self::HOST
            } else {
                Self::DEVICE
            },
            id,
        }
    }

    /// The device's number, or the host's.
    fn id(self) -> Result<i32> {
        match self.kind {
            Self::DEVICE => check_device(self.id).map(|()| self.id),
            // The host, and its NUMA nodes.
            Self::HOST..=Self::CURRENT_NODE => Ok(Self::HOST_ID),
            _ => Err(Code::InvalidValue),
        }
    }

    /// The same for where memory is made, which cannot be whichever node is current.
    fn home(self) -> Result<i32> {
        Code::InvalidValue
            .unless(self.kind != Self::CURRENT_NODE)
            .and(self.id())
    }
}

/// Who may do what with some memory.
#[derive(Clone, Copy)]
#[repr(C)]
struct Access {
    location: Location,
    flags: u32,
}

fn access_flags(rights: Rights) -> u32 {
    match rights {
        Rights::None => 0,
        Rights::Read => 1,
        Rights::ReadWrite => 3,
    }
}

pub fn list(exports: &mut Exports) {
    exports.add("{cuda,hip}Malloc cuMemAlloc_v2", |call, out, bytes| {
        allocate(call, out, Kind::Device, bytes, 0)
    });
    exports.add("hipExtMallocWithFlags", |call, out, bytes, flags: u32| {
        check_flags(flags, 7).and_then(|()| allocate(call, out, Kind::Device, bytes, flags))
    });
    exports.add(
        "{cuda,hip}MallocManaged cuMemAllocManaged",
        |call: Call, out, bytes, flags| {
            // Attached to all streams, or to the host.
            Code::InvalidValue.unless(matches!(flags, 1 | 2) && (bytes > 0 || call.is_hip()))?;
            allocate(call, out, Kind::Managed, bytes, flags)
        },
    );
    exports.add(
        "{cuda,hip}MallocHost cuMemAllocHost_v2 hipMemAllocHost",
        |call, out, bytes| allocate(call, out, Kind::Pinned, bytes, 0),
    );
    exports.add(
        "{cuda,hip,cuMem}HostAlloc hipHostMalloc",
        |call: Call, out, bytes, flags: u32| {
            check_flags(flags, PINNED_FLAGS[usize::from(call.is_hip())])?;
            allocate(call, out, Kind::Pinned, bytes, flags)
        },
    );
    exports.add("{cuda,hip}MallocPitch", allocate_pitched);
    exports.add(
        "cuMemAllocPitch_v2 hipMemAllocPitch",
        |call, out, pitch, width, height, element: u32| {
            Code::InvalidValue.unless(matches!(element, 4 | 8 | 16))?;
            allocate_pitched(call, out, pitch, width, height)
        },
    );
    exports.add("{cuda,hip}Malloc3D", allocate_3d);
    exports.add("cudaFree cuMemFree_v2", |call, address| {
        free(call, address, &[Kind::Device, Kind::Managed])
    });
    exports.add("{cuda,hip,cuMem}FreeHost hipHostFree", |call, address| {
        free(call, address, &[Kind::Pinned])
    });
    exports.add("hipFree", |call, address| {
        free(call, address, &[Kind::Device, Kind::Managed, Kind::Pinned])
    });
    exports.add(
        "{cuda,hip,cuMem}HostRegister cuMemHostRegister_v2",
        register,
    );
    exports.add("{cuda,hip,cuMem}HostUnregister", |call: Call, address| {
        Code::InvalidValue.unless(address != 0)?;
        let mut current = call.enter_anyway()?;
        Code::HostMemoryNotRegistered.unless(
            current
                .pointer(address)
                .is_some_and(|at| at.kind == Kind::Registered),
        )?;
        current.free(address, &[Kind::Registered])
    });
    exports.add(
        "{cuda,hip}MemGetInfo cuMemGetInfo_v2",
        |call: Call, free: Out<u64>, total: Out<u64>| {
            call.enter()?.context()?;
            let room = call.host()?.room();
            free.offer(room.0);
            total.offer(room.1);
            Ok(())
        },
    );
    copy::list(exports);
    mapped::list(exports);
    pointer::list(exports);
    pool::list(exports);
    tensor::list(exports);
}

fn allocate(call: Call, out: Out<u64>, kind: Kind, bytes: u64, flags: u32) -> Result {
    let mut current = call.enter()?;
    out.set(0)?;
    match bytes {
        0 => Code::InvalidValue.unless(call.api() != Api::Driver || kind == Kind::Pinned),
        _ => out.set(current.allocate(kind, bytes, flags)?),
    }
}

fn pitch_of(call: Call, width: u64) -> Result<u64> {
    width
        .checked_next_multiple_of(if call.is_hip() { 256 } else { 512 })
        .ok_or(Code::OutOfMemory)
}

fn allocate_pitched(call: Call, out: Out<u64>, pitch: Out<u64>, width: u64, height: u64) -> Result {
    pitch.set(pitch_of(call, width)?)?;
    allocate(
        call,
        out,
        Kind::Device,
        pitch.get()?.saturating_mul(height),
        0,
    )
}

/// By value this is passed as a structure, where an array would be a pointer.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Extent(pub [u64; 3]);

fn allocate_3d(call: Call, out: Out<Pitched>, Extent([width, height, depth]): Extent) -> Result {
    let pitch = pitch_of(call, width)?;
    out.set(Pitched {
        address: 0,
        pitch,
        width,
        height,
    })?;
    allocate(
        call,
        out.cast(),
        Kind::Device,
        pitch.saturating_mul(height).saturating_mul(depth),
        0,
    )
}

fn free(call: Call, address: u64, kinds: &[Kind]) -> Result {
    match address {
        0 => call.enter().map(drop),
        _ => call.enter_anyway()?.free(address, kinds),
    }
}

fn register(call: Call, start: *mut u8, bytes: u64, flags: u32) -> Result {
    check_flags(flags, 0xf)?;
    Code::InvalidValue.unless(is_mapped(start as u64, bytes))?;
    // HIP's flag with this value asks for coarse-grained coherence too.
    let rights = if flags & READ_ONLY != 0 && !call.is_hip() {
        Rights::Read
    } else {
        Rights::ReadWrite
    };
    // SAFETY: the program keeps the memory until it unregisters it, as the API demands.
    unsafe { call.enter()?.register(start, bytes, rights, flags) }
}

fn is_mapped(address: u64, bytes: u64) -> bool {
    let before = address % 4096;
    // SAFETY: this kind of `msync` only checks the range.
    unsafe {
        libc::msync(
            (address - before) as *mut _,
            bytes.saturating_add(before) as usize,
            libc::MS_ASYNC,
        ) == 0
    }
}
