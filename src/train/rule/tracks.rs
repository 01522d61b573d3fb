//! Makes training examples from recorded positions, and fits the built-in boids rule to them as a baseline.
//!
//! Velocities are backward differences and accelerations are second differences, which exactly inverts the engine's
//! integration. Where a speed limit was active, only the acceleration across the heading is used.

use glam::{DMat3, DVec3, Vec3};

use super::{Dataset, TrainingExample};
use crate::engine::{World, reference};
use crate::random::Mulberry32;
use crate::rule::replay::Recording;
use crate::settings::Boundary;
use crate::{Error, Particle, Result};

/// The fraction of the frames, at the end of the recording, that is held out.
const HELD_OUT_SHARE: f64 = 0.2;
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
            let size = size.with_z(if world.axes == 2 { 1.0 } else { size.z });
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
            return Err(Error::input(
                origin,
                "no particle appears in two consecutive frames; frame numbers must increase by 1",
            ));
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
        reference::offset(&self.world, positions[from].as_dvec3(), positions[to].as_dvec3())
    }

    fn velocity(&self, index: usize) -> Vec3 {
        (self.offset(index - self.recording.particles, index) * f64::from(self.options.fps)).as_vec3()
    }

    /// Smooths one position by a weighted least-squares fit of a line through the nearby frames. A missing position
    /// stays missing.
    fn smoothed(&self, index: usize) -> Vec3 {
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
        self.recording.positions[index] + if shift.is_finite() { shift.as_vec3() } else { Vec3::ZERO }
    }

    /// Returns the particles that have both a position and a velocity in `frame`, which must be at least 1.
    pub(crate) fn frame(&self, frame: usize) -> Vec<Particle> {
        let particle = |(column, position): (usize, &Vec3)| Particle {
            velocity: self.velocity(frame * self.recording.particles + column).into(),
            ..Particle::new(column as u32, position.to_array())
        };
        let particles = self.recording.frame(frame).iter().enumerate().map(particle);
        particles.filter(|particle| Vec3::from(particle.velocity).is_finite()).collect()
    }

    pub(crate) fn dataset(&self, origin: &str, seed: u32) -> Dataset {
        let frames = self.recording.frames();
        let width = self.recording.particles;
        let MotionOptions { radius, fps, .. } = self.options;
        let share = MAX_SAMPLES.min(MAX_PAIRS / width) as f32 / ((frames - 2) * width) as f32;
        let mut samples = Vec::new();
        let mut random = Mulberry32::stream(seed, 2, 0);
        let first_held_out = ((1.0 - HELD_OUT_SHARE) * frames as f64) as usize;
        for frame in 1..frames - 1 {
            let particles = self.frame(frame);
            for me in particles.iter().filter(|_| random.unit() < share) {
                let next_velocity = self.velocity((frame + 1) * width + me.id as usize);
                if next_velocity.is_finite() {
                    let is_at = |limit: &f32| (next_velocity.length() / limit - 1.0).abs() < 2.0 * LIMIT_TOLERANCE;
                    let is_limited = self.limits.iter().flatten().any(is_at);
                    let neighbours = reference::neighbours(&self.world, radius.into(), me, &particles);
                    let acceleration = (next_velocity - Vec3::from(me.velocity)) * fps;
                    samples.push(TrainingExample {
                        hidden_direction: if is_limited { next_velocity.normalize_or_zero() } else { Vec3::ZERO },
                        held_out: (frame >= first_held_out).then_some("held out"),
                        ..TrainingExample::new(me, &neighbours, radius, acceleration)
                    });
                }
            }
        }
        Dataset { origin: origin.to_owned(), axes: self.world.axes, types: 1, radius, sets_velocity: false, samples }
    }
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
