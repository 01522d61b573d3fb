//! One organism on the CPU: a step forward, and the gradient back through it. It is the reference for
//! `wgsl/nn/sensing.wgsl` and `wgsl/train/grow.wgsl`.

use glam::{Mat2, Mat4, Vec2, vec2};
use ndarray::Array2;

use crate::nn::Organism;
use crate::nn::deep_sets::rows_of;
use crate::nn::organism::{CHANNELS, INPUTS, OUTPUTS};

/// These are as in `wgsl/nn/sensing.wgsl`.
const MAX_STATE: f32 = 8.0;
const CONTRAST_GAIN: f32 = 3.0;
const MOMENT_PADDING: f32 = 0.005;

/// A particle's 16 channels, or their gradient. It is a matrix only for that type's fast arithmetic.
pub(super) type State = Mat4;

/// The particles of an organism, or the gradient of the loss with respect to them.
#[derive(Clone, Debug)]
pub(super) struct Body {
    pub(super) positions: Vec<Vec2>,
    pub(super) states: Vec<State>,
}

/// A neighbour, and its weights in the smoothed state and in the gradient.
struct Neighbour {
    index: u32,
    smoothing: f32,
    slope: Vec2,
}

/// A particle that updates in a step.
struct Update {
    index: usize,
    neighbours: std::ops::Range<usize>,
    inverse_moment: Mat2,
}

/// What a step keeps for the backward pass.
pub(super) struct Tape {
    updates: Vec<Update>,
    neighbours: Vec<Neighbour>,
    /// The network's activations, with a row for each update.
    units: Vec<Array2<f32>>,
    /// The total length of the moves.
    pub(super) moved: f32,
}

fn smoothing_weight(offset: Vec2) -> f32 {
    let near = (1.0 - offset.length_squared()).max(0.0);
    near * near * near
}

fn squash_factor(length: f32) -> f32 {
    if length < 1e-2 { 1.0 - length * (0.5 - length / 3.0) } else { (1.0 + length).ln() / length }
}

/// Multiplies each channel's gradient by a symmetric matrix.
fn corrected(matrix: Mat2, [x, y]: [State; 2]) -> [State; 2] {
    [x * matrix.x_axis.x + y * matrix.x_axis.y, x * matrix.y_axis.x + y * matrix.y_axis.y]
}

impl Body {
    /// Subtracts the mean position. The gradient goes back through that in the same way.
    pub(super) fn centre(&mut self) {
        let mean = self.positions.iter().sum::<Vec2>() / self.positions.len() as f32;
        self.positions.iter_mut().for_each(|position| *position -= mean);
    }

    /// Takes one step, in which the particles that `is_updating` chooses change.
    pub(super) fn step(&mut self, organism: &Organism, is_updating: impl Fn(usize) -> bool) -> Tape {
        let (updates, neighbours, inputs) = self.sense(organism, is_updating);
        let units = organism.network.units(rows_of(inputs, INPUTS));
        let mut moved = 0.0;
        for (update, output) in updates.iter().zip(rows(&units[2])) {
            let next = self.states[update.index] + State::from_cols_slice(output);
            self.states[update.index] =
                State::from_cols_array(&next.to_cols_array().map(|x| x.clamp(-MAX_STATE, MAX_STATE)));
            let output = Vec2::from_slice(&output[CHANNELS..]);
            let offset = 0.5 * organism.radius * output / (1.0 + output.length());
            self.positions[update.index] += offset;
            moved += offset.length();
        }
        Tape { updates, neighbours, units, moved }
    }

