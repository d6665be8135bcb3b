//! Runs lane operations: for all lanes at once, for the warp, or a lane at a time.

use std::marker::PhantomData;

use super::{Handler, Handlers, Next, Run, Step, handler};
use crate::alu::{AluOp, In, LaneOp, Out, Shape, Variant, VariantVisitor};
use crate::bind::op::Source;
use crate::ir::Scope;
use crate::simd::{Row, Simd, lanes_of};

/// What is known of an op's sources, which spares a hot variant half its loads.
const ANY: u8 = 0;
/// All are rows with no modifier.
const ROWS: u8 = 1;
/// The first is, and the second is scalar; or the other way round.
const ROW_WORD: u8 = 2;
const WORD_ROW: u8 = 3;

fn form_of(sources: &[Source]) -> u8 {
    let (is_row, is_word) = (
        |it: &Source| it.word == Source::ZERO.word,
        |it: &Source| it.row == Source::ZERO.row,
    );
    match sources {
        _ if sources.iter().all(is_row) => ROWS,
        [first, second, ..] if is_row(first) && is_word(second) => ROW_WORD,
        [first, second, ..] if is_word(first) && is_row(second) => WORD_ROW,
        [only] if is_word(only) => WORD_ROW,
        _ => ANY,
    }
}

pub(crate) fn choose(
    handlers: Handlers,
    op: AluOp,
    scope: Scope,
    sources: &[Source],
    uses_flags: bool,
) -> Run {
    struct Choose(Handlers, Scope, u8);

    impl VariantVisitor for Choose {
        type Output = Run;

        fn visit<V: Variant>(self) -> Run {
            let Choose(handlers, scope, form) = self;
            if scope == Scope::Warp {
                return handlers.of::<Once<V>>();
            }
            let special = if const { V::IS_HOT } {
                match form {
                    ROWS => handlers.tuned::<AllLanes<V, true, ROWS>>(),
                    ROW_WORD => handlers.tuned::<AllLanes<V, true, ROW_WORD>>(),
                    WORD_ROW => handlers.tuned::<AllLanes<V, true, WORD_ROW>>(),
                    _ => None,
                }
            } else {
                None
            };
            special.unwrap_or_else(|| handlers.of::<AllLanes<V, true, ANY>>())
        }
    }

    // A scalar handler always has flags, which cost it next to nothing.
    op.variant(
        uses_flags && scope == Scope::Lanes,
        Choose(handlers, scope, form_of(sources)),
    )
    .unwrap_or_else(|| {
        tracing::trace!(?op, ?scope, uses_flags, "no variant fits");
        match scope {
            Scope::Lanes => handlers.of::<EachLane>(),
            Scope::Warp => handlers.of::<AnyOnce>(),
        }
    })
}

#[inline(always)]
fn fixed<V: Variant>(op: AluOp) -> V::Op {
    // SAFETY: `choose` picked the variant from this op.
    V::fixed(unsafe { V::inside(op).unwrap_unchecked() })
}

/// All ones for true.
#[inline(always)]
fn wide_flag(flag: bool) -> u32 {
    u32::from(flag).wrapping_neg()
}

/// The `QUICK` one leaves a warp with a rare case in it to the other.
struct AllLanes<V, const QUICK: bool, const FORM: u8>(PhantomData<V>);

impl<V: Variant, const QUICK: bool, const FORM: u8> Handler for AllLanes<V, QUICK, FORM> {
    const VECTORISED: bool = true;

