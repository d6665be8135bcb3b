//! Stream-ordered memory and its pools.

use warpsim::host::{Code, Handle, Kind, Pool, Result};

use super::{Access, Location};
use crate::runtime::abi::{Call, In, Out, check_device};
use crate::runtime::link::Exports;

const PINNED: u32 = 1;

/// The start of `cudaMemPoolProps`.
#[derive(Clone, Copy)]
#[repr(C)]
struct Properties {
    kind: u32,
    sharing: u32,
    location: Location,
    security: usize,
    limit: u64,
}

pub fn list(exports: &mut Exports) {
    exports.add(
        "{cuda,hip}MallocAsync cuMemAllocAsync",
        |call: Call, out, bytes, stream| {
            let pool = call.enter()?.current_pool();
            allocate(call, out, bytes, pool, stream)
        },
    );
    exports.add(
        "{cuda,hip}MallocFromPoolAsync cuMemAllocFromPoolAsync",
        allocate,
    );
    exports.add(
        "{cuda,hip,cuMem}FreeAsync",
        |call: Call, address, stream| match address {
            0 => call.enter().map(drop),
            _ => call.enter_anyway()?.free_in(call.stream(stream), address),
        },
    );
    exports.add(
        "{cu,cuda,hip}DeviceGetDefaultMemPool",
        |call: Call, out: Out<Handle>, device| {
            check_device(device).and_then(|()| out.set(call.enter()?.default_pool()))
        },
    );
    exports.add(
        "{cu,cuda,hip}DeviceGetMemPool",
        |call: Call, out: Out<Handle>, device| {
            check_device(device).and_then(|()| out.set(call.enter()?.current_pool()))
        },
    );
    exports.add(
        "{cu,cuda,hip}DeviceSetMemPool",
        |call: Call, device, pool| {
            check_device(device).and_then(|()| call.enter()?.set_current_pool(pool))
        },
    );
    exports.add(
        "{cu,cuda}MemGetDefaultMemPool",
        |call: Call, out: Out<Handle>, place, kind| {
            on_device(call, place, kind).and_then(|()| out.set(call.enter()?.default_pool()))
        },
    );
    exports.add(
        "{cu,cuda}MemGetMemPool",
        |call: Call, out: Out<Handle>, place, kind| {
            on_device(call, place, kind).and_then(|()| out.set(call.enter()?.current_pool()))
        },
    );
    exports.add("{cu,cuda}MemSetMemPool", |call: Call, place, kind, pool| {
        on_device(call, place, kind).and_then(|()| call.enter()?.set_current_pool(pool))
    });
    exports.add("{cu,cuda,hip}MemPoolCreate", create);
    exports.add("{cu,cuda,hip}MemPoolDestroy", |call: Call, pool| {
        call.enter_anyway()?.destroy_pool(pool)
    });
    // A pool holds nothing spare, and the one device may use all of it.
    exports.add("{cu,cuda,hip}MemPoolTrimTo", |call: Call, pool| {
        call.enter()?.pool(pool).map(drop)
    });
    exports.add(
        "{cu,cuda,hip}MemPoolSetAccess",
        |call: Call, pool, access: In<Access>, count| {
            call.enter()?.pool(pool)?;
            access.all(count)?.iter().try_for_each(|access| {
                Code::InvalidDevice.unless(access.location.id().is_ok() && access.flags == 3)
            })
        },
    );
    exports.add(
        "{cu,cuda,hip}MemPoolGetAccess",
        |call: Call, out: Out<u32>, pool, place: In<Location>| {
            call.enter()?.pool(pool)?;
            out.set(if place.get()?.id()? == 0 { 3 } else { 0 })
        },
    );
    exports.add(
        "{cu,cuda,hip}MemPoolGetAttribute",
        |call: Call, pool, attribute, out| get(call.enter()?.pool(pool)?, attribute, out),
    );
    exports.add(
        "{cu,cuda,hip}MemPoolSetAttribute",
        |call: Call, pool, attribute, value| set(call.enter()?.pool(pool)?, attribute, value),
    );
    exports.add(
        "{cu,cuda,hip}DeviceGetGraphMemAttribute",
        |call: Call, device, attribute, out| {
            check_device(device)
                .and_then(|()| get(call.enter()?.graph_pool(), from_graphs(attribute)?, out))
        },
    );
    exports.add(
        "{cu,cuda,hip}DeviceSetGraphMemAttribute",
        |call: Call, device, attribute, value| {
            check_device(device)
                .and_then(|()| set(call.enter()?.graph_pool(), from_graphs(attribute)?, value))
        },
    );
    exports.add("{cu,cuda,hip}DeviceGraphMemTrim", |call: Call, device| {
        call.enter().and(check_device(device))
    });
}

fn on_device(call: Call, place: In<Location>, kind: u32) -> Result {
    match (place.get()?.id()?, kind) {
        (0, PINNED) => Ok(()),
        _ => call.refuse("default pools of host or managed memory"),
    }
}

fn allocate(call: Call, out: Out<u64>, bytes: u64, pool: Handle, stream: Handle) -> Result {
    let mut current = call.enter()?;
    out.set(0)?;
    match bytes {
        0 => Ok(()),
        _ => out.set(current.allocate_in(call.stream(stream), pool, bytes)?),
    }
}

fn create(call: Call, out: Out<Handle>, properties: In<Properties>) -> Result {
    let Properties {
        kind,
        sharing,
        location,
        limit,
        ..
    } = properties.get()?;
    if sharing != 0 {
        return call.refuse("sharing memory between processes");
    }
    let kind = match kind {
        PINNED if location.home()? == 0 => Kind::Device,
        PINNED => Kind::Pinned,
        2 => Kind::Managed,
        _ => return Err(Code::InvalidValue),
    };
    out.set_with(|| {
        Ok(call
            .enter()?
            .create_pool(kind, if limit == 0 { u64::MAX } else { limit }))
    })
}

/// The pool attribute that each of the graphs' stands for: used and reserved, now and at most.
fn from_graphs(attribute: u32) -> Result<u32> {
    [7, 8, 5, 6]
        .get(attribute as usize)
        .copied()
        .ok_or(Code::InvalidValue)
}

fn get(pool: &Pool, attribute: u32, out: Out<u64>) -> Result {
    let usage = *pool.usage();
    match attribute {
        1..=3 => out.cast().set(usage.reuse[attribute as usize - 1]),
        4 => out.set(usage.threshold),
        5 | 7 => out.set(usage.used),
        6 | 8 => out.set(usage.peak),
        _ => Err(Code::InvalidValue),
    }
}

fn set(pool: &Pool, attribute: u32, value: In<u64>) -> Result {
    let mut usage = pool.usage();
    match attribute {
        1..=3 => usage.reuse[attribute as usize - 1] = value.cast().get()?,
        4 => usage.threshold = value.get()?,
        6 | 8 if value.get()? == 0 => usage.peak = usage.used,
        _ => return Err(Code::InvalidValue),
    }
    Ok(())
}
