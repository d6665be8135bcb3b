//! Questions about pointers, and advice on managed memory.

use warpsim::host::{Code, Handle, Hint, Kind, Pointer, Result, Work};

use super::{Location, access_flags};
use crate::runtime::abi::{Api, Call, In, Out, check_flags};
use crate::runtime::link::Exports;

const HOST_MEMORY: u32 = 1;
const DEVICE_MEMORY: u32 = 2;
const MANAGED_MEMORY: u32 = 3;
const NO_DEVICE: i32 = -2;
const SYNC_MEMOPS: u32 = 6;

pub fn list(exports: &mut Exports) {
    exports.add("{cuda,hip}PointerGetAttributes", describe);
    exports.add(
        "{cu,hip}PointerGetAttribute",
        |call: Call, out, attribute, address| {
            let pointer = known(call, address)?;
            Code::InvalidValue.unless(attribute != 4 || pointer.host_address(address) != 0)?;
            tell(Some(&pointer), address, attribute, out)
        },
    );
    exports.add(
        "{cu,hipDrv}PointerGetAttributes",
        |call: Call, count: u32, attributes: In<u32>, outs: In<Out<u8>>, address| {
            let pointer = call.enter_anyway()?.pointer(address);
            Code::InvalidValue.unless(count > 0)?;
            (0..count as usize).try_for_each(|index| {
                tell(
                    pointer.as_ref(),
                    address,
                    attributes.at(index)?,
                    outs.at(index)?,
                )
            })
        },
    );
    // Copies always wait as this asks.
    exports.add(
        "{cu,hip}PointerSetAttribute",
        |call, _: usize, attribute: u32, address| {
            known(call, address).and(Code::InvalidValue.unless(attribute == SYNC_MEMOPS))
        },
    );
    exports.add(
        "cuMemGetAddressRange_v2 hipMemGetAddressRange",
        |call: Call, start: Out<u64>, size: Out<u64>, address| {
            let addresses = call
                .enter()?
                .pointer(address)
                .ok_or(Code::NotFound)?
                .addresses;
            start.offer(addresses.start);
            size.offer(addresses.end - addresses.start);
            Ok(())
        },
    );
    exports.add("hipMemPtrGetInfo", |call, address, out: Out<u64>| {
        out.set(known(call, address)?.addresses.count() as u64)
    });
    exports.add(
        "{cuda,hip}HostGetDevicePointer cuMemHostGetDevicePointer_v2",
        |call, out: Out<u64>, address, flags: u32| {
            check_flags(flags, 0)?;
            out.set(
                Some(known(call, address)?.host_address(address))
                    .filter(|&at| at != 0)
                    .ok_or(Code::InvalidValue)?,
            )
        },
    );
    exports.add(
        "{cuda,hip,cuMem}HostGetFlags",
        |call: Call, out: Out<u32>, address| {
            // In CUDA all pinned memory is mapped, and its flags say so.
            let pointer = known(call, address)?;
            Code::InvalidValue.unless(pointer.memory_type() == HOST_MEMORY)?;
            out.set(pointer.flags | if call.is_hip() { 0 } else { 2 })
        },
    );
    list_advice(exports);
}

fn list_advice(exports: &mut Exports) {
    exports.add(
        "cudaMemAdvise{@13,_v2@12} cuMemAdvise_v2@12020 hipMemAdvise_v2",
        advise,
    );
    exports.add(
        "cudaMemAdvise@12 {cu,hip}MemAdvise",
        |call, address, bytes, advice, device| {
            advise(call, address, bytes, advice, Location::from_id(device))
        },
    );
    exports.add(
        "cudaMemPrefetchAsync{@13,_v2@12} cuMemPrefetchAsync_v2@12020 hipMemPrefetchAsync_v2",
        prefetch,
    );
    exports.add(
        "cudaMemPrefetchAsync@12 {cu,hip}MemPrefetchAsync",
        |call, address, bytes, device, stream| {
            prefetch(call, address, bytes, Location::from_id(device), 0, stream)
        },
    );
    exports.add("{cu,cuda,hip}MemRangeGetAttribute", range_attribute);
    exports.add(
        "{cu,cuda,hip}MemRangeGetAttributes",
        |call, outs: In<_>, sizes: In<_>, attributes: In<_>, count: usize, address, bytes| {
            Code::InvalidValue.unless(count > 0)?;
            (0..count).try_for_each(|at| {
                range_attribute(
                    call,
                    outs.at(at)?,
                    sizes.at(at)?,
                    attributes.at(at)?,
                    address,
                    bytes,
                )
            })
        },
    );
    exports.add(
        "{cu,cuda,hip}StreamAttachMemAsync",
        |call: Call, stream, address, bytes: u64, flags: u32| {
            // To all streams, to the host or to this stream; with concurrent access none differs.
            Code::InvalidValue.unless(matches!(flags, 1 | 2 | 4))?;
            let (at, stream) = (known(call, address)?, call.stream(stream));
            let is_whole = bytes == 0 || at.addresses == (address..address.wrapping_add(bytes));
            Code::InvalidValue.unless(at.kind == Kind::Managed && is_whole)?;
            Code::InvalidValue.unless(flags != 4 || stream != Handle::LEGACY_STREAM)?;
            call.enter()?.stream(stream).map(drop)
        },
    );
}

trait Describe {
    fn memory_type(&self) -> u32;
    /// The address if the host may use it, and else null.
    fn host_address(&self, address: u64) -> u64;
}

