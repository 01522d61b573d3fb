//! Forces that combine with any rule.
//!
//! ```text
//! a = gravity + wind * sin(2 pi t / wind_period) - drag * v + curl noise
//!   + SUM over attractors of strength * d / max(|d|, min_distance)^3
//! ```
//!
//! The noise is a sum of plane waves ("eddies"), each of which pushes at right angles to its own direction. It is
//! therefore the curl of a smooth potential and has no divergence: it stirs the particles without making them
//! cluster.

use std::f64::consts::TAU;

use glam::{DVec3, Vec3};

use super::World;
use crate::gpu::shared_struct;
use crate::random::Mulberry32;
use crate::settings::{MAX_ATTRACTORS, Settings, to_vec3};

const EDDIES: usize = 16;
/// One full turn, in the fixed-point unit of a `u32` phase.
const TURN: f64 = (1_u64 << 32) as f64;

shared_struct! {
    pub(crate) struct Attractor {
        position: Vec3,
        strength: f32,
        min_distance: f32,
        follows: u32,
    }
}

shared_struct! {
    pub(crate) struct Eddy {
        wave: Vec3,
        phase: u32,
        push: Vec3,
        rate: u32,
    }
}

shared_struct! {
    /// `Forces` in `wgsl/engine/forces.wgsl`.
    pub(crate) struct Forces {
        gravity: Vec3,
        drag: f32,
        wind: Vec3,
        wind_rate: u32,
        wind_phase: u32,
        attractor_count: u32,
        eddy_count: u32,
        is_active: u32,
        attractors: [Attractor; MAX_ATTRACTORS],
        eddies: [Eddy; EDDIES],
    }
}

impl Forces {
    pub(super) fn new(settings: &Settings, world: &World) -> Self {
        let given = &settings.forces;
        let has_gusts = given.wind_period > 0.0;
        let no_forces = Self {
            wind_rate: if has_gusts { phase(settings.motion.dt / given.wind_period) } else { 0 },
            // A steady wind stays at the peak of its sine.
            wind_phase: if has_gusts { 0 } else { phase(0.25) },
            ..Self::default()
        };
        let mut forces = Self {
            gravity: to_vec3(given.gravity),
            drag: given.drag as f32,
            wind: to_vec3(given.wind),
            attractor_count: settings.attractors.len() as u32,
            ..no_forces
        };
        for (slot, attractor) in forces.attractors.iter_mut().zip(&settings.attractors) {
            *slot = Attractor {
                position: to_vec3(attractor.position),
                strength: attractor.strength as f32,
                min_distance: attractor.min_distance as f32,
                follows: attractor.follow.into(),
            };
        }
        if given.curl > 0.0 {
            let mut random = Mulberry32::stream(settings.seed, 0, 0);
            forces.eddies = std::array::from_fn(|index| Eddy::new(settings, world, index, &mut random));
            forces.eddy_count = EDDIES as u32;
        }
        forces.is_active = (forces != no_forces).into();
        forces
    }

    /// The CPU reference of `wgsl/engine/forces.wgsl`. `toward` gives the offset from the particle to a point.
    pub(crate) fn reference(
        &self,
        steps_done: u64,
        [x, v, pointer]: [DVec3; 3],
        toward: impl Fn(DVec3) -> DVec3,
    ) -> DVec3 {
        let oscillation = |phase: u32, rate: u32, turns: f64| {
            let current_phase = phase.wrapping_add(rate.wrapping_mul(steps_done as u32));
            (TAU * (f64::from(current_phase) / TURN + turns)).sin()
        };
        let pull = |attractor: &Attractor| {
            let offset = toward(if attractor.follows == 1 { pointer } else { attractor.position.as_dvec3() });
            f64::from(attractor.strength) * offset / offset.length().max(attractor.min_distance.into()).powi(3)
        };
        let stir = |eddy: &Eddy| eddy.push.as_dvec3() * oscillation(eddy.phase, eddy.rate, eddy.wave.as_dvec3().dot(x));
        let wind = self.wind.as_dvec3() * oscillation(self.wind_phase, self.wind_rate, 0.0);
        let drag = f64::from(self.drag) * v;
        let attraction: DVec3 = self.attractors[..self.attractor_count as usize].iter().map(pull).sum();
        let curl_noise: DVec3 = self.eddies.iter().map(stir).sum();
        self.gravity.as_dvec3() + wind - drag + attraction + curl_noise
    }
}

impl Eddy {
    /// Makes one of the waves. They span three octaves. Shorter waves are weaker and change faster.
    fn new(settings: &Settings, world: &World, index: usize, random: &mut Mulberry32) -> Self {
        let given = &settings.forces;
        let frequency = |index: usize| 8_f32.powf(index as f32 / EDDIES as f32);
        let weight = |index: usize| frequency(index).powf(-1.0 / 3.0);
        // Dividing by this gives the sum of the waves a root mean square of 1.
        let total = (0..EDDIES).map(|index| weight(index).powi(2) / 2.0).sum::<f32>().sqrt();
        // In 2D, steps of the golden angle spread the directions evenly.
        let flat = glam::Vec2::from_angle(2.399_963 * index as f32 + 0.3 * random.signed()).extend(0.0);
        let direction = if world.axes == 2 { flat } else { random.direction(3) };
        let mut wave = direction * frequency(index) / given.curl_size as f32;
        if world.wraps() {
            // A whole number of waves fits the world, so the noise has no seam.
            let divisor = if world.axes == 2 { world.size.with_z(1.0) } else { world.size };
            wave = (wave * world.size).round() / divisor;
        }
        let axis = if world.axes == 2 { Vec3::Z } else { random.direction(3) };
        let across = wave.cross(axis).normalize_or_zero();
        let turns_at_rest = random.signed() * frequency(index).powf(2.0 / 3.0) / given.curl_period as f32;
        let turns = turns_at_rest - wave.dot(to_vec3(given.curl_drift));
        Self {
            wave,
            phase: random.bits(),
            push: across * given.curl as f32 * weight(index) / total,
            rate: phase(f64::from(turns) * settings.motion.dt),
        }
    }
}

/// Converts turns to a fixed-point phase, which wraps exactly however long the run is.
fn phase(turns: f64) -> u32 {
    (turns.rem_euclid(1.0) * TURN).round() as u64 as u32
}
