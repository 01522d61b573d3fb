//! The weight file of an organism. Its tensors are those of a `torch.nn.Sequential` called `update`.

use std::path::Path;

use serde_json::json;

use super::{Parsed, deep_sets};
use crate::nn::organism::{INPUTS, OUTPUTS};
use crate::nn::{Activation, Organism};
use crate::{Error, Result};

pub(super) const KIND: &str = "grow";
const LAYERS: [&str; 2] = ["update.0", "update.2"];

pub(crate) fn to_bytes(organism: &Organism) -> Vec<u8> {
    let metadata = json!({ "particles": organism.particles.to_string(), "radius": organism.radius.to_string() });
    let layers = LAYERS.into_iter().zip(organism.network.layers());
    let tensors = layers.flat_map(|(stem, layer)| deep_sets::layer_tensors(stem, &organism.network, layer));
    super::write(KIND, metadata, &Vec::from_iter(tensors))
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Organism> {
    parse(bytes).map_err(|cause| Error::input(path.display(), cause))
}

fn parse(bytes: &[u8]) -> Parsed<Organism> {
    let (tensors, metadata) = super::open(bytes, KIND)?;
    let number = |key: &str, [min, max]: [f32; 2]| {
        let given = metadata.0.get(key).and_then(|text| text.trim().parse().ok());
        given
            .filter(|number| (min..=max).contains(number))
            .ok_or(format!("`{key}` in its metadata must be from {min} to {max}"))
    };
    let network = deep_sets::parse_network(&tensors, &LAYERS, INPUTS, Activation::Relu)?;
    if network.sizes[2] != OUTPUTS {
        return Err(format!("`{}` has {} outputs, and must have {OUTPUTS}", LAYERS[1], network.sizes[2]));
    }
    Ok(Organism { network, particles: number("particles", [1.0, 1e6])? as u32, radius: number("radius", [0.01, 2.0])? })
}
