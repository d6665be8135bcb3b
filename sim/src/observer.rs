//! Watching a kernel's micro-ops as they run. Only code that was bound to be observed pays for it.

use crate::AccessKind;
use crate::check::{Running, Touch};
use crate::ir::{Access, Instruction, Program, Sharing};
use crate::machine::{Arrival, Pause, Span};

/// A micro-op that is about to run. Both numbers are indices into its [`Program`].
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Site {
    pub instruction: u32,
    pub micro_op: u32,
    /// The lanes that do it. Lane 0 stands for the warp in an operation that is done once.
    pub lanes: u64,
}

/// A driver lends one to the [`Context`](crate::machine::Context) for as long as a warp runs.
pub(crate) trait Observer {
    /// A load, store or atomic, with an address for every lane of the warp. It may yet fault.
    fn access(&mut self, site: Site, access: &Access, kind: AccessKind, addresses: &[u64]);

    /// A fence, or an asynchronous or matrix operation.
    fn operation(&mut self, site: Site);

    /// Global memory that the last operation touches.
    fn reach(&mut self, address: u64, bytes: u32);

    /// The size of the last operation, where only running it tells.
    fn product(&mut self, product: ProductSize);

    /// Shared or tensor memory that it touches.
    fn span(&mut self, _span: &Span) {}

    /// With [`Probes::values`], in place of [`Self::access`].
    fn touch(&mut self, _touch: &Touch, _warp: &mut Running) {}

    /// Likewise before any other micro-op that may read undefined bits.
    fn tainted(&mut self, _site: Site, _warp: &mut Running) {}

    /// Likewise beside an instruction whose guard has some.
    fn tainted_guard(&mut self, _site: Site, _warp: &mut Running) {}

    /// Lanes make the call that is this instruction, or with none, return from their latest.
    fn link(&mut self, _lanes: u64, _call: Option<u32>) {}

    fn event(&mut self, _event: Event) {}
}

/// What orders warps. Those of clusters and slices come only from the canonical driver.
#[derive(Clone, Copy)]
pub(crate) enum Event {
    /// The cluster with this number starts, or goes on after it [gave way](Event::GaveWay).
    Cluster(u64),
    GaveWay,
    /// A slice starts.
    Warp {
        rank: u32,
        number: u32,
    },
    /// Its end has taken effect, and leaves these warps of its block `ready`.
    Settled {
        pause: Pause,
        arrival: Arrival,
        ready: u64,
    },
    /// The warp `signals` the phase barrier at this address, by arriving or by starting work that will.
    /// Or else it finds a phase complete.
    Phase {
        barrier: u32,
        is_odd: bool,
        signals: bool,
    },
    /// With [`Probes::values`], an instruction's part in that.
    Orders(Sharing),
}

/// An observer that is lent to a whole launch, which then runs on one thread.
#[derive(Clone, Copy)]
pub(crate) struct Lent(pub *mut dyn Observer);

// SAFETY: the launch has one thread, so only that one follows the pointer.
unsafe impl Sync for Lent {}

/// How much work a matrix product is for one block.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ProductSize {
    /// Rows times columns, times the bits in a row of A.
    pub bit_products: u64,
    pub multiply_adds: u64,
    /// What it reads of A and of B from shared memory.
    pub shared_bytes: [u32; 2],
}

/// How a program is bound to be observed.
#[derive(Clone, Copy)]
pub(crate) struct Probes {
    /// Picks the instructions that run only as the first of a slice of length zero.
    pub gated: fn(&Program, &Instruction) -> bool,
    /// Whether to follow undefined bits, and to tell of calls to the host as operations.
    pub values: bool,
}
