//! Guards, divergence, barriers and deadlocks, in small programs.

use warpsim_sim::alu::{Add, Logic, Move};
use warpsim_sim::ir::{Condition, Control, Flag, Space, Special, Src, Target};
use warpsim_sim::{Awaited, Cause, Finding, Waiter};

use crate::code::{ACTIVE, BARRIER, Code, FLAG, OFFSET, RESULT, SCRATCH, THREAD};
use crate::common::launch::{load, plain, store};

#[test]
fn a_guard_narrows_the_mask_for_one_instruction() {
    let mut code = Code::new(32, 40);
    code.less(THREAD, Src::imm(3));
    code.when(FLAG).lanes(Move, &[Some(RESULT)], &[ACTIVE]);
    code.set(RESULT, Logic::XOR, &[RESULT.into(), ACTIVE, Src::ZERO]);
    code.end();
    code.expect(|thread| match thread {
        0..3 => !7,
        3..32 => !0,
        _ => 0xff,
    });
}

#[test]
fn lanes_leave_a_loop_one_by_one() {
    for lanes in [32, 64] {
        let mut code = Code::new(lanes, 100);
        code.set(RESULT, Add, &[RESULT.into(), Src::imm(3)]);
        code.less(RESULT.into(), THREAD);
        code.branch(FLAG, 0);
        code.end();
        code.expect(|thread| thread.max(1).next_multiple_of(3));
    }
}

#[test]
fn both_sides_of_a_branch_meet_at_a_convergence_barrier() {
    let mut code = Code::new(32, 32);
    code.set(BARRIER, Move, &[ACTIVE]);
    code.less(THREAD, Src::imm(8));
    code.branch(FLAG, 100);
    code.set(RESULT, Move, &[ACTIVE]);
    let meeting = code.converge();
    code.set(RESULT, Logic::XOR, &[RESULT.into(), ACTIVE, Src::ZERO]);
    code.end();
    code.at(100);
    code.set(RESULT, Move, &[ACTIVE]);
    code.branch(Flag::TRUE, meeting);
    code.expect(|thread| if thread < 8 { !0xff } else { 0xff });
}

#[test]
fn a_convergence_barrier_does_not_wait_for_lanes_that_exit_or_leave() {
    let mut code = Code::new(32, 32);
    code.set(BARRIER, Move, &[ACTIVE]);
    code.less(THREAD, Src::imm(4));
    code.control(Flag::TRUE, Control::Exit { lanes: FLAG });
    code.less(THREAD, Src::imm(8));
    code.control(
        Flag::TRUE,
        Control::Leave {
            barrier: BARRIER,
            lanes: FLAG,
        },
    );
    code.branch(FLAG, 100);
    code.converge();
    code.set(RESULT, Move, &[ACTIVE]);
    code.branch(Flag::TRUE, 100);
    code.at(100);
    code.sync(0, Flag::FALSE);
    code.end();
    code.expect(|thread| if thread < 8 { 0 } else { !0xff });
}

#[test]
fn a_computed_branch_splits_and_a_rendezvous_merges() {
    let mut code = Code::new(32, 32);
    code.set(
        SCRATCH,
        Logic::AND,
        &[OFFSET.into(), Src::imm(12), Src::ZERO],
    );
    let target = Target::Computed {
        base: [SCRATCH.into(), Src::ZERO],
        offset: 100,
    };
    code.control(
        Flag::TRUE,
        Control::Branch {
            when: Condition::Always,
            target,
        },
    );
    let meeting = code.control(
        Flag::TRUE,
        Control::Rendezvous {
            lanes: Src::imm(!0),
            resume: None,
        },
    );
    code.set(RESULT, Logic::XOR, &[RESULT.into(), ACTIVE, Src::ZERO]);
    code.end();
    for way in 0..4 {
        code.at(100 + 4 * way);
        code.set(RESULT, Move, &[ACTIVE]);
        code.branch(Flag::TRUE, meeting);
    }
    code.expect(|thread| !(0x1111_1111 << (thread % 4)));
}

#[test]
fn a_partition_runs_the_lanes_of_each_mask_alone() {
    let mut code = Code::new(32, 32);
    code.less(THREAD, Src::imm(8));
    code.when(FLAG)
        .lanes(Move, &[Some(SCRATCH)], &[Src::imm(0xff)]);
    code.when(!FLAG)
        .lanes(Move, &[Some(SCRATCH)], &[Src::imm(!0xff)]);
    // The branch splits the lanes of the second mask, which have to meet again.
    code.less(THREAD, Src::imm(20));
    code.branch(FLAG, 100);
    let meeting = code.control(
        Flag::TRUE,
        Control::Partition {
            lanes: SCRATCH.into(),
        },
    );
    code.set(RESULT, Move, &[ACTIVE]);
    code.end();
    code.at(100);
    code.branch(Flag::TRUE, meeting);
    code.expect(|thread| if thread < 8 { 0xff } else { !0xff });
}

