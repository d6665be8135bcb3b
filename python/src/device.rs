//! Modules, devices and launches.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt};
use serde_json::json;
use warpsim::trace::Recorder;
use warpsim::{Container, Error, Launch, ModuleId, Result, TextOptions, gpus};

use crate::argument::Arguments;
use crate::interrupt::interruptible;
use crate::raise;
use crate::settings::Settings;

/// The product that a product or an architecture stands for.
#[pyfunction]
pub fn gpu_name(name: &str) -> PyResult<&'static str> {
    Ok(gpus::named(name).map_err(raise)?.name)
}

#[pyclass(frozen)]
pub struct Module {
    /// Unique in the process.
    serial: u64,
    module: warpsim::Module,
    /// The cubin or code object, to pickle.
    #[pyo3(get)]
    binary: Vec<u8>,
    #[pyo3(get)]
    gpu: &'static str,
}

#[derive(FromPyObject)]
enum Origin<'py> {
    Bytes(Bound<'py, PyBytes>),
    Path(PathBuf),
}

#[pymethods]
impl Module {
    #[new]
    fn new(py: Python, origin: Origin, gpu: Option<&str>) -> PyResult<Self> {
        static SERIAL: AtomicU64 = AtomicU64::new(0);
        let origin = match origin {
            Origin::Bytes(bytes) => Err(bytes.as_bytes().to_vec()),
            Origin::Path(path) => Ok(path),
        };
        let read = || {
            let options = TextOptions {
                arch: gpu.map(gpus::architecture).transpose()?,
                ..TextOptions::default()
            };
            let container = match origin {
                Ok(path) => Container::open_with(path, &options)?,
                Err(bytes) => Container::from_bytes_with(bytes, &options)?,
            };
            let gpu = gpu.map_or_else(|| container.gpu(), gpus::named)?;
            Ok(Self {
                serial: SERIAL.fetch_add(1, Relaxed),
                module: container.module(gpu)?,
                binary: container.binary(gpu)?,
                gpu: gpu.name,
            })
        };
        py.detach(read).map_err(raise)
    }

    fn kernels(&self) -> Vec<Kernel> {
        self.module.kernels().map(|it| self.wrap(it)).collect()
    }

    fn kernel(&self, name: Option<&str>) -> PyResult<Kernel> {
        Ok(self.wrap(self.module.kernel(name).map_err(raise)?))
    }
}

impl Module {
    fn wrap(&self, kernel: warpsim::Kernel) -> Kernel {
        let module = self.serial;
        Kernel { module, kernel }
    }
}

#[pyclass(frozen)]
pub struct Kernel {
    module: u64,
    kernel: warpsim::Kernel,
}

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &str {
        self.kernel.name()
    }

    #[getter]
    fn symbol(&self) -> &str {
        &self.kernel.info().name
    }
}

/// It becomes JSON only if somebody looks.
#[pyclass(frozen)]
pub struct Outcome {
    outcome: warpsim::Outcome,
    /// From the recorder: how to open a failure, or why it has stopped.
    #[pyo3(get)]
    news: Vec<String>,
}

#[pymethods]
impl Outcome {
    fn statistics(&self) -> String {
        json!(self.outcome.statistics).to_string()
    }

    /// Whether it has findings or news.
    #[getter]
    fn is_eventful(&self) -> bool {
        self.outcome.finding.is_some() || !self.outcome.noted.is_empty() || !self.news.is_empty()
    }

    /// The JSON and the text of each, from the one that stopped the launch.
    fn findings(&self) -> Vec<(String, String)> {
        let all = self.outcome.finding.iter().chain(&self.outcome.noted);
        all.map(|it| (json!(it).to_string(), it.to_string()))
            .collect()
    }
}

#[pyclass(frozen)]
pub struct Device {
    state: Mutex<State>,
    recorder: Option<Arc<Recorder>>,
}

struct State {
    device: warpsim::Device,
    loaded: HashMap<u64, ModuleId>,
}

