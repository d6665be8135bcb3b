//! Instructions on their own.

use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::PyDict;
use warpsim::eval::{self, Equivalence, Format, Register};

use crate::interrupt::interruptible;
use crate::{InputError, raise};

#[pyclass(frozen)]
pub struct Sequence(eval::Sequence);

fn names(registers: &[Register]) -> Vec<&str> {
    registers.iter().map(Register::name).collect()
}

#[pymethods]
impl Sequence {
    #[new]
    fn new(gpu: &str, text: &str) -> PyResult<Self> {
        eval::Sequence::parse(gpu, text).map(Self).map_err(raise)
    }

    /// Its inputs, its outputs, and the flags among them.
    fn registers(&self) -> (Vec<&str>, Vec<&str>, Vec<&str>) {
        let all = self.0.inputs().iter().chain(self.0.outputs());
        let flags = all.filter(|it| it.is_flag()).map(Register::name).collect();
        (names(self.0.inputs()), names(self.0.outputs()), flags)
    }

    fn fidelity(&self) -> (String, Vec<&str>) {
        (self.0.fidelity().to_string(), self.0.inferred().to_vec())
    }

    fn lanes(&self) -> usize {
        self.0.lanes()
    }

    fn evaluate(
        &self,
        py: Python,
        inputs: Vec<(String, PyBuffer<u32>)>,
    ) -> PyResult<Vec<(String, Words)>> {
        let mut columns = Vec::new();
        for (name, buffer) in &inputs {
            if !buffer.is_c_contiguous() {
                return Err(InputError::new_err("an array is not contiguous"));
            }
            let (start, count) = (buffer.buf_ptr().cast(), buffer.item_count());
            // SAFETY: the buffer holds these words, aligned. As with NumPy's own functions, the
            // caller keeps other threads from changing them meanwhile.
            let words = unsafe { std::slice::from_raw_parts(start, count) };
            columns.push((name.as_str(), words));
        }
        let outputs = py.detach(|| self.0.evaluate(&columns)).map_err(raise)?;
        let wrap = |(name, words)| (name, Words(words));
        Ok(outputs.into_iter().map(wrap).collect())
    }
}

/// An output, which NumPy takes without a copy.
#[pyclass]
pub struct Words(Vec<u32>);

#[pymethods]
impl Words {
    #[getter]
    fn __array_interface__<'py>(&mut self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let interface = PyDict::new(py);
        interface.set_item("version", 3)?;
        interface.set_item("typestr", "<u4")?;
        interface.set_item("shape", (self.0.len(),))?;
        interface.set_item("data", (self.0.as_mut_ptr() as usize, false))?;
        Ok(interface)
    }
}

/// A format, and a register of each side.
type Pair = (String, String, String);

/// The verdict's JSON and its text.
#[pyfunction]
pub fn compare(
    first: &Bound<Sequence>,
    second: &Sequence,
    inputs: Vec<Pair>,
    outputs: Vec<Pair>,
    any_nan: bool,
    cases: u64,
    seed: u64,
) -> PyResult<(String, String)> {
    let check = Equivalence::new(&first.get().0, &second.0);
    let mut check = check.any_nan(any_nan).sampling(cases, seed);
    for (format, first, second) in inputs {
        check = check.input(format.parse().map_err(raise)?, &first, &second);
    }
    for (format, first, second) in outputs {
        check = check.output(format.parse().map_err(raise)?, &first, &second);
    }
    let verdict = interruptible(first.py(), |monitor| check.check_with(monitor))?;
    Ok((serde_json::json!(verdict).to_string(), verdict.to_string()))
}

/// A format's mask and its edges.
#[pyfunction]
pub fn format(name: &str) -> PyResult<(u64, Vec<u64>)> {
    let format: Format = name.parse().map_err(raise)?;
    Ok((format.mask(), format.edges()))
}

#[pyfunction]
pub fn register_after(name: &str) -> PyResult<String> {
    Register::after(name).map_err(raise)
}

#[pyfunction]
pub fn instructions(
    py: Python,
    gpu: &str,
    family: &str,
    per_form: usize,
    seed: u64,
) -> PyResult<Vec<String>> {
    py.detach(|| eval::instructions(gpu, family, per_form, seed))
        .map_err(raise)
}
