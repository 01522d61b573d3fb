mod changes;
mod emitters;
mod fields;
mod learned;
mod measures;
mod rebirth;
mod rules;

use crate::analysis::Summariser;
use crate::engine::reference;
use crate::testing::{gpu, noop_gpu, rules, simulation};
use crate::{Particle, Renderer, Scene, Simulation};

const BOUNDARIES: [&str; 4] = ["wrap", "open", "bounce", "clamp"];

/// Runs one step, and compares every particle with the CPU reference.
#[track_caller]
pub(super) fn assert_step_matches_reference(simulation: &mut Simulation) {
    let before = simulation.particles().unwrap();
    let steps = simulation.steps();
    let setup = simulation.engine().setup().clone();
    simulation.run(1).unwrap();
    let after = simulation.particles().unwrap();
    assert!(before != after, "nothing moved in\n{}", simulation.scene());
    let error = reference::compare(&setup, steps, &before, &after, 1).unwrap();
    let slack = if simulation.field_pair().is_some() && gpu().has_matrix_units() { 100.0 } else { 1.0 };
    assert!(error.velocity < 1e-4 * slack && error.position < 1e-5 * slack, "{error:?} in\n{}", simulation.scene());
}

#[test]
fn every_rule_matches_its_reference_in_every_world() {
    let folder = tempfile::tempdir().unwrap();
    for (axes, size) in [(2, "[0.31, 0.23]"), (3, "[0.17, 0.13, 0.19]")] {
        for rule in rules(folder.path(), axes) {
            for boundary in BOUNDARIES {
                let mut simulation = simulation(&format!(
                    "world = {{ size = {size}, boundary = '{boundary}' }}
                     particles.count = 700
                     {rule}
                     motion = {{ min_speed = 0.02, max_speed = 0.3, friction = 0.95, dt = 0.05 }}
                     containment = {{ strength = 0.7, radius = 0.1 }}
                     driver = {{ strength = -0.9, wander = 0.3, period = 3 }}
                     forces = {{ gravity = {size}, wind = {size}, wind_period = 0.4, drag = 0.3, curl = 0.5, curl_drift = {size} }}
                     attractor = [{{ strength = 0.01, least_distance = 0.05 }}, {{ strength = -0.02, follow = true }}]"
                ));
                assert_step_matches_reference(&mut simulation);
                simulation.run(6).unwrap();
                assert_step_matches_reference(&mut simulation);
            }
        }
    }
}

#[test]
fn the_comparison_with_the_reference_fails_on_a_nan_or_on_nothing_to_compare() {
    let mut flock = simulation("world.size = [0.2, 0.2]\nparticles.count = 50\nmotion.min_speed = 0.1");
    let before = flock.particles().unwrap();
    flock.run(1).unwrap();
    let after = flock.particles().unwrap();
    let compare =
        |before: &[Particle], after: &[Particle]| reference::compare(flock.engine().setup(), 0, before, after, 1);
    let spoiled = |particles: &[Particle]| {
        let mut particles = particles.to_vec();
        particles[7].velocity[0] = f32::NAN;
        particles
    };
    assert!(compare(&before, &after).unwrap().velocity < 1e-4);
    assert!(compare(&before, &spoiled(&after)).unwrap_err().to_string().contains("particle 7 is not finite"));
    assert!(compare(&spoiled(&before), &after).unwrap_err().to_string().contains("is not finite"));
    assert!(compare(&before, &[]).is_err());

    let own = simulation(
        "particles.count = 50\nrule = { kind = 'wgsl', source = 'fn act(me: Particle) -> Vector { return Vector(); }' }",
    );
    let error = reference::compare(own.engine().setup(), 0, &before, &after, 1).unwrap_err();
    assert!(error.to_string().contains("has no CPU reference"), "{error}");
}

#[test]
fn the_size_of_a_cell_never_changes_the_neighbours() {
    for cell in [0.125, 0.33, 1.0, 2.5, 8.0] {
        for size in ["[0.4, 0.3]", "[0.05, 0.9]", "[0.15, 0.2, 0.11]"] {
            let scene =
                format!("world.size = {size}\nparticles.count = 900\nmotion.min_speed = 0.1\ngrid.cell = {cell}");
            assert_step_matches_reference(&mut simulation(&scene));
        }
    }
}

