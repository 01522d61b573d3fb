//! What a simulation runs under.

use glam::Vec3;

use super::Rebirth;
use super::emitter::Emitter;
use super::forces::Forces;
use crate::Result;
use crate::gpu::{Gpu, shared_struct};
use crate::grid::{Domain, Lattice};
use crate::particle::Layout;
use crate::rule::{InitialState, Tuned};
use crate::settings::MAX_SPECIES;

/// The most particles in a scene, on any adapter.
pub(crate) const MAX_PARTICLES: u32 = 1 << 30;
/// However many particles there are, each may look at this many others.
const MIN_ALLOWANCE: u64 = 16_384;
/// Mesa's software driver ends loops after 65,535 iterations.
const SOFTWARE_ALLOWANCE: u64 = 60_000;

/// What happens at the edge of the world. The numbers are those of `wgsl/engine/step_params.wgsl`.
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
    /// `StepParams` in `wgsl/engine/step_params.wgsl`.
    pub(crate) struct StepParams {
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
        probing: u32,
        has_frictions: u32,
        species: u32,
        emitters: u32,
    }
}

/// All that a step depends on, but for the particles.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) world: World,
    pub(crate) rule: Tuned,
    /// With a count of zero; the engine fills that in.
    pub(crate) step_params: StepParams,
    /// The height of a row of cells in radii, if the scene chooses it.
    pub(crate) cell: Option<f32>,
    pub(crate) forces: Forces,
    pub(crate) emitters: Vec<Emitter>,
    pub(crate) rebirth: Option<Rebirth>,
    /// Each type's own, if they have any.
    pub(crate) frictions: Vec<f32>,
    /// If types are counted out: for each, the id after its last.
    pub(crate) ends: Vec<u32>,
    /// Whether particles have a memory.
    pub(crate) has_memory: bool,
    /// The particles are shared evenly among this many worlds, which never see each other.
    pub(crate) worlds: u32,
}

impl Setup {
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
        let species = rule.species().unwrap_or(MAX_SPECIES);
        let emitter = |own| Emitter::new(&own, values.number("motion.dt"), rule.species().unwrap_or(1));
        let emitters: Vec<_> = values.tables("emitter").into_iter().map(emitter).collect();
        let frictions: Vec<_> =
            values.numbers("motion.frictions").into_iter().map(|friction| friction as f32).collect();
        let running = |sum: &mut u32, count: f64| {
            *sum += count as u32;
            Some(*sum)
        };
        let ends = values.numbers("particles.counts").into_iter().scan(0, running).collect();
        let step_params = StepParams {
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
            probing: 0,
            has_frictions: (!frictions.is_empty()).into(),
            species,
            emitters: emitters.len() as u32,
        };
        let cell = values.optional("grid.cell").map(|cell| cell as f32);
        let (forces, has_memory) = (Forces::new(values, &world), rule.rule.has_memory());
        // A rule that places its own particles would only put them back.
        let rebirth = Rebirth::new(values).filter(|_| rule.rule.initial_state() != InitialState::Own);
        Self { world, rule, step_params, cell, forces, emitters, rebirth, frictions, ends, has_memory, worlds: 1 }
    }

    pub(crate) fn layout(&self) -> Layout {
        Layout { axes: self.world.axes, has_lifetime: !self.emitters.is_empty(), has_memory: self.has_memory }
    }

    /// Cells for `count` particles in all, in which a walk gives up once the run has collapsed.
    pub(crate) fn lattice(&self, gpu: &Gpu, radius: f32, count: u32) -> Result<Lattice> {
        let affordable = (gpu.max_pairs() / u64::from(count.max(1))).max(MIN_ALLOWANCE);
        let allowance = self.rule.values.optional("grid.most_neighbours").map_or(affordable, |most| most as u64);
        let allowance = allowance.min(if gpu.is_software() { SOFTWARE_ALLOWANCE } else { u32::MAX.into() }) as u32;
        Ok(Lattice {
            allowance,
            ..Lattice::new(self.world.domain(), radius, self.cell, count / self.worlds)?.times(self.worlds)
        })
    }

    /// The speed of a particle in an opening that draws headings.
    pub(crate) fn initial_speed(&self) -> f32 {
        let StepParams { min_speed, max_speed, .. } = self.step_params;
        let between = if max_speed == f32::MAX { min_speed } else { min_speed.midpoint(max_speed) };
        self.rule.rule.initial_speed(&self.rule.values).unwrap_or(between)
    }
}
