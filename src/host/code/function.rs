//! Kernels as programs hold them: their attributes, and their launches.

use std::ffi::CStr;
use std::sync::{Arc, Mutex, OnceLock};

use warpsim_sim::Limit as Exceeded;

use super::catalog::{Catalog, Item, Symbol};
use super::library::{Library, Resident};
use crate::host::{Code, Current, Handle, Host, Limit, Result, lock};
use crate::{Kernel, KernelInfo, Launch};

/// A kernel's attributes, numbered as all three APIs number them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Attribute {
    MaxThreads,
    SharedBytes,
    ConstantBytes,
    LocalBytes,
    Registers,
    PtxVersion,
    BinaryVersion,
    CacheModeCa,
    MaxDynamicShared,
    Carveout,
    ClusterMustBeSet,
    ClusterWidth,
    ClusterHeight,
    ClusterDepth,
    NonPortableCluster,
    ClusterPolicy,
}

use Attribute::*;

impl Attribute {
    /// All of them, in order.
    pub const ALL: [Self; 16] = [
        MaxThreads,
        SharedBytes,
        ConstantBytes,
        LocalBytes,
        Registers,
        PtxVersion,
        BinaryVersion,
        CacheModeCa,
        MaxDynamicShared,
        Carveout,
        ClusterMustBeSet,
        ClusterWidth,
        ClusterHeight,
        ClusterDepth,
        NonPortableCluster,
        ClusterPolicy,
    ];
}

/// A kernel that a program has named. Its library may not have been read yet.
pub struct Function {
    handle: Handle,
    library: Arc<Library>,
    name: Symbol,
    kernel: OnceLock<Kernel>,
    state: Mutex<FunctionState>,
}

#[derive(Default)]
struct FunctionState {
    resident: Option<Arc<Resident>>,
    set: [Option<i32>; Attribute::ALL.len()],
}

/// A launch that has been checked.
pub struct KernelCall {
    function: Arc<Function>,
    resident: Arc<Resident>,
    launch: Launch,
    pointers: OnceLock<Vec<usize>>,
}

impl Function {
    pub(super) fn new(handle: Handle, library: Arc<Library>, name: Symbol) -> Self {
        Self {
            handle,
            library,
            name,
            kernel: OnceLock::new(),
            state: Mutex::default(),
        }
    }

    pub(super) fn evict(&self) {
        *lock(&self.state) = FunctionState::default();
    }

    /// Its symbol, which lives as long as its library.
    pub fn name(&self) -> &CStr {
        self.name.get()
    }

    /// Its library or module.
    pub fn library(&self) -> Handle {
        self.library.handle
    }

    /// Its parameters and resources.
    pub fn info(&self) -> &KernelInfo {
        self.kernel().info()
    }

    fn kernel(&self) -> &Kernel {
        self.kernel
            .get()
            .expect("it is found before it is handed out")
    }

    fn setting(&self, attribute: Attribute) -> Option<i32> {
        lock(&self.state).set[attribute as usize]
    }

    /// The shape of its clusters, if it was compiled with one or given one.
    pub fn required_cluster(&self) -> Option<[u32; 3]> {
        let set = &lock(&self.state).set[ClusterWidth as usize..][..3];
        let given = set.iter().any(|size| size.is_some_and(|size| size > 0));
        let given = given.then(|| std::array::from_fn(|axis| set[axis].unwrap_or(0) as u32));
        self.info().required_cluster.or(given)
    }
}

impl KernelCall {
    /// The kernel's handle.
    pub fn function(&self) -> Handle {
        self.function.handle
    }

    /// Its shape and arguments.
    pub fn launch(&self) -> &Launch {
        &self.launch
    }

    /// The address of each argument's bytes.
    pub fn argument_addresses(&self) -> &[usize] {
        let addresses = || {
            self.launch
                .arguments
                .iter()
                .map(|bytes| bytes.as_ptr() as usize)
                .collect()
        };
        self.pointers.get_or_init(addresses)
    }

    pub(in crate::host) fn run(&self, host: &Host) -> Result {
        use std::sync::atomic::Ordering::SeqCst;
        host.kernels.fetch_add(1, SeqCst);
        let result = self.run_and_report(host);
        host.kernels.fetch_sub(1, SeqCst);
        result
    }

    fn run_and_report(&self, host: &Host) -> Result {
        let ran = host.device.run(
            &self.resident.loaded,
            self.function.kernel(),
            &self.launch,
            &host.monitor,
        );
        let outcome =
            ran.map_err(|error| host.turn_down(&error, Code::LaunchFailure, Code::NotSupported))?;
        if outcome.finding.is_some() {
            host.show_printed();
        }
        host.observer.launched(&outcome);
        match outcome.finding {
            Some(finding) => Err(finding.kind.into()),
            None => Code::LaunchFailure.unless(outcome.statistics.completed),
        }
    }
}

impl Catalog {
    /// Whether this is a kernel's handle or a registered stub. Nothing is read.
    pub fn is_kernel(&self, function: Handle) -> bool {
        matches!(self.item(function.0), Some(Item::Kernel(_)))
    }
}

