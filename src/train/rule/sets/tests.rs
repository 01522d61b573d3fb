use glam::{Quat, Vec3};
use pollster::block_on;

use super::*;
use crate::nn::interaction::NeighbourInput;
use crate::nn::{RuleModel, SetsDesign};
use crate::random::Mulberry32;
use crate::testing::{gpu, noisy_sets};
use crate::train::rule::TrainingExample;

/// Returns a small rule and random examples for each kind of design. Some particles are at rest, some are alone, and
/// some have a hidden direction.
fn cases() -> impl Iterator<Item = (DeepSets, Dataset)> {
    [(2, 1, false), (3, 2, false), (2, 3, true)].into_iter().map(|(axes, types, plain)| {
        let mut random = Mulberry32::new(7);
        let sample = |index: usize| {
            let mut neighbour = |_| NeighbourInput {
                offset: random.direction(axes) * random.unit(),
                species: random.index(types as usize) as u32,
                relative_velocity: 0.2 * random.direction(axes),
            };
            TrainingExample {
                others: (0..index % 9).map(&mut neighbour).collect(),
                velocity: 0.2 * random.direction(axes) * f32::from(!index.is_multiple_of(7)),
                species: index as u32 % types,
                output: random.direction(axes),
                hidden_direction: random.direction(axes) * f32::from(index.is_multiple_of(5)),
                weight: 0.5 + random.unit(),
                held_out: None,
                window: Vec::new(),
            }
        };
        let dataset = Dataset { types, samples: (0..150).map(sample).collect(), ..Dataset::new("", axes, 0.03) };
        (noisy_sets(SetsDesign { axes, types, plain }), dataset)
    })
}

fn relative_difference(found: &[f32], expected: &[f32]) -> f32 {
    let squared_error: f32 = found.iter().zip(expected).map(|(a, b)| (a - b).powi(2)).sum();
    (squared_error / expected.iter().map(|x| x * x).sum::<f32>()).sqrt()
}

#[test]
fn the_gradient_matches_finite_differences() {
    for (rule, dataset) in cases() {
        let batches = Batches::new(&dataset, &rule, 30, 0);
        let (_, gradient) = cpu::gradient(&rule, &batches, 1);
        let difference = |index: usize| {
            let [above, below] = [1e-3, -1e-3].map(|change| {
                let mut parameters = rule.parameters();
                parameters[index] += change;
                let mut moved = rule.clone();
                moved.set_parameters(&parameters);
                cpu::gradient(&moved, &batches, 1).0
            });
            (above - below) / 2e-3
        };
        // Each network is compared by itself, so that large gradients in one cannot hide a mistake in another.
        let mut first = 0;
        for network in rule.networks() {
            let indices = first..first + network.parameters.len();
            let differences: Vec<_> = indices.clone().map(difference).collect();
            let error = relative_difference(&differences, &gradient[indices.clone()]);
            // The tolerance allows for the few differences that cross a kink of a ReLU.
            assert!(error < 0.02, "{error} from parameter {first} of {:?}", rule.design);
            first = indices.end;
        }
    }
}

#[test]
fn the_loss_is_that_of_the_rule_as_it_runs() {
    for (rule, dataset) in cases() {
        let batches = Batches::new(&dataset, &rule, 150, 0);
        let model = RuleModel::Perceptrons(rule.clone());
        let sum_of_squares = |error: &dyn Fn(&TrainingExample) -> Vec3| -> f32 {
            dataset.fitted().map(|sample| (sample.weight * sample.observable(error(sample))).length_squared()).sum()
        };
        let expected =
            sum_of_squares(&|sample| sample.evaluate(&model) - sample.output) / sum_of_squares(&|sample| sample.output);
        assert!((cpu::gradient(&rule, &batches, 0).0 / expected - 1.0).abs() < 1e-4);
    }
}

#[test]
fn the_gpu_trains_as_the_cpu_does_and_repeats_bit_for_bit() {
    for (mut rule, dataset) in cases() {
        let batches = Batches::new(&dataset, &rule, 40, 0);
        let on_device = |steps| {
            let trainer = device::Trainer::new(gpu(), &rule, &batches, Rate { peak: 0.01, warm_up: 2, steps }).unwrap();
            let mut losses = Vec::<f32>::new();
            let mut on_losses = |new: &[f32]| {
                losses.extend(new);
                true
            };
            let parameters = block_on(trainer.run(&mut on_losses)).unwrap().unwrap();
            (gpu().read::<f32>(&trainer.gradient, parameters.len()).unwrap(), losses, parameters)
        };
        let (gradient, losses, _) = on_device(1);
        let (loss, expected) = cpu::gradient(&rule, &batches, 0);
        assert!(relative_difference(&gradient, &expected) < 1e-4 && (losses[0] / loss - 1.0).abs() < 1e-4);

        let (.., parameters) = on_device(9);
        assert!(parameters == on_device(9).2);
        let initial = rule.parameters();
        let gradient = |parameters: &[f32], step| {
            rule.set_parameters(parameters);
            cpu::gradient(&rule, &batches, step)
        };
        let rate = Rate { peak: 0.01, warm_up: 2, steps: 9 };
        let expected = block_on(adam::minimise(gpu(), initial, rate, gradient, &mut |_| true)).unwrap().unwrap();
        assert!(relative_difference(&parameters, &expected) < 2e-3);
    }
}

#[test]
fn turning_the_inputs_turns_the_output_unless_the_form_is_plain() {
    for (rule, dataset) in cases() {
        let axis = if rule.design.axes == 2 { Vec3::Z } else { Vec3::new(0.6, 0.0, 0.8) };
        let turn = glam::Mat3::from_quat(Quat::from_axis_angle(axis, 1.0));
        let residual = |sample: &TrainingExample| {
            let turned: Vec<_> = sample.others.iter().map(|other| other.turned(turn)).collect();
            let output = rule.evaluate(sample.velocity, sample.species, &sample.others);
            rule.evaluate(turn * sample.velocity, sample.species, &turned).distance(turn * output)
        };
        let worst = dataset.fitted().filter(|sample| sample.others.len() > 1).map(residual).fold(0.0, f32::max);
        assert_eq!(worst < 1e-4, !rule.design.plain, "{worst} in {:?}", rule.design);
    }
}
