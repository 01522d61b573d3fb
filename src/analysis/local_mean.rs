//! Finds the mean position and velocity of the particles near a point, so that a camera can follow them.

use glam::Vec3;

use super::Reducer;
use crate::Result;
use crate::engine::{Brush, Engine};
use crate::gpu::{Pending, Recorder, wgsl};

/// The mean position and velocity of the particles around a point.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct LocalMean {
    /// Their mean position. In a wrapped world, it is on the same side of the seam as the point.
    pub position: [f32; 3],
    /// Their mean velocity.
    pub velocity: [f32; 3],
    /// The simulated time at which they were there.
    pub elapsed: f64,
}

impl LocalMean {
    /// The result is `None` if no particle is within `radius` of `centre`.
    pub(crate) fn request(
        recorder: &mut Recorder<'_>,
        engine: &Engine,
        centre: [f32; 3],
        radius: f32,
    ) -> Result<Pending<Option<Self>>> {
        // Only the brush's centre and radius are used, so the region is a ball.
        let brush = engine.gpu().shared(Brush { centre, radius, axis: [0.0; 3] }.input(&engine.setup().world));
        let reducer = Reducer::new(engine);
        let shader = (reducer.shader().with(wgsl!("engine/brush.wgsl")), wgsl!("analysis/local_mean.wgsl"));
        let sums = reducer.record(recorder, shader, &[("brush", &brush)], 0.0)?.fetch(recorder);
        let elapsed = engine.progress().elapsed;
        Ok(sums.map(move |sums| {
            let weight = sums[0].x_axis.w;
            let position = Vec3::from(centre) + sums[0].x_axis.truncate() / weight;
            let velocity = sums[0].y_axis.truncate() / weight;
            (weight > 0.0).then(|| Self { position: position.into(), velocity: velocity.into(), elapsed })
        }))
    }
}
