//! Keeps a recent snapshot on the host, for when the device is lost, and writes those that are asked for.

use std::path::PathBuf;

use super::Notices;
use super::task::{self, Task};
use crate::formats::snapshot::Snapshot;
use crate::formats::state;
use crate::gpu::Recorder;
use crate::io::{self, Output};
use crate::simulation::Checkpoint;
use crate::{Gpu, Particle, Result, Simulation};

/// Between two checkpoints of up to a million particles. More take longer in proportion.
const SECONDS: f64 = 10.0;

#[derive(Default)]
pub(super) struct Checkpoints {
    pub(super) latest: Option<Snapshot>,
    waited: f64,
    arriving: Option<Checkpoint>,
    unpacking: Option<Task<Snapshot>>,
    /// Checkpoints of a simulation that is over, which nobody wants.
    stale: Vec<Task<Snapshot>>,
    /// Files that were asked for, each with the keys as they were.
    saving: Vec<(Checkpoint, Output, crate::settings::Values)>,
    writers: Vec<Task<String>>,
}

impl Checkpoints {
    /// Forgets a simulation that is over.
    pub(super) fn restart(&mut self) {
        self.stale.extend(self.unpacking.take());
        (self.latest, self.arriving, self.waited) = (None, None, 0.0);
    }

    /// Takes in a frame of `seconds`, and asks for a checkpoint if one is due.
    pub(super) fn request(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation, seconds: f64) {
        self.waited += seconds;
        let is_due = self.waited >= SECONDS * (f64::from(simulation.engine().state().count) / 1e6).max(1.0);
        if is_due && self.arriving.is_none() && self.unpacking.is_none() {
            (self.arriving, self.waited) = (Some(simulation.checkpoint(recorder)), 0.0);
        }
    }

    /// Saves the run as it is now: a snapshot, or by the file's ending, its particles.
    pub(super) fn save(&mut self, recorder: &mut Recorder<'_>, simulation: &Simulation, path: PathBuf) -> Result<()> {
        self.saving.push((
            simulation.checkpoint(recorder),
            Output::create(&path)?,
            simulation.settings().values.clone(),
        ));
        Ok(())
    }

    pub(super) fn collect(&mut self, gpu: &Gpu, notices: &mut Notices) {
        if let Some(checkpoint) = self.arriving.take_if(|checkpoint| checkpoint.is_ready()) {
            let gpu = gpu.clone();
            self.unpacking = Some(Task::spawn(async move || checkpoint.receive(&gpu).await));
        }
        // A step that went wrong is reported elsewhere, and the checkpoint before it stays.
        if let Some(outcome) = self.unpacking.as_mut().and_then(Task::take) {
            (self.unpacking, self.latest) = (None, outcome.ok().or(self.latest.take()));
        }
        task::reap(&mut self.stale);
        self.write(gpu);
        task::reap(&mut self.writers).into_iter().for_each(|outcome| notices.pass_on(outcome));
    }

    /// Finishes every file. The device must be idle.
    pub(super) fn close(&mut self, gpu: &Gpu) -> Result<()> {
        self.write(gpu);
        task::finish_all(&mut self.writers)
    }

    fn write(&mut self, gpu: &Gpu) {
        for (checkpoint, output, values) in self.saving.extract_if(.., |(checkpoint, ..)| checkpoint.is_ready()) {
            let (gpu, news) =
                (gpu.clone(), format!("Saved step {} to {}", checkpoint.steps(), output.path().display()));
            self.writers.push(Task::spawn(async move || {
                let mut snapshot = checkpoint.receive(&gpu).await?;
                if io::extension(output.path()) == "flock" {
                    return snapshot.write(output).map(|()| news);
                }
                let (layout, slots) = snapshot.states.swap_remove(0);
                state::export(output, &values, layout, &Particle::listed(slots)).map(|()| news)
            }));
        }
    }
}
