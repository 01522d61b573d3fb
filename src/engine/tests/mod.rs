//! Tests of a rule's attributes and passes, and of the two sorts.

mod search;

use std::sync::Arc;

use pollster::block_on;

use super::*;
use crate::formats::state::{self, Expected};
use crate::io::Output;
use crate::rule::NeighbourAttributes;
use crate::rule::three_passes::{RADIUS, ThreePasses};
use crate::testing::{gpu, rules, simulation};
use crate::{Scene, Simulation};

fn three_passes(keys: &str, stored: NeighbourAttributes) -> Engine {
    let scene = Scene::parse(keys).unwrap();
    Engine::seeded(gpu(), Setup::new(scene.shared_settings(), Arc::new(ThreePasses(stored))), 400).unwrap()
}

fn table(engine: &Engine) -> ParticleTable {
    gpu().submit(|recorder| Ok(engine.state().request(gpu(), recorder))).unwrap().wait().unwrap()
}

#[test]
fn each_pass_sees_what_the_one_before_it_set_in_every_neighbour() {
    for (keys, stored) in [
        ("world.size = [0.3, 0.2]", NeighbourAttributes::Velocities),
        ("world.size = [0.3, 0.2]\ngrid.sort = 'radix'", NeighbourAttributes::Species),
        ("world.size = [0.15, 0.2, 0.12]", NeighbourAttributes::Velocities),
    ] {
        let mut engine = three_passes(keys, stored);
        block_on(engine.run(2)).unwrap();
        let before = table(&engine).alive_by_id().into_particles();
        block_on(engine.run(1)).unwrap();

        let sum_over_neighbours = |values: &[f32]| -> Vec<f32> {
            let is_near = |me: &Particle, other: &Particle| {
                let offset =
                    reference::offset(&engine.setup.world, reference::position(me), reference::position(other));
                other.id != me.id && offset.length() < RADIUS
            };
            let sum =
                |me| before.iter().zip(values).filter(|(other, _)| is_near(me, other)).map(|(_, value)| value).sum();
            before.iter().map(sum).collect()
        };
        let density = sum_over_neighbours(&[1.0; 400]);
        let tint = sum_over_neighbours(&density);
        let state = sum_over_neighbours(&tint);
        assert!(state.iter().sum::<f32>() > 1e6);
        table(&engine).alive_by_id().for_each(|particle, attributes| {
            let id = particle.id as usize;
            assert_eq!(attributes[..5], [density[id], tint[id], density[id], id as f32, state[id]], "{keys}");
            assert_eq!(attributes[19..], [3.0, 0.0]);
            assert_eq!(particle.velocity[0], 1e-5 * state[id]);
        });
    }
}

#[test]
fn attributes_go_through_snapshots_and_state_files() {
    let mut engine = three_passes("world.size = [0.3, 0.2]", NeighbourAttributes::Velocities);
    block_on(engine.run(2)).unwrap();
    let slots = table(&engine);

    let mut snapshot = simulation("particles.count = 1").snapshot().unwrap();
    snapshot.states = vec![slots.clone()];
    let restored = crate::Snapshot::from_bytes("s", &snapshot.to_bytes("s").unwrap()).unwrap().states.remove(0);
    let mut resumed = Engine::given(gpu(), engine.setup.clone(), &restored, engine.progress, Pool::default()).unwrap();
    for engine in [&mut engine, &mut resumed] {
        block_on(engine.run(3)).unwrap();
    }
    assert!(table(&engine) == table(&resumed));

    let folder = tempfile::tempdir().unwrap();
    for path in ["s.csv", "s.npy"].map(|name| folder.path().join(name)) {
        state::write(Output::create(&path).unwrap(), &slots.alive_by_id()).unwrap();
        assert!(state::read(&path, Expected { layout: slots.layout(), species: 1 }).unwrap() == slots.alive_by_id());
    }
    let text = std::fs::read_to_string(folder.path().join("s.csv")).unwrap();
    assert!(text.starts_with("id,x,y,vx,vy,type,density,colour0,colour1,colour2,state0,"), "{text:.80}");
}

#[test]
fn attributes_follow_a_change_of_count_and_cost_nothing_under_a_rule_without_them() {
    let mut engine = three_passes("world.size = [0.3, 0.2]", NeighbourAttributes::Velocities);
    block_on(engine.run(2)).unwrap();
    let rows = |engine: &Engine| {
        let mut rows = Vec::new();
        table(engine).alive_by_id().for_each(|particle, attributes| rows.push((*particle, attributes.to_vec())));
        rows
    };
    let before = rows(&engine);
    gpu().submit(|recorder| engine.recount(recorder, 250)).unwrap();
    assert!(rows(&engine) == before[..250]);

    let with_passes = engine.setup.clone();
    let expected = block_on(Probe::new(gpu(), &with_passes, engine.state(), 2).unwrap().read(gpu())).unwrap();
    let boids = with_passes.with_rule(with_passes.settings.rule.to_rule().unwrap());
    let change = engine.prepare(boids, 250).unwrap();
    gpu()
        .submit(|recorder| {
            engine.commit(recorder, change);
            Ok(())
        })
        .unwrap();
    assert_eq!(packing::tail_words(&engine.state.layout), 2);
    assert!(rows(&engine).iter().zip(&before).all(|(now, then)| now.0 == then.0 && now.1.is_empty()));
    // A probe gives the rule its attributes, even on particles that have none.
    assert_eq!(block_on(Probe::new(gpu(), &with_passes, engine.state(), 2).unwrap().read(gpu())).unwrap(), expected);
}

