//! Turns a crash of the graphics driver into a message, while the window's surface is set up.
//!
//! On an X server without the GLX extension, NVIDIA's Vulkan driver calls a null pointer when it is
//! asked what a surface supports. `vkcube` crashes there too. There is no safer query, and the process cannot recover,
//! so the best that we can do is to explain what happened.

const MESSAGE: &str = "error: the graphics driver crashed when it was asked to draw in a window on this display, as \
    NVIDIA's does on an X server without GLX. `flockfield record-viewer SCENE -o FILE` draws the viewer into a video \
    instead, and `flockfield run` needs no window\n";

/// While this guard exists, a segmentation fault prints [`MESSAGE`] and ends the program with status 1.
pub(super) struct CrashGuard(libc::sigaction);

#[allow(unsafe_code)]
impl CrashGuard {
    pub(super) fn new() -> Self {
        extern "C" fn explain(_signal: libc::c_int) {
            // SAFETY: both calls are allowed in a signal handler, and the message is a constant.
            unsafe {
                libc::write(libc::STDERR_FILENO, MESSAGE.as_ptr().cast(), MESSAGE.len());
                libc::_exit(1);
            }
        }
        // SAFETY: all zeros is a valid `sigaction`. Without `SA_SIGINFO`, a handler takes only the signal number.
        unsafe {
            let mut action: libc::sigaction = std::mem::zeroed();
            let mut previous = action;
            action.sa_sigaction = explain as extern "C" fn(libc::c_int) as libc::sighandler_t;
            libc::sigaction(libc::SIGSEGV, &action, &mut previous);
            Self(previous)
        }
    }
}

#[allow(unsafe_code)]
impl Drop for CrashGuard {
    fn drop(&mut self) {
        // SAFETY: this restores the action that `sigaction` returned earlier.
        unsafe { libc::sigaction(libc::SIGSEGV, &self.0, std::ptr::null_mut()) };
    }
}
