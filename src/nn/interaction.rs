//! A learned rule: Deep Sets over a particle's neighbours. This is the twin of
//! `wgsl/nn/interaction.wgsl`.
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
//! `radial` is piecewise linear, as a ReLU network of `r` is, and its knots are learned. So it can
//! follow a jump, and running it as a table loses nothing.

use std::ops::Range;

use glam::{Vec3, Vec4};

use crate::gpu::{Shader, shared_struct, wgsl};
use crate::random::Mulberry32;

pub(crate) const KNOTS: usize = 32;
/// The most types that a learned rule tells apart. Its gains grow with their square.
pub(crate) const MAX_LEARNED_SPECIES: u32 = 16;
/// Sums are divided by this, to be about as large as means.
pub(crate) const SUM_SCALE: f32 = 8.0;

/// What a kernel is compiled for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Design {
    pub(crate) axes: usize,
    pub(crate) types: u32,
    pub(crate) plain: bool,
    pub(crate) gated: bool,
}

/// A matrix among the weights: a row for each input, of `groups` groups of four outputs.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Block {
    pub(crate) name: &'static str,
    pub(crate) first: usize,
    pub(crate) rows: usize,
    pub(crate) groups: usize,
}

shared_struct! {
    /// A neighbour as the network sees it: in radii, and in the rule's typical speed.
    pub(crate) struct NeighbourInput {
        offset: Vec3,
        species: u32,
        relative_velocity: Vec3,
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Interaction {
    pub(crate) design: Design,
    pub(crate) radius: f32,
    /// Velocities are divided by this on the way in,
    pub(crate) speed: f32,
    /// and the output is multiplied by this on the way out.
    pub(crate) strength: f32,
    pub(crate) sets_velocity: bool,
    /// The blocks of [`Design::blocks`], end to end.
    pub(crate) weights: Vec<Vec4>,
}

/// What psi works out for one neighbour.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Message {
    pub(crate) knot: usize,
    /// How far it is toward the next knot.
    pub(crate) along: f32,
    pub(crate) radial: Vec4,
    pub(crate) pair: usize,
    pub(crate) gate_inputs: [Vec4; 2],
    pub(crate) gate_units: [Vec4; 2],
    pub(crate) gate: Vec4,
    /// For each axis, the four vectors that the channels scale.
    pub(crate) carriers: [Vec4; 3],
}

/// What phi works out for one particle.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Verdict {
    pub(crate) sums: [Vec4; 3],
    pub(crate) count: f32,
    /// The hidden units, then the features: in the plain form, the last layer reads both.
    pub(crate) units: [Vec4; 9],
    pub(crate) gains: [Vec4; 3],
    pub(crate) output: Vec3,
}

impl Block {
    pub(crate) fn range(self) -> Range<usize> {
        self.first..self.first + self.rows * self.groups
    }

    /// One group of its outputs. The last row is the biases.
    fn apply(self, weights: &[Vec4], inputs: &[Vec4], group: usize) -> Vec4 {
        let inputs = inputs.iter().flat_map(Vec4::to_array).take(self.rows - 1).chain([1.0]);
        inputs.zip(weights[self.range()].chunks(self.groups)).map(|(input, row)| input * row[group]).sum()
    }
}

impl Design {
    /// Groups of four among phi's features.
    pub(crate) fn features(self) -> usize {
        if self.plain { 2 * self.axes + 1 } else { 3 }
    }

