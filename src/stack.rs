//! Runs recursive parsers on a large stack.
//!
//! The main thread of a Windows program has a stack of 1 MiB, and other threads have 2 MiB. Parsing SVG, TOML and
//! WGSL at their maximum nesting depth needs more than that.

/// The stack size, in bytes, of each thread that parses users' files.
pub(crate) const LARGE_STACK_SIZE: usize = 32 << 20;

/// Runs `work` on a thread with a large stack, and waits for it. If no thread can be spawned, as in a browser, it
/// runs on the current thread.
pub(crate) fn with_large_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    // The thread only borrows the work, so that it can still run here if spawning fails.
    let mut pending_work = Some(work);
    let mut run = || pending_work.take().map(|work| work());
    let result = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(LARGE_STACK_SIZE).spawn_scoped(scope, &mut run).ok()?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    result.or_else(run).expect("the work runs either on the new thread or on this one")
}
