//! A scene that is running: the engine, its cues, and the operations that change it.
//!
//! The viewer, the command line and cues all change a run through [`Simulation::record_changes`].

mod blocking;
#[cfg(test)]
mod tests;

pub(crate) use blocking::Pacer;

use crate::files::state::{self, Expected};
use crate::gpu::{Gpu, Recorder};
use crate::param::{MOST_SPECIES, Value};
use crate::render::{Look, Renderer};
use crate::scene::{Change, Keys, Scene};
use crate::sim::{Engine, Progress, Setup};
use crate::{Error, Particle, Result};

/// A [`Scene`] running on a device.
///
/// Methods that take a [`Recorder`] only record, and suit a frame loop or a browser. The others
/// submit for themselves, and those that return particles or numbers wait for the device.
///
/// On one adapter, driver and build, a scene gives the same bits however its steps are batched.
#[derive(Debug)]
pub struct Simulation {
    scene: Scene,
    /// The scene's keys as the cues have left them.
    now: Keys,
    engine: Engine,
}

impl Simulation {
    /// The scene's opening.
    pub fn new(gpu: &Gpu, scene: &Scene) -> Result<Self> {
        let (setup, values) = (scene.keys().setup(), &scene.keys().values);
        match values.get("particles.from").and_then(Value::as_text) {
            Some(path) => Self::given(gpu, scene, &state::read(path.as_ref(), expected(&setup))?),
            None => Self::begin(scene, Engine::seeded(gpu, setup, values.number("particles.count") as u32)?),
        }
    }

    /// The scene with these particles in place of its own. Their ids must differ.
    pub fn with_particles(gpu: &Gpu, scene: &Scene, particles: &[Particle]) -> Result<Self> {
        let mut scene = scene.clone();
        scene.set("particles.count", particles.len() as f64)?;
        Self::given(gpu, &scene, particles)
    }

    fn given(gpu: &Gpu, scene: &Scene, particles: &[Particle]) -> Result<Self> {
        let setup = scene.keys().setup();
        let next_id = check(particles, &setup, false).map_err(|cause| Error::input("particles", cause))?;
        let progress = Progress { id_gap: next_id - particles.len() as u32, ..Progress::default() };
        Self::begin(scene, Engine::given(gpu, setup, particles, progress)?)
    }

    fn begin(scene: &Scene, engine: Engine) -> Result<Self> {
        let gpu = engine.gpu().clone();
        let mut simulation = Self { scene: scene.clone(), now: scene.keys().clone(), engine };
        gpu.submit(|recorder| simulation.record_cues(recorder))?;
        Ok(simulation)
    }

    /// The scene that a restart would run: the one it began with, and the changes asked for since.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The value that a key has now, after the cues so far.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.now.values.get(key)
    }

    /// The steps recorded so far.
    pub fn steps(&self) -> u64 {
        self.engine.progress().steps
    }

    /// The simulated time in those steps.
    pub fn elapsed(&self) -> f64 {
        self.engine.progress().elapsed
    }

    /// Records `steps` steps, and the cues that fall due. Nothing is read back.
    pub fn record(&mut self, recorder: &mut Recorder<'_>, steps: u32) -> Result<()> {
        for _ in 0..steps {
            self.engine.record_step(recorder);
            self.record_cues(recorder)?;
        }
        Ok(())
    }

    /// Changes keys from the next step on, without a restart. After an error, nothing has changed.
    ///
    /// A larger `particles.count` adds the particles that the opening would have had, and a smaller
    /// one removes the highest ids. A new `world.size` wraps every particle into the world, unless
    /// that is open.
    pub fn record_changes<'a>(
        &mut self,
        recorder: &mut Recorder<'_>,
        changes: impl IntoIterator<Item = (&'a str, Value)>,
    ) -> Result<()> {
        let changes: Vec<_> = changes.into_iter().map(|(key, value)| (key.to_owned(), value)).collect();
        self.apply(recorder, &changes)?;
        // After a cue has switched the rule, a key may not suit the opening. It then lasts for this run.
        if let Ok(scene) = self.scene.changed(&changes) {
            self.scene = scene;
        }
        Ok(())
    }

    /// Changes one key, as [`record_changes`](Self::record_changes) does, and submits the change.
    pub fn set(&mut self, key: &str, value: impl Into<Value>) -> Result<()> {
        self.gpu().clone().submit(|recorder| self.record_changes(recorder, [(key, value.into())]))
    }

    /// Records a frame of the particles as they are, in the look that the scene's `view` keys give.
    pub fn draw(&self, recorder: &mut Recorder<'_>, renderer: &mut Renderer) -> Result<()> {
        renderer.record(recorder, &self.engine, &self.look())
    }

    pub(crate) fn gpu(&self) -> &Gpu {
        self.engine.gpu()
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// For the brush, which changes particles and no keys.
    pub(crate) fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.now
    }

    pub(crate) fn look(&self) -> Look {
        Look::new(&self.now.values)
    }

    fn record_cues(&mut self, recorder: &mut Recorder<'_>) -> Result<()> {
        let changes = self.scene.changes_at(self.steps());
        if changes.is_empty() { Ok(()) } else { self.apply(recorder, &changes) }
    }

    fn apply(&mut self, recorder: &mut Recorder<'_>, changes: &[Change]) -> Result<()> {
        let next = self.now.changed_live(changes).map_err(|mistake| self.scene.error(mistake))?;
        if changes.iter().any(|(key, _)| !key.starts_with("view.")) {
            let recounts = changes.iter().any(|(key, _)| key == "particles.count");
            let count = if recounts { next.values.number("particles.count") as u32 } else { self.engine.state().count };
            self.engine.change(recorder, next.setup(), count)?;
        }
        self.now = next;
        Ok(())
    }
}

fn expected(setup: &Setup) -> Expected {
    Expected { axes: setup.world.axes, species: setup.rule.species().unwrap_or(MOST_SPECIES) }
}

/// Checks particles from outside, since the kernels trust them. Gives the id after the highest.
fn check(particles: &[Particle], setup: &Setup, may_be_empty: bool) -> Result<u32, String> {
    let species = expected(setup).species;
    for particle in particles {
        let id = particle.id;
        if particle.species >= species {
            return Err(format!("particle {id} has type {}, and the rule has {species} types", particle.species));
        }
        let finite = particle.is_alive() && particle.velocity.iter().all(|v| v.is_finite());
        if !finite && (particle.is_alive() || !may_be_empty) {
            return Err(format!("particle {id} is not finite"));
        }
    }
    let mut ids: Vec<_> = particles.iter().map(|particle| particle.id).collect();
    ids.sort_unstable();
    if let Some([id, _]) = ids.array_windows().find(|[a, b]| a == b) {
        return Err(format!("two particles have the id {id}"));
    }
    ids.last().map_or(Some(0), |last| last.checked_add(1)).ok_or_else(|| format!("an id must be below {}", u32::MAX))
}
