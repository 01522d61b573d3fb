//! Reads and writes the save files of Tom Mohr's Particle Life app. A save is a zip of three files: the particles,
//! the matrix and the physics settings.
//!
//! The app's world is a unit square, and its step, with `dt = 0.02`, is
//!
//! ```text
//! v = v * friction^(60 dt) + radius * force * dt * SUM
//! ```
//!
//! Flockfield applies friction after the force, so `rule.strength` is the app's `force` divided by `motion.friction`.

use std::fmt::Write as _;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use super::table;
use crate::io::{self, Output};
use crate::keys::Values;
use crate::rule::{Life, Matrix, RuleKind, RuleSettings};
use crate::settings::{Boundary, Settings};
use crate::{Error, Particle, Result};

pub(super) const PARTICLES: &str = "particles.tsv";
const DT: f64 = 0.02;
/// The strength is divided by the friction, so a friction of 0 is replaced by this. An f32 cannot show the
/// difference.
const MIN_FRICTION: f64 = 1e-8;
const MAX_ENTRY_BYTES: u64 = 1 << 30;

/// Whether the path has the extension of a save.
pub(crate) fn has_extension(path: &Path) -> bool {
    io::extension(path) == "zip"
}

/// Whether `bytes` start like a zip file.
pub(crate) fn has_magic(bytes: &[u8]) -> bool {
    bytes.starts_with(b"PK\x03\x04")
}

/// Finds the file `name` in any folder of the zip. Returns a path for error messages, and the file's text.
pub(super) fn entry(path: &Path, bytes: &[u8], name: &str) -> Result<(PathBuf, String)> {
    let damaged =
        |error: &dyn std::fmt::Display| Error::input(path.display(), format!("this zip cannot be read: {error}"));
    let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).map_err(|error| damaged(&error))?;
    let count = zip.len();
    let has_name = |index: &usize| {
        let entry_path = zip.by_index_raw(*index).ok().and_then(|file| file.enclosed_name());
        let file_name = entry_path.as_deref().and_then(Path::file_name);
        file_name.is_some_and(|file_name| file_name.eq_ignore_ascii_case(name))
    };
    let missing =
        || Error::input(path.display(), format!("this zip has no {name}, so it is not a save of Tom Mohr's app"));
    let index = (0..count).find(has_name).ok_or_else(missing)?;
    let mut data = Vec::new();
    let place = path.join(name);
    let file = zip.by_index(index).map_err(|error| damaged(&error))?;
    let size = file.size();
    if size > MAX_ENTRY_BYTES {
        return Err(Error::input(place.display(), "it is over the limit of 1 GiB, unpacked"));
    }
    // The stated size may be wrong, so limit the read too.
    file.take(size + 1).read_to_end(&mut data).map_err(|error| damaged(&error))?;
    if data.len() as u64 != size {
        return Err(damaged(&format!("{name} does not have the size that the zip records for it")));
    }
    io::decode(&place, &data).map(|text| (place, text))
}

/// Returns the keys of a scene that moves as the save does, and starts from the save's particles.
pub(crate) fn keys(path: &Path, bytes: &[u8]) -> Result<Values> {
    let (place, text) = entry(path, bytes, "matrix.tsv")?;
    let matrix =
        Matrix::from_rows(&table::numbers(&place, &text)?).map_err(|cause| Error::input(place.display(), cause))?;
    let (place, text) = entry(path, bytes, "physics.toml")?;
    let invalid = |cause: &dyn std::fmt::Display| Error::input(place.display(), cause);
    let physics: toml::Table =
        text.parse().map_err(|error: toml::de::Error| invalid(&format!("not valid TOML: {}", error.message())))?;
    let number = |key: &str, max: f64| {
        let number =
            physics.get(key).and_then(|value| value.as_float().or(value.as_integer().map(|whole| whole as f64)));
        number
            .filter(|number| (0.0..=max).contains(number))
            .ok_or_else(|| invalid(&format!("`{key}` must be a number from 0 to {max}")))
    };
    let boundary = match physics.get("boundaries").and_then(toml::Value::as_str).map(str::to_lowercase).as_deref() {
        Some("periodic") => Boundary::Wrap,
        Some("clamped") => Boundary::Clamp,
        _ => return Err(invalid(&"`boundaries` must be \"periodic\" or \"clamped\"")),
    };
    let friction = number("friction", 1.0)?.powf(60.0 * DT).max(MIN_FRICTION);
    let mut keys = Values::default();
    keys.set("world.size", [1, 1]);
    keys.set("world.boundary", boundary);
    keys.set("particles.from", &*path.to_string_lossy());
    keys.set("rule.kind", RuleKind::Life);
    keys.set("rule.radius", number("radius", 1e3)?);
    keys.set("rule.strength", number("force", 1e4)? / friction);
    keys.set("rule.matrix", matrix);
    keys.set("motion.dt", DT);
    keys.set("motion.friction", friction);
    Ok(keys)
}

