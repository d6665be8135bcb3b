//! Which operations are on floats, and the first to make a NaN.

use std::collections::HashMap;

use warpsim_sim::alu::AluOp;
use warpsim_sim::ir::{Alu, Matrix, MicroOp, Reg, Src, Usage, Value};
use warpsim_sim::num::{FloatType, Precision};
use warpsim_sim::stepper::{Stepper, WarpId};

use super::terms::{Multiplied, type_of};
use crate::Result;
use crate::debug::place::{Place, Thread};
use crate::debug::{Debugger, Words};
use crate::number::{Type, members};
use crate::replay::{Code, lanes_of_next};

fn of_float(ty: FloatType) -> Type {
    match ty {
        FloatType::F16 => Type::F16,
        FloatType::Bf16 => Type::BF16,
        FloatType::F32 => Type::F32,
        FloatType::F64 => Type::F64,
    }
}

/// The type of all the sources of float arithmetic. Those of 16 bits are mostly two to a word.
pub fn sources(op: AluOp) -> Option<Type> {
    let precision = match op {
        AluOp::FloatAdd(it) => it.precision,
        AluOp::FloatMul(it) => it.precision,
        AluOp::FloatFma(it) => it.precision,
        AluOp::Approximate(it) => it.precision,
        AluOp::DivideScale(it) => it.precision,
        AluOp::DivideFuse(it) => it.precision,
        AluOp::DivideFixup(it) => it.precision,
        AluOp::FloatMinMax(it) => it.precision,
        AluOp::FloatCompare(it) => it.precision,
        AluOp::FloatMad(_) | AluOp::Interpolate(_) | AluOp::FloatPack(_) => Precision::F32,
        AluOp::FloatToFloat(it) => return Some(of_float(it.from)),
        AluOp::HalfFma(it) => return Some(if it.brain { Type::BF16 } else { Type::F16 }),
        AluOp::HalfArithmetic(it) => return Some(if it.brain { Type::BF16 } else { Type::F16 }),
        _ => return None,
    };
    Some(if precision == Precision::F64 {
        Type::F64
    } else {
        Type::F32
    })
}

/// The type of a micro-op's result, if that is a float.
pub fn result(op: &MicroOp) -> Option<Type> {
    let ty = match op {
        MicroOp::Alu(alu) => match alu.op {
            AluOp::FloatToFloat(it) => of_float(it.to),
            AluOp::IntToFloat(it) => of_float(it.to),
            AluOp::FloatPack(_) | AluOp::FloatCompare(_) => return None,
            op => sources(op)?,
        },
        MicroOp::Matrix(Matrix::Product(it)) => type_of(it.arithmetic.d),
        MicroOp::Matrix(Matrix::Listed(it)) => type_of(it.arithmetic.d),
        MicroOp::Matrix(Matrix::Blocks(it)) => type_of(it.arithmetic.d),
        _ => return None,
    };
    ty.is_float().then_some(ty)
}

/// Float arithmetic in each lane, by which of its sources to read when.
struct Arithmetic {
    ty: Type,
    /// Temporaries have their values only afterwards, and other sources only before.
    early: Vec<Src>,
    late: Vec<Src>,
    results: Vec<Src>,
}

impl Arithmetic {
    fn of(alu: &Alu) -> Option<Arithmetic> {
        let ty = sources(alu.op)?;
        let words = ty.bytes.div_ceil(4) as usize;
        let skipped = match alu.op {
            // These make NaNs that a division's last step discards, or that are no results.
            AluOp::DivideScale(_)
            | AluOp::FloatToFloat(_)
            | AluOp::FloatPack(_)
            | AluOp::FloatCompare(_) => return None,
            AluOp::DivideFixup(_) => words,
            _ => 0,
        };
        let is_temporary = |src: &Src| {
            matches!(
                src.value,
                Value::Reg(Reg::VectorTemp(_) | Reg::ScalarTemp(_))
            )
        };
        let values = alu.src[skipped..alu.op.shape().sources].chunks(words);
        let (late, early): (Vec<_>, Vec<_>) = values.partition(|it| it.iter().any(is_temporary));
        let results = alu.dst[..alu.op.shape().results].iter();
        Some(Arithmetic {
            ty,
            early: early.concat(),
            late: late.concat(),
            results: results.map(|it| it.map(Src::from)).collect::<Option<_>>()?,
        })
    }

    /// The lanes that have a NaN in these words, and those that have an infinity.
    fn odd_lanes(&self, stepper: &Stepper, warp: WarpId, words: &[Src]) -> [u64; 2] {
        let (mut odd, ty) = ([0; 2], self.ty);
        let exponent = ty.exponent_mask();
        for parts in words.chunks(ty.bytes.div_ceil(4) as usize) {
            let row = |src| stepper.row(warp, src).unwrap_or([0; 64]);
            let (low, high) = (row(parts[0]), parts.get(1).map_or([0; 64], |&src| row(src)));
            for (lane, (low, high)) in low.into_iter().zip(high).enumerate() {
                let bits = u64::from(high) << 32 | u64::from(low);
                for bits in [bits, bits >> 16]
                    .into_iter()
                    .take(1 + usize::from(ty.bytes == 2))
                {
                    if bits & exponent == exponent {
                        odd[usize::from(!ty.real(bits).is_nan())] |= 1 << lane;
                    }
                }
            }
        }
        odd
    }
}

/// A lane that has made a NaN from none, and whether its inputs were finite.
type Made = Option<(u32, bool)>;

