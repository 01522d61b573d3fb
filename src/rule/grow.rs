//! Particles that grow into a picture and heal, as Neural Particle Automata (arXiv 2601.16096) do.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use glam::DVec3;

use super::{
    InitialState, Neighbour, NeighbourAttributes, Pass, ReferenceStep, Rule, RuleContext, RuleKeys, RuleOutput, Table,
};
use crate::gpu::{Gpu, Shader, shared_struct, wgsl};
use crate::keys::{HasNumbers, Number, SettingsError, number, path, settings};
use crate::nn::Organism;
use crate::nn::organism::{CHANNELS, OUTPUTS};
use crate::particle::{Attribute, Particle};

settings! {
    /// The keys of a rule that grows a picture.
    pub struct GrowSettings(keys, scene: &RuleContext) {
        /// A weight file from `train grow`, which the viewer watches. Without one, a sample grows a fish.
        pub weights: Option<PathBuf> = path(),
        /// The chance that a particle updates in a step. It was trained at a half.
        pub update_chance: f64 = number([0.0, 1.0]).or(0.5),
        /// Draws the particles back into their seed, and erases their state. Back at 0, they grow again.
        pub gather: f64 = number([0.0, 1.0]).or(0.0),
        /// Brings back the particles that leave their organism or its plot. Without it, an organism slowly drifts away.
        pub fence: f64 = number([0.0, 1.0]).or(0.0),
    }
}

impl RuleKeys for GrowSettings {
    fn reads(&self) -> Option<NeighbourAttributes> {
        Some(NeighbourAttributes::Species)
    }

    fn stated_radius(&self) -> Option<f64> {
        None
    }

    fn stated_species(&self) -> Option<u32> {
        None
    }

    fn weight_file(&self) -> Option<&Path> {
        self.weights.as_deref()
    }

    fn stated_attributes(&self) -> Vec<Attribute> {
        Attribute::COLOUR.into_iter().chain([Attribute::new("volume", 1), Attribute::new("state", CHANNELS)]).collect()
    }

    fn check_keys(&self, scene: &RuleContext) -> Result<(), SettingsError> {
        if scene.axes == 2 {
            Ok(())
        } else {
            Err(SettingsError::new("world.size", "must have 2 axes under the rule `grow`"))
        }
    }
}

shared_struct! {
    /// `Growth` in `wgsl/rule/grow.wgsl`.
    struct Growth {
        density_scale: f32,
        particles: u32,
        hidden: u32,
    }
}

/// The rule with its weights.
#[derive(Debug)]
pub(crate) struct Grow {
    pub(crate) settings: GrowSettings,
    pub(crate) organism: Arc<Organism>,
}

impl Grow {
    /// The weights in the order in which `wgsl/rule/grow.wgsl` reads them.
    fn packed_weights(&self) -> Vec<f32> {
        let network = &self.organism.network;
        let [first, second] = network.layers()[..] else { unreachable!("an organism has two layers") };
        let mut packed = Vec::new();
        for (unit, bias) in network.parameters[first.biases()].iter().enumerate() {
            packed.extend(network.weights(first).row(unit));
            packed.extend([*bias, 0.0]);
            packed.extend(network.weights(second).column(unit));
            packed.extend([0.0; 20 - OUTPUTS]);
        }
        [&packed, &network.parameters[second.biases()], &[0.0; 20 - OUTPUTS]].concat()
    }
}

impl HasNumbers for Grow {
    fn numbers(&self) -> Vec<(String, Number)> {
        [self.settings.numbers(), vec![("radius".to_owned(), Number::Float(self.organism.radius))]].concat()
    }
}

impl Rule for Grow {
    fn add_to(&self, shader: Shader, _gpu: &Gpu) -> Shader {
        shader.with(wgsl!("engine/seeds.wgsl")).with(wgsl!("nn/sensing.wgsl")).with(wgsl!("rule/grow.wgsl"))
    }

    fn radius(&self) -> Option<f64> {
        Some(self.organism.radius.into())
    }

    fn attributes(&self) -> Vec<Attribute> {
        self.settings.stated_attributes()
    }

    fn passes(&self) -> Vec<Pass> {
        vec![Pass { name: "density", fold: Some("f32"), is_flat: true, work: 1.0 }]
    }

    fn output(&self) -> RuleOutput {
        RuleOutput::Velocity
    }

    fn initial_state(&self) -> InitialState {
        InitialState::Seeds
    }

    fn organism_size(&self) -> Option<u32> {
        Some(self.organism.particles)
    }

    fn visits_itself(&self) -> bool {
        true
    }

    fn batch(&self, _gpu: &Gpu) -> u32 {
        1
    }

    fn work(&self) -> f64 {
        12.0
    }

    fn tables(&self, _gpu: &Gpu) -> Vec<Table> {
        let growth = Growth {
            density_scale: self.organism.density_scale(),
            particles: self.organism.particles,
            hidden: self.organism.network.sizes[1] as u32,
        };
        vec![Table::shared("growth", growth), Table::new("weights", &self.packed_weights())]
    }

    /// The tests compare it with the forward pass of its trainer.
    fn reference(&self, _step: &ReferenceStep, _me: &Particle, _neighbours: &[Neighbour]) -> Option<DVec3> {
        None
    }
}
