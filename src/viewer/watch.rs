//! Notices when a running scene's file has been saved, or one that it reads.

use std::collections::HashMap;
use std::time::SystemTime;

use crate::scene::Change;
use crate::settings::KeyKind;
use crate::{Result, Scene, Simulation, io};

/// Between two looks. Asking for a few files' times is cheaper than a watcher, and works on any file system.
const SECONDS: f64 = 0.25;

#[derive(Debug, Default)]
pub(super) struct Watch {
    waited: f64,
    /// Each file's time and length, as last seen.
    stamps: HashMap<String, (SystemTime, u64)>,
    /// The scene's file as the run has it, and as it was last read.
    accepted: Option<Scene>,
    latest: Option<Scene>,
}

impl Watch {
    /// Begins with the file of `scene`, if it has one.
    pub(super) fn of(scene: &Scene) -> Self {
        let is_a_file = io::extension(scene.origin().as_ref()) == "toml";
        Self { accepted: is_a_file.then(|| Scene::open(scene.origin()).ok()).flatten(), ..Self::default() }
    }

    /// Takes in a frame of `seconds`. If any file has changed, it gives the changes that read them all again.
    pub(super) fn look(&mut self, seconds: f64, simulation: &Simulation) -> Option<Vec<Change>> {
        self.waited += seconds;
        if self.waited < SECONDS {
            return None;
        }
        self.waited = 0.0;
        let params =
            simulation.settings().params().into_iter().filter(|param| param.kind == KeyKind::Path && param.live);
        let files: Vec<Change> =
            params.filter_map(|param| Some((param.key.to_string(), simulation.get(&param.key)?.clone()))).collect();
        let paths = files.iter().filter_map(|(_, path)| path.as_text()).chain(self.accepted.iter().map(Scene::origin));
        let mut has_changed = false;
        for path in paths {
            if let Ok(stamp) = std::fs::metadata(path).and_then(|file| Ok((file.modified()?, file.len()))) {
                has_changed |= self.stamps.insert(path.to_owned(), stamp).is_some_and(|old| old != stamp);
            }
        }
        has_changed.then_some(files)
    }

    /// The scene's file as the run has it and as it is now, if they differ.
    pub(super) fn revision(&mut self) -> Result<Option<(Scene, Scene)>> {
        self.latest = self.accepted.as_ref().map(|scene| Scene::open(scene.origin())).transpose()?;
        Ok(self.accepted.clone().zip(self.latest.clone()).filter(|(before, after)| before != after))
    }

    /// Says that the run has taken on the last [`revision`](Self::revision).
    pub(super) fn accept(&mut self) {
        self.accepted = self.latest.take();
    }
}
