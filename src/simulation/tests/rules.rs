//! Tests of Particle Life's per-pair settings, of users' WGSL rules, and of learned rules.

use glam::Vec3;

use super::assert_step_matches_reference;
use crate::engine::reference;
use crate::nn::interaction::Architecture;
use crate::rule::ReferenceStep;
use crate::testing::{gpu, rough_rule_file, simulation};
use crate::{Particle, Scene, Simulation, Value};

const SMALL: &str = "world.size = [0.3, 0.2]\nparticles.count = 600\nmotion = { min_speed = 0.1, max_speed = 0.25 }";
const BOIDS: &str = include_str!("../../../tests/formats/boids-1.wgsl");
const FLAT_BOIDS: &str = include_str!("../../../examples/rules/boids.wgsl");
const BOIDS_KEYS: &str = "rule.separation = 0.003125\nrule.alignment = 12\nrule.cohesion = 16
    sliders = { separation = [0, 1], alignment = [0, 24], cohesion = [0, 60] }";

fn user(source: &str, keys: &str) -> crate::Result<Simulation> {
    Simulation::new(
        gpu(),
        &Scene::parse(&format!("{SMALL}\nrule.kind = 'wgsl'\nrule.source = {}\n{keys}", Value::from(source)))?,
    )
}

fn counts(simulation: &Simulation) -> [usize; 3] {
    [0, 1, 2]
        .map(|species| simulation.particles().unwrap().iter().filter(|particle| particle.species == species).count())
}

#[test]
fn life_has_a_radius_and_a_core_for_each_pair_and_a_friction_for_each_type() {
    let mut life = simulation(
        "world.size = [0.3, 0.2]\nparticles.count = 700\nmotion.frictions = [0.9, 0.4]
        rule = { kind = 'life', radii = [[0.02, 0.05], [0.01, 0.03]], cores = [[0.1, 0.5], [0.3, 0.8]] }",
    );
    assert_eq!(life.get("rule.radius"), Some(&0.05.into()));
    (0..3).for_each(|_| assert_step_matches_reference(&mut life));
    for profile in ["tent", "constant", "linear"] {
        life.set("rule.strength", 0.1).unwrap();
        life.set("rule.profile", profile).unwrap();
        assert_step_matches_reference(&mut life);
    }
    life.set("rule.repulsions", [[1, 2], [3, 4]]).unwrap();
    assert_step_matches_reference(&mut life);
    life.set("rule.types", 3).unwrap();
    assert_step_matches_reference(&mut life);
}

#[test]
fn per_type_counts_are_exact_and_scale_with_the_total() {
    let mut life = simulation("particles.counts = [300, 0, 100]\nrule.kind = 'life'");
    assert_eq!(counts(&life), [300, 0, 100]);
    life.set("particles.count", 800).unwrap();
    assert_eq!(counts(&life), [600, 0, 200]);
    life.set("particles.counts", [1, 2, 3]).unwrap();
    assert_eq!(counts(&life), [1, 2, 3]);
}

#[test]
fn patterns_lay_the_types_out_inside_the_world() {
    for size in ["[2, 1]", "[2, 1, 1]"] {
        let start_with = |pattern| {
            simulation(&format!(
                "world.size = {size}\nparticles = {{ count = 900, pattern = '{pattern}' }}\nrule = {{ kind = 'life', types = 3 }}"
            ))
        };
        let centre = start_with("disc").engine().setup().world.size / 2.0;
        let all = |pattern, holds: &dyn Fn(&Particle, f32) -> bool| {
            let particles = start_with(pattern).particles().unwrap();
            assert!(
                particles.iter().all(|particle| holds(particle, Vec3::from(particle.position).distance(centre) / 0.45)),
                "{pattern} in {size}"
            );
        };
        all("stripes", &|particle, _| (particle.position[0] * 1.5) as u32 == particle.species);
        all("ring", &|_, radius| (0.799..1.001).contains(&radius));
        all("bullseye", &|particle, radius| {
            (particle.species == 2) == (radius.powi(2 + i32::from(centre.z > 0.0)) > 2.0 / 3.0)
        });
        ["disc", "wheel", "clumps", "spiral"].into_iter().for_each(|pattern| all(pattern, &|_, radius| radius < 1.01));
    }
}

#[test]
fn boids_as_a_users_rule_agree_with_the_built_in_ones() {
    for source in [BOIDS, FLAT_BOIDS] {
        let mut ours = simulation(SMALL);
        let mut theirs = user(source, BOIDS_KEYS).unwrap();
        assert_eq!(ours.particles().unwrap(), theirs.particles().unwrap());
        for simulation in [&mut ours, &mut theirs] {
            simulation.set("rule.cohesion", 40).unwrap();
            simulation.run(1).unwrap();
        }
        for (a, b) in ours.particles().unwrap().iter().zip(theirs.particles().unwrap()) {
            assert!(Vec3::from(a.velocity).distance(b.velocity.into()) < 2e-6, "{a:?} {b:?}");
        }
    }
}

