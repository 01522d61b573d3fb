//! Builds the dispatches of perceptrons' layers, forward and backward. `wgsl/train/layers.wgsl` has the kernels.

use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Shader, shared_struct};
use crate::nn::Network;

pub(super) const LANES: u32 = 128;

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
            moments: gpu.buffer("moments", 8 * initial.len() as u64),
            schedule: gpu.shared(schedule),
            step: gpu.buffer("step", 4),
        }
    }

    pub(super) fn bindings(&self) -> [(&'static str, &Buffer); 8] {
        [
            ("schedule", &self.schedule),
            ("step", &self.step),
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
            let uniform = self.gpu.shared(Layer {
                inputs,
                outputs,
                start: (start + layer.start) as u32,
                is_hidden: is_hidden.into(),
                per_neighbour: per_neighbour.into(),
                backward: backward as u32,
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
            passes.forward.push(dispatch("layer_forward", outputs.div_ceil(4) * stride / 4, 8 * inputs)?);
            let workgroups = outputs.div_ceil(4) * (inputs + 1).div_ceil(4);
            passes.backward.push(dispatch("layer_gradient", workgroups * LANES, 8 * stride / LANES)?);
            if backward != Backward::Skip {
                passes.backward.push(dispatch("layer_backward", inputs.div_ceil(4) * stride / 4, 8 * outputs)?);
            }
        }
        passes.backward.reverse();
        Ok(passes)
    }
}
