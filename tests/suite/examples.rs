//! Runs the examples, which check their own results. `window.rs` runs the example that needs a window.

use flockfield::{Scene, Simulation};

use crate::common::{example, gpu, repo_path};

#[test]
fn every_example_runs() {
    let paths = repo_path("examples").read_dir().unwrap().map(|entry| entry.unwrap().path());
    let names: Vec<_> = paths
        .filter(|path| path.extension() == Some("rs".as_ref()))
        .map(|path| path.file_stem().unwrap().to_str().unwrap().to_owned())
        .collect();
    assert!(names.len() >= 7);
    for name in names.iter().filter(|name| *name != "window") {
        let output = example(name).output().unwrap();
        assert!(output.status.success(), "{name}: {output:?}");
        assert!(!output.stdout.is_empty(), "{name}: {output:?}");
    }
    // The first example must stay short.
    assert!(std::fs::read_to_string(repo_path("examples/flock.rs")).unwrap().lines().count() < 25);
}

#[test]
fn every_example_rule_moves_its_particles() {
    for name in ["starter", "boids", "couzin", "predator"] {
        let scene = Scene::open(repo_path(&format!("examples/rules/{name}.toml"))).unwrap().scaled_down(1200).unwrap();
        let mut simulation = Simulation::new(gpu(), &scene).unwrap();
        simulation.run(40).unwrap();
        let summary = simulation.summary().unwrap();
        assert!(summary.mean_speed > 0.04, "{name}: {summary:?}");
        assert!(summary.neighbours > 1.0, "{name}: {summary:?}");
    }
}

#[test]
fn couzins_zones_give_a_school_when_alignment_reaches_far() {
    let polarisation = |orientation: f64| {
        let mut scene = Scene::open(repo_path("examples/rules/couzin.toml")).unwrap().scaled_down(100).unwrap();
        scene.set_all([("rule.orientation", orientation.into()), ("containment.strength", 0.into())]).unwrap();
        let mut simulation = Simulation::new(gpu(), &scene).unwrap();
        simulation.run(600).and_then(|()| simulation.summary()).unwrap().polarisation
    };
    assert!(polarisation(0.0) < 0.4);
    assert!(polarisation(12.0) > 0.8);
}
