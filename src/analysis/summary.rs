//! Means over all particles.

use super::Survey;
use crate::gpu::{Readback, Recorder, shared_struct, wgsl};
use crate::grid::Grid;
use crate::sim::{CUT_SHORT, Engine, State};
use crate::{Error, Result};

const LANES: u32 = 256;

/// Means over the particles at one moment. With no particles, all are zero.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Summary {
    /// How many particles there are.
    pub particles: u32,
    /// The mean number of others within the rule's radius.
    pub neighbours: f64,
    /// The mean length of the velocity.
    pub mean_speed: f64,
    /// The length of the mean unit velocity: 1 if all move one way. One at rest adds nothing.
    pub polarisation: f64,
}

shared_struct! {
    /// `Totals` in `wgsl/analysis/summary.wgsl`.
    pub(crate) struct Totals {
        motion: [f32; 4],
        neighbours: f32,
        alive: u32,
        cut_short: u32,
        _padding: u32,
    }
}

shared_struct! {
    struct Sizes {
        particles: u32,
        parts: u32,
    }
}

impl Totals {
    pub(crate) fn summary(self) -> Result<Summary> {
        if self.cut_short != 0 {
            return Err(Error::Device(CUT_SHORT.to_owned()));
        }
        let [x, y, z, speeds] = self.motion.map(f64::from);
        let count = f64::from(self.alive.max(1));
        Ok(Summary {
            particles: self.alive,
            neighbours: f64::from(self.neighbours) / count,
            mean_speed: speeds / count,
            polarisation: (glam::dvec3(x, y, z).length() / count).min(1.0),
        })
    }
}

/// Works out [`Summary`]s.
#[derive(Debug, Default)]
pub(crate) struct Summariser(Survey);

impl Summariser {
    pub(crate) fn record(&mut self, recorder: &mut Recorder<'_>, engine: &Engine) -> Result<Readback<Totals>> {
        let (gpu, state, setup) = (engine.gpu(), engine.state(), engine.setup());
        let sizes = Sizes { particles: state.count, parts: state.count.div_ceil(LANES) };
        let parts = gpu.buffer("partial totals", u64::from(sizes.parts) * size_of::<Totals>() as u64);
        let (sizes, whole) = (gpu.shared(sizes), gpu.shared(Totals::default()));
        let mut bindings = [&state.to_read()[..], &[("sizes", &sizes), ("parts", &parts), ("whole", &whole)]].concat();

        let shader = State::shader(state.axes).with(wgsl!("analysis/summary.wgsl"));
        let shader = match setup.rule.radius() {
            None => shader.with(wgsl!("analysis/nobody.wgsl")),
            Some(radius) => {
                bindings.extend(self.0.record(recorder, engine, radius, "analysis")?.bindings());
                Grid::with_walk(shader, setup.world.domain()).with(wgsl!("analysis/neighbours.wgsl"))
            }
        };
        let each = gpu.dispatch(&shader, "parts_sum", &bindings, state.count)?;
        recorder.run("analysis", [&each, &gpu.dispatch(&shader, "whole_sum", &bindings, LANES)?]);
        Ok(Readback::start(gpu, recorder, whole.raw(), 1))
    }
}