    /// Returns the updates, their neighbours, and their rows of the network's inputs.
    fn sense(
        &self,
        organism: &Organism,
        is_updating: impl Fn(usize) -> bool,
    ) -> (Vec<Update>, Vec<Neighbour>, Vec<f32>) {
        // In the order of x, a particle's neighbours lie in one short range. Places are in radii.
        let mut sorted: Vec<_> =
            self.positions.iter().map(|&position| position / organism.radius).zip(0_u32..).collect();
        sorted.sort_by(|a, b| a.0.x.total_cmp(&b.0.x));
        let candidates = |here: Vec2| {
            let [first, end] = [-1.0, 1.0].map(|side| sorted.partition_point(|(place, _)| place.x < here.x + side));
            &sorted[first..end]
        };
        let mut volumes = vec![0.0; sorted.len()];
        for &(here, index) in &sorted {
            let density: f32 = candidates(here).iter().map(|&(place, _)| smoothing_weight(place - here)).sum();
            volumes[index as usize] = density.recip();
        }

        let (mut updates, mut neighbours, mut inputs) = (Vec::new(), Vec::new(), Vec::new());
        let mut near = sorted.clone();
        for &(here, index) in sorted.iter().filter(|(_, index)| is_updating(*index as usize)) {
            // Counting is much faster than a branch, which would be unpredictable.
            let mut count = 0;
            for &(place, other) in candidates(here) {
                near[count] = (place - here, other);
                count += usize::from(place.distance_squared(here) < 1.0);
            }
            let first = neighbours.len();
            let mut moment = Mat2::IDENTITY * MOMENT_PADDING;
            let (mut crowding, mut slopes) = (Vec2::ZERO, Vec2::ZERO);
            neighbours.extend(near[..count].iter().map(|&(offset, index)| {
                let distance = offset.length().max(1e-10);
                let weight = offset * ((1.0 - distance) * (1.0 - distance) / distance);
                let slope = volumes[index as usize] * weight;
                moment += Mat2::from_cols(offset * slope.x, offset * slope.y);
                crowding += weight;
                slopes += slope;
                Neighbour { index, smoothing: volumes[index as usize] * smoothing_weight(offset), slope }
            }));

            let own = self.states[index as usize];
            let (mut smoothed, mut along_x, mut along_y) = (State::ZERO, own * -slopes.x, own * -slopes.y);
            for other in &neighbours[first..] {
                let state = self.states[other.index as usize];
                smoothed += state * other.smoothing;
                along_x += state * other.slope.x;
                along_y += state * other.slope.y;
            }
            let inverse_moment = moment.inverse();
            let [mut along_x, mut along_y] =
                corrected(inverse_moment, [along_x, along_y]).map(|state| state.to_cols_array());
            for (x, y) in along_x.iter_mut().zip(&mut along_y) {
                let factor = squash_factor(vec2(*x, *y).length());
                (*x, *y) = (factor * *x, factor * *y);
            }
            let contrast = (smoothed - own) * CONTRAST_GAIN;
            inputs.extend_from_slice([own.to_cols_array(), contrast.to_cols_array(), along_x, along_y].as_flattened());
            crowding *= organism.density_scale();
            inputs.extend((crowding * squash_factor(crowding.length())).to_array());
            updates.push(Update { index: index as usize, neighbours: first..neighbours.len(), inverse_moment });
        }
        (updates, neighbours, inputs)
    }
}

fn rows(matrix: &Array2<f32>) -> impl Iterator<Item = &[f32]> {
    matrix.as_slice().unwrap_or_default().chunks(matrix.ncols())
}

impl Tape {
    /// Takes `deltas` back through this step, and returns the gradient of the parameters. `move_cost` is the loss for
    /// each unit of a move's length.
    pub(super) fn backward(&self, organism: &Organism, deltas: &mut Body, move_cost: f32) -> Vec<f32> {
        let mut of_outputs = Vec::new();
        for (update, output) in self.updates.iter().zip(rows(&self.units[2])) {
            let output = Vec2::from_slice(&output[CHANNELS..]);
            let (direction, size) = (output.normalize_or_zero(), output.length());
            let of_move = deltas.positions[update.index] + move_cost * direction;
            let across = of_move - direction * (direction.dot(of_move) * size / (1.0 + size));
            of_outputs.extend(deltas.states[update.index].to_cols_array());
            of_outputs.extend((0.5 * organism.radius * across / (1.0 + size)).to_array());
        }
        let (gradient, of_inputs) = organism.network.backward_to_inputs(&self.units, rows_of(of_outputs, OUTPUTS));

        for ((update, seen), delta) in self.updates.iter().zip(rows(&self.units[0])).zip(rows(&of_inputs)) {
            let mut of_gradients = [[0.0; CHANNELS]; 2];
            for channel in 0..CHANNELS {
                let [seen, delta] =
                    [seen, delta].map(|row| vec2(row[2 * CHANNELS + channel], row[3 * CHANNELS + channel]));
                // The logarithm has one slope along the gradient, and another across it.
                let along = (-seen.length()).exp();
                let across = squash_factor(along.recip() - 1.0);
                let extra = (along - across) * seen.dot(delta) / seen.length_squared().max(1e-12);
                [of_gradients[0][channel], of_gradients[1][channel]] = (across * delta + extra * seen).to_array();
            }
            let [of_x, of_y] = corrected(update.inverse_moment, of_gradients.each_ref().map(State::from_cols_array));
            let of_smoothed = State::from_cols_slice(&delta[CHANNELS..]) * CONTRAST_GAIN;
            let mut slopes = Vec2::ZERO;
            for other in &self.neighbours[update.neighbours.clone()] {
                deltas.states[other.index as usize] +=
                    of_smoothed * other.smoothing + of_x * other.slope.x + of_y * other.slope.y;
                slopes += other.slope;
            }
            deltas.states[update.index] +=
                State::from_cols_slice(delta) - of_smoothed - of_x * slopes.x - of_y * slopes.y;
        }
        gradient
    }
}
