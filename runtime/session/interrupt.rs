//! Lets Ctrl-C stop a kernel in a program that catches it.
//!
//! Python only notes the signal, and acts when the call that waits for the kernel has returned.

use std::ffi::c_int;
use std::mem::{transmute, zeroed};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use super::process;

static PROGRAMS_HANDLER: AtomicUsize = AtomicUsize::new(0);

extern "C" fn on_interrupt(signal: c_int) {
    if let Some(host) = process::started() {
        host.interrupt();
    }
    // SAFETY: it was the signal's handler, of this type.
    let handler: extern "C" fn(c_int) = unsafe { transmute(PROGRAMS_HANDLER.load(SeqCst)) };
    handler(signal);
}

/// Puts our handler ahead of the program's, if that is a plain function.
pub fn intercept() {
    let ours = on_interrupt as *const () as usize;
    // SAFETY: the structure is plain data, and our handler only sets a flag before it calls theirs.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(libc::SIGINT, null_mut(), &mut action);
        let is_theirs = ![libc::SIG_IGN, libc::SIG_DFL, ours].contains(&action.sa_sigaction);
        if is_theirs && action.sa_flags & libc::SA_SIGINFO == 0 {
            PROGRAMS_HANDLER.store(action.sa_sigaction, SeqCst);
            action.sa_sigaction = ours;
            libc::sigaction(libc::SIGINT, &action, null_mut());
        }
    }
}
