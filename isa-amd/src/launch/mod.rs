//! The launch ABI: what the runtime and the command processor set up before a wave starts.
//!
//! It follows "Initial Kernel Execution State" in LLVM's AMDGPUUsage. The values of the user SGPRs
//! change from launch to launch, so they travel in a constant bank, which the prologue copies. A
//! second bank has what the hardware and the runtime know of the launch.

mod arguments;
mod gpus;
mod grid;
mod hostcall;
mod message;
mod prologue;

use warpsim_sim::Launch;
use warpsim_sim::ir::{LOCAL_WINDOW, SHARED_WINDOW, Src};
use warpsim_sim::memory::{Kind, Memory};
use warpsim_sim::module::{Error, KernelInfo, Request};

pub(crate) use arguments::parameters;
pub use gpus::GPUS;
pub(crate) use grid::WAVE_SYNC;
pub(crate) use hostcall::INTERRUPT;
pub(crate) use prologue::{argument_memory, prologue};

use crate::LANES;
use crate::object::{Kernel, Properties};

/// The stack added for recursion and indirect calls: what LLVM assumes for a call it cannot see.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;

/// The buffer descriptor of scratch memory: swizzled, in 4-byte elements of 64 lanes, with the lane's
/// number added. Every wave's scratch is at the same address, so its offset is 0.
const SCRATCH_BUFFER: [u64; 2] = [LOCAL_WINDOW | 1 << 63, 0x00ea_4fac_ffff_ffff];

/// The words of the second constant bank.
const WAVES_PER_BLOCK: Src = Src::constant(1, 0);
pub(crate) const HOSTCALL_BUFFER: [Src; 2] = [Src::constant(1, 8), Src::constant(1, 12)];
pub(crate) const GRID_RECORD: [Src; 2] = [Src::constant(1, 16), Src::constant(1, 20)];

/// The addresses of what the runtime's services work on, or 0 for those that a launch lacks.
#[derive(Default)]
struct Runtime {
    hostcall: u64,
    grid: u64,
}

/// One launch while it is being set up.
struct Dispatch<'a> {
    kernel: &'a Kernel,
    request: &'a Request<'a>,
    memory: &'a Memory,
    /// The LDS handed out so far, in bytes.
    lds: u64,
    runtime: Runtime,
    temporaries: Vec<u64>,
}

pub(crate) fn prepare(
    kernel: &Kernel,
    info: &KernelInfo,
    image: u64,
    request: &Request,
    memory: &Memory,
) -> Result<Launch, Error> {
    let lds = u64::from(info.shared_bytes) + u64::from(request.dynamic_shared_bytes);
    let mut dispatch = Dispatch {
        kernel,
        request,
        memory,
        lds,
        runtime: Runtime::default(),
        temporaries: Vec::new(),
    };
    let launch = dispatch.launch(info, image);
    for address in dispatch.temporaries {
        dispatch.memory.free(address)?;
    }
    launch
}

