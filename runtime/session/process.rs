//! The session as one of the program's processes sees it, and that process's GPU.

use std::collections::HashSet;
use std::fs::{self, File};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::Duration;
use std::{env, process};

use serde::Serialize;
use warpsim::host::{Catalog, Code, Host, Observer, Result};
use warpsim::trace::Recorder;
use warpsim::{Error, Finding, FindingKind, Gpu, Options, Outcome, Statistics, gpus, simd_level};

use super::{Entry, JOURNAL, Message, SETTINGS, Settings, VARIABLE, Weight, stderr_identity};
use crate::terminal::{say, start_logging};

/// How long a process that exits waits for work that it never waited for itself.
const PATIENCE: Duration = Duration::from_secs(5);

static PROCESS: LazyLock<Process> = LazyLock::new(Process::join);
static HOST: OnceLock<Result<&'static Host>> = OnceLock::new();
/// A forked child has the GPU's memory, but not its threads. As with a real one, it cannot use it.
static FORKED: AtomicBool = AtomicBool::new(false);

struct Process {
    folder: Option<PathBuf>,
    settings: Mutex<Arc<Settings>>,
    journal: Option<File>,
    recorder: Mutex<Option<Arc<Recorder>>>,
    told: Mutex<HashSet<String>>,
    /// The findings that let their launches go on, which later launches may well repeat.
    noted: Mutex<HashSet<Identity>>,
    last_failure: Mutex<String>,
}

/// A finding's kind, its kernel and the addresses of its instructions.
type Identity = (FindingKind, Option<String>, [Option<u64>; 2]);

fn identity(finding: &Finding) -> Identity {
    let site = finding.site.as_ref();
    let instructions = [
        site.and_then(|it| it.instruction.as_ref()),
        finding.related.as_ref(),
    ];
    let addresses = instructions.map(|it| it.map(|it| it.address));
    (finding.kind, site.map(|it| it.kernel.clone()), addresses)
}

/// A launch or a finding, with the process that it belongs to.
#[derive(Serialize)]
struct InProcess<'a, T> {
    #[serde(flatten)]
    item: &'a T,
    pid: u32,
}

type Line<'a> = Entry<InProcess<'a, Statistics>, InProcess<'a, Finding>>;

impl Process {
    /// A process whose environment has lost the session still runs, with the defaults.
    fn join() -> Self {
        if env::var("RUST_LOG").is_ok_and(|targets| targets.contains("warpsim")) {
            start_logging();
        }
        let folder = env::var_os(VARIABLE).map(PathBuf::from);
        let settings = folder.as_deref().and_then(read_settings);
        Self {
            settings: Mutex::new(settings.unwrap_or_default().into()),
            journal: folder
                .as_ref()
                .and_then(|folder| File::options().append(true).open(folder.join(JOURNAL)).ok()),
            folder,
            recorder: Mutex::default(),
            told: Mutex::default(),
            noted: Mutex::default(),
            last_failure: Mutex::default(),
        }
    }

    fn settings(&self) -> Arc<Settings> {
        Arc::clone(&lock(&self.settings))
    }

    fn note_down(&self, entry: &Line) {
        let mut line = serde_json::to_vec(entry).expect("it is plain data");
        line.push(b'\n');
        if let Some(Err(cause)) = self
            .journal
            .as_ref()
            .map(|mut journal| journal.write_all(&line))
        {
            static WARNED: AtomicBool = AtomicBool::new(false);
            if !WARNED.swap(true, Relaxed) {
                say(format_args!(
                    "warpsim: the report and the exit status may miss things: {cause}"
                ));
            }
        }
    }

    /// A fault goes to this process's standard error, wherever that leads. Anything else would only
    /// disturb a test that reads it, and waits for the command to say it.
    fn tell(&self, weight: Weight, text: String) {
        let said = self.journal.is_none() || stderr_identity() == self.settings().stderr;
        if said || matches!(weight, Weight::Fault | Weight::Unsupported) {
            say(format_args!("warpsim: {text}"));
        }
        self.note_down(&Entry::Message(Message { weight, text, said }));
    }

    /// Tells what no process of the session has told yet.
    fn tell_once(&self, weight: Weight, text: String) {
        if !self
            .told
            .lock()
            .is_ok_and(|mut told| told.insert(text.clone()))
        {
            return;
        }
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let mark = self
            .folder
            .as_ref()
            .map(|folder| folder.join(format!("told-{:x}", hasher.finish())));
        if mark.is_none_or(|mark| File::create_new(&mark).is_ok() || !mark.exists()) {
            self.tell(weight, text);
        }
    }

    fn choose_gpu(&self, hip: bool) -> warpsim::Result<&'static Gpu> {
        if let Some(name) = &self.settings().gpu {
            return gpus::named(name);
        }
        let (gpu, why) = match Catalog::lock().suitable_gpu(|gpu| is_amd(gpu) == hip) {
            Some(gpu) => (gpu, "which the program has code for"),
            None => (
                gpus::named(if hip { "mi300x" } else { "h100" })?,
                "the default",
            ),
        };
        let Gpu { name, arch, .. } = gpu;
        self.tell_once(
            Weight::Note,
            format!("simulating {name} ({arch}), {why}; --gpu picks another"),
        );
        Ok(gpu)
    }

    /// They have a new recorder, whose news this process then tells.
    fn options(&self) -> warpsim::Result<Options> {
        let settings = self.settings();
        let trace = settings.trace.as_ref().zip(self.folder.as_ref());
        let recorder = trace.map(|((path, keep), folder)| {
            Arc::new(Recorder::new(path, *keep).sharing(folder.join("traced")))
        });
        lock(&self.recorder).clone_from(&recorder);
        Ok(Options {
            optimise: None,
            threads: settings.threads,
            simd: settings.simd.as_deref().map(simd_level).transpose()?,
            timing: settings.timing,
            checks: settings.checks.clone(),
            only: settings.only.clone(),
            recorder,
        })
    }

    fn start(&'static self, hip: bool) -> warpsim::Result<&'static Host> {
        let gpu = self.choose_gpu(hip)?;
        let capacity =
            (self.settings().memory).map_or(gpu.memory_bytes, |cap| cap.min(gpu.memory_bytes));
        let host = Host::start(gpu, self.options()?, capacity, self)?;
        // SAFETY: both functions may run at any time, and this library is never unloaded.
        unsafe {
            libc::pthread_atfork(None, None, Some(after_fork));
            libc::atexit(at_exit);
        }
        super::interrupt::postpone();
        Ok(host)
    }
}

