//! A target: a picture that pulls each particle to a goal of its own, beside any rule.
//!
//! The pull is a pass after the rule's. With `d` the distance to the goal and `top` the usual longest step:
//!
//! ```text
//! pulled = a step toward the goal, of length min(d, d / 16 + top / 20, max(top, d / 96))
//! step   = (1 - pull^4) * the rule's step + pull^4 * pulled
//! ```
//!
//! The velocity is blended in the same way. A flock remembers its velocity, so even a small weight steers it, which
//! is why the weight grows so late.
//!
//! Goals are handed out on the GPU, from where the particles are when the pull begins:
//!
//! 1. Two sorts rank the particles by column, and then by height. `src/shape/goals.rs` lists the goals in that order.
//! 2. Pairs of particles trade goals wherever that shortens their paths, first far apart and then near each other.

use std::sync::Arc;

use glam::Vec3;

use super::{Setup, State, writing_shader};
use crate::Result;
use crate::gpu::{Bindings, Buffer, Dispatch, Gpu, Shader, shared_struct, wgsl};
use crate::random::Mulberry32;
use crate::settings::to_vec3;
use crate::shape::Goals;
use crate::sort::{Pairs, Sort};

/// Goals are handed out again when `target.pull` rises to this. Below it, the pull hardly steers.
const ASSIGNING_PULL: f64 = 0.25;
/// At `target.speed` 1, a particle crosses half the world's diagonal in this many steps.
const FLIGHT_STEPS: f32 = 90.0;
/// Near its goal, it covers one over this of the remaining way in each step.
const EASING_STEPS: f32 = 16.0;
const SWAP_ROUNDS: u32 = 96;

shared_struct! {
    /// `TargetParams` in `wgsl/engine/target.wgsl`, which describes the fields.
    pub(super) struct TargetParams {
        centre: Vec3,
        scale: f32,
        tint: Vec3,
        weight: f32,
        goals: u32,
        column_length: u32,
        top_step: f32,
        rate: f32,
    }
}

shared_struct! {
    /// `Round` in `wgsl/engine/assignment.wgsl`.
    struct Round {
        columns: u32,
        rise: f32,
        phase: u32,
    }
}

/// How far the look of the particles has changed into that of the landed picture. It trails the keys by about as
/// long as a flight takes, so that a sudden cue makes no jump.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Landing {
    /// It follows `target.pull`.
    pub(crate) share: f32,
    /// It follows the distance between goals, in world units.
    pub(crate) spacing: f32,
}

impl Landing {
    /// The landing one step later.
    pub(super) fn advanced(self, setup: &Setup, goals: Option<&Goals>) -> Self {
        let Some(goals) = goals else { return Self::default() };
        let target = &setup.settings.target;
        let max_change = target.speed as f32 / FLIGHT_STEPS;
        let spacing = goals.spacing * scale(setup, goals);
        let is_settled = self.share == 0.0 || (spacing - self.spacing).abs() < 0.01 * spacing;
        Self {
            share: (target.pull as f32).clamp(self.share - max_change, self.share + max_change),
            spacing: if is_settled { spacing } else { self.spacing + (spacing - self.spacing) / EASING_STEPS },
        }
    }
}

impl Setup {
    /// The goals of the target, if there is one. `slots` is the number of particles, if the keys do not give it.
    pub(super) fn goals(&self, slots: u32) -> Option<Arc<Goals>> {
        let count = self.settings.particles.count.filter(|&count| count > 0).unwrap_or(slots);
        Some(self.target.as_ref()?.goals(count, self.settings.target.fill, self.world.size.x / self.world.size.y))
    }

    /// Whether the change from `earlier` to this setup begins a flight to the target.
    pub(super) fn starts_pulling(&self, earlier: &Self) -> bool {
        earlier.settings.target.pull < ASSIGNING_PULL && self.settings.target.pull >= ASSIGNING_PULL
    }
}

/// World units per unit of the picture.
fn scale(setup: &Setup, goals: &Goals) -> f32 {
    // Points on one line have no height, and `min` ignores the NaN that this can give.
    let fits = to_vec3(setup.settings.target.size).truncate() / goals.size;
    fits.x.min(fits.y).min(f32::MAX)
}

