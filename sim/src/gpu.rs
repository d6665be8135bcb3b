//! GPU models, and the limits that they put on a launch.

use crate::module::{Error, KernelInfo, Request};

/// The figures of one product.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gpu {
    /// What `--gpu` takes, such as `h100`.
    pub name: &'static str,
    /// As the vendor's driver names it.
    pub product: &'static str,
    /// An architecture's name stands for the first model listed with it.
    pub arch: &'static str,
    /// The architecture's major and minor number, as the vendor's API gives them.
    pub version: [u32; 2],
    pub lanes: u32,
    pub multiprocessors: u32,
    pub clock_mhz: u32,
    pub memory_bytes: u64,
    /// Half the transfers a second, as the vendors' APIs count it.
    pub memory_clock_mhz: u32,
    pub memory_bus_bits: u32,
    pub l2_bytes: u32,
    /// Whether its memory is the host's.
    pub integrated: bool,
    pub constant_bytes: u32,
    pub max_grid: [u32; 3],
    pub max_block: [u32; 3],
    pub max_threads_per_block: u32,
    /// Static and dynamic together, with any opt-in granted.
    pub max_shared_per_block: u32,
    /// The same with none.
    pub default_shared_per_block: u32,
    pub max_registers_per_block: u32,
    pub max_local_per_thread: u32,
    /// The most blocks in a cluster that every such GPU can run, or 0 if it has no clusters.
    pub max_cluster_blocks: u32,
    /// What one multiprocessor can hold at once.
    pub capacity: Capacity,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Capacity {
    pub blocks: u32,
    pub warps: u32,
    pub shared_bytes: u32,
    /// Shared memory that each block takes beyond what it asks for.
    pub shared_reserved: u32,
    /// A block's shared memory is allotted in multiples of this.
    pub shared_granule: u32,
    /// 32-bit vector registers, counting each lane's.
    pub registers: u32,
    /// A thread's registers are allotted in multiples of this.
    pub register_granule: u32,
    /// The register file is split evenly among this many schedulers, and a warp lives in one.
    pub partitions: u32,
}

/// Why a GPU does not take a launch.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Refusal {
    pub limit: Limit,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Limit {
    /// The GPU's, on the size of the grid or of a block.
    Shape,
    /// The blocks that the kernel was compiled for.
    KernelShape,
    Shared,
    Stack,
    Registers,
    /// The blocks that can be resident together.
    Cooperative,
    /// The GPU's or the kernel's, on the shape of a cluster.
    Cluster,
}

/// A GPU allows grids that would take it centuries. So many empty blocks take the simulator hours.
const MOST_BLOCKS: u64 = 1 << 40;

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Error {
        Error::Invalid(refusal.message)
    }
}

