//! Carries out actions.

use std::path::Path;

use super::panels::Dialog;
use super::{Action, SOFTWARE_PARTICLES, Viewer};
use crate::files::{self, snapshot};
use crate::gpu::Recorder;
use crate::random::Mulberry32;
use crate::scene::{Change, may_load};
use crate::{Result, Scene, Simulation, Value};

/// The least and the greatest speed. The clock gives at most four steps a frame.
pub(super) const SPEEDS: [f64; 2] = [1.0 / 32.0, 4.0];

impl Viewer {
    pub(super) fn perform(&mut self, recorder: &mut Recorder<'_>, action: Action) -> Result<()> {
        let values = &self.simulation.keys().values;
        match action {
            Action::Set(changes) => self.change(recorder, changes)?,
            Action::TogglePause => self.paused ^= true,
            Action::Step => (self.paused, self.single_steps) = (true, self.single_steps + 1),
            Action::Reset => self.begin(self.simulation.scene().clone(), false)?,
            Action::Begin(scene, is_another) => self.begin(*scene, is_another)?,
            Action::NewSeed => {
                let seed = Mulberry32::new((values.number("seed") as u32) ^ (self.simulation.steps() as u32)).bits();
                self.perform(recorder, Action::set("seed", seed % 1_000_000))?;
            }
            Action::ScaleSpeed(factor) => self.speed = (self.speed * factor).clamp(SPEEDS[0], SPEEDS[1]),
            Action::NextScene(places) => {
                let names: Vec<_> = Scene::built_in_names().collect();
                let here = names.iter().position(|&name| name == self.simulation.scene().origin());
                let next = here.map_or(0, |here| (here as isize + places).rem_euclid(names.len() as isize));
                self.perform(recorder, Action::OpenBuiltIn(names[next as usize]))?;
            }
            Action::OpenBuiltIn(name) => {
                let (scene, note) = Scene::built_in(name)?.suited_to(self.gpu.is_software(), SOFTWARE_PARTICLES)?;
                self.begin(scene, true)?;
                note.into_iter().for_each(|note| self.notices.tell(note));
            }
            Action::Open(path) => self.open(recorder, &path)?,
            Action::Save(path) => {
                self.simulation.scene().save(&path)?;
                self.panels.dialog = None;
                self.notices.tell(format!("Saved {}", path.display()));
            }
            Action::Choose(tool) => self.pointer.tool = tool,
            Action::Flip("view.cells") if self.simulation.keys().axes() == 3 => {
                self.notices.tell("the grid is only drawn in a flat world".to_owned())
            }
            Action::Flip(key) => self.perform(recorder, Action::set(key, !values.flag(key)))?,
            Action::ToggleDriver => self.change(recorder, self.toggled_driver())?,
            Action::HomeCamera => {
                let middle = Value::from(values.numbers("world.size")).map_numbers(&|side| side / 2.0);
                let same_world = self.home.get("world.size") == values.get("world.size");
                let keys = ["view.centre", "view.zoom", "view.yaw", "view.pitch"].into_iter();
                let home = keys.filter_map(|key| Some((key.to_owned(), self.home.get(key)?.clone())));
                let changes = home.chain((!same_world).then(|| ("view.centre".to_owned(), middle))).collect();
                self.change(recorder, changes)?;
            }
            Action::Screenshot => self.captures.ask_for_screenshot(),
            Action::ToggleRecording if self.captures.steps_per_frame().is_some() => self.captures.stop(&self.gpu),
            Action::ToggleRecording => self.perform(recorder, Action::Ask(Dialog::Record))?,
            Action::Record(take) => {
                self.captures.start(&self.simulation, take)?;
                self.panels.dialog = None;
            }
            Action::ExportTrace => {
                let path = self.captures.unused_path(&self.simulation, "json");
                self.meters.export(&path, self.gpu.name())?;
                self.notices.tell(format!("Saved {}. Perfetto and chrome://tracing open it.", path.display()));
            }
            Action::Ask(dialog) => self.ask(dialog),
            Action::TogglePanels => self.panels.hidden ^= true,
            Action::ToggleProfiler => {
                self.panels.profiler = self.panels.hidden || !self.panels.profiler;
                self.panels.hidden = false;
            }
            Action::ToggleFullScreen => self.full_screen ^= true,
            Action::Back => self.full_screen &= self.panels.dialog.take().is_some(),
            Action::Quit => self.quitting = true,
        }
        Ok(())
    }

