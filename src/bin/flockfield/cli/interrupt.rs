//! Handles Ctrl-C and termination signals.

use std::sync::atomic::{AtomicBool, Ordering};

use flockfield::io::Output;

/// Whether the running command polls [`is_requested`], and so can stop cleanly by itself.
static IS_POLLED: AtomicBool = AtomicBool::new(false);
static IS_REQUESTED: AtomicBool = AtomicBool::new(false);

// SAFETY: every C library has `_exit`, and it accepts any status. We avoid `exit`, which would unload the GPU driver
// while another thread is using it, and crash.
#[allow(unsafe_code)]
unsafe extern "C" {
    safe fn _exit(status: std::ffi::c_int) -> !;
}

/// Installs the handler. From then on, an interruption deletes unfinished files and ends the program.
pub(super) fn listen() {
    // If the handler cannot be set, Ctrl-C keeps its usual meaning.
    let _ = ctrlc::set_handler(|| {
        let is_repeated = IS_REQUESTED.swap(true, Ordering::Relaxed);
        if is_repeated || !IS_POLLED.load(Ordering::Relaxed) {
            Output::remove_temporary_files();
            super::print_status("error: interrupted");
            _exit(1);
        }
    });
}

/// Whether the command should close its outputs and stop.
///
/// After the first call, one interruption only sets this flag. It takes a second one to end the program at once.
pub(super) fn is_requested() -> bool {
    IS_POLLED.store(true, Ordering::Relaxed);
    IS_REQUESTED.load(Ordering::Relaxed)
}
