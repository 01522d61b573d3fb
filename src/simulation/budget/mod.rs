//! Finds how much of a scene an adapter can show at a frame rate, by timing it.
//!
//! A scene's opening says little about its cost: clusters have yet to form, and pools are empty. So
//! a small copy is first run until it has settled. Larger trials are that copy, repeated side by side.
//! [`search`] decides which trials to time, and [`trial`] runs them.

mod search;
#[cfg(test)]
mod tests;
mod trial;

use web_time::Instant;

use super::AssetCache;
use crate::{Error, Gpu, Result, Scene};
use search::Search;
pub(crate) use search::round_down;
use trial::Trials;

/// The particles of the small copy, and the fewest that a scene is reduced to.
pub(crate) const MIN_PARTICLES: u32 = 2_000;
/// The share of a frame that the particles may take. The rest is for panels, statistics and chance.
const FRAME_SHARE: f64 = 0.7;
/// A scene with a learned flock beside it costs about this many times as much. It is timed without
/// that flock, which would have to be trained for each trial.
const BESIDE_COST: u32 = 4;

/// A picture size and a frame rate, to fit scenes to.
///
/// ```no_run
/// use flockfield::{FrameBudget, Gpu, Renderer, Scene, Simulation};
///
/// let gpu = Gpu::open()?;
/// let fit = FrameBudget::new([1920, 1080], 60.0).fit(&gpu, &Scene::built_in("boids")?)?;
/// let flock = Simulation::new(&gpu, &fit.scene)?;
/// let renderer = Renderer::new(&gpu, fit.size)?;
/// # Ok::<(), flockfield::Error>(())
/// ```
#[derive(Clone, Copy, Debug)]
pub struct FrameBudget {
    size: [u32; 2],
    frames_per_second: f64,
}

/// What fits a [`FrameBudget`] on one adapter. It comes from a timing, so it differs from call to call.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Fit {
    /// The scene as it was, or [reduced](Scene::reduced) to as few as 2,000 particles.
    pub scene: Scene,
    /// The budget's picture size, or a smaller one of the same shape if pixels alone take too long.
    pub size: [u32; 2],
    /// The most pixels that a picture should have, for a window that is resized.
    pub max_pixels: u64,
}

impl FrameBudget {
    /// A budget for frames of `[width, height]` pixels, each with one step.
    pub fn new(size: [u32; 2], frames_per_second: f64) -> Self {
        Self { size, frames_per_second }
    }

    /// Times the scene on `gpu`, which should have no other work. It waits for about a second, and
    /// for any training and compiling that the scene needs.
    pub fn fit(&self, gpu: &Gpu, scene: &Scene) -> Result<Fit> {
        pollster::block_on(self.fit_stocked(gpu, scene, &AssetCache::default(), &|| true))
    }

    /// As [`fit`](Self::fit), with the trained networks of `cache`. It gives up once `is_wanted` is false.
    pub(crate) async fn fit_stocked(
        &self,
        gpu: &Gpu,
        scene: &Scene,
        cache: &AssetCache,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Fit> {
        if !(self.frames_per_second > 0.0 && self.frames_per_second.is_finite()) {
            return Err(Error::input("frames_per_second", format!("{} is not above zero", self.frames_per_second)));
        }
        if scene.get("particles.from").is_some() {
            return Err(Error::input(
                scene.origin(),
                "its particles come from a file, so their number cannot be chosen",
            ));
        }
        let values = &scene.settings().values;
        let cost = if values.text("beside.kind") == "nothing" { 1 } else { BESIDE_COST };
        let began = Instant::now();
        let clock = || began.elapsed();
        let mut trials = Trials::new(gpu, &Self::timed_scene(scene)?, cache, &clock, is_wanted).await?;
        let search = Search {
            seconds: FRAME_SHARE / self.frames_per_second,
            size: self.size,
            axes: scene.settings().axes() as u32,
            smallest: trials.smallest(),
            wanted: (values.number("particles.count") as u32).saturating_mul(cost),
        };
        let choice = search.run(async |tiles, size| trials.frame_seconds(tiles, size).await).await?;
        let scene = scene.reduced((choice.count / cost).max(MIN_PARTICLES))?;
        Ok(Fit { scene, size: choice.size, max_pixels: choice.max_pixels })
    }

    /// The scene that is timed in place of `scene`. What it needs must be trained first.
    pub(crate) fn timed_scene(scene: &Scene) -> Result<Scene> {
        let mut alone = scene.clone();
        alone.set("beside.kind", "nothing")?;
        Ok(alone)
    }
}
