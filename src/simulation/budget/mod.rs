//! Finds the particle count and the picture size at which an adapter can show a scene at a given frame rate, by
//! timing it.
//!
//! A scene's initial state says little about its cost: clusters have yet to form, and pools are empty. So
//! a small copy is first run until it has settled. Larger trials are that copy, repeated side by side.
//! [`search`] decides which trials to time, and [`trial`] runs them.

mod search;
#[cfg(test)]
mod tests;
mod trial;

use web_time::Instant;

use super::AssetCache;
use crate::settings::BesideKind;
use crate::{Error, Gpu, Result, Scene};
use search::Search;
use trial::Trials;

/// The number of particles in the small copy.
const MIN_PARTICLES: u32 = FrameBudget::MIN_PARTICLES;
/// The fraction of a frame that the particles may take. The rest is left for panels, statistics and variation in
/// timing.
const FRAME_SHARE: f64 = 0.7;
/// A scene with a learned flock beside it costs about this many times as much. It is timed without
/// that flock, which would have to be trained for each trial.
const BESIDE_COST: u32 = 4;

/// A target picture size and frame rate, which scenes can be reduced to meet.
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

/// The result of fitting a scene to a [`FrameBudget`] on one adapter. It comes from timings, so it varies between
/// calls.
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
    /// The fewest particles that a scene is reduced to.
    pub const MIN_PARTICLES: u32 = 2_000;

    /// Rounds a count down to two significant digits, because a timing is no more accurate than that.
    pub fn round_down(count: f64) -> f64 {
        search::round_down(count)
    }

    /// A budget for frames of `[width, height]` pixels, each with one step.
    pub fn new(size: [u32; 2], frames_per_second: f64) -> Self {
        Self { size, frames_per_second }
    }

    /// Times the scene on `gpu`, which should have no other work. It waits for about a second, and
    /// for any training and compiling that the scene needs.
    pub fn fit(&self, gpu: &Gpu, scene: &Scene) -> Result<Fit> {
        pollster::block_on(self.fit_with_cache(gpu, scene, &AssetCache::default(), &|| true))
    }

    /// Like [`fit`](Self::fit), but it works in a browser, takes networks from `cache`, and ends with
    /// [`Error::Cancelled`] once `is_wanted` returns false.
    pub async fn fit_with_cache(
        &self,
        gpu: &Gpu,
        scene: &Scene,
        cache: &AssetCache,
        is_wanted: &dyn Fn() -> bool,
    ) -> Result<Fit> {
        if !(self.frames_per_second > 0.0 && self.frames_per_second.is_finite()) {
            return Err(Error::input("frames_per_second", format!("{} is not above zero", self.frames_per_second)));
        }
        if scene.settings().particles.from.is_some() {
            let cause = "its particles come from a file, so their number cannot be chosen";
            return Err(Error::input(scene.origin(), cause));
        }
        let settings = scene.settings();
        let cost = if settings.beside.kind == BesideKind::Nothing { 1 } else { BESIDE_COST };
        let began = Instant::now();
        let clock = || began.elapsed();
        let mut trials = Trials::new(gpu, &scene.without_beside()?, cache, &clock, is_wanted).await?;
        let search = Search {
            seconds: FRAME_SHARE / self.frames_per_second,
            size: self.size,
            axes: settings.world.axes() as u32,
            smallest: trials.smallest(),
            wanted: settings.particles.count_or_zero().saturating_mul(cost),
        };
        let choice = search.run(async |tiles, size| trials.frame_seconds(tiles, size).await).await?;
        let scene = scene.reduced((choice.count / cost).max(MIN_PARTICLES))?;
        Ok(Fit { scene, size: choice.size, max_pixels: choice.max_pixels })
    }
}
