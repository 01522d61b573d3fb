//! The examples as the trainers read them: in each particle's frame, without units, shuffled, and cut into batches.

use glam::Vec3;

use crate::gpu::shared_struct;
use crate::nn::interaction::NeighbourInput;
use crate::nn::{DeepSets, RuleScales, SetsDesign};
use crate::random::Mulberry32;
use crate::train::layers::Batch;
use crate::train::rule::{Dataset, TrainingExample};

/// The neighbours of all examples fit in one binding under WebGPU's default limits. Further examples are left out.
const MAX_NEIGHBOURS: usize = 4_000_000;
/// A batch ends early at this many neighbours, which bounds the memory of a layer's activations.
const MAX_BATCH_NEIGHBOURS: usize = 100_000;

shared_struct! {
    /// `Example` in `wgsl/train/sets.wgsl`, which describes the fields.
    pub(super) struct Example {
        velocity: Vec3,
        species: u32,
        goal: Vec3,
        weight: f32,
        hidden_direction: Vec3,
        first: u32,
        end: u32,
    }
}

#[derive(Debug, Default)]
pub(super) struct Batches {
    pub(super) examples: Vec<Example>,
    pub(super) neighbours: Vec<NeighbourInput>,
    /// For each neighbour, the index of its example.
    pub(super) owners: Vec<u32>,
    pub(super) batches: Vec<Batch>,
    /// The most examples in a batch. The loss is a sum that is divided by this.
    pub(super) size: usize,
}

impl Batches {
    /// Cuts the examples that are not held out into batches of `size`.
    pub(super) fn new(dataset: &Dataset, rule: &DeepSets, size: usize, seed: u32) -> Self {
        let mut random = Mulberry32::stream(seed, 3, 0);
        let mut shuffled: Vec<_> = dataset.fitted().collect();
        for last in (1..shuffled.len()).rev() {
            shuffled.swap(last, random.index(last + 1));
        }
        // Equal batches, so that the last is not a noisy few.
        let size = shuffled.len().div_ceil(shuffled.len().div_ceil(size));
        Self::in_order(shuffled, rule.design, rule.scales, size)
    }

    /// The weights are scaled so that predicting zero has a loss of 1.
    pub(super) fn in_order<'a>(
        samples: impl IntoIterator<Item = &'a TrainingExample>,
        design: SetsDesign,
        scales: RuleScales,
        size: usize,
    ) -> Self {
        let mut all = Self { size, ..Self::default() };
        for sample in samples {
            if all.neighbours.len() + sample.others.len() > MAX_NEIGHBOURS {
                break;
            }
            all.push(sample, design, scales);
        }
        let squares = all.examples.iter().map(|example| example.residual(Vec3::ZERO).length_squared());
        let mean_square = squares.sum::<f32>() / all.examples.len() as f32;
        let scale = mean_square.max(1e-30).sqrt().recip();
        all.examples.iter_mut().for_each(|example| example.weight *= scale);
        all
    }

    fn push(&mut self, sample: &TrainingExample, design: SetsDesign, scales: RuleScales) {
        let index = self.examples.len() as u32;
        let first = self.neighbours.len() as u32;
        let count = sample.others.len();
        let has_room = |batch: &Batch| {
            (batch.examples as usize) < self.size && batch.neighbours as usize + count <= MAX_BATCH_NEIGHBOURS
        };
        let unfinished = self.batches.pop_if(|batch| has_room(batch));
        let batch = unfinished.unwrap_or(Batch { first_example: index, first_neighbour: first, ..Batch::default() });
        self.batches.push(Batch { examples: batch.examples + 1, neighbours: batch.neighbours + count as u32, ..batch });

        let velocity = sample.velocity / scales.speed;
        let into_frame = design.frame(velocity, &sample.others).transpose();
        self.neighbours.extend(sample.others.iter().map(|other| other.in_units_of(scales.speed).turned(into_frame)));
        self.owners.resize(self.neighbours.len(), index);
        self.examples.push(Example {
            velocity: into_frame * velocity,
            species: sample.species,
            goal: into_frame * sample.output / scales.strength,
            weight: sample.weight,
            hidden_direction: into_frame * sample.hidden_direction,
            first,
            end: first + count as u32,
        });
    }

    /// The examples of a step's batch.
    pub(super) fn at_step(&self, step: u32) -> &[Example] {
        let batch = self.batches[step as usize % self.batches.len()];
        &self.examples[batch.first_example as usize..][..batch.examples as usize]
    }

    pub(super) fn neighbours_of(&self, example: &Example) -> &[NeighbourInput] {
        &self.neighbours[example.first as usize..example.end as usize]
    }
}

impl Example {
    /// The weighted error of `output`, in the directions in which the goal is known.
    pub(super) fn residual(&self, output: Vec3) -> Vec3 {
        let error = output - self.goal;
        self.weight * (error - self.hidden_direction * self.hidden_direction.dot(error))
    }
}