impl Dispatch<'_> {
    fn launch(&mut self, info: &KernelInfo, image: u64) -> Result<Launch, Error> {
        let Request {
            gpu, grid, block, ..
        } = *self.request;
        if self.request.cooperative {
            self.runtime.grid = self.place(&grid::record(grid, block), "the grid's barriers")?;
        }
        let work_items = self.work_items()?;
        let arguments = self.arguments(info)?;
        let lds = u32::try_from(self.lds).ok().filter(|&lds| lds <= gpu.max_shared_per_block).ok_or_else(|| {
            let (needed, name, limit) = (self.lds, gpu.name, gpu.max_shared_per_block);
            Error::Invalid(format!("a block needs {needed} bytes of shared memory with its `__local` arguments, and {name} allows {limit}"))
        })?;
        let scratch = match self.request.stack_bytes {
            _ if !info.dynamic_stack => info.local_bytes,
            Some(bytes) => bytes.max(info.local_bytes),
            None => info
                .local_bytes
                .saturating_add(DYNAMIC_STACK_BYTES)
                .min(gpu.max_local_per_thread),
        };
        let kernarg = self.place(&arguments, "the kernel arguments")?;

        let descriptor = &self.kernel.descriptor;
        let mut sgprs: Vec<u8> = Vec::with_capacity(4 * descriptor.user_sgprs as usize);
        for property in descriptor.properties {
            match property {
                Properties::PRIVATE_SEGMENT_BUFFER => {
                    sgprs.extend(SCRATCH_BUFFER.map(u64::to_le_bytes).as_flattened())
                }
                Properties::DISPATCH_POINTER => {
                    // `hsa_kernel_dispatch_packet_t`, of type 2, with no completion signal.
                    let halves = [2, self.dimensions(), block[0], block[1], block[2], 0]
                        .map(|n| (n as u16).to_le_bytes());
                    let words = [work_items[0], work_items[1], work_items[2], scratch, lds]
                        .map(u32::to_le_bytes);
                    let pointers = [image + self.kernel.descriptor_address, kernarg, 0, 0]
                        .map(u64::to_le_bytes);
                    let packet = [
                        halves.as_flattened(),
                        words.as_flattened(),
                        pointers.as_flattened(),
                    ]
                    .concat();
                    sgprs.extend(self.place(&packet, "the dispatch packet")?.to_le_bytes());
                }
                Properties::KERNARG_POINTER => sgprs.extend(kernarg.to_le_bytes()),
                Properties::QUEUE_POINTER => sgprs.extend(self.queue()?.to_le_bytes()),
                Properties::DISPATCH_ID => sgprs.extend([0; 8]),
                Properties::FLAT_SCRATCH_INIT => sgprs.extend(LOCAL_WINDOW.to_le_bytes()),
                Properties::PRIVATE_SEGMENT_SIZE => {
                    sgprs.extend(scratch.next_multiple_of(4).to_le_bytes())
                }
                _ => {}
            }
        }
        sgprs.extend(
            arguments
                .iter()
                .skip(4 * descriptor.preload.start as usize)
                .take(4 * descriptor.preload.len()),
        );
        sgprs.resize(4 * descriptor.user_sgprs as usize, 0);
        let runtime = [
            self.waves_per_block(),
            self.runtime.hostcall,
            self.runtime.grid,
        ];
        Ok(Launch {
            grid,
            block,
            cluster: [1; 3],
            registers: info.vector_registers,
            shared: 0..lds,
            preset_shared: Vec::new(),
            local_bytes: scratch,
            constants: vec![sgprs.into(), runtime.map(u64::to_le_bytes).concat().into()],
            resident_blocks: gpu.resident_blocks(
                info,
                block.iter().product(),
                lds - info.shared_bytes,
            ),
            multiprocessors: gpu.multiprocessors,
            temporaries: std::mem::take(&mut self.temporaries),
            limits: Default::default(),
            seed: None,
        })
    }

    /// The grid's size in threads, which the dispatch packet holds in 32 bits an axis.
    fn work_items(&self) -> Result<[u32; 3], Error> {
        let mut sizes = self.request.grid;
        for ((size, block), axis) in sizes
            .iter_mut()
            .zip(self.request.block)
            .zip(["x", "y", "z"])
        {
            let threads = u64::from(*size) * u64::from(block);
            *size = u32::try_from(threads).map_err(|_| {
                Error::Invalid(format!(
                    "the grid has {threads} threads along {axis}, and AMD GPUs allow {}",
                    u32::MAX
                ))
            })?;
        }
        Ok(sizes)
    }

    fn waves_per_block(&self) -> u64 {
        self.request
            .block
            .iter()
            .product::<u32>()
            .div_ceil(LANES)
            .into()
    }

    /// The most waves that can be under way at once.
    fn resident_waves(&self) -> u64 {
        let Request { gpu, grid, .. } = self.request;
        let all = (grid.iter()).fold(self.waves_per_block(), |all, &size| {
            all.saturating_mul(size.into())
        });
        all.min((gpu.multiprocessors * gpu.capacity.warps).into())
    }

    /// OpenCL's `get_work_dim()`: the last axis with more than one thread.
    fn dimensions(&self) -> u32 {
        let used = |&axis: &usize| self.request.grid[axis] > 1 || self.request.block[axis] > 1;
        (0..3).rfind(used).unwrap_or(0) as u32 + 1
    }

    /// `amd_queue_t`, in which code looks for the high words of the LDS and scratch apertures.
    fn queue(&mut self) -> Result<u64, Error> {
        let mut queue = [0; 64];
        queue[16..18].copy_from_slice(&[SHARED_WINDOW, LOCAL_WINDOW].map(|at| (at >> 32) as u32));
        self.place(queue.map(u32::to_le_bytes).as_flattened(), "the queue")
    }

    fn allocate(&mut self, bytes: u64, label: &'static str) -> Result<u64, Error> {
        Ok(*self
            .temporaries
            .push_mut(self.memory.allocate_as(Kind::Launch, bytes, label)?))
    }

    fn place(&mut self, bytes: &[u8], label: &'static str) -> Result<u64, Error> {
        let address = self.allocate(bytes.len() as u64, label)?;
        self.memory.write(address, bytes)?;
        Ok(address)
    }
}