    #[inline(always)]
    fn run<S: Simd, const W: usize>(mut step: Step<S, W>) -> Next {
        let op = fixed::<V>(step.op.alu);
        let shape = op.shape();
        let mut flags_in = [Row::<S, W>::splat(0); 2];
        for at in 0..if V::FLAGS { shape.flags_in } else { 0 } {
            flags_in[at] = Row::spread(step.flag(at));
        }
        let [mut low, mut high, mut first, mut second, mut deferred] = [Row::<S, W>::splat(0); 5];
        for lane in 0..W {
            let word = |at| match (FORM, at) {
                _ if at >= shape.sources => 0,
                (ROWS, _) | (ROW_WORD, 0) | (WORD_ROW, 1) => step.row(step.op.src[at].row.0)[lane],
                (ROW_WORD, 1) | (WORD_ROW, 0) => step.scalar(at),
                _ => step.lane(at, lane),
            };
            let out = op.eval(In {
                words: [word(0), word(1), word(2), word(3), word(4), word(5)],
                flags: [flags_in[0][lane] != 0, flags_in[1][lane] != 0],
                host_fma: S::HAS_FMA,
                may_defer: QUICK && V::Op::DEFERS,
            });
            [low[lane], high[lane]] = out.words;
            [first[lane], second[lane]] = [wide_flag(out.flags[0]), wide_flag(out.flags[1])];
            deferred[lane] = wide_flag(out.deferred);
        }
        if const { QUICK && V::Op::DEFERS } && deferred.any_set(step.mask) {
            let mask = step.mask;
            return step.hand_to::<AllLanes<V, false, ANY>>(mask);
        }
        let dst = step.op.dst;
        if shape.results > 0 {
            step.write(dst[0], &low);
        }
        if shape.results > 1 {
            step.write(dst[1], &high);
        }
        if V::FLAGS && shape.flags_out > 0 {
            step.set_flag(0, first.top_bits());
        }
        if V::FLAGS && shape.flags_out > 1 {
            step.set_flag(1, second.top_bits());
        }
        step.next()
    }
}

handler! {
    scalar EachLane |mut step| {
        let (op, flags_in) = (step.op, [step.flag(0), step.flag(1)]);
        let (shape, mut flags_out) = (op.alu.shape(), [0; 2]);
        for lane in lanes_of(step.mask) {
            let words = std::array::from_fn(|at| step.lane(at, lane));
            let out = op.alu.eval(words, flags_in.map(|flag| flag >> lane & 1 != 0));
            for at in 0..shape.results {
                step.row_mut(op.dst[at])[lane] = out.words[at];
            }
            for (mask, flag) in flags_out.iter_mut().zip(out.flags) {
                *mask |= u64::from(flag) << lane;
            }
        }
        for (at, &mask) in flags_out.iter().enumerate().take(shape.flags_out) {
            step.set_flag(at, mask);
        }
        step.next()
    }
}

/// Runs an operation on scalar operands.
#[inline(always)]
fn once<S: Simd, const W: usize>(
    mut step: Step<S, W>,
    shape: Shape,
    eval: impl Fn([u32; 6], [bool; 2]) -> Out,
) -> Next {
    let op = step.op;
    let word = |at| {
        if at < shape.sources {
            step.scalar(at)
        } else {
            0
        }
    };
    let flag = |at: usize| {
        at < shape.flags_in
            && (step.word(op.flags_in[at].words[0]) ^ op.flags_in[at].modifier as u32) & 1 != 0
    };
    let out = eval(
        [word(0), word(1), word(2), word(3), word(4), word(5)],
        [flag(0), flag(1)],
    );
    for at in 0..shape.results {
        step.set_word(op.dst[at], out.words[at]);
    }
    for at in 0..shape.flags_out {
        step.set_whole_flag(op.flags_out[at], u64::from(out.flags[at]).wrapping_neg());
    }
    step.next()
}

struct Once<V>(PhantomData<V>);

impl<V: Variant> Handler for Once<V> {
    #[inline(always)]
    fn run<S: Simd, const W: usize>(step: Step<S, W>) -> Next {
        let op = fixed::<V>(step.op.alu);
        once(step, op.shape(), |words, flags| {
            op.eval(In {
                words,
                flags,
                host_fma: false,
                may_defer: false,
            })
        })
    }
}

handler! {
    scalar AnyOnce |step| {
        let op = step.op.alu;
        once(step, op.shape(), |words, flags| op.eval(words, flags))
    }
}