#[test]
fn a_convergence_barrier_gives_up_on_lanes_that_wait_for_something_else() {
    let mut code = Code::new(32, 32);
    code.set(BARRIER, Move, &[ACTIVE]);
    code.less(THREAD, Src::imm(8));
    code.branch(FLAG, 100);
    code.converge();
    code.set(RESULT, Move, &[ACTIVE]);
    code.branch(Flag::TRUE, 100);
    code.at(100);
    code.control(
        Flag::TRUE,
        Control::Rendezvous {
            lanes: Src::imm(!0),
            resume: None,
        },
    );
    code.end();
    code.expect(|thread| if thread < 8 { 0 } else { !0xff });
}

#[test]
fn a_spinning_group_yields_to_the_one_that_it_waits_for() {
    for spinning in [FLAG, !FLAG] {
        let word = plain(Space::Shared, Src::ZERO, 0, 4);
        let mut code = Code::new(32, 32);
        code.op(store(word, RESULT));
        code.less(THREAD, Src::imm(16));
        code.branch(!spinning, 100);
        let top = code.control(Flag::TRUE, Control::Yield);
        code.op(load(word, RESULT));
        code.less(RESULT.into(), Src::imm(1));
        code.branch(FLAG, top);
        code.end();
        code.at(100);
        code.set(RESULT, Move, &[Src::imm(7)]);
        code.op(store(word, RESULT));
        code.end();
        code.expect(|_| 7);
    }
}

#[test]
fn a_block_barrier_orders_shared_memory() {
    for lanes in [32, 64] {
        let mut code = Code::new(lanes, 200);
        code.op(store(plain(Space::Shared, OFFSET.into(), 0, 4), OFFSET));
        code.sync(0, Flag::FALSE);
        // The complement of the offset, plus 797, is that of the thread at the other end.
        code.op(load(
            plain(Space::Shared, Src::from(OFFSET).inverted(), 797, 4),
            RESULT,
        ));
        code.end();
        code.expect(|thread| 4 * (199 - thread));
    }
}

#[test]
fn a_block_barrier_counts_the_votes_of_threads_that_have_not_exited() {
    for lanes in [32, 64] {
        let mut code = Code::new(lanes, 200);
        code.less(THREAD, Src::imm(70));
        code.control(Flag::TRUE, Control::Exit { lanes: FLAG });
        code.less(THREAD, Src::imm(150));
        code.sync(0, FLAG);
        code.set(RESULT, Move, &[Special::BarrierVotes.into()]);
        code.end();
        code.expect(|thread| if thread < 70 { 0 } else { 80 });
    }
}

#[test]
fn warps_at_different_barriers_are_a_deadlock() {
    let mut code = Code::new(32, 96);
    code.less(THREAD, Src::imm(32));
    code.branch(FLAG, 100);
    let second = code.sync(2, Flag::FALSE);
    code.end();
    code.at(100);
    let first = code.sync(1, Flag::FALSE);
    code.end();
    let waiter = |warp, instruction, id, arrived, missing: &[u32]| Waiter {
        rank: 0,
        warp,
        lanes: 0xffff_ffff,
        instruction,
        waits_for: Awaited::Barrier {
            id,
            arrived,
            expected: 96,
            missing_warps: missing.to_vec(),
        },
        clue: None,
    };
    let expected = [
        waiter(0, first, 1, 32, &[1, 2]),
        waiter(1, second, 2, 64, &[0]),
        waiter(2, second, 2, 64, &[0]),
    ];
    assert_eq!(code.deadlock(), expected);
}

#[test]
fn lanes_that_wait_for_each_other_with_different_masks_are_a_deadlock() {
    let rendezvous = |lanes| Control::Rendezvous {
        lanes: Src::imm(lanes),
        resume: None,
    };
    let mut code = Code::new(32, 32);
    code.less(THREAD, Src::imm(8));
    code.branch(FLAG, 100);
    let first = code.control(Flag::TRUE, rendezvous(!0));
    code.end();
    code.at(100);
    let second = code.control(Flag::TRUE, rendezvous(0xffff));
    code.end();
    let waiter = |instruction, lanes, awaited| Waiter {
        rank: 0,
        warp: 0,
        lanes,
        instruction,
        waits_for: Awaited::Lanes(awaited),
        clue: None,
    };
    assert_eq!(
        code.deadlock(),
        [
            waiter(first, 0xffff_ff00, 0xff),
            waiter(second, 0xff, 0xff00)
        ]
    );
}

#[test]
fn a_trap_names_the_lowest_thread_that_reaches_it() {
    let mut code = Code::new(32, 96);
    code.less(THREAD, Src::imm(41));
    let instruction = code.control(!FLAG, Control::Trap);
    code.end();
    let expected = Finding {
        cause: Cause::Trap,
        instruction,
        block: [0; 3],
        warp: 1,
        thread: [41, 0, 0],
        calls: Vec::new(),
    };
    assert_eq!(code.run(), Err(Box::new(expected)));
}

#[test]
fn a_branch_to_no_instruction_is_reported_only_when_taken() {
    let mut code = Code::new(32, 32);
    code.less(THREAD, Src::ZERO);
    code.branch(FLAG, 500);
    let instruction = code.branch(!FLAG, 600);
    code.end();
    let finding = code.run().unwrap_err();
    assert_eq!(
        (finding.cause, finding.instruction),
        (Cause::BadJump { target: 600 }, instruction)
    );
}
