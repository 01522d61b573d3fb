//! Tests of the viewer, and a driver that runs it without a window.

mod controls;
mod editing;
mod fitting;
mod fixtures;
mod learning;
mod life;
mod scenes;

use egui::{Event, Key, Modifiers, PointerButton, Pos2, Role, pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use glam::Vec2;

use super::{Action, Viewer, panels};
pub(super) use fixtures::noop_gpu;
use fixtures::{gpu, rules, small_field_file};
use flockfield::keys::KeyKind;
use flockfield::render::Camera;
use flockfield::{Gpu, Particle, Scene, Value};

const SIZE: Vec2 = Vec2::new(1440.0, 1440.0);
const FLOCK: &str = "world.size = [0.5, 0.5]\nparticles.count = 400\nmotion = { min_speed = 0.1, max_speed = 0.25 }";
const DUST: &str = "world.size = [1, 1]\nparticles.count = 2000\nrule.kind = 'none'";
/// A point of the picture that no panel covers.
const SPOT: Pos2 = pos2(900.0, 600.0);

/// A viewer with no window, whose frames last a sixtieth of a second.
struct Driver {
    harness: Harness<'static, Viewer>,
    folder: tempfile::TempDir,
}

impl Driver {
    fn on(gpu: &Gpu, scene: &str) -> Self {
        Self::opening(gpu, &super::Startup::Scene(Box::new(Scene::parse(scene).unwrap()), false))
    }

    fn opening(gpu: &Gpu, startup: &super::Startup) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let mut viewer = Viewer::new(gpu, startup).unwrap();
        viewer.captures.folder = folder.path().to_owned();
        let builder = Harness::builder().with_size(vec2(SIZE.x, SIZE.y)).with_context_setup(panels::style);
        let harness =
            builder.build_ui_state(|ui, viewer: &mut Viewer| viewer.show(ui, egui::TextureId::User(0)), viewer);
        Self { harness, folder }
    }

    fn paused(scene: &str) -> Self {
        let mut driver = Self::on(gpu(), scene);
        driver.key(Key::Space);
        driver
    }

    fn viewer(&self) -> &Viewer {
        self.harness.state()
    }

    fn frames(&mut self, count: usize) {
        self.frames_of(1.0 / 60.0, count);
    }

    /// Runs `count` frames, and tells the viewer that each took `seconds`.
    fn frames_of(&mut self, seconds: f64, count: usize) {
        for _ in 0..count {
            self.harness.step();
            self.harness.state_mut().advance(seconds, [48, 48]).unwrap();
            self.viewer().gpu.wait().unwrap();
        }
    }

    /// Runs frames until all training and timing have finished.
    fn finish_preparing(&mut self) {
        self.frames(1);
        while self.viewer().is_preparing() {
            std::thread::sleep(std::time::Duration::from_millis(50));
            self.frames(1);
        }
    }

    fn click(&mut self, label: &str) {
        self.harness.get_by_label(label).click();
        self.frames(4);
    }

    fn key(&mut self, key: Key) {
        self.harness.key_press(key);
        self.frames(2);
    }

    /// Presses at `from`, moves to `to`, holds for `frames` frames, and releases.
    fn drag(&mut self, button: PointerButton, from: Pos2, to: Pos2, frames: usize) {
        let press = |pos, pressed| Event::PointerButton { pos, button, pressed, modifiers: Modifiers::NONE };
        for (event, frames) in [
            (Event::PointerMoved(from), 1),
            (press(from, true), 1),
            (Event::PointerMoved(to), frames),
            (press(to, false), 1),
        ] {
            self.harness.event(event);
            self.frames(frames);
        }
    }

    /// Types a name into the dialog that is open, and presses Enter.
    fn enter_name(&mut self, name: &str) {
        self.harness.event(Event::Text(name.to_owned()));
        self.frames(1);
        self.key(Key::Enter);
    }

    fn number(&self, key: &str) -> f64 {
        self.viewer().simulation.get(key).unwrap().as_number().unwrap()
    }

    fn particles(&self) -> Vec<Particle> {
        self.viewer().simulation.particles().unwrap()
    }

    fn camera(&self) -> Camera {
        let Viewer { simulation, panels, .. } = self.viewer();
        super::pointer::camera(panels.canvas.unwrap(), simulation)
    }

    /// Converts a point from window coordinates to canvas coordinates.
    fn on_canvas(&self, point: Pos2) -> Vec2 {
        let offset = point - self.viewer().panels.canvas.unwrap().min;
        Vec2::new(offset.x, offset.y)
    }

    fn drop_file(&mut self, path: impl Into<std::path::PathBuf>) {
        self.harness.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(path.into())));
        self.frames(2);
    }

    /// The particles that are drawn within the brush's radius of [`SPOT`].
    fn under_brush(&self) -> Vec<Particle> {
        let distance = |particle: &Particle| {
            Vec2::from(self.camera().project(particle.position).unwrap()).distance(self.on_canvas(SPOT))
        };
        self.particles().into_iter().filter(|particle| distance(particle) < self.viewer().pointer.radius).collect()
    }

    fn notices(&self) -> String {
        self.viewer().notices.0.iter().map(|notice| notice.text.as_str()).collect()
    }
}

#[derive(Debug)]
struct Dropped(std::path::PathBuf);
impl egui::DroppedFile for Dropped {
    fn path(&self) -> &std::path::Path {
        &self.0
    }
    fn bytes(&self) -> Result<Vec<u8>, String> {
        std::fs::read(&self.0).map_err(|error| error.to_string())
    }
}
