//! The host's side of a GPU: contexts, streams, events, graphs, memory and modules.
//!
//! CUDA's runtime, CUDA's driver and HIP differ in spelling, and agree in nearly all else. This is
//! what they agree on. A [`Host`] wraps the process's one [`Device`], and a call
//! [enters](Host::enter) it to get a [`Current`], which holds its lock.

mod code;
mod context;
mod graph;
mod handle;
mod memory;
mod order;
mod product;
mod status;
mod thread;

use std::collections::BTreeMap;
use std::mem;
use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

pub use code::catalog::{Catalog, Symbol};
pub use code::function::{Attribute, Function, KernelCall};
pub use context::Limit;
pub use graph::instance::{Difference, Update};
pub use handle::Handle;
pub use memory::transfer::{Fill, Side, Transfer};
pub use memory::{Block, Hint, Pointer, Pool, Usage};
pub use order::capture::{CaptureInfo, CaptureMode};
pub use order::stream::{Attributes, StreamInfo};
pub use order::work::{Condition, Work};
pub use product::{Encoding, Matrices, Product, Scale};
pub use status::{Code, Result};
pub use thread::{Configuration, Thread};
pub use warpsim_sim::memory::{GRANULE, Kind, Rights};

use crate::{Device, Error, Gpu, Monitor, Options, Outcome};
use handle::Table;

/// Device `printf` text waits for a synchronisation, unless there is more of it than this.
const HELD_TEXT: usize = 1 << 20;

/// Hears of what the calls' return codes cannot carry.
pub trait Observer: Sync {
    /// A launch has ended.
    fn launched(&self, outcome: &Outcome);
    /// Kernels have printed this.
    fn print(&self, text: &[u8]);
    /// A module or a launch was turned down, for this reason.
    fn failed(&self, error: &Error);
}

/// The simulated GPU of this process. Its device pointers are host pointers too.
pub struct Host {
    device: Device,
    observer: &'static dyn Observer,
    monitor: Monitor,
    /// How many are running.
    kernels: AtomicUsize,
    printed: Arc<Mutex<Vec<u8>>>,
    state: Mutex<State>,
    /// Signalled when a task ends.
    progress: Condvar,
    /// Signalled when the background thread should look at the queue.
    attention: Condvar,
}

struct State {
    primary: Handle,
    contexts: Table<context::Context>,
    queue: order::queue::Queue,
    streams: Table<order::stream::Stream>,
    events: Table<order::event::Event>,
    captures: Table<order::capture::Capture>,
    graphs: graph::Graphs,
    /// The live allocations, by address.
    blocks: BTreeMap<u64, Arc<Block>>,
    hints: memory::Hints,
    pools: memory::Pools,
    mapped: memory::mapped::Mapped,
}

/// The host's state under its lock, which waiting and running work give up for a while.
struct Locked {
    host: &'static Host,
    guard: Option<MutexGuard<'static, State>>,
}

/// The host as one call sees it: locked, and with the calling thread's context if it has one.
pub struct Current {
    state: Locked,
    context: Handle,
}

impl Host {
    /// Starts the process's GPU, with `capacity` bytes of memory. There can be only one.
    pub fn start(
        gpu: &'static Gpu,
        options: Options,
        capacity: u64,
        observer: &'static dyn Observer,
    ) -> crate::Result<&'static Self> {
        let printed = Arc::new(Mutex::new(Vec::new()));
        let held = Arc::clone(&printed);
        let monitor = Monitor::printing(move |text| {
            let mut held = lock(&held);
            held.extend_from_slice(text);
            if held.len() > HELD_TEXT {
                observer.print(&mem::take(&mut *held));
            }
        });
        let mut contexts = Table::new(Code::InvalidContext);
        let state = State {
            primary: contexts.add(context::Context::default()),
            contexts,
            queue: Default::default(),
            streams: Table::new(Code::InvalidHandle),
            events: Table::new(Code::InvalidHandle),
            captures: Table::new(Code::IllegalState),
            graphs: graph::Graphs::new(),
            blocks: BTreeMap::new(),
            hints: Default::default(),
            pools: memory::Pools::new(),
            mapped: memory::mapped::Mapped::new(),
        };
        Ok(Box::leak(Box::new(Self {
            device: Device::unified(gpu, options, capacity)?,
            observer,
            monitor,
            kernels: AtomicUsize::new(0),
            printed,
            state: Mutex::new(state),
            progress: Condvar::new(),
            attention: Condvar::new(),
        })))
    }

    /// Its model.
    pub fn gpu(&self) -> &'static Gpu {
        self.device.gpu()
    }

    /// The bytes of device memory that are free, and that there are in all.
    pub fn room(&self) -> (u64, u64) {
        let memory = self.device.memory();
        (memory.available(), memory.capacity())
    }

    /// Later launches are timed, checked and recorded as `options` say.
    pub fn change_mode(&self, options: Options) -> crate::Result<()> {
        self.device.change_mode(options)
    }

    /// Makes running and later kernels fail, until [`Current::clear_faults`]. A signal handler may call it.
    pub fn interrupt(&self) {
        self.monitor.stop();
    }

    /// Whether a kernel is running, or has yet to be reported. A signal handler may call it.
    pub fn is_running_kernel(&self) -> bool {
        self.kernels.load(SeqCst) > 0
    }

    /// Begins a call on this thread.
    pub fn enter(&'static self) -> Result<Current> {
        let (context, in_callback) =
            Thread::with(|thread| (thread.context.get(), thread.in_callback.get()));
        if in_callback {
            return Err(Code::NotPermitted);
        }
        Ok(Current {
            state: self.lock(),
            context,
        })
    }

    fn lock(&'static self) -> Locked {
        Locked {
            host: self,
            guard: Some(lock(&self.state)),
        }
    }

    fn show_printed(&self) {
        let mut held = lock(&self.printed);
        if !held.is_empty() {
            self.observer.print(&mem::take(&mut *held));
        }
    }

    /// Passes on the reason for an error, and picks its code.
    fn turn_down(&self, error: &Error, if_wrong: Code, if_unsupported: Code) -> Code {
        self.observer.failed(error);
        match error {
            Error::Unsupported(_) => if_unsupported,
            _ => if_wrong,
        }
    }
}

impl Current {
    /// The GPU's model.
    pub fn gpu(&self) -> &'static Gpu {
        self.state.host.gpu()
    }

    fn memory(&self) -> &'static warpsim_sim::memory::Memory {
        self.state.host.device.memory()
    }
}

impl Locked {
    fn unlocked<T>(&mut self, work: impl FnOnce() -> T) -> T {
        self.guard = None;
        let result = work();
        self.guard = Some(lock(&self.host.state));
        result
    }

    fn sleep(&mut self, until: &Condvar, at_most: std::time::Duration) {
        let woken = until.wait_timeout(self.guard.take().expect("it is locked"), at_most);
        self.guard = Some(woken.unwrap_or_else(PoisonError::into_inner).0);
    }
}

impl Deref for Locked {
    type Target = State;

    fn deref(&self) -> &State {
        self.guard.as_ref().expect("it is locked")
    }
}

impl DerefMut for Locked {
    fn deref_mut(&mut self) -> &mut State {
        self.guard.as_mut().expect("it is locked")
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
