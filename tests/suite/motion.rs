//! Tests of the initial state, the limits on motion, and changes to a running world.

use flockfield::{Error, Particle, Scene, Simulation};

use crate::common::{Random, gpu, simulation};

fn speed(particle: &Particle) -> f32 {
    particle.velocity.iter().map(|v| v * v).sum::<f32>().sqrt()
}

#[test]
fn the_initial_state_follows_mulberry32() {
    assert_eq!(Random(42).bits(), 2_581_720_956);
    for (kind, size) in [
        ("life", &[7.3, 0.9][..]),
        ("life", &[1.1, 2.3, 3.7]),
        ("boids", &[105.0, 63.0]),
        ("circles", &[9.0, 8.0, 7.0]),
    ] {
        let types = if kind == "life" { "rule.types = 7" } else { "" };
        let scene = format!(
            "seed = 42\nworld.size = {size:?}\nrule.kind = '{kind}'\n{types}\nmotion = {{ min_speed = 0.1, max_speed = 0.25 }}"
        );
        let mut random = Random(42);
        let particles = simulation(&scene).particles().unwrap();
        assert_eq!(particles.len(), 10_000);
        for (particle, id) in particles.iter().zip(0..) {
            let position: Vec<f32> = size.iter().map(|side| random.unit() * side).collect();
            assert_eq!(particle.id, id);
            assert_eq!(&particle.position[..size.len()], &position[..]);
            let species = if kind == "life" { ((random.bits() >> 8) * 7) >> 24 } else { 0 };
            assert_eq!(particle.species, species);
            if kind == "boids" {
                let (y, x) = (std::f32::consts::TAU * random.unit()).sin_cos();
                assert!((particle.velocity[0] - 0.175 * x).hypot(particle.velocity[1] - 0.175 * y) < 0.175e-3);
            } else {
                assert_eq!(particle.velocity, [0.0; 3]);
            }
        }
    }
}

#[test]
fn headings_in_3d_cover_the_sphere_at_min_speed_if_there_is_no_max_speed() {
    let simulation = simulation("world.size = [1, 1, 1]\nmotion.min_speed = 0.5");
    let particles = simulation.particles().unwrap();
    assert!(particles.iter().all(|particle| (speed(particle) - 0.5).abs() < 1e-3));
    // On a sphere each component is uniform, so a quarter of them exceed half the speed.
    for axis in 0..3 {
        let steep = particles.iter().filter(|particle| particle.velocity[axis] > 0.25).count();
        assert!((2350..2650).contains(&steep), "{steep}");
    }
}

#[test]
fn speeds_stay_finite_and_clamped_under_very_strong_forces() {
    for matrix in ["[[0.9, 0.9], [0.9, 0.9]]", "[[-0.9, -0.9], [-0.9, -0.9]]", "[[0.9, -0.9], [0.9, -0.9]]"] {
        let mut simulation = simulation(&format!(
            "world.size = [0.25, 0.25]\nparticles.count = 1200\nmotion.max_speed = 0.25\nrule = {{ kind = 'life', strength = 100, matrix = {matrix} }}"
        ));
        let mut fastest = 0.0;
        for _ in 0..6 {
            simulation.run(20).unwrap();
            let particles = simulation.particles().unwrap();
            assert!(particles.iter().map(|particle| particle.id).eq(0..1200));
            assert!(particles.iter().all(|particle| speed(particle) <= 0.250_001));
            assert!(particles.iter().all(|particle| particle.position.iter().all(|x| (0.0..0.25).contains(x))));
            fastest = particles.iter().map(speed).fold(fastest, f32::max);
        }
        assert!(fastest > 0.2499, "the limit was never reached under {matrix}");
    }
}

#[test]
fn default_boids_flock() {
    let mut simulation =
        simulation("world.size = [0.25, 0.25]\nparticles.count = 1000\nmotion = { min_speed = 0.1, max_speed = 0.25 }");
    assert!(simulation.summary().unwrap().polarisation < 0.1);
    simulation.run(300).unwrap();
    assert!(simulation.summary().unwrap().polarisation > 0.9);
}

