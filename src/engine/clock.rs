//! Turns the uneven time between frames into whole steps.

/// A frame that falls short of a step by this share of one still takes it. Frame times that are
/// rounded to nanoseconds then keep pace with the steps.
const GRACE: f64 = 1e-3;

/// A fixed-step accumulator. It reads no clock itself: tell it how long each frame took.
///
/// ```
/// let mut clock = flockfield::Clock::new(1.0 / 60.0);
/// assert_eq!(clock.tick(1.0 / 120.0), 0);
/// assert_eq!(clock.tick(1.0 / 120.0), 1);
/// assert_eq!(clock.tick(10.0), 4); // A long sleep is not caught up with.
/// ```
#[derive(Clone, Debug)]
pub struct Clock {
    dt: f64,
    speed: f64,
    /// Time supplied and not yet stepped, in steps.
    owed: f64,
    elapsed: f64,
    dropped: f64,
}

impl Clock {
    /// The most steps that one tick gives.
    pub const MAX_STEPS: u32 = 4;

    /// Another name for [`MAX_STEPS`](Self::MAX_STEPS).
    pub const MOST_STEPS: u32 = Self::MAX_STEPS;

    /// A clock at speed 1 whose steps are `dt` seconds each.
    pub fn new(dt: f64) -> Self {
        Self { dt, speed: 1.0, owed: 0.0, elapsed: 0.0, dropped: 0.0 }
    }

    /// Sets the simulated seconds that each real one supplies. The steps stay as long as they were.
    pub fn set_speed(&mut self, speed: f64) {
        self.speed = speed;
    }

    /// Takes in the real `seconds` since the last tick, and says how many steps to run. Time for
    /// more than [`MAX_STEPS`](Self::MAX_STEPS) is dropped. Negative or non-finite time is none.
    pub fn tick(&mut self, seconds: f64) -> u32 {
        self.tick_up_to(seconds, Self::MAX_STEPS)
    }

    pub(crate) fn tick_up_to(&mut self, seconds: f64, max_steps: u32) -> u32 {
        let supplied = seconds * self.speed / self.dt;
        if supplied.is_finite() && supplied > 0.0 {
            self.owed += supplied;
        }
        let due = (self.owed + GRACE).floor().max(0.0);
        let steps = due.min(max_steps.into());
        self.owed -= due;
        self.elapsed += steps * self.dt;
        self.dropped += (due - steps) * self.dt;
        steps as u32
    }

    pub(crate) fn dt(&self) -> f64 {
        self.dt
    }

    /// The simulated seconds in the steps given so far.
    pub fn elapsed(&self) -> f64 {
        self.elapsed
    }

    /// The simulated seconds that were supplied and dropped.
    pub fn dropped(&self) -> f64 {
        self.dropped
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_frame_gives_four_steps_and_drops_the_rest() {
        let mut clock = Clock::new(0.25);
        assert_eq!(clock.tick(10.125), 4);
        assert_eq!((clock.elapsed(), clock.dropped()), (1.0, 9.0));
        assert_eq!([clock.tick(0.0), clock.tick(0.125)], [0, 1]);
    }

    #[test]
    fn frames_rounded_to_nanoseconds_give_a_step_each() {
        let mut clock = Clock::new(1.0 / 60.0);
        assert!((0..10_000).all(|_| clock.tick(0.016_666_666) == 1));
    }

    #[test]
    fn time_that_is_no_time_gives_no_steps_and_does_no_harm() {
        let mut clock = Clock::new(0.5);
        assert_eq!([-1.0, f64::NAN, f64::INFINITY, 0.5].map(|seconds| clock.tick(seconds)), [0, 0, 0, 1]);
    }
}
