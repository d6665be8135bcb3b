//! cuBLASLt, which describes a product with descriptors.

use std::collections::BTreeMap;
use std::convert::identity;
use std::f64::consts::FRAC_2_PI;

use warpsim::Type;
use warpsim::host::{Code, Encoding, Handle, Matrices, Product, Result};
use warpsim::trace::number;

use super::classic::VERSION;
use super::{Objects, element, operated, scale, status, submit};
use crate::runtime::abi::{Call, In, Out, Plain};
use crate::runtime::link::Exports;

/// A descriptor of any kind: the attributes that have been set, by their numbers.
#[derive(Clone, Default)]
struct Descriptor(BTreeMap<i32, i64>);

static DESCRIPTORS: Objects<Descriptor> = Objects::new();

/// `cublasLtMatrixLayoutAttribute_t`.
mod layout {
    pub const TYPE: i32 = 0;
    pub const ORDER: i32 = 1;
    pub const ROWS: i32 = 2;
    pub const COLUMNS: i32 = 3;
    pub const LEADING: i32 = 4;
    pub const BATCHES: i32 = 5;
    pub const STRIDE: i32 = 6;
}

/// `cublasLtMatmulDescAttributes_t`.
mod matmul {
    pub const COMPUTE_TYPE: i32 = 0;
    pub const SCALE_TYPE: i32 = 1;
    pub const POINTER_MODE: i32 = 2;
    pub const TRANSPOSE_A: i32 = 3;
    pub const TRANSPOSE_B: i32 = 4;
    pub const EPILOGUE: i32 = 7;
    pub const BIAS: i32 = 8;
    pub const BIAS_STRIDE: i32 = 10;
    pub const SM_COUNT: i32 = 15;
    pub const SCALES_A: i32 = 17;
    pub const SCALES_B: i32 = 18;
    pub const FAST_ACCUMULATION: i32 = 25;
    pub const BIAS_TYPE: i32 = 26;
    pub const SCALE_MODE_A: i32 = 31;
    pub const SCALE_MODE_B: i32 = 32;
    /// Any other must be 0, which is its default.
    pub const KNOWN: [i32; 15] = [
        COMPUTE_TYPE,
        SCALE_TYPE,
        POINTER_MODE,
        TRANSPOSE_A,
        TRANSPOSE_B,
        EPILOGUE,
        BIAS,
        BIAS_STRIDE,
        SM_COUNT,
        FAST_ACCUMULATION,
        BIAS_TYPE,
        SCALES_A,
        SCALES_B,
        SCALE_MODE_A,
        SCALE_MODE_B,
    ];
}

/// Bits of a `cublasLtEpilogue_t`.
const RELU: i64 = 2;
const BIAS: i64 = 4;
const GELU: i64 = 32;

/// Of `cublasLtMatmulMatrixScale_t`: one scale, or one for each row of A or column of B.
const ONE_SCALE: i64 = 0;
const OUTER_SCALES: i64 = 3;

/// The size of a `cublasLtMatmulHeuristicResult_t`. Zeros say that it needs no workspace, and is sound.
const HEURISTIC_BYTES: usize = 96;

pub fn list(exports: &mut Exports) {
    exports.add("cublasLt{,MatmulPreference}Create", |_, out| {
        create(out, [])
    });
    exports.add(
        "cublasLtMatmulDescCreate",
        |_, out, compute: i32, scale: i32| create(out, [compute.into(), scale.into()]),
    );
    exports.add(
        "cublasLtMatrixLayoutCreate",
        |_, out, element: i32, rows, columns, leading| {
            create(out, [element.into(), 0, rows, columns, leading, 1])
        },
    );
    exports.add(
        "cublasLt{,Matmul{Desc,Preference},MatrixLayout}Destroy",
        |_, handle| DESCRIPTORS.destroy(handle),
    );
    exports.add(
        "cublasLt{Matmul{Desc,Preference},MatrixLayout}SetAttribute",
        |_, handle, name, value, bytes| {
            status(DESCRIPTORS.with(handle, |descriptor| descriptor.set(name, value, bytes)))
        },
    );
    exports.add("cublasLtGetVersion", |_| Plain(VERSION as usize));
    exports.add(
        "cublasLtMatmulAlgoGetHeuristic",
        |_,
         _: u64,
         _: u64,
         _: u64,
         _: u64,
         _: u64,
         _: u64,
         _: u64,
         wanted: i32,
         results: Out<u8>,
         count: Out<i32>| {
            let found = Code::InvalidValue.unless(wanted > 0);
            status(
                found
                    .and_then(|()| results.set_all(&[0; HEURISTIC_BYTES]))
                    .and_then(|()| count.set(1)),
            )
        },
    );
    exports.add(
        "cublasLtMatmul",
        |call,
         _: u64,
         operation,
         alpha,
         a,
         la,
         b,
         lb,
         beta,
         c,
         lc,
         d,
         ld,
         _: u64,
         _: u64,
         _: u64,
         stream: Handle| {
            let product = describe(
                call,
                operation,
                [alpha, beta],
                [(a, la), (b, lb), (c, lc), (d, ld)],
            );
            status(product.and_then(|product| submit(call, stream, product)))
        },
    );
}

/// `first` are the attributes from number 0 on.
fn create<const N: usize>(out: Out<u64>, first: [i64; N]) -> Plain<i32> {
    DESCRIPTORS.create(out, Descriptor((0..).zip(first).collect()))
}

impl Descriptor {
    fn find(handle: u64) -> Result<Self> {
        DESCRIPTORS.with(handle, |descriptor| Ok(descriptor.clone()))
    }

