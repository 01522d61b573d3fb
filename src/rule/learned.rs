//! A rule whose weights were learned. `src/nn/interaction.rs` and `src/nn/deep_sets.rs` have the formulas.

use std::path::PathBuf;
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{Neighbour, NeighbourAttributes, ReferenceStep, Rule, RuleContext, RuleKeys, RuleOutput, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, shared_struct, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{HasNumbers, Number, SettingsError, number, path, settings};
use crate::nn::interaction::NeighbourInput;
use crate::nn::{DeepSets, Network, RuleModel, RuleScales};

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
    /// `Scales` in `wgsl/rule/scales.wgsl`.
    struct Scales {
        per_radius: f32,
        per_speed: f32,
        strength: f32,
        max_output: f32,
    }
}

/// A learned rule with its weights.
#[derive(Debug)]
pub(crate) struct Learned {
    model: Arc<RuleModel>,
    radius: f64,
}

impl Learned {
    /// The rule for a world with this many `axes`. Without a `radius`, it keeps the one that it was trained with.
    pub(crate) fn new(model: Arc<RuleModel>, radius: Option<f64>, axes: usize) -> Result<Self, SettingsError> {
        if model.axes() != axes {
            let cause = format!("has {axes} axes, and the weights were trained with {}", model.axes());
            return Err(SettingsError::new("world.size", cause));
        }
        Ok(Self { radius: radius.unwrap_or(model.scales().radius.into()), model })
    }
}

impl HasNumbers for Learned {
    fn numbers(&self) -> Vec<(String, Number)> {
        vec![("radius".to_owned(), Number::Float(self.radius as f32))]
    }
}

impl Rule for Learned {
    fn add_to(&self, shader: Shader, gpu: &Gpu) -> Shader {
        let shader = shader.with(wgsl!("rule/scales.wgsl"));
        match &*self.model {
            RuleModel::Spline(rule) => {
                rule.design.add_to(shader).with(wgsl!("nn/knots_workgroup.wgsl")).with(wgsl!("rule/learned.wgsl"))
            }
            RuleModel::Perceptrons(rule) => with_perceptrons(shader, rule, gpu),
        }
    }

    fn stages_tables(&self) -> bool {
        match &*self.model {
            RuleModel::Spline(_) => true,
            RuleModel::Perceptrons(rule) => is_staged(rule),
        }
    }

    /// A software adapter is faster with one at a time.
    fn batch(&self, gpu: &Gpu) -> u32 {
        match &*self.model {
            RuleModel::Spline(rule) if !gpu.is_software() => [4, 2][usize::from(rule.design.gated)],
            _ => 1,
        }
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn species(&self) -> Option<u32> {
        Some(self.model.types()).filter(|&types| types > 1)
    }

    fn work(&self) -> f64 {
        match &*self.model {
            RuleModel::Spline(rule) if rule.design.gated => 16.0,
            RuleModel::Spline(_) => 4.0,
            // Reading and applying four weights takes about as long as testing one neighbour.
            RuleModel::Perceptrons(rule) => rule.psi.packed_length() as f64,
        }
    }

    fn output(&self) -> RuleOutput {
        if self.model.scales().sets_velocity { RuleOutput::Velocity } else { RuleOutput::Acceleration }
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        let RuleScales { speed, strength, max_output, .. } = self.model.scales();
        let scales =
            Scales { per_radius: (self.radius as f32).recip(), per_speed: speed.recip(), strength, max_output };
        let weights = match &*self.model {
            RuleModel::Spline(rule) => Table::new("model", &rule.packed()),
            RuleModel::Perceptrons(rule) => Table::new("model", &rule.networks().map(Network::packed).concat()),
        };
        vec![weights, Table::shared("scales", scales)]
    }

    fn reference(&self, _step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let velocity = Vec3::from(me.velocity);
        let input = |other: &Neighbour| NeighbourInput {
            offset: (other.offset / self.radius).as_vec3(),
            species: other.species,
            relative_velocity: other.velocity.as_vec3() - velocity,
        };
        let inputs: Vec<_> = neighbours.iter().map(input).collect();
        Some(self.model.output(velocity, me.species, &inputs).as_dvec3())
    }
}

/// Whether psi's weights fit in the workgroup memory that WebGPU promises.
fn is_staged(rule: &DeepSets) -> bool {
    16 * rule.psi.packed_length() <= 16 << 10
}

fn with_perceptrons(shader: Shader, rule: &DeepSets, gpu: &Gpu) -> Shader {
    let phi_first = rule.psi.packed_length();
    let shader = rule
        .design
        .add_to(shader, rule.message())
        .constant("PLAIN", rule.design.plain)
        .constant("IS_STAGED", is_staged(rule))
        .constant("PHI_FIRST", format!("{phi_first}u"))
        .constant("SKIP_FIRST", format!("{}u", phi_first + rule.phi.packed_length()))
        .constant("ACTIVATION", rule.psi.activation as u32)
        .with(wgsl!("nn/activation.wgsl"));
    // A software adapter or FXC would take too long to compile psi fully unrolled, and so would any driver for a psi
    // that is too large to stage.
    let unrolls_psi = is_staged(rule) && !gpu.is_software() && !gpu.may_use_fxc();
    let shader = rule.psi.add_function(shader, "psi", unrolls_psi);
    let shader = rule.phi.add_function(shader, "phi", false);
    let shader = rule.skip.add_function(shader, "skip", false);
    let groups = [("PSI_GROUPS", rule.design.psi_inputs().div_ceil(4)), ("MESSAGE_GROUPS", rule.message().div_ceil(4))];
    shader.with(wgsl!("rule/deep_sets.wgsl").unrolled(&groups))
}
