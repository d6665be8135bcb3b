//! Registers, sources and flags.

/// A 32-bit register. The numbering is the front end's own, and gaps in it cost nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Reg {
    /// One word for each lane.
    Vector(u16),
    /// One word for the warp.
    Scalar(u16),
    /// The low (0) or high (1) word of the mask of active lanes, a scalar register like any
    /// other. Under a guard it reads as the lanes that passed the guard, and must not be written.
    Active(u16),
    /// A vector register that dies with its instruction.
    VectorTemp(u16),
    /// A scalar register that dies with its instruction.
    ScalarTemp(u16),
}

impl Reg {
    /// The register `count` places after this one.
    pub const fn plus(self, count: u16) -> Reg {
        match self {
            Reg::Vector(n) => Reg::Vector(n + count),
            Reg::Scalar(n) => Reg::Scalar(n + count),
            Reg::Active(n) => Reg::Active(n + count),
            Reg::VectorTemp(n) => Reg::VectorTemp(n + count),
            Reg::ScalarTemp(n) => Reg::ScalarTemp(n + count),
        }
    }

    /// Whether each lane has its own word.
    pub const fn is_vector(self) -> bool {
        matches!(self, Reg::Vector(_) | Reg::VectorTemp(_))
    }

    /// Whether it dies with its instruction.
    pub const fn is_temporary(self) -> bool {
        matches!(self, Reg::VectorTemp(_) | Reg::ScalarTemp(_))
    }

    /// Its kind, from 0 to 3, and its number.
    pub(crate) fn slot(self) -> (usize, usize) {
        match self {
            Reg::Vector(n) => (0, n.into()),
            Reg::Scalar(n) | Reg::Active(n) => (1, n.into()),
            Reg::VectorTemp(n) => (2, n.into()),
            Reg::ScalarTemp(n) => (3, n.into()),
        }
    }
}

/// A value that the machine supplies. Axes are 0 to 2 for x to z.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Special {
    /// Per lane: its number in the warp.
    Lane,
    /// Per lane: its thread's place in the block.
    Thread(u8),
    /// The block's place in the grid.
    Block(u8),
    /// The block's number in its cluster.
    Rank,
    /// The warp's number in the block.
    Warp,
    /// The multiprocessor that the block is said to run on.
    Multiprocessor,
    /// The low (0) or high (1) word of a clock of cycles. Untimed, it follows the warp's instructions
    /// and sleeps.
    Clock(u8),
    /// The same for a clock of fixed rate, which differs only in a timed run.
    Time(u8),
    /// The low (0) or high (1) word of the mask of lanes that have not exited.
    Live(u8),
    /// How many threads voted true at the last barrier that this warp passed.
    BarrierVotes,
    /// How many threads arrived at that barrier.
    BarrierVoters,
}

impl Special {
    /// Whether each lane has its own word.
    pub const fn is_vector(self) -> bool {
        matches!(self, Special::Lane | Special::Thread(_))
    }
}

/// Where a source's bits come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Value {
    Reg(Reg),
    Imm(u32),
    /// The word at a byte offset in one of the launch's constant banks, or 0 past its end.
    /// It is as cheap as an immediate.
    Const {
        bank: u8,
        offset: u32,
    },
    Special(Special),
}

/// A 32-bit source, which reads as `(value & !clear) ^ flip`. Wider values are several sources,
/// low word first. Any source fits any operand: a scalar one is the same in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Src {
    pub value: Value,
    pub clear: u32,
    pub flip: u32,
}

impl Src {
    pub const ZERO: Src = Src::imm(0);
    const SIGN: u32 = 1 << 31;

    pub const fn new(value: Value) -> Src {
        Src {
            value,
            clear: 0,
            flip: 0,
        }
    }

    pub(crate) fn is_clock(&self) -> bool {
        matches!(
            self.value,
            Value::Special(Special::Clock(_) | Special::Time(_))
        )
    }

    pub const fn imm(bits: u32) -> Src {
        Src::new(Value::Imm(bits))
    }

