//! Cues: changes to keys at set steps, at once or eased.
//!
//! A key's value at a step follows from the scene and the step alone, so a resumed run eases as an
//! unbroken one does.

use super::{Change, Settings};
use crate::settings::{self, KeyInfo, KeyKind, SettingsError, Unit, Value, Values};

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Cue {
    /// The change begins once this many steps are done,
    pub(crate) step: u64,
    /// and is complete this many steps later.
    pub(crate) over: u64,
    pub(crate) ease: String,
    pub(crate) set: Vec<Change>,
}

impl Cue {
    /// A cue's own keys, apart from `set`.
    pub(super) fn params() -> [KeyInfo; 3] {
        [
            KeyInfo::new("step", KeyKind::Whole([0.0, 1e15]), "The change begins once this many steps are done."),
            KeyInfo::new("over", KeyKind::Whole([0.0, 1e15]), "The steps that it takes.").or(0),
            KeyInfo::choice("ease", &["smooth", "linear", "in", "out"], "How it gathers and loses pace."),
        ]
    }

    pub(super) fn value(&self, key: &str) -> Option<&Value> {
        self.set.iter().find(|(own, _)| own == key).map(|(_, value)| value)
    }

    fn is_active(&self, step: u64) -> bool {
        (self.step..=self.step + self.over).contains(&step)
    }

    fn share_done(&self, step: u64) -> f64 {
        let t = (step - self.step) as f64 / self.over as f64;
        match self.ease.as_str() {
            "linear" => t,
            "in" => t * t,
            "out" => t * (2.0 - t),
            _ => t * t * (3.0 - 2.0 * t),
        }
    }
}

/// The changes that are due once `step` steps are done. `cues` are in order of their steps.
pub(super) fn changes_at(cues: &[Cue], opening: &Settings, step: u64) -> Vec<Change> {
    let mut due = Values::default();
    for (key, _) in cues.iter().filter(|cue| cue.is_active(step)).flat_map(|cue| &cue.set) {
        due.0.extend(value_at(cues, opening, key, step).map(|value| (key.clone(), value)));
    }
    due.0.into_iter().collect()
}

/// A later cue on a key takes over from an earlier one, from wherever that had got to.
fn value_at(cues: &[Cue], opening: &Settings, key: &str, mut step: u64) -> Option<Value> {
    let mut easing = Vec::new();
    let mut value = opening.values.get(key);
    for cue in cues.iter().rev() {
        let Some(goal) = cue.value(key).filter(|_| cue.step <= step) else { continue };
        if step >= cue.step + cue.over {
            value = Some(goal);
            break;
        }
        easing.push((goal, cue.share_done(step)));
        step = cue.step;
    }
    let counts =
        !easing.is_empty() && opening.params().iter().any(|param| param.key == key && param.unit == Unit::Count);
    easing.into_iter().rev().fold(value.cloned(), |from, (goal, share)| {
        let between =
            from.and_then(|from| blend(&from, goal, share, key == "view.zoom")).unwrap_or_else(|| goal.clone());
        Some(if counts { between.map_numbers(&f64::round) } else { between })
    })
}

/// The value `share` of the way along, if there is a way.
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
            let (a, b) = (settings::colour(from)?, settings::colour(to)?);
            let channel = |index: usize| between(a[index].into(), b[index].into()).map(|value| value.round() as u8);
            Some(Value::colour([channel(0)?, channel(1)?, channel(2)?]))
        }
    }
}

/// Plays the start and the end of every cue. A mistake comes with the index of its cue.
pub(super) fn check_all(cues: &[Cue], opening: &Settings) -> Result<(), (usize, SettingsError)> {
    let mut steps: Vec<_> = cues.iter().flat_map(|cue| [cue.step, cue.step + cue.over]).collect();
    steps.sort_unstable();
    steps.dedup();
    let mut keys = opening.clone();
    for step in steps {
        keys = keys.changed_live(&changes_at(cues, opening, step)).map_err(|error| {
            let sets_it = cues.iter().rposition(|cue| cue.is_active(step) && cue.value(&error.key).is_some());
            let index = sets_it.or_else(|| cues.iter().rposition(|cue| cue.is_active(step))).unwrap_or_default();
            (
                index,
                SettingsError { cause: format!("in the cue at step {}, {}", cues[index].step, error.cause), ..error },
            )
        })?;
    }
    Ok(())
}