#[test]
fn resizing_the_world_wraps_every_particle_into_it() {
    for boundary in ["wrap", "bounce", "clamp"] {
        let mut simulation =
            simulation(&format!("world = {{ size = [3, 2], boundary = '{boundary}' }}\nparticles.count = 3000"));
        let before = simulation.particles().unwrap();
        simulation.set("world.size", [0.7, 2.5]).unwrap();
        for (old, new) in before.iter().zip(simulation.particles().unwrap()) {
            assert!((0.0..0.7).contains(&new.position[0]));
            assert!((new.position[0] - old.position[0] % 0.7).abs() < 1e-6);
            assert_eq!(new.id, old.id);
            assert_eq!(new.position[1], old.position[1]);
            assert_eq!(new.velocity, old.velocity);
        }
    }
}

#[test]
fn a_wrap_that_rounds_to_the_size_stays_inside() {
    let mut particle = Particle::new(0, [0.0, 0.5, 0.0]);
    particle.velocity = [-1e-12, 0.0, 0.0];
    let mut simulation =
        Simulation::with_particles(gpu(), &Scene::parse("world.size = [1, 1]").unwrap(), &[particle]).unwrap();
    simulation.run(1).unwrap();
    assert!((0.0..1.0).contains(&simulation.particles().unwrap()[0].position[0]));
}

#[test]
fn a_new_count_keeps_the_lowest_ids_and_adds_particles_from_the_initial_state() {
    let scene = |count| format!("world.size = [0.5, 0.5]\nparticles.count = {count}\nmotion.min_speed = 0.1");
    let mut running = simulation(&scene(900));
    running.run(10).unwrap();
    let before = running.particles().unwrap();
    running.set("particles.count", 300).unwrap();
    running.set("particles.count", 1000).unwrap();
    let after = running.particles().unwrap();
    assert_eq!(after[..300], before[..300]);
    assert_eq!(after[300..], simulation(&scene(1000)).particles().unwrap()[300..]);
    running.set("particles.count", 0).unwrap();
    running.run(2).unwrap();
    assert_eq!(running.summary().unwrap().particles, 0);
    assert_eq!(running.steps(), 12);
}

#[test]
fn a_callers_particles_keep_their_ids_and_are_validated() {
    let scene = Scene::parse("rule = { kind = 'life', types = 2 }").unwrap();
    let start = |particles: &[Particle]| Simulation::with_particles(gpu(), &scene, particles);
    let a = Particle::new(40, [0.1, 0.1, 0.0]);
    let mut b = Particle::new(7, [0.11, 0.1, 0.0]);
    let mut simulation = start(&[a, b]).unwrap();
    simulation.run(3).unwrap();
    simulation.set("particles.count", 4).unwrap();
    assert!(simulation.particles().unwrap().iter().map(|particle| particle.id).eq([7, 40, 41, 42]));
    assert!(start(&[a, a]).unwrap_err().to_string().contains("two particles have the id 40"));
    b.species = 2;
    assert!(start(&[a, b]).unwrap_err().to_string().contains("particle 7 has type 2"));
}

#[test]
fn a_particle_that_overflows_is_reported_with_its_step_and_id() {
    let mut fast = Particle::new(5, [0.0; 3]);
    fast.velocity = [1e32, 0.0, 0.0];
    let scene = Scene::parse("world.boundary = 'open'\nmotion.dt = 1e6").unwrap();
    let mut simulation = Simulation::with_particles(gpu(), &scene, &[Particle::new(0, [1.0, 1.0, 0.0]), fast]).unwrap();
    let error = simulation.run(9).unwrap_err();
    assert!(matches!(&error, Error::Step { step: 4, cause, .. } if cause.starts_with("particle 5 is")), "{error}");
    assert!(simulation.particles().is_err());
}
