//! The sources that particles start on, each fitted to one part of the target.

use std::f32::consts::TAU;

use glam::{DVec2, DVec3, Mat2, Vec2};

/// The least variance in any direction, so that a straight line's source still has two sides.
const MIN_VARIANCE: f64 = 1e-4;

/// Where the particles of one part start. Their angles are uniform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ellipse {
    pub(crate) centre: Vec2,
    /// Takes the unit circle to the ellipse. It may turn and mirror, so that angle 0 lies by the start of
    /// the contour and both run the same way.
    pub(crate) axes: Mat2,
    /// The share of all particles that start here.
    pub(crate) share: f32,
    /// Whether radii are the square root of a uniform draw, and not 1.
    pub(crate) filled: bool,
}

impl Ellipse {
    /// `centre + axes * radius * (cos angle, sin angle)`.
    pub(crate) fn point(&self, angle: f32, radius: f32) -> Vec2 {
        self.centre + self.axes * (radius * Vec2::from_angle(angle))
    }

    /// The ellipse whose particles have the mean and the covariance of `points`.
    pub(super) fn fit(points: &[Vec2], share: f32, filled: bool) -> Self {
        let count = points.len() as f64;
        let mean = points.iter().map(|point| point.as_dvec2()).sum::<DVec2>() / count;
        let offsets = points.iter().map(|point| point.as_dvec2() - mean);
        let moments = offsets.map(|DVec2 { x, y }| DVec3::new(x * x, x * y, y * y)).sum::<DVec3>() / count;
        let [xx, xy, yy] = moments.to_array();
        let narrowest = xx.midpoint(yy) - ((xx - yy) / 2.0).hypot(xy);
        let lift = (MIN_VARIANCE - narrowest).max(0.0);
        let across = (xx + lift).sqrt();
        let shear = xy / across;
        let cholesky = [across, shear, 0.0, (yy + lift - shear * shear).sqrt()];
        // A coordinate has a variance of 1/4 in the unit disc, and 1/2 on its rim.
        let scale = if filled { 2.0 } else { std::f64::consts::SQRT_2 };
        let axes = Mat2::from_cols_array(&cholesky.map(|entry| (scale * entry) as f32));
        Self { centre: mean.as_vec2(), axes, share, filled }
    }

    /// The same ellipse, with the phase and direction that bring it nearest to `lap`: points at equal steps
    /// round a contour, from its start.
    ///
    /// The threads' squared length is a constant less a sinusoid of the phase, so the best phase in each
    /// direction is that of a sum, and needs no search.
    pub(super) fn aligned(self, lap: &[Vec2]) -> Self {
        let (mut forward, mut backward) = (Vec2::ZERO, Vec2::ZERO);
        for (index, &point) in lap.iter().enumerate() {
            let angle = TAU * index as f32 / lap.len() as f32;
            let pull = self.axes.transpose() * (point - self.centre);
            forward += Vec2::from_angle(-angle).rotate(pull);
            backward += Vec2::from_angle(angle).rotate(pull);
        }
        let (sum, direction) = if backward.length() > forward.length() { (backward, -1.0) } else { (forward, 1.0) };
        let start = sum.normalize_or(Vec2::X);
        Self { axes: self.axes * Mat2::from_cols(start, direction * start.perp()), ..self }
    }
}
