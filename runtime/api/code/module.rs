//! Modules and libraries that a program loads itself, and the linker's simplest use.

use std::collections::BTreeMap;
use std::ffi::OsStr;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::sync::{Mutex, MutexGuard, PoisonError};

use warpsim::Container;
use warpsim::host::{Catalog, Code, Handle, Result};

use crate::runtime::abi::{Call, In, Out, Text};
use crate::runtime::link::Exports;
use crate::runtime::session::process;

const LAZY_LOADING: u32 = 2;

pub fn list(exports: &mut Exports) {
    exports.add(
        "{cu,hip}ModuleLoad",
        |call: Call, out: Out<Handle>, path| out.set_with(|| load(call, from_file(call, path)?)),
    );
    exports.add("{cu,hip}ModuleLoad{Data,FatBinary}", load_data);
    exports.add(
        "{cu,hip}ModuleLoadDataEx",
        |call, out, image, count, options, values| {
            let log = Log::new(count, options, values)?;
            log.write(load_data(call, out, image))
        },
    );
    exports.add(
        "{cu,cuda,hip}LibraryLoadData",
        |call: Call, out: Out<Handle>, image| {
            out.set_with(|| {
                from_memory(call, image).and_then(|code| Ok(call.enter()?.load_library(code)))
            })
        },
    );
    exports.add(
        "{cu,cuda,hip}LibraryLoadFromFile",
        |call: Call, out: Out<Handle>, path| {
            out.set_with(|| {
                from_file(call, path).and_then(|code| Ok(call.enter()?.load_library(code)))
            })
        },
    );
    exports.add("{cu,hip}ModuleUnload", |call: Call, module| {
        call.host()?;
        let mut catalog = Catalog::lock();
        Code::NotPermitted.unless(catalog.is_module(module)?)?;
        catalog.remove(module)
    });
    exports.add("{cu,cuda,hip}LibraryUnload", |call: Call, library| {
        call.host()?;
        let mut catalog = Catalog::lock();
        Code::InvalidValue.unless(catalog.is_module(library) == Ok(false))?;
        catalog.remove(library)
    });
    exports.add("cuModuleGetLoadingMode", |_, out: Out<u32>| {
        out.set(LAZY_LOADING)
    });
    // A library is its own module, in every context.
    exports.add(
        "cuLibraryGetModule",
        |call: Call, out: Out<Handle>, library| {
            call.enter()?
                .place_library(library)
                .and_then(|()| out.set(library))
        },
    );
    exports.add(
        "{cu,hip}ModuleGetFunction {cu,cuda,hip}LibraryGetKernel",
        |call: Call, out: Out<Handle>, library, name: Text| {
            out.set(call.enter()?.kernel(library, name.name()?)?)
        },
    );
    exports.add(
        "{cu,hip}ModuleGetFunctionCount {cu,cuda,hip}LibraryGetKernelCount",
        |call: Call, out: Out<u32>, library| out.set(call.enter()?.kernels(library)?.len() as u32),
    );
    exports.add(
        "cuModuleEnumerateFunctions {cu,cuda,hip}LibraryEnumerateKernels",
        |call: Call, out: Out<Handle>, room: u32, library| {
            let kernels = call.enter()?.kernels(library)?;
            out.set_all(&kernels[..kernels.len().min(room as usize)])
        },
    );
    exports.add(
        "cuModuleGetGlobal_v2 hipModuleGetGlobal {cu,cuda}LibraryGet{Global,Managed}",
        global,
    );
    list_linker(exports);
}

fn from_memory(call: Call, image: *const u8) -> Result<Container> {
    let host = call.host()?;
    Code::InvalidValue.unless(!image.is_null())?;
    // SAFETY: the API demands a whole image, which is copied before the call returns.
    let container = unsafe { Container::from_pointer(image) };
    container
        .and_then(|container| container.detached())
        .map_err(|error| host.reject_image(&error))
}

fn from_file(call: Call, path: Text) -> Result<Container> {
    let (host, path) = (
        call.host()?,
        Path::new(OsStr::from_bytes(path.text()?.to_bytes())),
    );
    Code::FileNotFound.unless(path.exists())?;
    Container::open(path)
        .and_then(|container| container.detached())
        .map_err(|error| host.reject_image(&error))
}

