//! Opens, reloads and saves files.

use std::path::{Path, PathBuf};

use flockfield::formats::FileKind;
use flockfield::gpu::Recorder;
use flockfield::io::{self, Guard, Output};
use flockfield::rule::{RuleKind, RuleSettings};
use flockfield::settings::BesideKind;
use flockfield::{Error, Result, Scene, Simulation, Value};

use super::Viewer;
use crate::file_names::extension;

impl Viewer {
    /// Opens weights, a WGSL rule, a snapshot, a picture or a scene.
    pub(super) fn open(&mut self, recorder: &mut Recorder<'_>, path: &Path) -> Result<()> {
        if extension(path) == "safetensors" {
            self.open_weights(recorder, path)?;
        } else if extension(path) == "wgsl" {
            let file = Value::from(&*path.to_string_lossy());
            let changes = vec![("rule.kind".to_owned(), "wgsl".into()), ("rule.file".to_owned(), file)];
            self.change(recorder, changes)?;
        } else if FileKind::of(&io::read(path)?) == Some(FileKind::Snapshot) {
            self.replace(Simulation::resume(&self.gpu, path)?, true);
        } else {
            let scene = Scene::open(path)?;
            if !scene.is_for_picture() {
                self.begin(scene, true)?;
            } else if self.simulation.settings().rule.kind() == RuleKind::Grow {
                self.start_growing(path)?;
            } else if self.simulation.settings().target.is_present() {
                self.change(recorder, vec![("target.image".to_owned(), (&*path.to_string_lossy()).into())])?;
            } else {
                self.fit(scene)?;
            }
        }
        self.panels.dialog = None;
        Ok(())
    }

    /// Replaces the current rule's weights. If it has none of this kind, it opens a built-in scene that uses these weights.
    fn open_weights(&mut self, recorder: &mut Recorder<'_>, path: &Path) -> Result<()> {
        let current_kind = self.simulation.settings().rule.kind();
        if matches!(&self.simulation.settings().rule, RuleSettings::Wgsl(rule) if rule.table.is_some()) {
            return self.change(recorder, vec![("rule.table".to_owned(), (&*path.to_string_lossy()).into())]);
        }
        let kind = match FileKind::of(&io::read(path)?) {
            Some(FileKind::RuleWeights) => RuleKind::Learned,
            Some(FileKind::GrowWeights) => RuleKind::Grow,
            // For a damaged file, the current rule's reader gives the most useful error.
            None if matches!(current_kind, RuleKind::Learned | RuleKind::Grow) => current_kind,
            _ => RuleKind::Field,
        };
        let file = Value::from(&*path.to_string_lossy());
        if kind == RuleKind::Learned && self.simulation.settings().beside.kind == BesideKind::Learned {
            return self.change(recorder, vec![("beside.weights".to_owned(), file)]);
        }
        if current_kind == kind {
            return self.change(recorder, vec![("rule.weights".to_owned(), file)]);
        }
        if kind == RuleKind::Grow {
            return self.begin(Scene::built_in("grow")?.with(&[("rule.weights".to_owned(), file)])?, true);
        }
        let mut scene = Scene::built_in(if kind == RuleKind::Field { "word" } else { "flocks" })?;
        scene.set_all([("rule.kind", kind.into()), ("rule.weights", file)])?;
        self.fit(scene)
    }

    /// Reloads the watched files if any has changed. Edits to the scene file are applied without a restart if possible.
    pub(super) fn reload(&mut self, recorder: &mut Recorder<'_>, seconds: f64) -> Result<()> {
        let Some(mut changes) = self.watch.check(seconds, &self.simulation) else { return Ok(()) };
        self.notices.dismiss_persistent();
        if let Some((before, after)) = self.watch.revision()? {
            let can_apply_live = |edits: &Vec<_>| self.simulation.current().with_live(edits).is_ok();
            let Some(edits) = before.changes_to(&after).filter(can_apply_live) else { return self.begin(after, true) };
            changes.retain(|(key, _)| edits.iter().all(|(edited, _)| edited != key));
            changes.extend(edits);
        }
        self.change(recorder, changes)?;
        self.watch.accept();
        Ok(())
    }

    /// Saves the scene, the weights, a snapshot or the particles, depending on the file's extension.
    pub(super) fn save(&mut self, recorder: &mut Recorder<'_>, path: PathBuf) -> Result<()> {
        // Saving may replace the file that the same thing was read from, but no other input.
        let scene = self.simulation.scene();
        let continued = match extension(&path).as_str() {
            "toml" | "flock" => vec![Path::new(scene.origin())],
            "safetensors" => scene.settings().rule.weights().into_iter().collect(),
            "zip" => {
                scene.settings().particles.from.as_deref().into_iter().chain([Path::new(scene.origin())]).collect()
            }
            _ => scene.settings().particles.from.as_deref().into_iter().collect(),
        };
        Guard::new(scene.inputs()).add_continuing(&path, &continued)?;
        match extension(&path).as_str() {
            "toml" => self.simulation.scene().save(&path)?,
            "safetensors" => {
                let bytes = self
                    .simulation
                    .weights()
                    .ok_or_else(|| Error::input(path.display(), "this scene has no weights"))?;
                Output::create(&path)?.finish_with(&bytes)?;
            }
            _ => return self.checkpoints.save(recorder, &self.simulation, path),
        }
        self.notices.show_message(format!("Saved {}", path.display()));
        Ok(())
    }

    /// Writes the latest checkpoint to a file and returns its path. It is used when the viewer ends with an error.
    pub(super) fn save_latest_checkpoint(&mut self) -> Option<PathBuf> {
        let path = self.captures.unused_path(&self.simulation, "flock");
        self.checkpoints.latest.as_ref()?.save(&path).ok().map(|()| path)
    }
}
