//! An allocator that counts each thread's bytes, and notices writes past the end of an allocation.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;

/// What one case may hold at once. Past it an allocation fails, as under a cap on memory.
const MOST_BYTES: isize = 1 << 30;
/// It follows each allocation, and is as long as a register of 64 lanes.
const GUARD: [u8; 256] = [0xa5; 256];
/// Names and other small things get none, which would only slow the cases.
const LEAST_GUARDED: usize = 64;

thread_local!(static HELD: Cell<isize> = const { Cell::new(0) });

/// Starts this thread's count afresh.
pub fn reset() {
    HELD.set(0);
}

/// The bytes that it has allocated since then, less those that it has freed.
pub fn held() -> isize {
    HELD.get()
}

struct Guarded;

#[global_allocator]
static ALLOCATOR: Guarded = Guarded;

fn guard_of(layout: Layout) -> &'static [u8] {
    match layout.size() < LEAST_GUARDED {
        true => &[],
        false => &GUARD,
    }
}

fn padded(layout: Layout) -> Layout {
    let size = layout.size() + guard_of(layout).len();
    Layout::from_size_align(size, layout.align()).expect("it is under the cap")
}

fn guarded(layout: Layout, allocate: impl FnOnce(Layout) -> *mut u8) -> *mut u8 {
    let held = HELD.get().saturating_add_unsigned(layout.size());
    if held > MOST_BYTES {
        return std::ptr::null_mut();
    }
    HELD.set(held);
    let (start, guard) = (allocate(padded(layout)), guard_of(layout));
    if !start.is_null() {
        // SAFETY: the allocation has room for it.
        unsafe { (start.add(layout.size())).copy_from(guard.as_ptr(), guard.len()) };
    }
    start
}

// SAFETY: `System` does the work, for a layout that is always padded in the same way.
unsafe impl GlobalAlloc for Guarded {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        guarded(layout, |layout| unsafe { System.alloc(layout) })
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller's promise.
        guarded(layout, |layout| unsafe { System.alloc_zeroed(layout) })
    }

    unsafe fn dealloc(&self, start: *mut u8, layout: Layout) {
        let guard = guard_of(layout);
        // SAFETY: `guarded` put it there.
        if unsafe { std::slice::from_raw_parts(start.add(layout.size()), guard.len()) } != guard {
            crate::harness::die("something wrote past the end of an allocation");
        }
        HELD.set(HELD.get() - layout.size() as isize);
        // SAFETY: the caller's promise.
        unsafe { System.dealloc(start, padded(layout)) }
    }
}
