//! The gradient of one batch on the CPU. It is the reference for `wgsl/train/sets.wgsl`. It also replaces those
//! kernels on a software adapter, where it is much faster.

use glam::Vec3;
use ndarray::{Array1, Array2, ArrayView1, Axis, s};

use super::batches::Batches;
use crate::nn::deep_sets::{GROUP, push_pools, rows_of, unit_divisor};
use crate::nn::interaction::SUM_SCALE;
use crate::nn::{DeepSets, Network};

/// What a forward pass through a ReLU network keeps for the backward pass. Each matrix has a row for each sample.
struct Tape<'a> {
    network: &'a Network,
    /// The inputs of each layer.
    inputs: Vec<Array2<f32>>,
    outputs: Array2<f32>,
}

impl<'a> Tape<'a> {
    fn forward(network: &'a Network, inputs: Array2<f32>) -> Self {
        let mut inputs = network.units(inputs);
        let outputs = inputs.pop().unwrap_or_default();
        Self { network, inputs, outputs }
    }

    /// `deltas` is the gradient of the outputs. Returns the gradient of the parameters, and that of the inputs.
    fn backward_to_inputs(&self, deltas: Array2<f32>) -> (Vec<f32>, Array2<f32>) {
        self.network.backward_to_inputs(&self.inputs, deltas)
    }
}

/// Returns the mean squared residual of a step's batch, and its gradient in the order of `DeepSets::parameters`.
pub(super) fn gradient(rule: &DeepSets, batches: &Batches, step: u32) -> (f32, Vec<f32>) {
    let design = rule.design;
    let examples = batches.at_step(step);
    let rows_of_example = |index: usize| {
        (examples[index].first - examples[0].first) as usize..(examples[index].end - examples[0].first) as usize
    };

    let mut seen = Vec::new();
    for example in examples {
        for other in batches.neighbours_of(example) {
            design.push_psi_inputs(&mut seen, example.velocity, example.species, other);
        }
    }
    let psi = Tape::forward(&rule.psi, rows_of(seen, design.psi_inputs()));
    let mut sums = Vec::new();
    let mut pooled = Vec::new();
    for (index, example) in examples.iter().enumerate() {
        let rows = rows_of_example(index);
        sums.push(psi.outputs.slice(s![rows.clone(), ..]).sum_axis(Axis(0)));
        push_pools(&mut pooled, sums[index].view(), rows.len());
        design.push_own_inputs(&mut pooled, example.velocity, example.species, rows.len());
    }
    let pooled = rows_of(pooled, rule.phi.sizes[0]);
    let phi = Tape::forward(&rule.phi, pooled.clone());
    let skip = Tape::forward(&rule.skip, pooled);

    let mut loss = 0.0;
    let mut deltas = Vec::new();
    for (example, output) in examples.iter().zip((&phi.outputs + &skip.outputs).rows()) {
        let residual =
            example.residual(Vec3::from([0, 1, 2].map(|axis| output.get(axis).copied().unwrap_or_default())));
        loss += residual.length_squared() / batches.size as f32;
        deltas.extend(&(2.0 * example.weight / batches.size as f32 * residual).to_array()[..design.axes]);
    }
    let deltas = rows_of(deltas, design.axes);

    let (phi_gradient, through_phi) = phi.backward_to_inputs(deltas.clone());
    let (skip_gradient, through_skip) = skip.backward_to_inputs(deltas);
    let mut message_deltas = Array2::zeros(psi.outputs.dim());
    for (index, pool_deltas) in (through_phi + through_skip).rows().into_iter().enumerate() {
        let rows = rows_of_example(index);
        let sum_deltas = backward_pools(&sums[index], rows.len(), pool_deltas);
        message_deltas.slice_mut(s![rows, ..]).assign(&sum_deltas);
    }
    let (psi_gradient, _) = rule.psi.backward(&psi.inputs, message_deltas);
    (loss, [psi_gradient, phi_gradient, skip_gradient].concat())
}

/// Returns the gradient of a sum of messages, given that of phi's inputs.
fn backward_pools(sum: &Array1<f32>, neighbours: usize, deltas: ArrayView1<'_, f32>) -> Array1<f32> {
    let [of_sum, of_mean, of_unit] = [0, 1, 2].map(|pool| deltas.slice(s![pool * sum.len()..(pool + 1) * sum.len()]));
    let count = neighbours.max(1) as f32;
    let mut gradient = &of_sum / SUM_SCALE + &of_mean / count;
    for first in (0..sum.len()).step_by(GROUP) {
        let channels = s![first..sum.len().min(first + GROUP)];
        let sums = sum.slice(channels);
        let deltas = of_unit.slice(channels);
        // The divisor is the length of the sums, so it depends on them too.
        let divisor = unit_divisor(sums, count);
        let through_unit = &deltas / divisor - &sums * (deltas.dot(&sums) / divisor.powi(3));
        gradient.slice_mut(channels).scaled_add(1.0, &through_unit);
    }
    gradient
}
