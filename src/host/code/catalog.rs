//! The libraries, kernels and variables that a process has named.
//!
//! Compiled programs register theirs before `main`, and before there is a GPU. One library can
//! register tens of thousands, so that only notes pointers.

use std::collections::HashMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};

use super::function::Function;
use super::library::{Library, Source};
use crate::host::handle::Table;
use crate::host::{Code, Handle, Result, lock};
use crate::{Container, Gpu};

/// The name of a kernel or a variable in its library.
#[derive(Clone)]
pub struct Symbol(Name);

#[derive(Clone)]
enum Name {
    Registered(usize),
    Owned(CString),
}

impl Symbol {
    /// A name that is not read until it is needed.
    ///
    /// # Safety
    /// It is a C string that lives until its library is removed.
    pub unsafe fn registered(name: *const c_char) -> Self {
        Self(Name::Registered(name as usize))
    }

    pub(super) fn owned(name: &str) -> Self {
        Self(Name::Owned(CString::new(name).unwrap_or_default()))
    }

    pub(super) fn get(&self) -> &CStr {
        match &self.0 {
            // SAFETY: the promise made to `registered`.
            Name::Registered(name) => unsafe { CStr::from_ptr(*name as *const c_char) },
            Name::Owned(name) => name,
        }
    }
}

/// What an address in the program stands for.
#[derive(Clone)]
pub(super) enum Item {
    Kernel(Arc<Function>),
    Variable(Arc<Library>, Symbol),
    /// A managed variable's own address, and its size.
    Managed(u64),
}

struct Entry {
    library: Arc<Library>,
    /// Its keys in `items`.
    keys: Vec<u64>,
    /// The handles that its kernels have been given by name.
    by_name: HashMap<String, Handle>,
}

/// The process's one catalogue. It has a lock of its own, which is never held for long, since
/// registration comes from inside the dynamic loader.
pub struct Catalog {
    libraries: Table<Entry>,
    /// A registered kernel's handle is the address of its stub on the host.
    items: HashMap<u64, Item>,
}

impl Catalog {
    /// Locks it.
    pub fn lock() -> MutexGuard<'static, Self> {
        static CATALOG: LazyLock<Mutex<Catalog>> = LazyLock::new(|| {
            Mutex::new(Catalog {
                libraries: Table::new(Code::InvalidHandle),
                items: HashMap::new(),
            })
        });
        lock(&CATALOG)
    }

    /// Notes the code of a translation unit, and reads none of it.
    ///
    /// # Safety
    /// `image` suits [`Container::from_pointer`], until the library is removed.
    pub unsafe fn register(&mut self, image: *const u8) -> Handle {
        self.add(Arc::new(Library::new(
            Source::Registered(image as usize),
            Handle::NULL,
        )))
    }

    pub(super) fn add(&mut self, library: Arc<Library>) -> Handle {
        let (handle, keys, by_name) = (library.handle, Vec::new(), HashMap::new());
        self.libraries.insert(
            handle,
            Entry {
                library,
                keys,
                by_name,
            },
        );
        handle
    }

    /// Notes that the host's function at `stub` stands for a kernel.
    pub fn register_kernel(&mut self, library: Handle, stub: u64, name: Symbol) -> Result {
        let function = Function::new(Handle(stub), self.library(library)?, name);
        self.insert(library, stub, Item::Kernel(Arc::new(function)))
    }

    /// Notes that the host's variable at `shadow` stands for one on the device.
    pub fn register_variable(&mut self, library: Handle, shadow: u64, name: Symbol) -> Result {
        self.insert(
            library,
            shadow,
            Item::Variable(self.library(library)?, name),
        )
    }

    /// Notes a managed variable, whose address is to be written to `slot` when it has one.
    ///
    /// # Safety
    /// `slot` can be written until the library is removed.
    pub unsafe fn register_managed(
        &mut self,
        library: Handle,
        slot: *mut u64,
        name: Symbol,
    ) -> Result {
        self.library(library)
            .map(|library| library.add_managed(slot as usize, name))
    }

    pub(super) fn insert(&mut self, library: Handle, key: u64, item: Item) -> Result {
        let keys = &mut self.libraries.find_mut(library)?.keys;
        // The linker merges the stubs of a template, which each of its units then registers.
        self.items.entry(key).or_insert_with(|| {
            keys.push(key);
            item
        });
        Ok(())
    }

    /// Whether a library was loaded as a module of one context.
    pub fn is_module(&self, library: Handle) -> Result<bool> {
        Ok(self.library(library)?.owner != Handle::NULL)
    }

    /// Forgets a library. Queued launches and graphs keep what they need of it.
    pub fn remove(&mut self, library: Handle) -> Result {
        for key in self.libraries.take(library)?.keys {
            self.items.remove(&key);
        }
        Ok(())
    }

    pub(in crate::host) fn remove_owned(&mut self, context: Handle) {
        let owned = self
            .libraries
            .iter()
            .filter(|(_, entry)| entry.library.owner == context);
        for library in owned.map(|(&handle, _)| handle).collect::<Vec<_>>() {
            self.remove(library).expect("it was just found");
        }
    }

    /// Takes the libraries that no context owns off the device, so that their variables start afresh.
    pub(in crate::host) fn evict(&mut self) {
        let shared = self
            .libraries
            .values()
            .filter(|entry| entry.library.owner == Handle::NULL);
        for entry in shared.filter(|entry| entry.library.evict()) {
            for key in &entry.keys {
                if let Some(Item::Kernel(function)) = self.items.get(key) {
                    function.evict();
                }
            }
        }
    }

    /// The model that suits the first registered library that has code for a wanted one.
    pub fn suitable_gpu(&self, is_wanted: impl Fn(&Gpu) -> bool) -> Option<&'static Gpu> {
        let containers = self
            .libraries
            .values()
            .filter_map(|entry| entry.library.container().ok());
        containers
            .filter_map(|container: Container| container.gpu().ok())
            .find(|gpu| is_wanted(gpu))
    }

    pub(in crate::host) fn is_managed(&self, variable: u64) -> bool {
        matches!(self.items.get(&variable), Some(Item::Managed(_)))
    }

    pub(super) fn library(&self, library: Handle) -> Result<Arc<Library>> {
        Ok(Arc::clone(&self.libraries.find(library)?.library))
    }

    pub(super) fn item(&self, key: u64) -> Option<Item> {
        self.items.get(&key).cloned()
    }

    /// The one handle of a library's kernel, which is known to exist.
    pub(super) fn handle_of(&mut self, library: Handle, name: &str) -> Result<Handle> {
        let entry = self.libraries.find_mut(library)?;
        if let Some(&handle) = entry.by_name.get(name) {
            return Ok(handle);
        }
        let handle = Handle::fresh();
        entry.by_name.insert(name.to_owned(), handle);
        let function = Function::new(handle, Arc::clone(&entry.library), Symbol::owned(name));
        self.insert(library, handle.0, Item::Kernel(Arc::new(function)))
            .map(|()| handle)
    }
}
