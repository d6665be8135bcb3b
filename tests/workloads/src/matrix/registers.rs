//! `mma.sync` and `wgmma`, with operands in registers as the PTX manual lays them out.

use std::fmt::Write;

use anyhow::Result;
use warpsim::Module;

use super::problem::*;
use super::results;
use crate::Workload;

/// Where operands start among the registers that each thread loads, and how many it stores.
const B: usize = 16;
const C: usize = 24;
const METADATA: usize = 32;
const SCALES: usize = 33;
const LOADED: usize = 35;
const STORED: usize = 8;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    Warp,
    /// Volta's four products, with whether A is by rows and whether B is by columns.
    QuadPairs([bool; 2]),
    Group,
}

#[derive(Clone, Copy, Debug)]
pub struct Form {
    pub unit: Unit,
    pub shape: Shape,
    /// Such as `.kind::f8f6f4`.
    pub kind: &'static str,
    /// Which lanes of each four hold the metadata.
    pub selector: usize,
    /// For A and for B, the byte and the lanes that hold the scale factors.
    pub scale_places: [[usize; 2]; 2],
}

impl Form {
    pub fn new(unit: Unit, shape: Shape) -> Form {
        Form {
            unit,
            shape,
            kind: "",
            selector: 0,
            scale_places: [[0; 2]; 2],
        }
    }

    fn threads(&self) -> usize {
        if self.unit == Unit::Group { 128 } else { 32 }
    }

    /// How many products one instruction makes.
    fn products(&self) -> usize {
        if matches!(self.unit, Unit::QuadPairs(_)) {
            4
        } else {
            1
        }
    }

    pub fn instruction(&self) -> String {
        let (s, kind) = (&self.shape, self.kind);
        let list = |name: &str, first: usize, elements: usize, bits: usize| {
            let count = elements * self.products() * bits / 32 / self.threads();
            let register = |at: usize| match bits {
                64 => format!("w{name}{}", (first + at) / 2),
                _ => format!("{name}{}", first + at),
            };
            let registers: Vec<_> = (0..count)
                .step_by(bits.div_ceil(32))
                .map(register)
                .collect();
            format!("{{{}}}", registers.join(","))
        };
        let a = list("r", 0, s.m * s.stored(), s.room);
        let (b, c) = (
            list("r", B, s.n * s.k, s.room),
            list("r", C, s.m * s.n, s.c.bits),
        );
        let d = list("d", 0, s.m * s.n, s.d.bits);
        let saturate = if s.sum == Sum::Saturated {
            ".satfinite"
        } else {
            ""
        };
        let types = format!("{saturate}.{}.{}.{}", s.d.name, s.a.name, s.b.name);
        let (mut suffix, mut tail) = (String::new(), String::new());
        if s.a == B1 {
            suffix += if s.sum == Sum::Differences {
                ".xor.popc"
            } else {
                ".and.popc"
            };
        }
        if s.sparse {
            tail += &format!(",r{METADATA},{}", self.selector);
        }
        if let Some((scale, count)) = s.scales {
            suffix += &format!(".{}.block_scale.scale_vec::{count}X", scale.name);
            for (at, [byte, lanes]) in (SCALES..).zip(self.scale_places) {
                tail += &format!(",r{at},{{{byte},{lanes}}}");
            }
        }
        let orders = match self.unit {
            Unit::Group => {
                let signs = if s.a.is_float() { ",1,1" } else { "" };
                let transposed = if s.a.bits == 16 { ",0" } else { "" };
                let sparse = if s.sparse { ".sp" } else { "" };
                return format!(
                    "wgmma.mma_async{sparse}.sync.aligned.{}{types}{suffix} {d},{a},tile{tail},1{signs}{transposed};",
                    s.name()
                );
            }
            Unit::QuadPairs([a, b]) => [a, !b].map(|by_rows| if by_rows { ".row" } else { ".col" }),
            Unit::Warp => [".row", ".col"],
        };
        let sparse = if s.sparse {
            ".sp::ordered_metadata"
        } else {
            ""
        };
        format!(
            "mma{sparse}.sync.aligned.{}{}{kind}{types}.{}{suffix} {d},{a},{b},{c}{tail};",
            s.name(),
            orders.concat(),
            s.c.name
        )
    }

