//! The circles benchmark of FLAME GPU.

use glam::DVec3;

use super::{InitialState, Neighbour, NeighbourAttributes, ReferenceStep, Rule, RuleContext, RuleOutput, radius_key};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::settings;

settings! {
    /// The circles benchmark of FLAME GPU, which is meant for `dt = 1`. With `d` the offset to a
    /// neighbour and `r` its length:
    ///
    /// ```text
    /// v = MEAN over r > 0 of 0.05 * sin(-2 * 3.141 * r / radius) * d / r
    /// ```
    pub struct Circles(keys, scene: &RuleContext) {
        /// How far a particle sees.
        pub radius: f64 = radius_key(2.0),
    }
}

impl Rule for Circles {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/circles.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Species
    }

    fn output(&self) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn is_flat(&self) -> bool {
        true
    }

    fn visits_itself(&self) -> bool {
        true
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Nothing
    }

    #[expect(clippy::approx_constant, reason = "the benchmark defines its force with 3.141")]
    fn reference(&self, _step: &ReferenceStep, _me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let offsets: Vec<_> = neighbours.iter().map(|other| other.offset).filter(|&d| d != DVec3::ZERO).collect();
        let pull = |d: &DVec3| 0.05 * (-2.0 * 3.141 * d.length() / self.radius).sin() * d.normalize();
        Some(offsets.iter().map(pull).sum::<DVec3>() / offsets.len().max(1) as f64)
    }
}
