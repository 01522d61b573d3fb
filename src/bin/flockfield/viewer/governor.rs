//! Watches how long frames take, and keeps the window usable when they are slow.
//!
//! It does not read a clock. The caller passes in each frame's duration, so tests can simulate any frame rate.

use std::collections::VecDeque;

use super::fitting::FRAMES_PER_SECOND;
use flockfield::FrameBudget;

/// A frame longer than this is slow. The limit is just above the frame time of a 30 Hz screen in power-saving mode.
const SLOW_SECONDS: f64 = 0.036;
/// Fewer particles are offered once frames have been slow for this long.
const OFFER_DELAY_SECONDS: f64 = 3.0;
/// With frames longer than this, the panels are hard to use.
const SLUGGISH_SECONDS: f64 = 0.1;
/// While the panels are in use and frames are sluggish, the simulation pauses for this many times its frame time.
const PAUSE_FACTOR: f64 = 4.0;
/// The typical frame time is the median of this many frames, so a single stall has no effect.
const SAMPLES: usize = 5;

#[derive(Debug, Default)]
pub(super) struct Governor {
    /// The durations of the latest frames that stepped or drew the particles.
    recent: VecDeque<f64>,
    /// The time since the last such frame began.
    seconds_since_work: f64,
    /// The longest frame in that time. GPU work can delay a frame one or two frames later, so the longest frame is the
    /// best estimate of what the work cost.
    longest: f64,
    slow_seconds: f64,
    is_dismissed: bool,
}

impl Governor {
    /// Records a frame of `seconds`, and returns whether the next frame should step and draw the particles.
    pub(super) fn allows_work(&mut self, seconds: f64, panels_are_in_use: bool) -> bool {
        self.seconds_since_work += seconds;
        self.longest = self.longest.max(seconds);
        if panels_are_in_use && self.is_sluggish() && self.seconds_since_work < (1.0 + PAUSE_FACTOR) * self.typical() {
            return false;
        }
        if self.recent.len() == SAMPLES {
            self.recent.pop_front();
        }
        self.recent.push_back(std::mem::take(&mut self.longest));
        let typical = self.typical();
        self.slow_seconds = if typical > SLOW_SECONDS { self.slow_seconds + typical } else { 0.0 };
        self.seconds_since_work = 0.0;
        true
    }

    /// Discards the frame times so far. Call it when the workload changes.
    pub(super) fn restart(&mut self) {
        *self = Self { is_dismissed: self.is_dismissed, ..Self::default() };
    }

    /// Whether frames are so long that the panels are hard to use.
    pub(super) fn is_sluggish(&self) -> bool {
        self.typical() > SLUGGISH_SECONDS
    }

    /// Returns a smaller particle count to suggest, if frames have been slow for a while and `count` can be reduced.
    pub(super) fn offer(&self, count: u32) -> Option<u32> {
        if self.is_dismissed || self.slow_seconds < OFFER_DELAY_SECONDS {
            return None;
        }
        // Aim for 70% of the frame time, because some of a frame's cost does not shrink with the count.
        let fraction = 0.7 / (FRAMES_PER_SECOND * self.typical());
        let fewer = (FrameBudget::round_down(f64::from(count) * fraction) as u32).max(FrameBudget::MIN_PARTICLES);
        (fewer < count).then_some(fewer)
    }

    /// Stops making offers for this scene.
    pub(super) fn dismiss(&mut self) {
        self.is_dismissed = true;
    }

    /// The median duration of the recent frames, or zero if there are too few.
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
    fn no_offer_for_smooth_frames_a_30_hz_screen_or_single_stalls() {
        let pauses = (0..1000).map(|frame| if frame % 7 == 0 { 30.0 } else { 1.0 / 60.0 });
        for governor in [after([1.0 / 60.0; 1000]), after([1.0 / 30.0; 1000]), after(pauses)] {
            assert_eq!((governor.offer(1_000_000), governor.is_sluggish()), (None, false));
        }
    }

    #[test]
    fn fewer_particles_are_offered_after_three_slow_seconds_until_frames_recover() {
        assert_eq!(after([0.05; 55]).offer(1_000_000), None);
        let mut governor = after([0.05; 70]);
        assert_eq!(governor.offer(1_000_000), Some(230_000));
        assert_eq!(
            [governor.offer(3_000), governor.offer(FrameBudget::MIN_PARTICLES)],
            [Some(FrameBudget::MIN_PARTICLES), None]
        );
        (0..3).for_each(|_| _ = governor.allows_work(1.0 / 60.0, false));
        assert_eq!(governor.offer(1_000_000), None);
    }

    #[test]
    fn a_dismissed_offer_is_not_repeated() {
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
        let mut working = 0.0;
        let mut resting = 0.0;
        while working + resting < 60.0 {
            let seconds = if worked { 0.5 } else { 1.0 / 60.0 };
            if worked {
                working += seconds;
            } else {
                resting += seconds;
            }
            worked = governor.allows_work(seconds, true);
        }
        assert!((10.0..14.0).contains(&working), "{working} s of work and {resting} s of rest");
        assert!(governor.offer(1_000_000).is_some());
    }
}
