//! The weight file of a learned rule, which also holds the radius and the scales that it was trained with.

use std::path::Path;

use safetensors::SafeTensors;
use serde_json::{Value as Json, json};

use super::{Parsed, deep_sets, tensor_values};
use crate::grid::LENGTH_RANGE;
use crate::nn::interaction::{Architecture, Interaction, KNOTS, MAX_LEARNED_SPECIES};
use crate::nn::{Activation, DEFAULT_MAX_OUTPUT, RuleModel, RuleScales, SetsDesign};
use crate::{Error, Result, io};

pub(super) const KIND: &str = "rule";
const FORMS: [(&str, bool); 2] = [("equivariant", false), ("plain", true)];
const OUTPUTS: [(&str, bool); 2] = [("acceleration", false), ("velocity", true)];
/// The minimum distance between two knots, so that no slope overflows.
pub(crate) const MIN_GAP: f32 = 1e-6;

/// The metadata that both kinds of network have.
pub(crate) fn metadata(design: SetsDesign, scales: RuleScales) -> Json {
    let mut metadata = json!({
        "form": FORMS[usize::from(design.plain)].0,
        "output": OUTPUTS[usize::from(scales.sets_velocity)].0,
        "axes": design.axes.to_string(),
        "types": design.types.to_string(),
        "radius": scales.radius.to_string(),
        "speed": scales.speed.to_string(),
        "strength": scales.strength.to_string(),
    });
    if scales.has_wall {
        metadata["wall"] = "true".into();
    }
    if scales.max_output != DEFAULT_MAX_OUTPUT {
        metadata["max_output"] = scales.max_output.to_string().into();
    }
    metadata
}

pub(crate) fn to_bytes(rule: &RuleModel) -> Vec<u8> {
    let design = SetsDesign { axes: rule.axes(), types: rule.types(), plain: rule.is_plain() };
    let mut metadata = metadata(design, rule.scales());
    match rule {
        RuleModel::Spline(rule) => {
            let blocks = rule.design.blocks().into_iter().filter(|block| block.rows > 0);
            let tensors = blocks.map(|block| {
                let shape = vec![block.rows, 4 * block.groups];
                (block.name.to_owned(), shape, bytemuck::cast_slice(&rule.weights[block.range()]))
            });
            super::write(KIND, metadata, &tensors.collect::<Vec<_>>())
        }
        RuleModel::Perceptrons(rule) => {
            metadata["activation"] = Activation::NAMED[rule.psi.activation as usize].0.into();
            super::write(KIND, metadata, &deep_sets::tensors(rule))
        }
    }
}

pub(crate) fn read(path: &Path) -> Result<RuleModel> {
    from_bytes(path, &io::read_within(path, super::MAX_MEBIBYTES)?)
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8]) -> Result<RuleModel> {
    parse_rule(bytes).map_err(|cause| Error::input(path.display(), cause))
}

fn parse_rule(bytes: &[u8]) -> Parsed<RuleModel> {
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
    let design = SetsDesign {
        axes: whole("axes", [2.0, 3.0])? as usize,
        types: whole("types", [1.0, MAX_LEARNED_SPECIES.into()])?,
        plain: metadata.choice("form", &FORMS)?,
    };
    let has_limit = metadata.0.contains_key("max_output");
    let scales = RuleScales {
        radius: number("radius", LENGTH_RANGE)?,
        speed: number("speed", [1e-18, 1e18])?,
        strength: number("strength", [0.0, 1e18])?,
        max_output: if has_limit {
            number("max_output", [0.0, DEFAULT_MAX_OUTPUT.into()])?
        } else {
            DEFAULT_MAX_OUTPUT
        },
        sets_velocity: metadata.choice("output", &OUTPUTS)?,
        has_wall: metadata.choice("wall", &[("false", false), ("true", true)])?,
    };
    if scales.has_wall && design.types == 1 {
        return Err("`types` must be at least 2, because the wall is one of them".to_owned());
    }
    if !deep_sets::is_present(&tensors) {
        return parse_spline(&tensors, design, scales).map(RuleModel::Spline);
    }
    // A wrong guess here would give wrong forces with no error, so the file must name it.
    if !metadata.0.contains_key("activation") {
        return Err("it has no tensor `knots`, as a spline would, and no `activation` in its metadata".to_owned());
    }
    let activation = metadata.choice("activation", &Activation::NAMED)?;
    deep_sets::parse(&tensors, design, scales, activation).map(RuleModel::Perceptrons)
}

fn parse_spline(tensors: &SafeTensors<'_>, design: SetsDesign, scales: RuleScales) -> Parsed<Interaction> {
    let SetsDesign { axes, types, plain } = design;
    let gated = tensors.names().iter().any(|name| name.starts_with("gate."));
    let design = Architecture { axes, types, plain, gated };
    let mut floats = Vec::new();
    for block in design.blocks().into_iter().filter(|block| block.rows > 0) {
        floats.extend(tensor_values(tensors, block.name)?);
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
    Ok(Interaction { design, scales, weights: bytemuck::pod_collect_to_vec(&floats) })
}
