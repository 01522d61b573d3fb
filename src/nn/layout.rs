//! Packs a network's weights into a GPU buffer, and chooses the WGSL that evaluates them.

use half::f16;

use super::{Activation, Network};
use crate::gpu::{Gpu, MatrixUnits, Shader, wgsl};

/// Larger weights could make an f16 sum overflow, so a network that has any runs in f32.
const MAX_F16_WEIGHT: f32 = 64.0;

/// Where the f32 pass reads its weights.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WeightLocation {
    Storage,
    Uniform,
    Workgroup,
}

/// The padded shape of a network, and the options that its kernel is compiled with. Every hidden layer is padded
/// with zeros to the width of the widest.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Layout {
    inputs: usize,
    width: usize,
    depth: usize,
    activation: Activation,
    /// The number of networks that the buffers hold.
    pub(super) networks: usize,
    /// The device's matrix units, if it runs in f16 on those.
    pub(super) cooperative: Option<MatrixUnits>,
    pub(super) weight_location: WeightLocation,
    /// Whether the inner loops are unrolled. A software adapter or FXC would take too long to compile them
    /// unrolled.
    pub(super) unrolled: bool,
}

impl Layout {
    /// Returns the f32 layout that works on every adapter. The network must have at most 4 outputs.
    pub(crate) fn portable(network: &Network) -> Self {
        let hidden = &network.sizes[1..network.sizes.len() - 1];
        let width = hidden.iter().max().map_or(4, |widest| widest.next_multiple_of(4));
        let inputs = network.sizes[0].next_multiple_of(4);
        let depth = hidden.len();
        let activation = network.activation;
        Self {
            inputs,
            width,
            depth,
            activation,
            networks: 1,
            cooperative: None,
            weight_location: WeightLocation::Storage,
            unrolled: false,
        }
    }

    /// Returns the fastest layout for `networks`, which must all have the same shape. `slots` is the number of
    /// networks that the weight buffer holds.
    pub(crate) fn fastest(gpu: &Gpu, networks: &[&Network], slots: usize) -> Self {
        let portable = Self::portable(networks[0]);
        let fits_f16 =
            networks.iter().flat_map(|network| &network.parameters).all(|weight| weight.abs() < MAX_F16_WEIGHT);
        let bytes = 4 * portable.floats();
        let limits = gpu.limits();
        let weight_location = match gpu.is_software() {
            true if slots * bytes <= limits.max_uniform_buffer_binding_size as usize => WeightLocation::Uniform,
            false if gpu.may_use_fxc() => WeightLocation::Storage,
            false if bytes <= limits.max_compute_workgroup_storage_size as usize => WeightLocation::Workgroup,
            _ => WeightLocation::Storage,
        };
        let unrolled = !gpu.is_software() && !gpu.may_use_fxc();
        let cooperative = gpu.fast_paths().matrix_units.filter(|_| fits_f16);
        Self { networks: slots, cooperative, weight_location, unrolled, ..portable }
    }

    /// Adds `network_forward`. The shader must have `network_input(raw: vec4f, group: u32) -> vec4f`.
    pub(crate) fn add_to(self, shader: Shader) -> Shader {
        let shader =
            self.with_sizes(shader).constant("ACTIVATION", self.activation as u32).with(wgsl!("nn/activation.wgsl"));
        if let Some(units) = self.cooperative {
            return self.add_cooperative(shader, units);
        }
        let in_place = wgsl!("nn/weights_in_place.wgsl");
        let shader = match self.weight_location {
            WeightLocation::Storage => shader.with(wgsl!("nn/weights_storage.wgsl")).with(in_place),
            WeightLocation::Uniform => {
                shader.constant("NETWORKS", self.networks).with(wgsl!("nn/weights_uniform.wgsl")).with(in_place)
            }
            WeightLocation::Workgroup => shader.with(wgsl!("nn/weights_workgroup.wgsl")),
        };
        // A workgroup of 256 threads runs the default network a fifth faster. It takes 512 particles, which is more
        // than a run of slots that share one of several networks.
        let lanes = if self.weight_location == WeightLocation::Workgroup && self.networks == 1 { 256 } else { 128 };
        let shader = shader.constant("NETWORK_LANES", format!("{lanes}u"));
        let counts = [("WIDTH", self.width / 4)];
        shader.with(wgsl!("nn/forward.wgsl").unrolled(if self.unrolled { &counts } else { &[] }))
    }

