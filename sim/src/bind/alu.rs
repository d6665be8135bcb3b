//! Binds lane operations and logic on flags.

use super::Binder;
use super::op::{FlagAt, Op};
use crate::alu::{AluOp, Logic, Move, Move64};
use crate::handlers::{alu, flags};
use crate::ir::{Alu, Flag, FlagDst, Scope, Src};

impl Binder<'_> {
    pub(super) fn alu(&mut self, alu: &Alu) {
        let folded = folded(alu);
        let alu = folded.as_ref().unwrap_or(alu);
        let (shape, vector) = (alu.op.shape(), alu.scope == Scope::Lanes);
        let uses_flags = alu.flags_in != [Flag::FALSE; 2] || alu.flags_out != [FlagDst::Discard; 2];
        let mut op = Op {
            alu: alu.op,
            ..self.op::<alu::EachLane>()
        };
        for at in 0..shape.sources {
            op.src[at] = if vector {
                self.source(alu.src[at])
            } else {
                self.scalar(alu.src[at])
            };
        }
        for at in 0..2 {
            op.dst[at] = self.layout.destination(alu.dst[at], vector);
            op.flags_in[at] = self.flag(alu.flags_in[at]);
            op.flags_out[at] = self.layout.flag_dst(alu.flags_out[at]);
        }
        op.run = alu::choose(
            self.handlers,
            alu.op,
            alu.scope,
            &op.src[..shape.sources],
            uses_flags,
        );
        self.push(op);
    }

    pub(super) fn flag_logic(&mut self, scope: Scope, table: u8, src: [FlagAt; 3], dst: FlagAt) {
        let run = flags::choose(self.handlers, scope, table);
        self.push(Op {
            alu: Logic { table }.into(),
            flags_in: src,
            flags_out: [dst; 2],
            ..Op::new(run)
        });
    }
}

/// The move that an operation on immediates comes to. Compilers load constants that way, to keep
/// other pipes busy.
fn folded(alu: &Alu) -> Option<Alu> {
    let out = (alu.flags_out == [FlagDst::Discard; 2]).then(|| alu.constant());
    let [low, high] = out??.words;
    let op: AluOp = if alu.op.shape().results == 2 {
        Move64.into()
    } else {
        Move.into()
    };
    let src = [low, high, 0, 0, 0, 0].map(Src::imm);
    Some(Alu {
        op,
        src,
        flags_in: [Flag::FALSE; 2],
        ..alu.clone()
    })
}
