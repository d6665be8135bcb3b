//! From Python objects to a kernel's arguments.

use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyFloat, PyInt};
use pyo3::{ffi, intern};
use warpsim::{HostArray, Type};

use crate::{InputError, dlpack, raise};

/// The arguments' bytes, the arrays that they point to, and what keeps those where they are.
#[derive(Default)]
pub struct Arguments<'py> {
    pub bytes: Vec<Vec<u8>>,
    pub arrays: Vec<HostArray>,
    /// Whether arrays' element types are wanted, which only a trace has a use for.
    is_typed: bool,
    views: Vec<View<'py>>,
    capsules: Vec<Bound<'py, PyAny>>,
}

/// A contiguous buffer of any element type. pyo3's own refuses scalars, and types such as bf16.
struct View<'py> {
    buffer: Box<ffi::Py_buffer>,
    _attached: Python<'py>,
}

impl<'py> View<'py> {
    fn of(object: &Bound<'py, PyAny>) -> PyResult<Self> {
        let (mut buffer, py) = (Box::new(ffi::Py_buffer::new()), object.py());
        // SAFETY: the object is alive, and the buffer does not move until it is released.
        match unsafe {
            ffi::PyObject_GetBuffer(object.as_ptr(), &mut *buffer, ffi::PyBUF_ANY_CONTIGUOUS)
        } {
            0 => Ok(Self {
                buffer,
                _attached: py,
            }),
            _ => Err(InputError::new_err(PyErr::fetch(py).value(py).to_string())),
        }
    }
}

impl Drop for View<'_> {
    fn drop(&mut self) {
        // SAFETY: it was filled in, and the thread is attached.
        unsafe { ffi::PyBuffer_Release(&mut *self.buffer) };
    }
}

impl<'py> Arguments<'py> {
    pub fn new(is_typed: bool) -> Self {
        Self {
            is_typed,
            ..Self::default()
        }
    }

    /// `size` is the parameter's, if the module lists it.
    pub fn push(&mut self, object: &Bound<'py, PyAny>, size: Option<u32>) -> PyResult<()> {
        let is_array = || object.hasattr(intern!(object.py(), "__dlpack__"));
        // SAFETY: the object is alive.
        let has_buffer = unsafe { ffi::PyObject_CheckBuffer(object.as_ptr()) } != 0;
        let bytes = if object.is_none() {
            vec![0; 8]
        } else if let Ok(bytes) = object.cast::<PyBytes>() {
            bytes.as_bytes().to_vec()
        } else if has_buffer {
            let view = View::of(object)?;
            let ffi::Py_buffer {
                buf,
                len,
                ndim,
                readonly,
                ..
            } = *view.buffer;
            self.views.push(view);
            match ndim == 0 && !is_array()? {
                // SAFETY: the buffer is that long.
                true => unsafe { std::slice::from_raw_parts(buf.cast(), len as usize) }.to_vec(),
                false => self.lend(
                    object,
                    HostArray {
                        address: buf as u64,
                        bytes: len as u64,
                        writable: readonly == 0,
                        element: None,
                    },
                ),
            }
        } else if object.is_instance_of::<PyInt>() {
            integer(object.extract()?, size)?
        } else if let Ok(value) = object.cast::<PyFloat>() {
            float(value.value(), size)?
        } else if is_array()? {
            let (array, capsule) = dlpack::borrow(object)?;
            self.capsules.push(capsule);
            self.lend(object, array)
        } else {
            let name = object.get_type().name()?;
            return Err(PyTypeError::new_err(format!(
                "a {name} is no array, number or bytes"
            )));
        };
        self.bytes.push(bytes);
        Ok(())
    }

    fn lend(&mut self, object: &Bound<PyAny>, array: HostArray) -> Vec<u8> {
        let element = self.is_typed.then(|| element(object)).flatten();
        self.arrays.push(HostArray { element, ..array });
        array.address.to_le_bytes().into()
    }
}

/// From the name of its `dtype`, such as `uint8` or `torch.bfloat16`.
fn element(array: &Bound<PyAny>) -> Option<Type> {
    let name = array.getattr("dtype").ok()?.to_string();
    let name = name.rsplit('.').next()?.replace("float", "f");
    name.replace("uint", "u").replace("int", "i").parse().ok()
}

fn unsized_number() -> PyErr {
    InputError::new_err("its type is not clear from the kernel; give a NumPy scalar, or bytes")
}

/// Signed or not.
fn integer(value: i128, size: Option<u32>) -> PyResult<Vec<u8>> {
    let size = size
        .filter(|size| (1..=8).contains(size))
        .ok_or_else(unsized_number)?;
    let values = 1i128 << (8 * size);
    if !(-values / 2..values).contains(&value) {
        return Err(InputError::new_err(format!(
            "{value} does not fit in {} bits",
            8 * size
        )));
    }
    Ok(value.to_le_bytes()[..size as usize].to_vec())
}

fn float(value: f64, size: Option<u32>) -> PyResult<Vec<u8>> {
    match size {
        Some(8) => Ok(value.to_le_bytes().into()),
        Some(4) if (value as f32).is_finite() => Ok((value as f32).to_le_bytes().into()),
        // It tells an infinity from a value that is out of range.
        Some(4) => Type::F32.parse(&format!("{value:e}")).map_err(raise),
        _ => Err(unsized_number()),
    }
}
