//! A learned rule whose network for a neighbour is a spline. This is the CPU reference for
//! `wgsl/nn/interaction.wgsl`.
//!
//! The network `psi` computes a message for each neighbour. The network `phi` turns the pooled messages into the
//! output. Below, `d` is the offset to the neighbour, `r` is its length, and `dv` is the relative velocity.
//!
//! ```text
//! psi:  c = radial(r) * gains[type_i][type_j] * gate(...)      four channels
//!       message = (c0 d/r, c1 d/r, c2 dv, c3 dv)
//! phi:  (SUM message, MEAN message, v_i, count) -> the output
//! ```
//!
//! In the equivariant form the gate and phi see only lengths and angles, and phi gives a gain for
//! each of its nine vectors. In the plain form both see Cartesian components, and phi gives the
//! output itself.
//!
//! `radial` is a piecewise linear function whose knots are learned, like a ReLU network of `r`. It can therefore
//! approximate a discontinuity, and a table lookup evaluates it exactly.

use std::ops::Range;

use glam::{Mat3, Vec3, Vec4};

use super::RuleScales;
use crate::gpu::{Shader, shared_struct, wgsl};
use crate::random::Mulberry32;

/// The number of knots in the piecewise linear function `radial`.
pub(crate) const KNOTS: usize = 32;
/// The maximum number of particle types. The table of gains grows with the square of this number.
pub(crate) const MAX_LEARNED_SPECIES: u32 = 16;
/// Sums of messages are divided by this, so that they are about as large as the means.
pub(crate) const SUM_SCALE: f32 = 8.0;

/// The architecture of a learned rule. Rules with the same design share a kernel.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Architecture {
    pub(crate) axes: usize,
    pub(crate) types: u32,
    /// Whether the networks see Cartesian components. If not, the rule is rotation-equivariant.
    pub(crate) plain: bool,
    /// Whether psi has a gate: a small network that scales the channels by velocities and angles.
    pub(crate) gated: bool,
}

/// The location of one matrix in the weights. It has a row for each input, and each row has `groups` `Vec4`s.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) name: &'static str,
    /// The index of its first `Vec4`.
    pub(crate) first: usize,
    pub(crate) rows: usize,
    pub(crate) groups: usize,
}

shared_struct! {
    /// A neighbour as the network sees it. The offset is in radii, and the velocity is in units of the typical
    /// speed.
    pub(crate) struct NeighbourInput {
        offset: Vec3,
        species: u32,
        relative_velocity: Vec3,
    }
}

impl NeighbourInput {
    pub(crate) fn in_units_of(&self, speed: f32) -> Self {
        Self { relative_velocity: self.relative_velocity / speed, ..*self }
    }

    pub(crate) fn turned(&self, rotation: Mat3) -> Self {
        Self { offset: rotation * self.offset, relative_velocity: rotation * self.relative_velocity, ..*self }
    }
}

/// A learned rule's weights, and the scales of its inputs and its output.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interaction {
    pub(crate) design: Architecture,
    pub(crate) scales: RuleScales,
    /// The blocks of [`Architecture::blocks`], concatenated.
    pub(crate) weights: Vec<Vec4>,
}

/// The result of psi for one neighbour, with the intermediate values that backpropagation needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    /// The last knot at or before the neighbour's distance.
    pub(crate) knot: usize,
    /// The fraction of the way from that knot to the next.
    pub(crate) along: f32,
    pub(crate) radial: Vec4,
    /// The index in the weights of the gain for this pair of types.
    pub(crate) pair: usize,
    pub(crate) gate_inputs: [Vec4; 2],
    pub(crate) gate_units: [Vec4; 2],
    pub(crate) gate: Vec4,
    /// For each axis, the components of the four vectors that the channels scale: `(d/r, d/r, dv, dv)`.
    pub(crate) vectors: [Vec4; 3],
}

/// The result of phi for one particle, with the intermediate values that backpropagation needs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct PhiResult {
    pub(crate) sums: [Vec4; 3],
    pub(crate) count: f32,
    /// The hidden units, followed by the input features. In the plain form, the last layer reads both.
    pub(crate) units: [Vec4; 9],
    pub(crate) gains: [Vec4; 3],
    pub(crate) output: Vec3,
}

impl Block {
    pub(crate) fn range(self) -> Range<usize> {
        self.first..self.first + self.rows * self.groups
    }

    /// Computes one group of four outputs. The block's last row holds the biases.
    fn apply(self, weights: &[Vec4], inputs: &[Vec4], group: usize) -> Vec4 {
        let inputs = inputs.iter().flat_map(Vec4::to_array).take(self.rows - 1).chain([1.0]);
        inputs.zip(weights[self.range()].chunks(self.groups)).map(|(input, row)| input * row[group]).sum()
    }
}

