//! Cues change keys at given steps, either at once or gradually with easing.

use super::Change;
use crate::keys::{KeyKind, Value, choice, choices, key, settings};

/// The most cues in a scene. It bounds the time to read one, since every cue is checked then.
pub(super) const MAX_CUES: usize = 32_768;
const STEP_RANGE: [f64; 2] = [0.0, 1e15];

choices! {
    /// How a cue's change speeds up and slows down.
    pub(super) enum Ease {
        Smooth = "smooth",
        Linear = "linear",
        In = "in",
        Out = "out",
    }
}

settings! {
    /// A cue's own keys, apart from `set`.
    pub(super) struct Timing(keys) {
        /// The change begins once this many steps are done.
        pub(super) step: Option<u64> = key(KeyKind::Whole(STEP_RANGE)),
        /// The number of steps that it takes.
        pub(super) over: u64 = key(KeyKind::Whole(STEP_RANGE)).or(0),
        /// How it speeds up and slows down.
        pub(super) ease: Ease = choice(Ease::Smooth),
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Cue {
    /// The change begins once this many steps are done.
    pub(super) step: u64,
    /// The number of steps that the change takes.
    pub(super) over: u64,
    pub(super) ease: Ease,
    pub(super) set: Vec<Change>,
}

impl Cue {
    pub(super) fn value(&self, key: &str) -> Option<&Value> {
        self.set.iter().find(|(name, _)| name == key).map(|(_, value)| value)
    }

    pub(super) fn is_active(&self, step: u64) -> bool {
        (self.step..=self.step + self.over).contains(&step)
    }
}

impl Ease {
    /// The fraction of the change that is complete after the fraction `t` of its steps.
    pub(super) fn apply(self, t: f64) -> f64 {
        match self {
            Self::Linear => t,
            Self::In => t * t,
            Self::Out => t * (2.0 - t),
            Self::Smooth => t * t * (3.0 - 2.0 * t),
        }
    }
}