    /// The knots, the radial table, the gains, the gate's two layers and phi's two.
    pub(crate) fn blocks(self) -> [Block; 7] {
        let (gate, features) = (if self.gated { 9 } else { 0 }, 4 * self.features());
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
            first += rows * groups;
            Block { name, first: first - rows * groups, rows, groups }
        })
    }

    /// Groups of four among all its weights.
    pub(crate) fn length(self) -> usize {
        self.blocks()[6].range().end
    }

    /// Adds `psi` and `phi` to a shader, which read the buffer `model`.
    pub(crate) fn add_to(self, shader: Shader) -> Shader {
        let names = ["KNOTS", "RADIAL", "GAINS", "GATE_IN", "GATE_OUT", "PHI_IN", "PHI_OUT"];
        let places = names.into_iter().zip(self.blocks().map(|block| block.first));
        let sizes = [("SLOPES", self.length()), ("TYPES", self.types as usize), ("FEATURES", self.features())];
        let shader =
            places.chain(sizes).fold(shader, |shader, (name, number)| shader.constant(name, format!("{number}u")));
        shader.constant("PLAIN", self.plain).constant("GATED", self.gated).with(wgsl!("nn/interaction.wgsl"))
    }

    /// Weights to train from. Both last layers start at their biases, so the rule starts linear.
    pub(crate) fn seeded(self, seed: u32) -> Vec<Vec4> {
        let mut random = Mulberry32::stream(seed, 0, 0);
        let mut noise = || Vec4::from([(); 4].map(|()| random.signed()));
        let [knots, radial, gains, gate_in, _, phi_in, phi_out] = self.blocks();
        let mut weights = vec![Vec4::ZERO; self.length()];
        // Even in the root of r, since forces change fastest near by.
        let place = |knot: usize, jitter: f32| ((knot as f32 + 0.2 * jitter) / (KNOTS - 1) as f32).powi(2);
        let places: Vec<_> =
            (0..KNOTS).map(|knot| place(knot, if knot % (KNOTS - 1) == 0 { 0.0 } else { noise().x })).collect();
        weights[knots.range()].copy_from_slice(&bytemuck::pod_collect_to_vec(&places));
        let sizes = 0.3 + 0.1 * noise();
        for (value, &q) in weights[radial.range()].iter_mut().zip(&places) {
            *value = sizes * Vec4::new((1.0 - q).powi(4), q, 1.0, (1.0 - q).powi(2));
        }
        weights[gains.range()].fill(Vec4::ONE);
        for block in [gate_in, phi_in] {
            weights[block.range()].iter_mut().for_each(|weight| *weight = 1.5 * noise() / (block.rows as f32).sqrt());
        }
        let [of_sums, of_means] = [Vec4::new(1.0, 0.1, 0.0, 0.1), Vec4::new(0.0, 1.0, 1.0, 0.0)];
        if self.plain {
            for (axis, channel) in (0..self.axes).flat_map(|axis| (0..4).map(move |channel| (axis, channel))) {
                weights[phi_out.first + 8 + 4 * axis + channel][axis] = of_sums[channel];
                weights[phi_out.first + 8 + 4 * (self.axes + axis) + channel][axis] = of_means[channel];
            }
        } else {
            weights[phi_out.range().end - 3..][..2].copy_from_slice(&[of_sums, of_means]);
        }
        weights
    }
}

/// A smooth step from -1 to 1, cheaper than tanh.
fn squash(x: Vec4) -> Vec4 {
    x / (1.0 + x * x).map(f32::sqrt)
}

impl Interaction {
    pub(crate) fn knots(&self) -> &[f32] {
        bytemuck::cast_slice(&self.weights[..KNOTS / 4])
    }

    /// The slope of the radial table after a knot.
    pub(crate) fn slope(&self, knot: usize) -> Vec4 {
        let (values, knots) = (&self.weights[KNOTS / 4..], self.knots());
        (values[knot + 1] - values[knot]) / (knots[knot + 1] - knots[knot])
    }

    /// The WGSL's `model`: the weights, then the slopes.
    pub(crate) fn packed(&self) -> Vec<Vec4> {
        self.weights.iter().copied().chain((0..KNOTS).map(|knot| self.slope(knot.min(KNOTS - 2)))).collect()
    }

