//! Tests of births, deaths, and the forces outside the rule.

use std::f32::consts::TAU;

use glam::{Vec2, Vec3};

use super::assert_step_matches_reference;
use crate::engine::{Pointer, reference};
use crate::testing::{gpu, simulation};
use crate::{Particle, Simulation};

fn pool(count: u32, keys: &str) -> Simulation {
    simulation(&format!(
        "world = {{ size = [4, 2], boundary = 'open' }}\nparticles.count = {count}\nrule.kind = 'none'\n{keys}"
    ))
}

fn after(mut simulation: Simulation, steps: u64) -> Vec<Particle> {
    simulation.run(steps).unwrap();
    simulation.particles().unwrap()
}

/// Pearson's chi-squared statistic over 20 bins, for values that should be uniform in [0, 1). Its 99.9th percentile
/// is 44.
fn chi_squared(draws: impl Iterator<Item = f32>) -> f32 {
    let mut bins = [0.0; 20];
    draws.for_each(|draw| bins[((draw * 20.0) as usize).min(19)] += 1.0);
    let mean = bins.iter().sum::<f32>() / 20.0;
    bins.iter().map(|count| (count - mean).powi(2) / mean).sum()
}

#[test]
fn a_thrown_particle_follows_the_closed_form_of_the_step_and_dies_on_time() {
    let thrown = || {
        pool(
            5,
            "emitter = [{ burst = 1, direction = 60, spread = 0, speed = 3, life = 2.005 }]\nforces = { gravity = [0, -2], drag = 0.5 }",
        )
    };
    let dt = 1.0 / 60.0;
    let keeps = 1.0 - 0.5 / 60.0_f32;
    let steps = 100;
    let first = 3.0 * Vec2::from_angle(TAU / 6.0);
    let terminal = Vec2::new(0.0, -2.0) / 0.5;
    let velocity = terminal + (first - terminal) * keeps.powi(steps);
    let position = Vec2::new(2.0, 1.0)
        + dt * (terminal * steps as f32 + (first - terminal) * keeps * (1.0 - keeps.powi(steps)) / (1.0 - keeps));
    let [found] = after(thrown(), 1 + steps as u64)[..] else { panic!("there should be one") };
    assert!(Vec2::from_slice(&found.position).distance(position) < 1e-4, "{found:?}");
    assert!(Vec2::from_slice(&found.velocity).distance(velocity) < 1e-4, "{found:?}");
    assert!((found.life - (1.0 - 100.0 * dt / 2.005)).abs() < 1e-5);
    assert_eq!([121, 122].map(|steps| after(thrown(), steps).len()), [1, 0]);
}

#[test]
fn the_steady_population_is_the_rate_times_the_mean_life() {
    let mut fountain = pool(9000, "emitter = [{ rate = 10010, life = [0.2, 0.8] }]");
    fountain.run(50).unwrap();
    let counts = (0..10).map(|_| fountain.run(13).and_then(|()| fountain.summary()).unwrap().particles);
    assert!((f64::from(counts.sum::<u32>()) / 10.0 / 5005.0 - 1.0).abs() < 0.006);
    // Three seconds of births, with one id each.
    assert_eq!((fountain.particles().unwrap().last().unwrap().id + 1, fountain.dropped_births().unwrap()), (30_030, 0));
}

#[test]
fn a_burst_is_uniform_in_direction_and_speed() {
    let burst = "emitter = [{ burst = 20000, speed = [1, 2] }]";
    let turn = |particle: &Particle| particle.velocity[1].atan2(particle.velocity[0]) / TAU + 0.5;
    let flat = after(pool(20_000, burst), 1);
    assert!(chi_squared(flat.iter().map(turn)) < 44.0);
    assert!(chi_squared(flat.iter().map(|particle| Vec3::from(particle.velocity).length() - 1.0)) < 44.0);
    let scene = format!("world.size = [1, 1, 1]\nparticles.count = 20000\nrule.kind = 'none'\n{burst}");
    let solid = after(simulation(&scene), 1);
    for axis in 0..3 {
        let components = solid.iter().map(|particle| Vec3::from(particle.velocity).normalize()[axis] / 2.0 + 0.5);
        assert!(chi_squared(components) < 44.0);
    }
}