/// Runs an instruction of arithmetic in each lane.
fn lanes_make_nan(stepper: &mut Stepper, lanes: u64, all: &[Arithmetic]) -> Made {
    let warp = stepper.machine().running();
    let before = Vec::from_iter(all.iter().map(|it| it.odd_lanes(stepper, warp, &it.early)));
    stepper.advance(1);
    let made = all.iter().zip(before).flat_map(|(it, before)| {
        let made = it.odd_lanes(stepper, warp, &it.results)[0] & lanes;
        // A temporary that is its own result has lost what it was.
        let late = Vec::from_iter(
            it.late
                .iter()
                .copied()
                .filter(|src| it.results.iter().all(|own| own.value != src.value)),
        );
        let after = (made != 0 && late.len() == it.late.len())
            .then(|| it.odd_lanes(stepper, warp, &late))?;
        let (new, infinite) = (made & !(before[0] | after[0]), before[1] | after[1]);
        members(new)
            .map(|lane| (lane, infinite >> lane & 1 == 0))
            .min_by_key(|it| !it.1)
    });
    made.min_by_key(|it| !it.1)
}

/// Runs an instruction with a matrix product.
fn product_makes_nan(stepper: &mut Stepper, code: &Code, index: u32, op: &Matrix) -> Made {
    let (warp, first_lane) = (
        stepper.machine().running(),
        lanes_of_next(stepper, code).1.trailing_zeros() % 64,
    );
    let rows = code
        .uses(index, Usage::Read)
        .flat_map(|it| Some((it.reg, stepper.row(warp, it.reg.into())?)));
    let rows = HashMap::<Reg, [u32; 64]>::from_iter(rows);
    let in_tensor = match op {
        Matrix::Tensor(_) => {
            Multiplied::new(stepper, warp, op).map_or(Vec::new(), |it| it.results())
        }
        _ => Vec::new(),
    };
    let cells = Vec::from_iter(in_tensor.iter().map(|place| place.get(stepper, 4)));
    stepper.advance(1);
    let product = Multiplied::new(stepper, warp, op)?;
    let types = product.arithmetic;
    let value = |place: Place, element, old: Option<u64>| {
        let ty = type_of(element);
        let kept = match place {
            Place::Register(Thread { lane, .. }, reg, byte) if rows.contains_key(&reg) => {
                let word = |at| {
                    rows.get(&reg.plus(at))
                        .map_or(0, |row| u64::from(row[lane as usize]))
                };
                Some((word(1) << 32 | word(0)) >> (8 * byte))
            }
            _ => old,
        };
        ty.real(kept.or_else(|| place.get(stepper, ty.bytes)).unwrap_or(0))
    };
    let d = type_of(types.d);
    let made = product
        .results()
        .into_iter()
        .enumerate()
        .flat_map(|(at, place)| {
            d.real(place.get(stepper, d.bytes)?)
                .is_nan()
                .then_some(())?;
            let c = product
                .accumulator(place)
                .map(|c| value(c, types.c, cells.get(at).copied().flatten()));
            let terms = (!c.is_some_and(f64::is_nan)).then(|| product.terms(place))??;
            let factors = terms.a.iter().map(|&it| value(it, types.a, None));
            let inputs = Vec::from_iter(
                factors
                    .chain(terms.b.iter().map(|&it| value(it, types.b, None)))
                    .chain(c),
            );
            let lane = if let Place::Register(thread, ..) = place {
                thread.lane
            } else {
                first_lane
            };
            (!inputs.iter().any(|it| it.is_nan()))
                .then(|| (lane, inputs.iter().all(|it| it.is_finite())))
        });
    made.min_by_key(|it| !it.1)
}

impl Debugger {
    pub(in crate::debug) fn first_nan(&mut self, _: Words) -> Result<()> {
        let mut first = None;
        for launch in 0..self.player.trace.launches.len() {
            let mut timeline = self.player.timeline(launch)?;
            timeline.limit_checkpoints(0);
            let code = timeline.code.clone();
            let product = |index: u32| {
                code.ops(index).iter().find_map(|op| match op {
                    MicroOp::Matrix(it)
                        if result(op).is_some() || matches!(it, Matrix::Tensor(_)) =>
                    {
                        Some(it)
                    }
                    _ => None,
                })
            };
            let of = |index| {
                let all = code.ops(index as u32).iter();
                Vec::from_iter(all.flat_map(|op| {
                    if let MicroOp::Alu(alu) = op {
                        Arithmetic::of(alu)
                    } else {
                        None
                    }
                }))
            };
            let all = Vec::from_iter((0..code.target.lines.len()).map(of));
            let strides =
                code.strides(|index| !all[index as usize].is_empty() || product(index).is_some());
            let found = timeline.run(u64::MAX, |stepper, most| {
                let (warp, time) = (stepper.machine().running(), stepper.machine().now());
                let index = stepper.next_instruction(warp).unwrap_or(0) as usize;
                if strides[index] > 0 {
                    stepper.advance(strides[index].min(most));
                    return None;
                }
                let (lane, is_finite) = match product(index as u32) {
                    Some(op) => product_makes_nan(stepper, &code, index as u32, op)?,
                    None => lanes_make_nan(stepper, lanes_of_next(stepper, &code).1, &all[index])?,
                };
                if is_finite || first.is_none() {
                    first = Some((launch, time, Thread { warp, lane }, is_finite));
                }
                is_finite.then_some(())
            })?;
            if found.is_some() {
                break;
            }
            self.player.finish(&mut timeline)?;
        }
        let Some((launch, time, thread, is_finite)) = first else {
            return self.or_say("No instruction makes a NaN from inputs that are numbers.");
        };
        self.open(launch)?;
        self.timeline.seek(time)?;
        self.focus = thread;
        self.say(match is_finite {
            true => "This is the first instruction to make a NaN from finite inputs.",
            false => "None makes a NaN from finite inputs. This is the first to make one from an infinity.",
        });
        self.show_location();
        Ok(())
    }
}
