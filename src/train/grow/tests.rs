//! Checks the gradient, the agreement of the trainer with the rule, and that training helps and repeats.

use pollster::block_on;

use super::device::forward;
use super::*;
use crate::gpu::Recorder;
use crate::testing::gpu;
use crate::{Particle, Scene, Simulation};

fn tiny() -> GrowOptions {
    GrowOptions { particles: 64, hidden: 12, iterations: 40, batch: 2, max_steps: 5, ..GrowOptions::default() }
}

fn logo() -> GrowTarget {
    GrowTarget::open("built-in:logo.svg").unwrap()
}

/// Both trainers, with a network that already moves the particles and changes their states.
fn restless(options: &GrowOptions) -> (Device, Cpu) {
    let mut organism = Organism::seeded(options.particles, options.hidden, 1);
    organism.network = crate::nn::Network::seeded(&organism.network.sizes, 2);
    let (canvas, picture) = logo().splat(options.particles);
    (Device::new(gpu(), &organism, options, canvas, &picture).unwrap(), Cpu::new(organism, options, canvas, picture))
}

#[test]
fn the_device_and_the_cpu_train_and_measure_alike() {
    let (device, mut cpu) = restless(&tiny());
    // The last two iterations take organisms that have been in the pool.
    for iteration in 0..POOL_BATCHES + 2 {
        let (loss, gradient) = cpu.iterate(iteration);
        assert!(
            block_on(device.train(iteration..iteration + 1, &mut |found| (found[0] / loss - 1.0).abs() < 0.01))
                .unwrap(),
            "{iteration}"
        );
        let found: Vec<f32> = gpu().read(&device.for_tests[0], gradient.len()).unwrap();
        let distance = found.iter().zip(&gradient).map(|(a, b)| (a - b).powi(2)).sum::<f32>().sqrt();
        assert!(distance < if iteration == 0 { 0.01 } else { 0.1 }, "{distance} at {iteration}");
    }
    let (device, cpu) = restless(&GrowOptions { update_chance: 1.0, ..tiny() });
    for (found, expected) in block_on(device.splats([2, 1, 2])).unwrap().iter().zip(cpu.splats([2, 1, 2])) {
        assert!(Likeness::of(found, &expected).psnr > 50.0 && expected.iter().any(|pixel| pixel.w > 1.0));
    }
}

#[test]
fn the_gradient_agrees_with_finite_differences() {
    let (device, cpu) = restless(&GrowOptions { move_memory: 1.0, ..tiny() });
    let weights = &cpu.organism.network.parameters;
    let there = [&device.load].into_iter().chain(forward(&device.steps)).chain(&device.splat).chain([&device.gates]);
    device.run(there.chain(device.backward(&device.steps))).unwrap();
    let gradient: Vec<f32> = gpu().read(&device.for_tests[0], weights.len()).unwrap();
    // The neighbours and the gates stay as they were, because no gradient flows through them.
    let loss_with = |weights: Vec<f32>| {
        let frozen = device.steps.iter().flat_map(|step| &step.forward);
        let work = |recorder: &mut Recorder<'_>| {
            gpu().upload(recorder, &device.parameters, &weights);
            recorder.run("train", [&device.load].into_iter().chain(frozen).chain(&device.splat).chain(&device.loss));
            Ok(())
        };
        gpu().submit(work).and_then(|()| gpu().read::<f32>(&device.losses, 1)).unwrap()[0]
    };
    let [first, second] = cpu.organism.network.layers()[..] else { unreachable!() };
    // Each kind of input has its own path back, so each has its own check.
    let of_inputs = |kind: usize| first.weights().filter(|index| index % first.inputs / 16 == kind).collect();
    let others = [first.biases(), second.weights(), second.biases()].map(Vec::from_iter);
    for part in (0..5).map(of_inputs).chain(others) {
        let length = part.iter().map(|&index| gradient[index].powi(2)).sum::<f32>().sqrt();
        let [below, above] = [-2e-3, 2e-3].map(|step| {
            let mut moved = weights.clone();
            part.iter().for_each(|&index| moved[index] += step * gradient[index] / length);
            loss_with(moved)
        });
        let measured = (above - below) / 4e-3;
        assert!((measured / length - 1.0).abs() < 0.03, "{measured} is not {length} from weight {}", part[0]);
    }
}

#[test]
fn the_rule_takes_the_steps_that_its_trainer_does() {
    let (device, cpu) = restless(&GrowOptions { batch: 1, update_chance: 1.0, ..tiny() });
    let [_, positions, states] = &device.for_tests;
    device.run([&device.seed]).unwrap();
    let seeds: Vec<[f32; 4]> = gpu().read(positions, 64).unwrap();
    let particles: Vec<_> =
        seeds.iter().zip(0..).map(|([x, y, ..], id)| Particle::new(id, [x + 1.25, y + 1.25, 0.0])).collect();
    let mut scene = Scene::parse("rule = { kind = 'grow', weights = 'w', update_chance = 1 }").unwrap();
    scene.add_file("w", GrowWeights(cpu.organism).to_bytes());
    assert_eq!(Simulation::new(gpu(), &scene).unwrap().slot_count(), 64);
    let mut run = Simulation::with_particles(gpu(), &scene, &particles).unwrap();
    run.run(5).unwrap();
    device.run(forward(&device.steps)).unwrap();

    let (particles, attributes) = run.state().unwrap();
    let [positions, states] =
        [(positions, 64), (states, 256)].map(|(buffer, count)| gpu().read::<[f32; 4]>(buffer, count).unwrap());
    for (index, particle) in particles.iter().enumerate() {
        assert!((0..2).all(|axis| (particle.position[axis] - 1.25 - positions[index][axis]).abs() < 1e-3));
        let state = (0..16).map(|channel| f64::from(states[4 * index + channel / 4][channel % 4]));
        assert!(state.zip(&attributes[4].values[16 * index..]).all(|(a, b)| (a - b).abs() < 1e-3));
        assert!(positions[index][2] > 0.05);
    }
}

#[test]
fn training_lowers_the_loss_repeats_and_can_be_cancelled() {
    for is_on_device in [true, false] {
        let start = || GrowTrainer::on(gpu(), &logo(), &GrowOptions { max_steps: 16, ..tiny() }, is_on_device).unwrap();
        let train = |pieces: &[u32]| {
            let mut trainer = start();
            pieces.iter().for_each(|&count| block_on(trainer.train(count, &mut |_| true)).unwrap());
            let mut late = trainer.losses[20..].to_vec();
            late.sort_by(f32::total_cmp);
            assert!(trainer.is_done() && late[10] < 0.7 * trainer.losses[0], "{:?}", trainer.losses);
            block_on(trainer.weights()).unwrap()
        };
        assert!(train(&[u32::MAX]) == train(&[15, 25]));
        assert!(matches!(block_on(start().train(9, &mut |_| false)), Err(Error::Cancelled)));
    }
}

#[test]
fn a_small_organism_learns_the_shape_of_a_fish() {
    let options = GrowOptions { particles: 64, hidden: 32, iterations: 500, batch: 2, max_steps: 24, ..tiny() };
    let mut trainer = GrowTrainer::new(gpu(), &GrowTarget::open("built-in:fish.svg").unwrap(), &options).unwrap();
    block_on(trainer.train(u32::MAX, &mut |_| true)).unwrap();
    let report = block_on(trainer.report()).unwrap();
    assert!(report.grown.psnr > 20.0 && report.grown.overlap > 0.75, "{report:?}");
}