impl TargetParams {
    pub(super) fn new(setup: &Setup, goals: &Goals) -> Self {
        let target = &setup.settings.target;
        Self {
            centre: to_vec3(target.centre),
            scale: scale(setup, goals),
            tint: Vec3::from(target.tint.map(f32::from)) / 255.0,
            weight: target.pull.powi(4) as f32,
            goals: goals.count,
            column_length: goals.column_length,
            top_step: target.speed as f32 * setup.world.size.length() / 2.0 / FLIGHT_STEPS,
            rate: target.speed as f32 / EASING_STEPS,
        }
    }
}

fn shader(state: &State) -> Shader {
    writing_shader(&state.layout).with(wgsl!("engine/boundary.wgsl")).with(wgsl!("engine/target.wgsl"))
}

/// The dispatches of a step that has a target.
#[derive(Debug)]
pub(super) struct Pull {
    /// Runs before the force pass, if that overwrites the only copy of the positions.
    pub(super) keep: Option<Dispatch>,
    pub(super) pull: Dispatch,
}

impl Pull {
    /// `sorted` is the copy of the particles that the force pass reads, if it has one.
    pub(super) fn new(gpu: &Gpu, state: &State, sorted: Option<&State>, shared: &Bindings<'_>) -> Result<Self> {
        let own_copy = || gpu.buffer("previous heads", 16 * u64::from(state.count));
        let previous = sorted.map_or_else(own_copy, |sorted| sorted.heads.clone());
        let bindings = [shared, &state.to_write(), &[("previous_heads", &previous)]].concat();
        let dispatch = |entry| gpu.dispatch(&shader(state), entry, &bindings, state.count);
        Ok(Self {
            keep: sorted.is_none().then(|| dispatch("positions_keep")).transpose()?,
            pull: dispatch("particles_pull")?,
        })
    }
}

/// The dispatches that give every particle a new goal.
pub(super) fn assignment(gpu: &Gpu, state: &State, goals: &Goals, shared: &Bindings<'_>) -> Result<Vec<Dispatch>> {
    let count = state.count;
    let shader = shader(state).with(wgsl!("engine/assignment.wgsl"));
    let alive = gpu.buffer("alive", 4);
    let ranked = gpu.buffer("ranked", 16 * u64::from(count));
    let common = [shared, &state.to_write(), &[("alive", &alive), ("ranked", &ranked)]].concat();
    let dispatch =
        |entry, own: &[(&'static str, &Buffer)]| gpu.dispatch(&shader, entry, &[&common, own].concat(), count);
    let on_pairs = |entry, pairs: &Pairs| dispatch(entry, &[("keys", &pairs.keys), ("slots", &pairs.values)]);

    let unsorted = Pairs::new(gpu, count);
    let mut dispatches = vec![on_pairs("keys_by_x", &unsorted)?];
    let (sort, by_x) = Sort::fastest(gpu, unsorted, count, u32::BITS)?;
    dispatches.extend(sort.into_dispatches());
    dispatches.extend([on_pairs("alive_find", &by_x)?, on_pairs("keys_by_column", &by_x)?]);
    let (sort, by_column) = Sort::fastest(gpu, by_x, count, u32::BITS)?;
    dispatches.extend(sort.into_dispatches());
    dispatches.push(on_pairs("ranks_fill", &by_column)?);

    let columns = goals.count.div_ceil(goals.column_length) as f32;
    let mut random = Mulberry32::new(0);
    for round in 0..SWAP_ROUNDS {
        // The reach is a fraction of the rectangle, and shrinks from all of it to about one column.
        let reach = random.unit() / (1.0 + columns * (round as f32 / SWAP_ROUNDS as f32).powi(3));
        let offset = reach * random.direction(2);
        let across = (offset.x.abs() * columns).round() as u32;
        let round = gpu.shared(Round { columns: across, rise: offset.y, phase: random.bits() });
        dispatches.push(dispatch("goals_swap", &[("swap_round", &round)])?);
    }
    dispatches.push(dispatch("goals_assign", &[])?);
    Ok(dispatches)
}
