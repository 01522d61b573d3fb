//! Opens the presets of other Particle Life apps, and compares one step with each app's own law.

use flockfield::{Particle, Scene, Simulation, Value};

use crate::common::{Folder, gpu, parse_csv, repo_path};

fn text_of(name: &str) -> String {
    std::fs::read_to_string(repo_path("tests/inputs/other-apps-files").join(name)).unwrap()
}

fn scene(text: &str) -> Scene {
    Scene::from_bytes("preset", text.as_bytes()).unwrap()
}

/// The velocities along x after one step, of a particle of type 0 at x = 100 and one of type 1 `distance` to its right.
fn pair_step(simulation: &mut Simulation, distance: f64) -> [f64; 2] {
    let mut right = Particle::new(1, [100.0 + distance as f32, 100.0, 0.0]);
    right.species = 1;
    simulation.set_particles(&[Particle::new(0, [100.0, 100.0, 0.0]), right]).unwrap();
    simulation.run(1).unwrap();
    let particles = simulation.particles().unwrap();
    [0, 1].map(|index| particles[index].velocity[0].into())
}

#[track_caller]
fn assert_follows(text: &str, law: impl Fn(f64) -> [f64; 2]) {
    let mut simulation = Simulation::new(gpu(), &scene(text)).unwrap();
    for distance in [2.0, 5.5, 9.0, 15.0, 22.0, 28.0, 35.0, 55.0, 65.0, 75.0] {
        let found = pair_step(&mut simulation, distance);
        let expected = law(distance);
        let is_close = |index: usize| (found[index] - expected[index]).abs() <= 1e-4 * expected[index].abs() + 1e-4;
        assert!(is_close(0) && is_close(1), "at {distance}: {found:?} is not {expected:?}");
    }
}

#[test]
fn lisyarus_saves_step_as_his_page_does() {
    let text = text_of("lisyarus.json");
    let force = |r: f64, [strength, radius, collision, reach]: [f64; 4]| {
        strength * (1.0 - r / radius).max(0.0) - collision * (1.0 - r / reach).max(0.0)
    };
    let velocity = |acceleration: f64| acceleration / 60.0 * (-10.0_f64 / 60.0).exp();
    assert_follows(&text, |r| [force(r, [-60.0, 30.0, 600.0, 8.0]), -force(r, [80.0, 24.0, 500.0, 6.0])].map(velocity));
    // Here one collision reaches further than its attraction, and the middle of the world at x = 128 pulls.
    let changed = text
        .replace("\"collisionRadius\": 8", "\"collisionRadius\": \"40\"")
        .replace("\"centralForce\": 0", "\"centralForce\": \"0.5\"");
    assert_follows(&changed, |r| {
        [force(r, [-60.0, 30.0, 600.0, 40.0]) + 14.0, -force(r, [80.0, 24.0, 500.0, 6.0]) + 0.5 * (28.0 - r)]
            .map(velocity)
    });
    let scene = scene(&text);
    assert_eq!(scene.settings().particles.counts, Some(vec![384, 128]));
    assert_eq!(scene.settings().world.size, [256.0, 192.0]);
    assert_eq!(scene.get("view.palette"), Some(&Value::from(["#ff331a", "#1a4dff"])));
}

#[test]
fn sandbox_science_presets_step_as_that_app_does() {
    let text = text_of("sandbox-science.json");
    let force = |r: f64, [height, min, max]: [f64; 3]| match r < min {
        true => r / min - 1.0,
        false => height * (1.0 - (2.0 * r - min - max).abs() / (max - min)).max(0.0),
    };
    let forces = |r| [force(r, [-0.4, 10.0, 50.0]), -force(r, [0.8, 20.0, 60.0])];
    assert_follows(&text, |r| forces(r).map(|force| 0.7 * force));
    let settings = r#""settings": {"species": 2, "numParticles": 500, "frictionFactor": 0.1, "forceFactor": 2, "extra": 1}, "colors""#;
    let with_settings = text.replace("\"colors\":", &format!("{settings}:"));
    assert_follows(&with_settings, |r| forces(r).map(|force| 1.8 * force));
    let scene = scene(&with_settings);
    assert_eq!((scene.title(), scene.settings().particles.count), ("Two colours", Some(500)));
    assert!(scene.get("about").unwrap().to_string().contains("`settings.extra` is not used"));
}

#[test]
fn hunar_models_have_a_constant_force_and_the_apps_damping() {
    let text = text_of("hunar-model");
    // Three types are present, so the app damps and moves a particle three times in a frame.
    let speed = |power: f64| 0.5 * power / 100.0 * (0.5 + 0.25 + 0.125) * 60.0;
    assert_follows(&text, |r| [if r < 60.0 { speed(-40.0) } else { 0.0 }, if r < 70.0 { -speed(30.0) } else { 0.0 }]);
    let settings = scene(&text).settings().clone();
    assert_eq!(settings.particles.counts, Some(vec![128, 64, 0, 192]));
    assert_eq!((settings.world.size, settings.motion.friction), (vec![1600.0, 900.0], 0.125));
}

#[test]
fn a_preset_runs_from_the_command_line_and_is_kept_by_a_link() {
    let names = ["hunar-model", "lisyarus.json", "sandbox-science.json", "pair.csv"];
    let paths = names.map(|name| format!("tests/inputs/other-apps-files/{name}"));
    let folder = Folder::empty().copy_from_repo(&paths.each_ref().map(String::as_str));
    for name in &names[..3] {
        folder.run(&format!("run {name} --set particles.from=pair.csv --steps 1 --state-out a.csv"));
        let (_, rows) = parse_csv(&folder.read("a.csv"));
        assert!(rows[0][3] < 0.0 && rows[1][3] != 0.0, "{name}: {rows:?}");
        let scene = Scene::open(folder.path(name)).unwrap();
        let linked = Scene::from_link(&scene.link().unwrap()).unwrap();
        assert!(
            scene.keys().iter().all(|info| info.key == "about" || scene.get(&info.key) == linked.get(&info.key)),
            "{name}"
        );
    }
}

#[test]
fn other_json_and_other_counts_of_numbers_are_refused_by_name() {
    for (text, message) in [
        (r#"{"name": "package"}"#.to_owned(), "neither `species`"),
        ("{\n\"species\": [,]}".to_owned(), "not valid JSON: expected value at line 2"),
        ("1 2 3".to_owned(), "it has 3 numbers, and a model of hunar4321's particle-life has 37"),
        (
            text_of("lisyarus.json").replace("\"radius\": 24", "\"radius\": \"far\""),
            "`species[1].forces[0].radius` is \"far\"",
        ),
        (
            text_of("sandbox-science.json").replace("[20, 16]", "[20]"),
            "`matrices.minRadius[1]` is [20], but must be a list of 2",
        ),
    ] {
        let error = Scene::from_bytes("preset", text.as_bytes()).unwrap_err().to_string();
        assert!(error.starts_with("preset: ") && error.contains(message), "{error}");
    }
}