#[test]
fn a_3d_span_too_long_for_one_queue_entry_is_visited_completely() {
    let world = "world = { size = [0.05, 0.01, 0.01], boundary = 'open' }";
    assert_step_matches_reference(&mut simulation(&format!("{world}\nparticles.count = 2500\nmotion.min_speed = 0.1")));
}

#[test]
fn life_tells_256_types_apart() {
    let mut simulation =
        simulation("world.size = [0.3, 0.3]\nparticles.count = 2000\nrule = { kind = 'life', types = 256 }");
    assert_eq!(simulation.particles().unwrap().iter().map(|particle| particle.species).max(), Some(255));
    assert_step_matches_reference(&mut simulation);
}

#[test]
fn a_step_longer_than_the_world_bounces_many_times() {
    let scene = "world = { size = [0.1, 0.13], boundary = 'bounce' }\nrule.kind = 'none'\nparticles.count = 500
                 motion = { min_speed = 0.45, dt = 1 }";
    assert_step_matches_reference(&mut simulation(scene));
}

#[test]
fn changes_to_a_running_scene_reach_the_step() {
    let mut simulation = simulation("world.size = [0.4, 0.4]\nparticles.count = 900\nmotion.min_speed = 0.1");
    let mut neighbours = Vec::new();
    let changes: [(&str, crate::Value); 8] = [
        ("rule.cohesion", 90.into()),
        ("rule.radius", 0.09.into()),
        ("rule.radius", 0.01.into()),
        ("rule.kind", "life".into()),
        ("rule.matrix", [[0.5, -1.0], [1.0, 0.2]].into()),
        ("particles.count", 1200.into()),
        ("rule.matrix", [[-0.7]].into()),
        ("world.boundary", "bounce".into()),
    ];
    for (key, value) in changes {
        simulation.set(key, value).unwrap();
        assert_step_matches_reference(&mut simulation);
        neighbours.push(simulation.summary().unwrap().neighbours);
    }
    assert!(neighbours[1] > 6.0 * neighbours[0] && neighbours[2] < neighbours[0] / 4.0, "{neighbours:?}");
}

#[test]
fn a_new_number_of_types_assigns_them_as_in_the_initial_state() {
    let mut flock = simulation("particles.count = 300");
    flock.set("rule.kind", "life").unwrap();
    let types = |simulation: &Simulation| {
        simulation.particles().unwrap().iter().map(|particle| particle.species).collect::<Vec<_>>()
    };
    assert_eq!(types(&flock), types(&simulation("particles.count = 300\nrule.kind = 'life'")));
}

#[test]
fn the_summary_matches_the_particles() {
    for size in ["[0.5, 0.3]", "[0.2, 0.15, 0.1]"] {
        let mut simulation =
            simulation(&format!("world.size = {size}\nparticles.count = 1500\nmotion.min_speed = 0.1"));
        simulation.run(30).unwrap();
        let summary = simulation.summary().unwrap();
        let all = simulation.particles().unwrap();
        let mean = |of: &dyn Fn(&Particle) -> f64| all.iter().map(of).sum::<f64>() / 1500.0;
        let world = simulation.engine().setup().world;
        let heading = all.iter().map(|particle| reference::velocity(particle).normalize()).sum::<glam::DVec3>();
        assert_eq!(summary.particles, 1500);
        assert!(
            (summary.neighbours - mean(&|me| reference::neighbours(&world, 0.03125, me, &all).len() as f64)).abs()
                < 2e-3
        );
        assert!((summary.mean_speed - mean(&|me| reference::velocity(me).length())).abs() < 1e-6);
        assert!((summary.polarisation - heading.length() / 1500.0).abs() < 1e-5);
    }
}

/// wgpu panics at any validation error on a device that has no handler.
#[test]
fn every_shader_is_valid_and_a_million_particles_fit_the_default_limits() {
    let gpu = noop_gpu();
    let mut renderer = Renderer::new(&gpu, [1920, 1080]).unwrap();
    let folder = tempfile::tempdir().unwrap();
    for (size, boundary) in [("[9, 5]", "wrap"), ("[9, 5]", "open"), ("[3, 3, 3]", "wrap"), ("[3, 3, 3]", "clamp")] {
        for rule in rules(folder.path(), size.split(',').count()) {
            let scene = format!(
                "world = {{ size = {size}, boundary = '{boundary}' }}\nparticles.count = 1e6\n{rule}
                 view = {{ outline = true, cells = true }}
                 cue = [{{ step = 1, set = {{ particles.count = 999999, view.links = 0.01 }} }}]"
            );
            let mut simulation = Simulation::new(&gpu, &Scene::parse(&scene).unwrap()).unwrap();
            let work = gpu.submit(|recorder| {
                simulation.draw(recorder, &mut renderer)?;
                simulation.record(recorder, 2)?;
                simulation.draw(recorder, &mut renderer)?;
                Summariser::default().record(recorder, simulation.engine())
            });
            assert!(work.is_ok(), "{work:?}");
        }
    }
}

