//! Loads, stores, atomics and fences.

mod buffer;
mod lds;
mod scalar;

use warpsim_sim::alu::ShiftAdd;
use warpsim_sim::ir::{
    Access, Address, AtomicOp, Bounds, MicroOp, Reg, Scope, Space, Special, Src, Strength,
};
use warpsim_sim::num::{FloatMode, Flush, Nan};

use super::Lowering;
use super::operands::{scalar, words};
use super::vector::Rest;
use crate::Arch;
use crate::encoding::{Format, M0, Mod, Value};
use crate::table::{Action, Atomic, Part, Role, Traits, Transfer, Type};

/// What an instruction does at its address.
#[derive(Clone, Copy)]
enum Deed {
    Load {
        dst: Reg,
        signed: bool,
    },
    Store([Src; 4]),
    Atomic {
        op: AtomicOp,
        dst: Option<Reg>,
        operand: [Src; 2],
        expected: [Src; 2],
    },
}

impl Deed {
    fn dst(self) -> Option<Reg> {
        match self {
            Deed::Load { dst, .. } => Some(dst),
            Deed::Store(_) => None,
            Deed::Atomic { dst, .. } => dst,
        }
    }

    /// The same from one of its words on.
    fn skipping(self, word: u8) -> Deed {
        match self {
            Deed::Load { dst, signed } => Deed::Load {
                dst: dst.plus(word.into()),
                signed,
            },
            Deed::Store(mut data) => {
                data.rotate_left(word.into());
                Deed::Store(data)
            }
            Deed::Atomic { .. } => self,
        }
    }

    /// The first word and the size of each part that has a range check of its own.
    fn parts(self, bytes: u8) -> impl Iterator<Item = (u8, u8)> + Clone {
        let size = if matches!(self, Deed::Atomic { .. }) {
            bytes
        } else {
            bytes.min(4)
        };
        (0..bytes / size).map(move |word| (word, size))
    }
}

