//! A scene's settings and rule, in the form that the kernels need.

use std::sync::Arc;

use glam::{UVec2, Vec3};

use super::emitter::Emitter;
use super::forces::Forces;
use super::{Outlines, Rebirth};
use crate::Result;
use crate::gpu::{Gpu, shared_struct};
use crate::grid::{Domain, Lattice};
use crate::keys::{MAX_SPECIES, SettingsError};
use crate::particle::{Attribute, Layout};
use crate::rule::{InitialState, MAX_ORDINARY_WORK, Rule};
use crate::settings::{self, Boundary, Settings, to_vec3};
use crate::shape::TargetPicture;

/// By default, each particle may test at least this many candidate neighbours, however many particles there are.
const MIN_ALLOWANCE: u64 = 16_384;
/// The most candidates on a software adapter. Mesa's software driver ends loops after 65,535 iterations.
const SOFTWARE_ALLOWANCE: u64 = 60_000;

/// The box `[0, size)`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct World {
    pub(crate) axes: usize,
    /// In 2D, z is zero.
    pub(crate) size: Vec3,
    pub(crate) boundary: Boundary,
}

impl World {
    pub(crate) fn new(given: &settings::World) -> Self {
        Self { axes: given.axes(), size: to_vec3(given.far_corner()), boundary: given.boundary }
    }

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
        obstacles: u32,
    }
}

/// Everything that a step depends on, apart from the particles.
#[derive(Clone, Debug)]
pub(crate) struct Setup {
    pub(crate) settings: Arc<Settings>,
    /// Usually the rule that the settings name. In the engine that runs beside a scene, it is the learned rule or
    /// the replay.
    pub(crate) rule: Arc<dyn Rule>,
    pub(crate) world: World,
    /// Its `count` is zero. The engine fills that in when it uploads the parameters.
    pub(crate) step_params: StepParams,
    pub(crate) forces: Forces,
    pub(crate) emitters: Vec<Emitter>,
    pub(crate) rebirth: Option<Rebirth>,
    /// The picture of the scene's target. A setup for training or for a search has none, and no obstacles.
    pub(crate) target: Option<Arc<TargetPicture>>,
    /// The outlines of the scene's obstacles, if it has any obstacles.
    pub(crate) obstacles: Option<Arc<Outlines>>,
    /// The attributes that the emitters, the rule and the target declare.
    pub(crate) layout: Layout,
    /// The particles are divided evenly among this many independent worlds.
    pub(crate) worlds: u32,
}

impl Setup {
    pub(crate) fn new(settings: Arc<Settings>, rule: Arc<dyn Rule>) -> Self {
        let Settings { motion, containment, driver, .. } = &*settings;
        let world = World::new(&settings.world);
        let emitted_types = rule.species().unwrap_or(1);
        let emitters: Vec<_> =
            settings.emitters.iter().map(|emitter| Emitter::new(emitter, motion.dt, emitted_types)).collect();
        let step_params = StepParams {
            size: world.size,
            count: 0,
            dt: motion.dt as f32,
            min_speed: motion.min_speed as f32,
            max_speed: (motion.max_speed as f32).min(f32::MAX),
            friction: motion.friction as f32,
            containment_centre: to_vec3(containment.centre),
            containment_strength: containment.strength as f32,
            driver_home: to_vec3(driver.position),
            driver_strength: driver.strength as f32,
            containment_radius: containment.radius as f32,
            driver_radius: driver.radius as f32,
            driver_wander: driver.wander as f32,
            driver_period: driver.period,
            seed: settings.seed,
            boundary: world.boundary as u32,
            probing: 0,
            has_frictions: motion.frictions.is_some().into(),
            species: rule.species().unwrap_or(MAX_SPECIES),
            emitters: emitters.len() as u32,
            obstacles: settings.obstacles.len() as u32,
        };
        // A rule that places its own particles would only put the reborn ones back.
        let rebirth = Rebirth::new(&settings.rebirth).filter(|_| rule.initial_state() != InitialState::Own);
        let lifetime = Attribute::LIFETIME.into_iter().filter(|_| !emitters.is_empty());
        let layout = Layout::plain(world.axes).with(lifetime).with(rule.attributes());
        let forces = Forces::new(&settings, &world);
        Self {
            layout,
            settings,
            rule,
            world,
            step_params,
            forces,
            emitters,
            rebirth,
            target: None,
            obstacles: None,
            worlds: 1,
        }
    }

