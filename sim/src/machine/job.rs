//! One launch, as all its host threads see it.

use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::Lines;
use super::stepper::Cues;
use crate::bind::Code;
use crate::check::Allowance;
use crate::memory::{Memory, Rights, Running, SLACK, racy};
use crate::observer::Lent;
use crate::schedule::Baton;
use crate::{Bank, Launch, Monitor};

pub(crate) struct Job<'a> {
    pub code: &'a Code,
    pub launch: &'a Launch,
    pub memory: &'a Memory,
    pub running: Running<'a>,
    pub monitor: &'a Monitor,
    /// The clusters before this one have been run some other way.
    pub first: u64,
    /// The earliest ticket that has stopped the launch. Work on later ones is wasted.
    pub stopped_at: AtomicU64,
    pub baton: Baton,
    pub allowance: Allowance,
    pub observer: Option<Lent>,
    /// Where a timed run notes what it does, if it is to be stepped through.
    pub cues: Option<&'a Cues>,
    /// How many allocations its blocks have freed, each in its turn.
    pub(super) frees: AtomicU64,
    /// Aligned copies of the constant banks, with slack, made for the accesses that index them.
    banks: OnceLock<Vec<OnceLock<Lines>>>,
}

impl<'a> Job<'a> {
    pub fn new(
        code: &'a Code,
        launch: &'a Launch,
        memory: &'a Memory,
        monitor: &'a Monitor,
    ) -> Job<'a> {
        Job {
            code,
            launch,
            memory,
            running: memory.begin_launch(),
            monitor,
            first: 0,
            stopped_at: AtomicU64::new(u64::MAX),
            baton: Baton::default(),
            observer: None,
            cues: None,
            allowance: Allowance::new(launch.limits),
            frees: AtomicU64::new(0),
            banks: OnceLock::new(),
        }
    }

    #[inline]
    pub fn lanes(&self) -> usize {
        self.code.program.lanes as usize
    }

    /// The length and the place of a constant bank, which must only be read.
    pub(super) fn bank(&self, bank: u8) -> Option<(u64, *mut u8)> {
        let all = &self.launch.constants;
        let bytes = match all.get(usize::from(bank))? {
            Bank::Empty => return None,
            Bank::Bytes(bytes) => bytes,
            &Bank::Global { address, size } => {
                let span = self.memory.span(address, size.into(), Rights::Read).ok()?;
                // It stays mapped for as long as the launch runs.
                return Some((size.into(), span.as_ptr()));
            }
        };
        let copies = self.banks.get_or_init(|| vec![OnceLock::new(); all.len()]);
        let lines = copies[usize::from(bank)].get_or_init(|| {
            let mut lines = Lines::new(bytes.len() + SLACK, 0);
            // SAFETY: the lines are at least that long.
            unsafe { (lines.start().cast::<u8>()).copy_from(bytes.as_ptr(), bytes.len()) };
            lines
        });
        Some((bytes.len() as u64, lines.0.as_ptr().cast_mut().cast()))
    }

    /// A word of a constant bank, with zeros for the bytes past its end.
    pub fn bank_word(&self, bank: u8, offset: u32) -> u32 {
        let places: [usize; 4] = std::array::from_fn(|at| offset as usize + at);
        u32::from_le_bytes(match self.launch.constants.get(usize::from(bank)) {
            Some(Bank::Bytes(bytes)) => places.map(|at| bytes.get(at).copied().unwrap_or(0)),
            _ => {
                let (size, start) = self.bank(bank).unwrap_or_default();
                // SAFETY: the byte is in the bank.
                let read = |at: usize| unsafe { racy::read_byte(start.add(at)) };
                places.map(|at| if (at as u64) < size { read(at) } else { 0 })
            }
        })
    }

    pub fn frees(&self) -> u64 {
        self.frees.load(Relaxed)
    }

    /// Whether work on `ticket` should end.
    #[inline]
    pub fn must_stop(&self, ticket: u64) -> bool {
        self.stopped_at.load(Relaxed) < ticket || self.interruption().is_some()
    }
}
