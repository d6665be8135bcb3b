//! Runs a trace's launches again, and checks them against the recording.

mod checkpoints;
mod code;
mod event;
pub mod symbols;
mod timeline;
mod verify;

pub use code::{Code, Line, Open, Register, Target};
pub use event::{Event, Operand, Value, lanes_of_next};
pub use timeline::Timeline;

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::rc::Rc;
use std::str::FromStr;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use warpsim_sim::memory::{Allocation, Contents, PAGE, Page, Region, Snapshot};
use warpsim_sim::stepper::WarpId;
use warpsim_sim::timing::Chip;

use crate::file::{Buffer, Pages, Record, Trace};
use crate::{Error, Result, number};

/// The moment just before a warp of a launch executes an instruction, having executed `count`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Position {
    pub launch: usize,
    pub warp: WarpId,
    pub count: u64,
}

impl fmt::Display for Position {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let WarpId { block, warp } = self.warp;
        write!(f, "{}:{block}:{warp}:{}", self.launch, self.count)
    }
}

impl FromStr for Position {
    type Err = Error;

    fn from_str(text: &str) -> Result<Position> {
        let numbers: Result<Vec<_>> = text.split(':').map(number::parse).collect();
        match numbers.as_deref() {
            Ok(&[launch, block, warp @ ..64, count]) => Ok(Position {
                launch: launch as usize,
                warp: WarpId {
                    block,
                    warp: warp as u32,
                },
                count,
            }),
            _ => Err(input!(
                "`{text}` is no position: write LAUNCH:BLOCK:WARP:COUNT"
            )),
        }
    }
}

/// How replays run.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The most bytes of checkpoints and of earlier launches' results. With none, going back starts from the beginning.
    pub budget: usize,
    /// The most instructions between two checkpoints, while the budget lasts. Mostly time sets them closer.
    pub interval: u64,
    /// Set it to end what is being done with [`Error::Interrupted`], which clears it.
    pub interrupt: Arc<AtomicBool>,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings {
            budget: 1 << 30,
            interval: 1 << 22,
            interrupt: Arc::default(),
        }
    }
}

impl Settings {
    /// The part of the budget that is for results.
    fn results_budget(&self) -> usize {
        self.budget / 8
    }
}

/// Following a timed order takes about three bytes for each instruction. Longer launches have the canonical one.
const LONGEST_TIMED: u64 = 1 << 28;

/// What each launch that has differed from its recording is said to have done, until that is taken.
type Divergences = Rc<RefCell<Vec<String>>>;
/// A module's blob, a kernel's symbol, where the module was loaded, and whether it was timed.
type CodeKey = (u32, String, Vec<(u64, Option<u64>)>, bool);

/// Makes the [`Timeline`] of any launch of a trace.
pub struct Player {
    pub trace: Trace,
    pub settings: Settings,
    open: Open,
    codes: HashMap<CodeKey, Rc<Code>>,
    /// By launch and address: what it left there, and the later launch that starts from that.
    left: HashMap<(usize, u64), Contents>,
    heirs: HashMap<(usize, u64), usize>,
    /// What timed launches left in the caches, until the next has used that.
    chips: HashMap<usize, Chip>,
    /// For each launch, the earlier ones whose results it starts from, each with an address.
    providers: Vec<Vec<(usize, u64)>>,
    divergences: Divergences,
}

fn allocations(list: &[(u64, Option<u64>)]) -> Snapshot {
    let allocation = |&(bytes, address)| Allocation { bytes, address };
    Snapshot {
        allocations: list.iter().map(allocation).collect(),
        ..Snapshot::default()
    }
}

/// The timed launch whose caches this one found.
fn timed_before(record: &Record) -> Option<usize> {
    record.timing.as_ref()?.follows
}

impl Player {
    pub fn new(trace: Trace, open: Open, settings: Settings) -> Player {
        let (mut last, mut providers) = (HashMap::new(), Vec::<Vec<_>>::new());
        for (number, record) in trace.launches.iter().enumerate() {
            let provider = |buffer: &Buffer| {
                let before = last.insert(buffer.address, number);
                let needed = buffer.pages.iter().any(|run| matches!(run, Pages::Left(_)));
                Some((
                    before.filter(|&before| needed && before < number)?,
                    buffer.address,
                ))
            };
            providers.push(record.buffers.iter().filter_map(provider).collect());
        }
        let heirs = providers.iter().enumerate();
        let heirs = heirs.flat_map(|(heir, all)| all.iter().map(move |&it| (it, heir)));
        Player {
            heirs: heirs.collect(),
            chips: HashMap::new(),
            trace,
            settings,
            open,
            codes: HashMap::new(),
            left: HashMap::new(),
            providers,
            divergences: Rc::default(),
        }
    }

    /// How the launches that have been replayed to their end since the last call differ from the recording.
    pub fn take_divergences(&self) -> Vec<String> {
        self.divergences.take()
    }

    pub(crate) fn check_launch(&self, launch: usize) -> Result<()> {
        match self.trace.launches.len() {
            count if launch < count => Ok(()),
            count => Err(input!(
                "there is no launch {launch}: the last is {}",
                count - 1
            )),
        }
    }