    /// The two words of a 64-bit immediate.
    pub const fn imm64(bits: u64) -> [Src; 2] {
        [Src::imm(bits as u32), Src::imm((bits >> 32) as u32)]
    }

    pub const fn constant(bank: u8, offset: u32) -> Src {
        Src::new(Value::Const { bank, offset })
    }

    /// This source with `bits` flipped. It is free on all but scalar registers.
    pub const fn flipped(self, bits: u32) -> Src {
        Src {
            flip: self.flip ^ bits,
            ..self
        }
    }

    /// This source with `bits` cleared. On a register it costs one more handler call.
    pub const fn cleared(self, bits: u32) -> Src {
        Src {
            value: self.value,
            clear: self.clear | bits,
            flip: self.flip & !bits,
        }
    }

    /// The bitwise complement.
    pub const fn inverted(self) -> Src {
        self.flipped(!0)
    }

    /// The negation of an f32, or of an f64 whose high word this is.
    pub const fn float_neg(self) -> Src {
        self.flipped(Src::SIGN)
    }

    /// The magnitude of an f32, or of an f64 whose high word this is.
    pub const fn float_abs(self) -> Src {
        self.cleared(Src::SIGN)
    }

    /// The value, if it is an immediate.
    pub const fn as_imm(self) -> Option<u32> {
        match self.value {
            Value::Imm(bits) => Some((bits & !self.clear) ^ self.flip),
            _ => None,
        }
    }

    /// Whether lanes can differ.
    pub const fn is_vector(self) -> bool {
        match self.value {
            Value::Reg(reg) => reg.is_vector(),
            Value::Special(special) => special.is_vector(),
            Value::Imm(_) | Value::Const { .. } => false,
        }
    }
}

impl From<Reg> for Src {
    fn from(reg: Reg) -> Src {
        Src::new(Value::Reg(reg))
    }
}

impl From<Special> for Src {
    fn from(special: Special) -> Src {
        Src::new(Value::Special(special))
    }
}

/// A destination. `None` discards the result.
pub type Dst = Option<Reg>;

/// One bit for each lane. It takes one scalar register in a warp of 32 lanes, and that register and
/// the next in a warp of 64.
///
/// A flag that is uniform by nature has all its bits equal, so it also serves as a lane mask:
/// [`Scope::Warp`](super::Scope::Warp) operations write such flags, and read bit 0.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Flag {
    Const(bool),
    Reg { reg: Reg, invert: bool },
}

impl Flag {
    pub const TRUE: Flag = Flag::Const(true);
    pub const FALSE: Flag = Flag::Const(false);
    /// The active lanes.
    pub const ACTIVE: Flag = Flag::of(Reg::Active(0));

    pub const fn of(reg: Reg) -> Flag {
        Flag::Reg { reg, invert: false }
    }

    /// Those that it takes in a warp of so many `lanes`.
    pub(crate) fn registers(self, lanes: u32) -> impl Iterator<Item = Reg> {
        let (first, count) = match self {
            Flag::Const(_) => (Reg::Scalar(0), 0),
            Flag::Reg { reg, .. } => (reg, lanes as u16 / 32),
        };
        (0..count).map(move |at| first.plus(at))
    }
}

impl std::ops::Not for Flag {
    type Output = Flag;

    fn not(self) -> Flag {
        match self {
            Flag::Const(value) => Flag::Const(!value),
            Flag::Reg { reg, invert } => Flag::Reg {
                reg,
                invert: !invert,
            },
        }
    }
}

/// Where a flag goes, and what becomes of the bits of inactive lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FlagDst {
    Discard,
    /// Inactive lanes keep their bits.
    Merge(Reg),
    /// Inactive lanes get 0.
    Replace(Reg),
}

impl FlagDst {
    pub const fn reg(self) -> Option<Reg> {
        match self {
            FlagDst::Discard => None,
            FlagDst::Merge(reg) | FlagDst::Replace(reg) => Some(reg),
        }
    }
}
