//! Runs a fuzzer's cases. A seed decides all of a case, and its input is left in a file.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::Duration;
use std::{env, fs, io, process, thread};

use fastrand::Rng;
use warpsim::Result;

use crate::allocator;

/// In a long run, a case that takes more CPU time fails.
const SLOW: Duration = Duration::from_secs(2);
/// After so many seconds of CPU time, or ten times as many in all, a case is taken to hang.
const HANG: u64 = 60;
/// A long run tells how far it is this often, in CPU time.
const NEWS: Duration = Duration::from_secs(60);

/// What became of a case that was not refused, for the tally.
pub type Ending = Result<String>;

pub struct Case {
    pub random: Rng,
    folder: PathBuf,
}

impl Case {
    /// Writes a file of the case, which is still there after a crash.
    pub fn save(&self, name: &str, bytes: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.join(name);
        fs::write(&path, bytes).unwrap();
        path
    }

    pub fn pick<'a, T>(&mut self, choices: &'a [T]) -> &'a T {
        &choices[self.random.usize(..choices.len())]
    }

    pub fn one_in(&mut self, count: u32) -> bool {
        self.random.u32(..count) == 0
    }
}

pub fn die(why: &str) -> ! {
    // The test runner would keep what `eprintln` writes.
    _ = writeln!(io::stderr(), "{why}");
    process::abort()
}

fn setting(name: &str) -> Option<u64> {
    env::var(name).ok().map(|number| number.parse().unwrap())
}

/// One thread's CPU time.
#[derive(Clone, Copy)]
struct Clock(libc::clockid_t);

impl Clock {
    fn of_this_thread() -> Self {
        let mut clock = 0;
        // SAFETY: the thread is alive, and the result has its place.
        unsafe { libc::pthread_getcpuclockid(libc::pthread_self(), &mut clock) };
        Self(clock)
    }

    fn read(self) -> Duration {
        let (tv_sec, tv_nsec) = (0, 0);
        let mut time = libc::timespec { tv_sec, tv_nsec };
        // SAFETY: the result has its place.
        unsafe { libc::clock_gettime(self.0, &mut time) };
        Duration::new(time.tv_sec as u64, time.tv_nsec as u32)
    }
}

/// Ends the process when the next seed does not come.
fn watch(name: &str, clock: Clock, seeds: &Receiver<u64>) {
    let (mut seed, mut start, mut waited) = (0, clock.read(), 0);
    loop {
        match seeds.recv_timeout(Duration::from_secs(1)) {
            Ok(next) => (seed, start, waited) = (next, clock.read(), 0),
            Err(RecvTimeoutError::Timeout) => waited += 1,
            Err(RecvTimeoutError::Disconnected) => return,
        }
        if (clock.read() - start).as_secs() > HANG || waited > 10 * HANG {
            die(&format!("{name}: seed {seed} hangs"));
        }
    }
}

/// Runs `cases` of them, or for `READERS_SECONDS` of CPU time, from the seed `READERS_SEED` on.
pub fn fuzz(name: &str, cases: u64, run: impl Fn(&mut Case) -> Ending) {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("readers");
    let first = setting("READERS_SEED").unwrap_or(0);
    let folder = folder.join(format!("{name}-{first}"));
    fs::create_dir_all(&folder).unwrap();
    let budget = setting("READERS_SECONDS").map(Duration::from_secs);
    let (clock, (sender, seeds)) = (Clock::of_this_thread(), mpsc::channel());
    let (mut tally, mut failures) = (BTreeMap::<String, u64>::new(), BTreeSet::new());
    let (start, mut news, owned) = (clock.read(), NEWS, name.to_owned());
    thread::spawn(move || watch(&owned, clock, &seeds));
    for seed in first.. {
        sender.send(seed).unwrap();
        let (random, folder) = (Rng::with_seed(seed), folder.clone());
        let mut case = Case { random, folder };
        case.save("seed", seed.to_string());
        allocator::reset();
        let before = clock.read();
        let ending = catch_unwind(AssertUnwindSafe(|| run(&mut case)));
        let (taken, spent) = (clock.read() - before, clock.read() - start);
        let failure = match &ending {
            Err(panic) => (panic.downcast_ref().cloned())
                .or(panic.downcast_ref().map(|text: &&str| text.to_string())),
            Ok(_) => (budget.is_some() && taken > SLOW).then(|| format!("it takes {taken:.1?}")),
        };
        // Numbers differ from one failure to the next of its kind.
        let kind = |text: &String| text.replace(|c: char| c.is_ascii_digit(), "");
        if let Some(failure) = failure.filter(|it| failures.insert(kind(it))) {
            println!("{name}: seed {seed} FAILS: {failure}");
        }
        let ending = ending.map_or("failed".into(), |it| it.unwrap_or("refused".into()));
        *tally.entry(ending).or_default() += 1;
        let count = seed + 1 - first;
        let is_done = budget.map_or(count == cases, |budget| spent >= budget);
        if is_done || spent > news {
            println!("{name}: {count} cases in {spent:.0?} of CPU time: {tally:?}");
            news += NEWS;
        }
        if is_done {
            break;
        }
    }
    assert!(failures.is_empty(), "{failures:#?}");
    let is_sample = tally.values().sum::<u64>() >= cases;
    assert!(
        tally.len() > 1 || !is_sample,
        "the damage misses, or ruins every case: {tally:?}"
    );
}
