//! Trains networks in the background, so that the window stays responsive. The action that needs them waits.

use std::sync::mpsc::{Receiver, channel};

use super::Action;
use super::task::{self, Task};
use flockfield::simulation::AssetCache;
use flockfield::{Gpu, Progress, Result, Scene};

/// The loss at each step of one training run.
#[derive(Clone, Debug, Default)]
pub(super) struct Curve {
    pub(super) subject: String,
    pub(super) steps: u32,
    pub(super) losses: Vec<f32>,
}

impl Curve {
    pub(super) fn of(report: Progress<'_>) -> Self {
        Self { subject: report.subject.to_owned(), steps: report.total as u32, losses: report.losses.to_vec() }
    }
}

/// A running training. It stops when `curves` is dropped, so that field must come before `task`, whose drop blocks.
struct Job {
    curves: Receiver<Curve>,
    task: Task<()>,
    /// The action to apply when the training has finished.
    then: Action,
}

#[derive(Default)]
pub(super) struct Training {
    pub(super) cache: AssetCache,
    /// The loss curve of the current or latest training run.
    pub(super) curve: Option<Curve>,
    job: Option<Job>,
    /// Cancelled trainings. They are kept until they end, because dropping a task blocks.
    cancelled_tasks: Vec<Task<()>>,
}

impl Training {
    /// The action that is waiting for training to finish.
    pub(super) fn waiting(&self) -> Option<&Action> {
        self.job.as_ref().map(|job| &job.then)
    }

    /// Returns whether the cache has every network that `stages` need. If not, it starts training them, and
    /// [`collect`](Self::collect) later returns the action from `then`. In both cases, any earlier training is
    /// cancelled and its action is dropped.
    pub(super) fn is_ready(&mut self, gpu: &Gpu, mut stages: Vec<Scene>, then: impl FnOnce() -> Action) -> bool {
        if let Some(job) = self.job.take() {
            self.cancelled_tasks.push(job.task);
            self.curve = None;
        }
        stages.retain(|stage| self.cache.needs_training(stage));
        if stages.is_empty() {
            return true;
        }
        let gpu = gpu.clone();
        let cache = self.cache.clone();
        let (sender, curves) = channel();
        let task = Task::spawn(async move || {
            let mut send_curve = |report: Progress<'_>| sender.send(Curve::of(report)).is_ok();
            for stage in &stages {
                cache.train(&gpu, stage, &mut send_curve).await?;
            }
            Ok(())
        });
        self.job = Some(Job { curves, task, then: then() });
        self.curve = Some(Curve::default());
        false
    }

    /// Returns the waiting action, if its training has just finished.
    pub(super) fn collect(&mut self) -> Result<Option<Action>> {
        task::take_finished(&mut self.cancelled_tasks);
        let Some(job) = &mut self.job else { return Ok(None) };
        let outcome = job.task.take();
        self.curve = job.curves.try_iter().last().or(self.curve.take());
        let Some(outcome) = outcome else { return Ok(None) };
        let then = self.job.take().map(|job| job.then);
        if outcome.is_err() {
            self.curve = None;
        }
        outcome.map(|()| then)
    }
}