impl Current {
    /// Looks up a kernel by its handle or its registered stub, and reads its library.
    pub fn function(&self, function: Handle) -> Result<Arc<Function>> {
        let Some(Item::Kernel(function)) = Catalog::lock().item(function.0) else {
            return Err(Code::InvalidDeviceFunction);
        };
        if function.kernel.get().is_none() {
            let module = function.library.module(self.state.host)?;
            let kernel = module.kernel_by_symbol(&function.name().to_string_lossy());
            let kernel = kernel.ok_or(Code::InvalidDeviceFunction)?;
            function.kernel.get_or_init(|| kernel);
        }
        Ok(function)
    }

    /// One of a kernel's attributes.
    pub fn attribute(&self, function: &Function, attribute: Attribute) -> i32 {
        let (gpu, info, module) = (self.gpu(), function.info(), function.kernel().module());
        let digits = module.arch().trim_matches(|c: char| !c.is_ascii_digit());
        let binary = match module.arch().starts_with("sm_") {
            true => digits.parse().unwrap_or(0),
            false => gpu.version[0] * 10 + gpu.version[1],
        };
        let cluster = info.required_cluster.unwrap_or_default();
        function
            .setting(attribute)
            .unwrap_or_else(|| match attribute {
                MaxThreads => self.max_threads(info) as i32,
                SharedBytes => info.shared_bytes as i32,
                ConstantBytes => 0,
                LocalBytes => info.local_bytes as i32,
                Registers => info.vector_registers as i32,
                PtxVersion => binary as i32,
                BinaryVersion => binary as i32,
                MaxDynamicShared => gpu
                    .default_shared_per_block
                    .saturating_sub(info.shared_bytes) as i32,
                Carveout => -1,
                ClusterMustBeSet => info.required_cluster.is_some().into(),
                ClusterWidth | ClusterHeight | ClusterDepth => {
                    cluster[attribute as usize - ClusterWidth as usize] as i32
                }
                CacheModeCa | NonPortableCluster | ClusterPolicy => 0,
            })
    }

    /// Changes one of those that can be changed.
    pub fn set_attribute(&self, function: &Function, attribute: Attribute, value: i32) -> Result {
        let (gpu, info) = (self.gpu(), function.info());
        let allowed = match attribute {
            MaxDynamicShared => 0..=gpu.max_shared_per_block as i32 - info.shared_bytes as i32,
            Carveout => -1..=100,
            ClusterWidth | ClusterHeight | ClusterDepth => {
                Code::NotPermitted.unless(info.required_cluster.is_none())?;
                0..=i32::MAX
            }
            NonPortableCluster => i32::MIN..=i32::MAX,
            ClusterPolicy => 0..=2,
            _ => return Err(Code::InvalidValue),
        };
        Code::InvalidValue.unless(allowed.contains(&value))?;
        lock(&function.state).set[attribute as usize] = Some(value);
        Ok(())
    }

    /// The clusters of a launch that asks for `cluster`, or for none.
    pub fn cluster(
        &self,
        function: &Function,
        grid: [u32; 3],
        cluster: Option<[u32; 3]>,
    ) -> Result<Option<[u32; 3]>> {
        let required = function.required_cluster();
        let Some(shape) = cluster.or(required) else {
            return Ok(None);
        };
        let blocks: u128 = shape.iter().map(|&size| u128::from(size)).product();
        let divides = grid
            .iter()
            .zip(shape)
            .all(|(size, part)| size.is_multiple_of(part));
        let fits = (1..=self.max_cluster(function).max(1).into()).contains(&blocks);
        Code::InvalidClusterSize
            .unless(fits && divides && required.is_none_or(|only| only == shape))?;
        Ok(Some(shape))
    }

    /// Checks a launch against the GPU's limits and the kernel's, and loads the kernel's library.
    pub fn prepare(&self, function: Arc<Function>, mut launch: Launch) -> Result<Arc<KernelCall>> {
        let (host, gpu) = (self.state.host, self.gpu());
        let context = self.state.contexts.get(&self.context);
        launch.stack = context
            .and_then(|context| context.limit(Limit::Stack))
            .map(|bytes| bytes as u32);
        let checked = gpu.check(function.info(), &launch.request(gpu, function.kernel()));
        checked.map_err(|refusal| match refusal.limit {
            Exceeded::Shape | Exceeded::Shared => Code::InvalidConfiguration,
            Exceeded::Cluster => Code::InvalidClusterSize,
            Exceeded::Registers => Code::LaunchOutOfResources,
            Exceeded::Cooperative => Code::CooperativeLaunchTooLarge,
            _ => Code::InvalidValue,
        })?;
        Code::InvalidValue.unless(
            launch.shared == 0
                || launch.shared <= self.attribute(&function, MaxDynamicShared) as u32,
        )?;
        let cached = lock(&function.state).resident.clone();
        let resident = match cached {
            Some(resident) => resident,
            None => {
                let resident = function.library.resident(host)?;
                Arc::clone(lock(&function.state).resident.insert(resident))
            }
        };
        let pointers = OnceLock::new();
        Ok(Arc::new(KernelCall {
            function,
            resident,
            launch,
            pointers,
        }))
    }
}
