//! Measures how closely a set of points matches a shape.

use glam::Vec2;

use super::contour::{Contour, Walk};
use super::interior::Interior;
use super::nearest::Nearest;
use super::{Geometry, Shape, contours};
use crate::random::Mulberry32;

/// Coverage is measured at this many places on an outline or in an interior.
const PROBES: usize = 4096;

/// How well points match a shape. All are distances, in percent of the unit, and lower is better.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Landing {
    /// The mean distance from a point to the shape.
    pub mean: f32,
    /// 95% of the points are within this of the shape.
    pub p95: f32,
    /// 95% of the shape is within this distance of a point. This measure catches points that pile up on one part of
    /// the shape, which the other two would score as perfect.
    pub coverage: f32,
}

impl std::fmt::Display for Landing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "mean {:.2}, p95 {:.2}, 95% of the target within {:.2}", self.mean, self.p95, self.coverage)
    }
}

impl Shape {
    /// Scores `points` against the outline, or with `fill` the interior, or against a cloud's points.
    ///
    /// A point that is not finite is infinitely far, and with no points every score is infinite.
    pub(crate) fn landing(&self, points: &[Vec2], fill: bool) -> Landing {
        let (shape, interior, probes) = match &self.geometry {
            Geometry::Cloud(cloud) => (Nearest::to_points(cloud), None, cloud.clone()),
            Geometry::Figures(figures) => {
                let interior = fill.then(|| Interior::new(figures));
                let probes = interior.as_ref().and_then(probes).unwrap_or_else(|| self.outline_points(PROBES));
                (Nearest::to_segments(contours(figures).flat_map(Contour::segments)), interior, probes)
            }
        };
        let inside = |point| interior.as_ref().is_some_and(|interior| interior.contains(point));
        let distances_to_shape: Vec<_> =
            points.iter().map(|&point| if inside(point) { 0.0 } else { shape.distance(point) }).collect();
        let total: f64 = distances_to_shape.iter().copied().map(f64::from).sum();
        let mean = if points.is_empty() { f32::INFINITY } else { (total / points.len() as f64) as f32 };
        let landed = Nearest::to_points(points);
        let distances_to_points = probes.into_iter().map(|probe| landed.distance(probe)).collect();
        Landing { mean: 100.0 * mean, p95: 100.0 * p95(distances_to_shape), coverage: 100.0 * p95(distances_to_points) }
    }
}

/// Returns the points at which the coverage of an interior is measured, or `None` if it has no area.
fn probes(interior: &Interior) -> Option<Vec<Vec2>> {
    let spans = interior.pieces().concat();
    // The seed is unlikely to be a training seed. With the same seed, the probes could coincide with the training
    // targets.
    let mut random = Mulberry32::new(0x9E37_79B9);
    (!spans.is_empty()).then(|| interior.scatter(&Walk::new(spans.into_iter()), PROBES, &mut random))
}

/// Returns the 95th percentile, or infinity for an empty list.
fn p95(mut distances: Vec<f32>) -> f32 {
    let rank = (distances.len() * 95).div_ceil(100).checked_sub(1);
    rank.map_or(f32::INFINITY, |rank| *distances.select_nth_unstable_by(rank, f32::total_cmp).1)
}
