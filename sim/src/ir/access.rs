//! Memory accesses.

use super::Src;
use crate::num::FloatMode;

/// Where a block's shared memory appears among generic addresses. The window is 4 GiB.
pub const SHARED_WINDOW: u64 = 0x1000 << 32;
/// Where a thread's local memory appears among generic addresses. The window is 4 GiB.
pub const LOCAL_WINDOW: u64 = 0x1001 << 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Global,
    /// A block's own. Generic addresses reach those of the cluster's other blocks too.
    Shared,
    /// Private to a thread: its stack or scratch.
    Local,
    /// One of the launch's constant banks. For a fixed offset, [`Src::constant`] is cheaper.
    Constant(u8),
    /// Shared or local inside their windows, and global elsewhere.
    Generic,
}

impl Space {
    /// Whether addresses have 64 bits. In other spaces the first byte's address wraps at 32 bits.
    pub const fn is_wide(self) -> bool {
        matches!(self, Space::Global | Space::Generic)
    }
}

/// The address `lane + uniform + offset`. Both parts have 64 bits, low word first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Address {
    pub space: Space,
    pub lane: [Src; 2],
    /// Must be scalar.
    pub uniform: [Src; 2],
    pub offset: i32,
}

/// What an access outside the memory that exists does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Bounds {
    Fault,
    /// Word by word, reads give 0 and writes are dropped. Under [`Space::Generic`] this holds for
    /// shared memory only, and the rest faults.
    Ignore,
    /// Only the first byte must exist, and the words past the end are undefined. For loads that
    /// compilers widen.
    FirstByte,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub address: Address,
    /// 1, 2, or a multiple of 4: up to 16 for a lane, and up to 64 for a warp.
    pub bytes: u8,
    /// The address must be a multiple of this power of two, or the access faults.
    pub align: u8,
    pub bounds: Bounds,
    /// Whether other blocks may race with it by right: volatile, relaxed, acquire or release at
    /// device scope or wider. It then waits for its block's turn. Atomics always do.
    pub strong: bool,
}

/// Global memory that every launch has, and that does not change while it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ReadOnly {
    /// Words of a constant bank. It is a multiple of 4.
    pub address: [Src; 2],
    pub bytes: u32,
}

impl ReadOnly {
    /// Whether an access is certainly inside it, and cannot fault.
    pub(crate) fn holds(&self, access: &Access) -> bool {
        let Address {
            space,
            lane,
            uniform,
            offset,
        } = access.address;
        let needed = if access.bounds == Bounds::FirstByte {
            1
        } else {
            access.bytes.into()
        };
        (space, lane, uniform, access.strong)
            == (Space::Global, [Src::ZERO; 2], self.address, false)
            && access.align <= 4
            && u32::try_from(offset)
                .is_ok_and(|at| at.is_multiple_of(4) && at + needed <= self.bytes)
    }
}

/// A read-modify-write of 4 or 8 bytes, between the `old` value and the operand `x`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Exchange,
    /// Stores `x` if `old` equals the expected value.
    CompareExchange,
    /// Stores `x` if `old` equals the expected value as a float. With `flush`, subnormals are zeros.
    FloatCompareExchange {
        flush: bool,
    },
    /// Stores `x` without its top bit, if it has that bit.
    ExchangeIfMarked,
    /// `old & !expected | x`.
    Insert,
    Add,
    Sub,
    /// `x - old`.
    SubFrom,
    /// `if old >= expected { old - expected } else { old + x }`, unsigned.
    Wrap,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    And,
    Or,
    Xor,
    /// `if old >= x { 0 } else { old + 1 }`, unsigned.
    Increment,
    /// `if old == 0 || old > x { x } else { old - 1 }`, unsigned.
    Decrement,
    /// An arrival at a barrier of two words. The high one counts up until its top bit changes, and
    /// then starts again from the low one, a negative count in 30 bits.
    Arrive,
    /// An operation of f32 or f64, by size.
    FloatAdd(FloatMode),
    FloatMin(FloatMode),
    FloatMax(FloatMode),
    /// Two f16 additions, or two bf16 ones with `brain`, in one word.
    HalfAdd {
        brain: bool,
        mode: FloatMode,
    },
    /// Two minima or maxima likewise, which ignore a NaN beside a number.
    HalfExtreme {
        brain: bool,
        max: bool,
    },
}
