//! One instruction on its way to micro-ops.

use warpsim_sim::alu::{AluOp, Count, Direction, FixedPermute, Logic, Move, Move64};
use warpsim_sim::alu::{Select, Select64, Shift};
use warpsim_sim::ir::{Alu, Builder, Dst, Fidelity, Flag, FlagDst, MicroOp, Reg, Scope, Src};

use super::suffixes::Suffixes;
use super::{Lowered, UNHEEDED, constant, dependence, sharing};
use crate::sass::value::{Arg, Value};
use crate::sass::{Arch, Instruction};

pub(crate) struct Lowering<'a> {
    pub builder: &'a mut Builder,
    pub arch: Arch,
    pub mnemonic: &'static str,
    /// The warp on the uniform datapath, and otherwise each lane.
    pub scope: Scope,
    args: &'a [Arg],
    pub(super) suffixes: Suffixes,
    /// A bit for each source whose own suffix, such as `.H1`, has not been asked for.
    unheeded_parts: u32,
}

impl<'a> Lowering<'a> {
    pub(super) fn run(builder: &mut Builder, arch: Arch, instruction: &Instruction) -> Lowered {
        let form = instruction.form;
        builder.instruction().guard = instruction.guard.flag();
        let lower = form.lower.ok_or("it is known, but not simulated")?;
        let args = instruction
            .arguments()
            .ok_or("one of its optional operands is not simulated")?;
        let (mut args, mut unheeded_parts) = (args, 0);
        for (at, arg) in args.iter_mut().enumerate() {
            arg.check(arch)?;
            constant::fetch_bindless(builder, arch, form.name, arg);
            let is_source = matches!(arg.value, Value::Register(_) | Value::Constant(_));
            unheeded_parts |= u32::from(is_source && !arg.suffix.is_empty()) << at;
        }
        let mut lowering = Lowering {
            builder,
            arch,
            mnemonic: form.name,
            scope: if form.uniform {
                Scope::Warp
            } else {
                Scope::Lanes
            },
            args: &args,
            suffixes: Suffixes::of(instruction),
            unheeded_parts,
        };
        lower(&mut lowering)?;
        dependence::describe(lowering.builder, arch, form.name, form.uniform);
        sharing::describe(lowering.builder, form.name);
        if lowering.suffixes.all_heeded() && lowering.unheeded_parts == 0 {
            Ok(())
        } else {
            Err(UNHEEDED)
        }
    }

    /// The first `N` operands of the row, whether or not they are spelt.
    pub fn args<const N: usize>(&self) -> [&'a Arg; N] {
        std::array::from_fn(|index| &self.args[index])
    }

    /// The first `N` operands that are not predicates; past the last, absent ones that read as zero.
    /// Generations add and move predicates, and leave the rest in order.
    pub fn operands<const N: usize>(&self) -> [&'a Arg; N] {
        let mut found = self.args.iter().filter(|arg| !arg.is_predicate());
        std::array::from_fn(|_| found.next().unwrap_or(&Arg::ABSENT))
    }

    /// The first `N` predicates read; past the last, `absent`.
    pub fn flags_in<const N: usize>(&self, absent: Flag) -> [Flag; N] {
        let mut found = self.predicates(false);
        std::array::from_fn(|_| found.next().map_or(absent, Arg::flag))
    }

    /// The first `N` predicates written; past the last, none.
    pub fn flags_out<const N: usize>(&self) -> [FlagDst; N] {
        let mut found = self.predicates(true);
        std::array::from_fn(|_| found.next().map_or(FlagDst::Discard, Arg::flag_dst))
    }

