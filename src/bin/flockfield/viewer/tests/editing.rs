//! Undo and redo, obstacles, dropped pictures, and the order of sliders.

use super::*;

impl Driver {
    fn act(&mut self, action: Action) {
        self.harness.state_mut().actions.push(action);
        self.frames(2);
    }

    fn keys(&self) -> String {
        self.viewer().simulation.scene().to_string()
    }
}

#[test]
fn every_kind_of_change_is_undone_and_redone() {
    let mut driver = Driver::paused(&format!("{FLOCK}\nrule.cohesion = 3"));
    let mut versions = vec![driver.keys()];
    for action in [
        Action::set("rule.alignment", 2),
        Action::set("rule.kind", "life"),
        Action::NewSeed,
        Action::set("target.text", "Hi"),
        Action::ToggleDriver,
        Action::Begin(Box::new(Scene::parse(DUST).unwrap()), true),
        Action::set("view.zoom", 2),
    ] {
        driver.act(action);
        versions.push(driver.keys());
    }
    for version in versions.iter().rev().skip(1) {
        driver.act(Action::Undo);
        assert_eq!(driver.keys(), *version);
    }
    for version in &versions[1..] {
        driver.act(Action::Redo);
        assert_eq!(driver.keys(), *version);
    }
    assert_eq!(driver.notices(), "");
}

#[test]
fn a_drag_is_one_change() {
    let mut driver = Driver::paused(DUST);
    let before = driver.keys();
    driver.drag(PointerButton::Secondary, SPOT, SPOT + vec2(40.0, 0.0), 2);
    let between = driver.keys();
    driver.drag(PointerButton::Secondary, SPOT, SPOT + vec2(0.0, 40.0), 2);
    driver.click("Undo");
    assert!(driver.keys() == between && between != before);
    driver.click("Undo");
    assert_eq!(driver.keys(), before);
}

#[test]
fn obstacles_are_added_and_removed() {
    let mut driver = Driver::paused(DUST);
    for label in ["Gallery", "Obstacles", "Add a box", "Add text"] {
        driver.click(label);
    }
    assert_eq!(driver.viewer().simulation.settings().obstacles.len(), 2);
    assert!(
        driver
            .particles()
            .iter()
            .all(|particle| (particle.position[0] - 0.5).abs().max((particle.position[1] - 0.5).abs()) >= 0.1)
    );
    driver.click("Remove the last");
    assert_eq!((driver.viewer().simulation.settings().obstacles.len(), &*driver.notices()), (1, ""));
}

#[test]
fn a_dropped_picture_becomes_the_target() {
    let picture = concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/samples/sunset.jpg");
    for scene in [DUST.to_owned(), format!("{DUST}\ntarget.text = 'A'")] {
        let mut driver = Driver::on(&noop_gpu(), &scene);
        driver.drop_file(picture);
        driver.finish_preparing();
        assert_eq!(driver.viewer().simulation.get("target.image"), Some(&picture.into()));
    }
}

#[test]
fn a_picture_that_is_dropped_on_an_organism_trains_until_another_scene_opens() {
    let mut driver = Driver::on(&noop_gpu(), "rule = { kind = 'grow', weights = 'built-in:fish.safetensors' }");
    driver.drop_file(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/samples/butterfly.svg"));
    driver.frames(2);
    while driver.viewer().simulation.get("rule.weights") == Some(&"built-in:fish.safetensors".into()) {
        assert!(driver.viewer().growing.is_some(), "{}", driver.notices());
        driver.frames(1);
    }
    driver.drop_file(concat!(env!("CARGO_MANIFEST_DIR"), "/scenes/school.toml"));
    driver.frames(2);
    assert!(driver.viewer().growing.is_none());
}

#[test]
fn sliders_keep_the_order_of_their_file() {
    let text = "rule = { kind = 'wgsl', source = 'x' }\n[sliders]\nzeta = [0, 1]\nalpha = [0, 1]\nmu = [0, 1]";
    let saved = Scene::parse(text).unwrap().with(&[("rule.mu".to_owned(), 0.2.into())]).unwrap().to_string();
    let scene = Scene::parse(&saved).unwrap();
    let sliders = scene.keys().iter().filter(|info| info.help.starts_with("`params."));
    assert_eq!(sliders.map(|info| info.name()).collect::<Vec<_>>(), ["zeta", "alpha", "mu"]);
}

#[test]
fn a_pasted_link_with_code_waits_for_the_user_and_then_has_a_legend() {
    let source = "fn warm_act(me: Particle) { set_heat(3.0); } fn act(me: Particle) -> Vector { return Vector(); }";
    let keys = "name = 'Warm'\nparticles.count = 9\nattributes.heat = 'f32'\nview.colour = 'heat'";
    let link =
        Scene::parse(&format!("{keys}\nrule = {{ kind = 'wgsl', source = '{source}' }}")).unwrap().link().unwrap();
    let mut driver = Driver::on(gpu(), DUST);
    for (answer, runs) in [("Cancel", false), ("Run this code", true)] {
        driver.act(Action::Paste(link.clone()));
        driver.frames(4);
        assert_ne!(driver.viewer().name(), "Warm");
        driver.click(answer);
        assert_eq!(driver.viewer().name() == "Warm", runs);
    }
    driver.frames(30);
    assert!(driver.viewer().statistics.colour_range.is_some_and(|[low, high]| low < 3.0 && high > 3.0));
    assert_eq!(driver.viewer().timings.other_passes[0].0, "warm");
}
