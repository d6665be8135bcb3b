//! `warpsim._native`, which the typed Python package wraps. Reports cross over as JSON.
#![cfg(feature = "extension")]

mod argument;
mod device;
mod dlpack;
mod eval;
mod interrupt;
mod settings;
mod trace;

use pyo3::exceptions::PyKeyboardInterrupt;
use pyo3::prelude::*;
use warpsim::Error;

pyo3::import_exception!(warpsim._errors, InputError);
pyo3::import_exception!(warpsim._errors, UnsupportedError);

fn raise(error: Error) -> PyErr {
    match error {
        Error::Input(message) => InputError::new_err(message),
        Error::Unsupported(message) => UnsupportedError::new_err(message),
        Error::Interrupted => PyKeyboardInterrupt::new_err(()),
    }
}

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::device::{Device, Kernel, Module, Outcome, gpu_name};
    #[pymodule_export]
    use super::eval::{Sequence, Words, compare, format, instructions, register_after};
    #[pymodule_export]
    use super::trace::{Debugger, Executed, recorded_launches};
}
