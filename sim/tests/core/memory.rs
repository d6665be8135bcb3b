//! The arena: allocation, copies, mappings, and what kernels make of each kind of region.

use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use warpsim_sim::alu::MulAdd;
use warpsim_sim::ir::{Access, Special};
use warpsim_sim::ir::{AtomicOp, Builder, Control, Flag, MicroOp, Reg, Schedule, Space, Src};
use warpsim_sim::memory::{GRANULE, Kind, Memory, MemoryError, Rights};
use warpsim_sim::{Cause, Kernel, Launch, Monitor, SimdLevel};

use crate::common::launch::{finding, load, one_block, plain, read_words, store, to_bytes};

const OFFSET: Reg = Reg::Vector(0);
const WORD: Reg = Reg::Vector(1);

/// Runs `ops` in blocks of one warp, with each lane's `OFFSET` at its own word.
fn run(memory: &Memory, blocks: u32, ops: &[MicroOp]) -> Result<(), Cause> {
    let mut b = Builder::new(32);
    b.begin(0, 1, Flag::TRUE, Schedule::default());
    let offset = [Special::Lane.into(), Src::imm(4), Src::ZERO];
    b.lanes(MulAdd { plus: 0 }, &[Some(OFFSET)], &offset);
    ops.iter().for_each(|op| b.push(op.clone()));
    b.push(MicroOp::Control(Control::Exit { lanes: Flag::TRUE }));
    let kernel = Kernel::new(b.finish(0), SimdLevel::best()).unwrap();
    let launch = Launch {
        grid: [blocks, 1, 1],
        ..one_block(32)
    };
    finding(kernel.run(&launch, memory, 1, &Monitor::default()).stop).map_err(|found| found.cause)
}

fn words_at(address: u64) -> Access {
    plain(Space::Global, OFFSET.into(), address, 4)
}

/// Has a kernel copy 32 words, or gives the address that it faults at.
fn kernel_copy(memory: &Memory, to: u64, from: u64) -> Result<(), u64> {
    let ops = [load(words_at(from), WORD), store(words_at(to), WORD)];
    run(memory, 1, &ops).map_err(|cause| match cause {
        Cause::OutOfBounds(access) => access.address,
        other => panic!("{other:?}"),
    })
}

fn numbers(memory: &Memory) -> (u64, Vec<u32>) {
    let (address, words) = (
        memory.allocate(128, "numbers").unwrap(),
        Vec::from_iter(1..33),
    );
    memory.write(address, &to_bytes(&words)).unwrap();
    (address, words)
}

#[test]
fn the_same_calls_give_the_same_addresses_and_the_host_can_share_them() {
    let calls = |memory: &Memory| {
        [1, 0, 5 << 20, 100_000, 7].map(|bytes| memory.allocate(bytes, "buffer").unwrap())
    };
    let unified = Memory::unified(1 << 30).unwrap();
    assert!(Memory::unified(1 << 30).is_err());
    let (addresses, other) = (calls(&unified), Memory::new(1 << 30));
    other.allocate_as(Kind::Launch, 8, "arguments").unwrap();
    assert_eq!(addresses, calls(&other));
    for address in [addresses[2], addresses[3]] {
        unified.write(address + 8, &[7]).unwrap();
        // SAFETY: the byte is allocated, and nothing else is using it.
        assert_eq!(unsafe { (address as *const u8).add(8).read() }, 7);
    }
    drop(unified);
    assert_eq!(calls(&Memory::unified(1 << 30).unwrap()), addresses);
}

#[test]
fn many_small_allocations_keep_their_gaps() {
    let memory = Memory::new(1 << 30);
    let sizes = (0..100_000).map(|n| 1 + n % 700);
    let mut all = Vec::from_iter(sizes.map(|size| (memory.allocate(size, "small").unwrap(), size)));
    all.sort_unstable();
    for pair in all.windows(2) {
        let ((address, size), next) = (pair[0], pair[1].0);
        assert!(address % 512 == 0 && next >= address + size + size.max(512));
        assert!(memory.span(address, size, Rights::Read).is_ok());
        assert!(memory.span(address, size + 1, Rights::Read).is_err());
    }
}

#[test]
fn freed_addresses_come_back_late_and_as_zeros() {
    for bytes in [24, 100_000, 1 << 20] {
        let (memory, mut seen) = (Memory::new(1 << 21), Vec::new());
        for _ in 0..200 {
            let address = memory.allocate(bytes, "cycle").unwrap();
            assert!(!seen.iter().rev().take(4).any(|&old| old == address));
            assert_eq!(read_words(&memory, address + bytes - 4, 1), [0]);
            memory.write(address + bytes - 4, &[9; 4]).unwrap();
            memory.free(address).unwrap();
            seen.push(address);
        }
        seen.sort_unstable();
        seen.dedup();
        assert!(seen.len() < 100, "{bytes} bytes took {} places", seen.len());
    }
}