    fn add_cooperative(self, shader: Shader, MatrixUnits { tile, lanes }: MatrixUnits) -> Shader {
        let [input_tiles, width_tiles] = [self.inputs, self.width].map(|units| units.div_ceil(tile));
        // Two samples at once share the loads of the weights. With wider layers they would not fit in the registers.
        let samples = if self.inputs.max(self.width) <= 64 { 2 } else { 1 };
        let counts = [
            ("INPUT_TILES", input_tiles),
            ("WIDTH_TILES", width_tiles),
            ("TILES", input_tiles.max(width_tiles)),
            ("STRIPS", samples * lanes / tile),
        ];
        let sized_type = |name: &str| (name == "coop_mat").then(|| format!("coop_mat{tile}x{tile}"));
        shader
            .enabling("f16, wgpu_cooperative_matrix")
            .constant("TILE", format!("{tile}u"))
            .constant("NETWORK_LANES", format!("{lanes}u"))
            .constant("SAMPLES", format!("{samples}u"))
            .constant("NETWORKS", format!("{}u", self.networks))
            .with(wgsl!("nn/cooperative.wgsl").unrolled(&counts).with_names(sized_type))
    }

    /// Adds the network's sizes as constants. `INPUTS` and `WIDTH` count groups of four units.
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

    /// The number of floats in one packed network.
    pub(crate) fn floats(self) -> usize {
        self.layers().map(|[inputs, outputs]| outputs * (inputs + 1)).sum()
    }

    /// Returns the index of each parameter in the packed layout, which `wgsl/nn/layout.wgsl` describes.
    pub(crate) fn offsets(self, network: &Network) -> Vec<usize> {
        let mut offsets = Vec::with_capacity(network.parameters.len());
        let mut start = 0;
        for (layer, [inputs, outputs]) in network.layers().into_iter().zip(self.layers()) {
            let offset = |output: usize, input: usize| start + 4 * ((output / 4) * (inputs + 1) + input) + output % 4;
            for output in 0..layer.outputs {
                offsets.extend((0..layer.inputs).map(|input| offset(output, input)));
            }
            // A bias is stored like the weight of one more input.
            offsets.extend((0..layer.outputs).map(|output| offset(output, inputs)));
            start += outputs * (inputs + 1);
        }
        offsets
    }

    /// Returns the contents of the WGSL buffer `weights`.
    pub(crate) fn pack(self, network: &Network) -> Vec<f32> {
        let mut packed = vec![0.0; self.floats()];
        for (offset, &value) in self.offsets(network).into_iter().zip(&network.parameters) {
            packed[offset] = value;
        }
        packed
    }

    /// Returns the name and the words of each buffer that the forward pass binds.
    pub(crate) fn buffers(self, networks: &[Network]) -> Vec<(&'static str, Vec<u32>)> {
        fn words<T: bytemuck::Pod>(networks: &[Network], pack: impl Fn(&Network) -> Vec<T>) -> Vec<u32> {
            bytemuck::pod_collect_to_vec(&networks.iter().flat_map(pack).collect::<Vec<_>>())
        }
        match self.cooperative {
            None => vec![("weights", words(networks, |network| self.pack(network)))],
            Some(units) => vec![
                ("tiles", words(networks, |network| self.pack_tiles(network, units.tile))),
                ("output_layer", words(networks, |network| self.pack_output_layer(network, units.tile))),
            ],
        }
    }

    /// Returns the f16 contents of `tiles` in `wgsl/nn/cooperative.wgsl`, which describes them.
    fn pack_tiles(self, network: &Network, tile: usize) -> Vec<u16> {
        let mut halves = Vec::new();
        // An index outside the layer is padding, and becomes zero.
        let mut push = |value: Option<&f32>| halves.push(f16::from_f32(value.copied().unwrap_or_default()).to_bits());
        for (layer, [inputs, outputs]) in network.layers().into_iter().zip(self.layers()).take(self.depth) {
            let weights = network.weights(layer);
            for first_output in (0..outputs).step_by(tile) {
                for first_input in (0..inputs).step_by(tile) {
                    (0..tile * tile)
                        .for_each(|at| push(weights.get((first_output + at / tile, first_input + at % tile))));
                }
            }
            let biases = &network.parameters[layer.biases()];
            (0..outputs.next_multiple_of(tile)).for_each(|output| push(biases.get(output)));
        }
        halves
    }

    /// Returns the contents of `output_layer` in `wgsl/nn/cooperative.wgsl`, which describes them.
    fn pack_output_layer(self, network: &Network, tile: usize) -> Vec<f32> {
        let packed = self.pack(network);
        let (weights, biases) = packed[packed.len() - 4 * (self.width + 1)..].split_at(4 * self.width);
        [weights, &vec![0.0; 4 * (self.width.next_multiple_of(tile) - self.width)], biases].concat()
    }
}
