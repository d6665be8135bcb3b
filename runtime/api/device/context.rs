//! Contexts, and the runtimes' settings of the device, which are the current context's.

use warpsim::host::{Code, Current, Handle, Limit, Result, Thread};

use crate::runtime::abi::{Call, In, Out, check_device, check_flags};
use crate::runtime::link::Exports;

/// Every context can map host memory, and its flags say so.
const MAP_HOST: u32 = 8;

/// The flags that choose a way of waiting, which are all that HIP keeps.
const WAITING: u32 = 7;
const CACHE_PREFERENCE: Limit = Limit::Other(100, 0);
const BANK_SIZE: Limit = Limit::Other(101, 1);

pub fn list(exports: &mut Exports) {
    exports.add("{cuda,hip}SetDevice", |call: Call, device| {
        let mut current = primary(call, device)?;
        current.set_context(current.primary())?;
        current.imply_context()
    });
    exports.add("cudaInitDevice", |call, device, flags, are_given: u32| {
        check_flags(are_given, 1)?;
        if are_given != 0 {
            set_primary_flags(call, device, flags)?;
        }
        primary(call, device)?.retain_primary().map(drop)
    });
    exports.add(
        "{cuda,hip}DeviceSynchronize {cu,hip}CtxSynchronize cudaThreadSynchronize@12",
        |call| synchronize(call, Handle::NULL),
    );
    exports.add("cuCtxSynchronize_v2@13000", synchronize);
    exports.add("{cuda,hip}DeviceReset cudaThreadExit@12", |call| {
        Thread::with(|thread| thread.last_error.set(None));
        primary(call, 0)?.reset_primary()
    });
    exports.add(
        "{cu,hip}DevicePrimaryCtxReset cuDevicePrimaryCtxReset_v2",
        |call, device| primary(call, device)?.reset_primary(),
    );
    exports.add(
        "{cu,hip}DevicePrimaryCtxRetain",
        |call, out: Out<Handle>, device| out.set_with(|| primary(call, device)?.retain_primary()),
    );
    exports.add("cuDevicePrimaryCtxRelease{,_v2}", |call, device| {
        primary(call, device)?.release_primary()
    });
    // HIP's contexts are only names for the device, whose state outlives them.
    exports.add("hipDevicePrimaryCtxRelease", |call, device| {
        primary(call, device).map(drop)
    });
    exports.add(
        "{cu,hip}DevicePrimaryCtxSetFlags cuDevicePrimaryCtxSetFlags_v2",
        set_primary_flags,
    );
    exports.add("{cuda,hip}SetDeviceFlags", |call, flags| {
        set_primary_flags(call, 0, flags)
    });
    exports.add(
        "{cu,hip}DevicePrimaryCtxGetState",
        |call, device, flags: Out<u32>, active: Out<i32>| {
            let mut current = primary(call, device)?;
            flags.set(*current.context_flags(current.primary())?)?;
            active.set(current.is_active(current.primary())?.into())
        },
    );
    exports.add("cuCtxCreate_v2 hipCtxCreate", create);
    exports.add(
        "cuCtxCreate_v3@11040",
        |call: Call, out, _: usize, affinities: i32, flags, device| match affinities {
            0 => create(call, out, flags, device),
            _ => call.refuse("contexts on part of a GPU"),
        },
    );
    exports.add(
        "cuCtxCreate_v4@12050",
        |call: Call, out, extra: In<[u32; 6]>, flags, device| match extra.get() {
            Ok([_, _, 0, _, 0, 0]) | Err(_) => create(call, out, flags, device),
            Ok(_) => call.refuse("contexts on part of a GPU, or shared with graphics"),
        },
    );
    exports.add(
        "{cu,hip}CtxDestroy cuCtxDestroy_v2",
        |call: Call, context| call.enter_anyway()?.destroy_context(context),
    );
    exports.add("{cu,hip}CtxSetCurrent", |call: Call, context| {
        call.host()?.enter()?.set_context(context)
    });
    exports.add("{cu,hip}CtxGetCurrent", |call: Call, out: Out<Handle>| {
        drop(call.enter_anyway()?);
        out.set(Thread::with(|thread| thread.context.get()))
    });
    exports.add(
        "{cu,hip}CtxPushCurrent cuCtxPushCurrent_v2",
        |call: Call, context| call.enter_anyway()?.push_context(context),
    );
    exports.add(
        "{cu,hip}CtxPopCurrent cuCtxPopCurrent_v2",
        |call: Call, out: Out<Handle>| {
            call.enter_anyway()?
                .pop_context()
                .map(|context| out.offer(context))
        },
    );
    exports.add("{cu,hip}CtxGetDevice", |call, out: Out<i32>| {
        named(call, Handle::NULL).and_then(|_| out.set(0))
    });
    exports.add("cuCtxGetDevice_v2@13000", |call, out: Out<i32>, context| {
        named(call, context).and_then(|_| out.set(0))
    });
    exports.add("cuCtxGetId", |call, context, out: Out<Handle>| {
        out.set(named(call, context)?.1)
    });
    exports.add("cuCtxGetApiVersion", |call, context, out: Out<u32>| {
        named(call, context).and_then(|_| out.set(3020))
    });
    exports.add(
        "{cu,hip}CtxGetFlags {cuda,hip}GetDeviceFlags",
        |call: Call, out: Out<u32>| {
            let (mut current, context) = named(call, Handle::NULL)?;
            let flags = *current.context_flags(context)?;
            out.set(match call.is_hip() {
                true => flags & WAITING,
                false => flags | MAP_HOST,
            })
        },
    );
    exports.add("cuCtxSetFlags", |call, flags| {
        let (mut current, context) = named(call, Handle::NULL)?;
        set_flags(&mut current, context, flags)
    });
    // The simulated cache keeps nothing.
    exports.add("{cu,cuda}CtxResetPersistingL2Cache", |call| {
        named(call, Handle::NULL).map(drop)
    });
    list_settings(exports);
}

