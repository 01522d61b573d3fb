//! Notices when a file that a running scene reads has changed.

use std::collections::HashMap;
use std::time::SystemTime;

use super::Action;
use crate::param::Kind;
use crate::scene::Keys;

/// Between two looks. Asking for a few files' times is cheaper than a watcher, and works on any file system.
const SECONDS: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct Watch {
    waited: f64,
    /// Each file's time and length, as last seen.
    stamps: HashMap<String, (SystemTime, u64)>,
}

impl Watch {
    /// Takes in a frame of `seconds`, and gives an action that reads each changed file again.
    pub(super) fn look(&mut self, seconds: f64, keys: &Keys) -> Vec<Action> {
        self.waited += seconds;
        let files = || keys.params().into_iter().filter(|param| param.kind == Kind::Path && param.live);
        let mut actions = Vec::new();
        if self.waited >= SECONDS {
            self.waited = 0.0;
            for param in files() {
                let path = keys.values.text(&param.key);
                let Ok(stamp) = std::fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))) else {
                    continue;
                };
                if self.stamps.insert(path.to_owned(), stamp).is_some_and(|old| old != stamp) {
                    actions.push(Action::set(&param.key, path));
                }
            }
        }
        actions
    }
}