    fn predicates(&self, written: bool) -> impl Iterator<Item = &'a Arg> {
        let args = self.args.iter();
        args.filter(move |arg| arg.is_predicate() && arg.written == written)
    }

    /// What goes with the suffix of the operand `arg`, which must be among `choices`.
    pub fn part<T: Copy>(&mut self, arg: &Arg, choices: &[(&str, T)]) -> Lowered<T> {
        let at = self.args.iter().position(|known| std::ptr::eq(known, arg));
        self.unheeded_parts &= !at.map_or(0, |at| 1 << at);
        let choice = choices.iter().find(|choice| choice.0 == arg.suffix);
        choice.map(|choice| choice.1).ok_or(UNHEEDED)
    }

    /// The bit at which the byte or half that `arg` selects starts.
    pub fn part_start(&mut self, arg: &Arg) -> Lowered<u32> {
        #[rustfmt::skip]
        const STARTS: &[(&str, u32)] = &[
            ("", 0), (".H0", 0), (".H1", 16), (".H0_H0", 0), (".H1_H1", 16),
            (".B0", 0), (".B1", 8), (".B2", 16), (".B3", 24),
        ];
        self.part(arg, STARTS)
    }

    /// The word of `arg`, with the byte or half that it selects brought to the low end.
    pub fn selected(&mut self, arg: &Arg) -> Lowered<Src> {
        let start = self.part_start(arg)?;
        Ok(self.shifted(arg.src(), Direction::Right, start))
    }

    pub fn fidelity(&mut self, fidelity: Fidelity) {
        self.builder.instruction().fidelity = fidelity;
    }

    /// Marks a form that no PTX compiles to, so that only its name tells what it does.
    pub fn infer_if(&mut self, unreachable: bool, what: &'static str) {
        if unreachable {
            self.fidelity(Fidelity::Inferred(what));
        }
    }

    /// Adds micro-ops that only the lanes with `flag` take part in.
    pub fn only_where(&mut self, flag: Flag, add: impl FnOnce(&mut Self)) {
        if flag == Flag::TRUE {
            return add(self);
        }
        let active = Reg::Active(0);
        let all = self.builder.value(Scope::Warp, Move, &[active.into()]);
        self.copy_flag(FlagDst::Replace(active), flag);
        add(self);
        self.builder.warp(Move, &[Some(active)], &[all]);
    }

    pub fn push(&mut self, op: MicroOp) {
        self.builder.push(op);
    }

    pub fn alu(&mut self, op: impl Into<AluOp>, dst: &[Dst], src: &[Src]) -> &mut Alu {
        self.builder.alu(self.scope, op, dst, src)
    }

    /// An operation whose result, of one word or two, goes to the operand `dst`.
    pub fn set(&mut self, dst: &Arg, op: impl Into<AluOp>, src: &[Src]) -> &mut Alu {
        let op = op.into();
        self.alu(op, &dst.dsts::<2>()[..op.shape().results], src)
    }

    pub fn copy(&mut self, dst: &Arg, src: Src) {
        self.set(dst, Move, &[src]);
    }

    /// Writes as many words of `src` as `dst` has.
    pub fn copy_words(&mut self, dst: &Arg, src: [Src; 2]) {
        match dst.width {
            1 => self.copy(dst, src[0]),
            _ => _ = self.set(dst, Move64, &src),
        }
    }

    /// Writes as many words as `dst` has, of `a` where `first` holds and of `b` elsewhere.
    pub fn select(&mut self, dst: &Arg, first: Flag, a: [Src; 2], b: [Src; 2]) {
        match dst.width {
            2 => self.set(dst, Select64, [a, b].as_flattened()),
            _ => self.set(dst, Select, &[a[0], b[0]]),
        }
        .reading(&[first]);
    }

    /// An operation whose one result goes to a temporary.
    pub fn value(&mut self, op: impl Into<AluOp>, src: &[Src]) -> Src {
        self.builder.value(self.scope, op, src)
    }

    /// An operation whose two results go to temporaries.
    pub fn wide_value(&mut self, op: impl Into<AluOp>, src: &[Src]) -> [Src; 2] {
        let temps = [self.temp(), self.temp()];
        self.alu(op, &temps.map(Some), src);
        temps.map(Src::from)
    }

    /// `a` where `first` holds, and `b` elsewhere.
    pub fn either(&mut self, first: Flag, a: Src, b: Src) -> Src {
        let temp = self.temp();
        self.alu(Select, &[Some(temp)], &[a, b]).reading(&[first]);
        temp.into()
    }

    /// `word` shifted by fewer than 32 bits.
    pub fn shifted(&mut self, word: Src, direction: Direction, bits: u32) -> Src {
        if bits == 0 || word == Src::ZERO {
            return word;
        }
        let count = Count::Wrap;
        self.value(Shift { direction, count }, &[word, Src::imm(bits)])
    }

    /// The bytes of `words` that `nibbles` names, as `PRMT` has it.
    pub fn permuted(&mut self, words: [Src; 2], nibbles: u16) -> Src {
        self.value(FixedPermute { nibbles }, &words)
    }

    pub fn temp(&mut self) -> Reg {
        self.builder.temps(self.scope, 1)
    }

    /// A comparison whose flag goes to a temporary.
    pub fn test(&mut self, op: impl Into<AluOp>, src: &[Src]) -> Flag {
        let temp = self.builder.flag_temp();
        self.alu(op, &[], src).writing(&[FlagDst::Replace(temp)]);
        Flag::of(temp)
    }

    /// The flag of an operation whose one result is not wanted.
    pub fn tested(&mut self, op: impl Into<AluOp>, src: &[Src]) -> Flag {
        let temp = self.builder.flag_temp();
        self.alu(op, &[None], src)
            .writing(&[FlagDst::Replace(temp)]);
        Flag::of(temp)
    }

    /// Any function of three flags, by a table as in [`Logic`].
    pub fn flag_logic(&mut self, dst: FlagDst, table: u8, src: [Flag; 3]) {
        if dst != FlagDst::Discard {
            self.push(MicroOp::FlagLogic {
                scope: self.scope,
                table,
                src,
                dst,
            });
        }
    }

    pub fn flag_value(&mut self, table: u8, src: [Flag; 3]) -> Flag {
        let temp = self.builder.flag_temp();
        self.flag_logic(FlagDst::Replace(temp), table, src);
        Flag::of(temp)
    }

    pub fn copy_flag(&mut self, dst: FlagDst, src: Flag) {
        self.flag_logic(dst, Logic::A, [src, Flag::FALSE, Flag::FALSE]);
    }

    /// Two functions of flags, both read before either is written.
    pub fn flag_logic_pair(&mut self, [first, second]: [(FlagDst, u8, [Flag; 3]); 2]) {
        if second.0 == FlagDst::Discard {
            return self.flag_logic(first.0, first.1, first.2);
        }
        let saved = self.flag_value(second.1, second.2);
        self.flag_logic(first.0, first.1, first.2);
        self.copy_flag(second.0, saved);
    }

    /// Writes a minimum to `dst` where the first predicate read is true, and a maximum elsewhere.
    /// `write` is given where to put one, and whether it is the maximum.
    pub fn min_or_max(&mut self, dst: &Arg, mut write: impl FnMut(&mut Self, [Dst; 2], bool)) {
        let [min] = self.flags_in(Flag::TRUE);
        if let Flag::Const(min) = min {
            return write(self, dst.dsts(), !min);
        }
        let [least, most] = [false, true].map(|max| {
            let temps = [self.temp(), self.temp()];
            write(self, temps.map(Some), max);
            temps.map(Src::from)
        });
        self.select(dst, min, least, most);
    }
}
