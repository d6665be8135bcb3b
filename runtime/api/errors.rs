//! The last error, and the names of errors.

use std::collections::BTreeMap;
use std::ffi::{CStr, CString, c_char};
use std::sync::LazyLock;

use warpsim::host::{Code, Result, Thread};

use crate::runtime::abi::{Api, Call, Out, Plain};
use crate::runtime::link::Exports;
use crate::runtime::session::process;

pub fn list(exports: &mut Exports) {
    exports.add("{cuda,hip,hipExt}GetLastError", |call| {
        last_error(call, true)
    });
    exports.add("{cuda,hip}PeekAtLastError", |call| last_error(call, false));
    exports.add("{cuda,hip}GetErrorName", |call, code| {
        Plain(or_unknown(call, name(call, code), c"hipErrorUnknown"))
    });
    exports.add("{cuda,hip}GetErrorString", |call, code| {
        Plain(or_unknown(call, text(call, code), c"unknown error"))
    });
    exports.add("{cu,hipDrv}GetErrorName", |call, code, out| {
        give(name(call, code), out)
    });
    exports.add("{cu,hipDrv}GetErrorString", |call, code, out| {
        give(text(call, code), out)
    });
    exports.add("warpsimClearFaults", clear_faults);
    exports.add("warpsimReload", |_: Call| process::reload());
}

fn last_error(call: Call, forget: bool) -> Plain<i32> {
    let last = Thread::with(|thread| {
        if forget {
            thread.last_error.take()
        } else {
            thread.last_error.get()
        }
    });
    let fault = process::started().and_then(|host| host.enter().ok()?.check_health().err());
    Plain(
        fault
            .map(|code| call.api().translate(code))
            .or(last)
            .map_or(0, |code| code as i32),
    )
}

fn clear_faults(_: Call) -> Result {
    Thread::with(|thread| thread.last_error.set(None));
    process::started().map_or(Ok(()), |host| {
        host.enter().map(|mut current| current.clear_faults())
    })
}

fn or_unknown(call: Call, found: Option<&CStr>, in_hip: &'static CStr) -> *const c_char {
    let unknown = if call.is_hip() {
        in_hip
    } else {
        c"unrecognized error code"
    };
    found.unwrap_or(unknown).as_ptr()
}

fn give(found: Option<&CStr>, out: Out<*const c_char>) -> Result {
    out.set(found.map_or(std::ptr::null(), CStr::as_ptr))?;
    Code::InvalidValue.unless(found.is_some())
}

fn text(call: Call, number: i32) -> Option<&'static CStr> {
    match Code::ALL.iter().find(|&&code| code as i32 == number) {
        Some(Code::NoDevice) if call.is_hip() => Some(c"no ROCm-capable device is detected"),
        Some(code) => Some(code.text()),
        None => (number == 0).then_some(c"no error"),
    }
}

fn name(call: Call, number: i32) -> Option<&'static CStr> {
    static NAMES: LazyLock<BTreeMap<i32, [CString; 3]>> = LazyLock::new(|| {
        let names = |code| [Api::Driver, Api::Runtime, Api::Hip].map(|api| spell(api, code));
        let failures = Code::ALL.iter().map(|&code| (code as i32, names(code)));
        failures
            .chain([(
                0,
                [c"CUDA_SUCCESS", c"cudaSuccess", c"hipSuccess"].map(CString::from),
            )])
            .collect()
    });
    Some(&NAMES.get(&number)?[call.api() as usize])
}

/// A code's own name is most APIs' name for it.
fn spell(api: Api, code: Code) -> CString {
    let own = format!("{code:?}");
    let name = match (api, code) {
        (Api::Runtime, Code::OutOfMemory) => "MemoryAllocation",
        (Api::Runtime, Code::NotInitialized) => "InitializationError",
        (Api::Runtime, Code::Deinitialized) => "CudartUnloading",
        (Api::Runtime, Code::InvalidImage) => "InvalidKernelImage",
        (Api::Runtime, Code::InvalidContext) => "DeviceUninitialized",
        (Api::Runtime, Code::NoBinaryForGpu) => "NoKernelImageForDevice",
        (Api::Runtime, Code::InvalidHandle) => "InvalidResourceHandle",
        (Api::Runtime, Code::NotFound) => "SymbolNotFound",
        (Api::Driver, Code::SetOnActiveProcess) => "PrimaryContextActive",
        (Api::Driver, Code::LaunchFailure) => "LaunchFailed",
        (Api::Hip, Code::InvalidPtx) => "InvalidKernelFile",
        (Api::Hip, Code::LaunchTimeout) => "LaunchTimeOut",
        _ => &own,
    };
    let shout = |letter: char| {
        letter
            .is_ascii_uppercase()
            .then_some('_')
            .into_iter()
            .chain(letter.to_uppercase())
    };
    let name = match api {
        Api::Driver => format!(
            "CUDA_ERROR{}",
            name.chars().flat_map(shout).collect::<String>()
        ),
        Api::Runtime => format!("cudaError{name}"),
        Api::Hip => format!("hipError{name}"),
    };
    CString::new(name).expect("it is letters")
}
