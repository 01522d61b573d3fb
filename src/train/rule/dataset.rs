//! Training examples for a learned rule, and the packed form that the CPU and GPU trainers read.

use glam::Vec3;

use super::teacher::AskedTeacher;
use crate::gpu::shared_struct;
use crate::nn::interaction::{Interaction, MAX_LEARNED_SPECIES, NeighbourInput};
use crate::nn::{DEFAULT_MAX_OUTPUT, RuleModel, RuleScales};
use crate::rule::Neighbour;
use crate::{Error, Particle, Result};

/// The maximum number of floats in the Jacobian, so that it fits in one buffer binding under WebGPU's default
/// limits.
const MAX_JACOBIAN_FLOATS: usize = 30_000_000;
const MIN_EXAMPLES: usize = 20;
/// A learned velocity is at most this many times the longest in the examples.
const OUTPUT_HEADROOM: f32 = 4.0;

/// One particle, its neighbours, and the output that it was given.
#[derive(Clone, Debug)]
pub(crate) struct TrainingExample {
    pub(crate) velocity: Vec3,
    pub(crate) species: u32,
    /// The neighbours. Their offsets are in radii, and their velocities are in world units.
    pub(crate) others: Vec<NeighbourInput>,
    pub(crate) output: Vec3,
    /// A unit vector along which the output is unknown, because a speed limit hid it. It is zero if the whole
    /// output is known.
    pub(crate) hidden_direction: Vec3,
    /// The weight of its error in the loss.
    pub(crate) weight: f32,
    /// For a held-out example, the category that its error is reported under. It is `None` for a training example.
    pub(crate) held_out: Option<&'static str>,
    /// If this is not empty, the output is the mean over these moments, with these weights. The other fields then
    /// describe the middle one. Only a held-out example may have a window when a network is trained.
    pub(crate) window: Vec<(f32, TrainingExample)>,
}

impl TrainingExample {
    pub(crate) fn new(me: &Particle, neighbours: &[Neighbour], radius: f32, output: Vec3) -> Self {
        let velocity = Vec3::from(me.velocity);
        let input = |other: &Neighbour| NeighbourInput {
            offset: other.offset.as_vec3() / radius,
            species: other.species,
            relative_velocity: other.velocity.as_vec3() - velocity,
        };
        let others = neighbours.iter().map(input).collect();
        Self {
            velocity,
            species: me.species,
            others,
            output,
            hidden_direction: Vec3::ZERO,
            weight: 1.0,
            held_out: None,
            window: Vec::new(),
        }
    }

    /// The moments of its window with their weights, or else the example itself.
    pub(super) fn moments(&self) -> impl Iterator<Item = (f32, &Self)> {
        let own = self.window.is_empty().then_some((1.0, self));
        self.window.iter().map(|(weight, moment)| (*weight, moment)).chain(own)
    }

    /// Returns the output of `rule` for this example.
    pub(crate) fn evaluate(&self, rule: &RuleModel) -> Vec3 {
        rule.output(self.velocity, self.species, &self.others)
    }

    /// Removes a vector's component along the direction in which the output is unknown.
    pub(crate) fn observable(&self, vector: Vec3) -> Vec3 {
        vector - self.hidden_direction * self.hidden_direction.dot(vector)
    }
}

/// Examples of one rule.
#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    /// The name that error messages use for the dataset.
    pub(crate) origin: String,
    pub(crate) axes: usize,
    pub(crate) types: u32,
    pub(crate) radius: f32,
    pub(crate) sets_velocity: bool,
    /// Whether the last type is the wall of an arena.
    pub(crate) has_wall: bool,
    pub(crate) samples: Vec<TrainingExample>,
    /// The rule that the examples come from, if they are not a recording.
    pub(crate) teacher: Option<AskedTeacher>,
}

/// The relative error of `predict` on some examples. Predicting zero scores 1.
pub(super) fn relative_error<'a>(
    samples: impl Iterator<Item = &'a TrainingExample>,
    predict: impl Fn(&TrainingExample) -> Vec3,
) -> f64 {
    let mut squared_error = 0.0;
    let mut squared_output = 0.0;
    for sample in samples {
        let predicted: Vec3 = sample.moments().map(|(weight, moment)| weight * predict(moment)).sum();
        squared_error += sample.observable(predicted - sample.output).as_dvec3().length_squared();
        squared_output += sample.observable(sample.output).as_dvec3().length_squared();
    }
    (squared_error / squared_output.max(f64::MIN_POSITIVE)).sqrt()
}

impl Dataset {
    /// Creates a dataset with no examples yet, for accelerations of one type of particle.
    pub(crate) fn new(origin: &str, axes: usize, radius: f32) -> Self {
        Self {
            origin: origin.to_owned(),
            axes,
            types: 1,
            radius,
            sets_velocity: false,
            has_wall: false,
            samples: Vec::new(),
            teacher: None,
        }
    }

    /// Returns the examples that are not held out.
    pub(crate) fn fitted(&self) -> impl Iterator<Item = &TrainingExample> {
        self.samples.iter().filter(|sample| sample.held_out.is_none())
    }

    /// The mean number of neighbours in those examples. The wall does not count.
    pub(super) fn mean_neighbours(&self) -> f64 {
        let particle_types = self.types - u32::from(self.has_wall);
        let others = self.fitted().flat_map(|sample| &sample.others);
        let neighbours = others.filter(|other| !self.has_wall || other.species < particle_types).count();
        neighbours as f64 / self.fitted().count() as f64
    }

