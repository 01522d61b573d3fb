//! The weight file of a neural field, which also holds its frame, its features and its source ellipses.

use std::path::Path;

use glam::{Mat2, Vec2, Vec4};
use safetensors::SafeTensors;
use serde_json::{Value as Json, json};

use super::{MAX_MAGNITUDE, Parsed, floats, tensor_values};
use crate::nn::{Activation, Field, Form, MAX_HIDDEN_LAYERS, MAX_LAYER_WIDTH, MAX_WAVES, Network, RAW_INPUTS};
use crate::shape::{Ellipse, MAX_ELLIPSES};
use crate::{Error, Result, Value, io};

pub(super) const KIND: &str = "field";
const MAX_PAIRS: usize = 16_384;

pub(crate) fn to_bytes(field: &Field) -> Vec<u8> {
    let numbers = |floats: &[f32]| floats.iter().map(|&float| Value::from(float).as_number()).collect::<Json>();
    let ellipse = |part: &Ellipse| {
        let axes = [0, 1].map(|row| numbers(&part.axes.row(row).to_array()));
        json!({ "centre": numbers(&part.centre.to_array()), "axes": axes, "share": numbers(&[part.share])[0], "filled": part.filled })
    };
    let metadata = json!({
        "form": field.form.name(),
        "activation": Activation::NAMED[field.network.activation as usize].0,
        "frame": json!(field.frame.map(|corner| numbers(&corner.to_array()))).to_string(),
        "features": field.waves.iter().map(|wave| numbers(&wave.to_array())).collect::<Json>().to_string(),
        "source": field.source.iter().map(ellipse).collect::<Json>().to_string(),
    });
    let mut tensors = Vec::new();
    for (index, layer) in field.network.layers().into_iter().enumerate() {
        tensors.push((
            format!("layers.{index}.weight"),
            vec![layer.outputs, layer.inputs],
            &field.network.parameters[layer.weights()],
        ));
        tensors.push((format!("layers.{index}.bias"), vec![layer.outputs], &field.network.parameters[layer.biases()]));
    }
    if !field.pairs.is_empty() {
        tensors.push(("pairs".to_owned(), vec![field.pairs.len(), 4], bytemuck::cast_slice(&field.pairs)));
    }
    super::write(KIND, metadata, &tensors)
}

pub(crate) fn read(path: &Path) -> Result<Field> {
    from_bytes(path, &io::read_within(path, super::MAX_MEBIBYTES)?)
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Field> {
    parse_field(bytes).map_err(|cause| Error::input(path.display(), cause))
}

fn parse_field(bytes: &[u8]) -> Parsed<Field> {
    let (tensors, metadata) = super::open(bytes, KIND)?;

    let form = metadata.choice("form", &Form::NAMED)?;
    let waves = metadata.list("features", 0..=MAX_WAVES, |wave| {
        floats(wave).map(Vec4::from).or_else(|_| floats(wave).map(|[x, y, t]| Vec4::new(x, y, t, 0.0)))
    })?;
    let frame = metadata.list("frame", 2..=2, |corner| floats(corner).map(Vec2::from))?;
    if frame[0].cmpgt(frame[1]).any() || (frame[1] - frame[0]).max_element() < MAX_MAGNITUDE.recip() {
        return Err("`frame` must be the lowest corner and then the highest, and not a point".to_owned());
    }
    let source = metadata.list("source", 1..=MAX_ELLIPSES as usize, parse_ellipse)?;
    let pairs = match tensors.tensor("pairs").ok().map(|pairs| pairs.shape().to_vec()).as_deref() {
        None => Vec::new(),
        Some([0..=MAX_PAIRS, 4]) => bytemuck::pod_collect_to_vec(&tensor_values(&tensors, "pairs")?),
        Some(shape) => return Err(format!("`pairs` has the shape {shape:?}, not up to {MAX_PAIRS} rows of 4")),
    };
    let network = parse_network(&tensors, metadata.choice("activation", &Activation::NAMED)?, waves.len())?;
    Ok(Field { network, form, waves, frame: [frame[0], frame[1]], source, pairs })
}

fn parse_ellipse(json: &Json) -> Parsed<Ellipse> {
    let [share] = json.get("share").map_or(Ok([1.0]), |share| floats(&json!([share])))?;
    let field = |name: &str, value: &Json| floats(value).map_err(|cause| format!("in `{name}`, {cause}"));
    let rows = [field("axes", &json["axes"][0])?, field("axes", &json["axes"][1])?];
    let filled = json.get("filled").map_or(Some(false), Json::as_bool).ok_or("`filled` must be true or false")?;
    let centre = field("centre", &json["centre"])?.into();
    let ellipse = Ellipse { centre, axes: Mat2::from_cols_array_2d(&rows).transpose(), share, filled };
    if share > 0.0 { Ok(ellipse) } else { Err("`share` must be above zero".to_owned()) }
}

/// Builds the network from the tensors whose names end in `N.weight` and `N.bias`, in order of `N`.
fn parse_network(tensors: &SafeTensors<'_>, activation: Activation, waves: usize) -> Parsed<Network> {
    let mut stems = Vec::new();
    for name in tensors.names().into_iter().filter(|&name| name != "pairs") {
        let (stem, role) = name.rsplit_once('.').unwrap_or_default();
        let before_digits = stem.trim_end_matches(|c: char| c.is_ascii_digit());
        let number = stem[before_digits.len()..].parse::<u32>();
        let (Ok(number), "weight" | "bias") = (number, role) else {
            return Err(format!("`{name}` is not a numbered layer's weight or bias"));
        };
        stems.push((number, stem));
    }
    stems.sort_unstable();
    stems.dedup();
    if !(2..=MAX_HIDDEN_LAYERS + 1).contains(&stems.len()) {
        return Err(format!("it has {} layers, and must have from 2 to {}", stems.len(), MAX_HIDDEN_LAYERS + 1));
    }
    let mut network = Network { sizes: vec![RAW_INPUTS + 2 * waves], activation, parameters: Vec::new() };
    for (index, (_, stem)) in stems.iter().enumerate() {
        let name = format!("{stem}.weight");
        let inputs = network.sizes[index];
        let weights = tensor_values(tensors, &name)?;
        let biases = tensor_values(tensors, &format!("{stem}.bias"))?;
        let shape = tensors.tensor(&name).map(|tensor| tensor.shape().to_vec()).unwrap_or_default();
        let outputs = if index + 1 == stems.len() { 2 } else { biases.len() };
        if !(1..=MAX_LAYER_WIDTH).contains(&outputs) || biases.len() != outputs {
            return Err(format!(
                "`{stem}` has {} units; a hidden layer has from 1 to {MAX_LAYER_WIDTH}, and the last has 2",
                biases.len()
            ));
        }
        if shape == [outputs, inputs] {
            network.parameters.extend(weights);
        } else if index == 0 && shape == [outputs, inputs - 1] {
            // This network lacks the last raw input, which is the code of the shape's part. Give it a weight of zero.
            let with_code = |row: &[f32]| [&row[..RAW_INPUTS - 1], &[0.0], &row[RAW_INPUTS - 1..]].concat();
            network.parameters.extend(weights.chunks(inputs - 1).flat_map(with_code));
        } else {
            return Err(format!(
                "`{name}` has the shape {shape:?}, but the features and the layers before it require [{outputs}, {inputs}]"
            ));
        }
        network.parameters.extend(biases);
        network.sizes.push(outputs);
    }
    Ok(network)
}