impl Gpu {
    /// Refuses a launch that the GPU, or the way that the kernel was compiled, does not allow.
    pub fn check(&self, kernel: &KernelInfo, request: &Request) -> Result<(), Refusal> {
        let refuse = |limit, message| Err(Refusal { limit, message });
        let gpu = self.name;
        for (what, sizes, limits) in [
            ("grid", request.grid, self.max_grid),
            ("block", request.block, self.max_block),
        ] {
            for ((axis, size), limit) in ["x", "y", "z"].into_iter().zip(sizes).zip(limits) {
                if size == 0 || size > limit {
                    return refuse(
                        Limit::Shape,
                        format!(
                            "the {what}'s {axis} size is {size}, and {gpu} allows 1 to {limit}"
                        ),
                    );
                }
            }
        }
        let threads = request
            .block
            .iter()
            .map(|&size| u64::from(size))
            .product::<u64>();
        let limit = self.max_threads_per_block;
        if threads > limit.into() {
            return refuse(
                Limit::Shape,
                format!("a block has {threads} threads, and {gpu} allows {limit}"),
            );
        }
        if let Some(limit) = kernel.max_threads.filter(|&limit| threads > limit.into()) {
            return refuse(
                Limit::KernelShape,
                format!(
                    "a block has {threads} threads, and the kernel was compiled for at most {limit}"
                ),
            );
        }
        if let Some([x, y, z]) = kernel
            .required_block
            .filter(|&block| block != request.block)
        {
            return refuse(
                Limit::KernelShape,
                format!("the kernel was compiled for blocks of exactly {x},{y},{z}"),
            );
        }
        let shared = u64::from(kernel.shared_bytes) + u64::from(request.dynamic_shared_bytes);
        if shared > self.max_shared_per_block.into() {
            return refuse(
                Limit::Shared,
                format!(
                    "a block needs {shared} bytes of shared memory ({} static), and {gpu} allows {}",
                    kernel.shared_bytes, self.max_shared_per_block
                ),
            );
        }
        let local = kernel.local_bytes.max(request.stack_bytes.unwrap_or(0));
        if local > self.max_local_per_thread {
            return refuse(
                Limit::Stack,
                format!(
                    "a thread needs {local} bytes of stack, and {gpu} allows {}",
                    self.max_local_per_thread
                ),
            );
        }
        let resident = self.resident_blocks(kernel, threads as u32, request.dynamic_shared_bytes);
        if resident == 0 {
            return refuse(
                Limit::Registers,
                format!(
                    "a block of {threads} threads with {} registers each does not fit on {gpu}",
                    kernel.vector_registers
                ),
            );
        }
        if let Some(problem) = self.cluster_problem(kernel, request) {
            return refuse(Limit::Cluster, problem);
        }
        let blocks = request.grid.map(u64::from).iter().product::<u64>();
        if blocks > MOST_BLOCKS {
            return refuse(
                Limit::Shape,
                format!("the grid has {blocks} blocks, and the most that is simulated is 2^40"),
            );
        }
        if request.cooperative && blocks > resident.into() {
            return refuse(
                Limit::Cooperative,
                format!(
                    "a cooperative launch has {blocks} blocks, and {gpu} holds {resident} such at once"
                ),
            );
        }
        Ok(())
    }

    fn cluster_problem(&self, kernel: &KernelInfo, request: &Request) -> Option<String> {
        let cluster @ [x, y, z] = request.cluster.or(kernel.required_cluster)?;
        let blocks = cluster.map(u128::from).iter().product::<u128>();
        // A kernel may opt into twice the portable size.
        let (gpu, most) = (self.name, 2 * self.max_cluster_blocks);
        let divides = (0..3).all(|axis| request.grid[axis].is_multiple_of(cluster[axis]));
        match kernel
            .required_cluster
            .filter(|&required| required != cluster)
        {
            Some([x, y, z]) => Some(format!(
                "the kernel was compiled for clusters of exactly {x},{y},{z}"
            )),
            None if most == 0 => Some(format!("{gpu} has no clusters")),
            None if !(1..=most.into()).contains(&blocks) => Some(format!(
                "a cluster has {blocks} blocks, and {gpu} allows 1 to {most}"
            )),
            None => (!divides)
                .then(|| format!("the grid is no whole number of clusters of {x},{y},{z}")),
        }
    }

    /// How many blocks the whole GPU holds at once.
    pub fn resident_blocks(&self, kernel: &KernelInfo, threads: u32, dynamic_shared: u32) -> u32 {
        self.blocks_per_multiprocessor(kernel, threads, dynamic_shared) * self.multiprocessors
    }

    /// A kernel's occupancy: 0 where a block does not fit.
    pub fn blocks_per_multiprocessor(
        &self,
        kernel: &KernelInfo,
        threads: u32,
        dynamic_shared: u32,
    ) -> u32 {
        let shared = kernel.shared_bytes.saturating_add(dynamic_shared);
        if threads > self.max_threads_per_block || shared > self.max_shared_per_block {
            return 0;
        }
        let capacity = &self.capacity;
        let granules = kernel
            .vector_registers
            .max(1)
            .div_ceil(capacity.register_granule);
        let per_warp = granules.saturating_mul(capacity.register_granule * self.lanes);
        let by_registers =
            capacity.registers / capacity.partitions / per_warp * capacity.partitions;
        let by_warps = capacity.warps.min(by_registers) / threads.max(1).div_ceil(self.lanes);
        let shared = (shared + capacity.shared_reserved).next_multiple_of(capacity.shared_granule);
        let by_shared = capacity.shared_bytes.checked_div(shared);
        capacity
            .blocks
            .min(by_warps)
            .min(by_shared.unwrap_or(u32::MAX))
    }
}
