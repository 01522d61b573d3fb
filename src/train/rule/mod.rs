//! Trains a learned rule on examples of what a particle does among its neighbours.
//!
//! The spline has only a few hundred weights, so it is fitted by Levenberg-Marquardt instead of gradient descent.
//! The extra precision matters in a settled flock, where large forces nearly cancel. [`sets`] trains the perceptrons.

mod best_boids;
mod cpu;
mod dataset;
mod device;
mod diagnosis;
mod examples;
mod fit;
mod linear;
mod options;
mod reading;
pub(crate) mod sets;
pub(crate) mod teacher;
#[cfg(test)]
mod tests;
mod tracked_flock;
pub(crate) mod tracks;
mod weights;
mod window;

use std::borrow::Cow;
use std::sync::Arc;

use dataset::PackedDataset;
pub(crate) use dataset::{Dataset, TrainingExample};
pub use examples::{BestBoids, Examples, LearnedRule};
pub use options::RuleOptions;
pub use tracked_flock::{TrackOptions, TrackedFlock, Tracks};
pub use weights::RuleWeights;

pub use crate::nn::RuleNetwork;
use crate::nn::interaction::Architecture;
use crate::nn::{DeepSets, Interaction, RuleModel, SetsDesign};
use crate::{Error, Gpu, OnProgress, Progress, Result};

/// If the held-out error is above this, a second rule is trained with a gate.
const MAX_UNGATED_ERROR: f64 = 0.05;
/// A gate makes each step slower, so the gated rule is kept only if its error is below this fraction of the first
/// rule's.
const MAX_GATED_ERROR_RATIO: f64 = 0.85;
const DEFAULT_ITERATIONS: u32 = 60;
/// If the spline's overall held-out error is above this, perceptrons are trained too.
const MAX_SPLINE_ERROR: f64 = 0.03;
/// A training with fewer steps than this would not get through a larger dataset often enough to gain from it.
const MIN_STEPS_FOR_MORE_EXAMPLES: u32 = 1000;

#[derive(Clone, Debug)]
pub(crate) struct Trained {
    pub(crate) rule: Arc<RuleModel>,
    /// The relative error on each kind of held-out example.
    pub(crate) errors: Vec<(&'static str, f64)>,
    /// Says why the fit is poor, if it is.
    pub(crate) warning: Option<String>,
}

impl Trained {
    fn new(rule: RuleModel, dataset: &Dataset) -> Self {
        Self { errors: dataset.errors(|sample| sample.evaluate(&rule)), rule: Arc::new(rule), warning: None }
    }

    fn worst_error(&self) -> f64 {
        // `f64::max` would drop a NaN, and make a training that diverged look perfect.
        self.errors.iter().map(|&(_, error)| if error.is_nan() { f64::INFINITY } else { error }).fold(0.0, f64::max)
    }

    /// The RMS of the errors. The worst alone is too noisy to choose by: in a settled flock, it depends on a few examples.
    fn overall_error(&self) -> f64 {
        let mean_square = self.errors.iter().map(|(_, error)| error * error).sum::<f64>() / self.errors.len() as f64;
        if mean_square.is_nan() { f64::INFINITY } else { mean_square.sqrt() }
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
    options: &RuleOptions,
    on_progress: &mut OnProgress<'_>,
) -> Result<Trained> {
    options.check()?;
    let mut best = match options.network {
        RuleNetwork::Mlp => train_perceptrons(gpu, dataset, options, on_progress).await?,
        _ => train_spline(gpu, dataset, options, on_progress).await?,
    };
    if options.network == RuleNetwork::Auto && options.gate.is_none() && best.overall_error() > MAX_SPLINE_ERROR {
        let perceptrons = train_perceptrons(gpu, dataset, options, on_progress).await?;
        if perceptrons.worst_error() < best.worst_error() {
            best = perceptrons;
        }
    }
    best.warning = diagnosis::warning(&best.rule, dataset, best.worst_error());
    if let Some(warning) = &best.warning {
        log::warn!("{warning}");
    }
    Ok(best)
}

async fn train_spline(
    gpu: &Gpu,
    dataset: &Dataset,
    options: &RuleOptions,
    on_progress: &mut OnProgress<'_>,
) -> Result<Trained> {
    let gated = options.plain || options.gate == Some(true);
    let design = Architecture { axes: dataset.axes, types: dataset.types, plain: options.plain, gated };
    let scales = dataset.scales()?;
    let initial = Interaction { design, scales, weights: design.seeded(options.seed) };
    let steps = options.iterations.unwrap_or(DEFAULT_ITERATIONS);
    let moments = dataset.fitted().flat_map(TrainingExample::moments);
    let nearest = moments.flat_map(|(_, moment)| &moment.others).map(|other| other.offset.length()).fold(1.0, f32::min);
    let mut attempt = async |rule: Interaction, subject: &str| {
        let packed = PackedDataset::new(dataset, &rule);
        let mut on_losses =
            |losses: &[f32]| on_progress(Progress { subject, done: losses.len() as u64, total: steps.into(), losses });
        let mut rule = fit::fit(Some(gpu), &packed, rule, steps, &mut on_losses).await?.ok_or(Error::Cancelled)?;
        fit::flatten_below(&mut rule, nearest);
        Ok::<_, Error>(rule)
    };
    let first_rule = attempt(initial, "a rule").await?;
    let first = Trained::new(RuleModel::Spline(first_rule.clone()), dataset);
    if gated || options.gate.is_some() || first.worst_error() <= MAX_UNGATED_ERROR {
        return Ok(first);
    }
    let gated_rule = attempt(with_gate(&first_rule, options.seed), "a rule with a gate").await?;
    let gated = Trained::new(RuleModel::Spline(gated_rule), dataset);
    Ok(if gated.worst_error() < MAX_GATED_ERROR_RATIO * first.worst_error() { gated } else { first })
}

async fn train_perceptrons(
    gpu: &Gpu,
    dataset: &Dataset,
    options: &RuleOptions,
    on_progress: &mut OnProgress<'_>,
) -> Result<Trained> {
    let design = SetsDesign { axes: dataset.axes, types: dataset.types, plain: options.plain };
    let shape = (&options.psi[..], options.message, &options.phi[..]);
    let initial = DeepSets::seeded(design, dataset.scales()?, shape, options.seed);
    let steps = options.iterations.unwrap_or(sets::DEFAULT_STEPS);
    let examples = if steps >= MIN_STEPS_FOR_MORE_EXAMPLES {
        for_perceptrons(gpu, dataset).await?
    } else {
        Cow::Borrowed(dataset)
    };
    let mut losses = Vec::new();
    let mut on_losses = |new_losses: &[f32]| {
        losses.extend(new_losses);
        let subject = "a rule with perceptrons";
        on_progress(Progress { subject, done: losses.len() as u64, total: steps.into(), losses: &losses })
    };
    let rule = sets::fit(gpu, &examples, initial, [steps, options.seed], &mut on_losses).await?;
    // The errors are those of the first dataset, so that they compare with the spline's.
    Ok(Trained::new(RuleModel::Perceptrons(rule.ok_or(Error::Cancelled)?), dataset))
}

/// Returns more examples of the same rule if it can be asked for them, and otherwise `dataset` itself.
async fn for_perceptrons<'a>(gpu: &Gpu, dataset: &'a Dataset) -> Result<Cow<'a, Dataset>> {
    match &dataset.teacher {
        Some(teacher) => teacher.larger_dataset(gpu).await.map(Cow::Owned),
        None => Ok(Cow::Borrowed(dataset)),
    }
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
