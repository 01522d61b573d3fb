//! Runs a search for Particle Life matrices in the background, and keeps its results.

use std::sync::mpsc::{Receiver, channel};

use super::task::{self, Task};
use flockfield::experiment::{Find, Search, SearchOptions, Shard};
use flockfield::{Gpu, Progress, Result, Scene};

/// How many results a search keeps.
pub(super) const MAX_FINDS: usize = 12;
pub(super) const THUMBNAIL_SIZE: [u32; 2] = [320, 180];

/// A running search. It stops when `progress` is dropped, so that field must come before `task`, whose drop blocks.
struct Job {
    progress: Receiver<usize>,
    task: Task<Vec<Find>>,
}

#[derive(Default)]
pub(super) struct Discovery {
    /// The results. Each gets a texture when the dialog first shows it.
    pub(super) finds: Vec<(Find, Option<egui::TextureHandle>)>,
    /// The number of candidates that have run, and the total.
    pub(super) progress: [usize; 2],
    /// How many searches have been started. It is the seed, so each search tries new matrices.
    searches: u32,
    job: Option<Job>,
    /// Cancelled searches. They are kept until they end, because dropping a task blocks.
    cancelled_tasks: Vec<Task<Vec<Find>>>,
}

impl Discovery {
    pub(super) fn is_running(&self) -> bool {
        self.job.is_some()
    }

    /// Starts a search with the settings of `scene`, or with default settings if that scene cannot be searched.
    pub(super) fn start(&mut self, gpu: &Gpu, scene: &Scene, candidates: usize) -> Result<()> {
        self.stop();
        self.searches += 1;
        let mut options = SearchOptions::default();
        options.candidates = candidates;
        options.seed = self.searches;
        if gpu.is_software() {
            options.particles = 600;
            options.steps = 240;
        }
        let scene = scene.with(&Vec::from_iter(scene.rebirth_for_random_world()))?;
        let search = Search::new(&scene, options).or_else(|_| Search::new(&Search::default_scene()?, options))?;
        self.progress = [0, candidates + search.refinements(MAX_FINDS)];
        let gpu = gpu.clone();
        let (sender, progress) = channel();
        let task = Task::spawn(async move || {
            let report = |before: usize, progress: Progress<'_>| sender.send(before + progress.done as usize).is_ok();
            let survey = search.evaluate(&gpu, Shard::WHOLE, &mut |progress| report(0, progress)).await?;
            search.refine(&gpu, &survey, MAX_FINDS, THUMBNAIL_SIZE, &mut |progress| report(candidates, progress)).await
        });
        self.job = Some(Job { progress, task });
        Ok(())
    }

    pub(super) fn stop(&mut self) {
        self.cancelled_tasks.extend(self.job.take().map(|job| job.task));
    }

    /// Updates the progress, and takes the results if the search has ended.
    pub(super) fn collect(&mut self) -> Result<()> {
        task::take_finished(&mut self.cancelled_tasks);
        let Some(job) = &mut self.job else { return Ok(()) };
        self.progress[0] = job.progress.try_iter().last().unwrap_or(self.progress[0]);
        if let Some(outcome) = job.task.take() {
            self.job = None;
            self.finds = outcome?.into_iter().map(|find| (find, None)).collect();
        }
        Ok(())
    }
}
