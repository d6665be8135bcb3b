//! Records workloads, and holds their replay to a fresh run wherever it goes.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use warpsim::timing::Timing;
use warpsim::trace::debug::Debugger;
use warpsim::trace::replay::{Settings, Timeline, Value};
use warpsim::trace::{self, Keep, Recorder};
use warpsim::{Checks, Module, Options, Pattern};

use crate::{Run, Workload};

/// Small, so that checkpoints are thinned out.
const BUDGET: usize = 1 << 20;
const POSITIONS: usize = 4;

/// Each order that a launch can be recorded in.
pub fn orders() -> [Options; 3] {
    let checks = Checks {
        seed: Some(7),
        ..Checks::default()
    };
    let timing = Some(Timing::default());
    [
        Options::default(),
        Options {
            checks,
            ..Options::default()
        },
        Options {
            timing,
            ..Options::default()
        },
    ]
}

impl Workload {
    /// Runs it, and gives its trace too.
    pub fn record(&self, module: &Module, options: Options) -> Result<(Run, Vec<u8>)> {
        let file = tempfile::NamedTempFile::new()?;
        let recorder = Some(Arc::new(Recorder::new(file.path(), Keep::All)));
        let run = self.run_with(
            module,
            Options {
                recorder,
                ..options
            },
        )?;
        Ok((run, std::fs::read(file.path())?))
    }
}

/// Global memory is read in place, so that the checkpoints' own copies are not taken on trust.
fn state(timeline: &mut Timeline) -> impl PartialEq + use<> {
    let (code, record) = (timeline.code.clone(), timeline.record.clone());
    let (running, now) = (timeline.machine().running(), timeline.now());
    let position = timeline.position(running);
    timeline.look(|stepper| {
        let memory = Vec::from_iter(record.buffers.iter().map(|buffer| {
            let mut bytes = vec![0; buffer.size as usize];
            stepper.memory().read(buffer.address, &mut bytes).ok()?;
            Some(bytes)
        }));
        let registers = code.registers.iter();
        let registers =
            Vec::from_iter(registers.map(|it| Value::read(stepper, &code, running, it)));
        let (first, block) = (stepper.launch().shared.start as usize, running.block);
        let shared = stepper.shared(block).map(|bytes| bytes[first..].to_vec());
        let waits = (stepper.barriers(block), stepper.pending(block));
        let warps = (stepper.blocks(), stepper.warp(running));
        (now, position, warps, waits, registers, shared, memory)
    })
}

/// In a trace's last launch, going forwards and back to a random position must give the state of a
/// fresh run to there, and stopping anywhere must not change the results.
pub fn wander(trace: Vec<u8>, seed: u64) -> Result<()> {
    let mut player = trace::from_bytes(trace, Settings::default())?;
    let last = player.trace.launches.len() - 1;
    let (length, mut random) = (
        player.trace.launches[last].instructions,
        fastrand::Rng::with_seed(seed),
    );
    (player.settings.budget, player.settings.interval) = (BUDGET, length / 20 + 1);
    let mut wanderer = player.timeline(last)?;
    player.settings.budget = 0;
    for _ in 0..POSITIONS {
        let (time, mut fresh) = (random.u64(..length), player.timeline(last)?);
        fresh.seek(time)?;
        wanderer.seek(random.u64(time..=length))?;
        let position = fresh.position(fresh.machine().running());
        let position = position.expect("it is running");
        ensure!(wanderer.seek_warp(position.warp, position.count)?);
        ensure!(
            state(&mut wanderer) == state(&mut fresh),
            "they differ at {position}"
        );
        ensure!(wanderer.checkpoint_bytes() <= BUDGET);
    }
    let mut halting = player.timeline(last)?;
    halting.run(u64::MAX, |stepper, most| {
        stepper.advance(random.u64(1..50).min(most));
        None::<()>
    })?;
    wanderer.seek(u64::MAX)?;
    ensure!(halting.now() == length && state(&mut wanderer) == state(&mut halting));
    let divergences = player.take_divergences();
    ensure!(divergences.is_empty(), "{divergences:?}");
    Ok(())
}

/// Runs each line that starts with `> ` in the debugger. Lines of its answer must hold the lines that
/// follow, in order, where `*` is any text. One that starts with `! ` is in the error that it must give.
pub fn transcript(trace: Vec<u8>, script: &str) -> Result<()> {
    let mut debugger = Debugger::new(trace::from_bytes(trace, Settings::default())?)?;
    let (lines, mut log) = (Vec::from_iter(script.lines().map(str::trim)), String::new());
    for turn in lines.chunk_by(|_, next| !next.starts_with("> ")) {
        let (mut answer, result) = debugger.execute(&turn[0][2..]);
        answer.extend(result.as_ref().err().map(|error| format!("! {error}\n")));
        log += &format!("{}\n{answer}", turn[0]);
        if result.is_err() && !turn.iter().any(|line| line.starts_with("! ")) {
            bail!("the last command failed:\n{log}");
        }
        let mut rest = answer.lines();
        for &wanted in &turn[1..] {
            let pattern = Pattern(wanted.into());
            let is_there = rest.any(|line| pattern.matches([line, line]));
            ensure!(is_there, "the last answer lacks `{wanted}`:\n{log}");
        }
    }
    Ok(())
}
