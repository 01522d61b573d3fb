//! Reynolds' boids.

use glam::{DVec3, Vec3};

use super::{Neighbour, NeighbourAttributes, Rule};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::settings::{KeyInfo, LARGE, Values};

/// ```text
/// a = separation * SUM over r < separation_fraction * radius of -d / max(r, min_distance_fraction * radius)^2
///   + alignment  * MEAN (v_j - v_i)
///   + cohesion   * MEAN d
/// ```
#[derive(Debug)]
pub(super) struct Boids;

impl Rule for Boids {
    fn name(&self) -> &'static str {
        "boids"
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        let any = [-LARGE, LARGE];
        vec![
            super::radius(1.0 / 32.0),
            KeyInfo::number("rule.separation", 0.003125, any, "The push away from neighbours that are too near.")
                .useful(0.0, 0.008),
            KeyInfo::number("rule.alignment", 12.0, any, "How fast a boid takes on its neighbours' mean velocity.")
                .useful(0.0, 24.0),
            KeyInfo::number("rule.cohesion", 16.0, any, "The pull toward the neighbours' centre.").useful(0.0, 60.0),
            KeyInfo::number("rule.separation_fraction", 0.25, [0.0, 1.0], "How near is too near, in radii."),
            KeyInfo::number(
                "rule.min_distance_fraction",
                0.05,
                [1e-6, 1.0],
                "The push stops growing this near, in radii.",
            )
            .useful(0.01, 0.5),
        ]
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/boids.wgsl"))
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Velocities
    }

    fn reference(&self, values: &Values, _steps_done: u64, me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let radius = values.number("rule.radius");
        let personal_space = values.number("rule.separation_fraction") * radius;
        let nearest = values.number("rule.min_distance_fraction") * radius;
        let own_velocity = Vec3::from(me.velocity).as_dvec3();
        let pull = |other: &Neighbour| {
            let r = other.offset.length();
            let push = if r < personal_space { -other.offset / r.max(nearest).powi(2) } else { DVec3::ZERO };
            let follow = values.number("rule.alignment") * (other.velocity - own_velocity)
                + values.number("rule.cohesion") * other.offset;
            values.number("rule.separation") * push + follow / neighbours.len() as f64
        };
        neighbours.iter().map(pull).sum()
    }
}