    /// Adds the target and the obstacles that the settings describe.
    pub(crate) fn with_scenery(self, target: Option<Arc<TargetPicture>>, outlines: Arc<Outlines>) -> Self {
        let of_target = Attribute::COLOUR.into_iter().chain([Attribute::GOAL]).filter(|_| target.is_some());
        // A reborn particle would jump out of the picture.
        let is_pulled = target.is_some() && self.settings.target.pull > 0.0;
        Self {
            layout: self.layout.with(of_target),
            rebirth: self.rebirth.map(|rebirth| if is_pulled { rebirth.paused() } else { rebirth }),
            obstacles: Some(outlines).filter(|_| !self.settings.obstacles.is_empty()),
            target,
            ..self
        }
    }

    /// The same settings under another rule, with no target and no obstacles.
    pub(crate) fn with_rule(&self, rule: Arc<dyn Rule>) -> Self {
        Self::new(self.settings.clone(), rule)
    }

    /// Why a run may go wrong, if it may.
    pub(crate) fn warning(&self) -> Option<SettingsError> {
        self.rule.warning(self.settings.motion.dt)
    }

    /// The number of slots for a run that starts with `count` particles. A rule that spawns particles needs spare ones.
    pub(crate) fn slots_for(&self, count: u32) -> u32 {
        if !self.layout.has_fates() || self.layout.has_lifetime() {
            return count;
        }
        self.settings.particles.capacity.unwrap_or(count.saturating_mul(2)).max(count)
    }

    /// The distance between the rows of the pattern `block`, and the number of particles along x and along z.
    pub(super) fn block(&self) -> (f32, UVec2) {
        let Settings { world, particles, .. } = &*self.settings;
        let [_, height, depth] = world.far_corner();
        let volume = particles.block_width * height / 2.0 * if self.world.axes == 3 { depth } else { 1.0 };
        let even = (volume / f64::from(particles.count_or_zero().max(1))).powf(1.0 / self.world.axes as f64);
        let spacing = self.rule.rest_spacing().unwrap_or(even);
        // A side that is a whole number of spacings must not lose a row to rounding.
        let rows = |side: f64| (side / spacing + 1e-6).clamp(1.0, 65_535.0) as u32;
        (spacing as f32, UVec2::new(rows(particles.block_width), rows(depth)))
    }

    /// The neighbour radius, or `None` if the rule has no neighbours.
    pub(crate) fn radius(&self) -> Option<f32> {
        self.rule.radius().map(|radius| radius as f32)
    }

    /// The height of a row of cells in radii, if the scene chooses it.
    pub(crate) fn cell(&self) -> Option<f32> {
        self.settings.grid.cell.map(|cell| cell as f32)
    }

    /// The friction of this type of particle.
    pub(crate) fn friction(&self, species: u32) -> f32 {
        let per_type = self.settings.motion.frictions.as_ref().and_then(|frictions| frictions.get(species as usize));
        per_type.map_or(self.step_params.friction, |&friction| friction as f32)
    }

    /// For each type, the id after its last particle. It is empty unless the scene sets `particles.counts`.
    pub(crate) fn type_ends(&self) -> Vec<u32> {
        let mut end = 0;
        let mut ends = Vec::new();
        for count in self.settings.particles.counts.iter().flatten() {
            end += count;
            ends.push(end);
        }
        ends
    }

    /// The grid cells for `count` particles over all worlds. The lattice also limits how many candidates each
    /// particle may test, so that a collapsed run reports a fault and does not stall the GPU.
    pub(crate) fn lattice(&self, gpu: &Gpu, radius: f32, count: u32) -> Result<Lattice> {
        let pairs = gpu.max_pairs() as f64 / (self.rule.work() / MAX_ORDINARY_WORK).max(1.0);
        let affordable = (pairs as u64 / u64::from(count.max(1))).max(MIN_ALLOWANCE);
        let wanted = self.settings.grid.max_neighbours.map_or(affordable, u64::from);
        let possible = if gpu.is_software() { SOFTWARE_ALLOWANCE } else { u32::MAX.into() };
        let one_world = Lattice::new(self.world.domain(), radius, self.cell(), count / self.worlds)?;
        Ok(Lattice { candidate_limit: wanted.min(possible) as u32, ..one_world.times(self.worlds) })
    }

    /// This setup with [`Rule::without_surroundings`].
    pub(crate) fn without_surroundings(&self) -> Self {
        self.rule.without_surroundings().map_or_else(|| self.clone(), |rule| self.with_rule(rule))
    }

    /// The initial speed, for rules whose particles start with a random heading.
    pub(crate) fn initial_speed(&self) -> f32 {
        let StepParams { min_speed, max_speed, .. } = self.step_params;
        let between = if max_speed == f32::MAX { min_speed } else { min_speed.midpoint(max_speed) };
        self.rule.initial_speed().unwrap_or(between)
    }
}
