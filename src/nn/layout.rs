//! How a network lies in a buffer, and the WGSL that reads it there.

use half::f16;

use super::{Activation, Network};
use crate::gpu::{Gpu, Shader, wgsl};

/// The side of a cooperative matrix.
const TILE: usize = 16;
/// Weights beyond this could overflow f16 in a sum, so they stay on the portable path.
const LARGEST_HALF_WEIGHT: f32 = 64.0;

/// Where the f32 pass reads its weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Home {
    Storage,
    /// With the number of networks in the buffer.
    Uniform(usize),
    Workgroup,
}

/// What a kernel is compiled for. Every hidden layer is padded with zeros to the widest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    inputs: usize,
    width: usize,
    depth: usize,
    activation: Activation,
    /// Whether it runs in f16 on the device's matrix units.
    pub(crate) cooperative: bool,
    pub(super) home: Home,
    /// Whether its inner loops are written out. A software adapter or FXC would take long to compile that.
    pub(super) unrolled: bool,
}

impl Layout {
    /// For a network of at most 4 outputs.
    pub(crate) fn portable(network: &Network) -> Self {
        let hidden = &network.sizes[1..network.sizes.len() - 1];
        let width = hidden.iter().max().map_or(4, |widest| widest.next_multiple_of(4));
        let inputs = network.sizes[0].next_multiple_of(4);
        let (depth, activation) = (hidden.len(), network.activation);
        Self { inputs, width, depth, activation, cooperative: false, home: Home::Storage, unrolled: false }
    }

    /// The fastest layout that suits all of `networks`, which have one shape, in a buffer of `slots`.
    pub(crate) fn fastest(gpu: &Gpu, networks: &[&Network], slots: usize) -> Self {
        let portable = Self::portable(networks[0]);
        let tame =
            networks.iter().flat_map(|network| &network.parameters).all(|weight| weight.abs() < LARGEST_HALF_WEIGHT);
        let (bytes, limits) = (4 * portable.floats(), gpu.limits());
        let home = match gpu.is_software() {
            true if slots * bytes <= limits.max_uniform_buffer_binding_size as usize => Home::Uniform(slots),
            false if gpu.may_use_fxc() => Home::Storage,
            false if bytes <= limits.max_compute_workgroup_storage_size as usize => Home::Workgroup,
            _ => Home::Storage,
        };
        let unrolled = !gpu.is_software() && !gpu.may_use_fxc();
        Self { cooperative: tame && gpu.has_matrix_units(), home, unrolled, ..portable }
    }

    /// Adds `network_forward`. The shader must have `network_input(raw: vec4f, group: u32) -> vec4f`.
    pub(crate) fn add_to(self, shader: Shader) -> Shader {
        let shader =
            self.with_sizes(shader).constant("ACTIVATION", self.activation as u32).with(wgsl!("nn/activation.wgsl"));
        let counts = [("WIDTH", self.width / 4), ("TILES", self.inputs.max(self.width).div_ceil(TILE)), ("STRIPS", 2)];
        if self.cooperative {
            return shader
                .enabling("f16, wgpu_cooperative_matrix")
                .with(wgsl!("nn/cooperative.wgsl").unrolled(&counts));
        }
        let in_place = wgsl!("nn/weights_in_place.wgsl");
        let shader = match self.home {
            Home::Storage => shader.with(wgsl!("nn/weights_storage.wgsl")).with(in_place),
            Home::Uniform(slots) => {
                shader.constant("NETWORKS", slots).with(wgsl!("nn/weights_uniform.wgsl")).with(in_place)
            }
            Home::Workgroup => shader.with(wgsl!("nn/weights_workgroup.wgsl")),
        };
        shader.with(wgsl!("nn/forward.wgsl").unrolled(if self.unrolled { &counts } else { &[] }))
    }

    /// Adds the sizes, in groups of four units.
    pub(crate) fn with_sizes(self, shader: Shader) -> Shader {
        let sizes = [("INPUTS", self.inputs / 4), ("WIDTH", self.width / 4), ("DEPTH", self.depth)];
        let shader = sizes.into_iter().fold(shader, |shader, (name, size)| shader.constant(name, format!("{size}u")));
        shader.with(wgsl!("nn/layout.wgsl"))
    }

    /// Each layer's padded inputs and outputs.
    fn layers(self) -> impl Iterator<Item = [usize; 2]> {
        (0..=self.depth).map(move |layer| {
            [if layer == 0 { self.inputs } else { self.width }, if layer == self.depth { 4 } else { self.width }]
        })
    }

    /// Floats in the portable layout.
    pub(crate) fn floats(self) -> usize {
        self.layers().map(|[inputs, outputs]| outputs * (inputs + 1)).sum()
    }

    /// Where each of a network's parameters goes in the layout of `wgsl/nn/layout.wgsl`.
    pub(crate) fn places(self, network: &Network) -> Vec<usize> {
        let (mut places, mut start) = (Vec::with_capacity(network.parameters.len()), 0);
        for (layer, [inputs, outputs]) in network.layers().into_iter().zip(self.layers()) {
            let place = |output: usize, input: usize| start + 4 * ((output / 4) * (inputs + 1) + input) + output % 4;
            places
                .extend((0..layer.outputs).flat_map(|output| (0..layer.inputs).map(move |input| place(output, input))));
            places.extend((0..layer.outputs).map(|output| place(output, inputs)));
            start += outputs * (inputs + 1);
        }
        places
    }

    /// The WGSL's `weights`.
    pub(crate) fn pack(self, network: &Network) -> Vec<f32> {
        let mut packed = vec![0.0; self.floats()];
        self.places(network).into_iter().zip(&network.parameters).for_each(|(place, &value)| packed[place] = value);
        packed
    }

    /// The WGSL's `tiles`, as `wgsl/nn/cooperative.wgsl` describes them.
    pub(crate) fn pack_tiles(self, network: &Network) -> Vec<u16> {
        let mut halves = Vec::new();
        for (layer, [inputs, outputs]) in network.layers().into_iter().zip(self.layers()).take(self.depth) {
            let (weights, biases) = (network.weights(layer), &network.parameters[layer.biases()]);
            for outputs in (0..outputs.div_ceil(TILE)).map(|tile| tile * TILE..(tile + 1) * TILE) {
                let mut push =
                    |value: Option<&f32>| halves.push(f16::from_f32(value.copied().unwrap_or_default()).to_bits());
                (0..TILE).flat_map(|_| outputs.clone()).for_each(|output| push(biases.get(output)));
                for first in (0..inputs).step_by(TILE) {
                    outputs
                        .clone()
                        .for_each(|output| (first..first + TILE).for_each(|input| push(weights.get((output, input)))));
                }
            }
        }
        halves
    }
}
