use glam::Vec2;
use tempfile::tempdir;

use super::assert_step_matches_reference;
use crate::formats::weights;
use crate::rule::RuleSettings;
use crate::rule::field::FieldRule;
use crate::testing::{gpu, simulation, small_field, small_field_file};
use crate::{Gpu, Scene, Simulation};

fn scene(weights: &str, more: &str) -> String {
    format!("particles.count = 700\nrule.kind = 'field'\nrule.weights = '{weights}'\n{more}")
}

/// The particles' positions, in the network's own coordinates.
fn positions(simulation: &Simulation) -> Vec<Vec2> {
    let RuleSettings::Field(field) = &simulation.settings().rule else { panic!("the scene has no field") };
    let placement =
        FieldRule::new(field, simulation.field_pair().unwrap().clone(), &simulation.settings().world.size).placement;
    simulation.particles().unwrap().iter().map(|particle| placement.to_frame(0, particle.position)).collect()
}

fn on_source(position: &Vec2) -> bool {
    (position.distance(small_field(1).source[0].centre) - 0.5).abs() < 1e-3
}

#[test]
fn swapping_weights_changes_the_motion_without_new_pipelines() {
    // This test uses its own device, because other tests also create pipelines.
    let folder = tempdir().unwrap();
    let gpu = Gpu::open().unwrap();
    let scene = scene(&small_field_file(folder.path(), 0), "rule.phase_spread = 0");
    let mut simulation = Simulation::new(&gpu, &Scene::parse(&scene).unwrap()).unwrap();
    simulation.run(1).unwrap();
    let pipelines = gpu.pipelines();
    let memory = gpu.memory();
    for seed in 1..=100 {
        let before = Vec2::from_slice(&simulation.particles().unwrap()[0].velocity);
        simulation.set("rule.weights", &*small_field_file(folder.path(), seed)).unwrap();
        assert_step_matches_reference(&mut simulation);
        assert!(
            before.distance(Vec2::from_slice(&simulation.particles().unwrap()[0].velocity)) > 0.01 * before.length()
        );
    }
    assert_eq!((gpu.pipelines(), gpu.memory()), (pipelines, memory));
}

#[test]
fn a_blend_is_the_network_between_two_and_a_sweep_moves_it() {
    let folder = tempdir().unwrap();
    let [first, second] = [1, 2].map(|seed| small_field_file(folder.path(), seed));
    let mut blend =
        simulation(&scene(&first, &format!("rule.phase_spread = 0\nrule.to_weights = '{second}'\nrule.sweep = 8")));
    for share in [0.0, 0.146, 0.5, 0.854, 1.0, 0.854] {
        assert!((blend.get("rule.blend").unwrap().as_number().unwrap() - share).abs() < 1e-3);
        assert_step_matches_reference(&mut blend);
    }
}

#[test]
fn particles_fly_and_rest_and_start_again_only_with_repeat() {
    let folder = tempdir().unwrap();
    for repeats in [true, false] {
        let keys = format!(
            "rule.phase_spread = 0\nrule.steps_per_cycle = 10\nrule.dwell_cycles = 0.5\nrule.repeat = {repeats}"
        );
        let mut flow = simulation(&scene(&small_field_file(folder.path(), 1), &keys));
        assert!(positions(&flow).iter().all(on_source));
        let frames: Vec<_> = (0..17).map(|_| flow.run(1).map(|()| positions(&flow)).unwrap()).collect();
        assert!(frames[8] != frames[9] && frames[9] == frames[14]);
        assert_eq!(frames[15], frames[if repeats { 0 } else { 9 }]);
    }
}

#[test]
fn with_phases_spread_a_quarter_are_in_flight_and_jitter_scatters_the_starts() {
    let folder = tempdir().unwrap();
    let file = small_field_file(folder.path(), 1);
    let mut flow = simulation(&scene(&file, "rule.steps_per_cycle = 8").replace("700", "16000"));
    flow.run(70).unwrap();
    let flying = flow.particles().unwrap().iter().filter(|particle| particle.velocity != [0.0; 3]).count();
    assert!((3600..4400).contains(&flying), "{flying}");

    let starts = positions(&simulation(&scene(&file, "rule.source_jitter = 0.02")));
    let squares = starts.iter().map(|start| (start.distance(small_field(1).source[0].centre) - 0.5).powi(2));
    assert!(((squares.sum::<f32>() / 700.0).sqrt() - 0.02).abs() < 0.002);
}

#[test]
fn a_bad_file_leaves_the_old_weights_running_and_says_why() {
    let folder = tempdir().unwrap();
    let good = small_field_file(folder.path(), 1);
    let bad = folder.path().join("bad.safetensors");
    let whole = weights::field::to_bytes(&small_field(2));
    let mut poisoned = small_field(2);
    poisoned.network.parameters[3] = f32::NAN;
    let mut other_kind = whole.clone();
    let kind = whole.windows(14).position(|text| text == br#""kind":"field""#).unwrap();
    other_kind[kind + 8..kind + 13].copy_from_slice(b"image");
    let mut expected = simulation(&scene(&good, ""));
    expected.run(5).unwrap();
    for (bytes, cause) in [
        (&whole[..whole.len() - 9], "half written"),
        (&weights::field::to_bytes(&poisoned), "must be finite"),
        (&other_kind, "of the kind `image`"),
        (b"PK\x03\x04", "pickle"),
    ] {
        std::fs::write(&bad, bytes).unwrap();
        let mut flow =
            simulation(&scene(&good, &format!("cue = [{{ step = 2, set.rule.weights = '{}' }}]", bad.display())));
        let error = flow.set("rule.weights", bad.to_str().unwrap()).unwrap_err().to_string();
        assert!(error.contains("bad.safetensors") && error.contains(cause), "{error}");
        flow.run(5).unwrap();
        let warning = format!("the cue at step 2: {error}; what was loaded before it runs on");
        assert_eq!(flow.take_warnings().iter().map(ToString::to_string).collect::<Vec<_>>(), [warning]);
        assert_eq!(flow.particles().unwrap(), expected.particles().unwrap());
    }
}

#[test]
fn a_snapshot_carries_the_weights_that_a_cue_swapped_in() {
    let folder = tempdir().unwrap();
    let [first, second] = [1, 2].map(|seed| small_field_file(folder.path(), seed));
    let mut flow = simulation(&scene(&first, &format!("cue = [{{ step = 3, set.rule.weights = '{second}' }}]")));
    flow.run(20).unwrap();
    assert_eq!(*flow.field_pair().unwrap().first, small_field(2));
    flow.save(folder.path().join("saved")).unwrap();
    [first, second].iter().try_for_each(std::fs::remove_file).unwrap();
    let mut resumed = Simulation::resume(gpu(), folder.path().join("saved")).unwrap();
    flow.run(20).and(resumed.run(20)).unwrap();
    assert_eq!(resumed.particles().unwrap(), flow.particles().unwrap());
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn ten_million_particles_fly() {
    let folder = tempdir().unwrap();
    let mut flow =
        simulation(&scene(&small_field_file(folder.path(), 1), "rule.phase_spread = 0").replace("700", "1e7"));
    flow.run(3).unwrap();
    assert_step_matches_reference(&mut flow);
}
