//! Builds the dispatches of perceptrons' layers, forward and backward. `wgsl/train/layers.wgsl` has the kernels.

use super::adam::Rate;
use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Shader, shared_struct, wgsl};
use crate::nn::Network;

pub(super) const LANES: u32 = 128;
/// The rows and the columns of a tile in `wgsl/train/tiles.wgsl`.
const TILE: [u32; 2] = [32, 64];
/// As in `wgsl/train/layers.wgsl`.
const GROUPS_SUMMED_AT_ONCE: u32 = 8;
/// The gradient of a layer's weights is split into slices of at least this many samples, and into at most this many.
const MIN_SLICE_SAMPLES: u32 = 64;
const MAX_SLICES: u32 = 128;
/// All the slices hold at most this many groups of four numbers.
const MAX_SLICE_GROUPS: u32 = 1 << 21;

/// Adds the kernels of the layers and of the optimiser.
pub(super) fn with_layers(shader: Shader) -> Shader {
    let layers = wgsl!("train/layers.wgsl").unrolled(&[("4u", 4)]);
    shader.with(wgsl!("train/adam.wgsl")).with(wgsl!("train/tiles.wgsl")).with(layers)
}

/// The number of tiles in a product of this size.
fn tiles(rows: u32, columns: u32) -> u32 {
    rows.div_ceil(TILE[0]) * columns.div_ceil(TILE[1])
}

shared_struct! {
    /// `Batch` in `wgsl/train/layers.wgsl`, which describes the fields.
    pub(super) struct Batch {
        first_example: u32,
        examples: u32,
        first_neighbour: u32,
        neighbours: u32,
    }
}

shared_struct! {
    /// `Schedule` in `wgsl/train/layers.wgsl`, which describes the fields.
    pub(super) struct Schedule {
        steps: u32,
        warm_up: u32,
        rate: f32,
        batches: u32,
        batch_size: u32,
        example_stride: u32,
        neighbour_stride: u32,
        groups: u32,
        slices: u32,
    }
}

impl Schedule {
    /// `strides` are the most examples and the most neighbours in a batch, and `batch_size` divides the loss.
    pub(super) fn new(rate: Rate, parameters: usize, batches: usize, batch_size: u32, strides: [u32; 2]) -> Self {
        let [example_stride, neighbour_stride] = strides.map(|samples| samples.max(1).next_multiple_of(4));
        let groups = parameters.div_ceil(4) as u32;
        let slices = example_stride.max(neighbour_stride).div_ceil(MIN_SLICE_SAMPLES);
        Self {
            steps: rate.steps,
            warm_up: rate.warm_up,
            rate: rate.peak,
            batches: batches as u32,
            batch_size,
            example_stride,
            neighbour_stride,
            groups,
            slices: slices.min(MAX_SLICE_GROUPS / groups).clamp(1, MAX_SLICES),
        }
    }
}

shared_struct! {
    /// `Layer` in `wgsl/train/layers.wgsl`, which describes the fields.
    struct Layer {
        inputs: u32,
        outputs: u32,
        start: u32,
        is_hidden: u32,
        per_neighbour: u32,
        backward: u32,
        slices: u32,
        gradient_tiles: u32,
        adds_gradient: u32,
    }
}

/// What a layer does with the gradient of its inputs. The numbers match the constants in `wgsl/train/layers.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Backward {
    ThroughRelu = 0,
    Store = 1,
    Add = 2,
    /// Nothing needs it, so it is not computed.
    Skip = 3,
}

/// A matrix of activations, and its gradient.
#[derive(Clone)]
pub(super) struct Matrix {
    pub(super) values: Buffer,
    pub(super) deltas: Buffer,
}

/// The buffers that Adam and the layers' kernels share.
pub(super) struct Optimiser {
    pub(super) parameters: Buffer,
    pub(super) gradient: Buffer,
    pub(super) losses: Buffer,
    slices: Buffer,
    moments: Buffer,
    schedule: Buffer,
    step: Buffer,
}

impl Optimiser {
    /// `initial` is padded with zeros to the schedule's groups of four.
    pub(super) fn new(gpu: &Gpu, mut initial: Vec<f32>, schedule: Schedule) -> Self {
        initial.resize(4 * schedule.groups as usize, 0.0);
        Self {
            parameters: gpu.buffer_of("parameters", &initial),
            gradient: gpu.buffer("gradient", 4 * initial.len() as u64),
            losses: gpu.buffer("losses", 4 * u64::from(schedule.steps)),
            slices: gpu.buffer("gradient slices", 4 * initial.len() as u64 * u64::from(schedule.slices)),
            moments: gpu.buffer("moments", 8 * initial.len() as u64),
            schedule: gpu.shared(schedule),
            step: gpu.buffer("step", 4),
        }
    }

