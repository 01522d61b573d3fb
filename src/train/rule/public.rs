//! Training on a caller's own examples.

use std::path::Path;

use super::{Dataset, Request, Trained, TrainingExample};
use crate::engine::{Boundary, World, reference};
use crate::formats::weights;
use crate::grid::LENGTH_RANGE;
use crate::io::Output;
use crate::{Error, Gpu, Particle, Result};

/// Examples of how particles accelerate among their neighbours.
#[derive(Clone, Debug)]
pub struct Examples(Dataset);

/// A rule that was trained on [`Examples`]. A scene runs it as `rule.kind = "learned"`.
#[derive(Clone, Debug)]
pub struct LearnedRule(Trained);

impl Examples {
    /// No examples yet, of particles that see `radius` around them in a world of 2 or 3 `axes`.
    pub fn new(axes: usize, radius: f32) -> Result<Self> {
        if !(2..=3).contains(&axes) || !(LENGTH_RANGE[0]..=LENGTH_RANGE[1]).contains(&radius.into()) {
            return Err(Error::input(
                "examples",
                format!("they need 2 or 3 axes and a positive radius, not {axes} and {radius}"),
            ));
        }
        Ok(Self(Dataset {
            origin: "examples".to_owned(),
            axes,
            types: 1,
            radius,
            sets_velocity: false,
            samples: Vec::new(),
        }))
    }

    /// Adds one. Of `others`, only those within the radius count, and not one with the id of `me`.
    /// Distances are taken directly: in a wrapped world, give each neighbour at its nearest image.
    /// Every sixth example is held out, to measure the error.
    pub fn add(&mut self, me: &Particle, others: &[Particle], acceleration: [f32; 3]) {
        let Dataset { axes, radius, .. } = self.0;
        let near = reference::neighbours(
            &World { axes, size: glam::Vec3::ZERO, boundary: Boundary::Open },
            radius.into(),
            me,
            others,
        );
        self.0.types = near
            .iter()
            .map(|other| other.species)
            .chain([me.species])
            .fold(self.0.types, |types, species| types.max(species.saturating_add(1)));
        let held_out = self.0.samples.len().is_multiple_of(6).then_some("held out");
        self.0
            .samples
            .push(TrainingExample { held_out, ..TrainingExample::new(me, &near, radius, acceleration.into()) });
    }

    /// Trains a rotation-equivariant rule, and waits for it.
    pub fn train(&self, gpu: &Gpu, seed: u32) -> Result<LearnedRule> {
        let trained =
            pollster::block_on(super::train(gpu, &self.0, Request { seed, ..Request::default() }, &mut |_| true))?;
        trained.map(LearnedRule).ok_or(Error::Cancelled)
    }
}

impl LearnedRule {
    /// The relative error on the held-out examples. Predicting zero scores 1.
    pub fn error(&self) -> f64 {
        self.0.worst()
    }

    /// Writes a weight file, whole or not at all.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        Output::create(path.as_ref())?.finish_with(&weights::rule::to_bytes(&self.0.rule))
    }
}
