//! The data and the hyperparameters of one flow matching run. The CPU and GPU trainers both use them.

use glam::{Vec2, Vec4};

use crate::gpu::shared_struct;
use crate::nn::{Field, Form};
use crate::random::Mulberry32;
use crate::shape::Pair;

/// The number of samples that one workgroup handles. The batch size must be a multiple of it.
pub(crate) const SAMPLES_PER_GROUP: u32 = 16;

shared_struct! {
    /// The hyperparameters of a run. It matches `Schedule` in `wgsl/train/flow.wgsl`.
    pub(crate) struct Schedule {
        steps: u32,
        batch: u32,
        seed: u32,
        examples: u32,
        is_map: u32,
        /// The number of steps over which the learning rate ramps up. A cosine decay applies throughout.
        warm_up: u32,
        rate: f32,
        /// The largest distance, on each axis, by which a field's samples are moved off their paths.
        noise: f32,
        /// The rate at which the target velocity returns such a sample to its path, so that errors decay.
        pull: f32,
        /// The scale of the pseudo-Huber loss. The loss is quadratic for smaller errors and linear for larger ones.
        softness: f32,
    }
}

/// A field with its initial weights, its training pairs and its hyperparameters.
#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    pub(crate) field: Field,
    pub(crate) pairs: Vec<Pair>,
    pub(crate) schedule: Schedule,
}

impl Dataset {
    /// Returns the raw inputs and the target velocity of each sample in a step's batch. It matches `draw_sample` in
    /// the WGSL.
    pub(super) fn batch(&self, step: u32) -> (Vec<Vec4>, Vec<Vec2>) {
        let Schedule { batch, seed, noise, pull, .. } = self.schedule;
        // Each sample uses four random numbers, so this skips those of the earlier steps.
        let mut random = Mulberry32::after(seed, step.wrapping_mul(4 * batch));
        let sample = |_| {
            let Pair { part, source, target, .. } = self.pairs[random.bits() as usize % self.pairs.len()];
            let t = random.unit();
            let jitter = noise * (2.0 * Vec2::new(random.unit(), random.unit()) - 1.0);
            let correction = if self.field.form == Form::Field { pull * jitter } else { Vec2::ZERO };
            let position = source.lerp(target, t) + jitter;
            (self.field.form.raw(source, part, position, t), target - source - correction)
        };
        (0..batch).map(sample).unzip()
    }
}
