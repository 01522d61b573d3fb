//! A learned rule of either kind, and the scales that turn the world's units into a network's and back.

use glam::Vec3;

use super::interaction::NeighbourInput;
use super::{DeepSets, Interaction};
use crate::keys::choices;

/// The limit on the output of a rule that states none, in units of its strength. No sound run comes near it, but it
/// keeps a run that feeds on its own output from reaching infinity.
pub(crate) const DEFAULT_MAX_OUTPUT: f32 = 1e6;

choices! {
    /// The kind of network that a learned rule has.
    pub enum RuleNetwork {
        /// The spline if it fits within 0.03, and otherwise the better of the two.
        Auto = "auto",
        /// A spline in distance. It is fast, and very accurate for rules such as boids and Particle Life.
        Spline = "spline",
        /// Two perceptrons. They are slower, but can learn rules that depend on angles.
        Mlp = "mlp",
    }
}

/// What a learned rule's inputs and output mean. The network itself has no units.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RuleScales {
    pub(crate) radius: f32,
    /// The typical speed. Input velocities are divided by it.
    pub(crate) speed: f32,
    /// The factor that the network's output is multiplied by.
    pub(crate) strength: f32,
    /// A longer output of the network is shortened to this.
    pub(crate) max_output: f32,
    pub(crate) sets_velocity: bool,
    /// Whether the network's last type is the wall of an arena, which it sees as one more neighbour.
    pub(crate) has_wall: bool,
}

impl RuleScales {
    /// The scales of a rule that returns an acceleration.
    pub(crate) fn new(radius: f32, speed: f32, strength: f32) -> Self {
        Self { radius, speed, strength, max_output: DEFAULT_MAX_OUTPUT, sets_velocity: false, has_wall: false }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum RuleModel {
    Spline(Interaction),
    Perceptrons(DeepSets),
}

impl RuleModel {
    pub(crate) fn scales(&self) -> RuleScales {
        match self {
            Self::Spline(rule) => rule.scales,
            Self::Perceptrons(rule) => rule.scales,
        }
    }

    pub(crate) fn axes(&self) -> usize {
        match self {
            Self::Spline(rule) => rule.design.axes,
            Self::Perceptrons(rule) => rule.design.axes,
        }
    }

    pub(crate) fn types(&self) -> u32 {
        match self {
            Self::Spline(rule) => rule.design.types,
            Self::Perceptrons(rule) => rule.design.types,
        }
    }

    /// The number of types without the wall.
    pub(crate) fn particle_types(&self) -> u32 {
        self.types() - u32::from(self.scales().has_wall)
    }

    /// Whether the networks see Cartesian components. If not, the rule is rotation-equivariant.
    pub(crate) fn is_plain(&self) -> bool {
        match self {
            Self::Spline(rule) => rule.design.plain,
            Self::Perceptrons(rule) => rule.design.plain,
        }
    }

    /// Evaluates the rule for one particle. The offsets are in radii, and everything else is in the world's units.
    pub(crate) fn output(&self, velocity: Vec3, species: u32, others: &[NeighbourInput]) -> Vec3 {
        let RuleScales { speed, strength, max_output, .. } = self.scales();
        let others: Vec<_> = others.iter().map(|other| other.in_units_of(speed)).collect();
        let output = match self {
            Self::Spline(rule) => rule.evaluate(velocity / speed, species, &others),
            Self::Perceptrons(rule) => rule.evaluate(velocity / speed, species, &others),
        };
        strength * output.clamp_length_max(max_output)
    }
}
