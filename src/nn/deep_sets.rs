//! A learned rule whose two networks are perceptrons of any shape. This is the CPU reference for
//! `wgsl/rule/deep_sets.wgsl`. The method is Deep Sets, by Zaheer and others (2017).
//!
//! ```text
//! message = psi(what the particle sees of one neighbour)
//! pooled  = (SUM message / 8, MEAN message, that mean with each four channels scaled to unit length, itself)
//! output  = phi(pooled) + skip(pooled)
//! ```
//!
//! In the equivariant form, every vector is expressed in the particle's own [frame](SetsDesign::frame), and the output
//! is turned back. So rotating the inputs rotates the output, but the rule can still tell left from right.

use glam::{Mat3, Vec3};
use ndarray::{Array2, ArrayView1, Axis};

use super::interaction::{NeighbourInput, SUM_SCALE};
use super::{Network, RuleScales};
use crate::gpu::{Shader, wgsl};

/// The number of hat functions of a neighbour's distance.
const HATS: usize = 16;
/// A vector that is shorter than the root of this gives no direction.
const MIN_LENGTH_SQUARED: f32 = 1e-12;
/// The mean message is scaled to unit length in groups of this many channels. A group can then hold one of several
/// directions, or a count beside a sum, whose ratio is a mean over only some of the neighbours.
pub(crate) const GROUP: usize = 4;
/// This is added to the squared length of a group, so that a mean of zero can be scaled too.
const SOFTENING: f32 = 1e-4;

/// What the networks of a rule see.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct SetsDesign {
    pub(crate) axes: usize,
    pub(crate) types: u32,
    /// Whether the frame is the world's. If not, it is the particle's own.
    pub(crate) plain: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct DeepSets {
    pub(crate) design: SetsDesign,
    pub(crate) scales: RuleScales,
    pub(crate) psi: Network,
    pub(crate) phi: Network,
    /// One linear layer with the inputs and the outputs of `phi`.
    pub(crate) skip: Network,
}

impl SetsDesign {
    /// The length of a one-hot vector of types. A rule with one type needs none.
    fn type_inputs(self) -> usize {
        if self.types > 1 { self.types as usize } else { 0 }
    }

    pub(crate) fn psi_inputs(self) -> usize {
        HATS + 4 * self.axes + 2 * self.type_inputs()
    }

    /// The number of phi's inputs that describe the particle itself.
    pub(crate) fn own_inputs(self) -> usize {
        self.axes + 1 + self.type_inputs()
    }

    pub(crate) fn phi_inputs(self, message: usize) -> usize {
        3 * message + self.own_inputs()
    }

    /// Returns a particle's frame. Its columns point ahead, to the left and up.
    ///
    /// Ahead is along the velocity. A particle at rest faces the weighted centre of its neighbours. In 3D that centre
    /// also decides where left is, or else a second centre with other weights does. Only a particle whose
    /// surroundings give no direction at all falls back on the world's axes.
    pub(crate) fn frame(self, velocity: Vec3, others: &[NeighbourInput]) -> Mat3 {
        if self.plain {
            return Mat3::IDENTITY;
        }
        let mut centres = [Vec3::ZERO; 2];
        for other in others {
            let weight = 1.0 - other.offset.length_squared();
            centres[0] += weight * other.offset;
            centres[1] += weight * weight * other.offset;
        }
        let ahead = [velocity, centres[0]].into_iter().find(|vector| vector.length_squared() > MIN_LENGTH_SQUARED);
        let ahead = ahead.map_or(Vec3::X, Vec3::normalize);
        if self.axes == 2 {
            return Mat3::from_cols(ahead, Vec3::Z.cross(ahead), Vec3::Z);
        }
        let across = |vector: Vec3| {
            let part = vector.reject_from_normalized(ahead);
            (part.length_squared() > 1e-6 * vector.length_squared() + MIN_LENGTH_SQUARED).then(|| part.normalize())
        };
        let left = [centres[0], centres[1], Vec3::Y].into_iter().find_map(across).unwrap_or(Vec3::X);
        Mat3::from_cols(ahead, left, ahead.cross(left))
    }

    /// Appends psi's inputs for one neighbour. Every vector must already be in the frame.
    pub(crate) fn push_psi_inputs(self, row: &mut Vec<f32>, velocity: Vec3, species: u32, other: &NeighbourInput) {
        // The hats are evenly spaced in the root of the distance, because forces change fastest at short distances.
        let place = other.offset.length().sqrt() * (HATS - 1) as f32;
        row.extend((0..HATS).map(|hat| (1.0 - (place - hat as f32).abs()).max(0.0)));
        let heading = direction(velocity + other.relative_velocity);
        for vector in [direction(other.offset), other.offset, other.relative_velocity, heading] {
            row.extend(&vector.to_array()[..self.axes]);
        }
        self.push_type(row, species);
        self.push_type(row, other.species);
    }