    /// `blocks` are the design's, and `velocity` is the particle's own, in the typical speed.
    pub(crate) fn psi(&self, blocks: &[Block; 7], velocity: Vec3, species: u32, other: &NeighbourInput) -> Message {
        let (weights, knots, [_, radial, gains, gate_in, gate_out, ..]) = (&self.weights, self.knots(), blocks);
        let (q, dv) = (other.offset.length(), other.relative_velocity);
        let direction = other.offset / q.max(1e-18);
        let knot = knots[1..KNOTS - 1].partition_point(|&knot| knot <= q);
        let along = (q - knots[knot]) / (knots[knot + 1] - knots[knot]);
        let mut message = Message {
            knot,
            along,
            radial: weights[radial.first + knot].lerp(weights[radial.first + knot + 1], along),
            pair: gains.first
                + (species * self.design.types + other.species) as usize * usize::from(self.design.types > 1),
            gate_inputs: [direction.extend(q), dv.extend(0.0)],
            gate_units: [Vec4::ZERO; 2],
            gate: Vec4::ONE,
            carriers: [0, 1, 2].map(|axis| Vec4::new(direction[axis], direction[axis], dv[axis], dv[axis])),
        };
        if self.design.gated {
            let heading = velocity.normalize_or_zero();
            if !self.design.plain {
                let between = Vec4::new(q, dv.length(), direction.dot(dv), direction.dot(heading));
                message.gate_inputs = [between, Vec4::new(velocity.length(), dv.dot(heading), 0.0, 0.0)];
            }
            message.gate_units = [0, 1].map(|group| squash(gate_in.apply(weights, &message.gate_inputs, group)));
            message.gate += gate_out.apply(weights, &message.gate_units, 0);
        }
        message
    }

    pub(crate) fn phi(&self, blocks: &[Block; 7], velocity: Vec3, messages: &[Message]) -> Verdict {
        let (weights, Design { axes, plain, .. }, [.., phi_in, phi_out]) = (&self.weights, self.design, blocks);
        let mut sums = [Vec4::ZERO; 3];
        for message in messages {
            let channels = message.radial * weights[message.pair] * message.gate;
            sums.iter_mut().zip(message.carriers).for_each(|(sum, carrier)| *sum += channels * carrier);
        }
        let (count, crowding) = (messages.len().max(1) as f32, (1.0 + messages.len() as f32).ln() / 4.0);
        let mut units = [Vec4::ZERO; 9];
        if plain {
            for axis in 0..axes {
                [units[2 + axis], units[2 + axes + axis]] = [SUM_SCALE, count].map(|scale| sums[axis] / scale);
            }
            units[2 + 2 * axes] = velocity.extend(crowding);
        } else {
            let squares: Vec4 = sums.iter().map(|sum| sum * sum).sum();
            [units[2], units[3]] = [SUM_SCALE, count].map(|scale| (squares / (scale * scale)).map(f32::ln_1p));
            units[4] = Vec4::new(velocity.length_squared().ln_1p(), crowding, 0.0, 0.0);
        }
        [units[0], units[1]] = [0, 1].map(|group| squash(phi_in.apply(weights, &units[2..], group)));
        let gains = [0, 1, 2].map(|group| phi_out.apply(weights, &units, group.min(phi_out.groups - 1)));
        let weighed =
            Vec3::from(sums.map(|sum| sum.dot(gains[0] / SUM_SCALE + gains[1] / count))) + gains[2].x * velocity;
        let mut output = if plain { gains[0].truncate() } else { weighed };
        output.z *= f32::from(axes == 3);
        Verdict { sums, count, units, gains, output }
    }

    /// The output, before it is multiplied by `strength`.
    pub(crate) fn answer(&self, velocity: Vec3, species: u32, others: &[NeighbourInput]) -> Vec3 {
        let blocks = self.design.blocks();
        let messages: Vec<_> = others.iter().map(|other| self.psi(&blocks, velocity, species, other)).collect();
        self.phi(&blocks, velocity, &messages).output
    }
}