    /// The thread that has an element of A (0) or B (1), and its index among that thread's.
    fn factor(&self, product: usize, factor: usize, line: usize, k: usize) -> (usize, usize) {
        if let Unit::QuadPairs(lines_in_lanes) = self.unit {
            let first = 4 * product + line / 4 * 16;
            return match lines_in_lanes[factor] {
                true => (first + line % 4, k),
                false => (first + k, line % 4),
            };
        }
        let packed = (32 / self.shape.room).max(1);
        let (word, halves) = (
            k / packed,
            if factor == 0 && self.shape.m > 8 {
                2
            } else {
                1
            },
        );
        let register = word / 4 * halves + line / 8 % 2;
        (quad(line) + word % 4, register * packed + k % packed)
    }

    /// The same for C or D.
    fn accumulator(&self, product: usize, of: Type, row: usize, column: usize) -> (usize, usize) {
        let first = 4 * product + row / 4 * 16;
        match (self.unit, of) {
            (Unit::QuadPairs(_), F16) => (first + row % 4, column),
            (Unit::QuadPairs(_), _) => (first + row % 2 + (column & 2), (column & 5) + (row & 2)),
            _ => (quad(row) + column / 2, row / 8 % 2 * 2 + column % 2),
        }
    }

    /// Adds one product to what the threads load, which has a list of words for each.
    fn pack(&self, problem: &Problem, product: usize, threads: &mut [[u32; LOADED]]) {
        let s = &self.shape;
        for (factor, (of, first, codes)) in [(s.a, 0, &problem.a), (s.b, B, &problem.b)]
            .into_iter()
            .enumerate()
        {
            let padding = if of == E2M1 && s.room == 8 { 2 } else { 0 };
            for (line, k, code) in entries(codes) {
                let (thread, bit) = if factor == 1 && self.unit == Unit::Group {
                    // Each thread copies a word to shared memory: 8 lines of 16 bytes, then the next 16.
                    let word = k * s.room / 32;
                    (word / 4 * 32 + line * 4 + word % 4, k * s.room % 32)
                } else {
                    let (thread, index) = self.factor(product, factor, line, k);
                    (thread, index * s.room)
                };
                put(&mut threads[thread][first..], bit, s.room, code << padding);
            }
        }
        for (row, column, code) in entries(&problem.c) {
            let (thread, index) = self.accumulator(product, s.c, row, column);
            put(&mut threads[thread][C..], index * s.c.bits, s.c.bits, code);
        }
        for (row, group, code) in entries(&problem.metadata) {
            let (lower, first) = (row / 8 % 2, self.selector * problem.metadata[0].len() / 4);
            let (lane, nibble) = match s.room {
                16.. => (group / 4, 4 * lower + group % 4),
                _ => (group / 8 * 2 + lower, group % 8),
            };
            put(
                &mut threads[quad(row) + first + lane][METADATA..],
                4 * nibble,
                4,
                code,
            );
        }
        for (factor, [byte, lanes]) in self.scale_places.into_iter().enumerate() {
            for (line, block, code) in entries(&problem.scales[factor]) {
                let thread = quad(line) + (2 - factor) * lanes + line / 8;
                put(
                    &mut threads[thread][SCALES + factor..],
                    8 * (byte + block),
                    8,
                    code,
                );
            }
        }
    }

    /// The launch that solves some problems with the form of this index.
    pub fn workload(&self, index: usize, problems: &[Problem]) -> Workload {
        let (threads, products) = (self.threads(), self.products());
        let blocks = problems.len().div_ceil(products);
        let mut loaded = vec![[0x5a5a_5a5a; LOADED]; blocks * threads];
        for (at, problem) in problems.iter().enumerate() {
            self.pack(
                problem,
                at % products,
                &mut loaded[at / products * threads..],
            );
        }
        Workload::new("matrix", kernel_name(self.unit))
            .linear(loaded.len() as u32, threads as u32)
            .input(loaded.as_flattened())
            .unordered(&vec![0u32; loaded.len() * STORED])
            .value(index as u32)
    }

