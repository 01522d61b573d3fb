//! Flow matching on the CPU: the twin of `wgsl/train/flow.wgsl`, and far faster than that on a
//! software adapter.

use glam::Vec2;
use ndarray::{Array2, Axis};

use super::dataset::{Dataset, Schedule, Watcher};
use crate::nn::{Network, features};
use crate::{Gpu, Result};

/// Steps between two reports.
const REPORT: usize = 50;

/// The mean squared error of a step's batch, the mean loss, and that loss's gradient.
pub(super) fn gradient(dataset: &Dataset, network: &Network, step: u32) -> (f32, f64, Vec<f32>) {
    let (raws, velocities) = dataset.batch(step);
    let units = network.units(features(&dataset.field.waves, &raws));
    let (count, softness) = (raws.len() as f32, dataset.schedule.softness.powi(2));

    let (mut squared, mut loss, mut slopes) = (0.0, 0.0, Array2::zeros((raws.len(), 2)));
    for (sample, velocity) in velocities.into_iter().enumerate() {
        let error = Vec2::from([0, 1].map(|axis| units[units.len() - 1][(sample, axis)])) - velocity;
        let stretch = (1.0 + error.length_squared() / softness).sqrt();
        squared += error.length_squared() / count;
        loss += f64::from(error.length_squared() / (1.0 + stretch) / count);
        [slopes[(sample, 0)], slopes[(sample, 1)]] = (error / stretch / count).into();
    }

    let mut gradient = vec![0.0; network.parameters.len()];
    for (index, layer) in network.layers().into_iter().enumerate().rev() {
        let weights = slopes.t().dot(&units[index]);
        gradient[layer.weights()].copy_from_slice(weights.as_standard_layout().as_slice().unwrap_or_default());
        gradient[layer.biases()].copy_from_slice(&slopes.sum_axis(Axis(0)).to_vec());
        if index > 0 {
            slopes = slopes.dot(&network.weights(layer));
            slopes.zip_mut_with(&units[index], |slope, &unit| *slope *= f32::from(unit > 0.0));
        }
    }
    (squared, loss, gradient)
}

/// The trained network, unless the watcher stopped it.
pub(super) async fn train(gpu: &Gpu, dataset: &Dataset, watcher: &mut Watcher<'_>) -> Result<Option<Network>> {
    let Schedule { steps, warm_up, rate, .. } = dataset.schedule;
    let mut network = dataset.field.network.clone();
    let (mut moments, mut errors) = (vec![[0.0_f32; 2]; network.parameters.len()], Vec::new());
    for step in 0..steps {
        let (squared, _, gradient) = gradient(dataset, &network, step);
        let done = (step + 1) as f32;
        let cosine = 0.5 + 0.5 * (std::f32::consts::PI * step as f32 / steps as f32).cos();
        let rate = rate * (done / warm_up as f32).min(1.0) * cosine / (1.0 - 0.9_f32.powf(done));
        let unbias = (1.0 - 0.99_f32.powf(done)).recip();
        // The moments of a unit that has died would sink into subnormals, which are very slow.
        let decayed = |moment: f32| if moment.abs() < 1e-30 { 0.0 } else { moment };
        for ((weight, [mean, square]), slope) in network.parameters.iter_mut().zip(&mut moments).zip(gradient) {
            *mean = decayed(0.9 * *mean + 0.1 * slope);
            *square = decayed(0.99 * *square + 0.01 * slope * slope);
            *weight -= rate * *mean / ((*square * unbias).sqrt() + 1e-10);
        }
        errors.push(squared);
        if errors.len() == REPORT || step + 1 == steps {
            gpu.yield_to_browser().await?;
            if !watcher(&std::mem::take(&mut errors)) {
                return Ok(None);
            }
        }
    }
    Ok(Some(network))
}
