//! Makes training examples from recorded positions.
//!
//! Velocities are backward differences and accelerations are second differences, which exactly inverts the engine's
//! integration. Where a speed limit was active, only the acceleration across the heading is used. A recording that is
//! noisy or has too few frames is read through [windows](super::window) instead.

use std::ops::Range;

use glam::{DVec3, Vec3};

use super::{Dataset, TrainingExample, window};
use crate::engine::{World, reference};
use crate::random::Mulberry32;
use crate::rule::replay::Recording;
use crate::rule::{Arena, Neighbour};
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
/// If more of the speeds than this are at a limit, the whole acceleration is used. Nothing else would rule out a force
/// that cancels the velocity, which has no error across the next heading.
const MAX_SHARE_AT_LIMIT: f32 = 0.95;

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
    pub(super) options: MotionOptions,
    /// An acceleration spans this many frames to each side. At 0 it is the exact inverse of one step.
    pub(crate) window: usize,
    pub(crate) arena: Arena,
    /// The lowest and the highest corner of the world, if it does not wrap.
    pub(crate) corners: [DVec3; 2],
    /// The minimum and maximum speed, where the recording shows such a limit.
    pub(crate) limits: [Option<f32>; 2],
    /// Whether nearly every speed is at one of those limits.
    is_always_limited: bool,
    /// The 1st and 99th percentiles of the speed.
    pub(crate) speed_percentiles: [f32; 2],
}

/// One particle at one moment.
pub(super) struct Sighting {
    /// The index of its position in the recording, at the frame that the example belongs to.
    pub(super) index: usize,
    pub(super) position: DVec3,
    pub(super) velocity: Vec3,
}

impl Motion {
    pub(crate) fn new(origin: &str, mut recording: Recording, options: MotionOptions) -> Result<Self> {
        let boundary = if options.wrap.is_some() { Boundary::Wrap } else { Boundary::Open };
        let world = World { axes: recording.axes, size: options.wrap.unwrap_or_default(), boundary };
        if let Some(size) = options.wrap {
            let size = size.with_z(if world.axes == 2 { 1.0 } else { size.z }).as_dvec3();
            recording.positions.iter_mut().for_each(|position| *position = position.rem_euclid(size));
        }
        let corners = recording.bounds();
        let mut motion = Self {
            recording,
            world,
            options,
            window: 0,
            arena: Arena::None,
            corners,
            limits: [None; 2],
            is_always_limited: false,
            speed_percentiles: [0.0; 2],
        };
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
        let limited = speeds.iter().filter(|&&speed| motion.is_at_limit(speed)).count();
        motion.is_always_limited = limited as f32 > MAX_SHARE_AT_LIMIT * speeds.len() as f32;
        Ok(motion)
    }

    fn is_at_limit(&self, speed: f32) -> bool {
        self.limits.iter().flatten().any(|limit| (speed / limit - 1.0).abs() < 2.0 * LIMIT_TOLERANCE)
    }

    /// Makes the world the smallest that holds an arena of this shape around all the positions.
    pub(crate) fn set_arena(&mut self, arena: Arena) {
        let [low, high] = if arena == Arena::Round { self.recording.bounds_of_ball() } else { self.recording.bounds() };
        let min_size = DVec3::splat(self.options.radius.into()).with_z(if self.world.axes == 2 {
            0.0
        } else {
            self.options.radius.into()
        });
        self.corners = [low, high.max(low + min_size)];
        self.arena = arena;
    }

    pub(super) fn offset(&self, from: usize, to: usize) -> DVec3 {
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
    pub(super) fn indices(&self, frame: usize) -> Range<usize> {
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

    pub(crate) fn dataset(&self, origin: &str, seed: u32) -> Dataset {
        self.sampled_dataset(origin, MAX_SAMPLES, seed)
    }

    pub(super) fn sampled_dataset(&self, origin: &str, max_samples: usize, seed: u32) -> Dataset {
        let mut by_frame = self.examples_by_frame(max_samples, seed);
        hold_out_last_frames(&mut by_frame);
        let mut samples: Vec<_> = by_frame.into_iter().flatten().collect();
        if self.window > 0 {
            window::sharpen(&mut samples);
        }
        let has_wall = self.arena != Arena::None;
        let empty = Dataset::new(origin, self.world.axes, self.options.radius);
        Dataset { samples, has_wall, types: 1 + u32::from(has_wall), ..empty }
    }

    /// A particle that is seen in three frames in a row gives an example. If there are too many, they are sampled.
    pub(super) fn examples_by_frame(&self, max_samples: usize, seed: u32) -> Vec<Vec<TrainingExample>> {
        let Recording { positions, particles: width, .. } = &self.recording;
        let frames = 1..self.recording.frames() - 1;
        let usable = |frame: usize| self.moving(frame).filter(|index| positions[index + width].is_finite());
        let usable_count: usize = frames.clone().map(|frame| usable(frame).count()).sum();
        let max_together = frames.clone().map(|frame| self.moving(frame).count()).fold(1, usize::max);
        let share = max_samples.min(MAX_PAIRS / max_together) as f32 / usable_count as f32;

        let mut random = Mulberry32::stream(seed, 2, 0);
        let examples = |frame: usize| {
            let sampled: Vec<_> = usable(frame).filter(|_| random.unit() < share).collect();
            match self.window {
                _ if sampled.is_empty() => Vec::new(),
                0 => self.exact_examples(frame, &sampled),
                window => self.window_examples(frame, &sampled, window),
            }
        };
        frames.map(examples).collect()
    }

    /// The examples of the particles at `indices`, which must all be in `frame`.
    fn exact_examples(&self, frame: usize, indices: &[usize]) -> Vec<TrainingExample> {
        let sighting =
            |index| Sighting { index, position: self.recording.positions[index], velocity: self.velocity(index) };
        let all: Vec<_> = self.moving(frame).map(sighting).collect();
        let example = |&index: &usize| {
            let next_velocity = self.velocity(index + self.recording.particles);
            let is_limited = self.is_at_limit(next_velocity.length()) && !self.is_always_limited;
            TrainingExample {
                output: (next_velocity - self.velocity(index)) * self.options.fps,
                hidden_direction: if is_limited { next_velocity.normalize_or_zero() } else { Vec3::ZERO },
                ..self.example(&sighting(index), &all)
            }
        };
        indices.iter().map(example).collect()
    }

    /// What `me` sees among `all` the particles of its moment. The output is left at zero.
    pub(super) fn example(&self, me: &Sighting, all: &[Sighting]) -> TrainingExample {
        let radius = f64::from(self.options.radius);
        let neighbour = |other: &Sighting| {
            let offset = reference::offset(&self.world, me.position, other.position);
            let is_near = other.index != me.index && offset.length_squared() < radius * radius;
            is_near.then(|| Neighbour { offset, velocity: other.velocity.as_dvec3(), ..Neighbour::default() })
        };
        let [low, high] = self.corners;
        let wall = self.arena.wall(high - low, me.position - low, radius, 1);
        let neighbours: Vec<_> = all.iter().filter_map(neighbour).chain(wall).collect();
        let me = Particle { velocity: me.velocity.into(), ..Particle::default() };
        TrainingExample::new(&me, &neighbours, self.options.radius, Vec3::ZERO)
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
