//! A module for each source file in `tests/kernels`, and a function for each kernel.

pub mod arithmetic;
pub mod atomics;
pub mod calls;
pub mod collective;
pub mod dense;
pub mod grids;
pub mod irregular;
pub mod numerics;
pub mod searches;
pub mod storage;
pub mod warp;

use fastrand::Rng;

use crate::Workload;

/// A kernel's name, and its workload at a scale. The work is in proportion to the scale.
pub type Scalable = (&'static str, fn(u32) -> Workload);

macro_rules! scalable {
    ($($module:ident::{$($name:ident),*}),*) => { &[$($((stringify!($name), $module::$name)),*),*] };
}

/// Kernels of many kinds. At scale 100, each takes native code about a millisecond or more.
pub const VARIED: &[Scalable] = scalable![
    grids::{heat, jacobi, blur, convolve, permute, tiny_blocks, huge_grid, embedding, scatter},
    searches::{hash_insert, hash_lookup, frontier, radix_sort, insertion_sort, count, interpret, edit_distance, checksum},
    numerics::{dgemm, half_axpy, options, softmax, attention, philox, nearest, butterflies}
];

/// Calls a macro with a name for the vendor, and then with each kernel that both vendors have, at
/// its size for tests. Sizes leave ragged edges wherever a kernel allows them.
#[macro_export]
macro_rules! small_workloads {
    ($then:ident) => {
        $then! {
            vendor;
            axpy: dense::axpy(5001),
            matmul: dense::matmul(37, 50, 41),
            transpose: dense::transpose(70, 45),
            stencil: dense::stencil(75, 29),
            reduce: collective::reduce(5000),
            scan: collective::scan(1500),
            histogram: collective::histogram(20_001),
            bitonic_sort: collective::bitonic_sort(3),
            nbody: collective::nbody(2),
            early_exit: collective::early_exit(),
            gather: irregular::gather(3000, 2001),
            sparse_product: irregular::sparse_product(700),
            binary_search: irregular::binary_search(1000, 900),
            mandelbrot: irregular::mandelbrot(40, 50),
            hailstones: irregular::hailstones(300),
            divide_u32: arithmetic::divide_u32(),
            divide_u64: arithmetic::divide_u64(),
            rounded_f32: arithmetic::rounded_f32(),
            rounded_f64: arithmetic::rounded_f64(),
            convert: arithmetic::convert(),
            recursion: calls::recursion(),
            indirect_calls: calls::indirect_calls(),
            generic_pointers: calls::generic_pointers(),
            variables: storage::variables(),
            dynamic_shared: storage::dynamic_shared(1001),
            local_array: storage::local_array(),
            arguments: storage::arguments(),
            coordinates: storage::coordinates(),
            shuffles: warp::shuffles(vendor),
            votes: warp::votes(vendor),
            integer_atomics: atomics::integer_atomics(),
            exact_float_atomics: atomics::exact_float_atomics(),
            rounded_float_atomics: atomics::rounded_float_atomics(),
            tickets: atomics::tickets(),
            lock_across_blocks: atomics::lock_across_blocks(vendor),
            look_back: atomics::look_back(),
            grid_barrier: atomics::grid_barrier(),
            hand_over: atomics::hand_over(),
        }
    };
}

/// `count` values that are the same in every run.
fn random<T>(seed: u64, count: u32, mut draw: impl FnMut(&mut Rng) -> T) -> Vec<T> {
    let mut rng = Rng::with_seed(seed);
    (0..count).map(|_| draw(&mut rng)).collect()
}

fn words(seed: u64, count: u32) -> Vec<u32> {
    random(seed, count, |rng| rng.u32(..))
}

/// Values between -1 and 1 that use the whole significand, so that the order of sums matters.
fn reals(seed: u64, count: u32) -> Vec<f32> {
    random(seed, count, |rng| (rng.f64() * 2.0 - 1.0) as f32)
}

/// What `element` gives for each index below `count`.
fn each<T>(count: u32, element: impl FnMut(usize) -> T) -> Vec<T> {
    (0..count as usize).map(element).collect()
}

fn wrapping_sum(values: &[u32]) -> u32 {
    values.iter().fold(0, |sum, &value| sum.wrapping_add(value))
}

fn prefix_sums(values: &[u32]) -> impl Iterator<Item = u32> {
    values.iter().scan(0u32, |sum, &value| {
        *sum = sum.wrapping_add(value);
        Some(*sum)
    })
}
