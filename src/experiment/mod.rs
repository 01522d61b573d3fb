//! Questions that take many runs to answer: how good a learned rule is, which matrices are worth a
//! look, and how a statistic depends on a key.

pub(crate) mod compare;
pub(crate) mod discover;
mod figure;
mod plots;
pub(crate) mod shard;
pub(crate) mod sweep;

pub(crate) use plots::{comparison_plot, contact_sheet, sweep_plot};

use crate::Result;
use crate::engine::Engine;
use crate::render::{Look, Picture, Renderer};

/// Runs the engine for as long as a trail shows, and gives the last frame.
async fn portrait(engine: &mut Engine, renderer: &mut Renderer, look: &Look) -> Result<Picture> {
    let gpu = engine.gpu().clone();
    renderer.clear();
    let capture = gpu.submit(|recorder| {
        for _ in 0..look.trail_steps().min(12) {
            renderer.record_trails(recorder, &[engine], look)?;
            engine.record_step(recorder);
        }
        renderer.record(recorder, &[engine], look)?;
        Ok(renderer.capture(recorder))
    })?;
    capture.receive(&gpu).await
}