    pub(super) fn bindings(&self) -> [(&'static str, &Buffer); 11] {
        [
            ("schedule", &self.schedule),
            ("step", &self.step),
            ("next_step", &self.step),
            ("gradient_slices", &self.slices),
            ("slice_groups", &self.slices),
            ("parameters", &self.parameters),
            ("parameter_groups", &self.parameters),
            ("gradient", &self.gradient),
            ("gradient_groups", &self.gradient),
            ("moments", &self.moments),
            ("losses", &self.losses),
        ]
    }
}

/// What the dispatches of every layer have in common.
pub(super) struct Builder<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) shader: &'a Shader,
    pub(super) shared: &'a Bindings<'a>,
    pub(super) schedule: Schedule,
}

/// The dispatches of one network, each list in the order in which it runs.
#[derive(Default)]
pub(super) struct Passes {
    pub(super) forward: Vec<Dispatch>,
    pub(super) backward: Vec<Dispatch>,
}

impl Builder<'_> {
    fn stride(&self, per_neighbour: bool) -> u32 {
        if per_neighbour { self.schedule.neighbour_stride } else { self.schedule.example_stride }
    }

    pub(super) fn matrix(&self, units: usize, per_neighbour: bool) -> Result<Matrix> {
        let samples = u64::from(self.stride(per_neighbour));
        self.gpu.check_fits(samples, 4 * units as u64, "neighbours in a batch")?;
        let [values, deltas] = ["activations", "deltas"].map(|name| self.gpu.buffer(name, 4 * units as u64 * samples));
        Ok(Matrix { values, deltas })
    }

    pub(super) fn dispatch(
        &self,
        entry: &'static str,
        bindings: &Bindings<'_>,
        threads: u32,
        work: u32,
    ) -> Result<Dispatch> {
        let bindings = [self.shared, bindings].concat();
        Ok(self.gpu.dispatch(self.shader, entry, &bindings, threads)?.with_work(work.into()))
    }

    /// The dispatch that adds up the slices of the gradient, after every layer's backward pass.
    pub(super) fn gradient_sum(&self) -> Result<Dispatch> {
        self.dispatch("gradient_sum", &[], self.schedule.groups.div_ceil(GROUPS_SUMMED_AT_ONCE) * LANES, 0)
    }

    /// Builds the layers between two matrices. `start` is the index of the network's first parameter, and
    /// `first_backward` is for its first layer.
    pub(super) fn network(
        &self,
        network: &Network,
        start: usize,
        [first, last]: [&Matrix; 2],
        first_backward: Backward,
    ) -> Result<Passes> {
        let widths = &network.sizes[1..network.sizes.len() - 1];
        let hidden = widths.iter().map(|&units| self.matrix(units, first_backward == Backward::Skip));
        let matrices = [vec![first.clone()], hidden.collect::<Result<_>>()?, vec![last.clone()]].concat();
        self.layers(network, start, &matrices, first_backward, false)
    }

    /// Like [`network`](Self::network), with a matrix for every layer's units. With `adds_gradient`, the backward pass
    /// adds to the gradient, as a network that runs several times needs.
    pub(super) fn layers(
        &self,
        network: &Network,
        start: usize,
        matrices: &[Matrix],
        first_backward: Backward,
        adds_gradient: bool,
    ) -> Result<Passes> {
        let per_neighbour = first_backward == Backward::Skip;
        let stride = self.stride(per_neighbour);
        let layers = network.layers();
        let mut passes = Passes::default();
        for (index, layer) in layers.iter().enumerate() {
            let is_hidden = index + 1 < layers.len();
            let (before, after) = (&matrices[index], &matrices[index + 1]);
            let [inputs, outputs] = [layer.inputs as u32, layer.outputs as u32];
            let backward = if index == 0 { first_backward } else { Backward::ThroughRelu };
            let slices = stride.div_ceil(MIN_SLICE_SAMPLES).min(self.schedule.slices);
            let gradient_tiles = tiles(outputs, inputs + 1);
            let uniform = self.gpu.shared(Layer {
                inputs,
                outputs,
                start: (start + layer.start) as u32,
                is_hidden: is_hidden.into(),
                per_neighbour: per_neighbour.into(),
                backward: backward as u32,
                slices,
                gradient_tiles,
                adds_gradient: adds_gradient.into(),
            });
            let dispatch = |entry, threads, work| {
                let bindings = [
                    ("layer", &uniform),
                    ("layer_inputs", &before.values),
                    ("layer_input_deltas", &before.deltas),
                    ("layer_outputs", &after.values),
                    ("layer_deltas", &after.deltas),
                ];
                self.dispatch(entry, &bindings, threads, work)
            };
            let input_tiles = if backward == Backward::Skip { 0 } else { tiles(inputs, stride) };
            let workgroups = gradient_tiles * slices + input_tiles;
            passes.forward.push(dispatch("layer_forward", tiles(outputs, stride) * LANES, 4 * inputs)?);
            passes.backward.push(dispatch("layer_backward", workgroups * LANES, 4 * outputs.max(stride / slices))?);
        }
        passes.backward.reverse();
        Ok(passes)
    }
}
