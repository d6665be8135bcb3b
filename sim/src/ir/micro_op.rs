//! The micro-ops.

use super::{Access, Async, AtomicOp, Control, Dst, Flag, FlagDst, HostCall, Matrix, Reg, Src};
use crate::alu::{AluOp, Out};

/// Whether a micro-op obeys the mask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// Once for each active lane, into vector registers.
    Lanes,
    /// Once, even with no active lane, from scalar sources into scalar registers. Only a guard
    /// that no lane passes stops it.
    Warp,
}

#[derive(Clone, Debug, PartialEq)]
pub enum MicroOp {
    Alu(Alu),
    /// Loads into `dst` and the registers after it. One or two bytes are extended to a word.
    Load {
        scope: Scope,
        access: Access,
        dst: Dst,
        signed: bool,
    },
    /// Where lanes store to one address, the highest lane's value stays.
    Store {
        access: Access,
        data: [Src; 4],
    },
    /// Lanes take their turns in rising order. `dst` and the register after it get the old value.
    /// One of 8 bytes in local memory is refused.
    Atomic {
        access: Access,
        op: AtomicOp,
        dst: Dst,
        operand: [Src; 2],
        expected: [Src; 2],
    },
    /// An atomic exchange of 16 bytes, which with `expected` happens only where it finds that. `dst`
    /// and the three registers after it get the old value.
    WideExchange {
        access: Access,
        dst: Dst,
        operand: [Src; 4],
        expected: Option<[Src; 4]>,
    },
    /// A memory fence at device scope or wider. Narrower ones need no micro-op.
    Fence,
    /// Any function of three flags, by a table as in [`Logic`](crate::alu::Logic). With
    /// [`Scope::Warp`] it writes every bit.
    FlagLogic {
        scope: Scope,
        table: u8,
        src: [Flag; 3],
        dst: FlagDst,
    },
    /// Passes over so many of the instruction's next micro-ops, if no bit of the flag is set. It
    /// never passes over control flow.
    Skip {
        unless: Flag,
        ops: u32,
    },
    /// Ends the warp's slice at its next jump. For loops that only wait for another warp.
    GiveWay,
    CrossLane(CrossLane),
    Indexed(Indexed),
    Matrix(Matrix),
    Async(Async),
    Control(Control),
    Host(HostCall),
    /// Stops the launch, for the given reason, when a warp reaches it.
    Unsupported(Box<str>),
}

/// A [lane operation](crate::alu) with its operands. Those past its shape are unused.
#[derive(Clone, Debug, PartialEq)]
pub struct Alu {
    pub op: AluOp,
    pub scope: Scope,
    pub dst: [Dst; 2],
    pub src: [Src; 6],
    pub flags_in: [Flag; 2],
    pub flags_out: [FlagDst; 2],
}

impl Alu {
    /// An op with no flags, and nothing for the operands that are not given.
    pub fn new(op: impl Into<AluOp>, scope: Scope, dst: &[Dst], src: &[Src]) -> Alu {
        let mut alu = Alu {
            op: op.into(),
            scope,
            dst: [None; 2],
            src: [Src::ZERO; 6],
            flags_in: [Flag::FALSE; 2],
            flags_out: [FlagDst::Discard; 2],
        };
        alu.dst[..dst.len()].copy_from_slice(dst);
        alu.src[..src.len()].copy_from_slice(src);
        alu
    }

    /// Its results, if all its operands are immediates.
    pub(crate) fn constant(&self) -> Option<Out> {
        let mut words = [0; 6];
        for (word, src) in words.iter_mut().zip(self.src) {
            *word = src.as_imm()?;
        }
        let is_constant = self
            .flags_in
            .iter()
            .all(|flag| matches!(flag, Flag::Const(_)));
        is_constant.then(|| {
            self.op
                .eval(words, self.flags_in.map(|flag| flag == Flag::TRUE))
        })
    }

