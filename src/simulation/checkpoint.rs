//! A whole run, taken off the device and put back on one.

use std::path::Path;

use super::{Assets, Simulation};
use crate::engine::{Engine, Faults, Pool, Setup, Slots};
use crate::formats::snapshot::Snapshot;
use crate::gpu::{Gpu, Readback, Recorder};
use crate::scene::Scene;
use crate::{Error, Result};

/// A snapshot on its way to the host.
#[derive(Debug)]
pub(crate) struct Checkpoint {
    /// With no particles in it yet.
    snapshot: Snapshot,
    slots: Vec<Slots>,
    rebirth_steps: Vec<Readback<u32>>,
    pool: Readback<Pool>,
    faults: Readback<Faults>,
}

impl Checkpoint {
    pub(crate) fn steps(&self) -> u64 {
        self.snapshot.progress.steps
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.slots.iter().all(Slots::is_ready)
            && self.rebirth_steps.iter().all(Readback::is_ready)
            && self.pool.is_ready()
            && self.faults.is_ready()
    }

    /// It is an error if a step before it went wrong.
    pub(crate) async fn receive(mut self, gpu: &Gpu) -> Result<Snapshot> {
        self.faults.receive(gpu).await?[0].check()?;
        for ((_, particles), slots) in self.snapshot.states.iter_mut().zip(self.slots) {
            *particles = slots.receive(gpu).await?;
        }
        for steps in self.rebirth_steps {
            self.snapshot.rebirth_steps.push(steps.receive(gpu).await?);
        }
        Ok(Snapshot { pool: self.pool.receive(gpu).await?[0], ..self.snapshot })
    }
}

impl Simulation {
    /// Starts the run as it is at this point of the recording on its way to the host.
    pub(crate) fn checkpoint(&self, recorder: &mut Recorder<'_>) -> Checkpoint {
        let engines = self.engines();
        let fetch_rebirth_steps = |engine: &&Engine| {
            Some(Readback::start(self.gpu(), recorder, engine.rebirth_steps()?.raw(), engine.state().count as usize))
        };
        let rebirth_steps = engines.iter().filter_map(fetch_rebirth_steps).collect();
        Checkpoint {
            rebirth_steps,
            snapshot: Snapshot {
                scene: self.scene.with_absolute_paths().to_string(),
                keys: Scene::of(self.now.clone()).with_absolute_paths().to_string(),
                progress: self.engine.progress(),
                pool: Pool::default(),
                states: engines.iter().map(|engine| (engine.state().layout, Vec::new())).collect(),
                rebirth_steps: Vec::new(),
                assets: self.assets.chunks(),
            },
            slots: engines.iter().map(|engine| engine.state().fetch(self.gpu(), recorder)).collect(),
            pool: self.engine.pool(recorder),
            faults: self.engine.faults(recorder),
        }
    }

    /// Goes on from a snapshot, which errors call `path`.
    pub(crate) fn restore(gpu: &Gpu, path: &Path, snapshot: &Snapshot) -> Result<Self> {
        let origin = path.display().to_string();
        let (scene, now) =
            (Scene::parse_as(&snapshot.scene, &origin)?, Scene::parse_as(&snapshot.keys, &origin)?.settings().clone());
        let assets = Assets::from_chunks(path, &now, &snapshot.assets)?;
        let (own, beside) = assets.setups(&now).map_err(|error| scene.error(error))?;
        let unsuited = || Error::input(&origin, "this snapshot's particles do not suit its scene");
        let engine = |index: usize, setup: Setup| {
            let count = assets.recorded_count().filter(|_| index == 1);
            let suits = |(layout, slots): &&(_, Vec<_>)| {
                *layout == setup.layout() && count.is_none_or(|count| count as usize == slots.len())
            };
            let (_, slots) = snapshot.states.get(index).filter(suits).ok_or_else(unsuited)?;
            super::initial_state::check(slots, &setup, true).map_err(|cause| Error::input(&origin, cause))?;
            let engine = Engine::given(gpu, setup, slots, snapshot.progress, snapshot.pool)?;
            if let Some(buffer) = engine.rebirth_steps() {
                let steps = snapshot.rebirth_steps.get(index).filter(|steps| steps.len() == slots.len());
                let steps = steps.ok_or_else(unsuited)?;
                gpu.submit(|recorder| {
                    gpu.upload(recorder, buffer, steps);
                    Ok(())
                })?;
            }
            Ok::<_, Error>(engine)
        };
        let (engine, beside) = (engine(0, own)?, beside.map(|setup| engine(1, setup)).transpose()?);
        Ok(Self { scene, now, engine, beside, assets, cache: Default::default(), warnings: Vec::new(), faults: None })
    }
}