impl State {
    fn load(&mut self, serial: u64, module: &warpsim::Module) -> Result<ModuleId> {
        if !self.loaded.contains_key(&serial) {
            self.loaded.insert(serial, self.device.load(module)?);
        }
        Ok(self.loaded[&serial])
    }
}

impl Device {
    /// Only without the GIL, since another thread may hold it for a whole launch.
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn dimensions(what: &str, given: &Bound<PyAny>) -> PyResult<[u32; 3]> {
    let sizes: Vec<i64> = match given.is_instance_of::<PyInt>() {
        true => vec![given.extract()?],
        false => given
            .extract()
            .or_else(|_| given.extract().map(|size| vec![size]))?,
    };
    let sizes: Result<Vec<u32>, _> = sizes.into_iter().map(u32::try_from).collect();
    let sizes = sizes.map_err(|_| Error::Input("a size is negative or too large".into()));
    let all = sizes.and_then(|sizes| Launch::dimensions(&sizes));
    all.map_err(|error| raise(error.at(what)))
}

#[pymethods]
impl Device {
    #[new]
    fn new(gpu: &str, settings: Settings) -> PyResult<Self> {
        let options = settings.options().map_err(raise)?;
        let recorder = options.recorder.clone();
        let device = gpus::named(gpu).and_then(|gpu| warpsim::Device::new(gpu, options));
        let state = State {
            device: device.map_err(raise)?,
            loaded: HashMap::new(),
        };
        Ok(Self {
            state: state.into(),
            recorder,
        })
    }

    #[expect(clippy::too_many_arguments, reason = "Python names them")]
    fn launch<'py>(
        &self,
        kernel: &Kernel,
        grid: &Bound<'py, PyAny>,
        block: &Bound<'py, PyAny>,
        objects: Vec<Bound<'py, PyAny>>,
        shared: u32,
        cluster: Option<&Bound<'py, PyAny>>,
        cooperative: bool,
    ) -> PyResult<Outcome> {
        let (py, Kernel { module, kernel }) = (grid.py(), kernel);
        let (mut arguments, info) = (Arguments::new(self.recorder.is_some()), kernel.info());
        let is_miscounted = !info.unlisted_parameters && objects.len() != info.parameters.len();
        for (index, object) in objects.iter().enumerate() {
            // The library has the message for a wrong count.
            let size = info.parameters.get(index).map(|it| it.size);
            let size = if is_miscounted { Some(8) } else { size };
            arguments.push(object, size).map_err(|error| {
                let message = format!("argument {index}: {}", error.value(py));
                PyErr::from_type(error.get_type(py), message)
            })?;
        }
        let mut launch = Launch::new(dimensions("grid", grid)?, dimensions("block", block)?);
        launch.cluster = cluster.map(|it| dimensions("cluster", it)).transpose()?;
        (launch.shared, launch.cooperative) = (shared, cooperative);
        launch.arguments = std::mem::take(&mut arguments.bytes);
        let arrays = &arguments.arrays;
        let outcome = interruptible(py, |monitor| {
            let mut state = self.lock();
            let module = state.load(*module, kernel.module())?;
            // SAFETY: `arguments` keeps each array where it is until this returns.
            unsafe {
                state
                    .device
                    .launch_on(arrays, module, kernel, &launch, monitor)
            }
        });
        let news = self.recorder.iter().flat_map(|it| it.take_news());
        let tell =
            |news: Result<String>| news.unwrap_or_else(|it| format!("recording has stopped: {it}"));
        Ok(Outcome {
            outcome: outcome?,
            news: news.map(tell).collect(),
        })
    }

    /// Writes `data` to the start of a variable, and gives all its bytes.
    fn variable(&self, py: Python, module: &Module, name: &str, data: &[u8]) -> PyResult<Vec<u8>> {
        let exchange = || {
            let mut state = self.lock();
            let loaded = state.load(module.serial, &module.module)?;
            let variable = state.device.global(loaded, name)?;
            if !data.is_empty() {
                state.device.write(variable, 0, data)?;
            }
            Ok(state.device.bytes(variable)?.to_vec())
        };
        py.detach(exchange).map_err(raise)
    }
}
