//! The sources that particles start on, each fitted to one part of the target.

use std::f32::consts::TAU;

use glam::{DVec2, DVec3, Mat2, Vec2};

/// The minimum variance in any direction. It stops the source of a straight line from collapsing to a line itself.
const MIN_VARIANCE: f64 = 1e-4;

/// Where the particles of one part start. Their angles are uniform.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Ellipse {
    pub(crate) centre: Vec2,
    /// Maps the unit circle to the ellipse. It may include a rotation and a reflection, so that angle 0 is near the
    /// start of the contour and both run in the same direction.
    pub(crate) axes: Mat2,
    /// The share of all particles that start here.
    pub(crate) share: f32,
    /// Whether particles start uniformly inside the ellipse. If not, they start on its edge.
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
        // Add the same amount to both eigenvalues of the covariance, so that the smaller one is at least
        // `MIN_VARIANCE`.
        let min_eigenvalue = xx.midpoint(yy) - ((xx - yy) / 2.0).hypot(xy);
        let padding = (MIN_VARIANCE - min_eigenvalue).max(0.0);
        let deviation_x = (xx + padding).sqrt();
        let shear = xy / deviation_x;
        let cholesky = [deviation_x, shear, 0.0, (yy + padding - shear * shear).sqrt()];
        // A coordinate has a variance of 1/4 in the unit disc, and 1/2 on its rim.
        let scale = if filled { 2.0 } else { std::f64::consts::SQRT_2 };
        let axes = Mat2::from_cols_array(&cholesky.map(|entry| (scale * entry) as f32));
        Self { centre: mean.as_vec2(), axes, share, filled }
    }

    /// Returns the same ellipse, with the phase and direction that bring it nearest to `round_trip`. That holds evenly
    /// spaced points around a contour, from its start.
    ///
    /// The total squared distance between paired points is a constant minus a sinusoid of the phase. The best phase
    /// for each direction is therefore the angle of one vector sum, and needs no search.
    pub(super) fn aligned(self, round_trip: &[Vec2]) -> Self {
        let mut forward = Vec2::ZERO;
        let mut backward = Vec2::ZERO;
        for (index, &point) in round_trip.iter().enumerate() {
            let angle = TAU * index as f32 / round_trip.len() as f32;
            let projected = self.axes.transpose() * (point - self.centre);
            forward += Vec2::from_angle(-angle).rotate(projected);
            backward += Vec2::from_angle(angle).rotate(projected);
        }
        let (sum, direction) = if backward.length() > forward.length() { (backward, -1.0) } else { (forward, 1.0) };
        let start = sum.normalize_or(Vec2::X);
        Self { axes: self.axes * Mat2::from_cols(start, direction * start.perp()), ..self }
    }
}
