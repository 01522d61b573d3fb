//! Training examples for a learned rule, and the packed form that the CPU and GPU trainers read.

use glam::Vec3;

use crate::gpu::shared_struct;
use crate::nn::interaction::{Architecture, Interaction, MAX_LEARNED_SPECIES, NeighbourInput};
use crate::rule::Neighbour;
use crate::{Error, Particle, Result};

/// The maximum number of floats in the Jacobian, so that it fits in one buffer binding under WebGPU's default
/// limits.
const MAX_JACOBIAN_FLOATS: usize = 30_000_000;
const MIN_EXAMPLES: usize = 20;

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
        }
    }

    fn inputs(&self, speed: f32) -> impl Iterator<Item = NeighbourInput> {
        self.others
            .iter()
            .map(move |other| NeighbourInput { relative_velocity: other.relative_velocity / speed, ..*other })
    }

    /// Returns the output of `rule` for this example.
    pub(crate) fn evaluate(&self, rule: &Interaction) -> Vec3 {
        let inputs: Vec<_> = self.inputs(rule.speed).collect();
        rule.strength * rule.evaluate(self.velocity / rule.speed, self.species, &inputs)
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
    pub(crate) samples: Vec<TrainingExample>,
}

impl Dataset {
    /// Returns the examples that are not held out.
    pub(crate) fn fitted(&self) -> impl Iterator<Item = &TrainingExample> {
        self.samples.iter().filter(|sample| sample.held_out.is_none())
    }

    /// The relative error of `predict` on each kind of held-out example. Predicting zero scores 1.
    pub(crate) fn errors(&self, predict: impl Fn(&TrainingExample) -> Vec3) -> Vec<(&'static str, f64)> {
        let mut sums: Vec<(&str, glam::DVec2)> = Vec::new();
        for (sample, kind) in self.samples.iter().filter_map(|sample| Some((sample, sample.held_out?))) {
            let squares = [predict(sample) - sample.output, sample.output]
                .map(|vector| sample.observable(vector).as_dvec3().length_squared());
            match sums.iter_mut().find(|(sum_kind, _)| *sum_kind == kind) {
                Some((_, sum)) => *sum += glam::DVec2::from(squares),
                None => sums.push((kind, squares.into())),
            }
        }
        sums.into_iter().map(|(kind, sum)| (kind, (sum.x / sum.y.max(f64::MIN_POSITIVE)).sqrt())).collect()
    }

    /// Returns an untrained rule whose input and output scales are the RMS values of these examples. It fails if
    /// the examples cannot be learned from.
    pub(super) fn untrained_rule(&self, design: Architecture, seed: u32) -> Result<Interaction> {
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
        if self.fitted().all(|sample| sample.others.is_empty()) {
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
        Ok(Interaction {
            design,
            radius: self.radius,
            speed: if speed > 1e-18 { speed } else { 1.0 },
            strength,
            sets_velocity: self.sets_velocity,
            weights: design.seeded(seed),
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
            inputs.extend(sample.inputs(rule.speed));
            // There is one row for each direction in which the output is known.
            let directions = match (sample.hidden_direction == Vec3::ZERO, dataset.axes) {
                (true, axes) => Vec3::AXES[..axes].to_vec(),
                (false, 2) => vec![sample.hidden_direction.cross(Vec3::Z)],
                (false, _) => <[_; 2]>::from(sample.hidden_direction.any_orthonormal_pair()).to_vec(),
            };
            rows.extend(directions.into_iter().map(|unit| Row {
                direction: unit * sample.weight,
                goal: unit.dot(sample.output) * sample.weight / rule.strength,
                velocity: sample.velocity / rule.speed,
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
