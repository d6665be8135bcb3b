//! The elements that each result of a matrix product is made from, in every layout.

use warpsim_sim::ir::{
    BlockProduct, Factor, ListedProduct, Matrix, Plan, Product, Reg, RowLayout, Src, TensorFactor,
    TensorProduct, Value,
};
use warpsim_sim::matrix::{Arithmetic, Element, Tile};
use warpsim_sim::stepper::{Stepper, WarpId};

use crate::debug::place::{Place, Store, Thread};
use crate::number::Type;

/// What a row of A stores, in a product into tensor memory.
const TENSOR_WORDS: usize = 8;

/// `c + a[0] * b[0] + ..`. Elements of less than a byte are listed by their bytes. A sparse A has
/// half as many as B.
#[derive(Default)]
pub struct Terms {
    pub a: Vec<Place>,
    pub b: Vec<Place>,
    /// Scale factors and sparsity metadata, by name.
    pub others: Vec<(&'static str, Place)>,
}

pub fn type_of(element: Element) -> Type {
    let name = match element {
        Element::Tf32 => "f32".into(),
        Element::S32 => "i32".into(),
        Element::S8 => "i8".into(),
        Element::E3M2 | Element::E2M3 | Element::E2M1 => "b8".into(),
        _ => format!("{element:?}").replace("Uz", "fnuz"),
    };
    Type::named(&name).unwrap_or(Type::bits(1))
}

/// How many registers `reg` is after `first`.
pub fn distance(first: Option<Reg>, reg: Reg) -> Option<usize> {
    (0..256).position(|at| first.is_some_and(|first| first.plus(at) == reg))
}

/// A product that a warp has just run, or is about to if its operands are not temporaries.
pub struct Multiplied<'s, 'a> {
    stepper: &'s Stepper<'a>,
    warp: WarpId,
    form: Form<'s>,
    pub arithmetic: Arithmetic,
}

#[derive(Clone, Copy)]
enum Form<'s> {
    Fragments(&'s Product),
    Listed(&'s ListedProduct),
    Blocks(&'s BlockProduct),
    Tensor(&'s TensorProduct, Plan),
}

/// Where a result in tensor memory is in its matrix.
struct Cell {
    block: u64,
    /// Of tensor memory.
    row: u64,
    /// Those of A, of this block's part of D, and of the whole of it.
    line: usize,
    own_column: usize,
    column: usize,
}

impl<'s, 'a> Multiplied<'s, 'a> {
    pub fn new(stepper: &'s Stepper<'a>, warp: WarpId, op: &'s Matrix) -> Option<Self> {
        let (form, arithmetic) = match op {
            Matrix::Product(it) => (Form::Fragments(it), it.arithmetic),
            Matrix::Listed(it) => (Form::Listed(it), it.arithmetic),
            Matrix::Blocks(it) => (Form::Blocks(it), it.arithmetic),
            Matrix::Tensor(it) => {
                let words = it
                    .descriptor
                    .map(|src| stepper.source(warp, src, 0).unwrap_or(0));
                let plan = (it.planner.plan)(words).ok()?;
                (Form::Tensor(it, plan), plan.arithmetic)
            }
            Matrix::Arrange { .. } | Matrix::Transpose { .. } => return None,
        };
        Some(Multiplied {
            stepper,
            warp,
            form,
            arithmetic,
        })
    }

    fn word(&self, src: Src) -> u32 {
        self.stepper.source(self.warp, src, 0).unwrap_or(0)
    }

    fn lane(&self, reg: Reg, lane: usize) -> Place {
        let (warp, lane) = (self.warp, lane as u32);
        Place::Register(Thread { warp, lane }, reg, 0)
    }

    /// The elements in some words, where `word` gives each.
    fn elements(element: Element, words: usize, word: impl Fn(usize) -> Place) -> Vec<Place> {
        let bytes = (0..4 * words).step_by(element.bits().div_ceil(8));
        bytes.map(|at| word(at / 4).plus(at as u64 % 4)).collect()
    }

    /// A line of a matrix in a block's shared memory.
    fn tile(
        &self,
        block: u64,
        (descriptor, transposed): ([Src; 2], bool),
        element: Element,
        (line, words): (usize, usize),
    ) -> Vec<Place> {
        let [low, high] = descriptor.map(|src| u64::from(self.word(src)));
        let Ok(tile) = Tile::decode("descriptor", high << 32 | low, transposed) else {
            return Vec::new();
        };
        let addresses = (0..32 * words / element.bits()).map(|k| tile.element(element, line, k));
        let mut places =
            Vec::from_iter(addresses.map(|at| Place::Memory(Store::Shared(block), at.into())));
        places.dedup();
        places
    }

    /// The place of every element of D.
    pub fn results(&self) -> Vec<Place> {
        let (lanes, regs): (usize, Vec<Reg>) = match self.form {
            Form::Fragments(it) => (
                32,
                (0..it.registers()[2])
                    .flat_map(|at| Some(it.d?.plus(at)))
                    .collect(),
            ),
            Form::Listed(it) => (
                32,
                (0..it.operands[3].1)
                    .flat_map(|at| Some(it.operands[3].0?.plus(at)))
                    .collect(),
            ),
            Form::Blocks(it) => (64, it.d.clone()),
            Form::Tensor(it, plan) => {
                let first = u64::from(self.word(it.d) & 0xffff);
                let columns = first..512.min(first + u64::from(plan.columns));
                let rows = self
                    .blocks(it)
                    .flat_map(|block| (0..128).map(move |row| (block, row)));
                let all = rows.flat_map(|(block, row)| {
                    columns.clone().map(move |at| Place::tensor(block, row, at))
                });
                return all.collect();
            }
        };
        let of_lane = |lane| {
            Self::elements(self.arithmetic.d, regs.len(), |at| {
                self.lane(regs[at], lane)
            })
        };
        (0..lanes).flat_map(of_lane).collect()
    }

    /// The element of C that goes into a result, if any does.
    pub fn accumulator(&self, result: Place) -> Option<Place> {
        let counts = |flag| {
            self.stepper
                .flag(self.warp, flag)
                .is_some_and(|it| it & 1 != 0)
        };
        let (thread, reg, byte) = match (self.form, result) {
            (Form::Tensor(it, _), _) => return counts(it.accumulate).then_some(result),
            (_, Place::Register(thread, reg, byte)) => (thread, reg, byte),
            _ => return None,
        };
        let own = match self.form {
            Form::Fragments(it) if counts(it.accumulate) => it.c?.plus(distance(it.d, reg)? as u16),
            Form::Blocks(it) => it.c[it.d.iter().position(|&it| it == reg)?]?,
            Form::Listed(it) => return self.listed_place(it, 2, self.listed(it, result)?.1.c),
            _ => return None,
        };
        Some(Place::Register(thread, own, byte))
    }

    /// `None` if the place is no result.
    pub fn terms(&self, result: Place) -> Option<Terms> {
        match (self.form, result) {
            (Form::Fragments(it), Place::Register(thread, reg, byte)) => {
                self.of_fragments(it, distance(it.d, reg)?, thread.lane as usize, byte)
            }
            (Form::Blocks(it), Place::Register(thread, reg, _)) => {
                self.of_blocks(it, reg, thread.lane as usize)
            }
            (Form::Listed(it), _) => {
                let (part, own) = self.listed(it, result)?;
                let line = |operand, places: &[u16]| {
                    Vec::from_iter(
                        places
                            .iter()
                            .flat_map(|&at| self.listed_place(it, operand, at)),
                    )
                };
                let part = &it.parts[part];
                Some(Terms {
                    a: line(0, &part.rows[usize::from(own.row)]),
                    b: line(1, &part.columns[usize::from(own.column)]),
                    others: Vec::new(),
                })
            }
            (Form::Tensor(it, plan), _) => {
                Some(self.of_tensor(it, &plan, self.cell(it, &plan, result)?))
            }
            _ => None,
        }
    }

    /// Whether it writes to a place in tensor memory.
    pub fn writes(&self, place: Place) -> bool {
        matches!(self.form, Form::Tensor(it, plan) if self.cell(it, &plan, place).is_some())
    }

    fn named(
        &self,
        name: &'static str,
        src: Src,
        lanes: impl Iterator<Item = usize>,
    ) -> Vec<(&'static str, Place)> {
        match src.value {
            Value::Reg(reg) => lanes.map(|lane| (name, self.lane(reg, lane))).collect(),
            _ => Vec::new(),
        }
    }

    fn of_fragments(&self, it: &Product, own: usize, lane: usize, byte: u8) -> Option<Terms> {
        let Arithmetic { a, b, d, .. } = self.arithmetic;
        let (halves, per_half) = (usize::from(it.rows / 8), d.bits() / 16);
        let odd = (4 * (own % per_half) + usize::from(byte)) / (d.bits() / 8);
        let row = own / per_half % halves * 8 + lane / 4;
        let column = own / per_half / halves * 8 + lane % 4 * 2 + odd;
        let line = |factor, element: Element, (line, halves), first_line, words| match factor {
            Factor::Registers(None) => Vec::new(),
            Factor::Registers(Some(first)) => Self::elements(element, words, |word| {
                let planes = element.bits().div_ceil(32);
                let fragment = word / planes / 4 * halves + line / 8;
                let reg = Reg::plus(first, (fragment * planes + word % planes) as u16);
                self.lane(reg, line % 8 * 4 + word / planes % 4)
            }),
            Factor::Shared {
                descriptor,
                transposed,
            } => self.tile(
                self.warp.block,
                (descriptor, transposed),
                element,
                (first_line + line, words),
            ),
        };
        let (words, mut others) = (usize::from(it.words), Vec::new());
        if let Some(sparsity) = it.sparsity {
            others.extend(self.named("metadata", sparsity.metadata, row % 8 * 4..row % 8 * 4 + 4));
        }
        if self.arithmetic.scaling.is_some() {
            others.extend(self.named(
                "scales of A",
                it.scales[0],
                [row % 8 * 4 + row / 8].into_iter(),
            ));
            others.extend(self.named("scales of B", it.scales[1], [4 * column].into_iter()));
        }
        (own < it.registers()[2].into()).then(|| Terms {
            a: line(
                it.a,
                a,
                (row, halves),
                self.warp.warp as usize % 4 * 16,
                words,
            ),
            b: line(
                it.b,
                b,
                (column, 1),
                0,
                words << u32::from(it.sparsity.is_some()),
            ),
            others,
        })
    }

    fn of_blocks(&self, it: &BlockProduct, reg: Reg, lane: usize) -> Option<Terms> {
        let (size, lines) = (usize::from(it.size), it.results.len());
        let planes = self.arithmetic.d.bits() / 32;
        let own = it.d.iter().position(|&it| it == reg)? / planes * planes;
        let has =
            |&(d, from): &(u8, u8)| usize::from(d) == own && lane.wrapping_sub(from.into()) < size;
        let row = it.results.iter().position(has)?;
        let column = row / size * size + lane - usize::from(it.results[row].1);
        let lanes = |line| (line..64).step_by(lines);
        let line = |regs: &[Reg], element, line| {
            let runs = regs.chunks(if regs.len() == 6 { 6 } else { 4 });
            let runs = runs.flat_map(|run| lanes(line).map(move |lane| (run, lane)));
            let words =
                runs.flat_map(|(run, lane)| run.iter().map(move |&reg| self.lane(reg, lane)));
            let words = Vec::from_iter(words);
            Self::elements(element, words.len(), |at| words[at])
        };
        let mut others = Vec::from_iter(
            it.metadata
                .into_iter()
                .flat_map(|src| self.named("metadata", src, lanes(row))),
        );
        if self.arithmetic.scaling.is_some() {
            others.extend(self.named("scales of A", it.scales[0], lanes(row)));
            others.extend(self.named("scales of B", it.scales[1], lanes(column)));
        }
        Some(Terms {
            a: line(&it.a, self.arithmetic.a, row),
            b: line(&it.b, self.arithmetic.b, column),
            others,
        })
    }

    fn listed_place(&self, it: &ListedProduct, operand: usize, index: u16) -> Option<Place> {
        let Arithmetic { a, b, c, d, .. } = self.arithmetic;
        let byte = usize::from(index) * [a, b, c, d][operand].bits() / 8;
        let reg = it.operands[operand].0?.plus((byte / 128) as u16);
        Some(self.lane(reg, byte / 4 % 32).plus(byte as u64 % 4))
    }

    fn listed(
        &self,
        it: &ListedProduct,
        result: Place,
    ) -> Option<(usize, warpsim_sim::ir::ListedResult)> {
        it.parts.iter().enumerate().find_map(|(at, part)| {
            let mut results = part.results.iter();
            Some((
                at,
                *results.find(|own| self.listed_place(it, 3, own.d) == Some(result))?,
            ))
        })
    }

    /// Those that a product into tensor memory works on.
    fn blocks(&self, it: &TensorProduct) -> impl Iterator<Item = u64> {
        let (launch, own) = (self.stepper.launch(), self.warp.block);
        let (rank, paired) = (launch.cluster_of(own).1 as u32, u32::from(it.paired));
        (rank & !paired..=rank | paired).map(move |rank| launch.peer(own, rank))
    }

    fn cell(&self, it: &TensorProduct, plan: &Plan, place: Place) -> Option<Cell> {
        let (block, row, column) = place.in_tensor()?;
        let (d, member) = (self.word(it.d), self.blocks(it).position(|it| it == block)?);
        let is_disabled = self.word(it.disabled[member][row as usize / 32]) >> (row % 32) & 1 != 0;
        let (parts, line) = match plan.rows {
            RowLayout::Folded { parts } => (usize::from(parts), row as usize),
            RowLayout::Spaced if row & 16 == u64::from(d >> 16 & 16) => {
                (1, row as usize / 32 * 16 + row as usize % 16)
            }
            RowLayout::Spaced => return None,
        };
        let (width, height) = (usize::from(plan.columns) / parts, 128 / parts);
        let own_column = column.checked_sub((d & 0xffff).into())? as usize;
        (own_column < width && !is_disabled).then_some(Cell {
            block,
            row,
            line: line % height,
            own_column,
            column: line / height * width + own_column,
        })
    }

    fn of_tensor(&self, it: &TensorProduct, plan: &Plan, cell: Cell) -> Terms {
        let Arithmetic { a, b, .. } = self.arithmetic;
        let at = |address, row, column: usize| {
            Place::tensor(
                cell.block,
                row,
                u64::from(self.word(address) & 0xffff) + column as u64,
            )
        };
        let each = usize::from(plan.columns) >> u32::from(it.paired);
        let holder = self
            .blocks(it)
            .nth(cell.column / each)
            .unwrap_or(cell.block);
        let of_b = (
            cell.column % each + usize::from(plan.skipped),
            TENSOR_WORDS << u32::from(plan.sparse.is_some()),
        );
        let mut others = Vec::from_iter(
            plan.sparse
                .map(|past| ("metadata", at(it.metadata, cell.row, past.into()))),
        );
        if self.arithmetic.scaling.is_some() {
            let scales = |factor: usize, line: usize| {
                at(
                    it.scales[factor],
                    cell.row / 32 * 32 + line as u64 % 32,
                    line / 32,
                )
            };
            others.extend([
                ("scales of A", scales(0, cell.line)),
                ("scales of B", scales(1, cell.own_column)),
            ]);
        }
        Terms {
            a: match it.a {
                TensorFactor::Shared(descriptor) => self.tile(
                    cell.block,
                    (descriptor, plan.transposed[0]),
                    a,
                    (cell.line, TENSOR_WORDS),
                ),
                TensorFactor::Tensor { address, .. } => {
                    Self::elements(a, TENSOR_WORDS, |word| at(address, cell.row, word))
                }
            },
            b: match plan.zeroed[cell.column / 8] >> (cell.column % 8) & 1 {
                0 => self.tile(holder, (it.b, plan.transposed[1]), b, of_b),
                _ => Vec::new(),
            },
            others,
        }
    }
}
