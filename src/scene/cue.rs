//! Cues change keys at given steps, either at once or gradually with easing.
//!
//! A key's value depends only on the scene and the step, so a resumed run gets the same values as an uninterrupted
//! one.

use super::{Change, KeySet};
use crate::keys::{KeyKind, SettingsError, Unit, Value, Values, choice, choices, key, settings};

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

    fn is_active(&self, step: u64) -> bool {
        (self.step..=self.step + self.over).contains(&step)
    }

    /// Returns the eased fraction of the change that is complete at `step`.
    fn eased_fraction(&self, step: u64) -> f64 {
        let t = (step - self.step) as f64 / self.over as f64;
        match self.ease {
            Ease::Linear => t,
            Ease::In => t * t,
            Ease::Out => t * (2.0 - t),
            Ease::Smooth => t * t * (3.0 - 2.0 * t),
        }
    }
}

/// The changes that are due once `step` steps are done. `cues` are in order of their steps.
pub(super) fn changes_at(cues: &[Cue], initial: &KeySet, step: u64) -> Vec<Change> {
    let mut due = Values::default();
    for (key, _) in cues.iter().filter(|cue| cue.is_active(step)).flat_map(|cue| &cue.set) {
        if let Some(value) = value_at(cues, initial, key, step) {
            due.0.insert(key.clone(), value);
        }
    }
    due.0.into_iter().collect()
}

/// Returns the value of `key` at `step`. If a cue interrupts an earlier one, it starts from the value that the
/// earlier one had reached.
fn value_at(cues: &[Cue], initial: &KeySet, key: &str, mut step: u64) -> Option<Value> {
    let mut easing = Vec::new();
    let mut value = initial.values.get(key);
    // Go back to the last cue that was complete, and collect the unfinished ones on the way.
    for cue in cues.iter().rev() {
        let Some(goal) = cue.value(key).filter(|_| cue.step <= step) else { continue };
        if step >= cue.step + cue.over {
            value = Some(goal);
            break;
        }
        easing.push((goal, cue.eased_fraction(step)));
        step = cue.step;
    }
    let is_count = !easing.is_empty() && initial.infos.iter().any(|info| info.key == key && info.unit == Unit::Count);
    let by_ratio = key == "view.zoom";
    let mut value = value.cloned();
    for (goal, share) in easing.into_iter().rev() {
        // A value that cannot be interpolated jumps to its goal.
        let blended = value.and_then(|from| blend(&from, goal, share, by_ratio)).unwrap_or_else(|| goal.clone());
        value = Some(if is_count { blended.map_numbers(&f64::round) } else { blended });
    }
    value
}

/// Interpolates numbers, lists of equal length, or colours. Returns `None` for other values. With `by_ratio`, the
/// interpolation is geometric.
fn blend(from: &Value, to: &Value, share: f64, by_ratio: bool) -> Option<Value> {
    let between = |a: f64, b: f64| {
        let value = if by_ratio { a * (b / a).powf(share) } else { a + (b - a) * share };
        value.is_finite().then(|| value.clamp(a.min(b), a.max(b)))
    };
    match (from, to) {
        (Value::Number(a), Value::Number(b)) => between(*a, *b).map(Value::Number),
        (Value::List(a), Value::List(b)) if a.len() == b.len() => {
            a.iter().zip(b).map(|(a, b)| blend(a, b, share, by_ratio)).collect::<Option<_>>().map(Value::List)
        }
        _ => {
            let a = from.as_colour()?;
            let b = to.as_colour()?;
            let channel = |index: usize| between(a[index].into(), b[index].into()).map(|value| value.round() as u8);
            Some(Value::colour([channel(0)?, channel(1)?, channel(2)?]))
        }
    }
}

/// Checks that the scene is valid at the start and at the end of every cue. An error comes with the index of the
/// cue that caused it.
pub(super) fn check_all(cues: &[Cue], initial: &KeySet) -> Result<(), (usize, SettingsError)> {
    let mut steps: Vec<_> = cues.iter().flat_map(|cue| [cue.step, cue.step + cue.over]).collect();
    steps.sort_unstable();
    steps.dedup();
    let mut keys = initial.clone();
    for step in steps {
        keys = keys.changed_live(&changes_at(cues, initial, step)).map_err(|error| {
            let cue_with_key = cues.iter().rposition(|cue| cue.is_active(step) && cue.value(&error.key).is_some());
            let index = cue_with_key.or_else(|| cues.iter().rposition(|cue| cue.is_active(step))).unwrap_or_default();
            let cause = format!("in the cue at step {}, {}", cues[index].step, error.cause);
            (index, SettingsError { cause, ..error })
        })?;
    }
    Ok(())
}
