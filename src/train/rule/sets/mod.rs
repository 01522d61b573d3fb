//! Trains a rule with perceptrons by Adam. It has too many weights for the method that fits the spline.

mod batches;
mod cpu;
mod device;
mod export;
#[cfg(test)]
mod tests;

use batches::Batches;
pub(super) use export::to_npz;

use super::Dataset;
use crate::nn::DeepSets;
use crate::train::adam::{self, OnLosses, Rate};
use crate::{Gpu, Result};

pub(super) const DEFAULT_STEPS: u32 = 12_000;
/// The number of examples in a batch, on a GPU and on the CPU.
const BATCH: [usize; 2] = [512, 128];
const PEAK_RATE: f32 = 0.02;
const WARM_UP: u32 = 100;

/// Returns the trained rule, or `None` if `on_losses` cancels.
pub(super) async fn fit(
    gpu: &Gpu,
    dataset: &Dataset,
    mut rule: DeepSets,
    [steps, seed]: [u32; 2],
    on_losses: &mut OnLosses<'_>,
) -> Result<Option<DeepSets>> {
    let batches = Batches::new(dataset, &rule, BATCH[usize::from(gpu.is_software())], seed);
    let rate = Rate { peak: PEAK_RATE, warm_up: WARM_UP.min(steps.div_ceil(10)), steps };
    let parameters = if gpu.trains_on_cpu() {
        let initial = rule.parameters();
        let gradient = |parameters: &[f32], step| {
            rule.set_parameters(parameters);
            cpu::gradient(&rule, &batches, step)
        };
        adam::minimise(gpu, initial, rate, gradient, on_losses).await?
    } else {
        device::Trainer::new(gpu, &rule, &batches, rate)?.run(on_losses).await?
    };
    Ok(parameters.map(|parameters| {
        rule.set_parameters(&parameters);
        rule
    }))
}

/// Compiles the kernels that train rules of the same shape as `rule`.
#[cfg(feature = "shaders")]
pub(crate) fn compile(gpu: &Gpu, rule: &DeepSets) -> Result<()> {
    let batches = Batches { size: 1, ..Batches::default() };
    device::Trainer::new(gpu, rule, &batches, Rate { peak: PEAK_RATE, warm_up: 1, steps: 1 }).map(drop)
}
