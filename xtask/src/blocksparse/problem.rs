//! Random launches of the block-sparse kernels, with their results.

use anyhow::{Result, bail, ensure};
use bytemuck::cast_slice;
use fastrand::Rng;
use warpsim::{Device, Launch, Module, Options, Outcome, Statistics};

use super::reference::{self, SIDE, Type};

const BLOCK: usize = SIDE * SIDE;
/// `updat` has room for this many pairs of matrices.
const PAIRS: usize = 8;
/// The static shared memory of `fprop` and `bprop`, and that of `updat`.
const SHARED_BYTES: [u32; 2] = [16_912, 4352];

#[derive(Clone, Copy, PartialEq)]
enum Product {
    Forward,
    Backward,
    Update,
}

#[derive(Clone, Copy)]
pub struct Variant {
    product: Product,
    /// Of A, B and C.
    types: [Type; 3],
}

impl Variant {
    /// Reads a name such as `gemm_blocksparse_32x32x32_fprop_A10_B32_C10`.
    pub fn named(name: &str) -> Option<Self> {
        let parts = Vec::from_iter(name.strip_prefix("gemm_blocksparse_")?.split('_'));
        let [_, product, a, b, c] = parts.try_into().ok()?;
        let product = match product {
            "fprop" => Product::Forward,
            "bprop" => Product::Backward,
            _ => Product::Update,
        };
        let types = [a, b, c].map(|tensor| match &tensor[1..] {
            "10" => Type::F16,
            "7" => Type::BF16,
            _ => Type::F32,
        });
        Some(Self { product, types })
    }

    /// The variables that `maxas.pl --pre` leaves in its text.
    pub fn defines(self) -> Vec<(String, String)> {
        let [a, b, _] = self.types.map(Type::bytes);
        let values = [
            ("dsizeB", b as u32),
            ("dshiftA", a.ilog2()),
            ("dshiftB", b.ilog2()),
        ];
        values
            .map(|(name, value)| (name.into(), value.to_string()))
            .into()
    }
}

enum Argument {
    /// The addresses of these buffers, one after another.
    Buffers(Vec<usize>),
    Word(u32),
}

/// Its first buffer is C.
pub struct Problem {
    grid: [u32; 3],
    threads: u32,
    shared_bytes: u32,
    buffers: Vec<Vec<u8>>,
    arguments: Vec<Argument>,
    expected: Vec<u8>,
}

fn floats(rng: &mut Rng, ty: Type, count: usize) -> Vec<f32> {
    let draw = |_| ty.rounded((rng.f32() - 0.5) * 2f32.powi(rng.i32(-4..3)));
    (0..count).map(draw).collect()
}

impl Problem {
    pub fn random(variant: Variant, seed: u64) -> Self {
        let rng = &mut Rng::with_seed(seed);
        if variant.product == Product::Update {
            return Self::update(variant, rng);
        }
        // Some lists are longer than the block of threads that copies them.
        let (rows, inputs) = if seed % 6 == 5 {
            (rng.usize(1..9), 300)
        } else {
            (rng.usize(1..100), rng.usize(1..9))
        };
        let mut densities = Vec::from_iter((0..rng.usize(1..4)).map(|_| rng.f32()));
        densities.extend([0.0, 0.7]);
        rng.shuffle(&mut densities);
        Self::propagation(variant, rows, inputs, &densities, rng)
    }

    /// `inputs` counts A's columns of blocks. Each of C's takes a share of them.
    pub fn propagation(
        variant: Variant,
        rows: usize,
        inputs: usize,
        densities: &[f32],
        rng: &mut Rng,
    ) -> Self {
        let [a_type, b_type, c_type] = variant.types;
        let (mut table, mut entries) = (Vec::new(), Vec::new());
        for (column, &density) in (0..).zip(densities) {
            let start = entries.len();
            let present = (0..inputs as u32).filter(|_| rng.f32() < density);
            entries.extend(present.map(|input| [input, 0]));
            let (at, count) = (2 * densities.len() + start, entries.len() - start);
            table.push([at as u32, count as u32, column, 0]);
        }
        let mut blocks = Vec::from_iter(0..entries.len() as u32);
        rng.shuffle(&mut blocks);
        entries
            .iter_mut()
            .zip(blocks)
            .for_each(|(entry, block)| entry[1] = block);

        let (cda, cdc) = (SIDE * inputs + 4 * rng.usize(..3), SIDE * densities.len());
        let a = floats(rng, a_type, rows * cda);
        let b = floats(rng, b_type, BLOCK * entries.len().max(1));
        let alpha = 4.0 * rng.f32() - 2.0;
        let expected = (0..rows * cdc).map(|at| {
            let ([start, count, ..], x) = (table[at % cdc / SIDE].map(|it| it as usize), at % SIDE);
            let weight = |block, r| match variant.product {
                Product::Forward => b[BLOCK * block + SIDE * r + x],
                _ => b[BLOCK * block + SIDE * x + r],
            };
            let list = &entries[start - 2 * table.len()..][..count];
            reference::propagated(&a[at / cdc * cda..], list, weight, alpha)
        });
        let expected = c_type.store(&Vec::from_iter(expected));
        let longest = table.iter().map(|header| header[1]).max().unwrap_or(0);
        let table = [cast_slice(&table), cast_slice(&entries)].concat();
        let words = [alpha.to_bits(), 0, cda as u32, cdc as u32, rows as u32];
        let pointers = [1, 0, 2, 3].map(|buffer| Argument::Buffers(vec![buffer]));
        Self {
            grid: [rows.div_ceil(SIDE) as u32, densities.len() as u32, 1],
            threads: 128,
            shared_bytes: SHARED_BYTES[0] + 8 * longest,
            buffers: vec![
                vec![0xa5; expected.len()],
                table,
                a_type.store(&a),
                b_type.store(&b),
            ],
            arguments: pointers
                .into_iter()
                .chain(words.map(Argument::Word))
                .collect(),
            expected,
        }
    }

