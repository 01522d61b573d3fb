//! The scene keys that a [`Setup`] is made from, apart from the rule's own.

use super::edit::PATTERNS;
use super::emitter::Emitter;
use super::forces::Forces;
use super::{MOST_PARTICLES, Rebirth, Setup};
use crate::grid::{CELL_RANGE, LENGTH_RANGE};
use crate::param::{Kind, LARGE, Mistake, Param, Values};

impl Setup {
    /// `given` says how many emitters and attractors there are.
    pub(crate) fn params(given: &Values) -> Vec<Param> {
        let (any, positive) = ([-LARGE, LARGE], [0.0, LARGE]);
        let boundaries = ["wrap", "open", "bounce", "clamp"];
        let own = vec![
            Param::new(
                "particles.count",
                Kind::Whole([0.0, MOST_PARTICLES.into()]),
                "How many; with emitters, the most that can be alive. By default, 10,000.",
            ),
            Param::new(
                "particles.counts",
                Kind::Wholes([0.0, MOST_PARTICLES.into()]),
                "Exactly how many of each type, in place of a count and a draw.",
            ),
            Param::new("particles.from", Kind::Path, "A CSV or npy state to start from, in place of a count.")
                .needs_restart(),
            Param::choice("particles.pattern", &PATTERNS, "How the opening is laid out.").needs_restart(),
            Param::new("world.size", Kind::Point(LENGTH_RANGE), "The world's length on each of its 2 or 3 axes.")
                .or([2.0, 2.0])
                .extent(),
            Param::choice("world.boundary", &boundaries, "What happens to a particle at the edge of the world."),
            Param::number("motion.dt", 1.0 / 60.0, [1e-9, 1e6], "The time that one step takes.").useful(0.001, 0.05),
            Param::number("motion.min_speed", 0.0, positive, "Slower particles are sped up to this, unless at rest.")
                .useful(0.0, 0.5),
            Param::number(
                "motion.max_speed",
                f64::INFINITY,
                [0.0, f64::INFINITY],
                "Faster particles are slowed to this.",
            )
            .useful(0.0, 1.0),
            Param::number(
                "motion.friction",
                1.0,
                [0.0, 1.0],
                "The share of its velocity that a particle keeps each step.",
            ),
            Param::new(
                "motion.frictions",
                Kind::Numbers([0.0, 1.0]),
                "A friction for each type, in place of the one for all.",
            ),
            Param::number(
                "containment.strength",
                0.0,
                any,
                "The pull back, for each unit of distance beyond the radius.",
            )
            .useful(0.0, 5.0),
            Param::new(
                "containment.radius",
                Kind::Number(positive),
                "Particles nearer the centre than this are free. By default, half the world's shortest side.",
            )
            .extent()
            .useful(0.0, 0.5),
            Param::new("containment.centre", Kind::Point(any), "By default, the centre of the world.").extent(),
            Param::number("driver.strength", 0.0, any, "The pull toward the driver. Particles flee a negative one.")
                .useful(-5.0, 5.0),
            Param::new(
                "driver.radius",
                Kind::Number(LENGTH_RANGE),
                "The pull is halved at this distance. By default, an eighth of the world's shortest side.",
            )
            .extent()
            .useful(0.002, 0.25),
            Param::new(
                "driver.position",
                Kind::Point(any),
                "Where it is, or wanders about. By default, the centre of the world.",
            )
            .extent(),
            Param::number(
                "driver.wander",
                0.0,
                positive,
                "How far it may stray on each axis, on a smooth path from the seed.",
            )
            .extent()
            .useful(0.0, 0.5),
            Param::new("driver.period", Kind::Whole([1.0, 1e9]), "The steps between two turns of its path.")
                .or(240)
                .useful(30.0, 1200.0),
            Param::new(
                "grid.cell",
                Kind::Number(CELL_RANGE),
                "The height of a row of cells, in radii. It changes the speed and the last bits, never the \
                 neighbours. By default it follows from the density.",
            )
            .useful(CELL_RANGE[0], 4.0),
            Param::new(
                "grid.most_neighbours",
                Kind::Whole([1.0, u32::MAX.into()]),
                "A run stops rather than have a particle look at more others than this. By default it follows from the \
                 count and the kind of adapter.",
            )
            .unlisted(),
        ];
        [own, Rebirth::params(), Forces::params(given), Emitter::params(given)].concat()
    }

    /// Checks keys against each other, and fills in those whose default follows from the world.
    pub(crate) fn complete(values: &mut Values) -> Result<(), Mistake> {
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
            return Err(Mistake::new("motion.min_speed", cause));
        }
        Ok(())
    }

    /// Checks the keys that have a number for each type, once the rule has said how many it has.
    pub(crate) fn check_types(values: &Values) -> Result<(), Mistake> {
        let types = values.optional("rule.types").unwrap_or(1.0) as usize;
        for key in ["particles.counts", "motion.frictions"] {
            let length = values.numbers(key).len();
            if length != 0 && length != types {
                return Err(Mistake::new(
                    key,
                    format!("has {length} numbers, but the rule has {}", crate::words::counted(types as u64, "type")),
                ));
            }
        }
        Ok(())
    }
}
