//! Traces that are wrong, but whose checksums are right, are refused or replayed with no panic.
//! `TRACE_CASES` and `TRACE_SEED` choose how many, and from which.

use std::panic::catch_unwind;

use fastrand::Rng;
use serde_json::{Value, json};
use warpsim::trace::debug::Debugger;
use warpsim::trace::{self, replay::Settings, show};

use crate::{MODULES, two_products, with_matmul};

const START: usize = 16;
const BLOB: u32 = 2;
const COMMANDS: &str = "info args; step 30; info registers; list; bt; why R4; why v4; goto launch 1; \
     info warps; x/4 arg0; continue; who-wrote arg2[5]; reverse-step; info findings; goto finding";

/// Each frame's kind and true bytes.
fn frames(file: &[u8]) -> Vec<(u32, Vec<u8>)> {
    let (mut rest, mut frames) = (&file[START..], Vec::new());
    while let Some((head, after)) = rest.split_first_chunk::<20>() {
        let word = |at: usize| u32::from_le_bytes(head.as_chunks().0[at]);
        let (stored, length) = (&after[..word(1) as usize], word(2) as usize);
        frames.push(match stored.len() == length {
            true => (word(0), stored.into()),
            false => (
                word(0),
                lz4_flex::block::decompress(stored, length).unwrap(),
            ),
        });
        rest = &after[stored.len()..];
    }
    frames
}

fn seal(start: &[u8], frames: &[(u32, Vec<u8>)]) -> Vec<u8> {
    let mut file = start[..START].to_vec();
    for (kind, bytes) in frames {
        let head = [
            *kind,
            bytes.len() as u32,
            bytes.len() as u32,
            crc32fast::hash(bytes),
        ]
        .map(u32::to_le_bytes);
        file.extend(head.as_flattened());
        file.extend(crc32fast::hash(head.as_flattened()).to_le_bytes());
        file.extend(bytes);
    }
    file
}

fn damage_json(value: &mut Value, random: &mut Rng) {
    let edges = [
        0,
        1,
        3,
        65,
        1 << 16,
        1 << 31,
        u32::MAX.into(),
        1 << 47,
        u64::MAX,
    ];
    match value {
        Value::Object(fields) if !fields.is_empty() => {
            let at = random.usize(..fields.len());
            damage_json(fields.values_mut().nth(at).unwrap(), random)
        }
        Value::Array(items) if !items.is_empty() => {
            match (random.usize(..items.len()), random.u8(..8)) {
                (at, 0) => drop(items.remove(at)),
                (at, 1) => items.push(items[at].clone()),
                (at, _) => damage_json(&mut items[at], random),
            }
        }
        Value::Bool(flag) => *flag = !*flag,
        Value::String(text) => {
            *text = random
                .choice(["", "`", "timed", "f64", "a100", "Mapped"])
                .unwrap()
                .into()
        }
        Value::Array(items) => items.push(json!([random.u8(..), random.choice(edges), [1]])),
        _ if random.bool() => *value = json!(value.as_u64().unwrap_or(0) ^ 1 << random.u8(..6)),
        _ => *value = json!(random.choice(edges)),
    }
}

fn damage(frames: &mut Vec<(u32, Vec<u8>)>, random: &mut Rng) {
    let at = random.usize(..frames.len());
    let records = (0..frames.len()).filter(|&at| frames[at].0 != BLOB);
    let record = random.choice(Vec::from_iter(records));
    match (random.u8(..10), record) {
        (0, _) if frames.len() > 1 => drop(frames.remove(at)),
        (1, _) => frames.push(frames[at].clone()),
        (2, _) => frames[at].1.truncate(random.usize(..4096)),
        (3, _) if let Some(byte) = random.choice(0..frames[at].1.len()) => {
            frames[at].1[byte] ^= 1 << random.u8(..8)
        }
        (_, Some(at)) if let Ok(mut value) = serde_json::from_slice(&frames[at].1) => {
            damage_json(&mut value, random);
            frames[at].1 = value.to_string().into();
        }
        _ => {}
    }
}

/// Whether it opens.
fn read(file: Vec<u8>) -> bool {
    let Ok(player) = trace::from_bytes(file, Settings::default()) else {
        return false;
    };
    show::launches(&player.trace);
    // A launch may truly be that long.
    let is_short = player
        .trace
        .launches
        .iter()
        .all(|it| it.instructions < 1 << 20);
    if let Some(mut debugger) = is_short.then(|| Debugger::new(player).ok()).flatten() {
        COMMANDS
            .split(';')
            .for_each(|command| drop(debugger.execute(command)));
    }
    true
}

/// Timed replay keeps a place for each block that the GPU could hold.
#[test]
fn a_gpu_that_holds_billions_of_blocks_is_refused() {
    let sandbox = with_matmul(MODULES[1]);
    sandbox.write("job.toml", two_products("0.5"));
    sandbox
        .run("run job.toml --trace t.trace --timing")
        .exits(0);
    let original = sandbox.read("t.trace");
    let mut frames = frames(&original);
    let last = &mut frames.last_mut().unwrap().1;
    let mut record: Value = serde_json::from_slice(last).unwrap();
    record["resident_blocks"] = json!(1u32 << 31);
    *last = record.to_string().into();
    sandbox.write("t.trace", seal(&original, &frames));
    let refused = sandbox.run("trace show t.trace --verify");
    refused.exits(2).says("GPU is impossible");
}

#[test]
fn sealed_damage() {
    let setting = |name, default| std::env::var(name).map_or(default, |it| it.parse().unwrap());
    let (first, cases): (u64, u64) = (setting("TRACE_SEED", 0), setting("TRACE_CASES", 100));
    let originals = Vec::from_iter(MODULES.into_iter().zip(["", "--timing"]).map(
        |(module, option)| {
            let sandbox = with_matmul(module);
            sandbox.write("job.toml", two_products("0.5"));
            sandbox
                .run(&format!("run job.toml --trace t.trace {option}"))
                .exits(0);
            sandbox.read("t.trace")
        },
    ));
    let mut opened = 0;
    for seed in first..first + cases {
        let mut random = Rng::with_seed(seed);
        let original = random.choice(&originals).unwrap();
        let mut frames = frames(original);
        (0..random.u8(1..4)).for_each(|_| damage(&mut frames, &mut random));
        let file = seal(original, &frames);
        opened +=
            u64::from(catch_unwind(|| read(file)).unwrap_or_else(|_| panic!("case {seed} panics")));
    }
    assert!(
        cases < 100 || (cases / 4..cases).contains(&opened),
        "{opened} open"
    );
}
