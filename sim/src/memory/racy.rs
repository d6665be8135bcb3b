//! Accesses to memory that other threads may be using. They are relaxed atomics, which cost what
//! plain accesses do, so a race in a kernel is no undefined behaviour of the simulator's.
//!
//! # Safety
//! Each function needs a pointer to memory that exists, aligned to the size that it names.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU8, AtomicU32, AtomicU64};

#[inline(always)]
pub(crate) unsafe fn read_word(from: *const u8) -> u32 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(from.cast_mut().cast()) }.load(Relaxed)
}

#[inline(always)]
pub(crate) unsafe fn write_word(to: *mut u8, word: u32) {
    // SAFETY: the caller's promise.
    unsafe { AtomicU32::from_ptr(to.cast()) }.store(word, Relaxed);
}

#[inline(always)]
pub(crate) unsafe fn read_byte(from: *const u8) -> u8 {
    // SAFETY: the caller's promise.
    unsafe { AtomicU8::from_ptr(from.cast_mut()) }.load(Relaxed)
}

#[inline(always)]
pub(crate) unsafe fn write_byte(to: *mut u8, byte: u8) {
    // SAFETY: the caller's promise.
    unsafe { AtomicU8::from_ptr(to) }.store(byte, Relaxed);
}

#[inline(always)]
pub(crate) unsafe fn read_chunk(from: *const u8) -> [u8; 16] {
    // SAFETY: the caller's promise.
    let half = |at| unsafe { AtomicU64::from_ptr(from.add(at).cast_mut().cast()) }.load(Relaxed);
    (u128::from(half(0)) | u128::from(half(8)) << 64).to_le_bytes()
}

#[inline(always)]
pub(crate) unsafe fn write_chunk(to: *mut u8, chunk: [u8; 16]) {
    for (at, &half) in chunk.as_chunks().0.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { AtomicU64::from_ptr(to.add(8 * at).cast()) }
            .store(u64::from_le_bytes(half), Relaxed);
    }
}

/// Copies 16 bytes, in one move where the host has assembly for that. It is the SSE move, which is
/// slow in the midst of AVX code.
#[inline(always)]
pub(crate) unsafe fn copy_chunk(from: *const u8, to: *mut u8) {
    // SAFETY: the caller's promise.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        std::arch::asm!(
            "movups {v}, [{from}]",
            "movups [{to}], {v}",
            v = out(xmm_reg) _,
            from = in(reg) from,
            to = in(reg) to,
            options(nostack, preserves_flags),
        );
    }
    // SAFETY: the caller's promise.
    #[cfg(not(target_arch = "x86_64"))]
    unsafe {
        write_chunk(to, read_chunk(from));
    }
}

/// Replaces a word, or a `wide` pair of them, and gives the old value. Only `contended` memory pays
/// for making that indivisible.
#[inline(always)]
pub(crate) unsafe fn update(
    at: *mut u8,
    wide: bool,
    contended: bool,
    new: impl Fn(u64) -> u64,
) -> u64 {
    macro_rules! update {
        ($atomic:ty) => {{
            // SAFETY: the caller's promise.
            let cell = unsafe { <$atomic>::from_ptr(at.cast()) };
            if contended {
                cell.update(Relaxed, Relaxed, |old| new(old as u64) as _) as u64
            } else {
                let old = cell.load(Relaxed) as u64;
                cell.store(new(old) as _, Relaxed);
                old
            }
        }};
    }
    if wide {
        update!(AtomicU64)
    } else {
        update!(AtomicU32)
    }
}

/// Has the host fetch a cache line, which need not exist.
#[inline(always)]
pub(crate) fn prefetch(line: *const u8) {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: every x86-64 has the instruction, and it never faults.
    unsafe {
        use std::arch::x86_64::{_MM_HINT_T1, _mm_prefetch};
        _mm_prefetch::<_MM_HINT_T1>(line.cast());
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = line;
}
