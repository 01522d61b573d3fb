//! Files that one release wrote must open in every later release.
//! The samples in `tests/formats` never change.

use flockfield::{NeuralField, Scene, Simulation, Value};

use crate::common::{Folder, gpu, parse_csv, repo_path};

fn sample(name: &str) -> std::path::PathBuf {
    repo_path("tests/formats").join(name)
}

#[test]
fn the_scene_opens_from_its_file_its_picture_and_its_link() {
    let scene = Scene::open(sample("scene-1.toml")).unwrap();
    assert_eq!([scene.get("particles.count"), scene.get("rule.radius")], [Some(&30.into()), Some(&0.04.into())]);
    assert_eq!(Scene::open(sample("picture-1.png")).unwrap(), scene);
    let links = std::fs::read_to_string(sample("link-1.txt")).unwrap();
    let [deflated, plain] = [0, 1].map(|line| Scene::from_link(links.lines().nth(line).unwrap()).unwrap());
    assert_eq!(deflated, scene);
    assert_eq!(plain.get("name"), Some(&"Worms".into()));
    assert_eq!(
        plain.get("rule.matrix").unwrap().as_list().unwrap()[0],
        Value::from([0.69, 0.53, -0.92, -0.4, -0.68, 0.49])
    );
}

#[test]
fn every_kind_of_snapshot_resumes() {
    for (kind, count) in [("life", 30), ("field", 20), ("beside", 20), ("tracks", 20), ("wgsl", 20)] {
        let mut simulation = Simulation::resume(gpu(), sample(&format!("{kind}-1.flock"))).unwrap();
        let before = simulation.particles().unwrap();
        assert_eq!(simulation.steps(), 4, "{kind}");
        assert_eq!(before.len(), count, "{kind}");
        simulation.run(1).unwrap();
        assert_ne!(simulation.particles().unwrap(), before, "{kind}");
    }
    assert_eq!(Simulation::resume(gpu(), sample("wgsl-1.flock")).unwrap().dropped_births().unwrap(), 20);
}

#[test]
fn the_states_hold_the_particles_of_the_snapshot() {
    let particles = Simulation::resume(gpu(), sample("life-1.flock")).unwrap().particles().unwrap();
    assert_eq!(parse_csv(&std::fs::read(sample("state.csv")).unwrap()).1[29][1] as f32, particles[29].position[0]);
    for name in ["state.csv", "state.npy"] {
        let mut scene = Scene::open(sample("scene-1.toml")).unwrap();
        scene.set("particles.from", sample(name).to_str().unwrap()).unwrap();
        assert_eq!(Simulation::new(gpu(), &scene).unwrap().particles().unwrap(), particles, "{name}");
    }
}

#[test]
fn the_weights_still_do_what_they_were_trained_to() {
    let field = NeuralField::open(sample("field-1.safetensors")).unwrap();
    for start in field.starts(20) {
        let fly = |[x, y]: [f32; 2], step: u8| {
            let [vx, vy] = field.velocity([x, y], f32::from(step) / 50.0);
            [x + vx / 50.0, y + vy / 50.0]
        };
        // The field was trained on the outline of an I, which is a rectangle.
        let [x, y] = (0..50).fold(start, fly);
        assert!((x.abs() - 0.0677).max(y.abs() - 0.5).abs() < 0.02, "{x} {y}");
    }
    let flock = "world.size = [0.2, 0.2]\nparticles.count = 700\nmotion = { min_speed = 0.1, max_speed = 0.25 }";
    let learned =
        format!("{flock}\nrule = {{ kind = 'learned', weights = '{}' }}", sample("rule-1.safetensors").display());
    let [written, learned] =
        [flock, &learned].map(|scene| crate::common::simulation(scene).rule_outputs().unwrap().concat());
    let error: f32 = written.iter().zip(learned).map(|(a, b)| (a - b).powi(2)).sum();
    assert!(error < 0.01_f32.powi(2) * written.iter().map(|a| a * a).sum::<f32>());
}

#[test]
fn the_shard_merges() {
    let report =
        Folder::empty().copy_from_repo(&["tests/formats/shard-0-of-1.json"]).run_json("sweep --merge . -o out");
    assert_eq!(report["key"], "rule.core");
    assert_eq!(report["points"][1]["value"], 0.4);
}

/// Scenes and links leave defaults out, so a changed default would change what they mean.
#[test]
fn the_defaults_are_frozen() {
    let frozen: serde_json::Value = serde_json::from_slice(&std::fs::read(sample("defaults-1.json")).unwrap()).unwrap();
    for (scene, defaults) in frozen.as_object().unwrap() {
        let now = Folder::with_files(&[("scene.toml", scene)]).run_json("info scene.toml");
        for (key, value) in defaults.as_object().unwrap() {
            assert_eq!(now.get(key), Some(value), "{key} in {scene}");
        }
    }
}