#[test]
fn too_many_particles_give_an_error_with_the_maximum() {
    let error = Simulation::new(&noop_gpu(), &Scene::parse("particles.count = 9e6").unwrap()).unwrap_err();
    assert!(error.is_bad_input() && error.to_string().contains("the most is 8,388,604"), "{error}");
}

#[test]
fn a_boid_takes_at_most_96_bytes_and_steps_allocate_nothing() {
    for size in ["[7.3, 7.3]", "[1e5, 1e5]", "[1.3, 1.3, 1.3]", "[900, 900, 900]"] {
        let gpu = noop_gpu();
        let scene = Scene::parse(&format!("world.size = {size}\nparticles.count = 1e6")).unwrap();
        let mut simulation = Simulation::new(&gpu, &scene).unwrap();
        let memory = gpu.memory();
        assert!((64_000_000..=96_000_000).contains(&memory), "{memory} bytes in {size}");
        gpu.submit(|recorder| simulation.record(recorder, 50)).unwrap();
        assert_eq!(gpu.memory(), memory);
    }
}

/// One particle sees a ring of 70,000, across the seam of a world that is too small to divide.
/// Mesa's software driver gives up after 65,535.
#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn a_crowd_beyond_the_software_drivers_loop_limit_is_right_or_refused() {
    let scene = Scene::parse("world.size = [2.5, 2.5]\nrule.radius = 1").unwrap();
    let ring = (1..=70_000).map(|id| {
        let (y, x) = (id as f32 * 2.399_963).sin_cos();
        Particle { velocity: [1.0, 0.5 + y, 0.0], ..Particle::new(id, [1.0 + 0.99 * x, 1.0 + 0.99 * y, 0.0]) }
    });
    let before: Vec<_> = std::iter::once(Particle::new(0, [1.0, 1.0, 0.0])).chain(ring).collect();
    let mut simulation = Simulation::with_particles(gpu(), &scene, &before).unwrap();
    match simulation.run(1) {
        Ok(()) => {
            let error =
                reference::compare(simulation.engine().setup(), 0, &before, &simulation.particles().unwrap(), 5000)
                    .unwrap();
            assert!(error.velocity < 1e-3, "{error:?}");
        }
        Err(error) => assert!(
            gpu().is_software() && error.to_string().contains("step 1: a particle has more neighbours"),
            "{error}"
        ),
    }
}

#[test]
fn the_probe_for_cut_loops_fires_exactly_when_a_loop_was_cut() {
    let text = "@group(0) @binding(0) var<storage, read_write> io: array<u32>;
        @compute @workgroup_size(1) fn main() {
            var made = 0u;
            while made < io[0] { made += io[1]; }
            io[2] = made;
            io[3] = u32(loops_were_cut_short());
        }";
    let shader = crate::gpu::Shader::new().with(crate::gpu::Source { name: "test".into(), text: text.into() });
    for iterations in [10, 5_000, 200_000] {
        let io = gpu().buffer_of("io", &[iterations, 1, 0, 0]);
        let dispatch = gpu().dispatch(&shader, "main", &[("io", &io)], 1).unwrap();
        crate::testing::run(gpu(), &dispatch);
        let result = gpu().read::<u32>(&io, 4).unwrap();
        assert_eq!(result[3] == 1, result[2] != iterations, "{result:?}");
    }
}

#[test]
fn a_text_that_cannot_be_drawn_names_its_scene_and_its_key() {
    for (text, key) in [
        ("target.text = ' '", "target.text"),
        ("[[obstacle]]\nshape = 'circle'\n[[obstacle]]\ntext = ' '", "obstacle.2.text"),
        ("rule = { kind = 'field', text = ' ' }", "rule.text"),
    ] {
        let error = Simulation::new(gpu(), &Scene::parse_as(text, "blank.toml").unwrap()).unwrap_err();
        assert_eq!(error.key(), Some(key));
        assert_eq!(error.to_string(), format!("blank.toml: `{key}` cannot be drawn: there is nothing visible in it"));
    }
}
