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

/// How the WGSL of some layers is written. It needs `wgsl/nn/activation.wgsl`.
#[derive(Clone, Copy)]
pub(crate) struct Form<'a> {
    /// The function that returns an element of the packed weights.
    pub(crate) weight: &'a str,
    /// Whether a group of four units is a `mat2x4f` of two samples. If not, it is a `vec4f` of one.
    pub(crate) takes_two: bool,
    /// Whether the loops over a layer's outputs are unrolled.
    pub(crate) is_unrolled: bool,
}

impl Form<'_> {
    fn group(self) -> &'static str {
        if self.takes_two { "mat2x4f" } else { "vec4f" }
    }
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

    /// Returns the functions of one layer, whose names start with `name`.
    pub(crate) fn layer_source(&self, name: &str, index: usize, form: Form<'_>) -> Source {
        let [for_each_sample, add_product, activate] = match form.takes_two {
            true => ["for_both", "add_products", "activate_both"],
            false => ["vec4f", "add_product", "activate"],
        };
        let layers = self.layers();
        let first_weight: usize = layers[..index].iter().copied().map(packed_length).sum();
        let [inputs, outputs] = [layers[index].inputs, layers[index].outputs].map(|units| units.div_ceil(4));
        let bounds = [("not_unrolled(LAYER_OUTPUTS)", outputs)];
        wgsl!("nn/dense.wgsl").unrolled(if form.is_unrolled { &bounds } else { &[] }).with_names(|word| match word {
            "weight" => Some(form.weight.to_owned()),
            "GROUP" => Some(form.group().to_owned()),
            "FOR_EACH_SAMPLE" => Some(for_each_sample.to_owned()),
            "ADD_PRODUCT" => Some(add_product.to_owned()),
            "ACTIVATE" => Some(activate.to_owned()),
            "LAYER_INPUTS" => Some(format!("{inputs}u")),
            "LAYER_OUTPUTS" => Some(format!("{outputs}u")),
            "FIRST_WEIGHT" => Some(format!("{first_weight}u")),
            "IS_HIDDEN" => Some((index + 1 < layers.len()).to_string()),
            _ => word.strip_prefix("layer").map(|suffix| format!("{name}{suffix}")),
        })
    }

    /// Adds a function that evaluates some consecutive layers. It takes and returns an array with an element for each
    /// four units. With no layers, it returns its inputs.
    pub(crate) fn add_function(&self, mut shader: Shader, name: &str, layers: Range<usize>, form: Form<'_>) -> Shader {
        let mut call = "inputs".to_owned();
        for index in layers.clone() {
            let layer = format!("{name}_layer{index}");
            shader = shader.with(self.layer_source(&layer, index, form));
            call = format!("{layer}({call})");
        }
        let [inputs, outputs] = [layers.start, layers.end]
            .map(|index| format!("array<{}, {}>", form.group(), self.sizes[index].div_ceil(4)));
        let text = format!("fn {name}(inputs: {inputs}) -> {outputs} {{ return {call}; }}");
        shader.with(Source { name: "generated perceptron".into(), text: text.into() })
    }
}