    fn set(&mut self, name: i32, value: In<u8>, bytes: usize) -> Result {
        let value = match bytes {
            1 => value.get()?.into(),
            4 => value.cast::<i32>().get()?.into(),
            8 => value.cast().get()?,
            _ => return Err(Code::InvalidValue),
        };
        self.0.insert(name, value);
        Ok(())
    }

    fn get(&self, name: i32) -> i64 {
        self.0.get(&name).copied().unwrap_or(0)
    }

    /// Of a layout: its elements' format, if that is an FP8.
    fn narrow_format(&self) -> Option<number::Type> {
        let name = match self.get(layout::TYPE) {
            28 => "e4m3",
            29 => "e5m2",
            _ => return None,
        };
        number::Type::named(name).ok()
    }

    fn has_only(&self, known: impl Fn(&i32) -> bool) -> bool {
        self.0
            .iter()
            .all(|(name, &value)| value == 0 || known(name))
    }
}

/// The matrices after an operation, with their rows, columns and number.
fn matrices(
    call: Call,
    (address, handle): (u64, u64),
    operation: i64,
) -> Result<(Matrices, [usize; 3])> {
    let descriptor = Descriptor::find(handle)?;
    let [leading, stride] = [layout::LEADING, layout::STRIDE].map(|name| descriptor.get(name));
    let strides = match descriptor.get(layout::ORDER) {
        0 => [1, leading, stride],
        1 => [leading, 1, stride],
        _ => return call.refuse("tiled orders of matrices"),
    };
    if !descriptor.has_only(|&name| name <= layout::STRIDE) {
        return call.refuse("planar matrices, or batches of pointers");
    }
    let element = match descriptor.narrow_format() {
        Some(_) => Type::U8,
        None => element(call, descriptor.get(layout::TYPE) as i32)?,
    };
    let count = |name| {
        i32::try_from(descriptor.get(name))
            .ok()
            .and_then(|it| usize::try_from(it).ok())
            .ok_or(Code::InvalidValue)
    };
    let mut counts = [
        count(layout::ROWS)?,
        count(layout::COLUMNS)?,
        count(layout::BATCHES)?,
    ];
    if operation != 0 {
        counts.swap(0, 1);
    }
    Ok((
        operated(
            Matrices {
                address,
                element,
                strides,
            },
            operation as i32,
        )?,
        counts,
    ))
}

/// Of A on side 0, and of B on side 1.
fn encoding(call: Call, operation: &Descriptor, layout: u64, side: usize) -> Result<Encoding> {
    let layout = Descriptor::find(layout)?;
    let address = operation.get([matmul::SCALES_A, matmul::SCALES_B][side]) as u64;
    let mut strides = [0; 3];
    match operation.get([matmul::SCALE_MODE_A, matmul::SCALE_MODE_B][side]) {
        ONE_SCALE => {}
        OUTER_SCALES if layout.get(layout::BATCHES) == 1 => strides[side] = 1,
        _ => return call.refuse("scales for blocks or batches of a matrix"),
    }
    let element = Type::F32;
    Ok(Encoding {
        format: layout.narrow_format(),
        scales: (address != 0).then_some(Matrices {
            address,
            element,
            strides,
        }),
    })
}

fn describe(
    call: Call,
    operation: u64,
    factors: [In<u8>; 2],
    [a, b, c, d]: [(u64, u64); 4],
) -> Result<Product> {
    let operation = Descriptor::find(operation)?;
    let [mode, epilogue] = [matmul::POINTER_MODE, matmul::EPILOGUE].map(|name| operation.get(name));
    if mode > 1 || !operation.has_only(|name| matmul::KNOWN.contains(name)) {
        return call.refuse("scaled results, vectors of factors, or auxiliary results");
    }
    let finish: fn(f64) -> f64 = match epilogue & !BIAS {
        0 | 1 => identity,
        RELU => |x| if x < 0.0 { 0.0 } else { x },
        GELU => |x| 0.5 * x * (1.0 + (FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh()),
        _ => return call.refuse("epilogues other than a bias, ReLU and GELU"),
    };
    let encodings = [
        encoding(call, &operation, a.1, 0)?,
        encoding(call, &operation, b.1, 1)?,
    ];
    let (a, [m, k, _]) = matrices(call, a, operation.get(matmul::TRANSPOSE_A))?;
    let (b, [depth, n, _]) = matrices(call, b, operation.get(matmul::TRANSPOSE_B))?;
    let ((c, _), (d, [rows, columns, batches])) = (matrices(call, c, 0)?, matrices(call, d, 0)?);
    if [c.element, d.element].contains(&Type::U8) {
        return call.refuse("results in FP8");
    }
    Code::InvalidValue.unless([depth, rows, columns] == [k, m, n])?;

    let bias_type = operation
        .0
        .get(&matmul::BIAS_TYPE)
        .filter(|&&code| code >= 0);
    let bias = Matrices {
        address: operation.get(matmul::BIAS) as u64,
        element: bias_type.map_or(Ok(d.element), |&code| element(call, code as i32))?,
        strides: [1, 0, operation.get(matmul::BIAS_STRIDE)],
    };
    let scale_type = element(call, operation.get(matmul::SCALE_TYPE) as i32)?;
    let [alpha, beta] = factors.map(|at| scale(at, scale_type, mode == 1));
    Ok(Product {
        shape: [m, n, k, batches],
        alpha: alpha?,
        a,
        b,
        encodings,
        beta: beta?,
        c,
        d,
        bias: (epilogue & BIAS != 0).then_some(bias),
        finish,
    })
}