#[test]
fn a_flat_rule_is_told_of_each_neighbour_once_however_short_the_rows_are() {
    let source = "struct Fold { ids: u32 }
        fn start(me: Particle) -> Fold { return Fold(); }
        fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour, is_neighbour: bool) {
            if is_neighbour { (*fold).ids += other.id + 1u; }
        }
        fn finish(fold: Fold, me: Particle) -> Vector { return Vector(f32(fold.ids)); }";
    for size in ["[0.02, 3]", "[0.15, 1]", "[1, 0.15]", "[0.3, 0.3]", "[0.15, 0.15, 0.3]"] {
        for boundary in ["wrap", "open"] {
            let flock = simulation(&format!(
                "world = {{ size = {size}, boundary = '{boundary}' }}\nparticles.count = 500
                 rule = {{ kind = 'wgsl', source = {} }}",
                crate::Value::from(source)
            ));
            let particles = flock.particles().unwrap();
            let world = flock.engine().setup().world;
            for (me, output) in particles.iter().zip(flock.rule_outputs().unwrap()) {
                let is_neighbour = |other: &&Particle| {
                    let offset = reference::offset(&world, reference::position(me), reference::position(other));
                    other.id != me.id && offset.length() < 1.0 / 32.0
                };
                let ids: u32 = particles.iter().filter(is_neighbour).map(|other| other.id + 1).sum();
                assert_eq!(output[0], ids as f32, "{size}, {boundary}");
            }
        }
    }
}

#[test]
fn a_users_rule_has_types_memory_and_repeatable_draws() {
    let source = "struct Fold { seen: f32 }
        fn start(me: Particle) -> Fold { return Fold(); }
        fn visit(fold: ptr<function, Fold>, me: Particle, other: Neighbour) { (*fold).seen = max((*fold).seen, other.memory.x); }
        fn finish(fold: Fold, me: Particle) -> Vector {
            remember(vec4(me.memory.x + 1.0, fold.seen, random(), f32(me.species)));
            set_species(99u);
            return Vector();
        }";
    let mut flock = user(source, "rule.types = 3").unwrap();
    assert!(counts(&flock).iter().all(|&count| count > 150));
    flock.run(3).unwrap();
    flock.set("particles.count", 500).unwrap();
    for particle in flock.particles().unwrap() {
        assert_eq!(particle.memory, [3.0, 2.0, crate::random::Mulberry32::stream(1, particle.id, 3).unit(), 2.0]);
    }
    let places = |simulation: &Simulation| {
        simulation
            .particles()
            .unwrap()
            .iter()
            .map(|particle| (particle.id, particle.position, particle.velocity))
            .collect::<Vec<_>>()
    };
    let before = places(&flock);
    flock.set("rule.kind", "boids").unwrap();
    assert_eq!(places(&flock), before);
}

#[test]
fn a_users_rule_may_have_no_neighbours_and_keeps_its_run_time_checks() {
    let source = "fn act(me: Particle) -> Vector {\n var few = array(1.0, 1.0);\n return Vector(few[me.id * 1000000u] * 0.0 + 6.0, 0.0);\n}";
    let mut flock = user(source, "rule.output = 'velocity'").unwrap();
    flock.run(1).unwrap();
    assert!(flock.engine().lattice().is_none());
    assert!(flock.particles().unwrap().iter().all(|particle| particle.velocity == [0.25, 0.0, 0.0]));
}

#[test]
fn a_users_rule_is_understood_whatever_its_layout_and_its_comments() {
    let end_state = |source: &str| {
        let mut flock = user(source, BOIDS_KEYS).unwrap();
        flock.run(3).unwrap();
        (flock.engine().lattice().is_some(), flock.engine().state().layout.has_memory(), flock.particles().unwrap())
    };
    let plain = end_state(BOIDS);
    let indented = BOIDS.replace('\n', "\n    ");
    assert!(end_state(&format!("{indented}\nfn act(me: Particle) -> Vector {{ return Vector(); }}")) == plain);
    assert!(end_state(&format!("/*\nconst PI = 3.0;\nme.memory, remember(x)\n*/\n{BOIDS}")) == plain);
    let (has_grid, ..) = end_state("\t  fn  act (me: Particle) -> Vector { return Vector(); }");
    assert!(plain.0 && !plain.1 && !has_grid);
}

#[test]
fn a_users_rule_may_reuse_the_engines_names() {
    let own = "const PI = 3.0;\nconst LANES = 1;\nfn integrate() {}\nfn toward() {}\nfn forces() {}\nfn unit() {}";
    let keys = BOIDS_KEYS.replace("sliders = {", "sliders = { toward = [0, 1],");
    let [plain, crowded] = [BOIDS.to_owned(), format!("{own}\n{BOIDS}")].map(|source| {
        let mut flock = user(&source, &keys).unwrap();
        flock.run(3).and_then(|()| flock.particles()).unwrap()
    });
    assert_eq!(plain, crowded);
}

