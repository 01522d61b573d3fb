//! Watches how long frames take, and keeps the window usable when they are slow.
//!
//! It reads no clock: it is told the length of each frame.

use std::collections::VecDeque;

use super::fitting::FRAMES_PER_SECOND;
use crate::simulation::{MIN_PARTICLES, round_down};

/// A frame longer than this is slow. It is a little over that of a screen that saves power at 30 Hz.
const SLOW_SECONDS: f64 = 0.036;
/// Fewer particles are offered once frames have been slow for this long.
const PATIENCE_SECONDS: f64 = 3.0;
/// With frames longer than this, the panels are hard to use.
const SLUGGISH_SECONDS: f64 = 0.1;
/// While the panels are in use, sluggish particles then wait this many times the length of their frame.
const REST_FACTOR: f64 = 4.0;
/// The typical frame is the median of this many, so one pause of the program counts for nothing.
const SAMPLES: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Governor {
    /// The lengths of the latest frames that ran or drew the particles.
    recent: VecDeque<f64>,
    /// The time since the last such frame began, and the longest frame in that time. A frame is held
    /// up by the GPU's work for one or two frames before it, so the longest is taken for the work's.
    rested: f64,
    longest: f64,
    slow_for: f64,
    is_dismissed: bool,
}

impl Governor {
    /// Takes in a frame of `seconds`, and says whether the next should run and draw the particles.
    pub(super) fn allows_work(&mut self, seconds: f64, panels_are_in_use: bool) -> bool {
        self.rested += seconds;
        self.longest = self.longest.max(seconds);
        if panels_are_in_use && self.is_sluggish() && self.rested < (1.0 + REST_FACTOR) * self.typical() {
            return false;
        }
        if self.recent.len() == SAMPLES {
            self.recent.pop_front();
        }
        self.recent.push_back(std::mem::take(&mut self.longest));
        let typical = self.typical();
        self.slow_for = if typical > SLOW_SECONDS { self.slow_for + typical } else { 0.0 };
        self.rested = 0.0;
        true
    }

    /// Forgets the frames so far, when the next are not like them.
    pub(super) fn restart(&mut self) {
        *self = Self { is_dismissed: self.is_dismissed, ..Self::default() };
    }

    /// Whether frames are so long that the panels are hard to use.
    pub(super) fn is_sluggish(&self) -> bool {
        self.typical() > SLUGGISH_SECONDS
    }

    /// The count to offer in place of `count`, if frames have long been slow and fewer are to be had.
    pub(super) fn offer(&self, count: u32) -> Option<u32> {
        if self.is_dismissed || self.slow_for < PATIENCE_SECONDS {
            return None;
        }
        // With a margin, since a frame has costs that do not shrink with the count.
        let share = 0.7 / (FRAMES_PER_SECOND * self.typical());
        let fewer = (round_down(f64::from(count) * share) as u32).max(MIN_PARTICLES);
        (fewer < count).then_some(fewer)
    }

    /// Makes no more offers for this scene.
    pub(super) fn dismiss(&mut self) {
        self.is_dismissed = true;
    }

    fn typical(&self) -> f64 {
        if self.recent.len() < SAMPLES {
            return 0.0;
        }
        let mut sorted = Vec::from(self.recent.clone());
        sorted.sort_unstable_by(f64::total_cmp);
        sorted[SAMPLES / 2]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn after(frames: impl IntoIterator<Item = f64>) -> Governor {
        let mut governor = Governor::default();
        frames.into_iter().for_each(|seconds| assert!(governor.allows_work(seconds, false)));
        governor
    }

    #[test]
    fn smooth_frames_a_slow_screen_and_single_pauses_bring_no_offer() {
        let pauses = (0..1000).map(|frame| if frame % 7 == 0 { 30.0 } else { 1.0 / 60.0 });
        for governor in [after([1.0 / 60.0; 1000]), after([1.0 / 30.0; 1000]), after(pauses)] {
            assert_eq!((governor.offer(1_000_000), governor.is_sluggish()), (None, false));
        }
    }

    #[test]
    fn three_slow_seconds_bring_an_offer_that_would_hold_the_rate_until_frames_recover() {
        assert_eq!(after([0.05; 55]).offer(1_000_000), None);
        let mut governor = after([0.05; 70]);
        assert_eq!(governor.offer(1_000_000), Some(230_000));
        assert_eq!([governor.offer(3_000), governor.offer(MIN_PARTICLES)], [Some(MIN_PARTICLES), None]);
        (0..3).for_each(|_| _ = governor.allows_work(1.0 / 60.0, false));
        assert_eq!(governor.offer(1_000_000), None);
    }

    #[test]
    fn a_dismissed_offer_stays_away() {
        let mut governor = after([0.05; 70]);
        governor.dismiss();
        governor.restart();
        (0..200).for_each(|_| _ = governor.allows_work(0.05, false));
        assert_eq!(governor.offer(1_000_000), None);
    }

    #[test]
    fn panels_in_use_get_most_of_the_time_and_the_particles_still_move() {
        let mut governor = after([0.5; 5]);
        let mut worked = true;
        let (mut working, mut resting) = (0.0, 0.0);
        while working + resting < 60.0 {
            let seconds = if worked { 0.5 } else { 1.0 / 60.0 };
            *(if worked { &mut working } else { &mut resting }) += seconds;
            worked = governor.allows_work(seconds, true);
        }
        assert!((10.0..14.0).contains(&working), "{working} s of work and {resting} s of rest");
        assert!(governor.offer(1_000_000).is_some());
    }
}
