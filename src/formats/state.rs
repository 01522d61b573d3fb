//! State files: a row for each particle, as CSV or npy.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use super::table::{self, Columns};
use super::{mohr, npy};
use crate::io::{self, Output};
use crate::particle::Layout;
use crate::settings::Values;
use crate::{Error, Particle, Result};

/// What a state must suit.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected {
    pub(crate) layout: Layout,
    pub(crate) species: u32,
}

/// The columns of an npy state, which a CSV has after `id`.
fn columns(layout: Layout) -> Vec<&'static str> {
    let plain = [&["x", "y", "z"][..layout.axes], &["vx", "vy", "vz"][..layout.axes], &["type"]].concat();
    plain.into_iter().chain(layout.extras()).collect()
}

/// The particles of a file, in id order.
pub(crate) fn read(path: &Path, expected: Expected) -> Result<Vec<Particle>> {
    from_bytes(path, &io::read(path)?, expected)
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8], expected: Expected) -> Result<Vec<Particle>> {
    if npy::is_meant(path, bytes) {
        read_npy(path, bytes, expected)
    } else if mohr::is_one(bytes) {
        let (place, text) = mohr::entry(path, bytes, mohr::PARTICLES)?;
        read_csv(&place, &text, expected, "color")
    } else {
        read_csv(path, &io::decode(path, bytes)?, expected, "type")
    }
}

/// A warning, if a table lacks a velocity or the type, and has columns that may have been meant for them.
pub(crate) fn doubt(path: &Path, bytes: &[u8], layout: Layout) -> Option<Error> {
    let (known, start) = (columns(layout), io::decode(path, &bytes[..bytes.len().min(1 << 16)]).ok()?);
    let names = table::column_names(path, &start, &known[..layout.axes]).ok()?;
    let is_other = |name: &&str| !known.contains(name) && !["", "id", "z"].contains(name);
    let others: Vec<_> = names.iter().map(String::as_str).filter(is_other).collect();
    let is_missing = |own: &&str| names.iter().all(|name| name != own);
    let missing: Vec<_> = known[layout.axes..=2 * layout.axes].iter().copied().filter(is_missing).collect();
    let cause =
        format!("no column is called {}, so that is zero; passed over: {}", missing.join(" or "), others.join(", "));
    (!others.is_empty() && !missing.is_empty()).then(|| Error::input(path.display(), cause))
}

pub(super) fn read_npy(path: &Path, bytes: &[u8], expected: Expected) -> Result<Vec<Particle>> {
    let (array, axes) = (npy::read(path, bytes)?, expected.layout.axes);
    let width = match array.shape[..] {
        [_, width] if [axes, 2 * axes, 2 * axes + 1, columns(expected.layout).len()].contains(&width) => width,
        _ => {
            let (shape, names) = (&array.shape, columns(expected.layout).join(", "));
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

/// `type_name` is what the column of types is called.
pub(super) fn read_csv(path: &Path, text: &str, expected: Expected, type_name: &'static str) -> Result<Vec<Particle>> {
    let (mut wanted, axes) = (columns(expected.layout), expected.layout.axes);
    wanted[2 * axes] = type_name;
    let (id_column, depth_column) = (wanted.len(), wanted.len() + 1);
    wanted.extend(if axes == 2 { &["id", "z"][..] } else { &["id"] });
    let (mut particles, mut lines) = (Vec::new(), HashMap::new());
    table::read(path, text, Columns { names: &wanted, required: axes, gaps: false }, |row| {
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
    Expected { layout, species }: Expected,
) -> Result<Particle, String> {
    let axes = layout.axes;
    let float = |column: usize| {
        let number = cell(column).unwrap_or_default();
        let float = Some(number as f32).filter(|float| float.is_finite());
        float.ok_or_else(|| format!("`{}` is {number:e}, which is not a finite 32-bit float", columns(layout)[column]))
    };
    let mut particle =
        Particle { id, species: whole("type", cell(2 * axes).unwrap_or_default(), species)?, ..Particle::default() };
    for axis in 0..axes {
        (particle.position[axis], particle.velocity[axis]) = (float(axis)?, float(axes + axis)?);
    }
    for (extra, column) in particle.extras_mut(layout).zip(2 * axes + 1..).filter(|&(_, column)| cell(column).is_some())
    {
        *extra = float(column)?;
    }
    if particle.life <= 0.0 || particle.life > 1.0 {
        return Err(format!("`life` is {}, but must be above 0 and at most 1", particle.life));
    }
    Ok(particle)
}

/// Whether a path asks for npy, rather than CSV.
pub(crate) fn is_npy(path: &Path) -> Result<bool> {
    match io::extension(path).as_str() {
        "npy" => Ok(true),
        "csv" | "zip" => Ok(false),
        _ => Err(Error::input(
            path.display(),
            "a state file must end in .csv or .npy, or in .zip for a save of Tom Mohr's app",
        )),
    }
}

/// Writes the particles of a scene with these `values`, in the format that the output's name asks for.
pub(crate) fn export(output: Output, values: &Values, layout: Layout, particles: &[Particle]) -> Result<()> {
    if mohr::is_meant(output.path()) {
        mohr::write(output, values, particles)
    } else {
        write(output, layout, particles)
    }
}

/// Writes floats that read back to the same bits.
pub(crate) fn write(mut output: Output, layout: Layout, particles: &[Particle]) -> Result<()> {
    let (npy, names) = (is_npy(output.path())?, columns(layout));
    output.write(|file| {
        if npy {
            npy::write_header(file, &[particles.len() as u64, names.len() as u64])?;
        } else {
            writeln!(file, "id,{}", names.join(","))?;
        }
        for particle in particles {
            let mut motion =
                particle.position.into_iter().take(layout.axes).chain(particle.velocity.into_iter().take(layout.axes));
            if npy {
                motion
                    .chain([particle.species as f32])
                    .chain(particle.extras(layout))
                    .try_for_each(|float| file.write_all(&float.to_le_bytes()))?;
            } else {
                write!(file, "{}", particle.id)?;
                motion.try_for_each(|float| write_float(file, float))?;
                write!(file, ",{}", particle.species)?;
                particle.extras(layout).try_for_each(|float| write_float(file, float))?;
                writeln!(file)?;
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
        write!(file, ",{shortest}")
    } else {
        write!(file, ",{:?}", f64::from(float))
    }
}
