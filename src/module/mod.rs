//! Files of GPU code, and the kernels and variables in them.

pub(crate) mod container;
pub(crate) mod format;
pub(crate) mod lines;
pub(crate) mod listing;
pub(crate) mod names;
pub(crate) mod sources;

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use warpsim_sim::memory::Memory;
use warpsim_sim::module::{self as front_end, Image};

use crate::{Container, Error, Format, Gpu, KernelInfo, Result, gpus};

/// A parsed cubin or AMD code object. Clones share it, and it belongs to no device.
#[derive(Clone)]
pub struct Module(Arc<Parsed>);

struct Parsed {
    format: Format,
    /// The file, for traces.
    bytes: Vec<u8>,
    code: Arc<dyn front_end::Module>,
    /// Each kernel's name in the source. Demangling is slow, so it waits for a need.
    names: Vec<OnceLock<String>>,
    by_symbol: OnceLock<HashMap<String, usize>>,
    /// The module as loaded on no device, for what can be learnt only by loading.
    detached: OnceLock<Result<Box<dyn Image>>>,
}

/// A kernel of a [`Module`].
#[derive(Clone)]
pub struct Kernel {
    pub(crate) module: Module,
    pub(crate) index: usize,
}

/// A `__device__` or `__constant__` variable.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Variable {
    /// Its symbol, which may be mangled.
    pub name: String,
    /// In bytes.
    pub size: u64,
}

impl Variable {
    /// Its name as the source spells it.
    pub fn plain_name(&self) -> String {
        names::plain(&self.name)
    }
}

impl Module {
    /// Reads a file of one translation unit, for the GPU that suits it. [`Container`] gives a choice.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let container = Container::open(&path)?;
        let module = container.gpu().and_then(|gpu| container.module(gpu));
        module.map_err(|error| error.at(path.as_ref().display()))
    }

    /// The same from the bytes of such a file.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        let container = Container::from_bytes(bytes)?;
        container.module(container.gpu()?)
    }

    /// Parses a cubin or a code object.
    pub(crate) fn parse(bytes: Vec<u8>) -> Result<Self> {
        let (format, code) = match Format::of(&bytes) {
            Some(format @ Format::Cubin) => (format, warpsim_isa_nvidia::parse(bytes.clone())?),
            Some(format @ Format::CodeObject) => (format, warpsim_isa_amd::parse(bytes.clone())?),
            _ => return Err(Error::Input("an image inside it is damaged".into())),
        };
        tracing::debug!(
            ?format,
            arch = code.arch(),
            kernels = code.kernels().len(),
            "parsed a module"
        );
        Ok(Self(Arc::new(Parsed {
            format,
            names: code.kernels().iter().map(|_| OnceLock::new()).collect(),
            by_symbol: OnceLock::new(),
            bytes,
            code: code.into(),
            detached: OnceLock::new(),
        })))
    }

    /// Whether it is a cubin or a code object.
    pub fn format(&self) -> Format {
        self.0.format
    }

    /// The architecture that it was compiled for, such as `sm_90` or `gfx942`.
    pub fn arch(&self) -> &str {
        self.code().arch()
    }

    /// A GPU that runs it, of its own architecture if there is one.
    pub fn gpu(&self) -> Result<&'static Gpu> {
        let suitable = gpus::all().filter(|gpu| self.code().runs_on(gpu));
        let best = suitable.min_by_key(|gpu| !self.arch().starts_with(gpu.arch));
        best.ok_or_else(|| {
            Error::Unsupported(format!("no GPU model runs code for {}", self.arch()))
        })
    }

    /// Whether `gpu` can run it.
    pub fn runs_on(&self, gpu: &Gpu) -> bool {
        self.code().runs_on(gpu)
    }

    /// Every kernel.
    pub fn kernels(&self) -> impl ExactSizeIterator<Item = Kernel> {
        (0..self.code().kernels().len()).map(|index| self.kernel_at(index))
    }

    /// The kernel with this mangled or plain name; with `None`, the module's only kernel.
    pub fn kernel<'a>(&self, name: impl Into<Option<&'a str>>) -> Result<Kernel> {
        let symbols = self
            .code()
            .kernels()
            .iter()
            .map(|kernel| kernel.name.as_str());
        Ok(self.kernel_at(names::kernel(name.into(), symbols)?))
    }

    /// The kernel with exactly this symbol.
    pub fn kernel_by_symbol(&self, symbol: &str) -> Option<Kernel> {
        let indices = self.0.by_symbol.get_or_init(|| {
            let symbols = self.code().kernels().iter().map(|it| it.name.clone());
            symbols.zip(0..).collect()
        });
        indices.get(symbol).map(|&index| self.kernel_at(index))
    }

    /// Every variable.
    pub fn globals(&self) -> Result<Vec<Variable>> {
        let globals = self.detached()?.globals().iter();
        Ok(globals
            .map(|global| Variable {
                name: global.name.clone(),
                size: global.size,
            })
            .collect())
    }

    /// The variable with this mangled or plain name.
    pub fn global(&self, name: &str) -> Result<Variable> {
        let mut globals = self.globals()?;
        let index = names::find(
            "global",
            name,
            globals.iter().map(|global| global.name.as_str()),
        )?;
        Ok(globals.swap_remove(index))
    }

    pub(crate) fn code(&self) -> &dyn front_end::Module {
        &*self.0.code
    }

    pub(crate) fn shared_code(&self) -> Arc<dyn front_end::Module> {
        self.0.code.clone()
    }

    pub(crate) fn bytes(&self) -> &[u8] {
        &self.0.bytes
    }

    pub(crate) fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn kernel_at(&self, index: usize) -> Kernel {
        Kernel {
            module: self.clone(),
            index,
        }
    }

    pub(crate) fn detached(&self) -> Result<&dyn Image> {
        let capacity = gpus::all().map(|gpu| gpu.memory_bytes).max().unwrap_or(0);
        let image = self
            .0
            .detached
            .get_or_init(|| Ok(self.code().load(&Memory::new(capacity))?));
        image.as_deref().map_err(Error::clone)
    }
}

impl Kernel {
    /// Its name in the source, without parameter types.
    pub fn name(&self) -> &str {
        self.module.0.names[self.index].get_or_init(|| names::plain(&self.info().name))
    }

    /// The module that it is in.
    pub fn module(&self) -> &Module {
        &self.module
    }

    /// The same with parameter types, where the symbol has them.
    pub fn signature(&self) -> String {
        names::signature(&self.info().name)
    }

    /// Its symbol, parameters and resources.
    pub fn info(&self) -> &KernelInfo {
        &self.module.code().kernels()[self.index]
    }
}
