//! The scene keys that a [`Setup`] is made from, apart from the rule's own.

use super::edit::PATTERNS;
use super::emitter::Emitter;
use super::forces::Forces;
use super::{MAX_PARTICLES, Rebirth, Setup};
use crate::grid::{CELL_RANGE, LENGTH_RANGE};
use crate::settings::{KeyInfo, KeyKind, LARGE, SettingsError, Values};

impl Setup {
    /// `given` says how many emitters and attractors there are.
    pub(crate) fn params(given: &Values) -> Vec<KeyInfo> {
        let (any, positive) = ([-LARGE, LARGE], [0.0, LARGE]);
        let boundaries = ["wrap", "open", "bounce", "clamp"];
        let own = vec![
            KeyInfo::new(
                "particles.count",
                KeyKind::Whole([0.0, MAX_PARTICLES.into()]),
                "How many; with emitters, the most that can be alive. By default, 10,000.",
            ),
            KeyInfo::new(
                "particles.counts",
                KeyKind::Wholes([0.0, MAX_PARTICLES.into()]),
                "Exactly how many of each type, in place of a count and a draw.",
            ),
            KeyInfo::new("particles.from", KeyKind::Path, "A CSV or npy state to start from, in place of a count.")
                .needs_restart(),
            KeyInfo::choice("particles.pattern", &PATTERNS, "How the opening is laid out.").needs_restart(),
            KeyInfo::new("world.size", KeyKind::Point(LENGTH_RANGE), "The world's length on each of its 2 or 3 axes.")
                .or([2.0, 2.0])
                .extent(),
            KeyInfo::choice("world.boundary", &boundaries, "What happens to a particle at the edge of the world."),
            KeyInfo::number("motion.dt", 1.0 / 60.0, [1e-9, 1e6], "The time that one step takes.").useful(0.001, 0.05),
            KeyInfo::number("motion.min_speed", 0.0, positive, "Slower particles are sped up to this, unless at rest.")
                .useful(0.0, 0.5),
            KeyInfo::number(
                "motion.max_speed",
                f64::INFINITY,
                [0.0, f64::INFINITY],
                "Faster particles are slowed to this.",
            )
            .useful(0.0, 1.0),
            KeyInfo::number(
                "motion.friction",
                1.0,
                [0.0, 1.0],
                "The share of its velocity that a particle keeps each step.",
            ),
            KeyInfo::new(
                "motion.frictions",
                KeyKind::Numbers([0.0, 1.0]),
                "A friction for each type, in place of the one for all.",
            ),
            KeyInfo::number(
                "containment.strength",
                0.0,
                any,
                "The pull back, for each unit of distance beyond the radius.",
            )
            .useful(0.0, 5.0),
            KeyInfo::new(
                "containment.radius",
                KeyKind::Number(positive),
                "Particles nearer the centre than this are free. By default, half the world's shortest side.",
            )
            .extent()
            .useful(0.0, 0.5),
            KeyInfo::new("containment.centre", KeyKind::Point(any), "By default, the centre of the world.").extent(),
            KeyInfo::number("driver.strength", 0.0, any, "The pull toward the driver. Particles flee a negative one.")
                .useful(-5.0, 5.0),
            KeyInfo::new(
                "driver.radius",
                KeyKind::Number(LENGTH_RANGE),
                "The pull is halved at this distance. By default, an eighth of the world's shortest side.",
            )
            .extent()
            .useful(0.002, 0.25),
            KeyInfo::new(
                "driver.position",
                KeyKind::Point(any),
                "Where it is, or wanders about. By default, the centre of the world.",
            )
            .extent(),
            KeyInfo::number(
                "driver.wander",
                0.0,
                positive,
                "How far it may stray on each axis, on a smooth path from the seed.",
            )
            .extent()
            .useful(0.0, 0.5),
            KeyInfo::new("driver.period", KeyKind::Whole([1.0, 1e9]), "The steps between two turns of its path.")
                .or(240)
                .useful(30.0, 1200.0),
            KeyInfo::new(
                "grid.cell",
                KeyKind::Number(CELL_RANGE),
                "The height of a row of cells, in radii. It changes the speed and the last bits, never the \
                 neighbours. By default it follows from the density.",
            )
            .useful(CELL_RANGE[0], 4.0),
            KeyInfo::new(
                "grid.most_neighbours",
                KeyKind::Whole([1.0, u32::MAX.into()]),
                "A run stops rather than have a particle look at more others than this. By default it follows from the \
                 count and the kind of adapter.",
            )
            .unlisted(),
        ];
        [own, Rebirth::params(), Forces::params(given), Emitter::params(given)].concat()
    }

    /// Checks keys against each other, and fills in those whose default follows from the world.
    pub(crate) fn complete(values: &mut Values) -> Result<(), SettingsError> {
        let size = values.numbers("world.size");
        let shortest = size.iter().copied().fold(f64::INFINITY, f64::min);
        let centre: Vec<_> = size.iter().map(|side| side / 2.0).collect();
        let numbered = |table: &str, key: &str| {
            (1..=values.tables(table).len()).map(|number| format!("{table}.{number}.{key}")).collect::<Vec<_>>()
        };
        let (own, spans) =
            (["containment.centre", "driver.position"].map(str::to_owned).to_vec(), numbered("emitter", "span"));
        for key in [own, numbered("emitter", "position"), numbered("attractor", "position")].concat() {
            values.0.entry(key).or_insert_with(|| centre.clone().into());
        }
        for key in spans {
            values.0.entry(key).or_insert_with(|| [size[0], 0.0, 0.0][..size.len()].to_vec().into());
        }
        values.0.entry("forces.curl_size".to_owned()).or_insert((shortest / 2.0).into());
        values.0.entry("containment.radius".to_owned()).or_insert((shortest / 2.0).into());
        values.0.entry("driver.radius".to_owned()).or_insert((shortest / 8.0).into());

        let (least, most) = (values.number("motion.min_speed"), values.number("motion.max_speed"));
        if least > most {
            let cause = format!("is {least}, which is above `motion.max_speed`; the nearest allowed is {most}");
            return Err(SettingsError::new("motion.min_speed", cause));
        }
        Ok(())
    }

    /// Checks the keys that have a number for each type, once the rule has said how many it has.
    pub(crate) fn check_types(values: &Values) -> Result<(), SettingsError> {
        let types = values.optional("rule.types").unwrap_or(1.0) as usize;
        for key in ["particles.counts", "motion.frictions"] {
            let length = values.numbers(key).len();
            if length != 0 && length != types {
                return Err(SettingsError::new(
                    key,
                    format!("has {length} numbers, but the rule has {}", crate::text::counted(types as u64, "type")),
                ));
            }
        }
        Ok(())
    }
}
