//! Times a built-in scene in the background, to find how many of its particles this adapter can show.

use std::sync::Arc;

use super::Action;
use super::task::{self, Task};
use flockfield::simulation::AssetCache;
use flockfield::{Fit, FrameBudget, Gpu, Result, Scene};

pub(super) const FRAMES_PER_SECOND: f64 = 60.0;

/// A built-in scene at full size, and the version of it that fits this adapter.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fitted {
    pub(super) full: Scene,
    pub(super) fit: Fit,
}

/// A running timing. It stops when `_keep_alive` is dropped, so that field must come before `task`, whose drop blocks.
struct Job {
    _keep_alive: Arc<()>,
    full: Scene,
    task: Task<Fit>,
}

#[derive(Default)]
pub(super) struct Fitting {
    job: Option<Job>,
    /// Cancelled timings. They are kept until they end, because dropping a task blocks.
    cancelled_tasks: Vec<Task<Fit>>,
}

impl Fitting {
    /// The scene that is being timed, if any. Other GPU work during that time would distort the result.
    pub(super) fn scene(&self) -> Option<&Scene> {
        self.job.as_ref().map(|job| &job.full)
    }

    /// Starts timing `full` for a picture of `size` pixels. Every network that it needs must already be in the cache.
    pub(super) fn start(&mut self, gpu: &Gpu, cache: &AssetCache, full: Scene, size: [u32; 2]) {
        self.stop();
        let keep_alive = Arc::new(());
        let watched = Arc::downgrade(&keep_alive);
        let gpu = gpu.clone();
        let cache = cache.clone();
        let scene = full.clone();
        let task = Task::spawn(async move || {
            let is_wanted = || watched.strong_count() > 0;
            FrameBudget::new(size, FRAMES_PER_SECOND).fit_with_cache(&gpu, &scene, &cache, &is_wanted).await
        });
        self.job = Some(Job { _keep_alive: keep_alive, full, task });
    }

    pub(super) fn stop(&mut self) {
        self.cancelled_tasks.extend(self.job.take().map(|job| job.task));
    }

    /// Returns the action that opens the scene, if its timing has just ended.
    pub(super) fn collect(&mut self) -> Result<Option<Action>> {
        task::take_finished(&mut self.cancelled_tasks);
        let Some(outcome) = self.job.as_mut().and_then(|job| job.task.take()) else { return Ok(None) };
        let job = self.job.take();
        let fit = outcome?;
        Ok(job.map(|job| Action::BeginFitted(Box::new(Fitted { full: job.full, fit }))))
    }
}
