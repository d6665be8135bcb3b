//! A kernel's attributes and occupancy.

use std::ffi::c_char;
use std::sync::Arc;

use warpsim::host::Attribute::{self, *};
use warpsim::host::{Code, Current, Function, Handle, Result};

use super::launch::{Config, Shape};
use crate::runtime::abi::{Call, In, Out, Plain, check_device, check_flags};
use crate::runtime::link::Exports;

const LOADED: u32 = 1;

pub fn list(exports: &mut Exports) {
    exports.add(
        "{cu,hip}FuncGetAttribute cuKernelGetAttribute",
        |call, out: Out<i32>, number, function| {
            let (current, function) = find(call, function)?;
            out.set(current.attribute(&function, attribute(number)?))
        },
    );
    exports.add("{cuda,hip}FuncGetAttributes", all_attributes);
    exports.add("{cu,cuda,hip}FuncSetAttribute", set_attribute);
    exports.add(
        "cudaKernelSetAttributeForDevice",
        |call, function, number, value, device| {
            check_device(device).and_then(|()| set_attribute(call, function, number, value))
        },
    );
    exports.add(
        "cuKernelSetAttribute",
        |call, number, value, function, device| {
            check_device(device).and_then(|()| set_attribute(call, function, number, value))
        },
    );
    // Preferences for the cache and the banks change no result.
    exports.add(
        "{cu,cuda,hip}FuncSet{Cache,SharedMem}Config cuKernelSetCacheConfig",
        |call, function, preference: u32| find(call, function).and(check_flags(preference, 3)),
    );
    exports.add(
        "{cu,cuda}FuncGetName {cu,hip}KernelGetName",
        |call, out: Out<*const c_char>, function| {
            Code::InvalidValue.unless(!out.is_null() && function != Handle::NULL)?;
            out.set(find(call, function)?.1.name().as_ptr())
        },
    );
    exports.add("hipKernelNameRef{,ByPtr}", |call, function| {
        Plain(
            find(call, function).map_or(std::ptr::null(), |(_, function)| function.name().as_ptr()),
        )
    });
    exports.add(
        "{cu,cuda}FuncGetParamInfo cuKernelGetParamInfo",
        |call, function, index: usize, offset: Out<u64>, size: Out<u64>| {
            let (_, function) = find(call, function)?;
            let parameter = function
                .info()
                .parameters
                .get(index)
                .ok_or(Code::InvalidValue)?;
            size.offer(parameter.size.into());
            offset.set(parameter.offset.into())
        },
    );
    exports.add(
        "cuFuncGetModule {cu,hip}KernelGetLibrary",
        |call, out: Out<Handle>, function| out.set(find(call, function)?.1.library()),
    );
    // A kernel is its own function, in every context.
    exports.add("cuKernelGetFunction", |call, out: Out<Handle>, kernel| {
        find(call, kernel).and_then(|_| out.set(kernel))
    });
    exports.add("cuFuncLoad", load);
    exports.add("cuFuncIsLoaded", |call, out: Out<u32>, function| {
        load(call, function).and_then(|()| out.set(LOADED))
    });
    list_occupancy(exports);
}

fn list_occupancy(exports: &mut Exports) {
    exports.add(
        "{cu,cuda,hip,hipModule}OccupancyMaxActiveBlocksPerMultiprocessor{,WithFlags}",
        |call, out: Out<u32>, function, threads: i32, shared| {
            let (current, function) = find(call, function)?;
            Code::InvalidValue.unless(threads > 0)?;
            out.set(current.occupancy(&function, threads as u32, shared))
        },
    );
    exports.add(
        "{cu,cuda,hip}OccupancyAvailableDynamicSMemPerBlock",
        |call, out: Out<u64>, function, blocks: i32, threads: i32| {
            let (current, function) = find(call, function)?;
            Code::InvalidValue.unless(blocks > 0 && threads > 0)?;
            out.set(
                current
                    .spare_shared(&function, blocks as u32, threads as u32)
                    .ok_or(Code::InvalidValue)?,
            )
        },
    );
    exports.add("cuOccupancyMaxPotentialBlockSize{,WithFlags}", best_block);
    exports.add(
        "hipOccupancyMaxPotentialBlockSize hipModuleOccupancyMaxPotentialBlockSize{,WithFlags}",
        |call, grid, block, function, shared, limit| {
            best_block(call, grid, block, function, None, shared, limit)
        },
    );
    exports.add("cudaOccupancyMaxActiveClusters", active_clusters::<u64>);
    exports.add("cuOccupancyMaxActiveClusters", active_clusters::<u32>);
    exports.add(
        "cudaOccupancyMaxPotentialClusterSize",
        largest_cluster::<u64>,
    );
    exports.add("cuOccupancyMaxPotentialClusterSize", largest_cluster::<u32>);
}