    /// Appends the inputs of phi that describe the particle itself.
    pub(crate) fn push_own_inputs(self, row: &mut Vec<f32>, velocity: Vec3, species: u32, neighbours: usize) {
        row.extend(&velocity.to_array()[..self.axes]);
        row.push((neighbours as f32).ln_1p() / 4.0);
        self.push_type(row, species);
    }

    fn push_type(self, row: &mut Vec<f32>, species: u32) {
        row.extend((0..self.type_inputs()).map(|index| f32::from(index == species as usize)));
    }

    /// Adds the functions `psi_input` and `own_input`, for a message of this length.
    pub(crate) fn add_to(self, shader: Shader, message: usize) -> Shader {
        shader
            .constant("TYPE_INPUTS", format!("{}u", self.type_inputs()))
            .constant("MESSAGE", format!("{message}u"))
            .with(wgsl!("nn/sets_inputs.wgsl"))
    }
}

/// Scales a vector to unit length. One that is tiny, such as the rounding error of a velocity, fades to zero.
fn direction(vector: Vec3) -> Vec3 {
    vector / (vector.length_squared() + 1e-8).sqrt()
}

/// Appends the three pools of the messages whose sum is `sum`.
pub(crate) fn push_pools(row: &mut Vec<f32>, sum: ArrayView1<'_, f32>, neighbours: usize) {
    let count = neighbours.max(1) as f32;
    for divisor in [SUM_SCALE, count] {
        row.extend(sum.iter().map(|total| total / divisor));
    }
    for group in sum.axis_chunks_iter(Axis(0), GROUP) {
        let divisor = unit_divisor(group, count);
        row.extend(group.iter().map(|total| total / divisor));
    }
}

/// The divisor that scales the mean of a group of channels to unit length, given their sums.
pub(crate) fn unit_divisor(sums: ArrayView1<'_, f32>, count: f32) -> f32 {
    count * (sums.dot(&sums) / (count * count) + SOFTENING).sqrt()
}

/// Returns a matrix whose rows have `width` of these values each.
pub(crate) fn rows_of(values: Vec<f32>, width: usize) -> Array2<f32> {
    Array2::from_shape_vec((values.len() / width, width), values).expect("the values are whole rows")
}

impl DeepSets {
    /// Creates an untrained rule with ReLU. `psi` and `phi` give the widths of their hidden layers.
    pub(crate) fn seeded(
        design: SetsDesign,
        scales: RuleScales,
        (psi, message, phi): (&[usize], usize, &[usize]),
        seed: u32,
    ) -> Self {
        let network = |inputs: usize, hidden: &[usize], outputs: usize, seed: u32| {
            Network::seeded(&[&[inputs], hidden, &[outputs]].concat(), seed)
        };
        let pooled = design.phi_inputs(message);
        let mut skip = network(pooled, &[], design.axes, seed);
        skip.parameters.fill(0.0);
        // Most of psi's inputs are zero for any one neighbour, so its hidden layers need larger weights than usual.
        let mut psi = network(design.psi_inputs(), psi, message, seed);
        for layer in psi.layers().into_iter().rev().skip(1) {
            psi.parameters[layer.weights()].iter_mut().for_each(|weight| *weight *= 2.0);
        }
        Self { design, scales, psi, phi: network(pooled, phi, design.axes, !seed), skip }
    }

    /// The number of floats in a message.
    pub(crate) fn message(&self) -> usize {
        self.psi.sizes[self.psi.sizes.len() - 1]
    }

    pub(crate) fn networks(&self) -> [&Network; 3] {
        [&self.psi, &self.phi, &self.skip]
    }

    /// The parameters of psi, phi and the skip, one after another.
    pub(crate) fn parameters(&self) -> Vec<f32> {
        self.networks().iter().flat_map(|network| &network.parameters).copied().collect()
    }

    pub(crate) fn set_parameters(&mut self, parameters: &[f32]) {
        let own = [&mut self.psi, &mut self.phi, &mut self.skip].into_iter().flat_map(|net| &mut net.parameters);
        own.zip(parameters).for_each(|(own, given)| *own = *given);
    }

    /// Evaluates the rule for one particle, in the network's own units.
    pub(crate) fn evaluate(&self, velocity: Vec3, species: u32, others: &[NeighbourInput]) -> Vec3 {
        let design = self.design;
        let frame = design.frame(velocity, others);
        let into_frame = frame.transpose();
        let velocity = into_frame * velocity;
        let mut inputs = Vec::new();
        for other in others {
            design.push_psi_inputs(&mut inputs, velocity, species, &other.turned(into_frame));
        }
        let sum = self.psi.forward(rows_of(inputs, design.psi_inputs())).sum_axis(Axis(0));
        let mut pooled = Vec::new();
        push_pools(&mut pooled, sum.view(), others.len());
        design.push_own_inputs(&mut pooled, velocity, species, others.len());
        let pooled = rows_of(pooled, self.phi.sizes[0]);
        let output = self.phi.forward(pooled.clone()) + self.skip.forward(pooled);
        frame * Vec3::from([0, 1, 2].map(|axis| output.get((0, axis)).copied().unwrap_or_default()))
    }
}