#[test]
fn each_emitter_shape_emits_uniformly_and_within_its_ranges() {
    let born = |keys| {
        after(
            pool(4000, &format!("emitter = [{{ burst = 4000, size = [2, 3], hue = [10, 20], spread = 10, {keys} }}]")),
            1,
        )
    };
    let line = born("shape = 'line', span = [2, 0]");
    assert!(chi_squared(line.iter().map(|particle| (particle.position[0] - 1.0) / 2.0)) < 44.0);
    for particle in &line {
        assert_eq!(particle.position[1], 1.0);
        assert!((2.0..3.0).contains(&particle.size));
        assert!((10.0..20.0).contains(&particle.hue));
        assert!(particle.velocity[0].abs() <= 0.177 * particle.velocity[1]);
    }
    let disc = born("shape = 'disc', radius = 0.5");
    let centre = Vec2::new(2.0, 1.0);
    let areas = disc.iter().map(|particle| 4.0 * Vec2::from_slice(&particle.position).distance_squared(centre));
    assert!(chi_squared(areas) < 44.0);
    let edges = born("shape = 'edges'");
    let on_sides = |axis: usize, side: f32| {
        edges.iter().filter(|particle| particle.position[axis].min(side - particle.position[axis]) < 1e-5).count()
    };
    assert!((on_sides(0, 4.0) + on_sides(1, 2.0) >= 4000) && on_sides(0, 4.0).abs_diff(1333) < 120);
}

#[test]
fn a_full_pool_drops_births_evenly_and_counts_them_until_it_grows() {
    let mut full = pool(1000, "emitter = [{ rate = 60000, life = 9, hue = 1 }, { rate = 180000, life = 9, hue = 2 }]");
    full.run(3).unwrap();
    assert_eq!(full.particles().unwrap().iter().filter(|particle| particle.hue == 1.0).count(), 250);
    assert_eq!(full.dropped_births().unwrap(), 11_000);
    let before = full.particles().unwrap();
    full.set("particles.count", 9000).unwrap();
    assert_eq!(full.particles().unwrap(), before);
    full.run(1).unwrap();
    assert_eq!((full.particles().unwrap().len(), full.dropped_births().unwrap()), (5000, 11_000));
    full.set("particles.count", 2000).unwrap();
    assert!(full.particles().unwrap().iter().map(|particle| particle.id).eq(0..2000));
}

#[test]
fn an_emitter_follows_the_pointer_and_inherits_its_velocity() {
    let mut spray = pool(100, "emitter = [{ rate = 60, speed = 0, follow = 'press', inherit = 0.5 }]");
    for (is_pressed, count) in [(false, 0), (true, 2)] {
        let pointer = Pointer { position: [1.0, 0.5, 0.0], velocity: [1.0, 0.0, 0.0], is_pressed };
        gpu()
            .submit(|recorder| {
                spray.set_pointer(recorder, Some(pointer));
                Ok(())
            })
            .unwrap();
        spray.run(2).unwrap();
        let all = spray.particles().unwrap();
        assert_eq!(all.len(), count);
        for particle in &all {
            assert_eq!(particle.velocity, [0.5, 0.0, 0.0]);
            assert!(Vec3::from(particle.position).distance(pointer.position.into()) < 0.02);
        }
    }
}

