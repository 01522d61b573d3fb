//! The rule that does nothing.

use glam::DVec3;

use super::{Neighbour, ReferenceStep, Rule, RuleContext};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::settings;

settings! {
    /// `a = 0`. Particles feel only the forces outside the rule, and no grid is built.
    pub struct NoRule(keys, scene: &RuleContext) {}
}

impl Rule for NoRule {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/none.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        None
    }

    fn reference(&self, _step: &ReferenceStep, _me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        Some(DVec3::ZERO)
    }
}
