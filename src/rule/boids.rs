//! Reynolds' boids.

use glam::{DVec3, Vec3};

use super::{MAX_BATCH, Neighbour, ReferenceStep, Rule, RuleContext, radius_key};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::{ANY, number, settings, whole};

/// The most that `nearest` may be. Each thread keeps that many neighbours.
const MAX_NEAREST: u32 = 64;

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
        /// A boid only follows this many of the nearest within the radius. At 0 it follows them all.
        pub nearest: u32 = whole([0, MAX_NEAREST]).or(0).slider_range(0.0, 32.0),
    }
}

impl Rule for Boids {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        if self.nearest == 0 {
            return shader.with(wgsl!("rule/boids.wgsl"));
        }
        let is_of_fold = |name: &str| ["Fold", "start", "visit", "finish"].contains(&name);
        let boids = wgsl!("rule/boids.wgsl").with_names(|name| is_of_fold(name).then(|| format!("boids_{name}")));
        shader.constant("NEAREST", format!("{}u", self.nearest)).with(boids).with(wgsl!("rule/nearest.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn visits_itself(&self) -> bool {
        self.nearest == 0
    }

    fn is_flat(&self) -> bool {
        self.nearest == 0
    }

    fn batch(&self, _gpu: &Gpu) -> u32 {
        if self.nearest == 0 { MAX_BATCH } else { 1 }
    }

    fn work(&self) -> f64 {
        1.0 + f64::from(self.nearest) / 2.0
    }

    fn reference(&self, _step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let too_near = self.separation_fraction * self.radius;
        let min_distance = self.min_distance_fraction * self.radius;
        let own_velocity = Vec3::from(me.velocity).as_dvec3();
        let mut acceleration = DVec3::ZERO;
        let mut neighbours = neighbours.to_vec();
        if self.nearest > 0 {
            neighbours
                .sort_by(|a, b| a.offset.length_squared().total_cmp(&b.offset.length_squared()).then(a.id.cmp(&b.id)));
            neighbours.truncate(self.nearest as usize);
        }
        for other in &neighbours {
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
