//! A scene that is running: the engine, its cues, and the operations that change it.
//!
//! A caller and the scene's cues both change a run through [`Simulation::record_changes`].

mod asset_cache;
mod assets;
mod budget;
mod changes;
mod checkpoint;
mod initial_state;
mod interaction;
mod loading;
mod monitor;
mod pacer;
mod readings;
pub(crate) mod scenery;
#[cfg(test)]
mod tests;

pub use asset_cache::AssetCache;
pub(crate) use assets::{Assets, Beside, Loaded};
pub use budget::{Fit, FrameBudget};
pub use monitor::{Detail, Monitor, Reading};
pub(crate) use pacer::Pacer;
pub use readings::GridShape;
pub(crate) use scenery::Scenery;

use crate::engine::Engine;
use crate::gpu::{Gpu, Pending, Recorder};
use crate::render::{Look, Renderer};
use crate::{Error, Particle, Result, Scene, Settings, Value};

/// A [`Scene`] running on a device.
///
/// Methods that take a [`Recorder`] only record commands, unless a change needs to read a file or train a network.
/// Use them in a frame loop or a browser. The other methods submit their own work, and those that return particles
/// or numbers wait for the device.
///
/// With the same adapter, driver and build, a scene gives bit-identical results however its steps are batched.
#[derive(Debug)]
pub struct Simulation {
    /// The scene that a restart would run.
    scene: Scene,
    /// The current keys, after the cues so far. This scene has no cues of its own.
    now: Scene,
    engine: Engine,
    /// A learned flock or a recording, which is stepped and drawn beside the scene's own particles.
    beside: Option<Engine>,
    assets: Assets,
    cache: AssetCache,
    warnings: Vec<Error>,
    /// A pending check of whether any step had a fault.
    faults: Option<Pending<()>>,
    /// Whether nothing has changed since [`Simulation::new`]. If so, the scene alone can recreate this state.
    is_pristine: bool,
    /// Whether the cues after the latest step failed, and so are still due.
    has_pending_cues: bool,
}

impl Simulation {
    /// Starts the scene in its initial state. Any network that the scene or its cues need is trained here.
    pub fn new(gpu: &Gpu, scene: &Scene) -> Result<Self> {
        Self::with_cache(gpu, scene, &AssetCache::default())
    }

    /// Starts the scene with these particles in place of its own. The ids must be unique.
    pub fn with_particles(gpu: &Gpu, scene: &Scene, particles: &[Particle]) -> Result<Self> {
        let mut scene = scene.clone();
        if scene.settings().emitters.is_empty() {
            scene.set("particles.count", particles.len() as f64)?;
        }
        Self::start(gpu, &scene, Some(particles), &AssetCache::default())
    }

    /// Like [`new`](Self::new), but it takes networks from `cache`, and adds those that it trains.
    pub fn with_cache(gpu: &Gpu, scene: &Scene, cache: &AssetCache) -> Result<Self> {
        Self::start(gpu, scene, None, cache)
    }

    fn start(gpu: &Gpu, scene: &Scene, particles: Option<&[Particle]>, cache: &AssetCache) -> Result<Self> {
        let now = scene.without_cues_and_buttons();
        let assets = cache.assets(gpu, &now)?;
        // Train the cues' networks now. Their weight files may not exist yet, so a missing file is only reported at
        // its cue.
        for stage in scene.stages().iter().skip(1).filter(|stage| cache.needs_training(stage)) {
            cache.rule_assets(gpu, stage)?;
        }
        let (setup, beside) = assets.setups(&now)?;
        let mut warnings = Vec::from_iter(setup.warning().map(|warning| scene.error(warning)));
        let engine = initial_state::engine(gpu, setup, particles, scene.file_source(), &mut warnings)?;
        let fork = beside.map(|setup| changes::prepare_beside(&engine, None, setup, &assets)).transpose()?;
        let beside = fork.map(|fork| gpu.submit(|recorder| Ok(fork.commit(recorder)))).transpose()?;
        let mut simulation = Self {
            scene: scene.clone(),
            now,
            engine,
            beside,
            assets,
            cache: cache.clone(),
            warnings,
            faults: None,
            is_pristine: false,
            has_pending_cues: false,
        };
        gpu.submit(|recorder| simulation.record_cues(recorder))?;
        simulation.is_pristine = particles.is_none();
        Ok(simulation)
    }

    /// The scene that a restart would run: the one it began with, and the changes asked for since.
    pub fn scene(&self) -> &Scene {
        &self.scene
    }

    /// The value that a key has now, after the cues so far.
    pub fn get(&self, key: &str) -> Option<&Value> {
        self.now.get(key)
    }

    /// The keys as they are now, after the cues so far, as a scene with no cues of its own.
    pub fn current(&self) -> &Scene {
        &self.now
    }

    /// The same keys as typed fields.
    pub fn settings(&self) -> &Settings {
        self.now.settings()
    }

    /// The steps recorded so far.
    pub fn steps(&self) -> u64 {
        self.engine.progress().steps
    }

    /// The simulated time in those steps.
    pub fn elapsed(&self) -> f64 {
        self.engine.progress().elapsed
    }

    /// The real time that one step stands for. A `dt` of 0.1 or more is taken not to be in seconds, and such a scene runs at
    /// 60 steps per second.
    pub fn step_seconds(&self) -> f64 {
        let dt = self.settings().motion.dt;
        if dt >= 0.1 { 1.0 / 60.0 } else { dt }
    }

