//! The API with handles: products of matrices and of vectors.

use std::convert::identity;

use warpsim::Type::{self, F16, F32, F64};
use warpsim::host::{Code, Handle, Kind, Matrices, Product, Result, Scale};

use super::{Objects, element, enter, operated, scale, status, submit};
use crate::runtime::abi::{Call, In, Out, Plain};
use crate::runtime::link::Exports;

/// The release that it answers to.
pub const VERSION: i32 = 130_200;

#[derive(Clone, Copy)]
struct Settings {
    stream: Handle,
    /// 1 if scalars are in the device's memory.
    pointer_mode: i32,
    /// Only kept: sums are in f64 anyway.
    math_mode: i32,
}

static HANDLES: Objects<Settings> = Objects::new();

/// A matrix as the API has it: address, type, leading dimension, and the stride of a batch.
type Given = (u64, Result<Type>, i32, i64);

pub fn list(exports: &mut Exports) {
    handles(exports);
    typed::<0>(exports, "S");
    typed::<1>(exports, "D");
    gemms::<2>(exports, "cublasHgemm", "cublasHgemmStridedBatched");
    exports.add(
        "cublasGemmEx",
        |call,
         handle,
         ta,
         tb,
         m,
         n,
         k,
         alpha,
         a,
         at,
         lda,
         b,
         bt,
         ldb,
         beta,
         c,
         ct,
         ldc,
         compute| {
            let given = [(a, at, lda), (b, bt, ldb), (c, ct, ldc)]
                .map(|(p, t, ld)| (p, element(call, t), ld, 0));
            gemm(
                call,
                handle,
                [ta, tb],
                [m, n, k, 1],
                given,
                [alpha, beta],
                scale_type(compute),
            )
        },
    );
    exports.add(
        "cublasSgemmEx",
        |call, handle, ta, tb, m, n, k, alpha, a, at, lda, b, bt, ldb, beta, c, ct, ldc| {
            let given = [(a, at, lda), (b, bt, ldb), (c, ct, ldc)]
                .map(|(p, t, ld)| (p, element(call, t), ld, 0));
            gemm(
                call,
                handle,
                [ta, tb],
                [m, n, k, 1],
                given,
                [alpha, beta],
                F32,
            )
        },
    );
    exports.add(
        "cublasGemmStridedBatchedEx",
        |call,
         handle,
         ta,
         tb,
         m,
         n,
         k,
         alpha,
         a,
         at,
         lda,
         sa,
         b,
         bt,
         ldb,
         sb,
         beta,
         c,
         ct,
         ldc,
         sc,
         count,
         compute| {
            let given = [(a, at, lda, sa), (b, bt, ldb, sb), (c, ct, ldc, sc)];
            let given = given.map(|(p, t, ld, stride)| (p, element(call, t), ld, stride));
            gemm(
                call,
                handle,
                [ta, tb],
                [m, n, k, count],
                given,
                [alpha, beta],
                scale_type(compute),
            )
        },
    );
    exports.add(
        "cublasDotEx",
        |call, handle, n, x, xt, incx, y, yt, incy, out, result| {
            let given = [(x, xt, incx), (y, yt, incy), (out, result, 1)];
            status(dot(
                call,
                handle,
                n,
                given.map(|(p, t, step)| (p, element(call, t), step, 0)),
            ))
        },
    );
}

