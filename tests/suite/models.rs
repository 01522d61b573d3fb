//! Fluids, Particle Lenia and nearest neighbours, against published results. `benches/models.py` draws the plots.

use flockfield::{Particle, Scene, Simulation};

use crate::common::{Random, gpu, repo_path, simulation};

fn fluid(radius: f64, sound_speed: f64, keys: &str) -> Simulation {
    simulation(&format!(
        "rule = {{ kind = 'fluid', radius = {radius}, sound_speed = {sound_speed} }}
         motion.dt = {}\nworld.boundary = 'bounce'\nforces.gravity = [0, -1]\nparticles.pattern = 'block'\n{keys}",
        0.2 * radius / sound_speed
    ))
}

#[test]
fn a_dam_breaks_as_martin_and_moyce_measured() {
    let mut dam = fluid(0.1, 20.0, "world.size = [6, 3]\nparticles.count = 1250\nparticles.block_width = 1");
    for (time, measured, in_f64) in [(1.19, 1.44, 1.58), (1.83, 2.11, 2.25), (2.51, 3.0, 3.13), (3.33, 4.11, 4.31)] {
        dam.run((time / 2.0_f64.sqrt() / 0.001).round() as u64 - dam.steps()).unwrap();
        let front = dam.particles().unwrap().iter().map(|particle| particle.position[0]).fold(0.0, f32::max) + 0.02;
        assert!((front / measured - 1.0).abs() < 0.13 && (front / in_f64 - 1.0).abs() < 0.02, "{front} at {time}");
    }
    assert!(dam.take_warnings().is_empty());
    dam.set("motion.dt", 0.002).unwrap();
    assert!(dam.take_warnings()[0].to_string().contains("only stable up to"));
}

#[test]
fn the_density_of_still_water_rises_with_depth() {
    let keys = "world.size = [0.625, 1.5]\nparticles.count = 1000\nparticles.block_width = 0.625\nforces.drag = 5";
    let mut column = fluid(0.0625, 10.0, keys);
    column.run(3200).unwrap();
    let (particles, attributes) = column.state().unwrap();
    let samples = particles.iter().zip(&attributes[0].values).map(|(particle, &density)| (particle.position, density));
    let inner: Vec<_> = samples.filter(|([x, y, _], _)| (0.1..0.525).contains(x) && (0.1..0.85).contains(y)).collect();
    let middle = inner.iter().map(|([_, y, _], _)| f64::from(*y)).sum::<f64>() / inner.len() as f64;
    let moment = |weight: &dyn Fn(f64, f64) -> f64| {
        inner.iter().map(|([_, y, _], density)| (f64::from(*y) - middle) * weight(f64::from(*y), *density)).sum::<f64>()
    };
    let slope = moment(&|_, density| density) / moment(&|y, _| y);
    assert!((slope * 100.0 + 1.0).abs() < 0.1 && column.summary().unwrap().mean_speed < 0.01, "{slope}");
}

fn creature(seed: u32) -> Vec<Particle> {
    let mut random = Random(seed);
    (0..200).map(|id| Particle::new(id, [14.0 + 12.0 * random.unit(), 14.0 + 12.0 * random.unit(), 0.0])).collect()
}

const LENIA: &str = "world = { size = [40, 40], boundary = 'open' }\nrule.kind = 'lenia'\nmotion.dt = 0.1";

#[test]
fn lenia_grows_its_default_creature() {
    let mut run = Simulation::with_particles(gpu(), &Scene::parse(LENIA).unwrap(), &creature(1)).unwrap();
    run.run(10_000).unwrap();
    let places: Vec<_> = run.particles().unwrap().iter().map(|particle| glam::Vec3::from(particle.position)).collect();
    let centre = places.iter().sum::<glam::Vec3>() / 200.0;
    let gyration = (places.iter().map(|place| place.distance_squared(centre)).sum::<f32>() / 200.0).sqrt();
    let field = run.attribute_means().unwrap()[0].1;
    assert!((0.56..0.6).contains(&field) && (6.05..6.45).contains(&gyration), "{field}, {gyration}");
}

#[test]
fn the_example_of_lenia_is_the_built_in_rule() {
    let example = Scene::open(repo_path("examples/rules/lenia.toml")).unwrap();
    let [own, built_in] = [example, Scene::parse(LENIA).unwrap()]
        .map(|scene| Simulation::with_particles(gpu(), &scene, &creature(2)).unwrap().rule_outputs().unwrap());
    assert!(own.as_flattened().iter().zip(built_in.as_flattened()).all(|(a, b)| (a - b).abs() < 1e-4));
    assert!(own.as_flattened().iter().any(|speed| *speed > 0.5));
}

#[test]
fn equally_near_neighbours_are_chosen_by_their_ids() {
    let scene =
        Scene::parse("rule = { nearest = 2, radius = 0.5, separation = 0, alignment = 0, cohesion = 1 }").unwrap();
    let around = [[0.25, 0.0], [0.0, 0.25], [-0.25, 0.0], [0.0, -0.25]];
    for turn in 0..4 {
        let offset = |id: usize| around[(id + turn) % 4];
        let ring = (0..4).map(|id| Particle::new(id as u32, [1.0 + offset(id)[0], 1.0 + offset(id)[1], 0.0]));
        let particles: Vec<_> = ring.chain([Particle::new(4, [1.0, 1.0, 0.0])]).collect();
        let pull = Simulation::with_particles(gpu(), &scene, &particles).unwrap().rule_outputs().unwrap()[4];
        assert_eq!(pull[..2], [0, 1].map(|axis| (offset(0)[axis] + offset(1)[axis]) / 2.0));
    }
}
