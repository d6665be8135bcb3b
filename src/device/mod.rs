//! A simulated GPU: its memory, its loaded modules and its launches.

pub(crate) mod checks;
pub(crate) mod in_place;
pub(crate) mod launch;
mod mode;
pub(crate) mod monitor;
pub(crate) mod options;
pub(crate) mod pattern;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use slotmap::{SlotMap, new_key_type};
use warpsim_sim::memory::{Memory, Rights};
use warpsim_sim::module::{Global, Image};

use crate::error::input;
use crate::module::names;
use crate::timing::Timer;
use crate::{Gpu, Module, Options, Result};
use mode::Mode;
use options::Host;

new_key_type! {
    /// A module that is loaded on a [`Device`].
    pub struct ModuleId;
    struct BufferId;
}

/// A range of a [`Device`]'s memory: an allocation, or a module's variable.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Buffer {
    id: BufferId,
    address: u64,
    size: u64,
}

impl Buffer {
    /// The device pointer to its first byte. The same calls give the same addresses in every run.
    pub fn address(self) -> u64 {
        self.address
    }

    /// In bytes.
    pub fn size(self) -> u64 {
        self.size
    }
}

/// A simulated GPU.
pub struct Device {
    gpu: &'static Gpu,
    host: Host,
    mode: Mutex<Arc<Mode>>,
    memory: Memory,
    /// Each live buffer's address, with its module if it is a variable.
    buffers: SlotMap<BufferId, (u64, Option<ModuleId>)>,
    modules: SlotMap<ModuleId, Loaded>,
}

/// A module in a device's memory.
pub(crate) struct Loaded {
    module: Module,
    image: Box<dyn Image>,
    /// Each kernel, from its first launch on.
    bound: Vec<OnceLock<Result<Box<warpsim_sim::Kernel>>>>,
}

impl Loaded {
    pub(crate) fn globals(&self) -> &[Global] {
        self.image.globals()
    }
}

impl Device {
    /// A device with empty memory. It starts no thread until a launch needs one.
    pub fn new(gpu: &'static Gpu, options: Options) -> Result<Self> {
        Self::with(gpu, options, Memory::new(gpu.memory_bytes))
    }

    /// The process's one device whose pointers are host pointers too.
    pub(crate) fn unified(gpu: &'static Gpu, options: Options, capacity: u64) -> Result<Self> {
        Self::with(gpu, options, Memory::unified(capacity)?)
    }

    fn with(gpu: &'static Gpu, options: Options, memory: Memory) -> Result<Self> {
        Ok(Self {
            gpu,
            host: options.host()?,
            mode: Mutex::new(Mode::new(gpu, options)?.into()),
            memory,
            buffers: SlotMap::default(),
            modules: SlotMap::default(),
        })
    }

