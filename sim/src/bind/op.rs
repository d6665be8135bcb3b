//! A micro-op bound to its handler, with its operands resolved to places in a warp.

use crate::alu::{AluOp, Move};
use crate::handlers::Run;
use crate::optimise::Scale;

/// A vector register's place, in units of 8 bytes so that the host scales it for free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct RowAt(pub u16);

/// A scalar register's or a constant's place, in words.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WordAt(pub u16);

/// A source, which reads as `row[lane] ^ word`. A vector register pairs with the word of its
/// modifier, and a scalar with the row of zeros, so one handler serves every kind of operand with no
/// branch.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct Source {
    pub row: RowAt,
    pub word: WordAt,
}

/// A flag's two words, and a mask that is all ones or zero: to invert a flag that is read, or to
/// keep the inactive bits of one that is written.
#[derive(Clone, Copy, Debug)]
#[repr(C)]
pub(crate) struct FlagAt {
    pub words: [WordAt; 2],
    pub modifier: i8,
}

/// The rows that every warp has, by number.
pub(crate) mod row {
    pub const ZERO: usize = 0;
    /// Takes discarded results.
    pub const SINK: usize = 1;
    pub const LANE: usize = 2;
    pub const THREAD: usize = 3;
    pub const FIXED: usize = 6;
}

/// The words that every warp has. Masks take two.
pub(crate) mod word {
    pub const ACTIVE: usize = 0;
    pub const ZERO: usize = 2;
    pub const SINK: usize = 3;
    /// The active lanes from before a guard.
    pub const SAVED: usize = 4;
    /// The lanes that passed the guard.
    pub const GUARDED: usize = 6;
    pub const BLOCK: usize = 8;
    pub const WARP: usize = 11;
    pub const MULTIPROCESSOR: usize = 12;
    pub const VOTES: usize = 13;
    pub const VOTERS: usize = 14;
    /// These three are brought up to date only for an instruction that reads them.
    pub const CLOCK: usize = 15;
    pub const LIVE: usize = 17;
    pub const TIME: usize = 19;
    pub const RANK: usize = 21;
    pub const FIXED: usize = 22;
}

#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Op {
    pub run: Run,
    pub src: [Source; 8],
    /// Rows or words, as the handler knows.
    pub dst: [u16; 4],
    pub flags_in: [FlagAt; 3],
    pub flags_out: [FlagAt; 2],
    pub alu: AluOp,
    /// An access's size, and the address bits that its fast path needs clear.
    pub bytes: u8,
    pub low_bits: u8,
    pub scale: Option<Scale>,
    /// An access's offset, or how many ops a jump moves by.
    pub offset: i32,
    /// An access's window, a jump's instruction, or a place in one of the kernel's lists.
    pub index: u32,
    /// Where its registers start in [`Code::registers`](super::Code::registers).
    pub registers: u32,
    /// The instruction and the micro-op that it came from, by index.
    pub instruction: u32,
    pub micro_op: u32,
}

impl Source {
    pub const ZERO: Source = Source {
        row: RowAt(0),
        word: WordAt(word::ZERO as u16),
    };
}

impl FlagAt {
    pub const FALSE: FlagAt = FlagAt {
        words: [WordAt(word::ZERO as u16); 2],
        modifier: 0,
    };
    pub const SINK: FlagAt = FlagAt {
        words: [WordAt(word::SINK as u16); 2],
        modifier: 0,
    };

    /// One of the fixed masks.
    pub const fn fixed(at: usize) -> FlagAt {
        FlagAt {
            words: [WordAt(at as u16), WordAt(at as u16 + 1)],
            modifier: 0,
        }
    }
}

impl Op {
    pub fn new(run: Run) -> Op {
        Op {
            run,
            src: [Source::ZERO; 8],
            dst: [0; 4],
            flags_in: [FlagAt::FALSE; 3],
            flags_out: [FlagAt::SINK; 2],
            alu: Move.into(),
            bytes: 0,
            low_bits: 0,
            scale: None,
            offset: 0,
            index: 0,
            registers: 0,
            instruction: 0,
            micro_op: 0,
        }
    }
}
