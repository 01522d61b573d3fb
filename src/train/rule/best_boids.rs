//! Fits the built-in boids rule to examples, as a baseline for a learned rule.

use glam::{DMat3, DVec3, Vec3};

use super::{Dataset, TrainingExample};

/// The settings of the built-in boids rule that fit a dataset best.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Boids {
    /// Separation, alignment and cohesion.
    pub(crate) weights: DVec3,
    pub(crate) separation_fraction: f64,
    pub(crate) min_distance_fraction: f64,
    ignores_wall: bool,
}

impl Boids {
    /// Searches a grid of values for the two fractions, and solves for the three weights by least squares at each.
    pub(crate) fn fit(dataset: &Dataset) -> Self {
        let attempt = |(separation_fraction, min_distance_fraction)| {
            let boids = Self {
                weights: DVec3::ZERO,
                separation_fraction,
                min_distance_fraction,
                ignores_wall: dataset.has_wall,
            };
            let mut normal = DMat3::ZERO;
            let mut right_side = DVec3::ZERO;
            for sample in dataset.fitted() {
                let terms = boids.terms(sample, dataset.radius);
                normal += terms.transpose() * terms;
                right_side += terms.transpose() * sample.output.as_dvec3();
            }
            // The small ridge keeps the matrix invertible, and gives a weight of zero to a term that no example
            // has.
            let weights = (normal + DMat3::from_diagonal(1e-9 * normal.diagonal() + 1e-60)).inverse() * right_side;
            // `weights.dot(right_side)` is the reduction in the squared error, so a higher value is a better fit.
            (weights.dot(right_side), Self { weights, ..boids })
        };
        let grid = (1..=20).flat_map(|step| [0.02, 0.05, 0.1, 0.2].map(|nearest| (f64::from(step) / 20.0, nearest)));
        // The rule's default fractions come first, so that they win a tie.
        let defaults = attempt((0.25, 0.05));
        let (_, best) = grid.map(attempt).fold(defaults, |best, other| if other.0 > best.0 { other } else { best });
        best
    }

    /// Returns the unweighted separation, alignment and cohesion terms as columns, without their unobservable
    /// components.
    fn terms(&self, sample: &TrainingExample, radius: f32) -> DMat3 {
        let mut terms = [Vec3::ZERO; 3];
        // A recording has one type of particle, so any other is the wall.
        let others = sample.others.iter().filter(|other| other.species == 0 || !self.ignores_wall);
        let count = others.clone().count() as f32;
        for other in others {
            let q = other.offset.length();
            if q < self.separation_fraction as f32 {
                terms[0] -= other.offset / (radius * q.max(self.min_distance_fraction as f32).powi(2));
            }
            terms[1] += other.relative_velocity / count;
            terms[2] += other.offset * radius / count;
        }
        DMat3::from_cols_array_2d(&terms.map(|term| sample.observable(term).as_dvec3().to_array()))
    }

    pub(crate) fn predict(&self, sample: &TrainingExample, radius: f32) -> Vec3 {
        (self.terms(sample, radius) * self.weights).as_vec3()
    }
}
