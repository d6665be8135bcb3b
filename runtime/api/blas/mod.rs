//! A stand-in for the matrix products of cuBLAS, which cannot run without NVIDIA's driver.
//!
//! Its functions have no symbol version, and come before those of NVIDIA's library. So all the others
//! that take a handle are here too, as refusals: a handle of ours must not reach that library.

mod classic;
mod light;
mod refused;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use warpsim::Type;
use warpsim::host::{Code, Current, Handle, Matrices, Product, Result, Scale, Work};

use crate::runtime::abi::{Call, In, Out, Plain};
use crate::runtime::link::Exports;
use crate::runtime::session::process;

const NOT_SUPPORTED: i32 = 15;

pub fn list(exports: &mut Exports) {
    classic::list(exports);
    light::list(exports);
    refused::list(exports);
}

/// A `cublasStatus_t`.
fn status(result: Result) -> Plain<i32> {
    Plain(match result {
        Ok(()) => 0,
        Err(Code::NotInitialized | Code::NoDevice | Code::InvalidHandle) => 1,
        Err(Code::OutOfMemory) => 3,
        Err(Code::InvalidValue) => 7,
        Err(Code::NotSupported) => NOT_SUPPORTED,
        Err(_) => 13,
    })
}

/// Handles or descriptors of one kind.
struct Objects<T>(Mutex<BTreeMap<u64, T>>);

impl<T> Objects<T> {
    const fn new() -> Self {
        Self(Mutex::new(BTreeMap::new()))
    }

    fn lock(&self) -> MutexGuard<'_, BTreeMap<u64, T>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn create(&self, out: Out<u64>, object: T) -> Plain<i32> {
        static NEXT: AtomicU64 = AtomicU64::new(1);
        let handle = NEXT.fetch_add(1, Relaxed);
        status(
            out.set(handle)
                .map(|()| drop(self.lock().insert(handle, object))),
        )
    }

    fn destroy(&self, handle: u64) -> Plain<i32> {
        status(Code::InvalidHandle.unless(self.lock().remove(&handle).is_some()))
    }

    fn with<R>(&self, handle: u64, action: impl FnOnce(&mut T) -> Result<R>) -> Result<R> {
        action(self.lock().get_mut(&handle).ok_or(Code::InvalidHandle)?)
    }
}

/// Begins a call as the runtime API does, which cuBLAS is built on.
fn enter() -> Result<Current> {
    let mut current = process::host(false, true)?.enter()?;
    current.imply_context()?;
    current.check_health().map(|()| current)
}

/// The type of a `cudaDataType_t`.
fn element(call: Call, code: i32) -> Result<Type> {
    Ok(match code {
        0 => Type::F32,
        1 => Type::F64,
        2 => Type::F16,
        3 => Type::I8,
        10 => Type::I32,
        14 => Type::Bf16,
        _ => return call.refuse("cuBLAS on complex numbers, or on floats of under 16 bits but as FP8 factors of cuBLASLt"),
    })
}

/// A factor in the host's memory, which is read now, or in the device's.
fn scale(at: In<u8>, element: Type, on_device: bool) -> Result<Scale> {
    Ok(match on_device {
        true => Scale::At(at.address(), element),
        false => Scale::of(element, at.all(element.size())?),
    })
}

/// `matrices` under a `cublasOperation_t`.
fn operated(matrices: Matrices, operation: i32) -> Result<Matrices> {
    match operation {
        0 => Ok(matrices),
        1 | 2 => Ok(matrices.transposed()),
        _ => Err(Code::InvalidValue),
    }
}

fn submit(call: Call, stream: Handle, product: Product) -> Result {
    let mut current = enter()?;
    current.check_product(&product).inspect_err(|_| {
        process::note(format!(
            "{} was given a matrix that overruns its allocation",
            call.name()
        ))
    })?;
    process::note(
        "cuBLAS's matrix products were computed by a stand-in: the results are not cuBLAS's bits"
            .into(),
    );
    current.submit(call.stream(stream), Work::Product(Arc::new(product)))
}
