//! Tests of learned rules with perceptrons, and of the limit on any learned rule's output.

use super::assert_step_matches_reference;
use crate::formats::weights;
use crate::nn::interaction::Architecture;
use crate::nn::{Activation, DeepSets, RuleModel, RuleScales, SetsDesign};
use crate::testing::{gpu, noisy_rule, noisy_sets, noop_gpu};
use crate::{Gpu, Scene, Simulation};

fn running(gpu: &Gpu, model: &RuleModel, keys: &str) -> Simulation {
    let size = if model.axes() == 2 { "[0.25, 0.2]" } else { "[0.15, 0.13, 0.12]" };
    let text = format!("world.size = {size}\nparticles.count = 400\nrule.kind = 'learned'\nrule.weights = 'w'\n{keys}");
    let mut scene = Scene::parse(&text).unwrap();
    scene.add_file("w", weights::rule::to_bytes(model));
    Simulation::new(gpu, &scene).unwrap()
}

#[test]
fn perceptrons_match_the_reference_at_rest_and_in_motion() {
    for (axes, types, plain) in [(2, 1, false), (3, 2, false), (2, 3, true)] {
        let mut rule = noisy_sets(SetsDesign { axes, types, plain });
        // A file from PyTorch may have another activation.
        for network in [&mut rule.psi, &mut rule.phi, &mut rule.skip].into_iter().filter(|_| plain) {
            network.activation = Activation::Silu;
        }
        let model = RuleModel::Perceptrons(rule);
        let bytes = weights::rule::to_bytes(&model);
        assert!(weights::rule::from_bytes("w".as_ref(), &bytes).unwrap() == model);
        let mut flock = running(gpu(), &model, "");
        assert_eq!(flock.summary().unwrap().mean_speed, 0.0);
        assert_step_matches_reference(&mut flock);
        assert_step_matches_reference(&mut flock);
    }
}

#[test]
fn perceptrons_of_any_depth_match_the_reference() {
    for psi in [&[][..], &[5], &[5, 9, 3]] {
        let design = SetsDesign { axes: 2, types: 1, plain: false };
        let rule = DeepSets::seeded(design, RuleScales::new(0.03, 0.2, 1.5), (psi, 6, psi), 1);
        assert_step_matches_reference(&mut running(gpu(), &RuleModel::Perceptrons(rule), "motion.min_speed = 0.1"));
    }
}

#[test]
fn the_wall_the_push_and_the_noise_match_the_reference() {
    for (axes, arena) in [(2, "round"), (2, "box"), (3, "round"), (3, "box")] {
        let mut spline = noisy_rule(Architecture { axes, types: 2, plain: false, gated: false });
        let mut sets = noisy_sets(SetsDesign { axes, types: 2, plain: false });
        spline.scales.has_wall = true;
        sets.scales.has_wall = true;
        for model in [RuleModel::Spline(spline), RuleModel::Perceptrons(sets)] {
            let keys = format!("rule.arena = '{arena}'\nrule.push = 0.3\nrule.noise = 0.7\nrule.noise_time = 0.1");
            let mut flock = running(gpu(), &model, &format!("{keys}\nworld.boundary = 'bounce'"));
            assert_step_matches_reference(&mut flock);
            assert_step_matches_reference(&mut flock);
        }
    }
}

#[test]
fn new_perceptrons_of_the_same_shape_compile_nothing() {
    let gpu = noop_gpu();
    let mut rule = noisy_sets(SetsDesign { axes: 2, types: 1, plain: false });
    let first = running(&gpu, &RuleModel::Perceptrons(rule.clone()), "");
    let compiles = gpu.compiles();
    rule.psi.parameters.reverse();
    let second = running(&gpu, &RuleModel::Perceptrons(rule), "");
    assert_eq!(gpu.compiles(), compiles);
    drop((first, second));
}

#[test]
fn a_rule_that_amplifies_its_own_velocity_stays_finite() {
    let mut rule = noisy_rule(Architecture { axes: 2, types: 1, plain: false, gated: false });
    // The last weight is the bias of the gain on the particle's own velocity.
    rule.weights.last_mut().unwrap().x = 50.0;
    rule.scales.sets_velocity = true;
    for max_output in [rule.scales.max_output, 3.0] {
        rule.scales.max_output = max_output;
        let mut flock = running(gpu(), &RuleModel::Spline(rule.clone()), "motion.min_speed = 0.1");
        flock.run(40).unwrap();
        let limit = f64::from(max_output * rule.scales.strength);
        assert!((flock.summary().unwrap().mean_speed / limit - 1.0).abs() < 1e-3);
    }
}