fn find(call: Call, function: Handle) -> Result<(Current, Arc<Function>)> {
    let current = call.enter()?;
    current
        .function(function)
        .map(|function| (current, function))
}

fn load(call: Call, function: Handle) -> Result {
    let (current, function) = find(call, function)?;
    current.place_library(function.library())
}

fn attribute(number: u32) -> Result<Attribute> {
    Attribute::ALL
        .get(number as usize)
        .copied()
        .ok_or(Code::InvalidValue)
}

fn set_attribute(call: Call, function: Handle, number: u32, value: i32) -> Result {
    let (current, function) = find(call, function)?;
    current.set_attribute(&function, attribute(number)?, value)
}

fn all_attributes(call: Call, out: Out<i32>, function: Handle) -> Result {
    let (current, function) = find(call, function)?;
    // The structures as 32-bit words. A `None` is the top of a `size_t`, padding or reserved.
    let size = |attribute| [Some(attribute), None];
    let fields = match call.is_hip() {
        true => [
            &[Some(BinaryVersion), Some(CacheModeCa)][..],
            &size(ConstantBytes),
            &size(LocalBytes),
            &[
                MaxDynamicShared,
                MaxThreads,
                Registers,
                Carveout,
                PtxVersion,
            ]
            .map(Some),
            &[None],
            &size(SharedBytes),
        ]
        .concat(),
        false => [
            &size(SharedBytes)[..],
            &size(ConstantBytes),
            &size(LocalBytes),
            &[
                MaxThreads,
                Registers,
                PtxVersion,
                BinaryVersion,
                CacheModeCa,
                MaxDynamicShared,
                Carveout,
            ]
            .map(Some),
            &[
                ClusterMustBeSet,
                ClusterWidth,
                ClusterHeight,
                ClusterDepth,
                ClusterPolicy,
                NonPortableCluster,
            ]
            .map(Some),
            &[None; 16],
        ]
        .concat(),
    };
    let value =
        |field: &Option<_>| field.map_or(0, |attribute| current.attribute(&function, attribute));
    out.set_all(&fields.iter().map(value).collect::<Vec<_>>())
}

fn best_block(
    call: Call,
    grid: Out<u32>,
    block: Out<u32>,
    function: Handle,
    shared_for: Option<extern "C" fn(u32) -> u64>,
    shared: u64,
    limit: i32,
) -> Result {
    let (current, function) = find(call, function)?;
    Code::InvalidValue.unless(limit >= 0)?;
    let limit = if limit == 0 { u32::MAX } else { limit as u32 };
    let best = current.best_block(&function, limit, |threads| {
        shared_for.map_or(shared, |bytes| bytes(threads))
    });
    grid.set(best.0).and(block.set(best.1))
}

/// How many blocks of such a launch the GPU holds.
fn resident(current: &Current, function: &Function, shape: &Shape) -> Result<u32> {
    let threads = shape
        .block
        .iter()
        .try_fold(1u32, |product, &size| product.checked_mul(size));
    let threads = threads
        .filter(|&threads| threads > 0)
        .ok_or(Code::InvalidValue)?;
    Ok(current.occupancy(function, threads, shape.shared) * current.gpu().multiprocessors)
}

fn active_clusters<Size: Copy + Into<u64>>(
    call: Call,
    out: Out<u32>,
    function: Handle,
    config: In<Config<Size>>,
) -> Result {
    let (shape, (current, function)) = (config.get()?.shape(call)?, find(call, function)?);
    let cluster = current.cluster(&function, shape.grid, shape.cluster)?;
    let blocks: u32 = cluster.ok_or(Code::InvalidClusterSize)?.iter().product();
    out.set(resident(&current, &function, &shape)? / blocks)
}

fn largest_cluster<Size: Copy + Into<u64>>(
    call: Call,
    out: Out<u32>,
    function: Handle,
    config: In<Config<Size>>,
) -> Result {
    let (shape, (current, function)) = (config.get()?.shape(call)?, find(call, function)?);
    let required = function
        .required_cluster()
        .map(|cluster| cluster.iter().product());
    out.set(
        required
            .unwrap_or(current.max_cluster(&function))
            .min(resident(&current, &function, &shape)?),
    )
}