impl Lowering<'_> {
    /// An access at `address`. ROCm runs kernels in unaligned mode, so only scalar accesses and
    /// atomics need alignment.
    fn access_at(&mut self, address: Address, bytes: u8) -> Access {
        let bounds = match (self.instruction.format, address.space) {
            (Format::Flat, _) | (_, Space::Shared) => Bounds::Ignore,
            _ => Bounds::Fault,
        };
        // From gfx942 on, `sc1` marks the scopes of the device and the system, and `sc0` alone is the
        // workgroup's. Before, either bit reaches past the compute unit's cache.
        let (sc0, sc1) = (self.modifier(Mod::Sc0) == 1, self.modifier(Mod::Sc1) == 1);
        let is_coherent =
            sc1 || sc0 && (self.scope == Scope::Warp || self.instruction.arch < Arch::Gfx942);
        // On an atomic, `sc0` asks for the old value instead.
        if sc0 && !is_coherent && !matches!(self.instruction.row.action, Action::Atomic(..)) {
            self.b.instruction().sharing.strength = Strength::Block;
        }
        Access {
            address,
            bytes,
            align: if self.scope == Scope::Warp { 4 } else { 1 },
            bounds,
            strong: is_coherent && address.space.is_wide(),
        }
    }

    /// The address of an LDS, flat, global or scratch instruction, plus `offset`.
    fn address(&mut self, offset: u32) -> Address {
        let space = match self.instruction.format {
            Format::Ds if self.instruction.row.operand(Role::Address).is_none() => {
                return self.lane_slots(2, offset);
            }
            Format::Ds => Space::Shared,
            Format::Flat => Space::Generic,
            Format::Scratch => Space::Local,
            _ => Space::Global,
        };
        let (mut lane, uniform) = (self.raw(Role::Address).words, self.raw(Role::Base).words);
        if matches!(
            self.instruction.argument(Role::Address).map(|a| a.value),
            Some(Value::Vector(_, 1))
        ) {
            lane[1] = Src::ZERO;
        }
        Address {
            space,
            lane,
            uniform,
            offset: offset as i32,
        }
    }

    /// In LDS, `2^shift` bytes for each lane, from `offset` past the address in `m0`.
    fn lane_slots(&mut self, shift: u32, offset: u32) -> Address {
        let is_long =
            self.instruction.arch == Arch::Gfx950 && self.instruction.format != Format::Ds;
        let base = Src::from(scalar(M0)).cleared(!0 << if is_long { 18 } else { 16 });
        let lane = self.b.value(
            Scope::Lanes,
            ShiftAdd { invert: false },
            &[Special::Lane.into(), Src::imm(shift), base],
        );
        Address {
            space: Space::Shared,
            lane: [lane, Src::ZERO],
            uniform: [Src::ZERO; 2],
            offset: offset as i32,
        }
    }

    /// Adds one access for the active lanes.
    fn perform(&mut self, deed: Deed, address: Address, bytes: u8) {
        let access = self.access_at(address, bytes);
        self.b.push(match deed {
            Deed::Load { dst, signed } => MicroOp::Load {
                scope: Scope::Lanes,
                access,
                dst: Some(dst),
                signed,
            },
            Deed::Store(data) => MicroOp::Store { access, data },
            Deed::Atomic {
                op,
                dst,
                operand,
                expected,
            } => MicroOp::Atomic {
                access: Access {
                    align: bytes,
                    ..access
                },
                op,
                dst,
                operand,
                expected,
            },
        });
    }

    /// Does something at the instruction's own address.
    fn access(&mut self, deed: Deed, bytes: u8) {
        match self.instruction.format {
            Format::Smem => self.scalar_access(deed, bytes),
            Format::Mubuf => self.buffer_access(deed, bytes),
            _ => {
                let offset = self.modifier(Mod::Offset);
                let address = self.address(offset);
                self.perform(deed, address, bytes);
            }
        }
    }

    /// The registers of a data operand, from its word `first` on.
    fn data<const N: usize>(&self, role: Role, first: u8, bytes: u8) -> [Src; N] {
        used(
            self.register(role)
                .expect("data is in registers")
                .plus(first.into()),
            bytes,
        )
    }

    /// Loads into temporaries.
    fn fetch(&mut self, transfer: Transfer) -> Reg {
        let dst = self
            .b
            .temps(Scope::Lanes, transfer.bytes.div_ceil(4).into());
        self.access(
            Deed::Load {
                dst,
                signed: transfer.signed,
            },
            transfer.bytes,
        );
        dst
    }

    pub(super) fn load(&mut self, transfer: Transfer) {
        if self.has(Traits::TO_LDS) && self.modifier(Mod::Lds) == 1 {
            self.load_to_lds(transfer);
        } else if transfer.part == Part::Whole {
            self.access(
                Deed::Load {
                    dst: self.dst(),
                    signed: transfer.signed,
                },
                transfer.bytes,
            );
        } else {
            let loaded = self.fetch(transfer);
            self.write_half(self.dst(), loaded.into(), transfer.part);
        }
    }

    /// With ECC, a load cannot write part of a register.
    fn write_half(&mut self, dst: Reg, value: Src, part: Part) {
        let rest = if self.setting.ecc {
            Rest::Zero
        } else {
            Rest::Keep
        };
        self.insert(
            dst,
            value,
            (if part == Part::High { 16 } else { 0 }, 16),
            rest,
            dst.into(),
        );
    }

    pub(super) fn store(&mut self, transfer: Transfer) {
        let mut data = self.data(Role::Src0, 0, transfer.bytes);
        if transfer.part == Part::High {
            data[0] = self.field(data[0], 16, 16, false);
        }
        self.access(Deed::Store(data), transfer.bytes);
    }

    pub(super) fn load_to_lds(&mut self, transfer: Transfer) {
        let (loaded, bytes) = (self.fetch(transfer), transfer.bytes.max(4));
        self.send_to_lds(used(loaded, bytes), bytes);
    }

    /// The instruction's offset counts in LDS too. Three words take the room of four.
    fn send_to_lds(&mut self, data: [Src; 4], bytes: u8) {
        let offset = self.modifier(Mod::Offset);
        let address = self.lane_slots(bytes.next_power_of_two().ilog2(), offset);
        self.perform(Deed::Store(data), address, bytes);
    }

    pub(super) fn store_from_lds(&mut self) {
        let (dst, offset, _) = (
            self.b.temps(Scope::Lanes, 1),
            self.modifier(Mod::Offset),
            self.modifier(Mod::Lds),
        );
        let address = self.lane_slots(2, offset);
        self.perform(Deed::Load { dst, signed: false }, address, 4);
        self.access(Deed::Store(used(dst, 4)), 4);
    }

    /// Float atomics round to nearest. In LDS all but the f64 sum follow the denormal mode. In memory
    /// only the f32 sum flushes, and LLVM relies on gfx942 and later not doing so.
    fn atomic_op(&self, atomic: Atomic, words: u8) -> AtomicOp {
        let flush = match (atomic, words) {
            (Atomic::Integer(op), _) => return op,
            (Atomic::FloatAdd, 2) => Flush::empty(),
            _ if self.instruction.format != Format::Ds => {
                Flush::all_if(atomic == Atomic::FloatAdd && self.instruction.arch < Arch::Gfx942)
            }
            (Atomic::HalfAdd { .. }, _) | (_, 2) => self.mode(Type::F64).flush,
            _ => self.mode(Type::F32).flush,
        };
        let mode = FloatMode {
            flush,
            ..FloatMode::ieee(Nan::Propagate)
        };
        match atomic {
            Atomic::FloatMin => AtomicOp::FloatMin(mode),
            Atomic::FloatMax => AtomicOp::FloatMax(mode),
            Atomic::FloatCompareExchange => AtomicOp::FloatCompareExchange {
                flush: flush.contains(Flush::SOURCES),
            },
            Atomic::HalfAdd { brain } => AtomicOp::HalfAdd { brain, mode },
            _ => AtomicOp::FloatAdd(mode),
        }
    }

    pub(super) fn atomic(&mut self, atomic: Atomic, words: u8) {
        let (bytes, format) = (4 * words, self.instruction.format);
        let first = self.data(Role::Src0, 0, bytes);
        // LDS orders the new and the expected value the other way round.
        let (operand, expected) = match atomic.has_two_operands() {
            true if format == Format::Ds => (self.data(Role::Src1, 0, bytes), first),
            true => (first, self.data(Role::Src0, words, bytes)),
            false => (first, [Src::ZERO; 2]),
        };
        let dst = match format {
            Format::Mubuf | Format::Smem if self.modifier(Mod::Sc0) == 1 => {
                self.register(Role::Src0)
            }
            _ => self.register(Role::Dst),
        };
        self.access(
            Deed::Atomic {
                op: self.atomic_op(atomic, words),
                dst,
                operand,
                expected,
            },
            bytes,
        );
    }

    /// A cache write-back or invalidation. From gfx942 on it names the scope that it orders.
    pub(super) fn fence(&mut self) {
        self.modifier(Mod::Sc0);
        if self.modifier(Mod::Sc1) == 1 || self.instruction.arch < Arch::Gfx942 {
            self.b.push(MicroOp::Fence);
        }
    }
}

/// The registers from `first` that hold so many bytes, and then zeros.
fn used<const N: usize>(first: Reg, bytes: u8) -> [Src; N] {
    let mut all = words(first);
    all[usize::from(bytes.div_ceil(4)).min(N)..].fill(Src::ZERO);
    all
}
