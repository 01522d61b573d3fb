//! Weight files: safetensors, with a field's frame, features and source in the metadata.
//! `docs/formats.md` gives the layout.

use std::collections::HashMap;
use std::path::Path;

use glam::{Mat2, Vec2, Vec4};
use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value as Json, json};

use crate::nn::{Activation, Field, Form, MOST_HIDDEN_LAYERS, MOST_WAVES, Network, RAW_INPUTS, WIDEST};
use crate::shape::{Ellipse, MOST_ELLIPSES};
use crate::{Error, Result, words};

const FORMAT: &str = "1";
const MOST_PAIRS: usize = 16_384;
/// No number in a file may be larger, so that no sum of them overflows.
const LARGEST: f32 = 1e6;

type Read<T> = Result<T, String>;

/// The same field always gives the same bytes.
pub(crate) fn to_bytes(field: &Field) -> Vec<u8> {
    // Through text, so that an f32 is written in its own few digits.
    let numbers =
        |floats: &[f32]| floats.iter().map(|float| json!(float.to_string().parse::<f64>().ok())).collect::<Json>();
    let ellipse = |part: &Ellipse| {
        let axes = [0, 1].map(|row| numbers(&part.axes.row(row).to_array()));
        json!({ "centre": numbers(&part.centre.to_array()), "axes": axes, "share": numbers(&[part.share])[0], "filled": part.filled })
    };
    let mut header = json!({ "__metadata__": {
        "flockfield": FORMAT,
        "kind": "field",
        "form": field.form.name(),
        "activation": Activation::NAMED[field.network.activation as usize].0,
        "frame": json!(field.frame.map(|corner| numbers(&corner.to_array()))).to_string(),
        "features": field.waves.iter().map(|wave| numbers(&wave.to_array())).collect::<Json>().to_string(),
        "source": field.source.iter().map(ellipse).collect::<Json>().to_string(),
    }});
    let mut data = Vec::new();
    let mut add = |name: String, shape: &[usize], floats: &[f32]| {
        header[name] =
            json!({ "dtype": "F32", "shape": shape, "data_offsets": [data.len(), data.len() + 4 * floats.len()] });
        data.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
    };
    for (index, layer) in field.network.layers().into_iter().enumerate() {
        add(
            format!("layers.{index}.weight"),
            &[layer.outputs, layer.inputs],
            &field.network.parameters[layer.weights()],
        );
        add(format!("layers.{index}.bias"), &[layer.outputs], &field.network.parameters[layer.biases()]);
    }
    if !field.pairs.is_empty() {
        add("pairs".to_owned(), &[field.pairs.len(), 4], bytemuck::cast_slice(&field.pairs));
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}

pub(crate) fn read(path: &Path) -> Result<Field> {
    from_bytes(path, &super::read(path)?)
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Field> {
    field(bytes).map_err(|cause| Error::input(path.display(), cause))
}

fn field(bytes: &[u8]) -> Read<Field> {
    let damaged = |error| match bytes {
        [b'P', b'K', ..] | [0x80, 2..=5, ..] => {
            "this is a pickle from torch.save; write it with safetensors.torch.save_file".to_owned()
        }
        _ if bytes.get(8).is_some_and(|&byte| byte != b'{') => "this is not a safetensors file".to_owned(),
        _ => format!("this file is half written or damaged ({error})"),
    };
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let metadata =
        Metadata(SafeTensors::read_metadata(bytes).map_err(damaged)?.1.metadata().clone().unwrap_or_default());
    match metadata.0.get("kind").map(String::as_str) {
        Some("field") => {}
        Some(other) => return Err(format!("these weights are of the kind `{other}`, not `field`")),
        None => return Err("these weights are not a field's: their metadata has no `kind`".to_owned()),
    }
    if let Some(other) = metadata.0.get("flockfield").filter(|format| *format != FORMAT) {
        return Err(format!("this file has format {other}, and this flockfield reads up to {FORMAT}"));
    }

    let form = metadata.choice("form", &Form::NAMED)?;
    let waves = metadata.list("features", 0..=MOST_WAVES, |wave| {
        floats(wave).map(Vec4::from).or_else(|_| floats(wave).map(|[x, y, t]| Vec4::new(x, y, t, 0.0)))
    })?;
    let frame = metadata.list("frame", 2..=2, |corner| floats(corner).map(Vec2::from))?;
    if frame[0].cmpgt(frame[1]).any() || (frame[1] - frame[0]).max_element() < LARGEST.recip() {
        return Err("`frame` must be the lowest corner and then the highest, and not a point".to_owned());
    }
    let source = metadata.list("source", 1..=MOST_ELLIPSES as usize, ellipse)?;
    let pairs = match tensors.tensor("pairs").ok().map(|pairs| pairs.shape().to_vec()).as_deref() {
        None => Vec::new(),
        Some([0..=MOST_PAIRS, 4]) => bytemuck::pod_collect_to_vec(&values(&tensors, "pairs")?),
        Some(shape) => return Err(format!("`pairs` has the shape {shape:?}, not up to {MOST_PAIRS} rows of 4")),
    };
    let network = network(&tensors, metadata.choice("activation", &Activation::NAMED)?, waves.len())?;
    Ok(Field { network, form, waves, frame: [frame[0], frame[1]], source, pairs })
}

struct Metadata(HashMap<String, String>);

impl Metadata {
    /// The first choice is the default.
    fn choice<T: Copy>(&self, key: &str, named: &[(&str, T)]) -> Read<T> {
        let Some(given) = self.0.get(key) else { return Ok(named[0].1) };
        let names: Vec<_> = named.iter().map(|(name, _)| *name).collect();
        let found = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
        found
            .map(|&(_, value)| value)
            .ok_or_else(|| format!("`{key}` cannot be `{given}`; {}", words::choices(given, &names)))
    }

    fn list<T>(
        &self,
        key: &str,
        lengths: std::ops::RangeInclusive<usize>,
        item: impl Fn(&Json) -> Read<T>,
    ) -> Read<Vec<T>> {
        let text = self.0.get(key).ok_or_else(|| format!("its metadata has no `{key}`"))?;
        let items: Vec<Json> =
            serde_json::from_str(text).map_err(|error| format!("`{key}` is not a JSON list: {error}"))?;
        if !lengths.contains(&items.len()) {
            return Err(format!(
                "`{key}` has {} items, and must have from {} to {}",
                items.len(),
                lengths.start(),
                lengths.end()
            ));
        }
        items
            .iter()
            .zip(1..)
            .map(|(json, place)| item(json).map_err(|cause| format!("`{key}`, item {place}: {cause}")))
            .collect()
    }
}

fn floats<const N: usize>(json: &Json) -> Read<[f32; N]> {
    let float = |item: &Json| item.as_f64().map(|number| number as f32).filter(|float| float.abs() <= LARGEST);
    let floats: Option<Vec<_>> = json.as_array().and_then(|items| items.iter().map(float).collect());
    floats
        .and_then(|floats| floats.try_into().ok())
        .ok_or_else(|| format!("{json} is not a list of {N} numbers within {LARGEST:e}"))
}

fn ellipse(json: &Json) -> Read<Ellipse> {
    let [share] = json.get("share").map_or(Ok([1.0]), |share| floats(&json!([share])))?;
    let field = |name: &str, value: &Json| floats(value).map_err(|cause| format!("in `{name}`, {cause}"));
    let rows = [field("axes", &json["axes"][0])?, field("axes", &json["axes"][1])?];
    let filled = json.get("filled").map_or(Some(false), Json::as_bool).ok_or("`filled` must be true or false")?;
    let centre = field("centre", &json["centre"])?.into();
    let ellipse = Ellipse { centre, axes: Mat2::from_cols_array_2d(&rows).transpose(), share, filled };
    if share > 0.0 { Ok(ellipse) } else { Err("`share` must be above zero".to_owned()) }
}

fn values(tensors: &SafeTensors<'_>, name: &str) -> Read<Vec<f32>> {
    fn each<const N: usize>(data: &[u8], float: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        data.as_chunks().0.iter().copied().map(float).collect()
    }
    let tensor = tensors.tensor(name).map_err(|_| format!("it has no tensor `{name}`"))?;
    let values = match tensor.dtype() {
        Dtype::F16 => each(tensor.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
        Dtype::BF16 => each(tensor.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
        Dtype::F32 => each(tensor.data(), f32::from_le_bytes),
        Dtype::F64 => each(tensor.data(), |bytes| f64::from_le_bytes(bytes) as f32),
        other => return Err(format!("`{name}` holds {other:?}, not floats")),
    };
    match values.iter().position(|value| !value.is_finite() || value.abs() > LARGEST) {
        Some(index) => Err(format!(
            "`{name}` holds {:e} at index {index}; every number must be finite and within {LARGEST:e}",
            values[index]
        )),
        None => Ok(values),
    }
}

/// The layers are the tensors whose names end in `N.weight`, in order of `N`.
fn network(tensors: &SafeTensors<'_>, activation: Activation, waves: usize) -> Read<Network> {
    let mut stems = Vec::new();
    for name in tensors.names().into_iter().filter(|&name| name != "pairs") {
        let (stem, role) = name.rsplit_once('.').unwrap_or_default();
        let number = stem[stem.trim_end_matches(|c: char| c.is_ascii_digit()).len()..].parse::<u32>().ok();
        stems.push((
            number
                .filter(|_| ["weight", "bias"].contains(&role))
                .ok_or(format!("`{name}` is not a numbered layer's weight or bias"))?,
            stem,
        ));
    }
    stems.sort_unstable();
    stems.dedup();
    if !(2..=MOST_HIDDEN_LAYERS + 1).contains(&stems.len()) {
        return Err(format!("it has {} layers, and must have from 2 to {}", stems.len(), MOST_HIDDEN_LAYERS + 1));
    }
    let mut network = Network { sizes: vec![RAW_INPUTS + 2 * waves], activation, parameters: Vec::new() };
    for (index, (_, stem)) in stems.iter().enumerate() {
        let (name, inputs) = (format!("{stem}.weight"), network.sizes[index]);
        let (weights, biases) = (values(tensors, &name)?, values(tensors, &format!("{stem}.bias"))?);
        let shape = tensors.tensor(&name).map(|tensor| tensor.shape().to_vec()).unwrap_or_default();
        let outputs = if index + 1 == stems.len() { 2 } else { biases.len() };
        if !(1..=WIDEST).contains(&outputs) || biases.len() != outputs {
            return Err(format!(
                "`{stem}` has {} units; a hidden layer has from 1 to {WIDEST}, and the last has 2",
                biases.len()
            ));
        }
        if shape == [outputs, inputs] {
            network.parameters.extend(weights);
        } else if index == 0 && shape == [outputs, inputs - 1] {
            // It does not take the code.
            let with_code = |row: &[f32]| [&row[..RAW_INPUTS - 1], &[0.0], &row[RAW_INPUTS - 1..]].concat();
            network.parameters.extend(weights.chunks(inputs - 1).flat_map(with_code));
        } else {
            return Err(format!(
                "`{name}` has the shape {shape:?}, and the features and layers before it call for [{outputs}, {inputs}]"
            ));
        }
        network.parameters.extend(biases);
        network.sizes.push(outputs);
    }
    Ok(network)
}
