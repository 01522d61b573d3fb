//! The circles benchmark of FLAME GPU.

use glam::DVec3;

use super::{InitialState, Neighbour, NeighbourAttributes, Rule, RuleOutput};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::settings::{KeyInfo, Values};

/// ```text
/// v = MEAN over r > 0 of 0.05 * sin(-2 * 3.141 * r / radius) * d / r
/// ```
///
/// It is meant for `dt = 1`.
#[derive(Debug)]
pub(super) struct Circles;

impl Rule for Circles {
    fn name(&self) -> &'static str {
        "circles"
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        vec![super::radius(2.0)]
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/circles.wgsl"))
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Species
    }

    fn output(&self, _values: &Values) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn ignores_coincident(&self) -> bool {
        true
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Nothing
    }

    #[expect(clippy::approx_constant, reason = "the benchmark defines its force with 3.141")]
    fn reference(&self, values: &Values, _steps_done: u64, _me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let radius = values.number("rule.radius");
        let apart: Vec<_> = neighbours.iter().map(|other| other.offset).filter(|&d| d != DVec3::ZERO).collect();
        let pull = |d: &DVec3| 0.05 * (-2.0 * 3.141 * d.length() / radius).sin() * d.normalize();
        apart.iter().map(pull).sum::<DVec3>() / apart.len().max(1) as f64
    }
}
