//! Opens, reloads and saves files.

use std::path::{Path, PathBuf};

use super::Viewer;
use crate::formats::{mohr, snapshot, weights};
use crate::gpu::Recorder;
use crate::io::{self, Output};
use crate::{Error, Result, Scene, Simulation, Value};

impl Viewer {
    pub(super) fn open(&mut self, recorder: &mut Recorder<'_>, path: &Path) -> Result<()> {
        if io::extension(path) == "safetensors" {
            self.take_weights(recorder, path)?;
        } else if io::extension(path) == "wgsl" {
            self.change(
                recorder,
                vec![
                    ("rule.kind".to_owned(), "wgsl".into()),
                    ("rule.file".to_owned(), Value::from(&*path.to_string_lossy())),
                ],
            )?;
        } else if snapshot::is_one(&io::read(path)?) {
            self.replace(Simulation::resume(&self.gpu, path)?, true);
        } else {
            self.begin(Scene::open(path)?, true)?;
        }
        self.panels.dialog = None;
        Ok(())
    }

    /// Swaps the weights of a rule that has some, or else opens a scene for them.
    fn take_weights(&mut self, recorder: &mut Recorder<'_>, path: &Path) -> Result<()> {
        let (kind, file) = (
            if weights::is_a_rule(&io::read(path)?) { "learned" } else { "field" },
            Value::from(&*path.to_string_lossy()),
        );
        let own = self.simulation.settings().rule.name();
        if kind == "learned" && self.simulation.student().is_some() {
            return self.change(recorder, vec![("beside.weights".to_owned(), file)]);
        }
        if ["learned", "field"].contains(&own) {
            return self.change(recorder, vec![("rule.weights".to_owned(), file)]);
        }
        let mut scene = Scene::built_in(if kind == "field" { "word" } else { "flocks" })?;
        scene.set_all([("rule.kind", kind.into()), ("rule.weights", file)])?;
        self.fit(scene)
    }

    /// Reads the files that have been saved since the last look. A scene's own changes are made to the
    /// run as it stands, if they can be.
    pub(super) fn reload(&mut self, recorder: &mut Recorder<'_>, seconds: f64) -> Result<()> {
        let Some(mut changes) = self.watch.look(seconds, &self.simulation) else { return Ok(()) };
        self.notices.dismiss_lasting();
        if let Some((before, after)) = self.watch.revision()? {
            let can_be_made = |own: &Vec<_>| self.simulation.settings().changed_live(own).is_ok();
            let Some(own) = before.changes_to(&after).filter(can_be_made) else { return self.begin(after, true) };
            changes.retain(|(key, _)| own.iter().all(|(other, _)| other != key));
            changes.extend(own);
        }
        self.change(recorder, changes).map(|()| self.watch.accept())
    }

    /// The file's ending says what is saved.
    pub(super) fn save(&mut self, recorder: &mut Recorder<'_>, path: PathBuf) -> Result<()> {
        match io::extension(&path).as_str() {
            "toml" => self.simulation.scene().save(&path)?,
            "safetensors" => {
                let bytes = self
                    .simulation
                    .weights()
                    .ok_or_else(|| Error::input(path.display(), "this scene has no weights"))?;
                Output::create(&path)?.finish_with(&bytes)?;
            }
            ending => {
                if ending == "zip" {
                    mohr::check(&path, &self.simulation.settings().values)?;
                }
                return self.checkpoints.save(recorder, &self.simulation, path);
            }
        }
        self.notices.tell(format!("Saved {}", path.display()));
        Ok(())
    }

    /// Writes the latest checkpoint, for when no device will go on with it.
    pub(super) fn rescue(&mut self) -> Option<PathBuf> {
        let path = self.captures.unused_path(&self.simulation, "flock");
        self.checkpoints.latest.as_ref()?.write(Output::create(&path).ok()?).ok().map(|()| path)
    }
}
