//! The presets of Sandbox Science's Particle Life, which has Tom Mohr's profile without his factor of the radius.

use super::json::Field;
use super::{MIN_RADIUS, Preset, STEPS_PER_SECOND, matrix};
use crate::keys::{LARGE, Value, Values};
use crate::rule::{CORE_RANGE, ForceProfile};
use crate::settings::MAX_PARTICLES;

const FIELDS: [&str; 6] = ["v", "meta", "types", "matrices", "settings", "colors"];
const SETTINGS: [&str; 4] = ["species", "numParticles", "frictionFactor", "forceFactor"];
/// A preset has no world. This many particles get a world of this size, and more get a larger one of the same density.
const DEFAULT_COUNT: f64 = 6000.0;
const DEFAULT_SIZE: [f64; 2] = [1920.0, 1080.0];
/// `minRadius` and `maxRadius`, for a preset that only has forces.
const DEFAULT_RADII: [f64; 2] = [18.0, 48.0];

/// The force between two types, in the terms of [`ForceProfile::Tent`].
struct Pair {
    attraction: f64,
    radius: f64,
    core: f64,
}

impl Pair {
    fn new(attraction: f64, min_radius: f64, max_radius: f64) -> Self {
        let [min_core, max_core] = CORE_RANGE;
        // If the tent has no width, only the repulsion is left.
        if min_radius >= max_core * max_radius {
            return Self { attraction: 0.0, radius: (min_radius / max_core).max(MIN_RADIUS), core: max_core };
        }
        Self { attraction, radius: max_radius.max(MIN_RADIUS), core: (min_radius / max_radius).max(min_core) }
    }
}

pub(super) fn preset(root: &Field<'_>) -> Result<Preset, String> {
    let matrices = root.get("matrices");
    let settings = root.get("settings");
    let mut differences = [root.other_fields(&FIELDS), settings.other_fields(&SETTINGS)].concat();
    let types = matrices.get("forces").items()?.len();
    let entries = |name: &str, read: fn(&Field<'_>) -> Result<f64, String>| -> Result<Vec<Vec<f64>>, String> {
        matrices.get(name).list(types)?.iter().map(|row| row.list(types)?.iter().map(read).collect()).collect()
    };
    let forces = entries("forces", |entry| entry.number())?;
    let [min_radii, max_radii] = if matrices.get("minRadius").is_given() || matrices.get("maxRadius").is_given() {
        [
            entries("minRadius", |entry| entry.up_to(LARGE, None))?,
            entries("maxRadius", |entry| entry.up_to(LARGE, None))?,
        ]
    } else {
        differences.push(format!("the file has no radii, so they are {} and {}", DEFAULT_RADII[0], DEFAULT_RADII[1]));
        DEFAULT_RADII.map(|radius| vec![vec![radius; types]; types])
    };
    let pair =
        |row: usize, column: usize| Pair::new(forces[row][column], min_radii[row][column], max_radii[row][column]);
    let pairs: Vec<Vec<_>> = (0..types).map(|row| (0..types).map(|column| pair(row, column)).collect()).collect();

    let count = settings.get("numParticles").up_to(MAX_PARTICLES.into(), Some(DEFAULT_COUNT))?.round();
    let [width, height] = DEFAULT_SIZE.map(|side| (side * (count / DEFAULT_COUNT).max(1.0).sqrt()).round());
    differences
        .push(format!("a preset has no world, so its {count} particles get one of {width} by {height} that wraps"));

    let mut keys = Values::default();
    keys.set("world.size", [width, height]);
    keys.set("particles.count", count);
    keys.set("rule.profile", ForceProfile::Tent);
    keys.set("rule.matrix", matrix(&pairs, |pair| pair.attraction));
    keys.set("rule.radii", matrix(&pairs, |pair| pair.radius));
    keys.set("rule.cores", matrix(&pairs, |pair| pair.core));
    // The app adds the force to the velocity in each step, without a factor of `dt`.
    keys.set("rule.strength", settings.get("forceFactor").number_or(1.0)? * STEPS_PER_SECOND);
    keys.set("motion.friction", 1.0 - settings.get("frictionFactor").up_to(1.0, Some(0.3))?);
    if let Some(name) = root.get("meta").get("name").text() {
        keys.set("name", name);
    }
    if root.get("colors").is_given() {
        let colour = |field: &Field<'_>| {
            let colour = field.text().and_then(|text| Value::from(text).as_colour());
            colour.map(Value::colour).ok_or_else(|| field.must_be("a colour such as \"#ff8800\""))
        };
        keys.set("view.palette", root.get("colors").list(types)?.iter().map(colour).collect::<Result<Vec<_>, _>>()?);
    }
    Ok(Preset { app: "Sandbox Science", keys, differences })
}