fn handles(exports: &mut Exports) {
    fn change(handle: u64, action: impl FnOnce(&mut Settings)) -> Plain<i32> {
        status(HANDLES.with(handle, |settings| {
            action(settings);
            Ok(())
        }))
    }
    fn give<T: Copy>(handle: u64, out: Out<T>, read: impl FnOnce(&Settings) -> T) -> Plain<i32> {
        status(HANDLES.with(handle, |settings| out.set(read(settings))))
    }
    exports.add("cublasCreate_v2", |_, out| match enter() {
        Ok(_) => HANDLES.create(
            out,
            Settings {
                stream: Handle::NULL,
                pointer_mode: 0,
                math_mode: 0,
            },
        ),
        Err(code) => status(Err(code)),
    });
    exports.add("cublasDestroy_v2", |_, handle| HANDLES.destroy(handle));
    exports.add("cublasSetStream_v2", |_, handle, to| {
        change(handle, |it| it.stream = to)
    });
    exports.add("cublasGetStream_v2", |_, handle, out| {
        give(handle, out, |it| it.stream)
    });
    exports.add("cublasSetPointerMode_v2", |_, handle, to| {
        change(handle, |it| it.pointer_mode = to)
    });
    exports.add("cublasGetPointerMode_v2", |_, handle, out| {
        give(handle, out, |it| it.pointer_mode)
    });
    exports.add("cublasSetMathMode", |_, handle, to| {
        change(handle, |it| it.math_mode = to)
    });
    exports.add("cublasGetMathMode", |_, handle, out| {
        give(handle, out, |it| it.math_mode)
    });
    exports.add("cublasGetVersion_v2", |_, _: u64, out: Out<i32>| {
        status(out.set(VERSION))
    });
    // These only steer the choice of a kernel.
    exports.add(
        "cublasSet{Workspace_v2,SmCountTarget,AtomicsMode}",
        |_, handle| change(handle, |_| ()),
    );
}

/// By `cudaDataType_t`.
const FLOATS: [Type; 3] = [F32, F64, F16];

fn gemms<const T: usize>(exports: &mut Exports, single: &str, batched: &str) {
    exports.add(
        single,
        |call, handle, ta, tb, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc| {
            let given = [(a, lda), (b, ldb), (c, ldc)].map(|(p, ld)| (p, Ok(FLOATS[T]), ld, 0));
            gemm(
                call,
                handle,
                [ta, tb],
                [m, n, k, 1],
                given,
                [alpha, beta],
                FLOATS[T],
            )
        },
    );
    exports.add(
        batched,
        |call, handle, ta, tb, m, n, k, alpha, a, lda, sa, b, ldb, sb, beta, c, ldc, sc, count| {
            let given = [(a, lda, sa), (b, ldb, sb), (c, ldc, sc)]
                .map(|(p, ld, s)| (p, Ok(FLOATS[T]), ld, s));
            gemm(
                call,
                handle,
                [ta, tb],
                [m, n, k, count],
                given,
                [alpha, beta],
                FLOATS[T],
            )
        },
    );
}

fn typed<const T: usize>(exports: &mut Exports, letter: &str) {
    let name = |rest| format!("cublas{letter}{rest}");
    gemms::<T>(exports, &name("gemm_v2"), &name("gemmStridedBatched"));
    exports.add(
        &name("gemv_v2"),
        |call, handle, operation, m, n, alpha, a, lda, x, incx, beta, y, incy| {
            let given =
                [(a, lda), (x, incx), (y, incy)].map(|(p, step)| (p, Ok(FLOATS[T]), step, 0));
            status(gemv(call, handle, operation, [m, n], given, [alpha, beta]))
        },
    );
    exports.add(&name("dot_v2"), |call, handle, n, x, incx, y, incy, out| {
        let given = [(x, incx), (y, incy), (out, 1)].map(|(p, step)| (p, Ok(FLOATS[T]), step, 0));
        status(dot(call, handle, n, given))
    });
}

/// The type of alpha and beta for a `cublasComputeType_t`, or the `cudaDataType_t` of older code.
fn scale_type(compute: i32) -> Type {
    match compute {
        2 | 64 | 65 => F16,
        1 | 70 | 71 | 79 => F64,
        10 | 72 | 73 => Type::I32,
        _ => F32,
    }
}

fn size(count: i32) -> Result<usize> {
    count.try_into().map_err(|_| Code::InvalidValue)
}

/// What has `rows` and `columns` after the operation.
fn matrix(
    (address, element, leading, stride): Given,
    operation: i32,
    [rows, columns]: [i32; 2],
) -> Result<Matrices> {
    Code::InvalidValue.unless(leading >= if operation == 0 { rows } else { columns }.max(1))?;
    let (element, strides) = (element?, [1, leading.into(), stride]);
    operated(
        Matrices {
            address,
            element,
            strides,
        },
        operation,
    )
}

