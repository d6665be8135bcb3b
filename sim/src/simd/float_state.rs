//! Keeps the host program's float settings away from results.

/// While it lives, this thread rounds to nearest and keeps subnormals. A program that loads the
/// simulator can have set otherwise, as libraries built with `-ffast-math` do.
/// It acts on x86-64 and AArch64.
pub(crate) struct DefaultFloats(u64);

impl DefaultFloats {
    pub fn enter() -> DefaultFloats {
        DefaultFloats(exchange(DEFAULT))
    }
}

impl Drop for DefaultFloats {
    fn drop(&mut self) {
        exchange(self.0);
    }
}

const DEFAULT: u64 = if cfg!(target_arch = "x86_64") {
    0x1f80
} else {
    0
};

#[cfg(target_arch = "x86_64")]
fn exchange(new: u64) -> u64 {
    let (new, mut old) = (new as u32, 0u32);
    // SAFETY: it sets what Rust assumes, or puts back what the caller had.
    unsafe {
        std::arch::asm!("stmxcsr [{}]", "ldmxcsr [{}]", in(reg) &mut old, in(reg) &new, options(nostack))
    };
    old.into()
}

/// With FPCR at zero, NaNs also propagate as Rust assumes.
#[cfg(target_arch = "aarch64")]
fn exchange(new: u64) -> u64 {
    let old: u64;
    // SAFETY: it sets what Rust assumes, or puts back what the caller had.
    unsafe {
        std::arch::asm!("mrs {}, fpcr", "msr fpcr, {}", out(reg) old, in(reg) new, options(nostack))
    };
    old
}

#[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
fn exchange(new: u64) -> u64 {
    new
}

#[cfg(all(test, any(target_arch = "x86_64", target_arch = "aarch64")))]
mod tests {
    use std::hint::black_box;

    use super::*;

    /// Flushes subnormals, and rounds towards zero.
    const FAST_MATH: u64 = if cfg!(target_arch = "x86_64") {
        0xffc0
    } else {
        0x1c0_0000
    };

    #[test]
    fn the_hosts_settings_are_put_aside_and_back() {
        let divide = |a: f32, b: f32| black_box(black_box(a) / black_box(b)).to_bits();
        let quotients = || [divide(1.0, 3.0), divide(f32::MIN_POSITIVE, 2.0)];
        let own = exchange(FAST_MATH);
        let guard = DefaultFloats::enter();
        let within = quotients();
        drop(guard);
        let after = quotients();
        exchange(own);
        assert_eq!(
            [within, after],
            [[0x3eaa_aaab, 0x40_0000], [0x3eaa_aaaa, 0]]
        );
    }
}
