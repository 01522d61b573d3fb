//! Checks the gradient, the agreement of the trainer with the rule, and that training helps and repeats.

use pollster::block_on;

use super::*;
use crate::testing::gpu;
use crate::{Particle, Scene, Simulation};

fn tiny() -> GrowOptions {
    GrowOptions { particles: 64, hidden: 12, iterations: 40, batch: 2, max_steps: 5, ..GrowOptions::default() }
}

fn logo() -> GrowTarget {
    GrowTarget::open("built-in:logo.svg").unwrap()
}

/// A trainer whose network already moves the particles and changes their states.
fn restless(options: &GrowOptions) -> GrowTrainer {
    let mut organism = Organism::seeded(options.particles, options.hidden, 1);
    organism.network = crate::nn::Network::seeded(&organism.network.sizes, 2);
    GrowTrainer::from_organism(gpu(), &logo(), options, organism).unwrap()
}

#[test]
fn the_gradient_agrees_with_finite_differences() {
    let trainer = restless(&tiny());
    let device = &trainer.device;
    let weights = &trainer.organism.network.parameters;
    let there = [&device.load].into_iter().chain(forward(&device.steps)).chain([&device.splat, &device.gates]);
    trainer.run(there.chain(&device.loss).chain(device.steps.iter().rev().flat_map(|step| &step.backward))).unwrap();
    let gradient: Vec<f32> = gpu().read(&device.for_tests[0], weights.len()).unwrap();
    // The neighbours and the gates stay as they were, because no gradient flows through them.
    let loss_with = |weights: Vec<f32>| {
        let frozen = device.steps.iter().flat_map(|step| &step.forward);
        let work = |recorder: &mut Recorder<'_>| {
            gpu().upload(recorder, &device.parameters, &weights);
            recorder.run("train", [&device.load].into_iter().chain(frozen).chain([&device.splat, &device.loss[0]]));
            Ok(())
        };
        gpu().submit(work).and_then(|()| gpu().read::<f32>(&device.losses, 1)).unwrap()[0]
    };
    let [first, second] = trainer.organism.network.layers()[..] else { unreachable!() };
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
    let trainer = restless(&GrowOptions { batch: 1, update_chance: 1.0, ..tiny() });
    let [_, positions, states] = &trainer.device.for_tests;
    trainer.run([&trainer.device.seed]).unwrap();
    let seeds: Vec<[f32; 4]> = gpu().read(positions, 64).unwrap();
    let particles: Vec<_> =
        seeds.iter().zip(0..).map(|([x, y, ..], id)| Particle::new(id, [x + 1.25, y + 1.25, 0.0])).collect();
    let mut scene = Scene::parse("rule = { kind = 'grow', weights = 'w', update_chance = 1 }").unwrap();
    scene.add_file("w", block_on(trainer.weights()).unwrap().to_bytes());
    assert_eq!(Simulation::new(gpu(), &scene).unwrap().slot_count(), 64);
    let mut run = Simulation::with_particles(gpu(), &scene, &particles).unwrap();
    run.run(5).unwrap();
    trainer.run(forward(&trainer.device.steps)).unwrap();

    let (particles, attributes) = run.state().unwrap();
    let [positions, states] =
        [(positions, 64), (states, 256)].map(|(buffer, count)| gpu().read::<[f32; 4]>(buffer, count).unwrap());
    for (index, particle) in particles.iter().enumerate() {
        assert!((0..2).all(|axis| (particle.position[axis] - 1.25 - positions[index][axis]).abs() < 1e-3));
        let state = (0..16).map(|channel| f64::from(states[channel / 4 * 64 + index][channel % 4]));
        assert!(state.zip(&attributes[4].values[16 * index..]).all(|(a, b)| (a - b).abs() < 1e-3));
        assert!(positions[index][2] > 0.05);
    }
}

#[test]
fn training_lowers_the_loss_repeats_and_can_be_cancelled() {
    let train = |pieces: &[u32]| {
        let mut trainer = GrowTrainer::new(gpu(), &logo(), &GrowOptions { max_steps: 16, ..tiny() }).unwrap();
        pieces.iter().for_each(|&count| block_on(trainer.train(count, &mut |_| true)).unwrap());
        assert!(trainer.is_done() && trainer.losses[39] < 0.7 * trainer.losses[0], "{:?}", trainer.losses);
        block_on(trainer.weights()).unwrap()
    };
    assert!(train(&[u32::MAX]) == train(&[15, 25]));
    assert!(matches!(block_on(restless(&tiny()).train(9, &mut |_| false)), Err(Error::Cancelled)));
}