#[test]
fn a_use_after_free_is_named() {
    let memory = Memory::new(1 << 30);
    for bytes in [128, 3 * GRANULE] {
        let address = memory.allocate(bytes, "gone").unwrap();
        assert!(matches!(
            memory.free(address + 4),
            Err(MemoryError::Unmapped { .. })
        ));
        memory.free(address).unwrap();
        assert!(matches!(
            memory.free(address),
            Err(MemoryError::Freed { .. })
        ));
        assert!(matches!(
            memory.write(address, &[1]),
            Err(MemoryError::Freed { .. })
        ));
        assert_eq!(kernel_copy(&memory, address, address), Err(address));
        assert_eq!(memory.find(address), None);
        let region = memory.nearest(address + 8).unwrap();
        assert_eq!((region.address, region.freed), (address, true));
    }
}

#[test]
fn device_allocations_and_backings_count_against_the_capacity() {
    let memory = Memory::new(GRANULE + 100);
    memory
        .allocate_as(Kind::Pinned, 4 * GRANULE, "host")
        .unwrap();
    let (backing, small) = (
        memory.create(GRANULE).unwrap(),
        memory.allocate(100, "a").unwrap(),
    );
    assert!(matches!(
        memory.allocate(1, "b"),
        Err(MemoryError::DeviceFull { free: 0, .. })
    ));
    let start = memory.reserve(GRANULE, 0).unwrap();
    memory.map(start, GRANULE, &backing, 0).unwrap();
    drop(backing);
    memory.free(small).unwrap();
    assert_eq!(memory.available(), 100);
    memory.unmap(start, GRANULE).unwrap();
    assert_eq!(memory.available(), memory.capacity());
    assert!(memory.allocate_as(Kind::Pinned, u64::MAX, "huge").is_err());
    assert!(memory.reserve(u64::MAX, 1 << 63).is_err());
}

#[test]
fn fills_and_overlapping_copies_are_exact() {
    let (memory, size) = (Memory::new(1 << 20), 100_001);
    let address = memory.allocate(size as u64 + 2, "buffer").unwrap();
    for pattern in [&[5][..], &[1, 2], &[1, 2, 3]] {
        memory.fill(address, &[0], size as u64 + 2).unwrap();
        memory.fill(address, pattern, size as u64).unwrap();
        memory.copy(address + 1, address, size as u64).unwrap();
        let mut expected = vec![pattern[0]];
        expected.extend(pattern.iter().cycle().take(size).chain(&[0]));
        let mut actual = vec![0; size + 2];
        memory.read(address, &mut actual).unwrap();
        assert!(actual == expected, "{pattern:?}");
    }
}

#[test]
fn mappings_alias_span_and_obey_their_rights() {
    let memory = Memory::new(1 << 30);
    let (source, words) = numbers(&memory);
    let (start, backing) = (
        memory.reserve(3 * GRANULE, 0).unwrap(),
        memory.create(GRANULE).unwrap(),
    );
    let (second, seam) = (start + GRANULE, start + GRANULE - 64);
    for at in [start, second] {
        memory.map(at, GRANULE, &backing, 0).unwrap();
    }
    assert!(memory.map(second, GRANULE, &backing, 0).is_err());
    assert!(memory.free(start).is_err() && memory.free(second).is_err());
    assert_eq!(kernel_copy(&memory, source, start), Err(start));

    memory
        .protect(start, 2 * GRANULE, Rights::ReadWrite)
        .unwrap();
    assert_eq!(kernel_copy(&memory, seam, source), Ok(()));
    assert_eq!(read_words(&memory, seam, 32), words);
    assert_eq!(read_words(&memory, start, 16), words[16..]);
    assert_eq!(
        kernel_copy(&memory, seam + GRANULE, source),
        Err(second + GRANULE)
    );

    memory.protect(second, GRANULE, Rights::Read).unwrap();
    assert_eq!(kernel_copy(&memory, source, seam), Ok(()));
    assert_eq!(kernel_copy(&memory, seam, source), Err(second));
    assert!(matches!(
        memory.write(second, &[1]),
        Err(MemoryError::Denied { .. })
    ));

    memory.unmap(start, 2 * GRANULE).unwrap();
    assert_eq!(kernel_copy(&memory, source, start), Err(start));
    assert_eq!(memory.find(second).unwrap().kind, Kind::Reserved);
    memory.free(start).unwrap();
}

