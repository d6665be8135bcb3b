//! Optimising changes nothing that a launch leaves. The programs are random, and keep none of the rules
//! that compilers do: they read what nothing wrote, jump anywhere, and share scalars between split lanes.

use warpsim_sim::alu::{
    Add, Add3, Compare, Count, Direction, FunnelAdd, Logic, Logic64, Move, Move64, MulAdd,
    MulAddWide, Relation, Select, Shift, Shift64, ShiftAdd, ShiftAdd64, Sub,
};
use warpsim_sim::ir::{
    Access, Address, Barrier, Bounds, Builder, Condition, Control, CrossLane, Flag, FlagDst,
    Inactive, MicroOp, Program, Reg, Schedule, Scope, Space, Special, Src, Target,
};
use warpsim_sim::memory::Memory;
use warpsim_sim::{Kernel, Launch, Monitor, Optimise, SimdLevel};

use crate::common::draw::{Draw, property};
use crate::common::launch::{finding, load, one_block, plain, read_words, store, to_bytes};

const VECTORS: u16 = 10;
const WORDS: usize = 2048;
/// Registers that only their own instructions use.
const TRIPS: u16 = 40;
const MEETING: Reg = Reg::Vector(41);
/// The middle of the data, and where the results go.
const DATA: [Src; 2] = [Src::constant(0, 0), Src::constant(0, 4)];
const RESULTS: [Src; 2] = [Src::constant(0, 8), Src::constant(0, 12)];

struct Writer<'a> {
    draw: &'a mut Draw,
    b: Builder,
    /// Warps of 64 edit their mask, and warps of 32 split.
    lanes: u32,
    next: u64,
    length: u64,
    guard: Flag,
    has_computed_jumps: bool,
}

