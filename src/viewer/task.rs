//! Work that goes on while frames keep coming: on a thread, or in a browser, between frames.

use std::sync::mpsc::{Receiver, TryRecvError, channel};

use crate::{Error, Result};

/// What another thread needs, where there are threads.
#[cfg(not(target_family = "wasm"))]
pub(super) use Send as Portable;
#[cfg(target_family = "wasm")]
pub(super) use std::any::Any as Portable;

pub(super) struct Task<T> {
    outcome: Receiver<Result<T>>,
    #[cfg(not(target_family = "wasm"))]
    thread: Option<std::thread::JoinHandle<()>>,
}

impl<T: Portable + 'static> Task<T> {
    pub(super) fn spawn(work: impl AsyncFnOnce() -> Result<T> + Portable + 'static) -> Self {
        let (sender, outcome) = channel();
        #[cfg(target_family = "wasm")]
        wasm_bindgen_futures::spawn_local(async move { drop(sender.send(work().await)) });
        Self {
            outcome,
            #[cfg(not(target_family = "wasm"))]
            thread: std::thread::Builder::new()
                .stack_size(crate::stack::DEEP_STACK)
                .spawn(move || drop(sender.send(pollster::block_on(work()))))
                .ok(),
        }
    }

    /// The outcome, once.
    pub(super) fn take(&mut self) -> Option<Result<T>> {
        match self.outcome.try_recv() {
            Err(TryRecvError::Empty) => None,
            outcome => Some(
                outcome.unwrap_or_else(|_| Err(Error::Device("a worker thread ended without a result".to_owned()))),
            ),
        }
    }

    /// Waits for the outcome. A browser cannot, and lets the work run on.
    fn finish(mut self) -> Option<Result<T>> {
        self.join();
        self.take()
    }
}

impl<T> Task<T> {
    fn join(&mut self) {
        #[cfg(not(target_family = "wasm"))]
        self.thread.take().into_iter().for_each(|thread| drop(thread.join()));
    }
}

/// A thread holds the device, and must end before the program does.
impl<T> Drop for Task<T> {
    fn drop(&mut self) {
        self.join();
    }
}

/// Takes out the tasks that have ended, and gives their outcomes.
pub(super) fn reap<T: Portable + 'static>(tasks: &mut Vec<Task<T>>) -> Vec<Result<T>> {
    let mut outcomes = Vec::new();
    tasks.retain_mut(|task| task.take().map(|outcome| outcomes.push(outcome)).is_none());
    outcomes
}

/// Waits for every task, and gives the first error.
pub(super) fn finish_all<T: Portable + 'static>(tasks: &mut Vec<Task<T>>) -> Result<()> {
    let outcomes: Vec<_> = tasks.drain(..).filter_map(Task::finish).collect();
    outcomes.into_iter().try_for_each(|outcome| outcome.map(drop))
}
