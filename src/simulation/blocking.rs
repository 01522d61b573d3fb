//! The parts of a simulation that wait for the device or touch files. A browser can do neither.

use std::collections::VecDeque;
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, Instant};

use super::Simulation;
use crate::analysis::{Summariser, Summary};
use crate::files::snapshot::Snapshot;
use crate::files::{self, Output, weights};
use crate::gpu::{Gpu, Profiler, Readback};
use crate::render::{Picture, Renderer};
use crate::rule::field::{Cast, Flow};
use crate::scene::Scene;
use crate::sim::{Engine, Faults, State};
use crate::{Error, Particle, Result};

/// Submissions aim to take this long. Windows resets a GPU that is busy with one for 2 s.
const SUBMISSION_TIME: Duration = Duration::from_millis(20);
const MOST_STEPS_IN_A_SUBMISSION: u32 = 32;

/// Submits steps in batches of bounded time, recording one while the one before it runs.
#[derive(Debug)]
pub(crate) struct Pacer {
    batch: u32,
    running: VecDeque<(wgpu::SubmissionIndex, u32, Readback<Faults>)>,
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
            simulation.record(recorder, batch)?;
            Ok(simulation.engine.faults(recorder))
        })?;
        self.running.push_back((index, batch, faults));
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
        self.batch = (fitting as u32).clamp(1, (2 * self.batch).min(MOST_STEPS_IN_A_SUBMISSION));
        faults.wait(gpu)?[0].check()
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
        let mut particles = self.slots()?;
        particles.retain(Particle::is_alive);
        particles.sort_unstable_by_key(|particle| particle.id);
        Ok(particles)
    }

    /// Means over the particles, worked out on the device.
    pub fn summary(&self) -> Result<Summary> {
        let totals = self.gpu().submit(|recorder| Summariser::default().record(recorder, &self.engine))?;
        totals.wait(self.gpu())?[0].summary()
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
        let Snapshot { scene, keys, progress, slots, fields } = Snapshot::read(path, &files::read(path)?)?;
        let origin = path.display().to_string();
        let (scene, now) = (Scene::parse_as(&scene, &origin)?, Scene::parse_as(&keys, &origin)?.keys().clone());
        let fields =
            fields.iter().map(|bytes| weights::from_bytes(path, bytes).map(Arc::new)).collect::<Result<Vec<_>>>()?;
        let cast = match (now.rule.name() == Flow::NAME, &fields[..]) {
            (false, []) => None,
            (true, [first]) => Some(Cast::new(first.clone(), None)),
            (true, [first, second]) if first.mismatch(second).is_none() => {
                Some(Cast::new(first.clone(), Some(second.clone())))
            }
            _ => return Err(Error::input(origin, "this snapshot's weights do not suit its rule")),
        };
        let setup = super::setup(&now, cast.as_ref());
        super::check(&slots, &setup, true).map_err(|cause| Error::input(&origin, cause))?;
        let engine = Engine::given(gpu, setup, &slots, progress)?;
        Ok(Self { scene, now, engine, cast, shelf: Default::default(), warnings: Vec::new() })
    }

    /// Begins a video of this scene.
    #[cfg(feature = "cli")]
    pub(crate) fn video(&self, path: &Path, size: [u32; 2], fps: Option<f64>) -> Result<files::video::Video> {
        let (transparent, scene) = (self.now.values.flag("view.transparent"), self.scene.moved_to(path).to_string());
        files::video::Video::create(path, &files::video::Format { size, fps, transparent, scene })
    }

    /// Every id that a particle has now, or that the cues of the next `steps` steps may give one.
    pub(crate) fn ids_ahead(&self, steps: u64) -> Result<Vec<u32>> {
        let (now, gap) = (self.engine.state().count, self.engine.progress().id_gap);
        let cued = self.scene.cued("particles.count", self.steps() + 1..=self.steps() + steps);
        let (least, most) =
            cued.fold((now, now), |(least, most), count| (least.min(count as u32), most.max(count as u32)));
        State::check_fits(self.gpu(), most.into())?;
        let mut ids: Vec<_> = self.particles()?.iter().map(|particle| particle.id).collect();
        ids.extend((least..most).map(|slot| slot.saturating_add(gap)));
        ids.sort_unstable();
        ids.dedup();
        Ok(ids)
    }

    pub(crate) fn snapshot(&self) -> Result<Snapshot> {
        Ok(Snapshot {
            scene: self.scene.to_string(),
            keys: Scene::of(self.now.clone()).to_string(),
            progress: self.engine.progress(),
            slots: self.slots()?,
            fields: self.cast.iter().flat_map(Cast::fields).map(|field| weights::to_bytes(field)).collect(),
        })
    }

    /// The slots in their order on the device, unless a step went wrong.
    fn slots(&self) -> Result<Vec<Particle>> {
        let gpu = self.gpu();
        gpu.submit(|recorder| Ok(self.engine.faults(recorder)))?.wait(gpu)?[0].check()?;
        self.engine.state().read(gpu)
    }
}
