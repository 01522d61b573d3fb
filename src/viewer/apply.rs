//! Carries out actions.

use super::follow::Follower;
use super::panels::Dialog;
use super::{Action, Viewer};
use crate::formats::table;
use crate::gpu::Recorder;
use crate::random::Mulberry32;
use crate::rule::life::Matrix;
use crate::scene::{Change, may_load};
use crate::{Error, Result, Scene, Value};

/// The least and the greatest speed. The clock gives at most four steps a frame.
pub(super) const SPEEDS: [f64; 2] = [1.0 / 32.0, 4.0];

const MAX_UNDOS: usize = 200;

impl Viewer {
    pub(super) fn apply(&mut self, recorder: &mut Recorder<'_>, action: Action) -> Result<()> {
        let values = &self.simulation.settings().values;
        match action {
            // A web page may change a key as soon as it has asked for a scene.
            Action::Set(_) | Action::Save(_) if self.is_placeholder && self.is_preparing() => {
                self.deferred.push(action)
            }
            Action::Set(changes) => self.change(recorder, changes)?,
            Action::Edit(changes) => {
                let before = self.reverse_of(changes.iter().map(|(key, _)| key));
                self.change(recorder, changes)?;
                self.remember(before);
            }
            Action::Remember(key) => self.remember(self.reverse_of([&key].into_iter())),
            Action::Undo | Action::Redo => {
                let side = usize::from(action == Action::Redo);
                let Some(changes) = self.history[side].pop() else { return Ok(()) };
                let reverse = self.reverse_of(changes.iter().map(|(key, _)| key));
                self.history[1 - side].push(reverse);
                self.change(recorder, changes)?;
            }
            Action::Press(index) => {
                if let Some(button) = self.simulation.scene().buttons().get(index) {
                    self.change(recorder, button.set.clone())?;
                }
            }
            Action::Paste(text) if Scene::is_link(&text) => self.begin(Scene::from_link(&text)?, true)?,
            Action::Paste(text) => {
                let rows = table::numbers("the pasted text".as_ref(), &text)?;
                let matrix = Matrix::from_rows(&rows).map_err(|cause| {
                    Error::input("the pasted text", format!("it is neither a link nor a matrix: {cause}"))
                })?;
                self.apply(recorder, Action::Edit(vec![(self.panels.life.key().to_owned(), matrix.into())]))?;
            }
            Action::Share => {
                self.copied = Some(self.simulation.scene().link()?);
                self.notices.tell("A link to this scene's opening is on the clipboard.".to_owned());
            }
            Action::Follow(what) => {
                self.follower = what.map(|(position, radius)| Follower::new(&self.simulation, position, radius))
            }
            Action::Discover(Some(candidates)) => {
                self.discovery.start(&self.gpu, self.simulation.scene(), candidates)?
            }
            Action::Discover(None) => self.discovery.stop(),
            Action::ToggleLinks => {
                let usual = Some(self.home.number("view.links"))
                    .filter(|&links| links > 0.0)
                    .unwrap_or(2.0 * f64::from(self.simulation.engine().spacing()));
                self.apply(
                    recorder,
                    Action::set("view.links", if values.number("view.links") > 0.0 { 0.0 } else { usual }),
                )?;
            }
            // The golden angle never comes back to a hue that it has had.
            Action::TurnPalette => {
                self.apply(recorder, Action::set("view.hue", (values.number("view.hue") + 137.5) % 360.0))?
            }
            Action::TogglePause => self.paused ^= true,
            Action::Step => (self.paused, self.single_steps) = (true, self.single_steps + 1),
            Action::Reset => self.begin(self.simulation.scene().clone(), false)?,
            Action::Begin(scene, is_another) => self.begin(*scene, is_another)?,
            Action::NewSeed => {
                let seed = Mulberry32::new((values.number("seed") as u32) ^ (self.simulation.steps() as u32)).bits();
                self.apply(recorder, Action::set("seed", seed % 1_000_000))?;
            }
            Action::ScaleSpeed(factor) => self.speed = (self.speed * factor).clamp(SPEEDS[0], SPEEDS[1]),
            Action::NextScene(places) => {
                let names: Vec<_> = Scene::built_in_names().collect();
                let latest = self.fitting.scene().unwrap_or(self.simulation.scene());
                let here = names.iter().position(|&name| name == latest.origin());
                let next = here.map_or(0, |here| (here as isize + places).rem_euclid(names.len() as isize));
                self.apply(recorder, Action::OpenBuiltIn(names[next as usize]))?;
            }
            Action::OpenBuiltIn(name) => self.fit(Scene::built_in(name)?)?,
            Action::Fit(scene) => self.fit(*scene)?,
            Action::BeginFitted(fitted) => self.begin_fitted(fitted)?,
            Action::UseFullScene => {
                if let Some(fitted) = &self.fitted {
                    self.begin(fitted.full.clone(), true)?;
                }
            }
            Action::Reduce(count) => self.reduce(recorder, count)?,
            Action::CloseBanner if self.offer().is_some() => self.governor.dismiss(),
            Action::CloseBanner => self.panels.has_closed_banner = true,
            Action::Open(path) => self.open(recorder, &path)?,
            Action::Save(path) => {
                self.save(recorder, path)?;
                self.panels.dialog = None;
            }
            Action::Choose(tool) => self.pointer.tool = tool,
            Action::Flip("view.cells") if self.simulation.settings().axes() == 3 => {
                self.notices.tell("the grid is only drawn in a flat world".to_owned())
            }
            Action::Flip(key) => self.apply(recorder, Action::set(key, !values.flag(key)))?,
            Action::ToggleDriver => self.change(recorder, self.toggled_driver())?,
            Action::HomeCamera => {
                let values = &values.clone();
                self.follower = None;
                let middle = Value::from(values.numbers("world.size")).map_numbers(&|side| side / 2.0);
                let same_world = self.home.get("world.size") == values.get("world.size");
                let keys = ["view.centre", "view.zoom", "view.yaw", "view.pitch"].into_iter();
                let home = keys.filter_map(|key| Some((key.to_owned(), self.home.get(key)?.clone())));
                let changes = home.chain((!same_world).then(|| ("view.centre".to_owned(), middle))).collect();
                self.change(recorder, changes)?;
            }
            Action::Screenshot => self.captures.ask_for_screenshot(),
            Action::ToggleRecording if cfg!(target_family = "wasm") => {
                self.notices.tell("video needs the native program".to_owned())
            }
            Action::ToggleRecording if self.captures.steps_per_frame().is_some() => self.captures.stop(&self.gpu),
            Action::ToggleRecording => self.apply(recorder, Action::Ask(Dialog::Record))?,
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
            Action::Show(tab) => {
                (self.panels.tab, self.panels.hidden) =
                    (Some(tab).filter(|_| self.panels.hidden || self.panels.tab != Some(tab)), false)
            }
            Action::ToggleFullScreen => self.full_screen ^= true,
            Action::Back if self.panels.dialog.is_none() && self.notices.has_lasting() => {
                self.notices.dismiss_lasting()
            }
            Action::Back if self.panels.dialog.is_none() && self.follower.is_some() => self.follower = None,
            Action::Back => self.full_screen &= self.panels.dialog.take().is_some(),
            Action::Quit => self.quitting = !cfg!(target_family = "wasm"),
        }
        Ok(())
    }

