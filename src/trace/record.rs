//! Recording a device's launches.

use std::collections::{BTreeSet, HashMap};
use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};
use warpsim_sim::memory::{Capture, Memory, Rights};
use warpsim_traces::file::{Inputs, Record, Writer};

use super::ran::Ran;
use crate::module::lines;
use crate::{Error, Kernel, Launch, Module, Result, Sources, Type};

/// Longer source files are left out.
const LONGEST_SOURCE: u64 = 512 << 10;

/// Which launches a trace keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Keep {
    /// All. They run one at a time, on one thread.
    All,
    /// The first that has a finding. Until then nothing is written, and launches run as usual.
    FirstFailure,
}

/// Writes a trace, for any number of devices. Set it as [`Options::recorder`](crate::Options::recorder).
pub struct Recorder {
    keep: Keep,
    state: Mutex<State>,
    /// Held by the launch that is running, where all are kept.
    running: Mutex<()>,
}

impl std::fmt::Debug for Recorder {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(f, "Recorder({:?})", self.keep)
    }
}

#[derive(Default)]
struct State {
    path: PathBuf,
    claim: Option<PathBuf>,
    writer: Option<Writer<File>>,
    is_closed: bool,
    readable: Sources,
    /// How many of each have been written.
    launches: usize,
    findings: usize,
    news: Vec<Result<String>>,
    /// What has been stored, with its blob.
    modules: Vec<(Module, u32)>,
    files: HashMap<String, Option<u32>>,
    /// The source files of each kernel, by its module's blob and its index.
    sources: HashMap<(u32, usize), Vec<(String, u32)>>,
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Recorder {
    /// The file is made when there is a launch to put in it.
    pub fn new(path: impl Into<PathBuf>, keep: Keep) -> Recorder {
        let state = State {
            path: path.into(),
            ..State::default()
        };
        Recorder {
            keep,
            state: state.into(),
            running: Mutex::default(),
        }
    }

    /// For one of several processes. The first to make the file `claim` has the path, and each other
    /// adds its process id to it.
    pub fn sharing(self, claim: PathBuf) -> Recorder {
        lock(&self.state).claim = Some(claim);
        self
    }

    /// With other source files than the default ones.
    pub fn reading(self, sources: Sources) -> Recorder {
        lock(&self.state).readable = sources;
        self
    }

    /// What the user has yet to hear: how to open a failure, or why recording has stopped.
    pub fn take_news(&self) -> Vec<Result<String>> {
        std::mem::take(&mut lock(&self.state).news)
    }
}

impl State {
    fn writer(&mut self) -> io::Result<&mut Writer<File>> {
        if self
            .claim
            .take()
            .is_some_and(|claim| File::create_new(claim).is_err())
        {
            self.path
                .as_mut_os_string()
                .push(format!(".{}", std::process::id()));
        }
        let writer = self
            .writer
            .take()
            .map_or_else(|| Writer::new(File::create(&self.path)?), Ok)?;
        Ok(self.writer.insert(writer))
    }

    /// Does some writing, unless an earlier piece has failed.
    fn attempt(&mut self, work: impl FnOnce(&mut State) -> io::Result<()>) {
        if !self.is_closed
            && let Err(cause) = work(self)
        {
            self.news.push(Err(Error::writing(&self.path, cause)));
            self.is_closed = true;
        }
    }

    fn write(&mut self, taken: Taken, memory: &Memory) -> io::Result<()> {
        let Taken {
            mut record,
            kernel,
            inputs,
            is_alone,
        } = taken;
        let module = kernel.module();
        record.module = match self.modules.iter().find(|it| it.0.is(module)) {
            Some(&(_, blob)) => blob,
            None => {
                let blob = self.writer()?.blob(module.bytes())?;
                self.modules.push_mut((module.clone(), blob)).1
            }
        };
        let key = (record.module, kernel.index);
        if !self.sources.contains_key(&key) {
            let sources = self.store_sources(&kernel)?;
            self.sources.insert(key, sources);
        }
        record.sources = self.sources[&key].clone();
        // Other threads may have run past a fault.
        let is_settled = record.fault.is_none() || is_alone;
        self.writer()?.launch(record, &inputs, memory, is_settled)?;
        self.launches += 1;
        Ok(())
    }

    fn store_sources(&mut self, kernel: &Kernel) -> io::Result<Vec<(String, u32)>> {
        let (code, mut sources) = (kernel.module().code(), Vec::new());
        let functions = code
            .debug_section(".debug_line")
            .map_or(Vec::new(), |_| code.listing(kernel.index));
        let addresses = BTreeSet::from_iter(
            functions
                .iter()
                .flat_map(|it| &it.lines)
                .map(|line| line.address),
        );
        let found = lines::find(code, &Vec::from_iter(addresses));
        for path in BTreeSet::from_iter(found.into_iter().flatten().map(|line| line.file)) {
            if !self.files.contains_key(&path) {
                let text = self.readable.read(&path, LONGEST_SOURCE);
                let blob = text.map(|text| self.writer()?.blob(&text)).transpose()?;
                self.files.insert(path.clone(), blob);
            }
            sources.extend(self.files[&path].map(|blob| (path, blob)));
        }
        Ok(sources)
    }

