//! Makes training examples from recorded positions, and fits the built-in boids rule to them as a baseline.
//!
//! Velocities are backward differences and accelerations are second differences, which exactly inverts the engine's
//! integration. Where a speed limit was active, only the acceleration across the heading is used.

use std::ops::Range;

use glam::{DMat3, DVec3, Vec3};

use super::{Dataset, TrainingExample};
use crate::engine::{World, reference};
use crate::random::Mulberry32;
use crate::rule::Neighbour;
use crate::rule::replay::Recording;
use crate::settings::Boundary;
use crate::{Error, Particle, Result};

/// The fraction of the examples, at the end of the recording, that is held out.
const HELD_OUT_SHARE: f64 = 0.2;
/// The initial state has at least this fraction of the most particles that are seen together.
const MIN_INITIAL_SHARE: f64 = 0.9;
const MAX_SAMPLES: usize = 12_000;
/// The maximum number of pairs that the brute-force neighbour search tests.
const MAX_PAIRS: usize = 1_000_000_000;
/// A speed is at a limit if its relative difference from that limit is below this.
const LIMIT_TOLERANCE: f32 = 2e-3;
/// A speed limit is detected if at least this fraction of all speeds are at it.
const MIN_SHARE_AT_LIMIT: f32 = 0.01;

/// The parameters for turning recorded positions into motion.
#[derive(Clone, Copy, Debug)]
pub(crate) struct MotionOptions {
    pub(crate) radius: f32,
    pub(crate) fps: f32,
    /// The size of the world, if it wraps.
    pub(crate) wrap: Option<Vec3>,
    /// The standard deviation of the Gaussian smoothing window, in frames.
    pub(crate) smoothing: f32,
}

/// A recording, wrapped and smoothed, with the world and the speed limits that it implies.
#[derive(Debug)]
pub(crate) struct Motion {
    pub(crate) recording: Recording,
    world: World,
    options: MotionOptions,
    /// The minimum and maximum speed, where the recording shows such a limit.
    pub(crate) limits: [Option<f32>; 2],
    /// The 1st and 99th percentiles of the speed.
    pub(crate) speed_percentiles: [f32; 2],
}

impl Motion {
    pub(crate) fn new(origin: &str, mut recording: Recording, options: MotionOptions) -> Result<Self> {
        let boundary = if options.wrap.is_some() { Boundary::Wrap } else { Boundary::Open };
        let world = World { axes: recording.axes, size: options.wrap.unwrap_or_default(), boundary };
        if let Some(size) = options.wrap {
            let size = size.with_z(if world.axes == 2 { 1.0 } else { size.z }).as_dvec3();
            recording.positions.iter_mut().for_each(|position| *position = position.rem_euclid(size));
        }
        let mut motion = Self { recording, world, options, limits: [None; 2], speed_percentiles: [0.0; 2] };
        if options.smoothing > 0.0 {
            motion.recording.positions =
                (0..motion.recording.positions.len()).map(|index| motion.smoothed(index)).collect();
        }
        // The first frame has no velocities.
        let indices = motion.recording.particles..motion.recording.positions.len();
        let stride = indices.len().div_ceil(1_000_000);
        let speeds = indices.step_by(stride).map(|index| motion.velocity(index).length());
        let mut speeds: Vec<_> = speeds.filter(|speed| speed.is_finite()).collect();
        if speeds.is_empty() {
            return Err(Error::input(origin, "no particle appears in two consecutive frames"));
        }
        speeds.sort_unstable_by(f32::total_cmp);
        let quantile = |share: f32| speeds[(share * (speeds.len() - 1) as f32) as usize];
        motion.speed_percentiles = [quantile(0.01), quantile(0.99)];
        // A limit shows as many equal speeds at one end of the distribution, so two quantiles there nearly
        // coincide.
        let detect_limit = |end: f32, inner: f32| {
            Some(quantile(inner)).filter(|&limit| limit > 0.0 && (quantile(end) / limit - 1.0).abs() < LIMIT_TOLERANCE)
        };
        motion.limits = [detect_limit(0.001, MIN_SHARE_AT_LIMIT), detect_limit(0.999, 1.0 - MIN_SHARE_AT_LIMIT)];
        Ok(motion)
    }

