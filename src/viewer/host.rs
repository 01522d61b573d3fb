//! Keeps the viewer's work off the window's thread.
//!
//! Any frame may have to compile a shader or read a large file. So the window hands the viewer to
//! another thread for that part of each frame, and goes on answering if it is not back soon. A
//! browser has one thread, and compiles shaders in another process, so there the work is done in place.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::Viewer;
use crate::{Error, Result};

/// Empty until the first job has made a viewer.
type Slot = Option<Box<Viewer>>;
#[cfg(not(target_family = "wasm"))]
pub(super) type Job = Box<dyn FnOnce(&mut Slot) -> Result<()> + Send>;
#[cfg(target_family = "wasm")]
pub(super) type Job = Box<dyn FnOnce(&mut Slot) -> Result<()>>;

pub(super) struct Host {
    viewer: Slot,
    is_busy: bool,
    jobs: Sender<(Slot, Job)>,
    outcomes: Receiver<(Slot, Result<()>)>,
    #[cfg(target_family = "wasm")]
    worker: Worker,
}

struct Worker {
    jobs: Receiver<(Slot, Job)>,
    outcomes: Sender<(Slot, Result<()>)>,
}

impl Worker {
    /// Waits for a job and does it, unless the host has gone.
    fn serve(&self) -> Option<()> {
        let (mut viewer, job) = self.jobs.recv().ok()?;
        let outcome = job(&mut viewer);
        self.outcomes.send((viewer, outcome)).ok()
    }
}

impl Host {
    pub(super) fn new() -> Self {
        let (jobs, waiting) = channel();
        let (finished, outcomes) = channel();
        let worker = Worker { jobs: waiting, outcomes: finished };
        // If there is no thread to be had, the worker is dropped, and the first wait says so.
        #[cfg(not(target_family = "wasm"))]
        let _ = std::thread::Builder::new()
            .stack_size(crate::stack::DEEP_STACK)
            .spawn(move || while worker.serve().is_some() {});
        Self {
            viewer: None,
            is_busy: false,
            jobs,
            outcomes,
            #[cfg(target_family = "wasm")]
            worker,
        }
    }

    /// The viewer, unless a job has it or there is none yet.
    pub(super) fn viewer(&mut self) -> Option<&mut Viewer> {
        self.viewer.as_deref_mut()
    }

    /// Hands the viewer to `job`. The last job must have been waited for.
    pub(super) fn start(&mut self, job: Job) {
        self.is_busy = true;
        // A worker that has gone is reported by the next wait.
        let _ = self.jobs.send((self.viewer.take(), job));
        #[cfg(target_family = "wasm")]
        self.worker.serve();
    }

    /// The outcome of the job, if it ends within `patience`.
    pub(super) fn wait(&mut self, patience: Duration) -> Option<Result<()>> {
        // A browser cannot wait, and has no need to.
        let received = self.outcomes.try_recv().or_else(|_| self.outcomes.recv_timeout(patience));
        let (viewer, outcome) = match received {
            Ok(finished) => finished,
            Err(RecvTimeoutError::Timeout) => return None,
            Err(RecvTimeoutError::Disconnected) => {
                (None, Err(Error::Device("a worker thread ended without a result".to_owned())))
            }
        };
        self.viewer = viewer;
        self.is_busy = false;
        Some(outcome)
    }

    /// Waits for any job, whatever comes of it.
    pub(super) fn finish(&mut self) {
        if self.is_busy {
            self.wait(Duration::MAX);
        }
    }

    /// Waits for any job, and gives up the viewer.
    pub(super) fn close(&mut self) -> Slot {
        self.finish();
        self.viewer.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::viewer::Startup;

    #[test]
    fn a_long_job_does_not_hold_up_the_caller_and_hands_the_viewer_back() {
        let mut host = Host::new();
        let (release, gate) = channel();
        host.start(Box::new(move |slot| {
            gate.recv().unwrap();
            *slot = Some(Box::new(Viewer::new(&crate::testing::no_gpu(), &Startup::File("none".into()))?));
            Ok(())
        }));
        assert!(host.wait(Duration::from_millis(1)).is_none() && host.is_busy && host.viewer().is_none());
        release.send(()).unwrap();
        host.wait(Duration::MAX).unwrap().unwrap();
        assert!(!host.is_busy && host.viewer().is_some());
    }
}
