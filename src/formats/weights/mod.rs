//! Weight files. They are safetensors files, whose metadata holds everything else that a network needs.
//! `docs/formats.md` gives the layout.

mod deep_sets;
pub(crate) mod field;
pub(crate) mod grow;
pub(crate) mod rule;
pub(crate) mod table;

use std::collections::HashMap;

use half::{bf16, f16};
use safetensors::{Dtype, SafeTensors};
use serde_json::{Value as Json, json};

use crate::text;

const FORMAT: &str = "1";
/// The maximum size of a weight file. It is ten times the size of the largest network in f64.
pub(crate) const MAX_MEBIBYTES: u32 = 16;
/// The maximum magnitude of a number in a file. It keeps sums of weights from overflowing.
const MAX_MAGNITUDE: f32 = 1e6;

/// A result whose error is only the cause. The caller adds the file's name.
type Parsed<T> = Result<T, String>;

/// A tensor's name, shape and numbers.
type Tensor<'a> = (String, Vec<usize>, &'a [f32]);

/// Serialises tensors and metadata. The same network always gives the same bytes.
fn write(kind: &str, mut metadata: Json, tensors: &[Tensor<'_>]) -> Vec<u8> {
    metadata["flockfield"] = FORMAT.into();
    metadata["kind"] = kind.into();
    let mut header = json!({ "__metadata__": metadata });
    let mut data = Vec::new();
    for (name, shape, floats) in tensors {
        header[name] =
            json!({ "dtype": "F32", "shape": shape, "data_offsets": [data.len(), data.len() + 4 * floats.len()] });
        data.extend(floats.iter().flat_map(|float| float.to_le_bytes()));
    }
    let mut header = header.to_string().into_bytes();
    header.resize(header.len().next_multiple_of(8), b' ');
    [&(header.len() as u64).to_le_bytes()[..], &header, &data].concat()
}

/// Whether a file holds the weights of a learned rule.
pub(crate) fn is_rule(bytes: &[u8]) -> bool {
    open(bytes, rule::KIND).is_ok()
}

pub(crate) fn is_organism(bytes: &[u8]) -> bool {
    open(bytes, grow::KIND).is_ok()
}

pub(crate) fn is_field(bytes: &[u8]) -> bool {
    open(bytes, field::KIND).is_ok()
}

/// Says why safetensors could not read a file.
fn damaged(bytes: &[u8], error: &safetensors::SafeTensorError) -> String {
    match bytes {
        [b'P', b'K', ..] | [0x80, 2..=5, ..] => {
            "this is a pickle from torch.save; write it with safetensors.torch.save_file".to_owned()
        }
        _ if bytes.get(8).is_some_and(|&byte| byte != b'{') => "this is not a safetensors file".to_owned(),
        _ => format!("this file is half written or damaged ({error})"),
    }
}

/// Parses a weight file, and checks its kind and its format version.
fn open<'a>(bytes: &'a [u8], kind: &str) -> Parsed<(SafeTensors<'a>, Metadata)> {
    let damaged = |error| damaged(bytes, &error);
    let tensors = SafeTensors::deserialize(bytes).map_err(damaged)?;
    let metadata =
        Metadata(SafeTensors::read_metadata(bytes).map_err(damaged)?.1.metadata().clone().unwrap_or_default());
    match (metadata.0.get("kind"), metadata.0.get("flockfield")) {
        (None, _) => Err(format!("these weights are not a {kind}'s: their metadata has no `kind`")),
        (Some(other), _) if other != kind => Err(format!("these weights are of the kind `{other}`, not `{kind}`")),
        (_, Some(other)) if other != FORMAT => {
            Err(format!("this file has format {other}, and this flockfield reads up to {FORMAT}"))
        }
        _ => Ok((tensors, metadata)),
    }
}

struct Metadata(HashMap<String, String>);

impl Metadata {
    /// Looks up the value of `key` among `named`. If the key is missing, the first choice is the default.
    fn choice<T: Copy>(&self, key: &str, named: &[(&str, T)]) -> Parsed<T> {
        let Some(given) = self.0.get(key) else { return Ok(named[0].1) };
        let names: Vec<_> = named.iter().map(|(name, _)| *name).collect();
        let found = named.iter().find(|(name, _)| name.eq_ignore_ascii_case(given));
        found
            .map(|&(_, value)| value)
            .ok_or_else(|| format!("`{key}` cannot be `{given}`; {}", text::choices(given, &names)))
    }

    /// Parses the value of `key` as a JSON list, and converts each element with `item`.
    fn list<T>(
        &self,
        key: &str,
        lengths: std::ops::RangeInclusive<usize>,
        item: impl Fn(&Json) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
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
            .map(|(json, position)| item(json).map_err(|cause| format!("`{key}`, item {position}: {cause}")))
            .collect()
    }
}

fn floats<const N: usize>(json: &Json) -> Parsed<[f32; N]> {
    let float = |item: &Json| item.as_f64().map(|number| number as f32).filter(|float| float.abs() <= MAX_MAGNITUDE);
    let floats: Option<Vec<_>> = json.as_array().and_then(|items| items.iter().map(float).collect());
    floats
        .and_then(|floats| floats.try_into().ok())
        .ok_or_else(|| format!("{json} is not a list of {N} numbers within {MAX_MAGNITUDE:e}"))
}

/// Reads a tensor of any float type as f32, and checks the magnitude of its numbers.
fn tensor_values(tensors: &SafeTensors<'_>, name: &str) -> Parsed<Vec<f32>> {
    values_within(tensors, name, MAX_MAGNITUDE)
}

fn values_within(tensors: &SafeTensors<'_>, name: &str, max_magnitude: f32) -> Parsed<Vec<f32>> {
    fn convert<const N: usize>(data: &[u8], float: impl Fn([u8; N]) -> f32) -> Vec<f32> {
        data.as_chunks().0.iter().copied().map(float).collect()
    }
    let tensor = tensors.tensor(name).map_err(|_| format!("it has no tensor `{name}`"))?;
    let values = match tensor.dtype() {
        Dtype::F16 => convert(tensor.data(), |bytes| f16::from_le_bytes(bytes).to_f32()),
        Dtype::BF16 => convert(tensor.data(), |bytes| bf16::from_le_bytes(bytes).to_f32()),
        Dtype::F32 => convert(tensor.data(), f32::from_le_bytes),
        Dtype::F64 => convert(tensor.data(), |bytes| f64::from_le_bytes(bytes) as f32),
        other => return Err(format!("`{name}` holds {other:?}, not floats")),
    };
    match values.iter().position(|value| !value.is_finite() || value.abs() > max_magnitude) {
        Some(index) => Err(format!(
            "`{name}` holds {:e} at index {index}; every number must be finite and within {max_magnitude:e}",
            values[index]
        )),
        None => Ok(values),
    }
}
