//! Chooses how a recording is read: through which window, and with which wall. Each choice is tried on a small sample.

use super::dataset::PackedDataset;
use super::fit;
use super::linear::LinearRule;
use super::tracks::Motion;
use crate::nn::Interaction;
use crate::nn::interaction::Architecture;
use crate::rule::Arena;

const TRIAL_SAMPLES: usize = 3000;
const TRIAL_ITERATIONS: u32 = 12;
/// If windows leave a larger error than this, the motion is mostly random. They would then miss its alignment, because
/// a central velocity already has half of each random kick.
const MAX_WINDOW_ERROR: f64 = 0.8;
/// A frame is one step of the rule if a spline that assumes so has less than this fraction of the windows' error.
const MAX_EXACT_ERROR_RATIO: f64 = 0.6;
/// A wall is assumed only if that brings the error below this fraction.
const MAX_WALL_ERROR_RATIO: f64 = 0.998;

impl Motion {
    /// A noisy recording gets the shortest window that subdues its noise. One with little noise gets a window of one
    /// frame if it seems to skip steps, and otherwise none.
    pub(crate) fn choose_window(&mut self) {
        // Noise would blur a minimum speed, and so would any turn between two frames.
        if self.limits[0].is_some() {
            return;
        }
        self.window = self.quiet_window();
        if self.window == 1 {
            let window_error = self.linear_error();
            self.window = 0;
            let skips_steps = window_error < MAX_WINDOW_ERROR
                && self.spline_error().is_some_and(|error| error > MAX_EXACT_ERROR_RATIO * window_error);
            self.window = skips_steps.into();
        }
    }

    /// Chooses the arena whose wall explains the motion best, if any does.
    pub(crate) fn choose_arena(&mut self) {
        let mut best = (Arena::None, MAX_WALL_ERROR_RATIO * self.linear_error());
        for arena in [Arena::Box, Arena::Round] {
            self.set_arena(arena);
            let error = self.linear_error();
            if error < best.1 {
                best = (arena, error);
            }
        }
        self.set_arena(best.0);
    }

    fn linear_error(&self) -> f64 {
        LinearRule::error_of_fit(&self.examples_by_frame(TRIAL_SAMPLES, 0).concat())
    }

    /// The error of a briefly trained spline on its own examples, if there are enough of those.
    fn spline_error(&self) -> Option<f64> {
        let dataset = self.sampled_dataset("", TRIAL_SAMPLES, 0);
        let design = Architecture { axes: dataset.axes, types: dataset.types, plain: false, gated: false };
        let rule = Interaction { design, scales: dataset.scales().ok()?, weights: design.seeded(0) };
        let mut loss = None;
        let mut keep_last = |losses: &[f32]| {
            loss = losses.last().copied();
            true
        };
        let packed = PackedDataset::new(&dataset, &rule);
        pollster::block_on(fit::fit(None, &packed, rule, TRIAL_ITERATIONS, &mut keep_last)).ok()?;
        loss.map(|loss| f64::from(loss).sqrt())
    }
}
