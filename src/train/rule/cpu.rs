//! The residuals of a course and their slopes, on the CPU: the twin of `wgsl/train/rule.wgsl`.

use glam::Vec4;
use ndarray::{Array2, s};

use super::dataset::{PackedDataset, Row};
use crate::nn::interaction::{Block, Interaction, KNOTS, Message, SUM_SCALE, Verdict};

/// Columns of the product that are found at once. Blocks above the diagonal are left out.
const BAND: usize = 128;

/// Calls `each` with every row's residual and what led to it. Rows of one example share the work.
fn forward(packed: &PackedDataset, rule: &Interaction, mut each: impl FnMut(&Row, f32, &Verdict, &[Message])) {
    let (blocks, mut messages) = (rule.design.blocks(), Vec::new());
    for rows in packed.rows.chunk_by(|a, b| (a.first, a.end, a.velocity) == (b.first, b.end, b.velocity)) {
        let Row { velocity, species, first, end, .. } = rows[0];
        messages.clear();
        messages.extend(
            packed.inputs[first as usize..end as usize].iter().map(|other| rule.psi(&blocks, velocity, species, other)),
        );
        let verdict = rule.phi(&blocks, velocity, &messages);
        rows.iter().for_each(|row| each(row, row.direction.dot(verdict.output) - row.goal, &verdict, &messages));
    }
}

pub(super) fn residuals(packed: &PackedDataset, rule: &Interaction) -> Vec<f32> {
    let mut residuals = Vec::with_capacity(packed.rows.len());
    forward(packed, rule, |_, residual, _, _| residuals.push(residual));
    residuals
}

/// A row for each of the course's: its residual's slope in every weight, then that residual.
pub(super) fn jacobian(packed: &PackedDataset, rule: &Interaction) -> Array2<f32> {
    let (length, mut all) = (rule.weights.len() + 1, Vec::new());
    forward(packed, rule, |row, residual, verdict, messages| {
        all.resize(all.len() + length, Vec4::ZERO);
        let first = all.len() - length;
        all[first + length - 1].x = residual;
        backward(rule, row, verdict, messages, &mut all[first..]);
    });
    Array2::from_shape_vec((packed.rows.len(), 4 * length), bytemuck::pod_collect_to_vec(&all))
        .expect("a row for each residual")
}

/// The Jacobian's product with itself, row by row. Only the lower triangle holds.
pub(super) fn normal_matrix(packed: &PackedDataset, rule: &Interaction) -> Vec<f32> {
    let jacobian = jacobian(packed, rule);
    let side = jacobian.ncols();
    let mut product = Array2::zeros((side, side));
    for first in (0..side).step_by(BAND) {
        let end = side.min(first + BAND);
        let (band, before) = (jacobian.slice(s![.., first..end]), jacobian.slice(s![.., ..end]));
        ndarray::linalg::general_mat_mul(1.0, &band.t(), &before, 0.0, &mut product.slice_mut(s![first..end, ..end]));
    }
    product.into_raw_vec_and_offset().0
}

/// Adds the slopes of a block's weights, given those of its outputs, and gives those of its inputs.
fn through<const N: usize>(
    block: Block,
    weights: &[Vec4],
    inputs: &[Vec4],
    outputs: &[Vec4],
    slopes: &mut [Vec4],
) -> [Vec4; N] {
    let mut back = [Vec4::ZERO; N];
    for row in 0..block.rows {
        let is_bias = row + 1 == block.rows;
        for (group, output) in outputs.iter().enumerate().take(block.groups) {
            let index = block.first + row * block.groups + group;
            slopes[index] += if is_bias { *output } else { output * inputs[row / 4][row % 4] };
            if !is_bias {
                back[row / 4][row % 4] += weights[index].dot(*output);
            }
        }
    }
    back
}

/// The slope of `squash`, from its value.
fn steepness(unit: Vec4) -> Vec4 {
    let rest = (1.0 - unit * unit).max(Vec4::ZERO);
    rest * rest.map(f32::sqrt)
}

fn backward(rule: &Interaction, row: &Row, verdict: &Verdict, messages: &[Message], slopes: &mut [Vec4]) {
    let (weights, design, [_, radial, _, gate_in, gate_out, phi_in, phi_out]) =
        (&rule.weights, rule.design, rule.design.blocks());
    let Verdict { sums, count, units, gains, .. } = *verdict;
    let along: Vec4 = (0..3).map(|axis| row.direction[axis] * sums[axis]).sum();
    let outputs = if design.plain {
        [row.direction.extend(0.0); 3]
    } else {
        [along / SUM_SCALE, along / count, Vec4::X * row.direction.dot(row.velocity)]
    };
    let direct: [Vec4; 9] = through(phi_out, weights, &units, &outputs, slopes);
    let hidden = [0, 1].map(|group| direct[group] * steepness(units[group]));
    let features: [Vec4; 7] = through(phi_in, weights, &units[2..], &hidden, slopes);
    let feature = |index: usize| features[index] + direct[2 + index];

    let squares: Vec4 = sums.iter().map(|sum| sum * sum).sum();
    let of_sums = [0, 1, 2].map(|axis| match design.plain {
        true if axis < design.axes => feature(axis) / SUM_SCALE + feature(design.axes + axis) / count,
        true => Vec4::ZERO,
        false => {
            let by_length = feature(0) / (SUM_SCALE * SUM_SCALE + squares) + feature(1) / (count * count + squares);
            row.direction[axis] * (gains[0] / SUM_SCALE + gains[1] / count) + 2.0 * sums[axis] * by_length
        }
    });
    let table: [Vec4; KNOTS - 1] = std::array::from_fn(|knot| rule.slope(knot));
    for message in messages {
        let channels =
            of_sums[0] * message.carriers[0] + of_sums[1] * message.carriers[1] + of_sums[2] * message.carriers[2];
        let value = channels * weights[message.pair] * message.gate;
        slopes[message.pair] += channels * message.radial * message.gate;
        for (knot, share) in [(message.knot, 1.0 - message.along), (message.knot + 1, message.along)] {
            slopes[radial.first + knot] += share * value;
            slopes[knot / 4][knot % 4] -= share * value.dot(table[message.knot]);
        }
        if design.gated {
            let back: [Vec4; 2] = through(
                gate_out,
                weights,
                &message.gate_units,
                &[channels * message.radial * weights[message.pair]],
                slopes,
            );
            let hidden = [0, 1].map(|group| back[group] * steepness(message.gate_units[group]));
            through::<2>(gate_in, weights, &message.gate_inputs, &hidden, slopes);
        }
    }
}
