//! A library or a module: one unit of GPU code, which is read and loaded when it is first used.

use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock};

use super::catalog::{Catalog, Item, Symbol};
use crate::device::Loaded;
use crate::host::{Code, Current, Handle, Host, Kind, Result, lock};
use crate::{Container, Module};

pub(super) enum Source {
    /// The address of an image in the program.
    Registered(usize),
    Read(Container),
}

pub(super) struct Library {
    pub handle: Handle,
    /// The context that it ends with, if any.
    pub owner: Handle,
    source: Source,
    module: OnceLock<Result<Module>>,
    placed: Mutex<Placed>,
}

#[derive(Default)]
struct Placed {
    resident: Option<Arc<Resident>>,
    /// Where the program wants the address of each managed variable.
    managed: Vec<(usize, Symbol)>,
    /// Whether the program has been told of such addresses, which it keeps for good.
    pinned: bool,
}

/// A library on the device, until this is dropped.
pub(super) struct Resident {
    host: &'static Host,
    pub loaded: Loaded,
}

impl Drop for Resident {
    fn drop(&mut self) {
        self.host
            .device
            .remove(&self.loaded)
            .expect("only this frees a module's memory");
    }
}

impl Resident {
    fn variable(&self, name: &[u8]) -> Option<Range<u64>> {
        let global = self
            .loaded
            .globals()
            .iter()
            .find(|global| global.name.as_bytes() == name)?;
        Some(global.address..global.address + global.size)
    }
}

impl Library {
    pub fn new(source: Source, owner: Handle) -> Self {
        Self {
            handle: Handle::fresh(),
            owner,
            source,
            module: OnceLock::new(),
            placed: Mutex::default(),
        }
    }

    pub fn container(&self) -> crate::Result<Container> {
        match &self.source {
            // SAFETY: the promise made to `Catalog::register`. No container outlives its call.
            Source::Registered(image) => unsafe { Container::from_pointer(*image as *const u8) },
            Source::Read(container) => Ok(container.clone()),
        }
    }

    pub fn module(&self, host: &Host) -> Result<&Module> {
        let read = || {
            let container = self
                .container()
                .map_err(|error| host.reject_image(&error))?;
            host.pick(&container, Container::module)
        };
        self.module.get_or_init(read).as_ref().map_err(|&code| code)
    }

    pub fn resident(&self, host: &'static Host) -> Result<Arc<Resident>> {
        let module = self.module(host)?;
        let mut placed = lock(&self.placed);
        if let Some(resident) = &placed.resident {
            return Ok(Arc::clone(resident));
        }
        let loaded = host.device.place(module);
        let loaded = loaded
            .map_err(|error| host.turn_down(&error, Code::OutOfMemory, Code::NotSupported))?;
        Ok(Arc::clone(
            placed.resident.insert(Arc::new(Resident { host, loaded })),
        ))
    }

    pub(crate) fn add_managed(&self, slot: usize, name: Symbol) {
        lock(&self.placed).managed.push((slot, name));
    }

    /// Takes it off the device, unless it is pinned there.
    pub fn evict(&self) -> bool {
        let mut placed = lock(&self.placed);
        !placed.pinned && placed.resident.take().is_some()
    }
}

impl Host {
    /// Says why an image cannot be read, and gives the code for that.
    pub fn reject_image(&self, error: &crate::Error) -> Code {
        self.turn_down(error, Code::InvalidImage, Code::NotSupported)
    }

    /// Takes from a container what this GPU would run, with [`Container::module`] or its like.
    pub fn pick<T>(
        &self,
        container: &Container,
        take: fn(&Container, &crate::Gpu) -> crate::Result<T>,
    ) -> Result<T> {
        let gpu = self.gpu();
        take(container, gpu).map_err(|error| match container.runs_on(gpu) {
            false => self.turn_down(&error, Code::NoBinaryForGpu, Code::NoBinaryForGpu),
            true if container.needs_compiling(gpu) => {
                self.turn_down(&error, Code::InvalidPtx, Code::JitCompilerNotFound)
            }
            true => self.reject_image(&error),
        })
    }
}

