//! Neural fields: a network gives each particle's velocity, and so moves the particles into a shape.

mod settings;
mod stage;

use glam::{DVec2, DVec3};
pub use settings::{FieldForm, FieldSettings, FieldShow};
pub(crate) use stage::{FieldPair, Placement};

use super::{InitialState, Neighbour, ReferenceStep, Rule, RuleOutput, Table};
use crate::Particle;
use crate::gpu::{Gpu, Shader, wgsl};
use crate::keys::{HasNumbers, MAX_SPECIES, Number};
use crate::nn::Layout;

/// The keys that determine a scene's networks. Changing any of them loads or trains a network.
pub(crate) const TARGET_KEYS: [&str; 9] = [
    "rule.text",
    "rule.weights",
    "rule.font",
    "rule.fill",
    "rule.form",
    "rule.align_phase",
    "rule.to_text",
    "rule.to_weights",
    "rule.fine_tune",
];

/// The field rule, with its loaded networks.
#[derive(Debug)]
pub(crate) struct FieldRule {
    settings: FieldSettings,
    pair: FieldPair,
    pub(crate) placement: Placement,
}

impl FieldRule {
    pub(crate) fn new(settings: &FieldSettings, pair: FieldPair, world_size: &[f64]) -> Self {
        let world_size = DVec2::from_slice(world_size).as_vec2();
        Self { placement: Placement::new(&pair, settings, world_size), settings: settings.clone(), pair }
    }
}

impl HasNumbers for FieldRule {
    fn numbers(&self) -> Vec<(String, Number)> {
        self.settings.numbers()
    }
}

impl Rule for FieldRule {
    fn add_to(&self, shader: Shader, gpu: &Gpu) -> Shader {
        let shader = shader.with(wgsl!("rule/field/source.wgsl")).with(wgsl!("rule/field/flight.wgsl"));
        let shader = shader.with(wgsl!("nn/features.wgsl"));
        self.pair.layout(&self.placement, gpu).add_to(shader)
    }

    fn radius(&self) -> Option<f64> {
        None
    }

    fn species(&self) -> Option<u32> {
        Some(MAX_SPECIES)
    }

    fn output(&self) -> RuleOutput {
        RuleOutput::Velocity
    }

    /// About eight multiply-adds take as long as testing one neighbour.
    fn work(&self) -> f64 {
        Layout::portable(&self.pair.first.network).floats() as f64 / 8.0
    }

    fn particles_per_thread(&self) -> u32 {
        2
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Own
    }

    fn tables(&self, gpu: &Gpu) -> Vec<Table> {
        self.pair.tables(&self.settings, &self.placement, self.pair.layout(&self.placement, gpu))
    }

    /// This only covers a particle in flight, in the first panel, under the form `field`.
    fn reference(&self, step: &ReferenceStep, me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        let flight_steps = self.settings.steps_per_cycle as f32;
        let time = step.steps_done as f32 / flight_steps;
        let input = self.placement.to_frame(0, me.position).extend(time).extend(0.0);
        let flow = self.pair.blend(self.settings.blend as f32).velocities(&[input])[0];
        Some((flow * self.placement.scale / (flight_steps * step.dt)).extend(0.0).as_dvec3())
    }
}
