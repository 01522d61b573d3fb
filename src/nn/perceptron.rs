//! Composes WGSL that evaluates a perceptron of any shape in one thread, from a copy of `wgsl/nn/dense.wgsl` for each
//! layer. A field has its own kernels, which are faster but need at most four outputs.

use super::Network;
use super::network::Layer;
use crate::gpu::{Shader, Source, wgsl};

/// The number of `vec4f` in a layer's packed weights.
fn packed_length(layer: Layer) -> usize {
    layer.outputs.div_ceil(4) * (layer.inputs.next_multiple_of(4) + 1)
}

impl Network {
    /// Returns the weights as `wgsl/nn/dense.wgsl` reads them.
    pub(crate) fn packed(&self) -> Vec<[f32; 4]> {
        let mut packed = Vec::new();
        for layer in self.layers() {
            let weights = self.weights(layer);
            let biases = &self.parameters[layer.biases()];
            // An index outside the layer is padding, and becomes zero.
            for first in (0..layer.outputs).step_by(4) {
                let outputs = [0, 1, 2, 3].map(|offset| first + offset);
                for input in 0..layer.inputs.next_multiple_of(4) {
                    packed.push(outputs.map(|output| weights.get((output, input)).copied().unwrap_or_default()));
                }
                packed.push(outputs.map(|output| biases.get(output).copied().unwrap_or_default()));
            }
        }
        packed
    }

    /// The length of [`packed`](Self::packed).
    pub(crate) fn packed_length(&self) -> usize {
        self.layers().into_iter().map(packed_length).sum()
    }

    /// Adds a function called `name`, which takes and returns an array of `vec4f`. It calls `NAME_weight(index)` for
    /// the packed weights, and needs `wgsl/nn/activation.wgsl`. `unrolled` also unrolls the loops over outputs, which
    /// keeps a layer in registers but takes longer to compile.
    pub(crate) fn add_function(&self, mut shader: Shader, name: &str, unrolled: bool) -> Shader {
        let layers = self.layers();
        let mut first_weight = 0;
        let mut call = "inputs".to_owned();
        for (index, &layer) in layers.iter().enumerate() {
            let prefix = format!("{name}_layer{index}");
            let [inputs, outputs] = [layer.inputs, layer.outputs].map(|units| units.div_ceil(4));
            let bounds = [("LAYER_INPUTS", inputs), ("LAYER_OUTPUTS", outputs)];
            let source = wgsl!("nn/dense.wgsl").unrolled(&bounds[..1 + usize::from(unrolled)]);
            shader = shader.with(source.with_names(|word| match word {
                "layer" => Some(prefix.clone()),
                "layer_group" => Some(format!("{prefix}_group")),
                "weight" => Some(format!("{name}_weight")),
                "LAYER_INPUTS" => Some(format!("{inputs}u")),
                "LAYER_OUTPUTS" => Some(format!("{outputs}u")),
                "FIRST_WEIGHT" => Some(format!("{first_weight}u")),
                "IS_HIDDEN" => Some((index + 1 < layers.len()).to_string()),
                _ => None,
            }));
            first_weight += packed_length(layer);
            call = format!("{prefix}({call})");
        }
        let [inputs, outputs] = [self.sizes[0], self.sizes[layers.len()]].map(|units| units.div_ceil(4));
        let text = format!("fn {name}(inputs: array<vec4f, {inputs}>) -> array<vec4f, {outputs}> {{ return {call}; }}");
        shader.with(Source { name: "generated perceptron".into(), text: text.into() })
    }
}
