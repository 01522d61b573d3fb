use egui::{Event, Key, Modifiers, PointerButton, Pos2, Role, pos2, vec2};
use egui_kittest::Harness;
use egui_kittest::kittest::Queryable;
use glam::Vec2;

use super::{Action, Viewer, panels};
use crate::param::Kind;
use crate::render::Camera;
use crate::testing::{gpu, no_gpu};
use crate::{Gpu, Particle, Scene, Value, rule};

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
        let folder = tempfile::tempdir().unwrap();
        let mut viewer = Viewer::new(gpu, &Scene::parse(scene).unwrap(), false).unwrap();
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
        for _ in 0..count {
            self.harness.step();
            self.harness.state_mut().advance(1.0 / 60.0, [48, 48], |_, _| {}).unwrap();
            self.viewer().gpu.wait().unwrap();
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

    /// Presses at `from`, moves to `to`, holds for some frames and lets go.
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
        self.viewer().simulation.keys().values.number(key)
    }

    fn particles(&self) -> Vec<Particle> {
        self.viewer().simulation.particles().unwrap()
    }

    fn camera(&self) -> Camera {
        let simulation = &self.viewer().simulation;
        Camera::new(simulation.look().pose, &simulation.engine().setup().world, SIZE)
    }

    /// The particles that are seen within the brush at [`SPOT`].
    fn under_brush(&self) -> Vec<Particle> {
        let away = |particle: &Particle| {
            self.camera().project(particle.position.into()).unwrap().distance(Vec2::new(SPOT.x, SPOT.y))
        };
        self.particles().into_iter().filter(|particle| away(particle) < self.viewer().pointer.radius).collect()
    }

    fn notices(&self) -> String {
        self.viewer().notices.0.iter().map(|notice| notice.text.as_str()).collect()
    }
}

#[test]
fn pause_step_speed_and_reset() {
    let mut driver = Driver::on(gpu(), FLOCK);
    let opening = driver.particles();
    driver.frames(3);
    driver.click("Pause");
    let steps = |driver: &Driver| driver.viewer().simulation.steps();
    assert_eq!(steps(&driver), 3);
    driver.click("Step");
    driver.key(Key::Period);
    assert_eq!(steps(&driver), 5);
    driver.key(Key::OpenBracket);
    driver.click("Play");
    assert_eq!((steps(&driver), driver.number("motion.dt")), (7, 1.0 / 60.0));
    driver.key(Key::Space);
    driver.click("Reset");
    assert_eq!(driver.particles(), opening);
    driver.click("New seed");
    assert!(driver.number("seed") != 1.0 && driver.particles() != opening);
}

#[test]
fn every_rule_and_motion_key_has_a_widget_and_a_tooltip() {
    for rule in rule::built_in() {
        let mut driver = Driver::paused(&format!("particles.count = 50\nrule.kind = '{}'", rule.name()));
        driver.click("Motion");
        let params = driver.viewer().simulation.keys().params();
        for param in params.iter().filter(|param| param.key.starts_with("rule.") || param.key.starts_with("motion.")) {
            let name = param.name().replace('_', " ");
            let label = driver.harness.query_all_by_value(&name).find(|node| node.rect().left() < 30.0).unwrap();
            label.hover();
            driver.frames(4);
            assert!(driver.harness.query_by_label(&param.help).is_some(), "{}", param.key);
            let is_number = matches!(param.kind, Kind::Number(_) | Kind::Whole(_));
            assert_eq!(
                driver.harness.query_by_role_and_label(Role::Slider, &name).is_some(),
                is_number,
                "{}",
                param.key
            );
        }
    }
}

#[test]
fn sliders_change_the_running_scene() {
    let mut driver = Driver::paused(FLOCK);
    driver.key(Key::Period);
    let before = driver.particles();
    for name in ["cohesion", "particles"] {
        let rail = driver.harness.get_by_role_and_label(Role::Slider, name).rect();
        driver.drag(PointerButton::Primary, rail.center(), rail.center() + vec2(10.0, 0.0), 1);
    }
    assert!((30.0..45.0).contains(&driver.number("rule.cohesion")));
    let after = driver.particles();
    assert!(after.len() > 2000 && after[..400] == before && driver.viewer().simulation.steps() == 1);
}

#[test]
fn a_square_of_the_matrix_is_dragged() {
    let mut driver = Driver::paused("particles.count = 50\nrule = { kind = 'life', matrix = [[0, 0], [0, 0]] }");
    let square = driver.harness.get_by_label("Type 0 toward type 1").rect().center();
    driver.drag(PointerButton::Primary, square, square - vec2(0.0, 40.0), 1);
    assert_eq!(driver.viewer().simulation.get("rule.matrix"), Some(&Value::from([[0.0, 0.5], [0.0, 0.0]])));
}