    fn change(&mut self, recorder: &mut Recorder<'_>, mut changes: Vec<Change>) -> Result<()> {
        let params = self.simulation.keys().params();
        if params.iter().any(|param| !param.live && changes.iter().any(|(key, _)| *key == param.key)) {
            let scene = self.simulation.scene();
            return self.begin(scene.changed(&changes).map_err(|mistake| scene.error(mistake))?, false);
        }
        if changes.iter().any(|(key, _)| may_load(key)) {
            let earlier = self.waiting_changes().iter().filter(|(key, _)| changes.iter().all(|(own, _)| own != key));
            changes.splice(..0, earlier.cloned().collect::<Vec<_>>());
            let stages = self.simulation.keys().changed_live(&changes).into_iter().collect();
            if !self.training.is_ready(&self.gpu, stages, || Action::Set(changes.clone())) {
                return Ok(());
            }
            self.notices.clear();
        }
        self.simulation.record_changes(recorder, changes.iter().map(|(key, value)| (key.as_str(), value.clone())))?;
        if changes.iter().any(|(key, _)| key == "particles.count") {
            self.meters.note_edit();
        }
        Ok(())
    }

    /// The changes that were asked for and wait for a training.
    pub(super) fn waiting_changes(&self) -> &[Change] {
        if let Some(Action::Set(changes)) = self.training.waiting() { changes } else { &[] }
    }

    /// Turns the driver off, or on as the scene had it, or on as something that a flock will flee.
    fn toggled_driver(&self) -> Vec<Change> {
        let values = &self.simulation.keys().values;
        let change = |key: &str, value: f64| (key.to_owned(), value.into());
        if values.number("driver.strength") != 0.0 {
            return vec![change("driver.strength", 0.0)];
        }
        if self.home.number("driver.strength") != 0.0 {
            return vec![change("driver.strength", self.home.number("driver.strength"))];
        }
        let width = values.numbers("world.size")[0] / values.number("view.zoom").max(1.0);
        let strength = -0.15 * values.number("view.top_speed") / values.number("motion.dt");
        vec![
            change("driver.strength", strength),
            change("driver.wander", 0.4 * width),
            change("driver.radius", width / 40.0),
        ]
    }

    fn open(&mut self, recorder: &mut Recorder<'_>, path: &Path) -> Result<()> {
        if files::extension(path) == "safetensors" {
            self.take_weights(recorder, path)?;
        } else if snapshot::is_one(&files::read(path)?) {
            self.replace(Simulation::resume(&self.gpu, path)?, true);
        } else {
            self.begin(Scene::open(path)?, true)?;
        }
        self.panels.dialog = None;
        Ok(())
    }

    /// Swaps the weights of a rule that has some, or else opens a scene for them.
    fn take_weights(&mut self, recorder: &mut Recorder<'_>, path: &Path) -> Result<()> {
        let weights = ("rule.weights".to_owned(), Value::from(&*path.to_string_lossy()));
        if self.simulation.keys().params().iter().any(|param| param.key == weights.0) {
            return self.change(recorder, vec![weights]);
        }
        let (mut scene, _) = Scene::built_in("word")?.suited_to(self.gpu.is_software(), SOFTWARE_PARTICLES)?;
        scene.set(&weights.0, weights.1)?;
        self.begin(scene, true)
    }

    /// Starts a scene, once whatever it needs is trained.
    pub(super) fn begin(&mut self, scene: Scene, is_another: bool) -> Result<()> {
        if self.training.is_ready(&self.gpu, scene.stages(), || Action::Begin(Box::new(scene.clone()), is_another)) {
            self.replace(Simulation::stocked(&self.gpu, &scene, None, &self.training.shelf)?, is_another);
        }
        Ok(())
    }

    fn replace(&mut self, mut simulation: Simulation, is_another: bool) {
        if is_another {
            (self.home, self.paused) = (simulation.keys().values.clone(), false);
        }
        simulation.share_shelf(&self.training.shelf);
        self.simulation = simulation;
        self.renderer.clear();
        self.meters.restart();
        self.notices.clear();
    }
}
