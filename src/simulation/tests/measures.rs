//! Compares the statistics with a CPU reference.

use glam::{DVec3, Vec2};

use crate::engine::reference;
use crate::testing::{gpu, simulation};
use crate::{Particle, Scene, Simulation};

/// Compares the statistics with a computation over all pairs, and returns the number of clusters.
#[track_caller]
fn assert_matches_the_cpu(simulation: &Simulation) -> f64 {
    let found = simulation.summary().unwrap();
    let all = simulation.particles().unwrap();
    let engine = simulation.engine();
    let world = engine.setup().world;
    let radius = f64::from(engine.observation_radius());
    let analysis = &simulation.settings().analysis;
    let reach = radius * analysis.link;
    let mut parents: Vec<_> = (0..all.len()).collect();
    let root = |parents: &[usize], first: usize| {
        std::iter::successors(Some(first), |&index| Some(parents[index]).filter(|&parent| parent != index))
            .last()
            .unwrap()
    };
    let mut links = DVec3::ZERO;
    let mut nearest = vec![radius; all.len()];
    for (a, b) in (0..all.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let offset = reference::offset(&world, reference::position(&all[a]), reference::position(&all[b]));
        [a, b].into_iter().for_each(|index| nearest[index] = nearest[index].min(offset.length()));
        if offset.length() < reach {
            let relative_velocity = reference::velocity(&all[b]) - reference::velocity(&all[a]);
            let later = offset + relative_velocity * 10.0 * simulation.settings().motion.dt;
            links += DVec3::new(1.0, (later.length() < reach).into(), (all[a].species == all[b].species).into());
            let [low, high] = [a, b].map(|index| root(&parents, index));
            parents[low.max(high)] = low.min(high);
        }
    }
    let mut members = vec![0.0; all.len()];
    (0..all.len()).for_each(|index| members[root(&parents, index)] += 1.0);
    members.retain(|&count| count >= f64::from(analysis.cluster));
    nearest.retain(|&distance| distance < radius);
    assert_eq!(
        (found.clusters, (found.clustered * all.len() as f64).round()),
        (members.len() as f64, members.iter().sum()),
        "{}",
        simulation.scene()
    );
    assert!((found.nearest * nearest.len() as f64 - nearest.iter().sum::<f64>()).abs() < 1e-3);
    let expected = links / links.x.max(1.0);
    assert!((found.stability - expected.y).abs() < 2e-3);
    assert!((found.segregation - expected.z).abs() < 2e-3);
    found.clusters
}

#[test]
fn clusters_match_a_union_find_on_random_cases() {
    let mut max_clusters = 0.0_f64;
    for (seed, world) in
        ["[0.42, 0.3]", "[0.3, 0.3]", "[0.9, 0.05], boundary = 'bounce'", "[0.14, 0.12, 0.13]"].into_iter().enumerate()
    {
        let mut life = simulation(&format!(
            "seed = {seed}\nworld = {{ size = {world} }}\nparticles.count = 1500\nrule.kind = 'life'\nmotion.friction = 0.8"
        ));
        for _ in 0..3 {
            max_clusters = max_clusters.max(assert_matches_the_cpu(&life));
            life.run(15).unwrap();
        }
        life.set("analysis.link", 0.15).unwrap();
        life.set("analysis.cluster", 2).unwrap();
        assert_matches_the_cpu(&life);
    }
    assert!(max_clusters > 10.0);
    assert_matches_the_cpu(&simulation("particles.count = 900\nrule.kind = 'none'\nmotion.min_speed = 0.1"));
}

#[test]
fn a_chain_across_the_seam_is_one_cluster_and_a_short_chain_is_not_a_cluster() {
    let chain = |first: u32, count: u32, x: f32, y: f32| {
        (0..count).map(move |index| Particle::new(first + index, [x + 0.009 * index as f32, y, 0.0]))
    };
    let particles: Vec<_> = chain(0, 12, 0.95, 0.1)
        .chain(chain(20, 9, 0.2, 0.3))
        .chain(chain(40, 10, 0.2, 0.5))
        .chain(chain(60, 111, 0.0, 0.7))
        .collect();
    let with = |scene| Simulation::with_particles(gpu(), &Scene::parse(scene).unwrap(), &particles).unwrap();
    assert_eq!(assert_matches_the_cpu(&with("world.size = [1, 1]")), 3.0);
    assert_eq!(assert_matches_the_cpu(&with("world.size = [1, 1]\nanalysis.cluster = 9")), 4.0);
}

#[test]
fn milling_is_one_for_a_rotating_ring_and_zero_for_an_expanding_ring() {
    for (boundary, centre) in [("wrap", Vec2::new(0.02, 0.97)), ("open", Vec2::new(3.0, -1.0))] {
        let milling = |turn: Vec2| {
            let particle = |id: u32| {
                let outward = Vec2::from_angle(id as f32 * std::f32::consts::TAU / 100.0);
                Particle {
                    velocity: turn.rotate(outward).extend(0.0).into(),
                    ..Particle::new(id, (centre + 0.1 * outward).extend(0.0).into())
                }
            };
            let scene = Scene::parse(&format!("world = {{ size = [1, 1], boundary = '{boundary}' }}")).unwrap();
            let particles: Vec<_> = (0..100).map(particle).collect();
            let ring = Simulation::with_particles(gpu(), &scene, &particles).unwrap();
            ring.summary().unwrap().milling
        };
        assert!(milling(Vec2::Y) > 0.999 && milling(Vec2::X) < 1e-3);
    }
}

#[test]
fn a_step_leaves_the_slots_in_the_order_of_a_stable_sort_by_cell() {
    for size in ["[0.5, 0.3]", "[0.2, 0.1, 0.15]"] {
        let mut flock = simulation(&format!("world.size = {size}\nparticles.count = 5000\nmotion.min_speed = 0.2"));
        flock.run(3).unwrap();
        let slots = |simulation: &Simulation| pollster::block_on(simulation.engine().state().read(gpu())).unwrap();
        let before = slots(&flock);
        let mut observer = crate::analysis::ObserverGrid::default();
        let grid = gpu()
            .submit(|recorder| Ok(observer.record(recorder, flock.engine(), 0.03125, "test")?.bindings()[2].1.clone()))
            .unwrap();
        let sorted = gpu().read::<[u32; 4]>(&grid, 5000).unwrap().into_iter().map(|point| before[point[3] as usize].id);
        flock.run(1).unwrap();
        assert!(sorted.eq(slots(&flock).iter().map(|slot| slot.id)));
    }
}
