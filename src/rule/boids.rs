//! Reynolds' boids.

use glam::{DVec3, Vec3};

use super::{Neighbour, ReferenceStep, Rule, RuleContext, radius_key};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::{ANY, number, settings};

settings! {
    /// Reynolds' boids. With `d` the offset to a neighbour and `r` its length:
    ///
    /// ```text
    /// a = separation * SUM over r < separation_fraction * radius of -d / max(r, min_distance_fraction * radius)^2
    ///   + alignment  * MEAN (v_j - v_i)
    ///   + cohesion   * MEAN d
    /// ```
    pub struct Boids(keys, scene: &RuleContext) {
        /// How far a particle sees.
        pub radius: f64 = radius_key(1.0 / 32.0),
        /// The strength of the push away from neighbours that are too near.
        pub separation: f64 = number(ANY).or(0.003125).slider_range(0.0, 0.008),
        /// How quickly a boid matches its neighbours' mean velocity.
        pub alignment: f64 = number(ANY).or(12.0).slider_range(0.0, 24.0),
        /// The pull toward the neighbours' centre.
        pub cohesion: f64 = number(ANY).or(16.0).slider_range(0.0, 60.0),
        /// A neighbour is too near within this fraction of the radius.
        pub separation_fraction: f64 = number([0.0, 1.0]).or(0.25),
        /// The push stops growing within this fraction of the radius.
        pub min_distance_fraction: f64 = number([1e-6, 1.0]).or(0.05).slider_range(0.01, 0.5),
    }
}

impl Rule for Boids {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/boids.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn visits_itself(&self) -> bool {
        true
    }

    fn is_flat(&self) -> bool {
        true
    }

    fn reference(&self, _step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let too_near = self.separation_fraction * self.radius;
        let min_distance = self.min_distance_fraction * self.radius;
        let own_velocity = Vec3::from(me.velocity).as_dvec3();
        let mut acceleration = DVec3::ZERO;
        for other in neighbours {
            let distance = other.offset.length();
            if distance < too_near {
                acceleration -= self.separation * other.offset / distance.max(min_distance).powi(2);
            }
            let follow = self.alignment * (other.velocity - own_velocity) + self.cohesion * other.offset;
            acceleration += follow / neighbours.len() as f64;
        }
        Some(acceleration)
    }
}
