//! One run of flow matching, as data. Both trainers take it.

use glam::{Vec2, Vec4};

use crate::gpu::shared_struct;
use crate::nn::{Field, Form};
use crate::random::Mulberry32;
use crate::shape::Pair;

/// A batch is a multiple of this.
pub(crate) const SAMPLES_PER_GROUP: u32 = 16;

shared_struct! {
    /// `Dataset` in `wgsl/train/flow.wgsl`.
    pub(crate) struct Schedule {
        steps: u32,
        batch: u32,
        seed: u32,
        examples: u32,
        is_map: u32,
        /// Adam's rate rises for this many steps, and falls along a cosine throughout.
        warm_up: u32,
        rate: f32,
        /// A field's samples lie up to this far off their paths,
        noise: f32,
        /// and are led back at this rate, so that errors die away.
        pull: f32,
        /// Errors well above this count by their size, not their square.
        softness: f32,
    }
}

/// A field with its first weights, and how to train them.
#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    pub(crate) field: Field,
    pub(crate) pairs: Vec<Pair>,
    pub(crate) schedule: Schedule,
}

/// Is told the squared error of each step as it comes, and says whether to go on.
pub(crate) type Watcher<'a> = dyn FnMut(&[f32]) -> bool + 'a;

impl Dataset {
    /// The raw inputs of each sample in a step's batch, and the velocity to learn there. It is the
    /// twin of `draw_sample`.
    pub(super) fn batch(&self, step: u32) -> (Vec<Vec4>, Vec<Vec2>) {
        let Schedule { batch, seed, noise, pull, .. } = self.schedule;
        let mut random = Mulberry32::after(seed, step.wrapping_mul(4 * batch));
        let sample = |_| {
            let Pair { part, source, target, .. } = self.pairs[random.bits() as usize % self.pairs.len()];
            let t = random.unit();
            let nudge = noise * (2.0 * Vec2::new(random.unit(), random.unit()) - 1.0);
            let back = if self.field.form == Form::Field { pull * nudge } else { Vec2::ZERO };
            (self.field.form.raw(source, part, source.lerp(target, t) + nudge, t), target - source - back)
        };
        (0..batch).map(sample).unzip()
    }
}
