//! Changes the scene's keys, and takes changes back.

use super::history::Entry;
use super::{Action, Viewer};
use flockfield::gpu::Recorder;
use flockfield::scene::{Change, may_load};
use flockfield::{Result, Scene};

impl Viewer {
    /// Changes scene keys, in a way that can be undone. During a performance, it adds a cue instead.
    pub(super) fn change(&mut self, recorder: &mut Recorder<'_>, changes: Vec<Change>) -> Result<()> {
        let is_plain = |(key, value): &Change| !may_load(key) && *value != flockfield::Value::Unset;
        if self.performance.controller.is_some() && changes.iter().all(is_plain) && !self.needs_restart(&changes) {
            return self.simulation.add_cue(changes.iter().map(|(key, value)| (key.as_str(), value.clone())));
        }
        let reverse = self.change_and_reverse(recorder, changes.clone())?;
        self.history.note(&changes, reverse);
        Ok(())
    }

    /// Takes the latest entry of the undo stack, or of the redo stack, and puts its reverse on the other.
    pub(super) fn undo_or_redo(&mut self, recorder: &mut Recorder<'_>, is_undo: bool) -> Result<()> {
        self.history.end_gesture();
        let stack = if is_undo { &mut self.history.undo } else { &mut self.history.redo };
        let reverse = match stack.pop() {
            None => return Ok(()),
            Some(Entry::Keys(changes)) => Entry::Keys(self.change_and_reverse(recorder, changes)?),
            Some(Entry::Scene(scene)) => {
                let current = Box::new(self.simulation.scene().clone());
                self.history.is_restoring_scene = true;
                self.begin(*scene, true).inspect_err(|_| self.history.is_restoring_scene = false)?;
                Entry::Scene(current)
            }
        };
        if is_undo { &mut self.history.redo } else { &mut self.history.undo }.push(reverse);
        Ok(())
    }

    fn needs_restart(&self, changes: &[Change]) -> bool {
        let infos = self.simulation.current().keys();
        infos.iter().any(|info| !info.live && changes.iter().any(|(key, _)| *key == info.key))
    }

    /// Makes the changes, and returns those that take them back. It restarts the run if a key requires that. If they
    /// must wait for training, it returns none.
    fn change_and_reverse(&mut self, recorder: &mut Recorder<'_>, mut changes: Vec<Change>) -> Result<Vec<Change>> {
        if self.needs_restart(&changes) {
            let restarted = self.simulation.scene().with(&changes)?;
            let reverse = restarted.key_changes_to(self.simulation.scene());
            return self.begin(restarted, false).map(|()| reverse);
        }
        if changes.iter().any(|(key, _)| may_load(key)) {
            // `is_ready` drops any change that is still waiting for training, so carry those keys over.
            let earlier =
                self.waiting_changes().iter().filter(|(key, _)| changes.iter().all(|(new_key, _)| new_key != key));
            changes.splice(..0, earlier.cloned().collect::<Vec<_>>());
            let stages = self.simulation.current().with_live(&changes).into_iter().collect();
            if !self.training.is_ready(&self.gpu, stages, || Action::Set(changes.clone())) {
                return Ok(Vec::new());
            }
            self.notices.clear();
        }
        let before: Scene = self.simulation.current().clone();
        self.simulation.record_changes(recorder, changes.iter().map(|(key, value)| (key.as_str(), value.clone())))?;
        if changes.iter().any(|(key, _)| key.starts_with("particles.count")) {
            self.statistics.note_edit();
        }
        Ok(self.simulation.current().key_changes_to(&before))
    }

    /// The changes that are waiting for training to finish.
    pub(super) fn waiting_changes(&self) -> &[Change] {
        if let Some(Action::Set(changes)) = self.training.waiting() { changes } else { &[] }
    }
}