#[test]
fn emitted_particles_follow_a_rule_and_dead_ones_are_not_neighbours() {
    for rule in ["boids", "life"] {
        let mut flock = simulation(&format!(
            "world.size = [0.3, 0.3]\nparticles.count = 3000\nrule.kind = '{rule}'\nemitter = [{{ shape = 'disc', radius = 0.1, rate = 4000, life = [0.1, 0.4] }}]"
        ));
        flock.run(40).unwrap();
        assert_step_matches_reference(&mut flock);
        let all = flock.particles().unwrap();
        let world = flock.engine().setup().world;
        let pairs: usize = all.iter().map(|me| reference::neighbours(&world, 0.03125, me, &all).len()).sum();
        assert!((800..1200).contains(&all.len()));
        assert!((flock.summary().unwrap().neighbours - pairs as f64 / all.len() as f64).abs() < 0.01);
        assert_eq!(all.iter().map(|particle| particle.species).max(), Some(if rule == "life" { 5 } else { 0 }));
    }
}

#[test]
fn curl_noise_has_no_divergence_and_the_strength_that_was_asked_for() {
    let setup = pool(1, "forces.curl = 2").engine().setup().clone();
    let at = |x: f64, y: f64| {
        setup.forces.reference(7, [glam::dvec3(x, y, 0.0), Default::default(), Default::default()], |goal| goal)
    };
    let points = || (0..2000).map(|index| (f64::from(index) * 0.618, f64::from(index) * 0.0754));
    let divergence = |(x, y): (f64, f64)| at(x + 1e-5, y).x - at(x - 1e-5, y).x + at(x, y + 1e-5).y - at(x, y - 1e-5).y;
    assert!(points().all(|point| divergence(point).abs() < 1e-8));
    let mean_square = points().map(|(x, y)| at(x, y).length_squared()).sum::<f64>() / 2000.0;
    assert!((mean_square.sqrt() - 2.0).abs() < 0.1);
}

/// How many particles are in each half unit of x from 1 to 11, after the ten steps of a scene in `tests/inputs`.
fn counts_along_x(folder: &str, edit: impl Fn(String) -> String) -> [usize; 20] {
    let path = format!("{}/tests/inputs/{folder}/scene.toml", env!("CARGO_MANIFEST_DIR"));
    let mut stream = simulation(&edit(std::fs::read_to_string(path).unwrap()));
    stream.run(10).unwrap();
    let mut counts = [0; 20];
    for particle in stream.particles().unwrap() {
        counts[((2.0 * (particle.position[0] - 1.0)) as usize).min(19)] += 1;
    }
    counts
}

#[test]
fn a_stream_is_even_while_a_cue_moves_it_and_while_it_bursts() {
    for folder in ["cued-emitter-clumps", "stream-with-a-burst"] {
        let counts = counts_along_x(folder, |scene| scene);
        assert!(counts.iter().all(|count| (30..=70).contains(count)), "{folder}: {counts:?}");
    }
    let jump =
        counts_along_x("cued-emitter-clumps", |scene| scene.replace("step = 0", "step = 5").replace("over = 10", ""));
    assert_eq!([jump[0], jump[19]], [500, 500]);
}

#[test]
fn a_stream_that_a_cue_turns_is_an_even_fan_and_resumes_exactly() {
    let scene =
        "rule.kind = 'none'\nparticles.count = 2000\nemitter = [{ rate = 30000, speed = 1, direction = 0, spread = 0 }]
        cue = [{ step = 0, over = 4, ease = 'linear', set.emitter.1.direction = 80 }]";
    let mut whole = simulation(scene);
    whole.run(2).unwrap();
    let mut resumed = crate::Simulation::from_snapshot(whole.gpu(), &whole.snapshot().unwrap()).unwrap();
    whole.run(2).unwrap();
    resumed.run(2).unwrap();
    assert_eq!(resumed.particles().unwrap(), whole.particles().unwrap());
    let mut counts = [0; 16];
    for particle in whole.particles().unwrap() {
        counts[((particle.velocity[1].atan2(particle.velocity[0]).to_degrees() / 5.0) as usize).min(15)] += 1;
    }
    assert!(counts.iter().all(|count| (90..=160).contains(count)), "{counts:?}");
}