/// A column. With a negative step it starts at the far end.
fn vector((address, element, step, _): Given, length: i32) -> Result<Matrices> {
    let (element, step) = (element?, i64::from(step));
    let before = (-step).max(0) * i64::from(length.max(1) - 1);
    Ok(Matrices {
        address: address.wrapping_add((before as u64).wrapping_mul(element.size() as u64)),
        element,
        strides: [step, 0, 0],
    })
}

fn product(
    shape: [i32; 4],
    [a, b, c]: [Matrices; 3],
    [alpha, beta]: [Scale; 2],
) -> Result<Product> {
    let [m, n, k, batches] = shape.map(size);
    let shape = [m?, n?, k?, batches?];
    Ok(Product {
        shape,
        alpha,
        a,
        b,
        encodings: Default::default(),
        beta,
        c,
        d: c,
        bias: None,
        finish: identity,
    })
}

fn scaled(
    call: Call,
    handle: u64,
    shape: [i32; 4],
    matrices: [Matrices; 3],
    factors: [In<u8>; 2],
    element: Type,
) -> Result {
    let settings = HANDLES.with(handle, |settings| Ok(*settings))?;
    let [alpha, beta] = factors.map(|at| scale(at, element, settings.pointer_mode == 1));
    submit(
        call,
        settings.stream,
        product(shape, matrices, [alpha?, beta?])?,
    )
}

fn gemm(
    call: Call,
    handle: u64,
    [ta, tb]: [i32; 2],
    shape: [i32; 4],
    [a, b, c]: [Given; 3],
    factors: [In<u8>; 2],
    element: Type,
) -> Plain<i32> {
    let [m, n, k, _] = shape;
    let matrices = || {
        Ok([
            matrix(a, ta, [m, k])?,
            matrix(b, tb, [k, n])?,
            matrix(c, 0, [m, n])?,
        ])
    };
    status(matrices().and_then(|matrices| scaled(call, handle, shape, matrices, factors, element)))
}

fn gemv(
    call: Call,
    handle: u64,
    operation: i32,
    stored: [i32; 2],
    [a, x, y]: [Given; 3],
    factors: [In<u8>; 2],
) -> Result {
    Code::InvalidValue.unless(x.2 != 0 && y.2 != 0)?;
    let [m, k] = if operation == 0 {
        stored
    } else {
        [stored[1], stored[0]]
    };
    let matrices = [matrix(a, operation, [m, k])?, vector(x, k)?, vector(y, m)?];
    // As in the reference BLAS, an empty matrix leaves `y` alone.
    scaled(
        call,
        handle,
        [m, 1, k, (k != 0).into()],
        matrices,
        factors,
        a.1?,
    )
}

fn dot(call: Call, handle: u64, length: i32, [x, y, out]: [Given; 3]) -> Result {
    let (settings, length) = (
        HANDLES.with(handle, |settings| Ok(*settings))?,
        length.max(0),
    );
    let (x, y, mut result) = (
        vector(x, length)?.transposed(),
        vector(y, length)?,
        vector(out, 1)?,
    );
    let run = |result| {
        let product = product(
            [1, 1, length, 1],
            [x, y, result],
            [1.0, 0.0].map(Scale::Value),
        )?;
        submit(call, settings.stream, product)
    };
    if settings.pointer_mode == 1 {
        return run(result);
    }
    // The host waits for a result that is to be its own.
    let bytes = result.element.size();
    result.address = enter()?.allocate(Kind::Pinned, bytes as u64, 0)?;
    let done = run(result).and_then(|()| enter()?.synchronize_stream(call.stream(settings.stream)));
    // SAFETY: pinned memory is the host's too, and the program promises room at `out`.
    let (from, to) = unsafe {
        (
            std::slice::from_raw_parts(result.address as *const u8, bytes),
            Out::at(out.0 as usize),
        )
    };
    let done = done.and_then(|()| to.set_all(from));
    enter()?.free(result.address, &[Kind::Pinned]).and(done)
}
