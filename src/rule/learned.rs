//! A rule whose weights were learned. `src/nn/interaction.rs` has the formula.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{Neighbour, NeighbourAttributes, ReferenceStep, Rule, RuleContext, RuleKeys, RuleOutput, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, shared_struct, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{HasNumbers, Number, SettingsError, number, path, settings};
use crate::nn::interaction::{Interaction, NeighbourInput};

settings! {
    /// The keys of a learned rule.
    pub struct LearnedSettings(keys, scene: &RuleContext) {
        /// A weight file from `train rule`, which the viewer watches. Without one, a network is trained on the
        /// default boids.
        pub weights: Option<PathBuf> = path(),
        /// Scales the rule to this radius. By default, it has the radius that it was trained with.
        pub radius: Option<f64> = number(LENGTH_RANGE).slider_range(1.0 / 128.0, 3.0 / 32.0),
    }
}

impl RuleKeys for LearnedSettings {
    fn reads(&self) -> Option<NeighbourAttributes> {
        Some(NeighbourAttributes::Velocities)
    }

    fn stated_radius(&self) -> Option<f64> {
        self.radius
    }

    fn stated_species(&self) -> Option<u32> {
        None
    }
}

shared_struct! {
    /// `Scales` in `wgsl/rule/learned.wgsl`. The network's inputs and output have no units.
    struct Scales {
        per_radius: f32,
        per_speed: f32,
        strength: f32,
    }
}

/// A learned rule with its weights.
#[derive(Debug)]
pub(crate) struct Learned {
    network: Arc<Interaction>,
    radius: f64,
}

impl Learned {
    /// The rule for a world with this many `axes`. Without a `radius`, it keeps the one that it was trained with.
    pub(crate) fn new(network: Arc<Interaction>, radius: Option<f64>, axes: usize) -> Result<Self, SettingsError> {
        if network.design.axes != axes {
            let cause = format!("has {axes} axes, and the weights were trained with {}", network.design.axes);
            return Err(SettingsError::new("world.size", cause));
        }
        Ok(Self { radius: radius.unwrap_or(network.radius.into()), network })
    }
}

impl HasNumbers for Learned {
    fn numbers(&self) -> Vec<(String, Number)> {
        vec![("radius".to_owned(), Number::Float(self.radius as f32))]
    }
}

impl Rule for Learned {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        self.network.design.add_to(shader).with(wgsl!("nn/knots_workgroup.wgsl")).with(wgsl!("rule/learned.wgsl"))
    }

    fn stages_tables(&self) -> bool {
        true
    }

    /// A software adapter is faster with one at a time.
    fn batch(&self, gpu: &Gpu) -> u32 {
        match self.network.design.gated {
            _ if gpu.is_software() => 1,
            true => 2,
            false => 4,
        }
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn species(&self) -> Option<u32> {
        Some(self.network.design.types).filter(|&types| types > 1)
    }

    fn work(&self) -> f64 {
        if self.network.design.gated { 16.0 } else { 4.0 }
    }

    fn output(&self) -> RuleOutput {
        if self.network.sets_velocity { RuleOutput::Velocity } else { RuleOutput::Acceleration }
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        let scales = Scales {
            per_radius: (self.radius as f32).recip(),
            per_speed: self.network.speed.recip(),
            strength: self.network.strength,
        };
        vec![Table::new("model", &self.network.packed()), Table::shared("scales", scales)]
    }

    fn reference(&self, _step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let network = &self.network;
        let velocity = Vec3::from(me.velocity) / network.speed;
        let input = |other: &Neighbour| NeighbourInput {
            offset: (other.offset / self.radius).as_vec3(),
            species: other.species,
            relative_velocity: other.velocity.as_vec3() / network.speed - velocity,
        };
        let inputs: Vec<_> = neighbours.iter().map(input).collect();
        Some((network.strength * network.evaluate(velocity, me.species, &inputs)).as_dvec3())
    }
}