impl Observer for Process {
    fn launched(&self, outcome: &Outcome) {
        if self.settings().launches {
            self.note_down(&Entry::Launch(InProcess {
                item: &outcome.statistics,
                pid: process::id(),
            }));
        }
        for (at, finding) in outcome.noted.iter().chain(&outcome.finding).enumerate() {
            self.note_down(&Entry::Finding(InProcess {
                item: finding,
                pid: process::id(),
            }));
            if at < outcome.noted.len() && !lock(&self.noted).insert(identity(finding)) {
                continue;
            }
            let weight = if finding.kind == FindingKind::Unsupported {
                Weight::Unsupported
            } else {
                Weight::Fault
            };
            let mut finding = finding.clone();
            if finding.kind == FindingKind::Assert {
                // These are CUDA's own lines, which tests look for at the start of a line.
                finding.message.insert_str(0, "an assertion failed\n");
            }
            self.tell(weight, format!("error: {finding}"));
        }
        let recorder = lock(&self.recorder).clone();
        for news in recorder.iter().flat_map(|it| it.take_news()) {
            let text = news.unwrap_or_else(|error| format!("recording has stopped: {error}"));
            self.tell(Weight::Note, text);
        }
        super::interrupt::end_if_interrupted();
    }

    /// Through C's own stream, so that it keeps its place among what the program prints.
    fn print(&self, text: &[u8]) {
        unsafe extern "C" {
            static stdout: *mut libc::FILE;
        }
        // SAFETY: the text is that long, and the stream is the C library's.
        unsafe {
            libc::fwrite(text.as_ptr().cast(), 1, text.len(), stdout);
            libc::fflush(stdout);
        }
    }

    fn failed(&self, error: &Error) {
        let weight = if matches!(error, Error::Unsupported(_)) {
            Weight::Refusal
        } else {
            Weight::Note
        };
        if let Ok(mut last) = self.last_failure.lock() {
            *last = error.to_string();
        }
        self.tell_once(weight, error.to_string());
    }
}

fn read_settings(folder: &Path) -> Option<Settings> {
    serde_json::from_slice(&fs::read(folder.join(SETTINGS)).ok()?).ok()
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

extern "C" fn after_fork() {
    FORKED.store(true, Relaxed);
}

extern "C" fn at_exit() {
    if started().is_some_and(|host| !host.wind_up(PATIENCE)) {
        let text = "a process ended with GPU work that it had not waited for, and that work did not finish";
        PROCESS.tell_once(Weight::Note, text.into());
    }
}

fn is_amd(gpu: &Gpu) -> bool {
    gpu.arch.starts_with("gfx")
}

/// The process's GPU, if it has started one.
pub fn started() -> Option<&'static Host> {
    HOST.get()?.ok().filter(|_| !FORKED.load(Relaxed))
}

/// The process's GPU, if it is of the caller's vendor. With `start`, it is started if need be.
pub fn host(hip: bool, start: bool) -> Result<&'static Host> {
    Code::NotInitialized.unless(!FORKED.load(Relaxed) && (start || HOST.get().is_some()))?;
    let host = (*HOST.get_or_init(|| {
        let started = PROCESS.start(hip);
        started
            .inspect_err(|error| PROCESS.failed(error))
            .map_err(|_| Code::NotInitialized)
    }))?;
    if is_amd(host.gpu()) != hip {
        let (api, name) = (if hip { "HIP" } else { "CUDA" }, host.gpu().name);
        PROCESS.tell_once(
            Weight::Note,
            format!("{api} finds no device, since the GPU is {name}; see --gpu"),
        );
        return Err(Code::NoDevice);
    }
    Ok(host)
}

/// Reads the settings again, for a test runner that has changed how launches are timed, checked or
/// recorded. It starts no GPU.
pub fn reload() -> Result {
    let settings = PROCESS.folder.as_deref().and_then(read_settings);
    let settings = settings.ok_or(Code::InvalidValue)?;
    if settings.interruptible {
        super::interrupt::intercept();
    }
    *lock(&PROCESS.settings) = settings.into();
    lock(&PROCESS.noted).clear();
    let changed = started().map_or(Ok(()), |host| host.change_mode(PROCESS.options()?));
    changed
        .inspect_err(|error| PROCESS.failed(error))
        .map_err(|_| Code::InvalidValue)
}

/// Says something once.
pub fn note(text: String) {
    PROCESS.tell_once(Weight::Note, text);
}

/// Says, once, why a call was refused.
pub fn refusal(text: String) {
    PROCESS.tell_once(Weight::Refusal, text);
}

/// Says, once, why the program cannot use the GPU.
pub fn hopeless(text: String) {
    PROCESS.tell_once(Weight::Hopeless, text);
}

/// Why a module was last turned down.
pub fn last_failure() -> String {
    PROCESS
        .last_failure
        .lock()
        .map(|text| text.clone())
        .unwrap_or_default()
}
