//! State files: a row for each particle, as CSV or npy.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use super::{Output, npy, table};
use crate::{Error, Particle, Result};

/// What a state must suit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected {
    pub(crate) axes: usize,
    pub(crate) species: u32,
}

/// The columns of an npy state, which a CSV has after `id`.
fn columns(axes: usize) -> Vec<&'static str> {
    [&["x", "y", "z"][..axes], &["vx", "vy", "vz"][..axes], &["type"]].concat()
}

/// The particles of a file, in id order.
pub(crate) fn read(path: &Path, expected: Expected) -> Result<Vec<Particle>> {
    let bytes = super::read(path)?;
    if npy::is_one(&bytes) || super::extension(path) == "npy" {
        read_npy(path, &bytes, expected)
    } else {
        read_csv(path, &super::decode(path, &bytes)?, expected)
    }
}

pub(super) fn read_npy(path: &Path, bytes: &[u8], expected: Expected) -> Result<Vec<Particle>> {
    let (array, axes) = (npy::read(path, bytes)?, expected.axes);
    let width = match array.shape[..] {
        [_, width] if [axes, 2 * axes, 2 * axes + 1].contains(&width) => width,
        _ => {
            let (shape, names) = (&array.shape, columns(axes).join(", "));
            let cause = format!(
                "its shape is {shape:?}, but a state in {axes}D has a row for each particle and the columns {names}; the type, or the velocity and the type, may be left out"
            );
            return Err(Error::input(path.display(), cause));
        }
    };
    let rows = array.numbers.chunks(width).zip(0..);
    rows.map(|(row, id)| {
        particle(id, |column| row.get(column).copied(), expected)
            .map_err(|cause| Error::input(format!("{}, row {id}", path.display()), cause))
    })
    .collect()
}

pub(super) fn read_csv(path: &Path, text: &str, expected: Expected) -> Result<Vec<Particle>> {
    let mut wanted = columns(expected.axes);
    let (id_column, depth_column) = (wanted.len(), wanted.len() + 1);
    wanted.extend(if expected.axes == 2 { &["id", "z"][..] } else { &["id"] });
    let (mut particles, mut lines) = (Vec::new(), HashMap::new());
    table::read(path, text, &wanted, expected.axes, |row| {
        if let Some(Some(z)) = row.numbers.get(depth_column).filter(|z| z.is_some_and(|z| z != 0.0)) {
            return Err(row.error(format!("`z` is {z}, but the world has 2 axes; give `world.size` three numbers")));
        }
        let id = row.numbers[id_column].unwrap_or(particles.len() as f64);
        let id = whole("id", id, u32::MAX).map_err(|cause| row.error(cause))?;
        if let Some(line) = lines.insert(id, row.line) {
            return Err(row.error(format!("id {id} is on line {line} too")));
        }
        particles.push(particle(id, |column| row.numbers[column], expected).map_err(|cause| row.error(cause))?);
        Ok(())
    })?;
    particles.sort_unstable_by_key(|particle| particle.id);
    Ok(particles)
}

fn whole(name: &str, number: f64, end: u32) -> Result<u32, String> {
    if number.fract() == 0.0 && (0.0..f64::from(end)).contains(&number) {
        return Ok(number as u32);
    }
    Err(format!("`{name}` is {number}, but must be a whole number from 0 to {}", end - 1))
}

/// `cell` gives the number in each of [`columns`], if the file has it.
fn particle(
    id: u32,
    cell: impl Fn(usize) -> Option<f64>,
    Expected { axes, species }: Expected,
) -> Result<Particle, String> {
    let float = |column: usize| {
        let number = cell(column).unwrap_or_default();
        let float = Some(number as f32).filter(|float| float.is_finite());
        float.ok_or_else(|| format!("`{}` is {number:e}, which is not a finite 32-bit float", columns(axes)[column]))
    };
    let mut particle =
        Particle { id, species: whole("type", cell(2 * axes).unwrap_or_default(), species)?, ..Particle::default() };
    for axis in 0..axes {
        (particle.position[axis], particle.velocity[axis]) = (float(axis)?, float(axes + axis)?);
    }
    Ok(particle)
}

/// Whether a path asks for npy, rather than CSV.
pub(crate) fn is_npy(path: &Path) -> Result<bool> {
    match super::extension(path).as_str() {
        "npy" => Ok(true),
        "csv" => Ok(false),
        _ => Err(Error::input(path.display(), "a state file must end in .csv or .npy")),
    }
}

/// Writes floats that read back to the same bits.
pub(crate) fn write(mut output: Output, axes: usize, particles: &[Particle]) -> Result<()> {
    let npy = is_npy(output.path())?;
    output.write(|file| {
        if npy {
            npy::write_header(file, &[particles.len() as u64, 2 * axes as u64 + 1])?;
        } else {
            writeln!(file, "id,{}", columns(axes).join(","))?;
        }
        for Particle { id, species, position, velocity } in particles {
            let floats = [&position[..axes], &velocity[..axes]];
            if npy {
                floats
                    .iter()
                    .chain([&&[*species as f32][..]])
                    .try_for_each(|floats| npy::write_floats(file, floats))?;
            } else {
                write!(file, "{id},")?;
                floats.into_iter().flatten().try_for_each(|&float| write_float(file, float))?;
                writeln!(file, "{species}")?;
            }
        }
        Ok(())
    })?;
    output.finish()
}

/// The shortest digits, unless a reader that goes through f64 would round them to another f32.
fn write_float(file: &mut impl Write, float: f32) -> std::io::Result<()> {
    let shortest = format!("{float:?}");
    if shortest.parse::<f64>().is_ok_and(|wide| wide as f32 == float) {
        write!(file, "{shortest},")
    } else {
        write!(file, "{:?},", f64::from(float))
    }
}
