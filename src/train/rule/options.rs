//! The choices that a user has when training a rule.

use crate::nn::{MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH, RuleNetwork};
use crate::{Error, Result};

/// How to train a rule.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct RuleOptions {
    /// The kind of network.
    pub network: RuleNetwork,
    /// Whether to train plain Deep Sets. By default the rule is rotation-equivariant.
    pub plain: bool,
    /// Whether the spline sees velocities and angles as well as distance, which is slower to run. By default it does
    /// if that helps. Setting this chooses the spline.
    pub gate: Option<bool>,
    /// The widths of the hidden layers of the perceptron that sees one neighbour.
    pub psi: Vec<usize>,
    /// The number of its outputs.
    pub message: usize,
    /// The widths of the hidden layers of the perceptron that sees the pooled messages.
    pub phi: Vec<usize>,
    /// The seed of the initial weights.
    pub seed: u32,
    /// The optimiser's iterations. By default, 60 for the spline and 12,000 for the perceptrons.
    pub iterations: Option<u32>,
}

impl Default for RuleOptions {
    fn default() -> Self {
        Self {
            network: RuleNetwork::Auto,
            plain: false,
            gate: None,
            psi: vec![32, 32],
            message: 16,
            phi: vec![64, 64],
            seed: 0,
            iterations: None,
        }
    }
}

impl RuleOptions {
    /// Returns an error if an option is out of range, or contradicts another.
    pub fn check(&self) -> Result<()> {
        if self.iterations.is_some_and(|steps| !(1..=crate::train::field::MAX_STEPS).contains(&steps)) {
            return Err(Error::input("iterations", "there must be at least 1, and at most a million"));
        }
        if self.gate.is_some() && self.network == RuleNetwork::Mlp {
            return Err(Error::input("gate", "only the spline has a gate"));
        }
        let is_width = |width: &usize| (1..=MAX_LAYER_WIDTH).contains(width);
        for (name, widths) in [("psi", &self.psi), ("phi", &self.phi)] {
            if widths.len() > MAX_HIDDEN_LAYERS || !widths.iter().all(is_width) {
                let cause =
                    format!("there may be up to {MAX_HIDDEN_LAYERS} layers, of 1 to {MAX_LAYER_WIDTH} units each");
                return Err(Error::input(name, cause));
            }
        }
        if !is_width(&self.message) {
            return Err(Error::input("message", format!("it must be from 1 to {MAX_LAYER_WIDTH}")));
        }
        Ok(())
    }
}
