//! What orders the accesses of different threads. Only the [checks](crate::check) read this.

/// Among which threads an access is atomic.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strength {
    /// None, unless it is an atomic or is [strong](super::Access::strong): then all.
    #[default]
    Usual,
    /// Those of its own block.
    Block,
}

/// One instruction's part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sharing {
    pub strength: Strength,
    /// Whether it orders the earlier accesses of the warp's lanes before their later ones.
    pub joins_lanes: bool,
    /// Whether it shows earlier stores to the asynchronous units that read shared memory.
    pub fences_proxy: bool,
    /// Whether it brings earlier stores to where every block can read them, as a [fence](super::MicroOp::Fence) does.
    pub completes_stores: bool,
}

/// An architecture's part.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Coherence {
    /// Whether a warp's lanes can drift apart, so that only [some instructions](Sharing::joins_lanes) order them.
    pub lanes_drift: bool,
    /// Whether an atomic store differs from a plain one, which reaches other blocks only through its
    /// writer's [fence](super::MicroOp::Fence). If not, its reader's fence will do as well.
    pub marks_stores: bool,
}