fn list_settings(exports: &mut Exports) {
    exports.add(
        "{cudaDevice,hipDevice,cuCtx}GetLimit cudaThreadGetLimit@12",
        |call: Call, out: Out<u64>, number| out.set(call.enter()?.limit(limit(call, number)?)?),
    );
    exports.add(
        "{cudaDevice,hipDevice,cuCtx}SetLimit cudaThreadSetLimit@12",
        |call: Call, number, value| call.enter()?.set_limit(limit(call, number)?, value),
    );
    exports.add(
        "{cudaDevice,hip{Device,Ctx},cuCtx}GetCacheConfig cudaThreadGetCacheConfig@12",
        |call, out| get(call, CACHE_PREFERENCE, out),
    );
    exports.add(
        "{cudaDevice,hip{Device,Ctx},cuCtx}SetCacheConfig cudaThreadSetCacheConfig@12",
        |call: Call, value: u32| {
            check_flags(value, 3)?;
            call.enter()?.set_limit(CACHE_PREFERENCE, value.into())
        },
    );
    exports.add(
        "{cudaDevice,hip{Device,Ctx},cuCtx}GetSharedMemConfig",
        |call, out| get(call, BANK_SIZE, out),
    );
    // Every model's banks have a fixed size.
    exports.add(
        "{cudaDevice,hip{Device,Ctx},cuCtx}SetSharedMemConfig",
        |call: Call, value: u32| call.enter().and(Code::InvalidValue.unless(value <= 2)),
    );
}

/// Begins a call about a device's primary context, without starting that.
fn primary(call: Call, device: i32) -> Result<Current> {
    let current = call.host()?.enter()?;
    check_device(device).map(|()| current)
}

/// Begins a call about a context; null is the current one.
fn named(call: Call, context: Handle) -> Result<(Current, Handle)> {
    let current = call.enter_anyway()?;
    let context = if context == Handle::NULL {
        current.context()?
    } else {
        context
    };
    current.is_active(context).map(|_| (current, context))
}

fn synchronize(call: Call, context: Handle) -> Result {
    let (mut current, context) = named(call, context)?;
    current.synchronize(context)
}

fn check_context_flags(flags: u32) -> Result {
    check_flags(flags, 0xff).and(Code::InvalidValue.unless((flags & WAITING).count_ones() <= 1))
}

fn set_flags(current: &mut Current, context: Handle, flags: u32) -> Result {
    check_context_flags(flags)?;
    current.context_flags(context).map(|old| *old = flags)
}

fn set_primary_flags(call: Call, device: i32, flags: u32) -> Result {
    let mut current = primary(call, device)?;
    let context = current.primary();
    set_flags(&mut current, context, flags)
}

fn create(call: Call, out: Out<Handle>, flags: u32, device: i32) -> Result {
    check_context_flags(flags)?;
    out.set_with(|| primary(call, device)?.create_context(flags))
}

fn limit(call: Call, number: u32) -> Result<Limit> {
    match number {
        0 => Ok(Limit::Stack),
        1 => Ok(Limit::PrintfBuffer),
        2 => Ok(Limit::Heap),
        _ if call.is_hip() => Err(Code::UnsupportedLimit),
        // The depth of synchronisation in kernels, which Hopper has dropped.
        3 if call.host()?.gpu().version[0] >= 9 => Err(Code::UnsupportedLimit),
        3 => Ok(Limit::Other(3, 2)),
        4 => Ok(Limit::Other(4, 2048)), // launches pending from kernels
        5 => Ok(Limit::Other(5, 64)),   // L2's fetch size
        6 => Ok(Limit::Other(6, 0)),    // L2 set aside
        _ => Err(Code::InvalidValue),
    }
}

fn get(call: Call, setting: Limit, out: Out<u32>) -> Result {
    out.set(call.enter()?.limit(setting)? as u32)
}
