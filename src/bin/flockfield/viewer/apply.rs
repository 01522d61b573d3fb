//! Applies each [`Action`] to the viewer.

use super::follow::Follower;
use super::panels::Dialog;
use super::{Action, Viewer};
use flockfield::formats::parse_matrix;
use flockfield::gpu::Recorder;
use flockfield::scene::Change;
use flockfield::{Result, Scene, Value};

/// The minimum and maximum playback speed. The clock allows at most four steps per frame.
pub(super) const SPEED_RANGE: [f64; 2] = [1.0 / 32.0, 4.0];

impl Viewer {
    pub(super) fn apply(&mut self, recorder: &mut Recorder<'_>, action: Action) -> Result<()> {
        let settings = self.simulation.settings();
        match action {
            // A web page may send these before its scene is ready. They must not apply to the placeholder.
            Action::Set(_) | Action::Save(_) if self.is_placeholder && self.is_preparing() => {
                self.deferred.push(action)
            }
            Action::Set(changes) => self.change(recorder, changes)?,
            Action::Edit(changes) => {
                self.history.end_gesture();
                self.change(recorder, changes)?;
            }
            Action::Undo | Action::Redo => self.undo_or_redo(recorder, action == Action::Undo)?,
            Action::ToggleController => self.toggle_controller()?,
            Action::PressButton(index) => {
                if let Some(button) = self.simulation.scene().buttons().get(index) {
                    self.apply(recorder, Action::Edit(button.set.clone()))?;
                }
            }
            Action::Paste(text) if Scene::is_link(&text) => {
                let scene = Scene::from_link_with_code(&text)?;
                if scene.shader_code().next().is_some() {
                    self.panels.offered = Some(scene);
                } else {
                    self.begin(scene, true)?;
                }
            }
            Action::Back if self.panels.offered.is_some() => self.panels.offered = None,
            Action::Paste(text) => {
                let matrix = parse_matrix("the pasted text is neither a link nor a matrix", &text)?;
                self.apply(recorder, Action::Edit(vec![(self.panels.life.key().to_owned(), matrix.into())]))?;
            }
            Action::Share => {
                self.copied = Some(self.simulation.scene().link()?);
                self.notices.show_message("A link to the start of this scene is on the clipboard.".to_owned());
            }
            Action::Follow(target) => {
                self.follower = target.map(|(position, radius)| Follower::new(&self.simulation, position, radius))
            }
            Action::Discover(Some(candidates)) => {
                self.discovery.start(&self.gpu, self.simulation.scene(), candidates)?
            }
            Action::Discover(None) => self.discovery.stop(),
            Action::ToggleLinks => {
                let original = self.original.settings().view.links;
                let length = if original > 0.0 { original } else { 2.0 * f64::from(self.simulation.spacing()) };
                let toggled = if settings.view.links > 0.0 { 0.0 } else { length };
                self.apply(recorder, Action::set("view.links", toggled))?;
            }
            // Rotating by the golden angle keeps each new hue far from the recent ones.
            Action::RotateHue => self.apply(recorder, Action::set("view.hue", (settings.view.hue + 137.5) % 360.0))?,
            Action::TogglePause => self.paused ^= true,
            #[cfg(target_family = "wasm")]
            Action::SetPaused(paused) => self.paused = paused,
            Action::Step => {
                self.paused = true;
                self.single_steps += 1;
            }
            Action::Reset => self.begin(self.simulation.scene().clone(), false)?,
            Action::Begin(scene, is_new_scene) => self.begin(*scene, is_new_scene)?,
            Action::NewSeed => {
                let seed = super::fresh_seed(settings.seed, &self.simulation);
                self.apply(recorder, Action::set("seed", seed))?;
            }
            Action::ScaleSpeed(factor) => self.speed = (self.speed * factor).clamp(SPEED_RANGE[0], SPEED_RANGE[1]),
            Action::NextScene(places) => {
                let names: Vec<_> = Scene::built_in_names().collect();
                let latest = self.fitting.scene().unwrap_or(self.simulation.scene());
                let current = names.iter().position(|&name| name == latest.origin());
                let next = current.map_or(0, |current| (current as isize + places).rem_euclid(names.len() as isize));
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
            Action::SelectTool(tool) => self.pointer.tool = tool,
            Action::ToggleKey("view.cells") if self.simulation.settings().world.axes() == 3 => {
                self.notices.show_message("the grid is only drawn in a flat world".to_owned())
            }
            Action::ToggleKey(key) => {
                self.apply(recorder, Action::set(key, self.simulation.get(key) != Some(&true.into())))?
            }
            Action::ToggleDriver => self.change(recorder, self.toggled_driver())?,
            Action::ResetCamera => {
                let middle = Value::from(settings.world.centre()[..settings.world.axes()].to_vec());
                let same_world = self.original.settings().world.size == settings.world.size;
                self.follower = None;
                let mut changes = Vec::new();
                for key in ["view.centre", "view.zoom", "view.yaw", "view.pitch"] {
                    if let Some(value) = self.original.get(key) {
                        changes.push((key.to_owned(), value.clone()));
                    }
                }
                // The original centre makes no sense in a world of another size.
                if !same_world {
                    changes.push(("view.centre".to_owned(), middle));
                }
                self.change(recorder, changes)?;
            }
            Action::Screenshot => self.captures.ask_for_screenshot(),
            Action::ToggleRecording if cfg!(target_family = "wasm") => {
                self.notices.show_message("video needs the native program".to_owned())
            }
            Action::ToggleRecording if self.captures.steps_per_frame().is_some() => self.captures.stop(),
            Action::ToggleRecording => self.apply(recorder, Action::ToggleDialog(Dialog::Record))?,
            Action::Record(options) => {
                self.captures.start(&self.simulation, options)?;
                self.panels.dialog = None;
            }
            Action::ExportTrace => {
                let path = self.captures.unused_path(&self.simulation, "json");
                self.timings.export(&path, self.gpu.name())?;
                self.notices.show_message(format!("Saved {}. Perfetto and chrome://tracing open it.", path.display()));
            }
            Action::ToggleDialog(dialog) => self.toggle_dialog(dialog),
            Action::TogglePanels => self.panels.hidden ^= true,
            Action::ToggleTab(tab) => {
                let is_showing = !self.panels.hidden && self.panels.tab == Some(tab);
                self.panels.tab = if is_showing { None } else { Some(tab) };
                self.panels.hidden = false;
            }
            Action::ToggleFullScreen => self.full_screen ^= true,
            Action::Back if self.panels.dialog.is_none() && self.notices.has_persistent() => {
                self.notices.dismiss_persistent()
            }
            Action::Back if self.panels.dialog.is_none() && self.follower.is_some() => self.follower = None,
            Action::Back if self.panels.dialog.is_some() => self.panels.dialog = None,
            Action::Back => self.full_screen = false,
            Action::Quit => self.quitting = !cfg!(target_family = "wasm"),
        }
        Ok(())
    }

    /// Returns the changes that toggle the driver. If the scene had none, it becomes a wandering point that repels
    /// particles.
    fn toggled_driver(&self) -> Vec<Change> {
        let settings = self.simulation.settings();
        let original_strength = self.original.settings().driver.strength;
        let change = |key: &str, value: f64| (key.to_owned(), value.into());
        if settings.driver.strength != 0.0 {
            return vec![change("driver.strength", 0.0)];
        }
        if original_strength != 0.0 {
            return vec![change("driver.strength", original_strength)];
        }
        let width = settings.world.size[0] / settings.view.zoom.max(1.0);
        let strength = -0.15 * settings.view.top_speed / settings.motion.dt;
        vec![
            change("driver.strength", strength),
            change("driver.wander", 0.4 * width),
            change("driver.radius", width / 40.0),
        ]
    }
}
