//! What a timed launch counts.

use std::ops::AddAssign;

use super::model::PIPES;

macro_rules! reasons {
    ($($(#[$doc:meta])* $reason:ident = $name:literal,)*) => {
        /// What a warp does in a cycle.
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
        pub enum Reason {
            $($(#[$doc])* $reason,)*
        }

        impl Reason {
            pub const ALL: &[Reason] = &[$(Reason::$reason),*];

            /// As Nsight Compute has it.
            pub fn name(self) -> &'static str {
                [$($name),*][self as usize]
            }
        }
    };
}

reasons! {
    /// It issues.
    #[default]
    Selected = "selected",
    /// It could, and another does.
    NotSelected = "not_selected",
    /// The last instruction's stall count.
    Wait = "wait",
    /// A counter that global or local memory holds.
    LongScoreboard = "long_scoreboard",
    /// Any other counter.
    ShortScoreboard = "short_scoreboard",
    MathPipeThrottle = "math_pipe_throttle",
    /// The queue for shared memory, shuffles and constants is full.
    MioThrottle = "mio_throttle",
    /// The same for global and local memory.
    LgThrottle = "lg_throttle",
    /// The register banks are behind.
    DispatchStall = "dispatch_stall",
    Barrier = "barrier",
    /// A fence.
    Membar = "membar",
    /// Asynchronous matrix products.
    Gmma = "gmma",
    Sleeping = "sleeping",
    BranchResolving = "branch_resolving",
    /// The instruction cache missed.
    NoInstruction = "no_instruction",
    /// The constant cache missed for an operand.
    ImcMiss = "imc_miss",
}

/// One instruction's counts, over all warps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Issues {
    /// The cycles that warps spent with it as their next, by [`Reason`].
    pub cycles: [u64; Reason::ALL.len()],
    /// Passes over shared memory's banks, and how many of them conflicts added.
    pub passes: u64,
    pub conflicts: u64,
    /// The pieces of 32 bytes of global or local memory that it touched.
    pub sectors: u64,
}

impl Issues {
    pub fn issued(&self) -> u64 {
        self.cycles[Reason::Selected as usize]
    }
}

impl AddAssign<&Issues> for Issues {
    fn add_assign(&mut self, other: &Issues) {
        add(&mut self.cycles, &other.cycles);
        self.passes += other.passes;
        self.conflicts += other.conflicts;
        self.sectors += other.sectors;
    }
}

fn add(sums: &mut [u64], more: &[u64]) {
    sums.iter_mut()
        .zip(more)
        .for_each(|(sum, more)| *sum += more);
}

/// Sums over multiprocessors, which come out the same however host threads share those out.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Counts {
    /// By index in the program.
    pub instructions: Vec<Issues>,
    /// The cycles that each of the model's [pipes](super::Model::pipes) was taken for.
    pub pipes: [u64; PIPES],
    /// The same for the L1's data path, not counting shared memory.
    pub l1_cycles: u64,
    /// The sectors that loads asked it for, and those that it lacked.
    pub l1_sectors: u64,
    pub l1_misses: u64,
    pub matrix_multiply_adds: u64,
}

impl AddAssign<&Counts> for Counts {
    fn add_assign(&mut self, other: &Counts) {
        let both = self.instructions.iter_mut().zip(&other.instructions);
        both.for_each(|(sum, more)| *sum += more);
        add(&mut self.pipes, &other.pipes);
        self.l1_cycles += other.l1_cycles;
        self.l1_sectors += other.l1_sectors;
        self.l1_misses += other.l1_misses;
        self.matrix_multiply_adds += other.matrix_multiply_adds;
    }
}

/// What passed through the memory that multiprocessors share.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Traffic {
    /// Through the first shared cache, and the part of its reads that it lacked.
    pub l2_read_bytes: u64,
    pub l2_written_bytes: u64,
    pub l2_missed_bytes: u64,
    pub dram_read_bytes: u64,
    pub dram_written_bytes: u64,
    /// How long that cache's slices were busy on average, the busiest of them, and DRAM.
    pub l2_cycles: f64,
    pub busiest_slice_cycles: f64,
    pub dram_cycles: f64,
}
