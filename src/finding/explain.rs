//! Putting names, source lines and words to the core's facts about a fault.

use warpsim_sim::ir::{BLOCK_STRIDE, Program, Space};
use warpsim_sim::memory::{Kind, Memory, Region, Rights};
use warpsim_sim::module::Global;
use warpsim_sim::{self as core, AccessKind, BadAccess, Cause};

use super::waiting::{deadlock, stopped};
use super::{Access, Finding, FindingKind, NearestBuffer, Site, pending, races, registers};
use crate::Kernel;
use crate::module::names;
use crate::words::count;

/// An address this close to zero is taken for a null pointer with an index added.
const NEAR_NULL: u64 = 1 << 32;

/// A launch as it stood at its fault.
pub(crate) struct Scene<'a> {
    pub(crate) kernel: &'a Kernel,
    pub(crate) program: &'a Program,
    pub(crate) launch: &'a warpsim_sim::Launch,
    pub(crate) memory: &'a Memory,
    pub(crate) arguments: &'a [Vec<u8>],
    pub(crate) globals: &'a [Global],
}

impl Scene<'_> {
    pub(crate) fn explain(&self, fault: &core::Finding) -> Finding {
        let listing = self.kernel.listing();
        let finding = match &fault.cause {
            Cause::OutOfBounds(access) => self.bad_access(access, None),
            Cause::Misaligned { access, align } => self.bad_access(access, Some(*align)),
            Cause::BadJump { target } => Finding::new(
                FindingKind::BadJump,
                format!("there is no instruction at {target:#x}"),
            ),
            Cause::BadDescriptor {
                descriptor,
                field,
                problem,
            } => Finding::new(
                FindingKind::BadDescriptor,
                format!("the {descriptor} has a bad {field}: {problem}"),
            ),
            Cause::Trap => Finding::new(FindingKind::Trap, "the kernel executed a trap".into()),
            Cause::Assertion(failed) => assertions(failed, fault.block),
            Cause::BadFree { address } => self.bad_free(*address),
            Cause::Deadlock(waiters) => deadlock(waiters, self, &listing),
            Cause::Stopped(reason, waiters) => stopped(*reason, waiters, self.launch, &listing),
            Cause::Hazard(found) => {
                let rules = self.program.rules.expect("only rules make hazards");
                let format = self.kernel.module.format();
                registers::hazard(found, rules, format, listing.locate(found.producer))
            }
            Cause::Race(race) => races::race(race, &self.place(race.space, race.address), &listing),
            Cause::Undefined(undefined) => races::undefined(undefined, &listing),
            Cause::Pending(conflict) => pending::hazard(conflict, self, &listing),
            Cause::OutsideTensorMemory {
                row,
                column,
                columns,
            } => Finding::new(
                FindingKind::OutOfBounds,
                format!(
                    "an access to {} from column {column}, at lane {row}, leaves tensor memory (512 columns, 128 lanes)",
                    count((*columns).into(), "column")
                ),
            ),
            Cause::Illegal(problem) => Finding::new(FindingKind::Illegal, problem.clone()),
            Cause::Unsupported(reason) => Finding::new(FindingKind::Unsupported, reason.clone()),
        };
        let site = Site {
            kernel: self.kernel.info().name.clone(),
            instruction: listing.locate(fault.instruction),
            block: fault.block,
            warp: fault.warp,
            thread: fault.thread,
            backtrace: listing.backtrace(fault.instruction, &fault.calls),
        };
        Finding {
            site: Some(site),
            seed: self.launch.seed,
            ..finding
        }
    }

    /// Words for an address of shared or global memory that exists.
    pub(super) fn place(&self, space: Space, address: u64) -> String {
        if space == Space::Shared {
            return format!("shared memory at {address:#x}");
        }
        let Some(region) = self.memory.nearest(address) else {
            return format!("global memory at {address:#x}");
        };
        let (buffer, title) = self.buffer(&region, address);
        format!("byte {} of {title}", buffer.offset)
    }

    fn bad_free(&self, address: u64) -> Finding {
        let region = self.memory.nearest(address);
        let problem = match region.filter(|region| region.distance(address) == 0) {
            Some(Region { freed: true, .. }) => "has been freed already".into(),
            Some(region) if region.kind == Kind::Heap => {
                format!(
                    "is {} into its allocation",
                    count(address - region.address, "byte")
                )
            }
            Some(region) => format!("is in {}, and not from a kernel's `malloc`", region.label),
            None => "is not from a kernel's `malloc`".into(),
        };
        let message = format!("`free` was given {address:#x}, which {problem}");
        Finding::new(FindingKind::BadCall, message)
    }

    fn bad_access(&self, bad: &BadAccess, alignment: Option<u8>) -> Finding {
        let BadAccess { address, bytes, .. } = *bad;
        let operation = races::noun(bad.kind);
        // Offsets in the small spaces wrap at 32 bits, and one just below zero should read so.
        let within = |start: u32, size: u64, name: &str| {
            position(
                (address as u32).wrapping_sub(start) as i32 as i64,
                bytes,
                size,
                name,
            )
        };
        let mut nearest = None;
        let (space, position) = match bad.space {
            Space::Shared => {
                let shared = &self.launch.shared;
                let rank = address as u32 / BLOCK_STRIDE;
                let (base, name) = match self.launch.blocks_per_cluster() {
                    blocks if blocks > 1 && rank < blocks => (
                        rank * BLOCK_STRIDE,
                        format!("the shared memory of rank {rank}"),
                    ),
                    _ => (0, "the block's shared memory".to_owned()),
                };
                (
                    "shared",
                    within(base + shared.start, shared.len() as u64, &name),
                )
            }
            Space::Local => (
                "local",
                within(0, self.launch.local_bytes.into(), "the thread's stack"),
            ),
            Space::Constant(bank) => {
                let size = self
                    .launch
                    .constants
                    .get(usize::from(bank))
                    .map_or(0, core::Bank::size);
                ("constant", within(0, size as u64, &format!("bank {bank}")))
            }
            _ => match self
                .memory
                .nearest(address)
                .filter(|_| address >= NEAR_NULL)
            {
                Some(region) => {
                    let (buffer, title) = self.buffer(&region, address);
                    let buffer = nearest.insert(buffer);
                    let position = position(buffer.offset, bytes, buffer.size, &title);
                    ("global", position + state(&region, bad))
                }
                None if address < NEAR_NULL => {
                    ("global", "in no buffer; is a pointer null?".into())
                }
                None => ("global", "in no buffer".into()),
            },
        };
        let what = format!(
            "{space} {operation} of {} at {address:#x}",
            count(bytes.into(), "byte")
        );
        let advice = match bad.space {
            Space::Shared if self.launch.shared.is_empty() => "; is `--shared` missing?",
            Space::Local if self.kernel.info().dynamic_stack => {
                "; if the stack overflowed, raise it with `--stack`"
            }
            _ => "",
        };
        let finding = match alignment {
            Some(alignment) => Finding::new(
                FindingKind::Misaligned,
                format!("{what} needs {alignment}-byte alignment, and is {position}"),
            ),
            None => Finding::new(
                FindingKind::OutOfBounds,
                format!("{what} is {position}{advice}"),
            ),
        };
        Finding {
            access: Some(Access {
                operation,
                space,
                address,
                bytes,
                nearest,
            }),
            ..finding
        }
    }

    /// The buffer that stands for a global address in `allocation` or near it, and what to call it
    /// in a sentence.
    fn buffer(&self, allocation: &Region, address: u64) -> (NearestBuffer, String) {
        let extent = allocation.address..=allocation.end();
        // A module's variables may share one allocation.
        let variable = self
            .globals
            .iter()
            .filter(|global| extent.contains(&global.address));
        let variable = variable.min_by_key(|g| (g.address > address, g.address.abs_diff(address)));
        let (start, size, label) = match variable {
            Some(global) => (
                global.address,
                global.size,
                format!("`{}`", names::plain(&global.name)),
            ),
            None => (
                allocation.address,
                allocation.size,
                allocation.label.to_string(),
            ),
        };
        let points_here =
            |word: &[u8; 8]| (start..=start + size).contains(&u64::from_le_bytes(*word));
        let argument = self
            .arguments
            .iter()
            .position(|bytes| bytes.as_chunks().0.iter().any(points_here));
        let name = label.trim_matches('`').to_owned();
        let title = argument
            .map(|index| format!("argument {index}, {label}"))
            .unwrap_or(label);
        (
            NearestBuffer {
                name,
                argument,
                size,
                offset: address.wrapping_sub(start) as i64,
            },
            title,
        )
    }
}