#[test]
fn a_compile_error_names_the_users_line_and_keeps_the_previous_rule() {
    let mut flock = user(BOIDS, BOIDS_KEYS).unwrap();
    for (source, message) in [
        (
            BOIDS.replace("0.05 *", "0.05 * nonsense *"),
            "rule.source:16:26: no definition in scope for identifier: `nonsense`",
        ),
        (BOIDS.replace("+= 1.0", "+= 1u"), "rule.source:18:"),
        (BOIDS.replace("+= other.offset;", "+= vec3f();"), "`+` cannot work with vec2<f32> and vec3<f32>"),
        (BOIDS.replace("return follow /", "return fold.count; //"), "`finish` must return vec2<f32>"),
        (BOIDS.replace("params.cohesion", "params.wind"), "`wind`; `params` has `radius`, `types` and the names under"),
        (BOIDS.replace("other.velocity", "other.position"), "`position`; a neighbour has offset"),
        (
            format!("struct Particle {{ a: f32 }}\n{BOIDS}"),
            "rule.source:1:8: redefinition of `Particle`; the engine may",
        ),
        (BOIDS.trim_end().trim_end_matches('}').to_owned(), "rule.source:2"),
        (BOIDS.replace("fn finish", "fn end"), "`finish`. A rule has `struct Fold`"),
    ] {
        let error = flock.set("rule.source", &*source).unwrap_err();
        assert!(error.is_bad_input() && error.to_string().contains(message), "{error}");
    }
    let mut unbroken = user(BOIDS, BOIDS_KEYS).unwrap();
    [&mut flock, &mut unbroken].into_iter().for_each(|simulation| simulation.run(3).unwrap());
    assert_eq!(flock.particles().unwrap(), unbroken.particles().unwrap());
}

#[test]
fn every_learned_form_matches_the_reference_with_2000_neighbours() {
    let folder = tempfile::tempdir().unwrap();
    for (plain, gated, types) in [(false, false, 1), (false, true, 2), (true, true, 1)] {
        let weights = rough_rule_file(folder.path(), Architecture { axes: 2, types, plain, gated });
        let clump = simulation(&format!(
            "world = {{ size = [0.02, 0.02], boundary = 'open' }}\nparticles.count = 2001\nmotion.min_speed = 0.1\nrule = {{ kind = 'learned', weights = '{weights}' }}"
        ));
        let all = clump.particles().unwrap();
        let setup = clump.engine().setup();
        for (me, found) in all.iter().zip(clump.rule_outputs().unwrap()).step_by(40) {
            let near = reference::neighbours(&setup.world, 0.03, me, &all);
            let expected = setup
                .rule
                .reference(
                    &ReferenceStep { seed: 1, steps_done: 0, dt: 1.0, world_size: glam::DVec3::ONE, has_walls: false },
                    me,
                    &near,
                )
                .unwrap()
                .as_vec3();
            assert!(
                near.len() == 2000 && expected.distance(found.into()) < 2e-4 * expected.length().max(10.0),
                "{expected} {found:?}"
            );
        }
        assert_eq!(clump.particles().unwrap(), all);
    }
}

#[test]
fn a_flock_beside_the_written_one_differs_only_in_its_rule() {
    let folder = tempfile::tempdir().unwrap();
    let weights = rough_rule_file(folder.path(), Architecture { axes: 2, types: 1, plain: false, gated: false });
    let scene = format!("{SMALL}\ndriver = {{ strength = -1, wander = 0.1 }}");
    let mut both = simulation(&format!("{scene}\nbeside = {{ kind = 'learned', weights = '{weights}' }}"));
    let mut written = simulation(&scene);
    let mut learned = simulation(&format!("{scene}\nrule = {{ kind = 'learned', weights = '{weights}' }}"));
    [&mut both, &mut written, &mut learned].into_iter().for_each(|simulation| simulation.run(5).unwrap());
    let slots = |engine: &crate::engine::Engine| pollster::block_on(engine.state().read(gpu())).unwrap();
    assert!(
        slots(both.engine()) == slots(written.engine())
            && slots(both.learned_engine().unwrap()) == slots(learned.engine())
    );

    let ask = |recorder: &mut crate::Recorder<'_>| {
        crate::analysis::Comparer::default().difference(recorder, learned.engine(), written.engine().setup())
    };
    let difference = gpu().submit(ask).unwrap();
    let on_its_flock = Simulation::with_particles(gpu(), written.scene(), &learned.particles().unwrap()).unwrap();
    let pairs = learned.rule_outputs().unwrap().into_iter().zip(on_its_flock.rule_outputs().unwrap());
    let sums: glam::Vec2 = pairs
        .map(|(found, expected)| {
            glam::vec2(Vec3::from(found).distance_squared(expected.into()), Vec3::from(expected).length_squared())
        })
        .sum();
    assert!((difference.take().unwrap() / f64::from(sums.x / sums.y).sqrt() - 1.0).abs() < 1e-3);
}

#[test]
fn too_many_neighbours_stop_the_run_with_an_error() {
    let mut flock = simulation("world.size = [0.01, 0.01]\nparticles.count = 500\ngrid.most_neighbours = 400");
    let error = flock.run(2).unwrap_err().to_string();
    assert!(error.starts_with("step 1: a particle has more neighbours than this adapter can visit"), "{error}");
    let summary = flock.summary().unwrap();
    assert!(summary.particles == 500 && summary.clusters.is_nan());
}
