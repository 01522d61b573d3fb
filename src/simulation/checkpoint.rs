//! Saves a whole run as a [`Snapshot`], and restores a run from one.

use std::path::Path;

use super::{Assets, Simulation, initial_state};
use crate::engine::{Engine, Setup};
use crate::formats::{Snapshot, state};
use crate::gpu::{Gpu, Pending, Readback, Recorder};
use crate::io::Output;
use crate::particle::Attribute;
use crate::{Error, Result, Scene};

impl Simulation {
    /// Requests a snapshot of the run at this point in the recording. The result is an error if an earlier step had
    /// a fault.
    pub fn request_snapshot(&self, recorder: &mut Recorder<'_>) -> Pending<Snapshot> {
        let gpu = self.gpu();
        let mut states = Vec::new();
        let mut rebirth_steps = Vec::new();
        for engine in self.engines() {
            let state = engine.state();
            states.push(state.request(gpu, recorder));
            if let Some(buffer) = engine.rebirth_steps() {
                rebirth_steps.push(Readback::<u32>::start(gpu, recorder, buffer.raw(), state.count as usize).pending());
            }
        }
        let states = Pending::all(gpu, states);
        let rebirth_steps = Pending::all(gpu, rebirth_steps);
        let on_device = states.zip(rebirth_steps).zip(self.engine.pool(recorder));
        let origin = self.scene.origin().to_owned();
        let scene = self.scene.with_absolute_paths().to_string();
        let keys = self.now.with_absolute_paths().to_string();
        let progress = self.engine.progress();
        let assets = self.assets.chunks();
        self.request_check(recorder).zip(on_device).map(move |((), ((states, rebirth_steps), pool))| Snapshot {
            origin,
            scene,
            keys,
            progress,
            pool,
            states,
            rebirth_steps,
            assets,
        })
    }

    /// Takes a snapshot of the run, and waits for it.
    pub fn snapshot(&self) -> Result<Snapshot> {
        self.gpu().submit(|recorder| Ok(self.request_snapshot(recorder)))?.wait()
    }

    /// Writes a snapshot, completely or not at all. A run that resumes from it gives bit-identical results.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.snapshot()?.save(path)
    }

    /// Resumes a run from a snapshot file.
    pub fn resume(gpu: &Gpu, path: impl AsRef<Path>) -> Result<Self> {
        Self::from_snapshot(gpu, &Snapshot::open(path)?)
    }

    /// Resumes a run from a snapshot.
    pub fn from_snapshot(gpu: &Gpu, snapshot: &Snapshot) -> Result<Self> {
        let scene = snapshot.parse(&snapshot.scene)?;
        let now = snapshot.parse(&snapshot.keys)?;
        let assets = Assets::from_chunks(snapshot.origin.as_ref(), now.settings(), &snapshot.assets)?;
        let (primary, beside) = assets.setups(&now)?;
        let engine = restore_engine(gpu, snapshot, 0, primary, None)?;
        let beside =
            beside.map(|setup| restore_engine(gpu, snapshot, 1, setup, assets.replayed_count())).transpose()?;
        let cache = Default::default();
        Ok(Self {
            scene,
            now,
            engine,
            beside,
            assets,
            cache,
            warnings: Vec::new(),
            faults: None,
            is_pristine: false,
            has_pending_cues: false,
        })
    }

    /// Moves to another device after this one was lost. It resumes from `checkpoint`, or restarts the scene if
    /// there is none. Returns the number of steps that were lost.
    pub fn recover(&mut self, gpu: &Gpu, checkpoint: Option<&Snapshot>) -> Result<u64> {
        let mut recovered = match checkpoint {
            Some(snapshot) => Self::from_snapshot(gpu, snapshot)?,
            None => Self::with_cache(gpu, &self.scene, &self.cache)?,
        };
        // A snapshot has neither the trained networks of later cues nor the files that were given in memory.
        recovered.share_cache(&self.cache);
        // Cues may have been added since the checkpoint.
        recovered.scene = recovered.scene.with_cues_of(&self.scene.with_absolute_paths());
        recovered.scene.copy_files_from(&self.scene);
        recovered.now.copy_files_from(&self.scene);
        let lost_steps = self.steps().saturating_sub(recovered.steps());
        *self = recovered;
        Ok(lost_steps)
    }
}

impl Snapshot {
    /// Writes a snapshot file. If that fails, no partial file is left.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.write(Output::create(path.as_ref())?)
    }

    /// Like [`save`](Self::save), into a file that was created earlier.
    pub fn write(&self, output: Output) -> Result<()> {
        let bytes = self.to_bytes(output.path())?;
        output.finish_with(&bytes)
    }

    /// The contents of a snapshot file that will be at `path`. The files that its scene names are given relative to that.
    pub fn to_bytes(&self, path: impl AsRef<Path>) -> Result<Vec<u8>> {
        let shared = |text: &str| Ok::<_, Error>(self.parse(text)?.shared_as(path.as_ref()).to_string());
        Ok(self.encode_with(&shared(&self.scene)?, &shared(&self.keys)?))
    }

    /// One of its two scenes, with paths that do not depend on the working directory.
    fn parse(&self, text: &str) -> Result<Scene> {
        Ok(Scene::parse_shared(text, self.origin.as_ref())?.with_absolute_paths())
    }

    /// Writes the scene's own particles as CSV, npy, or a save of Tom Mohr's app. The file's ending says which.
    pub fn write_particles(&self, output: Output) -> Result<()> {
        let scene = Scene::parse_as(&self.keys, &self.origin)?;
        let slots = self.states.first().ok_or_else(|| unsuited(self))?;
        state::export(output, scene.settings(), &slots.alive_by_id())
    }
}

/// Restores an engine from the snapshot's state number `index`. If `count` is given, the state must have that many
/// slots.
fn restore_engine(
    gpu: &Gpu,
    snapshot: &Snapshot,
    index: usize,
    mut setup: Setup,
    count: Option<u32>,
) -> Result<Engine> {
    let slots = snapshot.states.get(index).ok_or_else(|| unsuited(snapshot))?;
    // In format 1, a user's rule got memory if its text only mentioned it. Such snapshots must still open.
    setup.layout = setup.layout.with(slots.layout().has_memory().then_some(Attribute::MEMORY));
    if *slots.layout() != setup.layout || count.is_some_and(|count| count as usize != slots.particles().len()) {
        return Err(unsuited(snapshot));
    }
    initial_state::check(slots, &setup, true).map_err(|cause| Error::input(&snapshot.origin, cause))?;
    let engine = Engine::given(gpu, setup, slots, snapshot.progress, snapshot.pool)?;
    if let Some(buffer) = engine.rebirth_steps() {
        let steps = snapshot.rebirth_steps.get(index).filter(|steps| steps.len() == slots.particles().len());
        let steps = steps.ok_or_else(|| unsuited(snapshot))?;
        gpu.submit(|recorder| {
            gpu.upload(recorder, buffer, steps);
            Ok(())
        })?;
    }
    Ok(engine)
}

fn unsuited(snapshot: &Snapshot) -> Error {
    Error::input(&snapshot.origin, "this snapshot's particles do not suit its scene")
}
