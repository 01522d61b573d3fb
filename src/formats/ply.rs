//! Point clouds in binary PLY, which Blender and Houdini read.

use std::io::Write;

use crate::io::Output;
use crate::{Particle, Result};

const PROPERTIES: [(&str, &[&str]); 4] = [
    ("float", &["x", "y", "z"]),
    ("uchar", &["red", "green", "blue"]),
    ("uint", &["id"]),
    ("float", &["vx", "vy", "vz"]),
];

/// Writes a vertex for each particle, with its sRGB colour.
pub(crate) fn write(mut output: Output, points: &[(Particle, [u8; 4])]) -> Result<()> {
    output.write(|file| {
        writeln!(file, "ply\nformat binary_little_endian 1.0\nelement vertex {}", points.len())?;
        for (kind, names) in PROPERTIES {
            names.iter().try_for_each(|name| writeln!(file, "property {kind} {name}"))?;
        }
        writeln!(file, "end_header")?;
        points.iter().try_for_each(|(particle, colour)| {
            file.write_all(particle.position.map(f32::to_le_bytes).as_flattened())?;
            file.write_all(&colour[..3])?;
            file.write_all(&particle.id.to_le_bytes())?;
            file.write_all(particle.velocity.map(f32::to_le_bytes).as_flattened())
        })
    })?;
    output.finish()
}
