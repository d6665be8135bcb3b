//! Holds a launch that has been replayed to its recording.

use warpsim_sim::SCHEDULE_VERSION;
use warpsim_sim::memory::Memory;
use warpsim_sim::stepper::Machine;

use crate::file::{self, Buffer, Order, Record};

/// How a launch that has ended differs, and the likely reason. `is_timed` if it kept to a timed order.
pub(super) fn divergence(
    record: &Record,
    (machine, memory): (&Machine, &Memory),
    schedule: u32,
    is_timed: bool,
) -> Option<String> {
    let (now, then) = (machine.now(), record.instructions);
    let differs = |buffer: &&Buffer| {
        (buffer.checksum).is_some_and(|sum| file::checksum(memory, buffer) != Some(sum))
    };
    let is_cut_short = record.is_cut_short && now == then;
    let problem = match (&record.fault, machine.finding()) {
        (Some(_), None) if !is_cut_short => "it no longer faults".into(),
        (None, Some(finding)) => format!("it now stops with {:?}", finding.cause),
        _ if let Some(buffer) = record.buffers.iter().find(differs) => {
            format!("it leaves other bytes in {}", buffer.label)
        }
        _ if now != then && (is_timed || record.order != Order::Timed) => {
            format!("it executes {now} instructions, not {then}")
        }
        _ => return None,
    };
    let reason = match (record.order, &record.timing) {
        (Order::Timed, _) if !is_timed => "it was timed, and replay has the canonical order",
        (Order::Timed, Some(timing)) if !timing.is_exact => {
            "its order was that of caches which earlier launches had warmed, or of several threads; --trace records both"
        }
        (Order::Threaded, _) => {
            "it ran on several threads, so the kernel may have a race; --trace records on one"
        }
        _ if schedule != SCHEDULE_VERSION => "it was recorded with another version of the schedule",
        _ => "warpsim has changed since, or the host wrote to its memory as it ran",
    };
    Some(format!("differs from its recording: {problem} ({reason})"))
}
