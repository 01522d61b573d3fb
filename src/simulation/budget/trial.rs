//! Runs and times the trials of a [`FrameBudget`](super::FrameBudget).

use std::time::Duration;

use glam::Vec3;

use super::MIN_PARTICLES;
use crate::engine::{Engine, Pool, Progress};
use crate::particle::ParticleTable;
use crate::render::{Look, Renderer};
use crate::simulation::{AssetCache, Assets};
use crate::{Error, Gpu, Particle, Result, Scene};

/// The small copy runs this many steps, by which the built-in scenes have settled, unless its time runs out.
const SETTLING_STEPS: u64 = 1_200;
const SETTLING_TIME: Duration = Duration::from_millis(500);
/// The clock is checked after each batch of this many settling steps.
const SETTLING_BATCH: u64 = 100;
/// Frames are timed in batches that take at least this long, or have this many frames.
const BATCH_TIME: Duration = Duration::from_millis(20);
const MAX_BATCH: u32 = 16;

/// The time since some fixed moment.
pub(super) type Clock<'a> = dyn Fn() -> Duration + 'a;

/// A small copy of a scene that has settled, from which larger trials are built.
pub(super) struct Trials<'a> {
    gpu: &'a Gpu,
    clock: &'a Clock<'a>,
    is_wanted: &'a dyn Fn() -> bool,
    scene: Scene,
    assets: Assets,
    /// The small copy's slots, the width of its world, and how far it has run.
    tile: Vec<Particle>,
    tile_width: f32,
    progress: Progress,
    renderer: Option<Renderer>,
}

impl<'a> Trials<'a> {
    pub(super) async fn new(
        gpu: &'a Gpu,
        scene: &Scene,
        cache: &AssetCache,
        clock: &'a Clock<'a>,
        is_wanted: &'a dyn Fn() -> bool,
    ) -> Result<Self> {
        let small = scene.reduced(MIN_PARTICLES)?;
        let assets = cache.assets(gpu, &small)?;
        let (setup, _) = assets.setups(&small)?;
        let mut engine = Engine::seeded(gpu, setup, small.settings().particles.count_or_zero())?;
        // The first step may wait for the driver's compiler, so it is not counted.
        engine.run(1).await?;
        let deadline = clock() + SETTLING_TIME;
        while engine.progress().steps < SETTLING_STEPS && clock() < deadline && is_wanted() {
            engine.run(SETTLING_BATCH).await?;
        }
        Ok(Self {
            gpu,
            clock,
            is_wanted,
            scene: scene.clone(),
            assets,
            tile: engine.state().read(gpu).await?,
            tile_width: engine.setup().world.size.x,
            progress: engine.progress(),
            renderer: None,
        })
    }

    /// The number of particles in one tile.
    pub(super) fn smallest(&self) -> u32 {
        (self.tile.len() as u32).max(1)
    }

    /// The time of one step and one picture, with `tiles` copies along each axis.
    pub(super) async fn frame_seconds(&mut self, tiles: u32, size: [u32; 2]) -> Result<f64> {
        let (mut engine, look) = self.tiled(tiles)?;
        let kept = self.renderer.take().filter(|renderer| renderer.size() == size);
        let mut renderer = kept.map_or_else(|| Renderer::new(self.gpu, size), Ok)?;
        let mut time = async |frames: u32| {
            if !(self.is_wanted)() {
                return Err(Error::Cancelled);
            }
            let began = (self.clock)();
            let done = self.gpu.submit(|recorder| {
                for _ in 0..frames {
                    engine.record_step(recorder);
                    renderer.record(recorder, &[&engine], &look)?;
                }
                Ok(engine.pool(recorder))
            })?;
            done.receive().await?;
            Ok((self.clock)() - began)
        };
        let seconds = time_one_frame(&mut time).await;
        self.renderer = Some(renderer);
        seconds
    }

    /// Builds an engine that has `tiles` copies of the small scene along each axis, and returns it with its look.
    /// The copies lie side by side and fill the world. If the rule has no neighbours, they overlap instead.
    pub(super) fn tiled(&self, tiles: u32) -> Result<(Engine, Look)> {
        let copies = tiles.pow(self.scene.settings().world.axes() as u32);
        let scene = self.scene.resized(self.tile.len() as u32 * copies)?;
        let (setup, _) = self.assets.setups(&scene)?;
        let across = if setup.radius().is_some() { tiles } else { 1 };
        let stride = setup.world.size / across as f32;
        let scale = stride.x / self.tile_width;
        let mut slots = Vec::with_capacity(self.tile.len() * copies as usize);
        for copy in 0..copies {
            let place = (glam::uvec3(copy, copy / tiles, copy / tiles / tiles) % across).as_vec3();
            for particle in &self.tile {
                let position = (scale * Vec3::from(particle.position) + place * stride).into();
                slots.push(Particle { id: slots.len() as u32, position, ..*particle });
            }
        }
        let pool = Pool { next_id: slots.len() as u32, ..Pool::default() };
        let table = ParticleTable::new(&setup.layout, slots);
        let engine = Engine::given(self.gpu, setup, &table, self.progress, pool)?;
        Ok((engine, Look::new(&scene.settings().view)))
    }
}

/// Estimates the seconds of one frame. `time` submits a number of frames, and returns the time until they are known
/// to be done.
pub(super) async fn time_one_frame(time: &mut impl AsyncFnMut(u32) -> Result<Duration>) -> Result<f64> {
    // The first frame pays for compiling and for clearing new buffers.
    time(1).await?;
    // Other work on the machine can only make a timing longer, so the shorter of two is more accurate.
    let mut shorter_of_two = async |frames| Ok::<_, Error>(time(frames).await?.min(time(frames).await?));
    // A browser can take many milliseconds just to say that work is done.
    let latency = shorter_of_two(0).await?;
    let mut frames = 1;
    let mut took = shorter_of_two(frames).await?;
    while took < latency + BATCH_TIME.max(2 * latency) && frames < MAX_BATCH {
        frames *= 4;
        took = shorter_of_two(frames).await?;
    }
    // A latency that varies must not make the frames seem free.
    Ok(took.saturating_sub(latency).max(took / 4).as_secs_f64() / f64::from(frames))
}
