//! Rebirth, which keeps a long run from collapsing.
//!
//! Under most Particle Life matrices clusters merge and never split, so in the end a few dense ones
//! hold everything, the view is empty and each step is slow. With rebirth, in each step a particle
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
use crate::settings::{KeyInfo, Value, Values};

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
    /// The `rebirth.chance` of worlds that are made at random, in the viewer and by Discover.
    pub(crate) const USUAL_CHANCE: f64 = 0.0002;

    /// The change that gives a world made at random its rebirth, without which most of them collapse.
    /// A chance that is among the `given` keys stays, even if it is 0.
    pub(crate) fn for_random_world(given: &Values) -> Option<(String, Value)> {
        given.get("rebirth.chance").is_none().then(|| ("rebirth.chance".to_owned(), Self::USUAL_CHANCE.into()))
    }

    pub(super) fn params() -> Vec<KeyInfo> {
        vec![
            KeyInfo::number(
                "rebirth.chance",
                0.0,
                [0.0, 1.0],
                "The chance in each step that a crowded particle starts again at a random place. It keeps clusters \
                 from growing without end. At 0, none does.",
            )
            .useful(0.0, 0.002),
            KeyInfo::number(
                "rebirth.neighbours",
                300.0,
                [0.001, 1e9],
                "A particle with this many neighbours has exactly that chance. With twice as many, it has four \
                 times the chance.",
            )
            .useful(10.0, 1000.0),
        ]
    }

    /// `None` if the scene has no rebirth, and then its kernels have none either.
    pub(super) fn new(values: &Values) -> Option<Self> {
        let chance = values.float("rebirth.chance");
        (chance > 0.0).then(|| Self { chance, neighbours: values.float("rebirth.neighbours"), salt: SALT })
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
