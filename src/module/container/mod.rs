//! Whatever holds GPU code, and the choice of modules from it.

mod cache;
mod image;
mod pointer;
mod ptxas;
mod scan;
pub(crate) mod text;

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io::Read;
use std::ops::Deref;
use std::path::Path;
use std::sync::{Arc, Mutex};

use memmap2::Mmap;
use rayon::prelude::*;

use super::names;
use crate::error::input;
use crate::{Error, Format, Gpu, Kernel, Module, Result, gpus, words};
use image::{Code, Image};
use text::TextOptions;

/// The most that is read from a pipe, or unpacked for one module.
const MAX_SIZE: usize = 1 << 30;

/// A file or an image of any [`Format`]: translation units, each compiled for one or more targets.
///
/// Opening one reads only headers. An image is unpacked, compiled and parsed when it is asked for.
/// Clones share it.
#[derive(Clone)]
pub struct Container(Arc<Contents>);

struct Contents {
    bytes: Bytes,
    /// Whether those are what a text assembled to.
    is_assembled: bool,
    /// The images of each translation unit.
    units: Vec<Vec<Image>>,
    /// What [`Container::kernel`] and [`Container::module`] have given, by unit and architecture.
    given: Mutex<HashMap<(usize, &'static str), Module>>,
}

/// An image, with the index of its unit.
type Placed<'a> = (usize, &'a Image);

enum Bytes {
    Owned(Vec<u8>),
    Mapped(Mmap),
    Borrowed(&'static [u8]),
}

impl Deref for Bytes {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        match self {
            Self::Owned(bytes) => bytes,
            Self::Mapped(map) => map,
            Self::Borrowed(bytes) => bytes,
        }
    }
}

impl Bytes {
    fn of(path: &Path) -> std::io::Result<Self> {
        let file = File::open(path)?;
        let mut bytes = Vec::new();
        (&file).take(Format::HEAD as u64).read_to_end(&mut bytes)?;
        match Format::of(&bytes) {
            // It is refused on its head alone.
            None => {}
            Some(Format::Host) if file.metadata()?.is_file() => {
                // SAFETY: as for the loader, which maps the same file, it is not to change meanwhile.
                return Ok(Self::Mapped(unsafe { Mmap::map(&file) }?));
            }
            Some(format) => {
                let (limit, most) = size_limit(format);
                // A pipe has no length.
                let is_within = file.metadata()?.len() <= most as u64;
                if !is_within
                    || bytes.len() + file.take(most as u64).read_to_end(&mut bytes)? > most
                {
                    return Err(std::io::Error::other(limit));
                }
            }
        }
        Ok(Self::Owned(bytes))
    }
}

/// The most bytes that a file may have, in words and as a number.
fn size_limit(format: Format) -> (&'static str, usize) {
    match format {
        Format::Ptx | Format::Sass | Format::AmdAssembly => {
            ("a text has at most 256 MiB", 256 << 20)
        }
        _ => ("a module has at most 1 GiB", MAX_SIZE),
    }
}

