//! Small programs with control flow, in which each thread hands back a word.

use warpsim_sim::alu::{AluOp, Compare, Move, MulAdd, Relation};
use warpsim_sim::ir::{
    Barrier, Builder, Condition, Control, Flag, FlagDst, MicroOp, Reg, Schedule, Space, Special,
    Src, Target, Value,
};
use warpsim_sim::memory::Memory;
use warpsim_sim::{Cause, Finding, Kernel, Launch, Monitor, Optimise, SimdLevel, Threads, Waiter};

use crate::common::launch::{finding, one_block, plain, read_words, store, to_bytes};

pub const THREAD: Src = Src::new(Value::Special(Special::Thread(0)));
pub const BLOCK: Src = Src::new(Value::Special(Special::Block(0)));
pub const ACTIVE: Src = Src::new(Value::Reg(Reg::Active(0)));
/// What each thread hands back. It starts as 0.
pub const RESULT: Reg = Reg::Vector(0);
/// Four times the thread's number in the grid.
pub const OFFSET: Reg = Reg::Vector(1);
pub const SCRATCH: Reg = Reg::Vector(2);
pub const BARRIER: Reg = Reg::Vector(3);
pub const FLAG: Flag = Flag::of(Reg::Scalar(0));

/// A program whose instructions are one byte long, with its launch and buffers.
pub struct Code {
    b: Builder,
    next: u64,
    pub launch: Launch,
    /// The address and first contents of each. The results come first.
    buffers: Vec<(u64, Vec<u32>)>,
    pub memory: Memory,
}

impl Code {
    pub fn new(lanes: u32, threads: u32) -> Code {
        Code::with_blocks(lanes, threads, 1)
    }

    pub fn with_blocks(lanes: u32, threads: u32, blocks: u32) -> Code {
        let mut b = Builder::new(lanes);
        let multiply_add = MulAdd { plus: 0 };
        b.lanes(Move, &[Some(RESULT)], &[Src::ZERO]);
        b.lanes(
            multiply_add,
            &[Some(OFFSET)],
            &[BLOCK, Src::imm(threads), THREAD],
        );
        b.lanes(
            multiply_add,
            &[Some(OFFSET)],
            &[OFFSET.into(), Src::imm(4), Src::ZERO],
        );
        let launch = Launch {
            grid: [blocks, 1, 1],
            resident_blocks: blocks,
            shared: 0..4 * threads,
            ..one_block(threads)
        };
        let mut code = Code {
            b,
            next: 0,
            launch,
            buffers: Vec::new(),
            memory: Memory::new(1 << 30),
        };
        code.buffer(vec![0; (blocks * threads) as usize]);
        code
    }

    /// Gives the address of a new global buffer.
    pub fn buffer(&mut self, words: Vec<u32>) -> u64 {
        let address = self
            .memory
            .allocate(4 * words.len() as u64, "buffer")
            .unwrap();
        self.buffers.push((address, words));
        address
    }

    /// The address of the next instruction.
    pub fn here(&self) -> u64 {
        self.next
    }

    /// Starts an instruction.
    pub fn when(&mut self, guard: Flag) -> &mut Builder {
        self.b.begin(self.next, 1, guard, Schedule::default());
        self.next += 1;
        &mut self.b
    }

    /// Leaves a gap up to `address`.
    pub fn at(&mut self, address: u64) {
        assert!(address >= self.next);
        self.next = address;
    }

    pub fn op(&mut self, op: MicroOp) {
        self.when(Flag::TRUE).push(op);
    }

    pub fn set(&mut self, dst: Reg, op: impl Into<AluOp>, src: &[Src]) {
        self.when(Flag::TRUE).lanes(op, &[Some(dst)], src);
    }

    /// Sets [`FLAG`] where `a < b`.
    pub fn less(&mut self, a: Src, b: Src) {
        let op = Compare {
            relation: Relation::LESS,
            signed: false,
        };
        self.when(Flag::TRUE)
            .lanes(op, &[], &[a, b])
            .writing(&[FlagDst::Merge(Reg::Scalar(0))]);
    }

    /// Gives the instruction's address.
    pub fn control(&mut self, guard: Flag, control: Control) -> u64 {
        self.when(guard).push(MicroOp::Control(control));
        self.next - 1
    }

    pub fn branch(&mut self, guard: Flag, to: u64) -> u64 {
        self.control(
            guard,
            Control::Branch {
                when: Condition::Always,
                target: Target::Address(to),
            },
        )
    }

    pub fn converge(&mut self) -> u64 {
        self.control(Flag::TRUE, Control::Converge { barrier: BARRIER })
    }

    pub fn sync(&mut self, id: u32, vote: Flag) -> u64 {
        self.control(
            Flag::TRUE,
            Control::Barrier(Barrier {
                id: Src::imm(id),
                threads: None,
                wait: true,
                vote,
            }),
        )
    }

    /// Stores [`RESULT`], and exits.
    pub fn end(&mut self) {
        self.op(store(
            plain(Space::Global, OFFSET.into(), self.buffers[0].0, 4),
            RESULT,
        ));
        self.control(Flag::TRUE, Control::Exit { lanes: Flag::TRUE });
    }

    /// What the buffers end as. That and the count of instructions must be the same at every SIMD
    /// level, on any number of host threads, and optimised or not.
    pub fn run(self) -> Result<Vec<Vec<u32>>, Box<Finding>> {
        let (program, mut outcomes) = (self.b.finish(0), Vec::new());
        for level in SimdLevel::available() {
            let [exact, optimised] = [Optimise::Never, Optimise::Always].map(|optimise| {
                Kernel::new(program.clone(), level)
                    .unwrap()
                    .optimising(optimise)
            });
            // Helpers are woken at once, or else part of the way through a block.
            let runs = [
                (&exact, 1, 0),
                (&optimised, 1, 0),
                (&exact, 2, 0),
                (&optimised, 3, 0),
                (&exact, 2, 40),
            ];
            for (kernel, most, alone_for) in runs {
                if most > self.launch.blocks().try_into().unwrap() {
                    continue;
                }
                let threads = Threads { most, alone_for };
                for (address, words) in &self.buffers {
                    self.memory.write(*address, &to_bytes(words)).unwrap();
                }
                let outcome = kernel.run(&self.launch, &self.memory, threads, &Monitor::default());
                let read = |(address, words): &(u64, Vec<u32>)| {
                    read_words(&self.memory, *address, words.len())
                };
                let buffers =
                    finding(outcome.stop).map(|()| self.buffers.iter().map(read).collect());
                outcomes.push((outcome.instructions, buffers));
                assert!(
                    outcomes.last() == outcomes.first(),
                    "{level} on {threads:?} differs"
                );
            }
        }
        outcomes.remove(0).1
    }

    /// Checks each thread's result, by its number in the grid.
    pub fn expect(self, result: impl Fn(u32) -> u32) {
        let results = self.run().unwrap().remove(0);
        assert_eq!(
            results,
            (0..results.len() as u32).map(result).collect::<Vec<_>>()
        );
    }

    pub fn deadlock(self) -> Vec<Waiter> {
        match self.run().map_err(|finding| finding.cause) {
            Err(Cause::Deadlock(mut waiters)) => {
                waiters.sort_by_key(|waiter| (waiter.warp, waiter.instruction));
                waiters
            }
            other => panic!("{other:?}"),
        }
    }
}
