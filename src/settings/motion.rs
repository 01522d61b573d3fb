//! The tables `[motion]` and `[rebirth]`.

use crate::keys::{KeyKind, NON_NEGATIVE, SettingsError, key, number, settings};

settings! {
    /// How a rule's output moves the particles.
    pub struct Motion(keys) {
        /// The simulated time of one step.
        pub dt: f64 = number([1e-9, 1e6]).or(1.0 / 60.0).slider_range(0.001, 0.05),
        /// Slower particles are sped up to this, unless they are at rest.
        pub min_speed: f64 = number(NON_NEGATIVE).or(0.0).slider_range(0.0, 0.5),
        /// Faster particles are slowed to this.
        pub max_speed: f64 = number([0.0, f64::INFINITY]).or(f64::INFINITY).slider_range(0.0, 1.0),
        /// The fraction of its velocity that a particle keeps in each step.
        pub friction: f64 = number([0.0, 1.0]).or(1.0),
        /// A friction for each type, in place of one for all.
        pub frictions: Option<Vec<f64>> = key(KeyKind::Numbers([0.0, 1.0])),
    }
}

impl Motion {
    pub(super) fn check(&self) -> Result<(), SettingsError> {
        let Self { min_speed, max_speed, .. } = self;
        if min_speed > max_speed {
            let cause =
                format!("is {min_speed}, which is above `motion.max_speed`; the nearest allowed is {max_speed}");
            return Err(SettingsError::new("motion.min_speed", cause));
        }
        Ok(())
    }
}

settings! {
    /// Moves crowded particles to random places, which keeps a long run from collapsing.
    pub struct Rebirth(keys) {
        /// The probability in each step that a crowded particle moves to a random place. It keeps clusters from
        /// growing without limit. At 0, rebirth is off.
        pub chance: f64 = number([0.0, 1.0]).or(0.0).slider_range(0.0, 0.002),
        /// A particle with this many neighbours has exactly that probability. With twice as many, it has
        /// four times the probability.
        pub neighbours: f64 = number([0.001, 1e9]).or(300.0).slider_range(10.0, 1000.0),
    }
}

impl Rebirth {
    /// A `chance` that keeps most Particle Life worlds from collapsing.
    pub const DEFAULT_CHANCE: f64 = 0.0002;
}
