//! Binds memory accesses, and finds which of them must wait for their block's turn.

use super::Binder;
use super::op::Op;
use crate::handlers::memory::{self, turn};
use crate::ir::{Access, AtomicOp, Dst, MicroOp, Program, Scope, Src};

/// How a kernel's blocks can affect each other without racing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ordering {
    /// Not at all, or only by this one integer reduction of so many bytes, whose order cannot matter.
    Independent(Option<(AtomicOp, u8)>),
    /// Through accesses whose order matters.
    Turns,
}

impl Ordering {
    pub(super) fn of(program: &Program) -> Ordering {
        use AtomicOp::{Add, And, Max, Min, Or, Sub, Xor};
        let mut reduction = None;
        let free = program.ops.iter().all(|op| match *op {
            MicroOp::Load { access, .. } | MicroOp::Store { access, .. } => !is_ordered(&access),
            MicroOp::Atomic {
                access, op, dst, ..
            } if access.address.space.is_wide() => {
                let kind = (if op == Sub { Add } else { op }, access.bytes);
                let commutes = matches!(kind.0, Add | Min { .. } | Max { .. } | And | Or | Xor);
                commutes && dst.is_none() && *reduction.get_or_insert(kind) == kind
            }
            MicroOp::WideExchange { access, .. } => !access.address.space.is_wide(),
            MicroOp::Host(ref call) => !call.is_ordered(),
            MicroOp::Fence => false,
            MicroOp::Async(ref operation) => !super::asynchronous::is_ordered(operation.op),
            _ => true,
        });
        if free {
            Ordering::Independent(reduction)
        } else {
            Ordering::Turns
        }
    }
}

fn is_ordered(access: &Access) -> bool {
    access.strong && access.address.space.is_wide()
}

impl Binder<'_> {
    pub(super) fn load(&mut self, scope: Scope, access: &Access, dst: Dst, signed: bool) {
        let (words, vector) = (access.bytes.div_ceil(4), scope == Scope::Lanes);
        assert!(words <= if vector { 4 } else { 16 });
        let mut op = self.access(access, scope);
        self.survey(access, &mut op);
        op.run = memory::choose_load(self.handlers, scope, access, signed, &op);
        op.registers = self.register_list(dst, words.into(), vector);
        for (dst, &place) in op
            .dst
            .iter_mut()
            .zip(&self.registers[op.registers as usize..])
        {
            *dst = place;
        }
        self.in_turn(op, (access, false), is_ordered(access), Some(scope));
    }

    pub(super) fn store(&mut self, access: &Access, data: &[Src; 4]) {
        let mut op = self.access(access, Scope::Lanes);
        self.survey(access, &mut op);
        op.run = memory::choose_store(self.handlers, access, &op);
        for (at, &word) in data[..access.bytes.div_ceil(4).into()].iter().enumerate() {
            op.src[memory::DATA + at] = self.source(word);
        }
        self.in_turn(op, (access, true), is_ordered(access), None);
    }

    pub(super) fn atomic(
        &mut self,
        access: &Access,
        dst: Dst,
        operand: &[Src; 2],
        expected: &[Src; 2],
    ) {
        assert!(access.bytes == 4 || access.bytes == 8);
        let mut op = self.access(access, Scope::Lanes);
        op.run = memory::choose_atomic(self.handlers, access);
        op.low_bits |= access.bytes - 1;
        for at in 0..usize::from(access.bytes / 4) {
            op.src[memory::DATA + at] = self.source(operand[at]);
            op.src[memory::DATA + 2 + at] = self.source(expected[at]);
            op.dst[at] = self
                .layout
                .destination(dst.map(|reg| reg.plus(at as u16)), true);
        }
        // An atomic's own handler waits for the turn, since one with no result may not have to.
        let polls = access.address.space.is_wide() && dst.is_some();
        self.in_turn(op, (access, true), polls, Some(Scope::Lanes));
    }

    pub(super) fn wide_exchange(
        &mut self,
        access: &Access,
        dst: Dst,
        operand: &[Src; 4],
        expected: Option<[Src; 4]>,
    ) {
        assert_eq!(access.bytes, 16);
        let mut op = self.access(access, Scope::Lanes);
        op.run = memory::choose_wide_exchange(self.handlers, access);
        for (at, &word) in operand.iter().enumerate() {
            op.src[memory::DATA + at] = self.source(word);
            op.dst[at] = self
                .layout
                .destination(dst.map(|reg| reg.plus(at as u16)), true);
        }
        // The op has no room for more sources, so these are listed as a row and a word each.
        let expected = expected
            .unwrap_or([Src::ZERO; 4])
            .map(|word| self.source(word));
        op.registers = self.registers.len() as u32;
        self.registers.extend(
            expected
                .iter()
                .flat_map(|source| [source.row.0, source.word.0]),
        );
        self.in_turn(
            op,
            (access, true),
            access.address.space.is_wide(),
            Some(Scope::Lanes),
        );
    }

    pub(super) fn fence(&mut self) {
        self.push(self.op::<turn::Fence>());
    }

    /// An op with the address of `access`, and no handler yet.
    fn access(&mut self, access: &Access, scope: Scope) -> Op {
        let address = access.address;
        let mut op = self.op::<turn::Await>();
        for at in 0..if address.space.is_wide() { 2 } else { 1 } {
            op.src[memory::LANE + at] = match scope {
                Scope::Lanes => self.source(address.lane[at]),
                Scope::Warp => self.scalar(address.lane[at]),
            };
            op.src[memory::UNIFORM + at] = self.scalar(address.uniform[at]);
        }
        assert!(access.bytes > 0 && (access.bytes < 3 || access.bytes.is_multiple_of(4)));
        (op.bytes, op.offset) = (access.bytes, address.offset);
        op.low_bits = access.align.max(access.bytes.min(4)) - 1;
        op.scale = self
            .plan
            .and_then(|plan| plan.scales.get(&(self.micro_op as usize)).copied());
        op.index = self.windows as u32;
        self.windows += memory::windows(address.space);
        op
    }

    /// Adds an access. An `ordered` one waits for the turn first and, if it `reads`, is then checked
    /// for being a poll.
    fn in_turn(
        &mut self,
        op: Op,
        (access, writes): (&Access, bool),
        ordered: bool,
        reads: Option<Scope>,
    ) {
        if ordered {
            self.push(Op {
                run: self.handlers.of::<turn::Await>(),
                ..op
            });
        }
        self.probe_access(&op);
        self.watch(&op, access.address.space, writes);
        self.watch_landings(&op, access.address.space, writes);
        self.push(op);
        match reads.filter(|_| ordered) {
            Some(Scope::Lanes) => self.push(Op {
                run: self.handlers.of::<turn::Observe<true>>(),
                ..op
            }),
            Some(Scope::Warp) => self.push(Op {
                run: self.handlers.of::<turn::Observe<false>>(),
                ..op
            }),
            None => {}
        }
    }
}
