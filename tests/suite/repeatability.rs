//! Checks that a scene gives bit-identical results, however its steps are scheduled.

use flockfield::{Clock, Profiler, Renderer, Simulation};

use crate::common::{Folder, Random, gpu, simulation};

const CUES: &str = "
    driver = { strength = -0.5, wander = 0.1, period = 25 }
    cue = [
        { step = 20, set = { rule.radius = 0.04, particles.count = 1100 } },
        { step = 50, over = 30, set = { motion.max_speed = 0.4 } },
        { step = 90, set = { particles.count = 1300 } },
    ]";
const SCENES: [&str; 3] = [
    "world.size = [0.4, 0.3]\nparticles.count = 1200\nmotion = { min_speed = 0.1, max_speed = 0.25 }",
    "world.size = [0.4, 0.3]\nparticles.count = 1200\nrule.kind = 'life'\nmotion = { max_speed = 0.25, friction = 0.75 }",
    "world = { size = [0.2, 0.2, 0.2], boundary = 'bounce' }\nparticles.count = 1200\nmotion = { min_speed = 0.1, max_speed = 0.25 }",
];

fn bits(simulation: &Simulation) -> Vec<[u32; 8]> {
    let bits = |p: flockfield::Particle| {
        let [x, y, z] = p.position.map(f32::to_bits);
        let [vx, vy, vz] = p.velocity.map(f32::to_bits);
        [p.id, p.species, x, y, z, vx, vy, vz]
    };
    simulation.particles().unwrap().into_iter().map(bits).collect()
}

/// Checks that `drive`, which must run 120 steps, gives the same bits as a plain run of 120 steps.
fn assert_same_bits(drive: impl Fn(&mut Simulation)) {
    for scene in SCENES.map(|scene| format!("{scene}{CUES}")) {
        let mut plain = simulation(&scene);
        let mut driven = simulation(&scene);
        plain.run(120).unwrap();
        drive(&mut driven);
        assert_eq!(driven.steps(), 120);
        assert_eq!(driven.elapsed(), plain.elapsed());
        assert!(bits(&driven) == bits(&plain), "{scene}");
    }
}

/// Runs frames of the given lengths, as a viewer at this `speed` would.
fn run_frames(simulation: &mut Simulation, speed: f64, seconds: impl IntoIterator<Item = f64>) {
    let mut clock = Clock::new(1.0 / 60.0);
    clock.set_speed(speed);
    for seconds in seconds {
        gpu().submit(|recorder| simulation.record(recorder, clock.tick(seconds))).unwrap();
    }
    assert!((clock.elapsed() - simulation.elapsed()).abs() < 1e-9);
    assert!(clock.dropped() == 0.0);
}

#[test]
fn two_runs_give_the_same_bits() {
    assert_same_bits(|simulation| simulation.run(120).unwrap());
}

#[test]
fn the_playback_speed_does_not_change_the_result() {
    assert_same_bits(|simulation| run_frames(simulation, 2.0, [1.0 / 60.0; 60]));
    assert_same_bits(|simulation| run_frames(simulation, 1.0, [1.0 / 60.0; 120]));
}

#[test]
fn irregular_frames_do_not_change_the_result() {
    let mut random = Random(3);
    let weights: Vec<_> = (0..130).map(|_| f64::from(random.unit()).powi(2)).collect();
    let total: f64 = weights.iter().sum();
    assert_same_bits(|simulation| run_frames(simulation, 1.0, weights.iter().map(|weight| 2.0 * weight / total)));
}

#[test]
fn one_profiled_submission_gives_the_same_bits() {
    assert_same_bits(|simulation| {
        let mut encoder = gpu().device().create_command_encoder(&Default::default());
        let mut profiler = Profiler::new(gpu());
        simulation.record(&mut flockfield::Recorder::new(&mut encoder, profiler.as_mut()), 120).unwrap();
        gpu().queue().submit([encoder.finish()]);
    });
}

#[test]
fn resuming_before_during_and_after_cues_gives_the_same_bits() {
    assert_same_bits(|simulation| {
        let folder = Folder::empty();
        for steps in [0, 20, 41, 59] {
            simulation.run(steps).unwrap();
            simulation.save(folder.path("snapshot")).unwrap();
            *simulation = Simulation::resume(gpu(), folder.path("snapshot")).unwrap();
        }
    });
}

#[test]
fn drawing_measuring_and_reading_do_not_change_the_result() {
    assert_same_bits(|simulation| {
        let mut renderer = Renderer::new(gpu(), [64, 48]).unwrap();
        simulation.set("view.links", 0.01).unwrap();
        simulation.set("view.cells", true).unwrap();
        for _ in 0..8 {
            simulation.run(15).unwrap();
            simulation.picture(&mut renderer).unwrap();
            simulation.summary().unwrap();
            simulation.particles().unwrap();
        }
    });
}

#[test]
fn another_seed_gives_other_bits() {
    assert!(bits(&simulation("seed = 1")) != bits(&simulation("seed = 2")));
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn a_million_particles_resume_to_the_same_bits() {
    for name in ["boids", "life"] {
        let folder = Folder::empty();
        let scene = flockfield::Scene::built_in(name).unwrap();
        let [mut plain, mut first] = [(); 2].map(|()| Simulation::new(gpu(), &scene).unwrap());
        plain.run(200).unwrap();
        first.run(77).unwrap();
        first.save(folder.path("snapshot")).unwrap();
        let mut second = Simulation::resume(gpu(), folder.path("snapshot")).unwrap();
        second.run(123).unwrap();
        let bits = [&plain, &second].map(bits);
        assert!(bits[0] == bits[1]);
        assert!(bits[0].iter().map(|particle| particle[0]).eq(0..1_000_000));
    }
}
