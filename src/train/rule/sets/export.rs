//! Writes the examples as NumPy arrays, ready for a network with the same inputs as ours. `docs/formats.md` lists them.

use std::io::{Cursor, Write};

use super::batches::{Batches, Example};
use crate::formats::npy;
use crate::nn::{RuleScales, SetsDesign};
use crate::train::rule::Dataset;

/// Returns the contents of an `.npz` file.
pub(in crate::train::rule) fn to_npz(
    dataset: &Dataset,
    design: SetsDesign,
    scales: RuleScales,
) -> std::io::Result<Vec<u8>> {
    let batches = Batches::in_order(&dataset.samples, design, scales, usize::MAX);
    let examples = &batches.examples;
    let mut psi_inputs = Vec::new();
    let mut own_inputs = Vec::new();
    for example in examples {
        let others = batches.neighbours_of(example);
        for other in others {
            design.push_psi_inputs(&mut psi_inputs, example.velocity, example.species, other);
        }
        design.push_own_inputs(&mut own_inputs, example.velocity, example.species, others.len());
    }
    let vectors = |vector_of: fn(&Example) -> glam::Vec3| -> Vec<f32> {
        examples.iter().flat_map(|example| vector_of(example).to_array().into_iter().take(design.axes)).collect()
    };
    let weights: Vec<_> = examples.iter().map(|example| example.weight).collect();
    let counts: Vec<_> = examples.iter().map(|example| i64::from(example.end - example.first)).collect();
    let held_out = dataset.samples.iter().take(examples.len()).map(|sample| u8::from(sample.held_out.is_some()));
    let metadata = crate::formats::weights::rule::metadata(design, scales).to_string();

    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let mut add = |name: &str, descr: &str, shape: &[usize], bytes: &[u8]| {
        let options = zip::write::SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
        zip.start_file(format!("{name}.npy"), options)?;
        zip.write_all(&npy::header(descr, &Vec::from_iter(shape.iter().map(|&length| length as u64))))?;
        zip.write_all(bytes)
    };
    let count = examples.len();
    add("psi_inputs", "<f4", &[batches.neighbours.len(), design.psi_inputs()], bytemuck::cast_slice(&psi_inputs))?;
    add("neighbour_counts", "<i8", &[count], bytemuck::cast_slice(&counts))?;
    add("own_inputs", "<f4", &[count, design.own_inputs()], bytemuck::cast_slice(&own_inputs))?;
    add("outputs", "<f4", &[count, design.axes], bytemuck::cast_slice(&vectors(|example| example.goal)))?;
    let hidden_directions = vectors(|example| example.hidden_direction);
    add("hidden_directions", "<f4", &[count, design.axes], bytemuck::cast_slice(&hidden_directions))?;
    add("weights", "<f4", &[count], bytemuck::cast_slice(&weights))?;
    add("held_out", "|b1", &[count], &held_out.collect::<Vec<_>>())?;
    add("metadata", &format!("|S{}", metadata.len()), &[1], metadata.as_bytes())?;
    Ok(zip.finish()?.into_inner())
}