    /// Sets the flags read, which are otherwise false.
    pub fn reading(&mut self, flags: &[Flag]) -> &mut Alu {
        debug_assert!(flags.len() <= self.op.shape().flags_in, "{:?}", self.op);
        self.flags_in[..flags.len()].copy_from_slice(flags);
        self
    }

    /// Sets the flags written, which are otherwise discarded.
    pub fn writing(&mut self, flags: &[FlagDst]) -> &mut Alu {
        debug_assert!(flags.len() <= self.op.shape().flags_out, "{:?}", self.op);
        self.flags_out[..flags.len()].copy_from_slice(flags);
        self
    }
}

/// What a lane gets from a source lane that is not active.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Inactive {
    /// Whatever that lane's register holds.
    Read,
    Zero,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum VoteTest {
    Any,
    All,
    /// All or none.
    Same,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reduction {
    Add,
    Min {
        signed: bool,
    },
    Max {
        signed: bool,
    },
    And,
    Or,
    Xor,
    /// The least or greatest f32, as [`FloatMinMax`](crate::alu::FloatMinMax) has it. With
    /// `keep_nan`, any NaN gives the canonical one; without, only nothing but NaNs does.
    FloatExtreme {
        max: bool,
        keep_nan: bool,
    },
}

/// Operations that move values between lanes. Lane numbers wrap at the warp's width. A `dst` that
/// gets one value for the warp may be scalar, or vector, where the active lanes get it. A vector
/// `value` that is read in inactive lanes must have no [cleared](Src::cleared) bits.
#[derive(Clone, Debug, PartialEq)]
pub enum CrossLane {
    /// Each active lane takes `value` from lane `from`.
    Pull {
        dst: Dst,
        value: Src,
        from: Src,
        inactive: Inactive,
    },
    /// Each active lane takes `value` from the lane that `from` lists for it. Where that is `None`
    /// or inactive, it takes its own `otherwise`. Lanes outside `enabled` take their own
    /// `disabled`. `valid` tells which lanes were enabled and had an active source.
    Pattern {
        dst: Dst,
        value: Src,
        from: Box<[Option<u8>]>,
        otherwise: Src,
        enabled: u64,
        disabled: Src,
        valid: FlagDst,
    },
    /// Within each 16 lanes, transposes elements of 4, 6, 8 or 16 `bits`. A lane has two registers of
    /// them, or three of 6 bits. Taken lane after lane they are the rows of a matrix with 16 columns,
    /// and each lane gets one column.
    Transpose { dst: Reg, rows: Reg, bits: u8 },
    /// Each active lane sends `value` to lane `to`. The highest sender wins, and active lanes with
    /// no sender get 0.
    Push { dst: Dst, value: Src, to: Src },
    /// `value` in the given lane, active or not. `None` is the lowest active lane, or else lane 0.
    Read {
        dst: Dst,
        value: Src,
        lane: Option<Src>,
    },
    /// Writes a scalar `value` to one lane, active or not.
    Write { dst: Reg, value: Src, lane: Src },
    /// `ballot` gets the low word of the active lanes' flags. `result` gets the test's outcome, in
    /// every bit with [`Scope::Warp`].
    Vote {
        scope: Scope,
        test: VoteTest,
        flag: Flag,
        ballot: Dst,
        result: FlagDst,
    },
    /// Combines `value` over the active lanes.
    Reduce { dst: Dst, op: Reduction, value: Src },
    /// Each active lane gets the low word of the mask of active lanes with its own 64-bit `value`.
    Match { dst: Dst, value: [Src; 2] },
}

/// A move from or to register `base + index`, for a scalar `index`. It obeys the mask if `base` is
/// a vector register. An index of `count` or more reads `base`, and writes nothing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Indexed {
    Read {
        dst: Reg,
        base: Reg,
        count: u16,
        index: Src,
    },
    Write {
        value: Src,
        base: Reg,
        count: u16,
        index: Src,
    },
}
