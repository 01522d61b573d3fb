//! Finds the middle of whatever is near a point, for a camera that follows it.

use glam::{Mat4, Vec3};

use super::Sums;
use crate::Result;
use crate::engine::{Brush, Engine};
use crate::gpu::{Readback, Recorder, wgsl};

/// A look at the particles around a point, on its way to the host.
#[derive(Debug)]
pub(crate) struct LocalMean {
    centre: Vec3,
    elapsed: f64,
    sums: Readback<Mat4>,
}

impl LocalMean {
    pub(crate) fn record(recorder: &mut Recorder<'_>, engine: &Engine, centre: Vec3, radius: f32) -> Result<Self> {
        let brush =
            engine.gpu().shared(Brush { centre, radius, ..Brush::default() }.brought_into(&engine.setup().world));
        let shader = (Sums::shader(engine).with(wgsl!("engine/brush.wgsl")), wgsl!("analysis/local_mean.wgsl"));
        let sums = Sums::record(recorder, engine, shader, &[("brush", &brush)], 0.0)?.fetch(recorder);
        Ok(Self { centre, elapsed: engine.progress().elapsed, sums })
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.sums.is_ready()
    }

    /// Where they should be by the simulated time `now`, and their velocity, if there were any. The
    /// position is on the same side of any seam as the point that was asked about.
    pub(crate) fn take(self, now: f64) -> Result<Option<[Vec3; 2]>> {
        let sums = self.sums.take()?[0];
        let [offset, velocity] = [sums.x_axis, sums.y_axis].map(|sum| sum.truncate() / sums.x_axis.w);
        Ok((sums.x_axis.w > 0.0).then(|| [self.centre + offset + velocity * (now - self.elapsed) as f32, velocity]))
    }
}
