//! Keeps the viewer's work off the window's thread.
//!
//! Any frame may have to compile a shader or read a large file. So the window hands the viewer to a worker thread for
//! that part of each frame, and keeps responding if it does not come back soon. A browser has one thread, and compiles
//! shaders in another process, so there the work is done directly.

use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use super::Viewer;
use flockfield::{Error, Result};

/// Holds the viewer. It is empty until the first job has created one.
type Slot = Option<Box<Viewer>>;
#[cfg(not(target_family = "wasm"))]
pub(super) type Job = Box<dyn FnOnce(&mut Slot) -> Result<()> + Send>;
#[cfg(target_family = "wasm")]
pub(super) type Job = Box<dyn FnOnce(&mut Slot) -> Result<()>>;

/// Owns the viewer, and lends it to the worker thread for each job.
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
    /// Waits for a job and runs it. Returns `None` once the host has been dropped.
    fn serve(&self) -> Option<()> {
        let (mut viewer, job) = self.jobs.recv().ok()?;
        let outcome = job(&mut viewer);
        self.outcomes.send((viewer, outcome)).ok()
    }
}

impl Host {
    pub(super) fn new() -> Self {
        let (jobs, job_receiver) = channel();
        let (outcome_sender, outcomes) = channel();
        let worker = Worker { jobs: job_receiver, outcomes: outcome_sender };
        // If the thread cannot be spawned, the worker is dropped, and the first call to `wait` reports that.
        #[cfg(not(target_family = "wasm"))]
        let _ = std::thread::Builder::new()
            .stack_size(crate::stack::LARGE_STACK_SIZE)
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

    /// Hands the viewer to `job`. The previous job must have finished.
    pub(super) fn start(&mut self, job: Job) {
        self.is_busy = true;
        // If the worker has ended, the next call to `wait` reports that.
        let _ = self.jobs.send((self.viewer.take(), job));
        #[cfg(target_family = "wasm")]
        self.worker.serve();
    }

    /// Returns the job's result, if it finishes within `timeout`.
    pub(super) fn wait(&mut self, timeout: Duration) -> Option<Result<()>> {
        // Try without blocking first. A browser cannot block, and there the job has always finished already.
        let received = self.outcomes.try_recv().or_else(|_| self.outcomes.recv_timeout(timeout));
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

    /// Waits for the running job, if any, and ignores its result.
    pub(super) fn finish(&mut self) {
        if self.is_busy {
            self.wait(Duration::MAX);
        }
    }

    /// Waits for the running job, if any, and returns the viewer.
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
    fn a_long_job_does_not_block_the_caller_and_hands_the_viewer_back() {
        let mut host = Host::new();
        let (release, gate) = channel();
        host.start(Box::new(move |slot| {
            gate.recv().unwrap();
            *slot = Some(Box::new(Viewer::new(&crate::viewer::tests::noop_gpu(), &Startup::File("none".into()))?));
            Ok(())
        }));
        assert!(host.wait(Duration::from_millis(1)).is_none() && host.is_busy && host.viewer().is_none());
        release.send(()).unwrap();
        host.wait(Duration::MAX).unwrap().unwrap();
        assert!(!host.is_busy && host.viewer().is_some());
    }
}