impl Container {
    /// Opens a file, whose format is told by its content.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(path, &TextOptions::default())
    }

    /// The same, with what the file needs if it is text.
    pub fn open_with(path: impl AsRef<Path>, options: &TextOptions) -> Result<Self> {
        let path = path.as_ref();
        let bytes = Bytes::of(path).map_err(|cause| Error::reading(path, cause))?;
        Self::new(bytes, Some(path), options)
    }

    /// Takes the bytes of such a file.
    pub fn from_bytes(bytes: impl Into<Vec<u8>>) -> Result<Self> {
        Self::from_bytes_with(bytes, &TextOptions::default())
    }

    /// The same, with what they need if they are text.
    pub fn from_bytes_with(bytes: impl Into<Vec<u8>>, options: &TextOptions) -> Result<Self> {
        Self::new(Bytes::Owned(bytes.into()), None, options)
    }

    /// Borrows an image as CUDA and HIP programs hand it over, with no length: a fatbin, a bundle,
    /// the structure that compilers wrap either in, an ELF file, or PTX that ends in a null.
    ///
    /// # Safety
    ///
    /// The image must be whole, and stay readable and unchanged while the container or a clone of
    /// it lives. Modules own their bytes, and may outlive it.
    pub unsafe fn from_pointer(image: *const u8) -> Result<Self> {
        // SAFETY: the caller's promise.
        let bytes = Bytes::Borrowed(unsafe { pointer::extent(image) }?);
        Self::new(bytes, None, &TextOptions::default())
    }

    /// A copy that owns its bytes.
    pub fn detached(&self) -> Result<Self> {
        match self.0.is_assembled {
            true => Ok(self.clone()),
            false => Self::from_bytes(&self.0.bytes[..]),
        }
    }

    /// Whether it was opened from assembly text or a listing.
    pub fn is_assembled(&self) -> bool {
        self.0.is_assembled
    }

    fn new(bytes: Bytes, path: Option<&Path>, options: &TextOptions) -> Result<Self> {
        let binaries = text::assemble(&bytes, path, options)?;
        let (units, bytes) = match &binaries {
            Some(binaries) => (scan::assembled(binaries), Bytes::Owned(binaries.concat())),
            None => (scan::units(&bytes), bytes),
        };
        Ok(Self(Arc::new(Contents {
            units: units.map_err(|error| path.map(Path::display).iter().fold(error, Error::at))?,
            bytes,
            is_assembled: binaries.is_some(),
            given: Mutex::default(),
        })))
    }

    fn images(&self) -> impl Iterator<Item = &Image> {
        self.0.units.iter().flatten()
    }

    /// What it has code for, such as `sm_90a`, `gfx942`, or `compute_80` for PTX.
    pub fn targets(&self) -> Vec<String> {
        let codes: BTreeSet<_> = self.images().map(|image| &image.code).collect();
        let mut names: Vec<_> = codes.into_iter().map(Code::to_string).collect();
        names.dedup();
        names
    }

    /// The files of its cubins or code objects for one of its [targets](Self::targets).
    pub fn machine_code(&self, target: &str) -> impl Iterator<Item = Result<Vec<u8>>> {
        self.images()
            .filter(move |image| image.code.is_machine_code() && image.code.to_string() == target)
            .map(|image| image.unpack(&self.0.bytes))
    }

    /// Whether `gpu` can run any of it.
    pub fn runs_on(&self, gpu: &Gpu) -> bool {
        self.0.units.iter().any(|unit| choose(unit, gpu).is_some())
    }

    /// The GPU model that suits it best. That is the one with machine code in the most translation
    /// units, and of its own architecture; among equals the H100, and after it the newest.
    pub fn gpu(&self) -> Result<&'static Gpu> {
        let merit = |gpu: &&Gpu| {
            let chosen = self.0.units.iter().filter_map(|unit| choose(unit, gpu));
            let count = |test: &dyn Fn(&Code) -> bool| {
                chosen.clone().filter(|image| test(&image.code)).count()
            };
            (
                count(&Code::is_machine_code),
                count(&|_| true),
                count(&|code| code.is_meant_for(gpu)),
                gpu.arch == "sm_90",
                (gpu.arch.len(), gpu.arch),
            )
        };
        let suitable = gpus::all().filter(|gpu| self.runs_on(gpu));
        // The first model of an architecture stands for it.
        let best = suitable.min_by_key(|gpu| std::cmp::Reverse(merit(gpu)));
        best.ok_or_else(|| {
            let targets = self.targets().join(", ");
            let mut known: Vec<_> = gpus::all().map(|gpu| gpu.arch).collect();
            known.dedup();
            Error::Unsupported(format!(
                "no GPU model runs code for {targets}; compile for one of {}",
                known.join(", ")
            ))
        })
    }

    /// Whether what `gpu` would run is PTX, which has to be compiled first.
    pub(crate) fn needs_compiling(&self, gpu: &Gpu) -> bool {
        let mut chosen = self.0.units.iter().filter_map(|unit| choose(unit, gpu));
        chosen.any(|image| !image.code.is_machine_code())
    }

    /// The module that the driver would load on `gpu`, where there is one translation unit.
    pub fn module(&self, gpu: &Gpu) -> Result<Module> {
        self.only_module(gpu)?.ok_or_else(|| self.several())
    }

    /// That module as a file: a cubin or a code object.
    pub fn binary(&self, gpu: &Gpu) -> Result<Vec<u8>> {
        let [unit] = &self.0.units[..] else {
            return Err(self.several());
        };
        let image = choose(unit, gpu).ok_or_else(|| self.mismatch(gpu))?;
        image.binary(&self.0.bytes, gpu)
    }

    fn several(&self) -> Error {
        let count = self.0.units.len();
        input!("it holds {count} modules; choose one by the name of a kernel")
    }

    /// As [`Self::module`], or `None` where there are several translation units.
    pub(crate) fn only_module(&self, gpu: &Gpu) -> Result<Option<Module>> {
        let only = (self.0.units.len() == 1).then(|| self.given(0, gpu));
        only.transpose()
    }

    /// For a GPU, the module of each translation unit that the driver would load on it. With `None`,
    /// all machine code that some model runs, and the PTX of units that have none.
    pub fn modules<'a>(
        &'a self,
        gpu: impl Into<Option<&'a Gpu>>,
    ) -> Result<impl Iterator<Item = Result<Module>>> {
        let (gpu, images) = self.select(gpu.into())?;
        let images = images.into_iter();
        Ok(images.map(move |(_, image)| image.module(&self.0.bytes, gpu)))
    }

    /// Among those modules, the kernel with this mangled or plain name, once for each target.
    pub fn kernels_named(&self, gpu: Option<&Gpu>, name: &str) -> Result<Vec<Kernel>> {
        let (gpu, images) = self.select(gpu)?;
        if let [(_, image)] = images[..] {
            return Ok(vec![image.module(&self.0.bytes, gpu)?.kernel(name)?]);
        }
        let (symbol, mut holders) = self.search(gpu, &images, Some(name))?;
        holders.sort_by_key(|(_, image)| &image.code);
        holders.dedup_by_key(|(_, image)| &image.code);
        let kernel = |(_, image): &Placed| image.module(&self.0.bytes, gpu)?.kernel(&*symbol);
        holders.iter().map(kernel).collect()
    }

    /// The kernel for `gpu` with this mangled or plain name; with `None`, the only kernel.
    pub fn kernel<'a>(&self, gpu: &Gpu, name: impl Into<Option<&'a str>>) -> Result<Kernel> {
        if let Some(module) = self.only_module(gpu)? {
            return module.kernel(name);
        }
        // A template's instances recur in every unit that uses them, and any will do.
        let (symbol, holders) = self.search(gpu, &self.select(Some(gpu))?.1, name.into())?;
        self.given(holders[0].0, gpu)?.kernel(&*symbol)
    }

    /// The images behind [`Self::modules`], and the GPU that PTX among them is compiled for.
    fn select<'a>(&'a self, asked: Option<&'a Gpu>) -> Result<(&'a Gpu, Vec<Placed<'a>>)> {
        let gpu = match asked {
            Some(gpu) if !self.runs_on(gpu) => return Err(self.mismatch(gpu)),
            Some(gpu) => gpu,
            None => self.gpu()?,
        };
        let listed = |image: &&Image| {
            let fits = |gpu| image.code.suitability(gpu).is_some();
            asked.is_none() && image.code.is_machine_code() && gpus::all().any(fits)
        };
        let images = self.0.units.iter().enumerate().flat_map(|(index, unit)| {
            let mut images: Vec<_> = unit.iter().filter(listed).collect();
            images.extend(choose(unit, gpu).filter(|_| images.is_empty()));
            images.into_iter().map(move |image| (index, image))
        });
        Ok((gpu, images.collect()))
    }

    /// The symbol of the kernel that `name` means, and the images that hold it. Only names are kept
    /// meanwhile, since a library's modules would take gigabytes.
    fn search<'a>(
        &self,
        gpu: &Gpu,
        images: &[Placed<'a>],
        name: Option<&str>,
    ) -> Result<(String, Vec<Placed<'a>>)> {
        let symbols_of = |(_, image): &Placed| -> Result<Vec<String>> {
            let module = image.module(&self.0.bytes, gpu)?;
            Ok(module.kernels().map(|it| it.info().name.clone()).collect())
        };
        let listed: Vec<_> = images.par_iter().map(symbols_of).collect();
        let symbols: BTreeSet<_> = listed.iter().flatten().flatten().collect();
        let symbols = Vec::from_iter(symbols.into_iter().map(String::as_str));
        // A kernel that is not found may be in a module that could not be read.
        let unread = listed.iter().find_map(|symbols| symbols.as_ref().err());
        let found = names::kernel(name, symbols.iter().copied());
        let symbol = symbols[found.map_err(|error| unread.cloned().unwrap_or(error))?].to_owned();
        let holders = images.iter().zip(&listed).filter_map(|(&image, symbols)| {
            symbols.as_ref().ok()?.contains(&symbol).then_some(image)
        });
        let holders = holders.collect();
        Ok((symbol, holders))
    }

    /// A unit's module, which is the same one each time.
    fn given(&self, unit: usize, gpu: &Gpu) -> Result<Module> {
        let mut given = self.0.given.lock().unwrap_or_else(|it| it.into_inner());
        if let Some(module) = given.get(&(unit, gpu.arch)) {
            return Ok(module.clone());
        }
        let image = choose(&self.0.units[unit], gpu).ok_or_else(|| self.mismatch(gpu))?;
        let module = image.module(&self.0.bytes, gpu)?;
        given.insert((unit, gpu.arch), module.clone());
        Ok(module)
    }

    fn mismatch(&self, &Gpu { name, arch, .. }: &Gpu) -> Error {
        let targets = words::list(self.targets()).replace('`', "");
        let mismatch = input!("code for {targets} does not run on {name}, which is {arch}");
        self.gpu().err().unwrap_or(mismatch)
    }
}

/// The image that the driver loads: machine code before PTX, and of either the newest that fits.
fn choose<'a>(unit: &'a [Image], gpu: &Gpu) -> Option<&'a Image> {
    let rated = unit
        .iter()
        .filter_map(|image| Some((image.code.suitability(gpu)?, image)));
    let best = rated.rev().max_by_key(|&(suitability, _)| suitability);
    best.map(|(_, image)| image)
}
