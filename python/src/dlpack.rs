//! The memory of an array that offers DLPack.

use pyo3::prelude::*;
use warpsim::HostArray;

use crate::InputError;

const CPU: i32 = 1;
const PINNED: i32 = 3;

/// `DLTensor`, which an unversioned capsule starts with.
#[repr(C)]
struct Tensor {
    data: *mut u8,
    device_type: i32,
    device_id: i32,
    dimensions: i32,
    type_code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    strides: *const i64,
    byte_offset: u64,
}

/// The array's bytes, and the capsule that keeps them alive. It is left unconsumed, and so frees
/// the tensor itself.
pub fn borrow<'py>(array: &Bound<'py, PyAny>) -> PyResult<(HostArray, Bound<'py, PyAny>)> {
    let (device, _): (i32, i32) = array.call_method0("__dlpack_device__")?.extract()?;
    if ![CPU, PINNED].contains(&device) {
        return Err(InputError::new_err(
            "the array must be in the host's memory",
        ));
    }
    let capsule = array.call_method0("__dlpack__")?;
    // SAFETY: by the protocol, a capsule of this name holds a tensor, whose shape and strides have
    // that many elements.
    unsafe {
        let tensor = pyo3::ffi::PyCapsule_GetPointer(capsule.as_ptr(), c"dltensor".as_ptr());
        let tensor = tensor.cast::<Tensor>().as_ref();
        let tensor = tensor.ok_or_else(|| PyErr::fetch(array.py()))?;
        let all = |first: *const i64| (0..tensor.dimensions as usize).map(move |at| *first.add(at));
        let count: i64 = all(tensor.shape).product();
        if count > 0
            && !tensor.strides.is_null()
            && !is_dense(all(tensor.strides).zip(all(tensor.shape)))
        {
            return Err(InputError::new_err("the array is not contiguous"));
        }
        let bits = count as u64 * u64::from(tensor.bits) * u64::from(tensor.lanes);
        let memory = HostArray {
            address: tensor.data as u64 + tensor.byte_offset,
            bytes: bits.div_ceil(8),
            writable: true,
            element: None,
        };
        Ok((memory, capsule))
    }
}

/// Whether axes with these strides and sizes leave no gap, in some order.
fn is_dense(axes: impl Iterator<Item = (i64, i64)>) -> bool {
    let mut axes = Vec::from_iter(axes.filter(|&(_, size)| size != 1));
    axes.sort_unstable();
    let follows = |next, &(stride, size): &(i64, i64)| (stride == next).then_some(next * size);
    axes.iter().try_fold(1, follows).is_some()
}