    /// A launch's kernel.
    pub fn code(&mut self, launch: usize) -> Result<Rc<Code>> {
        self.check_launch(launch)?;
        let record = &self.trace.launches[launch];
        let (kernel, image) = (record.kernel.clone(), record.image.clone());
        let key = (record.module, kernel, image, record.timing.is_some());
        if !self.codes.contains_key(&key) {
            let target = (self.open)(&self.trace.blob(record.module)?, record)?;
            let code = Code::new(target, &allocations(&record.image), record.excuses_hazards)?;
            self.codes.insert(key.clone(), Rc::new(code));
        }
        Ok(self.codes[&key].clone())
    }

    /// A launch, stopped before its first instruction. Those whose results it needs are run first.
    pub fn timeline(&mut self, launch: usize) -> Result<Timeline> {
        self.check_launch(launch)?;
        let (mut needed, mut open) = (BTreeSet::new(), vec![launch]);
        while let Some(next) = open.pop() {
            let lacking = self.providers[next].iter();
            let lacking = lacking.filter(|it| !self.left.contains_key(it));
            let warming = timed_before(&self.trace.launches[next]);
            let warming = warming.filter(|before| !self.chips.contains_key(before));
            let lacking = lacking.map(|it| it.0).chain(warming);
            open.extend(lacking.filter(|&from| needed.insert(from)));
        }
        for earlier in needed {
            let mut timeline = self.start(earlier)?;
            self.finish(&mut timeline)?;
        }
        self.start(launch)
    }

    /// Runs a launch to its end, and keeps its results for later ones.
    pub fn finish(&mut self, timeline: &mut Timeline) -> Result<()> {
        timeline.seek(u64::MAX)?;
        let (number, results) = (timeline.number, timeline.snapshot().regions.into_iter());
        let results = results.map(|(at, contents)| ((number, at), contents));
        (self.left).extend(results.filter(|it| self.heirs.contains_key(&it.0)));
        let pages = self.left.values().flat_map(|it| it.pages.iter().flatten());
        if pages.map(|page| page.len()).sum::<usize>() > self.settings.results_budget() {
            self.left.retain(|key, _| self.heirs[key] > number);
        }
        Ok(())
    }

    fn start(&mut self, launch: usize) -> Result<Timeline> {
        let (code, record) = (self.code(launch)?, self.trace.launches[launch].clone());
        let mut memory = allocations(&record.allocations);
        memory.heap_index = record.heap_index;
        for buffer in &record.buffers {
            let contents = self.contents(launch, buffer)?;
            memory.regions.insert(buffer.address, contents);
        }
        let is_timed = record.timing.is_some() && record.instructions <= LONGEST_TIMED;
        let mut chip = code
            .target
            .model
            .as_ref()
            .filter(|_| is_timed)
            .map(|model| {
                let warm = timed_before(&record).and_then(|before| self.chips.remove(&before));
                warm.unwrap_or_else(|| Chip::new(code.target.gpu, model))
            });
        let timeline = Timeline::new(self, launch, code, memory, chip.as_mut())?;
        let is_needed = |heir: &Rc<Record>| timed_before(heir) == Some(launch);
        if let Some(chip) = chip.filter(|_| self.trace.launches[launch..].iter().any(is_needed)) {
            self.chips.retain(|&from, _| from < launch);
            self.chips.insert(launch, chip);
        }
        Ok(timeline)
    }

    fn contents(&self, launch: usize, buffer: &Buffer) -> Result<Contents> {
        let missing = || {
            input!(
                "the trace is damaged: it lacks the contents of {}",
                buffer.label
            )
        };
        let mut pages: Vec<Page> = Vec::new();
        for run in &buffer.pages {
            match *run {
                Pages::Zeros(count) => pages.resize(pages.len() + count as usize, None),
                Pages::Stored(first, count) => {
                    for number in first..first + count {
                        pages.push(Some(self.trace.blob(number)?.into()));
                    }
                }
                Pages::Left(count) => {
                    let mut providers = self.providers[launch].iter();
                    let provider = providers.find(|it| it.1 == buffer.address);
                    let left = provider.and_then(|it| self.left.get(it));
                    let left = left.ok_or_else(missing)?;
                    let wanted = pages.len()..pages.len() + count as usize;
                    pages.extend_from_slice(left.pages.get(wanted).ok_or_else(missing)?);
                }
            }
        }
        let fits = |(page, at): (&Page, u64)| {
            page.as_ref()
                .is_none_or(|page| page.len() as u64 == (buffer.size - at).min(PAGE as u64))
        };
        if !pages.iter().zip((0..).step_by(PAGE)).all(fits) {
            return Err(missing());
        }
        let region = Region {
            address: buffer.address,
            size: buffer.size,
            kind: buffer.kind,
            rights: buffer.rights,
            id: 0,
            label: buffer.label.clone().into(),
            freed: false,
        };
        Ok(Contents { region, pages })
    }
}
