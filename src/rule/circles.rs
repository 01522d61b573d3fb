//! The circles benchmark of FLAME GPU.

use glam::DVec3;

use super::{Neighbour, Opening, Output, Rule, Sight};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::param::{Param, Values};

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

    fn params(&self, _given: &Values) -> Vec<Param> {
        vec![super::radius(2.0)]
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/circles.wgsl"))
    }

    fn sight(&self) -> Sight {
        Sight::Species
    }

    fn output(&self, _values: &Values) -> Output {
        Output::Velocity
    }

    fn ignores_coincident(&self) -> bool {
        true
    }

    fn opening(&self) -> Opening {
        Opening::Nothing
    }

    #[expect(clippy::approx_constant, reason = "the benchmark defines its force with 3.141")]
    fn twin(&self, values: &Values, _steps_done: u64, _me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let radius = values.number("rule.radius");
        let apart: Vec<_> = neighbours.iter().map(|other| other.offset).filter(|&d| d != DVec3::ZERO).collect();
        let pull = |d: &DVec3| 0.05 * (-2.0 * 3.141 * d.length() / radius).sin() * d.normalize();
        apart.iter().map(pull).sum::<DVec3>() / apart.len().max(1) as f64
    }
}