const PAGE: u64 = 1 << 16;

/// Registers all but the first word of a page that an unreadable one follows, and gives its end.
fn register_guarded(memory: &Memory) -> u64 {
    let page = PAGE as usize;
    let (rights, flags) = (
        libc::PROT_READ | libc::PROT_WRITE,
        libc::MAP_PRIVATE | libc::MAP_ANON,
    );
    // SAFETY: new pages, which are never unmapped. A read of the second would end the test.
    unsafe {
        let start = libc::mmap(std::ptr::null_mut(), 2 * page, rights, flags, -1, 0).cast::<u8>();
        assert_eq!(
            libc::mprotect(start.add(page).cast(), page, libc::PROT_NONE),
            0
        );
        memory
            .register(start.add(4), PAGE - 4, Rights::ReadWrite, "host")
            .unwrap();
        assert!(memory.register(start, 8, Rights::Read, "again").is_err());
        start.add(page) as u64
    }
}

#[test]
fn every_shape_of_access_reaches_the_end_of_registered_memory() {
    let memory = Memory::new(1 << 20);
    let end = register_guarded(&memory);
    let buffer = memory.allocate(512, "buffer").unwrap();
    let tail = Vec::from_iter((0..1024).map(|at| (at % 251) as u8));
    memory.write(end - 1024, &tail).unwrap();
    let [from, to] = [Reg::Vector(5), Reg::Vector(6)];
    let times = |by: usize, dst| {
        let table = memory.allocate(128, "offsets").unwrap();
        let offsets = Vec::from_iter((0..32).map(|lane| lane * by as u32));
        memory.write(table, &to_bytes(&offsets)).unwrap();
        load(words_at(table), dst)
    };
    for bytes in [1, 2, 4, 8, 12, 16] {
        for (stride, spare) in [0, bytes, 2 * bytes].map(|it| [(it, 0), (it, 1)]).concat() {
            let span = 31 * stride + bytes + spare;
            let access = |lane: Reg, base| Access {
                align: 1,
                ..plain(Space::Global, lane.into(), base, bytes as u8)
            };
            let ops = [
                times(stride, from),
                times(bytes, to),
                load(access(from, end - span as u64), WORD),
                store(access(to, buffer), WORD),
            ];
            run(&memory, 2, &ops).unwrap();
            let lane = |lane: usize| &tail[1024 - span + lane * stride..][..bytes];
            let expected = Vec::from_iter((0..32).flat_map(lane).copied());
            assert_eq!(
                to_bytes(&read_words(&memory, buffer, 8 * bytes)),
                expected,
                "{bytes} bytes, {stride} apart, {spare} from the end"
            );
        }
    }
}

#[test]
fn a_kernel_reads_registered_memory_to_its_last_byte_and_no_further() {
    let memory = Memory::new(1 << 20);
    let end = register_guarded(&memory);
    let (buffer, words) = numbers(&memory);
    for at in [end - 128, end - 4096, end - PAGE + 4] {
        assert_eq!(kernel_copy(&memory, at, buffer), Ok(()));
        memory.fill(buffer, &[0], 128).unwrap();
        assert_eq!(kernel_copy(&memory, buffer, at), Ok(()));
        assert_eq!(read_words(&memory, buffer, 32), words);
    }
    assert_eq!(kernel_copy(&memory, buffer, end - 124), Err(end));
}

#[test]
fn launches_on_several_threads_and_the_host_lose_no_atomic() {
    const BLOCKS: u32 = 3000;
    let memory = Memory::new(1 << 30);
    let [device, pinned] =
        [Kind::Device, Kind::Pinned].map(|kind| memory.allocate_as(kind, 4, "count").unwrap());
    let add = |address| MicroOp::Atomic {
        access: plain(Space::Global, Src::ZERO, address, 4),
        op: AtomicOp::Add,
        dst: Some(WORD),
        operand: Src::imm64(1),
        expected: [Src::ZERO; 2],
    };
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| run(&memory, BLOCKS, &[add(device), add(pinned)]).unwrap());
        }
        let span = memory.span(pinned, 4, Rights::ReadWrite).unwrap();
        // SAFETY: the word is aligned and outlives this, and kernels use atomics on it too.
        let count = unsafe { AtomicU32::from_ptr(span.as_ptr().cast()) };
        for _ in 0..BLOCKS {
            count.fetch_add(1, Relaxed);
            memory.free(memory.allocate(64, "churn").unwrap()).unwrap();
        }
    });
    assert_eq!(read_words(&memory, device, 1), [3 * 32 * BLOCKS]);
    assert_eq!(read_words(&memory, pinned, 1), [(3 * 32 + 1) * BLOCKS]);
}
