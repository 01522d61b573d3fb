//! Times a built-in scene in the background, to find how many of its particles this adapter can show.

use std::sync::Arc;

use super::Action;
use super::task::{self, Task};
use crate::simulation::AssetCache;
use crate::{Fit, FrameBudget, Gpu, Result, Scene};

pub(super) const FRAMES_PER_SECOND: f64 = 60.0;

/// A built-in scene, and what of it fits this adapter.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Fitted {
    pub(super) full: Scene,
    pub(super) fit: Fit,
}

/// The timing stops once `_wanted` is dropped, so that comes first.
struct Job {
    _wanted: Arc<()>,
    full: Scene,
    task: Task<Fit>,
}

#[derive(Default)]
pub(super) struct Fitting {
    job: Option<Job>,
    stopping: Vec<Task<Fit>>,
}

impl Fitting {
    /// The scene that is being timed. Other work on the GPU would spoil the timing.
    pub(super) fn scene(&self) -> Option<&Scene> {
        self.job.as_ref().map(|job| &job.full)
    }

    /// Times `full` for a picture of `size`. All that it needs must be on the shelf.
    pub(super) fn start(&mut self, gpu: &Gpu, cache: &AssetCache, full: Scene, size: [u32; 2]) {
        self.stop();
        let wanted = Arc::new(());
        let watched = Arc::downgrade(&wanted);
        let (gpu, cache, scene) = (gpu.clone(), cache.clone(), full.clone());
        let task = Task::spawn(async move || {
            let is_wanted = || watched.strong_count() > 0;
            FrameBudget::new(size, FRAMES_PER_SECOND).fit_stocked(&gpu, &scene, &cache, &is_wanted).await
        });
        self.job = Some(Job { _wanted: wanted, full, task });
    }

    pub(super) fn stop(&mut self) {
        self.stopping.extend(self.job.take().map(|job| job.task));
    }

    /// The action that opens the scene, if its timing has just ended.
    pub(super) fn collect(&mut self) -> Result<Option<Action>> {
        task::reap(&mut self.stopping);
        let Some(outcome) = self.job.as_mut().and_then(|job| job.task.take()) else { return Ok(None) };
        let job = self.job.take();
        let fit = outcome?;
        Ok(job.map(|job| Action::BeginFitted(Box::new(Fitted { full: job.full, fit }))))
    }
}
