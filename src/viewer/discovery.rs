//! A search for matrices in the background, and what it found.

use std::sync::mpsc::{Receiver, channel};

use super::task::{self, Task};
use crate::engine::Rebirth;
use crate::experiment::discover::{BASE, Find, Search};
use crate::{Gpu, Result, Scene};

pub(super) const FINDS: usize = 12;
pub(super) const PICTURE: [u32; 2] = [320, 180];

/// The search stops once nobody listens, so `progress` is dropped first.
struct Job {
    progress: Receiver<usize>,
    task: Task<Vec<Find>>,
}

#[derive(Default)]
pub(super) struct Discovery {
    /// Each with its picture, once a panel has shown it.
    pub(super) finds: Vec<(Find, Option<egui::TextureHandle>)>,
    /// The candidates that have run, and all that will.
    pub(super) progress: [usize; 2],
    searches: u32,
    job: Option<Job>,
    stopping: Vec<Task<Vec<Find>>>,
}

impl Discovery {
    pub(super) fn is_running(&self) -> bool {
        self.job.is_some()
    }

    /// Searches under the keys of `scene`, if that is Particle Life.
    pub(super) fn start(&mut self, gpu: &Gpu, scene: &Scene, candidates: usize) -> Result<()> {
        self.stop();
        self.searches += 1;
        let (particles, steps) = if gpu.is_software() { (600, 240) } else { (2000, 600) };
        let search = |scene: &Scene| Search::new(scene, particles, candidates, steps, self.searches);
        let rebirth = Vec::from_iter(Rebirth::for_random_world(&scene.settings().given));
        let scene = scene.changed(&rebirth).map_err(|error| scene.error(error))?;
        let search = search(&scene).or_else(|_| search(&Scene::parse(BASE)?))?;
        self.progress = [0, candidates + search.refinements(FINDS)];
        let (gpu, (sender, progress)) = (gpu.clone(), channel());
        let task = Task::spawn(async move || {
            let mut watch = |more| sender.send(more).is_ok();
            let traits = search.survey(&gpu, &Vec::from_iter(0..candidates), &mut watch).await?;
            search.conclude(&gpu, &traits, FINDS, PICTURE, &mut watch).await
        });
        self.job = Some(Job { progress, task });
        Ok(())
    }

    pub(super) fn stop(&mut self) {
        self.stopping.extend(self.job.take().map(|job| job.task));
    }

    pub(super) fn collect(&mut self) -> Result<()> {
        task::reap(&mut self.stopping);
        let Some(job) = &mut self.job else { return Ok(()) };
        self.progress[0] += job.progress.try_iter().sum::<usize>();
        if let Some(outcome) = job.task.take() {
            self.job = None;
            self.finds = outcome?.into_iter().map(|find| (find, None)).collect();
        }
        Ok(())
    }
}
