use glam::Vec3;
use pollster::block_on;

use super::best_boids::Boids;
use super::teacher::Teacher;
use super::tracks::{Motion, MotionOptions};
use super::*;
use crate::Scene;
use crate::experiment::compare::Comparison;
use crate::nn::interaction::NeighbourInput;
use crate::rule::replay::Recording;
use crate::simulation::AssetCache;
use crate::testing::{gpu, noisy_rule, simulation};

const FLOCK: &str =
    "world.size = [0.464, 0.464]\nparticles.count = 4000\nmotion = { min_speed = 0.1, max_speed = 0.25 }";
const SMALL: &str = "world.size = [0.14, 0.14]\nparticles.count = 250\nmotion = { min_speed = 0.1, max_speed = 0.25 }";

fn teacher(scene: &str) -> Teacher {
    block_on(AssetCache::default().teacher(gpu(), &Scene::parse(scene).unwrap())).unwrap()
}

fn trained(dataset: &Dataset, options: RuleOptions) -> Trained {
    block_on(train(gpu(), dataset, &options, &mut |_| true)).unwrap()
}

fn compared(teacher: &Teacher, rules: &[&Trained], steps: u64) -> Comparison {
    let rules: Vec<_> = rules.iter().map(|trained| (String::new(), RuleWeights(trained.rule.clone()))).collect();
    block_on(Comparison::run(
        gpu(),
        &teacher.scene,
        &rules,
        crate::experiment::CompareOptions { particles: 4000, steps },
        &mut |_| true,
    ))
    .unwrap()
}

/// Returns a small dataset and a rule for each kind of design.
fn datasets() -> impl Iterator<Item = (PackedDataset, Interaction)> {
    [(2, 1, false, false), (3, 2, false, true), (2, 2, true, true), (3, 1, true, true)].into_iter().map(
        |(axes, types, plain, gated)| {
            let size = if axes == 2 { "[0.15, 0.15]" } else { "[0.07, 0.07, 0.07]" };
            let flock = simulation(&format!("world.size = {size}\nparticles.count = 60\nmotion.min_speed = 0.2"));
            let mut all = flock.particles().unwrap();
            all.iter_mut().for_each(|particle| particle.species = particle.id % types);
            let sample = |me| {
                let neighbours = crate::engine::reference::neighbours(&flock.engine().setup().world, 0.03, me, &all);
                TrainingExample::new(me, &neighbours, 0.03, Vec3::ONE)
            };
            let dataset = Dataset { types, samples: all.iter().map(sample).collect(), ..Dataset::new("", axes, 0.03) };
            let rule = noisy_rule(Architecture { axes, types, plain, gated });
            (PackedDataset::new(&dataset, &rule), rule)
        },
    )
}

#[test]
fn the_jacobian_matches_finite_differences() {
    for (packed, rule) in datasets() {
        let jacobian = cpu::jacobian(&packed, &rule);
        for index in (1..4 * rule.weights.len()).filter(|&index| index != 31) {
            let step = if index < 32 { 0.002 * (rule.knots()[index] - rule.knots()[index - 1]) } else { 4e-3 };
            let moved = |by: f32| {
                let mut rule = rule.clone();
                rule.weights[index / 4][index % 4] += by;
                cpu::residuals(&packed, &rule)
            };
            let derivatives =
                moved(step).into_iter().zip(moved(-step)).map(|(above, below)| (above - below) / (2.0 * step));
            // The residual has a kink where a knot moves past a neighbour, so a few rows may differ.
            let wrong = derivatives
                .zip(jacobian.column(index))
                .filter(|&(found, analytic)| (found - analytic).abs() > 0.02 * analytic.abs() + 2e-6 / step);
            let wrong: Vec<_> = wrong.collect();
            assert!(wrong.len() <= if index < 32 { 6 } else { 0 }, "weight {index} of {:?}: {wrong:?}", rule.design);
        }
    }
}

