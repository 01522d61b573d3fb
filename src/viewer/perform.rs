//! Carries out actions.

use std::path::Path;

use super::panels::Dialog;
use super::{Action, SOFTWARE_PARTICLES, Viewer};
use crate::files::{self, snapshot};
use crate::gpu::Recorder;
use crate::random::Mulberry32;
use crate::scene::Change;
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
            Action::Reset => self.replace(Simulation::new(&self.gpu, self.simulation.scene())?),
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
                self.adopt(Simulation::new(&self.gpu, &scene)?);
                note.into_iter().for_each(|note| self.notices.tell(note));
            }
            Action::Open(path) => self.open(&path)?,
            Action::Save(path) => {
                self.simulation.scene().save(&path)?;
                self.panels.dialog = None;
                self.notices.tell(format!("Saved {}", path.display()));
            }
            Action::Choose(tool) => self.pointer.tool = tool,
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

    fn change(&mut self, recorder: &mut Recorder<'_>, changes: Vec<Change>) -> Result<()> {
        let params = self.simulation.keys().params();
        let touches = |wanted: &str| changes.iter().any(|(key, _)| key == wanted);
        let pairs = changes.iter().map(|(key, value)| (key.as_str(), value.clone()));
        if params.iter().any(|param| !param.live && touches(&param.key)) {
            let mut scene = self.simulation.scene().clone();
            scene.set_all(pairs)?;
            self.replace(Simulation::new(&self.gpu, &scene)?);
            return Ok(());
        }
        self.simulation.record_changes(recorder, pairs)?;
        if touches("particles.count") {
            self.meters.note_edit();
        }
        Ok(())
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

    fn open(&mut self, path: &Path) -> Result<()> {
        let simulation = if snapshot::is_one(&files::read(path)?) {
            Simulation::resume(&self.gpu, path)?
        } else {
            Simulation::new(&self.gpu, &Scene::open(path)?)?
        };
        self.adopt(simulation);
        self.panels.dialog = None;
        Ok(())
    }

    /// Goes over to another scene.
    fn adopt(&mut self, simulation: Simulation) {
        self.home = simulation.keys().values.clone();
        self.paused = false;
        self.replace(simulation);
    }

    fn replace(&mut self, simulation: Simulation) {
        self.simulation = simulation;
        self.renderer.clear();
        self.meters.restart();
        self.notices.clear();
    }
}
