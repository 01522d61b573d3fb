//! Explains a poor fit.

use super::Dataset;
use crate::nn::RuleModel;

/// A rule whose held-out error is above this gets a warning.
const MAX_GOOD_ERROR: f64 = 0.25;
/// With fewer neighbours than this on average, the radius is probably too small.
const MIN_MEAN_NEIGHBOURS: f64 = 2.0;
/// The error on the training examples is measured on at most this many.
const MAX_CHECKED: usize = 1000;

/// Returns a warning with the likely cause, if `error` on the held-out examples is poor.
pub(super) fn warning(rule: &RuleModel, dataset: &Dataset, error: f64) -> Option<String> {
    if error <= MAX_GOOD_ERROR {
        return None;
    }
    let cause = likely_cause(rule, dataset, error);
    Some(format!("the fit is poor: its error is {error:.2}, where predicting zero scores 1. {cause}"))
}

fn likely_cause(rule: &RuleModel, dataset: &Dataset, error: f64) -> String {
    let teacher = dataset.teacher.as_ref();
    if teacher.is_some_and(|teacher| teacher.is_random) {
        return "The rule is random, and only its mean can be learned. Turn its noise off while training.".to_owned();
    }
    if teacher.is_some_and(|teacher| teacher.has_memory()) {
        return "The rule has memory, and a learned rule sees only the present.".to_owned();
    }
    let count = dataset.fitted().count();
    let neighbours = dataset.mean_neighbours();
    if teacher.is_none() && neighbours < MIN_MEAN_NEIGHBOURS {
        return format!("The radius may be too small: a particle has only {neighbours:.1} neighbours within it.");
    }
    if dataset.samples.iter().any(|sample| !sample.window.is_empty()) {
        return "The tracks are noisy or have a low frame rate. The error includes what that hides, so the force itself \
            may be much closer."
            .to_owned();
    }
    let checked = dataset.fitted().step_by(count.div_ceil(MAX_CHECKED));
    let training_error = super::dataset::relative_error(checked, |sample| sample.evaluate(rule));
    if training_error < error / 2.0 {
        return format!("There is too little data: on its {count} training examples the error is {training_error:.2}.");
    }
    match (teacher, rule) {
        (None, _) => "The motion may be noisy or random, or depend on more than the neighbours within the radius.",
        (_, RuleModel::Spline(_)) => "The rule may depend on angles, which needs the network `mlp` and enough steps.",
        _ => "The rule may depend on position or time, or need a larger network or more steps.",
    }
    .to_owned()
}
