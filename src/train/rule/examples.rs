//! The public interface for training a rule: a set of examples, and the rule that is learned from them.

use std::path::Path;

use super::best_boids::Boids;
use super::{Dataset, RuleOptions, RuleWeights, Trained, TrainingExample};
use crate::engine::{World, reference};
use crate::grid::LENGTH_RANGE;
use crate::nn::SetsDesign;
use crate::settings::Boundary;
use crate::{Error, Gpu, OnProgress, Particle, Result};

/// Examples of how particles accelerate among their neighbours.
#[derive(Clone, Debug)]
pub struct Examples(pub(crate) Dataset);

/// A rule that was trained on [`Examples`]. A scene runs it as `rule.kind = "learned"`.
#[derive(Clone, Debug)]
pub struct LearnedRule(Trained);

/// The settings of the built-in boids rule that fit a set of examples best.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct BestBoids {
    /// Their relative error on the held-out examples.
    pub error: f64,
    /// `rule.separation`
    pub separation: f64,
    /// `rule.alignment`
    pub alignment: f64,
    /// `rule.cohesion`
    pub cohesion: f64,
    /// `rule.separation_fraction`
    pub separation_fraction: f64,
    /// `rule.min_distance_fraction`
    pub min_distance_fraction: f64,
}

impl Examples {
    /// Creates an empty set of examples, for particles that see neighbours within `radius` in a world of 2 or 3
    /// `axes`.
    pub fn new(axes: usize, radius: f32) -> Result<Self> {
        if !(2..=3).contains(&axes) || !(LENGTH_RANGE[0]..=LENGTH_RANGE[1]).contains(&radius.into()) {
            return Err(Error::input(
                "examples",
                format!("they need 2 or 3 axes and a positive radius, not {axes} and {radius}"),
            ));
        }
        Ok(Self(Dataset::new("examples", axes, radius)))
    }

    /// Adds an example in which `me` has this `acceleration`.
    ///
    /// Its neighbours are those of `others` that are within the radius and have a different id. Distances do not
    /// wrap, so in a wrapped world give each neighbour at its nearest image. Every sixth example is held out, to
    /// measure the error.
    pub fn add(&mut self, me: &Particle, others: &[Particle], acceleration: [f32; 3]) {
        let Dataset { axes, radius, .. } = self.0;
        let world = World { axes, size: glam::Vec3::ZERO, boundary: Boundary::Open };
        let neighbours = reference::neighbours(&world, radius.into(), me, others);
        for species in neighbours.iter().map(|other| other.species).chain([me.species]) {
            self.0.types = self.0.types.max(species.saturating_add(1));
        }
        let mut example = TrainingExample::new(me, &neighbours, radius, acceleration.into());
        example.held_out = self.0.samples.len().is_multiple_of(6).then_some("held out");
        self.0.samples.push(example);
    }

    /// Trains a rotation-equivariant rule, and waits for it.
    pub fn train(&self, gpu: &Gpu, seed: u32) -> Result<LearnedRule> {
        pollster::block_on(self.train_with(gpu, RuleOptions { seed, ..RuleOptions::default() }, &mut |_| true))
    }

    /// Trains a rule with these options.
    pub async fn train_with(
        &self,
        gpu: &Gpu,
        options: RuleOptions,
        on_progress: &mut OnProgress<'_>,
    ) -> Result<LearnedRule> {
        super::train(gpu, &self.0, &options, on_progress).await.map(LearnedRule)
    }

    /// Returns the contents of an `.npz` file with the examples, for training perceptrons elsewhere. `plain` chooses the
    /// form, as in [`RuleOptions::plain`]. The examples of a scene are collected again, in the larger number that
    /// perceptrons need.
    pub async fn to_npz(&self, gpu: &Gpu, plain: bool) -> Result<Vec<u8>> {
        let scales = self.0.scales()?;
        let dataset = super::for_perceptrons(gpu, &self.0).await?;
        let design = SetsDesign { axes: dataset.axes, types: dataset.types, plain };
        super::sets::to_npz(&dataset, design, scales).map_err(|error| Error::Limit(format!("the examples: {error}")))
    }

    /// How many examples a rule is fitted to. The rest are held out.
    pub fn fitted_count(&self) -> usize {
        self.0.fitted().count()
    }

    /// How many examples are held out, to measure the error.
    pub fn held_out_count(&self) -> usize {
        self.0.samples.len() - self.fitted_count()
    }

    /// Fits the built-in boids rule to the examples, as a baseline for a learned rule.
    pub fn best_boids(&self) -> BestBoids {
        let boids = Boids::fit(&self.0);
        let errors = self.0.errors(|sample| boids.predict(sample, self.0.radius));
        BestBoids {
            error: errors.first().map_or(f64::NAN, |&(_, error)| error),
            separation: boids.weights.x,
            alignment: boids.weights.y,
            cohesion: boids.weights.z,
            separation_fraction: boids.separation_fraction,
            min_distance_fraction: boids.min_distance_fraction,
        }
    }
}

impl LearnedRule {
    /// The relative error on the held-out examples. Predicting zero scores 1.
    pub fn error(&self) -> f64 {
        self.0.worst_error()
    }

    /// The relative error on each kind of held-out example, such as "scattered" and "settled".
    pub fn errors(&self) -> &[(&'static str, f64)] {
        &self.0.errors
    }

    /// If the error is above 0.25, a sentence that says so and gives the likely cause.
    pub fn warning(&self) -> Option<&str> {
        self.0.warning.as_deref()
    }

    /// The network.
    pub fn weights(&self) -> RuleWeights {
        RuleWeights(self.0.rule.clone())
    }

    /// Writes a weight file. A failed write leaves no partial file.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        self.weights().save(path)
    }
}
