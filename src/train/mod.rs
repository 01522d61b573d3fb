//! Trains networks: fields on shapes, and rules on other rules or on recordings.
//!
//! Training runs on the GPU, or on a CPU twin if the adapter is software. It is seeded, and the
//! same request gives the same weights on one adapter.

pub(crate) mod field;
pub(crate) mod rule;

pub use field::NeuralField;
pub use rule::{Examples, LearnedRule};
