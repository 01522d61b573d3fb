//! Makes examples from a recording that is noisy or has too few frames.
//!
//! A second difference over `w` frames to each side is the mean force over those frames, weighted by a triangle. It has
//! `w²` times less noise than one over a single frame, and its noise is independent of that of a central velocity. So
//! an example here has several moments, and its output is their weighted mean. This is the weak form of the equation
//! of motion, as in Messenger and Bortz (2022).

use glam::{DVec3, Vec3};

use super::TrainingExample;
use super::linear::LinearRule;
use super::tracks::{Motion, Sighting};

const MAX_WINDOW: usize = 12;
/// White noise alone gives two consecutive second differences a correlation of -2/3, and smooth motion gives them a
/// positive one. Below this, the noise is most of the acceleration.
const NOISY_CORRELATION: f64 = -0.3;
/// The number of positions at which that correlation is measured.
const CORRELATED_POSITIONS: usize = 200_000;
/// Examples are sorted by speed into this many groups, to find the speeds at which a limit acts.
const SPEED_GROUPS: usize = 10;
/// A limit acts where the acceleration along the heading is less than this fraction of the force.
const MAX_LIMITED_RESPONSE: f32 = 0.7;

impl Motion {
    /// The offset from a recorded position to that of the same track `frames` later. It is NaN if either is missing.
    fn travel(&self, index: usize, frames: isize) -> DVec3 {
        let later = index.checked_add_signed(frames * self.recording.particles as isize);
        later.filter(|&later| later < self.recording.positions.len()).map_or(DVec3::NAN, |to| self.offset(index, to))
    }

    /// Like [`travel`](Self::travel). Between two frames, it follows the cubic through the four nearest.
    fn travel_between(&self, index: usize, frames: f64) -> DVec3 {
        let before = frames.floor() as isize;
        let u = frames - frames.floor();
        if u == 0.0 {
            return self.travel(index, before);
        }
        let weights = [
            -u * (u - 1.0) * (u - 2.0) / 6.0,
            (u + 1.0) * (u - 1.0) * (u - 2.0) / 2.0,
            -(u + 1.0) * u * (u - 2.0) / 2.0,
            (u + 1.0) * u * (u - 1.0) / 6.0,
        ];
        weights.into_iter().zip(before - 1..).map(|(weight, frame)| weight * self.travel(index, frame)).sum()
    }

    fn second_difference(&self, index: usize, window: usize) -> DVec3 {
        self.travel(index, window as isize) + self.travel(index, -(window as isize))
    }

    /// The correlation between a track's consecutive second differences over `window` frames.
    fn correlation(&self, window: usize) -> f64 {
        let lag = window * self.recording.particles;
        let indices = 0..self.recording.positions.len().saturating_sub(lag);
        // A stride that shares a factor with the number of tracks would visit only some of them.
        let stride = indices.len() / CORRELATED_POSITIONS / self.recording.particles * self.recording.particles + 1;
        let pairs =
            indices.step_by(stride).map(|index| [index, index + lag].map(|at| self.second_difference(at, window)));
        let products = pairs.map(|[first, second]| glam::dvec2(first.dot(second), first.length_squared()));
        let sums: glam::DVec2 = products.filter(|product| product.is_finite()).sum();
        sums.x / sums.y
    }

    /// The shortest window whose accelerations are not mostly noise. A recording must be several windows long.
    pub(super) fn quiet_window(&self) -> usize {
        let longest = (self.recording.frames() / 10).clamp(1, MAX_WINDOW);
        (1..longest).find(|&window| self.correlation(window) > NOISY_CORRELATION).unwrap_or(longest)
    }

    /// The examples of the particles at `indices`, which must all be in `frame`. One that is missing in part of the
    /// window gives none.
    pub(super) fn window_examples(&self, frame: usize, indices: &[usize], window: usize) -> Vec<TrainingExample> {
        let fps = f64::from(self.options.fps);
        let per_side = if window < 3 { 2 } else { 3 };
        let spacing = window as f64 / f64::from(per_side);
        let sighting = |index: usize, time: f64| {
            let [before, now, after] = [time - spacing, time, time + spacing].map(|at| self.travel_between(index, at));
            let velocity = ((after - before) * fps / (2.0 * spacing)).as_vec3();
            let position = self.recording.positions[index] + now;
            (position.is_finite() && velocity.is_finite()).then_some(Sighting { index, position, velocity })
        };
        let moment = |step: i32| {
            let time = f64::from(step) * spacing;
            let weight = (per_side - step.abs()) as f32 / (per_side * per_side) as f32;
            (time, weight, self.indices(frame).filter_map(|index| sighting(index, time)).collect::<Vec<_>>())
        };
        let moments: Vec<_> = (1 - per_side..per_side).map(moment).collect();
        let example = |&index: &usize| {
            let seen = |(time, weight, all): &(f64, f32, Vec<Sighting>)| {
                Some((*weight, self.example(&sighting(index, *time)?, all)))
            };
            let parts: Vec<_> = moments.iter().map(seen).collect::<Option<_>>()?;
            let output = (self.second_difference(index, window) * (fps / window as f64).powi(2)).as_vec3();
            let middle = parts[parts.len() / 2].1.clone();
            output.is_finite().then_some(TrainingExample { output, window: parts, ..middle })
        };
        indices.iter().filter_map(example).collect()
    }
}

/// Turns each training example into one of a single moment, which a network can be trained on. Its output becomes that
/// of a linear rule at the middle moment, plus whatever that rule leaves unexplained of the whole window. Held-out
/// examples keep their windows.
pub(super) fn sharpen(examples: &mut [TrainingExample]) {
    let rule = LinearRule::fit(examples.iter().filter(|example| example.held_out.is_none()));
    hide_limited_speeds(examples, &rule);
    for example in examples.iter_mut().filter(|example| example.held_out.is_none()) {
        let unexplained = example.observable(example.output - rule.predict(example));
        example.window = Vec::new();
        example.output = rule.predict(example) + unexplained;
        example.hidden_direction = Vec3::ZERO;
    }
}

/// Hides the acceleration along the heading, at speeds where it responds clearly less than `rule` predicts. Noise and
/// turns within a window blur a speed limit too much for it to show in the speeds themselves.
fn hide_limited_speeds(examples: &mut [TrainingExample], rule: &LinearRule) {
    let mut by_speed: Vec<_> = examples.iter_mut().collect();
    by_speed.sort_by(|a, b| a.velocity.length().total_cmp(&b.velocity.length()));
    let group_size = by_speed.len().div_ceil(SPEED_GROUPS).max(1);
    for group in by_speed.chunks_mut(group_size) {
        let products = |example: &&mut TrainingExample| {
            let heading = example.velocity.normalize_or_zero();
            let [force, acceleration] = [rule.predict(example), example.output].map(|vector| vector.dot(heading));
            Vec3::new(force * force, force * acceleration, acceleration * acceleration)
        };
        let [forces, both, accelerations] = group.iter().map(products).sum::<Vec3>().to_array();
        let response = both / forces;
        let standard_error = ((accelerations - response * both) / forces / group.len() as f32).sqrt();
        if response + 2.0 * standard_error < MAX_LIMITED_RESPONSE {
            group.iter_mut().for_each(|example| example.hidden_direction = example.velocity.normalize_or_zero());
        }
    }
}
