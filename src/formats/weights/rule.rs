//! The weight file of a learned rule, which also holds the radius and the scales that it was trained with.

use std::path::Path;

use serde_json::json;

use super::{Parsed, tensor_values};
use crate::grid::LENGTH_RANGE;
use crate::nn::interaction::{Architecture, Interaction, KNOTS, MAX_LEARNED_SPECIES};
use crate::{Error, Result, io};

pub(super) const KIND: &str = "rule";
const FORMS: [(&str, bool); 2] = [("equivariant", false), ("plain", true)];
const OUTPUTS: [(&str, bool); 2] = [("acceleration", false), ("velocity", true)];
/// The minimum distance between two knots, so that no slope overflows.
pub(crate) const MIN_GAP: f32 = 1e-6;

pub(crate) fn to_bytes(rule: &Interaction) -> Vec<u8> {
    let metadata = json!({
        "form": FORMS[usize::from(rule.design.plain)].0,
        "output": OUTPUTS[usize::from(rule.sets_velocity)].0,
        "axes": rule.design.axes.to_string(),
        "types": rule.design.types.to_string(),
        "radius": rule.radius.to_string(),
        "speed": rule.speed.to_string(),
        "strength": rule.strength.to_string(),
    });
    let blocks = rule.design.blocks().into_iter().filter(|block| block.rows > 0);
    let tensors = blocks.map(|block| {
        (block.name.to_owned(), vec![block.rows, 4 * block.groups], bytemuck::cast_slice(&rule.weights[block.range()]))
    });
    super::write(KIND, metadata, &tensors.collect::<Vec<_>>())
}

pub(crate) fn read(path: &Path) -> Result<Interaction> {
    from_bytes(path, &io::read_within(path, super::MAX_MEBIBYTES)?)
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<Interaction> {
    parse_rule(bytes).map_err(|cause| Error::input(path.display(), cause))
}

fn parse_rule(bytes: &[u8]) -> Parsed<Interaction> {
    let (tensors, metadata) = super::open(bytes, KIND)?;
    let number = |key: &str, [min, max]: [f64; 2]| {
        let parsed = metadata.0.get(key).and_then(|text| text.trim().parse::<f32>().ok());
        let number = parsed.filter(|number| (min as f32..=max as f32).contains(number));
        number.ok_or_else(|| format!("`{key}` in its metadata must be a number from {min:?} to {max:?}"))
    };
    let whole = |key: &str, range| {
        let number = number(key, range)?;
        if number.fract() == 0.0 { Ok(number as u32) } else { Err(format!("`{key}` must be a whole number")) }
    };
    let design = Architecture {
        axes: whole("axes", [2.0, 3.0])? as usize,
        types: whole("types", [1.0, MAX_LEARNED_SPECIES.into()])?,
        plain: metadata.choice("form", &FORMS)?,
        gated: tensors.names().iter().any(|name| name.starts_with("gate.")),
    };
    let mut floats = Vec::new();
    for block in design.blocks().into_iter().filter(|block| block.rows > 0) {
        floats.extend(tensor_values(&tensors, block.name)?);
        let shape = tensors.tensor(block.name).map(|tensor| tensor.shape().to_vec()).unwrap_or_default();
        let wanted = [block.rows, 4 * block.groups];
        if shape != wanted {
            return Err(format!("`{}` has the shape {shape:?}, but its metadata requires {wanted:?}", block.name));
        }
    }
    if let Some(index) = floats[..KNOTS].array_windows().position(|[before, after]| after < before) {
        return Err(format!(
            "`knots` must be in increasing order, but knot {index} is greater than knot {}",
            index + 1
        ));
    }
    // Knots lie close together where the function jumps, and saving them as 16-bit floats can make them equal. Moving
    // them slightly apart keeps the jump and avoids a division by zero.
    for index in 1..KNOTS {
        if floats[index] - floats[index - 1] < MIN_GAP {
            floats[index] = (floats[index - 1] + MIN_GAP).next_up();
        }
    }
    Ok(Interaction {
        design,
        radius: number("radius", LENGTH_RANGE)?,
        speed: number("speed", [1e-18, 1e18])?,
        strength: number("strength", [0.0, 1e18])?,
        sets_velocity: metadata.choice("output", &OUTPUTS)?,
        weights: bytemuck::pod_collect_to_vec(&floats),
    })
}
