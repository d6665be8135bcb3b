//! What atomics compute.

use super::{AluOp, FloatAdd, FloatMinMax, HalfFma, HalfMinMax, In, LaneOp, MinMaxNan};
use crate::ir::AtomicOp;
use crate::num::{FloatType, Flush, Precision, widen};

impl AtomicOp {
    /// Calls `run` with this operation and width, as constants if they are among the commonest.
    #[inline(always)]
    pub(crate) fn specialise(self, wide: bool, mut run: impl FnMut(AtomicOp, bool)) {
        match (self, wide) {
            (AtomicOp::Add, false) => run(AtomicOp::Add, false),
            (AtomicOp::CompareExchange, false) => run(AtomicOp::CompareExchange, false),
            (AtomicOp::FloatAdd(mode), false) if mode == mode.plain() => {
                run(AtomicOp::FloatAdd(mode.plain()), false)
            }
            (AtomicOp::FloatAdd(mode), false) if mode == mode.flushing() => {
                run(AtomicOp::FloatAdd(mode.flushing()), false)
            }
            _ => run(self, wide),
        }
    }

    /// The value that an atomic leaves. Unless it is `wide`, operands have zeros above their
    /// word, and the result's high word means nothing.
    #[inline(always)]
    pub(crate) fn result(self, wide: bool, old: u64, x: u64, expected: u64) -> u64 {
        let precision = if wide { Precision::F64 } else { Precision::F32 };
        let key =
            |value: u64, signed: bool| value ^ u64::from(signed) << if wide { 63 } else { 31 };
        let words = if wide {
            [old, old >> 32, x, x >> 32, 0, 0]
        } else {
            [old, x, 0, 0, 0, 0]
        };
        let float = |op: AluOp| op.eval(words.map(|word| word as u32), [false; 2]).value();
        let nan = MinMaxNan::Signaling;
        match self {
            AtomicOp::Exchange => x,
            AtomicOp::CompareExchange => {
                if old == expected {
                    x
                } else {
                    old
                }
            }
            AtomicOp::FloatCompareExchange { flush } => {
                let ty = if wide { FloatType::F64 } else { FloatType::F32 };
                let value = |bits| widen(bits, ty, Flush::all_if(flush));
                if value(old) == value(expected) {
                    x
                } else {
                    old
                }
            }
            AtomicOp::ExchangeIfMarked if key(x, true) < x => key(x, true),
            AtomicOp::ExchangeIfMarked => old,
            AtomicOp::Insert => old & !expected | x,
            AtomicOp::SubFrom => x.wrapping_sub(old),
            AtomicOp::Wrap => old.checked_sub(expected).unwrap_or(old.wrapping_add(x)),
            AtomicOp::Add => old.wrapping_add(x),
            AtomicOp::Sub => old.wrapping_sub(x),
            AtomicOp::Min { signed } => key(key(old, signed).min(key(x, signed)), signed),
            AtomicOp::Max { signed } => key(key(old, signed).max(key(x, signed)), signed),
            AtomicOp::And => old & x,
            AtomicOp::Or => old | x,
            AtomicOp::Xor => old ^ x,
            AtomicOp::Increment => {
                if old >= x {
                    0
                } else {
                    old + 1
                }
            }
            AtomicOp::Decrement => {
                if old == 0 || old > x {
                    x
                } else {
                    old - 1
                }
            }
            AtomicOp::Arrive => {
                let count = ((old >> 32) as u32).wrapping_add(1);
                let again = if count << 1 == 0 {
                    (old as u32 | 1 << 30) & !(1 << 31)
                } else {
                    0
                };
                u64::from(count | again) << 32 | old & 0xffff_ffff
            }
            AtomicOp::FloatAdd(mode) => FloatAdd { precision, mode }
                .eval(In {
                    words: words.map(|word| word as u32),
                    flags: [false; 2],
                    host_fma: false,
                    may_defer: false,
                })
                .value(),
            AtomicOp::FloatMin(mode) => float(
                FloatMinMax {
                    precision,
                    max: false,
                    nan,
                    mode,
                }
                .into(),
            ),
            AtomicOp::FloatMax(mode) => float(
                FloatMinMax {
                    precision,
                    max: true,
                    nan,
                    mode,
                }
                .into(),
            ),
            AtomicOp::HalfExtreme { brain, max } => float(
                HalfMinMax {
                    brain,
                    max,
                    keep_nan: false,
                    flush: false,
                }
                .into(),
            ),
            AtomicOp::HalfAdd { brain, mode } => {
                let ones = if brain { 0x3f80_3f80 } else { 0x3c00_3c00 };
                AluOp::from(HalfFma {
                    brain,
                    mode,
                    relu: false,
                })
                .eval([old as u32, ones, x as u32, 0, 0, 0], [false; 2])
                .value()
            }
        }
    }
}