    /// Follows the writing of so many findings.
    fn announce(&mut self, findings: usize, keep: Keep) {
        let path = quoted(&self.path);
        let number = match self.findings {
            0 => String::new(),
            earlier => format!(" {}", earlier + 1),
        };
        self.findings += findings;
        self.news.push(Ok(format!(
            "to see how it came about: warpsim debug {path} -ex 'goto finding{number}'"
        )));
        self.is_closed |= keep == Keep::FirstFailure;
    }
}

/// As a shell reads it.
fn quoted(path: &Path) -> String {
    let text = path.display().to_string();
    match text
        .chars()
        .all(|c| c.is_alphanumeric() || "/._-+".contains(c))
    {
        true => text,
        false => format!("'{}'", text.replace('\'', r"'\''")),
    }
}

/// A launch that has run and is not yet written.
struct Taken {
    record: Record,
    kernel: Kernel,
    inputs: Inputs,
    /// Whether it ran on one thread.
    is_alone: bool,
}

/// One device's use of a recorder.
pub(crate) struct Session {
    recorder: Arc<Recorder>,
    elements: HashMap<u64, String>,
    /// Whether the last launch was recorded, with the launch if it waits to be found wrong.
    last: Mutex<Option<Option<Taken>>>,
    /// Once a launch has been timed: its number in the trace, if it is there.
    last_timed: Mutex<Option<Option<usize>>>,
}

/// A launch that is being recorded.
pub(crate) struct Recording<'a> {
    session: &'a Session,
    memory: &'a Memory,
    capture: Capture<'a>,
    _alone: Option<MutexGuard<'a, ()>>,
}

impl Session {
    pub fn new(recorder: Arc<Recorder>) -> Session {
        Session {
            recorder,
            elements: HashMap::new(),
            last: Mutex::default(),
            last_timed: Mutex::default(),
        }
    }

    /// Notes the type of a buffer's elements.
    pub fn declare(&mut self, address: u64, element: Type) {
        self.elements.insert(address, element.to_string());
    }

    /// Called before a launch is prepared.
    pub fn begin<'a>(
        &'a self,
        memory: &'a Memory,
        launch: &Launch,
        is_chosen: bool,
    ) -> Option<Recording<'a>> {
        *lock(&self.last) = None;
        if !is_chosen || lock(&self.recorder.state).is_closed {
            return None;
        }
        let _alone = (self.recorder.keep == Keep::All).then(|| lock(&self.recorder.running));
        let capture = memory.capture();
        // A buffer that is passed can be asked about, even if the kernel never gets to it.
        for pointer in launch
            .arguments
            .iter()
            .filter_map(|bytes| bytes[..].try_into().ok())
        {
            drop(memory.span(u64::from_le_bytes(pointer), 0, Rights::None));
        }
        Some(Recording {
            session: self,
            memory,
            capture,
            _alone,
        })
    }

    /// Notes that the last launch's results, which `memory` still has, are wrong.
    pub fn fail(&self, memory: &Memory, text: &str) {
        let Some(taken) = lock(&self.last).as_mut().map(Option::take) else {
            return;
        };
        lock(&self.recorder.state).attempt(|state| {
            taken.map_or(Ok(()), |taken| state.write(taken, memory))?;
            state.writer()?.failure(text)?;
            state.announce(1, self.recorder.keep);
            Ok(())
        });
    }
}

impl Recording<'_> {
    /// Whether the launch must keep to one thread, so that even a race replays.
    pub fn is_exact(&self) -> bool {
        self.session.recorder.keep == Keep::All
    }

    /// A launch that was interrupted is kept only where all are.
    pub fn end(self, ran: Ran) {
        let (session, memory, keep) = (self.session, self.memory, self.session.recorder.keep);
        if !ran.outcome.statistics.completed && ran.outcome.finding.is_none() && keep != Keep::All {
            return;
        }
        let (mut record, is_alone) = (ran.record(memory), ran.is_alone());
        let mut state = lock(&session.recorder.state);
        if let Some(timing) = &mut record.timing {
            let own = (keep == Keep::All).then_some(state.launches);
            let before = lock(&session.last_timed).replace(own);
            timing.follows = before.flatten();
            timing.is_exact = is_alone && before != Some(None);
        }
        let findings = record.findings().count();
        let mut taken = Some(Taken {
            record,
            kernel: ran.kernel.clone(),
            inputs: Inputs {
                memory: self.capture.finish(),
                elements: session.elements.clone(),
            },
            is_alone,
        });
        if let Some(taken) = taken.take_if(|_| keep == Keep::All || findings > 0) {
            state.attempt(|state| {
                state.write(taken, memory)?;
                if findings > 0 {
                    state.announce(findings, keep);
                }
                Ok(())
            });
        }
        *lock(&session.last) = Some(taken);
    }
}
