//! How each of a kernel's accesses takes part in races and in synchronisation.

use super::polls::polls;
use super::shadow::Stamp;
use crate::AccessKind;
use crate::handlers::memory::access_of;
use crate::ir::{AsyncOp, AtomicOp, Direction, MicroOp, Program, Space, Strength};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Role {
    Load,
    Store,
    /// An atomic load, which races only with an earlier plain store.
    Acquire,
    /// A load of a flag, which races with nothing.
    Poll,
    /// An atomic store, or a read-modify-write that has no result.
    Release,
    Update,
    /// One that tries for a lock or a swap. It follows any store that it finds, and is none if it fails.
    Try,
    /// An asynchronous write.
    Copy,
}

impl Role {
    pub fn acquires(self) -> bool {
        matches!(self, Role::Acquire | Role::Poll | Role::Update | Role::Try)
    }

    pub fn releases(self) -> bool {
        matches!(self, Role::Release | Role::Update | Role::Try)
    }
}

/// A micro-op's access, or one side of its copy.
#[derive(Clone, Copy)]
pub(super) struct Site {
    pub role: Role,
    pub kind: AccessKind,
    pub instruction: u32,
    /// The logarithm of a lane's bytes, where lanes can make a run.
    pub lane_shift: u8,
    /// Whether it is atomic only within its block.
    pub is_narrow: bool,
}

/// What is the same for every launch of a kernel.
pub(crate) struct Roles {
    pub(super) sites: Vec<Site>,
    /// By micro-op. A copy reads at its site, and writes at the next.
    firsts: Vec<u16>,
    /// For shared and for global memory: whether anything acquires from it, and from plain stores to it.
    pub(super) acquires: [bool; 2],
    pub(super) polls: [bool; 2],
}

const NO_RUN: u8 = 63;

impl Roles {
    pub fn of(program: &Program) -> Roles {
        let mut roles = Roles {
            sites: Vec::new(),
            firsts: vec![u16::MAX; program.ops.len()],
            acquires: [false; 2],
            polls: [false; 2],
        };
        for (at, polls) in polls(program).into_iter().enumerate() {
            for index in program.instructions[at].ops.clone() {
                if roles.sites.len() + 2 <= Stamp::SITES {
                    roles.firsts[index] = roles.sites.len() as u16;
                    roles.add(program, at, &program.ops[index], polls);
                }
            }
        }
        roles
    }

    fn add(&mut self, program: &Program, instruction: usize, op: &MicroOp, polls: bool) {
        let is_narrow = program.instructions[instruction].sharing.strength == Strength::Block;
        let site = |role, kind| Site {
            role,
            kind,
            instruction: instruction as u32,
            lane_shift: NO_RUN,
            is_narrow,
        };
        let role = match *op {
            MicroOp::Load { .. } if polls => Role::Poll,
            MicroOp::Load { access, .. } if is_narrow || access.strong => {
                match program.coherence.marks_stores {
                    true => Role::Acquire,
                    false => Role::Poll,
                }
            }
            MicroOp::Load { .. } => Role::Load,
            MicroOp::Store { access, .. } if is_narrow || access.strong => Role::Release,
            MicroOp::Store { .. } => Role::Store,
            MicroOp::Atomic { op, .. } if polls || swaps(op) => Role::Try,
            MicroOp::Atomic { dst: None, .. } => Role::Release,
            MicroOp::Atomic { .. } | MicroOp::WideExchange { .. } => Role::Update,
            MicroOp::Async(_) | MicroOp::Matrix(_) => {
                let write = match op {
                    MicroOp::Async(it) if merges(it.op) => site(Role::Release, AccessKind::Atomic),
                    _ => site(Role::Copy, AccessKind::Store),
                };
                return (self.sites).extend([site(Role::Load, AccessKind::Load), write]);
            }
            _ => return,
        };
        let (access, kind, _) = access_of(op);
        let space = access.address.space;
        let reaches = [
            matches!(space, Space::Shared | Space::Generic),
            space.is_wide(),
        ];
        for memory in (0..2).filter(|&memory| reaches[memory]) {
            self.acquires[memory] |= role.acquires();
            self.polls[memory] |= matches!(role, Role::Poll | Role::Try);
        }
        let lane_shift = match access.bytes.is_power_of_two() {
            true => access.bytes.ilog2() as u8,
            false => NO_RUN,
        };
        self.sites.push(Site {
            lane_shift,
            ..site(role, kind)
        });
    }

    /// A kernel's accesses past the last site are not checked.
    #[inline(always)]
    pub(super) fn site_of(&self, micro_op: u32) -> Option<u16> {
        Some(self.firsts[micro_op as usize]).filter(|&site| site != u16::MAX)
    }
}

pub(super) fn swaps(op: AtomicOp) -> bool {
    matches!(
        op,
        AtomicOp::CompareExchange | AtomicOp::FloatCompareExchange { .. }
    )
}

/// Whether a copy keeps something of what its destination held.
fn merges(op: AsyncOp) -> bool {
    match op {
        AsyncOp::Send(combine) => combine.is_some(),
        AsyncOp::CopyBulk {
            route,
            combine,
            masked,
        } => combine.is_some() || masked && route == crate::ir::Route::SharedToGlobal,
        AsyncOp::CopyTensor { direction, .. } => matches!(direction, Direction::Store(Some(_))),
        _ => false,
    }
}
