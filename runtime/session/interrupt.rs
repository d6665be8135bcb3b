//! Lets Ctrl-C stop a kernel, and show where it was.
//!
//! A program that does not catch it ends as it would have, but after that report.
//! Python only notes the signal, and acts when the call that waits for the kernel has returned.

use std::ffi::c_int;
use std::mem::{transmute, zeroed};
use std::ptr::null_mut;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::process;

static PROGRAMS_HANDLER: AtomicUsize = AtomicUsize::new(0);
static IS_ENDING: AtomicBool = AtomicBool::new(false);

extern "C" fn on_fatal_interrupt(_: c_int) {
    IS_ENDING.store(true, SeqCst);
    match process::started().filter(|host| host.is_running_kernel()) {
        Some(host) => host.interrupt(),
        None => end_if_interrupted(),
    }
}

/// Takes the first Ctrl-C, if that would end the program.
pub fn postpone() {
    // SAFETY: the structure is plain data, and the handler only uses atomics and `raise`.
    unsafe {
        let mut action: libc::sigaction = zeroed();
        libc::sigaction(libc::SIGINT, null_mut(), &mut action);
        if action.sa_sigaction == libc::SIG_DFL {
            action.sa_sigaction = on_fatal_interrupt as *const () as usize;
            action.sa_flags = libc::SA_RESETHAND | libc::SA_RESTART;
            libc::sigaction(libc::SIGINT, &action, null_mut());
        }
    }
}

/// Lets a postponed Ctrl-C take effect.
pub fn end_if_interrupted() {
    if IS_ENDING.load(SeqCst) {
        // SAFETY: `raise` has no preconditions.
        unsafe { libc::raise(libc::SIGINT) };
    }
}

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
        let fatal = on_fatal_interrupt as *const () as usize;
        let is_theirs = ![libc::SIG_IGN, libc::SIG_DFL, ours, fatal].contains(&action.sa_sigaction);
        if is_theirs && action.sa_flags & libc::SA_SIGINFO == 0 {
            PROGRAMS_HANDLER.store(action.sa_sigaction, SeqCst);
            action.sa_sigaction = ours;
            libc::sigaction(libc::SIGINT, &action, null_mut());
        }
    }
}
