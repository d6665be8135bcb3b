//! Traces, their instructions, and the debugger.
//!
//! A replay cannot move between threads, so each has a thread of its own. Python waits for that
//! without the GIL, and looks for Ctrl-C meanwhile.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::prelude::*;
use serde_json::json;
use warpsim::trace::replay::{Player, Settings};
use warpsim::trace::{self, debug, show};
use warpsim::{Error, Result};

use crate::raise;

const PATIENCE: Duration = Duration::from_millis(50);
/// How many instructions a replay may get ahead of its reader.
const AHEAD: usize = 256;

/// A replay's thread, which is stopped when this is dropped.
struct Replay<T> {
    replies: Mutex<Receiver<Result<T>>>,
    interrupt: Arc<AtomicBool>,
}

impl<T: Send + 'static> Replay<T> {
    fn start(
        path: PathBuf,
        settings: Settings,
        work: impl FnOnce(Player, &SyncSender<Result<T>>) -> Result<()> + Send + 'static,
    ) -> PyResult<Self> {
        let ((sender, replies), interrupt) =
            (mpsc::sync_channel(AHEAD), settings.interrupt.clone());
        let thread = std::thread::Builder::new().stack_size(8 << 20);
        thread.spawn(move || {
            if let Err(error) = trace::open(&path, settings).and_then(|it| work(it, &sender)) {
                let _ = sender.send(Err(error));
            }
        })?;
        Ok(Self {
            replies: replies.into(),
            interrupt,
        })
    }

    /// `None` once the thread has ended.
    fn next(&self, py: Python) -> PyResult<Option<T>> {
        let replies = || self.replies.lock().unwrap_or_else(PoisonError::into_inner);
        loop {
            match py.detach(|| replies().recv_timeout(PATIENCE)) {
                Ok(reply) => return reply.map(Some).map_err(raise),
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if let Err(signal) = py.check_signals() {
                // The reply must not be taken for that of the next request.
                self.interrupt.store(true, Relaxed);
                drop(py.detach(|| replies().recv()));
                return Err(signal);
            }
        }
    }
}

impl<T> Drop for Replay<T> {
    fn drop(&mut self) {
        self.interrupt.store(true, Relaxed);
    }
}

/// The JSON of a trace's launches, and whether the file is cut off after them.
#[pyfunction]
pub fn recorded_launches(py: Python, path: PathBuf) -> PyResult<(String, bool)> {
    let read = || {
        let trace = trace::open(&path, Settings::default())?.trace;
        let launches = trace.launches.iter().map(|it| {
            let failures = Vec::from_iter(it.fault.iter().chain(&it.failures));
            json!({
                "name": it.name, "gpu": it.gpu, "grid": it.grid, "block": it.block,
                "instructions": it.instructions, "failures": failures,
            })
        });
        Ok((
            json!(Vec::from_iter(launches)).to_string(),
            trace.is_cut_off,
        ))
    };
    py.detach(read).map_err(raise)
}

/// The JSON of each executed instruction.
#[pyclass(frozen)]
pub struct Executed(Replay<String>);

#[pymethods]
impl Executed {
    #[new]
    fn new(
        path: PathBuf,
        launch: Option<usize>,
        block: Option<u64>,
        warp: Option<u32>,
        opcode: Option<String>,
    ) -> PyResult<Self> {
        let filter = show::Filter {
            launch,
            block,
            warp,
            opcode,
            ..Default::default()
        };
        // It only goes forwards.
        let settings = Settings {
            budget: 0,
            ..Settings::default()
        };
        let replay = Replay::start(path, settings, move |mut player, replies| {
            filter.replay(&mut player, |code, event| {
                replies.send(Ok(event.to_json(code))).is_ok()
            })?;
            match player.take_divergences().join("\n") {
                none if none.is_empty() => Ok(()),
                divergences => Err(Error::Input(divergences)),
            }
        });
        replay.map(Self)
    }

    fn next(&self, py: Python) -> PyResult<Option<String>> {
        self.0.next(py)
    }
}

type Request = Box<dyn FnOnce(&mut debug::Debugger) -> Result<String> + Send>;

#[pyclass]
pub struct Debugger {
    requests: Sender<Request>,
    replay: Replay<String>,
}

#[pymethods]
impl Debugger {
    #[new]
    fn new(py: Python, path: PathBuf) -> PyResult<Self> {
        let (requests, incoming) = mpsc::channel::<Request>();
        let replay = Replay::start(path, Settings::default(), move |player, replies| {
            let mut debugger = debug::Debugger::new(player)?;
            let _ = replies.send(Ok(String::new()));
            incoming
                .iter()
                .for_each(|request| drop(replies.send(request(&mut debugger))));
            Ok(())
        })?;
        replay.next(py)?;
        Ok(Self { requests, replay })
    }

    fn execute(&mut self, py: Python, line: String) -> PyResult<String> {
        self.ask(py, move |debugger| {
            let (text, result) = debugger.execute(&line);
            Ok(result.map(|()| text)?)
        })
    }

    /// The JSON of where the warp in focus is.
    fn location(&mut self, py: Python) -> PyResult<String> {
        self.ask(py, |debugger| {
            let (position, line) = debugger.whereabouts();
            let line =
                line.map(|it| json!({"address": it.offset, "text": it.text, "source": it.source}));
            Ok(json!([position.map(|it| it.to_string()), line]).to_string())
        })
    }

    /// The JSON of an expression's type, the lane in focus, and the bits of each lane's number.
    /// Floats are widened to 64 bits.
    fn values(&mut self, py: Python, expression: String) -> PyResult<String> {
        self.ask(py, move |debugger| {
            let (ty, lane, lanes) = debugger.lane_values(&expression)?;
            let widen = |bits| match ty.is_float() {
                true => ty.real(bits).to_bits(),
                false => ty.integer(bits) as u64,
            };
            let lanes = Vec::from_iter(lanes.into_iter().map(|bits| bits.map(widen)));
            let code = match ty.name {
                _ if ty.is_float() => "d",
                name if name.starts_with('i') => "q",
                _ => "Q",
            };
            Ok(json!([code, lane, lanes]).to_string())
        })
    }
}

impl Debugger {
    fn ask(
        &mut self,
        py: Python,
        request: impl FnOnce(&mut debug::Debugger) -> Result<String> + Send + 'static,
    ) -> PyResult<String> {
        self.replay.interrupt.store(false, Relaxed);
        let _ = self.requests.send(Box::new(request));
        let reply = self.replay.next(py)?;
        reply.ok_or_else(|| raise(Error::Input("the debugger has stopped".into())))
    }
}
