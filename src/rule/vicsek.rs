//! The model of Vicsek, Czirók, Ben-Jacob, Cohen and Shochet.

use glam::{DVec2, DVec3, Vec3};

use super::{Neighbour, NeighbourAttributes, Rule, RuleOutput};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::random::Mulberry32;
use crate::settings::{KeyInfo, LARGE, SettingsError, Values};

/// ```text
/// heading = angle(v_i / |v_i| + SUM v_j / |v_j|) + uniform in [-noise / 2, noise / 2]
/// v = speed * (cos heading, sin heading)
/// ```
///
/// If the sum is zero, its angle is too.
#[derive(Debug)]
pub(super) struct Vicsek;

impl Rule for Vicsek {
    fn name(&self) -> &'static str {
        "vicsek"
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        vec![
            super::radius(1.0 / 32.0),
            KeyInfo::number("rule.speed", 0.2, [0.0, LARGE], "Every particle's speed.").useful(0.0, 1.0),
            KeyInfo::number("rule.noise", 1.0, [0.0, 1e3], "The width of each step's random turn, in radians.")
                .useful(0.0, std::f64::consts::TAU),
        ]
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("rule/vicsek.wgsl"))
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Velocities
    }

    fn output(&self, _values: &Values) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn initial_speed(&self, values: &Values) -> Option<f32> {
        Some(values.float("rule.speed"))
    }

    fn complete(&self, values: &mut Values) -> Result<(), SettingsError> {
        if values.axes() == 2 {
            Ok(())
        } else {
            Err(SettingsError::new("world.size", "has 3 axes, and Vicsek's model is flat"))
        }
    }

    fn reference(&self, values: &Values, steps_done: u64, me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let velocities = neighbours.iter().map(|other| other.velocity).chain([Vec3::from(me.velocity).as_dvec3()]);
        let sum: DVec3 = velocities.map(DVec3::normalize_or_zero).sum();
        let draw = Mulberry32::stream(values.number("seed") as u32, me.id, steps_done as u32 + 1).unit();
        let heading = sum.truncate().to_angle() + values.number("rule.noise") * (f64::from(draw) - 0.5);
        (values.number("rule.speed") * DVec2::from_angle(heading)).extend(0.0)
    }
}
