//! The saves of lisyarus's WebGPU page, whose attraction and repulsion both fall linearly with the distance.

use super::json::Field;
use super::{MIN_RADIUS, Preset, STEPS_PER_SECOND, matrix};
use crate::keys::{LARGE, Value, Values, apportion};
use crate::rule::{CORE_RANGE, ForceProfile};
use crate::settings::{Boundary, MAX_PARTICLES};

const FIELDS: [&str; 8] = [
    "particleCount",
    "species",
    "simulationSize",
    "friction",
    "centralForce",
    "symmetricForces",
    "loopingBorders",
    "seed",
];
const DEFAULT_COUNT: f64 = 65_536.0;
const DEFAULT_SIZE: [f64; 2] = [1024.0, 576.0];
const DEFAULT_FRICTION: f64 = 10.0;

/// The force between two types, in the terms of [`ForceProfile::Linear`].
struct Pair {
    attraction: f64,
    radius: f64,
    repulsion: f64,
    core: f64,
}

impl Pair {
    fn read(force: &Field<'_>) -> Result<Self, String> {
        let mut outer = (force.get("strength").number()?, force.get("radius").up_to(LARGE, None)?);
        let mut inner = (-force.get("collisionStrength").number()?, force.get("collisionRadius").up_to(LARGE, None)?);
        // The two terms have the same shape, so whichever reaches further can be the outer one.
        if inner.1 > outer.1 {
            std::mem::swap(&mut inner, &mut outer);
        }
        let radius = outer.1.max(MIN_RADIUS);
        let core = inner.1 / radius;
        let [min_core, max_core] = CORE_RANGE;
        Ok(if core > max_core {
            Self { attraction: outer.0 + inner.0, radius, repulsion: 0.0, core: max_core }
        } else {
            Self {
                attraction: outer.0,
                radius,
                repulsion: if core > 0.0 { -inner.0 } else { 0.0 },
                core: core.max(min_core),
            }
        })
    }
}

pub(super) fn preset(root: &Field<'_>) -> Result<Preset, String> {
    let species = root.get("species").items()?;
    let read_row = |one: &Field<'_>| one.get("forces").list(species.len())?.iter().map(Pair::read).collect();
    let pairs: Vec<Vec<_>> = species.iter().map(read_row).collect::<Result<_, _>>()?;
    let weights =
        species.iter().map(|one| one.get("spawnWeight").up_to(LARGE, Some(1.0))).collect::<Result<Vec<_>, _>>()?;
    let count = root.get("particleCount").up_to(MAX_PARTICLES.into(), Some(DEFAULT_COUNT))?;
    let size = match root.get("simulationSize") {
        size if size.is_given() => size.list(2)?.iter().map(Field::number).collect::<Result<_, _>>()?,
        _ => DEFAULT_SIZE.to_vec(),
    };
    let friction = root.get("friction").up_to(LARGE, Some(DEFAULT_FRICTION))?;

    let mut keys = Values::default();
    keys.set("world.size", size);
    keys.set("world.boundary", if root.get("loopingBorders").flag()? { Boundary::Wrap } else { Boundary::Bounce });
    keys.set("particles.counts", apportion(count.round(), &weights));
    keys.set("rule.profile", ForceProfile::Linear);
    keys.set("rule.matrix", matrix(&pairs, |pair| pair.attraction));
    keys.set("rule.radii", matrix(&pairs, |pair| pair.radius));
    keys.set("rule.cores", matrix(&pairs, |pair| pair.core));
    keys.set("rule.repulsions", matrix(&pairs, |pair| pair.repulsion));
    keys.set("rule.strength", 1);
    keys.set("motion.friction", (-friction / STEPS_PER_SECOND).exp());
    keys.set("containment.strength", root.get("centralForce").number_or(0.0)?);
    keys.set("containment.radius", 0);
    if species.iter().all(|one| one.get("color").is_given()) {
        keys.set("view.palette", species.iter().map(|one| colour(&one.get("color"))).collect::<Result<Vec<_>, _>>()?);
    }
    let mut differences = root.other_fields(&FIELDS);
    for name in ["particleCount", "simulationSize"].into_iter().filter(|name| !root.get(name).is_given()) {
        differences.push(format!("the file has no `{name}`, so a usual one is taken"));
    }
    Ok(Preset { app: "lisyarus's Particle Life page", keys, differences })
}

fn colour(field: &Field<'_>) -> Result<Value, String> {
    let channels = field.items()?.iter().map(Field::number).collect::<Result<Vec<_>, _>>()?;
    let [red, green, blue, ..] = channels[..] else { return Err(field.must_be("red, green, blue and alpha")) };
    Ok(Value::colour([red, green, blue].map(|channel| (255.0 * channel).round() as u8)))
}