    /// Records `steps` steps, and the cues that are due. It does not wait for them. If a step has a fault, a call
    /// one or two frames later returns the error, and that call records nothing.
    pub fn record(&mut self, recorder: &mut Recorder<'_>, steps: u32) -> Result<()> {
        if let Some(faults) = self.faults.take_if(|faults| faults.is_ready()) {
            faults.take()?;
        }
        self.record_unchecked(recorder, steps)?;
        if self.faults.is_none() {
            self.faults = Some(self.request_check(recorder));
        }
        Ok(())
    }

    /// Requests a check of whether any step so far had a fault, in the scene's own particles or in those beside
    /// them. If one did, the result is an [`Error::Step`].
    pub fn request_check(&self, recorder: &mut Recorder<'_>) -> Pending<()> {
        let checks = self.engines().into_iter().map(|engine| engine.request_check(recorder));
        Pending::all(self.gpu(), checks).map(drop)
    }

    /// Like [`record`](Self::record), for a caller that uses [`request_check`](Self::request_check) itself.
    pub fn record_unchecked(&mut self, recorder: &mut Recorder<'_>, steps: u32) -> Result<()> {
        // Cues that failed are tried again, because a run that went on without them would not be the scene's.
        if self.has_pending_cues {
            self.record_cues(recorder)?;
            self.has_pending_cues = false;
        }
        for _ in 0..steps {
            self.is_pristine = false;
            self.engine.set_emitter_motion(recorder, &self.emitter_motions());
            self.engine.record_step(recorder);
            if let Some(beside) = &mut self.beside {
                beside.record_step_as(recorder, Some("beside"));
            }
            self.record_cues(recorder).inspect_err(|_| self.has_pending_cues = true)?;
        }
        Ok(())
    }

    /// Returns and clears the warnings so far. A warning is about a time step that is too long, a state file with doubtful columns, or a cue's
    /// weight file that was missing, half written or of the wrong kind.
    pub fn take_warnings(&mut self) -> Vec<Error> {
        std::mem::take(&mut self.warnings)
    }

    /// The number of slots. Each holds a particle, unless it was erased or is free in the pool of a scene with
    /// emitters.
    pub fn slot_count(&self) -> u32 {
        self.engine.state().count
    }

    /// Whether the slots are a pool in which particles are born and die, by emitters or by the rule.
    pub fn has_pool(&self) -> bool {
        self.engine.state().layout.has_pool()
    }

    /// Records a copy of every slot into the start of `buffer`, for use by your own shader or
    /// [`Grid`](crate::Grid). The buffer must have the `STORAGE` usage. The order of the slots changes from step to
    /// step. An empty slot has an infinite x, and in 2D each z is zero.
    ///
    /// ```wgsl
    /// struct Slot { position: vec3f, species: u32, velocity: vec3f, id: u32 }
    /// ```
    pub fn copy_slots(&self, recorder: &mut Recorder<'_>, buffer: &wgpu::Buffer) -> Result<()> {
        self.engine.state().export(self.gpu(), recorder, buffer)
    }

    /// Runs `steps` steps and waits for them. It is an error if a particle stops being finite.
    pub fn run(&mut self, mut steps: u64) -> Result<()> {
        let mut pacer = Pacer::new();
        while steps > 0 {
            steps -= pacer.submit(self, steps, None)?;
        }
        pacer.finish(self.gpu())
    }

    /// Records a frame of the current particles, drawn as the scene's `view` keys say.
    pub fn draw(&self, recorder: &mut Recorder<'_>, renderer: &mut Renderer) -> Result<()> {
        renderer.record(recorder, &self.engines(), &self.look())
    }

    /// The device that it runs on.
    pub fn gpu(&self) -> &Gpu {
        self.engine.gpu()
    }

    pub(crate) fn is_pristine(&self) -> bool {
        self.is_pristine
    }

    pub(crate) fn engine(&self) -> &Engine {
        &self.engine
    }

    /// The scene's own engine, and then any beside it.
    pub(crate) fn engines(&self) -> Vec<&Engine> {
        std::iter::once(&self.engine).chain(&self.beside).collect()
    }

    /// The learned flock beside the scene's own, if there is one.
    pub(crate) fn learned_engine(&self) -> Option<&Engine> {
        self.beside.as_ref().filter(|_| matches!(self.assets.beside, Some(Beside::Learned(_))))
    }

    /// The contents of a weight file: that of the learned rule beside the scene, or else that of the scene's own
    /// rule or its table. It is `None` if there is neither.
    pub fn weights(&self) -> Option<Vec<u8>> {
        let chunks = self.assets.chunks();
        let find = |wanted: &[u8; 4]| chunks.iter().find(|(tag, _)| tag == wanted);
        let (_, bytes) = [b"SIDE", b"WGHT", b"TABL"].into_iter().find_map(find)?;
        Some(bytes.clone())
    }

    /// Gives the run the contents of a file that a later change may name, as [`Scene::add_file`] does.
    pub fn add_file(&mut self, path: impl Into<std::path::PathBuf>, contents: impl Into<std::sync::Arc<[u8]>>) {
        let (path, contents) = (path.into(), contents.into());
        self.now.add_file(&path, contents.clone());
        self.scene.add_file(path, contents);
    }

    /// Uses `cache` for the networks that it trains from now on.
    pub fn share_cache(&mut self, cache: &AssetCache) {
        self.cache = cache.clone();
    }

    /// Describes the training result of each network in use that was trained for this scene, in one line each.
    pub fn training_notes(&self) -> Vec<String> {
        self.cache.training_notes(&self.assets)
    }

    #[cfg(test)]
    pub(crate) fn field_pair(&self) -> Option<&crate::rule::field::FieldPair> {
        self.assets.field_pair()
    }

    pub(crate) fn look(&self) -> Look {
        Look::new(&self.settings().view)
    }
}
