//! The values that the cues give each key over time.
//!
//! A key's value depends only on the scene and the step, so a resumed run gets the same values as an uninterrupted
//! one. Each cue's starting value is worked out once, so a lookup does not depend on how many cues overlap.

use std::collections::BTreeMap;

use super::cue::{Cue, Ease};
use super::{Change, KeySet};
use crate::keys::{SettingsError, Unit, Value};

/// Every cued key, with what each cue does to it.
#[derive(Debug, Default)]
pub(super) struct Timeline(BTreeMap<String, Track>);

#[derive(Debug, Default)]
struct Track {
    /// In order of their first steps.
    segments: Vec<Segment>,
    /// Whether values are rounded to whole numbers.
    is_count: bool,
    /// Whether values are interpolated geometrically.
    by_ratio: bool,
}

/// What one cue does to one key.
#[derive(Debug)]
struct Segment {
    step: u64,
    over: u64,
    ease: Ease,
    /// The value at `step`. If this cue interrupts another, that is the value which the other had reached.
    from: Option<Value>,
    goal: Value,
    /// The last step of this cue or of any earlier one.
    busy_until: u64,
}

impl Timeline {
    /// `cues` are in order of their steps.
    pub(super) fn new(cues: &[Cue], initial: &KeySet) -> Self {
        let counts: Vec<_> =
            initial.infos.iter().filter(|info| info.unit == Unit::Count).map(|info| &info.key).collect();
        let mut tracks = BTreeMap::new();
        for &Cue { step, over, ease, ref set } in cues {
            for (key, goal) in set {
                let new_track =
                    || Track { segments: Vec::new(), is_count: counts.contains(&key), by_ratio: key == "view.zoom" };
                let track = tracks.entry(key.clone()).or_insert_with(new_track);
                let previous = track.segments.last();
                let current = || {
                    previous.map(|previous| track.value(previous, step)).or_else(|| initial.values.get(key).cloned())
                };
                let from = if over > 0 { current() } else { None };
                let busy_until = previous.map_or(0, |previous| previous.busy_until).max(step + over);
                track.segments.push(Segment { step, over, ease, from, goal: goal.clone(), busy_until });
            }
        }
        Self(tracks)
    }

    /// The changes that are due once `step` steps are done.
    pub(super) fn changes_at(&self, step: u64) -> Vec<Change> {
        let change = |(key, track): (&String, &Track)| {
            let segment = track.latest(step).filter(|segment| step <= segment.busy_until)?;
            Some((key.clone(), track.value(segment, step)))
        };
        self.0.iter().filter_map(change).collect()
    }

    /// If a cue is easing `key` once `step` steps are done, the value that it reaches one step later.
    pub(super) fn eased_next(&self, key: &str, step: u64) -> Option<Value> {
        let track = self.0.get(key)?;
        let segment = track.latest(step).filter(|segment| step < segment.step + segment.over)?;
        Some(track.value(segment, step + 1))
    }

    /// Checks that the scene is valid at the start and at the end of every cue. An error comes with the index of the
    /// cue that caused it.
    pub(super) fn check(&self, cues: &[Cue], initial: &KeySet) -> Result<(), (usize, SettingsError)> {
        self.check_from(0, cues, initial)
    }

    /// Like [`check`](Self::check), from the step `first` on. `initial` has the keys just before that.
    pub(super) fn check_from(&self, first: u64, cues: &[Cue], initial: &KeySet) -> Result<(), (usize, SettingsError)> {
        let mut steps: Vec<_> = cues.iter().flat_map(|cue| [cue.step, cue.step + cue.over]).collect();
        steps.retain(|&step| step >= first);
        steps.sort_unstable();
        steps.dedup();
        let mut keys = initial.clone();
        for step in steps {
            keys = keys.changed_live(&self.changes_at(step)).map_err(|error| {
                let cue_with_key = cues.iter().rposition(|cue| cue.is_active(step) && cue.value(&error.key).is_some());
                let index =
                    cue_with_key.or_else(|| cues.iter().rposition(|cue| cue.is_active(step))).unwrap_or_default();
                let cause = format!("in the cue at step {}, {}", cues[index].step, error.cause);
                (index, SettingsError { cause, ..error })
            })?;
        }
        Ok(())
    }
}

impl Track {
    /// The last cue to have begun by `step`. It overrides the earlier ones.
    fn latest(&self, step: u64) -> Option<&Segment> {
        self.segments[..self.segments.partition_point(|segment| segment.step <= step)].last()
    }

    fn value(&self, segment: &Segment, step: u64) -> Value {
        if step >= segment.step + segment.over {
            return segment.goal.clone();
        }
        let share = segment.ease.apply((step - segment.step) as f64 / segment.over as f64);
        // A value that cannot be interpolated jumps to its goal.
        let blended = segment.from.as_ref().and_then(|from| blend(from, &segment.goal, share, self.by_ratio));
        let value = blended.unwrap_or_else(|| segment.goal.clone());
        if self.is_count { value.map_numbers(&f64::round) } else { value }
    }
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
