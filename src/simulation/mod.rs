//! A scene that is running: the engine, its cues, and the operations that change it.
//!
//! The viewer, the command line and cues all change a run through [`Simulation::record_changes`].

mod asset_cache;
mod assets;
mod blocking;
mod budget;
mod checkpoint;
mod initial_state;
mod interaction;
mod readings;
#[cfg(test)]
mod tests;

pub(crate) use asset_cache::AssetCache;
use assets::{Assets, Beside};
pub(crate) use blocking::Pacer;
pub use budget::{Fit, FrameBudget};
pub(crate) use budget::{MIN_PARTICLES, round_down};
pub(crate) use checkpoint::Checkpoint;
#[allow(unused_imports, unreachable_pub)]
pub use {blocking::*, checkpoint::*, interaction::*, readings::*};

use crate::engine::{Engine, Setup};
use crate::gpu::{Gpu, Pending, Recorder};
use crate::render::{Look, Renderer};
use crate::rule::field::FieldPair;
use crate::scene::{Change, Scene, Settings, may_load};
use crate::settings::Value;
use crate::{Error, Particle, Result};

/// A [`Scene`] running on a device.
///
/// Methods that take a [`Recorder`] only record, unless a change has them read a file or train, and
/// suit a frame loop or a browser. The others submit for themselves, and those that return particles
/// or numbers wait for the device.
///
/// On one adapter, driver and build, a scene gives the same bits however its steps are batched.
#[derive(Debug)]
pub struct Simulation {
    scene: Scene,
    /// The scene's keys as the cues have left them.
    now: Settings,
    engine: Engine,
    /// A learned flock or a recording, which is stepped and drawn beside the scene's own particles.
    beside: Option<Engine>,
    assets: Assets,
    cache: AssetCache,
    warnings: Vec<Error>,
    /// A look at whether any step went wrong, on its way to the host.
    faults: Option<Pending<()>>,
}

impl Simulation {
    /// The scene's opening. Any network that the scene or its cues call for is trained here.
    pub fn new(gpu: &Gpu, scene: &Scene) -> Result<Self> {
        Self::with_cache(gpu, scene, None, &AssetCache::default())
    }

    /// The scene with these particles in place of its own. Their ids must differ.
    pub fn with_particles(gpu: &Gpu, scene: &Scene, particles: &[Particle]) -> Result<Self> {
        let mut scene = scene.clone();
        if scene.settings().values.tables("emitter").is_empty() {
            scene.set("particles.count", particles.len() as f64)?;
        }
        Self::with_cache(gpu, &scene, Some(particles), &AssetCache::default())
    }

