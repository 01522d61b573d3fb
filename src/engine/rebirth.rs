//! Rebirth, which keeps a long run from collapsing.
//!
//! Under most Particle Life matrices, clusters merge and never split. In the end a few dense clusters hold all the
//! particles, so the view is empty and each step is slow. With rebirth, in each step a particle
//! with `n` neighbours moves to a random place with the probability
//!
//! ```text
//! chance * (n / neighbours)^2
//! ```
//!
//! Large clusters then lose particles as fast as they gain them, and small ones are left alone.
//! Under a rule that sees no neighbours, the probability is `chance`.

use glam::{DVec3, Vec3};

use super::StepParams;
use crate::Particle;
use crate::gpu::shared_struct;
use crate::random::Mulberry32;
use crate::settings;

/// Mixed into the seed, so that these draws differ from those that the rule makes in the same step.
const SALT: u32 = 0x7F4A_7C15;

shared_struct! {
    /// `Rebirth` in `wgsl/engine/rebirth.wgsl`.
    pub(crate) struct Rebirth {
        chance: f32,
        neighbours: f32,
        salt: u32,
    }
}

impl Rebirth {
    /// Returns `None` if the scene has no rebirth. The kernels are then built without it.
    pub(super) fn new(given: &settings::Rebirth) -> Option<Self> {
        let chance = given.chance as f32;
        (chance > 0.0).then_some(Self { chance, neighbours: given.neighbours as f32, salt: SALT })
    }

    /// The same kernels and buffers, but no particle is reborn.
    pub(super) fn paused(self) -> Self {
        Self { chance: 0.0, ..self }
    }

    /// The CPU reference of `maybe_reborn`: the new position and velocity of `me`, if it is reborn in
    /// the step after `steps_done`. `neighbours` is `None` under a rule that sees none.
    pub(super) fn reference(
        &self,
        step_params: &StepParams,
        axes: usize,
        steps_done: u64,
        me: &Particle,
        neighbours: Option<usize>,
    ) -> Option<(DVec3, DVec3)> {
        let crowding = neighbours.map_or(1.0, |count| count as f32 / self.neighbours);
        let mut random = Mulberry32::stream(step_params.seed ^ self.salt, me.id, steps_done as u32 + 1);
        if random.unit() >= self.chance * crowding * crowding {
            return None;
        }
        let point = Vec3::from_array(std::array::from_fn(|axis| if axis < axes { random.unit() } else { 0.0 }));
        let velocity = step_params.min_speed * random.direction(axes);
        Some(((point * step_params.size).as_dvec3(), velocity.as_dvec3()))
    }
}