/// The sorts only depend on how a rule stores its particles, and these kinds cover each way.
#[test]
fn both_sorts_give_the_same_bits() {
    assert_sorts_agree(|keys| {
        keys.starts_with("emitter") || ["'life'", "'fluid'"].iter().any(|kind| keys.contains(kind))
    });
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn both_sorts_give_the_same_bits_under_every_rule() {
    assert_sorts_agree(|_| true);
}

fn assert_sorts_agree(is_wanted: impl Fn(&str) -> bool) {
    let folder = tempfile::tempdir().unwrap();
    let emitters = "emitter = [{ burst = 300, rate = 3000, life = [0.05, 0.2], speed = 0.3 }]".to_owned();
    for (axes, size) in [(2, "[0.31, 0.23]"), (3, "[0.17, 0.13, 0.19]")] {
        for keys in rules(folder.path(), axes).into_iter().chain([emitters.clone()]).filter(|keys| is_wanted(keys)) {
            let scene = format!("world.size = {size}\nparticles.count = 700\nmotion.min_speed = 0.1\n{keys}");
            if !Scene::parse(&scene).unwrap().settings().rule.sees_neighbours() {
                continue;
            }
            let [counting, radix] = [SortMethod::Counting, SortMethod::Radix].map(|sort| {
                let mut flock = simulation(&format!("{scene}\ngrid.sort = '{}'", sort.name()));
                flock.run(12).unwrap();
                assert_eq!(flock.grid_shape().unwrap().sort, sort);
                (flock.snapshot().unwrap().states, flock.rule_outputs().unwrap())
            });
            assert!(counting == radix, "{scene}");
        }
    }
}

#[test]
fn auto_takes_the_radix_sort_while_the_cells_are_crowded() {
    let keys = "world.size = [4, 4]\nrule = { alignment = 0, cohesion = 0, separation = 0 }";
    // A fifth of the particles start in one place, and fly apart.
    let particle = |id: u32| {
        let spot = |turn: f32| if id.is_multiple_of(5) { 2.0 } else { 4.0 * (id as f32 * turn).fract() };
        let (y, x) = (id as f32).sin_cos();
        Particle { velocity: [x, y, 0.0], ..Particle::new(id, [spot(0.618_034), spot(0.754_878), 0.0]) }
    };
    let particles: Vec<_> = (0..8000).map(particle).collect();
    let [mut auto, mut counting] = ["auto", "counting"].map(|sort| {
        let scene = Scene::parse(&format!("{keys}\ngrid.sort = '{sort}'")).unwrap();
        Simulation::with_particles(gpu(), &scene, &particles).unwrap()
    });
    let mut sorts = Vec::new();
    for steps in [1, 1, 70, 1] {
        auto.run(steps).unwrap();
        sorts.push(auto.grid_shape().unwrap().sort);
    }
    assert_eq!([sorts[0], sorts[1], sorts[3]], [SortMethod::Counting, SortMethod::Radix, SortMethod::Counting]);
    counting.run(73).unwrap();
    assert!(auto.particles().unwrap() == counting.particles().unwrap());
}

#[test]
fn counts_from_the_force_pass_do_not_outlive_an_edit() {
    let brush = Brush { centre: [0.15, 0.1, 0.0], radius: 0.08, axis: [0.0, 0.0, 1.0] };
    let [counting, radix] = ["counting", "radix"].map(|sort| {
        let keys = format!("world.size = [0.3, 0.2]\nmotion.min_speed = 0.1\ngrid.sort = '{sort}'");
        let scene = Scene::parse(&keys).unwrap();
        let setup = Setup::new(scene.shared_settings(), scene.settings().rule.to_rule().unwrap());
        let mut engine = Engine::seeded(gpu(), setup, 900).unwrap();
        assert_eq!(engine.step.plan.counts_ahead, sort == "counting");
        block_on(engine.run(3)).unwrap();
        gpu().submit(|recorder| engine.stroke(recorder, brush, Stroke::Erase)).unwrap();
        block_on(engine.run(3)).unwrap();
        gpu().submit(|recorder| engine.add(recorder, brush, 50)).unwrap();
        block_on(engine.run(3)).unwrap();
        table(&engine).alive_by_id()
    });
    assert!((300..900).contains(&counting.particles().len()));
    assert!(counting == radix);
}
