//! Trains a learned rule on examples of what a particle does among its neighbours.
//!
//! The network has a few hundred weights, so it is fitted by Levenberg-Marquardt rather than by
//! gradient descent. That matters in a settled flock, where large forces nearly cancel.

mod cpu;
mod dataset;
mod device;
mod fit;
mod public;
pub(crate) mod teacher;
#[cfg(test)]
mod tests;
pub(crate) mod tracks;

use std::sync::Arc;

use dataset::PackedDataset;
pub(crate) use dataset::{Dataset, TrainingExample};
pub use public::{Examples, LearnedRule};

use crate::nn::Interaction;
use crate::nn::interaction::Design;
use crate::{Gpu, Result};
use crate::{OnProgress, Progress};

/// With a held-out error above this, a gate is tried.
const GOOD_ENOUGH: f64 = 0.05;
/// It is kept if it leaves at most this share of the error, since it makes each step slower.
const WORTH_A_GATE: f64 = 0.85;
const ITERATIONS: u32 = 60;

/// How to train.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Request {
    pub(crate) plain: bool,
    /// Whether psi sees velocities and angles as well as distance. With `None`, only if that helps.
    pub(crate) gate: Option<bool>,
    pub(crate) seed: u32,
    pub(crate) iterations: Option<u32>,
}

#[derive(Clone, Debug)]
pub(crate) struct Trained {
    pub(crate) rule: Arc<Interaction>,
    /// The relative error on each kind of held-out example.
    pub(crate) errors: Vec<(&'static str, f64)>,
}

impl Trained {
    fn new(rule: Interaction, dataset: &Dataset) -> Self {
        Self { errors: dataset.errors(|sample| sample.put_to(&rule)), rule: Arc::new(rule) }
    }

    fn worst(&self) -> f64 {
        self.errors.iter().map(|&(_, error)| error).fold(0.0, f64::max)
    }

    /// "0.012 scattered, 0.031 settled".
    pub(crate) fn describe(&self) -> String {
        self.errors.iter().map(|(kind, error)| format!("{error:.3} {kind}")).collect::<Vec<_>>().join(", ")
    }
}

/// `watch` may stop it by giving false, and then there is no result.
pub(crate) async fn train(
    gpu: &Gpu,
    dataset: &Dataset,
    request: Request,
    watch: &mut OnProgress<'_>,
) -> Result<Option<Trained>> {
    let gated = request.plain || request.gate == Some(true);
    let first = dataset
        .blank(Design { axes: dataset.axes, types: dataset.types, plain: request.plain, gated }, request.seed)?;
    let steps = request.iterations.unwrap_or(ITERATIONS);
    let mut attempt = async |rule: Interaction, subject: &str| {
        let packed = PackedDataset::new(dataset, &rule);
        let mut watcher =
            |losses: &[f32]| watch(Progress { subject, done: losses.len() as u64, total: steps.into(), losses });
        Ok::<_, crate::Error>(
            fit::fit(gpu, &packed, rule, steps, &mut watcher).await?.map(|rule| Trained::new(rule, dataset)),
        )
    };
    let Some(simple) = attempt(first, "a rule").await? else { return Ok(None) };
    if gated || request.gate.is_some() || simple.worst() <= GOOD_ENOUGH {
        return Ok(Some(simple));
    }
    let better = |gated: Trained| if gated.worst() < WORTH_A_GATE * simple.worst() { gated } else { simple.clone() };
    Ok(attempt(with_gate(&simple.rule, request.seed), "a rule with a gate").await?.map(better))
}

/// Compiles the kernels that train rules of the same shape as `rule`.
pub(crate) fn compile(gpu: &Gpu, rule: &Interaction) -> Result<()> {
    device::Device::new(gpu, &PackedDataset::default(), rule).map(drop)
}

/// The same rule, with a gate that is wide open.
fn with_gate(rule: &Interaction, seed: u32) -> Interaction {
    let design = Design { gated: true, ..rule.design };
    let mut weights = design.seeded(seed);
    for (old, new) in rule.design.blocks().into_iter().zip(design.blocks()).filter(|(old, _)| old.rows > 0) {
        weights[new.range()].copy_from_slice(&rule.weights[old.range()]);
    }
    Interaction { design, weights, ..rule.clone() }
}