    fn offset(&self, from: usize, to: usize) -> DVec3 {
        let positions = &self.recording.positions;
        reference::offset(&self.world, positions[from], positions[to])
    }

    fn velocity(&self, index: usize) -> Vec3 {
        (self.offset(index - self.recording.particles, index) * f64::from(self.options.fps)).as_vec3()
    }

    /// Smooths one position by a weighted least-squares fit of a line through the nearby frames. A missing position
    /// stays missing.
    fn smoothed(&self, index: usize) -> DVec3 {
        let width = self.recording.particles as isize;
        let sigma = f64::from(self.options.smoothing);
        let half_window = (3.0 * sigma).ceil() as isize;
        let mut moments = [0.0; 3];
        let mut sums = [DVec3::ZERO; 2];
        for lag in -half_window..=half_window {
            let other = index.checked_add_signed(lag * width).filter(|&other| other < self.recording.positions.len());
            if let Some(offset) = other.map(|other| self.offset(index, other)).filter(|offset| offset.is_finite()) {
                let t = lag as f64;
                let weight = (-0.5 * (lag as f64 / sigma).powi(2)).exp();
                moments = [moments[0] + weight, moments[1] + weight * t, moments[2] + weight * t * t];
                sums = [sums[0] + weight * offset, sums[1] + weight * t * offset];
            }
        }
        let shift = (moments[2] * sums[0] - moments[1] * sums[1]) / (moments[0] * moments[2] - moments[1].powi(2));
        self.recording.positions[index] + if shift.is_finite() { shift } else { DVec3::ZERO }
    }

    /// The indices of the positions in `frame`.
    fn indices(&self, frame: usize) -> Range<usize> {
        frame * self.recording.particles..(frame + 1) * self.recording.particles
    }

    /// The indices of the particles that are seen in `frame` and in the frame before, and so have a velocity.
    pub(super) fn moving(&self, frame: usize) -> impl Iterator<Item = usize> {
        let is_seen = |index: usize| self.recording.positions[index].is_finite();
        self.indices(frame).filter(move |&index| is_seen(index) && is_seen(index - self.recording.particles))
    }

    /// The frame that a run starts from: the first in which nearly all the particles have a velocity. If there is none
    /// such, it is the frame with the most particles.
    pub(crate) fn initial_frame(&self) -> usize {
        let seen = |frame: usize| self.recording.frame(frame).iter().filter(|position| position.is_finite()).count();
        let frames = 1..self.recording.frames();
        let fullest = frames.clone().rev().max_by_key(|&frame| seen(frame)).unwrap_or(1);
        let enough = MIN_INITIAL_SHARE * seen(fullest) as f64;
        frames.into_iter().find(|&frame| self.moving(frame).count() as f64 >= enough).unwrap_or(fullest)
    }

    /// The particles that are seen in `frame`, with positions that are measured from `origin`. One that was not seen
    /// in the frame before takes its next velocity, or else is at rest.
    pub(crate) fn particles(&self, frame: usize, origin: DVec3) -> Vec<Particle> {
        let Recording { positions, particles: width, .. } = &self.recording;
        let particle = |index: usize| {
            let steps = [index, index + width].into_iter().filter(|&index| index < positions.len());
            let velocity = steps.map(|index| self.velocity(index)).find(|velocity| velocity.is_finite());
            let position = (positions[index] - origin).as_vec3();
            Particle {
                velocity: velocity.unwrap_or_default().into(),
                ..Particle::new((index % width) as u32, position.into())
            }
        };
        self.indices(frame).filter(|&index| positions[index].is_finite()).map(particle).collect()
    }