    fn update(variant: Variant, rng: &mut Rng) -> Self {
        let [a_type, b_type, c_type] = variant.types;
        let (pairs, rows) = (rng.usize(1..=PAIRS), rng.usize(1..50));
        let columns = [(); 2].map(|()| rng.u32(1..5));
        let table =
            Vec::from_iter((0..rng.usize(1..8)).map(|_| columns.map(|count| rng.u32(..count))));
        let [cda, cdb] = columns.map(|count| SIDE * count as usize + 4 * rng.usize(..3));
        let a = Vec::from_iter((0..pairs).map(|_| floats(rng, a_type, rows * cda)));
        let b = Vec::from_iter((0..pairs).map(|_| floats(rng, b_type, rows * cdb)));
        let old = floats(rng, c_type, BLOCK * table.len());
        let (alpha, beta) = (4.0 * rng.f32() - 2.0, [0.0, 1.0, rng.f32()][rng.usize(..3)]);
        let expected = old.iter().enumerate().map(|(at, &old)| {
            let [i, j] = table[at / BLOCK].map(|it| SIDE * it as usize);
            let (y, x) = (at % BLOCK / SIDE, at % SIDE);
            let factors = |pair: usize, n| [a[pair][n * cda + i + y], b[pair][n * cdb + j + x]];
            reference::updated(pairs, rows, factors, [alpha, beta, old])
        });
        let mut buffers = vec![c_type.store(&old), cast_slice(&table).to_vec()];
        buffers.extend(a.iter().map(|matrix| a_type.store(matrix)));
        buffers.extend(b.iter().map(|matrix| b_type.store(matrix)));
        let matrices = |first: usize| Vec::from_iter((0..PAIRS).map(|pair| first + pair % pairs));
        let pointers = [matrices(2), matrices(2 + pairs), vec![1], vec![0]].map(Argument::Buffers);
        let sizes = [cda, cdb, rows, 8 * pairs].map(|size| size as u32);
        let words = [alpha, beta].map(f32::to_bits).into_iter().chain(sizes);
        Self {
            grid: [table.len() as u32, 1, 1],
            threads: 32,
            shared_bytes: SHARED_BYTES[1],
            buffers,
            arguments: pointers
                .into_iter()
                .chain(words.map(Argument::Word))
                .collect(),
            expected: c_type.store(&Vec::from_iter(expected)),
        }
    }

    /// How a launch ends, and how many bytes of its result are wrong.
    pub fn run(&self, module: &Module, options: Options) -> Result<(Outcome, usize)> {
        let mut device = Device::new(module.gpu()?, options)?;
        let (loaded, kernel) = (device.load(module)?, module.kernel(None)?);
        let mut buffers = Vec::new();
        for (index, bytes) in self.buffers.iter().enumerate() {
            buffers.push(device.allocate(&format!("buffer{index}"), bytes.len() as u64)?);
            device.write(buffers[index], 0, bytes)?;
        }
        let mut launch = Launch::new(self.grid, [self.threads, 1, 1]);
        // The text of `--pre` states no static part.
        launch.shared = self.shared_bytes - kernel.info().shared_bytes;
        for argument in &self.arguments {
            let address = |&index: &usize| buffers[index].address().to_le_bytes();
            launch = launch.argument(match argument {
                Argument::Buffers(indices) => indices.iter().flat_map(address).collect(),
                Argument::Word(word) => word.to_le_bytes().to_vec(),
            });
        }
        let outcome = device.launch(loaded, &kernel, &launch)?;
        let pairs = device.bytes(buffers[0])?.iter().zip(&self.expected);
        Ok((
            outcome,
            pairs.filter(|(found, expected)| found != expected).count(),
        ))
    }

    pub fn check(&self, module: &Module, options: Options) -> Result<Statistics> {
        let (outcome, wrong) = self.run(module, options)?;
        if let Some(finding) = outcome.finding.iter().chain(&outcome.noted).next() {
            bail!("{finding}");
        }
        ensure!(
            wrong == 0,
            "{wrong} of the {} bytes of C differ",
            self.expected.len()
        );
        Ok(outcome.statistics)
    }
}
