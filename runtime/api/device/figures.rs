//! What the device says of itself. One list gives the attributes of both vendors, and the three
//! layouts of the properties, whose fields come in the same order.
//!
//! Sizes and counts are the GPU's own. A feature that is refused here reads as absent.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use warpsim::Gpu;
use warpsim::host::{Code, Host, Result};

use crate::runtime::api::memory::copy::MAX_PITCH;

/// In place of an attribute's number, for a field that an API has no attribute for.
const NONE: i32 = -1;

#[derive(Default)]
pub struct Figures {
    pub uuid: [u8; 16],
    pub cuda_12: Vec<u8>,
    pub cuda_13: Vec<u8>,
    pub hip: Vec<u8>,
    /// By whether the number is HIP's, and the number.
    attributes: BTreeMap<(bool, i32), i32>,
}

impl Figures {
    pub fn of(host: &Host, amd: bool) -> &'static Self {
        static FIGURES: OnceLock<Figures> = OnceLock::new();
        FIGURES.get_or_init(|| {
            let (mut figures, gpu) = (Self::default(), host.gpu());
            figures.identity(gpu, host.room().1);
            figures.limits(gpu, amd);
            figures.images(amd);
            figures.features(gpu, amd);
            figures.ends(gpu);
            figures.attributes_alone(gpu);
            figures
        })
    }

    pub fn attribute(&self, hip: bool, number: i32) -> Result<i32> {
        let found = self
            .attributes
            .get(&(hip, number))
            .filter(|_| number != NONE);
        found.copied().ok_or(Code::InvalidValue)
    }

    /// An attribute, by CUDA's number and HIP's.
    fn only(&mut self, cuda: i32, hip: i32, value: u64) {
        let value = value.min(i32::MAX as u64) as i32;
        self.attributes
            .extend([((false, cuda), value), ((true, hip), value)]);
    }

    /// An attribute that is also an `int` field.
    fn int(&mut self, cuda: i32, hip: i32, value: u32) {
        self.old(cuda, hip, value);
        append(&mut self.cuda_13, &value.to_le_bytes());
    }

    /// The same for a field that CUDA 13 dropped.
    fn old(&mut self, cuda: i32, hip: i32, value: u32) {
        self.only(cuda, hip, value.into());
        append(&mut self.cuda_12, &value.to_le_bytes());
    }

    /// The same for a `size_t`.
    fn size(&mut self, cuda: i32, hip: i32, value: impl Into<u64>) {
        let value = value.into();
        self.only(cuda, hip, value);
        append(&mut self.cuda_12, &value.to_le_bytes());
        append(&mut self.cuda_13, &value.to_le_bytes());
    }

    fn identity(&mut self, gpu: &Gpu, memory: u64) {
        self.uuid = padded(&format!("warpsim-{}", gpu.name));
        self.cuda_12 = [&padded::<256>(gpu.product)[..], &self.uuid, &[0; 8]].concat();
        self.cuda_13 = self.cuda_12.clone();
        self.int(NONE, 22, 0); // luidDeviceNodeMask
        self.size(NONE, 84, memory); // totalGlobalMem
    }

    fn limits(&mut self, gpu: &Gpu, amd: bool) {
        self.size(8, 74, gpu.default_shared_per_block); // sharedMemPerBlock
        self.int(12, 71, gpu.max_registers_per_block); // regsPerBlock
        self.int(10, 87, gpu.lanes); // warpSize
        self.size(11, 58, MAX_PITCH); // memPitch
        self.int(1, 56, gpu.max_threads_per_block); // maxThreadsPerBlock
        for (axis, size) in (0..).zip(gpu.max_block.into_iter().chain(gpu.max_grid)) {
            self.int(2 + axis, 26 + axis, size); // maxThreadsDim, maxGridSize
        }
        self.old(13, 5, gpu.clock_mhz * 1000); // clockRate
        self.size(9, 83, gpu.constant_bytes); // totalConstMem
        self.int(75, 23, gpu.version[0]); // major
        self.int(76, 61, gpu.version[1]); // minor
        self.size(14, 81, if amd { 256u32 } else { 512 }); // textureAlignment
        self.size(51, 82, if amd { 256u32 } else { 32 }); // texturePitchAlignment
        self.old(15, 12, 1); // deviceOverlap
        self.int(16, 63, gpu.multiprocessors); // multiProcessorCount
        self.old(17, 18, 0); // kernelExecTimeoutEnabled
        self.int(18, 16, gpu.integrated.into()); // integrated
        self.int(19, 3, 1); // canMapHostMemory
        self.old(20, 6, 0); // computeMode
    }

    /// The largest textures and surfaces, by CUDA's numbers. CDNA has none.
    fn images(&mut self, amd: bool) {
        const K: u32 = 1024;
        const LINEAR_1D: i32 = 69;
        #[rustfmt::skip]
        let limits = [
            (21, 128 * K), (77, 32 * K), (LINEAR_1D, 1 << 28),
            (22, 128 * K), (23, 64 * K), (73, 32 * K), (74, 32 * K), (70, 128 * K), (71, 65000), (72, 2_097_120),
            (45, 32 * K), (46, 32 * K), (24, 16 * K), (25, 16 * K), (26, 16 * K), (47, 8 * K), (48, 8 * K), (49, 32 * K),
            (52, 32 * K), (42, 32 * K), (43, 2 * K), (27, 32 * K), (28, 32 * K), (29, 2 * K), (53, 32 * K), (54, 2046),
            (55, 32 * K), (56, 128 * K), (57, 64 * K), (58, 16 * K), (59, 16 * K), (60, 16 * K),
            (61, 32 * K), (62, 2 * K), (63, 32 * K), (64, 32 * K), (65, 2 * K), (66, 32 * K), (67, 32 * K), (68, 2046),
        ];
        for (number, limit) in limits {
            let field = if number == LINEAR_1D {
                Self::old
            } else {
                Self::int
            };
            field(self, number, NONE, if amd { 0 } else { limit });
        }
        (32..=54).for_each(|number| self.only(NONE, number, 0));
        self.size(30, 79, if amd { 256u32 } else { 512 }); // surfaceAlignment
    }

    fn features(&mut self, gpu: &Gpu, amd: bool) {
        let capacity = &gpu.capacity;
        let persisting = !amd && gpu.version >= [8, 0];
        // The chips for data centres have a minor version of 0, and the rest few units for doubles.
        let server = amd || gpu.version[1] == 0 && gpu.version[0] <= 10;
        self.int(31, 8, 1); // concurrentKernels
        self.int(32, 0, server.into()); // ECCEnabled
        self.int(33, 67, 1); // pciBusID
        self.int(34, 68, 0); // pciDeviceID
        self.int(50, 69, 0); // pciDomainID
        self.int(35, 80, 0); // tccDriver
        self.int(40, 2, 3); // asyncEngineCount
        self.int(41, 85, 1); // unifiedAddressing
        self.old(36, 60, gpu.memory_clock_mhz * 1000); // memoryClockRate
        self.int(37, 59, gpu.memory_bus_bits); // memoryBusWidth
        self.int(38, 19, gpu.l2_bytes); // l2CacheSize
        self.int(108, 70, if persisting { gpu.l2_bytes / 8 * 5 } else { 0 }); // persistingL2CacheMaxSize
        self.int(39, 57, capacity.warps * gpu.lanes); // maxThreadsPerMultiProcessor
        self.int(78, 78, 1); // streamPrioritiesSupported
        self.int(79, 14, 1); // globalL1CacheSupported
        self.int(80, 20, 1); // localL1CacheSupported
        self.size(81, 76, capacity.shared_bytes); // sharedMemPerMultiprocessor
        self.int(82, 72, capacity.registers); // regsPerMultiprocessor
        self.int(83, 24, 1); // managedMemory
        self.int(84, 17, 0); // isMultiGpuBoard
        self.int(85, 62, 0); // multiGpuBoardGroupID
        self.int(86, 15, 0); // hostNativeAtomicSupported
        self.old(87, 77, if server { 2 } else { 64 }); // singleToDoublePrecisionPerfRatio
        self.int(88, 65, 0); // pageableMemoryAccess
        self.int(89, 9, 1); // concurrentManagedAccess
        self.int(90, 7, (!amd).into()); // computePreemptionSupported
        self.int(91, 4, 1); // canUseHostPointerForRegisteredMem
        self.int(95, 10, 1); // cooperativeLaunch
        self.old(96, 11, 0); // cooperativeMultiDeviceLaunch
        self.size(97, 75, gpu.max_shared_per_block); // sharedMemPerBlockOptin
        self.int(100, 66, 0); // pageableMemoryAccessUsesHostPageTables
        self.int(101, 13, 0); // directManagedMemAccessFromHost
        self.int(106, 25, capacity.blocks); // maxBlocksPerMultiProcessor
        self.int(109, 1, if persisting { 128 << 20 } else { 0 }); // accessPolicyMaxWindowSize
        self.size(111, 73, capacity.shared_reserved); // reservedSharedMemPerBlock
        self.int(99, 90, 1); // hostRegisterSupported
        self.int(112, NONE, 0); // sparseCudaArraySupported
        self.int(113, NONE, 1); // hostRegisterReadOnlySupported
        self.int(114, NONE, 0); // timelineSemaphoreInteropSupported
        self.int(115, 88, 1); // memoryPoolsSupported
        (116..=118).for_each(|number| self.int(number, NONE, 0)); // gpuDirectRDMA
        self.int(119, 91, 0); // memoryPoolSupportedHandleTypes
        self.int(121, NONE, 0); // deferredMappingCudaArraySupported
        self.int(125, NONE, 0); // ipcEventSupported
        self.int(120, NONE, (gpu.max_cluster_blocks > 0).into()); // clusterLaunch
        self.int(129, NONE, 0); // unifiedFunctionPointers
    }

    /// Where the three layouts part.
    fn ends(&mut self, gpu: &Gpu) {
        // NUMA settings and ids, MPS, PCI ids and NUMA sharing.
        for (number, value) in [
            (130, 0),
            (131, -1),
            (133, 0),
            (134, 0),
            (139, 0),
            (140, 0),
            (143, 0i32),
        ] {
            self.attributes.insert((false, number), value);
            append(&mut self.cuda_13, &value.to_le_bytes());
        }
        self.cuda_13.extend([0; 56 * 4]);
        self.cuda_12.extend([0; 63 * 4]);
        self.hip = [
            &self.cuda_12[..],
            &[0; 32 * 4],
            &padded::<256>(&format!("{}:sramecc+:xnack-", gpu.arch)),
        ]
        .concat();
        for field in [
            &u64::from(gpu.capacity.shared_bytes).to_le_bytes()[..], // maxSharedMemoryPerMultiProcessor
            &1_000_000u32.to_le_bytes(),                             // clockInstructionRate
            &0b1001_0111_1111_1111u32.to_le_bytes(), // arch: atomics, doubles, votes, fences, grids
        ] {
            append(&mut self.hip, field);
        }
        // Two flush registers, launches on several devices, the large BAR and the revision.
        self.hip.extend([0; 2 * 8 + 6 * 4]);
    }

    fn attributes_alone(&mut self, gpu: &Gpu) {
        let tensor_maps = gpu.max_cluster_blocks > 0;
        self.only(44, NONE, 1); // CAN_TEX2D_GATHER
        self.only(102, 89, 1); // VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
        self.only(122, 10013, 1); // CAN_USE_64_BIT_STREAM_MEM_OPS, CanUseStreamWaitValue
        self.only(123, NONE, 1); // CAN_USE_STREAM_WAIT_VALUE_NOR
        self.only(126, NONE, if tensor_maps { 4 } else { 1 }); // MEM_SYNC_DOMAIN_COUNT
        self.only(127, NONE, tensor_maps.into()); // TENSOR_MAP_ACCESS_SUPPORTED
        self.only(NONE, 55, gpu.max_block[0].into()); // MaxThreadsDim
        self.only(NONE, 10000, 1_000_000); // ClockInstructionRate
        self.only(NONE, 10002, gpu.capacity.shared_bytes.into()); // MaxSharedMemoryPerMultiprocessor
        self.only(NONE, 10015, gpu.multiprocessors.into()); // PhysicalMultiProcessorCount
        self.only(NONE, 10016, 1); // FineGrainSupport
        self.only(NONE, 10017, 100_000); // WallClockRate
        self.only(NONE, 10018, (gpu.multiprocessors / 38).max(1).into()); // NumberOfXccs
        self.only(
            NONE,
            10019,
            (gpu.capacity.registers / gpu.capacity.partitions / gpu.lanes).into(),
        ); // MaxAvailableVgprsPerThread
        // The rest of those that the headers have each ask about a way to share memory or devices.
        let hip = (10007..=10012)
            .chain([10014, 10020])
            .map(|number| (true, number));
        for number in (92..=147).map(|number| (false, number)).chain(hip) {
            self.attributes.entry(number).or_insert(0);
        }
    }
}

/// Adds a field, aligned to its size.
fn append(layout: &mut Vec<u8>, field: &[u8]) {
    layout.resize(layout.len().next_multiple_of(field.len()), 0);
    layout.extend_from_slice(field);
}

fn padded<const N: usize>(text: &str) -> [u8; N] {
    std::array::from_fn(|index| text.as_bytes().get(index).copied().unwrap_or(0))
}
