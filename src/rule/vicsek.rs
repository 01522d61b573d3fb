//! The model of Vicsek, Czirók, Ben-Jacob, Cohen and Shochet.

use std::f64::consts::TAU;

use glam::{DVec2, DVec3, Vec3};

use super::{Neighbour, ReferenceStep, Rule, RuleContext, RuleOutput, radius_key};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::{NON_NEGATIVE, SettingsError, number, settings};
use crate::random::Mulberry32;

settings! {
    /// The Vicsek model:
    ///
    /// ```text
    /// heading = angle(v_i / |v_i| + SUM v_j / |v_j|) + uniform in [-noise / 2, noise / 2]
    /// v = speed * (cos heading, sin heading)
    /// ```
    ///
    /// If the sum is zero, its angle is taken to be zero.
    pub struct Vicsek(keys, scene: &RuleContext) {
        /// How far a particle sees.
        pub radius: f64 = radius_key(1.0 / 32.0),
        /// Every particle's speed.
        pub speed: f64 = number(NON_NEGATIVE).or(0.2).slider_range(0.0, 1.0),
        /// The width of each step's random turn, in radians.
        pub noise: f64 = number([0.0, 1e3]).or(1.0).slider_range(0.0, TAU),
    }
}

impl Rule for Vicsek {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/vicsek.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn output(&self) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn initial_speed(&self) -> Option<f32> {
        Some(self.speed as f32)
    }

    fn check(&self, scene: &RuleContext) -> Result<(), SettingsError> {
        if scene.axes != 2 {
            return Err(SettingsError::new("world.size", "has 3 axes, and Vicsek's model is flat"));
        }
        Ok(())
    }

    fn reference(&self, step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let velocities = neighbours.iter().map(|other| other.velocity).chain([Vec3::from(me.velocity).as_dvec3()]);
        let sum: DVec3 = velocities.map(DVec3::normalize_or_zero).sum();
        let draw = Mulberry32::stream(step.seed, me.id, step.steps_done as u32 + 1).unit();
        let heading = sum.truncate().to_angle() + self.noise * (f64::from(draw) - 0.5);
        Some((self.speed * DVec2::from_angle(heading)).extend(0.0))
    }
}