#[test]
fn the_gpu_matches_the_cpu_and_repeats_bit_for_bit() {
    for (packed, rule) in datasets() {
        let device = device::GpuTrainer::new(gpu(), &packed, &rule).unwrap();
        let residuals = block_on(device.residuals(&rule)).unwrap();
        assert!(
            residuals
                .iter()
                .zip(cpu::residuals(&packed, &rule))
                .all(|(found, reference)| (found - reference).abs() < 1e-4),
            "{:?}",
            rule.design
        );
        let found = block_on(device.normal_matrix(&rule)).unwrap();
        let reference = cpu::normal_matrix(&packed, &rule);
        let side = 4 * rule.weights.len() + 4;
        for (row, column) in (0..side).flat_map(|row| (0..=row).map(move |column| (row, column))) {
            let scale = (reference[row * side + row] * reference[column * side + column]).sqrt();
            assert!(
                (found[row * side + column] - reference[row * side + column]).abs() <= 2e-3 * scale + 1e-6,
                "({row}, {column}) of {:?}",
                rule.design
            );
        }
        assert_eq!(block_on(device.normal_matrix(&rule)).unwrap(), found);
    }
}

#[test]
fn a_small_flock_is_learned_and_only_the_plain_form_drifts() {
    let teacher = teacher(SMALL);
    let mut dataset = block_on(teacher.dataset(gpu(), 0)).unwrap();
    dataset.samples = dataset.samples.into_iter().step_by(5).collect();
    let options = RuleOptions { gate: Some(false), iterations: Some(25), ..RuleOptions::default() };
    let equivariant = trained(&dataset, options.clone());
    let plain = trained(&dataset, RuleOptions { plain: true, iterations: Some(5), ..options });
    let comparison = compared(&teacher, &[&equivariant, &plain], 100);
    let [equivariant, plain] = &comparison.learned[..] else { panic!("there should be two") };
    assert!(
        equivariant.agreements[0].error < 0.05 && equivariant.agreements.iter().all(|agreement| agreement.error < 0.25),
        "{:?}",
        equivariant.agreements
    );
    assert!(equivariant.flock.rotation_residual < 1e-5 && equivariant.flock.drift < 1e-6);
    assert!(plain.agreements[0].error < 0.3 && plain.flock.rotation_residual > 1e-3 && plain.flock.drift > 1e-4);
}

#[test]
fn a_whole_training_on_the_device_learns_a_small_flock() {
    let mut dataset = block_on(teacher(SMALL).dataset(gpu(), 0)).unwrap();
    dataset.samples = dataset.samples.into_iter().step_by(25).collect();
    let options = RuleOptions { gate: Some(false), iterations: Some(12), ..RuleOptions::default() };
    let trained = block_on(train(&Gpu::open_as_hardware(), &dataset, &options, &mut |_| true)).unwrap();
    assert!(trained.errors.iter().any(|&(kind, error)| kind == "scattered" && error < 0.2), "{}", trained.describe());
}

fn recorded(scene: &str, frames: usize) -> (Recording, MotionOptions) {
    let mut flock = simulation(scene);
    let frames = (0..frames).flat_map(|_| flock.run(1).and_then(|()| flock.particles()).unwrap());
    let positions = frames.map(|particle| Vec3::from(particle.position).as_dvec3()).collect();
    let motion_options =
        MotionOptions { radius: 0.03125, fps: 60.0, wrap: Some(flock.engine().setup().world.size), smoothing: 0.0 };
    (Recording { axes: 2, particles: flock.engine().state().count as usize, positions }, motion_options)
}

#[test]
fn speed_limits_and_boids_weights_are_recovered_from_tracks_with_gaps() {
    let (mut recording, motion_options) = recorded(SMALL, 40);
    recording.positions[1000..].iter_mut().step_by(997).for_each(|position| *position = glam::DVec3::NAN);
    let motion = Motion::new("tracks", recording, motion_options).unwrap();
    assert!((motion.limits[0].unwrap() - 0.1).abs() < 1e-4);
    let dataset = motion.dataset("tracks", 0);
    let boids = Boids::fit(&dataset);
    assert_eq!((boids.separation_fraction, boids.min_distance_fraction), (0.25, 0.05));
    assert!((boids.weights / glam::dvec3(0.003125, 12.0, 16.0) - 1.0).abs().max_element() < 0.05, "{boids:?}");
    assert!(dataset.errors(|sample| boids.predict(sample, dataset.radius))[0].1 < 0.15);
}

