//! A multilayer perceptron on the CPU. It is the reference for the kernels in `wgsl/nn`.

use ndarray::{Array2, ArrayView1, ArrayView2, Axis};

use crate::random::Mulberry32;

/// The maximum number of units in a layer. It is small because a GPU thread keeps a whole layer in its registers.
pub(crate) const MAX_LAYER_WIDTH: usize = 128;
pub(crate) const MAX_HIDDEN_LAYERS: usize = 6;

/// The activation function, which is applied after every layer but the last.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Activation {
    Relu = 0,
    /// With a slope of 0.01 below zero.
    LeakyRelu = 1,
    Tanh = 2,
    /// `x * sigmoid(x)`
    Silu = 3,
}

impl Activation {
    pub(crate) const NAMED: [(&str, Self); 4] =
        [("relu", Self::Relu), ("leaky_relu", Self::LeakyRelu), ("tanh", Self::Tanh), ("silu", Self::Silu)];

    fn apply(self, units: &mut [f32]) {
        match self {
            Self::Relu => units.iter_mut().for_each(|x| *x = x.max(0.0)),
            Self::LeakyRelu => units.iter_mut().for_each(|x| *x = x.max(0.01 * *x)),
            Self::Tanh => units.iter_mut().for_each(|x| *x = x.tanh()),
            Self::Silu => units.iter_mut().for_each(|x| *x /= 1.0 + (-x.max(-30.0)).exp()),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Network {
    /// The units in each layer, from the inputs to the outputs.
    pub(crate) sizes: Vec<usize>,
    pub(crate) activation: Activation,
    /// The parameters, layer by layer. Each layer has its weights, with a row for each output as in PyTorch, and
    /// then its biases.
    pub(crate) parameters: Vec<f32>,
}

/// The location of one layer in [`Network::parameters`].
#[derive(Clone, Copy, Debug)]
pub(crate) struct Layer {
    pub(crate) inputs: usize,
    pub(crate) outputs: usize,
    pub(crate) start: usize,
}

impl Layer {
    pub(crate) fn weights(self) -> std::ops::Range<usize> {
        self.start..self.start + self.inputs * self.outputs
    }

    pub(crate) fn biases(self) -> std::ops::Range<usize> {
        self.weights().end..self.weights().end + self.outputs
    }
}

impl Network {
    /// Creates a ReLU network whose parameters are drawn uniformly from `±1 / sqrt(inputs)`.
    pub(crate) fn seeded(sizes: &[usize], seed: u32) -> Self {
        let mut network = Self { sizes: sizes.to_vec(), activation: Activation::Relu, parameters: Vec::new() };
        let mut random = Mulberry32::new(seed);
        for layer in network.layers() {
            let bound = (layer.inputs as f32).sqrt().recip();
            network.parameters.extend((layer.start..layer.biases().end).map(|_| bound * (2.0 * random.unit() - 1.0)));
        }
        network
    }

    pub(crate) fn layers(&self) -> Vec<Layer> {
        let mut start = 0;
        let layer = |&[inputs, outputs]: &[usize; 2]| {
            let layer = Layer { inputs, outputs, start };
            start = layer.biases().end;
            layer
        };
        self.sizes.array_windows().map(layer).collect()
    }

    pub(crate) fn weights(&self, layer: Layer) -> ArrayView2<'_, f32> {
        ArrayView2::from_shape((layer.outputs, layer.inputs), &self.parameters[layer.weights()])
            .expect("a layer's shape")
    }

    /// Runs the forward pass and returns every layer's activations, from `inputs` to the outputs. Each matrix has a
    /// row for each sample.
    pub(crate) fn units(&self, inputs: Array2<f32>) -> Vec<Array2<f32>> {
        let layers = self.layers();
        let mut units = vec![inputs];
        for (index, &layer) in layers.iter().enumerate() {
            let mut next = Array2::zeros((units[index].nrows(), layer.outputs));
            next.assign(&ArrayView1::from(&self.parameters[layer.biases()]));
            ndarray::linalg::general_mat_mul(1.0, &units[index], &self.weights(layer).t(), 1.0, &mut next);
            if index + 1 < layers.len() {
                self.activation.apply(next.as_slice_mut().unwrap_or_default());
            }
            units.push(next);
        }
        units
    }

    /// Backpropagates through a ReLU network. `units` comes from [`units`](Self::units), and `deltas` is the gradient
    /// of the outputs. Returns the gradient of the parameters, and that of the first layer's weighted sums.
    pub(crate) fn backward(&self, units: &[Array2<f32>], mut deltas: Array2<f32>) -> (Vec<f32>, Array2<f32>) {
        let mut gradient = vec![0.0; self.parameters.len()];
        for (index, layer) in self.layers().into_iter().enumerate().rev() {
            let weights = deltas.t().dot(&units[index]);
            gradient[layer.weights()].copy_from_slice(weights.as_standard_layout().as_slice().unwrap_or_default());
            gradient[layer.biases()].copy_from_slice(&deltas.sum_axis(Axis(0)).to_vec());
            if index > 0 {
                deltas = deltas.dot(&self.weights(layer));
                deltas.zip_mut_with(&units[index], |derivative, &unit| *derivative *= f32::from(unit > 0.0));
            }
        }
        (gradient, deltas)
    }

    /// Like [`backward`](Self::backward), but the second gradient is that of the inputs.
    pub(crate) fn backward_to_inputs(&self, units: &[Array2<f32>], deltas: Array2<f32>) -> (Vec<f32>, Array2<f32>) {
        let (gradient, deltas) = self.backward(units, deltas);
        (gradient, deltas.dot(&self.weights(self.layers()[0])))
    }

    pub(crate) fn forward(&self, inputs: Array2<f32>) -> Array2<f32> {
        self.units(inputs).pop().unwrap_or_default()
    }
}
