//! The rule that does nothing.

use glam::DVec3;

use super::{Neighbour, NeighbourAttributes, Rule};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::settings::{KeyInfo, Values};

/// `a = 0`. Particles feel only the forces outside the rule, and no grid is built.
#[derive(Debug)]
pub(super) struct Nothing;

impl Rule for Nothing {
    fn name(&self) -> &'static str {
        "none"
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        Vec::new()
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/none.wgsl"))
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::None
    }

    fn reference(&self, _values: &Values, _steps_done: u64, _me: &Particle, _neighbours: &[Neighbour]) -> DVec3 {
        DVec3::ZERO
    }
}
