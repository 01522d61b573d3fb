//! Makes examples from recorded positions, and fits written boids to them for comparison.
//!
//! A velocity is a backward difference and an acceleration a second difference, which undoes the
//! engine's step exactly. Where a speed limit was at work, only the turn is used.

use glam::{DMat3, DVec3, Vec3};

use super::{Dataset, TrainingExample};
use crate::engine::{Boundary, World, reference};
use crate::random::Mulberry32;
use crate::rule::replay::Recording;
use crate::{Error, Particle, Result};

/// The last stretch of time is held out: this share of it.
const HELD_OUT: f64 = 0.2;
const MAX_SAMPLES: usize = 12_000;
/// The pairs that may be looked at to find their neighbours.
const MAX_PAIRS: usize = 1_000_000_000;
/// A speed this near the least or the greatest, in proportion, is at a limit,
const AT_A_LIMIT: f32 = 2e-3;
/// and a limit is real if at least this share of the speeds are there.
const PILED_UP: f32 = 0.01;

/// How a recording is to be read.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Reading {
    pub(crate) radius: f32,
    pub(crate) fps: f32,
    /// The size of the world, if it wraps.
    pub(crate) wrap: Option<Vec3>,
    /// The deviation of a Gaussian window over time, in frames.
    pub(crate) smoothing: f32,
}

/// A recording as the engine would have had it.
#[derive(Debug)]
pub(crate) struct Motion {
    pub(crate) recording: Recording,
    world: World,
    reading: Reading,
    /// The least and the greatest speed, where the recording shows a limit.
    pub(crate) limits: [Option<f32>; 2],
    /// The speeds that 1% and 99% of all are below.
    pub(crate) usual_speeds: [f32; 2],
}

impl Motion {
    pub(crate) fn new(origin: &str, mut recording: Recording, reading: Reading) -> Result<Self> {
        let boundary = if reading.wrap.is_some() { Boundary::Wrap } else { Boundary::Open };
        let world = World { axes: recording.axes, size: reading.wrap.unwrap_or_default(), boundary };
        if let Some(size) = reading.wrap {
            let size = size.with_z(if world.axes == 2 { 1.0 } else { size.z });
            recording.positions.iter_mut().for_each(|position| *position = position.rem_euclid(size));
        }
        let mut motion = Self { recording, world, reading, limits: [None; 2], usual_speeds: [0.0; 2] };
        if reading.smoothing > 0.0 {
            motion.recording.positions =
                (0..motion.recording.positions.len()).map(|index| motion.smoothed(index)).collect();
        }
        let all = motion.recording.particles..motion.recording.positions.len();
        let stride = all.len().div_ceil(1_000_000);
        let mut speeds: Vec<_> = all
            .step_by(stride)
            .map(|index| motion.velocity(index).length())
            .filter(|speed| speed.is_finite())
            .collect();
        if speeds.is_empty() {
            return Err(Error::input(
                origin,
                "no particle is seen in two frames running; frames must be numbered one by one",
            ));
        }
        speeds.sort_unstable_by(f32::total_cmp);
        let at = |share: f32| speeds[(share * (speeds.len() - 1) as f32) as usize];
        motion.usual_speeds = [at(0.01), at(0.99)];
        let piled = |end: f32, inner: f32| {
            Some(at(inner)).filter(|&limit| limit > 0.0 && (at(end) / limit - 1.0).abs() < AT_A_LIMIT)
        };
        motion.limits = [piled(0.001, PILED_UP), piled(0.999, 1.0 - PILED_UP)];
        Ok(motion)
    }

    fn offset(&self, from: usize, to: usize) -> DVec3 {
        reference::offset(
            &self.world,
            self.recording.positions[from].as_dvec3(),
            self.recording.positions[to].as_dvec3(),
        )
    }

    fn velocity(&self, index: usize) -> Vec3 {
        (self.offset(index - self.recording.particles, index) * f64::from(self.reading.fps)).as_vec3()
    }

    /// The value at this frame of a line fitted through the frames around it. A gap stays one.
    fn smoothed(&self, index: usize) -> Vec3 {
        let (width, sigma) = (self.recording.particles as isize, f64::from(self.reading.smoothing));
        let reach = (3.0 * sigma).ceil() as isize;
        let (mut moments, mut sums) = ([0.0; 3], [DVec3::ZERO; 2]);
        for lag in -reach..=reach {
            let other = index.checked_add_signed(lag * width).filter(|&other| other < self.recording.positions.len());
            if let Some(offset) = other.map(|other| self.offset(index, other)).filter(|offset| offset.is_finite()) {
                let (t, weight) = (lag as f64, (-0.5 * (lag as f64 / sigma).powi(2)).exp());
                moments = [moments[0] + weight, moments[1] + weight * t, moments[2] + weight * t * t];
                sums = [sums[0] + weight * offset, sums[1] + weight * t * offset];
            }
        }
        let shift = (moments[2] * sums[0] - moments[1] * sums[1]) / (moments[0] * moments[2] - moments[1].powi(2));
        self.recording.positions[index] + if shift.is_finite() { shift.as_vec3() } else { Vec3::ZERO }
    }

