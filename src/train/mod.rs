//! Trains networks. A field learns to move particles onto a shape. A rule learns from another rule, or from
//! recorded tracks.
//!
//! ```no_run
//! use flockfield::shape::Shape;
//! use flockfield::train::{FieldOptions, train_field};
//!
//! let gpu = flockfield::Gpu::open()?;
//! let shape = Shape::open_svg("logo.svg")?;
//! let mut options = FieldOptions::default();
//! options.fill = true;
//! let trained = flockfield::block_on(train_field(&gpu, &shape, &options, &mut |_| true))?;
//! trained.weights.save("logo.safetensors")?;
//! # Ok::<(), flockfield::Error>(())
//! ```
//!
//! Training runs on the GPU, or on the CPU if the adapter is software. It is seeded, so the same
//! options give the same weights on one adapter.

mod adam;
pub(crate) mod field;
pub(crate) mod grow;
mod layers;
pub(crate) mod rule;

pub use crate::formats::tracks::TrackColumns;
pub use field::{FieldOptions, FieldWeights, NeuralField, TrainedField, train_field};
pub use grow::{GrowOptions, GrowReport, GrowTarget, GrowTrainer, GrowWeights, Likeness};
pub use rule::{
    BestBoids, Examples, LearnedRule, RuleNetwork, RuleOptions, RuleWeights, TrackOptions, TrackedFlock, Tracks,
};
