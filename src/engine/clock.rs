//! Turns the uneven time between frames into whole steps.

/// A step is still taken if the accumulated time is short by this fraction of a step. Without this tolerance, frame
/// times that are rounded to nanoseconds would sometimes miss a step.
const TOLERANCE: f64 = 1e-3;

/// A fixed-step accumulator. It reads no clock itself: tell it how long each frame took.
///
/// ```
/// let mut clock = flockfield::Clock::new(1.0 / 60.0);
/// assert_eq!(clock.tick(1.0 / 120.0), 0);
/// assert_eq!(clock.tick(1.0 / 120.0), 1);
/// assert_eq!(clock.tick(10.0), 4); // After a long pause, the extra time is dropped.
/// ```
#[derive(Clone, Debug)]
pub struct Clock {
    dt: f64,
    speed: f64,
    /// The time that has been supplied but not yet simulated, in steps.
    accumulated: f64,
    elapsed: f64,
    dropped: f64,
}

impl Clock {
    /// The maximum number of steps that one tick returns.
    pub const MAX_STEPS: u32 = 4;

    /// Another name for [`MAX_STEPS`](Self::MAX_STEPS).
    pub const MOST_STEPS: u32 = Self::MAX_STEPS;

    /// A clock at speed 1 whose steps are `dt` seconds each.
    pub fn new(dt: f64) -> Self {
        Self { dt, speed: 1.0, accumulated: 0.0, elapsed: 0.0, dropped: 0.0 }
    }

    /// Sets the number of simulated seconds per real second. The length of a step does not change.
    pub fn set_speed(&mut self, speed: f64) {
        self.speed = speed;
    }

    /// Adds the real `seconds` since the last tick, and returns how many steps to run. Time beyond
    /// [`MAX_STEPS`](Self::MAX_STEPS) steps is dropped. Negative or non-finite time is ignored.
    pub fn tick(&mut self, seconds: f64) -> u32 {
        self.tick_up_to(seconds, Self::MAX_STEPS)
    }

    /// Like [`tick`](Self::tick), but returns at most `max_steps`, and drops the remaining time.
    pub fn tick_up_to(&mut self, seconds: f64, max_steps: u32) -> u32 {
        let supplied = seconds * self.speed / self.dt;
        if supplied.is_finite() && supplied > 0.0 {
            self.accumulated += supplied;
        }
        let due = (self.accumulated + TOLERANCE).floor().max(0.0);
        let steps = due.min(max_steps.into());
        self.accumulated -= due;
        self.elapsed += steps * self.dt;
        self.dropped += (due - steps) * self.dt;
        steps as u32
    }

    /// The real time that one step stands for, in seconds.
    pub fn dt(&self) -> f64 {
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
    fn negative_or_non_finite_time_is_ignored() {
        let mut clock = Clock::new(0.5);
        assert_eq!([-1.0, f64::NAN, f64::INFINITY, 0.5].map(|seconds| clock.tick(seconds)), [0, 0, 0, 1]);
    }
}
