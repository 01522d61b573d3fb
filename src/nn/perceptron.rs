//! Composes WGSL that evaluates a perceptron of any shape in one thread, from a copy of `wgsl/nn/dense.wgsl` for each
//! layer. A field has its own kernels, which are faster but need at most four outputs.

use std::ops::Range;

use super::Network;
use super::network::Layer;
use crate::gpu::{Shader, Source, wgsl};

/// The number of `vec4f` in a layer's packed weights.
fn packed_length(layer: Layer) -> usize {
    layer.outputs.div_ceil(4) * (layer.inputs.next_multiple_of(4) + 1)
}

/// A WGSL function that evaluates some consecutive layers of a network. It takes and returns an array with an element
/// for each four units, and needs `wgsl/nn/activation.wgsl`.
pub(crate) struct Function<'a> {
    pub(crate) name: &'a str,
    /// The function that returns an element of the packed weights.
    pub(crate) weight: &'a str,
    /// With no layers, it returns its inputs.
    pub(crate) layers: Range<usize>,
    /// Whether an element is a `mat2x4f` of two samples. If not, it is a `vec4f` of one.
    pub(crate) takes_two: bool,
    /// How many of a layer's two nested loops are unrolled, from the inside. Unrolling both keeps a layer in registers,
    /// but takes longest to compile.
    pub(crate) unrolled_loops: usize,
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

    pub(crate) fn add_function(&self, mut shader: Shader, function: Function<'_>) -> Shader {
        let Function { name, weight, layers: range, takes_two, unrolled_loops } = function;
        let [group, for_each_sample, add_product, activate] = match takes_two {
            true => ["mat2x4f", "for_both", "add_products", "activate_both"],
            false => ["vec4f", "vec4f", "add_product", "activate"],
        };
        let layers = self.layers();
        let mut call = "inputs".to_owned();
        for index in range.clone() {
            let prefix = format!("{name}_layer{index}");
            let first_weight: usize = layers[..index].iter().copied().map(packed_length).sum();
            let [inputs, outputs] = [layers[index].inputs, layers[index].outputs].map(|units| units.div_ceil(4));
            let bounds = [("not_unrolled(LAYER_INPUTS)", inputs), ("not_unrolled(LAYER_OUTPUTS)", outputs)];
            let source = wgsl!("nn/dense.wgsl").unrolled(&bounds[..unrolled_loops]);
            shader = shader.with(source.with_names(|word| match word {
                "layer" => Some(prefix.clone()),
                "layer_group" => Some(format!("{prefix}_group")),
                "weight" => Some(weight.to_owned()),
                "GROUP" => Some(group.to_owned()),
                "FOR_EACH_SAMPLE" => Some(for_each_sample.to_owned()),
                "ADD_PRODUCT" => Some(add_product.to_owned()),
                "ACTIVATE" => Some(activate.to_owned()),
                "LAYER_INPUTS" => Some(format!("{inputs}u")),
                "LAYER_OUTPUTS" => Some(format!("{outputs}u")),
                "FIRST_WEIGHT" => Some(format!("{first_weight}u")),
                "IS_HIDDEN" => Some((index + 1 < layers.len()).to_string()),
                _ => None,
            }));
            call = format!("{prefix}({call})");
        }
        let [inputs, outputs] =
            [range.start, range.end].map(|index| format!("array<{group}, {}>", self.sizes[index].div_ceil(4)));
        let text = format!("fn {name}(inputs: {inputs}) -> {outputs} {{ return {call}; }}");
        shader.with(Source { name: "generated perceptron".into(), text: text.into() })
    }
}