/// Returns an error if the app cannot run the scene.
pub(crate) fn check(path: &Path, settings: &Settings) -> Result<()> {
    supported_rule(path, settings).map(drop)
}

/// The keys that affect this scene's motion and that a save cannot store.
fn unsupported_keys(settings: &Settings) -> Vec<String> {
    let Settings { motion, forces, .. } = settings;
    let unsupported = [
        ("attractor.1.strength", settings.attractors.iter().any(|attractor| attractor.strength != 0.0)),
        ("containment.strength", settings.containment.strength != 0.0),
        ("driver.strength", settings.driver.strength != 0.0),
        ("emitter.1.speed", settings.emitters.iter().any(|emitter| emitter.speed != [0.0; 2])),
        ("forces.curl", forces.curl != 0.0),
        ("forces.drag", forces.drag != 0.0),
        ("forces.gravity", forces.gravity != [0.0; 3]),
        ("forces.wind", forces.wind != [0.0; 3]),
        ("motion.max_speed", motion.max_speed.is_finite()),
        ("motion.min_speed", motion.min_speed != 0.0),
    ];
    unsupported.into_iter().filter(|(_, is_used)| *is_used).map(|(key, _)| format!("`{key}`")).collect()
}

/// Returns the scene's rule, or an error if the app cannot run the scene.
fn supported_rule<'a>(path: &Path, settings: &'a Settings) -> Result<&'a Life> {
    let invalid = |needs: &str| Err(Error::input(path.display(), format!("a save of Tom Mohr's app needs {needs}")));
    let RuleSettings::Life(life) = &settings.rule else { return invalid("the rule `life`") };
    if !matches!(settings.world.size[..], [width, height] if width == height) {
        return invalid("a flat, square world; set `world.size`");
    }
    if !matches!(settings.world.boundary, Boundary::Wrap | Boundary::Clamp) {
        return invalid("the boundary `wrap` or `clamp`");
    }
    if life.varies_by_pair() || settings.motion.frictions.is_some() || life.core != 0.3 {
        return invalid("his force profile, one radius, one friction and a core of 0.3");
    }
    Ok(life)
}

/// Writes a save. Space and time are rescaled, so that one step of the app equals one step of the scene.
pub(crate) fn write(output: Output, settings: &Settings, particles: &[Particle]) -> Result<()> {
    let life = supported_rule(output.path(), settings)?;
    let unsupported = unsupported_keys(settings).join(", ");
    if !unsupported.is_empty() {
        log::info!("Tom Mohr's app does not support {unsupported}, so the save will move differently there");
    }
    let side = settings.world.size[0];
    let time_scale = settings.motion.dt / DT;
    let friction = settings.motion.friction;
    let mut table = "x\ty\tvx\tvy\tcolor\n".to_owned();
    for &Particle { position: [x, y, _], velocity: [vx, vy, _], species, .. } in particles {
        let [x, y] = [x, y].map(|x| f64::from(x) / side);
        let [vx, vy] = [vx, vy].map(|v| f64::from(v) * time_scale / side);
        let _ = writeln!(table, "{x:?}\t{y:?}\t{vx:?}\t{vy:?}\t{species}");
    }
    let physics = format!(
        "boundaries = \"{}\"\nradius = {:?}\nfriction = {:?}\nforce = {:?}\n",
        if settings.world.boundary == Boundary::Wrap { "periodic" } else { "clamped" },
        life.radius / side,
        friction.powf((60.0 * DT).recip()),
        life.strength * friction * time_scale * time_scale,
    );
    let matrix = life.matrix.to_text();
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
