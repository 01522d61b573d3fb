//! Background tasks. They run on a thread in native code, and between frames in a browser.

use std::sync::mpsc::{Receiver, TryRecvError, channel};

use flockfield::{Error, Result};

/// `Send` in native code. A browser has no threads, so there it is a trait that every `'static` type has.
#[cfg(not(target_family = "wasm"))]
pub(super) use Send as MaybeSend;
#[cfg(target_family = "wasm")]
pub(super) use std::any::Any as MaybeSend;

/// A background task. In native code, dropping it blocks until its thread has ended.
pub(super) struct Task<T> {
    outcome: Receiver<Result<T>>,
    #[cfg(not(target_family = "wasm"))]
    thread: Option<std::thread::JoinHandle<()>>,
}

impl<T: MaybeSend + 'static> Task<T> {
    pub(super) fn spawn(work: impl AsyncFnOnce() -> Result<T> + MaybeSend + 'static) -> Self {
        let (sender, outcome) = channel();
        #[cfg(target_family = "wasm")]
        wasm_bindgen_futures::spawn_local(async move { drop(sender.send(work().await)) });
        Self {
            outcome,
            #[cfg(not(target_family = "wasm"))]
            thread: std::thread::Builder::new()
                .stack_size(crate::stack::LARGE_STACK_SIZE)
                .spawn(move || drop(sender.send(pollster::block_on(work()))))
                .ok(),
        }
    }

    /// Takes the result if the task has finished. Do not call it again after that.
    pub(super) fn take(&mut self) -> Option<Result<T>> {
        match self.outcome.try_recv() {
            Err(TryRecvError::Empty) => None,
            Err(TryRecvError::Disconnected) => {
                Some(Err(Error::Device("a worker thread ended without a result".to_owned())))
            }
            Ok(outcome) => Some(outcome),
        }
    }

    /// Waits for the result. A browser cannot wait, so there an unfinished task keeps running and this returns `None`.
    fn finish(mut self) -> Option<Result<T>> {
        self.join();
        self.take()
    }
}

impl<T> Task<T> {
    fn join(&mut self) {
        #[cfg(not(target_family = "wasm"))]
        if let Some(thread) = self.thread.take() {
            // If the thread panicked, `take` reports that it ended without a result.
            let _ = thread.join();
        }
    }
}

/// The thread may be using the device, so it must end before the program does.
impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.join();
    }
}

/// Removes the tasks that have finished, and returns their results.
pub(super) fn take_finished<T: MaybeSend + 'static>(tasks: &mut Vec<Task<T>>) -> Vec<Result<T>> {
    let mut outcomes = Vec::new();
    tasks.retain_mut(|task| {
        let Some(outcome) = task.take() else { return true };
        outcomes.push(outcome);
        false
    });
    outcomes
}

/// Waits for every task, and returns the first error.
pub(super) fn finish_all<T: MaybeSend + 'static>(tasks: &mut Vec<Task<T>>) -> Result<()> {
    let outcomes: Vec<_> = tasks.drain(..).filter_map(Task::finish).collect();
    outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
}
