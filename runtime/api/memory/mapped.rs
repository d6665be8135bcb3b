//! Virtual memory.

use warpsim::host::{Code, GRANULE, Handle, Kind, Result, Rights};

use super::{Access, Location, access_flags};
use crate::runtime::abi::{Call, In, Out, check_flags};
use crate::runtime::link::Exports;

/// The start of `CUmemAllocationProp`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Properties {
    kind: u32,
    sharing: u32,
    location: Location,
    security: usize,
    flags: u32,
}

const PINNED: u32 = 1;

pub fn list(exports: &mut Exports) {
    exports.add(
        "{cu,hip}MemGetAllocationGranularity",
        |call: Call, out: Out<u64>, properties, recommended: u32| {
            call.host()
                .and(check(properties))
                .and(check_flags(recommended, 1))?;
            out.set(GRANULE)
        },
    );
    // The address that the program would like is only a hint.
    exports.add(
        "{cu,hip}MemAddressReserve",
        |call: Call, out: Out<u64>, bytes, alignment, _: u64, flags: u64| {
            check_flags(flags, 0)
                .and_then(|()| out.set_with(|| call.enter()?.reserve(bytes, alignment)))
        },
    );
    exports.add("{cu,hip}MemAddressFree", |call: Call, address, bytes| {
        call.enter_anyway()?.unreserve(address, bytes)
    });
    exports.add(
        "{cu,hip}MemCreate",
        |call: Call, out: Out<Handle>, bytes, properties, flags: u64| {
            check_flags(flags, 0).and(check(properties))?;
            out.set_with(|| call.enter()?.create_backing(bytes))
        },
    );
    exports.add("{cu,hip}MemRelease", |call: Call, backing| {
        call.enter_anyway()?.release_backing(backing)
    });
    exports.add(
        "{cu,hip}MemRetainAllocationHandle",
        |call: Call, out: Out<Handle>, address| {
            out.set_with(|| call.enter()?.retain_backing(address))
        },
    );
    exports.add(
        "{cu,hip}MemGetAllocationPropertiesFromHandle",
        |call: Call, out: Out<Properties>, backing| {
            call.enter()?.check_backing(backing)?;
            out.set(Properties {
                kind: PINNED,
                sharing: 0,
                location: Location::from_id(0),
                security: 0,
                flags: 0,
            })
        },
    );
    exports.add(
        "{cu,hip}MemMap",
        |call: Call, address, bytes, offset, backing, flags: u64| {
            check_flags(flags, 0).and_then(|()| call.enter()?.map(address, bytes, backing, offset))
        },
    );
    exports.add("{cu,hip}MemUnmap", |call: Call, address, bytes| {
        call.enter_anyway()?.unmap(address, bytes)
    });
    exports.add("{cu,hip}MemSetAccess", set_access);
    exports.add(
        "{cu,hip}MemGetAccess",
        |call: Call, out: Out<u64>, place: In<Location>, address| {
            let mapping = call
                .enter()?
                .pointer(address)
                .filter(|at| at.kind == Kind::Mapped);
            place.get()?.id()?;
            out.set(access_flags(mapping.ok_or(Code::InvalidValue)?.rights).into())
        },
    );
}

/// Memory may be made for sharing; it is the call that would share it that is refused.
fn check(properties: In<Properties>) -> Result {
    let properties = properties.get()?;
    properties
        .location
        .home()
        .and(Code::InvalidValue.unless(properties.kind == PINNED))
}

fn set_access(call: Call, address: u64, bytes: u64, access: In<Access>, count: usize) -> Result {
    Code::InvalidValue.unless(count > 0)?;
    for access in access.all(count)? {
        let rights = [Rights::None, Rights::Read, Rights::ReadWrite]
            .into_iter()
            .find(|&rights| access_flags(rights) == access.flags);
        let rights = rights.ok_or(Code::InvalidValue)?;
        // The host can always reach it.
        if access.location.id()? == 0 {
            call.enter()?.protect(address, bytes, rights)?;
        }
    }
    Ok(())
}