    pub(super) fn change(&mut self, recorder: &mut Recorder<'_>, mut changes: Vec<Change>) -> Result<()> {
        let params = self.simulation.settings().params();
        if params.iter().any(|param| !param.live && changes.iter().any(|(key, _)| *key == param.key)) {
            let scene = self.simulation.scene();
            return self.begin(scene.changed(&changes).map_err(|error| scene.error(error))?, false);
        }
        if changes.iter().any(|(key, _)| may_load(key)) {
            let earlier = self.waiting_changes().iter().filter(|(key, _)| changes.iter().all(|(own, _)| own != key));
            changes.splice(..0, earlier.cloned().collect::<Vec<_>>());
            let stages = self.simulation.settings().changed_live(&changes).into_iter().collect();
            if !self.training.is_ready(&self.gpu, stages, || Action::Set(changes.clone())) {
                return Ok(());
            }
            self.notices.clear();
        }
        self.simulation.record_changes(recorder, changes.iter().map(|(key, value)| (key.as_str(), value.clone())))?;
        if changes.iter().any(|(key, _)| key.starts_with("particles.count")) {
            self.gauges.note_edit();
        }
        Ok(())
    }

    /// The changes that would bring these keys back to how they are now.
    fn reverse_of<'a>(&self, keys: impl Iterator<Item = &'a String>) -> Vec<Change> {
        keys.filter_map(|key| Some((key.clone(), self.simulation.get(key)?.clone()))).collect()
    }

    fn remember(&mut self, before: Vec<Change>) {
        let [undo, redo] = &mut self.history;
        undo.push(before);
        undo.drain(..undo.len().saturating_sub(MAX_UNDOS));
        redo.clear();
    }

    /// The changes that were asked for and wait for a training.
    pub(super) fn waiting_changes(&self) -> &[Change] {
        if let Some(Action::Set(changes)) = self.training.waiting() { changes } else { &[] }
    }

    /// Turns the driver off, or on as the scene had it, or on as something that a flock will flee.
    fn toggled_driver(&self) -> Vec<Change> {
        let values = &self.simulation.settings().values;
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
}
