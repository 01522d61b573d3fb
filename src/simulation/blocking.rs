//! The parts of a simulation that wait for the device or touch files. A browser can do neither.

use std::collections::VecDeque;
use std::path::Path;

use std::time::Duration;

use web_time::Instant;

use super::Simulation;
use crate::analysis::{Summariser, Summary};
use crate::engine::{Faults, Probe, State};
use crate::formats::snapshot::Snapshot;
use crate::formats::tracks::Roster;
use crate::formats::{self, state};
use crate::gpu::{Gpu, Profiler, Readback};
use crate::io::{self, Output};
use crate::render::{Picture, Renderer};
use crate::{Particle, Result};

/// Submissions aim to take this long. Windows resets a GPU that is busy with one for 2 s.
const SUBMISSION_TIME: Duration = Duration::from_millis(20);
const MAX_STEPS_IN_A_SUBMISSION: u32 = 32;

/// Submits steps in batches of bounded time, recording one while the one before it runs.
#[derive(Debug)]
pub(crate) struct Pacer {
    batch: u32,
    running: VecDeque<(wgpu::SubmissionIndex, u32, Vec<Readback<Faults>>)>,
    last_done: Instant,
}

impl Pacer {
    pub(crate) fn new() -> Self {
        Self { batch: 1, running: VecDeque::new(), last_done: Instant::now() }
    }

    /// Submits one batch of at most `steps` steps, and says how many it held.
    pub(crate) fn submit(
        &mut self,
        simulation: &mut Simulation,
        steps: u64,
        profiler: Option<&mut Profiler>,
    ) -> Result<u64> {
        let gpu = simulation.gpu().clone();
        let batch = steps.min(self.batch.into()) as u32;
        let (faults, index) = gpu.submit_timed(profiler, |recorder| {
            simulation.record_steps(recorder, batch)?;
            Ok(simulation.engines().iter().map(|engine| engine.faults(recorder)).collect())
        })?;
        self.running.push_back((index, batch, faults));
        gpu.simulate_loss(simulation.steps());
        if self.running.len() > 1 {
            self.wait_for_oldest(&gpu)?;
        }
        Ok(batch.into())
    }

    /// Waits for all that was submitted.
    pub(crate) fn finish(&mut self, gpu: &Gpu) -> Result<()> {
        while !self.running.is_empty() {
            self.wait_for_oldest(gpu)?;
        }
        Ok(())
    }

    fn wait_for_oldest(&mut self, gpu: &Gpu) -> Result<()> {
        let Some((index, steps, faults)) = self.running.pop_front() else { return Ok(()) };
        gpu.poll(wgpu::PollType::Wait { submission_index: Some(index), timeout: None })?;
        let took = std::mem::replace(&mut self.last_done, Instant::now()).elapsed();
        let fitting = f64::from(steps) * SUBMISSION_TIME.div_duration_f64(took);
        self.batch = (fitting as u32).clamp(1, (2 * self.batch).min(MAX_STEPS_IN_A_SUBMISSION));
        faults.into_iter().try_for_each(|faults| faults.wait(gpu)?[0].check())
    }
}

impl Simulation {
    /// Runs `steps` steps and waits for them. It is an error if a particle stops being finite.
    pub fn run(&mut self, mut steps: u64) -> Result<()> {
        let mut pacer = Pacer::new();
        while steps > 0 {
            steps -= pacer.submit(self, steps, None)?;
        }
        pacer.finish(self.gpu())
    }

    /// Every particle, in id order.
    pub fn particles(&self) -> Result<Vec<Particle>> {
        self.slots().map(Particle::listed)
    }

    /// The statistics of the particles, worked out on the device.
    pub fn summary(&self) -> Result<Summary> {
        Ok(pollster::block_on(Summariser::default().read(&self.engine))?[0])
    }

    /// What the rule would give each particle in the next step, in id order: its acceleration, or its
    /// velocity if the rule sets that. The forces outside the rule are left out, and nothing moves.
    /// It is an error if the rule sees no neighbours.
    pub fn rule_outputs(&self) -> Result<Vec<[f32; 3]>> {
        let probe = Probe::new(self.gpu(), self.engine.setup(), self.engine.state(), self.steps())?;
        let mut outputs: Vec<_> = self
            .slots()?
            .into_iter()
            .zip(pollster::block_on(probe.read(self.gpu()))?)
            .filter(|(slot, _)| slot.is_alive())
            .collect();
        outputs.sort_unstable_by_key(|(particle, _)| particle.id);
        Ok(outputs.into_iter().map(|(_, output)| output.into()).collect())
    }

    /// The births so far that found the pool full.
    pub fn dropped_births(&self) -> Result<u64> {
        Ok(self.gpu().submit(|recorder| Ok(self.engine.pool(recorder)))?.wait(self.gpu())?[0].dropped())
    }

    /// Writes `particles` of this scene in the format that the output's name asks for.
    pub(crate) fn write_state(&self, output: Output, particles: &[Particle]) -> Result<()> {
        state::export(output, &self.now.values, self.engine.state().layout, particles)
    }

    /// Draws a frame and brings it back.
    pub fn picture(&self, renderer: &mut Renderer) -> Result<Picture> {
        let capture = self.gpu().submit(|recorder| {
            self.draw(recorder, renderer)?;
            Ok(renderer.capture(recorder))
        })?;
        capture.wait(self.gpu())
    }

    /// Writes a snapshot, whole or not at all. A run resumed from it gives the same bits as this one.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.snapshot()?.write(Output::create(path.as_ref())?)
    }

    /// Goes on from a snapshot.
    pub fn resume(gpu: &Gpu, path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        Self::restore(gpu, path, &Snapshot::read(path, &io::read(path)?)?)
    }

    /// Begins a video of this scene.
    #[cfg(any(feature = "cli", feature = "viewer"))]
    pub(crate) fn video(
        &self,
        path: &Path,
        size: [u32; 2],
        fps: Option<f64>,
        first_frame: u64,
    ) -> Result<formats::video::Video> {
        let (transparent, scene) = (self.now.values.flag("view.transparent"), self.scene.moved_to(path).to_string());
        formats::video::Video::create(path, &formats::video::Format { size, fps, transparent, scene, first_frame })
    }

    /// Every id that a particle has now, or that the cues of the next `steps` steps may give one.
    pub(crate) fn roster(&self, steps: u64) -> Result<Roster> {
        let (now, gap) = (self.engine.state().count, self.engine.progress().id_gap);
        let cued = self.scene.cued("particles.count", self.steps() + 1..=self.steps() + steps);
        let (least, most) =
            cued.fold((now, now), |(least, most), count| (least.min(count as u32), most.max(count as u32)));
        let layout = self.engine.state().layout;
        State::check_fits(self.gpu(), layout, most.into())?;
        if layout.has_lifetime {
            return Ok(Roster::Pool(most));
        }
        let mut ids: Vec<_> = self.particles()?.iter().map(|particle| particle.id).collect();
        ids.extend((least..most).map(|slot| slot.saturating_add(gap)));
        ids.sort_unstable();
        ids.dedup();
        Ok(Roster::Ids(ids))
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        pollster::block_on(self.gpu().submit(|recorder| Ok(self.checkpoint(recorder)))?.receive(self.gpu()))
    }

    /// The slots in their order on the device, unless a step went wrong.
    fn slots(&self) -> Result<Vec<Particle>> {
        let gpu = self.gpu();
        gpu.submit(|recorder| Ok(self.engine.faults(recorder)))?.wait(gpu)?[0].check()?;
        pollster::block_on(self.engine.state().read(gpu))
    }
}
