//! Room for parsers that recurse.
//!
//! The main thread of a Windows program has a stack of 1 MiB, and other threads have 2 MiB. The
//! nesting that SVG, TOML and WGSL are allowed needs more than that.

/// The stack of each thread that reads users' files.
pub(crate) const DEEP_STACK: usize = 32 << 20;

/// Runs `work` on a thread with a deep stack, and waits for it. Where no thread can be made, as in
/// a browser, it runs on this one.
pub(crate) fn with_deep_stack<T: Send>(work: impl FnOnce() -> T + Send) -> T {
    let mut waiting = Some(work);
    let mut run = || waiting.take().map(|work| work());
    let done = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(DEEP_STACK).spawn_scoped(scope, &mut run).ok()?;
        thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    });
    done.or_else(run).expect("work that did not run on the thread is still there to run")
}
