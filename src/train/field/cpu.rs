//! Flow matching on the CPU. It is the reference for `wgsl/train/flow.wgsl`. It also replaces those kernels on a
//! software adapter, where it is much faster.

use glam::Vec2;
use ndarray::Array2;

use super::dataset::{Dataset, Schedule};
use crate::nn::{Network, features};
use crate::train::adam::{self, OnLosses, Rate};
use crate::{Gpu, Result};

/// Returns the mean squared error of one step's batch, its mean pseudo-Huber loss, and the gradient of that loss.
pub(super) fn gradient(dataset: &Dataset, network: &Network, step: u32) -> (f32, f64, Vec<f32>) {
    let (raws, velocities) = dataset.batch(step);
    let units = network.units(features(&dataset.field.waves, &raws));
    let count = raws.len() as f32;
    let softness_squared = dataset.schedule.softness.powi(2);

    let mut mean_squared_error = 0.0;
    let mut loss = 0.0;
    let mut deltas = Array2::zeros((raws.len(), 2));
    for (sample, velocity) in velocities.into_iter().enumerate() {
        let error = Vec2::from([0, 1].map(|axis| units[units.len() - 1][(sample, axis)])) - velocity;
        let root = (1.0 + error.length_squared() / softness_squared).sqrt();
        mean_squared_error += error.length_squared() / count;
        // This is `softness^2 * (root - 1)`, in a form that does not cancel when the error is small.
        loss += f64::from(error.length_squared() / (1.0 + root) / count);
        let delta = error / root / count;
        deltas[(sample, 0)] = delta.x;
        deltas[(sample, 1)] = delta.y;
    }

    let (gradient, _) = network.backward(&units, deltas);
    (mean_squared_error, loss, gradient)
}

/// Trains with Adam. Returns `None` if `on_losses` cancels.
pub(super) async fn train(gpu: &Gpu, dataset: &Dataset, on_losses: &mut OnLosses<'_>) -> Result<Option<Network>> {
    let Schedule { steps, warm_up, rate, .. } = dataset.schedule;
    let mut network = dataset.field.network.clone();
    let gradient = |parameters: &[f32], step| {
        network.parameters.copy_from_slice(parameters);
        let (mean_squared_error, _, gradient) = gradient(dataset, &network, step);
        (mean_squared_error, gradient)
    };
    let initial = dataset.field.network.parameters.clone();
    let trained = adam::minimise(gpu, initial, Rate { peak: rate, warm_up, steps }, gradient, on_losses).await?;
    Ok(trained.map(|parameters| Network { parameters, ..network }))
}
