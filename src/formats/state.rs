//! State files: a row for each particle, as CSV or npy.

use std::collections::HashMap;
use std::io::Write;
use std::path::Path;

use super::table::{self, Columns};
use super::{mohr, npy};
use crate::io::{self, Output};
use crate::particle::{Layout, ParticleTable, Scalar};
use crate::settings::Settings;
use crate::{Error, Particle, Result};

/// The layout and the number of types of the scene that a state file is read for.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Expected<'a> {
    pub(crate) layout: &'a Layout,
    pub(crate) species: u32,
}

/// The names of the columns of an npy state file. A CSV file has `id` and then the same columns.
fn columns(layout: &Layout) -> Vec<String> {
    let plain = [&["x", "y", "z"][..layout.axes], &["vx", "vy", "vz"][..layout.axes], &["type"]].concat();
    plain.into_iter().map(str::to_owned).chain(layout.columns().into_iter().map(|(name, _)| name)).collect()
}

/// Reads the particles of a state file, in id order.
#[cfg(test)]
pub(crate) fn read(path: &Path, expected: Expected<'_>) -> Result<ParticleTable> {
    from_bytes(path, &io::read(path)?, expected)
}

pub(crate) fn from_bytes(path: &Path, bytes: &[u8], expected: Expected<'_>) -> Result<ParticleTable> {
    if npy::matches_file(path, bytes) {
        read_npy(path, bytes, expected)
    } else if mohr::has_magic(bytes) {
        let (place, text) = mohr::entry(path, bytes, mohr::PARTICLES)?;
        read_csv(&place, &text, expected, "color")
    } else {
        read_csv(path, &io::decode(path, bytes)?, expected, "type")
    }
}

/// Returns a warning if a table lacks a velocity or type column and also has unknown columns, which may be
/// misspellings of the missing ones.
pub(crate) fn column_warning(path: &Path, bytes: &[u8], layout: &Layout) -> Option<Error> {
    let columns = columns(layout);
    let known: Vec<_> = columns.iter().map(String::as_str).collect();
    // Only the header is needed, so decode only the start of the file.
    let start = io::decode(path, &bytes[..bytes.len().min(1 << 16)]).ok()?;
    let names = table::column_names(path, &start, &known[..layout.axes]).ok()?;
    let is_unknown = |name: &&str| !known.contains(name) && !["", "id", "z"].contains(name);
    let unknown: Vec<_> = names.iter().map(String::as_str).filter(is_unknown).collect();
    let is_missing = |column: &&str| names.iter().all(|name| name != column);
    let missing: Vec<_> = known[layout.axes..=2 * layout.axes].iter().copied().filter(is_missing).collect();
    let cause =
        format!("no column is called {}, so that is zero; passed over: {}", missing.join(" or "), unknown.join(", "));
    (!unknown.is_empty() && !missing.is_empty()).then(|| Error::input(path.display(), cause))
}

pub(super) fn read_npy(path: &Path, bytes: &[u8], expected: Expected<'_>) -> Result<ParticleTable> {
    let array = npy::read(path, bytes)?;
    let axes = expected.layout.axes;
    let width = match array.shape[..] {
        [_, width] if [axes, 2 * axes, 2 * axes + 1, columns(expected.layout).len()].contains(&width) => width,
        _ => {
            let shape = &array.shape;
            let names = columns(expected.layout).join(", ");
            let cause = format!(
                "its shape is {shape:?}, but a state in {axes}D has a row for each particle and the columns {names}; the type, or the velocity and the type, may be left out"
            );
            return Err(Error::input(path.display(), cause));
        }
    };
    let mut table = ParticleTable::new(expected.layout, Vec::new());
    let attributes = expected.layout.columns();
    for (row, id) in array.numbers.chunks(width).zip(0..) {
        add_row(&mut table, &attributes, id, |column| row.get(column).copied(), expected.species)
            .map_err(|cause| Error::input(format!("{}, row {id}", path.display()), cause))?;
    }
    Ok(table)
}

/// Reads a state from a text table. `type_name` is the name of the column of types.
pub(super) fn read_csv(
    path: &Path,
    text: &str,
    expected: Expected<'_>,
    type_name: &'static str,
) -> Result<ParticleTable> {
    let axes = expected.layout.axes;
    let columns = columns(expected.layout);
    let mut wanted: Vec<_> = columns.iter().map(String::as_str).collect();
    wanted[2 * axes] = type_name;
    let id_column = wanted.len();
    let z_column = wanted.len() + 1;
    // In 2D, `z` is read only to report a 3D file as an error.
    wanted.extend(if axes == 2 { &["id", "z"][..] } else { &["id"] });
    let mut particles = ParticleTable::new(expected.layout, Vec::new());
    let mut line_of_id = HashMap::new();
    let attributes = expected.layout.columns();
    table::read(path, text, Columns { names: &wanted, required: axes }, |row, numbers| {
        if let Some(Some(z)) = numbers.get(z_column).filter(|z| z.is_some_and(|z| z != 0.0)) {
            return Err(row.error(format!("`z` is {z}, but the world has 2 axes; give `world.size` three numbers")));
        }
        // Without an `id` column, the rows are numbered from 0.
        let id = numbers[id_column].unwrap_or(line_of_id.len() as f64);
        let id = parse_whole("id", id, u32::MAX).map_err(|cause| row.error(cause))?;
        if let Some(line) = line_of_id.insert(id, row.line) {
            return Err(row.error(format!("id {id} is on line {line} too")));
        }
        add_row(&mut particles, &attributes, id, |column| numbers[column], expected.species)
            .map_err(|cause| row.error(cause))
    })?;
    Ok(particles.alive_by_id())
}

