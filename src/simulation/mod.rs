//! A scene that is running: the engine, its cues, and the operations that change it.
//!
//! The viewer, the command line and cues all change a run through [`Simulation::record_changes`].

mod blocking;
mod shelf;
#[cfg(test)]
mod tests;

pub(crate) use blocking::Pacer;
pub(crate) use shelf::Shelf;

use crate::files::state::{self, Expected};
use crate::gpu::{Gpu, Recorder};
use crate::param::{MOST_SPECIES, Value};
use crate::render::{Look, Renderer};
use crate::rule::field::{Cast, Flow, TARGET_KEYS};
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
    /// The fields of the rule, if it has any.
    cast: Option<Cast>,
    shelf: Shelf,
    warnings: Vec<Error>,
}

impl Simulation {
    /// The scene's opening. A field is trained here on any text that the scene or its cues name.
    pub fn new(gpu: &Gpu, scene: &Scene) -> Result<Self> {
        Self::stocked(gpu, scene, None, &Shelf::default())
    }

    /// The scene with these particles in place of its own. Their ids must differ.
    pub fn with_particles(gpu: &Gpu, scene: &Scene, particles: &[Particle]) -> Result<Self> {
        let mut scene = scene.clone();
        scene.set("particles.count", particles.len() as f64)?;
        Self::stocked(gpu, &scene, Some(particles), &Shelf::default())
    }

    /// As [`new`](Self::new), with the trained texts of `shelf`.
    pub(crate) fn stocked(gpu: &Gpu, scene: &Scene, particles: Option<&[Particle]>, shelf: &Shelf) -> Result<Self> {
        let now = scene.keys().clone();
        let cast = shelf.cast(gpu, &now)?;
        // A cue's weight file may not exist yet, and its cue will say so if it still does not.
        for keys in scene.stages().iter().skip(1).filter(|keys| shelf.lacks(keys)) {
            shelf.cast(gpu, keys)?;
        }
        let setup = setup(&now, cast.as_ref());
        let path = now.values.get("particles.from").and_then(Value::as_text);
        let read = path.map(|path| state::read(path.as_ref(), expected(&setup))).transpose()?;
        let engine = match particles.or(read.as_deref()) {
            None => Engine::seeded(gpu, setup, now.values.number("particles.count") as u32)?,
            Some(particles) => {
                let next_id = check(particles, &setup, false).map_err(|cause| Error::input("particles", cause))?;
                let progress = Progress { id_gap: next_id - particles.len() as u32, ..Progress::default() };
                Engine::given(gpu, setup, particles, progress)?
            }
        };
        let mut simulation =
            Self { scene: scene.clone(), now, engine, cast, shelf: shelf.clone(), warnings: Vec::new() };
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
    /// that is open. A new number of types deals the types as the opening would.
    ///
    /// Setting `rule.weights` reads the file, even if it is the same one; weights of
    /// the same shape are a write to a buffer. A new `rule.text` is trained first, which waits.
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

    /// What cues could not do since this was last asked: a weight file that was missing, half
    /// written or of the wrong kind. The weights before it ran on.
    pub fn take_warnings(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.warnings)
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

    /// Keeps what it trains on `shelf` from now on.
    pub(crate) fn share_shelf(&mut self, shelf: &Shelf) {
        self.shelf = shelf.clone();
    }

    /// A sentence on each network in use that was trained here.
    pub(crate) fn training_notes(&self) -> Vec<String> {
        self.cast.iter().flat_map(Cast::fields).filter_map(|field| self.shelf.note_on(field)).collect()
    }

    #[cfg(test)]
    pub(crate) fn cast(&self) -> Option<&Cast> {
        self.cast.as_ref()
    }

    pub(crate) fn keys(&self) -> &Keys {
        &self.now
    }

    pub(crate) fn look(&self) -> Look {
        Look::new(&self.now.values)
    }

    fn record_cues(&mut self, recorder: &mut Recorder<'_>) -> Result<()> {
        let mut changes = self.scene.changes_at(self.steps());
        let sweep = self.now.values.number("rule.sweep");
        if sweep > 0.0 && changes.iter().all(|(key, _)| key != "rule.kind") {
            let turn = std::f64::consts::TAU * self.steps() as f64 / sweep;
            changes.push(("rule.blend".to_owned(), (0.5 - 0.5 * turn.cos()).into()));
        }
        match self.apply(recorder, &changes) {
            Err(error) if self.cast.is_some() && changes.iter().any(names_a_field) => {
                changes.retain(|change| !names_a_field(change));
                self.apply(recorder, &changes)?;
                self.warnings.push(error);
                Ok(())
            }
            outcome => outcome,
        }
    }

    fn apply(&mut self, recorder: &mut Recorder<'_>, changes: &[Change]) -> Result<()> {
        if changes.is_empty() {
            return Ok(());
        }
        let changed =
            |keys: &Keys, changes: &[Change]| keys.changed_live(changes).map_err(|mistake| self.scene.error(mistake));
        let mut next = changed(&self.now, changes)?;
        if changes.iter().any(|(key, _)| !key.starts_with("view.")) {
            let recasts = changes.iter().any(names_a_field) || next.rule.name() != self.now.rule.name();
            let cast = if recasts { self.shelf.cast(self.gpu(), &next)? } else { self.cast.clone() };
            // Particles on their way from one source would land anywhere under another's field.
            let stage = |cast: &Option<Cast>, keys: &Keys| {
                Some((cast.as_ref()?.first.source.clone(), keys.values.text("rule.show").to_owned()))
            };
            if cast.is_some() && stage(&cast, &next) != stage(&self.cast, &self.now) {
                let start = self.steps().wrapping_add(next.values.number("rule.return_steps") as u64) as u32;
                next = changed(&next, &[("rule.start_step".to_owned(), start.into())])?;
            }
            let recounts = changes.iter().any(|(key, _)| key == "particles.count");
            let count = if recounts { next.values.number("particles.count") as u32 } else { self.engine.state().count };
            self.engine.change(recorder, setup(&next, cast.as_ref()), count)?;
            self.cast = cast;
        }
        self.now = next;
        Ok(())
    }
}

fn names_a_field((key, _): &Change) -> bool {
    TARGET_KEYS.contains(&key.as_str())
}

fn setup(keys: &Keys, cast: Option<&Cast>) -> Setup {
    keys.setup_with(cast.map_or_else(|| keys.rule.clone(), |cast| Flow::of(cast.clone())))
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
