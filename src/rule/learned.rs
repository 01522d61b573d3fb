//! A rule whose weights were learned. `src/nn/interaction.rs` and `src/nn/deep_sets.rs` have the networks' formulas.
//!
//! ```text
//! output = strength * (network + push * heading + noise * a smooth random vector)
//! ```

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::{DVec3, Vec3};

use super::{Arena, Neighbour, NeighbourAttributes, ReferenceStep, Rule, RuleContext, RuleKeys, RuleOutput, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, shared_struct, wgsl};
use crate::grid::LENGTH_RANGE;
use crate::keys::{HasNumbers, NON_NEGATIVE, Number, SettingsError, choice, number, path, settings};
use crate::nn::interaction::NeighbourInput;
use crate::nn::perceptron::Form;
use crate::nn::{DeepSets, Network, RuleModel, RuleNetwork, RuleScales};
use crate::random::Mulberry32;

settings! {
    /// The keys of a learned rule.
    pub struct LearnedSettings(keys, scene: &RuleContext) {
        /// A weight file from `train rule`, which the viewer watches. Without one, a network is trained on the
        /// default boids.
        pub weights: Option<PathBuf> = path(),
        /// Scales the rule to this radius. By default, it has the radius that it was trained with.
        pub radius: Option<f64> = number(LENGTH_RANGE).slider_range(1.0 / 128.0, 3.0 / 32.0),
        /// The kind of network to train if there is no weight file.
        pub network: RuleNetwork = choice(RuleNetwork::Spline),
        /// Where the wall is, for a rule that was trained to see one.
        pub arena: Arena = choice(Arena::None),
        /// A force along the heading, as a multiple of the rule's typical force.
        pub push: f64 = number([-1e3, 1e3]).or(0.0).slider_range(-1.0, 1.0),
        /// The size of a random force, as a multiple of the rule's typical force.
        pub noise: f64 = number([0.0, 1e3]).or(0.0).slider_range(0.0, 2.0),
        /// The time that the random force takes to turn to a new direction. At 0 it is new in every step.
        pub noise_time: f64 = number(NON_NEGATIVE).or(0.0).slider_range(0.0, 1.0),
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

    fn weight_file(&self) -> Option<&Path> {
        self.weights.as_deref()
    }
}

shared_struct! {
    /// `Scales` in `wgsl/rule/learned_common.wgsl`.
    struct Scales {
        per_radius: f32,
        per_speed: f32,
        strength: f32,
        max_output: f32,
        arena: u32,
        push: f32,
        noise: f32,
        noise_time: f32,
    }
}

/// A learned rule with its weights.
#[derive(Debug)]
pub(crate) struct Learned {
    model: Arc<RuleModel>,
    radius: f64,
    arena: Arena,
    push: f32,
    noise: f32,
    noise_time: f32,
}

impl Learned {
    /// The network alone, at the radius that it was trained with, for a world with this many `axes`.
    pub(crate) fn new(model: Arc<RuleModel>, axes: usize) -> Result<Self, SettingsError> {
        if model.axes() != axes {
            let cause = format!("has {axes} axes, and the weights were trained with {}", model.axes());
            return Err(SettingsError::new("world.size", cause));
        }
        let radius = model.scales().radius.into();
        Ok(Self { model, radius, arena: Arena::None, push: 0.0, noise: 0.0, noise_time: 0.0 })
    }

    pub(crate) fn with_settings(self, settings: &LearnedSettings) -> Self {
        Self {
            radius: settings.radius.unwrap_or(self.radius),
            arena: if self.model.scales().has_wall { settings.arena } else { Arena::None },
            push: settings.push as f32,
            noise: settings.noise as f32,
            noise_time: settings.noise_time as f32,
            ..self
        }
    }

    /// The CPU reference of `smooth_noise` in `wgsl/rule/learned_common.wgsl`.
    fn smooth_noise(&self, step: &ReferenceStep, id: u32) -> Vec3 {
        let period = (self.noise_time / step.dt).round_ties_even().clamp(1.0, 1e6) as u32;
        let now = (step.steps_done as u32 + 1).wrapping_add(id);
        let direction = |index| Mulberry32::stream(!step.seed, id, index).direction(self.model.axes());
        let weights = glam::uvec2(period - now % period, now % period).as_vec2().normalize();
        weights.x * direction(now / period) + weights.y * direction((now / period).wrapping_add(1))
    }
}

impl HasNumbers for Learned {
    fn numbers(&self) -> Vec<(String, Number)> {
        vec![("radius".to_owned(), Number::Float(self.radius as f32))]
    }
}

impl Rule for Learned {
    fn add_to(&self, shader: Shader, gpu: &Gpu) -> Shader {
        let shader = shader
            .constant("HAS_WALL", self.model.scales().has_wall)
            .constant("PARTICLE_TYPES", format!("{}u", self.model.particle_types()))
            .with(wgsl!("rule/arena.wgsl"))
            .with(wgsl!("rule/learned_common.wgsl"));
        match &*self.model {
            RuleModel::Spline(rule) => {
                rule.design.add_to(shader).with(wgsl!("nn/knots_workgroup.wgsl")).with(wgsl!("rule/learned.wgsl"))
            }
            RuleModel::Perceptrons(rule) => with_perceptrons(shader, rule, gpu, self.batch(gpu)),
        }
    }

    fn stages_tables(&self) -> bool {
        true
    }

    fn is_flat(&self) -> bool {
        matches!(*self.model, RuleModel::Spline(_))
    }

    /// A software adapter is faster with one at a time.
    fn batch(&self, gpu: &Gpu) -> u32 {
        match &*self.model {
            RuleModel::Spline(rule) if !gpu.is_software() => [4, 2][usize::from(rule.design.gated)],
            RuleModel::Perceptrons(_) if !gpu.is_software() && !gpu.may_use_fxc() => 4,
            _ => 1,
        }
    }

    fn radius(&self) -> Option<f64> {
        Some(self.radius)
    }

    fn species(&self) -> Option<u32> {
        Some(self.model.particle_types()).filter(|&types| types > 1)
    }

    fn without_surroundings(&self) -> Option<Arc<dyn Rule>> {
        Some(Arc::new(Self { model: self.model.clone(), arena: Arena::None, noise: 0.0, ..*self }))
    }

    fn work(&self) -> f64 {
        match &*self.model {
            RuleModel::Spline(rule) if rule.design.gated => 16.0,
            RuleModel::Spline(_) => 4.0,
            // Reading and applying sixteen weights takes about as long as testing one neighbour.
            RuleModel::Perceptrons(rule) => rule.psi.packed_length() as f64 / 4.0,
        }
    }

    fn output(&self) -> RuleOutput {
        if self.model.scales().sets_velocity { RuleOutput::Velocity } else { RuleOutput::Acceleration }
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        let RuleScales { speed, strength, max_output, .. } = self.model.scales();
        let Self { arena, push, noise, noise_time, .. } = *self;
        let [per_radius, per_speed] = [self.radius as f32, speed].map(f32::recip);
        let scales =
            Scales { per_radius, per_speed, strength, max_output, arena: arena as u32, push, noise, noise_time };
        let weights = match &*self.model {
            RuleModel::Spline(rule) => Table::new("model", &rule.packed()),
            RuleModel::Perceptrons(rule) => Table::new("model", &rule.networks().map(Network::packed).concat()),
        };
        vec![weights, Table::shared("scales", scales)]
    }

    fn reference(&self, step: &ReferenceStep, me: &Particle, neighbours: &[Neighbour]) -> Option<DVec3> {
        let types = self.model.particle_types();
        let velocity = Vec3::from(me.velocity);
        let input = |other: &Neighbour, species| NeighbourInput {
            offset: (other.offset / self.radius).as_vec3(),
            species,
            relative_velocity: other.velocity.as_vec3() - velocity,
        };
        let mut inputs: Vec<_> = neighbours.iter().map(|other| input(other, other.species.min(types - 1))).collect();
        let wall = self.arena.wall(step.world_size, Vec3::from(me.position).as_dvec3(), self.radius, types);
        inputs.extend(wall.map(|wall| input(&wall, wall.species)));
        let added = self.push * velocity.normalize_or_zero() + self.noise * self.smooth_noise(step, me.id);
        let output = self.model.output(velocity, me.species.min(types - 1), &inputs);
        Some((output + self.model.scales().strength * added).as_dvec3())
    }
}

fn with_perceptrons(shader: Shader, rule: &DeepSets, gpu: &Gpu, batch: u32) -> Shader {
    let phi_first = rule.psi.packed_length();
    // WebGPU promises 16 KiB of workgroup memory. A software adapter gains nothing from it, but is faster with a uniform.
    let is_staged = 16 * phi_first <= 16 << 10 && !gpu.is_software();
    let bytes: usize = rule.networks().iter().map(|network| 16 * network.packed_length()).sum();
    let is_uniform = gpu.is_software() && bytes <= gpu.limits().max_uniform_buffer_binding_size as usize;
    let depth = rule.psi.layers().len();
    // If psi has only one layer, that counts as the first, and `psi_last` does nothing.
    let last = depth.max(2) - 1;
    let [first_groups, summed_groups] = [1, last].map(|index| rule.psi.sizes[index].div_ceil(4));
    let mut shader = rule
        .design
        .add_to(shader, rule.message())
        .constant("PLAIN", rule.design.plain)
        .constant("IS_STAGED", is_staged)
        .constant("HAS_HIDDEN", depth > 1)
        .constant("FIRST_GROUPS", format!("{first_groups}u"))
        .constant("SUMMED_GROUPS", format!("{summed_groups}u"))
        .constant("PHI_FIRST", format!("{phi_first}u"))
        .constant("SKIP_FIRST", format!("{}u", phi_first + rule.phi.packed_length()))
        .constant("ACTIVATION", rule.psi.activation as u32)
        .with(wgsl!("nn/activation.wgsl"));
    // FXC would take too long to compile the unrolled layers.
    let form = |weight, takes_two| Form { weight, takes_two, is_unrolled: !gpu.may_use_fxc() };
    let each_neighbour = form("psi_weight", true);
    shader = shader.with(match depth > 2 {
        true => rule.psi.layer_source("psi_second", 1, each_neighbour),
        false => wgsl!("rule/psi_without_second.wgsl"),
    });
    shader = rule.psi.add_function(shader, "psi_middle", last.min(2)..last, each_neighbour);
    shader = rule.psi.add_function(shader, "psi_last", last..depth, form("psi_weight", false));
    shader = rule.phi.add_function(shader, "phi", 0..rule.phi.layers().len(), form("phi_weight", false));
    shader = rule.skip.add_function(shader, "skip", 0..1, form("skip_weight", false));
    let bounds = [
        ("COMPONENTS", rule.design.axes),
        ("not_unrolled(SUMMED_GROUPS)", summed_groups),
        ("not_unrolled(4u * PHI_GROUPS)", rule.phi.sizes[0].next_multiple_of(4)),
    ];
    let bounds = &bounds[..if gpu.is_software() || gpu.may_use_fxc() { 1 } else { bounds.len() }];
    let space = |name: &str| (name == "MODEL_SPACE").then(|| if is_uniform { "uniform" } else { "storage" }.to_owned());
    let rule = wgsl!("rule/deep_sets.wgsl").unrolled(bounds).with_names(space);
    shader.with(wgsl!("rule/sets_frame.wgsl").unrolled(&[("BATCH", batch as usize)])).with(rule)
}
