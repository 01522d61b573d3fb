//! The statistics, held to the CPU.

use glam::{DVec3, Vec2};

use crate::engine::reference;
use crate::testing::{gpu, simulation};
use crate::{Particle, Scene, Simulation};

/// Holds every statistic to one over all pairs, and gives the number of clusters.
#[track_caller]
fn assert_matches_the_cpu(simulation: &Simulation) -> f64 {
    let (found, all, engine) = (simulation.summary().unwrap(), simulation.particles().unwrap(), simulation.engine());
    let (world, sight, values) =
        (engine.setup().world, f64::from(engine.observation_radius()), &simulation.settings().values);
    let reach = sight * values.number("analysis.link");
    let mut parents: Vec<_> = (0..all.len()).collect();
    let root = |parents: &[usize], first: usize| {
        std::iter::successors(Some(first), |&own| Some(parents[own]).filter(|&parent| parent != own)).last().unwrap()
    };
    let (mut links, mut nearest) = (DVec3::ZERO, vec![sight; all.len()]);
    for (a, b) in (0..all.len()).flat_map(|a| (0..a).map(move |b| (a, b))) {
        let offset = reference::offset(&world, reference::position(&all[a]), reference::position(&all[b]));
        [a, b].into_iter().for_each(|own| nearest[own] = nearest[own].min(offset.length()));
        if offset.length() < reach {
            let later = offset
                + (reference::velocity(&all[b]) - reference::velocity(&all[a])) * 10.0 * values.number("motion.dt");
            links += DVec3::new(1.0, (later.length() < reach).into(), (all[a].species == all[b].species).into());
            let [low, high] = [a, b].map(|own| root(&parents, own));
            parents[low.max(high)] = low.min(high);
        }
    }
    let mut members = vec![0.0; all.len()];
    (0..all.len()).for_each(|own| members[root(&parents, own)] += 1.0);
    members.retain(|&count| count >= values.number("analysis.cluster"));
    nearest.retain(|&distance| distance < sight);
    assert_eq!(
        (found.clusters, (found.clustered * all.len() as f64).round()),
        (members.len() as f64, members.iter().sum()),
        "{}",
        simulation.scene()
    );
    assert!((found.nearest * nearest.len() as f64 - nearest.iter().sum::<f64>()).abs() < 1e-3);
    assert!(
        (DVec3::new(1.0, found.stability, found.segregation) - links / links.x.max(1.0))
            .abs()
            .with_x(0.0)
            .max_element()
            < 2e-3
    );
    found.clusters
}

#[test]
fn clusters_match_a_union_find_on_random_cases() {
    let mut most = 0.0_f64;
    for (seed, world) in
        ["[0.42, 0.3]", "[0.3, 0.3]", "[0.9, 0.05], boundary = 'bounce'", "[0.14, 0.12, 0.13]"].into_iter().enumerate()
    {
        let mut life = simulation(&format!(
            "seed = {seed}\nworld = {{ size = {world} }}\nparticles.count = 1500\nrule.kind = 'life'\nmotion.friction = 0.8"
        ));
        for _ in 0..3 {
            most = most.max(assert_matches_the_cpu(&life));
            life.run(15).unwrap();
        }
        life.set("analysis.link", 0.15).unwrap();
        life.set("analysis.cluster", 2).unwrap();
        assert_matches_the_cpu(&life);
    }
    assert!(most > 10.0);
    assert_matches_the_cpu(&simulation("particles.count = 900\nrule.kind = 'none'\nmotion.min_speed = 0.1"));
}

#[test]
fn a_chain_across_the_seam_is_one_cluster_and_nine_are_none() {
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
fn a_ring_that_circles_mills_even_across_the_seam_and_one_that_bursts_does_not() {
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
            Simulation::with_particles(gpu(), &scene, &(0..100).map(particle).collect::<Vec<_>>())
                .unwrap()
                .summary()
                .unwrap()
                .milling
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
        let (before, mut survey) = (slots(&flock), crate::analysis::ObserverGrid::default());
        let grid = gpu()
            .submit(|recorder| Ok(survey.record(recorder, flock.engine(), 0.03125, "test")?.bindings()[2].1.clone()))
            .unwrap();
        let sorted = gpu().read::<[u32; 4]>(&grid, 5000).unwrap().into_iter().map(|point| before[point[3] as usize].id);
        flock.run(1).unwrap();
        assert!(sorted.eq(slots(&flock).iter().map(|slot| slot.id)));
    }
}
