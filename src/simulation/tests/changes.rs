//! Tests that a change is made completely, or not at all.

use crate::formats::weights;
use crate::nn::interaction::Architecture;
use crate::testing::{gpu, noisy_rule, noop_gpu, simulation};
use crate::{Scene, Simulation};

const DESIGN: Architecture = Architecture { axes: 2, types: 1, plain: false, gated: false };

#[test]
fn a_change_that_fails_beside_the_scene_leaves_the_scenes_own_particles_as_they_were() {
    let mut scene = Scene::parse("particles.count = 100\nbeside = { kind = 'learned', weights = 'side' }").unwrap();
    scene.add_file("side", weights::rule::to_bytes(&crate::nn::RuleModel::Spline(noisy_rule(DESIGN))));
    let tracks =
        crate::rule::replay::Recording { axes: 2, particles: 3_000_000, positions: vec![glam::DVec3::ONE; 9_000_000] };
    scene.add_file("long.npy", crate::formats::tracks::to_bytes(&tracks));
    let gpu = noop_gpu();
    let mut flock = Simulation::new(&gpu, &scene).unwrap();

    // The recording is too large for one buffer, which is only found when the second engine is made.
    let changes =
        [("particles.count", 200.into()), ("beside.kind", "tracks".into()), ("beside.tracks", "long.npy".into())];
    let error = gpu.submit(|recorder| flock.record_changes(recorder, changes)).unwrap_err();
    assert!(error.to_string().contains("recorded positions"), "{error}");
    assert_eq!(flock.engines().iter().map(|engine| engine.state().count).collect::<Vec<_>>(), [100, 100]);
    assert!(flock.current() == &scene && flock.scene() == &scene && flock.learned_engine().is_some());
}

#[test]
fn a_run_goes_on_bit_for_bit_after_a_change_that_failed() {
    let scene = "world.size = [0.3, 0.2]\nparticles.count = 300\nmotion.min_speed = 0.1";
    let mut tried = simulation(scene);
    let mut untouched = simulation(scene);
    let source = "fn act(me: Particle) -> vec4f { return vec4f(); }";
    let changes = [("particles.count", 400.into()), ("rule.kind", "wgsl".into()), ("rule.source", source.into())];
    // The recorder is submitted, so anything that the failed change had recorded would run.
    let outcome = gpu().submit(|recorder| Ok(tried.record_changes(recorder, changes))).unwrap();
    assert!(outcome.is_err());
    for flock in [&mut tried, &mut untouched] {
        flock.run(3).unwrap();
    }
    assert!(tried.particles().unwrap() == untouched.particles().unwrap() && tried.current() == untouched.current());
}
