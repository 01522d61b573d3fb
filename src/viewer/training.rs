//! Training in the background, so that frames keep coming. The action that needs it waits.

use std::sync::mpsc::{Receiver, channel};

use super::Action;
use super::task::{self, Task};
use crate::Progress;
use crate::scene::Settings;
use crate::simulation::AssetCache;
use crate::{Gpu, Result};

/// The loss of each step of one attempt.
#[derive(Clone, Debug, Default)]
pub(super) struct Curve {
    pub(super) subject: String,
    pub(super) steps: u32,
    pub(super) losses: Vec<f32>,
}

/// Training stops once nobody listens, so `curves` is dropped first.
struct Job {
    curves: Receiver<Curve>,
    task: Task<()>,
    then: Action,
}

#[derive(Default)]
pub(super) struct Training {
    pub(super) cache: AssetCache,
    /// Of the latest attempt, whether or not it is over.
    pub(super) curve: Option<Curve>,
    job: Option<Job>,
    stopping: Vec<Task<()>>,
}

impl Training {
    /// The action that is waiting.
    pub(super) fn waiting(&self) -> Option<&Action> {
        self.job.as_ref().map(|job| &job.then)
    }

    /// Whether the shelf has all that `stages` need. If not, that is trained, and [`collect`](Self::collect)
    /// gives `then` afterwards. Either way, the action that was waiting is dropped.
    pub(super) fn is_ready(&mut self, gpu: &Gpu, mut stages: Vec<Settings>, then: impl FnOnce() -> Action) -> bool {
        if let Some(job) = self.job.take() {
            self.stopping.push(job.task);
            self.curve = None;
        }
        stages.retain(|keys| self.cache.lacks(keys));
        if stages.is_empty() {
            return true;
        }
        let (gpu, cache, (sender, curves)) = (gpu.clone(), self.cache.clone(), channel());
        let task = Task::spawn(async move || {
            let mut watch = |report: Progress<'_>| {
                sender
                    .send(Curve {
                        subject: report.subject.to_owned(),
                        steps: report.total as u32,
                        losses: report.losses.to_vec(),
                    })
                    .is_ok()
            };
            for keys in &stages {
                if cache.stock(&gpu, keys, &mut watch).await?.is_none() {
                    break;
                }
            }
            Ok(())
        });
        (self.job, self.curve) = (Some(Job { curves, task, then: then() }), Some(Curve::default()));
        false
    }

    /// The action that was waiting, if its training has just ended.
    pub(super) fn collect(&mut self) -> Result<Option<Action>> {
        task::reap(&mut self.stopping);
        let Some(job) = &mut self.job else { return Ok(None) };
        let outcome = job.task.take();
        self.curve = job.curves.try_iter().last().or(self.curve.take());
        let Some(outcome) = outcome else { return Ok(None) };
        let then = self.job.take().map(|job| job.then);
        self.curve.take_if(|_| outcome.is_err());
        outcome.map(|()| then)
    }
}
