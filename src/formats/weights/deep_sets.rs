//! The tensors of a learned rule with perceptrons. They have the names and the layout of a PyTorch module.

use safetensors::SafeTensors;

use super::{Parsed, Tensor, tensor_values};
use crate::nn::{Activation, DeepSets, Layer, MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH, Network, RuleScales, SetsDesign};

/// Whether these are the tensors of such a rule, and not of a spline.
pub(super) fn is_present(tensors: &SafeTensors<'_>) -> bool {
    !tensors.names().contains(&"knots")
}

pub(super) fn tensors(rule: &DeepSets) -> Vec<Tensor<'_>> {
    let mut tensors = Vec::new();
    for (name, network) in ["psi", "phi", "skip"].into_iter().zip(rule.networks()) {
        for (index, layer) in network.layers().into_iter().enumerate() {
            // In a `torch.nn.Sequential`, the activations have the odd numbers.
            let stem = if name == "skip" { name.to_owned() } else { format!("{name}.{}", 2 * index) };
            tensors.extend(layer_tensors(&stem, network, layer));
        }
    }
    tensors
}

pub(super) fn layer_tensors<'a>(stem: &str, network: &'a Network, layer: Layer) -> [Tensor<'a>; 2] {
    [
        (format!("{stem}.weight"), vec![layer.outputs, layer.inputs], &network.parameters[layer.weights()]),
        (format!("{stem}.bias"), vec![layer.outputs], &network.parameters[layer.biases()]),
    ]
}

pub(super) fn parse(
    tensors: &SafeTensors<'_>,
    design: SetsDesign,
    scales: RuleScales,
    activation: Activation,
) -> Parsed<DeepSets> {
    let [psi_stems, phi_stems, skip_stems] = layer_stems(tensors)?;
    let psi = parse_network(tensors, &psi_stems, design.psi_inputs(), activation)?;
    let pooled = design.phi_inputs(psi.sizes[psi_stems.len()]);
    let phi = parse_network(tensors, &phi_stems, pooled, activation)?;
    let skip = match &skip_stems[..] {
        [] => {
            Network { sizes: vec![pooled, design.axes], activation, parameters: vec![0.0; (pooled + 1) * design.axes] }
        }
        stems => parse_network(tensors, stems, pooled, activation)?,
    };
    for (name, network) in [("phi", &phi), ("skip", &skip)] {
        let outputs = network.sizes[network.sizes.len() - 1];
        if outputs != design.axes {
            return Err(format!("`{name}` has {outputs} outputs, and must have one for each of {} axes", design.axes));
        }
    }
    Ok(DeepSets { design, scales, psi, phi, skip })
}

/// Returns the names of the layers of psi, phi and the skip, each in order and without `.weight`.
fn layer_stems<'a>(tensors: &'a SafeTensors<'_>) -> Parsed<[Vec<&'a str>; 3]> {
    let mut numbered: [Vec<(u32, &str)>; 3] = Default::default();
    let mut names = tensors.names();
    names.sort_unstable();
    for name in names {
        let stem = name.strip_suffix(".weight").or(name.strip_suffix(".bias")).unwrap_or_default();
        let (network, number) = stem.split_once('.').unwrap_or((stem, ""));
        match (network, number.parse()) {
            ("psi", Ok(number)) => numbered[0].push((number, stem)),
            ("phi", Ok(number)) => numbered[1].push((number, stem)),
            _ if stem == "skip" => numbered[2].push((0, stem)),
            _ => {
                return Err(format!(
                    "`{name}` is not a weight or a bias of `psi.N`, `phi.N` or `skip`, and there is no tensor `knots`, \
                     which a spline has"
                ));
            }
        }
    }
    let stems = numbered.map(|mut layers| {
        layers.sort_unstable();
        layers.dedup();
        Vec::from_iter(layers.into_iter().map(|(_, stem)| stem))
    });
    for (name, layers) in ["psi", "phi"].into_iter().zip(&stems) {
        if !(1..=MAX_HIDDEN_LAYERS + 1).contains(&layers.len()) {
            return Err(format!(
                "`{name}` has {} layers, and must have from 1 to {}",
                layers.len(),
                MAX_HIDDEN_LAYERS + 1
            ));
        }
    }
    Ok(stems)
}

pub(super) fn parse_network(
    tensors: &SafeTensors<'_>,
    stems: &[&str],
    inputs: usize,
    activation: Activation,
) -> Parsed<Network> {
    let mut network = Network { sizes: vec![inputs], activation, parameters: Vec::new() };
    for (index, stem) in stems.iter().enumerate() {
        let name = format!("{stem}.weight");
        let inputs = network.sizes[index];
        network.parameters.extend(tensor_values(tensors, &name)?);
        let shape = tensors.tensor(&name).map(|tensor| tensor.shape().to_vec()).unwrap_or_default();
        let outputs = match shape[..] {
            [outputs @ 1..=MAX_LAYER_WIDTH, columns] if columns == inputs => outputs,
            _ => {
                return Err(format!(
                    "`{name}` has the shape {shape:?}, but must have from 1 to {MAX_LAYER_WIDTH} rows of {inputs} inputs"
                ));
            }
        };
        // PyTorch leaves the tensor out for a layer without biases.
        let name = format!("{stem}.bias");
        let biases = if tensors.tensor(&name).is_ok() { tensor_values(tensors, &name)? } else { vec![0.0; outputs] };
        if biases.len() != outputs {
            return Err(format!("`{name}` has {} numbers, but its layer has {outputs} units", biases.len()));
        }
        network.parameters.extend(biases);
        network.sizes.push(outputs);
    }
    Ok(network)
}
