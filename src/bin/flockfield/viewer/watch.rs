//! Detects changes to the running scene's file, and to the files that it refers to.

use crate::file_names::extension;
use std::collections::HashMap;
use std::time::SystemTime;

use flockfield::keys::KeyKind;
use flockfield::scene::Change;
use flockfield::{Result, Scene, Simulation};

/// The time between checks. Polling a few files is cheaper than a file watcher, and works on any file system.
const INTERVAL_SECONDS: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct Watch {
    seconds_since_check: f64,
    /// Each file's modification time and length at the last check.
    stamps: HashMap<String, (SystemTime, u64)>,
    /// The version of the scene file that the run is using.
    accepted: Option<Scene>,
    /// The version that was read most recently, which may not have been applied yet.
    latest: Option<Scene>,
}

impl Watch {
    /// Starts watching the file of `scene`, if it has one.
    pub(super) fn of(scene: &Scene) -> Self {
        let is_a_file = extension(scene.origin().as_ref()) == "toml";
        Self { accepted: is_a_file.then(|| Scene::open(scene.origin()).ok()).flatten(), ..Self::default() }
    }

    /// Advances the timer by `seconds`, and checks the files if that is due. If any has changed, it returns the changes
    /// that reload them all.
    pub(super) fn check(&mut self, seconds: f64, simulation: &Simulation) -> Option<Vec<Change>> {
        self.seconds_since_check += seconds;
        if self.seconds_since_check < INTERVAL_SECONDS {
            return None;
        }
        self.seconds_since_check = 0.0;
        let infos = simulation.current().keys().iter().filter(|info| info.kind == KeyKind::Path && info.live);
        let files: Vec<Change> =
            infos.filter_map(|info| Some((info.key.to_string(), simulation.get(&info.key)?.clone()))).collect();
        let paths = files.iter().filter_map(|(_, path)| path.as_text()).chain(self.accepted.iter().map(Scene::origin));
        let mut has_changed = false;
        for path in paths {
            if let Ok(stamp) = std::fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))) {
                has_changed |= self.stamps.insert(path.to_owned(), stamp).is_some_and(|old| old != stamp);
            }
        }
        has_changed.then_some(files)
    }

    /// Reads the scene file again. If it has changed, this returns the version in use and the new version.
    pub(super) fn revision(&mut self) -> Result<Option<(Scene, Scene)>> {
        self.latest = self.accepted.as_ref().map(|scene| Scene::open(scene.origin())).transpose()?;
        Ok(self.accepted.clone().zip(self.latest.clone()).filter(|(before, after)| before != after))
    }

    /// Records that the last [`revision`](Self::revision) has been applied to the run.
    pub(super) fn accept(&mut self) {
        self.accepted = self.latest.take();
    }
}