    /// Its model.
    pub fn gpu(&self) -> &'static Gpu {
        self.gpu
    }

    /// The time that its events read. With timing, only timed launches move it on.
    pub(crate) fn now(&self) -> Instant {
        static START: OnceLock<Instant> = OnceLock::new();
        let simulated = |timer: &Timer| *START.get_or_init(Instant::now) + timer.elapsed();
        (self.mode().timer.as_ref()).map_or_else(Instant::now, simulated)
    }

    pub(crate) fn memory(&self) -> &Memory {
        &self.memory
    }

    /// Places a module's variables in memory, with their initial values.
    pub fn load(&mut self, module: &Module) -> Result<ModuleId> {
        Ok(self.modules.insert(self.place(module)?))
    }

    pub(crate) fn place(&self, module: &Module) -> Result<Loaded> {
        if !module.code().runs_on(self.gpu) {
            let Gpu { name, arch, .. } = self.gpu;
            return Err(input!(
                "code for {} does not run on {name}, which is {arch}",
                module.arch()
            ));
        }
        Ok(Loaded {
            module: module.clone(),
            image: module.code().load(&self.memory)?,
            bound: module.kernels().map(|_| OnceLock::new()).collect(),
        })
    }

    /// Frees a module's memory. The buffers of its variables die with it.
    pub fn unload(&mut self, module: ModuleId) -> Result<()> {
        let loaded = self.modules.remove(module).ok_or_else(not_loaded)?;
        self.buffers.retain(|_, (_, owner)| *owner != Some(module));
        self.remove(&loaded)
    }

    pub(crate) fn remove(&self, loaded: &Loaded) -> Result<()> {
        loaded
            .image
            .allocations()
            .iter()
            .try_for_each(|&address| Ok(self.memory.free(address)?))
    }

    /// A module's variable, by its mangled or plain name.
    pub fn global(&mut self, module: ModuleId, name: &str) -> Result<Buffer> {
        let globals = self
            .modules
            .get(module)
            .ok_or_else(not_loaded)?
            .image
            .globals();
        let global =
            &globals[names::find("global", name, globals.iter().map(|g| g.name.as_str()))?];
        Ok(Buffer {
            id: self.buffers.insert((global.address, Some(module))),
            address: global.address,
            size: global.size,
        })
    }

    /// Allocates zeros, which take host memory only once they are touched. Faults show `name`.
    pub fn allocate(&mut self, name: &str, size: u64) -> Result<Buffer> {
        let address = self.memory.allocate(size, format!("`{name}`"))?;
        Ok(Buffer {
            id: self.buffers.insert((address, None)),
            address,
            size,
        })
    }

    /// Tells a trace the type of a buffer's elements, which the debugger then shows them in.
    pub fn declare(&mut self, buffer: Buffer, element: crate::Type) {
        self.declare_at(buffer.address, element);
    }

    /// Tells a trace that the last launch's results are wrong. Nothing may have changed them.
    pub(crate) fn note_failure(&self, failure: impl std::fmt::Display) {
        if let Some(recording) = &self.mode().recording {
            recording.fail(&self.memory, &failure.to_string());
        }
    }

    /// Frees what [`Self::allocate`] gave.
    pub fn free(&mut self, buffer: Buffer) -> Result<()> {
        if self.owner(buffer)?.is_some() {
            return Err(input!("a variable is freed only with its module"));
        }
        self.buffers.remove(buffer.id);
        Ok(self.memory.free(buffer.address)?)
    }

    /// A buffer's contents.
    pub fn bytes(&self, buffer: Buffer) -> Result<&[u8]> {
        self.owner(buffer)?;
        let span = self
            .memory
            .span(buffer.address, buffer.size, Rights::Read)?;
        // SAFETY: only `&mut self` writes to the memory or frees it.
        Ok(unsafe { std::slice::from_raw_parts(span.as_ptr(), buffer.size as usize) })
    }

    /// A buffer's contents, to change in place.
    pub fn bytes_mut(&mut self, buffer: Buffer) -> Result<&mut [u8]> {
        self.owner(buffer)?;
        let span = self
            .memory
            .span(buffer.address, buffer.size, Rights::ReadWrite)?;
        // SAFETY: `&mut self` excludes every other access.
        Ok(unsafe { std::slice::from_raw_parts_mut(span.as_ptr(), buffer.size as usize) })
    }

    /// Copies `data` into a buffer, `offset` bytes from its start.
    pub fn write(&mut self, buffer: Buffer, offset: u64, data: &[u8]) -> Result<()> {
        let range = within(buffer, offset, data.len())?;
        self.bytes_mut(buffer)?[range].copy_from_slice(data);
        Ok(())
    }

    /// Fills `data` from a buffer, `offset` bytes from its start.
    pub fn read(&self, buffer: Buffer, offset: u64, data: &mut [u8]) -> Result<()> {
        data.copy_from_slice(&self.bytes(buffer)?[within(buffer, offset, data.len())?]);
        Ok(())
    }

    fn owner(&self, buffer: Buffer) -> Result<Option<ModuleId>> {
        self.buffers
            .get(buffer.id)
            .map(|&(_, owner)| owner)
            .ok_or_else(|| input!("the buffer has been freed"))
    }
}

fn not_loaded() -> crate::Error {
    input!("the module is not loaded")
}

fn within(buffer: Buffer, offset: u64, length: usize) -> Result<std::ops::Range<usize>> {
    match offset.checked_add(length as u64) {
        Some(end) if end <= buffer.size => Ok(offset as usize..end as usize),
        _ => Err(input!(
            "{length} bytes at offset {offset} overrun a buffer of {}",
            buffer.size
        )),
    }
}