#[test]
fn a_bad_value_is_shown_and_changes_nothing() {
    let mut driver = Driver::paused(FLOCK);
    driver.harness.state_mut().actions.push(Action::set("motion.min_speed", 9));
    driver.frames(3);
    assert!(driver.harness.query_by_label_contains("above `motion.max_speed`").is_some());
    assert_eq!(driver.number("motion.min_speed"), 0.1);
}

#[test]
fn the_gallery_opens_every_built_in_scene() {
    let mut driver = Driver::on(&no_gpu(), FLOCK);
    for name in Scene::built_in_names() {
        let title = Scene::built_in(name).unwrap().title().to_owned();
        driver.harness.get_by_role_and_label(Role::Button, &title).click();
        driver.frames(2);
        assert_eq!(driver.viewer().simulation.scene().origin(), name);
    }
    driver.key(Key::PageDown);
    assert_eq!(driver.viewer().simulation.scene().origin(), "boids");
}

#[test]
fn the_mouse_attracts_and_repels_only_while_it_is_held() {
    for (key, sign) in [(Key::A, 1.0), (Key::X, -1.0)] {
        let mut driver = Driver::on(gpu(), DUST);
        driver.key(key);
        driver.drag(PointerButton::Primary, SPOT, SPOT, 1);
        let (spot, pulled) = (driver.camera().unproject(Vec2::new(SPOT.x, SPOT.y)), driver.particles());
        for particle in pulled.iter().filter(|particle| (0.02..0.3).contains(&spot.distance(particle.position.into())))
        {
            let toward = (spot - glam::Vec3::from(particle.position)).normalize();
            assert!(sign * toward.dot(glam::Vec3::from(particle.velocity).normalize()) > 0.99);
        }
        driver.frames(2);
        assert!(driver.particles().iter().zip(&pulled).all(|(now, then)| now.velocity == then.velocity));
    }
}

#[test]
fn the_mouse_adds_and_erases_and_ids_stay_apart() {
    for scene in [DUST, "world.size = [1, 1, 1]\nparticles.count = 2000\nview.zoom = 1.5"] {
        let mut driver = Driver::paused(scene);
        let (before, covered) = (driver.particles(), driver.under_brush().len());
        driver.click("Add");
        driver.drag(PointerButton::Primary, SPOT, SPOT, 20);
        let added = driver.particles().len() - 2000;
        assert!(added > 5 && driver.under_brush().len() == covered + added && driver.particles()[..2000] == before);

        driver.click("Erase");
        driver.drag(PointerButton::Primary, SPOT, SPOT, 1);
        let left = driver.particles();
        assert!((1950..2000).contains(&left.len()) && left.iter().all(|particle| before.contains(particle)));
        assert!(driver.under_brush().len() <= covered / 3);
        driver.frames(40);
        assert_eq!(
            (driver.viewer().simulation.engine().state().count as usize, driver.particles()),
            (left.len(), left)
        );
        driver.harness.state_mut().actions.push(Action::set("particles.count", 2100));
        driver.frames(1);
        assert!(driver.particles().len() == 2100 && driver.particles().is_sorted_by(|a, b| a.id < b.id));
    }
}

#[test]
fn the_wheel_zooms_to_the_cursor_and_a_drag_pans_or_orbits() {
    let mut driver = Driver::paused(DUST);
    let under = |driver: &Driver, at: Pos2| driver.camera().unproject(Vec2::new(at.x, at.y));
    let spot = under(&driver, SPOT);
    driver.harness.hover_at(SPOT);
    let (unit, phase) = (egui::MouseWheelUnit::Point, egui::TouchPhase::Move);
    driver.harness.event(Event::MouseWheel {
        unit,
        phase,
        source: egui::MouseWheelSource::Wheel,
        delta: vec2(0.0, 300.0),
        modifiers: Modifiers::NONE,
    });
    driver.frames(5);
    assert!(driver.number("view.zoom") > 3.0 && under(&driver, SPOT).distance(spot) < 1e-5);
    driver.drag(PointerButton::Secondary, SPOT, SPOT + vec2(100.0, 50.0), 1);
    assert!(under(&driver, SPOT + vec2(100.0, 50.0)).distance(spot) < 1e-5);
    driver.key(Key::Z);
    assert_eq!(under(&driver, SPOT), spot);

    let mut driver = Driver::paused("world.size = [1, 1, 1]\nparticles.count = 9");
    driver.drag(PointerButton::Secondary, SPOT, SPOT + vec2(100.0, 50.0), 1);
    assert_eq!([driver.number("view.yaw"), driver.number("view.pitch")].map(f64::round), [0.0, 35.0]);
}

