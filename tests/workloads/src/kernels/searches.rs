use super::{each, prefix_sums, random, words};
use crate::Workload;

/// Distinct, and never zero.
fn key(number: usize) -> u32 {
    let odd = (number as u32 + 1).wrapping_mul(0x2c1b_3c6d);
    (odd ^ odd >> 15).wrapping_mul(0x297a_2d39)
}

pub fn hash_insert(scale: u32) -> Workload {
    let (count, slots) = (2048 * scale, 4096 * scale);
    Workload::new("searches", "hash_insert")
        .linear(count, 256)
        .input(&each(count, key))
        .unordered(&vec![0u32; slots as usize])
        .value(slots)
        .output(&each(count, key))
}

pub fn hash_lookup(scale: u32) -> Workload {
    let (count, slots) = (2048 * scale, 2048 * scale);
    let mut table = vec![0; slots as usize];
    for key in (0..count as usize).step_by(2).map(key) {
        let home = (u64::from(key.wrapping_mul(2_654_435_761)) * u64::from(slots)) >> 32;
        let mut probes = (home as usize..table.len()).chain(0..);
        let free = probes.find(|&slot| table[slot] == 0);
        table[free.expect("the table is half empty")] = key;
    }
    Workload::new("searches", "hash_lookup")
        .linear(count, 256)
        .input(&each(count, key))
        .input(&table)
        .value(slots)
        .output(&each(count, |i| u8::from(i % 2 == 0)))
}

pub fn frontier(scale: u32) -> Workload {
    let nodes = 2048 * scale;
    let degrees = random(1, nodes, |rng| rng.u32(..16));
    let starts: Vec<_> = [0].into_iter().chain(prefix_sums(&degrees)).collect();
    let edges = random(2, starts[nodes as usize], |rng| rng.u32(..nodes));
    let (levels, mut next) = (
        random(3, nodes, |rng| rng.u32(..4)),
        vec![0u8; nodes as usize],
    );
    for node in (0..nodes as usize).filter(|&node| levels[node] == 1) {
        for &to in &edges[starts[node] as usize..starts[node + 1] as usize] {
            next[to as usize] = u8::from(levels[to as usize] > 1);
        }
    }
    Workload::new("searches", "frontier")
        .linear(nodes, 256)
        .input(&starts)
        .input(&edges)
        .input(&levels)
        .value(1u32)
        .update(&vec![0; nodes as usize], &next)
}

pub fn radix_sort(scale: u32) -> Workload {
    let keys = words(1, 512 * scale);
    let mut sorted = keys.clone();
    (sorted.chunks_mut(128)).for_each(|block| block.sort_by_key(|&key| key as u8));
    Workload::new("searches", "radix_sort")
        .linear(512 * scale, 128)
        .update(&keys, &sorted)
}

pub fn insertion_sort(scale: u32) -> Workload {
    let keys = words(1, 24 * 128 * scale);
    let mut sorted = keys.clone();
    sorted.chunks_mut(24).for_each(<[u32]>::sort_unstable);
    Workload::new("searches", "insertion_sort")
        .linear(128 * scale, 128)
        .update(&keys, &sorted)
}

pub fn count(scale: u32) -> Workload {
    let (values, mut counts) = (random(1, 8192 * scale, |rng| rng.u16(..)), [0u32; 4096]);
    (values.iter()).for_each(|&value| counts[usize::from(value) % 4096] += 1);
    Workload::new("searches", "count")
        .linear(8192 * scale, 256)
        .input(&values)
        .update(&[0; 4096], &counts)
}

pub fn interpret(scale: u32) -> Workload {
    let programs = random(1, 64 * 128 * scale, |rng| rng.u8(..));
    let results = each(128 * scale, |thread| {
        let (mut a, mut b, mut at) = (thread as u32, 1u32, 0);
        while let Some(&code) = programs[64 * thread..][..64].get(at) {
            let times = usize::from(code >> 6);
            match code & 7 {
                0 => a = a.wrapping_add(b),
                1 => a = a.wrapping_mul(code.into()),
                2 => b ^= a >> 3,
                3 => at += times * (a as usize & 1),
                4 => (0..times).for_each(|_| b = b.wrapping_mul(3).wrapping_add(a)),
                5 if a > b => a -= b,
                5 => b -= a * (b >> 1 & 1),
                6 => a = a.rotate_left(5),
                _ => b = b.wrapping_add(code.into()),
            }
            at += 1;
        }
        a ^ b
    });
    Workload::new("searches", "interpret")
        .linear(128 * scale, 128)
        .input(&programs)
        .output(&results)
}

pub fn edit_distance(scale: u32) -> Workload {
    let letters = |seed, count| random(seed, count, |rng| rng.u8(b'a'..b'e'));
    let (strings, query) = (letters(1, 16 * 256 * scale), letters(2, 20));
    let distances = each(256 * scale, |at| {
        let mut costs: [[u32; 17]; 21] =
            std::array::from_fn(|i| std::array::from_fn(|j| (i + j) as u32));
        for (i, j) in (0..20).flat_map(|i| (0..16).map(move |j| (i, j))) {
            let changed = costs[i][j] + u32::from(query[i] != strings[16 * at + j]);
            costs[i + 1][j + 1] = changed.min(costs[i][j + 1] + 1).min(costs[i + 1][j] + 1);
        }
        costs[20][16]
    });
    Workload::new("searches", "edit_distance")
        .linear(256 * scale, 128)
        .input(&strings)
        .input(&query)
        .value(20u32)
        .output(&distances)
}

pub fn checksum(scale: u32) -> Workload {
    let (threads, table) = (256 * scale, words(1, 256));
    let bytes = random(2, 100 * threads, |rng| rng.u8(..));
    let sums = each(threads, |thread| {
        let message = bytes[thread..].iter().step_by(threads as usize);
        message.fold(!0u32, |sum, &byte| {
            table[usize::from(sum as u8 ^ byte)] ^ sum >> 8
        })
    });
    Workload::new("searches", "checksum")
        .linear(threads, 256)
        .input(&bytes)
        .input(&table)
        .value(100u32)
        .output(&sums)
}
