//! Experiments that take many runs: comparing learned rules with a written rule or a recording, searching for
//! interesting Particle Life matrices, and sweeping a key to see how a statistic depends on it.
//!
//! A [`Search`] and a [`Sweep`] are made of numbered jobs, so they can be split among machines.
//! Each machine runs a [`Shard`], and [`Results::merge`] gives what one run would have given.

mod behaviour;
mod calibration;
pub(crate) mod compare;
pub(crate) mod discover;
mod figure;
mod force_map;
mod plots;
pub(crate) mod shard;
mod sweep;

pub use behaviour::Behaviour;
pub use calibration::Calibration;
pub use compare::{Agreement, CompareOptions, Comparison, FlockReport, LearnedReport};
pub use discover::{Find, Search, SearchOptions, Traits};
pub use force_map::{Encounter, ForceMap};
pub use plots::contact_sheet;
pub use shard::{Experiment, Results, Shard};
pub use sweep::{Sweep, SweepPoint};

use crate::Result;
use crate::engine::Engine;
use crate::render::{Look, Picture, Renderer};

/// Runs the engine for a few steps to build up trails, and returns the last frame.
async fn render_with_trails(engine: &mut Engine, renderer: &mut Renderer, look: &Look) -> Result<Picture> {
    let gpu = engine.gpu().clone();
    renderer.clear();
    let capture = gpu.submit(|recorder| {
        for _ in 0..look.trail_steps().min(12) {
            renderer.record_trails(recorder, &[engine], look)?;
            engine.record_step(recorder);
        }
        renderer.record(recorder, &[engine], look)?;
        Ok(renderer.request_picture(recorder))
    })?;
    capture.receive().await
}