    /// As [`new`](Self::new), with the trained networks of `cache`.
    pub(crate) fn with_cache(
        gpu: &Gpu,
        scene: &Scene,
        particles: Option<&[Particle]>,
        cache: &AssetCache,
    ) -> Result<Self> {
        let now = scene.settings().clone();
        let assets = cache.assets(gpu, &now)?;
        // A cue's weight file may not exist yet, and its cue will say so if it still does not.
        for keys in scene.stages().iter().skip(1).filter(|keys| cache.lacks(keys)) {
            cache.assets(gpu, keys)?;
        }
        let (setup, beside) = assets.setups(&now).map_err(|error| scene.error(error))?;
        let mut warnings = Vec::new();
        let engine = initial_state::engine(gpu, setup, particles, &mut warnings)?;
        let beside =
            beside.map(|setup| gpu.submit(|recorder| companion(recorder, &engine, setup, &assets))).transpose()?;
        let mut simulation =
            Self { scene: scene.clone(), now, engine, beside, assets, cache: cache.clone(), warnings, faults: None };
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

    /// Records `steps` steps, and the cues that fall due. It does not wait for them, so a step that goes
    /// wrong is the error of a call a frame or two later, which then records nothing.
    pub fn record(&mut self, recorder: &mut Recorder<'_>, steps: u32) -> Result<()> {
        if let Some(faults) = self.faults.take_if(|faults| faults.is_ready()) {
            faults.take()?;
        }
        self.record_steps(recorder, steps)?;
        if self.faults.is_none() {
            self.faults = Some(self.request_check(recorder));
        }
        Ok(())
    }

    /// Asks whether any step recorded so far went wrong, in the scene's own particles or in those
    /// beside them. If one did, the result is an [`Error::Step`].
    pub fn request_check(&self, recorder: &mut Recorder<'_>) -> Pending<()> {
        let checks = self.engines().into_iter().map(|engine| engine.request_check(recorder));
        Pending::all(self.gpu(), checks).map(drop)
    }

    /// As [`record`](Self::record), for a caller that looks for faults itself.
    pub(crate) fn record_steps(&mut self, recorder: &mut Recorder<'_>, steps: u32) -> Result<()> {
        for _ in 0..steps {
            self.engine.record_step(recorder);
            self.beside.iter_mut().for_each(|beside| beside.record_step_as(recorder, Some("beside")));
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
    /// Setting `rule.weights` or `rule.file` reads the file, even if it is the same one; weights of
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

    /// What has been passed over since this was last asked: a state file's doubtful columns, or a cue's
    /// weight file that was missing, half written or of the wrong kind.
    pub fn take_warnings(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.warnings)
    }

    /// How many slots there are. Each holds a particle, unless it is a free one in the pool of a scene with emitters.
    pub fn slot_count(&self) -> u32 {
        self.engine.state().count
    }

    /// Records a copy of every slot into the start of `buffer`, which has the `STORAGE` usage, for a
    /// shader or a [`Grid`](crate::Grid) of the caller's. Their order changes from step to step. An
    /// empty slot has an infinite x, and in 2D each z is zero.
    ///
    /// ```wgsl
    /// struct Slot { position: vec3f, species: u32, velocity: vec3f, id: u32 }
    /// ```
    pub fn copy_slots(&self, recorder: &mut Recorder<'_>, buffer: &wgpu::Buffer) -> Result<()> {
        self.engine.state().export(self.gpu(), recorder, buffer)
    }

    /// Records a frame of the particles as they are, in the look that the scene's `view` keys give.
    pub fn draw(&self, recorder: &mut Recorder<'_>, renderer: &mut Renderer) -> Result<()> {
        renderer.record(recorder, &self.engines(), &self.look())
    }

    /// The device that it runs on.
    pub fn gpu(&self) -> &Gpu {
        self.engine.gpu()
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The scene's own engine, and then any beside it.
    pub(crate) fn engines(&self) -> Vec<&Engine> {
        std::iter::once(&self.engine).chain(&self.beside).collect()
    }

    /// The learned flock beside the scene's own, if there is one.
    pub(crate) fn student(&self) -> Option<&Engine> {
        self.beside.as_ref().filter(|_| matches!(self.assets.beside, Some(Beside::Learned(_))))
    }

    /// The weight file of the network that was trained for this scene, or else of the one that it runs.
    pub(crate) fn weights(&self) -> Option<Vec<u8>> {
        let mut chunks = self.assets.chunks().into_iter();
        chunks
            .clone()
            .find(|(tag, _)| tag == b"SIDE")
            .or_else(|| chunks.find(|(tag, _)| tag == b"WGHT"))
            .map(|(_, bytes)| bytes)
    }

    /// For the brush, which changes particles and no keys.
    pub(crate) fn engine_mut(&mut self) -> &mut Engine {
        &mut self.engine
    }

    /// Keeps what it trains on `cache` from now on.
    pub(crate) fn share_cache(&mut self, cache: &AssetCache) {
        self.cache = cache.clone();
    }

    /// A sentence on each network in use that was trained here.
    pub(crate) fn training_notes(&self) -> Vec<String> {
        self.cache.notes_on(&self.assets)
    }

    #[cfg(test)]
    pub(crate) fn field_pair(&self) -> Option<&FieldPair> {
        self.assets.field_pair()
    }

    pub(crate) fn settings(&self) -> &Settings {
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
            Err(error)
                if changes.iter().all(|(key, _)| key != "rule.kind")
                    && changes.iter().any(|(key, _)| may_load(key)) =>
            {
                changes.retain(|(key, _)| !may_load(key));
                self.apply(recorder, &changes)?;
                let cue = format!("the cue at step {}", self.steps());
                self.warnings.push(Error::input(cue, format!("{error}; what was loaded before it runs on")));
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
            |keys: &Settings, changes: &[Change]| keys.changed_live(changes).map_err(|error| self.scene.error(error));
        let mut next = changed(&self.now, changes)?;
        if changes.iter().any(|(key, _)| !key.starts_with("view.")) {
            let reloads = changes.iter().any(|(key, _)| may_load(key));
            let assets = if reloads { self.cache.assets(self.gpu(), &next)? } else { self.assets.clone() };
            // Particles on their way from one source would land anywhere under another's field.
            let stage = |pair: Option<&FieldPair>, keys: &Settings| {
                Some((pair?.first.source.clone(), keys.values.text("rule.show").to_owned()))
            };
            if assets.field_pair().is_some()
                && stage(assets.field_pair(), &next) != stage(self.assets.field_pair(), &self.now)
            {
                let start = self.steps().wrapping_add(next.values.number("rule.return_steps") as u64) as u32;
                next = changed(&next, &[("rule.start_step".to_owned(), start.into())])?;
            }
            let recounts = changes.iter().any(|(key, _)| key.starts_with("particles.count"));
            let count = if recounts { next.values.number("particles.count") as u32 } else { self.engine.state().count };
            let (own, beside) = assets.setups(&next).map_err(|error| self.scene.error(error))?;
            self.engine.change(recorder, own, count)?;
            let goes_on = assets.recorded_count() == self.assets.recorded_count();
            self.beside = match (self.beside.take().filter(|_| goes_on), beside) {
                (Some(mut engine), Some(setup)) => {
                    Some(engine.change(recorder, setup, assets.recorded_count().unwrap_or(count)).map(|()| engine)?)
                }
                (_, setup) => setup.map(|setup| companion(recorder, &self.engine, setup, &assets)).transpose()?,
            };
            self.assets = assets;
        }
        self.now = next;
        Ok(())
    }
}

/// What runs beside `engine`: a copy of its particles, or a recording at the same step.
fn companion(recorder: &mut Recorder<'_>, engine: &Engine, setup: Setup, assets: &Assets) -> Result<Engine> {
    if let Some(Beside::Tracks(recording)) = &assets.beside {
        engine.gpu().check_fits(recording.positions.len() as u64, 16, "recorded positions")?;
    }
    engine.fork(recorder, setup, assets.recorded_count().unwrap_or(engine.state().count))
}