    /// The relative error of `predict` on each kind of held-out example. Predicting zero scores 1.
    pub(crate) fn errors(&self, predict: impl Fn(&TrainingExample) -> Vec3) -> Vec<(&'static str, f64)> {
        let mut errors: Vec<(&str, f64)> = Vec::new();
        for kind in self.samples.iter().filter_map(|sample| sample.held_out) {
            if errors.iter().all(|(done, _)| *done != kind) {
                let samples = self.samples.iter().filter(|sample| sample.held_out == Some(kind));
                errors.push((kind, relative_error(samples, &predict)));
            }
        }
        errors
    }

    /// Returns the scales of a rule for these examples, which are their RMS values. It fails if the examples cannot be
    /// learned from.
    pub(super) fn scales(&self) -> Result<RuleScales> {
        let count = self.fitted().count();
        let rms = |vector_of: fn(&TrainingExample) -> Vec3| {
            let sum: f64 = self.fitted().map(|sample| vector_of(sample).as_dvec3().length_squared()).sum();
            (sum / count as f64).sqrt() as f32
        };
        let speed = rms(|sample| sample.velocity);
        let strength = rms(|sample| sample.observable(sample.output));

        let fail = |cause: String| Err(Error::input(&self.origin, cause));
        if self.types > MAX_LEARNED_SPECIES {
            return fail(format!("it has {} types, and a learned rule has at most {MAX_LEARNED_SPECIES}", self.types));
        }
        if count < MIN_EXAMPLES {
            return fail(format!("it gives {count} examples to fit, and at least {MIN_EXAMPLES} are needed"));
        }
        if self.mean_neighbours() == 0.0 {
            return fail(format!("no particle has another within the radius, {}", self.radius));
        }
        // The comparison is negated so that NaN fails too.
        if !(speed < 1e18 && strength < 1e18) {
            return fail("some of its velocities or outputs are not finite".to_owned());
        }
        if strength < 1e-18 {
            return fail("every output is zero, so there is nothing to learn".to_owned());
        }
        let mut held_out = self.samples.iter().filter(|sample| sample.held_out.is_some());
        if held_out.all(|sample| sample.observable(sample.output) == Vec3::ZERO) {
            return fail("every output in the part that is held out is zero, so no error can be measured".to_owned());
        }
        // A rule that sets the velocity reads its own output in the next step, so a gain above 1 would grow without
        // end. An acceleration is not limited in this way, because a denser flock may rightly have larger ones.
        let longest = self.fitted().map(|sample| sample.output.length()).fold(0.0, f32::max) / strength;
        let max_output = if self.sets_velocity { OUTPUT_HEADROOM * longest } else { DEFAULT_MAX_OUTPUT };
        Ok(RuleScales {
            radius: self.radius,
            speed: if speed > 1e-18 { speed } else { 1.0 },
            strength,
            max_output: max_output.min(DEFAULT_MAX_OUTPUT),
            sets_velocity: self.sets_velocity,
            has_wall: self.has_wall,
        })
    }
}

shared_struct! {
    /// One component of one example's output. `Row` in `wgsl/train/rule.wgsl` describes the fields.
    pub(super) struct Row {
        direction: Vec3,
        goal: f32,
        velocity: Vec3,
        species: u32,
        first: u32,
        end: u32,
    }
}

/// The training examples as flat arrays, normalised by a rule's speed and strength.
#[derive(Clone, Debug, Default)]
pub(super) struct PackedDataset {
    pub(super) rows: Vec<Row>,
    pub(super) inputs: Vec<NeighbourInput>,
}

impl PackedDataset {
    /// Packs the training examples. If they do not all fit, it takes an evenly spaced subset. The rows are scaled
    /// so that the mean square of the goals is 1.
    pub(super) fn new(dataset: &Dataset, rule: &Interaction) -> Self {
        let mut rows = Vec::new();
        let mut inputs = Vec::new();
        let jacobian_floats = dataset.fitted().count() * dataset.axes * 4 * (rule.weights.len() + 1);
        let neighbours: usize = dataset.fitted().map(|sample| sample.others.len()).sum();
        let neighbour_floats = neighbours * <NeighbourInput as crate::gpu::Element>::SIZE / 4;
        let stride = jacobian_floats.max(neighbour_floats).div_ceil(MAX_JACOBIAN_FLOATS);
        for sample in dataset.fitted().step_by(stride) {
            let first = inputs.len() as u32;
            inputs.extend(sample.others.iter().map(|other| other.in_units_of(rule.scales.speed)));
            // There is one row for each direction in which the output is known.
            let directions = match (sample.hidden_direction == Vec3::ZERO, dataset.axes) {
                (true, axes) => Vec3::AXES[..axes].to_vec(),
                (false, 2) => vec![sample.hidden_direction.cross(Vec3::Z)],
                (false, _) => <[_; 2]>::from(sample.hidden_direction.any_orthonormal_pair()).to_vec(),
            };
            rows.extend(directions.into_iter().map(|unit| Row {
                direction: unit * sample.weight,
                goal: unit.dot(sample.output) * sample.weight / rule.scales.strength,
                velocity: sample.velocity / rule.scales.speed,
                species: sample.species,
                first,
                end: inputs.len() as u32,
            }));
        }
        let mean_square = rows.iter().map(|row| row.goal.powi(2)).sum::<f32>() / rows.len() as f32;
        let scale = mean_square.max(1e-30).sqrt().recip();
        for row in &mut rows {
            row.direction *= scale;
            row.goal *= scale;
        }
        Self { rows, inputs }
    }
}