    /// The particles that have a position and a velocity in a frame after the first.
    pub(crate) fn frame(&self, frame: usize) -> Vec<Particle> {
        let particle = |(column, position): (usize, &Vec3)| Particle {
            velocity: self.velocity(frame * self.recording.particles + column).into(),
            ..Particle::new(column as u32, position.to_array())
        };
        self.recording
            .frame(frame)
            .iter()
            .enumerate()
            .map(particle)
            .filter(|particle| Vec3::from(particle.velocity).is_finite())
            .collect()
    }

    pub(crate) fn dataset(&self, origin: &str, seed: u32) -> Dataset {
        let (frames, width, Reading { radius, fps, .. }) =
            (self.recording.frames(), self.recording.particles, self.reading);
        let share = MAX_SAMPLES.min(MAX_PAIRS / width) as f32 / ((frames - 2) * width) as f32;
        let (mut samples, mut random) = (Vec::new(), Mulberry32::stream(seed, 2, 0));
        let first_held_out = ((1.0 - HELD_OUT) * frames as f64) as usize;
        for frame in 1..frames - 1 {
            let particles = self.frame(frame);
            for me in particles.iter().filter(|_| random.unit() < share) {
                let next = self.velocity((frame + 1) * width + me.id as usize);
                if next.is_finite() {
                    let is_limited = self
                        .limits
                        .iter()
                        .flatten()
                        .any(|limit| (next.length() / limit - 1.0).abs() < 2.0 * AT_A_LIMIT);
                    samples.push(TrainingExample {
                        blind: if is_limited { next.normalize_or_zero() } else { Vec3::ZERO },
                        held_out: (frame >= first_held_out).then_some("held out"),
                        ..TrainingExample::new(
                            me,
                            &reference::neighbours(&self.world, radius.into(), me, &particles),
                            radius,
                            (next - Vec3::from(me.velocity)) * fps,
                        )
                    });
                }
            }
        }
        Dataset { origin: origin.to_owned(), axes: self.world.axes, types: 1, radius, sets_velocity: false, samples }
    }
}

/// The keys of the written boids that fit a lesson best.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Boids {
    /// Separation, alignment and cohesion.
    pub(crate) weights: DVec3,
    pub(crate) separation_fraction: f64,
    pub(crate) min_distance_fraction: f64,
}

impl Boids {
    /// Least squares for the weights, at each of a grid of the two fractions.
    pub(crate) fn fit(dataset: &Dataset) -> Self {
        let attempt = |(separation_fraction, min_distance_fraction)| {
            let boids = Self { weights: DVec3::ZERO, separation_fraction, min_distance_fraction };
            let (mut normal, mut pull) = (DMat3::ZERO, DVec3::ZERO);
            for sample in dataset.fitted() {
                let contract = boids.contract(sample, dataset.radius);
                normal += contract.transpose() * contract;
                pull += contract.transpose() * sample.output.as_dvec3();
            }
            // A term that no example has gets the weight zero.
            let weights = (normal + DMat3::from_diagonal(1e-9 * normal.diagonal() + 1e-60)).inverse() * pull;
            (weights.dot(pull), Self { weights, ..boids })
        };
        let grid = (1..=20).flat_map(|step| [0.02, 0.05, 0.1, 0.2].map(|nearest| (f64::from(step) / 20.0, nearest)));
        let first = attempt((0.25, 0.05));
        grid.map(attempt).fold(first, |best, other| if other.0 > best.0 { other } else { best }).1
    }

    /// What each weight multiplies, as far as it could be seen.
    fn contract(&self, sample: &TrainingExample, radius: f32) -> DMat3 {
        let (mut contract, count) = ([Vec3::ZERO; 3], sample.others.len() as f32);
        for other in &sample.others {
            let q = other.offset.length();
            if q < self.separation_fraction as f32 {
                contract[0] -= other.offset / (radius * q.max(self.min_distance_fraction as f32).powi(2));
            }
            contract[1] += other.relative_velocity / count;
            contract[2] += other.offset * radius / count;
        }
        DMat3::from_cols_array_2d(&contract.map(|term| sample.seen(term).as_dvec3().to_array()))
    }

    pub(crate) fn predict(&self, sample: &TrainingExample, radius: f32) -> Vec3 {
        (self.contract(sample, radius) * self.weights).as_vec3()
    }
}
