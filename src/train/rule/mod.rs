//! Trains a learned rule on examples of what a particle does among its neighbours.
//!
//! The network has only a few hundred weights, so it is fitted by Levenberg-Marquardt instead of gradient descent.
//! The extra precision matters in a settled flock, where large forces nearly cancel.

mod cpu;
mod dataset;
mod device;
mod examples;
mod fit;
pub(crate) mod teacher;
#[cfg(test)]
mod tests;
mod tracked_flock;
pub(crate) mod tracks;
mod weights;

use std::sync::Arc;

use dataset::PackedDataset;
pub(crate) use dataset::{Dataset, TrainingExample};
pub use examples::{BestBoids, Examples, LearnedRule};
pub use tracked_flock::{TrackOptions, TrackedFlock, Tracks};
pub use weights::RuleWeights;

use crate::nn::Interaction;
use crate::nn::interaction::Architecture;
use crate::{Error, Gpu, OnProgress, Progress, Result};

/// If the held-out error is above this, a second rule is trained with a gate.
const MAX_UNGATED_ERROR: f64 = 0.05;
/// A gate makes each step slower, so the gated rule is kept only if its error is below this fraction of the first
/// rule's.
const MAX_GATED_ERROR_RATIO: f64 = 0.85;
const DEFAULT_ITERATIONS: u32 = 60;

/// How to train a rule.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct RuleOptions {
    /// Whether to train plain Deep Sets. By default the rule is rotation-equivariant.
    pub plain: bool,
    /// Whether the network for a neighbour sees velocities and angles as well as distance, which is
    /// slower to run. By default it does if that helps.
    pub gate: Option<bool>,
    /// The seed of the initial weights.
    pub seed: u32,
    /// The optimiser's iterations. By default, 60.
    pub iterations: Option<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct Trained {
    pub(crate) rule: Arc<Interaction>,
    /// The relative error on each kind of held-out example.
    pub(crate) errors: Vec<(&'static str, f64)>,
}

impl Trained {
    fn new(rule: Interaction, dataset: &Dataset) -> Self {
        Self { errors: dataset.errors(|sample| sample.evaluate(&rule)), rule: Arc::new(rule) }
    }

    fn worst_error(&self) -> f64 {
        self.errors.iter().map(|&(_, error)| error).fold(0.0, f64::max)
    }

    /// Formats the errors, for example as "0.012 scattered, 0.031 settled".
    pub(crate) fn describe(&self) -> String {
        self.errors.iter().map(|(kind, error)| format!("{error:.3} {kind}")).collect::<Vec<_>>().join(", ")
    }
}

/// Trains on the GPU, or on the CPU if the adapter is software.
pub(crate) async fn train(
    gpu: &Gpu,
    dataset: &Dataset,
    options: RuleOptions,
    on_progress: &mut OnProgress<'_>,
) -> Result<Trained> {
    let gated = options.plain || options.gate == Some(true);
    let design = Architecture { axes: dataset.axes, types: dataset.types, plain: options.plain, gated };
    let initial = dataset.untrained_rule(design, options.seed)?;
    let steps = options.iterations.unwrap_or(DEFAULT_ITERATIONS);
    let mut attempt = async |rule: Interaction, subject: &str| {
        let packed = PackedDataset::new(dataset, &rule);
        let mut on_losses =
            |losses: &[f32]| on_progress(Progress { subject, done: losses.len() as u64, total: steps.into(), losses });
        let rule = fit::fit(gpu, &packed, rule, steps, &mut on_losses).await?.ok_or(Error::Cancelled)?;
        Ok::<_, Error>(Trained::new(rule, dataset))
    };
    let first_result = attempt(initial, "a rule").await?;
    if gated || options.gate.is_some() || first_result.worst_error() <= MAX_UNGATED_ERROR {
        return Ok(first_result);
    }
    let gated = attempt(with_gate(&first_result.rule, options.seed), "a rule with a gate").await?;
    Ok(if gated.worst_error() < MAX_GATED_ERROR_RATIO * first_result.worst_error() { gated } else { first_result })
}

/// Compiles the kernels that train rules of the same shape as `rule`.
#[cfg(feature = "shaders")]
pub(crate) fn compile(gpu: &Gpu, rule: &Interaction) -> Result<()> {
    device::GpuTrainer::new(gpu, &PackedDataset::default(), rule).map(drop)
}

/// Adds a gate whose output starts at 1, so that the rule's output does not change.
fn with_gate(rule: &Interaction, seed: u32) -> Interaction {
    let design = Architecture { gated: true, ..rule.design };
    let mut weights = design.seeded(seed);
    for (old, new) in rule.design.blocks().into_iter().zip(design.blocks()).filter(|(old, _)| old.rows > 0) {
        weights[new.range()].copy_from_slice(&rule.weights[old.range()]);
    }
    Interaction { design, weights, ..rule.clone() }
}
