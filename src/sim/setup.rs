//! What a simulation runs under, and the scene keys that say so.

use glam::Vec3;

use crate::gpu::shared_struct;
use crate::grid::{CELL_RANGE, Domain, LENGTH_RANGE};
use crate::param::{Kind, LARGE, Mistake, Param, Values};
use crate::rule::Tuned;

/// The most particles in a scene, on any adapter.
pub(crate) const MOST_PARTICLES: u32 = 1 << 30;

/// What happens at the edge of the world. The numbers are those of `wgsl/sim/laws.wgsl`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Boundary {
    Wrap = 0,
    Open = 1,
    Bounce = 2,
    Clamp = 3,
}

/// The box `[0, size)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct World {
    pub(crate) axes: usize,
    /// In 2D the third is zero.
    pub(crate) size: Vec3,
    pub(crate) boundary: Boundary,
}

impl World {
    pub(crate) fn wraps(&self) -> bool {
        self.boundary == Boundary::Wrap
    }

    pub(crate) fn domain(&self) -> Domain {
        let domain = match self.axes {
            2 => Domain::plane([0.0; 2], self.size.truncate().into()),
            _ => Domain::space([0.0; 3], self.size.into()),
        };
        if self.wraps() { domain.wrapped() } else { domain }
    }
}

shared_struct! {
    /// `Laws` in `wgsl/sim/laws.wgsl`.
    pub(crate) struct Laws {
        size: Vec3,
        count: u32,
        dt: f32,
        min_speed: f32,
        max_speed: f32,
        friction: f32,
        containment_centre: Vec3,
        containment_strength: f32,
        driver_home: Vec3,
        driver_strength: f32,
        containment_radius: f32,
        driver_radius: f32,
        driver_wander: f32,
        driver_period: u32,
        seed: u32,
        boundary: u32,
    }
}

/// All that a step depends on, but for the particles.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) world: World,
    pub(crate) rule: Tuned,
    /// With a count of zero; the engine fills that in.
    pub(crate) laws: Laws,
    /// The height of a row of cells in radii, if the scene chooses it.
    pub(crate) cell: Option<f32>,
}

impl Setup {
    /// The keys that [`new`](Self::new) reads, apart from the rule's own.
    pub(crate) fn params() -> Vec<Param> {
        let (any, positive) = ([-LARGE, LARGE], [0.0, LARGE]);
        let boundaries = ["wrap", "open", "bounce", "clamp"];
        vec![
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
        ]
    }

    /// Checks keys against each other, and fills in those whose default follows from the world.
    pub(crate) fn complete(values: &mut Values) -> Result<(), Mistake> {
        let size = values.numbers("world.size");
        let shortest = size.iter().copied().fold(f64::INFINITY, f64::min);
        let centre: Vec<_> = size.iter().map(|side| side / 2.0).collect();
        for key in ["containment.centre", "driver.position"] {
            values.0.entry(key.to_owned()).or_insert_with(|| centre.clone().into());
        }
        values.0.entry("containment.radius".to_owned()).or_insert((shortest / 2.0).into());
        values.0.entry("driver.radius".to_owned()).or_insert((shortest / 8.0).into());

        let (least, most) = (values.number("motion.min_speed"), values.number("motion.max_speed"));
        if least > most {
            let cause = format!("is {least}, which is above `motion.max_speed`; the nearest allowed is {most}");
            return Err(Mistake::new("motion.min_speed", cause));
        }
        Ok(())
    }

    /// From the completed values of a scene.
    pub(crate) fn new(rule: Tuned) -> Self {
        let values = &rule.values;
        let point = |key| values.point(key).unwrap_or_default();
        let boundary = match values.text("world.boundary") {
            "open" => Boundary::Open,
            "bounce" => Boundary::Bounce,
            "clamp" => Boundary::Clamp,
            _ => Boundary::Wrap,
        };
        let world = World { axes: values.numbers("world.size").len(), size: point("world.size"), boundary };
        let laws = Laws {
            size: world.size,
            count: 0,
            dt: values.float("motion.dt"),
            min_speed: values.float("motion.min_speed"),
            max_speed: values.float("motion.max_speed").min(f32::MAX),
            friction: values.float("motion.friction"),
            containment_centre: point("containment.centre"),
            containment_strength: values.float("containment.strength"),
            driver_home: point("driver.position"),
            driver_strength: values.float("driver.strength"),
            containment_radius: values.float("containment.radius"),
            driver_radius: values.float("driver.radius"),
            driver_wander: values.float("driver.wander"),
            driver_period: values.number("driver.period") as u32,
            seed: values.number("seed") as u32,
            boundary: boundary as u32,
        };
        let cell = values.optional("grid.cell").map(|cell| cell as f32);
        Self { world, rule, laws, cell }
    }

    /// The speed of a particle in an opening that draws headings.
    pub(crate) fn opening_speed(&self) -> f32 {
        let Laws { min_speed, max_speed, .. } = self.laws;
        if max_speed == f32::MAX { min_speed } else { min_speed.midpoint(max_speed) }
    }
}
