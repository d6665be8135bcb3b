use fastrand::Rng;
use half::f16;

use super::{each, random, reals};
use crate::Workload;

pub fn dgemm(scale: u32) -> Workload {
    let rows = 4 * scale;
    let (a, b) = (
        random(1, 128 * rows, Rng::f64),
        random(2, 128 * 128, Rng::f64),
    );
    let c = each(128 * rows, |i| {
        (0..128).fold(0.0, |sum, k| {
            a[i / 128 * 128 + k].mul_add(b[128 * k + i % 128], sum)
        })
    });
    Workload::new("numerics", "dgemm")
        .shape([4, scale, 1], [32, 4, 1])
        .input(&a)
        .input(&b)
        .output(&c)
        .value(128u32)
}

pub fn half_axpy(scale: u32) -> Workload {
    let count = 16384 * scale;
    // The sums are exact as floats, so it cannot matter whether a compiler rounds them twice.
    let halves = |seed| random(seed, count, |rng| f16::from_f32(1.0 + rng.f32()).to_bits());
    let (x, y, value) = (halves(1), halves(2), |bits| f16::from_bits(bits).to_f32());
    let sums = each(count, |i| {
        f16::from_f32(0.75 * value(x[i]) + value(y[i])).to_bits()
    });
    Workload::new("numerics", "half_axpy")
        .linear(count, 256)
        .input(&x)
        .update(&y, &sums)
        .value(0.75f32)
}

pub fn options(scale: u32) -> Workload {
    let count = 2048 * scale;
    let [spots, years] = [1, 2].map(|seed| random(seed, count, |rng| 1.5 + 2.0 * rng.f32()));
    let prices = each(count, |i| {
        let (spot, time) = (f64::from(spots[i]), f64::from(years[i]));
        let (spread, normal) = (0.3 * time.sqrt(), |x: f64| 1.0 / (1.0 + (-1.702 * x).exp()));
        let high = ((spot / 2.0).ln() + 0.065 * time) / spread;
        (spot * normal(high) - 2.0 * (-0.02 * time).exp() * normal(high - spread)) as f32
    });
    Workload::new("numerics", "options")
        .linear(count, 256)
        .input(&spots)
        .input(&years)
        .approximate(&prices)
}

fn weights(scores: &[f32]) -> Vec<f64> {
    let sum: f64 = scores.iter().map(|&score| f64::from(score).exp()).sum();
    Vec::from_iter(scores.iter().map(|&score| f64::from(score).exp() / sum))
}

pub fn softmax(scale: u32) -> Workload {
    let scores = reals(1, 512 * 8 * scale);
    let rows = scores.chunks(512).flat_map(weights);
    Workload::new("numerics", "softmax")
        .linear(64 * 8 * scale, 64)
        .input(&scores)
        .approximate(&Vec::from_iter(rows.map(|weight| weight as f32)))
}

pub fn attention(scale: u32) -> Workload {
    let (queries, keys) = (reals(1, 16 * 64 * scale), reals(2, 16 * 32));
    let values = random(3, 16 * 32, Rng::f32);
    let mixed = queries.chunks(16).flat_map(|query| {
        let weights = weights(&each(32, |at| {
            (0..16).map(|i| query[i] * keys[16 * at + i]).sum()
        }));
        each(16, |i| {
            (0..32)
                .map(|at| weights[at] as f32 * values[16 * at + i])
                .sum()
        })
    });
    Workload::new("numerics", "attention")
        .linear(64 * scale, 64)
        .input(&queries)
        .input(&keys)
        .input(&values)
        .value(32u32)
        .approximate(&Vec::from_iter(mixed))
}

pub fn philox(scale: u32) -> Workload {
    let outputs = each(256 * scale, |i| {
        let round = |(a, b): (u32, u32), round: u32| {
            let product = u64::from(a) * 0xd256_d193;
            (
                (product >> 32) as u32 ^ b ^ round.wrapping_mul(0x9e37_79b9),
                product as u32,
            )
        };
        (0..200).fold((i as u32, 0), round).0
    });
    Workload::new("numerics", "philox")
        .linear(256 * scale, 256)
        .output(&outputs)
        .value(200u32)
}

pub fn nearest(scale: u32) -> Workload {
    let (points, centres) = (reals(1, 3 * 1024 * scale), reals(2, 3 * 40));
    let labels = each(1024 * scale, |i| {
        let distance = |centre: usize| {
            let offsets = (0..3).map(|axis| points[3 * i + axis] - centres[3 * centre + axis]);
            offsets.fold(0.0, |sum, d| d.mul_add(d, sum)).to_bits()
        };
        (0..40)
            .min_by_key(|&centre| distance(centre))
            .expect("there are centres") as u32
    });
    Workload::new("numerics", "nearest")
        .linear(1024 * scale, 256)
        .input(&points)
        .input(&centres)
        .value(40u32)
        .output(&labels)
}

pub fn butterflies(scale: u32) -> Workload {
    // Small integers, whose sums are exact in any order.
    let data = random(1, 256 * 16 * scale, |rng| f32::from(rng.i8(..)));
    let transformed = each(256 * 16 * scale, |i| {
        let sign = |j: usize| {
            if (i & j).count_ones().is_multiple_of(2) {
                1.0
            } else {
                -1.0
            }
        };
        (0..256).fold(0.0, |sum, j| sum + sign(j) * data[i / 256 * 256 + j])
    });
    Workload::new("numerics", "butterflies")
        .linear(128 * 16 * scale, 128)
        .update(&data, &transformed)
}
