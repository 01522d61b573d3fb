//! Trains networks: fields on shapes, and rules on other rules or on recordings.
//!
//! Training runs on the GPU, or on a CPU twin if the adapter is software. It is seeded, and the
//! same request gives the same weights on one adapter.

pub(crate) mod field;
pub(crate) mod rule;

pub use field::NeuralField;
pub use rule::{Examples, LearnedRule};

/// Where a training has got to.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Report<'a> {
    /// Such as "a field".
    pub(crate) subject: &'a str,
    pub(crate) steps: u32,
    /// The mean squared error of each step so far.
    pub(crate) losses: &'a [f32],
}

/// Is told how far a training has got, and says whether to go on.
pub(crate) type Watch<'a> = dyn FnMut(Report<'_>) -> bool + 'a;
