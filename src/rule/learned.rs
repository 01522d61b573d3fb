//! A rule whose weights were learned. `src/nn/interaction.rs` has the formula.

use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{Neighbour, NeighbourAttributes, Rule, RuleOutput, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, shared_struct, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::nn::interaction::{Interaction, NeighbourInput};
use crate::settings::{KeyInfo, KeyKind, SettingsError, Values};

shared_struct! {
    struct Scales {
        per_radius: f32,
        per_speed: f32,
        strength: f32,
    }
}

/// A scene names its weights, and a simulation loads or trains them and fills them in.
#[derive(Debug, Default)]
pub(crate) struct Learned(pub(crate) Option<Arc<Interaction>>);

impl Learned {
    pub(crate) const NAME: &str = "learned";
}

impl Rule for Learned {
    fn name(&self) -> &'static str {
        Self::NAME
    }

    fn params(&self, _given: &Values) -> Vec<KeyInfo> {
        vec![
            KeyInfo::new(
                "rule.weights",
                KeyKind::Path,
                "A file from `train rule`, which the viewer watches. Without one, the default boids are learned.",
            ),
            KeyInfo::new(
                "rule.radius",
                KeyKind::Number(LENGTH_RANGE),
                "Stretches the rule to this radius. By default, the one that it was trained with.",
            )
            .useful(1.0 / 128.0, 3.0 / 32.0),
        ]
    }

    fn complete(&self, values: &mut Values) -> Result<(), SettingsError> {
        let Some(rule) = &self.0 else { return Ok(()) };
        if rule.design.axes != values.axes() {
            return Err(SettingsError::new(
                "world.size",
                format!("has {} axes, and the weights were trained with {}", values.axes(), rule.design.axes),
            ));
        }
        values.0.entry("rule.radius".to_owned()).or_insert(f64::from(rule.radius).into());
        values.0.remove("rule.types");
        if rule.design.types > 1 {
            values.set("rule.types", rule.design.types);
        }
        Ok(())
    }

    fn add_to(&self, shader: Shader, _values: &Values, _gpu: &Gpu) -> Shader {
        self.0.iter().fold(shader, |shader, rule| rule.design.add_to(shader).with(wgsl!("rule/learned.wgsl")))
    }

    fn work(&self) -> f64 {
        if self.0.as_ref().is_some_and(|rule| rule.design.gated) { 16.0 } else { 4.0 }
    }

    fn neighbour_attributes(&self) -> NeighbourAttributes {
        NeighbourAttributes::Velocities
    }

    fn output(&self, _values: &Values) -> RuleOutput {
        if self.0.as_ref().is_some_and(|rule| rule.sets_velocity) {
            RuleOutput::Velocity
        } else {
            RuleOutput::Acceleration
        }
    }

    fn tables(&self, values: &Values, _gpu: &Gpu) -> Vec<Table> {
        let Some(rule) = &self.0 else { return Vec::new() };
        let scales = Scales {
            per_radius: values.float("rule.radius").recip(),
            per_speed: rule.speed.recip(),
            strength: rule.strength,
        };
        vec![Table::new("model", &rule.packed()), Table::shared("scales", scales)]
    }

    fn reference(&self, values: &Values, _steps_done: u64, me: &Particle, neighbours: &[Neighbour]) -> DVec3 {
        let Some(rule) = &self.0 else { return DVec3::NAN };
        let velocity = Vec3::from(me.velocity) / rule.speed;
        let input = |other: &Neighbour| NeighbourInput {
            offset: (other.offset / values.number("rule.radius")).as_vec3(),
            species: other.species,
            relative_velocity: other.velocity.as_vec3() / rule.speed - velocity,
        };
        (rule.strength * rule.answer(velocity, me.species, &neighbours.iter().map(input).collect::<Vec<_>>()))
            .as_dvec3()
    }
}