impl Describe for Pointer {
    fn memory_type(&self) -> u32 {
        match self.kind {
            Kind::Pinned | Kind::Registered => HOST_MEMORY,
            Kind::Managed => MANAGED_MEMORY,
            _ => DEVICE_MEMORY,
        }
    }

    fn host_address(&self, address: u64) -> u64 {
        if self.memory_type() == DEVICE_MEMORY {
            0
        } else {
            address
        }
    }
}

fn known(call: Call, address: u64) -> Result<Pointer> {
    call.enter_anyway()?
        .pointer(address)
        .ok_or(Code::InvalidValue)
}

fn describe(call: Call, out: Out<u64>, address: u64) -> Result {
    let pair = |low: u32, high: u32| u64::from(low) | u64::from(high) << 32;
    let mut words = [0; 11];
    words[..4].copy_from_slice(&match call.enter_anyway()?.pointer(address) {
        Some(at) => {
            let for_hip = pair((at.kind == Kind::Managed).into(), at.flags);
            [
                pair(at.memory_type(), 0),
                address,
                at.host_address(address),
                if call.is_hip() { for_hip } else { 0 },
            ]
        }
        None => [
            pair(0, NO_DEVICE as u32),
            0,
            if call.is_hip() { 0 } else { address },
            0,
        ],
    });
    // CUDA 13's structure ends with reserved words.
    out.set_all(match (call.api(), call.library().version / 1000) {
        (Api::Hip, _) => &words[..4],
        (_, 12) => &words[..3],
        _ => &words,
    })
}

/// One of the driver's pointer attributes. For memory that it does not know, each is null.
fn tell(pointer: Option<&Pointer>, address: u64, attribute: u32, out: Out<u8>) -> Result {
    let word = |value: fn(&Pointer, u64) -> u64| {
        out.cast().set(pointer.map_or(0, |at| value(at, address)))
    };
    let int = |value: fn(&Pointer) -> u32| out.cast().set(pointer.map_or(0, value));
    match attribute {
        1 => word(|at, _| at.context.0),
        2 => int(|at| at.memory_type().min(DEVICE_MEMORY)),
        3 => word(|_, address| address),
        4 => word(Pointer::host_address),
        SYNC_MEMOPS | 13 => int(|_| 1), // and whether it is mapped
        7 | 20 => word(|at, _| at.id),
        8 => int(|at| (at.kind == Kind::Managed).into()),
        9 => out.cast().set(pointer.map_or(NO_DEVICE, |_| 0)),
        10 | 14 | 15 | 21 => int(|_| 0), // ways to share it, and decompression
        11 | 19 => word(|at, _| at.addresses.start),
        12 | 18 => word(|at, _| at.addresses.end - at.addresses.start),
        16 => int(|at| access_flags(at.rights)),
        17 => word(|at, _| at.pool.0),
        _ => Err(Code::InvalidValue),
    }
}

fn advise(call: Call, address: u64, bytes: u64, advice: u32, location: Location) -> Result {
    let mut current = call.enter()?;
    let (hint, value) = match advice {
        1 | 2 => (Hint::ReadMostly, (advice == 1).then_some(1)),
        3 => (Hint::Home, Some(location.id()?)),
        4 => (Hint::Home, None),
        5 | 6 => (
            Hint::UsedBy(location.id()?),
            (advice == 5).then_some(location.id()?),
        ),
        // HIP's coarse-grained coherence, which is no weaker here.
        100 | 101 if call.is_hip() => return current.hint(address, bytes, Hint::Home).map(drop),
        _ => return Err(Code::InvalidValue),
    };
    current.set_hint(address, bytes, hint, value)
}

fn prefetch(
    call: Call,
    address: u64,
    bytes: u64,
    to: Location,
    flags: u32,
    stream: Handle,
) -> Result {
    check_flags(flags, 0)?;
    let mut current = call.enter()?;
    current.set_hint(address, bytes, Hint::Fetched, Some(to.id()?))?;
    current.submit(call.stream(stream), Work::Nothing)
}

fn range_attribute(
    call: Call,
    out: Out<i32>,
    size: usize,
    attribute: u32,
    address: u64,
    bytes: u64,
) -> Result {
    const USED_BY: u32 = 3;
    let mut current = call.enter()?;
    let mut hint = |hint| current.hint(address, bytes, hint);
    let kind = |id: Option<i32>| id.map_or(0, |id| Location::from_id(id).kind as i32);
    Code::InvalidValue
        .unless(size == 4 || attribute == USED_BY && size > 0 && size.is_multiple_of(4))?;
    match attribute {
        1 => out.set(hint(Hint::ReadMostly)?.unwrap_or(0)),
        2 | 6 => out.set(hint(Hint::Home)?.unwrap_or(NO_DEVICE)),
        4 | 8 => out.set(hint(Hint::Fetched)?.unwrap_or(NO_DEVICE)),
        5 => out.set(kind(hint(Hint::Home)?)),
        7 => out.set(kind(hint(Hint::Fetched)?)),
        USED_BY => {
            let users = [
                hint(Hint::UsedBy(0))?,
                hint(Hint::UsedBy(Location::HOST_ID))?,
            ];
            out.set_padded(users.into_iter().flatten(), size / 4, NO_DEVICE)
        }
        _ => Err(Code::InvalidValue),
    }
}
