//! Training on another thread, so that frames keep coming. The action that needs it waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, channel};
use std::thread::JoinHandle;

use super::Action;
use crate::scene::Keys;
use crate::simulation::Shelf;
use crate::{Error, Gpu, Result};

/// The loss of each step of one attempt.
#[derive(Clone, Debug, Default)]
pub(super) struct Curve {
    pub(super) subject: String,
    pub(super) steps: u32,
    pub(super) losses: Vec<f32>,
}

struct Job {
    thread: JoinHandle<Result<()>>,
    curves: Receiver<Curve>,
    stop: Arc<AtomicBool>,
    then: Action,
}

#[derive(Default)]
pub(super) struct Training {
    pub(super) shelf: Shelf,
    /// Of the latest attempt, whether or not it is over.
    pub(super) curve: Option<Curve>,
    job: Option<Job>,
    /// Threads that were told to stop. They hold the device until they have.
    stopping: Vec<JoinHandle<Result<()>>>,
}

impl Training {
    /// The action that is waiting.
    pub(super) fn waiting(&self) -> Option<&Action> {
        self.job.as_ref().map(|job| &job.then)
    }

    /// Whether the shelf has all that `stages` need. If not, that is trained, and [`collect`](Self::collect)
    /// gives `then` afterwards. Either way, the action that was waiting is dropped.
    pub(super) fn is_ready(&mut self, gpu: &Gpu, mut stages: Vec<Keys>, then: impl FnOnce() -> Action) -> bool {
        self.cancel();
        stages.retain(|keys| self.shelf.lacks(keys));
        if stages.is_empty() {
            return true;
        }
        let (stop, (sender, curves)) = (Arc::new(AtomicBool::new(false)), channel());
        let (gpu, shelf, stopped) = (gpu.clone(), self.shelf.clone(), stop.clone());
        let thread = std::thread::spawn(move || {
            stages.iter().take_while(|_| !stopped.load(Ordering::Relaxed)).try_for_each(|keys| {
                shelf.stock(&gpu, keys, &mut |report| {
                    let curve = Curve {
                        subject: report.subject.to_owned(),
                        steps: report.steps,
                        losses: report.losses.to_vec(),
                    };
                    sender.send(curve).is_ok()
                })
            })
        });
        (self.job, self.curve) = (Some(Job { thread, curves, stop, then: then() }), Some(Curve::default()));
        false
    }

    /// The action that was waiting, if its training has just ended.
    pub(super) fn collect(&mut self) -> Result<Option<Action>> {
        self.stopping.retain(|thread| !thread.is_finished());
        let ended = self.job.as_ref().is_some_and(|job| job.thread.is_finished());
        if let Some(curve) = self.job.as_ref().and_then(|job| job.curves.try_iter().last()) {
            self.curve = Some(curve);
        }
        let Some(job) = self.job.take_if(|_| ended) else { return Ok(None) };
        let outcome = job.thread.join().unwrap_or_else(|_| Err(Error::Device("the training has stopped".to_owned())));
        self.curve.take_if(|_| outcome.is_err());
        outcome.map(|()| Some(job.then))
    }

    fn cancel(&mut self) {
        if let Some(job) = self.job.take() {
            job.stop.store(true, Ordering::Relaxed);
            self.stopping.push(job.thread);
            self.curve = None;
        }
    }
}

impl Drop for Training {
    fn drop(&mut self) {
        self.cancel();
        self.stopping.drain(..).for_each(|thread| drop(thread.join()));
    }
}
