//! The saves of Tom Mohr's Particle Life app: a zip of particles, a matrix and physics.
//!
//! His world is a unit square, and his step, with `dt = 0.02`, is
//!
//! ```text
//! v = v * friction^(60 dt) + radius * force * dt * SUM
//! ```
//!
//! Ours applies friction after the force, so our `strength` is his `force` over our `friction`.

use std::fmt::Write as _;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use super::table;
use crate::io::{self, Output};
use crate::rule::life::{Life, Matrix};
use crate::settings::Values;
use crate::{Error, Particle, Result};

pub(super) const PARTICLES: &str = "particles.tsv";
const DT: f64 = 0.02;
/// A friction of 0 has no strength to match it, and this one differs by less than f32 shows.
const MIN_FRICTION: f64 = 1e-8;
const LARGEST_ENTRY: u64 = 1 << 30;

pub(crate) fn is_meant(path: &Path) -> bool {
    io::extension(path) == "zip"
}

pub(crate) fn is_one(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// The place and the text of a file in the zip, in whatever folder it lies.
pub(super) fn entry(path: &Path, bytes: &[u8], name: &str) -> Result<(PathBuf, String)> {
    let damaged =
        |error: &dyn std::fmt::Display| Error::input(path.display(), format!("this zip cannot be read: {error}"));
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    let count = zip.len();
    let is_it = |index: &usize| {
        let own = zip.by_index_raw(*index).ok().and_then(|file| file.enclosed_name());
        own.is_some_and(|own| own.file_name().is_some_and(|own| own.eq_ignore_ascii_case(name)))
    };
    let missing =
        || Error::input(path.display(), format!("this zip has no {name}, so it is not a save of Tom Mohr's app"));
    let index = (0..count).find(is_it).ok_or_else(missing)?;
    let (mut data, place) = (Vec::new(), path.join(name));
    let file = zip.by_index(index).map_err(|error| damaged(&error))?;
    let size = file.size();
    if size > LARGEST_ENTRY {
        return Err(Error::input(place.display(), "it is over the limit of 1 GiB, unpacked"));
    }
    file.take(size + 1).read_to_end(&mut data).map_err(|error| damaged(&error))?;
    if data.len() as u64 != size {
        return Err(damaged(&format!("{name} is not of the size that it states")));
    }
    io::decode(&place, &data).map(|text| (place, text))
}

/// The keys of the scene that steps as the save does. It starts from the save's own particles.
pub(crate) fn keys(path: &Path, bytes: &[u8]) -> Result<Values> {
    let (place, text) = entry(path, bytes, "matrix.tsv")?;
    let matrix =
        Matrix::from_rows(&table::numbers(&place, &text)?).map_err(|cause| Error::input(place.display(), cause))?;
    let (place, text) = entry(path, bytes, "physics.toml")?;
    let refuse = |cause: &dyn std::fmt::Display| Error::input(place.display(), cause);
    let physics: toml::Table =
        text.parse().map_err(|error: toml::de::Error| refuse(&format!("not valid TOML: {}", error.message())))?;
    let number = |key: &str, most: f64| {
        let number =
            physics.get(key).and_then(|value| value.as_float().or(value.as_integer().map(|whole| whole as f64)));
        number
            .filter(|number| (0.0..=most).contains(number))
            .ok_or_else(|| refuse(&format!("`{key}` must be a number from 0 to {most}")))
    };
    let boundary = match physics.get("boundaries").and_then(toml::Value::as_str).map(str::to_lowercase).as_deref() {
        Some("periodic") => "wrap",
        Some("clamped") => "clamp",
        _ => return Err(refuse(&"`boundaries` must be \"periodic\" or \"clamped\"")),
    };
    let friction = number("friction", 1.0)?.powf(60.0 * DT).max(MIN_FRICTION);
    let mut keys = Values::default();
    keys.set("world.size", [1, 1]);
    keys.set("world.boundary", boundary);
    keys.set("particles.from", &*path.to_string_lossy());
    keys.set("rule.kind", Life::NAME);
    keys.set("rule.radius", number("radius", 1e3)?);
    keys.set("rule.strength", number("force", 1e4)? / friction);
    keys.set("rule.matrix", matrix);
    keys.set("motion.dt", DT);
    keys.set("motion.friction", friction);
    Ok(keys)
}

/// Refuses a scene that his app cannot run, and otherwise names the keys that a save would lose.
pub(crate) fn check(path: &Path, values: &Values) -> Result<Vec<String>> {
    let size = values.numbers("world.size");
    let per_type = ["rule.radii", "rule.cores", "motion.frictions"].iter().any(|key| values.get(key).is_some());
    let needs = match () {
        () if values.text("rule.kind") != Life::NAME => "the rule `life`",
        () if size.len() != 2 || size[0] != size[1] => "a flat, square world; set `world.size`",
        () if !["wrap", "clamp"].contains(&values.text("world.boundary")) => "the boundary `wrap` or `clamp`",
        () if per_type || values.number("rule.core") != 0.3 => "one radius, one friction and a core of 0.3",
        () => {
            let pushes = |key: &str| {
                [
                    "motion.min_speed",
                    "containment.strength",
                    "driver.strength",
                    "forces.gravity",
                    "forces.wind",
                    "forces.drag",
                    "forces.curl",
                    "attractor.1.strength",
                    "emitter.1.speed",
                ]
                .contains(&key)
            };
            let is_lost = |(key, value): &(&String, &crate::Value)| {
                (pushes(key) && value.numbers().iter().any(|&number| number != 0.0))
                    || (*key == "motion.max_speed" && value.numbers()[0].is_finite())
            };
            return Ok(values.0.iter().filter(is_lost).map(|(key, _)| format!("`{key}`")).collect());
        }
    };
    Err(Error::input(path.display(), format!("a save of Tom Mohr's app needs {needs}")))
}

/// Rescales space and time, so that one of his steps is one of ours.
pub(crate) fn write(output: Output, values: &Values, particles: &[Particle]) -> Result<()> {
    check(output.path(), values)?;
    let (side, pace, friction) =
        (values.numbers("world.size")[0], values.number("motion.dt") / DT, values.number("motion.friction"));
    let mut table = "x\ty\tvx\tvy\tcolor\n".to_owned();
    for &Particle { position: [x, y, _], velocity: [vx, vy, _], species, .. } in particles {
        let ([x, y], [vx, vy]) = ([x, y].map(|x| f64::from(x) / side), [vx, vy].map(|v| f64::from(v) * pace / side));
        let _ = writeln!(table, "{x:?}\t{y:?}\t{vx:?}\t{vy:?}\t{species}");
    }
    let physics = format!(
        "boundaries = \"{}\"\nradius = {:?}\nfriction = {:?}\nforce = {:?}\n",
        if values.text("world.boundary") == "wrap" { "periodic" } else { "clamped" },
        values.number("rule.radius") / side,
        friction.powf((60.0 * DT).recip()),
        values.number("rule.strength") * friction * pace * pace,
    );
    let matrix = values.get("rule.matrix").map(|matrix| Matrix::of(matrix).to_text()).unwrap_or_default();
    let zipped = || {
        let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
        for (name, text) in [(PARTICLES, table), ("matrix.tsv", matrix), ("physics.toml", physics)] {
            zip.start_file(name, zip::write::SimpleFileOptions::default())?;
            zip.write_all(text.as_bytes())?;
        }
        zip.finish()
    };
    let bytes = zipped().map_err(|error| Error::io(output.path(), error))?.into_inner();
    output.finish_with(&bytes)
}
