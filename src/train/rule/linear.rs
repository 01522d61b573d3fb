//! A rule that is linear in its weights, so that it is fitted in one step. It is far less exact than a network. It
//! is used to choose how a recording is read, and to take the blur out of accelerations that span several frames.

use glam::Vec3;
use nalgebra::{DMatrix, DVector};

use super::TrainingExample;

/// The number of hat functions of a neighbour's distance.
const HATS: usize = 32;
/// The terms that follow the hats: four means over the neighbours, and four for the wall.
const TERMS: usize = HATS + 8;
/// A term is restrained by this fraction of its own square, which keeps the equations solvable.
const RIDGE: f64 = 1e-4;

pub(super) struct LinearRule(DVector<f64>);

/// The vectors that the weights multiply. They are averaged over the example's window, if it has one.
fn terms(example: &TrainingExample) -> [Vec3; TERMS] {
    let mut sums = [Vec3::ZERO; TERMS];
    for (weight, moment) in example.moments() {
        let count = moment.others.iter().filter(|other| other.species == 0).count() as f32;
        for other in &moment.others {
            let q = other.offset.length();
            let direction = weight * other.offset.normalize_or_zero();
            let dv = weight * other.relative_velocity;
            let (first, others) = if other.species == 0 {
                let place = q.sqrt() * (HATS - 1) as f32;
                let hat = (place as usize).min(HATS - 2);
                sums[hat] += (hat as f32 + 1.0 - place) * direction;
                sums[hat + 1] += (place - hat as f32) * direction;
                (HATS, [direction, q * direction, dv, q * dv].map(|term| term / count))
            } else {
                (HATS + 4, [0, 1, 3, 9].map(|power| (1.0 - q).powi(power) * direction))
            };
            sums[first..].iter_mut().zip(others).for_each(|(sum, term)| *sum += term);
        }
    }
    sums
}

/// The part of `vector` that is across the example's heading. No speed limit changes that part.
fn across(example: &TrainingExample, vector: Vec3) -> Vec3 {
    vector.reject_from_normalized(example.velocity.normalize_or_zero())
}

impl LinearRule {
    /// Fits the accelerations across the heading, by least squares.
    pub(super) fn fit<'a>(examples: impl Iterator<Item = &'a TrainingExample>) -> Self {
        let mut normal = DMatrix::<f64>::zeros(TERMS, TERMS);
        let mut right_side = DVector::zeros(TERMS);
        for example in examples {
            let terms = terms(example).map(|term| across(example, term));
            for axis in 0..3 {
                let row = DVector::from_iterator(TERMS, terms.iter().map(|term| f64::from(term[axis])));
                normal.syger(1.0, &row, &row, 1.0);
                right_side.axpy(example.output[axis].into(), &row, 1.0);
            }
        }
        // A term that no example has gets a weight of zero.
        normal.set_diagonal(&normal.map_diagonal(|square| (1.0 + RIDGE) * square + 1e-60));
        Self(normal.cholesky().map_or_else(|| DVector::zeros(TERMS), |factors| factors.solve(&right_side)))
    }

    /// The mean output over the example's window, or its output at one moment if it has none.
    pub(super) fn predict(&self, example: &TrainingExample) -> Vec3 {
        terms(example).into_iter().zip(&self.0).map(|(term, &weight)| term * weight as f32).sum()
    }

    /// Fits a rule to the examples, and returns its relative error across the heading.
    pub(super) fn error_of_fit(examples: &[TrainingExample]) -> f64 {
        let rule = Self::fit(examples.iter());
        let square = |example: &TrainingExample, vector| across(example, vector).as_dvec3().length_squared();
        let error: f64 = examples.iter().map(|example| square(example, rule.predict(example) - example.output)).sum();
        (error / examples.iter().map(|example| square(example, example.output)).sum::<f64>()).sqrt()
    }
}
