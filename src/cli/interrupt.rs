//! Ctrl-C, and requests to terminate.

use std::sync::atomic::{AtomicBool, Ordering};

use crate::io::Output;

static IS_AWAITED: AtomicBool = AtomicBool::new(false);
static HAS_COME: AtomicBool = AtomicBool::new(false);

// SAFETY: every C library has it, and it takes any number. Unlike `exit`, it does not unload the GPU's
// driver under the thread that is using it, which crashes.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn _exit(status: std::ffi::c_int) -> !;
}

/// From here on, an interruption ends the program and leaves no draft of a file behind.
pub(super) fn listen() {
    // If the handler cannot be set, Ctrl-C keeps its usual meaning.
    let _ = ctrlc::set_handler(|| {
        if HAS_COME.swap(true, Ordering::Relaxed) || !IS_AWAITED.load(Ordering::Relaxed) {
            Output::discard_drafts();
            super::say("error: interrupted");
            _exit(1);
        }
    });
}

/// Whether the work should close its outputs and end. Once this has been asked, the first
/// interruption waits for that, and only a second ends the program.
pub(super) fn has_come() -> bool {
    IS_AWAITED.store(true, Ordering::Relaxed);
    HAS_COME.load(Ordering::Relaxed)
}