/// What is wrong with a region itself, for an access that starts inside it.
fn state(region: &Region, access: &BadAccess) -> &'static str {
    match (region.kind, region.rights) {
        _ if region.distance(access.address) > 0 => "",
        (Kind::Mapped, _) if region.freed => ", which has been unmapped",
        (Kind::Registered, _) if region.freed => ", which is no longer registered",
        _ if region.freed => ", which has been freed: a use after free",
        (Kind::Reserved, _) => ", where nothing is mapped",
        (_, Rights::None) => ", which the GPU has not been given access to",
        (_, Rights::Read) if access.kind != AccessKind::Load => ", which is read-only",
        _ => "",
    }
}

/// Where an access of `bytes` at `offset` lies against something of `size`. An overrun is measured
/// to the access's end, so that the first float too many is 4 bytes past.
fn position(offset: i64, bytes: u8, size: u64, name: &str) -> String {
    let distance = offset.unsigned_abs();
    let place = match (distance + u64::from(bytes)).saturating_sub(size) {
        _ if offset < 0 => format!("{} before the start of", count(distance, "byte")),
        0 => format!("{} into", count(distance, "byte")),
        excess => format!("{} past the end of", count(excess, "byte")),
    };
    format!("{place} {name} ({})", count(size, "byte"))
}

/// In the words of CUDA's programming guide, which scripts look for.
fn assertions(failed: &[core::Assertion], block: [u32; 3]) -> Finding {
    let triple = |[x, y, z]: [u32; 3]| format!("[{x},{y},{z}]");
    let line = |one: &core::Assertion| {
        let core::Assertion {
            expression,
            file,
            line,
            function,
            ..
        } = one;
        let (block, thread) = (triple(block), triple(one.thread));
        format!(
            "{file}:{line}: {function}: block: {block}, thread: {thread} Assertion `{expression}` failed."
        )
    };
    let lines: Vec<_> = failed.iter().map(line).collect();
    Finding::new(FindingKind::Assert, lines.join("\n"))
}