impl Architecture {
    /// The number of phi's input features, in groups of four.
    pub(crate) fn features(self) -> usize {
        if self.plain { 2 * self.axes + 1 } else { 3 }
    }

    /// Lays out the weights: the knots, the radial table, the gains, the gate's two layers and phi's two layers.
    pub(crate) fn blocks(self) -> [Block; 7] {
        let gate = if self.gated { 9 } else { 0 };
        let features = 4 * self.features();
        let [last_rows, last_groups] = if self.plain { [features + 9, 1] } else { [9, 3] };
        let mut first = 0;
        [
            ("knots", 1, KNOTS / 4),
            ("radial", KNOTS, 1),
            ("gains", self.types.pow(2) as usize, 1),
            ("gate.0", gate, 2),
            ("gate.1", gate, 1),
            ("phi.0", features + 1, 2),
            ("phi.1", last_rows, last_groups),
        ]
        .map(|(name, rows, groups)| {
            let block = Block { name, first, rows, groups };
            first = block.range().end;
            block
        })
    }

    /// The total number of weights, in groups of four.
    pub(crate) fn length(self) -> usize {
        self.blocks()[6].range().end
    }

    /// Adds the functions `psi` and `phi` to a shader. They read their weights from the buffer `model`. The caller
    /// adds one of the files `wgsl/nn/knots_*.wgsl`.
    pub(crate) fn add_to(self, mut shader: Shader) -> Shader {
        let names = ["KNOTS", "RADIAL", "GAINS", "GATE_IN", "GATE_OUT", "PHI_IN", "PHI_OUT"];
        let offsets = names.into_iter().zip(self.blocks().map(|block| block.first));
        let sizes = [("SLOPES", self.length()), ("TYPES", self.types as usize), ("FEATURES", self.features())];
        for (name, number) in offsets.chain(sizes) {
            shader = shader.constant(name, format!("{number}u"));
        }
        shader.constant("PLAIN", self.plain).constant("GATED", self.gated).with(wgsl!("nn/interaction.wgsl"))
    }

    /// Returns initial weights for training. The last layers of the gate and of phi start with no weight on their
    /// hidden units, so the initial rule is a linear combination of the pooled messages.
    pub(crate) fn seeded(self, seed: u32) -> Vec<Vec4> {
        let mut random = Mulberry32::stream(seed, 0, 0);
        let mut noise = || Vec4::from([(); 4].map(|()| random.signed()));
        let [knots, radial, gains, gate_in, _, phi_in, phi_out] = self.blocks();
        let mut weights = vec![Vec4::ZERO; self.length()];
        // The knots are evenly spaced in sqrt(r), because forces change fastest at short distances.
        let knot_position = |knot: usize| {
            let is_end = knot == 0 || knot == KNOTS - 1;
            let jitter = if is_end { 0.0 } else { noise().x };
            ((knot as f32 + 0.2 * jitter) / (KNOTS - 1) as f32).powi(2)
        };
        let positions: Vec<_> = (0..KNOTS).map(knot_position).collect();
        weights[knots.range()].copy_from_slice(&bytemuck::pod_collect_to_vec(&positions));
        let sizes = 0.3 + 0.1 * noise();
        for (value, &q) in weights[radial.range()].iter_mut().zip(&positions) {
            *value = sizes * Vec4::new((1.0 - q).powi(4), q, 1.0, (1.0 - q).powi(2));
        }
        weights[gains.range()].fill(Vec4::ONE);
        for block in [gate_in, phi_in] {
            for weight in &mut weights[block.range()] {
                *weight = 1.5 * noise() / (block.rows as f32).sqrt();
            }
        }
        let sum_gains = Vec4::new(1.0, 0.1, 0.0, 0.1);
        let mean_gains = Vec4::new(0.0, 1.0, 1.0, 0.0);
        if self.plain {
            for (axis, channel) in (0..self.axes).flat_map(|axis| (0..4).map(move |channel| (axis, channel))) {
                weights[phi_out.first + 8 + 4 * axis + channel][axis] = sum_gains[channel];
                weights[phi_out.first + 8 + 4 * (self.axes + axis) + channel][axis] = mean_gains[channel];
            }
        } else {
            weights[phi_out.range().end - 3..][..2].copy_from_slice(&[sum_gains, mean_gains]);
        }
        weights
    }
}

/// The activation function. It has the same shape as tanh, and is cheaper.
fn squash(x: Vec4) -> Vec4 {
    x / (1.0 + x * x).map(f32::sqrt)
}

impl Interaction {
    pub(crate) fn knots(&self) -> &[f32] {
        bytemuck::cast_slice(&self.weights[..KNOTS / 4])
    }

    /// The slope of the radial function between `knot` and the next knot.
    pub(crate) fn slope(&self, knot: usize) -> Vec4 {
        let values = &self.weights[KNOTS / 4..];
        let knots = self.knots();
        (values[knot + 1] - values[knot]) / (knots[knot + 1] - knots[knot])
    }