    /// Gives D for each problem. This form is the one at `index` in the module's kernel.
    pub fn run(&self, module: &Module, index: usize, problems: &[Problem]) -> Result<Vec<Matrix>> {
        let (s, threads, products) = (&self.shape, self.threads(), self.products());
        let stored = results(&self.workload(index, problems), module)?;
        let d = |at: usize| {
            matrix(s.m, s.n, |row, column| {
                let (thread, index) = self.accumulator(at % products, s.d, row, column);
                let start = (at / products * threads + thread) * 4 * STORED + index * s.d.bits / 8;
                let bytes = stored[start..][..s.d.bits / 8].iter();
                bytes.rfold(0, |high, &low| high << 8 | u64::from(low))
            })
        };
        Ok((0..problems.len()).map(d).collect())
    }
}

/// The first of the four threads that have a row or a column.
fn quad(line: usize) -> usize {
    line / 16 * 32 + line % 8 * 4
}

fn kernel_name(unit: Unit) -> &'static str {
    if unit == Unit::Group { "group" } else { "warp" }
}

/// The PTX of a kernel that runs the one of `forms` whose index it is given. `unit` tells which
/// of them it has.
pub fn kernel(forms: &[Form], unit: Unit) -> String {
    let name = kernel_name(unit);
    let each =
        |count: usize, line: &dyn Fn(usize) -> String| (0..count).map(line).collect::<String>();
    let mut text = format!(
        ".entry {name}(.param .u64 loaded, .param .u64 stored, .param .u32 form) {{
        .reg .b32 r<{LOADED}>, d<{STORED}>, thread, x, y; .reg .b64 wr<16>, wd<4>, from, to, tile;
        .reg .pred other; .shared .align 128 .b32 words[128];
        mov.u32 thread, %tid.x; mov.u32 x, %ctaid.x; mov.u32 y, %ntid.x; mad.lo.u32 x, x, y, thread;
        ld.param.u64 from, [loaded]; mad.wide.u32 from, x, 4 * {LOADED}, from;
        ld.param.u64 to, [stored]; mad.wide.u32 to, x, 4 * {STORED}, to;\n"
    );
    text += &each(LOADED, &|at| {
        format!("ld.global.b32 r{at}, [from + {}];\n", 4 * at)
    });
    text += &each(16, &|at| {
        format!("mov.b64 wr{at}, {{r{}, r{}}};\n", 2 * at, 2 * at + 1)
    });
    text += &each(STORED, &|at| format!("mov.b32 d{at}, r{};\n", C + at));
    if unit == Unit::Group {
        text += &format!(
            "mov.u32 y, words; mad.lo.u32 x, thread, 4, y; st.shared.b32 [x], r{B};
            fence.proxy.async; bar.sync 0; shr.u32 y, y, 4; or.b32 y, y, 8 << 16; mov.b64 tile, {{y, 16}};\n"
        );
    }
    text += "ld.param.u32 x, [form];\n";
    for (at, form) in forms
        .iter()
        .enumerate()
        .filter(|(_, form)| kernel_name(form.unit) == name)
    {
        let mut body = form.instruction();
        if unit == Unit::Group {
            body = format!(
                "wgmma.fence.sync.aligned; {body}
                wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;"
            );
        } else if form.shape.d == F64 {
            let split = |at: usize| format!("mov.b64 {{d{}, d{}}}, wd{at};", 2 * at, 2 * at + 1);
            body += &each(form.shape.m / 4, &split);
        }
        let _ = writeln!(
            text,
            "setp.ne.u32 other, x, {at}; @other bra.uni after{at}; {body} bra.uni done; after{at}:"
        );
    }
    text += "done:\n";
    text + &each(STORED, &|at| {
        format!("st.global.b32 [to + {}], d{at};\n", 4 * at)
    }) + "}\n"
}
