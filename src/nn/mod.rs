//! Small multilayer perceptrons, and the two models that are built from them: flow fields and learned rules.
//!
//! A kernel is compiled for a network's shape and reads the weights from a buffer. A buffer write is therefore
//! enough to swap or blend networks of the same shape. This module only evaluates networks. Training is in
//! `crate::train`.

pub(crate) mod deep_sets;
mod field;
pub(crate) mod interaction;
mod layout;
mod model;
mod network;
pub(crate) mod organism;
pub(crate) mod perceptron;
#[cfg(test)]
mod tests;

pub(crate) use deep_sets::{DeepSets, SetsDesign};
pub(crate) use field::{Field, Form, MAX_WAVES, RAW_INPUTS, features, part_code};
pub(crate) use interaction::Interaction;
pub(crate) use layout::Layout;
pub use model::RuleNetwork;
pub(crate) use model::{DEFAULT_MAX_OUTPUT, RuleModel, RuleScales};
pub(crate) use network::{Activation, Layer, MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH, Network};
pub(crate) use organism::Organism;
