//! Tests of the Particle Life editor, following, sharing and Discover.

use super::*;

const LIFE: &str = "world.size = [0.3, 0.3]\nparticles.count = 400\nmotion.friction = 0.8\nrule = { kind = 'life', matrix = [[0.5, -0.2], [0.1, 0.3]] }";

impl Driver {
    fn matrix(&self, key: &str) -> Vec<f64> {
        self.viewer().simulation.get(key).map(flockfield::Value::numbers).unwrap_or_default()
    }

    fn drag_entry(&mut self, label: &str) {
        let centre = self.harness.get_by_label(label).rect().center();
        self.drag(PointerButton::Primary, centre, centre - vec2(0.0, 40.0), 3);
    }

    pub(super) fn paste(&mut self, text: &str) {
        self.harness.event(Event::Paste(text.to_owned()));
        self.frames(3);
    }
}

#[test]
fn the_matrix_is_dragged_generated_pasted_and_undone() {
    let mut driver = Driver::paused(LIFE);
    driver.drag_entry("Type 0 toward type 1");
    assert_eq!(driver.matrix("rule.matrix"), [0.5, 0.3, 0.1, 0.3]);
    driver.click("symmetric");
    let symmetric = driver.matrix("rule.matrix");
    assert_eq!(symmetric[1], symmetric[2]);
    driver.paste("1\t0,5\t0\r\n0\t1\t0\r\n-1\t0\t1\r\n");
    assert_eq!((driver.number("rule.types"), driver.matrix("rule.matrix")[1]), (3.0, 0.5));
    driver.paste("1 2 3");
    assert!(driver.notices().contains("neither a link nor a matrix"));
    (0..3).for_each(|_| driver.click("Undo"));
    assert_eq!(driver.matrix("rule.matrix"), [0.5, -0.2, 0.1, 0.3]);
    (0..2).for_each(|_| driver.click("Redo"));
    assert_eq!(driver.matrix("rule.matrix"), symmetric);

    driver.click("Radius");
    driver.drag_entry("Type 1 toward type 0");
    let radii = driver.matrix("rule.radii");
    assert!(radii[2] > 0.04 && radii[0] == 0.03125 && driver.number("rule.radius") == radii[2], "{radii:?}");
}

#[test]
fn the_brush_paints_a_type() {
    let mut driver = Driver::paused(LIFE);
    driver.harness.state_mut().pointer.species = 1;
    driver.harness.state_mut().pointer.radius = 150.0;
    assert!(driver.under_brush().iter().any(|particle| particle.species == 0));
    driver.key(Key::T);
    driver.drag(PointerButton::Primary, SPOT, SPOT, 2);
    assert!(
        driver.under_brush().iter().all(|particle| particle.species == 1)
            && driver.particles().iter().any(|particle| particle.species == 0)
    );
}

#[test]
fn the_camera_follows_a_cluster_across_the_edge_of_the_world() {
    let mut driver = Driver::on(gpu(), "world.size = [1, 1]\nrule.kind = 'none'");
    let cluster: Vec<_> = (0..9)
        .map(|id| {
            let mut particle = Particle::new(id, [0.6 + 0.002 * id as f32, 0.4, 0.0]);
            particle.velocity = [0.6, 0.0, 0.0];
            particle
        })
        .collect();
    driver.harness.state_mut().simulation =
        flockfield::Simulation::with_particles(gpu(), driver.viewer().simulation.scene(), &cluster).unwrap();
    driver.harness.state_mut().actions.push(Action::Follow(Some((glam::vec3(0.6, 0.41, 0.0), 0.08))));
    driver.frames(70);
    let middle = glam::Vec3::from(driver.particles()[4].position);
    let centre = glam::DVec3::from(driver.viewer().simulation.settings().view.centre).as_vec3();
    assert!(middle.x < 0.5 && centre.distance(middle) < 0.01, "{middle} {:?}", driver.camera());
}

#[test]
fn a_shared_link_opens_when_it_is_pasted() {
    let mut driver = Driver::paused(LIFE);
    driver.harness.state_mut().actions.push(Action::Share);
    driver.harness.state_mut().advance(0.0, [8, 8]).unwrap();
    let mut other = Driver::paused(FLOCK);
    other.paste(&format!("https://example.org/#{}", driver.viewer().copied.as_ref().unwrap()));
    assert_eq!(other.viewer().simulation.scene(), driver.viewer().simulation.scene());
}

#[test]
fn discover_shows_finds_that_replay_and_grow() {
    let mut driver = Driver::paused(LIFE);
    driver.key(Key::O);
    driver.harness.state_mut().actions.push(Action::Discover(Some(1)));
    while driver.viewer().discovery.finds.is_empty() {
        driver.frames(1);
        assert_eq!(driver.notices(), "");
    }
    driver.frames(3);
    driver.click("Find 1");
    let found = driver.matrix("rule.matrix");
    let count = driver.number("particles.count");
    assert!(driver.viewer().name() == "Find 1" && driver.viewer().panels.dialog.is_none());
    driver.key(Key::O);
    driver.frames(3);
    driver.harness.get_by_label("Grow").click();
    driver.frames(4);
    driver.finish_preparing();
    let full = &driver.viewer().fitted.as_ref().unwrap().full;
    assert_eq!(full.get("particles.count"), Some(&1_000_000.into()));
    assert_eq!(driver.number("rebirth.chance"), flockfield::settings::Rebirth::DEFAULT_CHANCE);
    assert!(driver.matrix("rule.matrix") == found && driver.number("particles.count") >= count.max(2000.0));
}