    /// Returns the contents of the WGSL buffer `model`: the weights, followed by the radial slope at each knot.
    pub(crate) fn packed(&self) -> Vec<Vec4> {
        self.weights.iter().copied().chain((0..KNOTS).map(|knot| self.slope(knot.min(KNOTS - 2)))).collect()
    }

    /// Computes the message from one neighbour.
    ///
    /// `blocks` comes from [`Architecture::blocks`]. `velocity` is the receiving particle's, in units of the typical
    /// speed.
    pub(crate) fn psi(&self, blocks: &[Block; 7], velocity: Vec3, species: u32, other: &NeighbourInput) -> Message {
        let weights = &self.weights;
        let knots = self.knots();
        let [_, radial, gains, gate_in, gate_out, ..] = blocks;
        let q = other.offset.length();
        let dv = other.relative_velocity;
        let direction = other.offset / q.max(1e-18);
        let knot = knots[1..KNOTS - 1].partition_point(|&knot| knot <= q);
        let along = (q - knots[knot]) / (knots[knot + 1] - knots[knot]);
        // With a single type there is a single gain, whatever types the particles have.
        let pair_index = if self.design.types > 1 { species * self.design.types + other.species } else { 0 };
        let mut message = Message {
            knot,
            along,
            radial: weights[radial.first + knot].lerp(weights[radial.first + knot + 1], along),
            pair: gains.first + pair_index as usize,
            gate_inputs: [direction.extend(q), dv.extend(0.0)],
            gate_units: [Vec4::ZERO; 2],
            gate: Vec4::ONE,
            vectors: [0, 1, 2].map(|axis| Vec4::new(direction[axis], direction[axis], dv[axis], dv[axis])),
        };
        if self.design.gated {
            let heading = velocity.normalize_or_zero();
            if !self.design.plain {
                let invariants = Vec4::new(q, dv.length(), direction.dot(dv), direction.dot(heading));
                message.gate_inputs = [invariants, Vec4::new(velocity.length(), dv.dot(heading), 0.0, 0.0)];
            }
            message.gate_units = [0, 1].map(|group| squash(gate_in.apply(weights, &message.gate_inputs, group)));
            message.gate += gate_out.apply(weights, &message.gate_units, 0);
        }
        message
    }

    /// Pools the messages from all of a particle's neighbours, and computes its output.
    pub(crate) fn phi(&self, blocks: &[Block; 7], velocity: Vec3, messages: &[Message]) -> PhiResult {
        let weights = &self.weights;
        let Architecture { axes, plain, .. } = self.design;
        let [.., phi_in, phi_out] = blocks;
        let mut sums = [Vec4::ZERO; 3];
        for message in messages {
            let channels = message.radial * weights[message.pair] * message.gate;
            for (sum, vector) in sums.iter_mut().zip(message.vectors) {
                *sum += channels * vector;
            }
        }
        let count = messages.len().max(1) as f32;
        let crowding = (1.0 + messages.len() as f32).ln() / 4.0;
        let mut units = [Vec4::ZERO; 9];
        if plain {
            for axis in 0..axes {
                units[2 + axis] = sums[axis] / SUM_SCALE;
                units[2 + axes + axis] = sums[axis] / count;
            }
            units[2 + 2 * axes] = velocity.extend(crowding);
        } else {
            let squares: Vec4 = sums.iter().map(|sum| sum * sum).sum();
            units[2] = (squares / (SUM_SCALE * SUM_SCALE)).map(f32::ln_1p);
            units[3] = (squares / (count * count)).map(f32::ln_1p);
            units[4] = Vec4::new(velocity.length_squared().ln_1p(), crowding, 0.0, 0.0);
        }
        [units[0], units[1]] = [0, 1].map(|group| squash(phi_in.apply(weights, &units[2..], group)));
        let gains = [0, 1, 2].map(|group| phi_out.apply(weights, &units, group.min(phi_out.groups - 1)));
        let weighted_sum =
            Vec3::from(sums.map(|sum| sum.dot(gains[0] / SUM_SCALE + gains[1] / count))) + gains[2].x * velocity;
        let mut output = if plain { gains[0].truncate() } else { weighted_sum };
        output.z *= f32::from(axes == 3);
        PhiResult { sums, count, units, gains, output }
    }

    /// Evaluates the rule for one particle. The result is not yet multiplied by `strength`.
    pub(crate) fn evaluate(&self, velocity: Vec3, species: u32, others: &[NeighbourInput]) -> Vec3 {
        let blocks = self.design.blocks();
        let messages: Vec<_> = others.iter().map(|other| self.psi(&blocks, velocity, species, other)).collect();
        self.phi(&blocks, velocity, &messages).output
    }
}