impl Writer<'_> {
    fn vector(&mut self) -> Reg {
        Reg::Vector(self.draw.below(VECTORS.into()) as u16)
    }

    fn scalar(&mut self) -> Reg {
        Reg::Scalar(self.draw.below(8) as u16)
    }

    fn flag(&mut self) -> Reg {
        Reg::Scalar(6 + 2 * self.draw.below(4) as u16)
    }

    fn test(&mut self) -> Flag {
        Flag::Reg {
            reg: self.flag(),
            invert: self.draw.flag(),
        }
    }

    fn flag_dst(&mut self, reg: Reg) -> FlagDst {
        if self.lanes == 64 {
            FlagDst::Replace(reg)
        } else {
            FlagDst::Merge(reg)
        }
    }

    fn uniform(&mut self) -> Src {
        match self.draw.below(8) {
            0..3 => self.scalar().into(),
            3 => Special::Block(0).into(),
            4 => Src::constant(0, 16),
            5 => Src::imm(self.draw.word()),
            _ => Src::imm(self.draw.around(20) as u32),
        }
    }

    fn source(&mut self) -> Src {
        match self.draw.below(12) {
            0..3 => self.uniform(),
            3..6 => Special::Thread(self.draw.of(&[0, 0, 1])).into(),
            6 => Src::from(self.vector()).flipped(self.draw.of(&[!0, 1 << 31])),
            _ => self.vector().into(),
        }
    }

    fn begin(&mut self) -> &mut Builder {
        self.b.begin(self.next, 1, self.guard, Schedule::default());
        self.next += 1;
        &mut self.b
    }

    fn arithmetic(&mut self) {
        let ([a, b, c], [x, y]) = (
            [(); 3].map(|()| self.source()),
            [(); 2].map(|()| self.uniform()),
        );
        let (dst, scalar, flag, test) = (
            [Some(self.vector())],
            [Some(self.scalar())],
            self.flag(),
            self.test(),
        );
        let (flag, count, choice) = (
            [self.flag_dst(flag)],
            Src::imm(self.draw.below(4)),
            self.draw.below(16),
        );
        let less = Compare {
            relation: Relation::LESS,
            signed: true,
        };
        let code = self.begin();
        match choice {
            0..3 => code.lanes(Move, &dst, &[a]),
            3 => code.lanes(Add, &dst, &[a, b]),
            4 => code.lanes(Sub, &dst, &[a, b]),
            5 => code.lanes(Add3 { plus: 1 }, &dst, &[a, b, c]),
            6 => code.lanes(MulAdd { plus: 0 }, &dst, &[a, x, c]),
            7 => code.lanes(ShiftAdd { invert: false }, &dst, &[a, count, c]),
            8 => code.lanes(Logic::AND, &dst, &[a, Src::imm(63), Src::ZERO]),
            9 => code.lanes(Select, &dst, &[a, b]).reading(&[test]),
            10 | 11 => code.lanes(less, &[], &[a, b]).writing(&flag),
            12 => code
                .lanes(Add, &dst, &[a, b])
                .reading(&[test])
                .writing(&flag),
            13 => code.warp(Move, &scalar, &[x]),
            14 => code
                .warp(Add, &scalar, &[x, y])
                .reading(&[test])
                .writing(&flag),
            _ => code.warp(MulAdd { plus: 0 }, &scalar, &[x, y, x]),
        };
    }

    /// Now and then, something that may spoil the steps round it.
    fn meddle(&mut self) {
        if self.draw.one_in(6) {
            self.statement();
        }
    }

    /// An address in one of the ways that compilers build them.
    fn pointer(&mut self) -> [Src; 2] {
        let (index, low, high, carry) = (self.vector(), self.vector(), self.vector(), self.flag());
        let (by, signed, bias) = (self.draw.below(5), self.draw.flag(), self.uniform());
        if self.draw.flag() {
            self.begin()
                .lanes(Add, &[Some(index)], &[Special::Thread(0).into(), bias]);
        }
        let (pair, shift, carry_out) = (
            [Some(low), Some(high)],
            Src::imm(by),
            [self.flag_dst(carry)],
        );
        let (index, mut top) = (index.into(), Src::ZERO);
        if signed {
            let sign = Shift {
                direction: Direction::Arithmetic,
                count: Count::Wrap,
            };
            self.begin().lanes(sign, &pair[1..], &[index, Src::imm(31)]);
            top = high.into();
        }
        self.meddle();
        match self.draw.below(4) {
            0 => drop(self.begin().lanes(
                MulAddWide { signed },
                &pair,
                &[index, Src::imm(1 << by), DATA[0], DATA[1]],
            )),
            1 => drop(self.begin().lanes(
                ShiftAdd64,
                &pair,
                &[index, top, shift, DATA[0], DATA[1]],
            )),
            2 => {
                self.begin()
                    .lanes(
                        ShiftAdd { invert: false },
                        &pair[..1],
                        &[index, shift, DATA[0]],
                    )
                    .writing(&carry_out);
                self.meddle();
                let funnel = FunnelAdd {
                    invert: false,
                    sign_extend: signed && self.draw.flag(),
                };
                self.begin()
                    .lanes(funnel, &pair[1..], &[index, top, shift, DATA[1]])
                    .reading(&[Flag::of(carry)]);
            }
            _ => {
                self.begin().lanes(
                    Shift64 {
                        direction: Direction::Left,
                    },
                    &pair,
                    &[index, top, shift],
                );
                self.begin()
                    .lanes(Add, &pair[..1], &[DATA[0], low.into()])
                    .writing(&carry_out);
                self.meddle();
                self.begin()
                    .lanes(Add, &pair[1..], &[high.into(), DATA[1]])
                    .reading(&[Flag::of(carry)]);
            }
        }
        self.meddle();
        [low.into(), high.into()]
    }

    fn access(&mut self) {
        let (space, lane) = match self.draw.one_in(3) {
            true => (Space::Shared, [self.source(), Src::ZERO]),
            false => (Space::Global, self.pointer()),
        };
        if self.draw.flag() && space == Space::Shared && lane[0].is_vector() {
            let (dst, by, bias) = (self.vector(), Src::imm(self.draw.below(5)), self.uniform());
            self.begin().lanes(
                ShiftAdd { invert: false },
                &[Some(dst)],
                &[Special::Thread(0).into(), by, bias],
            );
            return self.touch(space, [dst.into(), Src::ZERO]);
        }
        self.touch(space, lane);
    }

    fn touch(&mut self, space: Space, lane: [Src; 2]) {
        let access = Access {
            address: Address {
                space,
                lane,
                uniform: [Src::ZERO; 2],
                offset: self.draw.of(&[0, 0, 16, -64, 1]),
            },
            bytes: self.draw.of(&[1, 2, 4, 4, 4, 8, 12, 16]),
            align: 1,
            bounds: if self.draw.one_in(40) {
                Bounds::Fault
            } else {
                Bounds::Ignore
            },
            strong: false,
        };
        let (reg, loads) = (self.vector(), self.draw.flag());
        self.begin().push(if loads {
            load(access, reg)
        } else {
            store(access, reg)
        });
    }

    fn control(&mut self) {
        let ahead =
            (self.next + 1 + u64::from(self.draw.below(12))).min(self.length.max(self.next + 1));
        let (test, mask, by_mask) = (
            self.test(),
            [Reg::Active(0), Reg::Active(1)],
            self.lanes == 64,
        );
        let (saved, choice, back) = (self.flag(), self.draw.below(10), self.draw.below(15));
        let when = if by_mask {
            Condition::Any(test)
        } else {
            Condition::Lanes(test)
        };
        let control = match choice {
            0 | 1 => Control::Branch {
                when,
                target: Target::Address(ahead),
            },
            2 if self.has_computed_jumps => Control::Branch {
                when,
                target: Target::Computed {
                    base: Src::imm64(ahead),
                    offset: 0,
                },
            },
            3 => {
                let (scope, trips) = if by_mask {
                    (Scope::Warp, Reg::Scalar(TRIPS))
                } else {
                    (Scope::Lanes, Reg::Vector(TRIPS))
                };
                let (target, code) = (
                    Target::Address(self.next.saturating_sub(back.into())),
                    self.begin(),
                );
                code.alu(scope, Add, &[Some(trips)], &[trips.into(), Src::imm(1)]);
                let (again, less) = (
                    code.flag_temp(),
                    Compare {
                        relation: Relation::LESS,
                        signed: false,
                    },
                );
                code.alu(scope, less, &[], &[trips.into(), Src::imm(6)])
                    .writing(&[FlagDst::Replace(again)]);
                let when = if by_mask {
                    Condition::Any
                } else {
                    Condition::Lanes
                }(Flag::of(again));
                return code.push(MicroOp::Control(Control::Branch { when, target }));
            }
            4 if !by_mask => Control::Exit { lanes: test },
            5 if by_mask => Control::Barrier(Barrier {
                id: Src::ZERO,
                threads: None,
                wait: true,
                vote: Flag::FALSE,
            }),
            5 => Control::Converge { barrier: MEETING },
            _ if by_mask => {
                let (logic, pair) = (
                    self.draw.of(&[Logic::AND, Logic::OR, Logic::XOR]),
                    [saved, saved.plus(1)],
                );
                let (keep, code) = (self.draw.flag(), self.begin());
                code.warp(
                    Logic64 { table: logic.table },
                    &mask.map(Some),
                    &[mask, pair]
                        .concat()
                        .into_iter()
                        .map(Src::from)
                        .collect::<Vec<_>>(),
                );
                if keep {
                    self.begin()
                        .warp(Move64, &pair.map(Some), &mask.map(Src::from));
                }
                return;
            }
            _ => return self.guard = self.draw.of(&[Flag::TRUE, test]),
        };
        self.begin().push(MicroOp::Control(control));
    }

    fn statement(&mut self) {
        match self.draw.below(20) {
            0..11 => self.arithmetic(),
            11..14 => self.access(),
            14 if self.draw.one_in(4) => {
                let (dst, value, from) = (Some(self.vector()), self.vector().into(), self.source());
                self.begin().push(MicroOp::CrossLane(CrossLane::Pull {
                    dst,
                    value,
                    from,
                    inactive: Inactive::Read,
                }));
            }
            14 | 15 => self.guard = Flag::TRUE,
            _ => self.control(),
        }
    }

    fn finish(mut self) -> Program {
        self.b.lanes(
            Logic::AND,
            &[Some(Reg::Vector(TRIPS))],
            &[Special::Lane.into(), Src::imm(3), Src::ZERO],
        );
        self.b.warp(Move, &[Some(Reg::Scalar(TRIPS))], &[Src::ZERO]);
        self.b
            .lanes(Move, &[Some(MEETING)], &[Reg::Active(0).into()]);
        while self.next < self.length {
            self.statement();
        }
        self.guard = Flag::TRUE;
        if self.lanes == 64 && self.draw.flag() {
            self.begin().warp(
                Move64,
                &[Some(Reg::Active(0)), Some(Reg::Active(1))],
                &Src::imm64(!0),
            );
        }
        for slot in 0..4 {
            let (reg, code) = (self.vector(), self.begin());
            let [x, y, block] =
                [Special::Thread(0), Special::Thread(1), Special::Block(0)].map(Src::from);
            let at = [(y, 64), (block, 512)]
                .into_iter()
                .fold(x, |at, (index, size)| {
                    code.value(
                        Scope::Lanes,
                        MulAdd { plus: 0 },
                        &[index, Src::imm(size), at],
                    )
                });
            let at = code.value(
                Scope::Lanes,
                ShiftAdd { invert: false },
                &[at, Src::imm(4), Src::imm(4 * slot)],
            );
            let mut access = plain(Space::Global, at, 0, 4);
            access.address.uniform = RESULTS;
            code.push(store(access, reg));
        }
        self.begin()
            .push(MicroOp::Control(Control::Exit { lanes: Flag::TRUE }));
        self.b.finish(0)
    }
}