/// Checks that `number` is a whole number below `end`. `name` identifies it in the error.
fn parse_whole(name: &str, number: f64, end: u32) -> Result<u32, String> {
    if number.fract() == 0.0 && (0.0..f64::from(end)).contains(&number) {
        return Ok(number as u32);
    }
    Err(format!("`{name}` is {number}, but must be a whole number from 0 to {}", end - 1))
}

/// Adds a particle from one row. `species` is the number of types. `cell` returns the number in each of [`columns`],
/// or `None` if the file lacks that column.
fn add_row(
    table: &mut ParticleTable,
    attributes: &[(String, Scalar)],
    id: u32,
    cell: impl Fn(usize) -> Option<f64>,
    species: u32,
) -> Result<(), String> {
    let axes = table.layout().axes;
    let type_column = 2 * axes;
    let species = parse_whole("type", cell(type_column).unwrap_or_default(), species)?;
    let scalar = |column: usize| column.checked_sub(type_column + 1).map_or(Scalar::Float, |index| attributes[index].1);
    for column in 0..=type_column + attributes.len() {
        if let Some(number) = cell(column).filter(|&number| scalar(column).encode(number).is_none()) {
            let name = &columns(table.layout())[column];
            return Err(format!("`{name}` is {number:e}, which is not {}", scalar(column).description()));
        }
    }
    let float = |column: usize| scalar(column).encode(cell(column)?);
    let mut particle = Particle { id, species, ..Particle::default() };
    for axis in 0..axes {
        particle.position[axis] = float(axis).unwrap_or_default();
        particle.velocity[axis] = float(axes + axis).unwrap_or_default();
    }
    table.push(particle, |index| attributes.get(index).and_then(|_| float(type_column + 1 + index)));
    match table.particles().last().map(|particle| particle.life) {
        Some(life) if life <= 0.0 || life > 1.0 => Err(format!("`life` is {life}, but must be above 0 and at most 1")),
        _ => Ok(()),
    }
}

/// Whether the path's extension is that of an npy file. An extension that no state format uses is an error.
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

/// Writes the particles of a scene with these `settings`, in the format that the output's extension selects.
pub(crate) fn export(output: Output, settings: &Settings, table: &ParticleTable) -> Result<()> {
    if mohr::has_extension(output.path()) {
        mohr::write(output, settings, table.particles())
    } else {
        write(output, table)
    }
}

/// Writes a CSV or npy state file. Every float reads back to the same bits.
pub(crate) fn write(mut output: Output, table: &ParticleTable) -> Result<()> {
    let is_npy = is_npy(output.path())?;
    let names = columns(table.layout());
    let axes = table.layout().axes;
    let scalars: Vec<_> = table.layout().columns().into_iter().map(|(_, scalar)| scalar).collect();
    output.write(|file| {
        if is_npy {
            npy::write_header(file, &[table.particles().len() as u64, names.len() as u64])?;
        } else {
            writeln!(file, "id,{}", names.join(","))?;
        }
        table.try_for_each(|particle, attributes| {
            let mut motion = particle.position[..axes].iter().chain(&particle.velocity[..axes]);
            let mut attributes = attributes.iter().zip(&scalars);
            if is_npy {
                let attributes = attributes.map(|(&stored, scalar)| scalar.decode(stored) as f32);
                let mut floats = motion.copied().chain([particle.species as f32]).chain(attributes);
                return floats.try_for_each(|float| file.write_all(&float.to_le_bytes()));
            }
            write!(file, "{}", particle.id)?;
            motion.try_for_each(|&float| write_float(file, float))?;
            write!(file, ",{}", particle.species)?;
            attributes.try_for_each(|(&stored, scalar)| match scalar {
                Scalar::Float => write_float(file, stored),
                _ => write!(file, ",{}", scalar.decode(stored)),
            })?;
            writeln!(file)
        })
    })?;
    output.finish()
}

/// Writes a comma and the shortest decimal form of `float`. If a reader that parses it as an f64 would round it to a
/// different f32, this writes more digits.
fn write_float(file: &mut impl Write, float: f32) -> std::io::Result<()> {
    let shortest = format!("{float:?}");
    if shortest.parse::<f64>().is_ok_and(|double| double as f32 == float) {
        write!(file, ",{shortest}")
    } else {
        write!(file, ",{:?}", f64::from(float))
    }
}