#[test]
fn noisy_and_slow_tracks_get_a_window_which_recovers_the_force() {
    let (clean, options) = recorded(&FLOCK.replace("0.464", "0.164").replace("4000", "500"), 100);
    let mut random = crate::random::Mulberry32::new(1);
    let mut noisy = clean.clone();
    noisy.positions.iter_mut().for_each(|position| *position += (3e-4 * random.direction(2)).as_dvec3());
    let positions = clean.positions.chunks(clean.particles).step_by(4).flatten().copied().collect();
    let slow = Recording { positions, ..clean.clone() };
    for (recording, fps, windows) in [(clean, 60.0, 0..=0), (noisy, 60.0, 2..=4), (slow, 15.0, 1..=1)] {
        let mut motion = Motion::new("tracks", recording, MotionOptions { fps, ..options }).unwrap();
        motion.choose_window();
        assert!(windows.contains(&motion.window), "{} at {fps}", motion.window);
        let boids = Boids::fit(&motion.sampled_dataset("tracks", 3000, 0));
        assert!(
            (boids.weights.x / 0.003125 - 1.0).abs() < 0.35 && (boids.weights.y / 12.0 - 1.0).abs() < 0.2,
            "{boids:?}"
        );
    }
}

#[test]
fn tracks_without_speed_limits_are_read_exactly_and_a_round_wall_is_found() {
    let flock = "world = { size = [0.4, 0.4], boundary = 'open' }\nparticles = { count = 150, pattern = 'disc' }";
    let arena_of = |keys: &str| {
        let (recording, options) = recorded(&format!("{flock}\n{keys}"), 150);
        let mut motion = Motion::new("tracks", recording, MotionOptions { wrap: None, ..options }).unwrap();
        motion.choose_window();
        motion.choose_arena();
        assert_eq!(motion.window, 0);
        motion.arena
    };
    assert_eq!(arena_of(""), crate::rule::Arena::None);
    let contained = "motion = { min_speed = 0.2, max_speed = 0.3 }\ncontainment = { strength = 60, radius = 0.18 }";
    assert_eq!(arena_of(contained), crate::rule::Arena::Round);
}

#[test]
fn smoothing_takes_noise_out_and_keeps_gaps_and_straight_lines() {
    let mut random = crate::random::Mulberry32::new(1);
    let line = |frame: usize| Vec3::new((0.9 + 0.01 * frame as f32) % 1.0, 0.5, 0.0);
    let mut positions: Vec<_> = (0..200).map(|frame| (line(frame) + 0.001 * random.direction(2)).as_dvec3()).collect();
    positions[50] = glam::DVec3::NAN;
    let motion_options = MotionOptions { radius: 0.1, fps: 1.0, wrap: Some(Vec3::new(1.0, 1.0, 0.0)), smoothing: 4.0 };
    let motion = Motion::new("tracks", Recording { axes: 2, particles: 1, positions }, motion_options).unwrap();
    assert!(
        motion.moving(50).count() == 0 && motion.speed_percentiles.iter().all(|speed| (speed - 0.01).abs() < 2e-4),
        "{:?}",
        motion.speed_percentiles
    );
}

#[test]
fn another_seed_keeps_the_matrix_that_the_scenes_own_seed_made() {
    let teacher = teacher("particles.count = 50\nrule.kind = 'life'");
    let [original, other] = [1, 99].map(|seed| teacher.setup(50, seed).unwrap().0);
    assert_eq!((original.step_params.seed, other.step_params.seed), (1, 99));
    assert_eq!(original.rule.tables(gpu())[0].words, other.rule.tables(gpu())[0].words);
}

#[test]
fn perceptrons_get_examples_that_are_more_crowded_than_the_teachers_run() {
    let teacher =
        teacher("world.size = [0.3, 0.3]\nparticles.count = 200\nrule = { kind = 'vicsek', speed = 0.3, noise = 0 }");
    let usual = block_on(teacher.dataset(gpu(), 1)).unwrap();
    let larger = block_on(for_perceptrons(gpu(), &usual)).unwrap();
    let crowded: Vec<_> = larger.samples.iter().filter(|sample| sample.others.len() > 200).collect();
    assert!(!crowded.is_empty());
    assert!(crowded.iter().all(|sample| (sample.output.length() - 0.3).abs() < 1e-4));
}