fn compare(draw: &mut Draw, lanes: u32) {
    let memory = Memory::new(1 << 30);
    let buffers = [WORDS, 3 * 512 * 4]
        .map(|words| (memory.allocate(4 * words as u64, "buffer").unwrap(), words));
    let [(data, _), (results, _)] = buffers;
    let constants = [data + 2 * WORDS as u64, results, draw.below(40).into()].map(u64::to_le_bytes);
    // What a mask that takes in lanes with no thread gives is undefined.
    let shapes = [[64, 2, 1], [16, 4, 1], [8, 8, 1], [45, 1, 1], [4, 1, 1]];
    let launch = Launch {
        grid: [3, 1, 1],
        block: draw.of(&shapes[..if lanes == 64 { 3 } else { 5 }]),
        shared: 0..draw.of(&[256, 2048]),
        constants: vec![constants.concat().into()],
        ..one_block(1)
    };
    let level = draw.of(&Vec::from_iter(SimdLevel::available()));
    let (length, has_computed_jumps) = (5 + u64::from(draw.below(60)), draw.one_in(4));
    let b = Builder::new(lanes);
    let program = Writer {
        draw,
        b,
        lanes,
        next: 0,
        length,
        guard: Flag::TRUE,
        has_computed_jumps,
    }
    .finish();
    let [exact, optimised] = [Optimise::Never, Optimise::Always].map(|optimise| {
        for (address, words) in buffers {
            memory
                .write(
                    address,
                    &to_bytes(&Vec::from_iter((0..words as u32).map(|at| at * 37 % 101))),
                )
                .unwrap();
        }
        let kernel = Kernel::new(program.clone(), level)
            .unwrap()
            .optimising(optimise);
        let outcome = kernel.run(&launch, &memory, 1, &Monitor::default());
        let words = buffers.map(|(address, words)| read_words(&memory, address, words));
        (outcome.instructions, finding(outcome.stop), words)
    });
    let listing = program.instructions.iter().map(|it| {
        let ops = program.ops_of(it).iter().map(|op| format!(" {op};"));
        format!("{} {:?}:{}\n", it.address, it.guard, String::from_iter(ops))
    });
    assert!(
        exact == optimised,
        "{level}, blocks of {:?}\n{}",
        launch.block,
        String::from_iter(listing)
    );
}

#[test]
fn lanes_that_split() {
    property(|draw| (0..4).for_each(|_| compare(draw, 32)));
}

#[test]
fn lanes_under_a_mask() {
    property(|draw| (0..4).for_each(|_| compare(draw, 64)));
}
