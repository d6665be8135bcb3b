use fastrand::Rng;

use super::{each, random, reals, words};
use crate::Workload;

pub fn heat(scale: u32) -> Workload {
    let planes = 5 * scale;
    let field = reals(1, 2048 * planes);
    let next = each(2048 * planes, |i| {
        let inside = |at: usize, size: usize| (1..size - 1).contains(&(at % size));
        if !(inside(i, 64) && inside(i / 64, 32) && inside(i / 2048, planes as usize)) {
            return field[i];
        }
        let around = [i - 1, i + 1, i - 64, i + 64, i - 2048, i + 2048].map(|at| field[at]);
        around.iter().sum::<f32>().mul_add(0.125, field[i])
    });
    Workload::new("grids", "heat")
        .shape([2, 8 * planes, 1], [32, 4, 1])
        .input(&field)
        .output(&next)
        .value(planes)
}

pub fn jacobi(scale: u32) -> Workload {
    let (width, height) = (1000, 10 * scale);
    let field = random(1, 1002 * (height + 2), Rng::f64);
    let next = each(width * height, |at| {
        let i = (at / 1000 + 1) * 1002 + at % 1000 + 1;
        (field[i - 1] + field[i + 1] + field[i - 1002] + field[i + 1002]) / 4.0
    });
    Workload::new("grids", "jacobi")
        .shape([width.div_ceil(128), height, 1], [128, 1, 1])
        .input(&field)
        .output(&next)
        .value(width)
}

pub fn blur(scale: u32) -> Workload {
    let (width, height) = (500, 10 * scale);
    let image = random(1, width * height, |rng| rng.u8(..));
    let around = |at: usize, size: u32| [at.saturating_sub(1), at, (at + 1).min(size as usize - 1)];
    let blurred = each(width * height, |i| {
        let row = |y: usize| around(i % 500, width).map(|x| u32::from(image[500 * y + x]));
        (around(i / 500, height)
            .into_iter()
            .flat_map(row)
            .sum::<u32>()
            / 9) as u8
    });
    Workload::new("grids", "blur")
        .shape([width.div_ceil(16), height.div_ceil(16), 1], [16, 16, 1])
        .input(&image)
        .output(&blurred)
        .value(width)
        .value(height)
}

pub fn convolve(scale: u32) -> Workload {
    let count = 8192 * scale;
    let (signal, taps) = (reals(1, count + 16), reals(2, 17));
    let filtered = each(count, |i| {
        (0..17).fold(0.0, |sum, tap| signal[i + tap].mul_add(taps[tap], sum))
    });
    Workload::new("grids", "convolve")
        .linear(count, 128)
        .input(&signal)
        .input(&taps)
        .output(&filtered)
}

pub fn permute(scale: u32) -> Workload {
    let count = 24 * 196 * scale;
    let images = random(1, count, |rng| rng.u16(..));
    let permuted = each(count, |i| {
        images[i / (24 * 196) * 24 * 196 + i % 24 * 196 + i / 24 % 196]
    });
    Workload::new("grids", "permute")
        .linear(count / 4, 256)
        .input(&images)
        .output(&permuted)
        .value(24u32)
        .value(196u32)
        .value(count)
}

fn increment(blocks: u32, block: u32) -> Workload {
    let data = words(1, blocks * block);
    Workload::new("grids", "increment")
        .linear(blocks * block, block)
        .update(&data, &each(blocks * block, |i| data[i].wrapping_add(1)))
}

pub fn tiny_blocks(scale: u32) -> Workload {
    increment(1000 * scale, 4)
}

pub fn huge_grid(scale: u32) -> Workload {
    increment(1000 * scale, 64)
}

pub fn embedding(scale: u32) -> Workload {
    let (table, rows) = (
        reals(1, 64 << 10),
        random(2, 512 * scale, |rng| rng.u32(..1 << 10)),
    );
    Workload::new("grids", "embedding")
        .linear(16 * 512 * scale, 128)
        .input(&table)
        .input(&rows)
        .output(&each(64 * 512 * scale, |i| {
            table[64 * rows[i / 64] as usize + i % 64]
        }))
}

pub fn scatter(scale: u32) -> Workload {
    let count = 8192 * scale;
    let (mut places, scattered) = (Vec::from_iter(0..count), words(1, count));
    Rng::with_seed(2).shuffle(&mut places);
    Workload::new("grids", "scatter")
        .linear(count, 256)
        .input(&each(count, |i| scattered[places[i] as usize]))
        .input(&places)
        .output(&scattered)
}