#[test]
fn the_profiler_times_every_pass_and_exports_them() {
    let mut driver = Driver::on(gpu(), FLOCK);
    driver.click("Profiler");
    driver.frames(20);
    for series in &driver.viewer().meters.passes {
        let [median, p99] = series.percentiles().unwrap();
        assert!(0.0 < median && median <= p99);
    }
    for label in ["force", "render", "Neighbours", "Device memory", "Dropped time", "CPU"] {
        assert!(driver.harness.query_by_label(label).is_some(), "{label}");
    }
    driver.click("Export a Chrome trace");
    let trace: serde_json::Value =
        serde_json::from_slice(&std::fs::read(driver.folder.path().join("scene-1.json")).unwrap()).unwrap();
    assert!(trace["traceEvents"].as_array().unwrap().iter().filter(|event| event["name"] == "force").count() > 15);
}

#[test]
fn without_timestamps_the_profiler_says_so() {
    let mut driver = Driver::on(&no_gpu(), FLOCK);
    driver.key(Key::P);
    assert!(driver.harness.query_by_label_contains("has no timestamps").is_some());
}

#[test]
fn a_scene_is_saved_opened_and_dropped() {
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

    let mut driver = Driver::paused(FLOCK);
    driver.key(Key::D);
    driver.key(Key::G);
    let edited = driver.viewer().simulation.scene().clone();
    assert!(driver.number("driver.wander") > 0.0 && edited.get("view.cells") == Some(&true.into()));
    driver.click("Save");
    driver.enter_name("has spaces");
    assert_eq!(Scene::open(driver.folder.path().join("has spaces.toml")).unwrap(), edited);

    driver.key(Key::D);
    driver.click("Save");
    driver.enter_name("has spaces");
    assert!(driver.harness.query_by_label("Replace the file").is_some());
    driver.key(Key::Escape);
    driver.click("Open");
    driver.enter_name("has spaces.toml");
    assert_eq!(driver.viewer().simulation.scene(), &edited);

    for (name, text, notice) in
        [("dust.toml", DUST, ""), ("bad.toml", "rule.radus = 1", "bad.toml:1:6: `rule.radus` is not a key")]
    {
        let path = driver.folder.path().join(name);
        std::fs::write(&path, text).unwrap();
        driver.harness.input_mut().dropped_files.push(std::sync::Arc::new(Dropped(path)));
        driver.frames(2);
        assert!(driver.viewer().name() == "dust" && driver.notices().contains(notice), "{}", driver.notices());
    }
}

#[test]
fn a_screenshot_and_a_recording_are_finished_when_the_window_closes() {
    let mut driver = Driver::paused(FLOCK);
    driver.click("Screenshot");
    driver.click("Record");
    driver.enter_name("take.png");
    (0..3).for_each(|_| driver.key(Key::Period));
    let Driver { harness, folder } = driver;
    harness.into_state().close().unwrap();
    let mut names: Vec<_> = folder.path().read_dir().unwrap().map(|entry| entry.unwrap().file_name()).collect();
    names.sort();
    assert_eq!(names, ["scene-1.png", "take-00000.png", "take-00001.png", "take-00002.png"]);
    assert_eq!(Scene::open(folder.path().join("scene-1.png")).unwrap(), Scene::parse(FLOCK).unwrap());
}

#[test]
fn the_panels_hide_and_the_keys_are_listed() {
    let mut driver = Driver::paused(FLOCK);
    driver.key(Key::H);
    assert!(driver.harness.query_by_label("Reset").is_none());
    driver.key(Key::K);
    driver.frames(2);
    for (_, _, help) in super::action::shortcuts() {
        assert!(driver.harness.query_by_label(help).is_some(), "{help}");
    }
    driver.key(Key::Escape);
    driver.key(Key::H);
    assert!(driver.harness.query_by_label("Reset").is_some() && driver.harness.query_by_label("This list").is_none());
}

#[test]
fn a_step_that_overflows_pauses_and_says_why() {
    let mut driver = Driver::on(
        gpu(),
        "world.boundary = 'open'\nparticles.count = 9\nrule.kind = 'none'\nmotion.dt = 1\ncontainment = { strength = -1e12, radius = 0 }",
    );
    driver.frames(40);
    assert!(driver.viewer().paused && driver.notices().contains("is no longer finite"), "{}", driver.notices());
}
