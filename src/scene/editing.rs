//! Edits a scene as a whole: finds the changes between two, adds cues, and rewrites every set of changes.

use std::sync::Arc;

use super::cue::{Cue, Ease, MAX_CUES};
use super::{Change, KeySet, Scene, Timeline};
use crate::keys::{Value, Values};
use crate::{Error, Result};

impl Scene {
    /// The changes that give this scene exactly the keys of `other`. One that `other` leaves to its default becomes
    /// [`Value::Unset`]. Cues and buttons are not compared.
    pub fn key_changes_to(&self, other: &Self) -> Vec<Change> {
        let (ours, theirs) = (&self.keys.given, &other.keys.given);
        let removed = ours.0.keys().filter(|key| theirs.get(key).is_none()).map(|key| (key.clone(), Value::Unset));
        let changed = theirs.0.iter().filter(|&(key, value)| ours.get(key) != Some(value));
        removed.chain(changed.map(|(key, value)| (key.clone(), value.clone()))).collect()
    }

    /// The scene with a cue that makes `changes` at `step`, after any others there. `current` has the keys just
    /// before that step.
    pub(crate) fn with_cue(&self, step: u64, changes: Vec<Change>, current: &Self) -> Result<Self> {
        if let Some((key, _)) = changes.iter().find(|(_, value)| *value == Value::Unset) {
            return Err(Error::input(&self.origin, format!("a cue must give `{key}` a value")));
        }
        let mut cues = self.cues.clone();
        let place = cues.partition_point(|cue| cue.step <= step);
        if cues[..place].last().is_none_or(|last| last.step != step || last.over > 0) {
            cues.insert(place, Cue { step, over: 0, ease: Ease::Smooth, set: Vec::new() });
        }
        if cues.len() > MAX_CUES {
            return Err(Error::input(&self.origin, format!("a scene has at most {MAX_CUES} cues")));
        }
        let last = cues.partition_point(|cue| cue.step <= step) - 1;
        let merged: std::collections::BTreeMap<_, _> = cues[last].set.drain(..).chain(changes).collect();
        cues[last].set.extend(merged);
        let timeline = Timeline::new(&cues, &self.keys);
        timeline.check_from(step, &cues, &current.keys).map_err(|(_, error)| self.error(error))?;
        Ok(Self { cues, timeline: Arc::new(timeline), ..self.clone() })
    }

    /// This scene with the cues of `other`, which must be a later version of it.
    pub(crate) fn with_cues_of(&self, other: &Self) -> Self {
        Self { cues: other.cues.clone(), timeline: Arc::new(Timeline::new(&other.cues, &self.keys)), ..self.clone() }
    }

    /// Lets `rewrite` edit the initial keys, and then the changes of each cue and each button. It also gets the scene
    /// as it is after those changes.
    pub(crate) fn with_changes_rewritten(
        &self,
        mut rewrite: impl FnMut(&Self, &mut Vec<Change>) -> Result<()>,
    ) -> Result<Self> {
        let start = self.without_cues_and_buttons();
        let mut scene = self.clone();
        let mut initial: Vec<_> = self.keys.given.0.clone().into_iter().collect();
        rewrite(&start, &mut initial)?;
        let mut stage = start.clone();
        for cue in &mut scene.cues {
            stage = stage.with_live(&cue.set)?;
            rewrite(&stage, &mut cue.set)?;
        }
        for button in &mut scene.buttons {
            rewrite(&start.with_live(&button.set)?, &mut button.set)?;
        }
        let given = Values(initial.into_iter().collect(), self.keys.given.1.clone());
        scene.keys = Arc::new(KeySet::new(given).map_err(|error| self.error(error))?);
        scene.timeline = Arc::new(Timeline::new(&scene.cues, &scene.keys));
        Ok(scene)
    }
}