#[test]
fn the_spline_is_constant_below_the_nearest_example_and_unchanged_above_it() {
    let rule = noisy_rule(Architecture { axes: 2, types: 1, plain: false, gated: false });
    let nearest = rule.knots()[2].midpoint(rule.knots()[3]);
    let mut flattened = rule.clone();
    fit::flatten_below(&mut flattened, nearest);
    let force = |rule: &Interaction, distance: f32| {
        let other = NeighbourInput { offset: Vec3::X * distance, species: 0, relative_velocity: Vec3::Y };
        rule.evaluate(Vec3::X, 0, &[other])
    };
    for distance in [0.01, 0.5, 1.0, 1.1, 2.0].map(|factor| factor * nearest) {
        assert!(force(&flattened, distance).abs_diff_eq(force(&rule, distance.max(nearest)), 1e-5), "{distance}");
    }
}

#[test]
fn a_caller_trains_on_examples_of_its_own() {
    let mut examples = Examples::new(2, 0.1).unwrap();
    let all = simulation("world = { size = [1, 1], boundary = 'open' }\nparticles.count = 300").particles().unwrap();
    assert!(examples.train(gpu(), 0).unwrap_err().to_string().contains("0 examples"));
    for me in &all {
        let offsets = all.iter().map(|other| Vec3::from(other.position) - Vec3::from(me.position));
        examples.add(me, &all, offsets.map(|offset| offset * (0.1 - offset.length()).max(0.0)).sum::<Vec3>().into());
    }
    assert!(examples.train(gpu(), 0).unwrap().error() < 0.02);
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn the_default_boids_are_learned_from_each_of_three_seeds() {
    let teacher = teacher(FLOCK);
    let rules = [0, 1, 2].map(|seed| {
        trained(&block_on(teacher.dataset(gpu(), seed)).unwrap(), RuleOptions { seed, ..RuleOptions::default() })
    });
    for student in compared(&teacher, &rules.each_ref(), 600).learned {
        let errors = student.agreements.map(|agreement| agreement.error);
        println!("boids: {errors:.4?}, rotation residual {:.1e}", student.flock.rotation_residual);
        assert!(errors[0] <= 0.03 && errors[1] <= 0.06 && errors[2] <= 0.06 && student.flock.rotation_residual <= 1e-4);
    }
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn particle_life_and_3d_boids_are_learned() {
    let life = "world.size = [0.464, 0.464]\nparticles.count = 4000\nrule.kind = 'life'\nmotion = { max_speed = 0.25, friction = 0.75 }";
    for scene in [life, &FLOCK.replace("[0.464, 0.464]", "[0.208, 0.208, 0.208]")] {
        let teacher = teacher(scene);
        let rule = trained(&block_on(teacher.dataset(gpu(), 0)).unwrap(), RuleOptions::default());
        let student = compared(&teacher, &[&rule], 600).learned.remove(0);
        println!(
            "{} types in {} axes: {:.4?}",
            rule.rule.types(),
            rule.rule.axes(),
            student.agreements.map(|agreement| agreement.error)
        );
        assert!(
            student.agreements.iter().all(|agreement| agreement.error <= 0.10)
                && student.flock.rotation_residual <= 1e-4
        );
    }
}

#[test]
#[ignore = "full size: scripts/check-full-size runs it"]
fn a_rule_is_learned_from_recorded_tracks() {
    let (recording, motion_options) = recorded(&format!("seed = 5\n{FLOCK}"), 600);
    let rule = trained(
        &Motion::new("tracks", recording, motion_options).unwrap().dataset("tracks", 0),
        RuleOptions::default(),
    );
    let errors = compared(&teacher(FLOCK), &[&rule], 600).learned[0].agreements.map(|agreement| agreement.error);
    println!("from tracks: {errors:.4?}");
    assert!(errors[1] <= 0.15 && errors[2] <= 0.15);
}
