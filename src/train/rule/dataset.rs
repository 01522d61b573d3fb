//! Examples to learn a rule from, and their layout for the two trainers.

use glam::Vec3;

use crate::gpu::shared_struct;
use crate::nn::interaction::{Design, Interaction, MAX_LEARNED_SPECIES, NeighbourInput};
use crate::rule::Neighbour;
use crate::{Error, Particle, Result};

/// Weights times rows, so that the Jacobian fits one binding of plain WebGPU.
const LARGEST_JACOBIAN: usize = 30_000_000;
const FEWEST_EXAMPLES: usize = 20;

/// One particle among its neighbours, and what it did.
#[derive(Clone, Debug)]
pub(crate) struct TrainingExample {
    pub(crate) velocity: Vec3,
    pub(crate) species: u32,
    /// With offsets in radii, and velocities in the world's units.
    pub(crate) others: Vec<NeighbourInput>,
    pub(crate) output: Vec3,
    /// A unit vector along which the output is not known, or zero.
    pub(crate) blind: Vec3,
    /// How much its error counts.
    pub(crate) weight: f32,
    /// If it is held out of the fit, the kind that its error is reported under.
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
        Self { velocity, species: me.species, others, output, blind: Vec3::ZERO, weight: 1.0, held_out: None }
    }

    fn inputs(&self, speed: f32) -> impl Iterator<Item = NeighbourInput> {
        self.others
            .iter()
            .map(move |other| NeighbourInput { relative_velocity: other.relative_velocity / speed, ..*other })
    }

    /// What `rule` would have done.
    pub(crate) fn put_to(&self, rule: &Interaction) -> Vec3 {
        rule.strength
            * rule.answer(self.velocity / rule.speed, self.species, &self.inputs(rule.speed).collect::<Vec<_>>())
    }

    /// The part of a vector that could be seen.
    pub(crate) fn seen(&self, vector: Vec3) -> Vec3 {
        vector - self.blind * self.blind.dot(vector)
    }
}

/// Examples of one rule.
#[derive(Clone, Debug)]
pub(crate) struct Dataset {
    /// What errors call it.
    pub(crate) origin: String,
    pub(crate) axes: usize,
    pub(crate) types: u32,
    pub(crate) radius: f32,
    pub(crate) sets_velocity: bool,
    pub(crate) samples: Vec<TrainingExample>,
}

impl Dataset {
    pub(crate) fn fitted(&self) -> impl Iterator<Item = &TrainingExample> {
        self.samples.iter().filter(|sample| sample.held_out.is_none())
    }

    /// The relative error of `predict` on each kind of held-out example. Predicting zero scores 1.
    pub(crate) fn errors(&self, predict: impl Fn(&TrainingExample) -> Vec3) -> Vec<(&'static str, f64)> {
        let mut sums: Vec<(&str, glam::DVec2)> = Vec::new();
        for (sample, kind) in self.samples.iter().filter_map(|sample| Some((sample, sample.held_out?))) {
            let squares = [predict(sample) - sample.output, sample.output]
                .map(|vector| sample.seen(vector).as_dvec3().length_squared());
            match sums.iter_mut().find(|(own, _)| *own == kind) {
                Some((_, sum)) => *sum += glam::DVec2::from(squares),
                None => sums.push((kind, squares.into())),
            }
        }
        sums.into_iter().map(|(kind, sum)| (kind, (sum.x / sum.y.max(f64::MIN_POSITIVE)).sqrt())).collect()
    }

    /// An untrained rule on the scales of these examples.
    pub(super) fn blank(&self, design: Design, seed: u32) -> Result<Interaction> {
        let count = self.fitted().count();
        let typical = |of: fn(&TrainingExample) -> Vec3| {
            (self.fitted().map(|sample| of(sample).as_dvec3().length_squared()).sum::<f64>() / count as f64).sqrt()
                as f32
        };
        let (speed, strength) = (typical(|sample| sample.velocity), typical(|sample| sample.seen(sample.output)));
        let cause = match () {
            () if self.types > MAX_LEARNED_SPECIES => {
                format!("it has {} types, and a learned rule has at most {MAX_LEARNED_SPECIES}", self.types)
            }
            () if count < FEWEST_EXAMPLES => {
                format!("it gives {count} examples to fit, and at least {FEWEST_EXAMPLES} are needed")
            }
            () if self.fitted().all(|sample| sample.others.is_empty()) => {
                format!("no particle has another within the radius, {}", self.radius)
            }
            () if !(speed < 1e18 && strength < 1e18) => "some of its velocities or outputs are not finite".to_owned(),
            () if strength < 1e-18 => "every output is zero, so there is nothing to learn".to_owned(),
            () => {
                let speed = if speed > 1e-18 { speed } else { 1.0 };
                return Ok(Interaction {
                    design,
                    radius: self.radius,
                    speed,
                    strength,
                    sets_velocity: self.sets_velocity,
                    weights: design.seeded(seed),
                });
            }
        };
        Err(Error::input(&self.origin, cause))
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

/// The examples to fit, on a rule's own scales.
#[derive(Clone, Debug, Default)]
pub(super) struct PackedDataset {
    pub(super) rows: Vec<Row>,
    pub(super) inputs: Vec<NeighbourInput>,
}

impl PackedDataset {
    /// If there are too many examples, it takes an even share of them. The goals' mean square is 1.
    pub(super) fn new(dataset: &Dataset, rule: &Interaction) -> Self {
        let (mut rows, mut inputs) = (Vec::new(), Vec::new());
        let jacobian = dataset.fitted().count() * dataset.axes * 4 * (rule.weights.len() + 1);
        let neighbours = dataset.fitted().map(|sample| sample.others.len()).sum::<usize>()
            * <NeighbourInput as crate::gpu::Element>::SIZE
            / 4;
        for sample in dataset.fitted().step_by(jacobian.max(neighbours).div_ceil(LARGEST_JACOBIAN)) {
            let first = inputs.len() as u32;
            inputs.extend(sample.inputs(rule.speed));
            let directions = match (sample.blind == Vec3::ZERO, dataset.axes) {
                (true, axes) => Vec3::AXES[..axes].to_vec(),
                (false, 2) => vec![sample.blind.cross(Vec3::Z)],
                (false, _) => <[_; 2]>::from(sample.blind.any_orthonormal_pair()).to_vec(),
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
        let scale =
            (rows.iter().map(|row| row.goal.powi(2)).sum::<f32>() / rows.len() as f32).max(1e-30).sqrt().recip();
        rows.iter_mut().for_each(|row| (row.direction, row.goal) = (row.direction * scale, row.goal * scale));
        Self { rows, inputs }
    }
}
