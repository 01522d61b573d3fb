//! Computes a learned rule's residuals and their Jacobian on the CPU. It is the reference for
//! `wgsl/train/rule.wgsl`.

use glam::Vec4;
use ndarray::{Array2, s};

use super::dataset::{PackedDataset, Row};
use crate::nn::interaction::{Block, Interaction, KNOTS, Message, PhiResult, SUM_SCALE};

/// The normal matrix is computed in bands of this many rows, so that the blocks above the diagonal can be skipped.
const BAND: usize = 128;

/// Calls `visit` with every row, its residual, and the intermediate values of the forward pass. The rows of one
/// example share a forward pass.
fn forward(packed: &PackedDataset, rule: &Interaction, mut visit: impl FnMut(&Row, f32, &PhiResult, &[Message])) {
    let blocks = rule.design.blocks();
    let mut messages = Vec::new();
    for rows in packed.rows.chunk_by(|a, b| (a.first, a.end, a.velocity) == (b.first, b.end, b.velocity)) {
        let Row { velocity, species, first, end, .. } = rows[0];
        messages.clear();
        let neighbours = &packed.inputs[first as usize..end as usize];
        messages.extend(neighbours.iter().map(|other| rule.psi(&blocks, velocity, species, other)));
        let phi_result = rule.phi(&blocks, velocity, &messages);
        for row in rows {
            let residual = row.direction.dot(phi_result.output) - row.goal;
            visit(row, residual, &phi_result, &messages);
        }
    }
}

pub(super) fn residuals(packed: &PackedDataset, rule: &Interaction) -> Vec<f32> {
    let mut residuals = Vec::with_capacity(packed.rows.len());
    forward(packed, rule, |_, residual, _, _| residuals.push(residual));
    residuals
}

/// Returns the Jacobian. Each row holds a residual's derivative with respect to every weight, followed by the
/// residual itself.
pub(super) fn jacobian(packed: &PackedDataset, rule: &Interaction) -> Array2<f32> {
    let length = rule.weights.len() + 1;
    let mut all = Vec::new();
    forward(packed, rule, |row, residual, phi_result, messages| {
        all.resize(all.len() + length, Vec4::ZERO);
        let first = all.len() - length;
        all[first + length - 1].x = residual;
        backward(rule, row, phi_result, messages, &mut all[first..]);
    });
    Array2::from_shape_vec((packed.rows.len(), 4 * length), bytemuck::pod_collect_to_vec(&all))
        .expect("a row for each residual")
}

/// Returns the normal matrix `J^T J` in row-major order. Only the lower triangle is valid.
pub(super) fn normal_matrix(packed: &PackedDataset, rule: &Interaction) -> Vec<f32> {
    let jacobian = jacobian(packed, rule);
    let side = jacobian.ncols();
    let mut product = Array2::zeros((side, side));
    for first in (0..side).step_by(BAND) {
        let end = side.min(first + BAND);
        let band = jacobian.slice(s![.., first..end]);
        let before = jacobian.slice(s![.., ..end]);
        ndarray::linalg::general_mat_mul(1.0, &band.t(), &before, 0.0, &mut product.slice_mut(s![first..end, ..end]));
    }
    product.into_raw_vec_and_offset().0
}

/// Backpropagates through one block. `outputs` holds the gradients of its outputs. It adds the weights' gradients
/// to `gradients`, and returns the gradients of the inputs.
fn backward_block<const N: usize>(
    block: Block,
    weights: &[Vec4],
    inputs: &[Vec4],
    outputs: &[Vec4],
    gradients: &mut [Vec4],
) -> [Vec4; N] {
    let mut input_gradients = [Vec4::ZERO; N];
    for row in 0..block.rows {
        let is_bias = row + 1 == block.rows;
        for (group, output) in outputs.iter().enumerate().take(block.groups) {
            let index = block.first + row * block.groups + group;
            gradients[index] += if is_bias { *output } else { output * inputs[row / 4][row % 4] };
            if !is_bias {
                input_gradients[row / 4][row % 4] += weights[index].dot(*output);
            }
        }
    }
    input_gradients
}

/// The derivative of `squash`, computed from its output.
fn squash_derivative(unit: Vec4) -> Vec4 {
    let rest = (1.0 - unit * unit).max(Vec4::ZERO);
    rest * rest.map(f32::sqrt)
}

/// Adds the gradient of one row's residual with respect to every weight to `gradients`.
fn backward(rule: &Interaction, row: &Row, phi_result: &PhiResult, messages: &[Message], gradients: &mut [Vec4]) {
    let weights = &rule.weights;
    let design = rule.design;
    let [_, radial, _, gate_in, gate_out, phi_in, phi_out] = rule.design.blocks();
    let PhiResult { sums, count, units, gains, .. } = *phi_result;
    let along: Vec4 = (0..3).map(|axis| row.direction[axis] * sums[axis]).sum();
    let outputs = if design.plain {
        [row.direction.extend(0.0); 3]
    } else {
        [along / SUM_SCALE, along / count, Vec4::X * row.direction.dot(row.velocity)]
    };
    // Go back through phi's two layers, to the gradients of its input features.
    let direct: [Vec4; 9] = backward_block(phi_out, weights, &units, &outputs, gradients);
    let hidden = [0, 1].map(|group| direct[group] * squash_derivative(units[group]));
    let features: [Vec4; 7] = backward_block(phi_in, weights, &units[2..], &hidden, gradients);
    let feature = |index: usize| features[index] + direct[2 + index];

    // Go back through the pooling, to the gradients of the message sums.
    let squares: Vec4 = sums.iter().map(|sum| sum * sum).sum();
    let sum_gradients = [0, 1, 2].map(|axis| match design.plain {
        true if axis < design.axes => feature(axis) / SUM_SCALE + feature(design.axes + axis) / count,
        true => Vec4::ZERO,
        false => {
            let by_length = feature(0) / (SUM_SCALE * SUM_SCALE + squares) + feature(1) / (count * count + squares);
            row.direction[axis] * (gains[0] / SUM_SCALE + gains[1] / count) + 2.0 * sums[axis] * by_length
        }
    });
    // Go back through psi for each neighbour.
    let radial_slopes: [Vec4; KNOTS - 1] = std::array::from_fn(|knot| rule.slope(knot));
    for message in messages {
        let channels = sum_gradients[0] * message.vectors[0]
            + sum_gradients[1] * message.vectors[1]
            + sum_gradients[2] * message.vectors[2];
        let value = channels * weights[message.pair] * message.gate;
        gradients[message.pair] += channels * message.radial * message.gate;
        for (knot, share) in [(message.knot, 1.0 - message.along), (message.knot + 1, message.along)] {
            gradients[radial.first + knot] += share * value;
            // The knots' positions are the first weights. Moving a knot outward has the same effect as moving the
            // neighbour inward.
            gradients[knot / 4][knot % 4] -= share * value.dot(radial_slopes[message.knot]);
        }
        if design.gated {
            let gate_gradient = channels * message.radial * weights[message.pair];
            let input_gradients: [Vec4; 2] =
                backward_block(gate_out, weights, &message.gate_units, &[gate_gradient], gradients);
            let hidden = [0, 1].map(|group| input_gradients[group] * squash_derivative(message.gate_units[group]));
            backward_block::<2>(gate_in, weights, &message.gate_inputs, &hidden, gradients);
        }
    }
}