    /// A particle that is seen in three frames in a row gives an example. If there are too many, they are sampled.
    pub(crate) fn dataset(&self, origin: &str, seed: u32) -> Dataset {
        let Recording { positions, particles: width, .. } = &self.recording;
        let frames = 1..self.recording.frames() - 1;
        let usable = |frame: usize| self.moving(frame).filter(|index| positions[index + width].is_finite());
        let usable_count: usize = frames.clone().map(|frame| usable(frame).count()).sum();
        let max_together = frames.clone().map(|frame| self.moving(frame).count()).fold(1, usize::max);
        let share = MAX_SAMPLES.min(MAX_PAIRS / max_together) as f32 / usable_count as f32;

        let mut random = Mulberry32::stream(seed, 2, 0);
        let mut by_frame = Vec::new();
        for frame in frames {
            let others: Vec<_> = self.moving(frame).collect();
            let sampled = usable(frame).filter(|_| random.unit() < share);
            by_frame.push(sampled.map(|index| self.example(index, &others)).collect::<Vec<_>>());
        }
        hold_out_last_frames(&mut by_frame);
        let MotionOptions { radius, .. } = self.options;
        let samples = by_frame.into_iter().flatten().collect();
        Dataset { samples, ..Dataset::new(origin, self.world.axes, radius) }
    }

    /// The example of the particle at `index`, among the `others` of its frame.
    fn example(&self, index: usize, others: &[usize]) -> TrainingExample {
        let MotionOptions { radius, fps, .. } = self.options;
        let neighbour = |&other: &usize| {
            let offset = self.offset(index, other);
            let is_near = other != index && offset.length_squared() < f64::from(radius).powi(2);
            is_near.then(|| Neighbour { offset, velocity: self.velocity(other).as_dvec3(), species: 0 })
        };
        let neighbours: Vec<_> = others.iter().filter_map(neighbour).collect();
        let velocity = self.velocity(index);
        let next_velocity = self.velocity(index + self.recording.particles);
        let is_at = |limit: &f32| (next_velocity.length() / limit - 1.0).abs() < 2.0 * LIMIT_TOLERANCE;
        let is_limited = self.limits.iter().flatten().any(is_at);
        let me = Particle { velocity: velocity.into(), ..Particle::default() };
        TrainingExample {
            hidden_direction: if is_limited { next_velocity.normalize_or_zero() } else { Vec3::ZERO },
            ..TrainingExample::new(&me, &neighbours, radius, (next_velocity - velocity) * fps)
        }
    }
}

/// Holds out whole frames from the end, as near as it can to [`HELD_OUT_SHARE`] of the examples. It counts examples and
/// not frames, because the last frames of a recording are often empty.
fn hold_out_last_frames(by_frame: &mut [Vec<TrainingExample>]) {
    let total: usize = by_frame.iter().map(Vec::len).sum();
    let mut count = 0;
    for length in by_frame.iter().rev().map(Vec::len) {
        if count > 0 && count as f64 + length as f64 / 2.0 > HELD_OUT_SHARE * total as f64 {
            break;
        }
        count += length;
    }
    // If one frame has most of the examples, only some of its particles are held out.
    if 2 * count > total {
        count = (HELD_OUT_SHARE * total as f64).ceil() as usize;
    }
    by_frame.iter_mut().flatten().rev().take(count).for_each(|example| example.held_out = Some("held out"));
}

/// The settings of the built-in boids rule that fit a dataset best.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Boids {
    /// Separation, alignment and cohesion.
    pub(crate) weights: DVec3,
    pub(crate) separation_fraction: f64,
    pub(crate) min_distance_fraction: f64,
}

impl Boids {
    /// Searches a grid of values for the two fractions, and solves for the three weights by least squares at each.
    pub(crate) fn fit(dataset: &Dataset) -> Self {
        let attempt = |(separation_fraction, min_distance_fraction)| {
            let boids = Self { weights: DVec3::ZERO, separation_fraction, min_distance_fraction };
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
        let count = sample.others.len() as f32;
        for other in &sample.others {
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