fn load(call: Call, container: Container) -> Result<Handle> {
    call.enter()?.load_module(container)
}

fn load_data(call: Call, out: Out<Handle>, image: *const u8) -> Result {
    out.set_with(|| load(call, from_memory(call, image)?))
}

fn global(call: Call, address: Out<u64>, size: Out<u64>, library: Handle, name: Text) -> Result {
    let Range { start, end } = call.enter()?.global(library, name.name()?)?;
    address.offer(start);
    size.offer(end - start);
    Code::InvalidValue.unless(!address.is_null() || !size.is_null())
}

/// The buffers for messages among the compiler's options. The other options only tune.
#[derive(Clone, Copy, Default)]
struct Log {
    /// The buffer for information and the one for errors, each with its size.
    buffers: [(usize, usize); 2],
}

impl Log {
    fn new(count: u32, options: In<u32>, values: In<usize>) -> Result<Self> {
        let mut log = Self::default();
        for (option, &value) in options
            .all(count as usize)?
            .iter()
            .zip(values.all(count as usize)?)
        {
            match option {
                3 | 5 => log.buffers[usize::from(*option == 5)].0 = value,
                4 | 6 => log.buffers[usize::from(*option == 6)].1 = value as u32 as usize,
                _ => {}
            }
        }
        Ok(log)
    }

    fn write(self, result: Result) -> Result {
        let errors = result.map_or_else(|_| process::last_failure(), |()| String::new());
        for ((buffer, room), text) in self.buffers.into_iter().zip(["", &errors]) {
            // SAFETY: the program gave the buffer with its size.
            let _declined = unsafe { Out::<u8>::at(buffer) }.set_text(text, room);
        }
        result
    }
}

/// A link of one input, which is how some programs compile PTX.
#[derive(Default)]
struct Link {
    log: Log,
    output: Option<Vec<u8>>,
}

fn links() -> MutexGuard<'static, BTreeMap<u64, Link>> {
    static LINKS: Mutex<BTreeMap<u64, Link>> = Mutex::new(BTreeMap::new());
    LINKS.lock().unwrap_or_else(PoisonError::into_inner)
}

fn list_linker(exports: &mut Exports) {
    exports.add(
        "cuLinkCreate{,_v2}",
        |call: Call, count, options, values, out: Out<u64>| {
            call.enter()?.context()?;
            let (log, mut links) = (Log::new(count, options, values)?, links());
            let handle = links.keys().next_back().map_or(1, |last| last + 1);
            out.set(handle)?;
            links.insert(handle, Link { log, output: None });
            Ok(())
        },
    );
    exports.add(
        "cuLinkAddData{,_v2}",
        |call: Call, link, _: u32, data: In<u8>, bytes| {
            let data = data.all(bytes)?;
            // PTX may come with its final zero.
            let text = data.strip_suffix(&[0]).filter(|text| !text.contains(&0));
            let host = call.host()?;
            add_input(
                call,
                link,
                Container::from_bytes(text.unwrap_or(data))
                    .map_err(|error| host.reject_image(&error)),
            )
        },
    );
    exports.add("cuLinkAddFile{,_v2}", |call, link, _: u32, path| {
        add_input(call, link, from_file(call, path))
    });
    exports.add(
        "cuLinkComplete",
        |_, link: u64, out: Out<In<u8>>, size: Out<usize>| {
            let links = links();
            let output = links
                .get(&link)
                .ok_or(Code::InvalidHandle)?
                .output
                .as_ref()
                .ok_or(Code::InvalidValue)?;
            size.offer(output.len());
            out.set(In::lent(output))
        },
    );
    exports.add("cuLinkDestroy", |_, link: u64| {
        links().remove(&link).map(drop).ok_or(Code::InvalidHandle)
    });
}

fn add_input(call: Call, link: u64, input: Result<Container>) -> Result {
    let mut links = links();
    let link = links.get_mut(&link).ok_or(Code::InvalidHandle)?;
    if link.output.is_some() {
        return call.refuse("linking several inputs; nvJitLink can");
    }
    let output = input.and_then(|container| call.host()?.pick(&container, Container::binary));
    link.log
        .write(output.map(|output| link.output = Some(output)))
}