impl Current {
    fn library(&self, library: Handle) -> Result<Arc<Library>> {
        Catalog::lock().library(library)
    }

    /// Loads a module, which ends with the current context.
    pub fn load_module(&self, container: Container) -> Result<Handle> {
        let library = Library::new(Source::Read(container), self.context()?);
        library.resident(self.state.host)?;
        Ok(Catalog::lock().add(Arc::new(library)))
    }

    /// Adds a library, which all contexts share. It is read when it is first used.
    pub fn load_library(&self, container: Container) -> Handle {
        Catalog::lock().add(Arc::new(Library::new(
            Source::Read(container),
            Handle::NULL,
        )))
    }

    /// Loads a library now.
    pub fn place_library(&self, library: Handle) -> Result {
        self.library(library)?.resident(self.state.host).map(drop)
    }

    /// The handle of a library's kernel.
    pub fn kernel(&self, library: Handle, name: &str) -> Result<Handle> {
        let found = self
            .library(library)?
            .module(self.state.host)?
            .kernel_by_symbol(name);
        Code::NotFound.unless(found.is_some())?;
        Catalog::lock().handle_of(library, name)
    }

    /// The handles of all its kernels.
    pub fn kernels(&self, library: Handle) -> Result<Vec<Handle>> {
        let module = self.library(library)?.module(self.state.host)?.clone();
        let mut catalog = Catalog::lock();
        module
            .kernels()
            .map(|kernel| catalog.handle_of(library, &kernel.info().name))
            .collect()
    }

    /// Where a library's variable is.
    pub fn global(&self, library: Handle, name: &str) -> Result<Range<u64>> {
        let resident = self.library(library)?.resident(self.state.host)?;
        resident.variable(name.as_bytes()).ok_or(Code::NotFound)
    }

    /// Where the variable is that a registered address on the host stands for.
    pub fn variable(&self, shadow: u64) -> Result<Range<u64>> {
        let item = Catalog::lock().item(shadow);
        match item {
            Some(Item::Variable(library, name)) => {
                let resident = library.resident(self.state.host)?;
                resident
                    .variable(name.get().to_bytes())
                    .ok_or(Code::InvalidSymbol)
            }
            Some(Item::Managed(size)) => Ok(shadow..shadow + size),
            _ => Err(Code::InvalidSymbol),
        }
    }

    /// Loads a library, and tells the program where its managed variables are.
    pub fn publish_managed(&self, handle: Handle) -> Result {
        let library = self.library(handle)?;
        let resident = library.resident(self.state.host)?;
        lock(&library.placed).pinned = true;
        let managed = std::mem::take(&mut lock(&library.placed).managed);
        for (slot, name) in managed {
            let place = resident
                .variable(name.get().to_bytes())
                .ok_or(Code::InvalidSymbol)?;
            // SAFETY: the promise made to `Catalog::register_managed`.
            unsafe { (slot as *mut u64).write(place.start) };
            Catalog::lock().insert(handle, place.start, Item::Managed(place.end - place.start))?;
        }
        Ok(())
    }

    /// Makes a managed variable as HIP has them: outside its library, which holds a pointer to it.
    pub fn attach_managed(&self, handle: Handle, name: Symbol, initial: &[u8]) -> Result<u64> {
        let (memory, bytes) = (self.memory(), initial.len() as u64);
        let label = format!("variable `{}`", name.get().to_string_lossy());
        let address = memory.allocate_as(Kind::Managed, bytes, label)?;
        memory.write(address, initial)?;
        Catalog::lock().insert(handle, address, Item::Managed(bytes))?;
        let library = self.library(handle)?;
        // A library that cannot be loaded fails its launches, but the host may still use the variable.
        if let Ok(resident) = library.resident(self.state.host)
            && let Some(pointer) = resident.variable(name.get().to_bytes())
        {
            memory.write(pointer.start, &address.to_le_bytes())?;
        }
        lock(&library.placed).pinned = true;
        Ok(address)
    }
}
