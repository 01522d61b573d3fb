//! The stacks for undo and redo.

use flockfield::Scene;
use flockfield::scene::Change;

const MAX_ENTRIES: usize = 200;
/// Changes to the same keys are one entry, until a button is pressed or this long has passed with none held.
const GESTURE_SECONDS: f64 = 1.0;

/// What takes the viewer back to an earlier state.
#[derive(Debug)]
pub(super) enum Entry {
    Keys(Vec<Change>),
    /// The scene that another one replaced.
    Scene(Box<Scene>),
}

#[derive(Debug, Default)]
pub(super) struct History {
    pub(super) undo: Vec<Entry>,
    pub(super) redo: Vec<Entry>,
    /// The keys that the current drag or typing changes, and the seconds since it last did.
    gesture: Option<(Vec<String>, f64)>,
    /// Whether the next scene to begin comes from one of the stacks.
    pub(super) is_restoring_scene: bool,
}

impl History {
    /// Notes that `changes` were made, and that `reverse` takes them back.
    pub(super) fn note(&mut self, changes: &[Change], reverse: Vec<Change>) {
        if reverse.is_empty() {
            return;
        }
        let keys: Vec<_> = changes.iter().map(|(key, _)| key.clone()).collect();
        let continues = self.gesture.as_ref().is_some_and(|(earlier, _)| *earlier == keys);
        match self.undo.last_mut() {
            Some(Entry::Keys(earlier)) if continues => {
                let is_new = |(key, _): &Change| earlier.iter().all(|(known, _)| known != key);
                let added: Vec<_> = reverse.into_iter().filter(is_new).collect();
                earlier.extend(added);
            }
            _ => self.push(Entry::Keys(reverse)),
        }
        self.gesture = Some((keys, 0.0));
    }

    /// Notes that `previous` has been replaced by another scene.
    pub(super) fn note_scene(&mut self, previous: &Scene) {
        if !std::mem::take(&mut self.is_restoring_scene) {
            self.push(Entry::Scene(Box::new(previous.clone())));
        }
    }

    fn push(&mut self, entry: Entry) {
        self.end_gesture();
        self.undo.push(entry);
        self.undo.drain(..self.undo.len().saturating_sub(MAX_ENTRIES));
        self.redo.clear();
    }

    /// Makes the next change an entry of its own.
    pub(super) fn end_gesture(&mut self) {
        self.gesture = None;
    }

    /// Lets time pass in which no button is held.
    pub(super) fn idle(&mut self, seconds: f64) {
        self.gesture =
            self.gesture.take().map(|(keys, age)| (keys, age + seconds)).filter(|(_, age)| *age < GESTURE_SECONDS);
    }
}
